//! MCPHost: one JSON file a conversation, saved wherever the user said.
//!
//! Besides the adapter, this is MCPHost's session store as a library: see [`Session`] and [`Manager`].

mod file;
mod read;
mod repeats;
mod requests;
mod results;
mod store;

use std::path::Path;

use sessum_core::discovery::{Candidate, FileHead};
use sessum_core::json::Records;
use sessum_core::request::{Rebuild, Thread};
use sessum_core::{Adapter, AdapterRegistration, Harness, Key, SessionBuilder};

use self::file::SessionFile;
pub use self::store::{Error, Manager, Message, Metadata, Session, Time, ToolCall};

static MCPHOST: Harness = Harness::new("mcphost", "MCPHost's session files, of every version")
    .names(&["*.mcphost"])
    .signs(&["\"mcphost_version\"", "\"created_at\""]);

struct McpHost;

inventory::submit!(AdapterRegistration::new(&McpHost));

impl Adapter for McpHost {
    fn declaration(&self) -> Option<&Harness> {
        Some(&MCPHOST)
    }

    fn scan_file(&self, head: &FileHead<'_>) -> Option<Candidate> {
        // A tool that sorts members puts `metadata` after the messages.
        let may_be_sorted = || head.contains("\"created_at\"") && head.contains("\"messages\"");
        if !(head.contains("\"mcphost_version\"") || may_be_sorted()) {
            return None;
        }
        let start: SessionFile = head.parse()?;
        if !start.is_mcphost() && (start.metadata.is_some() || !start.rest.is_empty()) {
            return None;
        }
        let whole = || head.files().document(head.path()).value.filter(SessionFile::is_mcphost);
        let with_opening =
            |file: SessionFile| (file.is_mcphost() && opening(&file.messages).len() == 2).then_some(file);
        let file =
            with_opening(start).or_else(|| head.files().peek(head.path(), with_opening)).or_else(whole)?;
        Some(candidate(&file, head.name(), head.path()))
    }

    fn read(&self, candidate: &Candidate, session: &mut SessionBuilder<'_>) {
        read::read(candidate.path(), session);
    }

    fn requests<'a>(&self, thread: Thread<'a>) -> Option<Rebuild<'a>> {
        requests::rebuild(&thread)
    }
}

/// The first prompt and the first reply, which stay as they are when the file grows or is continued.
fn opening(messages: &Records<file::Message>) -> Vec<&file::Message> {
    let Some(reply) = messages.iter().position(|message| message.role == "assistant") else {
        return messages
            .iter()
            .rfind(|message| message.role == "user")
            .map(|prompt| &prompt.value)
            .into_iter()
            .collect();
    };
    // The last prompt before the reply, since some versions put a copy of the newest at the very start.
    let prompt = messages[..reply].iter().rfind(|message| message.role == "user");
    [prompt.unwrap_or(&messages[reply]), &messages[reply]].map(|message| &message.value).into()
}

/// A file has no id. One that `--load-session A --save-session B` continued shares all but its name with
/// the original, so the name is part of the identity, and the rest links the two.
fn candidate(file: &SessionFile, name: &str, path: &Path) -> Candidate {
    let created = Key::new(file.created_at.as_deref().unwrap_or_default());
    let link = match file.created() {
        Some(_) => opening(&file.messages).first().map_or(created, |prompt| created.with(prompt.key())),
        None => opening(&file.messages).iter().fold(created, |key, message| key.with(message.key())),
    };
    let stem = name.strip_suffix(".json").unwrap_or(name);
    Candidate::new(stem, link.with(name), path)
        .with_links([link])
        .with_age(file.updated())
        .with_start(file.created())
        .translating(file.sessum_original)
}
