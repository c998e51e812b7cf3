//! `/review` runs in a thread with a rollout of its own. Many versions do not say there whose review it is, and some
//! write its `token_count`s into that thread's rollout too. Only the files' contents tell either.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use sessum_core::Key;
use sessum_core::files::Files;
use sessum_core::model::{KeyDigest, Timestamp};

use super::line::{Event, Line, Payload};
use super::rollout::Rollout;

/// A reviewer begins within this time of the event that announces it.
const START_MILLIS: u64 = 10_000;

/// The thread that asked for a review is sought among this many, those that began last before it.
const MOST_ASKERS: usize = 32;

/// What the rollouts of a run tell about its reviews. A file is read only once a session needs it.
#[derive(Default)]
pub(super) struct Reviews {
    reviewers: Vec<PathBuf>,
    counts: OnceLock<HashSet<Key>>,
    /// The working directories that have a reviewer without a parent.
    folders: HashMap<KeyDigest, Folder>,
}

#[derive(Default)]
struct Folder {
    reviewers: u64,
    /// The oldest first.
    askers: Vec<Asker>,
}

/// A rollout that may have asked for a review.
struct Asker {
    started: Timestamp,
    thread_id: Box<str>,
    path: PathBuf,
    review_times: OnceLock<Vec<Timestamp>>,
}

/// Gives every rollout the reviews, if there are any.
pub(super) fn share<'c>(rollouts: impl Iterator<Item = Rollout<'c>> + Clone) {
    let mut reviews = Reviews::default();
    for reviewer in rollouts.clone().filter(|rollout| rollout.traits.is_reviewer) {
        reviews.reviewers.push(reviewer.path.to_owned());
        if let (None, Some(cwd)) = (&reviewer.origin().parent_id, reviewer.traits.cwd) {
            reviews.folders.entry(cwd).or_default().reviewers += 1;
        }
    }
    if reviews.reviewers.is_empty() {
        return;
    }
    for rollout in
        rollouts.clone().filter(|rollout| !rollout.traits.is_subagent && !rollout.traits.is_document)
    {
        if let Some(started) = rollout.traits.started
            && let Some(folder) = rollout.traits.cwd.and_then(|cwd| reviews.folders.get_mut(&cwd))
        {
            let (thread_id, path) = (rollout.thread_id.into(), rollout.path.to_owned());
            folder.askers.push(Asker { started, thread_id, path, review_times: OnceLock::new() });
        }
    }
    for folder in reviews.folders.values_mut() {
        folder.askers.sort_by_key(|asker| asker.started);
    }
    let reviews = Arc::new(reviews);
    for rollout in rollouts {
        rollout.traits.reviews.get_or_init(|| reviews.clone());
    }
}

impl Reviews {
    /// Whether a reviewer's rollout has a `token_count` with these counts.
    pub(super) fn has_counts(&self, counts: Key, files: &Files) -> bool {
        let read = || {
            let all = self.reviewers.iter().flat_map(|path| events(path, files));
            all.filter_map(|(_, event)| Some(event.info?.key())).collect()
        };
        self.counts.get_or_init(read).contains(&counts)
    }

    /// If `rollout` is a reviewer's, the id of the thread that announced a review as it began.
    pub(super) fn asker(&self, rollout: Rollout<'_>, files: &Files) -> Option<&str> {
        if !rollout.traits.is_reviewer {
            return None;
        }
        let started = rollout.traits.started?.as_millis();
        let mut gaps = Vec::new();
        for asker in self.possible_askers(rollout).iter().rev().take(MOST_ASKERS) {
            for time in asker.review_times(files) {
                gaps.push((time.as_millis().abs_diff(started), &*asker.thread_id));
            }
        }
        let (gap, id) = gaps.into_iter().min()?;
        (gap <= START_MILLIS).then_some(id)
    }

    /// Changes when a rollout comes or goes that bears on how `main` is read.
    pub(super) fn revision(&self, main: Rollout<'_>) -> Option<u64> {
        let reviewers = self.folders.get(&main.traits.cwd?)?.reviewers;
        Some(if main.traits.is_reviewer { self.possible_askers(main).len() as u64 } else { reviewers })
    }

    fn possible_askers(&self, reviewer: Rollout<'_>) -> &[Asker] {
        let Some(folder) = reviewer.traits.cwd.and_then(|cwd| self.folders.get(&cwd)) else { return &[] };
        &folder.askers
            [..folder.askers.partition_point(|asker| Some(asker.started) <= reviewer.traits.started)]
    }
}

impl Asker {
    fn review_times(&self, files: &Files) -> &[Timestamp] {
        self.review_times.get_or_init(|| {
            let starts = events(&self.path, files).filter(|(_, event)| event.subject().starts_review());
            starts.filter_map(|(time, _)| time).collect()
        })
    }
}

/// Damage is reported where the file is read as a session.
fn events(path: &Path, files: &Files) -> impl Iterator<Item = (Option<Timestamp>, Event)> {
    files.lines::<Line>(path).into_iter().flatten().filter_map(|line| match line.value.payload {
        Payload::Event(event) => Some((line.value.timestamp, event)),
        _ => None,
    })
}
