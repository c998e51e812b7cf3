//! The order of work: candidates grouped into sessions and families, and cut into batches.

use std::ops::Range;
use std::path::PathBuf;
use std::sync::OnceLock;

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::families::Families;
use super::{Eraser, Filter, Forgotten, Shard};
use crate::discovery::Candidate;
use crate::files::Files;
use crate::key::Key;
use crate::model::{KeyDigest, Parent, SessionId, Timestamp};

/// Small sessions travel together, up to this weight or number, so that hand-overs between threads are few.
const BATCH_BYTES: u64 = 1 << 20;
const BATCH_SESSIONS: usize = 64;

/// A family up to this weight is read, settled and encoded by one thread in one go.
const WHOLE_FAMILY_BYTES: u64 = 4 << 20;

/// The smallest session takes about this much memory while it is read.
const LEAST_SESSION_BYTES: u64 = 16 << 10;

/// What a compressed file is taken to weigh, for each of its bytes.
const COMPRESSION_RATIO: u64 = 8;

/// How many bytes of a history make one of its sketch, once that is read.
const SKETCH_RATIO: u64 = 32;

/// One session: all the places that it was found in.
pub struct Unit {
    /// By path, then its translations, then the export that is being replaced; never empty.
    pub copies: SmallVec<[Candidate; 1]>,
    /// Those of all its copies.
    pub links: Vec<KeyDigest>,
    former: Option<Box<Former>>,
    /// With a link in common, a family stays one in an export that leaves some of it out.
    common_link: Option<KeyDigest>,
    /// The same for all its relatives.
    pub family: usize,
    /// The number of its shard. One that is set before planning holds for its whole family.
    pub shard: Option<u32>,
    /// Whether the destination has it already, so that it is wanted whatever the filter.
    pub is_stored: bool,
    /// Whether an archive that takes part in the run has it.
    pub is_kept: bool,
    /// Whether that has it as this run would read it, ...
    pub is_unchanged: bool,
    /// ... and all its relatives too, so that it is also settled as this run would.
    pub is_current: bool,
    /// Whether its sketch stands in for it.
    pub(super) is_sketched: bool,
    /// Whether neither it nor a younger relative is wanted, so that it need not be read.
    pub is_skipped: bool,
    /// Whether it is forgotten, or a part of another session. It then only joins its relatives.
    pub is_dropped: bool,
}

/// What an archive remembers of a session whose files no longer say it.
#[derive(Default)]
struct Former {
    id: Option<SessionId>,
    links: Vec<KeyDigest>,
}

pub(super) struct Plan {
    /// Families in the order of their first path, and within each the oldest session first.
    pub(super) units: Vec<Unit>,
    pub(super) eraser: Eraser,
    by_harness_id: OnceLock<FxHashMap<Key, Vec<usize>>>,
}

pub(super) struct Batch {
    pub(super) units: Range<usize>,
    /// An estimate of the memory that reading it takes.
    pub(super) weight: u64,
    /// Whether it holds only whole families, and so can be settled without waiting for its neighbours.
    pub(super) is_whole: bool,
}

impl Unit {
    /// The session that is only in this place.
    pub fn of(candidate: Candidate) -> Self {
        let mut unit = Self {
            copies: SmallVec::new(),
            links: Vec::new(),
            former: None,
            common_link: None,
            family: 0,
            is_skipped: false,
            shard: None,
            is_stored: false,
            is_kept: false,
            is_unchanged: false,
            is_current: false,
            is_sketched: false,
            is_dropped: false,
        };
        unit.add(candidate);
        unit
    }

    fn add(&mut self, mut copy: Candidate) {
        let mut links = copy.take_links();
        if self.links.is_empty() {
            self.links = links;
        } else {
            self.links.append(&mut links);
        }
        self.copies.push(copy);
    }

    /// Adds its copy in the export that is being replaced, which has no say in its lineage.
    pub(super) fn add_replaced(&mut self, mut copy: Candidate) {
        self.former_mut().links.extend(copy.take_links());
        self.remember_age(copy.age());
        self.copies.push(copy.with_age(None).with_bytes(0));
    }

    /// The links that only an archive remembers.
    pub(super) fn former_links(&self) -> &[KeyDigest] {
        self.former.as_ref().map_or(&[], |former| &former.links)
    }

    /// Gives it the links that only an archive remembers.
    pub fn set_former_links(&mut self, links: Vec<KeyDigest>) {
        if !links.is_empty() || self.former.is_some() {
            self.former_mut().links = links;
        }
    }

    /// The id that an archive has it under, if an edit has changed that.
    pub fn former_id(&self) -> Option<SessionId> {
        self.former.as_ref()?.id
    }

    /// Says that an archive has it under another `id`, with these `links`.
    pub fn set_former_id(&mut self, id: SessionId, links: &[KeyDigest]) {
        let former = self.former_mut();
        former.id = Some(id);
        former.links.extend(links);
    }

    fn former_mut(&mut self) -> &mut Former {
        self.former.get_or_insert_default()
    }

