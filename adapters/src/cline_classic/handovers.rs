//! Tasks that another task began, where no id says so and only the words tell.

use std::collections::HashMap;
use std::path::Path;

use compact_str::CompactString;
use serde::Deserialize;
use sessum_core::files::Files;
use sessum_core::json::Records;
use sessum_core::model::Timestamp;
use sessum_core::{Key, Text};

use super::task::Task;

/// 3 September 2025, when Roo Code 3.26.5 began to store `parentTaskId`, and four weeks for people to update.
const PARENTS_STORED_FROM: i64 = 1_759_276_800_000;

/// Headings that Cline asks the model for, in the summary that a fresh task starts from.
const SUMMARY_HEADINGS: [&str; 3] = ["Current Work", "Key Technical Concepts", "Pending Tasks"];

/// A `newTask` in the view of a Roo Code task.
#[derive(Clone, Copy)]
pub(super) struct Handover {
    words: Key,
    at: Timestamp,
    /// The task's next request. It waits for a sub-task, so that began before.
    until: Option<Timestamp>,
}

#[derive(Deserialize)]
struct Glance {
    ts: Option<Timestamp>,
    say: Option<CompactString>,
    #[serde(default)]
    text: Text,
}

#[derive(Deserialize)]
struct NewTask {
    content: Text,
}

/// Whether the first prompt of a Cline task is what the model wrote for `new_task` in another.
pub(super) fn is_summary(prompt: &Text) -> bool {
    let prompt = prompt.as_str();
    let mut headings = prompt.lines().map(|line| line.trim_start_matches(|c: char| !c.is_alphabetic()));
    SUMMARY_HEADINGS.iter().all(|heading| headings.any(|line| line.starts_with(heading)))
}

/// What a sub-task's first prompt has in common with its `newTask`. Roo Code unescapes mentions on the way.
pub(super) fn words(text: &Text) -> Key {
    Key::new(text.as_str().trim().replace('\\', ""))
}

/// Those of `task`. This reads its whole view, and so is left out where its sub-tasks would name it.
pub(super) fn of(task: &Task, has_entry: bool, files: &Files) -> Vec<Handover> {
    let is_named = has_entry && task.started_at.is_some_and(|at| at.as_millis() >= PARENTS_STORED_FROM);
    task.view
        .as_ref()
        .filter(|_| task.has_uuid() && !is_named)
        .map(|view| read(view, files))
        .unwrap_or_default()
}

fn read(view: &Path, files: &Files) -> Vec<Handover> {
    let view = files.document::<Records<Glance>>(view).value.unwrap_or_default();
    let (mut handovers, mut until) = (Vec::new(), None);
    for shown in view.iter().rev() {
        if shown.say.as_deref() == Some("api_req_started") {
            until = shown.ts;
        } else if shown.text.starts_with(r#"{"tool":"newTask""#)
            && let (Some(at), Some(NewTask { content })) = (shown.ts, shown.text.parse())
        {
            handovers.push(Handover { words: words(&content), at, until });
        }
    }
    handovers
}

/// Gives a task without a parent the one in its store that last handed over its very words, and was still waiting.
pub(super) fn name_parents(tasks: &mut [Task]) {
    let mut open = HashMap::<_, Vec<_>>::new();
    for (place, task) in tasks.iter().enumerate() {
        for handover in &task.handovers {
            open.entry((task.store(), handover.words)).or_default().push((*handover, Some(place)));
        }
    }
    open.values_mut().for_each(|handovers| handovers.sort_by_key(|(handover, _)| handover.at));
    let mut by_age: Vec<_> = (0..tasks.len()).collect();
    by_age.sort_by_key(|&place| tasks[place].started_at);

    let parent_of = |child: usize| {
        let task = &tasks[child];
        let (handovers, began) = (open.get_mut(&(task.store(), task.words()?))?, task.started_at?);
        let last = handovers.partition_point(|(handover, _)| handover.at <= began).checked_sub(1)?;
        let (handover, parent) = &mut handovers[last];
        // One handover starts one task.
        let parent =
            parent.take_if(|parent| *parent != child && handover.until.is_none_or(|until| began <= until))?;
        task.parent.is_none().then(|| (child, tasks[parent].id.clone()))
    };
    for (child, parent) in by_age.into_iter().filter_map(parent_of).collect::<Vec<_>>() {
        (tasks[child].parent, tasks[child].is_parent_inferred) = (Some(parent), true);
    }
}
