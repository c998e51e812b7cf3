//! Sessions that an archive was told to forget, or has dropped. What is read beside it, or fed from it, follows.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};

use super::edits::lasting_names_of;
use super::plan::Unit;
use crate::builder::{Claim, Draft};
use crate::discovery::Candidate;
use crate::files::backup_stem;
use crate::key::Key;
use crate::merge::holders;
use crate::model::{KeyDigest, Relation, Session, SessionId, Span, SpanKind};
use crate::tombstone::Tombstone;

/// The tombstones that a run knows.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Forgotten(pub BTreeMap<SessionId, Tombstone>);

impl Forgotten {
    /// What the adapter of the archive at `path` reports, so that a run knows these.
    pub fn candidates(self, path: &Path) -> impl Iterator<Item = Candidate> {
        self.0.into_iter().map(move |(id, tombstone)| {
            Candidate::exported(id, String::new(), String::new(), None, path)
                .with_bytes(0)
                .with_tombstone(tombstone)
        })
    }

    /// Adds to what is known of a session.
    pub fn add(&mut self, id: SessionId, tombstone: Tombstone) {
        let Tombstone { is_whole, people, links, keys, files, names } = tombstone;
        let known = self.0.entry(id).or_default();
        known.is_whole |= is_whole;
        known.people.extend(people);
        known.links.extend(links);
        known.keys.extend(keys);
        known.files.extend(files);
        known.names.extend(names);
    }

    /// Gives a forgotten session's tombstone also to the id that an edit of its first words has given it.
    pub fn follow_edits(&mut self, units: &[Unit]) {
        let mut named = FxHashMap::<_, Vec<_>>::default();
        for tombstone in self.0.values().filter(|tombstone| tombstone.is_erasure()) {
            for &name in &tombstone.names {
                named.entry(name).or_default().push(tombstone);
            }
        }
        if named.is_empty() {
            return;
        }
        let mut followed = Vec::new();
        for copy in units.iter().flat_map(|unit| &unit.copies) {
            if self.0.get(&copy.id()).is_some_and(Tombstone::is_erasure) {
                continue;
            }
            let names = lasting_names_of(copy);
            let has_its_file = |tombstone: &Tombstone| {
                copy.files().iter().any(|file| tombstone.files.contains(&Key::of_path(file).digest()))
            };
            let mut namesakes = names.iter().filter_map(|name| named.get(name)).flatten();
            if let Some(&tombstone) = namesakes.find(|tombstone| has_its_file(tombstone)) {
                followed.push((copy.id(), tombstone.clone()));
            }
        }
        for (id, tombstone) in followed {
            self.add(id, tombstone);
        }
    }

    /// Whether `path` leads through the home, or the backup of the home, of a person who is forgotten.
    pub fn bars_path(&self, path: &Path) -> bool {
        path.iter().any(|name| {
            let name = backup_stem(Path::new(name)).unwrap_or_else(|| name.to_string_lossy().into_owned());
            let person = Key::new(name).digest();
            self.0.values().any(|tombstone| tombstone.people.contains(&person))
        })
    }

    /// Whether nothing of the session may be kept.
    pub fn bars(&self, id: SessionId) -> bool {
        self.0.get(&id).is_some_and(|tombstone| tombstone.is_whole)
    }
}

/// [`Forgotten`], as reading needs it.
#[derive(Default)]
pub(super) struct Eraser {
    pub(super) forgotten: Forgotten,
    released: FxHashSet<KeyDigest>,
    /// The number of files of the session that each file was one of.
    files: FxHashMap<KeyDigest, usize>,
}

impl Eraser {
    pub(super) fn new(forgotten: Forgotten) -> Self {
        let mut eraser = Self::default();
        for tombstone in forgotten.0.values().filter(|tombstone| tombstone.is_erasure()) {
            eraser.released.extend(&tombstone.keys);
            eraser.files.extend(tombstone.files.iter().map(|&file| (file, tombstone.files.len())));
        }
        Self { forgotten, ..eraser }
    }

    /// Whether it is a forgotten session, a translation of one, or what is left of one's files.
    pub(super) fn bars(&self, copy: &Candidate) -> bool {
        if self.forgotten.0.is_empty() {
            return false;
        }
        let original = copy.translates().and_then(|original| self.forgotten.0.get(&original));
        let is_left_over = |path: &PathBuf| {
            self.files.get(&Key::of_path(path).digest()).is_some_and(|&files| files > copy.files().len())
        };
        self.forgotten.bars(copy.id())
            || original.is_some_and(Tombstone::is_erasure)
            || (!self.forgotten.0.contains_key(&copy.id()) && copy.files().iter().all(is_left_over))
    }

