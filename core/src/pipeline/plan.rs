//! The order of work: candidates grouped into sessions and families, and cut into batches.

use std::ops::Range;
use std::sync::OnceLock;

use rustc_hash::{FxHashMap, FxHashSet};

use super::Filter;
use crate::Key;
use crate::discovery::Candidate;
use crate::model::{KeyDigest, Parent, SessionId, Timestamp};

/// Small sessions travel together, up to this weight or number, so that hand-overs between threads are few.
const BATCH_BYTES: u64 = 1 << 20;
const BATCH_SESSIONS: usize = 64;

/// A family up to this weight is read, settled and encoded by one thread in one go.
const WHOLE_FAMILY_BYTES: u64 = 4 << 20;

/// What a compressed file is taken to weigh, for each of its bytes.
const COMPRESSION_RATIO: u64 = 8;

/// One session: all the places that it was found in.
pub(super) struct Unit {
    /// By path, and its translations last; never empty.
    pub(super) copies: Vec<Candidate>,
    /// Those of all its copies.
    pub(super) links: Vec<KeyDigest>,
    /// Those that only an archive remembers.
    pub(super) former_links: Vec<KeyDigest>,
    /// With a link in common, a family stays one in an export that leaves some of it out.
    common_link: Option<KeyDigest>,
    pub(super) family: usize,
    /// Whether neither it nor a younger relative is wanted, so that it need not be read.
    pub(super) is_skipped: bool,
    /// Whether it is a session of an archive whose files are now a part of another session.
    pub(super) is_absorbed: bool,
}

pub(super) struct Plan {
    /// Families in the order of their first path, and within each the oldest session first.
    pub(super) units: Vec<Unit>,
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
    pub(super) fn of(candidate: Candidate) -> Self {
        let mut unit = Self {
            copies: Vec::with_capacity(1),
            links: Vec::new(),
            former_links: Vec::new(),
            common_link: None,
            family: 0,
            is_skipped: false,
            is_absorbed: false,
        };
        unit.add(candidate);
        unit
    }

    fn add(&mut self, mut copy: Candidate) {
        self.links.extend(std::mem::take(&mut copy.links).into_iter().map(Key::digest));
        self.copies.push(copy);
    }

    pub(super) fn links_with_common(&self) -> Vec<KeyDigest> {
        let mut links: Vec<_> = self.links.iter().copied().chain(self.common_link).collect();
        links.sort_unstable();
        links.dedup();
        links
    }

    /// Whether only an archive has it.
    pub(super) fn is_gone(&self) -> bool {
        self.first().adapter.is_none()
    }

    pub(super) fn first(&self) -> &Candidate {
        &self.copies[0]
    }

    pub(super) fn age(&self) -> Option<Timestamp> {
        self.copies.iter().filter_map(|copy| copy.age).min()
    }

    pub(super) fn bytes(&self) -> u64 {
        if self.is_skipped { 0 } else { self.copies.iter().filter_map(|copy| copy.bytes).sum() }
    }

    fn weight(&self) -> u64 {
        let is_compressed = crate::files::is_named_compressed(self.first().path());
        // The size of an exported session is known.
        self.bytes().saturating_mul(if is_compressed && !self.first().is_exported() {
            COMPRESSION_RATIO
        } else {
            1
        })
    }
}

impl Plan {
    /// `candidates` are ordered by path.
    pub(super) fn new(mut candidates: Vec<Candidate>, filter: &Filter) -> Self {
        let translations = take_translations(&mut candidates);
        let mut units: Vec<Unit> = Vec::with_capacity(candidates.len());
        let mut places = FxHashMap::default();
        for candidate in candidates {
            let place = *places.entry(candidate.id).or_insert(units.len());
            match units.get_mut(place) {
                Some(unit) => unit.add(candidate),
                None => units.push(Unit::of(candidate)),
            }
        }
        for (original, translation) in translations {
            units[places[&original]].add(translation);
        }
        Self::of_units(units, filter, |_| false)
    }

