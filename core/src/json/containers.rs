//! Walking the members of an object and the elements of an array.

use serde::de::value::StrDeserializer;
use serde::de::{DeserializeSeed, MapAccess, SeqAccess};

use super::error::{Cause, Error, Result};
use super::handoff::{self, Parcel};
use super::parser::{NOWHERE, Parser};
use super::{Members, escape, scan};

/// The name of the field that receives a struct's other members.
const REST: &str = "*";

type Fields = &'static [&'static str];

/// Where a member is in the parser's text.
#[derive(Clone, Copy, Default)]
pub(super) struct Place {
    /// The bounds of the inside of its name.
    name_start: usize,
    name_end: usize,
    is_name_escaped: bool,
    value_start: usize,
    /// Known once the value has been passed over.
    value_end: usize,
}

/// A struct that has been read up to the field for its other members.
#[derive(Clone, Copy)]
pub(super) struct Rest {
    fields: Fields,
    /// Where its members begin among the parser's ignored ones.
    first: usize,
}

impl Rest {
    /// The members that have no field: all, or `only` some. The visitor matches names faster than a search of
    /// the fields does, so they are searched only here.
    pub(super) fn collect(self, parser: &Parser<'_>, only: Option<Fields>) -> Members {
        let places = &parser.ignored[self.first..];
        let mut members = match only {
            Some([]) => return Members::default(),
            Some(_) => Members::default(),
            None => Members::with_capacity(places.len()),
        };
        for place in places {
            let name = parser.str_between(place.name_start, place.name_end, place.is_name_escaped);
            let is_wanted = only.is_none_or(|names| is_among(&name, names));
            if is_wanted
                && (name == REST || !is_among(&name, self.fields))
                && !parser.tags.contains(&place.value_start)
            {
                let name = parser.text_between(place.name_start, place.name_end, place.is_name_escaped);
                members.push(name, parser.raw_between(place.value_start, place.value_end));
            }
        }
        members
    }
}

#[inline]
fn is_among(name: &str, names: Fields) -> bool {
    names.iter().any(|it| it.len() == name.len() && it.bytes().next() == name.bytes().next() && *it == name)
}

/// The members of the object that the parser has just opened. As little as possible of this is generic, since
/// that part is compiled again for every struct.
pub(super) struct Entries<'p, 'de> {
    parser: &'p mut Parser<'de>,
    /// The offset after the opening brace.
    start: usize,
    /// The names of the struct's fields, if a struct is being read.
    fields: Option<Fields>,
    /// Whether the struct has yet to be given its other members.
    wants_rest: bool,
    /// How many ignored members belong to the objects around this one.
    outer_ignored: usize,
    member: Place,
    /// The member's name, if that has escapes.
    decoded_name: String,
    after_item: bool,
    closed: bool,
}

impl<'p, 'de> Entries<'p, 'de> {
    #[inline]
    pub(super) fn new(parser: &'p mut Parser<'de>, fields: Option<Fields>) -> Self {
        Self {
            start: parser.at,
            outer_ignored: parser.ignored.len(),
            parser,
            fields,
            wants_rest: fields.is_some_and(|fields| fields.last() == Some(&REST) || fields.contains(&REST)),
            member: Place::default(),
            decoded_name: String::new(),
            after_item: false,
            closed: false,
        }
    }

    /// Leaves the object, passing over the members that the visitor did not ask for.
    #[inline]
    pub(super) fn close(&mut self) -> Result<()> {
        let passed = if self.closed { Ok(()) } else { self.pass_remaining() };
        self.leave();
        passed
    }

    /// Leaves the object after the visitor has failed.
    #[cold]
    #[inline(never)]
    pub(super) fn fail(&mut self, error: Error) -> Error {
        let error = self.blame_duplicate(error);
        self.leave();
        error
    }

    /// Reads all members, and leaves the object.
    pub(super) fn into_members(mut self) -> Result<Members> {
        let members = self.remaining();
        self.leave();
        members
    }

    #[inline]
    fn leave(&mut self) {
        self.parser.depth -= 1;
        self.parser.ignored.truncate(self.outer_ignored);
        self.parser.rest = None;
    }

