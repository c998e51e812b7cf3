//! The model's string type.

use std::borrow::Cow;
use std::fmt;
use std::ops::{Bound, RangeBounds};

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::buffer::Slice;
use crate::json::{RawJson, escape, handoff, salvage, write};
use crate::name::Name;

/// A string that stays as its file spelled it, JSON escapes included, until someone needs its characters.
///
/// Most of a history is tool output that is only passed on. A `Text` shares the buffer that it was read
/// from, so cloning and slicing copy nothing, and writing it as JSON is one checked copy. Every offset
/// and comparison is in terms of the decoded characters; half a surrogate pair decodes as U+FFFD.
#[derive(Clone, Default)]
pub struct Text {
    slice: Slice,
    /// Whether `slice` is the inside of a JSON string with at least one backslash.
    escaped: bool,
}

impl Text {
    pub(crate) fn from_slice(slice: Slice, escaped: bool) -> Self {
        Self { slice, escaped }
    }

    /// The characters. This decodes, and so copies, a text that has escapes.
    #[inline]
    pub fn as_str(&self) -> Cow<'_, str> {
        let source = self.slice.as_str();
        if self.escaped { Cow::Owned(escape::decode(source)) } else { Cow::Borrowed(source) }
    }

    /// The first `bytes` bytes, rounded up to a whole character. The rest is not decoded.
    pub fn head(&self, bytes: usize) -> Cow<'_, str> {
        let head = &self.slice.as_str()[..self.locate(bytes)];
        if self.escaped { Cow::Owned(escape::decode(head)) } else { Cow::Borrowed(head) }
    }

    /// The last `bytes` bytes, rounded down to whole characters. What comes before is not decoded.
    pub fn tail(&self, bytes: usize) -> String {
        const MARGIN: usize = 12;

        let source = self.slice.as_str();
        // An escape that the cut splits is misread only in the margin.
        let wanted = bytes.saturating_add(MARGIN);
        let decode_last = |length: usize| {
            let cut = escape::round_up(source, source.len().saturating_sub(length));
            let end = &source[source[..cut].trim_end_matches('\\').len()..];
            if self.escaped { Cow::Owned(escape::decode(end)) } else { Cow::Borrowed(end) }
        };
        // A byte is spelled with at most six, and as a rule with one.
        let mut end = decode_last(wanted.saturating_add(wanted / 2));
        if end.len() < wanted {
            end = decode_last(wanted.saturating_mul(6));
        }
        end[escape::round_up(&end, end.len().saturating_sub(bytes))..].to_owned()
    }

    /// The same text with its escapes resolved, so that [`as_str`](Self::as_str) costs nothing afterwards.
    #[must_use]
    pub fn decoded(&self) -> Self {
        if self.escaped { self.as_str().into_owned().into() } else { self.clone() }
    }

    /// A part of the text, by byte offsets into [`as_str`](Self::as_str). Offsets are rounded up to a
    /// character boundary, and limited to the text's length.
    #[must_use]
    pub fn slice(&self, range: impl RangeBounds<usize>) -> Self {
        let start = match range.start_bound() {
            Bound::Included(&start) => start,
            Bound::Excluded(&start) => start.saturating_add(1),
            Bound::Unbounded => 0,
        };
        let end = match range.end_bound() {
            Bound::Included(&end) => end.saturating_add(1),
            Bound::Excluded(&end) => end,
            Bound::Unbounded => usize::MAX,
        };
        Self { slice: self.slice.slice(self.locate(start)..self.locate(end)), escaped: self.escaped }
    }

    /// Whether there are no characters.
    pub fn is_empty(&self) -> bool {
        self.slice.as_str().is_empty()
    }

    /// Whether the text begins with `prefix`. Only that much is decoded.
    pub fn starts_with(&self, prefix: &str) -> bool {
        let source = self.slice.as_str();
        if self.escaped { escape::starts_with(source, prefix) } else { source.starts_with(prefix) }
    }

    /// Whether `word` occurs in it. As a rule, nothing is decoded to tell that it does not.
    pub fn contains(&self, word: &str) -> bool {
        let source = self.slice.as_str();
        let is_spelled_so = word.bytes().all(|byte| byte >= b' ' && !b"\"\\/".contains(&byte));
        let may_occur = !self.escaped || !is_spelled_so || source.contains(word) || source.contains("\\u");
        may_occur && self.as_str().contains(word)
    }

    /// What follows `prefix`, if the text begins with it.
    pub fn strip_prefix(&self, prefix: &str) -> Option<Self> {
        self.starts_with(prefix).then(|| self.slice(prefix.len()..))
    }

    /// The text without white space at either end.
    #[must_use]
    pub fn trim(&self) -> Self {
        let decoded = self.decoded();
        let text = decoded.slice.as_str();
        decoded.slice(text.len() - text.trim_start().len()..text.trim_end().len())
    }

    /// Reads the text as one JSON value: JSON nested in a string. `None` unless all of it is valid JSON
    /// with the members that `T` requires; optional members of the wrong type are left out.
    pub fn parse<T: DeserializeOwned>(&self) -> Option<T> {
        salvage::whole(&self.decoded().slice)
    }

    /// Reads what it can of the JSON value that the text begins with.
    pub(crate) fn parse_start<T: DeserializeOwned>(&self) -> Option<T> {
        self.salvage().0
    }

    /// The same, with what was wrong.
    pub(crate) fn salvage<T: DeserializeOwned>(&self) -> (Option<T>, Vec<salvage::Fault>) {
        salvage::document(&self.decoded().slice)
    }

    /// The text as a JSON string value.
    pub fn to_json(&self) -> RawJson {
        let mut json = String::with_capacity(self.slice.as_str().len() + 2);
        self.push_json(&mut json);
        RawJson::from_slice(Slice::new(json))
    }

    /// Stops sharing the buffer of a streamed file. An adapter that holds a text while it reads further
    /// lines calls this to let that buffer go; the builder does so for everything that it is given.
    pub fn detach(&mut self) {
        self.slice.detach();
    }

    /// Appends the text as a strict JSON string, with its quotes.
    pub(crate) fn push_json(&self, out: &mut String) {
        out.push('"');
        if self.escaped {
            escape::push_canonical(self.slice.as_str(), out);
        } else {
            escape::push_encoded(self.slice.as_str(), out);
        }
        out.push('"');
    }

    /// The offset in `slice` at which `bytes` decoded bytes have passed.
    fn locate(&self, bytes: usize) -> usize {
        let source = self.slice.as_str();
        if self.escaped { escape::locate(source, bytes) } else { escape::round_up(source, bytes) }
    }
}

