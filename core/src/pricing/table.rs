//! The table of the `genai-prices` crate.
//!
//! The crate matches the name and decomposes the usage anew for every call, and does not show its rates.
//! Cost is linear in tokens within a tier, so a few questions give the rates, which then serve every call.

use std::time::{Duration, SystemTime};

use genai_prices::{Calculator, PriceCalculation, PriceRequest, UsageKey};

use super::common::Common;
use super::name;
use super::tariff::{MILLION, Rates, Tariff};
use crate::model::Usage;

/// The crate's version, which `Cargo.toml` pins.
pub(super) const VERSION: &str = "genai-prices 0.2.1";

/// Prices change at midnight UTC, and off-peak prices on the half hour.
pub(super) const DAY: u64 = 24 * 60 * 60;
const HALF_HOUR: u64 = 30 * 60;

/// More input than any threshold.
const LARGEST_INPUT: u64 = 1 << 24;

/// One model's row. Times are seconds since 1970.
#[derive(Debug)]
pub(super) struct Row {
    pub(super) provider: String,
    pub(super) name: String,
    common: Option<&'static Common>,
    /// `provider/model`, as the table names them.
    pub(super) id: String,
    /// The length of the periods within which its prices do not change.
    pub(super) period: u64,
}

impl Row {
    pub(super) fn find(provider: Option<&str>, model: &str, time: u64) -> Option<Self> {
        let Some(common) = Common::find(provider, model) else { return Self::look_up(provider, model, time) };
        let (provider, id) = (common.provider.clone(), common.id.clone());
        Some(Self { provider, name: model.to_owned(), common: Some(common), id, period: DAY })
    }

    /// The first use decodes the table.
    pub(super) fn look_up(provider: Option<&str>, model: &str, time: u64) -> Option<Self> {
        name::lookups(provider, model).into_iter().find_map(|(provider, name)| {
            let found = ask(provider.as_deref(), &name, &sample(1000), time)?;
            // A row without prices is a model whose price the table lacks, unless it says otherwise.
            if found.total_price == 0.0 && !found.model_id.contains("free") {
                return None;
            }
            let id = format!("{}/{}", found.provider_id, found.model_id);
            let row = Self { provider: found.provider_id, name, common: None, id, period: DAY };
            // Dated prices can only hide off-peak ones, so the first day shows whether there are any.
            let at = |time| row.ask(&sample(1000), time).map(|answer| answer.total_price);
            let midnight = at(0);
            let varies_by_hour =
                (1..DAY / HALF_HOUR).any(|half_hours| at(half_hours * HALF_HOUR) != midnight);
            Some(if varies_by_hour { Self { period: HALF_HOUR, ..row } } else { row })
        })
    }

    pub(super) fn tariff(&self, time: u64) -> Tariff {
        if let Some(known) = self.known_tariff(time) {
            return known.clone();
        }
        let mut tariff = Tariff { base: self.rates(1, time), tiers: Vec::new() };
        let top = self.rates(LARGEST_INPUT, time);
        let (mut low, mut rates) = (1, tariff.base);
        while rates != top {
            let mut high = LARGEST_INPUT;
            while high - low > 1 {
                let middle = low.midpoint(high);
                *(if self.rates(middle, time) == rates { &mut low } else { &mut high }) = middle;
            }
            rates = self.rates(high, time);
            tariff.tiers.push((low, rates));
            low = high;
        }
        tariff
    }

    /// Whether a tariff from another time gives this time's answers, at both ends of each of its tiers.
    pub(super) fn still_charges(&self, tariff: &Tariff, time: u64) -> bool {
        if let Some(known) = self.known_tariff(time) {
            return known == tariff;
        }
        let edges = tariff.tiers.iter().flat_map(|&(threshold, _)| [threshold, threshold + 1]);
        edges.chain([1000, LARGEST_INPUT]).map(sample).all(|usage| {
            let both = tariff.cost(&usage, false).zip(self.ask(&usage, time));
            both.is_some_and(|(ours, theirs)| (ours.as_dollars() - theirs.total_price).abs() < 1e-10)
        })
    }

    fn known_tariff(&self, time: u64) -> Option<&'static Tariff> {
        self.common?.tariff(time / DAY)
    }

    /// The rates for a call with this much input.
    fn rates(&self, input: u64, time: u64) -> Rates {
        let (all, million) = (Some(input), Some(MILLION as u64));
        let ask = |usage| self.ask(&usage, time);
        // The table's rates have far fewer decimals, so this removes only the noise of the division.
        let round = |rate: f64| (rate * 1e10).round() / 1e10;
        let input_rate = |answer: &PriceCalculation| round(answer.input_price * MILLION / input as f64);
        let output_rate = |answer: &PriceCalculation| round(answer.output_price);
        let fresh = ask(Usage::new(all, None, None, million));
        let read = ask(Usage { reasoning: million, ..Usage::new(None, all, None, million) });
        let written = Usage::new(None, None, all, None);
        Rates {
            input: fresh.as_ref().map(input_rate),
            cache_read: read.as_ref().map(input_rate),
            cache_write: ask(written).as_ref().map(input_rate),
            cache_write_1h: ask(Usage { cache_write_1h: all, ..written }).as_ref().map(input_rate),
            output: fresh.as_ref().map(output_rate),
            reasoning: read.as_ref().map(output_rate),
            request: fresh.map_or(0.0, |it| round(it.total_price - (it.input_price + it.output_price))),
        }
    }

    fn ask(&self, usage: &Usage, time: u64) -> Option<PriceCalculation> {
        ask(Some(&self.provider), &self.name, usage, time)
    }
}

/// A call with this much input, in which every kind of token has a different weight.
fn sample(input: u64) -> Usage {
    let (read, written) = (input / 3, input / 7);
    let usage = Usage::new(Some(input - read - written), Some(read), Some(written), Some(1009));
    Usage { cache_write_1h: Some(input / 23), reasoning: Some(311), ..usage }
}

pub(super) fn ask(provider: Option<&str>, name: &str, usage: &Usage, time: u64) -> Option<PriceCalculation> {
    let counts = [
        (UsageKey::INPUT_TOKENS, Some(usage.input())),
        (UsageKey::CACHE_READ_TOKENS, usage.cache_read),
        (UsageKey::CACHE_WRITE_TOKENS, usage.cache_write),
        (UsageKey::CACHE_WRITE_1H_TOKENS, usage.cache_write_1h),
        (UsageKey::OUTPUT_TOKENS, usage.output),
        (UsageKey::OUTPUT_REASONING_TOKENS, usage.reasoning),
    ];
    let usage = genai_prices::Usage::from(counts.map(|(key, count)| (key, count.unwrap_or(0) as f64)));
    let time = SystemTime::UNIX_EPOCH.checked_add(Duration::from_secs(time))?;
    let mut request = PriceRequest::new(name, &usage).with_timestamp(time);
    request.provider_id = provider;
    Calculator::bundled().calculate(&request).ok()
}
