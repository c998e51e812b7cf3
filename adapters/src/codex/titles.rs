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
    path: PathBuf,
    /// By thread; the last line wins.
    titles: HashMap<String, String>,
    is_damaged: bool,
}

fn index_of(rollout: Rollout<'_>, files: &Files) -> Option<Arc<Index>> {
    let histories =
        rollout.path.ancestors().find(|it| it.ends_with("sessions") || it.ends_with("archived_sessions"))?;
    let path = histories.with_file_name("session_index.jsonl");
    Some(files.shared(&path, || files.find(&path).map(|path| load(path, files)).unwrap_or_default()))
}

fn load(path: PathBuf, files: &Files) -> Index {
    let Ok(mut lines) = files.lines::<Naming>(&path) else {
        return Index { path, is_damaged: true, ..Index::default() };
    };
    let titles = lines.by_ref().map(|line| (line.value.id, line.value.thread_name)).collect();
    Index {
        path,
        titles,
        is_damaged: lines.findings().iter().any(|finding| finding.severity == Severity::Error),
    }
}

/// All that [`read`] goes by.
pub(super) fn revision(rollout: Rollout<'_>, files: &Files) -> String {
    let Some(index) = index_of(rollout, files) else { return String::new() };
    index.titles.get(rollout.thread_id).cloned().unwrap_or_else(|| "\0".repeat(index.is_damaged.into()))
}

pub(super) fn read(rollout: Rollout<'_>, session: &mut SessionBuilder<'_>) {
    let Some(index) = index_of(rollout, session.files()) else { return };
    if let Some(title) = index.titles.get(rollout.thread_id) {
        session.set_source(&index.path, 0);
        session.header().title = Some(title.clone());
    } else if index.is_damaged {
        let message = "some of the index could not be read, and the session's title may be there";
        session.add_finding(Finding::new(FindingCode::UnreadableIndex, message).in_file(&index.path));
    }
}
