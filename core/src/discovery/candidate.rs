//! A session that has been found but not read.

use std::any::Any;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::exported::Provenance;
use crate::key::Key;
use crate::model::{KeyDigest, Lineage, SessionId, Timestamp};
use crate::tombstone::Tombstone;

/// A session that has been found but not read: enough to tell which it is, and which others may hold
/// copies of its records.
#[derive(Clone)]
pub struct Candidate(Box<Facts>);

/// These are held for every session throughout a run, so they are kept small. In a box they are never in two lists
/// at once while candidates are sorted and grouped.
#[derive(Clone)]
struct Facts {
    harness_session_id: Box<str>,
    identity: Key,
    /// The main file first.
    files: SmallVec<[PathBuf; 1]>,
    age: Option<Timestamp>,
    rank: Option<u8>,
    links: Box<[KeyDigest]>,
    neighbourhood: Option<KeyDigest>,
    bytes: Option<u64>,
    data: Option<Arc<dyn Any + Send + Sync>>,
    rare: Option<Box<Rare>>,
    place_in_file: u32,
    is_replaced_export: bool,
    /// These two are set when the core takes the candidate over.
    owner: Option<Arc<Owner>>,
    id: SessionId,
}

/// What few candidates have, kept apart so that the others stay small.
#[derive(Clone, Default)]
struct Rare {
    parent: Option<String>,
    agent_name: Option<String>,
    starting_call: Option<String>,
    subagents: Vec<Candidate>,
    dependencies: Vec<PathBuf>,
    owned_folder: Option<PathBuf>,
    started_at: Option<Timestamp>,
    translates: Option<SessionId>,
    exported: Option<Box<Exported>>,
    tombstone: Option<Box<Tombstone>>,
}

/// The adapter that has found a candidate.
pub(crate) struct Owner {
    /// An index into the run's adapters.
    pub(crate) adapter: usize,
    pub(crate) name: Box<str>,
}

/// What is known of a session that an earlier run built.
#[derive(Clone)]
struct Exported {
    harness: String,
    provenance: Provenance,
}

impl Candidate {
    /// The session whose main file is `path`.
    ///
    /// Its id is made from `identity`, which must be the same wherever the files are moved and as the
    /// session grows, and must differ between conversations. Where the harness's own id can collide, add
    /// something that never changes, such as the start time. Candidates with one identity are
    /// merged into one session.
    pub fn new(harness_session_id: impl Into<String>, identity: Key, path: impl Into<PathBuf>) -> Self {
        Self(Box::new(Facts {
            harness_session_id: harness_session_id.into().into(),
            identity,
            files: [path.into()].into(),
            age: None,
            rank: None,
            links: Box::default(),
            neighbourhood: None,
            bytes: None,
            data: None,
            rare: None,
            place_in_file: 0,
            is_replaced_export: false,
            owner: None,
            id: SessionId::default(),
        }))
    }

    /// A session that an earlier run built and wrote to `path`, which keeps its id and its harness, and is
    /// read through [`restore`](crate::SessionBuilder::restore). Its original is preferred on a tie.
    pub fn exported(
        id: SessionId,
        harness: String,
        harness_session_id: String,
        lineage: Option<Lineage>,
        path: impl Into<PathBuf>,
    ) -> Self {
        let Lineage { age, links, .. } = lineage.unwrap_or_default();
        let mut candidate = Self::new(harness_session_id, Key(id.0), path).with_age(age);
        candidate.0.id = id;
        candidate.0.links = links.into();
        candidate.rare_mut().exported =
            Some(Box::new(Exported { harness, provenance: Provenance::default() }));
        candidate
    }

    /// Adds further files of the session. Naming any of them as a path finds it.
    #[must_use]
    pub fn with_files<P: Into<PathBuf>>(mut self, paths: impl IntoIterator<Item = P>) -> Self {
        self.0.files.extend(paths.into_iter().map(Into::into));
        self
    }

