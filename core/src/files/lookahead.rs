//! Measuring a long line or document before it is gathered, so that one that is too long costs no memory.

use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use super::{FileError, Files, Stream};

/// Up to this length, gathering is cheaper than measuring.
pub(super) const LONG_BYTES: usize = 64 << 20;

/// Room for the read that finds a line's end.
const SLACK_BYTES: usize = 1 << 20;

/// A second stream of a file, which runs ahead of the first and never goes back.
pub(super) struct Lookahead {
    files: Files,
    path: PathBuf,
    is_unfolded: bool,
    stream: Option<BufReader<Stream>>,
    position: u64,
}

impl Lookahead {
    pub(super) fn new(files: &Files, path: &Path, is_unfolded: bool) -> Self {
        Self { files: files.clone(), path: path.to_owned(), is_unfolded, stream: None, position: 0 }
    }

    /// Makes room for the rest of a line, of which `start` ends at the offset `taken`.
    ///
    /// # Errors
    /// If the line is past the limit, or memory for it cannot be had.
    pub(super) fn make_room_for_line(&mut self, start: &mut Vec<u8>, taken: u64) -> Result<(), FileError> {
        let limit = self.files.limits.record_bytes;
        let rest = self.measure(taken, limit.saturating_sub(start.len()).saturating_add(2), Some(b'\n'));
        // The newline may be among those.
        if start.len() + rest > limit.saturating_add(1) {
            return Err(FileError::TooLarge(limit));
        }
        make_room(start, rest)
    }

    /// How many bytes follow the offset `taken`, counting up to `most` and to the byte `end`. Damage ends the count,
    /// and the first stream will meet it too.
    pub(super) fn measure(&mut self, taken: u64, most: usize, end: Option<u8>) -> usize {
        if self.stream.is_none() {
            let opened = match self.is_unfolded {
                true => self.files.open_unfolded(&self.path).map(|(stream, _)| stream),
                false => self.files.open(&self.path).map(|(stream, _)| stream),
            };
            self.stream = opened.ok().map(BufReader::new);
        }
        let Some(stream) = &mut self.stream else { return 0 };
        let behind = taken.saturating_sub(self.position);
        let _ = io::copy(&mut stream.by_ref().take(behind), &mut io::sink());
        let mut rest = stream.by_ref().take(most as u64);
        let _ = match end {
            Some(end) => rest.skip_until(end).map(drop),
            None => io::copy(&mut rest, &mut io::sink()).map(drop),
        };
        let length = most - rest.limit() as usize;
        self.position += behind + length as u64;
        length
    }
}

/// Reserves `more` bytes, if there is also memory for the copies that keeping and writing the whole would take.
/// Those cannot fail without an abort.
pub(super) fn make_room(bytes: &mut Vec<u8>, more: usize) -> Result<(), FileError> {
    let length = bytes.len().saturating_add(more);
    let mut copies = Vec::<u8>::new();
    let reserved = copies
        .try_reserve_exact(length.saturating_mul(3))
        .and_then(|()| bytes.try_reserve_exact(more.saturating_add(SLACK_BYTES)));
    // The compiler may leave out an allocation that is never used.
    std::hint::black_box(&mut copies);
    reserved.map_err(|_| FileError::NoMemory(length))
}

/// The lines of a file as bytes, each with its number and offset.
pub(super) struct RawLines {
    stream: BufReader<Stream>,
    lookahead: Lookahead,
    /// Of the next line.
    pub(super) number: u64,
    pub(super) offset: u64,
}

pub(super) struct RawLine {
    /// With its newline, or why it was passed over.
    pub(super) bytes: Result<Vec<u8>, FileError>,
    pub(super) number: u64,
    pub(super) offset: u64,
}

impl RawLines {
    const READ_BYTES: usize = 256 << 10;

    /// `lookahead` is of the same stream.
    pub(super) fn new(stream: Stream, lookahead: Lookahead) -> Self {
        Self { stream: BufReader::with_capacity(Self::READ_BYTES, stream), lookahead, number: 1, offset: 0 }
    }

    pub(super) fn next(&mut self) -> io::Result<Option<RawLine>> {
        let (number, offset, limit) = (self.number, self.offset, self.lookahead.files.limits.record_bytes);
        let (mut bytes, mut refusal) = (Vec::new(), None);
        if self.read_until(&mut bytes, LONG_BYTES.min(limit))? == 0 {
            return Ok(None);
        }
        if bytes.len() >= LONG_BYTES && !bytes.ends_with(b"\n") {
            refusal = self.lookahead.make_room_for_line(&mut bytes, self.offset).err();
        }
        if refusal.is_none() && !bytes.ends_with(b"\n") {
            self.read_until(&mut bytes, limit.saturating_add(1))?;
        }
        if !bytes.ends_with(b"\n") && (refusal.is_some() || bytes.len() > limit) {
            refusal.get_or_insert(FileError::TooLarge(limit));
            self.offset += self.stream.skip_until(b'\n')? as u64;
        }
        self.number += 1;
        Ok(Some(RawLine { bytes: refusal.map_or(Ok(bytes), Err), number, offset }))
    }

    /// Reads on until `bytes` has a newline or is `length` long.
    fn read_until(&mut self, bytes: &mut Vec<u8>, length: usize) -> io::Result<usize> {
        let most = length.max(1).saturating_sub(bytes.len());
        let read = self.stream.by_ref().take(most as u64).read_until(b'\n', bytes)?;
        self.offset += read as u64;
        Ok(read)
    }
}
