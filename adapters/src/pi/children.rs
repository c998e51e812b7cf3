//! Finding the sessions that the `pi-subagents` extension runs as sub-agents.
//!
//! Each has a file like any other, somewhere in a folder that is named after its parent's file. A setting can put it
//! elsewhere, and then only the parent's tool result names it.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use rustc_hash::{FxHashMap, FxHashSet};
use serde::Deserialize;
use sessum_core::Key;
use sessum_core::discovery::Candidate;
use sessum_core::files::Files;
use sessum_core::json::RawJson;
use sessum_core::model::Timestamp;

use super::entry::Header;
use super::subagents::Details;
use super::{parse_name, session_link};

/// The file of a child that does not start from its parent's conversation. Early versions let pi name it.
const FRESH: &str = "session.jsonl";

/// What discovery tells reading about a candidate.
#[derive(Clone, Default)]
pub(super) struct Layout {
    pub(super) age: Option<Timestamp>,
    pub(super) children: Vec<ChildFile>,
    /// The key of its first message, unless it is a fork or a child.
    pub(super) opening: Option<Key>,
    /// Whether another session has that `opening`.
    pub(super) has_twin: bool,
    /// Set if its own file is a child's.
    orphan: Option<Orphan>,
}

#[derive(Clone)]
pub(super) struct ChildFile {
    pub(super) path: PathBuf,
    /// As [`thread_id`] gives it.
    pub(super) id: String,
    /// The id in its header.
    session_id: Option<String>,
    pub(super) age: Option<Timestamp>,
}

#[derive(Clone)]
struct Orphan {
    /// Its parent's id, if its folder tells.
    parent: Option<String>,
    /// For looking for its parent.
    files: Files,
}

/// The files of each orphan and its children, by its parent's id and then by its [`thread_id`].
type Orphans = FxHashMap<Option<String>, FxHashMap<String, Vec<ChildFile>>>;

#[derive(Deserialize)]
struct Glance {
    message: Option<GlanceAtMessage>,
}

#[derive(Deserialize)]
struct GlanceAtMessage {
    details: Option<RawJson>,
}

impl Layout {
    pub(super) fn of(files: &Files, path: &Path, age: Option<Timestamp>, opening: Option<Key>) -> Self {
        let orphan = is_child(path).then(|| Orphan { parent: parent_id(path), files: files.clone() });
        let opening = opening.filter(|_| orphan.is_none());
        Self { age, children: find(files, path), opening, has_twin: false, orphan }
    }

    /// The id of the session whose sub-agent it is.
    pub(super) fn parent(&self) -> Option<&str> {
        self.orphan.as_ref()?.parent.as_deref()
    }
}

/// What names a child in both the path of its file and the `sessionFile` of a result, which may be from any system.
pub(super) fn thread_id(path: &str) -> String {
    let mut upwards = path.rsplit(['/', '\\']);
    let name = upwards.next().unwrap_or_default();
    match (name.starts_with(FRESH), upwards.next(), upwards.next()) {
        (true, Some(folder), Some(run)) => format!("{run}/{folder}"),
        _ => stem(name).to_owned(),
    }
}

/// The name may end in that of a compression.
fn stem(name: &str) -> &str {
    name.split_once(".jsonl").map_or(name, |(stem, _)| stem)
}

fn folders(path: &Path) -> impl Iterator<Item = &str> {
    path.ancestors().skip(1).filter_map(Path::file_name).filter_map(OsStr::to_str)
}

fn is_child(path: &Path) -> bool {
    let is_numbered = |folder: &str| folder.strip_prefix("run-").is_some_and(|it| it.parse::<u64>().is_ok());
    let is_fresh = path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(FRESH.as_bytes()));
    let is_in_run = folders(path).take(2).any(|folder| folder == "forks" || folder.starts_with("async-"));
    let is_in_numbered = folders(path).next().is_some_and(is_numbered);
    (is_fresh && is_in_numbered) || ((is_in_run || is_in_numbered) && parent_id(path).is_some())
}

fn parent_id(path: &Path) -> Option<String> {
    folders(path).find_map(parse_name).map(|(id, _)| id.to_owned())
}

