//! The sums of a period, and how they are spelled.

use std::collections::BTreeMap;
use std::ops::AddAssign;

use jiff::civil::Date;
use maud::Markup;
use sessum_core::grouping::{Dimension, Grouping, Place, Repositories, Totals, Work};
use sessum_core::model::{Session, Spend};
use sessum_core::pricing::Prices;

use super::parts::Parts;
use crate::html::page::{UNKNOWN, lines_changed};
use crate::readable::figures::{compact, dollars, total_tokens};

const NOT_RECORDED: &str = "not recorded";

#[derive(Clone, Copy, Default)]
pub(super) struct Figures {
    pub(super) totals: Totals,
    pub(super) work: Work,
}

pub(super) type ByName = BTreeMap<Option<String>, Figures>;

#[derive(Default)]
pub(super) struct Sums {
    pub(super) all: Figures,
    pub(super) by_person: ByName,
    /// Under each session's own names.
    repositories: Parts<(Place, Option<String>)>,
    pub(super) days: Parts<Date>,
}

impl Figures {
    /// Adds a further part of the same session.
    pub(super) fn include(&mut self, part: Self) {
        *self += part;
        self.totals.sessions = self.totals.sessions.min(1);
    }

    pub(super) fn lines(&self) -> Markup {
        lines_changed(self.work.lines_added, self.work.lines_removed, compact)
    }

    /// Those added and those removed together.
    pub(super) fn line_count(&self) -> Option<u64> {
        self.work.lines_added.into_iter().chain(self.work.lines_removed).reduce(u64::saturating_add)
    }
}

impl AddAssign for Figures {
    fn add_assign(&mut self, more: Self) {
        self.totals += more.totals;
        self.work += more.work;
    }
}

impl Sums {
    pub(super) fn of(session: &Session, calls: &Grouping, prices: &Prices) -> Self {
        let grouping = calls.by([Dimension::Day, Dimension::Person, Dimension::Repo]);
        let groups = grouping.finish(grouping.of(session));
        let spent =
            groups.rows().map(|(key, &totals)| (key.clone(), Figures { totals, ..Figures::default() }));
        let done = grouping.work(session, prices).into_iter();
        let done = done.map(|(key, work)| (key, Figures { work, ..Figures::default() }));

        let (mut sums, mut days) = (Self::default(), BTreeMap::<Date, Figures>::new());
        let (place, mut repositories) = (Place::of(session), BTreeMap::<_, Figures>::new());
        for (key, part) in spent.chain(done) {
            let Ok([day, person, repository]) = <[_; 3]>::try_from(key) else { continue };
            sums.all.include(part);
            sums.by_person.entry(person).or_default().include(part);
            repositories.entry((place.clone(), repository)).or_default().include(part);
            if let Some(day) = day.and_then(|day| day.parse().ok()) {
                days.entry(day).or_default().include(part);
            }
        }
        Self { days: Parts::of_session(days), repositories: Parts::of_session(repositories), ..sums }
    }

    pub(super) fn by_repository(&self, repositories: &Repositories) -> ByName {
        self.repositories.sums(|(place, name)| Some(repositories.fold(place, name.as_ref()?).to_owned()))
    }
}

impl AddAssign for Sums {
    fn add_assign(&mut self, more: Self) {
        self.all += more.all;
        self.days += more.days;
        self.repositories += more.repositories;
        for (name, figures) in more.by_person {
            *self.by_person.entry(name).or_default() += figures;
        }
    }
}

/// A sum that lacks calls says so, and an unknown one is never zero.
pub(super) fn cost(spend: Spend) -> String {
    match (spend.cost_usd, spend.unpriced_calls) {
        (Some(cost), _) if spend.is_cost_partial() => dollars(cost) + "+",
        (Some(cost), _) => dollars(cost),
        (None, 0) if spend.lacks_tokens() => NOT_RECORDED.to_owned(),
        (None, 0) => UNKNOWN.to_owned(),
        (None, _) => "unpriced".to_owned(),
    }
}

pub(super) fn tokens(spend: Spend) -> String {
    if spend.lacks_tokens() {
        return NOT_RECORDED.to_owned();
    }
    total_tokens(&spend, compact).unwrap_or_else(|| UNKNOWN.to_owned())
}

/// The share of the input tokens that was read from the cache.
pub(super) fn cache_hit_rate(spend: Spend) -> Option<f64> {
    let usage = spend.usage.filter(|usage| usage.input() > 0)?;
    Some(usage.cache_read? as f64 / usage.input() as f64)
}

pub(super) fn percentage(share: f64) -> String {
    let decimals = usize::from(share > 0.0 && share < 0.0995 || share > 0.99 && share < 1.0);
    format!("{:.decimals$}%", share * 100.0)
}

/// `▲ 12%`. `None` if either is unknown, or if no percentage leads from the one to the other.
pub(super) fn change(now: Option<f64>, before: Option<f64>) -> Option<String> {
    let (now, before) = (now?, before?);
    if now == before {
        return Some("± 0%".to_owned());
    }
    let ratio = (before > 0.0 && now >= 0.0).then(|| now / before)?;
    Some(match ratio {
        ..1.0 => format!("▼ {}", percentage(1.0 - ratio)),
        1.0..10.0 => format!("▲ {}", percentage(ratio - 1.0)),
        _ => format!("▲ {}×", compact(ratio.round() as u64)),
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_change_needs_something_to_start_from() {
        let changes = [(3.0, 2.0), (1.0, 4.0), (50.0, 2.0), (0.0, 0.0), (1.0, 0.0), (-1.0, 1.0)]
            .map(|(now, before)| super::change(Some(now), Some(before)).unwrap_or_default());
        assert_eq!(changes, ["▲ 50%", "▼ 75%", "▲ 25×", "± 0%", "", ""]);
    }
}
