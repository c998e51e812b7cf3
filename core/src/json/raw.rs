//! JSON that is passed on as written.

use std::fmt;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize, Serializer, ser};

use super::{escape, handoff, salvage, scan, write};
use crate::buffer::Slice;
use crate::text::Text;

/// One JSON value, as its file spelled it. Like a [`Text`], it shares the buffer that it was read from.
#[derive(Clone)]
pub struct RawJson(Slice);

impl RawJson {
    /// `slice` holds one value whose grammar has been checked, and nothing else.
    pub(crate) fn from_slice(slice: Slice) -> Self {
        Self(slice)
    }

    /// Any value as JSON; `null` for one that JSON cannot hold.
    pub fn of<T: Serialize + ?Sized>(value: &T) -> Self {
        let json = write::suspended(|| serde_json::to_string(value));
        Self(Slice::new(json.unwrap_or_else(|_| "null".to_owned())))
    }

    /// The source text, with its white space, escapes and number spellings.
    pub fn as_str(&self) -> &str {
        self.0.as_str()
    }

    /// Reads the value as a `T`. `None` if it is of another shape; optional members of the wrong type are left out.
    pub fn parse<T: DeserializeOwned>(&self) -> Option<T> {
        salvage::whole(&self.0)
    }

    /// The member `name` of an object, if it is a `T`. This goes through the object again, so it is for rare cases.
    pub fn member<T: DeserializeOwned>(&self, name: &str) -> Option<T> {
        self.parse::<Members>()?.get(name)?.parse()
    }

    /// As [`parse`](Self::parse), and adds to `faults` why it is no `T`, or why a member was left out.
    pub fn parse_noting<T: DeserializeOwned>(&self, faults: &mut Vec<String>) -> Option<T> {
        let (value, found) = salvage::document(&self.0);
        faults.extend(found.into_iter().map(|fault| fault.detail));
        value
    }

    /// The value as strict JSON without white space. Numbers and the order of members are as written.
    pub fn to_compact(&self) -> String {
        let mut compact = String::with_capacity(self.as_str().len());
        self.push_compact(&mut compact);
        compact
    }

    /// As [`Text::detach`].
    pub fn detach(&mut self) {
        self.0.detach();
    }

    pub(crate) fn push_compact(&self, out: &mut String) {
        let source = self.as_str();
        let bytes = source.as_bytes();
        // What needs no change is copied in stretches, and as a rule all at once.
        let (mut at, mut copied) = (0, 0);
        // A search of each short string would cost more than one of all. Only strings have backslashes.
        let first_irregular = scan::next_irregular(bytes, 0..bytes.len()).unwrap_or(bytes.len());
        while let Some(&byte) = bytes.get(at) {
            let next = scan::skip_space(bytes, at + usize::from(byte == b','));
            let resume = match byte {
                b'"' => {
                    let Ok((quote, _)) = scan::string_end(bytes, at + 1) else { break };
                    let start = at + 1;
                    at = quote + 1;
                    if quote > first_irregular && scan::next_irregular(bytes, start..quote).is_some() {
                        out.push_str(&source[copied..start]);
                        escape::push_canonical(&source[start..quote], out);
                        copied = quote;
                    }
                    continue;
                }
                b',' if matches!(bytes.get(next), Some(b']' | b'}')) => next,
                ..=b' ' if next > at => next,
                _ => {
                    at += 1;
                    continue;
                }
            };
            out.push_str(&source[copied..at]);
            at = resume;
            copied = resume;
        }
        out.push_str(&source[copied..at]);
    }
}

impl PartialEq for RawJson {
    /// Equal but for white space and escapes.
    fn eq(&self, other: &Self) -> bool {
        self.as_str() == other.as_str() || self.to_compact() == other.to_compact()
    }
}

impl fmt::Debug for RawJson {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}

impl From<Members> for RawJson {
    fn from(members: Members) -> Self {
        Self::of(&members)
    }
}

