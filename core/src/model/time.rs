//! Points in time.

use std::borrow::Cow;
use std::fmt;
use std::ops::Range;

use jiff::fmt::temporal::DateTimePrinter;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

/// A point in time from 1970 to 9999, to the millisecond.
///
/// It is written in RFC 3339, in UTC and always with three decimals, so times sort as text. It is read
/// from RFC 3339 with any offset, or from a [number](Self::from_number), quoted or not.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Timestamp(i64);

impl Timestamp {
    /// `None` outside the range, where harnesses put their "unknown".
    pub fn from_millis(millis: i64) -> Option<Self> {
        (0..=jiff::Timestamp::MAX.as_millisecond()).contains(&millis).then_some(Self(millis))
    }

    /// Reads a time that a history gives as a number: milliseconds since 1970. One that would fall before 1974,
    /// and is after 2001 as seconds, was rewritten as seconds by another program.
    pub fn from_number(number: f64) -> Option<Self> {
        const SECONDS: Range<f64> = 1e9..1e11;
        let millis = if SECONDS.contains(&number) { (number * 1000.0).round() } else { number };
        millis.is_finite().then(|| Self::from_millis(millis as i64))?
    }

    /// Reads RFC 3339. `None` for other text, and outside the range.
    pub fn parse(text: &str) -> Option<Self> {
        Self::from_millis(text.parse::<jiff::Timestamp>().ok()?.as_millisecond())
    }

    /// Milliseconds since 1970.
    pub fn as_millis(self) -> i64 {
        self.0
    }

    pub(crate) fn to_jiff(self) -> jiff::Timestamp {
        jiff::Timestamp::from_millisecond(self.0).unwrap_or(jiff::Timestamp::MAX)
    }

    /// The earlier of two times, either of which may be unknown.
    pub fn earliest(a: Option<Self>, b: Option<Self>) -> Option<Self> {
        a.into_iter().chain(b).min()
    }
}

impl fmt::Display for Timestamp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const PRINTER: DateTimePrinter = DateTimePrinter::new().precision(Some(3));
        PRINTER.print_timestamp(&self.to_jiff(), jiff::fmt::StdFmtWrite(f)).map_err(|_| fmt::Error)
    }
}

impl fmt::Debug for Timestamp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl Serialize for Timestamp {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Timestamp {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(TimeVisitor)
    }
}

struct TimeVisitor;

impl TimeVisitor {
    fn accept<E: de::Error>(self, time: Option<Timestamp>) -> Result<Timestamp, E> {
        time.ok_or_else(|| E::invalid_value(de::Unexpected::Other("another value"), &self))
    }
}

impl de::Visitor<'_> for TimeVisitor {
    type Value = Timestamp;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a time from 1970 to 9999")
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Timestamp, E> {
        self.accept(Timestamp::parse(text).or_else(|| Timestamp::from_number(text.parse().ok()?)))
    }

    fn visit_i64<E: de::Error>(self, number: i64) -> Result<Timestamp, E> {
        self.visit_f64(number as f64)
    }

    fn visit_u64<E: de::Error>(self, number: u64) -> Result<Timestamp, E> {
        self.visit_f64(number as f64)
    }

    fn visit_f64<E: de::Error>(self, number: f64) -> Result<Timestamp, E> {
        self.accept(Timestamp::from_number(number))
    }
}

impl JsonSchema for Timestamp {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        "Timestamp".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({
            "type": "string",
            "format": "date-time",
            "pattern": r"^[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}:[0-9]{2}\.[0-9]{3}Z$",
        })
    }
}

#[cfg(test)]
mod tests {
    use super::Timestamp;

    #[test]
    fn times_are_written_in_utc_with_three_decimals() {
        let written = |text| Timestamp::parse(text).map(|time| time.to_string());
        assert_eq!(
            written("2026-03-01T00:30:00.123999999+01:00").as_deref(),
            Some("2026-02-28T23:30:00.123Z")
        );
        assert_eq!(written("2026-03-01T00:30:00Z").as_deref(), Some("2026-03-01T00:30:00.000Z"));
        assert_eq!(written("0001-01-01T00:00:00Z"), None);
    }

    #[test]
    fn a_number_is_milliseconds_unless_only_seconds_make_sense() {
        let read = |json| serde_json::from_str::<Timestamp>(json).ok().map(Timestamp::as_millis);
        for json in ["1772366400123", "1772366400.123", "1.772366400123e12", r#""1772366400123""#] {
            assert_eq!(read(json), Some(1_772_366_400_123), "{json}");
        }
        assert_eq!(
            ["1772366400", "5", "-1", r#""NaN""#].map(read),
            [Some(1_772_366_400_000), Some(5), None, None]
        );
    }
}
