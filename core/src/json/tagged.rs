//! Reading an object as the variant of an enum that one of its members names, with no buffer between.

use std::borrow::Cow;

use serde::de::value::StrDeserializer;
use serde::de::{self, DeserializeSeed, Deserializer, EnumAccess, VariantAccess, Visitor};

use super::error::{Error, Result};
use super::parser::Parser;
use super::scan;

/// An enum whose name is this and then a member's is chosen by that member.
pub(super) const PREFIX: &str = "by ";

/// The object at the parser's position, and the variant that it names.
pub(super) struct Tagged<'p, 'de> {
    parser: &'p mut Parser<'de>,
    variant: Cow<'de, str>,
    /// The offset of the tag's value.
    tag: usize,
}

impl<'p, 'de> Tagged<'p, 'de> {
    /// Finds the first member called `tag` that is a string. The parser stays where it is.
    pub(super) fn find(parser: &'p mut Parser<'de>, tag: &'static str) -> Result<Self> {
        if parser.peek() != Some(b'{') {
            return Err(parser.mismatch(&"an object"));
        }
        let bytes = parser.bytes();
        let mut item = scan::next_item(bytes, parser.at + 1, b'}', false)?;
        while let (true, start) = item {
            let (end, escaped, value) = scan::member_name(bytes, start)?;
            if bytes.get(value) == Some(&b'"') && parser.str_between(start + 1, end, escaped) == tag {
                let (end, escaped) = scan::string_end(bytes, value + 1)?;
                return Ok(Self { variant: parser.str_between(value + 1, end, escaped), tag: value, parser });
            }
            item = scan::next_item(bytes, scan::value_end(bytes, value)?, b'}', true)?;
        }
        Err(de::Error::missing_field(tag))
    }

    fn read<T>(self, read: impl FnOnce(&mut Parser<'de>) -> Result<T>) -> Result<T> {
        let outer = self.parser.tags;
        self.parser.tags = [self.tag, outer[0]];
        let value = read(self.parser);
        self.parser.tags = outer;
        value
    }
}

impl<'de> EnumAccess<'de> for Tagged<'_, 'de> {
    type Error = Error;
    type Variant = Self;

    fn variant_seed<V: DeserializeSeed<'de>>(self, seed: V) -> Result<(V::Value, Self)> {
        let variant = seed.deserialize(StrDeserializer::<Error>::new(&self.variant))?;
        Ok((variant, self))
    }
}

impl<'de> VariantAccess<'de> for Tagged<'_, 'de> {
    type Error = Error;

    fn unit_variant(self) -> Result<()> {
        self.parser.skip()
    }

    fn newtype_variant_seed<T: DeserializeSeed<'de>>(self, seed: T) -> Result<T::Value> {
        self.read(|parser| seed.deserialize(parser))
    }

    fn tuple_variant<V: Visitor<'de>>(self, _: usize, visitor: V) -> Result<V::Value> {
        Err(self.parser.mismatch(&visitor))
    }

    fn struct_variant<V: Visitor<'de>>(
        self,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value> {
        self.read(|parser| parser.deserialize_struct("", fields, visitor))
    }
}
