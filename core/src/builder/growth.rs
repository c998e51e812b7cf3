//! Preparing for a session's size. Entries are large, and a list that grows holds them twice while it copies them.

use super::SessionBuilder;

/// Such a session leaves few others room to run beside it.
const HUGE_BYTES: u64 = 24 << 20;

/// Beside the adapter's own. More would only wait for it.
const MOST_THREADS: usize = 3;

const USUAL_BYTES_OF_SPAN: u64 = 2 << 10;
const MOST_SPANS_AT_FIRST: u64 = 1 << 10;

/// The rest of a file may be unlike its beginning, so the list grows at most so many times at once.
const MOST_GROWTH: f64 = 16.0;

/// The rest is taken to need this much more room than the beginning suggests.
const MARGIN: f64 = 1.125;

/// How far the reading of lines has come.
#[derive(Default)]
pub(super) struct Progress {
    expected_bytes: u64,
    pub(super) read_bytes: u64,
}

impl SessionBuilder<'_> {
    /// Prepares for so many bytes of history, in a run with so many `jobs`.
    pub(crate) fn expect_bytes(&mut self, bytes: u64, jobs: usize) {
        if bytes > HUGE_BYTES {
            self.threads_ahead = (jobs - 1).min(MOST_THREADS);
        }
        self.progress.expected_bytes = bytes;
        self.entries.reserve((bytes / USUAL_BYTES_OF_SPAN).min(MOST_SPANS_AT_FIRST) as usize);
    }

    /// Makes room for as many entries as the whole session will have, if it goes on as it began.
    #[cold]
    pub(super) fn make_room(&mut self) {
        let Progress { expected_bytes, read_bytes } = self.progress;
        if (1..expected_bytes).contains(&read_bytes) {
            let growth = (expected_bytes as f64 / read_bytes as f64 * MARGIN).clamp(1.5, MOST_GROWTH);
            // If that much cannot be had, the list still grows in its usual steps.
            let _ = self.entries.try_reserve_exact((self.entries.len() as f64 * (growth - 1.0)) as usize);
        }
    }
}