    /// Adds files that reading goes by but that are not the session's own, such as an index. An incremental run reads
    /// the session again when one of them changes, appears or goes.
    #[must_use]
    pub fn depends_on<P: Into<PathBuf>>(mut self, paths: impl IntoIterator<Item = P>) -> Self {
        for path in paths {
            self.rare_mut().dependencies.push(path.into());
        }
        self
    }

    /// Says that this session tells all that is in `folder`, so that other harnesses' files there are no sessions,
    /// unless the user names them.
    #[must_use]
    pub fn owning(mut self, folder: impl Into<PathBuf>) -> Self {
        self.rare_mut().owned_folder = Some(folder.into());
        self
    }

    /// Says that it is the run of a sub-agent, started by the session or run whose identity is `Key::new(parent)`. It is
    /// then read as a thread of that session, and is a session of its own only when that is absent.
    #[must_use]
    pub fn child_of(mut self, parent: Option<impl Into<String>>) -> Self {
        if let Some(parent) = parent {
            self.rare_mut().parent = Some(parent.into());
        }
        self
    }

    /// Sets the name or type of a [sub-agent](Self::child_of).
    #[must_use]
    pub fn with_agent_name(mut self, name: Option<impl Into<String>>) -> Self {
        if let Some(name) = name {
            self.rare_mut().agent_name = Some(name.into());
        }
        self
    }

    /// Sets the id of the tool call that started a [sub-agent](Self::child_of). Where only the parent's records tell,
    /// use [`SpanMut::started_by`](crate::builder::SpanMut::started_by) in reading those.
    #[must_use]
    pub fn started_by_call(mut self, call_id: Option<impl Into<String>>) -> Self {
        if let Some(call_id) = call_id {
            self.rare_mut().starting_call = Some(call_id.into());
        }
        self
    }

    /// Sets the time by which the session is older or younger than those that it is linked to. A copy
    /// must be younger than its original. A session without an age is the youngest.
    #[must_use]
    pub fn with_age(mut self, age: impl Into<Option<Timestamp>>) -> Self {
        self.0.age = age.into();
        self
    }

    /// Sets when the session began, where its age is a time that moves as it grows. By that and its name a session
    /// is known again after an edit has changed its identity.
    #[must_use]
    pub fn with_start(mut self, started_at: impl Into<Option<Timestamp>>) -> Self {
        if let Some(started_at) = started_at.into() {
            self.rare_mut().started_at = Some(started_at);
        }
        self
    }

    /// Says which form of its session it is, 0 being the fullest, for forms whose records have no keys in common. An
    /// archive then keeps the fullest that it has met, and does not merge them.
    #[must_use]
    pub fn with_rank(mut self, rank: u8) -> Self {
        self.0.rank = Some(rank);
        self
    }

    /// Adds names that the session shares with any session that could hold the same keys, in any harness.
    /// Sessions joined by links form a family, within which each record is counted once.
    #[must_use]
    pub fn with_links(mut self, links: impl IntoIterator<Item = Key>) -> Self {
        self.add_links(links.into_iter().map(Key::digest));
        self
    }

