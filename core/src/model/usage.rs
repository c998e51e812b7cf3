//! Token counts.

use std::ops::AddAssign;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Counts stop here, so that they fit the signed integers of every warehouse.
pub(crate) const MAX_COUNT: u64 = i64::MAX as u64;

/// Tokens, in four counts that do not overlap, whatever the harness's own convention.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Usage {
    /// Input tokens that were neither read from the cache nor written to it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fresh_input: Option<u64>,
    /// Input tokens read from the cache.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cache_read: Option<u64>,
    /// Input tokens written to the cache.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cache_write: Option<u64>,
    /// Output tokens, reasoning included.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub output: Option<u64>,
    /// The part of `output` that was reasoning.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reasoning: Option<u64>,
    /// The part of `cache_write` that was written for one hour rather than five minutes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cache_write_1h: Option<u64>,
}

impl Usage {
    /// From a harness whose input count leaves the cache out.
    pub fn new(
        fresh_input: Option<u64>,
        cache_read: Option<u64>,
        cache_write: Option<u64>,
        output: Option<u64>,
    ) -> Self {
        Self { fresh_input, cache_read, cache_write, output, reasoning: None, cache_write_1h: None }
    }

    /// From a harness whose input count includes both cache counts. The rest is never below zero.
    pub fn with_cache_in_input(
        input: Option<u64>,
        cache_read: Option<u64>,
        cache_write: Option<u64>,
        output: Option<u64>,
    ) -> Self {
        let cached = cache_read.unwrap_or(0).saturating_add(cache_write.unwrap_or(0));
        Self::new(input.map(|input| input.saturating_sub(cached)), cache_read, cache_write, output)
    }

    /// All input tokens, cached or not.
    pub fn input(&self) -> u64 {
        [self.fresh_input, self.cache_read, self.cache_write]
            .into_iter()
            .flatten()
            .fold(0, u64::saturating_add)
    }

    /// All four counts together.
    pub fn total(&self) -> u64 {
        self.input().saturating_add(self.output.unwrap_or(0))
    }

    /// The sum of those usages that are known; unknown if neither is.
    pub fn sum_known(a: Option<Self>, b: Option<Self>) -> Option<Self> {
        a.into_iter().chain(b).reduce(|mut sum, more| {
            sum += more;
            sum
        })
    }

    /// What this total has beyond `counted`. The calls may not split their input as the total does, so the
    /// cache only takes a share of the input that is left.
    #[must_use]
    pub fn beyond(&self, counted: &Self) -> Self {
        let rest = self.less(*counted);
        let input = self.input().saturating_sub(counted.input());
        let cache_read = rest.cache_read.map(|read| read.min(input));
        let left = input - cache_read.unwrap_or(0);
        let cache_write = rest.cache_write.map(|written| written.min(left));
        let fresh_input = self.fresh_input.and(Some(left - cache_write.unwrap_or(0)));
        Self { fresh_input, cache_read, cache_write, ..rest }.bounded()
    }

    /// The same counts within the model's bounds: no part is larger than its whole.
    pub(crate) fn bounded(self) -> Self {
        let mut bounded = Self::default();
        bounded += self;
        bounded.reasoning = bounded.reasoning.map(|part| part.min(bounded.output.unwrap_or(part)));
        bounded.cache_write_1h =
            bounded.cache_write_1h.map(|part| part.min(bounded.cache_write.unwrap_or(part)));
        bounded
    }

    /// What is left of these counts without `part`, and never less than nothing.
    pub(crate) fn less(self, part: Self) -> Self {
        let less =
            |count: Option<u64>, part: Option<u64>| count.map(|it| it.saturating_sub(part.unwrap_or(0)));
        let rest = Self {
            fresh_input: less(self.fresh_input, part.fresh_input),
            cache_read: less(self.cache_read, part.cache_read),
            cache_write: less(self.cache_write, part.cache_write),
            output: less(self.output, part.output),
            reasoning: less(self.reasoning, part.reasoning),
            cache_write_1h: less(self.cache_write_1h, part.cache_write_1h),
        };
        rest.bounded()
    }
}

impl AddAssign for Usage {
    /// A count stays unknown only if it is unknown on both sides.
    fn add_assign(&mut self, other: Self) {
        let add = |sum: &mut Option<u64>, more: Option<u64>| {
            if let Some(more) = more {
                *sum = Some(sum.unwrap_or(0).saturating_add(more).min(MAX_COUNT));
            }
        };
        add(&mut self.fresh_input, other.fresh_input);
        add(&mut self.cache_read, other.cache_read);
        add(&mut self.cache_write, other.cache_write);
        add(&mut self.output, other.output);
        add(&mut self.reasoning, other.reasoning);
        add(&mut self.cache_write_1h, other.cache_write_1h);
    }
}
