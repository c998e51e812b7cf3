//! The walk: each level of folders in parallel, in an order that depends on nothing but their names.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rayon::prelude::*;

use super::seams::Seamster;
use super::{Candidate, Collection, Environment, FileHead, Folder, pruning};
use crate::adapter::Adapter;
use crate::files::{Entry, FileError, Files, Kind, Mount, backup_stem};
use crate::guard::guarded;
use crate::model::{Finding, FindingCode};

const HEAD_BYTES: usize = 8 << 10;

pub(crate) struct Walk<'a> {
    pub(crate) files: &'a Files,
    pub(crate) environment: &'a Environment,
    pub(crate) adapters: &'a [&'static dyn Adapter],
    /// These three are absolute and without links.
    pub(crate) roots: &'a BTreeSet<PathBuf>,
    /// The file or folder that the run writes to.
    pub(crate) output: Option<&'a Path>,
    /// The folder whose entries are people's homes.
    pub(crate) homes: Option<&'a Path>,
    /// Whether `files` has only the heads of a backup's members.
    pub(crate) is_sample: bool,
}

#[derive(Default)]
pub(crate) struct Harvest {
    pub(crate) candidates: Vec<Candidate>,
    pub(crate) findings: Vec<Finding>,
    /// The folders that were reached through a link, each with the link's path.
    pub(crate) links: BTreeMap<PathBuf, PathBuf>,
    /// The files that are to be walked as folders.
    pub(super) mounts: BTreeMap<PathBuf, Arc<Mount>>,
    below: Vec<Visit>,
    linked_folders: Vec<PathBuf>,
}

struct Visit {
    path: PathBuf,
    in_hidden_folder: bool,
    scope: Scope,
}

#[derive(PartialEq)]
enum Scope {
    /// A folder that was named, or that a link leads to.
    Root,
    Below,
    /// Only the sessions that these named files are part of.
    Files(BTreeSet<PathBuf>),
}

