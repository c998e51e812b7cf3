//! Which files make up a session. The paths inside the files are those of the machine that wrote them, and
//! are never followed.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use sessum_core::files::{Entry, Files};
use sessum_core::model::Timestamp;

use super::ids;
use super::stored::{Envelope, HistoryFile, Manifest};

const HISTORY: &str = ".messages.json";
pub(super) const MANIFEST_SIGN: &str = "\"enable_spawn\"";

/// The files of one session. It has a manifest, a history or both.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct SessionFiles {
    /// Cline's id for the session.
    pub id: String,
    /// `ID.json`.
    pub manifest: Option<PathBuf>,
    /// `ID.messages.json`: the lead agent's history, or a child's whose root is absent.
    pub history: Option<PathBuf>,
    /// `ID.compaction.json`.
    pub sidecar: Option<PathBuf>,
    /// The histories of its sub-agents and team tasks, of every depth, by name.
    pub children: Vec<PathBuf>,
}

/// The sessions at `path`, in the order of their paths. It may be a home, the Cline folder, the data folder,
/// the sessions folder, one session's folder, or one of a session's files. Nothing else in a data folder is
/// opened, and a session's folder that cannot be listed is passed over.
///
/// ```
/// use sessum_adapters::cline_sdk::find_sessions;
/// use sessum_core::files::Files;
///
/// let files = Files::in_memory([
///     ("/ann/.cline/data/sessions/s1/s1.messages.json", r#"{"agent": "lead", "sessionId": "s1"}"#),
///     ("/ann/.cline/data/sessions/s1/scout.messages.json", r#"{"agent": "subagent"}"#),
/// ]);
/// let found = find_sessions(&files, "/ann/.cline")?;
/// assert_eq!((found[0].id.as_str(), found[0].children.len()), ("s1", 1));
/// # Ok::<(), std::io::Error>(())
/// ```
///
/// # Errors
/// If `path` is neither a file nor a folder that can be listed.
pub fn find_sessions(files: &Files, path: impl AsRef<Path>) -> io::Result<Vec<SessionFiles>> {
    let path = std::path::absolute(path)?;
    let within = |folder: &Path| {
        let found = sessions_in(files, folder, &files.list(folder)?);
        io::Result::Ok(found.into_iter().map(|found| found.files).collect::<Vec<_>>())
    };
    if let (Some(_), Some(folder)) = (files.size(&path), path.parent()) {
        let mut sessions = within(folder)?;
        sessions.retain(|session| session.paths().any(|own| *own == path));
        return Ok(sessions);
    }
    let mut sessions = within(&path)?;
    if sessions.is_empty() {
        let below = [".cline/data/sessions", "data/sessions", "sessions"].map(|below| path.join(below));
        let listing = below.iter().chain([&path]).find_map(|folder| files.list(folder).ok());
        for folder in listing.iter().flatten().filter(|entry| entry.is_folder()) {
            sessions.extend(within(folder.path()).unwrap_or_default());
        }
    }
    Ok(sessions)
}

impl SessionFiles {
    /// The main file first.
    pub(super) fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.history.iter().chain(&self.manifest).chain(&self.sidecar).chain(&self.children)
    }
}

/// A session, with what the heads of its files say.
pub(super) struct Found {
    pub(super) files: SessionFiles,
    pub(super) manifest: Manifest,
    pub(super) head: Head,
    /// Whether the folder is the session's own, and not merely one that it was put in.
    pub(super) owns_folder: bool,
    /// What else lies in its own folder.
    pub(super) skipped: Vec<PathBuf>,
}

/// A history, as far as its first message.
pub(super) type Head = Envelope<Opening>;

#[derive(Default, Deserialize)]
pub(super) struct Opening {
    role: String,
    pub(super) id: Option<String>,
    pub(super) ts: Option<Timestamp>,
}

impl Head {
    pub(super) fn read(files: &Files, path: &Path) -> Self {
        let mut head = Self::default();
        files.peek(path, |file: HistoryFile<Opening>| {
            head = Self::of(file).unwrap_or_default();
            head.messages().first().map(drop)
        });
        head
    }

    pub(super) fn names_its_agent(&self) -> bool {
        self.is_child() || self.agent.as_deref() == Some("lead")
    }

    fn has_conversation(&self) -> bool {
        self.messages().first().is_some_and(|first| matches!(first.role.as_str(), "user" | "assistant"))
    }
}

impl Found {
    /// A history with no other file.
    pub(super) fn alone(path: &Path, head: Head) -> Self {
        let id = head.session_id.clone().unwrap_or_else(|| history_stem(path));
        let files = SessionFiles {
            id,
            manifest: None,
            history: Some(path.to_owned()),
            sidecar: None,
            children: Vec::new(),
        };
        Self { files, manifest: Manifest::default(), head, owns_folder: false, skipped: Vec::new() }
    }
}

/// What stands before `.messages.json` in a file's name.
pub(super) fn history_stem(path: &Path) -> String {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    name.rsplit_once(HISTORY).map_or(&*name, |(stem, _)| stem).to_owned()
}

