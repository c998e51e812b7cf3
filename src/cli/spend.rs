//! Tokens and cost, as `list`, `usage` and the overview show them.

use std::collections::BTreeSet;

use sessum_core::model::{Spend, Usd};
use sessum_formats::figures::total_tokens;

use crate::cli::csv::Field;
use crate::cli::terminal::{counted, dollars, grouped, say};

/// What a table shows for a figure that is not known.
pub(crate) const UNKNOWN: &str = "-";

const NOT_RECORDED: &str = "not recorded";

/// Models without a price that are named.
const NAMED_MODELS: usize = 5;

/// The CSV columns of [`csv_fields`].
pub(crate) const CSV_HEADER: [&str; 9] = [
    "llm_calls",
    "fresh_input_tokens",
    "cache_read_tokens",
    "cache_write_tokens",
    "output_tokens",
    "reasoning_tokens",
    "cache_write_1h_tokens",
    "cost_usd",
    "unpriced_calls",
];

pub(crate) fn csv_fields(spend: &Spend) -> [Field; 9] {
    let usage = spend.usage.unwrap_or_default();
    [
        Field::value(Some(spend.llm_calls)),
        Field::value(usage.fresh_input),
        Field::value(usage.cache_read),
        Field::value(usage.cache_write),
        Field::value(usage.output),
        Field::value(usage.reasoning),
        Field::value(usage.cache_write_1h),
        Field::value(spend.cost_usd.map(Usd::as_dollars)),
        Field::value(Some(spend.unpriced_calls)),
    ]
}

pub(crate) fn count_cell(count: Option<u64>) -> String {
    count.map_or_else(|| UNKNOWN.to_owned(), grouped)
}

/// Here and for a cost, a sum that lacks some calls is marked as a lower bound.
pub(crate) fn tokens_cell(spend: &Spend) -> String {
    if spend.lacks_tokens() {
        return NOT_RECORDED.to_owned();
    }
    total_tokens(spend, grouped).unwrap_or_else(|| UNKNOWN.to_owned())
}

pub(crate) fn cost_cell(spend: &Spend) -> String {
    match (spend.cost_usd, spend.unpriced_calls) {
        (Some(cost), _) if spend.is_cost_partial() => format!("≥{}", dollars(cost)),
        (Some(cost), _) => dollars(cost),
        (None, 0) if spend.lacks_tokens() => NOT_RECORDED.to_owned(),
        (None, 0) => UNKNOWN.to_owned(),
        (None, _) => "no price".to_owned(),
    }
}

/// Says on standard error where the costs came from, and what they lack.
pub(crate) fn explain_costs(total: &Spend, price_table: &str, unpriced_models: &BTreeSet<String>) {
    if total.cost_usd.is_some() {
        say(&format!("costs are the harness's own, or else list prices from {price_table}"));
    }
    if total.unpriced_calls > 0 {
        let mut names: Vec<_> = unpriced_models.iter().map(String::as_str).take(NAMED_MODELS).collect();
        if unpriced_models.len() > NAMED_MODELS {
            names.push("others");
        }
        let advice = match names.is_empty() {
            true => "the histories name no model".to_owned(),
            false => format!("--prices can give one for {}", names.join(", ")),
        };
        say(&format!("{} without a price: {advice}", counted(total.unpriced_calls, "call")));
    }
}

/// Says on standard error which tokens the totals lack.
pub(crate) fn explain_tokens<'a>(total: &Spend, harnesses: impl Iterator<Item = &'a String>) {
    if total.calls_without_tokens > 0 {
        let harnesses = Vec::from_iter(harnesses.map(String::as_str).collect::<BTreeSet<_>>()).join(", ");
        let calls = counted(total.calls_without_tokens, "call");
        say(&format!("not recorded, so the totals are too low: the tokens of {calls} ({harnesses})"));
    }
}
