//! From a provider and a name to the rows that price its calls, and from those to a call's cost.

use std::sync::Arc;

use super::file::UserFile;
use super::name::{Name, tidy};
use super::overrides::Override;
use super::provider;
use super::table::{Found, GENAI, LITELLM};
use super::tariff::{Item, Rates};
use crate::model::{Llm, Timestamp, Usage, Usd};

const FAST: &str = "fast";
const PRIORITY: &str = "priority";

/// The prices of one spelling of a model, at one provider.
#[derive(Debug, Default)]
pub(super) struct Model {
    pub(super) priced_as: Arc<str>,
    /// Every row for it, the most exact first. A term or a fee comes from the first that has it.
    rows: Vec<Found>,
    /// The index of the row with the standard rates.
    standard: usize,
    /// The user's rows, each of which is laid over those before it.
    own: Vec<Arc<Override>>,
    is_free: bool,
    speed: NamedSpeed,
    /// OpenAI has renamed its `priority` tier to `fast`, and takes both. Elsewhere they are two things.
    is_fast_priority: bool,
}

/// What the name says of the speed.
#[derive(Debug, Default, PartialEq)]
enum NamedSpeed {
    #[default]
    Nothing,
    /// It is fast, and has rates of its own.
    Listed,
    /// It is the fast mode of the model whose rates these are.
    FastMode,
}

/// What kept a call from being priced.
pub(super) enum Lack {
    Rate,
    /// The word for a term, or `web_search`.
    Term(String),
}

impl Model {
    pub(super) fn find(file: &UserFile, provider: Option<&str>, name: &str) -> Option<Self> {
        let model = Self::at_any_speed(name, |name| {
            let Some(row) = file.own.find(provider, name) else { return Self::listed(file, provider, name) };
            let under = match &row.alias_of {
                Some(other) => Self::named_by_alias(file, other),
                None => Self::listed(file, provider, name),
            };
            Some(under.unwrap_or_default().under(row))
        })?;
        for row in &model.own {
            row.mark_used();
        }
        Some(model)
    }

    /// An alias cannot name another, so none leads in a circle.
    pub(super) fn named_by_alias(file: &UserFile, name: &str) -> Option<Self> {
        Self::at_any_speed(name, |name| {
            let listed = Self::listed(file, None, name);
            match file.own.find(None, name) {
                Some(row) if row.alias_of.is_none() => Some(listed.unwrap_or_default().under(row)),
                _ => listed,
            }
        })
    }

    /// A name that ends in `fast` has its own row, or else is the fast mode of the model without that.
    fn at_any_speed(name: &str, find: impl Fn(&Name) -> Option<Self>) -> Option<Self> {
        let name = Name::new(name);
        let Some(standard) = name.without_fast() else { return find(&name) };
        let (mut model, speed) = match find(&name) {
            Some(model) => (model, NamedSpeed::Listed),
            None => (find(&standard)?, NamedSpeed::FastMode),
        };
        if model.speed == NamedSpeed::Nothing {
            model.speed = speed;
        }
        Some(model)
    }

    fn under(mut self, row: &Arc<Override>) -> Self {
        if row.changes_a_price() {
            self.priced_as = format!("user/{}", tidy(&row.name)).into();
            self.is_free = false;
        }
        self.own.push(row.clone());
        self
    }

