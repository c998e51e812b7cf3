//! Files of many large records that are wanted one at a time and in any order.
//!
//! One pass notes where each record is. Those of a file that cannot be sought in, because it is compressed
//! or transcoded, go to the spool in that pass.

use std::io;
use std::ops::ControlFlow;
use std::path::Path;

use serde::de::DeserializeOwned;

use super::lookahead::{Lookahead, RawLines, make_room};
use super::spool::Spool;
use super::{FileDamage, FileError, Files, Loaded};
use crate::buffer::{Slice, to_utf8};
use crate::json::{Record, Records, salvage};
use crate::model::{Finding, FindingCode};

/// A file in which this many pieces give no record at all is not what it was taken for.
const MOST_WITHOUT_RECORD: usize = 16;

/// Where one record of a file is, for [`Files::excerpt`].
#[derive(Clone, Copy, Debug)]
pub struct Excerpt {
    line: u64,
    offset: u64,
    length: usize,
    is_spooled: bool,
}

impl Excerpt {
    /// The line on which the record begins.
    pub fn line(&self) -> u64 {
        self.line
    }

    /// The record's size, once it is decoded.
    pub fn bytes(&self) -> u64 {
        self.length as u64
    }
}

impl Files {
    /// Goes once through JSON Lines, or a JSON array of objects, and hands `each` every record as a `T`
    /// with its place. Memory follows the largest record, unless the whole array is on one line. Returns
    /// what was wrong with the file, except for mistyped members, which [`excerpt`](Self::excerpt) reports.
    pub fn index<T: DeserializeOwned>(
        &self,
        path: &Path,
        mut each: impl FnMut(T, Excerpt) -> ControlFlow<()>,
    ) -> Vec<Finding> {
        let mut damage = FileDamage::default();
        let mut index = || -> Result<(), FileError> {
            let is_plain = self.is_plain(path)?;
            let lines = RawLines::new(self.open(path)?.0, Lookahead::new(self, path, false));
            let mut pieces = Pieces::new(lines, self.limits.record_bytes);
            let mut without_record = Some(0);
            while let Some(mut piece) = pieces.next()?
                && without_record < Some(MOST_WITHOUT_RECORD)
            {
                if let Some(cause) = &piece.refusal {
                    damage.findings.push(cause.to_finding(path).at_record(piece.line));
                    continue;
                }
                let length = piece.bytes.len();
                let text = Slice::new(damage.decode(
                    path,
                    std::mem::take(&mut piece.bytes),
                    piece.line,
                    piece.offset,
                ));
                without_record = without_record.map(|pieces| pieces + 1);
                for Record { value, raw, .. } in piece.parse(&text, path, &mut damage) {
                    let raw = raw.as_str().as_bytes();
                    // A record that is damaged inside a list of records has no text of its own to read again.
                    if !text.as_str().as_bytes().as_ptr_range().contains(&raw.as_ptr()) {
                        continue;
                    }
                    let within = raw.as_ptr().addr() - text.as_str().as_ptr().addr();
                    let offset = piece.offset + within as u64;
                    let is_spooled = !is_plain || text.as_str().len() != length;
                    if is_spooled {
                        let spool = self.unpack_once(path, Spool::default);
                        spool.put((piece.line, offset), raw, &self.temporary)?;
                    }
                    if each(value, Excerpt { line: piece.line, offset, length: raw.len(), is_spooled })
                        .is_break()
                    {
                        return Ok(());
                    }
                    without_record = None;
                }
            }
            if pieces.lacks_closing_bracket {
                damage.note(path, FindingCode::CutFile, "the file is cut short", 0, pieces.lines.offset);
            }
            Ok(())
        };
        let failure = index().err();
        damage.findings.extend(failure.map(|error| error.to_finding(path)));
        damage.findings.into_vec()
    }

    /// Reads one record that [`index`](Self::index) found in `path`, and nothing else of the file.
    pub fn excerpt<T: DeserializeOwned>(&self, path: &Path, excerpt: Excerpt) -> Loaded<T> {
        let Excerpt { line, offset, length, .. } = excerpt;
        let bytes = if excerpt.is_spooled {
            self.unpacked_of::<Spool>(path).unwrap_or_default().get((line, offset), length)
        } else {
            self.store.bytes(path).and_then(|file| file.slice(offset..offset + length as u64).to_vec())
        };
        let text = match bytes {
            Ok(bytes) if bytes.len() < length => {
                return Loaded::failed(path, &io::Error::from(io::ErrorKind::UnexpectedEof).into());
            }
            Ok(bytes) => Slice::new(to_utf8(bytes).0),
            Err(error) => return Loaded::failed(path, &error.into()),
        };
        let (mut records, mut damage) = (Vec::new(), FileDamage::default());
        for fault in salvage::line(&text, line, true, |record| records.push(record)) {
            damage.note_fault(path, fault, offset, FindingCode::DamagedRecord);
        }
        Loaded { value: records.pop().map(|record| record.value), damage }
    }
}

