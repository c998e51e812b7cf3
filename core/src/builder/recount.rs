//! A fork's total that leaves out the calls that it copied. Which those are is certain only once copies are settled.

use rustc_hash::FxHashSet;

use crate::model::{Session, SpanId, SpanKind, Usage, Usd};

/// What an aggregate was worked out from. `S` names a span.
pub(crate) struct Recount<S = SpanId> {
    pub(super) aggregate: S,
    pub(super) total: Usage,
    pub(super) total_cost: Option<Usd>,
    /// All that was taken from the total.
    pub(super) counted: Usage,
    pub(super) counted_cost: Usd,
    /// The thread's own calls among that.
    pub(super) calls: Vec<S>,
}

impl Recount<usize> {
    /// `ids` has the id of each of the builder's entries.
    pub(super) fn with_ids(self, ids: &[SpanId]) -> Recount {
        let Self { aggregate, total, total_cost, counted, counted_cost, calls } = self;
        let calls = calls.into_iter().map(|call| ids[call]).collect();
        Recount { aggregate: ids[aggregate], total, total_cost, counted, counted_cost, calls }
    }
}

impl Recount {
    /// Gives the aggregate back what was taken from it for calls that have proved to be copies.
    pub(crate) fn apply(&self, session: &mut Session) {
        let calls: FxHashSet<_> = self.calls.iter().collect();
        let (mut counted, mut counted_cost) = (self.counted, self.counted_cost);
        for span in session.spans.iter().filter(|span| span.inherited && calls.contains(&span.id)) {
            if let SpanKind::Llm(copy) = &span.kind {
                counted = counted.less(copy.usage.unwrap_or_default());
                counted_cost = counted_cost.less(copy.recorded_cost_usd.unwrap_or_default());
            }
        }
        if let Some(span) = session.spans.iter_mut().find(|span| span.id == self.aggregate)
            && let SpanKind::Llm(aggregate) = &mut span.kind
            && counted != self.counted
        {
            aggregate.usage = Some(self.total.beyond(&counted));
            if aggregate.recorded_cost_usd.is_some() {
                aggregate.recorded_cost_usd = self.total_cost.map(|cost| cost.less(counted_cost));
            }
        }
    }
}