    /// A session that `is_stored` is wanted whatever the filter.
    pub(super) fn of_units(
        mut units: Vec<Unit>,
        filter: &Filter,
        is_stored: impl Fn(SessionId) -> bool,
    ) -> Self {
        join_families(&mut units);
        units.sort_by_cached_key(|unit| {
            let age = unit.age();
            (unit.family, unit.is_absorbed, age.is_none(), age, unit.first().id)
        });
        for family in units.chunk_by_mut(|a, b| a.family == b.family) {
            let is_in_shard = filter.shard.is_none_or(|shard| shard.holds(family[0].first().id));
            let is_wanted = |it: &Candidate| is_stored(it.id) || (is_in_shard && filter.admits_candidate(it));
            let youngest_wanted = family.iter().rposition(|unit| is_wanted(unit.first()));
            let common_link = family[0].links.first().copied();
            for (place, unit) in family.iter_mut().enumerate() {
                (unit.is_skipped, unit.common_link) = (Some(place) > youngest_wanted, common_link);
            }
        }
        Self { units, by_harness_id: OnceLock::new() }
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

    /// Whether the unit at `place` is the only one of its family.
    pub(super) fn is_alone(&self, place: usize) -> bool {
        let is_relative =
            |other| self.units.get(other).is_some_and(|unit: &Unit| unit.family == self.units[place].family);
        !is_relative(place.wrapping_sub(1)) && !is_relative(place + 1)
    }

    /// The id of the session that the unit at `place` names as its parent. A harness's own ids can
    /// collide, so it must be a relative, or else the only one of that name.
    pub(super) fn find_parent(&self, place: usize, parent: &Parent) -> Option<SessionId> {
        let by_harness_id = self.by_harness_id.get_or_init(|| {
            let mut places = FxHashMap::<_, Vec<_>>::default();
            for (place, unit) in self.units.iter().enumerate() {
                places
                    .entry(Key::new(unit.first().harness()).with(unit.first().harness_session_id()))
                    .or_default()
                    .push(place);
            }
            places
        });
        let named = by_harness_id.get(&Key::new(&parent.harness).with(&parent.harness_session_id))?;
        let others: Vec<_> =
            named.iter().filter(|&&other| other != place).map(|&other| &self.units[other]).collect();
        let relative = others.iter().find(|unit| unit.family == self.units[place].family);
        relative.or(others.first().filter(|_| others.len() == 1)).map(|unit| unit.first().id)
    }
}

/// Takes out the translations of sessions that are present, each with its original's id. They have no say in
/// its family or its age.
fn take_translations(candidates: &mut Vec<Candidate>) -> Vec<(SessionId, Candidate)> {
    let originals: FxHashSet<_> =
        candidates.iter().filter(|it| it.translates.is_none()).map(|it| it.id).collect();
    candidates
        .extract_if(.., |it| it.translates.is_some_and(|original| originals.contains(&original)))
        .filter_map(|mut translation| {
            translation.links.clear();
            Some((translation.translates?, translation.with_age(None)))
        })
        .collect()
}

/// Gives the units that are joined by links the number of the first of them.
fn join_families(units: &mut [Unit]) {
    fn first_of(units: &mut [Unit], mut place: usize) -> usize {
        while units[place].family != place {
            units[place].family = units[units[place].family].family;
            place = units[place].family;
        }
        place
    }

    let mut holders = FxHashMap::default();
    for place in 0..units.len() {
        units[place].family = place;
        for link in [&units[place].links[..], &units[place].former_links].concat() {
            let holder = *holders.entry(link).or_insert(place);
            let (a, b) = (first_of(units, holder), first_of(units, place));
            units[a.max(b)].family = a.min(b);
        }
    }
    for place in 0..units.len() {
        units[place].family = first_of(units, place);
    }
}