    #[cold]
    fn pass_remaining(&mut self) -> Result<()> {
        self.remaining().map(drop)
    }

    fn remaining(&mut self) -> Result<Members> {
        let mut members = Members::default();
        while self.advance()? {
            let Place { name_start, name_end, is_name_escaped, .. } = self.member;
            members.push(self.parser.text_between(name_start, name_end, is_name_escaped), self.parser.raw()?);
        }
        Ok(members)
    }

    /// Moves to the next member's value, and returns whether there is one.
    #[inline(always)]
    fn advance(&mut self) -> Result<bool> {
        if self.parser.depth == 1 && self.parser.cross_gap(self.fields) {
            self.after_item = false;
        }
        if self.closed || self.parser.has_stopped() {
            self.closed = true;
            return Ok(false);
        }
        let bytes = self.parser.bytes();
        let (more, start) = scan::next_item(bytes, self.parser.at, b'}', self.after_item)?;
        if !more {
            self.closed = true;
            self.parser.at = start;
            return Ok(false);
        }
        let (name_end, is_name_escaped, value_start) = scan::member_name(bytes, start)?;
        self.member = Place { name_start: start + 1, name_end, is_name_escaped, value_start, value_end: 0 };
        self.after_item = true;
        self.parser.at = value_start;
        Ok(true)
    }

    /// [`next_name`](Self::next_name) for the usual member, in an undamaged text. It makes no call, and so has no
    /// registers to save. `None` leaves the parser where it was.
    #[inline(never)]
    fn next_usual_name(&mut self) -> Option<&'de str> {
        let parser = &mut *self.parser;
        if self.closed || parser.last_ignored == self.member.value_start || !parser.is_intact(self.fields) {
            return None;
        }
        let (bytes, mut start) = (parser.bytes(), parser.at);
        if self.after_item {
            if bytes.get(start) != Some(&b',') {
                return None;
            }
            start += 1;
        }
        start = scan::skip_space(bytes, start);
        let (name_end, value_start) = scan::short_member_name(bytes, start)?;
        let name = parser.text.get(start + 1..name_end)?;
        if bytes.get(value_start) == Some(&b'n') || name == REST {
            return None;
        }
        self.member =
            Place { name_start: start + 1, name_end, is_name_escaped: false, value_start, value_end: 0 };
        self.after_item = true;
        parser.at = value_start;
        Some(name)
    }

    /// Moves to the value of the next member that the visitor is to see, and returns its name.
    #[inline(never)]
    fn next_name(&mut self) -> Result<Option<&str>> {
        if self.after_item && self.parser.last_ignored == self.member.value_start {
            self.note_ignored();
            self.parser.last_ignored = NOWHERE;
            if let Some(name) = self.next_usual_name() {
                return Ok(Some(name));
            }
        }
        if self.parser.is_intact(self.fields) && (self.closed || self.parser.peek() == Some(b'}')) {
            self.parser.at += usize::from(!self.closed);
            self.closed = true;
            return Ok(self.name_of_rest());
        }
        self.next_unusual_name()
    }

    #[inline(never)]
    fn next_unusual_name(&mut self) -> Result<Option<&str>> {
        while self.advance()? {
            let written = &self.parser.text[self.member.name_start..self.member.name_end];
            let mut name = written;
            if self.member.is_name_escaped {
                self.decoded_name = escape::decode(written);
                name = &self.decoded_name;
            }
            let is_absent = self.parser.peek() == Some(b'n') && self.fields.is_some();
            if self.parser.is_at_rejected() {
                self.parser.pass_rejected(Some(name))?;
            } else if is_absent || (self.wants_rest && name == REST) {
                self.parser.skip()?;
                self.note_ignored();
            } else if self.member.is_name_escaped {
                return Ok(Some(&self.decoded_name));
            } else {
                return Ok(Some(written));
            }
        }
        Ok(self.name_of_rest())
    }

    /// After the last member, the field for the other members comes once, if there are any.
    #[inline(always)]
    fn name_of_rest(&mut self) -> Option<&'static str> {
        if std::mem::take(&mut self.wants_rest) && self.parser.ignored.len() > self.outer_ignored {
            self.parser.rest = self.fields.map(|fields| Rest { fields, first: self.outer_ignored });
            return Some(REST);
        }
        None
    }

    /// Notes only where the member that was just passed over is. The type of the field for the other members,
    /// which is not known yet, decides whether more is done.
    #[inline]
    fn note_ignored(&mut self) {
        if self.wants_rest {
            self.parser.ignored.push(Place { value_end: self.parser.at, ..self.member });
        }
    }

    /// Serde notices a repeated member at its second place. The first is the one to leave out.
    fn blame_duplicate(&mut self, error: Error) -> Error {
        let (Cause::Duplicate(field), None) = (error.0.cause, error.0.holders) else { return error };
        self.parser.at = self.start;
        self.after_item = false;
        self.closed = false;
        while let Ok(true) = self.advance() {
            let Place { name_start, name_end, is_name_escaped, .. } = self.member;
            let counted = !self.parser.is_at_rejected() && self.parser.peek() != Some(b'n');
            if counted && self.parser.str_between(name_start, name_end, is_name_escaped) == field {
                return error.within(self.parser.at);
            }
            if self.parser.skip().is_err() {
                break;
            }
        }
        error
    }
}