impl From<String> for Text {
    fn from(text: String) -> Self {
        Self::from_slice(Slice::new(text), false)
    }
}

impl From<&str> for Text {
    fn from(text: &str) -> Self {
        text.to_owned().into()
    }
}

impl From<Cow<'_, str>> for Text {
    fn from(text: Cow<'_, str>) -> Self {
        text.into_owned().into()
    }
}

impl From<Name> for Text {
    fn from(name: Name) -> Self {
        String::from(name).into()
    }
}

impl PartialEq for Text {
    fn eq(&self, other: &Self) -> bool {
        (self.escaped == other.escaped && self.slice.as_str() == other.slice.as_str())
            || (self.head(64) == other.head(64) && self.as_str() == other.as_str())
    }
}

impl Eq for Text {}

impl PartialEq<str> for Text {
    #[inline]
    fn eq(&self, other: &str) -> bool {
        if self.escaped { self.head(other.len() + 1) == other } else { self.slice.is(other) }
    }
}

impl PartialEq<&str> for Text {
    #[inline]
    fn eq(&self, other: &&str) -> bool {
        self == *other
    }
}

impl fmt::Display for Text {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&self.as_str(), f)
    }
}

impl fmt::Debug for Text {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(&self.as_str(), f)
    }
}

impl Serialize for Text {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        write::text(self.slice.as_str(), self.escaped, serializer)
    }
}

impl<'de> Deserialize<'de> for Text {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        handoff::receive(deserializer)
    }
}

impl JsonSchema for Text {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        "Text".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        String::json_schema(generator)
    }
}

#[cfg(test)]
mod tests {
    use super::Text;

    #[test]
    fn a_text_starts_with_each_beginning_of_its_characters_and_nothing_else() {
        let text: Text = Text::from(r#""{\"é\u00e9\ud83d\ude00\ud83d\q\\n""#).parse().unwrap();
        let whole = text.as_str();
        for end in (0..=whole.len()).filter(|&end| whole.is_char_boundary(end)) {
            assert!(text.starts_with(&whole[..end]));
            assert!(!text.starts_with(&format!("{}è", &whole[..end])));
        }
        assert!(!text.starts_with("{\\"));
    }

    #[test]
    fn the_tail_is_the_end_of_the_decoded_text() {
        let json = format!("\"{}\"", r#"a\\n\u0001\u0001\u0001\ud83d\ude00é\\\\\"\n"#.repeat(20));
        let text: Text = Text::from(json).parse().unwrap();
        let whole = text.as_str();
        for bytes in 0..whole.len() + 2 {
            let start = (whole.len().saturating_sub(bytes)..).find(|&at| whole.is_char_boundary(at)).unwrap();
            assert_eq!(text.tail(bytes), whole[start..]);
            assert_eq!(text.decoded().tail(bytes), whole[start..]);
        }
    }
}
