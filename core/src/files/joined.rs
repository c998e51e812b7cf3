//! A file that several files of lines were joined into, as a folder of those.

use std::io;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use serde::de::IgnoredAny;

use super::lookahead::{Lookahead, RawLines};
use super::mounts::Storage;
use super::{FileError, Files, Mount};
use crate::buffer::{Slice, to_utf8};
use crate::json::{RawJson, Record, salvage};

/// Decides where a file is cut.
pub(crate) trait Cutter {
    /// Is shown each record, with its line and the offset at which it begins.
    fn see(&mut self, record: &RawJson, line: u64, offset: u64);

    /// The relative path and the stretches of each part of a file of `length` bytes.
    fn parts(self, length: u64) -> Vec<(String, Vec<Range<u64>>)>;
}

/// `None` for a file that is only one.
struct Parts(Option<Arc<Mount>>);

impl Files {
    /// The parts of `path`, if `cutter` finds more than one. This goes through the whole file.
    pub(crate) fn parts(&self, path: &Path, cutter: impl Cutter) -> Option<Arc<Mount>> {
        // A file that cannot be opened is reported when it is read.
        self.unpack_once(path, || Parts(self.cut(path, cutter).ok().flatten().map(Arc::new))).0.clone()
    }

    fn cut(&self, path: &Path, mut cutter: impl Cutter) -> Result<Option<Mount>, FileError> {
        let mut mount = Mount::new(self.admit(path)?);
        let (stream, is_folded) = self.open_unfolded(path)?;
        let mut lines = RawLines::new(stream, Lookahead::new(self, path, true));
        let mut ended = show_records(&mut lines, &mut cutter);
        let parts = cutter.parts(lines.offset);
        if parts.len() < 2 {
            return Ok(None);
        }
        let is_in_place = !is_folded && self.is_plain(path)?;
        if !is_in_place {
            let mut keeper = self.temporary.keeper();
            ended = keeper.add(self.open_unfolded(path)?.0);
            mount.unpacked = keeper.finish();
        }
        for (name, ranges) in parts {
            let storage =
                if is_in_place { Storage::Stored(ranges.into()) } else { Storage::Unpacked(ranges.into()) };
            mount.add(path.join(name), storage);
        }
        mount.findings.extend(ended.err().map(|error| FileError::from(error).to_finding(path)));
        Ok(Some(mount))
    }
}

/// What is wrong with a line is reported when its part is read.
fn show_records(lines: &mut RawLines, cutter: &mut impl Cutter) -> io::Result<()> {
    while let Some(line) = lines.next()? {
        let Ok(bytes) = line.bytes else { continue };
        let (text, invalid) = to_utf8(bytes);
        let text = Slice::new(text);
        let mark = if text.as_str().starts_with('\u{feff}') { '\u{feff}'.len_utf8() } else { 0 };
        let text_start = text.as_str().as_ptr().addr();
        salvage::line(
            &text.slice(mark..text.as_str().len()),
            line.number,
            false,
            |record: Record<IgnoredAny>| {
                // A file without a last newline leaves the next one's first record on its line.
                let within = record.raw.as_str().as_ptr().addr().wrapping_sub(text_start);
                let is_known = within < invalid.unwrap_or(text.as_str().len());
                cutter.see(&record.raw, line.number, line.offset + if is_known { within as u64 } else { 0 });
            },
        );
    }
    Ok(())
}
