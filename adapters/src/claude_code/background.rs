//! Tasks in the background. Such a task answers its call at once, and how it ended is told later.

use rustc_hash::FxHashMap;
use serde::Deserialize;
use sessum_core::builder::{SpanRef, tagged};
use sessum_core::model::{Outcome, Tool};
use sessum_core::{Key, Name, SessionBuilder, Text};

use super::line::Line;
use super::read::{MAIN, Reading};
use crate::shared::claude_wording;

#[derive(Default)]
pub(super) struct Background {
    /// The call that started each command, by its task's id.
    calls: FxHashMap<Key, SpanRef<Tool>>,
    /// Each failure's task and call, as far as it names them.
    failures: Vec<(Option<Key>, Option<SpanRef<Tool>>)>,
}

/// The result of `BashOutput`, or of `TaskOutput` with its `task`.
#[derive(Deserialize)]
struct Poll {
    #[serde(rename = "shellId")]
    shell_id: Option<Key>,
    task_id: Option<Key>,
    status: Option<Name>,
    task: Option<Box<Poll>>,
}

impl Background {
    /// Reads the result of a shell command.
    pub(super) fn read_start(&mut self, line: &Line, call: SpanRef<Tool>) {
        if let Some(task) = line.result_member("backgroundTaskId") {
            self.calls.insert(task, call);
        }
    }

    pub(super) fn read_poll(&mut self, line: &Line) {
        let Some(poll) = line.result::<Poll>() else { return };
        let task = poll.task.as_deref().unwrap_or(&poll);
        if task.status.as_deref() == Some("failed") {
            self.failures.push((task.task_id.or(task.shell_id), None));
        }
    }

    /// A quick task's end can be written before its start, so failures are reported last.
    pub(super) fn finish(self, session: &mut SessionBuilder<'_>) {
        for (task, call) in self.failures {
            // The task leads to the result, which is still apart from its call if it was written first.
            if let Some(span) = task.and_then(|task| self.calls.get(&task).copied()).or(call) {
                session.edit(span).outcome(Outcome::Error);
            }
        }
    }
}

impl Reading {
    /// Takes note of words that announce a task's failure. Older versions name only the task, and not its call.
    pub(super) fn see_notification(&mut self, words: &Text) {
        if !claude_wording::is_notification(words) {
            return;
        }
        let text = words.as_str();
        let find = |id| [self.current, MAIN].iter().find_map(|&it| self.threads[it].tools.get(&id))?.span;
        if tagged::inside(&text, "status") == Some("failed") {
            let call = tagged::inside(&text, "tool-use-id").map(Key::new).and_then(find);
            self.background.failures.push((tagged::inside(&text, "task-id").map(Key::new), call));
        }
    }
}
