//! Reference-counted slices of decoded input, so that parsing copies nothing.

use std::ops::Range;
use std::sync::Arc;

struct Buffer {
    text: String,
    /// A piece of a streamed file. Whatever outlives the piece is copied out, so that memory follows
    /// what is kept and not what is read.
    transient: bool,
}

#[derive(Clone, Default)]
pub(crate) struct Slice {
    buffer: Option<Arc<Buffer>>,
    range: Range<usize>,
}

impl Slice {
    pub(crate) fn new(text: String) -> Self {
        Self::whole(Buffer { text, transient: false })
    }

    pub(crate) fn transient(text: String) -> Self {
        Self::whole(Buffer { text, transient: true })
    }

    fn whole(buffer: Buffer) -> Self {
        Self { range: 0..buffer.text.len(), buffer: Some(Arc::new(buffer)) }
    }

    #[inline]
    pub(crate) fn as_str(&self) -> &str {
        self.buffer.as_ref().map_or("", |buffer| &buffer.text[self.range.clone()])
    }

    #[inline]
    pub(crate) fn is(&self, text: &str) -> bool {
        self.range.len() == text.len() && self.as_str() == text
    }

    /// `range` is relative to this slice, and lies on character boundaries.
    #[inline]
    pub(crate) fn slice(&self, range: Range<usize>) -> Self {
        if range.is_empty() {
            return Self::default();
        }
        Self {
            buffer: self.buffer.clone(),
            range: self.range.start + range.start..self.range.start + range.end,
        }
    }

    /// Drops the first `bytes`.
    #[inline]
    pub(crate) fn advance(&mut self, bytes: usize) {
        self.range.start += bytes;
    }

    /// The memory of its buffer, if nothing else refers to that.
    pub(crate) fn into_memory(self) -> Option<Vec<u8>> {
        Some(Arc::into_inner(self.buffer?)?.text.into_bytes())
    }

    pub(crate) fn detach(&mut self) {
        if self.buffer.as_ref().is_some_and(|buffer| buffer.transient) {
            *self = Self::new(self.as_str().to_owned());
        }
    }
}

/// The bytes as a string, with U+FFFD for what is not UTF-8, and the offset of the first such byte. A
/// character that the end cuts in half is dropped.
pub(crate) fn to_utf8(mut bytes: Vec<u8>) -> (String, Option<usize>) {
    match simdutf8::compat::from_utf8(&bytes) {
        Ok(_) => {}
        Err(error) if error.error_len().is_none() => bytes.truncate(error.valid_up_to()),
        Err(error) => return (String::from_utf8_lossy(&bytes).into_owned(), Some(error.valid_up_to())),
    }
    // SAFETY: `bytes` has just been checked, or cut to the part that passed. The check in
    // `String::from_utf8` is several times slower on text that is not all ASCII.
    #[allow(unsafe_code)]
    (unsafe { String::from_utf8_unchecked(bytes) }, None)
}
