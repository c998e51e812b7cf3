//! Files of JSON Lines, streamed: memory follows the longest line and not the file.

use std::collections::VecDeque;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use memchr::{memchr, memrchr};
use serde::de::DeserializeOwned;

use super::lookahead::{LONG_BYTES, Lookahead};
use super::{FileDamage, FileError, Files, Stream};
use crate::buffer::Slice;
use crate::json::{Record, salvage};
use crate::model::{Finding, FindingCode};

/// The first read is small, for those who want only a header.
const FIRST_READ: usize = 8 << 10;
/// Later reads fit the processor's cache.
const LARGEST_READ: usize = 128 << 10;

/// Reads a line, given its number and whether it is unfinished.
type Parse<'a> = &'a mut dyn FnMut(&Slice, u64, bool) -> Vec<salvage::Fault>;

/// The records of a file of JSON Lines. A damaged line costs only itself.
///
/// A record shares a buffer with its neighbours. To hold many of them is to hold the file: hand their
/// parts to the builder as they come, or [`detach`](crate::Text::detach) what has to wait.
pub struct Lines<T> {
    reader: LineReader,
    ready: VecDeque<Record<T>>,
}

/// Apart from the type of the records, so that it is compiled once.
pub(crate) struct LineReader {
    path: PathBuf,
    /// `None` once it has ended.
    stream: Option<Stream>,
    /// How much of it has been read.
    taken: u64,
    lookahead: Lookahead,
    max_line: usize,
    next_read: usize,
    /// Whole lines that have not been parsed yet.
    chunk: Slice,
    /// The beginning of the line that follows them.
    partial: Vec<u8>,
    /// The number of the last line taken, and the offset of the next.
    pub(crate) number: u64,
    offset: u64,
    /// The lines after this one are not read.
    pub(crate) last: u64,
    pub(crate) damage: FileDamage,
}

impl Files {
    /// Streams a file of JSON Lines, even if a formatter has indented its records or made them an array.
    ///
    /// # Errors
    /// If it cannot or may not be opened.
    pub fn lines<T: DeserializeOwned>(&self, path: &Path) -> Result<Lines<T>, FileError> {
        Ok(Lines { reader: self.line_reader(path)?, ready: VecDeque::new() })
    }

    pub(crate) fn line_reader(&self, path: &Path) -> Result<LineReader, FileError> {
        Ok(LineReader {
            path: path.to_owned(),
            stream: Some(self.open_unfolded(path)?.0),
            taken: 0,
            lookahead: Lookahead::new(self, path, true),
            max_line: self.limits.record_bytes,
            next_read: FIRST_READ,
            chunk: Slice::default(),
            partial: Vec::new(),
            number: 0,
            offset: 0,
            last: u64::MAX,
            damage: FileDamage::default(),
        })
    }
}

impl<T: DeserializeOwned> Lines<T> {
    /// What was wrong with the lines so far.
    pub fn findings(&self) -> &[Finding] {
        self.reader.damage.findings.as_slice()
    }
}

impl LineReader {
    /// Whether the iteration ended at `last` and not at the end of the file.
    pub(crate) fn has_more(&self) -> bool {
        !self.chunk.as_str().is_empty()
    }

    /// Hands `each` the records of the next line, and returns whether there was one. They are large, so this
    /// spares them the moves through the iterator.
    pub(crate) fn next_line<T: DeserializeOwned>(&mut self, mut each: impl FnMut(Record<T>)) -> bool {
        self.next_line_with(&mut |line, number, unfinished| {
            salvage::line(line, number, unfinished, &mut each)
        })
    }

    fn next_line_with(&mut self, parse: Parse<'_>) -> bool {
        let has_line = (!self.chunk.as_str().is_empty() || self.next_chunk()) && self.number < self.last;
        if has_line {
            self.parse_line(parse);
        }
        has_line
    }

    fn parse_line(&mut self, parse: Parse<'_>) {
        let text = self.chunk.as_str();
        let newline = memchr(b'\n', text.as_bytes());
        let (end, next) = newline.map_or((text.len(), text.len()), |at| (at, at + 1));
        // Files that were joined with `cat` have a byte-order mark where each began.
        let start = if text.starts_with('\u{feff}') { '\u{feff}'.len_utf8() } else { 0 };
        let line = self.chunk.slice(start..end);
        self.number += 1;
        if end > self.max_line {
            self.note_passed_over(&FileError::TooLarge(self.max_line));
        } else {
            let cut =
                if newline.is_some() { FindingCode::DamagedRecord } else { FindingCode::UnfinishedLine };
            for fault in parse(&line, self.number, newline.is_none()) {
                self.damage.note_fault(&self.path, fault, self.offset + start as u64, cut);
            }
        }
        self.chunk.advance(next);
        self.offset += next as u64;
    }

