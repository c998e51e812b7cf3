//! Finding what has been reported. The maps here are filled only for an adapter that asks.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{SessionBuilder, SpanMut, SpanRef};
use crate::key::{Key, KeyPart};
use crate::model::{Agent, Category, Llm, Outcome, SpanKind, Tool, Usage};

/// Each is by thread and key.
#[derive(Default)]
pub(super) struct Lookup {
    calls: FxHashMap<(usize, Key), usize>,
    records: FxHashSet<(usize, Key)>,
    tools: FxHashMap<(usize, Key), usize>,
    /// How many entries have been searched for `tools`.
    searched: usize,
}

/// A tool call as it stands so far.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct ReportedTool<'b> {
    /// For [`SessionBuilder::edit`].
    pub span: SpanRef<Tool>,
    /// The model call that asked for it.
    pub asked_by: SpanRef<Llm>,
    /// The tool, as the harness names it.
    pub name: &'b str,
    /// What the tool does.
    pub category: Category,
    /// `unanswered` until it has a result.
    pub outcome: Outcome,
}

impl<'a> SessionBuilder<'a> {
    /// The current thread's model call with the key `key`, which is reported by its first mention: for a reply
    /// that is written as several records. Without a key it is always a new call.
    pub fn llm_for(&mut self, key: impl Into<Option<Key>>) -> SpanMut<'_, 'a, Llm> {
        let Some(key) = key.into() else { return self.llm() };
        let next = self.entries.len();
        let index = *self.lookup.calls.entry((self.position.thread, key)).or_insert(next);
        if index == next { self.llm().key(key) } else { SpanMut::new(self, index) }
    }

    /// The call that [`llm_for`](Self::llm_for) would return to, if there is one yet.
    pub fn find_llm(&self, key: Key) -> Option<SpanRef<Llm>> {
        self.lookup.calls.get(&(self.position.thread, key)).copied().map(SpanRef::at)
    }

    /// The model call that the current thread reported last.
    pub fn latest_llm(&self) -> Option<SpanRef<Llm>> {
        self.threads[self.position.thread].latest_call.map(SpanRef::at)
    }

    /// Whether this was asked about `key` before in the current thread. If so, the record is
    /// [counted](Self::count_repeats) as a repeat, and the adapter leaves it out.
    pub fn is_repeat(&mut self, key: impl Into<Option<Key>>) -> bool {
        let is_repeat =
            key.into().is_some_and(|key| !self.lookup.records.insert((self.position.thread, key)));
        if is_repeat {
            self.count_repeats(1);
        }
        is_repeat
    }

    /// The current thread's latest tool call with the id `call_id`, answered or not.
    pub fn tool(&mut self, call_id: impl KeyPart) -> Option<ReportedTool<'_>> {
        for (index, entry) in self.entries.iter().enumerate().skip(self.lookup.searched) {
            if let SpanKind::Tool(Tool { call_id: Some(id), .. }) = &entry.span.kind
                && entry.asked_by.is_some()
            {
                self.lookup.tools.insert((entry.thread, Key::new(id)), index);
            }
        }
        self.lookup.searched = self.entries.len();
        let index = *self.lookup.tools.get(&(self.position.thread, Key::new(call_id)))?;
        self.reported_tool(SpanRef::at(index))
    }

    /// The same by its handle. `None` for a result that has no call yet.
    pub fn reported_tool(&self, span: SpanRef<Tool>) -> Option<ReportedTool<'_>> {
        let entry = &self.entries[span.index];
        let SpanKind::Tool(tool) = &entry.span.kind else { return None };
        Some(ReportedTool {
            span,
            asked_by: SpanRef::at(entry.asked_by?),
            name: &tool.name,
            category: tool.category,
            outcome: tool.outcome,
        })
    }

    /// The usage that a model call has been given so far.
    pub fn reported_usage(&self, call: SpanRef<Llm>) -> Option<Usage> {
        match &self.entries[call.index].span.kind {
            SpanKind::Llm(call) => call.usage,
            _ => None,
        }
    }

    /// The sub-agent's run that has been [entered](Self::enter); `None` on the main thread.
    pub fn thread(&self) -> Option<SpanRef<Agent>> {
        self.threads[self.position.thread].agent.map(SpanRef::at)
    }
}
