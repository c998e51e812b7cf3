//! The walk: each level of folders in parallel, in an order that depends on nothing but their names.

mod assemble;
mod containers;
mod joined;
mod offer;
mod placeholders;
mod position;
pub(crate) mod pruning;
mod roster;
mod routes;
mod signs;
#[cfg(test)]
mod tests;
mod unread;
mod visit;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rayon::prelude::*;

use self::position::Position;
pub(crate) use self::roster::Roster;
use self::visit::{Scope, Visit};
use crate::adapter::UnreadHistory;
use crate::cancellation::Cancellation;
use crate::discovery::{Candidate, Environment};
use crate::files::{Entry, FileError, Files, Kind, Mount};
use crate::model::{Finding, FindingCode};

/// Logs what became of a path, and why.
macro_rules! explain {
    ($path:expr, $($reason:tt)+) => {
        log::debug!("{}: {}", std::path::Path::display($path), format_args!($($reason)+))
    };
}
use explain;

pub(crate) struct Walk<'a> {
    pub(crate) files: &'a Files,
    pub(crate) environment: &'a Environment,
    pub(crate) roster: &'a Roster<'a>,
    /// The paths to search, absolute and without links, each with the path by which it was named.
    pub(crate) roots: &'a BTreeMap<PathBuf, PathBuf>,
    /// The file or folder that the run writes to. This and the next are absolute and without links.
    pub(crate) output: Option<&'a Path>,
    /// A file that is no history for this run.
    pub(crate) ignored: Option<&'a Path>,
    /// The folder whose entries are people's homes.
    pub(crate) homes: Option<&'a Path>,
    /// What is known to be unread outside `roots`.
    pub(crate) unread: &'a [UnreadHistory],
    /// Whether `files` has only the heads of a backup's members.
    pub(crate) is_sample: bool,
    /// No further folder is visited once it is cancelled, and the harvest is then of no use.
    pub(crate) cancellation: &'a Cancellation,
}

#[derive(Default)]
pub(crate) struct Harvest {
    pub(crate) candidates: Vec<Candidate>,
    pub(crate) findings: Vec<Finding>,
    /// The folders that were reached through a link, each with the link's path.
    pub(crate) links: BTreeMap<PathBuf, PathBuf>,
    pub(crate) unread: Vec<UnreadHistory>,
    /// The folders in a fork's root with a file that its format's adapter did not take.
    refused: Vec<(usize, PathBuf)>,
    /// The files that are to be walked as folders, and the visits to them.
    mounts: BTreeMap<PathBuf, Arc<Mount>>,
    mounted: Vec<Visit>,
    below: Vec<Visit>,
    linked: Vec<Visit>,
}

