//! What a model call cost at list prices, offline and at the call's date.

mod common;
mod name;
mod overrides;
mod table;
mod tariff;
#[cfg(test)]
mod tests;

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use rustc_hash::FxHashMap;

pub use self::name::canonical_model;
pub use self::overrides::PricesError;
use self::overrides::{Override, Overrides};
use self::table::Row;
use self::tariff::Tariff;
use crate::Key;
use crate::model::{Llm, Session, SpanKind, Timestamp, Usd};

/// When a call in a session without any time is taken to have been made: 2026-12-01T12:00:00Z, about the
/// date of the table. The clock would make the output differ from day to day.
const UNDATED_SECONDS: u64 = 1_796_126_400;

/// The prices of a run: the built-in table, and any of the user's own laid over it.
///
/// The table is decoded when the first call needs it. Clones share what has been looked up.
#[derive(Clone, Debug)]
pub struct Prices(Arc<Shared>);

#[derive(Debug)]
struct Shared {
    overrides: Overrides,
    user_json: Option<String>,
    version: String,
    /// By provider and name as recorded; `None` for a model without a price.
    models: Mutex<FxHashMap<Key, Option<Arc<Model>>>>,
}

impl Default for Prices {
    fn default() -> Self {
        Self::built_in()
    }
}

impl Prices {
    /// The table of the `genai-prices` crate alone.
    pub fn built_in() -> Self {
        Self::new(Overrides::default(), None)
    }

    /// The built-in table under a JSON object from model names to US dollars per million tokens.
    ///
    /// ```
    /// let json = r#"{"my-model": {"input": 1, "output": 2, "cache_read": 0.1, "cache_write": 1.25}}"#;
    /// assert!(sessum_core::pricing::Prices::with_overrides(json).is_ok());
    /// ```
    ///
    /// # Errors
    /// If it is not such an object, or has an unknown field or a negative price.
    pub fn with_overrides(json: &str) -> Result<Self, PricesError> {
        let overrides = Overrides::parse(json)?;
        let user_json = overrides.fingerprint().map(|_| json.to_owned());
        Ok(Self::new(overrides, user_json))
    }

    fn new(overrides: Overrides, user_json: Option<String>) -> Self {
        let version = match overrides.fingerprint() {
            Some(rows) => format!("{} + user {:08x}", table::VERSION, Key::new(rows).0 as u32),
            None => table::VERSION.to_owned(),
        };
        Self(Arc::new(Shared { overrides, user_json, version, models: Mutex::default() }))
    }

    /// Names the table, and any prices of the user's by a hash. It changes whenever a price does.
    pub fn version(&self) -> &str {
        &self.0.version
    }

    /// JSON text from which [`with_overrides`](Self::with_overrides) makes these prices again. `None` if they
    /// are the built-in ones.
    pub fn user_json(&self) -> Option<&str> {
        self.0.user_json.as_deref()
    }

    /// Sets the computed cost and the cost of every model call.
    pub(crate) fn price_calls(&self, session: &mut Session) {
        let undated = session.time();
        let mut pricer = Pricer { prices: self, model: None, tariff: None };
        for span in &mut session.spans {
            let time = span.time().or(undated);
            if let SpanKind::Llm(call) = &mut span.kind {
                (call.computed_cost_usd, call.priced_as) = pricer.price(call, time).unzip();
                call.cost_usd =
                    call.recorded_cost_usd.filter(|&cost| cost > Usd::ZERO).or(call.computed_cost_usd);
            }
        }
    }
}

/// Remembers the last model and tariff, so that a run of like calls takes no lock.
struct Pricer<'a> {
    prices: &'a Prices,
    model: Option<(Key, Option<Arc<Model>>)>,
    /// With the number of its period.
    tariff: Option<(u64, Arc<Tariff>)>,
}

impl Pricer<'_> {
    fn price(&mut self, call: &Llm, time: Option<Timestamp>) -> Option<(Usd, Arc<str>)> {
        let (usage, name, provider) =
            (call.usage.as_ref()?, call.model.as_deref()?, call.provider.as_deref());
        let key = Key::new(name).with(provider.unwrap_or_default());
        if self.model.as_ref().is_none_or(|(last, _)| *last != key) {
            let Shared { overrides, models, .. } = &*self.prices.0;
            let model =
                lock(models).entry(key).or_insert_with(|| Model::find(overrides, provider, name)).clone();
            (self.model, self.tariff) = (Some((key, model)), None);
        }
        let model = self.model.as_ref()?.1.as_ref()?;
        let period =
            model.period_of(time.map_or(UNDATED_SECONDS, |time| time.as_millis().unsigned_abs() / 1000));
        self.tariff.take_if(|(last, _)| *last != period);
        let (_, tariff) = self.tariff.get_or_insert_with(|| (period, model.tariff(period)));
        Some((tariff.cost(usage, call.aggregate)?, model.priced_as.clone()))
    }
}

/// The prices of one spelling of a model.
#[derive(Debug)]
struct Model {
    priced_as: Arc<str>,
    row: Option<Row>,
    user: Option<Override>,
    history: Mutex<History>,
}

#[derive(Debug, Default)]
struct History {
    /// Each distinct tariff of the table that has been met, and the same under the user's prices.
    tariffs: Vec<(Tariff, Arc<Tariff>)>,
    /// For each period, the place of its tariff.
    periods: FxHashMap<u64, usize>,
}

impl Model {
    fn find(overrides: &Overrides, provider: Option<&str>, name: &str) -> Option<Arc<Self>> {
        let row = Row::find(provider, name, UNDATED_SECONDS);
        let (user_name, user) = overrides.find(provider, name).unzip();
        let priced_as =
            user_name.map(|name| format!("user/{name}")).or(row.as_ref().map(|row| row.id.clone()))?;
        Some(Arc::new(Self {
            priced_as: priced_as.into(),
            row,
            user: user.copied(),
            history: Mutex::default(),
        }))
    }

    fn period_of(&self, seconds: u64) -> u64 {
        self.row.as_ref().map_or(0, |row| seconds / row.period)
    }

    fn tariff(&self, period: u64) -> Arc<Tariff> {
        let start = self.row.as_ref().map_or(0, |row| period * row.period);
        let History { tariffs, periods } = &mut *lock(&self.history);
        let place = *periods.entry(period).or_insert_with(|| {
            let holds =
                |tariff: &Tariff| self.row.as_ref().is_none_or(|row| row.still_charges(tariff, start));
            tariffs.iter().position(|(tariff, _)| holds(tariff)).unwrap_or_else(|| {
                let listed = self.row.as_ref().map(|row| row.tariff(start)).unwrap_or_default();
                let charged = self.user.map_or_else(|| listed.clone(), |user| user.lay_over(&listed));
                tariffs.push((listed, Arc::new(charged)));
                tariffs.len() - 1
            })
        });
        tariffs[place].1.clone()
    }
}

/// The caches are only ever added to, so they are whole even after a panic.
fn lock<T>(cache: &Mutex<T>) -> MutexGuard<'_, T> {
    cache.lock().unwrap_or_else(PoisonError::into_inner)
}