/// The children of the session in `path`, and theirs.
fn find(files: &Files, path: &Path) -> Vec<ChildFile> {
    let mut children = Vec::new();
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let mut waiting = vec![path.with_file_name(stem(&name))];
    while let Some(folder) = waiting.pop() {
        // Most sessions have no folder, and the walk reports one that cannot be listed.
        for entry in files.list(&folder).unwrap_or_default() {
            let path = entry.path();
            if entry.is_folder() {
                waiting.extend((!entry.is_link()).then(|| path.to_owned()));
            } else if entry.name().ends_with(".jsonl") && is_child(path) {
                let header = files.lines::<Header>(path).ok().and_then(|mut lines| lines.next());
                let age = header.as_ref().and_then(|header| header.timestamp);
                children.push(ChildFile::new(path, header.map(|header| header.value.id), age));
            }
        }
    }
    children.sort_by(|a, b| (a.age, &a.path).cmp(&(b.age, &b.path)));
    name_copies(&mut children);
    children
}

/// A sync tool's copy has its original's header, and a longer name. It takes the original's `id`.
fn name_copies(children: &mut [ChildFile]) {
    let mut by_length: Vec<_> = children.iter_mut().collect();
    by_length.sort_by_key(|child| child.path.as_os_str().len());
    let mut originals = FxHashMap::default();
    for child in by_length {
        let Some(session_id) = child.session_id.clone() else { continue };
        let place = (child.path.parent().map(Path::to_owned), session_id, child.age);
        child.id = originals.entry(place).or_insert_with(|| child.id.clone()).clone();
    }
}

impl ChildFile {
    fn new(path: &Path, session_id: Option<String>, age: Option<Timestamp>) -> Self {
        Self { path: path.to_owned(), id: thread_id(&path.to_string_lossy()), session_id, age }
    }
}

/// An archive can hold a child both in its parent and as a session of its own, so the two are linked.
pub(super) fn with_children(session: Candidate, children: &[ChildFile]) -> Candidate {
    let links = children.iter().filter_map(|child| child.session_id.as_deref()).map(session_link);
    session.with_files(children.iter().map(|child| &child.path)).with_links(links)
}

/// Leaves as sessions only those children that no session has.
pub(super) fn assemble(mut candidates: Vec<Candidate>) -> Vec<Candidate> {
    drop_adopted(&mut candidates);
    let mut orphans = Orphans::default();
    let mut door = None;
    for candidate in &candidates {
        if let Some(Layout { age, children, orphan: Some(orphan), .. }) = candidate.data() {
            let child =
                ChildFile::new(candidate.path(), Some(candidate.harness_session_id().to_owned()), *age);
            let family =
                orphans.entry(orphan.parent.clone()).or_default().entry(child.id.clone()).or_default();
            family.push(child);
            family.extend_from_slice(children);
            door = Some(orphan.files.clone());
        }
    }
    let Some(files) = door else { return candidates };
    let mut candidates = candidates.into_iter().map(|it| adopt_named(it, &orphans, &files)).collect();
    drop_adopted(&mut candidates);
    candidates
}

fn drop_adopted(candidates: &mut Vec<Candidate>) {
    let adopted: FxHashSet<_> = candidates.iter().flat_map(|it| it.files().iter().skip(1).cloned()).collect();
    candidates.retain(|candidate| !adopted.contains(candidate.path()));
}

/// Gives a session the orphans that its results name, unless they are known to be another's. This reads its whole
/// file.
fn adopt_named(session: Candidate, orphans: &Orphans, files: &Files) -> Candidate {
    let Some(mut layout) = session.data::<Layout>().filter(|it| it.orphan.is_none()).cloned() else {
        return session;
    };
    let choices = [orphans.get(&Some(session.harness_session_id().to_owned())), orphans.get(&None)];
    if choices.iter().all(Option::is_none) {
        return session;
    }
    let known = layout.children.len();
    let mut seen = FxHashSet::default();
    for line in files.lines::<Glance>(session.path()).into_iter().flatten() {
        let details = line.value.message.and_then(|message| message.details?.parse::<Details>());
        for id in details.iter().flat_map(Details::thread_ids) {
            if let Some(family) = choices.iter().flatten().find_map(|orphans| orphans.get(&id))
                && seen.insert(id)
            {
                layout.children.extend_from_slice(family);
            }
        }
    }
    with_children(session, &layout.children[known..]).with_data(layout)
}