impl Walk<'_> {
    /// Also returns the files as the candidates know them, with backups and joined files as folders.
    pub(crate) fn run(&self) -> (Files, Harvest) {
        let mut level = self.first_level();
        let whole_folders = level.iter().filter(|visit| visit.scope == Scope::Root);
        let mut walked: BTreeSet<_> = whole_folders.map(|visit| visit.path.clone()).collect();
        let (mut files, mut harvest) = (self.files.clone(), Harvest::default());
        while !level.is_empty() {
            let walk = Walk { files: &files, ..*self };
            let visit =
                |visit| if self.cancellation.is_cancelled() { Harvest::default() } else { walk.visit(visit) };
            let harvests: Vec<_> = level.par_iter().map(visit).collect();
            for visited in harvests {
                harvest.merge(visited);
            }
            level = std::mem::take(&mut harvest.below);
            level.retain(|visit| !walked.contains(&visit.path));
            if level.is_empty() {
                level = walk.follow_links(&mut harvest, &mut walked);
            }
            if level.is_empty() {
                level = std::mem::take(&mut harvest.mounted);
                level.sort_by(|a, b| a.path.cmp(&b.path));
                level.dedup_by(|a, b| a.path == b.path);
                let mounts = std::mem::take(&mut harvest.mounts);
                harvest.findings.extend(mounts.values().flat_map(|mount| &mount.findings).cloned());
                files = files.with_mounts(mounts);
            }
        }
        self.settle_unread(&mut harvest);
        let walk = Walk { files: &files, ..*self };
        walk.assemble(&mut harvest);
        walk.name_placeholders(&mut harvest);
        (files, harvest)
    }

    fn first_level(&self) -> Vec<Visit> {
        let mut folders = Vec::new();
        let mut files = BTreeMap::<_, (Position, BTreeSet<_>)>::new();
        for (path, named) in self.roots {
            if self.files.stat(path).is_ok_and(|stat| stat.kind == Kind::Folder) {
                let mut position = self.position_of(path, named);
                if self.files.nesting(path) > 0 {
                    position = self.roster.routes.at_any_depth(position);
                }
                folders.push(Visit::new(path, position, Scope::Root));
            } else {
                let folder = path.parent().unwrap_or(path);
                let position = self.position_of(folder, named.parent().unwrap_or(named));
                files.entry(folder).or_insert((position, BTreeSet::new())).1.insert(path.clone());
            }
        }
        for (folder, (position, named)) in files {
            folders.push(Visit::new(folder, position, Scope::Files(named)));
        }
        folders
    }

    /// A root may be a link to a folder of any name.
    fn position_of(&self, resolved: &Path, named: &Path) -> Position {
        let routes = &self.roster.routes;
        let position = routes.position_of(resolved);
        let is_plain = named.components().all(|name| name != std::path::Component::ParentDir);
        if is_plain && routes.owners(&position).is_empty() {
            let by_name = routes.position_of(named);
            if !routes.owners(&by_name).is_empty() {
                return by_name;
            }
        }
        position
    }

    /// A link is not followed into what has been walked, nor up to a folder that holds it: that is how
    /// loops end, and how a link to `/` is kept from widening the search to the whole disk.
    fn follow_links(&self, harvest: &mut Harvest, walked: &mut BTreeSet<PathBuf>) -> Vec<Visit> {
        let mut visits = Vec::new();
        for Visit { path: link, mut position, .. } in std::mem::take(&mut harvest.linked) {
            let Ok(target) = self.files.resolve(&link) else { continue };
            let is_known =
                link.starts_with(&target) || target.ancestors().any(|folder| walked.contains(folder));
            if is_known || pruning::is_system_folder(&target) {
                explain!(
                    &link,
                    "not followed: it leads to the system's folders or to what is searched anyway"
                );
                continue;
            }
            let of_target = self.roster.routes.position_of(&target);
            if !self.roster.routes.owners(&of_target).is_empty() {
                position = of_target;
            }
            visits.push(Visit { in_hidden_folder: true, ..Visit::new(&target, position, Scope::Root) });
            walked.insert(target.clone());
            harvest.links.insert(target, link);
        }
        visits
    }
}

impl Harvest {
    fn enter(&mut self, folder: &Entry, position: Position, in_hidden_folder: bool) {
        if !pruning::is_worth_entering(folder.path()) {
            explain!(folder.path(), "not searched: it holds packages, keys or version control");
            return;
        }
        let in_hidden_folder = in_hidden_folder || folder.name().starts_with('.');
        let visit = Visit { in_hidden_folder, ..Visit::new(folder.path(), position, Scope::Below) };
        if folder.is_link {
            self.linked.push(visit);
        } else {
            self.below.push(visit);
        }
    }

    fn merge(&mut self, mut other: Self) {
        self.candidates.append(&mut other.candidates);
        self.findings.append(&mut other.findings);
        self.unread.append(&mut other.unread);
        self.refused.append(&mut other.refused);
        self.mounts.append(&mut other.mounts);
        self.mounted.append(&mut other.mounted);
        self.below.append(&mut other.below);
        self.linked.append(&mut other.linked);
    }

    fn note_passed_over(&mut self, path: &Path, reason: impl Into<String>) {
        let reason = reason.into();
        explain!(path, "passed over: {reason}");
        self.findings.push(Finding::new(FindingCode::PassedOver, reason).in_file(path));
    }

    /// What has vanished since it was listed is no fault.
    fn note_unsearchable(&mut self, path: &Path, error: &FileError) {
        explain!(path, "not read: {error}");
        let finding = error.to_finding(path);
        match finding.code {
            FindingCode::MissingFile => {}
            FindingCode::CredentialFile => self.findings.push(finding),
            _ => {
                self.findings.push(Finding::new(FindingCode::UnsearchablePath, finding.message).in_file(path))
            }
        }
    }
}