    pub(super) fn links_with_common(&self) -> Vec<KeyDigest> {
        let mut links: Vec<_> = self.links.iter().copied().chain(self.common_link).collect();
        links.sort_unstable();
        links.dedup();
        links
    }

    /// Whether only an archive has it.
    pub fn is_gone(&self) -> bool {
        self.first().adapter().is_none()
    }

    /// That of the session.
    pub fn id(&self) -> SessionId {
        self.first().id()
    }

    /// The link and the key by which a [continuation](Candidate::continuing) names it.
    pub(super) fn own_key(&self) -> KeyDigest {
        Key::new(self.id()).digest()
    }

    /// The files of all its copies.
    pub fn files(&self) -> impl Iterator<Item = &PathBuf> {
        self.copies.iter().flat_map(Candidate::files)
    }

    /// The files that its copies [depend on](Candidate::depends_on).
    pub fn dependencies(&self) -> impl Iterator<Item = &PathBuf> {
        self.copies.iter().flat_map(Candidate::dependencies)
    }

    /// The session that it is a translation of, if all its copies are.
    pub fn original(&self) -> Option<SessionId> {
        self.first().translates()
    }

    /// Whether any of its copies is from an export or an archive.
    pub fn has_exported_copy(&self) -> bool {
        self.copies.iter().any(Candidate::is_exported)
    }

    /// Whether all of them are.
    pub fn is_exported(&self) -> bool {
        self.copies.iter().all(Candidate::is_exported)
    }

    /// Whether its files hold no other session, as a database or an export does.
    pub fn has_own_files(&self, files: &Files) -> bool {
        let size: u64 = self.files().filter_map(|file| files.size(file)).sum();
        !self.has_exported_copy() && self.copies.iter().filter_map(|copy| copy.bytes()).sum::<u64>() == size
    }

    /// Gives it an age if its files no longer tell one.
    pub fn remember_age(&mut self, age: Option<Timestamp>) {
        if self.age().is_none() {
            self.copies[0].set_age(age);
        }
    }

    pub(super) fn first(&self) -> &Candidate {
        &self.copies[0]
    }

    /// That of its oldest copy.
    pub fn age(&self) -> Option<Timestamp> {
        self.copies.iter().filter_map(|copy| copy.age()).min()
    }

    /// How much there is to read.
    pub fn bytes(&self) -> u64 {
        if self.is_skipped { 0 } else { self.copies.iter().filter_map(|copy| copy.bytes()).sum() }
    }

    fn weight(&self) -> u64 {
        if self.is_sketched {
            return self.bytes() / SKETCH_RATIO;
        }
        let is_compressed = crate::files::is_named_compressed(self.first().path());
        // The size of an exported session is known.
        let ratio = if is_compressed && !self.first().is_exported() { COMPRESSION_RATIO } else { 1 };
        self.bytes().saturating_mul(ratio).max(if self.is_skipped { 0 } else { LEAST_SESSION_BYTES })
    }
}

impl Plan {
    /// `candidates` are ordered by path.
    pub(super) fn new(mut candidates: Vec<Candidate>, mut forgotten: Forgotten, filter: &Filter) -> Self {
        let translations = take_translations(&mut candidates);
        let mut units: Vec<Unit> = Vec::with_capacity(candidates.len());
        let mut indexes = FxHashMap::with_capacity_and_hasher(candidates.len(), Default::default());
        for candidate in candidates {
            let index = *indexes.entry(candidate.id()).or_insert(units.len());
            match units.get_mut(index) {
                Some(unit) => unit.add(candidate),
                None => units.push(Unit::of(candidate)),
            }
        }
        for (original, translation) in translations {
            units[indexes[&original]].add(translation);
        }
        drop(indexes);
        forgotten.follow_edits(&units);
        let mut plan =
            Self { units: Vec::new(), eraser: Eraser::new(forgotten), by_harness_id: OnceLock::new() };
        plan.arrange(units, filter);
        plan
    }

    /// Makes `units` those of the plan.
    pub(super) fn arrange(&mut self, mut units: Vec<Unit>, filter: &Filter) {
        for unit in &mut units {
            let is_known = (unit.is_stored || unit.is_kept) && !self.eraser.forgotten.bars(unit.id());
            unit.is_dropped |= !is_known && unit.copies.iter().all(|copy| self.eraser.bars(copy));
        }
        let continued = continued_units(&units);
        join_families(&mut units, &continued, &self.eraser.forgotten);
        let originals: FxHashSet<_> = continued.into_iter().map(|(_, key)| key).collect();
        units.sort_by_cached_key(|unit| unit.family);
        for family in units.chunk_by_mut(|a, b| a.family == b.family) {
            family.sort_by_cached_key(|unit| {
                let age = unit.age();
                let is_continuation = unit.links.iter().any(|link| originals.contains(link));
                (unit.is_dropped, is_continuation, age.is_none(), age, unit.id())
            });
            let shard = filter.shard.map(|shard| shard_of(family, shard));
            let is_in_shard = shard == filter.shard.map(Shard::number);
            let is_wanted = |unit: &Unit| {
                !unit.is_dropped && (unit.is_stored || (is_in_shard && filter.admits_candidate(unit.first())))
            };
            let youngest_wanted = family.iter().rposition(is_wanted);
            let common_link = family[0].links.first().copied();
            for (index, unit) in family.iter_mut().enumerate() {
                unit.is_skipped = Some(index) > youngest_wanted;
                unit.common_link = common_link;
                unit.shard = shard;
            }
        }
        self.units = units;
        self.by_harness_id = OnceLock::new();
    }

