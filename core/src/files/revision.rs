//! Telling whether files have changed, without reading them.

use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, SystemTime};

use super::Files;
use crate::Key;

/// The coarsest step of a file system's clock. A file can be rewritten within it and keep its time.
const CLOCK_STEP: Duration = Duration::from_secs(2);

impl Files {
    /// A key of the paths, and of the sizes and times of those that exist. It never comes again for a file that
    /// has no time, or was written so lately that a further write might not show.
    pub fn revision<P: AsRef<Path>>(&self, paths: impl IntoIterator<Item = P>) -> Key {
        let now = SystemTime::now();
        let is_settled = |time: &SystemTime| {
            now.duration_since(*time).unwrap_or_else(|ahead| ahead.duration()) > CLOCK_STEP
        };
        paths.into_iter().fold(Key::new("files"), |key, path| {
            let key = key.with(&*path.as_ref().to_string_lossy());
            let Ok(stat) = self.stat(path.as_ref()) else { return key };
            key.with(stat.size).with(stat.modified.filter(is_settled).map_or_else(|| unique(now), key_of))
        })
    }
}

fn key_of(time: SystemTime) -> Key {
    Key(time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_else(|before| before.duration()).as_nanos())
}

fn unique(now: SystemTime) -> Key {
    static CALLS: AtomicU64 = AtomicU64::new(0);
    key_of(now).with(CALLS.fetch_add(1, Ordering::Relaxed))
}
