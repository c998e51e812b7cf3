//! Files that are one JSON document.

use std::io::{self, Read};
use std::path::Path;
use std::time::Duration;

use memchr::memchr_iter;
use serde::de::DeserializeOwned;

use super::decode::fill;
use super::lookahead::{LONG_BYTES, Lookahead, make_room};
use super::{FileError, Files, Stat, decode};
use crate::buffer::{Slice, to_utf8};
use crate::json::RawJson;
use crate::json::salvage::{self, Fault, FaultKind};
use crate::model::{Finding, FindingCode, Findings};
use crate::text::Text;

/// How long a harness that rewrites a file in place is given to finish.
const REWRITE_TIME: Duration = Duration::from_millis(40);

/// What could be read of a file, and what was wrong with it.
#[derive(Debug)]
#[non_exhaustive]
pub struct Loaded<T> {
    /// `None` if nothing could be read.
    pub value: Option<T>,
    pub(crate) damage: FileDamage,
}

impl<T> Loaded<T> {
    /// What was wrong; nothing for a clean file.
    pub fn findings(&self) -> &[Finding] {
        self.damage.findings.as_slice()
    }

    pub(super) fn failed(path: &Path, error: &FileError) -> Self {
        let mut damage = FileDamage::default();
        damage.findings.push(error.to_finding(path));
        Self { value: None, damage }
    }
}

/// What was wrong with one file.
#[derive(Debug, Default)]
pub(crate) struct FileDamage {
    pub(crate) findings: Findings,
    /// Valid JSON that did not fit, each with the number of its record.
    pub(crate) misfits: Vec<(u64, RawJson)>,
}

impl FileDamage {
    pub(super) fn note(&mut self, path: &Path, code: FindingCode, message: &str, record: u64, offset: u64) {
        self.findings.push(Finding {
            offset: Some(offset),
            ..Finding::new(code, message).in_file(path).at_record(record)
        });
    }

    /// The text of `bytes`, which lie at the offset `start` of the file. In a file of lines, `line` is the
    /// number of their first; otherwise it is 0.
    pub(super) fn decode(&mut self, path: &Path, mut bytes: Vec<u8>, line: u64, start: u64) -> String {
        let mut note = |code, message, before: &[u8]| {
            let record = if line == 0 { 0 } else { line + memchr_iter(b'\n', before).count() as u64 };
            self.note(path, code, message, record, start + before.len() as u64);
        };
        if let Some(at) = decode::break_at_holes(&mut bytes) {
            note(FindingCode::ZeroFill, "NUL bytes were passed over", &bytes[..at]);
        }
        let (text, invalid) = to_utf8(bytes);
        if let Some(at) = invalid {
            note(
                FindingCode::InvalidEncoding,
                "bytes that are not UTF-8 were replaced",
                &text.as_bytes()[..at],
            );
        }
        text
    }

    /// `start` is the offset in the file of the text that was parsed, and `cut` the code for its early end.
    pub(crate) fn note_fault(&mut self, path: &Path, fault: Fault, start: u64, cut: FindingCode) {
        let (code, misfit) = match fault.kind {
            FaultKind::Cut => (cut, None),
            FaultKind::Broken => (FindingCode::DamagedRecord, None),
            FaultKind::Excess => (FindingCode::LimitExceeded, None),
            FaultKind::Misshapen(value) => (FindingCode::MalformedRecord, Some(value)),
            FaultKind::Mistyped(value) => (FindingCode::MistypedMember, Some(value)),
        };
        let message = match code {
            FindingCode::DamagedRecord => format!("not valid JSON: {}", fault.detail),
            FindingCode::CutFile if fault.offset == 0 => "the file is empty".to_owned(),
            FindingCode::CutFile => "the file is cut short".to_owned(),
            _ => fault.detail,
        };
        self.note(path, code, &message, fault.record, start + fault.offset as u64);
        if let Some(mut value) = misfit {
            value.detach();
            self.misfits.push((fault.record, value));
        }
    }
}

/// The start of a file.
struct Start {
    text: Slice,
    stat: Stat,
    is_all: bool,
    damage: FileDamage,
}

impl Files {
    /// Reads a JSON document, salvaging what it can, as [`json`](crate::json) describes.
    pub fn document<T: DeserializeOwned>(&self, path: &Path) -> Loaded<T> {
        let first = self.load(path);
        match first {
            Ok((loaded, stat)) if !self.was_being_written(path, &loaded, &stat) => Ok((loaded, stat)),
            Ok(_) => self.load(path),
            Err(error) => Err(error),
        }
        .map_or_else(|error| Loaded::failed(path, &error), |(loaded, _)| loaded)
    }