    /// Takes out the share of forgotten people, and lets the copies of forgotten records count. `None` if nothing
    /// is left.
    pub(super) fn apply(&self, mut draft: Draft) -> Option<Draft> {
        if !self.forgotten.0.is_empty() {
            self.release(&mut draft);
        }
        match self.forgotten.0.get(&draft.session.id) {
            Some(tombstone) if !tombstone.people.is_empty() => without(draft, &tombstone.people),
            _ => Some(draft),
        }
    }

    /// A span with a claim needs nothing, since settling finds its key free.
    fn release(&self, draft: &mut Draft) {
        let claimed: FxHashSet<_> = draft.claims.iter().map(|claim| claim.span).collect();
        // A tombstone has keys only for the relatives that the archive held then, and this one may come later.
        let source = draft.session.parent.as_ref().filter(|parent| parent.relation != Relation::Import);
        let is_orphan =
            source.and_then(|source| self.forgotten.0.get(&source.id?)).is_some_and(Tombstone::is_erasure);
        for (index, span) in draft.session.spans.iter_mut().enumerate() {
            let is_released =
                [span.key, span.copy_of].iter().flatten().any(|key| is_orphan || self.released.contains(key));
            if span.inherited && is_released && !claimed.contains(&index) {
                span.inherited = false;
                draft.claims.push(Claim { span: index, key: span.key, copy_of: span.copy_of });
            }
        }
    }
}

/// A span without an owner goes too: it may be from the same person's files, read without saying whose they are.
fn without(draft: Draft, people: &BTreeSet<KeyDigest>) -> Option<Draft> {
    let Draft { mut session, parents, claims, held_keys, recounts } = draft;
    let owner = |span: &Span| span.auth_subject.clone().or(session.auth_subject.clone());
    let mut owners: Vec<_> = session.spans.iter().map(owner).collect();
    for owner in &mut owners {
        owner.take_if(|name| people.contains(&Key::new(&*name).digest()));
    }
    if owners.iter().all(Option::is_some) {
        return Some(Draft { session, parents, claims, held_keys, recounts });
    }
    // A turn or run stays for what is left in it.
    let holders = holders(parents, |index| matches!(session.spans[index].kind, SpanKind::Agent(_)));
    for index in (0..owners.len()).rev() {
        if let Some(holder) = holders[index].filter(|&holder| owners[holder].is_none()) {
            owners[holder] = owners[index].clone();
        }
    }

    let ids: Vec<_> = session.spans.iter().map(|span| span.id).collect();
    let kept: FxHashSet<_> =
        ids.iter().zip(&owners).filter(|(_, it)| it.is_some()).map(|(id, _)| *id).collect();
    let subject = owners.iter().flatten().next()?.clone();
    let mut indexes = vec![None; ids.len()];
    let mut spans = Vec::new();
    for (index, mut span) in std::mem::take(&mut session.spans).into_iter().enumerate() {
        let Some(owner) = owners[index].take() else { continue };
        if span.parent_id.is_some_and(|parent| !kept.contains(&parent)) {
            span.parent_id = holders[index].map(|holder| ids[holder]);
        }
        span.auth_subject = (owner != subject).then_some(owner);
        indexes[index] = Some(spans.len());
        spans.push(span);
    }
    if !spans.iter().any(Span::is_exchange) {
        return None;
    }
    let claims = claims.into_iter().filter_map(|claim| Some(Claim { span: indexes[claim.span]?, ..claim }));
    Some(Draft::new(bare(session, spans, subject), claims.collect(), held_keys))
}

/// The session's own fields may be from the copy of a forgotten person, so only those that name it stay.
fn bare(session: Session, spans: Vec<Span>, subject: String) -> Session {
    let sources: BTreeSet<_> =
        spans.iter().filter_map(|span| Some(span.source.as_ref()?.file.clone())).collect();
    Session {
        auth_subject: Some(subject),
        sources: sources.into_iter().collect(),
        spans,
        title: None,
        cwd: None,
        git: None,
        findings: Vec::new(),
        kept_records: 0,
        native: None,
        ..session
    }
}
