//! Token counts, and what a run's totals hold beyond its steps.

use sessum_core::SessionBuilder;
use sessum_core::model::{FindingCode, Timestamp, Usage, Usd};

use super::document::{FinalMetrics, Metrics, Trajectory};

const CACHE_WRITES: &[&str] =
    &["cache_creation_input_tokens", "cache_write_tokens", "cache_write_input_tokens", "cache_write"];
const TOTAL_CACHE_WRITES: &[&str] =
    &["total_cache_creation_input_tokens", "total_cache_write_input_tokens", "total_cache_write_tokens"];
const REASONING: &[&str] = &["reasoning_output_tokens", "reasoning_tokens", "thoughts_tokens"];

/// A difference in cost below this is the rounding of a sum.
const ROUNDING_DOLLARS: f64 = 1e-4;

/// What one run has been billed.
#[derive(Default)]
pub(super) struct Totals {
    steps: Sum,
    subagents: Sum,
    /// The totals of its last document, and the sum of those of all.
    last_total: Sum,
    all_totals: Sum,
    /// Whether some usage came without a cost, and so is priced from the list.
    lacks_costs: bool,
    /// The time of its latest step.
    pub(super) end: Option<Timestamp>,
}

#[derive(Clone, Copy, Default)]
struct Sum {
    usage: Usage,
    cost: Option<Usd>,
}

impl Metrics {
    pub(super) fn usage(&self) -> Usage {
        let cache_read = self.cached_tokens.or_else(|| self.extra.parse("cache_read_input_tokens"));
        let cache_write = self.extra.parse_any(CACHE_WRITES);
        let mut usage =
            Usage::with_cache_in_input(self.prompt_tokens, cache_read, cache_write, self.completion_tokens);
        usage.reasoning = self.extra.parse_any(REASONING);
        usage.cache_write_1h =
            self.extra.get("cache_creation").and_then(|it| it.member("ephemeral_1h_input_tokens"));
        usage
    }
}

impl Sum {
    fn add(&mut self, other: Self) {
        self.usage += other.usage;
        self.cost = Usd::sum_known(self.cost, other.cost);
    }

    fn covers(&self, other: &Self) -> bool {
        self.usage.total() >= other.usage.total()
    }
}

impl Totals {
    pub(super) fn add_step(&mut self, usage: Usage, cost: Option<Usd>) {
        self.lacks_costs |= usage.total() > 0 && cost.is_none_or(|cost| cost == Usd::ZERO);
        self.steps.add(Sum { usage, cost });
    }

    pub(super) fn add_subagent(&mut self, child: &Self) {
        self.subagents.add(child.steps);
        self.subagents.add(child.subagents);
        self.lacks_costs |= child.lacks_costs;
    }

    pub(super) fn add_stated(&mut self, totals: &FinalMetrics) {
        let cache_write = totals.extra.parse_any(TOTAL_CACHE_WRITES);
        let usage = Usage::with_cache_in_input(
            totals.total_prompt_tokens,
            totals.total_cached_tokens,
            cache_write,
            totals.total_completion_tokens,
        );
        self.last_total = Sum { usage, cost: totals.total_cost_usd };
        self.all_totals.add(self.last_total);
    }

    /// Reports what the totals have beyond the steps and the sub-agents, as one aggregate.
    ///
    /// Writers differ in whether a total includes the sub-agents and the documents before. It is taken to
    /// include them wherever it can, so that nothing is counted twice.
    pub(super) fn report_excess(&mut self, first: &Trajectory, session: &mut SessionBuilder<'_>) {
        let total = if self.last_total.covers(&self.steps) { self.last_total } else { self.all_totals };
        let mut counted = self.steps;
        counted.add(self.subagents);
        if self.steps.usage.total() == 0 && !total.covers(&self.subagents) {
            counted.usage = Usage::default();
        }
        let usage = total.usage.beyond(&counted.usage);
        let counted_dollars = counted.cost.map_or(0.0, Usd::as_dollars);
        let cost = match total.cost.map(|cost| cost.as_dollars() - counted_dollars) {
            // With costs for only some calls, the rest of the total is for calls that have a computed one.
            Some(dollars) if dollars >= ROUNDING_DOLLARS && !self.lacks_costs => Usd::from_dollars(dollars),
            _ => None,
        };
        if usage.total() > 0 || cost.is_some() {
            session.note(
                FindingCode::Inferred,
                "the totals exceed the steps, and the difference is an aggregate",
            );
            let call = session.llm().key(first.identity().with("totals")).aggregate().at(self.end);
            call.model(first.model()).usage(usage).recorded_cost(cost);
            self.lacks_costs |= cost.is_none();
            self.steps.add(Sum { usage, cost });
        }
    }
}
