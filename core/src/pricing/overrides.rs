//! The user's own rows of prices.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::{Map, Value, json};

use super::PricesError;
use super::name::{Name, canonical_model, tidy};
use super::tariff::{Item, Rates};

const RATES: [(&str, Item); 6] = [
    ("input", Item::Input),
    ("output", Item::Output),
    ("cache_read", Item::CacheRead),
    ("cache_write", Item::CacheWrite),
    ("cache_write_1h", Item::CacheWrite1h),
    ("web_search", Item::WebSearch),
];
const ALIAS: &str = "as";
const FACTORS: &str = "factors";

/// By the model's [tidied](tidy) name.
#[derive(Debug, Default)]
pub(super) struct Overrides(BTreeMap<String, Arc<Override>>);

#[derive(Debug, Default)]
pub(super) struct Override {
    /// As the file has it.
    pub(super) name: String,
    canonical: String,
    /// The model whose prices it takes, under its own.
    pub(super) alias_of: Option<String>,
    rates: Rates,
    /// How many times as much tokens cost on each term, in lower case.
    factors: BTreeMap<String, f64>,
    is_used: AtomicBool,
}

/// Whether it has a field that only the user's own rows have.
pub(super) fn is_row(row: &Value) -> bool {
    fields().any(|field| row.get(field).is_some())
}

fn fields() -> impl Iterator<Item = &'static str> {
    RATES.into_iter().map(|(name, _)| name).chain([FACTORS, ALIAS])
}

impl Overrides {
    pub(super) fn parse(rows: &Map<String, Value>) -> Result<Self, PricesError> {
        let mut overrides = BTreeMap::new();
        for (model, row) in rows {
            let fault = |cause| PricesError::Row { model: model.clone(), cause };
            let row = Override::parse(model, row).map_err(fault)?;
            if overrides.insert(tidy(model), Arc::new(row)).is_some() {
                return Err(fault("another row has the same name".to_owned()));
            }
        }
        Ok(Self(overrides))
    }

    pub(super) fn rows(&self) -> impl Iterator<Item = &Override> {
        self.0.values().map(Arc::as_ref)
    }

    /// Text that differs whenever the prices do.
    pub(super) fn fingerprint(&self) -> String {
        let mut text = String::new();
        for (name, row) in &self.0 {
            let rates = RATES.map(|(_, item)| row.rates[item]);
            text += &json!([name, rates, row.factors, row.alias_of]).to_string();
        }
        text
    }

    /// The row for `provider/model`, else for the name as spelled, else for the plainest other spelling of it.
    pub(super) fn find(&self, provider: Option<&str>, name: &Name) -> Option<&Arc<Override>> {
        let provider = provider.map(tidy);
        if let Some(provider) = &provider
            && let Some(row) = self.0.get(&format!("{provider}/{}", name.spelling))
        {
            return Some(row);
        }
        if let Some(row) = self.0.get(&name.spelling) {
            return Some(row);
        }
        // A row that names a provider is for that provider alone.
        let applies =
            |row: &str| !row.contains('/') || provider.as_ref().is_none_or(|it| row.starts_with(it));
        for spelling in std::iter::once(&name.spelling).chain(&name.keys) {
            let canonical = canonical_model(spelling);
            let same_model = self.0.iter().filter(|(name, row)| applies(name) && row.canonical == canonical);
            if let Some((_, row)) = same_model.min_by_key(|(name, _)| name.len()) {
                return Some(row);
            }
        }
        None
    }
}

impl Override {
    fn parse(name: &str, row: &Value) -> Result<Self, String> {
        let given = row.as_object().filter(|given| !given.is_empty());
        let mut parsed = Self { name: name.to_owned(), canonical: canonical_model(name), ..Self::default() };
        for (field, value) in given.ok_or("expected prices, such as {\"input\": 1, \"output\": 2}")? {
            if let Some(&(_, item)) = RATES.iter().find(|(known, _)| known == field) {
                parsed.rates[item] = Some(amount(field, value)?);
            } else if field == ALIAS {
                parsed.alias_of = Some(value.as_str().ok_or("`as` is not the name of a model")?.to_owned());
            } else if field == FACTORS {
                for (term, factor) in
                    value.as_object().ok_or("`factors` is not an object, such as {\"fast\": 2}")?
                {
                    parsed.factors.insert(term.to_lowercase(), amount(term, factor)?);
                }
            } else {
                let known = fields().collect::<Vec<_>>().join(", ");
                return Err(format!("unknown field `{field}`. There are: {known}"));
            }
        }
        Ok(parsed)
    }

    pub(super) fn changes_a_price(&self) -> bool {
        self.rates != Rates::default() || !self.factors.is_empty()
    }

    pub(super) fn factor(&self, term: &str) -> Option<f64> {
        self.factors.get(term).copied()
    }

    pub(super) fn mark_used(&self) {
        self.is_used.store(true, Ordering::Relaxed);
    }

    pub(super) fn is_used(&self) -> bool {
        self.is_used.load(Ordering::Relaxed)
    }

    /// A kind of token that costs as its [whole](Item::whole) in `listed` follows the user's rate for that.
    pub(super) fn lay_over(&self, listed: Rates) -> Rates {
        let (listed, mut rates) = (listed.filled(), listed);
        for item in Item::TOKENS {
            if item.whole().is_some_and(|whole| listed[item] == listed[whole]) {
                rates[item] = None;
            }
        }
        for (_, item) in RATES {
            rates[item] = self.rates[item].or(rates[item]);
        }
        if self.rates[Item::Output].is_some() {
            rates[Item::Reasoning] = None;
        }
        rates
    }
}

fn amount(name: &str, value: &Value) -> Result<f64, String> {
    match value.as_f64() {
        Some(amount) if amount < 0.0 => Err(format!("`{name}` is negative")),
        Some(amount) => Ok(amount),
        None => Err(format!("`{name}` is not a number")),
    }
}
