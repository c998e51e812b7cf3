//! The main thread and those of sub-agents, each known by its number.

use std::ops::{Index, IndexMut};

use rustc_hash::FxHashMap;
use sessum_core::builder::{Mark, SpanRef};
use sessum_core::model::{Agent, Prompt};
use sessum_core::{Key, SessionBuilder};

use super::call_ids::Heard;

pub(super) const MAIN: usize = 0;

pub(super) struct Threads {
    all: Vec<Thread>,
    by_id: FxHashMap<Key, usize>,
}

#[derive(Default)]
pub(super) struct Thread {
    pub(super) agent: Option<SpanRef<Agent>>,
    /// Of its id. The main thread has one only if it is a sub-agent whose session is absent.
    pub(super) key: Option<Key>,
    /// The digest of a sub-agent's task, once that has been read.
    pub(super) task: Option<Key>,
    pub(super) has_call: bool,
    pub(super) heard: Heard,
    /// That of a sub-agent's latest call.
    pub(super) model: Option<String>,
    /// The digest of its latest system prompt, and that prompt.
    pub(super) system_prompt: Option<(Key, SpanRef<Prompt>)>,
    /// Its records are the harness's own calls, and it has no `agent`.
    pub(super) is_warmup: bool,
    /// Whether its next reply is a copy of the one that started it.
    pub(super) awaits_copy: bool,
    /// Whether it has a compaction that the summary has not followed yet.
    pub(super) awaits_summary: bool,
    /// Where the spans begin that no compaction has replaced yet.
    pub(super) context_start: Option<Mark>,
    /// Whether the call that started it has been found.
    pub(super) is_linked: bool,
    /// Its type of agent, if its own files tell.
    pub(super) name: Option<String>,
}

impl Threads {
    pub(super) fn len(&self) -> usize {
        self.all.len()
    }

    pub(super) fn find(&self, id: &str) -> Option<usize> {
        self.by_id.get(&Key::new(id)).copied()
    }

    /// The sub-agent `id`, which is reported by its first mention.
    pub(super) fn open(&mut self, id: &str, session: &mut SessionBuilder<'_>) -> usize {
        self.find(id).unwrap_or_else(|| {
            let agent = Some(session.subagent(id).handle());
            self.add(id, Thread { agent, key: Some(Key::new(id)), ..Thread::default() })
        })
    }

    pub(super) fn open_warmup(&mut self, id: &str) -> usize {
        self.add(id, Thread { is_warmup: true, ..Thread::default() })
    }

    /// Makes the sub-agent `id` the main thread. Its records keep the keys that they would have in its session.
    pub(super) fn promote(&mut self, id: &str) {
        self.all[MAIN].key = Some(Key::new(id));
        self.by_id.insert(Key::new(id), MAIN);
    }

    fn add(&mut self, id: &str, thread: Thread) -> usize {
        self.by_id.insert(Key::new(id), self.all.len());
        self.all.push(thread);
        self.all.len() - 1
    }
}

impl Default for Threads {
    fn default() -> Self {
        Self { all: vec![Thread::default()], by_id: FxHashMap::default() }
    }
}

impl Index<usize> for Threads {
    type Output = Thread;

    fn index(&self, thread: usize) -> &Thread {
        &self.all[thread]
    }
}

impl IndexMut<usize> for Threads {
    fn index_mut(&mut self, thread: usize) -> &mut Thread {
        &mut self.all[thread]
    }
}