impl Serialize for RawJson {
    /// As written, half surrogate pairs included, unless the source only passed as JSON by leniency.
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        use serde_json::value::RawValue;
        match serde_json::from_str::<&RawValue>(self.as_str()) {
            Ok(value) => value.serialize(serializer),
            Err(_) => {
                RawValue::from_string(self.to_compact()).map_err(ser::Error::custom)?.serialize(serializer)
            }
        }
    }
}

impl<'de> Deserialize<'de> for RawJson {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        handoff::receive(deserializer)
    }
}

/// The members of an object, in order and as written.
///
/// As a field with `#[serde(default, rename = "*")]` it receives the members that its struct has no other
/// field for, at none of the cost of `#[serde(flatten)]`. Of a name that is given twice, the last value counts.
/// Where they are only kept, [`Leftovers`](super::Leftovers) is faster.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Members(Vec<(Text, RawJson)>);

impl Members {
    pub(super) fn with_capacity(members: usize) -> Self {
        Self(Vec::with_capacity(members))
    }

    /// The value of the member `name`.
    #[inline]
    pub fn get(&self, name: &str) -> Option<&RawJson> {
        self.0.iter().rev().find(|(found, _)| *found == name).map(|(_, value)| value)
    }

    /// The member `name`, if it is a `T`. For small values: this reads them a second time.
    pub fn parse<T: DeserializeOwned>(&self, name: &str) -> Option<T> {
        self.get(name)?.parse()
    }

    /// The first of the members `names` that is a `T`.
    pub fn parse_any<T: DeserializeOwned>(&self, names: &[&str]) -> Option<T> {
        names.iter().find_map(|name| self.parse(name))
    }

    /// Takes the member `name` out.
    pub fn remove(&mut self, name: &str) -> Option<RawJson> {
        self.0.extract_if(.., |(found, _)| *found == name).last().map(|(_, value)| value)
    }

    /// Adds a member at the end.
    pub fn push(&mut self, name: impl Into<Text>, value: RawJson) {
        self.0.push((name.into(), value));
    }

    /// Gives the member `name` a value, in its place if it is there and otherwise at the end.
    pub fn set(&mut self, name: &str, value: RawJson) {
        match self.0.iter_mut().rev().find(|(found, _)| *found == name) {
            Some((_, old)) => *old = value,
            None => self.push(name, value),
        }
    }

    /// The names and values.
    pub fn iter(&self) -> impl Iterator<Item = (&Text, &RawJson)> {
        self.0.iter().map(|(name, value)| (name, value))
    }

    /// Whether there are no members.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// As [`Text::detach`].
    pub fn detach(&mut self) {
        for (name, value) in &mut self.0 {
            name.detach();
            value.detach();
        }
    }

    /// Each name once, in its first place and with its last value, as JavaScript reads an object.
    fn distinct(&self) -> Vec<(&Text, &RawJson)> {
        let mut places = rustc_hash::FxHashMap::default();
        let mut distinct = Vec::with_capacity(self.0.len());
        for (name, value) in self.iter() {
            let place = *places.entry(name.as_str()).or_insert(distinct.len());
            match distinct.get_mut(place) {
                Some(earlier) => *earlier = (name, value),
                None => distinct.push((name, value)),
            }
        }
        distinct
    }
}

impl IntoIterator for Members {
    type Item = (Text, RawJson);
    type IntoIter = std::vec::IntoIter<Self::Item>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.into_iter()
    }
}

impl<N: Into<Text>> Extend<(N, RawJson)> for Members {
    fn extend<I: IntoIterator<Item = (N, RawJson)>>(&mut self, members: I) {
        self.0.extend(members.into_iter().map(|(name, value)| (name.into(), value)));
    }
}

impl<N: Into<Text>> FromIterator<(N, RawJson)> for Members {
    fn from_iter<I: IntoIterator<Item = (N, RawJson)>>(members: I) -> Self {
        let mut all = Self::default();
        all.extend(members);
        all
    }
}

impl Serialize for Members {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.distinct().into_iter().map(|(name, value)| (name.as_str(), value)))
    }
}

impl<'de> Deserialize<'de> for Members {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        handoff::receive(deserializer)
    }
}
