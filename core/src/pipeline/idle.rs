//! Passing over the sessions that nothing has written to since some time.

use std::time::{Duration, SystemTime};

use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::Histories;
use super::families::Families;
use super::histories::Run;
use super::plan::Unit;
use super::sketch::Sketch;
use crate::detail::Detail;
use crate::model::Timestamp;

/// Some harnesses, and some ways of copying a file, give a local time without its zone.
const LEEWAY: Duration = Duration::from_secs(24 * 60 * 60);

impl Histories {
    /// Says that the caller wants nothing from before `since`. A session that cannot have anything later is then not read,
    /// unless a younger relative is. A [`Filter`](super::Filter) with a `since` does this by itself.
    #[must_use]
    pub fn skipping_before(self, since: Option<Timestamp>) -> Self {
        Self {
            since: self.since.max(since),
            wants_old_spans: self.wants_old_spans && (since.is_none() || since < self.since),
            ..self
        }
    }

    pub(super) fn skip_idle(&mut self) {
        let Some(since) = self.since else { return };
        let (run, bytes) = (&self.run, self.bytes());
        let is_wanted = |unit: &Unit| !unit.is_skipped && (unit.is_stored || !run.is_idle(unit, since));
        let wanted: Vec<_> = self.pool.install(|| run.plan.units.par_iter().map(is_wanted).collect());
        // Which of a session's old spans are copies bears on its label and its status, but on no total of a later time.
        let needs_neighbours = self.wants_old_spans
            || run.reader.detail > Detail::Totals
            || !run.plan.eraser.forgotten.0.is_empty();
        let mut wanted = &wanted[..];
        for family in self.run.plan.units.chunk_by_mut(|a, b| a.family == b.family) {
            let are_wanted = wanted.split_off(..family.len()).unwrap_or_default();
            let groups = if needs_neighbours { vec![0; family.len()] } else { close_relatives(family) };
            let mut is_needed = vec![false; family.len()];
            for (index, unit) in family.iter_mut().enumerate().rev() {
                is_needed[groups[index]] |= are_wanted[index];
                unit.is_skipped = !is_needed[groups[index]];
            }
        }
        let skipped = bytes - self.bytes();
        (self.progress)(skipped);
    }
}

/// For each unit, the first of those that it is joined to by more than a neighbourhood.
fn close_relatives(family: &[Unit]) -> Vec<usize> {
    let neighbourhoods: FxHashSet<_> =
        family.iter().flat_map(|unit| &unit.copies).filter_map(|copy| copy.neighbourhood()).collect();
    if neighbourhoods.is_empty() {
        return vec![0; family.len()];
    }
    let mut close = Families::new(family.len());
    for (index, unit) in family.iter().enumerate() {
        let links = unit.links.iter().chain(unit.former_links()).copied().chain([unit.own_key()]);
        for link in links.filter(|link| !neighbourhoods.contains(link)) {
            close.join(index, link);
        }
    }
    (0..family.len()).map(|index| close.first_of(index)).collect()
}

impl Run {
    fn is_idle(&self, unit: &Unit, since: Timestamp) -> bool {
        if unit.is_kept {
            // The archive may have later calls, which the files have lost.
            return self.stored_end(unit).is_some_and(|end| end < since);
        }
        let files = &self.reader.files;
        let modified = |path| files.stat(path).ok().and_then(|stat| stat.modified);
        let own: Option<Vec<_>> = unit.files().map(|path| modified(path.as_path())).collect();
        let (Some(own), Some(age)) = (own, unit.age()) else { return false };
        let shared = unit.dependencies().filter_map(|path| modified(path.as_path()));
        let Some(written) = own.into_iter().chain(shared).max() else { return false };
        let Ok(written) = written.duration_since(SystemTime::UNIX_EPOCH) else { return false };
        let latest = i64::try_from(written.saturating_add(LEEWAY).as_millis()).unwrap_or(i64::MAX);
        // A time before the session began was made up, as by a tool that gives all files the same. And that of a
        // database says nothing of its log.
        (age.as_millis()..since.as_millis()).contains(&latest) && unit.has_own_files(files)
    }

    fn stored_end(&self, unit: &Unit) -> Option<Timestamp> {
        // Reading its sketch is all that a sketched session costs.
        let kept = self.kept.as_ref().filter(|_| unit.is_unchanged && !unit.is_sketched)?;
        Sketch::end_of(&kept.sketch(unit.id()).ok()?)
    }
}
