//! The charts.

use maud::Markup;
use sessum_core::grouping::Groups;
use sessum_core::model::{Usage, Usd};

use super::calendar::{Calendar, Period};
use super::chart::{Caveat, Chart, Series};
use super::figures::{cache_hit_rate, percentage};
use super::{breakdown, name_of};
use crate::readable::figures::{compact, counted, dollars};

/// The dearest models get one each, and the others share the last.
pub(super) const MODEL_COLOURS: [&str; 6] = ["blue", "teal", "violet", "sky", "rose", "grey"];

pub(super) fn spend(calendar: &Calendar, by_model: &Groups) -> Markup {
    let [own_colours @ .., shared_colour] = MODEL_COLOURS;
    let models = breakdown::dearest_first(by_model);
    let leaders: Vec<_> = models.iter().take(own_colours.len()).filter_map(|(key, _)| key.first()).collect();
    let cost = |period: &Period, is_wanted: &dyn Fn(&Option<String>) -> bool| {
        let wanted = period.by_model.iter().filter(|(model, _)| is_wanted(model));
        wanted.map(|(_, spend)| spend.cost_usd).fold(None, Usd::sum_known).map(Usd::as_dollars)
    };
    let named = leaders.iter().zip(own_colours).map(|(&leader, colour)| Series {
        name: name_of(std::slice::from_ref(leader)),
        colour,
        value: Box::new(move |period| cost(period, &|model| model == leader)),
    });
    let others = Series {
        name: "other models".to_owned(),
        colour: shared_colour,
        value: Box::new(|period| cost(period, &|model| !leaders.contains(&model))),
    };
    let unpriced = |period: &Period| {
        (period.spend.unpriced_calls > 0).then(|| counted(period.spend.unpriced_calls, "unpriced call"))
    };
    Chart {
        title: format!("Spend by {}", calendar.unit.name()),
        series: named.chain([others]).collect(),
        format: |amount| {
            let text = dollars(Usd::from_dollars(amount).unwrap_or_default());
            text.strip_suffix(".00").unwrap_or(&text).to_owned()
        },
        caveat: Some(Caveat { name: "has unpriced calls", of: unpriced }),
        if_empty: "No call has both a date and a price.",
    }
    .card(calendar)
}

pub(super) fn tokens(calendar: &Calendar) -> Markup {
    let series = |name: &str, colour, count: fn(Usage) -> Option<u64>| Series {
        name: name.to_owned(),
        colour,
        value: Box::new(move |period| Some(count(period.spend.usage?)? as f64)),
    };
    let uncounted = |period: &Period| {
        let calls = period.spend.calls_without_tokens;
        (calls > 0).then(|| counted(calls, "call") + " without tokens")
    };
    Chart {
        title: format!("Tokens by {}", calendar.unit.name()),
        series: vec![
            series("cache read", "sky", |usage| usage.cache_read),
            series("cache write", "violet", |usage| usage.cache_write),
            series("fresh input", "blue", |usage| usage.fresh_input),
            series("output", "rose", |usage| usage.output),
        ],
        format: |count| compact(count as u64),
        caveat: Some(Caveat { name: "has calls without tokens", of: uncounted }),
        if_empty: "No call has both a date and token counts.",
    }
    .card(calendar)
}

pub(super) fn cache_hits(calendar: &Calendar) -> Markup {
    let value = Box::new(|period: &Period| cache_hit_rate(period.spend));
    Chart {
        title: format!("Cache hit rate by {}", calendar.unit.name()),
        series: vec![Series { name: "cached input".to_owned(), colour: "teal", value }],
        format: percentage,
        caveat: None,
        if_empty: "No call has both a date and a count of cached tokens.",
    }
    .card(calendar)
}
