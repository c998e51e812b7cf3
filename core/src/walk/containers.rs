//! What the walk does about a file that is no history itself, but may hold some: it is opened or it is named.

use std::collections::BTreeMap;
use std::path::Path;

use super::offer::Offer;
use super::{Harvest, Walk, explain, pruning};
use crate::files::{BackupContents, Entry, Files, backup_stem, unread_by_name};
use crate::model::FindingCode;

/// Backups are opened within so many others. One can be made to hold itself.
const DEEPEST_NESTING: usize = 3;

impl Walk<'_> {
    /// By its name alone.
    pub(super) fn may_hold_histories(&self, file: &Entry, in_hidden_folder: bool) -> bool {
        let is_packed = || backup_stem(file.path()).is_some() || why_unread(file.name()).is_some();
        (!self.is_sample && is_packed()) || (!in_hidden_folder && pruning::may_be_own_database(file))
    }

    pub(super) fn look_into(&self, file: &Entry) -> Harvest {
        let (path, mut harvest) = (file.path(), Harvest::default());
        if self.roots.contains_key(path) || self.output == Some(path) {
            return harvest;
        }
        if backup_stem(path).is_some() {
            self.look_into_backup(path, &mut harvest);
        } else if let Some(reason) = why_unread(file.name()) {
            harvest.note_passed_over(path, reason);
        } else if self.files.is_own_database(path) {
            if path
                .ancestors()
                .any(|folder| self.roots.contains_key(folder) && self.files.is_in_backup(folder))
            {
                return self.offer(&Offer::new(file, &[], true, &self.roster.signs));
            }
            harvest.note_passed_over(path, "it is a database that sessum made; name it as a PATH to read it");
        }
        harvest
    }

    fn look_into_backup(&self, path: &Path, harvest: &mut Harvest) {
        let is_home = self.homes.is_some() && self.homes == path.parent();
        let glance = if self.files.nesting(path) > DEEPEST_NESTING {
            BackupContents::Unsure("it lies in too many other archives: unpack those first".to_owned())
        } else if is_home {
            BackupContents::Histories
        } else {
            let has_histories = |sample| self.has_histories(&sample, path);
            self.files.sample_backup(path, pruning::is_worth_entering, pruning::is_promising, has_histories)
        };
        match glance {
            BackupContents::Histories => {
                if let Some(mount) = self.files.backup(path, pruning::is_worth_entering) {
                    harvest.mounts.insert(path.to_owned(), mount);
                }
            }
            BackupContents::Nothing => explain!(path, "not unpacked: a sample of it shows no history"),
            BackupContents::Unsure(reason) => harvest.note_passed_over(path, reason),
        }
    }

    /// The files of `sample` are cut short, so an adapter's complaint is as good a sign as a session.
    fn has_histories(&self, sample: &Files, root: &Path) -> bool {
        let roots = BTreeMap::from([(root.to_owned(), root.to_owned())]);
        let (_, found) = Walk { files: sample, roots: &roots, is_sample: true, ..*self }.run();
        !found.candidates.is_empty()
            || found.findings.iter().any(|it| it.code != FindingCode::UnsearchablePath)
    }
}

/// For a name that suggests a backup or a history, in a form that is not read.
fn why_unread(name: &str) -> Option<String> {
    let (reason, rest) = unread_by_name(name)?;
    let is_archive = [".7z", ".rar"].iter().any(|ending| name[rest.len()..].eq_ignore_ascii_case(ending));
    (is_archive || backup_stem(Path::new(rest)).is_some() || pruning::is_promising(Path::new(rest)))
        .then_some(reason)
}
