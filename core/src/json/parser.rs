//! The serde deserializer: scalars, and the way into containers.

use std::borrow::Cow;

use serde::de::value::MapAccessDeserializer;
use serde::de::{self, Deserializer, IntoDeserializer, Unexpected, Visitor};
use smallvec::SmallVec;

use super::containers::{Elements, Entries, Place, Rest, Single};
use super::error::{Error, Result};
use super::handoff::{self, Parcel};
use super::salvage::{Damage, RecordStream};
use super::tagged::{self, Tagged};
use super::{RawJson, escape, leftovers, scan};
use crate::buffer::Slice;
use crate::text::Text;

/// Containers that may be open at once in a value that is deserialized, which takes stack.
const MAX_DEPTH: usize = 128;

/// An offset at which no value is.
pub(super) const NOWHERE: usize = usize::MAX;

/// Room for the ignored members of a usual record, which then allocates nothing for them.
const USUAL_IGNORED: usize = 16;

pub(super) struct Parser<'de> {
    source: &'de Slice,
    pub(super) text: &'de str,
    /// Whenever a value is asked for, this is the offset of its first byte.
    pub(super) at: usize,
    pub(super) depth: usize,
    /// The number of the record that is being read, or 0.
    pub(super) record: u64,
    /// The offset of the last value that a visitor had no use for.
    pub(super) last_ignored: usize,
    /// The members of the open structs that their visitors had no use for.
    pub(super) ignored: SmallVec<[Place; USUAL_IGNORED]>,
    /// Set when the value that is asked for next is a struct's other members, and not the one at `at`.
    pub(super) rest: Option<Rest>,
    /// The offsets of the two innermost tags whose variants are being read. They are no other members.
    pub(super) tags: [usize; 2],
    pub(super) damage: Damage,
}

impl<'de> Parser<'de> {
    #[inline(always)]
    pub(super) fn new(source: &'de Slice) -> Self {
        let text = source.as_str();
        let at = scan::skip_space(text.as_bytes(), 0);
        Self {
            source,
            text,
            at,
            depth: 0,
            record: 0,
            last_ignored: NOWHERE,
            ignored: SmallVec::new(),
            rest: None,
            tags: [NOWHERE; 2],
            damage: Damage::new(text.len()),
        }
    }

