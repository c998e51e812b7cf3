//! Telling whether files have changed, without reading them.

use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, SystemTime};

use super::Files;
use crate::key::Key;

/// The coarsest step of a file system's clock. A file can be rewritten within it and keep its time.
const CLOCK_STEP: Duration = Duration::from_secs(2);

impl Files {
    /// A key of the paths, and of the sizes, inodes and times of modification and change of those that exist. It
    /// never comes again for a file that has no time, or was written so lately that a further write might not show.
    pub fn revision<P: AsRef<Path>>(&self, paths: impl IntoIterator<Item = P>) -> Key {
        let now = SystemTime::now();
        let mut key = Key::new("files");
        for path in paths {
            key = key.with(&*path.as_ref().to_string_lossy());
            if let Ok(stat) = self.stat(path.as_ref()) {
                let time = match stat.modified {
                    Some(time) if is_settled(time, now) => key_of(time),
                    _ => unique(now),
                };
                key = key.with(stat.size).with(time).with(stat.version);
            }
        }
        key
    }
}

/// Whether a write from `now` on would give a file another time than `time`.
pub(super) fn is_settled(time: SystemTime, now: SystemTime) -> bool {
    now.duration_since(time).unwrap_or_else(|ahead| ahead.duration()) > CLOCK_STEP
}

pub(super) fn key_of(time: SystemTime) -> Key {
    Key(time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_else(|before| before.duration()).as_nanos())
}

fn unique(now: SystemTime) -> Key {
    static CALLS: AtomicU64 = AtomicU64::new(0);
    key_of(now).with(CALLS.fetch_add(1, Ordering::Relaxed))
}