    /// Adds the [links](Self::with_links) of the candidates that it is assembled from.
    #[must_use]
    pub fn with_links_of<'p>(mut self, parts: impl IntoIterator<Item = &'p Self>) -> Self {
        self.add_links(parts.into_iter().flat_map(|part| &part.0.links).copied());
        self
    }

    /// Adds a [link](Self::with_links) that many sessions share, such as their project, and along which a copy keeps
    /// the times of its records. A total since some time then need not read those that were last written before.
    #[must_use]
    pub fn with_neighbourhood(mut self, link: Option<Key>) -> Self {
        self.0.neighbourhood = link.map(Key::digest);
        self.with_links(link)
    }

    /// Says that the file is sessum's translation of the session `original` into this harness's format. It
    /// is a session of its own only when that one is absent.
    #[must_use]
    pub fn translating(mut self, original: impl Into<Option<SessionId>>) -> Self {
        if let Some(original) = original.into() {
            self.rare_mut().translates = Some(original);
        }
        self
    }

    /// Says that the file is such a translation, and has gone on since. It is then a session of its own, and a younger
    /// relative of `original`. Report what it copied with [`set_copy_of`](crate::SessionBuilder::set_copy_of) and
    /// `Key::new(original)`, which every session holds of itself.
    #[must_use]
    pub fn continuing(self, original: SessionId) -> Self {
        self.with_links([Key::new(original)])
    }

    /// Says of an [exported](Self::exported) session where it came from.
    #[doc(hidden)]
    #[must_use]
    pub fn made_from(mut self, provenance: Provenance) -> Self {
        if let Some(exported) = self.0.rare.as_mut().and_then(|rare| rare.exported.as_mut()) {
            exported.provenance = provenance;
        }
        self
    }

    /// Sets how many bytes reading will go through, where that is not the size of the files, as for one
    /// session of a database. It bounds how many sessions are in memory at once.
    #[must_use]
    pub fn with_bytes(mut self, bytes: u64) -> Self {
        self.0.bytes = Some(bytes);
        self
    }

    /// Attaches what the adapter wants back when it reads. Keep it small: it is held for the whole run.
    #[must_use]
    pub fn with_data(mut self, data: impl Any + Send + Sync) -> Self {
        self.0.data = Some(Arc::new(data));
        self
    }

    /// The main file.
    pub fn path(&self) -> &Path {
        &self.0.files[0]
    }

    /// All the files, the main one first.
    pub fn files(&self) -> &[PathBuf] {
        &self.0.files
    }

    /// The harness's own id for the session.
    pub fn harness_session_id(&self) -> &str {
        &self.0.harness_session_id
    }

    /// Its [age](Self::with_age).
    pub fn age(&self) -> Option<Timestamp> {
        self.0.age
    }

    /// Its [rank](Self::with_rank).
    pub fn rank(&self) -> Option<u8> {
        self.0.rank
    }

    /// What was attached, if it is a `T`.
    pub fn data<T: Any>(&self) -> Option<&T> {
        self.0.data.as_ref()?.downcast_ref()
    }
}

/// What the core asks and sets.
impl Candidate {
    pub(crate) fn id(&self) -> SessionId {
        self.0.id
    }

    pub(super) fn identity(&self) -> Key {
        self.0.identity
    }

    /// An index into the run's adapters.
    pub(crate) fn adapter(&self) -> Option<usize> {
        self.0.owner.as_ref().map(|owner| owner.adapter)
    }

    pub(crate) fn bytes(&self) -> Option<u64> {
        self.0.bytes
    }

    pub(crate) fn set_bytes(&mut self, bytes: u64) {
        self.0.bytes = Some(bytes);
    }

    pub(crate) fn set_age(&mut self, age: Option<Timestamp>) {
        self.0.age = age;
    }

    pub(crate) fn neighbourhood(&self) -> Option<KeyDigest> {
        self.0.neighbourhood
    }

    pub(super) fn add_links(&mut self, more: impl IntoIterator<Item = KeyDigest>) {
        let (mut links, more) = (self.take_links(), more.into_iter());
        links.reserve_exact(more.size_hint().0);
        links.extend(more);
        self.0.links = links.into();
    }

    pub(crate) fn take_links(&mut self) -> Vec<KeyDigest> {
        std::mem::take(&mut self.0.links).into()
    }

    /// Tells two copies of a session in one file apart.
    pub(crate) fn place_in_file(&self) -> u32 {
        self.0.place_in_file
    }

    pub(super) fn set_place_in_file(&mut self, place: usize) {
        self.0.place_in_file = place as u32;
    }

