//! Keeping the members of a record that its struct has no field for.

use serde::de::{self, DeserializeOwned, Deserializer, Visitor};

use super::{SessionBuilder, SpanMut};
use crate::json::{Members, RawJson, Record};
use crate::model::SpanKind;

/// What has become of the record that is being read.
#[derive(Clone, Copy, Default)]
pub(super) enum Keeper {
    /// Nothing is to be kept.
    #[default]
    Nobody,
    /// The record has no span yet.
    Session,
    /// The entry of the first span that it reported or returned to.
    Span(usize),
}

/// The names of a struct's fields, if the builder is to keep its other members.
pub(super) type Fields = Option<&'static [&'static str]>;

impl SessionBuilder<'_> {
    /// The current record's leftover members are not kept: for those that only repeat something, or that must
    /// not be passed on.
    pub fn drop_leftovers(&mut self) {
        self.keeper = Keeper::Nobody;
    }

    pub(super) fn fields_of<T: DeserializeOwned>(&self) -> Fields {
        let mut fields = None;
        if self.keeps_content() {
            let _ = T::deserialize(FieldNames(&mut fields));
        }
        fields.filter(|fields| !fields.contains(&"*"))
    }

    /// Hands `each` the record, and then keeps its members that are not among `fields`.
    #[inline]
    pub(super) fn hand_over<T>(
        &mut self,
        record: Record<T>,
        fields: Fields,
        each: &mut impl FnMut(&mut Self, Record<T>),
    ) {
        let watched = fields.map(|fields| (fields, record.raw.clone()));
        let keeper = if watched.is_some() { Keeper::Session } else { Keeper::Nobody };
        // A record may lead to another file, which is read before it ends.
        let outer = std::mem::replace(&mut self.keeper, keeper);
        each(self, record);
        if let Some((fields, raw)) = watched {
            self.keep_leftovers(&raw, fields);
        }
        self.keeper = outer;
    }

    /// A sub-agent's run is mentioned by each of its records, so it is the span of none.
    #[inline]
    pub(super) fn note_touched(&mut self, index: usize) {
        if matches!(self.keeper, Keeper::Session)
            && !matches!(self.entries[index].span.kind, SpanKind::Agent(_))
        {
            self.keeper = Keeper::Span(index);
        }
    }

    fn keep_leftovers(&mut self, record: &RawJson, fields: &[&str]) {
        let leftovers = || -> Members {
            let members = record.parse::<Members>().unwrap_or_default();
            members.into_iter().filter(|(name, _)| !fields.iter().any(|field| name == field)).collect()
        };
        match self.keeper {
            Keeper::Nobody => {}
            Keeper::Session => self.keep_members("leftovers", &leftovers()),
            Keeper::Span(index) => {
                SpanMut::<()>::new(self, index).native(&leftovers());
            }
        }
    }
}

/// Gives no value, but notes which fields it was asked for.
struct FieldNames<'f>(&'f mut Fields);

impl<'de> Deserializer<'de> for FieldNames<'_> {
    type Error = de::value::Error;

    fn deserialize_any<V: Visitor<'de>>(self, _: V) -> Result<V::Value, Self::Error> {
        Err(de::Error::custom("there is no value"))
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Self::Error> {
        *self.0 = Some(fields);
        self.deserialize_any(visitor)
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 char str string bytes byte_buf option unit
        unit_struct newtype_struct seq tuple tuple_struct map enum identifier ignored_any
    }
}
