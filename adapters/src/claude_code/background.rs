//! Tasks in the background. Such a task answers its call at once, and how it ended is told later.

use memchr::memmem;
use rustc_hash::FxHashMap;
use serde::Deserialize;
use sessum_core::builder::{SpanRef, tagged};
use sessum_core::json::RawJson;
use sessum_core::model::{Outcome, Tool};
use sessum_core::{Key, SessionBuilder, Text};

use super::tools::Tools;

const FAILED: &str = "failed";

#[derive(Default)]
pub(super) struct Background {
    /// The call that started each command, by its task's id.
    calls: FxHashMap<Key, SpanRef<Tool>>,
    /// Each failure's task and call, as far as it names them.
    failures: Vec<(Option<Key>, Option<SpanRef<Tool>>)>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Start {
    background_task_id: Text,
}

/// The result of `BashOutput`, or of `TaskOutput` with its `task`.
#[derive(Deserialize)]
struct Poll {
    #[serde(rename = "shellId")]
    shell_id: Option<Text>,
    task_id: Option<Text>,
    status: Option<Text>,
    task: Option<Box<Poll>>,
}

impl Background {
    /// Reads the `toolUseResult` of a shell command.
    pub(super) fn read_start(&mut self, result: &RawJson, call: SpanRef<Tool>) {
        if memmem::find(result.as_str().as_bytes(), b"\"backgroundTaskId\"").is_some()
            && let Some(start) = result.parse::<Start>()
        {
            self.calls.insert(Key::new(start.background_task_id), call);
        }
    }

    pub(super) fn read_poll(&mut self, result: &RawJson) {
        let Some(mut poll) = result.parse::<Poll>() else { return };
        if let Some(task) = poll.task.take() {
            poll = *task;
        }
        if poll.status.is_some_and(|status| status == FAILED) {
            self.failures.push((poll.task_id.or(poll.shell_id).map(Key::new), None));
        }
    }

    /// Older versions name only the task in it, and not its call.
    pub(super) fn read_notification(&mut self, text: &Text, thread: usize, tools: &Tools) {
        let text = text.as_str();
        if tagged::inside(&text, "status") != Some(FAILED) {
            return;
        }
        let call = tagged::inside(&text, "tool-use-id").and_then(|id| tools.find(id, thread));
        self.failures.push((tagged::inside(&text, "task-id").map(Key::new), call));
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
