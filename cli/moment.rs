//! Times, zones and durations as people type them.

use std::time::Duration;

use anyhow::{Context, anyhow};
use jiff::civil::{Date, DateTime};
use jiff::fmt::temporal::{DateTimeParser, DateTimePrinter};
use jiff::tz::TimeZone;
use jiff::{Span, ZonedDateTime};
use sessum_core::model::Timestamp;

/// Which end of a day a bare date stands for.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Edge {
    Start,
    End,
}

/// Reads `text` in the zone of `now`, from which spans count back.
pub(crate) fn parse(text: &str, edge: Edge, now: &ZonedDateTime) -> anyhow::Result<Timestamp> {
    let text = text.trim();
    let day = match text.to_lowercase().as_str() {
        "today" => Some(now.date()),
        "yesterday" => now.date().yesterday().ok(),
        _ => text.parse::<Date>().ok().filter(|_| !text.contains([':', 'T', ' '])),
    };
    let zone = now.time_zone().clone();
    let time = if let Some(day) = day {
        let day = if edge == Edge::End { day.tomorrow() } else { Ok(day) };
        day.and_then(|day| day.to_zoned_datetime(zone)).map(|time| time.timestamp())
    } else if let Ok(time) = text.parse::<jiff::Timestamp>() {
        Ok(time)
    } else if let Ok(time) = text.parse::<DateTime>() {
        time.to_zoned_datetime(zone).map(|time| time.timestamp())
    } else if let Ok(span) = text.parse::<Span>() {
        now.checked_sub(span.abs()).map(|time| time.timestamp())
    } else {
        return Err(anyhow!(
            "`{text}` is not a time. Write 2026-12-01, 2026-12-01T09:30, today, yesterday, or a span such as 7d or 12h"
        ));
    };
    let time = time.ok().and_then(|time| Timestamp::from_millis(time.as_millisecond().max(0)));
    time.with_context(|| format!("`{text}` is out of range"))
}

/// UTC needs no database of zones, which a container may lack.
pub(crate) fn parse_zone(text: &str) -> anyhow::Result<TimeZone> {
    match text.trim().to_lowercase().as_str() {
        "utc" | "z" => Ok(TimeZone::UTC),
        "local" => TimeZone::try_system().context("this system does not say what its zone is"),
        _ => DateTimeParser::new().parse_time_zone(text.trim()).map_err(|_| {
            anyhow!("this system knows no such zone. Write a name such as Europe/Paris, an offset such as -05:00, or `local`")
        }),
    }
}

pub(crate) fn seconds(text: &str) -> Result<f64, &'static str> {
    let is_usable = |&seconds: &f64| seconds > 0.0 && Duration::try_from_secs_f64(seconds).is_ok();
    text.parse().ok().filter(is_usable).ok_or("expected a number of seconds above zero")
}

pub(crate) fn zone_name(zone: &TimeZone) -> String {
    DateTimePrinter::new().time_zone_to_string(zone).unwrap_or_else(|_| "local".to_owned())
}

/// `2026-12-01 09:30`.
pub(crate) fn to_minute(time: Timestamp, zone: &TimeZone) -> String {
    let time = zone.to_datetime(jiff::Timestamp::from_millisecond(time.as_millis()).unwrap_or_default());
    format!("{} {:02}:{:02}", time.date(), time.hour(), time.minute())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_form_is_read_in_the_zone() {
        let now: ZonedDateTime = "2026-12-25T10:00:00+02:00[+02:00]".parse().unwrap();
        let cases = [
            ("2026-12-01", Edge::Start, "2026-11-30T22:00:00.000Z"),
            ("2026-12-01", Edge::End, "2026-12-01T22:00:00.000Z"),
            ("Yesterday", Edge::Start, "2026-12-23T22:00:00.000Z"),
            ("2026-12-01 09:30", Edge::End, "2026-12-01T07:30:00.000Z"),
            ("2026-12-01T09:30:00Z", Edge::End, "2026-12-01T09:30:00.000Z"),
            ("7d", Edge::Start, "2026-12-18T08:00:00.000Z"),
            ("2 hours ago", Edge::Start, "2026-12-25T06:00:00.000Z"),
        ];
        for (text, edge, expected) in cases {
            assert_eq!(parse(text, edge, &now).unwrap().to_string(), expected, "{text}");
        }
        assert!(parse("01/02/2026", Edge::Start, &now).is_err());
    }
}
