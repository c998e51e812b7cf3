//! Putting entries under their parents, and their spans in that order.

use super::Entry;
use crate::key::Key;
use crate::model::{Agent, Span, SpanId, SpanKind, TraceId};

/// Up to so many spans are copied into their order, which is the faster way. More are never in two lists at once.
const MOST_COPIED: usize = 4096;

/// The spans of a session may keep room for so many times their number.
const MOST_SPARE: usize = 4;

/// Spans are large, so they are changed where they lie, and moved only at the end.
pub(super) struct Tree {
    entries: Vec<Entry>,
    /// For each entry, its place once it has one.
    places: Vec<Option<usize>>,
    /// For each place, its entry and the place of its parent.
    order: Vec<usize>,
    parents: Vec<Option<usize>>,
}

impl Tree {
    pub(super) fn new(mut entries: Vec<Entry>, roots: usize) -> Self {
        entries.reserve_exact(roots);
        let spans = entries.len() + roots;
        Self {
            entries,
            places: vec![None; spans],
            order: Vec::with_capacity(spans),
            parents: Vec::with_capacity(spans),
        }
    }

    pub(super) fn has(&self, index: usize) -> bool {
        self.places[index].is_some()
    }

    pub(super) fn entry(&mut self, index: usize) -> &mut Entry {
        &mut self.entries[index]
    }

    /// Begins a trace, and returns the entry of its root.
    pub(super) fn add_root(&mut self, key: Key) -> usize {
        let index = self.entries.len();
        self.entries.push(Entry::new(Span {
            id: span_id(key.with("root")),
            trace_id: TraceId(key.0),
            ..blank_root()
        }));
        self.place(index, None);
        index
    }

    /// Gives an entry the next place, under the entry `parent`, and returns that place.
    pub(super) fn add(&mut self, index: usize, parent: usize) -> usize {
        let Span { id, trace_id, abandoned, ended_at, .. } = self.entries[parent].span;
        let span = &mut self.entries[index].span;
        span.parent_id = Some(id);
        span.trace_id = trace_id;
        span.abandoned |= abandoned;
        if matches!(span.kind, SpanKind::Tool(_)) {
            span.started_at = span.started_at.or(ended_at);
        }
        // Clocks step back, and parallel results are stamped out of order.
        span.ended_at = span.ended_at.map(|end| end.max(span.started_at.unwrap_or(end)));
        self.place(index, self.places[parent])
    }

    fn place(&mut self, index: usize, parent: Option<usize>) -> usize {
        let place = self.parents.len();
        self.entries[index].span.seq = place as u64;
        self.places[index] = Some(place);
        self.order.push(index);
        self.parents.push(parent);
        place
    }

    /// The spans that have a place, in order, and the place of each one's parent.
    pub(super) fn into_spans(mut self) -> (Vec<Span>, Vec<Option<usize>>) {
        let parents = std::mem::take(&mut self.parents);
        (if self.order.len() <= MOST_COPIED { self.copy_in_order() } else { self.sort_in_place() }, parents)
    }

    fn copy_in_order(mut self) -> Vec<Span> {
        self.order
            .iter()
            .map(|&index| std::mem::replace(&mut self.entries[index].span, blank_root()))
            .collect()
    }

    fn sort_in_place(self) -> Vec<Span> {
        let Self { entries, mut places, mut order, .. } = self;
        // This keeps the entries' memory.
        let mut spans: Vec<_> = entries.into_iter().map(|entry| entry.span).collect();
        // Most spans only move up to let the roots by, so from the end the memory is gone through in order.
        for place in (0..order.len()).rev() {
            let index = order[place];
            let Ok([due, other]) = spans.get_disjoint_mut([index, place]) else { continue };
            std::mem::swap(due, other);
            places[index] = places[place];
            if let Some(place_of_other) = places[index] {
                order[place_of_other] = index;
            }
        }
        spans.truncate(order.len());
        // To give memory back can take a copy.
        if spans.capacity() > MOST_SPARE * spans.len() {
            spans.shrink_to_fit();
        }
        spans
    }
}

fn blank_root() -> Span {
    Span::blank(SpanKind::Agent(Agent { name: "main".into(), harness_thread_id: None }))
}

/// Zero is no id to OpenTelemetry.
pub(super) fn span_id(key: Key) -> SpanId {
    SpanId((key.0 as u64).max(1))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn copying_and_sorting_in_place_give_the_same_spans() {
        for seed in 0..200 {
            let tree = || {
                let mut random = fastrand::Rng::with_seed(seed);
                let mut indexes: Vec<_> = (0..random.usize(1..40)).collect();
                let entry = |&index: &usize| Entry::new(Span { id: SpanId(index as u64), ..blank_root() });
                let mut tree = Tree::new(indexes.iter().map(entry).collect(), 5);
                random.shuffle(&mut indexes);
                // Some entries get no place.
                indexes.truncate(indexes.len().saturating_sub(random.usize(..3)));
                for turn in indexes.chunks(8) {
                    let root = tree.add_root(Key::new(turn[0]));
                    for &index in turn {
                        tree.add(index, root);
                    }
                }
                tree
            };
            let sorted = tree().sort_in_place();
            assert!(sorted.iter().zip(0..).all(|(span, place)| span.seq == place));
            assert_eq!(sorted, tree().copy_in_order());
        }
    }
}
