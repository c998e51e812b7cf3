//! A value that is read according to its type.

use std::fmt;
use std::marker::PhantomData;

use serde::de::{self, DeserializeOwned, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};

use super::{RawJson, handoff};
use crate::text::Text;

/// A value of any type, read in one pass: an array as `A`, and an object as `O`. Where one of the two is
/// of no interest, make it a [`RawJson`].
///
/// ```
/// use sessum_core::Text;
/// use sessum_core::json::{Members, Shape};
///
/// let values: Vec<Shape<Vec<u64>, Members>> = Text::from(r#"["a", [1], {}, null]"#).parse().unwrap();
/// assert!(matches!(values[..], [Shape::Text(_), Shape::Array(_), Shape::Object(_), Shape::Scalar(_)]));
/// ```
#[derive(Clone, Debug, PartialEq)]
pub enum Shape<A, O> {
    /// A string.
    Text(Text),
    /// An array.
    Array(A),
    /// An object.
    Object(O),
    /// A number, `true`, `false` or `null`.
    Scalar(RawJson),
}

struct ShapeVisitor<A, O>(PhantomData<(A, O)>);

impl<'de, A: DeserializeOwned, O: DeserializeOwned> Visitor<'de> for ShapeVisitor<A, O> {
    type Value = Shape<A, O>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a value")
    }

    fn visit_unit<E: de::Error>(self) -> Result<Self::Value, E> {
        handoff::take()
    }

    /// Our parser presents the whole array as the first element.
    fn visit_seq<S: SeqAccess<'de>>(self, mut parts: S) -> Result<Self::Value, S::Error> {
        parts.next_element()?.map(Shape::Array).ok_or_else(|| de::Error::invalid_length(0, &self))
    }

    fn visit_some<D: Deserializer<'de>>(self, object: D) -> Result<Self::Value, D::Error> {
        O::deserialize(object).map(Shape::Object)
    }

    fn visit_newtype_struct<D: Deserializer<'de>>(self, foreign: D) -> Result<Self::Value, D::Error> {
        handoff::reparse(foreign)
    }
}

impl<'de, A: DeserializeOwned, O: DeserializeOwned> Deserialize<'de> for Shape<A, O> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_newtype_struct(handoff::SHAPE, ShapeVisitor(PhantomData))
    }
}
