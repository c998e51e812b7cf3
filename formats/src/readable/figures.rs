//! Numbers and times as people read them. Times are in UTC.

use jiff::SignedDuration;
use jiff::tz::TimeZone;
use sessum_core::model::{Spend, Timestamp, Usage, Usd};

/// `1234567` as `1,234,567`.
pub fn grouped(number: u64) -> String {
    let digits = number.to_string();
    let groups: Vec<_> = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).collect();
    groups.join(",")
}

/// A number with its noun, which takes an `s` in the plural.
pub fn counted(number: u64, noun: &str) -> String {
    format!("{} {noun}{}", grouped(number), if number == 1 { "" } else { "s" })
}

/// `Europe/Paris`. A zone without a name goes by its offset, `+09:00`, or with summer time by both: `+01:00/+02:00`.
pub fn zone_name(zone: &TimeZone) -> String {
    const MONTH: SignedDuration = SignedDuration::from_hours(30 * 24);
    if let Some(name) = zone.iana_name() {
        return if name == "Etc/UTC" { "UTC" } else { name }.to_owned();
    }
    let now = jiff::Timestamp::now();
    let mut last_year: Vec<_> =
        (0..12).map(|months| (now - MONTH * months).to_zoned_datetime(zone.clone())).collect();
    last_year.sort_by_key(|time| time.offset());
    last_year.dedup_by_key(|time| time.offset());
    let offsets: Vec<_> = last_year.iter().map(|time| time.strftime("%:z").to_string()).collect();
    offsets.join("/")
}

/// `1234567` as `1.23M`.
pub fn compact(number: u64) -> String {
    let mut value = number as f64;
    for suffix in ["", "k", "M", "B"] {
        if value < 999.5 {
            return three_digits(value) + suffix;
        }
        value /= 1000.0;
    }
    three_digits(value) + "T"
}

/// All the tokens of `spend`, as `spell` writes a number. A partial sum is marked as a lower bound.
pub fn total_tokens(spend: &Spend, spell: fn(u64) -> String) -> Option<String> {
    spend.usage.map(|usage| bound(spend).to_owned() + &spell(usage.total()))
}

/// What stands before a sum of `spend`, to mark one that lacks the tokens of some calls.
pub(crate) fn bound(spend: &Spend) -> &'static str {
    if spend.calls_without_tokens > 0 { "≥" } else { "" }
}

/// `30.4k in, 300 out`, without the side that is unknown.
pub(crate) fn in_and_out(usage: Usage) -> String {
    let input = (usage.input() > 0).then(|| compact(usage.input()) + " in");
    let output = usage.output.map(|output| compact(output) + " out");
    input.into_iter().chain(output).collect::<Vec<_>>().join(", ")
}

fn three_digits(value: f64) -> String {
    let decimals = usize::from(value < 100.0) + usize::from(value < 10.0);
    let text = format!("{value:.decimals$}");
    if decimals == 0 { text } else { text.trim_end_matches('0').trim_end_matches('.').to_owned() }
}

/// To the cent, or finer for an amount that would otherwise look free.
pub fn dollars(amount: Usd) -> String {
    match amount.as_dollars() {
        tiny if tiny > 0.0 && tiny < 0.00005 => "<$0.0001".to_owned(),
        small if small > 0.0 && small < 0.00995 => format!("${small:.4}"),
        amount => {
            let cents = (amount * 100.0).round() as u64;
            format!("${}.{:02}", grouped(cents / 100), cents % 100)
        }
    }
}

/// Enough of a session's id for `--session` to tell it from tens of thousands of others.
pub fn short_id(id: &str) -> &str {
    id.get(..8).unwrap_or(id)
}

/// In its two largest units.
pub fn duration(millis: u64) -> String {
    match millis / 1000 {
        0 => format!("{millis} ms"),
        1..10 => format!("{:.1} s", millis as f64 / 1000.0),
        seconds @ 10..60 => format!("{seconds} s"),
        seconds @ 60..3600 => format!("{} min {} s", seconds / 60, seconds % 60),
        seconds @ 3600..86_400 => format!("{} h {} min", seconds / 3600, seconds / 60 % 60),
        seconds => format!("{} d {} h", seconds / 86_400, seconds / 3600 % 24),
    }
}

/// The time from `start` to `end`, if both are known and differ.
pub(crate) fn elapsed(start: Option<Timestamp>, end: Option<Timestamp>) -> Option<String> {
    let millis = end?.as_millis().abs_diff(start?.as_millis());
    (millis > 0).then(|| duration(millis))
}

/// `2026-12-01 09:30`.
pub(crate) fn date_and_time(time: Timestamp) -> String {
    format!("{:.16}", time.to_string().replace('T', " "))
}

/// `09:30:05`.
pub(crate) fn time_of_day(time: Timestamp) -> String {
    format!("{:.8}", time.to_string().split_once('T').unwrap_or_default().1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn figures_round_into_the_next_unit_and_never_to_free() {
        assert_eq!([0, 100, 1000, 12_345, 999_600].map(compact), ["0", "100", "1k", "12.3k", "1M"]);
        let amounts = [0.0, 0.00001, 0.0042, 1234.567].map(|it| dollars(Usd::from_dollars(it).unwrap()));
        assert_eq!(amounts, ["$0.00", "<$0.0001", "$0.0042", "$1,234.57"]);
        assert_eq!([950, 61_000, 90_000_000].map(duration), ["950 ms", "1 min 1 s", "1 d 1 h"]);
    }
}
