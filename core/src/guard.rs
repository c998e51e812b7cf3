//! Keeping a fault in one adapter from ending the run.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;

use crate::model::{Finding, FindingCode};

/// Runs `work`, and turns a panic into a finding about `path`. The panic's own message may quote the
/// history, so it goes only to the panic hook.
#[allow(clippy::result_large_err, reason = "once for each folder or session")]
pub(crate) fn guarded<T>(harness: &str, path: &Path, work: impl FnOnce() -> T) -> Result<T, Finding> {
    catch_unwind(AssertUnwindSafe(work)).map_err(|_| {
        Finding::new(FindingCode::AdapterFailed, format!("the adapter `{harness}` panicked")).in_file(path)
    })
}
