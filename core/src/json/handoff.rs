//! How shared slices get from our parser into `Deserialize` types.
//!
//! Serde's visitors can only be lent a `&str`, which would put a lifetime on every adapter's struct. So
//! these types ask for a newtype by a reserved name. Our parser answers by leaving the value in a slot
//! and calling `visit_unit`; any other deserializer calls `visit_newtype_struct`, and is read by copying.

use std::cell::Cell;
use std::fmt;
use std::marker::PhantomData;
use std::mem::ManuallyDrop;

use serde::de::{self, DeserializeOwned, Visitor};
use serde::{Deserialize, Deserializer};

use super::{Members, RawJson, Shape};
use crate::text::Text;

pub(super) const TEXT: &str = "$sessum::Text";
pub(super) const RAW: &str = "$sessum::RawJson";
pub(super) const MEMBERS: &str = "$sessum::Members";
pub(super) const LEFTOVERS: &str = "$sessum::Leftovers";
pub(super) const TEXT_OR: &str = "$sessum::TextOr";
pub(super) const SHAPE: &str = "$sessum::Shape";
pub(super) const RECORD: &str = "$sessum::Record";
pub(super) const RECORDS: &str = "$sessum::Records";

pub(crate) enum Parcel {
    Text(Text),
    Raw(RawJson),
    Members(Members),
    /// The source text and the number of the record that has just been read.
    Source(RawJson, u64),
}

thread_local! {
    /// A parcel is always taken at once. Without a destructor, the slot is reached with no check.
    static SLOT: Cell<ManuallyDrop<Option<Parcel>>> = const { Cell::new(ManuallyDrop::new(None)) };
    /// Travels the other way: the names that the [`Leftovers`](super::Leftovers) being read can look up.
    static LOOKUPS: Cell<&'static [&'static str]> = const { Cell::new(&[]) };
}

#[inline]
pub(super) fn put(parcel: Parcel) {
    SLOT.set(ManuallyDrop::new(Some(parcel)));
}

#[inline]
pub(super) fn take_parcel() -> Option<Parcel> {
    ManuallyDrop::into_inner(SLOT.take())
}

#[inline]
pub(super) fn take<T: Received, E: de::Error>() -> Result<T, E> {
    take_parcel().and_then(T::unwrap).ok_or_else(|| missing(T::EXPECTED))
}

#[cold]
pub(super) fn missing<E: de::Error>(expected: &str) -> E {
    E::custom(format_args!("expected {expected}"))
}

pub(super) fn lookups() -> &'static [&'static str] {
    LOOKUPS.get()
}

pub(crate) trait Received: Sized {
    const NAME: &'static str;
    const EXPECTED: &'static str;

    fn unwrap(parcel: Parcel) -> Option<Self>;

    fn copy_from<'de, D: Deserializer<'de>>(foreign: D) -> Result<Self, D::Error>;
}

#[inline]
pub(crate) fn receive<'de, T: Received, D: Deserializer<'de>>(deserializer: D) -> Result<T, D::Error> {
    deserializer.deserialize_newtype_struct(T::NAME, Receiver(PhantomData))
}

pub(super) fn receive_leftovers<'de, D: Deserializer<'de>>(
    deserializer: D,
    lookups: &'static [&'static str],
) -> Result<Members, D::Error> {
    LOOKUPS.set(lookups);
    deserializer.deserialize_newtype_struct(LEFTOVERS, Receiver(PhantomData))
}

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

/// Reads a value from another deserializer by spelling it as JSON for our parser.
#[cold]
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
            Parcel::Members(_) | Parcel::Source(..) => None,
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
