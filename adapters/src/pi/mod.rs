//! pi: one append-only file of JSON Lines a session, whose entries form a tree.

mod children;
mod entry;
mod messages;
mod read;
mod seams;
mod subagents;
mod twins;

use std::path::Path;

use sessum_core::discovery::{Candidate, FileHead, Seams};
use sessum_core::model::Timestamp;
use sessum_core::{Adapter, AdapterRegistration, Harness, Key, SessionBuilder};

use self::children::Layout;
use self::entry::{Entry, Header};

const HARNESS: &str = "pi";

/// Kit's files begin like pi's, but it spells these members so.
const KIT_MEMBERS: &[&str] = &["parent_id", "parts", "model_id", "parent_session", "parent_session_id"];

static PI: Harness = Harness::new(HARNESS, "pi's session files, formats 1 to 3")
    .roots(&["$PI_CODING_AGENT_DIR", "~/.pi/agent"])
    .session_folders(&["$PI_CODING_AGENT_SESSION_DIR"])
    .root_contents(&[&["models.json", "auth.json", "sessions"]])
    // A setting can name any folder for them.
    .sessions(&["sessions/**", "**/*.jsonl"])
    .private(&["bin", "extensions", "git", "npm"])
    .names(&["*T*Z_*.jsonl"])
    .signs(&["\"session\""]);

struct Pi;

inventory::submit!(AdapterRegistration::new(&Pi));

impl Adapter for Pi {
    fn declaration(&self) -> Option<&Harness> {
        Some(&PI)
    }

    fn scan_file(&self, head: &FileHead<'_>) -> Option<Candidate> {
        let may_have_header = head.contains("\"session\"") && head.contains("\"cwd\"");
        let header = may_have_header
            .then(|| head.first_record::<Header>())
            .flatten()
            .filter(|header| header.kind == "session");
        let (id, time) =
            header.as_ref().map(|header| (header.id.as_str(), header.timestamp)).or_else(|| named(head))?;
        let first_message = first_message(head)?;
        // Users may choose ids, and a fork may outlive the sessions between it and the first.
        let identity = time.iter().fold(Key::new(id), |key, &time| key.with(time));
        let source = header.as_ref().and_then(Header::parent_id);
        let layout = Layout::of(head.files(), head.path(), time, first_message.filter(|_| source.is_none()));
        let sessions = [Some(id), source, layout.parent()].into_iter().flatten();
        let links = sessions.map(session_link).chain(first_message);
        let candidate = Candidate::new(id, identity, head.path()).with_age(time).with_links(links);
        Some(children::with_children(candidate, &layout.children).with_data(layout))
    }

    fn seams(&self) -> Option<Box<dyn Seams>> {
        Some(Box::new(seams::Headers))
    }

    fn assemble(&self, candidates: Vec<Candidate>) -> Vec<Candidate> {
        twins::mark(children::assemble(candidates))
    }

    fn read(&self, candidate: &Candidate, session: &mut SessionBuilder<'_>) {
        if let Some(layout) = candidate.data::<Layout>() {
            read::read(candidate.path(), layout, session);
        }
    }
}

fn session_link(id: &str) -> Key {
    Key::new("pi session").with(id)
}

/// The id and the time in a name such as `2026-03-01T09-30-00-123Z_ID.jsonl`, for when the header is damaged.
fn named<'a>(head: &FileHead<'a>) -> Option<(&'a str, Option<Timestamp>)> {
    parse_name(head.name().strip_suffix(".jsonl")?)
}

fn parse_name(stem: &str) -> Option<(&str, Option<Timestamp>)> {
    let (time, id) = stem.split_once("Z_")?;
    let (date, clock) = time.split_once('T')?;
    let time = Timestamp::parse(&format!("{date}T{}Z", clock.replacen('-', ":", 2).replace('-', ".")))?;
    Some((id, Some(time)))
}

/// The key of the first message, if it has one. `None` if nothing shows that the file is pi's.
fn first_message(head: &FileHead<'_>) -> Option<Option<Key>> {
    let folder = head.path().parent().and_then(Path::file_name);
    let mut is_pi = folder.is_some_and(|name| name.as_encoded_bytes().starts_with(b"--"));
    for entry in head.files().lines::<Entry>(head.path()).ok()? {
        if entry.kind == "system_prompt" || KIT_MEMBERS.iter().any(|name| entry.rest.get(name).is_some()) {
            return None;
        }
        if let Some(message) = &entry.message {
            return Some(message.key(entry.timestamp));
        }
        is_pi |= entry.parent_id.is_some();
    }
    is_pi.then_some(None)
}

#[cfg(test)]
mod tests {
    use std::path::PathBuf;

    use sessum_core::Reader;
    use sessum_core::discovery::{Environment, System};
    use sessum_core::files::Files;

    use super::*;

    #[test]
    fn the_variables_come_before_the_usual_folder_on_every_system() {
        for (system, home) in
            [(System::Linux, "HOME"), (System::MacOs, "HOME"), (System::Windows, "UserProfile")]
        {
            let variables =
                [(home, "/u"), ("PI_CODING_AGENT_DIR", "~/agent"), ("PI_CODING_AGENT_SESSION_DIR", "/s")];
            let expected = ["/s", "/u/agent", "/u/.pi/agent"].map(PathBuf::from);
            assert_eq!(Pi.default_locations(&Environment::new(system, variables)), expected);
        }
    }

    #[test]
    fn kits_files_are_left_alone() {
        let header =
            r#"{"type":"session","version":3,"id":"a","timestamp":"2026-03-01T10:00:00Z","cwd":"/p"}"#;
        let kit =
            r#"{"type":"message","id":"1","role":"user","parts":[{"type":"text","data":{"text":"Hi"}}]}"#;
        let pi = r#"{"type":"message","id":"1","parentId":null,"message":{"role":"user","content":"Hi"}}"#;
        for (entry, expected) in [("", 0), (kit, 0), (pi, 1)] {
            let files = Files::in_memory([("/s/p/a.jsonl", format!("{header}\n{entry}\n"))]);
            let (sessions, report) = Reader::new().files(files).discover(["/s"]).unwrap().collect();
            assert_eq!((sessions.len(), report.sessionless_findings.len()), (expected, 0), "{entry}");
        }
    }
}