impl Walk<'_> {
    /// Also returns the files as the candidates know them, with backups and joined files as folders.
    pub(crate) fn run(&self) -> (Files, Harvest) {
        let is_folder = |path: &&PathBuf| self.files.stat(path).is_ok_and(|stat| stat.kind == Kind::Folder);
        let (folders, files): (Vec<_>, Vec<_>) = self.roots.iter().partition(is_folder);
        let mut walked: BTreeSet<_> = folders.into_iter().cloned().collect();
        let mut level: Vec<_> = walked.iter().map(|path| Visit::new(path, Scope::Root)).collect();
        let mut named = BTreeMap::<_, BTreeSet<_>>::new();
        for file in files {
            named.entry(file.parent().unwrap_or(file)).or_default().insert(file.clone());
        }
        level.extend(named.into_iter().map(|(folder, files)| Visit::new(folder, Scope::Files(files))));

        let (mut files, mut harvest) = (self.files.clone(), Harvest::default());
        while !level.is_empty() {
            let walk = Walk { files: &files, ..*self };
            for visited in level.par_iter().map(|visit| walk.visit(visit)).collect::<Vec<_>>() {
                harvest.merge(visited);
            }
            level = std::mem::take(&mut harvest.below);
            level.retain(|visit| !walked.contains(&visit.path));
            if level.is_empty() {
                level = walk.follow_links(&mut harvest, &mut walked);
            }
            if level.is_empty() {
                let mounts = std::mem::take(&mut harvest.mounts);
                for (path, mount) in &mounts {
                    level.push(Visit::new(path, Scope::Root));
                    harvest.findings.extend(mount.findings.iter().cloned());
                }
                files = files.with_mounts(mounts);
            }
        }
        Walk { files: &files, ..*self }.assemble(&mut harvest);
        (files, harvest)
    }

    /// A link is not followed into what has been walked, nor up to a folder that holds it: that is how
    /// loops end, and how a link to `/` is kept from widening the search to the whole disk.
    fn follow_links(&self, harvest: &mut Harvest, walked: &mut BTreeSet<PathBuf>) -> Vec<Visit> {
        let mut visits = Vec::new();
        for link in std::mem::take(&mut harvest.linked_folders) {
            let Ok(target) = self.files.resolve(&link) else { continue };
            let is_known =
                link.starts_with(&target) || target.ancestors().any(|folder| walked.contains(folder));
            if !is_known && !pruning::is_system_folder(&target) {
                visits.push(Visit { in_hidden_folder: true, ..Visit::new(&target, Scope::Root) });
                walked.insert(target.clone());
                harvest.links.insert(target, link);
            }
        }
        visits
    }

    fn visit(&self, visit: &Visit) -> Harvest {
        let mut harvest = Harvest::default();
        let Some(entries) = self.list(visit, &mut harvest) else { return harvest };
        let claimed = self.scan_folder(&visit.path, &entries, &mut harvest);
        let (mut loose, mut holders) = (Vec::new(), Vec::new());
        if let Scope::Files(named) = &visit.scope {
            harvest.candidates.retain(|candidate| candidate.files().iter().any(|file| named.contains(file)));
            let taken: BTreeSet<_> =
                harvest.candidates.iter().flat_map(Candidate::files).map(PathBuf::as_path).collect();
            loose.extend(entries.iter().filter(|it| named.contains(it.path()) && !taken.contains(it.path())));
        } else {
            let open: Vec<_> = entries.iter().zip(&claimed).filter(|it| !it.1).map(|it| it.0).collect();
            for &entry in &open {
                if entry.is_folder() {
                    harvest.enter(entry, visit);
                } else if self.may_hold_histories(entry, visit.in_hidden_folder) {
                    holders.push(entry);
                } else if pruning::may_be_history(entry, visit.in_hidden_folder) {
                    loose.push(entry);
                }
            }
            // An adapter claims all in its root but the folders of histories, and so their backups too.
            for (entry, _) in entries.iter().zip(&claimed).filter(|it| *it.1 && !self.is_sample) {
                if let Some(stem) = backup_stem(entry.path())
                    && open.iter().any(|folder| folder.is_folder() && stem.starts_with(folder.name()))
                {
                    holders.push(entry);
                }
            }
        }
        let scanned = loose.par_iter().map(|file| self.scan_file(file));
        for found in scanned.chain(holders.par_iter().map(|file| self.look_into(file))).collect::<Vec<_>>() {
            harvest.merge(found);
        }
        harvest
    }

    /// What adapters are shown of a folder; `None` if it is not searched.
    fn list(&self, visit: &Visit, harvest: &mut Harvest) -> Option<Vec<Entry>> {
        let mut entries = match self.files.list_with_broken_links(&visit.path) {
            Ok(entries) => entries,
            Err(error) => {
                harvest.note_unsearchable(&visit.path, &error.into());
                return None;
            }
        };
        if visit.scope == Scope::Below && (pruning::is_cache(&entries) || pruning::is_repository(&entries)) {
            return None;
        }
        let is_whole_folder = !matches!(visit.scope, Scope::Files(_));
        for link in entries.extract_if(.., |entry| entry.is_broken_link()) {
            if is_whole_folder && visit.misses(&link) {
                harvest
                    .note_passed_over(link.path(), "it is a link to something that is gone or out of reach");
            }
        }
        if is_whole_folder && self.output == Some(&visit.path) {
            entries.retain(|entry| !pruning::is_own_output(entry, self.files));
        }
        Some(entries)
    }

    /// Returns which entries were claimed.
    fn scan_folder(&self, path: &Path, entries: &[Entry], harvest: &mut Harvest) -> Vec<bool> {
        let (files, environment, claimed) = (self.files, self.environment, vec![false; entries.len()]);
        let mut folder = Folder {
            path,
            entries,
            files,
            environment,
            claimed,
            candidates: Vec::new(),
            findings: Vec::new(),
        };
        for &adapter in self.adapters {
            harvest
                .findings
                .extend(guarded(adapter.harness(), path, || adapter.scan_folder(&mut folder)).err());
            folder.candidates.iter_mut().for_each(|candidate| candidate.adopt(adapter));
            harvest.candidates.append(&mut folder.candidates);
        }
        harvest.findings.append(&mut folder.findings);
        folder.claimed
    }

    pub(super) fn scan_file(&self, entry: &Entry) -> Harvest {
        let mut harvest = Harvest::default();
        let text = match self.files.head(entry.path(), HEAD_BYTES) {
            Ok(text) => text,
            Err(error) => {
                harvest.note_unsearchable(entry.path(), &error);
                return harvest;
            }
        };
        let head = FileHead { entry, text, files: self.files };
        for &adapter in self.adapters.iter().filter(|_| self.output != Some(entry.path())) {
            match guarded(adapter.harness(), entry.path(), || adapter.scan_collection(&head)) {
                Ok(Some(Collection { mut candidates, findings })) => {
                    candidates.iter_mut().for_each(|candidate| candidate.adopt(adapter));
                    harvest.findings.extend(findings.into_vec());
                    return Harvest { candidates, ..harvest };
                }
                Ok(None) => {}
                Err(finding) => harvest.findings.push(finding),
            }
        }
        // A file of lines may be empty, or have lost its beginning.
        if !head.begins_like_json() && !head.name().ends_with(".jsonl") {
            return harvest;
        }
        for &adapter in self.adapters {
            match guarded(adapter.harness(), entry.path(), || adapter.scan_file(&head)) {
                Ok(Some(mut candidate)) => {
                    candidate.adopt(adapter);
                    match guarded(adapter.harness(), entry.path(), || {
                        self.parts_of(entry, &candidate, adapter)
                    }) {
                        Ok(Some(parts)) => drop(harvest.mounts.insert(entry.path().to_owned(), parts)),
                        Ok(None) => harvest.candidates.push(candidate),
                        Err(finding) => harvest.findings.push(finding),
                    }
                    break;
                }
                Ok(None) => {}
                Err(finding) => harvest.findings.push(finding),
            }
        }
        harvest
    }

    /// The files that were joined into `file`, if it is more than one. One that is named for its session is as its
    /// harness wrote it, and is not read through.
    fn parts_of(&self, file: &Entry, candidate: &Candidate, adapter: &dyn Adapter) -> Option<Arc<Mount>> {
        const TELLING_LENGTH: usize = 8;
        let id = candidate.harness_session_id();
        let is_as_written = id.len() >= TELLING_LENGTH && file.name().contains(id);
        if is_as_written || self.is_sample || adapter.seams().is_none() {
            return None;
        }
        self.files.parts(file.path(), Seamster::new(self.adapters))
    }

    /// Lets each adapter join its candidates, and leaves them all ordered by path and weighed.
    fn assemble(&self, harvest: &mut Harvest) {
        let mut found = std::mem::take(&mut harvest.candidates);
        found.sort_by(|a, b| a.path().cmp(b.path()));
        // A file that was named may also lie in a folder that was.
        let mut seen = rustc_hash::FxHashSet::default();
        found.retain(|candidate| {
            seen.insert((
                candidate.id,
                candidate.place_in_file,
                crate::key::Key::new(&*candidate.path().to_string_lossy()),
            ))
        });
        for &adapter in self.adapters {
            let own: Vec<_> =
                found.extract_if(.., |candidate| candidate.adapter_name() == adapter.harness()).collect();
            let Some(first) = own.first().map(|candidate| candidate.path().to_owned()) else { continue };
            match guarded(adapter.harness(), &first, || adapter.assemble(own)) {
                Ok(mut assembled) => {
                    assembled.iter_mut().for_each(|candidate| candidate.adopt(adapter));
                    harvest.candidates.append(&mut assembled);
                }
                Err(finding) => harvest.findings.push(finding),
            }
        }
        harvest.candidates.sort_by(|a, b| a.path().cmp(b.path()));
        harvest.candidates.par_iter_mut().filter(|candidate| candidate.bytes.is_none()).for_each(
            |candidate| {
                candidate.bytes =
                    Some(candidate.files().iter().filter_map(|file| self.files.size(file)).sum());
            },
        );
    }
}