    /// Whether it is in the export that the run replaces.
    pub(crate) fn is_replaced_export(&self) -> bool {
        self.0.is_replaced_export
    }

    pub(crate) fn set_replaced_export(&mut self) {
        self.0.is_replaced_export = true;
    }

    /// Set if it is no session, but what an archive has left of one.
    pub(crate) fn tombstone(&self) -> Option<&Tombstone> {
        self.0.rare.as_ref()?.tombstone.as_deref()
    }

    pub(crate) fn with_tombstone(mut self, tombstone: Tombstone) -> Self {
        self.rare_mut().tombstone = Some(Box::new(tombstone));
        self
    }

    /// The files that it [depends on](Self::depends_on).
    pub(crate) fn dependencies(&self) -> &[PathBuf] {
        self.0.rare.as_ref().map_or(&[], |rare| &rare.dependencies)
    }

    /// The session that it is a [translation](Self::translating) of.
    pub(crate) fn translates(&self) -> Option<SessionId> {
        self.0.rare.as_ref()?.translates
    }

    pub(crate) fn owned_folder(&self) -> Option<&Path> {
        self.0.rare.as_ref()?.owned_folder.as_deref()
    }

    pub(crate) fn parent(&self) -> Option<&str> {
        self.0.rare.as_ref()?.parent.as_deref()
    }

    pub(crate) fn agent_name(&self) -> Option<&str> {
        self.0.rare.as_ref()?.agent_name.as_deref()
    }

    pub(crate) fn starting_call(&self) -> Option<&str> {
        self.0.rare.as_ref()?.starting_call.as_deref()
    }

    pub(crate) fn subagents(&self) -> &[Candidate] {
        self.0.rare.as_ref().map_or(&[], |rare| &rare.subagents)
    }

    /// Their files and links become the session's too.
    pub(super) fn with_subagents(mut self, runs: Vec<Candidate>) -> Self {
        let mut known: FxHashSet<_> = self.0.files.iter().cloned().collect();
        for run in &runs {
            self.0.files.extend(run.0.files.iter().filter(|&file| known.insert(file.clone())).cloned());
            self.0.bytes = self.0.bytes.zip(run.0.bytes).map(|(own, more)| own.saturating_add(more));
        }
        self = self.with_links_of(&runs);
        self.rare_mut().subagents = runs;
        self
    }

    fn rare_mut(&mut self) -> &mut Rare {
        self.0.rare.get_or_insert_default()
    }

    /// The times by which it is known again after an edit.
    pub(crate) fn beginnings(&self) -> impl Iterator<Item = Timestamp> {
        self.0.rare.iter().filter_map(|it| it.started_at).chain(self.0.age)
    }

    /// The session's harness, which is its adapter's unless it is exported.
    pub(crate) fn harness(&self) -> &str {
        self.export().map_or_else(|| self.adapter_name(), |exported| &exported.harness)
    }

    pub(crate) fn adapter_name(&self) -> &str {
        self.0.owner.as_ref().map_or("", |owner| &owner.name)
    }

    pub(crate) fn is_exported(&self) -> bool {
        self.export().is_some()
    }

    fn export(&self) -> Option<&Exported> {
        self.0.rare.as_ref()?.exported.as_deref()
    }

    /// The files that an exported session was made from.
    pub(crate) fn sources(&self) -> &[String] {
        self.provenance().map_or(&[], |provenance| &provenance.sources)
    }

    pub(crate) fn provenance(&self) -> Option<&Provenance> {
        Some(&self.export()?.provenance)
    }

    /// `format` is the owner's name, or for a fork that of its format, so that a file has one id in either's folder.
    pub(crate) fn assign(&mut self, owner: &Arc<Owner>, format: &str) {
        self.0.owner = Some(owner.clone());
        if !self.is_exported() {
            self.0.id = SessionId(Key::new(format).with(self.0.identity).0);
        }
    }
}