/// A line, or the lines of one indented object.
struct Piece {
    bytes: Vec<u8>,
    /// Why some of them were passed over.
    refusal: Option<FileError>,
    line: u64,
    offset: u64,
    /// The code for a value that the piece's end cuts.
    cut: FindingCode,
}

impl Piece {
    fn append(&mut self, line: Self, limit: usize) {
        let length = self.bytes.len() + line.bytes.len();
        self.refusal = self.refusal.take().or(line.refusal);
        if self.refusal.is_none() && length > limit {
            self.refusal = Some(FileError::TooLarge(limit));
        } else if self.refusal.is_none() && length > self.bytes.capacity().max(super::lookahead::LONG_BYTES) {
            self.refusal = make_room(&mut self.bytes, line.bytes.len().max(length / 4)).err();
        }
        match self.refusal {
            None => self.bytes.extend(line.bytes),
            Some(_) => self.bytes = Vec::new(),
        }
    }

    fn parse<T: DeserializeOwned>(
        &self,
        text: &Slice,
        path: &Path,
        damage: &mut FileDamage,
    ) -> Vec<Record<T>> {
        let mut records = Vec::new();
        let faults = if text.as_str().starts_with("[{") {
            let (array, faults) = salvage::document::<Records<T>>(text);
            records.extend(array.into_iter().flatten());
            faults
        } else {
            salvage::line(text, self.line, self.cut != FindingCode::DamagedRecord, |record| {
                records.push(record)
            })
        };
        for fault in faults.into_iter().filter(|fault| !matches!(fault.kind, salvage::FaultKind::Mistyped(_)))
        {
            damage.note_fault(path, fault, self.offset, self.cut);
        }
        damage.misfits.clear();
        records
    }
}

/// Cuts a file by its lines and their indentation and not by its brackets, so that damage stays in its piece.
struct Pieces {
    lines: RawLines,
    limit: usize,
    layout: Layout,
    /// The line that ended the last indented object by opening the next.
    opened: Option<Piece>,
    lacks_closing_bracket: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Layout {
    Unknown,
    Lines,
    /// Each record begins with a line of this much white space and a brace.
    Indented(usize),
}

impl Pieces {
    fn new(lines: RawLines, limit: usize) -> Self {
        Self { lines, limit, layout: Layout::Unknown, opened: None, lacks_closing_bracket: false }
    }

    fn next(&mut self) -> io::Result<Option<Piece>> {
        let mut piece = loop {
            let Some(line) = self.opened.take().map_or_else(|| self.next_line(), |line| Ok(Some(line)))?
            else {
                return Ok(None);
            };
            self.lacks_closing_bracket |= self.layout == Layout::Unknown && line.bytes.trim_ascii() == b"[";
            if line.refusal.is_some() || !matches!(line.bytes.trim_ascii(), b"" | b"[" | b"[]") {
                break line;
            }
        };
        if self.layout == Layout::Unknown {
            self.layout = opening(&piece.bytes).map_or(Layout::Lines, Layout::Indented);
        }
        let Layout::Indented(indent) = self.layout else { return Ok(Some(piece)) };
        piece.cut = FindingCode::CutFile;
        while let Some(line) = self.next_line()? {
            if opening(&line.bytes) == Some(indent) {
                piece.cut = FindingCode::DamagedRecord;
                self.opened = Some(line);
                break;
            }
            piece.append(line, self.limit);
        }
        let is_last = self.opened.is_none();
        if piece.refusal.is_some() {
            self.lacks_closing_bracket &= !is_last;
        } else {
            let is_between_elements = |byte: &&u8| byte.is_ascii_whitespace() || b",]\0".contains(byte);
            let after = piece.bytes.iter().rev().take_while(is_between_elements).count();
            let between = piece.bytes.split_off(piece.bytes.len() - after);
            self.lacks_closing_bracket &= !(is_last && between.contains(&b']'));
        }
        Ok(Some(piece))
    }

    fn next_line(&mut self) -> io::Result<Option<Piece>> {
        let Some(line) = self.lines.next()? else { return Ok(None) };
        let (bytes, refusal) = match line.bytes {
            Ok(bytes) => (bytes, None),
            Err(cause) => (Vec::new(), Some(cause)),
        };
        let cut =
            if bytes.ends_with(b"\n") { FindingCode::DamagedRecord } else { FindingCode::UnfinishedLine };
        Ok(Some(Piece { bytes, refusal, line: line.number, offset: line.offset, cut }))
    }
}

/// The indentation of a line that holds only an opening brace.
fn opening(line: &[u8]) -> Option<usize> {
    (line.trim_ascii() == b"{").then(|| line.len() - line.trim_ascii_start().len())
}
