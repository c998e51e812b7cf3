//! Walking the members of an object and the elements of an array.

use serde::de::value::{BorrowedStrDeserializer, U64Deserializer};
use serde::de::{DeserializeSeed, IntoDeserializer, MapAccess, SeqAccess, Visitor};

use super::error::{Cause, Error, Result};
use super::handoff::{Delivery, Parcel};
use super::parser::Parser;
use super::{Members, escape, scan};

/// The name of the field that receives a struct's other members.
const REST: &str = "*";

pub(super) struct Entries<'p, 'de> {
    parser: &'p mut Parser<'de>,
    /// The offset after the opening brace.
    start: usize,
    /// The names of the struct's fields, if a struct is being read.
    fields: Option<&'static [&'static str]>,
    /// The members so far that have no field, if the struct wants them.
    rest: Option<Members>,
    /// That of the current member.
    name: Name,
    after_item: bool,
    closed: bool,
}

/// The bounds of the inside of a member's name, and whether it has escapes.
type Name = (usize, usize, bool);

impl<'p, 'de> Entries<'p, 'de> {
    #[inline]
    pub(super) fn new(parser: &'p mut Parser<'de>, fields: Option<&'static [&'static str]>) -> Self {
        let rest = fields
            .is_some_and(|fields| fields.iter().rev().any(|&field| field == REST))
            .then(Members::default);
        Self { start: parser.at, parser, fields, rest, name: (0, 0, false), after_item: false, closed: false }
    }

    #[inline]
    pub(super) fn visit<V: Visitor<'de>>(mut self, visitor: V) -> Result<V::Value> {
        match visitor.visit_map(&mut self) {
            Ok(value) if self.closed => Ok(value),
            Ok(value) => self.into_members().map(|_| value),
            Err(error) => Err(self.blame_duplicate(error)),
        }
    }

    /// The members that have not been read yet.
    pub(super) fn into_members(mut self) -> Result<Members> {
        let mut members = Members::default();
        while let Some((start, end, escaped)) = self.next_name()? {
            members.push(self.parser.text_between(start, end, escaped), self.parser.raw()?);
        }
        Ok(members)
    }

    /// Moves to the next member's value.
    #[inline(always)]
    fn next_name(&mut self) -> Result<Option<Name>> {
        if self.parser.depth == 1 && self.parser.cross_gap(self.fields) {
            self.after_item = false;
        }
        if self.closed || self.parser.has_stopped() {
            self.closed = true;
            return Ok(None);
        }
        let bytes = self.parser.bytes();
        let (more, start) = scan::next_item(bytes, self.parser.at, b'}', self.after_item)?;
        if !more {
            (self.closed, self.parser.at) = (true, start);
            return Ok(None);
        }
        let (end, escaped, value) = scan::member_name(bytes, start)?;
        (self.after_item, self.parser.at) = (true, value);
        Ok(Some((start + 1, end, escaped)))
    }

    /// Serde notices a repeated member at its second place. The first is the one to leave out.
    #[cold]
    fn blame_duplicate(mut self, error: Error) -> Error {
        let (Cause::Duplicate(field), None) = (error.0.cause, error.0.holders) else { return error };
        (self.parser.at, self.after_item, self.closed) = (self.start, false, false);
        while let Ok(Some((start, end, escaped))) = self.next_name() {
            let counted = !self.parser.is_at_rejected() && self.parser.peek() != Some(b'n');
            if counted && self.parser.str_between(start, end, escaped) == field {
                return error.within(self.parser.at);
            }
            if self.parser.raw().is_err() {
                break;
            }
        }
        error
    }
}

impl<'de> MapAccess<'de> for Entries<'_, 'de> {
    type Error = Error;

    #[inline]
    fn next_key_seed<K: DeserializeSeed<'de>>(&mut self, seed: K) -> Result<Option<K::Value>> {
        if self.find_wanted()? {
            let (start, end, escaped) = self.name;
            let name = &self.parser.text[start..end];
            return match escaped {
                false => seed.deserialize(BorrowedStrDeserializer::new(name)).map(Some),
                true => seed.deserialize(escape::decode(name).into_deserializer()).map(Some),
            };
        }
        let has_rest = self.rest.as_ref().is_some_and(|rest| !rest.is_empty());
        has_rest.then(|| seed.deserialize(BorrowedStrDeserializer::new(REST))).transpose()
    }

    #[inline]
    fn next_value_seed<V: DeserializeSeed<'de>>(&mut self, seed: V) -> Result<V::Value> {
        if self.closed {
            return seed.deserialize(Delivery(Parcel::Members(self.rest.take().unwrap_or_default())));
        }
        let start = self.parser.at;
        let value = seed.deserialize(&mut *self.parser).map_err(|error| error.within(start));
        if self.parser.last_ignored == Some(start) && self.rest.is_some() {
            self.keep_unless_field(start);
        }
        value
    }
}

