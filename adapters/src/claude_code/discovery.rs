//! Finding sessions, and the files of their sub-agents.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use sessum_core::Key;
use sessum_core::discovery::{Candidate, FileHead, Folder};
use sessum_core::files::{Entry, FileError, Files};
use sessum_core::model::{Finding, Timestamp};

use super::opening::{Opening, Owner, Role, last_session_id};

pub(super) const MODEL_CALLS: &str = "calls.jsonl.record";

/// What a transcript's first kilobytes have, even if one long record fills them.
pub(super) const SIGNS: &[&str] =
    &["\"parentUuid\"", "\"leafUuid\"", "\"queue-operation\"", "\"file-history-snapshot\""];

/// What discovery tells reading about a candidate's files.
#[derive(Clone, Default)]
pub(super) struct Layout {
    pub(super) main: Main,
    /// The files of agents, other than the main one.
    pub(super) agents: Vec<AgentFile>,
    /// What else is in the session's folder.
    pub(super) unread: Vec<PathBuf>,
    /// The folders there that cannot be listed.
    pub(super) unlisted: Vec<Finding>,
}

#[derive(Clone)]
pub(super) struct AgentFile {
    pub(super) path: PathBuf,
    pub(super) role: Role,
    /// The same for a copy of the file under another name, so that both are one thread.
    pub(super) id: String,
}

impl AgentFile {
    /// One that tells nothing of itself is read all the same, so that its damage is reported.
    fn new(path: &Path, owner: Option<&Owner>) -> Self {
        // File managers and sync tools add to a name, as in `agent-ID (1).jsonl`.
        let named = agent_id_of(path);
        let stated = owner.and_then(|owner| owner.agent_id.clone());
        let id = stated.filter(|id| !id.is_empty() && named.contains(id.as_str())).unwrap_or(named);
        Self { path: path.to_owned(), role: owner.map_or(Role::Subagent, |owner| owner.role), id }
    }
}

/// What the candidate's first file is.
#[derive(Clone, Default)]
pub(super) enum Main {
    Session {
        /// For a fork, its source and when it began.
        fork: Option<(String, Option<Timestamp>)>,
    },
    /// A sub-agent whose session is absent.
    Subagent { session_id: String, file: AgentFile },
    /// One of the `agents`: of this session, only calls that the harness made for itself are left.
    #[default]
    Absent,
}

pub(super) fn scan_folder(folder: &mut Folder<'_>) {
    let files = folder.files();
    let mut sessions: Vec<Found> = Vec::new();
    for entry in folder.entries().iter().filter(|entry| !entry.is_folder()) {
        let id = entry.name().strip_suffix(".jsonl").filter(|stem| is_uuid(stem));
        sessions.extend(id.and_then(|id| Found::read(files, entry.path(), id)));
    }
    // The walk enters a session's own folder only if it was named, or its main file is not beside it.
    if is_uuid(folder.name())
        && ["subagents", "tool-results"].iter().any(|name| folder.folder(name).is_some())
    {
        let main = files.find(&folder.path().with_extension("jsonl"));
        if let Some(mut session) = main.and_then(|main| Found::read(files, &main, folder.name())) {
            session.add_folder(files, folder.path());
            folder.claim(|_| true);
            return folder.found(session.into_candidate());
        }
    }

    sessions.sort_by(|a, b| a.id.cmp(&b.id));
    let places = |sessions: &[Found], id: &str| {
        sessions.partition_point(|found| *found.id < *id)..sessions.partition_point(|found| *found.id <= *id)
    };
    let mut orphans = Vec::new();
    for entry in folder.entries() {
        if entry.is_folder() {
            let own = places(&sessions, entry.name());
            sessions[own].iter_mut().for_each(|session| session.add_folder(files, entry.path()));
        } else if let Some(mut owner) = read_agent(files, entry) {
            if !sessions.is_empty() && places(&sessions, &owner.session_id).is_empty() {
                owner.session_id = last_session_id(files, entry.path()).unwrap_or(owner.session_id);
            }
            let (own, agent) =
                (places(&sessions, &owner.session_id), AgentFile::new(entry.path(), Some(&owner)));
            if own.is_empty() {
                orphans.push((entry.path(), owner));
            }
            sessions[own].iter_mut().for_each(|session| session.layout.agents.push(agent.clone()));
        }
    }
    if !sessions.is_empty() {
        folder.claim(|entry| entry.is_folder() && !places(&sessions, entry.name()).is_empty());
    }
    for candidate in sessions.into_iter().map(Found::into_candidate).chain(orphan_candidates(orphans)) {
        folder.found(candidate);
    }
}

/// A transcript under another name than Claude Code gave it.
pub(super) fn scan_file(head: &FileHead<'_>) -> Option<Candidate> {
    let (files, path) = (head.files(), head.path());
    if !SIGNS.iter().any(|sign| head.contains(sign)) {
        return None;
    }
    let owner = Owner::read(files, path)?;
    if owner.agent_id.is_some() {
        return orphan_candidates(vec![(path, owner)]).pop();
    }
    let id = last_session_id(files, path)?;
    let mut session = Found::read(files, path, &id)?;
    session.add_folder(files, &path.with_file_name(if is_uuid(&id) { &id } else { head.name() }));
    Some(session.into_candidate())
}

/// A session whose main file was found.
struct Found {
    id: String,
    path: PathBuf,
    opening: Opening,
    layout: Layout,
}

