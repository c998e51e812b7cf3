//! How much is read of one thing.

use std::io::{self, Read};

use crate::json::bounds::{self, Bounds};
use crate::limit::Limit;

/// By default a compressed file may grow to this many times its size, and to this size in any case. A fixed
/// limit above the largest real files would let a small file take minutes.
const GROWTH: u64 = 256;
const LEAST_DECOMPRESSED_BYTES: u64 = 2 << 30;

/// How much is read of one thing. What is past a limit gets a `limit-exceeded` finding, and the rest is read.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Limits {
    /// The bytes of a file that is one JSON document, or of one line of a file of lines, after decompression.
    pub record_bytes: usize,
    /// The arrays and objects that may be open at once in a value of a session, from
    /// [`LEAST_NESTING`](Self::LEAST_NESTING) up. Any number is safe: such levels take no stack.
    pub nesting: usize,
    /// The bytes that one compressed file or archive may grow to. `None` allows 256 times its size, and at
    /// least 2 GiB.
    pub decompressed_bytes: Option<u64>,
    /// The lines and database rows of one session, and the elements of each list of records in its documents.
    pub session_records: u64,
}

impl Default for Limits {
    fn default() -> Self {
        Self { record_bytes: 1 << 30, nesting: 1024, decompressed_bytes: None, session_records: 5_000_000 }
    }
}

impl Limits {
    /// The nesting that is always read.
    pub const LEAST_NESTING: usize = bounds::LEAST_NESTING;

    /// Runs `read` with the parser held to these limits.
    pub(crate) fn enforce<T>(self, read: impl FnOnce() -> T) -> T {
        let nesting = self.nesting.max(Self::LEAST_NESTING);
        Bounds { nesting, records: self.session_records }.enforce(read)
    }

    /// What a compressed file of `stored` bytes may grow to.
    pub(super) fn growth_of(self, stored: u64) -> u64 {
        self.decompressed_bytes.unwrap_or(stored.saturating_mul(GROWTH).max(LEAST_DECOMPRESSED_BYTES))
    }
}

/// The cause of the error that ends a [`Capped`] stream.
#[derive(Debug, thiserror::Error)]
#[error("it decompresses to more than the limit of {0} bytes, which {limit} raises", limit = Limit::DecompressedBytes)]
pub(super) struct TooLargeUnpacked(pub(super) u64);

impl TooLargeUnpacked {
    pub(super) fn is_cause_of(error: &io::Error) -> bool {
        error.get_ref().is_some_and(|cause| cause.is::<Self>())
    }
}

/// A stream that gives its bytes up to a limit, and then fails if there are more.
pub(super) struct Capped<R> {
    stream: io::Take<R>,
    limit: u64,
}

impl<R: Read> Capped<R> {
    /// `spent` bytes of the limit are gone already.
    pub(super) fn after(spent: u64, stream: R, limit: u64) -> Self {
        Self { stream: stream.take(limit.saturating_sub(spent)), limit }
    }
}

impl<R: Read> Read for Capped<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.stream.limit() == 0 && self.stream.get_mut().read(&mut [0])? > 0 {
            return Err(io::Error::other(TooLargeUnpacked(self.limit)));
        }
        // Each decoder has its own words for this.
        self.stream.read(buffer).map_err(|error| match error.kind() {
            io::ErrorKind::UnexpectedEof => io::Error::new(error.kind(), "its compressed data is cut short"),
            _ => error,
        })
    }
}
