//! The store before 1.2: `storage/session/PROJECT/ID.json`, `storage/message/SESSION/ID.json` and
//! `storage/part/MESSAGE/ID.json`. It can have half a million files, so the walk is kept out of the last two.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::Deserialize;
use sessum_core::discovery::Folder;
use sessum_core::files::{self, Files};
use sessum_core::model::{Finding, FindingCode};
use sessum_core::{Key, SessionBuilder};

use super::family::{Place, Stored};
use super::record::{self, Entry, History, Info, Message, Part, Source, Times};

/// Two, so that a fork is still known when one of them is damaged.
const OPENING_MESSAGES: usize = 2;

/// What discovery wants of a session or a message.
#[derive(Default, Deserialize)]
struct Head {
    #[serde(rename = "parentID")]
    parent: Option<String>,
    #[serde(default)]
    time: Times,
}

/// Later releases still write `migration` and `session_diff`.
pub(super) fn is_storage(files: &Files, path: &Path) -> bool {
    let entries = files.list(path).unwrap_or_default();
    let has = |name| entries.iter().any(|entry| entry.name() == name);
    (has("message") && has("part")) || (has("migration") && (has("session") || has("session_diff")))
}

pub(super) fn messages_of(root: &Path, id: &str) -> PathBuf {
    root.join("message").join(id)
}

pub(super) fn scan(folder: &mut Folder<'_>) -> Vec<Stored> {
    let files = folder.files();
    if let Some(messages) = folder.folder("message").filter(|_| folder.folder("part").is_some()) {
        let folders = files.list(messages).unwrap_or_default();
        let ids: Vec<_> =
            folders.iter().map(files::Entry::name).filter(|name| name.starts_with("ses_")).collect();
        if !ids.is_empty() {
            folder.claim(|entry| entry.name() != "session");
            return without_files(files, folder.path(), &ids);
        }
    } else if folder.folder("session_diff").is_some() && folder.file("migration").is_some() {
        folder.claim(|entry| entry.name() != "session");
    }
    let is_session = |entry: &&files::Entry| id_of(entry, "ses_").is_some();
    let root = folder.path().parent().filter(|parent| parent.ends_with("session")).and_then(Path::parent);
    let Some(root) =
        root.filter(|_| folder.entries().iter().any(|entry| is_session(&entry))).map(Arc::<Path>::from)
    else {
        return Vec::new();
    };
    let sessions = folder.entries().iter().filter_map(|entry| Some((id_of(entry, "ses_")?, entry.path())));
    sessions.map(|(id, file)| found(files, &root, id, Some(file))).collect()
}

/// Those of the sessions `ids` that have messages but no file of their own.
fn without_files(files: &Files, root: &Path, ids: &[&str]) -> Vec<Stored> {
    let projects = files.list(&root.join("session")).unwrap_or_default();
    let sessions: Vec<_> =
        projects.iter().flat_map(|project| files.list(project.path()).unwrap_or_default()).collect();
    let known: HashSet<_> = sessions.iter().filter_map(|entry| id_of(entry, "ses_")).collect();
    let root = Arc::from(root);
    let lost = ids.iter().filter(|id| !known.contains(**id)).map(|id| found(files, &root, id, None));
    // Deleting a session leaves its folder empty.
    lost.filter(|stored| stored.messages > 0).collect()
}

fn found(files: &Files, root: &Arc<Path>, id: &str, file: Option<&Path>) -> Stored {
    let head = |path: &Path| files.document::<Head>(path).value.unwrap_or_default();
    let own = file.map(head).unwrap_or_default();
    let mut messages = files.list(&messages_of(root, id)).unwrap_or_default();
    messages.retain(|entry| id_of(entry, "msg_").is_some());
    record::sort_by_id(&mut messages, files::Entry::name);
    Stored {
        id: id.to_owned(),
        parent: own.parent,
        created: own.time.created,
        opened: messages
            .iter()
            .take(OPENING_MESSAGES)
            .filter_map(|entry| head(entry.path()).time.created)
            .collect(),
        messages: messages.len() as u64,
        place: Place::Storage { root: root.clone(), file: file.map(Arc::from) },
        superseded: None,
    }
}

pub(super) fn revision(files: &Files, root: &Path, file: Option<&Path>, id: &str) -> Key {
    let messages = files.list(&messages_of(root, id)).unwrap_or_default();
    let ids = messages.iter().filter_map(|entry| id_of(entry, "msg_"));
    let parts: Vec<_> =
        ids.flat_map(|id| files.list(&root.join("part").join(id)).unwrap_or_default()).collect();
    files.revision(messages.iter().chain(&parts).map(files::Entry::path).chain(file))
}

pub(super) fn load(root: &Path, file: Option<&Path>, id: &str, session: &mut SessionBuilder<'_>) -> History {
    let folder = messages_of(root, id);
    let info = file.and_then(|file| session.document::<Info>(file)).unwrap_or_default();
    if file.is_none() {
        let message = "the session's own file is absent, so only its messages were read";
        session.add_finding(Finding::new(FindingCode::MissingFile, message).in_file(&folder));
    }
    let mut messages = Vec::new();
    for (id, path) in records(&folder, "msg_", session) {
        let message = session.document::<Message>(&path);
        let listed = records(&root.join("part").join(&id), "prt_", session);
        let read = |(id, path): (String, PathBuf)| {
            let mut part = session.document::<Part>(&path)?;
            part.id = id;
            Some(part)
        };
        let parts: Vec<_> = listed.into_iter().filter_map(read).collect();
        let message = message.unwrap_or_else(|| Message::of_parts(&parts, None));
        messages.push(Entry { id, source: Source(path.into(), 0), message, parts });
    }
    History::new(Source(file.unwrap_or(&folder).into(), 0), info, messages)
}

/// The id and the path of each record in a folder, which is only made for its first.
fn records(folder: &Path, prefix: &str, session: &mut SessionBuilder<'_>) -> Vec<(String, PathBuf)> {
    let entries = session.files().list(folder).unwrap_or_else(|error| {
        if error.kind() != std::io::ErrorKind::NotFound {
            session.add_finding(files::FileError::from(error).to_finding(folder));
        }
        Vec::new()
    });
    let mut records: Vec<(String, PathBuf)> = Vec::new();
    for entry in entries.iter().filter(|entry| !entry.is_folder()) {
        match id_of(entry, prefix).filter(|id| records.last().is_none_or(|(last, _)| last != id)) {
            Some(id) => records.push((id.to_owned(), entry.path().to_owned())),
            None => session.add_finding(
                Finding::new(FindingCode::SkippedFile, "it is no part of the history").in_file(entry.path()),
            ),
        }
    }
    records
}

/// The id that a file is named after. A copy such as `ID (1).json` is not.
fn id_of<'e>(entry: &'e files::Entry, prefix: &str) -> Option<&'e str> {
    let id = entry.name().strip_suffix(".json").filter(|id| id.starts_with(prefix) && !entry.is_folder())?;
    id.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_').then_some(id)
}
