//! Identity by content.

use std::fmt;
use std::path::Path;

use serde::de::{self, Deserialize, Deserializer, Visitor};
use xxhash_rust::xxh3::{xxh3_128, xxh3_128_with_seed};

use crate::model::{KeyDigest, SessionId, Timestamp};
use crate::name::Name;
use crate::text::Text;

/// A 128-bit digest of whatever names a record or a session in a way that survives copying.
///
/// Ids are derived from keys, so how a key is computed is part of the output format and never changes.
///
/// As a field of a record it reads a string and keeps only its key, which suits an id that is only compared.
///
/// ```
/// use sessum_core::Key;
///
/// assert_eq!(Key::new("turn").with(3_u64), Key::new("turn").with(3_u64));
/// assert_ne!(Key::new("ab").with("c"), Key::new("a").with("bc"));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Key(pub(crate) u128);

impl Key {
    /// The key of one name, number or time.
    pub fn new(part: impl KeyPart) -> Self {
        part.to_key()
    }

    /// This key, narrowed by a further part.
    #[must_use]
    pub fn with(self, part: impl KeyPart) -> Self {
        Self(xxh3_128_with_seed([self.0.to_le_bytes(), part.to_key().0.to_le_bytes()].as_flattened(), 1))
    }

    /// The key of a path, as it is spelled.
    pub fn of_path(path: &Path) -> Self {
        Self::new(&*path.to_string_lossy())
    }

    /// The half of it that is stored.
    pub fn digest(self) -> KeyDigest {
        KeyDigest(self.0 as u64)
    }
}

impl<'de> Deserialize<'de> for Key {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_str(KeyVisitor)
    }
}

struct KeyVisitor;

impl Visitor<'_> for KeyVisitor {
    type Value = Key;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a string")
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Key, E> {
        Ok(text.to_key())
    }
}

/// What a [`Key`] can be made of.
pub trait KeyPart {
    /// The key of this part alone.
    fn to_key(&self) -> Key;
}

impl KeyPart for Key {
    fn to_key(&self) -> Key {
        *self
    }
}

impl KeyPart for str {
    fn to_key(&self) -> Key {
        Key(xxh3_128(self.as_bytes()))
    }
}

impl KeyPart for String {
    fn to_key(&self) -> Key {
        self.as_str().to_key()
    }
}

impl KeyPart for Name {
    fn to_key(&self) -> Key {
        self.as_str().to_key()
    }
}

impl KeyPart for Text {
    fn to_key(&self) -> Key {
        self.as_str().to_key()
    }
}

impl KeyPart for u64 {
    fn to_key(&self) -> Key {
        Key(xxh3_128_with_seed(&self.to_le_bytes(), 2))
    }
}

impl KeyPart for usize {
    fn to_key(&self) -> Key {
        (*self as u64).to_key()
    }
}

impl KeyPart for KeyDigest {
    fn to_key(&self) -> Key {
        self.0.to_key()
    }
}

impl KeyPart for SessionId {
    fn to_key(&self) -> Key {
        Key(self.0)
    }
}

impl KeyPart for Timestamp {
    fn to_key(&self) -> Key {
        self.as_millis().cast_unsigned().to_key()
    }
}

impl<T: KeyPart + ?Sized> KeyPart for &T {
    fn to_key(&self) -> Key {
        T::to_key(self)
    }
}
