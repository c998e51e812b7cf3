//! The serde deserializer: scalars, and the way into containers.

use std::borrow::Cow;

use serde::de::value::MapAccessDeserializer;
use serde::de::{self, Deserializer, IntoDeserializer, Unexpected, Visitor};

use super::containers::{Elements, Entries, RecordParts};
use super::error::{Error, Result};
use super::handoff::{self, Parcel};
use super::salvage::{Damage, RecordStream};
use super::{RawJson, escape, scan};
use crate::buffer::Slice;
use crate::text::Text;

/// Containers that may be open at once in a value that is deserialized, which takes stack.
const MAX_DEPTH: usize = 128;

pub(super) struct Parser<'de> {
    source: &'de Slice,
    pub(super) text: &'de str,
    /// Whenever a value is asked for, this is the offset of its first byte.
    pub(super) at: usize,
    pub(super) depth: usize,
    /// The number of the record that is being read, or 0.
    pub(super) record: u64,
    /// The offset of the last value that a visitor had no use for.
    pub(super) last_ignored: Option<usize>,
    pub(super) damage: Damage,
}

impl<'de> Parser<'de> {
    pub(super) fn new(source: &'de Slice) -> Self {
        let text = source.as_str();
        let at = scan::skip_space(text.as_bytes(), 0);
        Self { source, text, at, depth: 0, record: 0, last_ignored: None, damage: Damage::new(text.len()) }
    }

    #[inline]
    pub(super) fn bytes(&self) -> &'de [u8] {
        self.text.as_bytes()
    }

    #[inline]
    pub(super) fn peek(&self) -> Option<u8> {
        self.bytes().get(self.at).copied()
    }

    /// What was read since `start`.
    #[inline]
    pub(super) fn since(&self, start: usize) -> RawJson {
        RawJson::from_slice(self.source.slice(start..self.at))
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

    #[inline]
    pub(super) fn raw(&mut self) -> Result<RawJson> {
        let start = self.at;
        self.at = scan::value_end(self.bytes(), start)?;
        Ok(self.since(start))
    }

    /// Crosses a string, and returns the bounds of its inside and whether it has escapes.
    #[inline]
    fn string(&mut self) -> Result<(usize, usize, bool)> {
        let start = self.at + 1;
        let (end, escaped) = scan::string_end(self.bytes(), start)?;
        self.at = end + 1;
        Ok((start, end, escaped))
    }

    #[inline]
    fn shared_text(&mut self) -> Result<Parcel> {
        let (start, end, escaped) = self.string()?;
        Ok(Parcel::Text(self.text_between(start, end, escaped)))
    }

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
    #[inline]
    fn count(&mut self) -> Option<u64> {
        const MOST_DIGITS: usize = 19;
        let (rest, mut count) = (self.bytes().get(self.at..)?, 0_u64);
        for (length, &byte) in rest.iter().take(MOST_DIGITS + 1).enumerate() {
            match byte {
                b'0'..=b'9' => count = count.wrapping_mul(10).wrapping_add((byte - b'0').into()),
                b',' | b'}' | b'\n' if length == 1 || (length > 1 && rest[0] != b'0') => {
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

    /// Reads the container that `opener` starts.
    #[inline]
    fn container<'v, V: Visitor<'v>>(
        &mut self,
        opener: u8,
        visitor: V,
        read: impl FnOnce(&mut Self, V) -> Result<V::Value>,
    ) -> Result<V::Value> {
        if self.peek() != Some(opener) {
            return Err(self.mismatch(&visitor));
        }
        if self.depth == MAX_DEPTH {
            return Err(Error::too_deep(MAX_DEPTH, "which is fixed for what an adapter interprets", self.at));
        }
        self.at += 1;
        self.depth += 1;
        let value = read(self, visitor);
        self.depth -= 1;
        value
    }

    /// The error for a value of the wrong kind; broken syntax comes first.
    #[cold]
    fn mismatch(&self, expected: &dyn de::Expected) -> Error {
        scan::value_end(self.bytes(), self.at)
            .err()
            .unwrap_or_else(|| de::Error::invalid_type(Unexpected::Other("value"), expected))
    }
}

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
            Some(_) => visit_number(self.number()?, visitor, false),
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
        if self.peek() != Some(b'"') {
            return Err(self.mismatch(&visitor));
        }
        let (start, end, escaped) = self.string()?;
        match self.str_between(start, end, escaped) {
            Cow::Borrowed(text) => visitor.visit_borrowed_str(text),
            Cow::Owned(text) => visitor.visit_string(text),
        }
    }

    fn deserialize_string<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        self.deserialize_str(visitor)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        if self.peek() == Some(b'n') {
            return self.word("null").and_then(|()| visitor.visit_none());
        }
        visitor.visit_some(self)
    }

    #[inline]
    fn deserialize_newtype_struct<V: Visitor<'de>>(self, name: &'static str, visitor: V) -> Result<V::Value> {
        let is_string = self.peek() == Some(b'"');
        match name {
            handoff::TEXT | handoff::TEXT_OR if is_string => handoff::send(self.shared_text()?, visitor),
            handoff::TEXT => Err(self.mismatch(&visitor)),
            handoff::TEXT_OR => visitor.visit_some(self),
            handoff::RAW => handoff::send(Parcel::Raw(self.raw()?), visitor),
            handoff::MEMBERS => self.container(b'{', visitor, |parser, visitor| {
                handoff::send(Parcel::Members(Entries::new(parser, None).into_members()?), visitor)
            }),
            handoff::SHAPE => match self.peek() {
                Some(b'"') => handoff::send(self.shared_text()?, visitor),
                Some(b'[') => visitor.visit_seq(RecordParts::new(self)),
                Some(b'{') => visitor.visit_some(self),
                _ => handoff::send(Parcel::Raw(self.raw()?), visitor),
            },
            handoff::RECORD => visitor.visit_seq(RecordParts::new(self)),
            handoff::RECORDS => {
                self.container(b'[', visitor, |parser, visitor| visitor.visit_seq(RecordStream::new(parser)))
            }
            _ => visitor.visit_newtype_struct(self),
        }
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        self.container(b'[', visitor, |parser, visitor| {
            let mut elements = Elements::new(parser);
            let value = visitor.visit_seq(&mut elements)?;
            elements.finish().map(|()| value)
        })
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        self.container(b'{', visitor, |parser, visitor| Entries::new(parser, None).visit(visitor))
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value> {
        self.container(b'{', visitor, |parser, visitor| Entries::new(parser, Some(fields)).visit(visitor))
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &'static str,
        _: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value> {
        if self.peek() == Some(b'"') {
            let (start, end, escaped) = self.string()?;
            return visitor.visit_enum(self.str_between(start, end, escaped).into_deserializer());
        }
        self.container(b'{', visitor, |parser, visitor| {
            let mut entries = Entries::new(parser, None);
            let value = visitor.visit_enum(MapAccessDeserializer::new(&mut entries))?;
            entries.into_members().map(|_| value)
        })
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        let end = scan::value_end(self.bytes(), self.at)?;
        (self.last_ignored, self.at) = (Some(self.at), end);
        visitor.visit_unit()
    }

    serde::forward_to_deserialize_any! {
        char bytes byte_buf unit unit_struct tuple tuple_struct identifier
    }
}