    #[inline]
    pub(super) fn bytes(&self) -> &'de [u8] {
        self.text.as_bytes()
    }

    #[inline]
    pub(super) fn peek(&self) -> Option<u8> {
        self.bytes().get(self.at).copied()
    }

    #[inline]
    pub(super) fn raw_between(&self, start: usize, end: usize) -> RawJson {
        RawJson::from_slice(self.source.slice(start..end))
    }

    #[inline]
    pub(super) fn text_between(&self, start: usize, end: usize, escaped: bool) -> Text {
        Text::from_slice(self.source.slice(start..end), escaped)
    }

    #[inline]
    pub(super) fn str_between(&self, start: usize, end: usize, escaped: bool) -> Cow<'de, str> {
        let body = &self.text[start..end];
        if escaped { Cow::Owned(escape::decode(body)) } else { Cow::Borrowed(body) }
    }

    /// Passes over a value.
    #[inline(never)]
    pub(super) fn skip(&mut self) -> Result<()> {
        self.at = scan::value_end(self.bytes(), self.at)?;
        Ok(())
    }

    #[inline]
    pub(super) fn raw(&mut self) -> Result<RawJson> {
        let start = self.at;
        self.skip()?;
        Ok(self.raw_between(start, self.at))
    }

    /// Crosses a string, and returns the bounds of its inside and whether it has escapes.
    #[inline]
    fn string(&mut self) -> Result<(usize, usize, bool)> {
        let start = self.at + 1;
        let (end, escaped) = scan::string_end(self.bytes(), start)?;
        self.at = end + 1;
        Ok((start, end, escaped))
    }

    /// Crosses the [usual string](scan::short_string_end), if that comes next.
    #[inline(never)]
    fn short_str(&mut self) -> Option<&'de str> {
        if self.peek() != Some(b'"') {
            return None;
        }
        let end = scan::short_string_end(self.bytes(), self.at + 1)?;
        let text = self.text.get(self.at + 1..end)?;
        self.at = end + 1;
        Some(text)
    }

    #[inline(never)]
    fn str(&mut self, expected: &dyn de::Expected) -> Result<Cow<'de, str>> {
        if self.peek() != Some(b'"') {
            return Err(self.mismatch(expected));
        }
        let (start, end, escaped) = self.string()?;
        Ok(self.str_between(start, end, escaped))
    }

    #[inline(never)]
    fn put_text(&mut self) -> Result<()> {
        if self.peek() != Some(b'"') {
            return Err(self.mismatch(&"a string"));
        }
        let (start, end, escaped) = self.string()?;
        handoff::put(Parcel::Text(self.text_between(start, end, escaped)));
        Ok(())
    }

    #[inline(never)]
    fn put_raw(&mut self) -> Result<()> {
        handoff::put(Parcel::Raw(self.raw()?));
        Ok(())
    }

    /// Hands over a struct's other members, or else those of the object that comes next.
    #[inline(never)]
    fn put_members(&mut self, as_leftovers: bool) -> Result<()> {
        let members = match self.rest.take() {
            Some(rest) if as_leftovers && !leftovers::are_wanted() => {
                rest.collect(self, Some(handoff::lookups()))
            }
            Some(rest) => rest.collect(self, None),
            None => {
                self.open(b'{', &"an object")?;
                Entries::new(self, None).into_members()?
            }
        };
        handoff::put(Parcel::Members(members));
        Ok(())
    }

    #[inline(never)]
    fn word(&mut self, word: &str) -> Result<()> {
        self.at = scan::word_end(self.bytes(), self.at, word)?;
        Ok(())
    }

    fn number(&mut self) -> Result<&'de str> {
        let start = self.at;
        self.at = scan::number_end(self.bytes(), start)?;
        Ok(&self.text[start..self.at])
    }

    /// Crosses the usual number, a plain whole one, in one pass.
    #[inline(never)]
    fn count(&mut self) -> Option<u64> {
        const MOST_DIGITS: usize = 19;
        let (rest, mut count) = (self.bytes().get(self.at..)?, 0_u64);
        for (length, &byte) in rest.iter().take(MOST_DIGITS + 1).enumerate() {
            match byte {
                b'0'..=b'9' => count = count.wrapping_mul(10).wrapping_add((byte - b'0').into()),
                b',' | b'}' | b'\n' | b']' if length == 1 || (length > 1 && rest[0] != b'0') => {
                    self.at += length;
                    return Some(count);
                }
                _ => break,
            }
        }
        None
    }

    /// A number, or a string in the place of one.
    fn lenient_number(&mut self, expected: &dyn de::Expected) -> Result<&'de str> {
        match self.peek() {
            Some(b'"') => self.string().map(|(start, end, _)| &self.text[start..end]),
            Some(b'-' | b'0'..=b'9') => self.number(),
            _ => Err(self.mismatch(expected)),
        }
    }

    /// Enters the container that `opener` starts. Whoever reads it lowers `depth` again.
    #[inline]
    fn open(&mut self, opener: u8, expected: &dyn de::Expected) -> Result<()> {
        if self.peek() != Some(opener) || self.depth == MAX_DEPTH {
            return Err(self.refuse(opener, expected));
        }
        self.at += 1;
        self.depth += 1;
        Ok(())
    }

    #[cold]
    fn refuse(&self, opener: u8, expected: &dyn de::Expected) -> Error {
        if self.peek() != Some(opener) {
            return self.mismatch(expected);
        }
        Error::too_deep(MAX_DEPTH, "which is fixed for what an adapter interprets", self.at)
    }

    #[inline(always)]
    fn object<V: Visitor<'de>>(
        &mut self,
        fields: Option<&'static [&'static str]>,
        visitor: V,
    ) -> Result<V::Value> {
        self.open(b'{', &visitor)?;
        let mut entries = Entries::new(self, fields);
        match visitor.visit_map(&mut entries) {
            Ok(value) => {
                entries.close()?;
                Ok(value)
            }
            Err(error) => Err(entries.fail(error)),
        }
    }

    /// The error for a value of the wrong kind; broken syntax comes first.
    #[cold]
    pub(super) fn mismatch(&self, expected: &dyn de::Expected) -> Error {
        scan::value_end(self.bytes(), self.at)
            .err()
            .unwrap_or_else(|| de::Error::invalid_type(Unexpected::Other("value"), expected))
    }
}

#[inline(never)]
fn visit_number<'de, V: Visitor<'de>>(number: &str, visitor: V, whole: bool) -> Result<V::Value> {
    if let Ok(number) = number.parse() {
        return visitor.visit_u64(number);
    }
    if let Ok(number) = number.parse() {
        return visitor.visit_i64(number);
    }
    match number.parse::<f64>() {
        Ok(number) if whole && number.abs() < i64::MAX as f64 => visitor.visit_i64(number as i64),
        Ok(number) if number.is_finite() => visitor.visit_f64(number),
        _ => Err(de::Error::invalid_type(Unexpected::Other("value"), &visitor)),
    }
}

