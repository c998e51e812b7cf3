//! Files that gave no session, for the outputs that must leave a trace of them.

use std::collections::BTreeMap;
use std::path::Path;

use super::Report;
use crate::key::Key;
use crate::model::{Finding, SessionId, Severity};
use crate::privacy::Privacy;

/// A file or folder that could not be read, and what was said about it.
#[derive(Clone, Debug, PartialEq)]
pub struct LostFile {
    /// Made of its path. No session has it.
    pub id: SessionId,
    /// `unknown` if no adapter took it.
    pub harness: String,
    /// The warnings and errors.
    pub findings: Vec<Finding>,
}

impl LostFile {
    /// Its path, as its findings give it.
    pub fn path(&self) -> &Path {
        Path::new(self.findings.first().and_then(|finding| finding.file.as_deref()).unwrap_or_default())
    }

    /// What `privacy` leaves of it.
    #[must_use]
    pub fn protected(mut self, privacy: &Privacy) -> Self {
        for finding in &mut self.findings {
            privacy.protect_finding(finding);
        }
        Self { id: Self::id_of(&self.path().to_string_lossy()), ..self }
    }

    /// The id of the one at `path`.
    pub fn id_of(path: &str) -> SessionId {
        SessionId(Key::new("lost file").with(path).0)
    }
}

/// The warnings and errors of a run that belong to no session, by file. Of several shards, one has each.
pub fn lost_files(report: &Report) -> Vec<LostFile> {
    let mut lost = BTreeMap::new();
    for (finding, harness) in report.sessionless_findings.iter().zip(&report.sessionless_harnesses) {
        let id = LostFile::id_of(finding.file.as_deref().unwrap_or_default());
        // Every shard searches all paths, but only one reads each session.
        let is_ours = harness.is_some()
            || report.shard.is_none_or(|shard| shard.number_of(Key::new(id)) == shard.number());
        if finding.severity != Severity::Info && is_ours {
            let harness = harness.as_deref().unwrap_or("unknown").to_owned();
            lost.entry(id)
                .or_insert(LostFile { id, harness, findings: Vec::new() })
                .findings
                .push(finding.clone());
        }
    }
    lost.into_values().collect()
}
