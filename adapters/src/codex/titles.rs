//! The titles, which are in one index for all the threads of a Codex home.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use serde::Deserialize;
use sessum_core::SessionBuilder;
use sessum_core::files::Files;
use sessum_core::model::{Finding, FindingCode, Severity};

use super::rollout::Rollout;

#[derive(Deserialize)]
struct Naming {
    id: String,
    thread_name: String,
}

#[derive(Default)]
struct Index {
    /// By thread; the last line wins.
    titles: HashMap<String, String>,
    is_damaged: bool,
}

fn index_of(rollout: &Rollout, files: &Files) -> Option<(PathBuf, Arc<Index>)> {
    let histories =
        rollout.path.ancestors().find(|it| it.ends_with("sessions") || it.ends_with("archived_sessions"))?;
    let path = files.find(&histories.with_file_name("session_index.jsonl"))?;
    let index = files.shared(&path, || match files.lines::<Naming>(&path) {
        Ok(mut lines) => Index {
            titles: lines.by_ref().map(|line| (line.value.id, line.value.thread_name)).collect(),
            is_damaged: lines.findings().iter().any(|finding| finding.severity == Severity::Error),
        },
        Err(_) => Index { is_damaged: true, ..Index::default() },
    });
    Some((path, index))
}

/// All that [`read`] goes by.
pub(super) fn revision(rollout: &Rollout, files: &Files) -> String {
    let Some((_, index)) = index_of(rollout, files) else { return String::new() };
    index.titles.get(&rollout.thread_id).cloned().unwrap_or_else(|| "\0".repeat(index.is_damaged.into()))
}

pub(super) fn read(rollout: &Rollout, session: &mut SessionBuilder<'_>) {
    let Some((path, index)) = index_of(rollout, session.files()) else { return };
    if let Some(title) = index.titles.get(&rollout.thread_id) {
        session.set_source(&path, 0);
        session.header().title = Some(title.clone());
    } else if index.is_damaged {
        let message = "some of the index could not be read, and the session's title may be there";
        session.add_finding(Finding::new(FindingCode::UnreadableIndex, message).in_file(&path));
    }
}
