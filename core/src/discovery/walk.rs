//! The walk: each level of folders in parallel, in an order that depends on nothing but their names.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::{Candidate, Collection, Environment, FileHead, Folder, pruning};
use crate::Adapter;
use crate::files::{Entry, FileError, Files, Kind};
use crate::model::{Finding, FindingCode};
use crate::pipeline::guarded;

const HEAD_BYTES: usize = 8 << 10;

pub(crate) struct Walk<'a> {
    pub(crate) files: &'a Files,
    pub(crate) environment: &'a Environment,
    pub(crate) adapters: &'a [&'static dyn Adapter],
    /// The file that the run will replace, absolute and without links.
    pub(crate) output: Option<&'a Path>,
}

#[derive(Default)]
pub(crate) struct Harvest {
    pub(crate) candidates: Vec<Candidate>,
    pub(crate) findings: Vec<Finding>,
    /// The folders that were reached through a link, each with the link's path.
    pub(crate) links: BTreeMap<PathBuf, PathBuf>,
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
    /// `roots` are absolute and without links.
    pub(crate) fn run(&self, roots: &BTreeSet<PathBuf>) -> Harvest {
        let is_folder = |path: &&PathBuf| self.files.stat(path).is_ok_and(|stat| stat.kind == Kind::Folder);
        let (folders, files): (Vec<_>, Vec<_>) = roots.iter().partition(is_folder);
        let mut walked: BTreeSet<_> = folders.into_iter().cloned().collect();
        let mut level: Vec<_> = walked.iter().map(|path| Visit::new(path, Scope::Root)).collect();
        let mut named = BTreeMap::<_, BTreeSet<_>>::new();
        for file in files {
            named.entry(file.parent().unwrap_or(file)).or_default().insert(file.clone());
        }
        level.extend(named.into_iter().map(|(folder, files)| Visit::new(folder, Scope::Files(files))));

        let mut harvest = Harvest::default();
        while !level.is_empty() {
            for visited in level.par_iter().map(|visit| self.visit(visit)).collect::<Vec<_>>() {
                harvest.merge(visited);
            }
            level = std::mem::take(&mut harvest.below);
            level.retain(|visit| !walked.contains(&visit.path) && self.output != Some(&visit.path));
            if level.is_empty() {
                level = self.follow_links(&mut harvest, &mut walked);
            }
        }
        self.assemble(&mut harvest);
        harvest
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
        let entries = match self.files.list(&visit.path) {
            Ok(entries) if visit.scope == Scope::Below && pruning::is_cache(&entries) => return harvest,
            Ok(entries) => entries,
            Err(error) => {
                harvest.note_unsearchable(&visit.path, &error.into());
                return harvest;
            }
        };
        let claimed = self.scan_folder(&visit.path, &entries, &mut harvest);
        let unclaimed =
            entries.iter().zip(claimed).filter_map(|(entry, claimed)| (!claimed).then_some(entry));
        let loose: Vec<_> = if let Scope::Files(named) = &visit.scope {
            harvest.candidates.retain(|candidate| candidate.files().iter().any(|file| named.contains(file)));
            let taken: BTreeSet<_> =
                harvest.candidates.iter().flat_map(Candidate::files).map(PathBuf::as_path).collect();
            entries
                .iter()
                .filter(|entry| named.contains(entry.path()) && !taken.contains(entry.path()))
                .collect()
        } else {
            let (folders, files): (Vec<_>, Vec<_>) = unclaimed.partition(|entry| entry.is_folder());
            for folder in folders.into_iter().filter(|folder| pruning::is_worth_entering(folder.path())) {
                let in_hidden_folder = visit.in_hidden_folder || folder.name().starts_with('.');
                if folder.is_link {
                    harvest.linked_folders.push(folder.path().to_owned());
                } else {
                    harvest.below.push(Visit { in_hidden_folder, ..Visit::new(folder.path(), Scope::Below) });
                }
            }
            files.into_iter().filter(|file| pruning::may_be_history(file, visit.in_hidden_folder)).collect()
        };
        for scanned in loose.par_iter().map(|file| self.scan_file(file)).collect::<Vec<_>>() {
            harvest.merge(scanned);
        }
        harvest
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
            harvest.findings.extend(guarded(adapter, path, || adapter.scan_folder(&mut folder)).err());
            folder.candidates.iter_mut().for_each(|candidate| candidate.adopt(adapter));
            harvest.candidates.append(&mut folder.candidates);
        }
        harvest.findings.append(&mut folder.findings);
        folder.claimed
    }

    fn scan_file(&self, entry: &Entry) -> Harvest {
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
            match guarded(adapter, entry.path(), || adapter.scan_collection(&head)) {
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
            match guarded(adapter, entry.path(), || adapter.scan_file(&head)) {
                Ok(Some(mut candidate)) => {
                    candidate.adopt(adapter);
                    harvest.candidates.push(candidate);
                    break;
                }
                Ok(None) => {}
                Err(finding) => harvest.findings.push(finding),
            }
        }
        harvest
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
                crate::Key::new(&*candidate.path().to_string_lossy()),
            ))
        });
        for &adapter in self.adapters {
            let own: Vec<_> =
                found.extract_if(.., |candidate| candidate.adapter_name() == adapter.harness()).collect();
            let Some(first) = own.first().map(|candidate| candidate.path().to_owned()) else { continue };
            match guarded(adapter, &first, || adapter.assemble(own)) {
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
}

impl Harvest {
    fn merge(&mut self, mut other: Self) {
        self.candidates.append(&mut other.candidates);
        self.findings.append(&mut other.findings);
        self.below.append(&mut other.below);
        self.linked_folders.append(&mut other.linked_folders);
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
