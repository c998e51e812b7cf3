//! Which call started which sub-agent.

use std::collections::{HashMap, VecDeque};

use serde::Deserialize;
use sessum_core::builder::SpanRef;
use sessum_core::json::Members;
use sessum_core::model::Tool;
use sessum_core::{Name, Text};

use super::rollout::Rollout;

/// The calls of one thread that started sub-agents.
#[derive(Default)]
pub(super) struct Spawns {
    by_thread: HashMap<String, SpanRef<Tool>>,
    /// A path can be used again once its agent is closed.
    by_path: HashMap<String, VecDeque<SpanRef<Tool>>>,
}

#[derive(Deserialize)]
struct Spawned {
    agent_id: Option<String>,
    task_name: Option<String>,
}

impl Spawns {
    /// `result` is that of a `spawn_agent` call.
    pub(super) fn read_result(&mut self, call: SpanRef<Tool>, result: &Text) {
        match result.parse() {
            Some(Spawned { agent_id: Some(id), .. }) => _ = self.by_thread.insert(id, call),
            Some(Spawned { task_name: Some(path), .. }) => {
                self.by_path.entry(path).or_default().push_back(call)
            }
            _ => {}
        }
    }

    pub(super) fn read_end(&mut self, call: SpanRef<Tool>, end: &Members) {
        let thread = if end.parse("tool") == Some(Name::from("spawn_agent")) {
            end.parse("receiver_thread_ids").and_then(|mut ids: Vec<String>| ids.pop())
        } else if end.parse("kind") == Some(Name::from("started")) {
            end.parse("agent_thread_id")
        } else {
            end.parse("new_thread_id")
        };
        self.by_thread.extend(thread.map(|thread| (thread, call)));
    }

    /// The call that started `subagent`. Sub-agents must ask in order of age.
    pub(super) fn take(&mut self, subagent: Rollout<'_>) -> Option<SpanRef<Tool>> {
        let by_path =
            subagent.origin().agent_path.as_ref().and_then(|path| self.by_path.get_mut(path)?.pop_front());
        self.by_thread.remove(subagent.thread_id).or(by_path)
    }

    pub(super) fn is_empty(&self) -> bool {
        self.by_thread.is_empty() && self.by_path.values().all(VecDeque::is_empty)
    }
}
