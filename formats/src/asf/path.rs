//! Where the next entry hangs: on the live branch, or on an abandoned one.

use std::collections::HashMap;

use sessum_core::model::{Replaced, Span, SpanId, SpanKind};

#[derive(Default)]
pub(super) struct Path {
    live: Vec<Step>,
    /// The abandoned entries since the last live prompt or call, and how many live ones come before them.
    branch: Option<(usize, Vec<Step>)>,
    is_on_branch: bool,
    /// The number of each span so far, from 1, and that of the current one.
    numbers: HashMap<SpanId, usize>,
    current: usize,
    /// The first span that a compaction on the live branch has replaced.
    first_replaced: Option<usize>,
}

struct Step {
    entry: usize,
    span: usize,
}

impl Path {
    /// Makes `span` the one that entries are written for, and returns whether that ends an abandoned branch.
    pub(super) fn enter(&mut self, span: &Span) -> bool {
        self.current += 1;
        self.numbers.insert(span.id, self.current);
        self.is_on_branch = span.abandoned;
        if span.abandoned {
            self.branch.get_or_insert((self.live.len(), Vec::new()));
            return false;
        }
        matches!(span.kind, SpanKind::Prompt(_) | SpanKind::Llm(_)) && self.branch.take().is_some()
    }

    /// Returns to the live branch, and says whether the newest entry is on another.
    pub(super) fn leave_branch(&mut self) -> bool {
        self.is_on_branch = false;
        let abandoned = self.branch.take().and_then(|(_, steps)| steps.last().map(|step| step.entry));
        abandoned > self.tip()
    }

    pub(super) fn push(&mut self, entry: usize) {
        let step = Step { entry, span: self.current };
        match &mut self.branch {
            Some((_, steps)) if self.is_on_branch => steps.push(step),
            _ => self.live.push(step),
        }
    }

    pub(super) fn tip(&self) -> Option<usize> {
        self.steps().next_back().map(|step| step.entry)
    }

    /// The entries before all that compactions have replaced, and the first one after. A compaction that
    /// does not say what it replaced has replaced everything.
    pub(super) fn compact(&mut self, replaced: Option<Replaced>) -> (Vec<usize>, Option<usize>) {
        let number = |id| self.numbers.get(&id).copied();
        let range = replaced.and_then(|replaced| number(replaced.first).zip(number(replaced.last)));
        let (first, last) = range.unwrap_or((0, self.current));
        let first = self.first_replaced.map_or(first, |earlier| earlier.min(first));
        if !self.is_on_branch {
            self.first_replaced = Some(first);
        }
        let before = self.steps().take_while(|step| step.span < first).map(|step| step.entry).collect();
        (before, self.steps().rev().take_while(|step| step.span > last).last().map(|step| step.entry))
    }

    fn steps(&self) -> impl DoubleEndedIterator<Item = &Step> {
        match &self.branch {
            Some((fork, steps)) if self.is_on_branch => self.live[..*fork].iter().chain(steps.as_slice()),
            _ => self.live.iter().chain([].as_slice()),
        }
    }
}
