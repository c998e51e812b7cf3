//! Prices in the form that github.com/pydantic/genai-prices publishes.

use serde::Deserialize;
use serde_json::{Map, Value};

use super::row::{Change, Row, Variant, When, time_of_day};
use super::table::Table;
use super::tariff::{Item, Price, Tariff};
use crate::model::Timestamp;

/// Each field of `prices` that we can count, with what brings it to the item's unit.
const FIELDS: [(&str, Item, f64); 8] = [
    ("input_mtok", Item::Input, 1.0),
    ("cache_read_mtok", Item::CacheRead, 1.0),
    ("cache_write_mtok", Item::CacheWrite, 1.0),
    ("cache_write_1h_mtok", Item::CacheWrite1h, 1.0),
    ("output_mtok", Item::Output, 1.0),
    ("output_reasoning_mtok", Item::Reasoning, 1.0),
    ("requests_kcount", Item::Request, 1e-3),
    ("web_searches_kcount", Item::WebSearch, 1e-3),
];

/// The conditions of a variant that a history can record.
const TERMS: [&str; 4] = ["speed", "service_tier", "processing", "inference_geo"];

#[derive(Deserialize)]
struct Tiered {
    base: f64,
    tiers: Vec<Tier>,
}

#[derive(Deserialize)]
struct Tier {
    start: u64,
    price: f64,
}

/// Only our own rows have `weekdays`, or both a date and hours.
#[derive(Deserialize)]
struct Constraint {
    start_date: Option<String>,
    start_time: Option<String>,
    end_time: Option<String>,
    weekdays: Option<Vec<u8>>,
}

/// The providers of a published file: its whole, or a member beside `units`. `None` for any other JSON.
pub(super) fn providers(file: &Value) -> Option<&[Value]> {
    let providers = file.get("providers").unwrap_or(file).as_array()?;
    if providers.iter().any(|provider| provider["models"].is_array()) { Some(providers) } else { None }
}

pub(super) fn read_file(providers: &[Value]) -> Table {
    let mut table = Table::default();
    for provider in providers {
        for model in list(&provider["models"]) {
            let Some(id) = model["id"].as_str() else { continue };
            let mut names = vec![id];
            add_names(&model["match"], &mut names);
            table.add(provider["id"].as_str().unwrap_or_default(), &names, read_row(model));
        }
    }
    table
}

/// Each text is taken as a whole name, since a beginning also fits free, local, faster and newer models.
fn add_names<'a>(clause: &'a Value, names: &mut Vec<&'a str>) {
    for kind in ["equals", "starts_with", "ends_with", "contains"] {
        names.extend(clause[kind].as_str());
    }
    for inner in list(&clause["or"]).iter().chain(list(&clause["and"])) {
        add_names(inner, names);
    }
}

pub(super) fn read_row(model: &Value) -> Result<Row, String> {
    let mut row = Row::default();
    match &model["prices"] {
        Value::Array(periods) => {
            for period in periods {
                row.periods.push((read_when(&period["constraint"])?, read_tariff(&period["prices"])?));
            }
        }
        Value::Null => {}
        prices => row.periods.push((When::default(), read_tariff(prices)?)),
    }
    for variant in list(&model["price_variants"]) {
        let Some(term) = variant["when"].as_object().and_then(only_term) else { continue };
        // Only our own rows have a `factor`.
        let change = match variant["factor"].as_f64() {
            Some(factor) => Change::Factor(factor),
            None => Change::Prices(read_tariff(&variant["prices"])?),
        };
        row.variants.push(Variant {
            term: term.to_owned(),
            when: read_when(&variant["constraint"])?,
            change,
        });
    }
    Ok(row)
}

fn only_term(conditions: &Map<String, Value>) -> Option<&str> {
    let (name, term) = conditions.iter().next()?;
    if conditions.len() == 1 && TERMS.contains(&name.as_str()) { term.as_str() } else { None }
}

fn read_tariff(fields: &Value) -> Result<Tariff, String> {
    if !fields.is_object() {
        return Err("`prices` is not an object".to_owned());
    }
    let mut prices = Vec::new();
    for (name, item, scale) in FIELDS {
        let value = &fields[name];
        if let Some(amount) = value.as_f64() {
            prices.push(Price::new(item, 0, amount, scale)?);
        } else if !value.is_null() {
            let tiered = Tiered::deserialize(value).map_err(|_| format!("`{name}` is not a price"))?;
            prices.push(Price::new(item, 0, tiered.base, scale)?);
            for tier in tiered.tiers {
                prices.push(Price::new(item, tier.start, tier.price, scale)?);
            }
        }
    }
    Ok(Tariff::new(prices))
}

fn read_when(constraint: &Value) -> Result<When, String> {
    if constraint.is_null() {
        return Ok(When::default());
    }
    let constraint = Constraint::deserialize(constraint).map_err(|error| format!("`constraint`: {error}"))?;
    let mut when = When { weekdays: constraint.weekdays, ..When::default() };
    if let Some(date) = constraint.start_date {
        let midnight = Timestamp::parse(&format!("{date}T00:00:00Z"));
        when.from = Some(midnight.ok_or_else(|| format!("`{date}` is not a date"))?);
    }
    if let (Some(start), Some(end)) = (constraint.start_time, constraint.end_time) {
        when.hours = Some((time_of_day(&start)?, time_of_day(&end)?));
    }
    if when == When::default() {
        return Err("a `constraint` has neither a date nor hours".to_owned());
    }
    Ok(when)
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}