    /// Finds something near the start of a JSON document without reading the rest. `pick` is given ever
    /// longer beginnings, read as if the file were cut there, until it answers or has seen it all.
    pub fn peek<T: DeserializeOwned, U>(
        &self,
        path: &Path,
        mut pick: impl FnMut(T) -> Option<U>,
    ) -> Option<U> {
        let mut length = 4096.min(self.limits.record_bytes);
        loop {
            let start = self.start(path, length).ok()?;
            let picked = salvage::document(&start.text).0.and_then(&mut pick);
            if picked.is_some() || start.is_all || length == self.limits.record_bytes {
                return picked;
            }
            length = length.saturating_mul(8).min(self.limits.record_bytes);
        }
    }

    /// Reads a file of text, such as Markdown.
    pub fn text(&self, path: &Path) -> Loaded<Text> {
        let most = self.limits.record_bytes;
        match self.start(path, most.saturating_add(1)) {
            Ok(Start { text, damage, is_all: true, .. }) => {
                Loaded { value: Some(Text::from_slice(text, false)), damage }
            }
            Ok(_) => Loaded::failed(path, &FileError::TooLarge(most)),
            Err(error) => Loaded::failed(path, &error),
        }
    }

    /// The first `bytes` bytes of a file of any kind.
    ///
    /// # Errors
    /// If it cannot or may not be opened.
    pub fn head(&self, path: &Path, bytes: usize) -> Result<Text, FileError> {
        self.start(path, bytes).map(|start| Text::from_slice(start.text, false))
    }

    fn load<T: DeserializeOwned>(&self, path: &Path) -> Result<(Loaded<T>, Stat), FileError> {
        let Start { text, stat, is_all, mut damage } =
            self.start(path, self.limits.record_bytes.saturating_add(1))?;
        if !is_all {
            return Err(FileError::TooLarge(self.limits.record_bytes));
        }
        let (value, faults) = salvage::document(&text);
        for fault in faults {
            damage.note_fault(path, fault, 0, FindingCode::CutFile);
        }
        Ok((Loaded { value, damage }, stat))
    }

    fn start(&self, path: &Path, length: usize) -> Result<Start, FileError> {
        let (mut stream, stat, is_compressed) = self.open_telling(path)?;
        let mut damage = FileDamage::default();
        let first = length.min(LONG_BYTES);
        let mut bytes = Vec::new();
        let expected = stat.size.saturating_add(1).min(first as u64) as usize;
        bytes.try_reserve_exact(expected).map_err(io::Error::from)?;
        // `read_to_end` begins with small steps. Those suit a decompressor, which drops all of a read that fails.
        let (at_once, mut filled) = (if is_compressed { 0 } else { expected }, 0);
        let mut read = fill(&mut stream, &mut bytes, &mut filled, at_once);
        bytes.truncate(filled);
        if read.is_ok() && filled == at_once {
            read = stream.by_ref().take((first - filled) as u64).read_to_end(&mut bytes).map(drop);
        }
        if read.is_ok() && bytes.len() == LONG_BYTES && length > first {
            let rest = Lookahead::new(self, path, false).measure(first as u64, length - first, None);
            if first + rest > self.limits.record_bytes {
                return Err(FileError::TooLarge(self.limits.record_bytes));
            }
            make_room(&mut bytes, rest)?;
            read = stream.take((length - first) as u64).read_to_end(&mut bytes).map(drop);
        }
        // A compressed file that is cut or damaged still gives what came before.
        if let Err(error) = read {
            damage.findings.push(FileError::from(error).to_finding(path));
        }
        let is_all = bytes.len() < length;
        let text = damage.decode(path, bytes, 0, 0);
        Ok(Start { text: Slice::new(text), stat, is_all, damage })
    }

    /// Some harnesses rewrite a file in place, so a reader can meet it empty or half-written.
    fn was_being_written<T>(&self, path: &Path, loaded: &Loaded<T>, stat: &Stat) -> bool {
        if !loaded
            .findings()
            .iter()
            .any(|finding| matches!(finding.code, FindingCode::CutFile | FindingCode::DamagedRecord))
        {
            return false;
        }
        if let Some(age) = stat.modified.and_then(|modified| modified.elapsed().ok()) {
            std::thread::sleep(REWRITE_TIME.saturating_sub(age));
        }
        self.stat(path).is_ok_and(|now| now != *stat)
    }
}
