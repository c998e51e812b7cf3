//! Times and zones as people type them, for a [`Filter`](crate::Filter) or a [`Grouping`](crate::grouping::Grouping).

use jiff::civil::{Date, DateTime};
use jiff::fmt::temporal::DateTimeParser;
pub use jiff::tz::TimeZone;
use jiff::{Span, ZonedDateTime};
use sessum_core::model::Timestamp;

/// Which end of a day a bare date stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Edge {
    /// Its first moment, as for `since`.
    Start,
    /// The first moment of the next day, as for `until`.
    End,
}

/// Why a text cannot be read.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// It has none of the forms of a time.
    #[error(
        "`{0}` is not a time. Write 2026-12-01, 2026-12-01T09:30, today, yesterday, or a span such as 7d or 12h"
    )]
    NotATime(String),
    /// It is a time that no session can have.
    #[error("`{0}` is out of range")]
    OutOfRange(String),
    /// It names no zone.
    #[error("there is no such zone. Write a name such as Europe/Paris, an offset such as -05:00, or `local`")]
    NoSuchZone,
}

/// Reads `2026-12-01`, `2026-12-01T09:30`, `today`, `yesterday`, or a span back from now such as `7d` or `12h`.
/// A time without an offset is in `zone`.
///
/// # Errors
/// If it is none of these.
pub fn parse(text: &str, edge: Edge, zone: &TimeZone) -> Result<Timestamp, Error> {
    parse_at(text, edge, &jiff::Timestamp::now().to_zoned_datetime(zone.clone()))
}

/// Whether `text` is a date or a time that is written out, and so does not depend on the clock.
pub fn is_written_date(text: &str) -> bool {
    text.trim().parse::<DateTime>().is_ok() || text.trim().parse::<jiff::Timestamp>().is_ok()
}

/// Reads a name such as `Europe/Paris`, an offset such as `-05:00`, `utc` or `local`.
///
/// # Errors
/// If there is no such zone.
pub fn parse_zone(text: &str) -> Result<TimeZone, Error> {
    match text.trim().to_lowercase().as_str() {
        "utc" | "z" => Ok(TimeZone::UTC),
        "local" => Ok(TimeZone::try_system().unwrap_or(TimeZone::UTC)),
        _ => DateTimeParser::new().parse_time_zone(text.trim()).map_err(|_| Error::NoSuchZone),
    }
}

/// Reads `text` in the zone of `now`, from which spans count back.
fn parse_at(text: &str, edge: Edge, now: &ZonedDateTime) -> Result<Timestamp, Error> {
    let text = text.trim();
    let day = match text.to_lowercase().as_str() {
        "today" => Some(now.date()),
        "yesterday" => now.date().yesterday().ok(),
        _ if text.contains([':', 'T', ' ']) => None,
        _ => text.parse::<Date>().ok(),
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
        return Err(Error::NotATime(text.to_owned()));
    };
    let time = time.ok().and_then(|time| Timestamp::from_millis(time.as_millisecond().max(0)));
    time.ok_or_else(|| Error::OutOfRange(text.to_owned()))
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
            assert_eq!(parse_at(text, edge, &now).unwrap().to_string(), expected, "{text}");
        }
        assert!(parse_at("01/02/2026", Edge::Start, &now).is_err());
    }
}
