//! Prices in the form that github.com/BerriAI/litellm publishes: `model_prices_and_context_window.json`.

use rustc_hash::FxHashMap;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::provider;
use super::row::{Change, Row, Variant, When, time_of_day};
use super::table::Table;
use super::tariff::{Item, MILLION, Price, Tariff};
use crate::model::Timestamp;

/// How the name of a price begins, with what brings it to the item's unit. A threshold and a tier may follow,
/// as in `input_cost_per_token_above_272k_tokens_priority`.
const FIELDS: [(&str, Item, f64); 7] = [
    ("input_cost_per_token", Item::Input, MILLION),
    ("cache_read_input_token_cost", Item::CacheRead, MILLION),
    ("cache_creation_input_token_cost_above_1hr", Item::CacheWrite1h, MILLION),
    ("cache_creation_input_token_cost", Item::CacheWrite, MILLION),
    ("output_cost_per_token", Item::Output, MILLION),
    ("output_cost_per_reasoning_token", Item::Reasoning, MILLION),
    ("input_cost_per_request", Item::Request, 1.0),
];

/// How the name of a price ends, and the term that this stands for.
const TIERS: [(&str, &str); 4] =
    [("_priority", "priority"), ("_flex", "flex"), ("_batches", "batch"), ("_ultrafast", "ultrafast")];

/// Whether one of its rows shows a file to be litellm's.
pub(super) fn is_row(row: &Value) -> bool {
    ["litellm_provider", "input_cost_per_token"].iter().any(|field| row.get(field).is_some())
}

pub(super) fn read_file(file: &Map<String, Value>) -> Table {
    let mut aliases: FxHashMap<&str, Vec<&str>> = FxHashMap::default();
    for (name, model) in file {
        if let Some(original) = model["alias_of"].as_str() {
            aliases.entry(original).or_default().push(name);
        }
    }
    let mut table = Table::default();
    for (name, model) in file {
        let is_for_text =
            model["mode"].as_str().is_none_or(|it| matches!(it, "chat" | "responses" | "completion"));
        if !is_for_text {
            continue;
        }
        let listed_by = model["litellm_provider"].as_str().unwrap_or_default();
        let mut names = vec![without_provider(name, listed_by)];
        for alias in aliases.get(name.as_str()).into_iter().flatten() {
            names.push(without_provider(alias, listed_by));
        }
        table.add(listed_by, &names, read_row(model));
    }
    table
}

fn without_provider<'a>(name: &'a str, listed_by: &str) -> &'a str {
    match name.split_once('/') {
        Some((prefix, rest)) if provider::id(prefix) == provider::id(listed_by) => rest,
        _ => name,
    }
}

pub(super) fn read_row(model: &Value) -> Result<Row, String> {
    let standard = read_standard(model)?;
    let with = |changes: &Value| -> Result<Tariff, String> {
        Ok(Tariff::new([standard.clone(), read_prices(changes, "", 0)?].concat()))
    };
    let mut row = Row::default();
    row.periods.push((When::default(), Tariff::new(standard.clone())));
    for when in off_peak_times(&model["off_peak_pricing"])? {
        row.periods.push((when, with(&model["off_peak_pricing"])?));
    }
    for change in model["scheduled_pricing"].as_array().into_iter().flatten() {
        let from = change["effective_at"].as_str().and_then(Timestamp::parse);
        let from = from.ok_or("`effective_at` is not a time")?;
        row.periods.push((When { from: Some(from), ..When::default() }, with(change)?));
    }

    let mut add = |term: &str, change| {
        row.variants.push(Variant { term: term.to_owned(), when: When::default(), change })
    };
    for (ending, term) in TIERS {
        let prices = read_prices(model, ending, 0)?;
        if !prices.is_empty() {
            add(term, Change::Prices(Tariff::new(prices)));
        }
    }
    for (term, value) in members(&model["provider_specific_entry"]) {
        if let Some(factor) = value.as_f64() {
            add(term, Change::Factor(factor));
        }
    }
    for (name, value) in members(model) {
        if let Some(region) = name.strip_prefix("regional_processing_uplift_multiplier_")
            && let Some(factor) = value.as_f64()
        {
            add(region, Change::Factor(factor));
        }
    }
    Ok(row)
}

fn read_standard(model: &Value) -> Result<Vec<Price>, String> {
    let mut prices = read_prices(model, "", 0)?;
    for tier in model["tiered_pricing"].as_array().into_iter().flatten() {
        let above = tier["range"][0].as_f64().ok_or("a tier has no `range`")?;
        prices.extend(read_prices(tier, "", above as u64)?);
    }
    if let Some(amount) = model["search_context_cost_per_query"]["search_context_size_medium"].as_f64() {
        prices.push(Price::new(Item::WebSearch, 0, amount, 1.0)?);
    }
    Ok(prices)
}

/// The prices whose names have this `ending`. Those that name no threshold get `above`.
fn read_prices(fields: &Value, ending: &str, above: u64) -> Result<Vec<Price>, String> {
    let mut prices = Vec::new();
    for (name, value) in members(fields) {
        let Some((item, threshold, scale)) = name.strip_suffix(ending).and_then(read_name) else { continue };
        let amount = Option::<f64>::deserialize(value).map_err(|_| format!("`{name}` is not a number"))?;
        let Some(amount) = amount else { continue };
        // These say that there is no charge of its own, and so must follow the whole in every tier.
        let is_part_of_whole = match item {
            Item::CacheWrite => amount == 0.0,
            Item::Reasoning => *value == fields["output_cost_per_token"],
            _ => false,
        };
        if !is_part_of_whole {
            prices.push(Price::new(item, threshold.unwrap_or(above), amount, scale)?);
        }
    }
    Ok(prices)
}

/// The item, the threshold and the scale.
fn read_name(name: &str) -> Option<(Item, Option<u64>, f64)> {
    let &(start, item, scale) = FIELDS.iter().find(|(start, ..)| name.starts_with(start))?;
    if name == start {
        return Some((item, None, scale));
    }
    let thousands: u64 =
        name[start.len()..].strip_prefix("_above_")?.strip_suffix("k_tokens")?.parse().ok()?;
    Some((item, Some(thousands.checked_mul(1000)?), scale))
}

fn off_peak_times(off_peak: &Value) -> Result<Vec<When>, String> {
    let mut times = Vec::new();
    for window in std::iter::once(off_peak).chain(off_peak["windows"].as_array().into_iter().flatten()) {
        let weekdays =
            Option::deserialize(&window["weekdays"]).map_err(|error| format!("`weekdays`: {error}"))?;
        let ranges = match &window["hours_utc"] {
            Value::Array(ranges) => ranges.as_slice(),
            Value::Null => &[],
            range => std::slice::from_ref(range),
        };
        for range in ranges {
            let (start, end) =
                range.as_str().and_then(|range| range.split_once('-')).ok_or("`hours_utc` is not a range")?;
            let hours = Some((time_of_day(start)?, time_of_day(end)?));
            times.push(When { from: None, hours, weekdays: Option::clone(&weekdays) });
        }
    }
    Ok(times)
}

fn members(object: &Value) -> impl Iterator<Item = (&String, &Value)> {
    object.as_object().into_iter().flatten()
}