impl Entries<'_, '_> {
    /// Moves to the value of the next member that the visitor is to see, and returns whether there is one.
    fn find_wanted(&mut self) -> Result<bool> {
        while let Some((start, end, escaped)) = self.next_name()? {
            self.name = (start, end, escaped);
            let (parser, value) = (&*self.parser, self.parser.at);
            let is_named_rest =
                || (escaped || end - start == REST.len()) && parser.str_between(start, end, escaped) == REST;
            if parser.is_at_rejected() {
                let name = parser.str_between(start, end, escaped);
                self.parser.pass_rejected(Some(&name))?;
            } else if (parser.peek() == Some(b'n') && self.fields.is_some())
                || (self.rest.is_some() && is_named_rest())
            {
                self.parser.at = scan::value_end(parser.bytes(), value)?;
                self.keep_unless_field(value);
            } else {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// For the member whose value at `value` has just been passed over. The visitor matches names faster than a
    /// search of the fields does, so they are searched only for the members that it ignores.
    fn keep_unless_field(&mut self, value: usize) {
        let (Some(rest), Some(fields), (start, end, escaped)) = (&mut self.rest, self.fields, self.name)
        else {
            return;
        };
        let name = self.parser.str_between(start, end, escaped);
        let is_it = |field: &&str| {
            field.len() == name.len() && field.bytes().next() == name.bytes().next() && *field == name
        };
        if name == REST || !fields.iter().any(is_it) {
            rest.push(self.parser.text_between(start, end, escaped), self.parser.since(value));
        }
    }
}

pub(super) struct Elements<'p, 'de> {
    parser: &'p mut Parser<'de>,
    after_item: bool,
    closed: bool,
}

impl<'p, 'de> Elements<'p, 'de> {
    pub(super) fn new(parser: &'p mut Parser<'de>) -> Self {
        Self { parser, after_item: false, closed: false }
    }

    /// Passes over the elements that the visitor did not ask for.
    pub(super) fn finish(mut self) -> Result<()> {
        while self.advance()? {
            self.parser.raw()?;
        }
        Ok(())
    }

    fn advance(&mut self) -> Result<bool> {
        while !self.closed && !self.parser.has_stopped() {
            let more;
            (more, self.parser.at) =
                scan::next_item(self.parser.bytes(), self.parser.at, b']', self.after_item)?;
            (self.after_item, self.closed) = (true, !more);
            if more && !self.parser.is_at_rejected() {
                return Ok(true);
            } else if more {
                self.parser.pass_rejected(None)?;
            }
        }
        Ok(false)
    }
}

impl<'de> SeqAccess<'de> for Elements<'_, 'de> {
    type Error = Error;

    fn next_element_seed<T: DeserializeSeed<'de>>(&mut self, seed: T) -> Result<Option<T::Value>> {
        if !self.advance()? {
            return Ok(None);
        }
        let start = self.parser.at;
        seed.deserialize(&mut *self.parser).map(Some).map_err(|error| error.within(start))
    }

    /// Most lists hold one large element, and without a hint a `Vec` makes room for four.
    fn size_hint(&self) -> Option<usize> {
        Some(usize::from(self.parser.peek() != Some(b']')))
    }
}

/// One value, presented to [`Record`](super::Record) as three: itself, its source text and its number.
pub(super) struct RecordParts<'p, 'de> {
    parser: &'p mut Parser<'de>,
    start: usize,
    /// How many faults there were before it.
    faults: usize,
    given: u8,
}

impl<'p, 'de> RecordParts<'p, 'de> {
    pub(super) fn new(parser: &'p mut Parser<'de>) -> Self {
        Self { start: parser.at, faults: parser.faults(), parser, given: 0 }
    }
}

impl<'de> SeqAccess<'de> for RecordParts<'_, 'de> {
    type Error = Error;

    #[inline]
    fn next_element_seed<T: DeserializeSeed<'de>>(&mut self, seed: T) -> Result<Option<T::Value>> {
        self.given += 1;
        match self.given {
            1 => seed.deserialize(&mut *self.parser),
            // The source text of a value that was only partly read is not JSON.
            2 if self.parser.has_broken_since(self.faults) => {
                seed.deserialize(Delivery(Parcel::Raw(super::RawJson::of(&()))))
            }
            2 => seed.deserialize(Delivery(Parcel::Raw(self.parser.since(self.start)))),
            _ => seed.deserialize(U64Deserializer::new(self.parser.record)),
        }
        .map(Some)
    }
}
