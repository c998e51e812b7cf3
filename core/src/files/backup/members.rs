//! Going once through a backup's members.

use std::io::{self, BufReader, Read};
use std::ops::Range;
use std::path::{Component, Path, PathBuf};

use super::Format;
use crate::files::limits::TooLargeUnpacked;
use crate::files::{Files, decode};

/// No system has longer paths, and each of their folders would cost the walk a step.
const LONGEST_NAME: usize = 4096;

const BUFFER_BYTES: usize = 128 << 10;

pub(super) struct Members<'a> {
    pub(super) files: &'a Files,
    pub(super) root: &'a Path,
    pub(super) format: Format,
    /// Asked about each folder.
    pub(super) is_wanted: fn(&Path) -> bool,
    /// What a compressed tar may grow to.
    pub(super) most_bytes: u64,
}

pub(super) enum Content<'a> {
    /// It lies in the backup as it is.
    Stored(Range<u64>),
    Stream(&'a mut dyn Read),
    /// It is a hard link to this earlier member.
    SameAs(PathBuf),
    Unreadable(io::Error),
}

impl Members<'_> {
    /// Hands `each` the path and the content of every regular file, until that or the backup fails.
    pub(super) fn visit(&self, each: impl FnMut(PathBuf, Content<'_>) -> io::Result<()>) -> io::Result<()> {
        let bytes = self.files.store.bytes(self.root)?;
        if self.format == Format::Zip {
            return self.zip(zip::ZipArchive::new(BufReader::new(bytes.reader()))?, each);
        }
        let (stream, is_compressed) = decode::uncompressed(Box::new(bytes.reader()), self.most_bytes)?;
        if is_compressed {
            let mut tar = tar::Archive::new(BufReader::with_capacity(BUFFER_BYTES, stream));
            return self.tar(tar.entries()?, None, each);
        }
        self.tar(tar::Archive::new(bytes.reader()).entries_with_seek()?, Some(bytes.len()), each)
    }

    /// `stored_bytes` is the size of a tar that is not compressed.
    fn tar(
        &self,
        entries: tar::Entries<'_, impl Read>,
        stored_bytes: Option<u64>,
        mut each: impl FnMut(PathBuf, Content<'_>) -> io::Result<()>,
    ) -> io::Result<()> {
        for member in entries {
            let mut member = member.map_err(without_quotation)?;
            let kind = member.header().entry_type();
            let start = member.raw_file_position();
            let end = start.saturating_add(member.size());
            if let Some(path) = self.path_of(&member.path_bytes()) {
                if kind.is_hard_link() {
                    if let Some(original) = member.link_name_bytes().and_then(|name| self.path_of(&name)) {
                        each(path, Content::SameAs(original))?;
                    }
                } else if kind.is_file() && stored_bytes.is_some() {
                    each(path, Content::Stored(start..end))?;
                } else if kind.is_file() || kind.is_gnu_sparse() {
                    each(path, Content::Stream(&mut member))?;
                }
            }
            // Seeking past the end is no error.
            if kind.is_file() && stored_bytes.is_some_and(|length| end > length) {
                return Err(damaged());
            }
        }
        Ok(())
    }

    fn zip(
        &self,
        mut zip: zip::ZipArchive<impl Read + io::Seek>,
        mut each: impl FnMut(PathBuf, Content<'_>) -> io::Result<()>,
    ) -> io::Result<()> {
        for index in 0..zip.len() {
            let name = zip.name_for_index(index).and_then(Result::ok).unwrap_or_default();
            if name.ends_with(['/', '\\']) {
                continue;
            }
            let Some(path) = self.path_of(name.as_bytes()) else { continue };
            match zip.by_index(index) {
                Ok(member) if !member.is_file() => {}
                Ok(mut member) => each(path, Content::Stream(&mut member))?,
                Err(error) => each(path, Content::Unreadable(io::Error::other(error)))?,
            }
        }
        Ok(())
    }

    /// Where a member is to appear, which is below the backup whatever its name says.
    fn path_of(&self, name: &[u8]) -> Option<PathBuf> {
        let name = String::from_utf8_lossy(name).replace('\\', "/");
        if name.len() > LONGEST_NAME {
            return None;
        }
        let names = Path::new(&name).components().filter(|part| matches!(part, Component::Normal(_)));
        let below: PathBuf = names.collect();
        below.parent()?.ancestors().all(self.is_wanted).then(|| self.root.join(&below))
    }
}

/// The crate's messages about a header quote it, and what is no header can be anything.
fn without_quotation(error: io::Error) -> io::Error {
    if error.kind() == io::ErrorKind::Other && !TooLargeUnpacked::is_cause_of(&error) {
        damaged()
    } else {
        error
    }
}

fn damaged() -> io::Error {
    io::Error::other("it is cut short, damaged or no tar file")
}