impl Visit {
    fn new(path: &Path, scope: Scope) -> Self {
        Self { path: path.to_owned(), in_hidden_folder: false, scope }
    }

    /// Whether a broken link here could have led to a home, a harness's folder or a history, as to a disk that is
    /// not mounted. Programs leave many others, as locks.
    fn misses(&self, link: &Entry) -> bool {
        let name = link.name();
        let may_be_harness = name.starts_with('.') && !self.in_hidden_folder;
        !name.starts_with(".#") && (self.scope == Scope::Root || may_be_harness || name.ends_with(".jsonl"))
    }
}

impl Harvest {
    fn enter(&mut self, folder: &Entry, from: &Visit) {
        if !pruning::is_worth_entering(folder.path()) {
            return;
        }
        if folder.is_link {
            self.linked_folders.push(folder.path().to_owned());
        } else {
            let in_hidden_folder = from.in_hidden_folder || folder.name().starts_with('.');
            self.below.push(Visit { in_hidden_folder, ..Visit::new(folder.path(), Scope::Below) });
        }
    }

    fn merge(&mut self, mut other: Self) {
        self.candidates.append(&mut other.candidates);
        self.findings.append(&mut other.findings);
        self.mounts.append(&mut other.mounts);
        self.below.append(&mut other.below);
        self.linked_folders.append(&mut other.linked_folders);
    }

    pub(super) fn note_passed_over(&mut self, path: &Path, reason: impl Into<String>) {
        self.findings.push(Finding::new(FindingCode::PassedOver, reason).in_file(path));
    }

    /// What has vanished since it was listed is no fault.
    fn note_unsearchable(&mut self, path: &Path, error: &FileError) {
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
