//! Remembering what has been made of a file, for the rest of a run and for the next one.

use std::any::{Any, TypeId};
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::Files;
use crate::key::Key;

/// What runs have unpacked, so that a later one need not do it again for a file that is unchanged. See
/// [`Files::remembering`].
#[derive(Clone, Default)]
pub struct Unpacked(Arc<Mutex<Runs>>);

#[derive(Default)]
struct Runs {
    current: Values,
    previous: Values,
}

/// Each with the revision of the file that it was made from.
type Values = HashMap<(PathBuf, TypeId), (Key, Arc<dyn Any + Send + Sync>)>;

impl Files {
    /// The same files for one of several runs in a row, all under the same limits and with the same adapters. A
    /// backup or compressed file that has not changed since the last is not unpacked again.
    #[must_use]
    pub fn remembering(self, unpacked: &Unpacked) -> Self {
        let mut runs = unpacked.runs();
        runs.previous = std::mem::take(&mut runs.current);
        Self { unpacked: unpacked.clone(), is_remembering: true, ..self }
    }

    /// What `make` gives for `path`, unless that is known. It must not hold these files, which hold it.
    pub(super) fn unpack_once<T: Any + Send + Sync>(&self, path: &Path, make: impl FnOnce() -> T) -> Arc<T> {
        if let Some(value) = self.unpacked_of(path) {
            return value;
        }
        let (key, revision) = ((path.to_owned(), TypeId::of::<T>()), self.revision([path]));
        let previous = self.unpacked.runs().previous.remove(&key);
        let value = match previous.map(|(made_from, value)| (made_from, value.downcast())) {
            Some((made_from, Ok(value))) if made_from == revision => value,
            _ => Arc::new(make()),
        };
        // What a full disk cut short is to be tried again.
        if self.temporary_failure().is_some() {
            return value;
        }
        let mut runs = self.unpacked.runs();
        let (_, first) = runs.current.entry(key).or_insert((revision, value.clone()));
        first.clone().downcast().unwrap_or(value)
    }

    /// What this run has made of `path`.
    pub(super) fn unpacked_of<T: Any + Send + Sync>(&self, path: &Path) -> Option<Arc<T>> {
        let runs = self.unpacked.runs();
        runs.current.get(&(path.to_owned(), TypeId::of::<T>()))?.1.clone().downcast().ok()
    }
}

impl Unpacked {
    fn runs(&self) -> MutexGuard<'_, Runs> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
