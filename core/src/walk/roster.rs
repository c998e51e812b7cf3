//! The adapters of a run, with their declarations compiled.

use std::path::Path;
use std::sync::Arc;

use super::routes::Routes;
use super::signs::Signs;
use crate::adapter::Adapter;
use crate::discovery::{Candidate, Environment, Owner};
use crate::files::Files;
use crate::guard::guarded;
use crate::model::Finding;

/// An adapter is known by its index in the list that this was made from.
pub(crate) struct Roster<'a> {
    pub(super) adapters: Vec<&'a dyn Adapter>,
    owners: Vec<Arc<Owner>>,
    /// Those without a declaration, which are asked about everything.
    pub(super) undeclared: Vec<usize>,
    /// Whether one of those may be for any harness, as a plugin is.
    pub(super) has_strangers: bool,
    pub(super) routes: Routes,
    pub(super) signs: Signs,
}

impl<'a> Roster<'a> {
    pub(crate) fn new(
        adapters: impl IntoIterator<Item = &'a dyn Adapter>,
        environment: &Environment,
        files: &Files,
    ) -> Self {
        let adapters: Vec<_> = adapters.into_iter().collect();
        let harnesses: Vec<_> = adapters.iter().map(|adapter| adapter.declaration()).collect();
        let owner = |adapter: usize| Arc::new(Owner { adapter, name: adapters[adapter].harness().into() });
        Self {
            owners: (0..adapters.len()).map(owner).collect(),
            undeclared: (0..adapters.len()).filter(|&adapter| harnesses[adapter].is_none()).collect(),
            has_strangers: adapters.iter().any(|it| it.declaration().is_none() && !it.reads_own_output()),
            routes: Routes::new(&harnesses, environment, files),
            signs: Signs::new(&harnesses),
            adapters,
        }
    }

    pub(super) fn name(&self, adapter: usize) -> &str {
        &self.owners[adapter].name
    }

    /// Puts a question about `path` to an adapter. If that panics, `findings` says so.
    pub(super) fn ask<T>(
        &self,
        adapter: usize,
        path: &Path,
        findings: &mut Vec<Finding>,
        question: impl FnOnce(&dyn Adapter) -> T,
    ) -> Option<T> {
        match guarded(self.name(adapter), path, || question(self.adapters[adapter])) {
            Ok(answer) => Some(answer),
            Err(finding) => {
                findings.push(finding);
                None
            }
        }
    }

    pub(super) fn assign(&self, candidates: &mut [Candidate], adapter: usize) {
        let name = self.name(adapter);
        let format = self.adapters[adapter].declaration().and_then(|harness| harness.base).unwrap_or(name);
        for candidate in candidates {
            candidate.assign(&self.owners[adapter], format);
        }
    }
}
