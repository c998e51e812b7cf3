//! From what the folders gave to the run's candidates: each adapter joins its own, and no file has two adapters.

use std::path::{Path, PathBuf};

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Harvest, Walk, explain};
use crate::discovery::Candidate;
use crate::model::{Finding, FindingCode};

impl Walk<'_> {
    /// Leaves the candidates ordered by path, and weighed.
    pub(super) fn assemble(&self, harvest: &mut Harvest) {
        let mut found = std::mem::take(&mut harvest.candidates);
        found.sort_by(|a, b| a.path().cmp(b.path()));
        // A file that was named may also lie in a folder that was.
        let (mut path, mut seen) = (PathBuf::new(), FxHashSet::default());
        found.retain(|it| {
            if it.path() != path {
                it.path().clone_into(&mut path);
                seen = FxHashSet::default();
            }
            seen.insert((it.id(), it.place_in_file()))
        });
        self.keep_one_owner(&mut found, &mut harvest.findings);

        let mut by_adapter = vec![Vec::new(); self.roster.adapters.len()];
        for candidate in found {
            if let Some(adapter) = candidate.adapter() {
                by_adapter[adapter].push(candidate);
            }
        }
        for (adapter, own) in by_adapter.into_iter().enumerate() {
            let Some(first) = own.first().map(|candidate| candidate.path().to_owned()) else { continue };
            if let Some(mut joined) =
                self.roster.ask(adapter, &first, &mut harvest.findings, |it| it.assemble(own))
            {
                self.roster.assign(&mut joined, adapter);
                harvest.candidates.append(&mut joined);
            }
        }
        harvest.candidates.sort_by(|a, b| a.path().cmp(b.path()));
        let unweighed = harvest.candidates.par_iter_mut().filter(|candidate| candidate.bytes().is_none());
        unweighed.for_each(|candidate| {
            candidate.set_bytes(candidate.files().iter().filter_map(|file| self.files.size(file)).sum());
        });
    }

    /// Within a folder each file goes to one adapter, but a session may also have files in other folders. Those are
    /// then no other adapter's sessions. Of two that want each other's files, the earlier in `found` stays.
    fn keep_one_owner(&self, found: &mut Vec<Candidate>, findings: &mut Vec<Finding>) {
        if found.iter().all(|candidate| candidate.adapter() == found[0].adapter()) {
            return;
        }
        let mut holders = FxHashMap::<&Path, usize>::default();
        let mut folders = FxHashMap::<&Path, usize>::default();
        for (index, candidate) in found.iter().enumerate().rev() {
            holders.extend(candidate.files()[1..].iter().map(|file| (file.as_path(), index)));
            folders.extend(candidate.owned_folder().map(|folder| (folder, index)));
        }
        let holder_of = |index: usize| {
            let path = found[index].path();
            let mut holder = holders.get(path);
            if holder.is_none() && !folders.is_empty() && !found[index].is_exported() {
                let is_named_apart = |holder: usize| {
                    let mut own =
                        path.ancestors().take_while(|above| !found[holder].path().starts_with(above));
                    own.any(|above| self.roots.contains_key(above))
                };
                holder = path.ancestors().find_map(|it| folders.get(it)).filter(|it| !is_named_apart(**it));
            }
            holder.copied().filter(|&holder| found[holder].adapter() != found[index].adapter())
        };
        let mut stays = Vec::with_capacity(found.len());
        for (index, candidate) in found.iter().enumerate() {
            let is_firm =
                |&holder: &usize| stays.get(holder).copied().unwrap_or_else(|| holder_of(holder).is_none());
            let holder = holder_of(index).filter(is_firm);
            if let Some(holder) = holder {
                let message =
                    format!("it is read as part of the session in {}", found[holder].path().display());
                explain!(candidate.path(), "left out after all: {message}");
                findings.push(Finding::new(FindingCode::DuplicateSession, message).in_file(candidate.path()));
            }
            stays.push(holder.is_none());
        }
        let mut stays = stays.into_iter();
        found.retain(|_| stays.next().unwrap_or(true));
    }
}
