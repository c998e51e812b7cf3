//! Comparing what was found with what an archive has, before anything is read.

use std::path::Path;

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::entry::{Entry, digest};
use super::place_in_family;
use crate::Key;
use crate::discovery::Candidate;
use crate::files::Files;
use crate::model::{KeyDigest, SessionId};
use crate::pipeline::guarded;
use crate::pipeline::histories::Run;
use crate::pipeline::plan::{Plan, Unit};

type Entries = FxHashMap<SessionId, Entry>;

pub(super) struct Survey {
    pub(super) entries: Entries,
    pub(super) recipe: KeyDigest,
    /// For each unit of the plan; none for one whose files are gone.
    pub(super) revisions: Vec<Option<KeyDigest>>,
    pub(super) standings: Vec<Standing>,
    /// The size that each file of the archive's sessions had.
    pub(super) sizes: FxHashMap<KeyDigest, u64>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Standing {
    /// Neither it nor a relative has changed.
    Current,
    /// It has not, but a relative has.
    Unchanged,
    Changed,
}

impl Survey {
    /// Adds the sessions that only the archive has to the plan.
    pub(super) fn take(run: &mut Run, entries: Entries) -> Self {
        let units = with_stored(std::mem::take(&mut run.plan.units), &entries, &run.reader.files);
        run.plan = Plan::of_units(units, &run.reader.filter, |id| entries.contains_key(&id));

        let (run, recipe) = (&*run, run.reader.recipe().digest());
        let revisions: Vec<_> = run.plan.units.par_iter().map(|unit| revision(unit, run)).collect();
        let mut standings = Vec::with_capacity(revisions.len());
        for family in run.plan.units.chunk_by(|a, b| a.family == b.family) {
            let first = standings.len();
            let mut is_current = true;
            for (unit, place) in family.iter().zip(first..) {
                let is_same = |entry: &&Entry| {
                    entry.recipe == recipe
                        && (unit.is_gone()
                            || (entry.revision.is_some() && entry.revision == revisions[place]))
                };
                let entry = entries.get(&unit.first().id).filter(is_same);
                let is_in_place = |entry: &Entry| entry.place == place_in_family(run, place, &entry.parent);
                is_current &= unit.is_skipped || (entry.is_some_and(is_in_place) && !unit.is_absorbed);
                standings.push(if entry.is_some() { Standing::Unchanged } else { Standing::Changed });
            }
            for standing in
                standings[first..].iter_mut().filter(|it| is_current && **it == Standing::Unchanged)
            {
                *standing = Standing::Current;
            }
        }
        let sizes = entries.values().flat_map(|entry| entry.footprint.sizes.clone()).collect();
        Self { entries, recipe, revisions, standings, sizes }
    }
}

fn revision(unit: &Unit, run: &Run) -> Option<KeyDigest> {
    let with_copy = |all: Key, copy: &Candidate| {
        let adapter = copy.adapter.filter(|_| !unit.is_skipped)?;
        Some(all.with(guarded(adapter, copy.path(), || adapter.revision(copy, &run.reader.files)).ok()?))
    };
    unit.copies.iter().try_fold(run.owners.key(), with_copy).map(Key::digest)
}

fn with_stored(mut units: Vec<Unit>, entries: &Entries, files: &Files) -> Vec<Unit> {
    let found: FxHashSet<_> = units.iter().map(|unit| unit.first().id).collect();
    let mut gone: Vec<_> = entries.values().filter(|entry| !found.contains(&entry.id)).collect();
    gone.sort_by_key(|entry| entry.id);

    let mut holders = FxHashMap::<_, Vec<_>>::default();
    for entry in entries.values().filter(|entry| entry.footprint.has_own_files()) {
        entry.footprint.sizes.keys().for_each(|&file| holders.entry(file).or_default().push(entry));
    }
    let holders = |path: &Path| holders.get(&digest(path)).into_iter().flatten();
    // What is left of a session that is being deleted, or a translation of one that has been, is not news.
    let is_remnant = |copy: &Candidate| {
        copy.translates.is_some_and(|original| entries.contains_key(&original))
            || holders(copy.path()).any(|entry| entry.footprint.has_left(copy, files))
    };
    units.retain(|unit| entries.contains_key(&unit.first().id) || !unit.copies.iter().all(is_remnant));

    // An orphaned sub-agent, say, whose session has now arrived: all its files are read as parts of that.
    let mut absorbed = FxHashSet::default();
    for (unit, copy) in units.iter().flat_map(|unit| unit.copies.iter().map(move |copy| (unit, copy))) {
        let holders = copy.files().iter().filter(|_| copy.files().len() > 1).flat_map(|it| holders(it));
        absorbed.extend(
            holders
                .filter(|entry| !found.contains(&entry.id) && entry.footprint.is_part_of(copy, unit, files))
                .map(|entry| entry.id),
        );
        absorbed.extend(&copy.withdrawn);
    }
    for unit in &mut units {
        let Some(entry) = entries.get(&unit.first().id) else { continue };
        // A file that is cut may no longer say who its relatives are.
        unit.former_links =
            entry.footprint.links.iter().filter(|it| !unit.links.contains(it)).copied().collect();
        unit.copies[0].age = unit.age().or(entry.age);
    }
    units.extend(gone.into_iter().map(|entry| {
        let mut unit = Unit::of(entry.candidate());
        (unit.links, unit.is_absorbed) = (entry.footprint.links.clone(), absorbed.contains(&entry.id));
        unit
    }));
    units
}
