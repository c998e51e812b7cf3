//! Bytes that many threads can read at any offset, wherever they are.

use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;
use std::sync::Arc;

pub(super) trait ReadAt: Send + Sync {
    /// As [`Read::read`], from `offset`.
    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize>;
}

/// A stretch of a file or of memory. Clones are cheap.
#[derive(Clone)]
pub(super) struct Bytes {
    source: Arc<dyn ReadAt>,
    range: Range<u64>,
}

impl Bytes {
    pub(super) fn new(source: Arc<dyn ReadAt>, range: Range<u64>) -> Self {
        Self { source, range }
    }

    /// The pieces, one after another.
    pub(super) fn joined(pieces: impl IntoIterator<Item = Self>) -> Self {
        let (mut placed, mut length) = (Vec::new(), 0);
        for piece in pieces {
            let start = length;
            length += piece.len();
            placed.push((start, piece));
        }
        Self::new(Arc::new(Joined(placed)), 0..length)
    }

    pub(super) fn len(&self) -> u64 {
        self.range.end - self.range.start
    }

    /// As much of `range` as there is.
    pub(super) fn slice(&self, range: Range<u64>) -> Self {
        let absolute = |offset: u64| self.range.start + offset.min(self.len());
        Self::new(self.source.clone(), absolute(range.start)..absolute(range.end.max(range.start)))
    }

    /// Fills `buffer` from `offset`, or as much of it as there are bytes for, and returns how much that is.
    pub(super) fn fill(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        let mut filled = 0;
        while filled < buffer.len() {
            match self.read_at(&mut buffer[filled..], offset + filled as u64) {
                Ok(0) => break,
                Ok(length) => filled += length,
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => return Err(error),
            }
        }
        Ok(filled)
    }

    /// A copy in memory. It is an error, and no abort, if that cannot be had.
    pub(super) fn to_vec(&self) -> io::Result<Vec<u8>> {
        let length = usize::try_from(self.len()).unwrap_or(usize::MAX);
        let mut bytes = Vec::new();
        bytes.try_reserve_exact(length)?;
        bytes.resize(length, 0);
        let filled = self.fill(&mut bytes, 0)?;
        bytes.truncate(filled);
        Ok(bytes)
    }

    pub(super) fn reader(&self) -> Reader {
        Reader { bytes: self.clone(), position: 0 }
    }
}

impl Default for Bytes {
    fn default() -> Self {
        Vec::new().into()
    }
}

impl From<Vec<u8>> for Bytes {
    fn from(bytes: Vec<u8>) -> Self {
        let length = bytes.len() as u64;
        Self::new(Arc::new(bytes), 0..length)
    }
}

impl ReadAt for Bytes {
    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        let length = self.len().saturating_sub(offset).min(buffer.len() as u64) as usize;
        if length == 0 {
            return Ok(0);
        }
        self.source.read_at(&mut buffer[..length], self.range.start + offset)
    }
}

impl ReadAt for Vec<u8> {
    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        self.get(offset as usize..).unwrap_or_default().read(buffer)
    }
}

impl ReadAt for std::fs::File {
    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        #[cfg(unix)]
        return std::os::unix::fs::FileExt::read_at(self, buffer, offset);
        #[cfg(windows)]
        return std::os::windows::fs::FileExt::seek_read(self, buffer, offset);
    }
}

/// Each piece with the offset at which it begins.
struct Joined(Vec<(u64, Bytes)>);

impl ReadAt for Joined {
    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        let begun = &self.0[..self.0.partition_point(|(start, _)| *start <= offset)];
        begun.last().map_or(Ok(0), |(start, piece)| piece.read_at(buffer, offset - start))
    }
}

/// [`Bytes`] as a stream.
pub(super) struct Reader {
    bytes: Bytes,
    position: u64,
}

impl Read for Reader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.bytes.read_at(buffer, self.position)?;
        self.position += length as u64;
        Ok(length)
    }
}

impl Seek for Reader {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let position = match to {
            SeekFrom::Start(position) => Some(position),
            SeekFrom::Current(distance) => self.position.checked_add_signed(distance),
            SeekFrom::End(distance) => self.bytes.len().checked_add_signed(distance),
        };
        self.position = position.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.position)
    }
}
