//! Which call started which sub-agent.

use std::collections::{HashMap, VecDeque};

use serde::Deserialize;
use sessum_core::Text;
use sessum_core::builder::SpanRef;
use sessum_core::json::Members;
use sessum_core::model::Tool;

use crate::shared::members::member;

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
            Some(Spawned { agent_id: Some(id), .. }) => drop(self.by_thread.insert(id, call)),
            Some(Spawned { task_name: Some(path), .. }) => {
                self.by_path.entry(path).or_default().push_back(call)
            }
            _ => {}
        }
    }

    pub(super) fn read_end(&mut self, call: SpanRef<Tool>, end: &Members) {
        self.by_thread.extend(spawned_thread(end).map(|thread| (thread, call)));
    }

    /// The call that started the sub-agent with this id or path. Sub-agents must ask in order of age.
    pub(super) fn take(&mut self, thread_id: &str, path: Option<&str>) -> Option<SpanRef<Tool>> {
        let by_path = path.and_then(|path| self.by_path.get_mut(path)?.pop_front());
        self.by_thread.remove(thread_id).or(by_path)
    }

    pub(super) fn is_empty(&self) -> bool {
        self.by_thread.is_empty() && self.by_path.values().all(VecDeque::is_empty)
    }
}

fn spawned_thread(end: &Members) -> Option<String> {
    let is = |name, value: &str| member::<Text>(end, name).is_some_and(|it| it == value);
    if is("tool", "spawn_agent") {
        member::<Vec<String>>(end, "receiver_thread_ids")?.pop()
    } else {
        member(end, if is("kind", "started") { "agent_thread_id" } else { "new_thread_id" })
    }
}
