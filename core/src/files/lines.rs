//! Files of JSON Lines, streamed: memory follows the longest line and not the file.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};

use memchr::{memchr, memchr_iter, memrchr};
use serde::de::DeserializeOwned;

use super::chunk::{Chunk, Line};
use super::decode::fill;
use super::lookahead::{LONG_BYTES, Lookahead};
use super::{FileDamage, FileError, Files, Stream};
use crate::buffer::Slice;
use crate::json::{Record, salvage};
use crate::model::{Finding, FindingCode};

/// The first read is small, for those who want only a header.
const FIRST_READ: usize = 8 << 10;
/// Later reads fit the processor's cache.
const LARGEST_READ: usize = 128 << 10;

type Parse<'a> = &'a mut dyn FnMut(&Line) -> Vec<salvage::Fault>;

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
    pub(super) path: PathBuf,
    /// `None` once it has ended.
    stream: Option<Stream>,
    /// How much of it has been read.
    taken: u64,
    lookahead: Lookahead,
    pub(super) max_line: usize,
    next_read: usize,
    chunk: Chunk,
    /// The beginning of the line that follows that.
    partial: Vec<u8>,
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
            chunk: Chunk::default(),
            partial: Vec::new(),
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
    /// That of the last line taken.
    pub(crate) fn number(&self) -> u64 {
        self.chunk.number
    }

    /// How many bytes those up to there have.
    pub(crate) fn offset(&self) -> u64 {
        self.chunk.offset
    }

    /// Whether the iteration ended at `last` and not at the end of the file.
    pub(crate) fn has_more(&self) -> bool {
        !self.chunk.is_empty()
    }

    /// Hands `each` the records of the next line, and returns whether there was one. They are large, so this
    /// spares them the moves through the iterator.
    pub(crate) fn next_line<T: DeserializeOwned>(&mut self, mut each: impl FnMut(Record<T>)) -> bool {
        self.next_line_with(&mut |line| line.parse(&mut each))
    }

    fn next_line_with(&mut self, parse: Parse<'_>) -> bool {
        let has_line = (!self.chunk.is_empty() || self.next_chunk()) && self.chunk.number < self.last;
        if has_line {
            let line = self.chunk.take_line();
            let faults = (line.length <= self.max_line).then(|| parse(&line));
            line.note(faults, &self.path, self.max_line, &mut self.damage);
        }
        has_line
    }

    /// Takes the next lines for another thread to parse. `None` at the end, and if they go beyond `last`.
    pub(super) fn take_chunk(&mut self) -> Option<Chunk> {
        if self.chunk.is_empty() && !self.next_chunk() {
            return None;
        }
        let bytes = self.chunk.text.as_str().as_bytes();
        let lines = memchr_iter(b'\n', bytes).count() + usize::from(!bytes.ends_with(b"\n"));
        let (number, offset) = (self.chunk.number + lines as u64, self.chunk.offset + bytes.len() as u64);
        (number <= self.last)
            .then(|| std::mem::replace(&mut self.chunk, Chunk { text: Slice::default(), number, offset }))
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
        self.chunk.number += 1;
        self.damage.findings.push(cause.to_finding(&self.path).at_record(self.chunk.number));
        loop {
            let newline = memchr(b'\n', bytes);
            let dropped = bytes.drain(..newline.map_or(bytes.len(), |at| at + 1)).len();
            self.chunk.offset += dropped as u64;
            if newline.is_some() || !self.read_more(bytes) {
                return bytes.shrink_to(2 * LARGEST_READ);
            }
        }
    }

    /// Fills `chunk` with at least one line, and returns whether there was one.
    fn next_chunk(&mut self) -> bool {
        // The last chunk's memory is still in the processor's cache, unless a long line has grown it.
        let used = std::mem::take(&mut self.chunk.text).into_memory();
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
        if bytes.is_empty() && self.chunk.number == 0 && self.damage.findings.as_slice().is_empty() {
            self.damage.note(&self.path, FindingCode::CutFile, "the file is empty", 0, 0);
        }
        let text = self.damage.decode(&self.path, bytes, self.chunk.number + 1, self.chunk.offset);
        self.chunk.text = Slice::transient(text);
        !self.chunk.is_empty()
    }
}

impl<T: DeserializeOwned> Iterator for Lines<T> {
    type Item = Record<T>;

    fn next(&mut self) -> Option<Record<T>> {
        while self.ready.is_empty() && self.reader.next_line(|record| self.ready.push_back(record)) {}
        self.ready.pop_front()
    }
}
