//! A session with its sub-agents, each of which OpenCode stores as a session of its own.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use sessum_core::discovery::Candidate;
use sessum_core::files::Files;
use sessum_core::json::RawJson;
use sessum_core::model::{Finding, FindingCode, Relation, Timestamp};
use sessum_core::{Key, SessionBuilder};

use super::{database, read, storage};
use sessum_core::discovery::{Tree, trees};

/// What a message is taken to weigh with its parts, which discovery does not look at.
const MESSAGE_BYTES: u64 = 8 << 10;

/// One of OpenCode's sessions that has been found.
#[derive(Clone)]
pub(super) struct Stored {
    pub(super) id: String,
    pub(super) parent: Option<String>,
    pub(super) created: Option<Timestamp>,
    /// When its first messages were created. A fork keeps those times, and has no other link to its source.
    pub(super) opened: Vec<Timestamp>,
    pub(super) messages: u64,
    pub(super) place: Place,
    /// The file that an upgrade copied it from.
    pub(super) superseded: Option<Arc<Path>>,
}

#[derive(Clone)]
pub(super) enum Place {
    Database(Arc<Path>),
    /// `file` is the session's own, unless that is lost.
    Storage {
        root: Arc<Path>,
        file: Option<Arc<Path>>,
    },
}

pub(super) struct Family(Tree<Stored>);

impl Stored {
    /// The database, or the folder `storage`.
    fn store(&self) -> &Path {
        let (Place::Database(store) | Place::Storage { root: store, .. }) = &self.place;
        store
    }

    pub(super) fn revision(&self, files: &Files) -> Key {
        let records = match &self.place {
            Place::Database(path) => database::revision(files, path, &self.id),
            Place::Storage { root, file } => storage::revision(files, root, file.as_deref(), &self.id),
        };
        records.with(format!("{:?} {:?}", self.store(), self.superseded))
    }

    fn data_folder(&self) -> Option<&Path> {
        self.store().parent()
    }

    fn path(&self) -> Arc<Path> {
        match &self.place {
            Place::Database(path) | Place::Storage { file: Some(path), .. } => path.clone(),
            Place::Storage { root, file: None } => storage::messages_of(root, &self.id).into(),
        }
    }
}

/// Hangs each session under its parent. One that is in both stores of a data folder is read from the
/// database, even where an undo has made that the shorter.
pub(super) fn gather(mut found: Vec<Stored>) -> Vec<Candidate> {
    let in_files = |stored: &Stored| matches!(stored.place, Place::Storage { .. });
    found.sort_by_key(in_files);
    let mut firsts = HashMap::new();
    let originals: Vec<_> = found
        .iter()
        .enumerate()
        .map(|(place, stored)| *firsts.entry((stored.data_folder(), &stored.id)).or_insert(place))
        .collect();
    let mut kept: Vec<Stored> = Vec::new();
    for (stored, original) in found.into_iter().zip(originals) {
        match kept.get_mut(original).filter(|original| in_files(&stored) && !in_files(original)) {
            Some(original) => original.superseded = Some(stored.path()),
            None => kept.push(stored),
        }
    }

    let mut places = HashMap::new();
    for (place, stored) in kept.iter().enumerate() {
        for scope in [Some(stored.store()), stored.data_folder()] {
            places.entry((scope, &stored.id)).or_insert(place);
        }
    }
    let parent_of = |stored: &Stored| {
        let parent = stored.parent.as_ref()?;
        [Some(stored.store()), stored.data_folder()]
            .into_iter()
            .find_map(|scope| places.get(&(scope, parent)).copied())
    };
    let parents: Vec<_> = kept.iter().map(parent_of).collect();
    trees(kept, &parents).into_iter().map(|tree| Family(tree).into_candidate()).collect()
}

/// What a session that opened at `time` shares with its forks.
pub(super) fn opening_key(time: Timestamp) -> Key {
    Key::new("opencode-opening").with(time)
}

impl Family {
    pub(super) fn members(&self) -> impl Iterator<Item = &Stored> {
        self.0.iter().map(|(stored, _)| stored)
    }

    fn into_candidate(self) -> Candidate {
        let root = &self.0[0].0;
        let mut files: Vec<_> = self.members().map(Stored::path).collect();
        files.dedup();
        let ids = self.members().map(|stored| Key::new("opencode-session").with(&stored.id));
        let openings = self.members().flat_map(|stored| stored.opened.iter().copied().map(opening_key));
        Candidate::new(&root.id, Key::new(&root.id), &*files[0])
            .with_files(files[1..].iter().map(|file| &**file))
            .with_age(root.created)
            .with_links(ids.chain(openings))
            .with_bytes(self.members().map(|stored| stored.messages.saturating_mul(MESSAGE_BYTES)).sum())
            .with_data(self)
    }

    pub(super) fn read(&self, session: &mut SessionBuilder<'_>) {
        let mut starters = HashMap::new();
        for (stored, parent) in &self.0 {
            let history = match &stored.place {
                Place::Database(path) => database::load(path, &stored.id, session),
                Place::Storage { root, file } => storage::load(root, file.as_deref(), &stored.id, session),
            };
            if let Some(file) = &stored.superseded {
                let message = "an upgrade copied this session into the database, and it was read there";
                session.add_finding(Finding::new(FindingCode::RepeatedHistory, message).in_file(file));
            }
            history.source.enter(session);
            if parent.is_some() {
                let agent = history
                    .info
                    .agent
                    .clone()
                    .or_else(|| history.messages.iter().find_map(|entry| entry.message.agent()));
                let run =
                    session.subagent(&stored.id).name(agent).age(stored.created).native(&history.info.rest);
                let run = starters.remove(&stored.id).into_iter().fold(run, |run, tool| run.started_by(tool));
                let run = run.member("title", &RawJson::of(&history.info.title)).handle();
                session.enter(Some(run));
            } else {
                read::read_header(&history, session);
                stored
                    .parent
                    .iter()
                    .for_each(|id| session.set_parent(Relation::Subagent, super::HARNESS, id));
            }
            read::read_thread(stored, &history, &mut starters, session);
        }
    }
}
