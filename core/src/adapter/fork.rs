//! A harness that writes another's format.

use std::sync::OnceLock;

use super::{Adapter, AdapterRegistration, Harness};
use crate::builder::SessionBuilder;
use crate::discovery::{Candidate, Collection, FileHead, Folder, Seams};
use crate::files::Files;
use crate::key::Key;
use crate::request::{Rebuild, Thread};

/// The adapter of a harness that writes another's format. Its sessions have its own name but the ids that the
/// format gives them, and a file is read only if that format's adapter takes it.
///
/// ```
/// use sessum_core::{AdapterRegistration, Fork, Harness};
///
/// static PIE: Fork = Fork::of("pi", Harness::new("pie", "Pie's sessions").roots(&["~/.pie/agent"]));
///
/// sessum_core::inventory::submit!(AdapterRegistration::new(&PIE));
/// ```
///
/// Its patterns for sessions and private files, and its conventions, are the format's, unless it has its own. Outside its roots, a file is
/// the fork's only by a sign or a name that the fork declares.
pub struct Fork {
    base_id: &'static str,
    own: Harness,
    base: OnceLock<Option<(&'static dyn Adapter, Harness)>>,
}

impl Fork {
    /// The fork `harness` of the registered adapter whose id is `base`. If there is none, it finds nothing.
    pub const fn of(base: &'static str, harness: Harness) -> Self {
        Self { base_id: base, own: harness, base: OnceLock::new() }
    }

    /// The format's adapter, and the fork's whole declaration.
    fn resolved(&self) -> Option<&(&'static dyn Adapter, Harness)> {
        let resolve = || {
            let mut registered = inventory::iter::<AdapterRegistration>().map(|entry| entry.0);
            let base = registered.find(|it| it.harness() == self.base_id && it.harness() != self.own.id)?;
            let declared = base.declaration().copied().unwrap_or(Harness::new(self.base_id, ""));
            Some((base, self.own.completed_by(&declared)))
        };
        self.base.get_or_init(resolve).as_ref()
    }

    fn base(&self) -> Option<&'static dyn Adapter> {
        self.resolved().map(|(base, _)| *base)
    }
}

impl Adapter for Fork {
    fn declaration(&self) -> Option<&Harness> {
        Some(self.resolved().map_or(&self.own, |(_, harness)| harness))
    }

    fn harness(&self) -> &str {
        self.own.id
    }

    fn scan_folder(&self, folder: &mut Folder<'_>) {
        if let Some(base) = self.base() {
            base.scan_folder(folder);
        }
    }

    fn scan_file(&self, file: &FileHead<'_>) -> Option<Candidate> {
        self.base()?.scan_file(file)
    }

    fn scan_collection(&self, file: &FileHead<'_>) -> Option<Collection> {
        self.base()?.scan_collection(file)
    }

    fn seams(&self) -> Option<Box<dyn Seams>> {
        self.base()?.seams()
    }

    fn assemble(&self, candidates: Vec<Candidate>) -> Vec<Candidate> {
        self.base().map(|base| base.assemble(candidates)).unwrap_or_default()
    }

    fn read(&self, candidate: &Candidate, session: &mut SessionBuilder<'_>) {
        if let Some(base) = self.base() {
            base.read(candidate, session);
            session.rename_parent_harness(self.base_id, self.own.id);
        }
    }

    fn revision(&self, candidate: &Candidate, files: &Files) -> Key {
        self.base().map_or(Key::new(self.own.id), |base| base.revision(candidate, files))
    }

    fn requests<'a>(&self, thread: Thread<'a>) -> Option<Rebuild<'a>> {
        self.base()?.requests(thread)
    }

    fn prompt_bytes_after_compaction(&self) -> usize {
        self.base().map_or(0, Adapter::prompt_bytes_after_compaction)
    }
}
