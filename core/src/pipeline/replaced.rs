//! The export that a run replaces may be the only place that still has a session.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use rustc_hash::{FxHashMap, FxHashSet};

use super::plan::Unit;
use super::{Histories, Report, lasting_names};
use crate::builder::Draft;
use crate::cancellation::Cancellation;
use crate::discovery::Candidate;
use crate::files::FileError;
use crate::model::FindingCode;
use crate::privacy::PLACEHOLDER_START;
use crate::walk::Walk;

/// Whether an empty result may take the place of the earlier one: that holds a session which an archive among the
/// run's paths has dropped, or the archive has forgotten all that it had.
pub fn replaces_forgotten(report: &Report) -> bool {
    report.replaces_forgotten
}

impl Histories {
    /// Adds from the export at `path` what the files that it was made from have lost, where those lay under this
    /// run's paths. If it lies there itself, all that it holds is added.
    ///
    /// Fails if it cannot be read whole for a reason that is not its own damage.
    pub(super) fn carry_over(&mut self, path: &Path) -> Result<(), String> {
        let (reader, plan) = (&self.run.reader, &self.run.plan);
        let Ok(path) = reader.files.resolve(path) else { return Ok(()) };
        // The likely cause of an empty run is a wrong path, and it writes nothing.
        if self.has_source(&path) || (plan.units.is_empty() && plan.eraser.forgotten.0.is_empty()) {
            return Ok(());
        }
        match reader.files.stream(&path) {
            Err(FileError::Placeholder(placeholder)) => return Err(placeholder.to_string()),
            Err(FileError::Io(error)) if error.kind() == ErrorKind::PermissionDenied => {
                return Err(format!("what it holds cannot be read: {error}"));
            }
            _ => {}
        }
        let walk = Walk {
            files: &reader.files,
            environment: &reader.environment,
            roster: &reader.roster(),
            roots: &BTreeMap::from([(path.clone(), path.clone())]),
            output: None,
            ignored: None,
            homes: None,
            unread: &[],
            is_sample: false,
            // A part of the earlier export must not pass for all of it.
            cancellation: &Cancellation::new(),
        };
        let (_, harvest) = self.pool.install(|| walk.run());
        if let Some(failure) = reader.files.temporary_failure() {
            return Err(failure.to_owned());
        }
        let mut earlier: Vec<_> = harvest.candidates.into_iter().filter(Candidate::is_exported).collect();
        if let Some(newer) = harvest.findings.iter().find(|it| it.code == FindingCode::NewerExport) {
            return Err(newer.message.clone());
        }
        if earlier.is_empty() {
            return Ok(());
        }
        let has_tombstone = |copy: &Candidate| plan.eraser.forgotten.0.contains_key(&copy.id());
        self.report.replaces_forgotten = earlier.iter().any(has_tombstone);
        let scope = self.scope();
        let is_inside = |path: &Path| scope.iter().any(|root| path.starts_with(root));
        if !is_inside(&path) {
            // A path that was redacted cannot be placed, and to keep is the safer mistake.
            let was_inside =
                |source: &String| is_inside(Path::new(source)) || source.contains(PLACEHOLDER_START);
            earlier.retain(|copy| copy.sources().iter().any(was_inside));
        }
        for finding in harvest.findings {
            self.report.add_sessionless(finding, None);
        }
        let mut units = std::mem::take(&mut self.run.plan.units);
        self.add_earlier(&mut units, earlier);
        self.run.plan.arrange(units, &self.run.reader.filter);
        Ok(())
    }

    /// The folders and files that this run reads, or would if they were still there.
    fn scope(&self) -> Vec<PathBuf> {
        let mut scope: Vec<_> = self.run.locations.roots().map(Path::to_owned).collect();
        scope.extend(self.run.locations.link_targets().map(Path::to_owned));
        for location in self.report.locations.iter().filter(|location| !location.is_named()) {
            let is_fixed = |part: &std::path::Component| !part.as_os_str().to_string_lossy().contains('*');
            let fixed: PathBuf = location.path.components().take_while(is_fixed).collect();
            let resolved = |above: &Path| {
                Some(self.run.reader.files.resolve(above).ok()?.join(fixed.strip_prefix(above).ok()?))
            };
            scope.extend(fixed.ancestors().find_map(resolved));
        }
        scope
    }

    /// Whether `unit` is the exported session `copy` after an edit. A damaged one that has gained files was mended.
    fn is_edited(&self, unit: &Unit, copy: &Candidate, has_gained_files: bool) -> bool {
        let name = copy.harness_session_id();
        unit.first().harness_session_id() == name
            && self.run.read_copy(copy, self.run.reader.detail).is_ok_and(|Draft { session, .. }| {
                !(has_gained_files && session.has_lost_records())
                    && self.run.is_edit_of(
                        unit,
                        &lasting_names(name, session.started_at.into_iter().chain(copy.age())),
                    )
            })
    }

    fn add_earlier(&self, units: &mut Vec<Unit>, earlier: Vec<Candidate>) {
        let indexes: FxHashMap<_, _> =
            units.iter().enumerate().map(|(index, unit)| (unit.id(), index)).collect();
        let mut holders = FxHashMap::default();
        for (index, unit) in units.iter().enumerate() {
            holders.extend(unit.copies.iter().flat_map(Candidate::files).map(|file| (file.clone(), index)));
        }
        let known: FxHashSet<_> = earlier.iter().map(|copy| copy.id()).collect();
        let mut left_over = FxHashSet::default();
        for mut copy in earlier {
            copy.set_replaced_export();
            if let Some(&index) = indexes.get(&copy.id()) {
                units[index].add_replaced(copy);
                continue;
            }
            // Its files, or those that are left, may now pass for another session or for a part of one.
            let sources = copy.sources();
            let found: Vec<_> =
                sources.iter().filter_map(|file| holders.get(Path::new(file)).copied()).collect();
            let files_of = |index: usize| units[index].first().files().len();
            let is_part = found.len() == sources.len()
                && found.first().is_some_and(|&first| {
                    found.iter().all(|&it| it == first) && files_of(first) > sources.len()
                });
            if self.run.plan.eraser.forgotten.0.contains_key(&copy.id()) {
                continue;
            }
            let is_edited = |&index: &usize| {
                !known.contains(&units[index].id()) && self.is_edited(&units[index], &copy, is_part)
            };
            if let Some(index) = found.first().copied().filter(is_edited) {
                units[index].add_replaced(copy);
                continue;
            }
            if is_part {
                continue;
            }
            for &index in &found {
                let is_source = |file: &PathBuf| sources.iter().any(|source| Path::new(source) == file);
                let is_rest =
                    files_of(index) < sources.len() && units[index].first().files().iter().all(is_source);
                if is_rest
                    && units[index].has_own_files(&self.run.reader.files)
                    && !known.contains(&units[index].id())
                {
                    left_over.insert(units[index].id());
                }
            }
            units.push(Unit::of(copy));
        }
        for unit in units.iter_mut().filter(|unit| left_over.contains(&unit.id())) {
            unit.is_dropped = true;
        }
    }
}
