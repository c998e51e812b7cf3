//! Which messages the model still sees, as rewinds, removals and compactions change that.

use std::ops::Range;

use rustc_hash::FxHashMap;
use sessum_core::builder::{Mark, SpanRef};
use sessum_core::model::{Event, Llm, Prompt};
use sessum_core::{Key, SessionBuilder};

/// The messages of one thread, by the keys of their ids.
pub(super) struct Context {
    messages: FxHashMap<Key, Entry>,
    /// Those of the current file, in order. A copy of a file repeats its rewinds, which must not reach the
    /// messages that only other files have.
    order: Vec<Key>,
    /// The `user` messages that began an exchange, each with the point before it.
    exchanges: Vec<(Key, Mark)>,
    /// The point after the directory listing, which no compaction replaces.
    start: Mark,
}

struct Entry {
    reported: Reported,
    is_in_order: bool,
    /// Whether it is out of the context, and why.
    fate: Option<Fate>,
}

#[derive(Clone, Copy, PartialEq)]
enum Fate {
    Abandoned,
    Compacted,
}

/// What a message became.
#[derive(Clone, Copy)]
pub(super) enum Reported {
    Prompt(SpanRef<Prompt>),
    Call(SpanRef<Llm>),
    Event(SpanRef<Event>),
    Nothing,
}

impl Context {
    pub(super) fn new(start: Mark) -> Self {
        Self { messages: FxHashMap::default(), order: Vec::new(), exchanges: Vec::new(), start }
    }

    pub(super) fn begin_file(&mut self) {
        self.take_out(0..self.order.len());
    }

    /// What became of the message `id`, if it has been seen. It is then in the context again.
    pub(super) fn revisit(&mut self, id: Key) -> Option<Reported> {
        let entry = self.messages.get_mut(&id)?;
        if !std::mem::replace(&mut entry.is_in_order, true) {
            self.order.push(id);
        }
        Some(entry.reported)
    }

    pub(super) fn add(&mut self, id: Key, reported: Reported) {
        self.messages.insert(id, Entry { reported, is_in_order: true, fate: None });
        self.order.push(id);
    }

    pub(super) fn add_exchange(&mut self, id: Key, before: Mark) {
        self.exchanges.push((id, before));
    }

    /// The directory listing ends at `mark`.
    pub(super) fn start_at(&mut self, mark: Mark) {
        if self.exchanges.is_empty() {
            self.start = mark;
        }
    }

    /// Abandons the message `id` and all later ones; all, if it is unknown.
    pub(super) fn rewind(&mut self, id: Key, session: &mut SessionBuilder<'_>) {
        let taken = self.take_out(self.index_of(id)..self.order.len());
        self.remove(&taken, session);
    }

    /// Abandons messages, unless a compaction has taken them out: a copy of a file repeats its removals.
    pub(super) fn remove(&mut self, ids: &[Key], session: &mut SessionBuilder<'_>) {
        for id in ids {
            let Some(entry) = self.messages.get_mut(id).filter(|entry| entry.fate.is_none()) else {
                continue;
            };
            entry.fate = Some(Fate::Abandoned);
            match entry.reported {
                Reported::Prompt(span) => _ = session.edit(span).abandoned(true),
                Reported::Call(span) => _ = session.edit(span).abandoned(true),
                Reported::Event(span) => _ = session.edit(span).abandoned(true),
                Reported::Nothing => {}
            }
        }
    }

    /// Takes out the messages before the summary `id`, and returns their spans but for the last `kept`
    /// exchanges, which were written again. `end` is the point before the summary.
    pub(super) fn compact(&mut self, id: Key, kept: usize, end: Mark) -> Range<Mark> {
        for id in self.take_out(0..self.index_of(id)) {
            self.messages.entry(id).and_modify(|entry| entry.fate = entry.fate.or(Some(Fate::Compacted)));
        }
        self.exchanges
            .retain(|(id, _)| self.messages.get(id).is_some_and(|it| it.fate != Some(Fate::Abandoned)));
        self.exchanges.drain(..self.exchanges.len().saturating_sub(kept));
        self.start..self.exchanges.first().map_or(end, |&(_, before)| before)
    }

    fn index_of(&self, id: Key) -> usize {
        self.order.iter().rposition(|&known| known == id).unwrap_or(0)
    }

    fn take_out(&mut self, range: Range<usize>) -> Vec<Key> {
        let taken: Vec<_> = self.order.drain(range).collect();
        for id in &taken {
            self.messages.entry(*id).and_modify(|entry| entry.is_in_order = false);
        }
        taken
    }
}
