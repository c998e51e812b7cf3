//! The few most recent values that sessions share, such as a harness's index.

use std::any::{Any, TypeId};
use std::collections::{HashMap, VecDeque};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

/// Sessions are read in the order of their paths, so those that share an index are neighbours, and a
/// fleet's indexes need not all be in memory.
const CAPACITY: usize = 16;

type Slot = Arc<dyn Any + Send + Sync>;

/// By type, so that small indexes never push out the snapshot of a database. The last one used is first.
#[derive(Default)]
pub(super) struct Cache(Mutex<HashMap<TypeId, VecDeque<(PathBuf, Slot)>>>);

impl Cache {
    pub(super) fn get<T: Any + Send + Sync>(&self, path: &Path, load: impl FnOnce() -> T) -> Arc<T> {
        // Loading happens outside the cache's lock; only those who want the same value wait.
        match self.slot::<T>(path).downcast::<OnceLock<Arc<T>>>() {
            Ok(slot) => slot.get_or_init(|| Arc::new(load())).clone(),
            Err(_) => Arc::new(load()),
        }
    }

    fn slot<T: Any + Send + Sync>(&self, path: &Path) -> Slot {
        let mut by_type = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let slots = by_type.entry(TypeId::of::<T>()).or_default();
        let known = slots.iter().position(|(at, _)| at.as_os_str() == path);
        let entry = known
            .and_then(|index| slots.remove(index))
            .unwrap_or_else(|| (path.to_owned(), Arc::new(OnceLock::<Arc<T>>::new())));
        let slot = entry.1.clone();
        slots.push_front(entry);
        slots.truncate(CAPACITY);
        slot
    }
}
