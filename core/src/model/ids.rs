//! Fixed-width hexadecimal ids.

use std::borrow::Cow;
use std::fmt;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

macro_rules! hex_id {
    ($(#[$doc:meta])* $name:ident($integer:ty), $digits:literal) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(pub(crate) $integer);

        impl $name {
            /// Reads an id as it is printed.
            pub fn parse(text: &str) -> Option<Self> {
                let mut bytes = [0; $digits / 2];
                hex::decode_to_slice(text, &mut bytes).ok()?;
                Some(Self::from_bytes(bytes))
            }

            /// The id's bytes, in the order of its digits.
            pub fn to_bytes(self) -> [u8; $digits / 2] {
                self.0.to_be_bytes()
            }

            /// The id that has these [bytes](Self::to_bytes).
            pub fn from_bytes(bytes: [u8; $digits / 2]) -> Self {
                Self(<$integer>::from_be_bytes(bytes))
            }

            fn with_str<T>(self, use_str: impl FnOnce(&str) -> T) -> T {
                let mut digits = [0; $digits];
                // It fails only if the lengths do not fit.
                let _ = hex::encode_to_slice(self.to_bytes(), &mut digits);
                use_str(str::from_utf8(&digits).unwrap_or_default())
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.with_str(|id| f.pad(id))
            }
        }

        impl fmt::Debug for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                fmt::Display::fmt(self, f)
            }
        }

        impl Serialize for $name {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                self.with_str(|id| serializer.serialize_str(id))
            }
        }

        impl<'de> Deserialize<'de> for $name {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                Self::parse(&String::deserialize(deserializer)?)
                    .ok_or_else(|| de::Error::custom(concat!("expected ", $digits, " hex digits")))
            }
        }

        impl JsonSchema for $name {
            fn inline_schema() -> bool {
                true
            }

            fn schema_name() -> Cow<'static, str> {
                stringify!($name).into()
            }

            fn json_schema(_: &mut SchemaGenerator) -> Schema {
                json_schema!({"type": "string", "pattern": concat!("^[0-9a-f]{", $digits, "}$")})
            }
        }
    };
}

hex_id! {
    /// A session's id: 32 hex digits.
    SessionId(u128), 32
}

hex_id! {
    /// A trace's id: 32 hex digits.
    TraceId(u128), 32
}

hex_id! {
    /// A span's id: 16 hex digits.
    SpanId(u64), 16
}

hex_id! {
    /// The part of a [`Key`](crate::Key) by which copies are told: 16 hex digits.
    KeyDigest(u64), 16
}