    pub(super) fn batches(&self) -> Vec<Batch> {
        let mut batches: Vec<Batch> = Vec::new();
        let mut next = 0;
        for family in self.units.chunk_by(|a, b| a.family == b.family) {
            let is_whole =
                family.len() == 1 || family.iter().map(Unit::weight).sum::<u64>() <= WHOLE_FAMILY_BYTES;
            for piece in family.chunks(if is_whole { family.len() } else { 1 }) {
                let (units, weight) = (next..next + piece.len(), piece.iter().map(Unit::weight).sum());
                next = units.end;
                let has_room = |last: &&mut Batch| {
                    last.is_whole == is_whole
                        && last.weight + weight <= BATCH_BYTES
                        && last.units.len() < BATCH_SESSIONS
                };
                match batches.last_mut().filter(has_room) {
                    Some(last) => (last.units.end, last.weight) = (units.end, last.weight + weight),
                    None => batches.push(Batch { units, weight, is_whole }),
                }
            }
        }
        batches
    }

    /// Whether the unit at `index` is the only one of its family.
    pub(super) fn is_alone(&self, index: usize) -> bool {
        let is_relative =
            |other| self.units.get(other).is_some_and(|unit: &Unit| unit.family == self.units[index].family);
        !is_relative(index.wrapping_sub(1)) && !is_relative(index + 1)
    }

    /// The id of the session that the unit at `index` names as its parent. A harness's own ids can
    /// collide, so it must be a relative, or else the only one of that name.
    pub(super) fn find_parent(&self, index: usize, parent: &Parent) -> Option<SessionId> {
        let by_harness_id = self.by_harness_id.get_or_init(|| {
            let mut indexes = FxHashMap::<_, Vec<_>>::default();
            for (index, unit) in self.units.iter().enumerate().filter(|(_, unit)| !unit.is_dropped) {
                indexes
                    .entry(Key::new(unit.first().harness()).with(unit.first().harness_session_id()))
                    .or_default()
                    .push(index);
            }
            indexes
        });
        let named = by_harness_id.get(&Key::new(&parent.harness).with(&parent.harness_session_id))?;
        let others: Vec<_> =
            named.iter().filter(|&&other| other != index).map(|&other| &self.units[other]).collect();
        let relative = others.iter().find(|unit| unit.family == self.units[index].family);
        let only = if others.len() == 1 { others.first() } else { None };
        relative.or(only).map(|unit| unit.first().id())
    }
}

/// Takes out the translations of sessions that are present, each with its original's id. They have no say in
/// its family or its age.
fn take_translations(candidates: &mut Vec<Candidate>) -> Vec<(SessionId, Candidate)> {
    if candidates.iter().all(|it| it.translates().is_none()) {
        return Vec::new();
    }
    let originals: FxHashSet<_> =
        candidates.iter().filter(|it| it.translates().is_none()).map(|it| it.id()).collect();
    candidates
        .extract_if(.., |it| it.translates().is_some_and(|original| originals.contains(&original)))
        .filter_map(|mut translation| {
            drop(translation.take_links());
            Some((translation.translates()?, translation.with_age(None)))
        })
        .collect()
}

/// Where a family has gone before, or else where the first link of its oldest session falls: that outlasts the
/// session, since its relatives have it too.
fn shard_of(family: &[Unit], shard: Shard) -> u32 {
    let oldest = &family[0];
    let name = oldest.links.first().map_or(Key::new(oldest.id()), Key::new);
    family.iter().filter_map(|unit| unit.shard).min().unwrap_or(shard.number_of(name))
}

/// The index and the [key](Unit::own_key) of each unit that a continuation names.
fn continued_units(units: &[Unit]) -> Vec<(usize, KeyDigest)> {
    let links: FxHashSet<_> = units.iter().flat_map(|unit| &unit.links).collect();
    units.iter().map(Unit::own_key).enumerate().filter(|(_, key)| links.contains(key)).collect()
}

/// Gives the units that are joined by links the number of the first of them.
fn join_families(units: &mut [Unit], continued: &[(usize, KeyDigest)], forgotten: &Forgotten) {
    let mut families = Families::new(units.len() + forgotten.0.len());
    for (index, unit) in units.iter().enumerate() {
        for &link in unit.links.iter().chain(unit.former_links()) {
            families.join(index, link);
        }
    }
    for &(index, key) in continued {
        families.join(index, key);
    }
    for (tombstone, index) in forgotten.0.values().zip(units.len()..) {
        for &link in &tombstone.links {
            families.join(index, link);
        }
    }
    for (index, unit) in units.iter_mut().enumerate() {
        unit.family = families.first_of(index);
    }
}
