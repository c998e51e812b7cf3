//! Times, zones and durations as people type them.

use std::sync::Once;
use std::time::Duration;

use anyhow::{Context, anyhow};
use jiff::civil::{Date, DateTime};
use jiff::fmt::temporal::DateTimeParser;
use jiff::tz::TimeZone;
use jiff::{Span, ZonedDateTime};
use sessum_core::model::Timestamp;
use sessum_core::printable;

use crate::terminal;

/// Which end of a day a bare date stands for.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Edge {
    Start,
    End,
}

/// The zone of a written date, such as `2026-12-01`, if none is named.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Dates {
    Local,
    /// So that a command line chooses the same sessions on every machine.
    Utc,
}

/// Reads `text` in the zone that was named. Without one, `today`, `yesterday` and spans go by this machine,
/// whose clock they depend on in any case.
pub(crate) fn read(
    text: &str,
    edge: Edge,
    named: Option<&TimeZone>,
    dates: Dates,
) -> anyhow::Result<Timestamp> {
    let is_written_date =
        text.trim().parse::<DateTime>().is_ok() || text.trim().parse::<jiff::Timestamp>().is_ok();
    let zone = match named {
        Some(zone) => zone.clone(),
        None if dates == Dates::Utc && is_written_date => TimeZone::UTC,
        None => local_zone(),
    };
    parse(text, edge, &jiff::Timestamp::now().to_zoned_datetime(zone))
}

/// Reads `text` in the zone of `now`, from which spans count back.
fn parse(text: &str, edge: Edge, now: &ZonedDateTime) -> anyhow::Result<Timestamp> {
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

/// This machine's zone. One that has none is on UTC, and so is one whose `TZ` means nothing, as in the C library.
pub(crate) fn local_zone() -> TimeZone {
    static WARNING: Once = Once::new();
    TimeZone::try_system().unwrap_or_else(|_| {
        if let Some(setting) = std::env::var_os("TZ") {
            let setting = printable(&setting.to_string_lossy());
            WARNING
                .call_once(|| terminal::say(&format!("warning: TZ={setting} names no zone, so UTC is used")));
        }
        TimeZone::UTC
    })
}

pub(crate) fn parse_zone(text: &str) -> anyhow::Result<TimeZone> {
    match text.trim().to_lowercase().as_str() {
        "utc" | "z" => Ok(TimeZone::UTC),
        "local" => Ok(local_zone()),
        _ => DateTimeParser::new().parse_time_zone(text.trim()).map_err(|_| {
            anyhow!("there is no such zone. Write a name such as Europe/Paris, an offset such as -05:00, or `local`")
        }),
    }
}

pub(crate) fn seconds(text: &str) -> Result<f64, &'static str> {
    let is_usable = |&seconds: &f64| seconds > 0.0 && Duration::try_from_secs_f64(seconds).is_ok();
    text.parse().ok().filter(is_usable).ok_or("expected a number of seconds above zero")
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