/// The sessions whose files lie directly in `folder`: usually one, which the folder is named after.
pub(super) fn sessions_in(files: &Files, folder: &Path, entries: &[Entry]) -> Vec<Found> {
    let folder_name = folder.file_name().and_then(|name| name.to_str()).unwrap_or_default();
    let plain_files = || entries.iter().filter(|entry| !entry.is_folder());
    let is_sign = |name: &str| name.ends_with(HISTORY) || name.strip_suffix(".json") == Some(folder_name);
    if !plain_files().any(|entry| is_sign(entry.name())) {
        return Vec::new();
    }
    // In reverse, so that a file is preferred to its compressed form.
    let by_name = plain_files().rev().map(|entry| (entry.name(), entry.path())).collect();
    let listing = Listing { files, folder, folder_name, by_name };

    let (mut sessions, mut others) = (Vec::new(), Vec::new());
    let mut possible_roots = BTreeSet::from([folder_name.to_owned()]);
    for (name, &path) in &listing.by_name {
        let Some(stem) = name.strip_suffix(HISTORY) else { continue };
        let head = Head::read(files, path);
        possible_roots.extend(head.root());
        let found = listing.session(stem, Some(path), head);
        if listing.is_lead(stem, &found) { sessions.push(found) } else { others.push((path, found.head)) }
    }
    sessions.extend(possible_roots.iter().filter_map(|root| listing.session_without_history(root)));

    let places: BTreeMap<_, _> =
        sessions.iter().enumerate().map(|(place, found)| (ids::token(&found.files.id), place)).collect();
    let owner = sessions.iter().position(|found| found.owns_folder);
    let only = (sessions.len() == 1).then_some(0);
    others.retain(|(path, head)| {
        let is_its_copy = |lead: &Found| {
            lead.files
                .history
                .as_ref()
                .is_some_and(|own| is_same_history(files, (own, &lead.head), (path, head)))
        };
        head.is_child() || !sessions.iter().any(is_its_copy)
    });
    for (path, head) in without_copies(files, others) {
        let root = head.root().map_or(only, |root| places.get(&ids::token(&root)).copied());
        match root.or(owner) {
            Some(root) => sessions[root].files.children.push(path.to_owned()),
            None if head.is_child() => sessions.push(Found::alone(path, head)),
            None => {}
        }
    }
    if let Some(owner) = owner {
        let taken: BTreeSet<_> =
            sessions.iter().flat_map(|found| found.files.paths()).map(PathBuf::as_path).collect();
        let others = entries.iter().map(Entry::path).filter(|path| !taken.contains(path));
        sessions[owner].skipped = others.map(Path::to_owned).collect();
    }
    sessions
}

/// Of a child's history and its copies under other names, such as a sync tool leaves, only the longest stays.
fn without_copies<'a>(files: &Files, histories: Vec<(&'a Path, Head)>) -> Vec<(&'a Path, Head)> {
    let rank = |path: &Path| (files.size(path), Reverse(history_stem(path).len()));
    let mut kept: Vec<(&Path, Head)> = Vec::new();
    for history in histories {
        match kept
            .iter_mut()
            .find(|known| is_same_history(files, (known.0, &known.1), (history.0, &history.1)))
        {
            Some(known) if rank(history.0) > rank(known.0) => *known = history,
            Some(_) => {}
            None => kept.push(history),
        }
    }
    kept
}

fn is_same_history(files: &Files, (path, head): (&Path, &Head), (other_path, other): (&Path, &Head)) -> bool {
    fn ids(head: &Head) -> Option<(&String, &String)> {
        Some((head.session_id.as_ref()?, head.messages().first()?.id.as_ref()?))
    }
    if ids(head).is_some() || ids(other).is_some() {
        return ids(head) == ids(other);
    }
    // The oldest have no ids.
    let (stem, other_stem) = (history_stem(path), history_stem(other_path));
    let text = |path| files.head(path, files.limits().record_bytes).ok();
    (stem.contains(&other_stem) || other_stem.contains(&stem))
        && files.size(path) == files.size(other_path)
        && text(path) == text(other_path)
}

struct Listing<'a> {
    files: &'a Files,
    folder: &'a Path,
    folder_name: &'a str,
    by_name: BTreeMap<&'a str, &'a Path>,
}

impl Listing<'_> {
    fn file(&self, stem: &str, suffix: &str) -> Option<PathBuf> {
        self.by_name.get(format!("{stem}{suffix}").as_str()).map(PathBuf::from)
    }

    fn session(&self, stem: &str, history: Option<&Path>, head: Head) -> Found {
        let manifest_path = self.file(stem, ".json");
        let manifest: Manifest =
            manifest_path.as_ref().and_then(|path| self.files.document(path).value).unwrap_or_default();
        let stated = [&manifest.session_id, &head.session_id].into_iter().flatten().find(|id| !id.is_empty());
        let files = SessionFiles {
            id: stated.map_or(stem, String::as_str).to_owned(),
            manifest: manifest_path,
            history: history.map(Path::to_owned),
            sidecar: self.file(stem, ".compaction.json"),
            children: Vec::new(),
        };
        Found { files, manifest, head, owns_folder: stem == self.folder_name, skipped: Vec::new() }
    }

    /// Translations are also kept in files such as `de/de.messages.json`, so the name is not enough.
    fn is_lead(&self, stem: &str, found: &Found) -> bool {
        if found.head.names_its_agent() {
            return !found.head.is_child();
        }
        let is_among_sessions = || self.folder.parent().is_some_and(|parent| parent.ends_with("sessions"));
        found.manifest.session_id.is_some()
            || ids::generated_at(stem).is_some()
            || (found.owns_folder && (found.head.has_conversation() || is_among_sessions()))
    }

    fn session_without_history(&self, id: &str) -> Option<Found> {
        let manifest = self.file(id, ".json").filter(|_| self.file(id, HISTORY).is_none())?;
        let head = self.files.head(&manifest, 4096).ok()?;
        let is_cline = ["\"session_id\"", MANIFEST_SIGN].iter().all(|name| head.as_str().contains(name));
        is_cline.then(|| self.session(id, None, Head::default()))
    }
}
