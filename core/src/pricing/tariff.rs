//! A model's rates at one time, and the arithmetic of a call's cost.

use serde::{Deserialize, Serialize};

use crate::model::{Usage, Usd};

pub(super) const MILLION: f64 = 1e6;

/// US dollars for a million tokens of each kind. A kind without a rate cannot be priced.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Rates {
    pub(super) input: Option<f64>,
    pub(super) cache_read: Option<f64>,
    pub(super) cache_write: Option<f64>,
    pub(super) cache_write_1h: Option<f64>,
    pub(super) output: Option<f64>,
    pub(super) reasoning: Option<f64>,
    /// US dollars for each call, whatever its size.
    pub(super) request: f64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Tariff {
    pub(super) base: Rates,
    /// The rates for all tokens of a call with more input than the threshold, by rising threshold.
    pub(super) tiers: Vec<(u64, Rates)>,
}

impl Tariff {
    /// A total over many calls says nothing of their sizes, so it takes the base rates.
    pub(super) fn cost(&self, usage: &Usage, is_aggregate: bool) -> Option<Usd> {
        let tier = self.tiers.iter().rev().find(|(threshold, _)| !is_aggregate && usage.input() > *threshold);
        tier.map_or(&self.base, |(_, rates)| rates).cost(usage)
    }
}

impl Rates {
    fn cost(&self, usage: &Usage) -> Option<Usd> {
        let split = |whole: Option<u64>, part: Option<u64>| {
            let part = part.min(whole).unwrap_or(0);
            (whole.unwrap_or(0) - part, part)
        };
        let (short_writes, long_writes) = split(usage.cache_write, usage.cache_write_1h);
        let (answer, reasoning) = split(usage.output, usage.reasoning);
        let items = [
            (usage.fresh_input.unwrap_or(0), self.input),
            (usage.cache_read.unwrap_or(0), self.cache_read),
            (short_writes, self.cache_write),
            (long_writes, self.cache_write_1h),
            (answer, self.output),
            (reasoning, self.reasoning),
        ];
        let used = items.into_iter().filter(|&(tokens, _)| tokens > 0);
        let millionths: f64 = used.map(|(tokens, rate)| Some(tokens as f64 * rate?)).sum::<Option<f64>>()?;
        Usd::from_dollars(millionths / MILLION + self.request)
    }
}
