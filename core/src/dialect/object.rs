//! Writing the objects of a dialect. Serde's derived code cannot, since it would nest the members in `rest`.

use serde::de::DeserializeOwned;
use serde::{Serialize, Serializer};

use crate::json::{Members, NativeMembers, RawJson, Record, TextOr};

/// A JSON object in the making.
#[derive(Default)]
pub(super) struct Object(Members);

impl Object {
    /// One whose first member is `type`.
    pub(super) fn of_type(kind: &str) -> Self {
        Self::default().with("type", kind)
    }

    /// Adds a member, unless it is null.
    pub(super) fn with(mut self, name: &str, value: impl Serialize) -> Self {
        let value = RawJson::of(&value);
        if value.as_str() != "null" {
            self.0.push(name, value);
        }
        self
    }

    /// Adds a list, unless it is empty.
    pub(super) fn with_list(self, name: &str, list: &[impl Serialize]) -> Self {
        if list.is_empty() { self } else { self.with(name, list) }
    }

    /// Adds `true`, or nothing.
    pub(super) fn with_flag(self, name: &str, flag: bool) -> Self {
        if flag { self.with(name, true) } else { self }
    }

    pub(super) fn with_rest(mut self, rest: &impl NativeMembers) -> Self {
        self.0.extend(rest.members().clone());
        self
    }

    /// `None` if it has no members.
    pub(super) fn unless_empty(self) -> Option<Self> {
        if self.0.is_empty() { None } else { Some(self) }
    }

    /// Reads each object as a `T`, whose parts thereby get their source text.
    pub(super) fn read_all<T: DeserializeOwned>(objects: Vec<Self>) -> Option<Vec<T>> {
        objects.into_iter().map(|object| RawJson::from(object.0).parse()).collect()
    }
}

impl From<Object> for Members {
    fn from(object: Object) -> Self {
        object.0
    }
}

impl Serialize for Object {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.0.serialize(serializer)
    }
}

/// Implements `Serialize` for a struct: each field under its own name or the one after `as`, and then `rest`.
/// A field is left out if it is `None`, or after `list` if it is empty.
macro_rules! serialize_fields {
    ($type:ident $(<$rest:ident>)?: $($field:ident $(as $name:literal)?),* $(; list $($list:ident),*)?) => {
        impl $(<$rest: $crate::json::NativeMembers>)? serde::Serialize for $type $(<$rest>)? {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                let object = $crate::dialect::object::Object::default()
                    $(.with([$($name,)? stringify!($field)][0], &self.$field))*
                    $($(.with_list(stringify!($list), &self.$list))*)?
                    .with_rest(&self.rest);
                serde::Serialize::serialize(&object, serializer)
            }
        }
    };
}

pub(super) use serialize_fields;

impl<T> Serialize for Record<T> {
    /// As it was read.
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.raw.serialize(serializer)
    }
}

impl<T: Serialize> Serialize for TextOr<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Text(text) => text.serialize(serializer),
            Self::Other(value) => value.serialize(serializer),
        }
    }
}