impl<'de> MapAccess<'de> for &mut Entries<'_, 'de> {
    type Error = Error;

    #[inline]
    fn next_key_seed<K: DeserializeSeed<'de>>(&mut self, seed: K) -> Result<Option<K::Value>> {
        let name = match self.next_usual_name() {
            None => self.next_name()?,
            usual => usual,
        };
        name.map(|name| seed.deserialize(StrDeserializer::new(name))).transpose()
    }

    /// One copy for each type of field, and not one for each field.
    #[inline(never)]
    fn next_value_seed<V: DeserializeSeed<'de>>(&mut self, seed: V) -> Result<V::Value> {
        match seed.deserialize(&mut *self.parser) {
            Err(error) => Err(error.within(self.member.value_start)),
            value => value,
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

    /// Leaves the array, passing over the elements that the visitor did not ask for.
    pub(super) fn close(&mut self) -> Result<()> {
        let passed = self.pass_remaining();
        self.parser.depth -= 1;
        passed
    }

    /// Leaves the array after the visitor has failed.
    pub(super) fn fail(&mut self, error: Error) -> Error {
        self.parser.depth -= 1;
        error
    }

    fn pass_remaining(&mut self) -> Result<()> {
        while self.advance()? {
            self.parser.skip()?;
        }
        Ok(())
    }

    #[inline(never)]
    fn advance(&mut self) -> Result<bool> {
        while !self.closed && !self.parser.has_stopped() {
            let (more, at) = scan::next_item(self.parser.bytes(), self.parser.at, b']', self.after_item)?;
            self.parser.at = at;
            self.after_item = true;
            self.closed = !more;
            if more && !self.parser.is_at_rejected() {
                return Ok(true);
            } else if more {
                self.parser.pass_rejected(None)?;
            }
        }
        Ok(false)
    }
}

impl<'de> SeqAccess<'de> for &mut Elements<'_, 'de> {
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

/// One value, presented as the only element of a sequence, so that the visitor goes on after it.
pub(super) struct Single<'p, 'de> {
    pub(super) parser: &'p mut Parser<'de>,
    /// Whether its source text and its number are handed over too, for a [`Record`](super::Record).
    pub(super) is_record: bool,
}

impl<'de> SeqAccess<'de> for Single<'_, 'de> {
    type Error = Error;

    #[inline]
    fn next_element_seed<T: DeserializeSeed<'de>>(&mut self, seed: T) -> Result<Option<T::Value>> {
        let (start, faults) = (self.parser.at, self.parser.faults());
        let value = seed.deserialize(&mut *self.parser).map(Some);
        if self.is_record && value.is_ok() {
            handoff::put(Parcel::Source(self.parser.source_since(start, faults), self.parser.record));
        }
        value
    }
}
