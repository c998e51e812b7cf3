//! One model's prices at one provider, through time and on all its terms.

use super::tariff::{Item, Rates, Tariff};
use crate::model::Timestamp;

const DAY_MILLIS: i64 = 24 * 60 * 60 * 1000;

#[derive(Debug, Default)]
pub(super) struct Row {
    /// The last that is in force holds, or else the first.
    pub(super) periods: Vec<(When, Tariff)>,
    /// Of those for one term, the first that is in force holds.
    pub(super) variants: Vec<Variant>,
}

/// The price on a term other than the standard: a speed, a service tier or a region.
#[derive(Debug)]
pub(super) struct Variant {
    /// The provider's word for it.
    pub(super) term: String,
    pub(super) when: When,
    pub(super) change: Change,
}

#[derive(Debug)]
pub(super) enum Change {
    /// These prices in place of the standard ones.
    Prices(Tariff),
    /// All tokens cost this many times as much.
    Factor(f64),
}

/// When prices are in force, in UTC. All that is given must hold.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct When {
    pub(super) from: Option<Timestamp>,
    /// The start and the end, in milliseconds of the day. An end that is not after the start is on the next day.
    pub(super) hours: Option<(i64, i64)>,
    /// Monday is 1.
    pub(super) weekdays: Option<Vec<u8>>,
}

impl When {
    fn holds(&self, time: Timestamp) -> bool {
        let (day, clock) = (time.as_millis() / DAY_MILLIS, time.as_millis() % DAY_MILLIS);
        // 1970 began on a Thursday.
        let weekday = ((day + 3) % 7 + 1) as u8;
        let is_in_hours = match self.hours {
            Some((start, end)) if start < end => start <= clock && clock < end,
            Some((start, end)) => start <= clock || clock < end,
            None => true,
        };
        is_in_hours
            && self.from.is_none_or(|from| from <= time)
            && self.weekdays.as_ref().is_none_or(|days| days.contains(&weekday))
    }
}

/// Reads `HH:MM` or `HH:MM:SS`, which is in UTC unless it has an offset.
pub(super) fn time_of_day(text: &str) -> Result<i64, String> {
    let zone = if text.contains(['Z', '+', '-']) { "" } else { "Z" };
    match Timestamp::parse(&format!("2000-01-01T{text}{zone}")) {
        Some(time) => Ok(time.as_millis() % DAY_MILLIS),
        None => Err(format!("`{text}` is not a time of day")),
    }
}

impl Row {
    /// The standard rates for a call with `input` tokens.
    pub(super) fn rates(&self, time: Timestamp, input: u64) -> Rates {
        match self.tariff(time) {
            Some(tariff) => tariff.lay_over(Rates::default(), input),
            None => Rates::default(),
        }
    }

    fn tariff(&self, time: Timestamp) -> Option<&Tariff> {
        let (_, tariff) = self.periods.iter().rfind(|(when, _)| when.holds(time)).or(self.periods.first())?;
        Some(tariff)
    }

    /// How many times the standard rate each kind of token costs on a term, so that it can also be applied to
    /// the user's rates and together with other terms.
    ///
    /// A term's first date is mostly the day when its price was first noted. A call from before then was
    /// evidently offered it, and takes the first proportion that is known.
    pub(super) fn factors(&self, term: &str, mut time: Timestamp, input: u64) -> Option<Rates> {
        let variants = || self.variants.iter().filter(|variant| variant.term.eq_ignore_ascii_case(term));
        let variant = match variants().find(|variant| variant.when.holds(time)) {
            Some(variant) => variant,
            None => {
                let first = variants().min_by_key(|variant| variant.when.from)?;
                time = first.when.from.filter(|&from| time < from)?;
                first
            }
        };
        let tariff = match &variant.change {
            Change::Factor(factor) => return Some(Rates::for_all_tokens(*factor)),
            Change::Prices(tariff) => tariff,
        };
        let standard = self.rates(time, input);
        let (varied, standard) = (tariff.lay_over(standard, input).filled(), standard.filled());
        let mut factors = Rates::default();
        for item in Item::TOKENS {
            factors[item] = match (varied[item], standard[item]) {
                (Some(varied), Some(standard)) if varied == standard => Some(1.0),
                (Some(varied), Some(standard)) if standard > 0.0 => Some(varied / standard),
                _ => None,
            };
        }
        Some(factors)
    }

    /// Whether it has no dates, and no standard price that `other` does not have at `time` too.
    pub(super) fn only_repeats(&self, other: &Self, time: Timestamp) -> bool {
        let [(_, tariff)] = self.periods.as_slice() else { return false };
        tariff.prices().iter().all(|price| {
            let input = price.above.saturating_add(1);
            other.rates(time, input).filled()[price.item] == Some(price.dollars)
        })
    }
}