impl Found {
    fn read(files: &Files, path: &Path, id: &str) -> Option<Self> {
        let opening = Opening::read(files, path, id)?;
        Some(Self { id: id.to_owned(), path: path.to_owned(), opening, layout: Layout::default() })
    }

    /// Adds the agents in the session's own folder, at any depth.
    fn add_folder(&mut self, files: &Files, folder: &Path) {
        let mut waiting = vec![folder.to_owned()];
        while let Some(folder) = waiting.pop() {
            let entries = match files.list(&folder) {
                Ok(entries) => entries,
                Err(error) if error.kind() == ErrorKind::PermissionDenied => {
                    self.layout.unlisted.push(FileError::from(error).to_finding(&folder));
                    continue;
                }
                // Most sessions have no folder.
                Err(_) => continue,
            };
            for entry in entries {
                let (name, path) = (entry.name(), entry.path().to_owned());
                if entry.is_folder() && name != "tool-results" && !entry.is_link() {
                    waiting.push(path);
                } else if is_agent_file(&entry) {
                    self.layout.agents.push(AgentFile::new(&path, Owner::read(files, &path).as_ref()));
                } else if !name.ends_with(".meta.json") && name != "custom-title.json" {
                    self.layout.unread.push(path);
                }
            }
        }
    }

    fn into_candidate(mut self) -> Candidate {
        let Opening { age, sources, first_record } = self.opening;
        put_copies_last(&mut self.layout.agents);
        let named = sources.iter().chain([&self.id]).map(|id| session_link(id));
        let links: Vec<_> = named.chain(first_record).chain(project_link(&self.path)).collect();
        self.layout.main = Main::Session { fork: sources.last().map(|source| (source.clone(), age)) };
        Candidate::new(&self.id, Key::new(&self.id), self.path)
            .with_files(self.layout.agents.iter().map(|agent| &agent.path))
            .with_age(age)
            .with_links(links)
            .with_data(self.layout)
    }
}

/// A sub-agent whose session is absent is a session of its own. The harness's own calls are gathered into
/// one for each absent session. None has an age, so a session that holds the same records owns them.
fn orphan_candidates(orphans: Vec<(&Path, Owner)>) -> Vec<Candidate> {
    let mut candidates = Vec::new();
    let mut side_calls = BTreeMap::<_, Vec<_>>::new();
    for (path, owner) in orphans {
        let file = AgentFile::new(path, Some(&owner));
        let Owner { session_id, agent_id, role } = owner;
        if role == Role::Subagent {
            let id = agent_id.unwrap_or_else(|| agent_id_of(path));
            let links = project_link(path).into_iter().chain([session_link(&session_id)]);
            let candidate = Candidate::new(&id, Key::new(&session_id).with(&id), path).with_links(links);
            candidates.push(
                candidate
                    .with_data(Layout { main: Main::Subagent { session_id, file }, ..Layout::default() }),
            );
        } else {
            let is_model_calls = agent_id.is_some_and(|id| id == "model-calls");
            side_calls.entry((session_id, is_model_calls)).or_default().push(file);
        }
    }
    for ((id, is_model_calls), agents) in side_calls {
        let Some((AgentFile { path: first, .. }, others)) = agents.split_first() else { continue };
        let identity = Key::new(&id).with(if is_model_calls { MODEL_CALLS } else { "side calls" });
        let candidate = Candidate::new(&id, identity, first)
            .with_files(others.iter().map(|agent| &agent.path))
            .with_links(project_link(first).into_iter().chain([session_link(&id)]));
        candidates.push(candidate.with_data(Layout { agents, ..Layout::default() }));
    }
    candidates
}

fn read_agent(files: &Files, entry: &Entry) -> Option<Owner> {
    is_agent_file(entry).then(|| Owner::read(files, entry.path()))?
}

fn is_agent_file(entry: &Entry) -> bool {
    let name = entry.name();
    let is_agents = name.starts_with("agent-") || name.contains(" agent-");
    !entry.is_folder() && (name == MODEL_CALLS || (is_agents && name.ends_with(".jsonl")))
}

/// The original then gives the records, and a copy only those that it lacks.
pub(super) fn put_copies_last(agents: &mut [AgentFile]) {
    agents.sort_by_cached_key(|agent| agent.id != agent_id_of(&agent.path));
}

/// The `ID` of `agent-ID.jsonl`, compressed or not.
pub(super) fn agent_id_of(path: &Path) -> String {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let stem = name.split_once(".jsonl").map_or(&*name, |(stem, _)| stem);
    stem.strip_prefix("agent-").unwrap_or(stem).to_owned()
}

fn session_link(id: &str) -> Key {
    Key::new("claude-code session").with(id)
}

/// A fork that bears no mark is still in the folder of its source.
pub(super) fn project_link(file: &Path) -> Option<Key> {
    Some(Key::new("claude-code project").with(&*project_of(file)?.file_name()?.to_string_lossy()))
}

/// The project's folder that a transcript is in.
pub(super) fn project_of(file: &Path) -> Option<&Path> {
    match file.ancestors().skip(1).find(|folder| folder.ends_with("subagents")) {
        Some(subagents) => subagents.ancestors().nth(2).or(file.parent()),
        None => file.parent(),
    }
}

fn is_uuid(name: &str) -> bool {
    name.parse::<uuid::fmt::Hyphenated>().is_ok()
}
