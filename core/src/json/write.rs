//! Writing JSON in which [`Text`](crate::Text) is copied rather than decoded and escaped again.

use std::cell::Cell;
use std::io::{self, Write};

use serde::{Serialize, Serializer};
use serde_json::ser::{CompactFormatter, Formatter, PrettyFormatter};

use super::escape::{self, Piece};

thread_local! {
    static BYTES: Cell<Bytes> = const { Cell::new(Bytes::Foreign) };
}

/// What the serializer that is running takes bytes for.
#[derive(Clone, Copy, PartialEq)]
enum Bytes {
    /// None of this module's functions is running, so a text must be given as its characters.
    Foreign,
    /// The inside of a JSON string.
    Escaped,
    /// Characters, this once.
    Plain,
}

/// Serializes `text` as a string. It is the inside of a JSON string if it `is_escaped`.
#[inline]
pub(crate) fn text<S: Serializer>(text: &str, is_escaped: bool, serializer: S) -> Result<S::Ok, S::Error> {
    /// Below this, `serde_json`'s own loop is as fast.
    const LONG: usize = 32;

    match (BYTES.get(), is_escaped) {
        (Bytes::Foreign, true) => serializer.serialize_str(&escape::decode(text)),
        (_, true) => serializer.serialize_bytes(text.as_bytes()),
        (Bytes::Escaped, false) if text.len() >= LONG => {
            with(Bytes::Plain, || serializer.serialize_bytes(text.as_bytes()))
        }
        (_, false) => serializer.serialize_str(text),
    }
}

fn with<T>(bytes: Bytes, work: impl FnOnce() -> T) -> T {
    struct Restore(Bytes);

    impl Drop for Restore {
        fn drop(&mut self) {
            BYTES.set(self.0);
        }
    }

    let _restore = Restore(BYTES.replace(bytes));
    work()
}

/// Appends `value` as JSON on one line. The bytes are those that `serde_json::to_writer` gives, sooner.
///
/// # Errors
/// If `value` cannot be JSON, as a map whose keys are not strings cannot.
pub fn write_compact<T: Serialize + ?Sized>(out: &mut Vec<u8>, value: &T) -> io::Result<()> {
    write(out, value, CompactFormatter)
}

/// As [`write_compact`], indented by two spaces a level.
///
/// # Errors
/// As [`write_compact`].
pub fn write_indented<T: Serialize + ?Sized>(out: &mut Vec<u8>, value: &T) -> io::Result<()> {
    write(out, value, PrettyFormatter::new())
}

fn write<T: Serialize + ?Sized>(out: &mut Vec<u8>, value: &T, layout: impl Formatter) -> io::Result<()> {
    Ok(with(Bytes::Escaped, || {
        value.serialize(&mut serde_json::Serializer::with_formatter(out, CopyingText(layout)))
    })?)
}

/// Runs `serialize` as if no function of this module were running, for a serializer nested in one.
pub(super) fn suspended<T>(serialize: impl FnOnce() -> T) -> T {
    with(Bytes::Foreign, serialize)
}

struct CopyingText<F>(F);

macro_rules! layout {
    ($($method:ident($($first:ident)?))*) => {$(
        #[inline]
        fn $method<W: Write + ?Sized>(&mut self, out: &mut W $(, $first: bool)?) -> io::Result<()> {
            self.0.$method(out $(, $first)?)
        }
    )*};
}

impl<F: Formatter> Formatter for CopyingText<F> {
    fn write_byte_array<W: Write + ?Sized>(&mut self, out: &mut W, body: &[u8]) -> io::Result<()> {
        out.write_all(b"\"")?;
        if BYTES.get() == Bytes::Plain {
            escape::encode(body, |piece| out.write_all(piece))?;
        } else {
            escape::canonical(body, |piece| match piece {
                Piece::Copied(start, end) => out.write_all(&body[start..end]),
                Piece::Respelled(text) => out.write_all(text.as_bytes()),
            })?;
        }
        out.write_all(b"\"")
    }

    layout! {
        begin_array() end_array() begin_array_value(first) end_array_value()
        begin_object() end_object() begin_object_key(first) begin_object_value() end_object_value()
    }
}