    fn note_passed_over(&mut self, cause: &FileError) {
        self.damage.findings.push(cause.to_finding(&self.path).at_record(self.number));
    }

    /// Puts the next piece of the file after the first `kept` of `bytes`, and returns whether there was one. It
    /// overwrites what is there, since the decoder can only fill memory that has been written before.
    fn read_after(&mut self, bytes: &mut Vec<u8>, kept: usize) -> bool {
        let (mut filled, wanted) = (kept, kept + self.next_read);
        if let Some(stream) = &mut self.stream {
            let read = fill(stream, bytes, &mut filled, wanted);
            if filled < wanted {
                self.stream = None;
            }
            if let Err(error) = read {
                self.damage.findings.push(FileError::from(error).to_finding(&self.path));
            }
        }
        bytes.truncate(filled);
        self.next_read = (self.next_read * 4).min(LARGEST_READ);
        self.taken += (filled - kept) as u64;
        filled > kept
    }

    /// Appends the next piece of the file to `bytes`, and returns whether there was one.
    fn read_more(&mut self, bytes: &mut Vec<u8>) -> bool {
        self.read_after(bytes, bytes.len())
    }

    /// Drops the line that `bytes` begins, leaving what follows it.
    fn skip_line(&mut self, bytes: &mut Vec<u8>, cause: &FileError) {
        self.number += 1;
        self.note_passed_over(cause);
        loop {
            let newline = memchr(b'\n', bytes);
            let dropped = bytes.drain(..newline.map_or(bytes.len(), |at| at + 1)).len();
            self.offset += dropped as u64;
            if newline.is_some() || !self.read_more(bytes) {
                return bytes.shrink_to(2 * LARGEST_READ);
            }
        }
    }

    /// Fills `chunk` with at least one line, and returns whether there was one.
    fn next_chunk(&mut self) -> bool {
        // The last chunk's memory is still in the processor's cache, unless a long line has grown it.
        let used = std::mem::take(&mut self.chunk).into_memory();
        let mut bytes = used.filter(|used| used.capacity() <= 4 * LARGEST_READ).unwrap_or_default();
        let kept = self.partial.len();
        bytes.resize(bytes.len().max(kept), 0);
        bytes[..kept].copy_from_slice(&self.partial);
        self.partial.clear();
        self.read_after(&mut bytes, kept);
        let (mut searched, mut is_measured) = (0, false);
        loop {
            if let Some(newline) = memrchr(b'\n', &bytes[searched..]) {
                let end = searched + newline + 1;
                self.partial.extend_from_slice(&bytes[end..]);
                bytes.truncate(end);
                break;
            }
            searched = bytes.len();
            let mut refusal = None;
            if searched > self.max_line {
                refusal = Some(FileError::TooLarge(self.max_line));
            } else if searched >= LONG_BYTES && !is_measured {
                is_measured = true;
                refusal = self.lookahead.make_room_for_line(&mut bytes, self.taken).err();
            }
            if let Some(cause) = refusal {
                self.skip_line(&mut bytes, &cause);
                searched = 0;
                is_measured = false;
            } else if !self.read_more(&mut bytes) {
                break;
            }
        }
        if bytes.is_empty() && self.number == 0 && self.damage.findings.as_slice().is_empty() {
            self.damage.note(&self.path, FindingCode::CutFile, "the file is empty", 0, 0);
        }
        self.chunk = Slice::transient(self.damage.decode(&self.path, bytes, self.number + 1, self.offset));
        !self.chunk.as_str().is_empty()
    }
}

/// Reads into `bytes` from `filled` on, until that is `wanted` or the stream ends.
fn fill(stream: &mut Stream, bytes: &mut Vec<u8>, filled: &mut usize, wanted: usize) -> io::Result<()> {
    bytes.try_reserve(wanted.saturating_sub(bytes.len()))?;
    bytes.resize(wanted, 0);
    while *filled < wanted {
        match stream.read(&mut bytes[*filled..]) {
            Ok(0) => break,
            Ok(read) => *filled += read,
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
    }
    Ok(())
}

impl<T: DeserializeOwned> Iterator for Lines<T> {
    type Item = Record<T>;

    fn next(&mut self) -> Option<Record<T>> {
        while self.ready.is_empty() && self.reader.next_line(|record| self.ready.push_back(record)) {}
        self.ready.pop_front()
    }
}