macro_rules! numbers {
    ($whole:literal: $($method:ident)*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
            if let Some(count) = self.count() {
                return visitor.visit_u64(count);
            }
            let number = self.lenient_number(&"a number")?;
            visit_number(number, visitor, $whole)
        }
    )*};
}

impl<'de> Deserializer<'de> for &mut Parser<'de> {
    type Error = Error;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        match self.peek() {
            Some(b'"') => self.deserialize_str(visitor),
            Some(b'{') => self.deserialize_map(visitor),
            Some(b'[') => self.deserialize_seq(visitor),
            Some(b't' | b'f') => self.deserialize_bool(visitor),
            Some(b'n') => self.word("null").and_then(|()| visitor.visit_unit()),
            Some(_) => match self.count() {
                Some(count) => visitor.visit_u64(count),
                None => visit_number(self.number()?, visitor, false),
            },
            None => Err(Error::end(self.at)),
        }
    }

    numbers!(true: deserialize_u8 deserialize_u16 deserialize_u32 deserialize_u64);
    numbers!(true: deserialize_i8 deserialize_i16 deserialize_i32 deserialize_i64);
    numbers!(false: deserialize_f32 deserialize_f64);

    fn deserialize_bool<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        match self.peek() {
            Some(b't') => self.word("true").and_then(|()| visitor.visit_bool(true)),
            Some(b'f') => self.word("false").and_then(|()| visitor.visit_bool(false)),
            _ => Err(self.mismatch(&visitor)),
        }
    }

    fn deserialize_str<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        let text = match self.short_str() {
            Some(text) => text,
            None => match self.str(&visitor)? {
                Cow::Borrowed(text) => text,
                Cow::Owned(text) => return visitor.visit_string(text),
            },
        };
        visitor.visit_borrowed_str(text)
    }

    fn deserialize_string<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        self.deserialize_str(visitor)
    }

    #[inline]
    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        if self.peek() == Some(b'n') {
            return self.word("null").and_then(|()| visitor.visit_none());
        }
        visitor.visit_some(self)
    }

    /// Inlined, so that only the arm for `name` is left.
    #[inline(always)]
    fn deserialize_newtype_struct<V: Visitor<'de>>(self, name: &'static str, visitor: V) -> Result<V::Value> {
        match (name, self.peek()) {
            (handoff::TEXT, _) | (handoff::TEXT_OR | handoff::SHAPE, Some(b'"')) => self.put_text()?,
            (handoff::TEXT_OR, _) | (handoff::SHAPE, Some(b'{')) => return visitor.visit_some(self),
            (handoff::RECORD, _) | (handoff::SHAPE, Some(b'[')) => {
                return visitor.visit_seq(Single { parser: self, is_record: name == handoff::RECORD });
            }
            (handoff::RAW | handoff::SHAPE, _) => self.put_raw()?,
            (handoff::MEMBERS, _) => self.put_members(false)?,
            (handoff::LEFTOVERS, _) => self.put_members(true)?,
            (handoff::RECORDS, _) => {
                self.open(b'[', &"an array")?;
                let records = visitor.visit_seq(RecordStream::new(self));
                self.depth -= 1;
                return records;
            }
            _ => return visitor.visit_newtype_struct(self),
        }
        visitor.visit_unit()
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        self.open(b'[', &visitor)?;
        let mut elements = Elements::new(self);
        match visitor.visit_seq(&mut elements) {
            Ok(value) => {
                elements.close()?;
                Ok(value)
            }
            Err(error) => Err(elements.fail(error)),
        }
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        self.object(None, visitor)
    }

    /// One copy for each struct, wherever it is used.
    #[inline(never)]
    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value> {
        self.object(Some(fields), visitor)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        name: &'static str,
        _: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value> {
        if let Some(tag) = name.strip_prefix(tagged::PREFIX) {
            return visitor.visit_enum(Tagged::find(self, tag)?);
        }
        if self.peek() == Some(b'"') {
            let variant = self.str(&visitor)?;
            return visitor.visit_enum(variant.into_deserializer());
        }
        self.open(b'{', &visitor)?;
        let mut entries = Entries::new(self, None);
        match visitor.visit_enum(MapAccessDeserializer::new(&mut entries)) {
            Ok(value) => entries.close().map(|()| value),
            Err(error) => Err(entries.fail(error)),
        }
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        let start = self.at;
        self.skip()?;
        self.last_ignored = start;
        visitor.visit_unit()
    }

    serde::forward_to_deserialize_any! {
        char bytes byte_buf unit unit_struct tuple tuple_struct identifier
    }
}
