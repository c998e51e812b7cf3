//! How shared slices get from our parser into `Deserialize` types.
//!
//! Serde's visitors can only be lent a `&str`, which would put a lifetime on every adapter's struct. So
//! these types ask for a newtype by a reserved name. Our parser answers by leaving the value in a slot
//! and calling `visit_unit`; any other deserializer calls `visit_newtype_struct`, and is read by copying.

use std::cell::Cell;
use std::fmt;
use std::marker::PhantomData;

use serde::de::{self, DeserializeOwned, Visitor};
use serde::{Deserialize, Deserializer};

use super::{Members, RawJson, Shape};
use crate::text::Text;

pub(super) const TEXT: &str = "$sessum::Text";
pub(super) const RAW: &str = "$sessum::RawJson";
pub(super) const MEMBERS: &str = "$sessum::Members";
pub(super) const TEXT_OR: &str = "$sessum::TextOr";
pub(super) const SHAPE: &str = "$sessum::Shape";
pub(super) const RECORD: &str = "$sessum::Record";
pub(super) const RECORDS: &str = "$sessum::Records";

pub(crate) enum Parcel {
    Text(Text),
    Raw(RawJson),
    Members(Members),
}

thread_local! {
    static SLOT: Cell<Option<Parcel>> = const { Cell::new(None) };
}

#[inline]
pub(super) fn send<'de, V: Visitor<'de>, E: de::Error>(parcel: Parcel, visitor: V) -> Result<V::Value, E> {
    SLOT.set(Some(parcel));
    visitor.visit_unit()
}

#[inline]
pub(super) fn take<T: Received, E: de::Error>() -> Result<T, E> {
    SLOT.take().and_then(T::unwrap).ok_or_else(|| E::custom(format_args!("expected {}", T::EXPECTED)))
}

pub(crate) trait Received: Sized {
    const NAME: &'static str;
    const EXPECTED: &'static str;

    fn unwrap(parcel: Parcel) -> Option<Self>;

    fn copy_from<'de, D: Deserializer<'de>>(foreign: D) -> Result<Self, D::Error>;
}

#[inline]
pub(crate) fn receive<'de, T: Received, D: Deserializer<'de>>(deserializer: D) -> Result<T, D::Error> {
    struct Receiver<T>(PhantomData<T>);

    impl<'de, T: Received> Visitor<'de> for Receiver<T> {
        type Value = T;

        fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str(T::EXPECTED)
        }

        #[inline]
        fn visit_unit<E: de::Error>(self) -> Result<T, E> {
            take()
        }

        fn visit_newtype_struct<D: Deserializer<'de>>(self, foreign: D) -> Result<T, D::Error> {
            T::copy_from(foreign)
        }
    }

    deserializer.deserialize_newtype_struct(T::NAME, Receiver(PhantomData))
}

/// Reads a value from another deserializer by spelling it as JSON for our parser.
pub(super) fn reparse<'de, T: DeserializeOwned, D: Deserializer<'de>>(foreign: D) -> Result<T, D::Error> {
    RawJson::copy_from(foreign)?
        .parse()
        .ok_or_else(|| de::Error::custom("a value of another shape was expected"))
}

impl Received for Text {
    const NAME: &'static str = TEXT;
    const EXPECTED: &'static str = "a string";

    #[inline]
    fn unwrap(parcel: Parcel) -> Option<Self> {
        if let Parcel::Text(text) = parcel { Some(text) } else { None }
    }

    fn copy_from<'de, D: Deserializer<'de>>(foreign: D) -> Result<Self, D::Error> {
        String::deserialize(foreign).map(Self::from)
    }
}

impl Received for RawJson {
    const NAME: &'static str = RAW;
    const EXPECTED: &'static str = "a JSON value";

    #[inline]
    fn unwrap(parcel: Parcel) -> Option<Self> {
        if let Parcel::Raw(raw) = parcel { Some(raw) } else { None }
    }

    fn copy_from<'de, D: Deserializer<'de>>(foreign: D) -> Result<Self, D::Error> {
        serde_json::Value::deserialize(foreign).map(|value| Self::of(&value))
    }
}

impl<A: DeserializeOwned, O: DeserializeOwned> Received for Shape<A, O> {
    const NAME: &'static str = SHAPE;
    const EXPECTED: &'static str = "a JSON value";

    #[inline]
    fn unwrap(parcel: Parcel) -> Option<Self> {
        match parcel {
            Parcel::Text(text) => Some(Self::Text(text)),
            Parcel::Raw(raw) => Some(Self::Scalar(raw)),
            Parcel::Members(_) => None,
        }
    }

    fn copy_from<'de, D: Deserializer<'de>>(foreign: D) -> Result<Self, D::Error> {
        reparse(foreign)
    }
}

impl Received for Members {
    const NAME: &'static str = MEMBERS;
    const EXPECTED: &'static str = "an object";

    #[inline]
    fn unwrap(parcel: Parcel) -> Option<Self> {
        if let Parcel::Members(members) = parcel { Some(members) } else { None }
    }

    fn copy_from<'de, D: Deserializer<'de>>(foreign: D) -> Result<Self, D::Error> {
        reparse(foreign)
    }
}

/// A deserializer whose one value is a parcel.
pub(super) struct Delivery(pub(super) Parcel);

impl<'de> Deserializer<'de> for Delivery {
    type Error = super::error::Error;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Self::Error> {
        send(self.0, visitor)
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 char str string bytes byte_buf option unit
        unit_struct newtype_struct seq tuple tuple_struct map struct enum identifier ignored_any
    }
}