    fn listed(file: &UserFile, recorded: Option<&str>, name: &Name) -> Option<Self> {
        if name.is_free() {
            return Some(Self { priced_as: "free".into(), is_free: true, ..Self::default() });
        }
        let makers = provider::makers(name.plainest_key());
        let mut providers: Vec<String> = Vec::new();
        for provider in
            [name.host(), recorded, name.prefix()].into_iter().flatten().chain(makers.iter().copied())
        {
            let id = provider::id(provider);
            if provider::is_local(&id) {
                return None;
            }
            if !providers.contains(&id) {
                providers.push(id);
            }
        }

        let mut rows: Vec<Found> = Vec::new();
        let mut first_main = None;
        for provider in &providers {
            rows.extend(file.published.find(provider, name));
            if let Some(main) = GENAI.find(provider, name) {
                first_main.get_or_insert(rows.len());
                rows.push(main);
            }
            rows.extend(LITELLM.find(provider, name));
        }
        // The gateways that resell OpenRouter's models spell names as it does.
        if rows.is_empty() && name.spelling.contains('/') {
            rows.extend(file.published.find_resold(name));
            rows.extend(GENAI.find_resold(name));
        }
        if rows.is_empty() {
            rows.extend(file.published.find_only(name));
        }
        // The main table also knows earlier prices and has our corrections, which a repeat must not hide.
        let standard = first_main.filter(|&main| rows[0].only_repeats(&rows[main])).unwrap_or(0);
        let priced_as = rows.get(standard)?.id.as_str().into();
        Some(Self {
            priced_as,
            rows,
            standard,
            is_fast_priority: makers.contains(&"openai"),
            ..Self::default()
        })
    }

    /// Whether the name or the user's row for it says more of the price than the model that answered can.
    pub(super) fn is_decisive(&self) -> bool {
        self.is_free || self.speed != NamedSpeed::Nothing || !self.own.is_empty()
    }

    pub(super) fn cost(&self, call: &Llm, usage: &Usage, time: Timestamp) -> Result<Usd, Lack> {
        if self.is_free {
            return Ok(Usd::ZERO);
        }
        // A total over many calls says nothing of their sizes, so it takes the base rates.
        let input = if call.aggregate { 0 } else { usage.input() };
        let mut rates =
            self.rows.get(self.standard).map(|found| found.row.rates(time, input)).unwrap_or_default();
        for row in &self.own {
            rates = row.lay_over(rates);
        }
        rates = rates.filled();

        for term in self.terms(call) {
            let Some(factors) = self.factors(&term, time, input) else { return Err(Lack::Term(term)) };
            for item in Item::TOKENS {
                rates[item] = rates[item].zip(factors[item]).map(|(rate, factor)| rate * factor);
            }
        }

        let mut dollars =
            rates.cost_of_tokens(usage).ok_or(Lack::Rate)? + rates[Item::Request].unwrap_or(0.0);
        if let Some(searches) = call.web_searches.filter(|&searches| searches > 0) {
            let listed = || self.rows.iter().find_map(|found| found.row.rates(time, input)[Item::WebSearch]);
            let fee =
                rates[Item::WebSearch].or_else(listed).ok_or_else(|| Lack::Term("web_search".to_owned()))?;
            dollars += searches as f64 * fee;
        }
        Usd::from_dollars(dollars).ok_or(Lack::Rate)
    }

    /// The call's terms that its rates do not yet include, each once and in lower case.
    fn terms(&self, call: &Llm) -> Vec<String> {
        let named = if self.speed == NamedSpeed::FastMode { Some(FAST) } else { None };
        let recorded = [&call.speed, &call.service_tier, &call.region].map(Option::as_deref);
        let mut terms = Vec::new();
        for term in std::iter::once(named).chain(recorded).flatten() {
            let mut term = term.to_lowercase();
            if self.is_fast_priority && term == PRIORITY {
                term = FAST.to_owned();
            }
            let is_included = term == FAST && self.speed == NamedSpeed::Listed;
            if !is_included && !terms.contains(&term) {
                terms.push(term);
            }
        }
        terms
    }

    fn factors(&self, term: &str, time: Timestamp, input: u64) -> Option<Rates> {
        let words: &[&str] = if self.is_fast_priority && term == FAST { &[PRIORITY, FAST] } else { &[term] };
        for row in self.own.iter().rev() {
            if let Some(factor) = words.iter().find_map(|word| row.factor(word)) {
                return Some(Rates::for_all_tokens(factor));
            }
        }
        self.rows.iter().find_map(|found| words.iter().find_map(|word| found.row.factors(word, time, input)))
    }
}
