//! Points in time.

use std::borrow::Cow;
use std::fmt;
use std::ops::Range;

use jiff::civil::DateTime;
use jiff::tz::Offset;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

const USUAL: [u8; 24] = *b"0000-00-00T00:00:00.000Z";
const FIELDS: [Range<usize>; 7] = [0..4, 5..7, 8..10, 11..13, 14..16, 17..19, 20..23];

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
    /// and is after 2001 as seconds, is seconds, with or without a fraction.
    pub fn from_number(number: f64) -> Option<Self> {
        const SECONDS: Range<f64> = 1e9..1e11;
        let millis = if SECONDS.contains(&number) { (number * 1000.0).round() } else { number };
        if millis.is_finite() { Self::from_millis(millis as i64) } else { None }
    }

    /// Reads RFC 3339. `None` for other text, and outside the range.
    pub fn parse(text: &str) -> Option<Self> {
        Self::parse_usual(text)
            .or_else(|| Self::from_millis(text.parse::<jiff::Timestamp>().ok()?.as_millisecond()))
    }

    /// Nearly every record has a time in the one form that JavaScript writes.
    fn parse_usual(text: &str) -> Option<Self> {
        let text: &[u8; 24] = text.as_bytes().try_into().ok()?;
        // Without a branch, the compiler checks all bytes at once.
        let (mut digits, mut excess) = ([0; 24], 0);
        for at in 0..24 {
            digits[at] = text[at].wrapping_sub(USUAL[at]);
            excess |= digits[at].saturating_sub(if USUAL[at] == b'0' { 9 } else { 0 });
        }
        if excess != 0 {
            return None;
        }
        let pair = |at: usize| (digits[at] * 10 + digits[at + 1]) as i8;
        let year = i16::from(pair(0)) * 100 + i16::from(pair(2));
        let time = DateTime::new(year, pair(5), pair(8), pair(11), pair(14), pair(17), 0).ok()?;
        let milli = i64::from(pair(20)) * 10 + i64::from(digits[22]);
        Self::from_millis(Offset::UTC.to_timestamp(time).ok()?.as_second() * 1000 + milli)
    }

    fn with_str<T>(self, use_str: impl FnOnce(&str) -> T) -> T {
        let time = Offset::UTC.to_datetime(self.to_jiff());
        let [month, day, hour, minute, second] =
            [time.month(), time.day(), time.hour(), time.minute(), time.second()].map(i16::from);
        let mut text = USUAL;
        for (digits, mut number) in
            FIELDS.into_iter().zip([time.year(), month, day, hour, minute, second, time.millisecond()])
        {
            for digit in text[digits].iter_mut().rev() {
                *digit = b'0' + (number % 10) as u8;
                number /= 10;
            }
        }
        use_str(str::from_utf8(&text).unwrap_or_default())
    }

    /// The system's clock. Reading never uses it.
    pub fn now() -> Self {
        Self(jiff::Timestamp::now().as_millisecond())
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

    /// Whether `time` is at or after `since` and before `until`. An unknown time is only in the period without bounds.
    pub fn is_in_period(time: Option<Self>, since: Option<Self>, until: Option<Self>) -> bool {
        since.is_none_or(|since| time.is_some_and(|time| time >= since))
            && until.is_none_or(|until| time.is_some_and(|time| time < until))
    }
}

impl fmt::Display for Timestamp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.with_str(|text| f.write_str(text))
    }
}

impl fmt::Debug for Timestamp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl Serialize for Timestamp {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.with_str(|text| serializer.serialize_str(text))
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

/// A [`Timestamp`] that may also lack its offset, as SQLite and Python write it: `2026-03-01 12:00:00.5`. It is
/// then taken for UTC, which `SessionBuilder::time` reports.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct LooseTime {
    /// The time.
    pub time: Timestamp,
    /// Whether UTC is only a guess.
    pub lacks_offset: bool,
}

impl LooseTime {
    /// Reads RFC 3339, with or without the offset.
    pub fn parse(text: &str) -> Option<Self> {
        match Timestamp::parse(text) {
            Some(time) => Some(time.into()),
            None => Some(Self { time: Timestamp::parse(&format!("{text}Z"))?, lacks_offset: true }),
        }
    }
}

impl From<Timestamp> for LooseTime {
    fn from(time: Timestamp) -> Self {
        Self { time, lacks_offset: false }
    }
}

impl<'de> Deserialize<'de> for LooseTime {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(LooseVisitor)
    }
}

struct LooseVisitor;

impl de::Visitor<'_> for LooseVisitor {
    type Value = LooseTime;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        TimeVisitor.expecting(f)
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<LooseTime, E> {
        match LooseTime::parse(text) {
            Some(time) => Ok(time),
            None => TimeVisitor.visit_str(text).map(Into::into),
        }
    }

    fn visit_i64<E: de::Error>(self, number: i64) -> Result<LooseTime, E> {
        self.visit_f64(number as f64)
    }

    fn visit_u64<E: de::Error>(self, number: u64) -> Result<LooseTime, E> {
        self.visit_f64(number as f64)
    }

    fn visit_f64<E: de::Error>(self, number: f64) -> Result<LooseTime, E> {
        TimeVisitor.visit_f64(number).map(Into::into)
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

    proptest::proptest! {
        #![proptest_config(proptest::test_runner::Config { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn the_usual_form_is_read_and_written_as_jiff_does(text in "[129][09][0-9]{2}-[01][0-9]-[0-3][0-9]T[0-2][0-9]:[0-6][0-9]:[0-6][0-9][.][0-9]{3}Z") {
            let expected = text.parse::<jiff::Timestamp>().ok().filter(|time| time.as_millisecond() >= 0);
            assert_eq!(Timestamp::parse(&text).map(|time| time.to_string()), expected.map(|time| format!("{time:.3}")));
        }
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
