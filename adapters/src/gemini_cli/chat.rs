//! What the place and the head of a chat's file tell.

use std::path::{Path, PathBuf};

use rustc_hash::FxHashMap;
use serde::Deserialize;
use sessum_core::Key;
use sessum_core::discovery::Candidate;
use sessum_core::files::Files;
use sessum_core::json::Records;
use sessum_core::model::Timestamp;

use super::record::{Line, Message};

/// A fork's notice and the first prompt are within this many lines.
const OPENING_LINES: usize = 6;

/// A shorter id is one of the six characters that some versions give sub-agents, and recurs in a fleet.
const UNIQUE_ID_LENGTH: usize = 16;

#[derive(Clone)]
pub(super) struct Chat {
    pub(super) path: PathBuf,
    pub(super) size: u64,
    pub(super) is_document: bool,
    pub(super) id: String,
    pub(super) project_hash: Option<String>,
    pub(super) started: Option<Timestamp>,
    /// For a sub-agent, the id of the session that started it.
    pub(super) parent_id: Option<String>,
    /// The first is made from the file's name.
    pub(super) links: Vec<Key>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Header {
    session_id: Option<String>,
    project_hash: Option<String>,
    start_time: Option<Timestamp>,
    kind: Option<String>,
    messages: Option<Records<Message>>,
}

/// Whether a file lies where Gemini CLI writes chats, and is named like one.
pub(super) fn is_in_place(path: &Path, name: &str) -> bool {
    (name.ends_with(".jsonl") || name.ends_with(".json"))
        && !is_leftover(name)
        && ((name.starts_with("session-") && is_chats_folder(path, 1)) || is_chats_folder(path, 2))
}

pub(super) fn is_leftover(name: &str) -> bool {
    name.contains(".tmp-") || name.contains(".unreadable-")
}

fn is_chats_folder(path: &Path, levels_up: usize) -> bool {
    path.ancestors().nth(levels_up).is_some_and(|folder| folder.ends_with("chats"))
}

impl Chat {
    pub(super) fn scan(files: &Files, path: &Path, name: &str) -> Option<Self> {
        let mut is_lines = name.ends_with(".jsonl") || name.ends_with(".ndjson");
        let (mut header, mut opening) =
            if is_lines { read_opening_lines(files, path) } else { read_document_head(files, path) };
        // Under a name that someone chose, only the content tells.
        if !is_lines && header.messages.is_none() && !is_in_place(path, name) && files.holds_lines(path) {
            is_lines = true;
            (header, opening) = read_opening_lines(files, path);
        }
        let is_document = header.messages.is_some() || (!is_lines && name.ends_with(".json"));
        let stem = stem(name);
        let folder = path.parent()?.file_name().unwrap_or_default().to_string_lossy();
        let is_nested = is_chats_folder(path, 2) && !name.starts_with("session-");
        // If the header is lost, the layout of a project's folder must vouch for the file.
        let is_vouched_for = || {
            let tmp = path.ancestors().nth(if is_nested { 4 } else { 3 });
            is_in_place(path, name) && tmp.is_some_and(|tmp| tmp.ends_with(".gemini/tmp"))
        };
        let id = match header.session_id {
            Some(id) if header.project_hash.is_some() => id,
            _ if is_vouched_for() => stem.to_owned(),
            _ => return None,
        };
        // A document's `kind` follows its messages, so the head may lack it.
        let is_named_as_subagent = is_nested || (stem == id && id.len() < UNIQUE_ID_LENGTH);
        let is_subagent = header.kind.map_or(is_named_as_subagent, |kind| kind == "subagent");
        // Some versions put a sub-agent's file beside its parent's, under the same id.
        let parent_id =
            is_subagent.then(|| if name.starts_with("session-") { id.clone() } else { folder.into() });

        let source = opening.first().and_then(Message::import_source);
        let first_prompt = opening.iter().find(|it| it.kind == "user" && !it.is_session_context());
        let mut links = vec![Key::new("gemini-chat").with(stem)];
        links.extend(source.map(|source| Key::new("gemini-chat").with(self::stem(&source.as_str()))));
        // A fork of a compacted session shares no opening with it, and an export can have any name.
        links.extend(header.project_hash.iter().map(|hash| Key::new("gemini-project").with(hash)));
        links.extend(first_prompt.map(|prompt| Key::new(&prompt.id)));
        Some(Self {
            path: path.to_owned(),
            size: files.size(path).unwrap_or(0),
            is_document,
            id,
            project_hash: header.project_hash,
            started: header.start_time,
            parent_id,
            links,
        })
    }

    pub(super) fn into_candidate(self) -> Candidate {
        let candidate = Candidate::new(&self.id, self.thread(), &self.path).with_age(self.started);
        candidate.child_of(self.parent_id.as_ref()).with_data(self)
    }

    pub(super) fn thread(&self) -> Key {
        match self.started {
            Some(started) if self.parent_id.is_some() && self.id.len() < UNIQUE_ID_LENGTH => {
                Key::new(&self.id).with(started)
            }
            _ => Key::new(self.run_id()),
        }
    }

    /// The id of a sub-agent's run, made distinct where Gemini CLI's own is its parent's.
    pub(super) fn run_id(&self) -> String {
        match self.started {
            Some(started) if self.parent_id.as_ref() == Some(&self.id) => {
                format!("{}-{}", self.id, started.as_millis())
            }
            _ => self.id.clone(),
        }
    }
}

/// Gives a copy that has lost its header that of a whole file with the same name and opening.
pub(super) fn restore_headers(candidates: &mut [Candidate]) {
    let chats = || candidates.iter().enumerate().filter_map(|(index, it)| Some((index, it.data::<Chat>()?)));
    let whole = chats().filter(|(_, chat)| chat.project_hash.is_some());
    let by_name: FxHashMap<_, _> = whole.map(|(_, chat)| (chat.links[0], chat)).collect();
    let mut restored = Vec::new();
    for (index, copy) in chats().filter(|(_, chat)| chat.project_hash.is_none()) {
        if let Some(&whole) = by_name.get(&copy.links[0])
            && copy.links.iter().all(|link| whole.links.contains(link))
        {
            let (path, size, is_document) = (copy.path.clone(), copy.size, copy.is_document);
            restored.push((index, Chat { path, size, is_document, ..whole.clone() }));
        }
    }
    for (index, chat) in restored {
        candidates[index] = chat.into_candidate();
    }
}

/// The name of a file without its extensions. The path may be from any system.
fn stem(path: &str) -> &str {
    let name = path.rsplit(['/', '\\']).next().unwrap_or(path);
    name.split_once(".json").map_or(name, |(stem, _)| stem)
}

fn read_opening_lines(files: &Files, path: &Path) -> (Header, Vec<Message>) {
    let (mut header, mut opening) = (None, Vec::new());
    for line in files.lines::<Line>(path).into_iter().flatten().take(OPENING_LINES) {
        match line.value.into_message() {
            Ok(message) => opening.push(message),
            Err(rest) if header.is_none() && rest.get("sessionId").is_some() => header = line.raw.parse(),
            Err(_) => {}
        }
    }
    (header.unwrap_or_default(), opening)
}

fn read_document_head(files: &Files, path: &Path) -> (Header, Vec<Message>) {
    let is_whole = |header: &Header| header.session_id.is_some() && header.project_hash.is_some();
    let mut header = files.peek(path, |header| Some(header).filter(is_whole)).unwrap_or_default();
    let opening = header.messages.as_mut().map(std::mem::take).into_iter().flatten();
    let opening = opening.take(OPENING_LINES).map(|message| message.value).collect();
    (header, opening)
}
