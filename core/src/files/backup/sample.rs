//! A cheap look into a backup that nobody named, to tell whether it is worth unpacking.

use std::io::{self, Read};
use std::path::{Path, PathBuf};

use super::members::{Content, Members};
use super::unpack::stays_packed;
use super::{Format, backup_stem};
use crate::files::limits::Overgrown;
use crate::files::{FileError, Files};

/// What a look may decompress of a tar, and may read of the members of any backup.
const BUDGET_BYTES: u64 = 32 << 20;

/// What a member costs even if it is empty.
const MEMBER_BYTES: u64 = 512;

/// How much is read of a member whose name suggests a history, and of any other.
const LONG_HEAD_BYTES: u64 = 64 << 10;
const SHORT_HEAD_BYTES: u64 = 2 << 10;

/// What a look into a backup showed.
#[derive(Clone)]
pub(crate) enum Glance {
    Histories,
    Nothing,
    /// Nothing in the part that was seen, and the reason why that is not all.
    Unsure(String),
}

/// The heads of members.
#[derive(Default)]
struct Sample {
    heads: Vec<(PathBuf, Vec<u8>)>,
    spent: u64,
    doubt: Option<String>,
}

impl Files {
    /// Shows `has_histories` the backup as a folder, with only the heads of its files. Nothing is written.
    pub(crate) fn glance(
        &self,
        path: &Path,
        is_wanted: fn(&Path) -> bool,
        is_promising: fn(&Path) -> bool,
        has_histories: impl FnOnce(Self) -> bool,
    ) -> Glance {
        let glance = self.unpack_once(path, || {
            let mut sample = Sample::default();
            let format = self.backup_format(path).unwrap_or(Format::Tar);
            let members = Members { files: self, root: path, format, is_wanted, most_bytes: BUDGET_BYTES };
            match sample.take(&members, is_promising) {
                Ok(()) => {}
                Err(FileError::Io(error)) if Overgrown::is_cause_of(&error) => {
                    let megabytes = BUDGET_BYTES >> 20;
                    sample.doubt = Some(format!(
                        "its first {megabytes} MiB hold no history; name it as a PATH to search it all"
                    ));
                }
                Err(error) => sample.doubt = Some(error.to_string()),
            }
            if !sample.heads.is_empty()
                && has_histories(Self::in_memory(sample.heads).with_limits(self.limits))
            {
                return Glance::Histories;
            }
            sample.doubt.map_or(Glance::Nothing, Glance::Unsure)
        });
        Glance::clone(&glance)
    }
}

impl Sample {
    fn take(&mut self, members: &Members<'_>, is_promising: fn(&Path) -> bool) -> Result<(), FileError> {
        members.files.admit(members.root)?;
        let backup = members.files.store.bytes(members.root)?;
        Ok(members.visit(|path, content| {
            let length = if is_promising(&path) { LONG_HEAD_BYTES } else { SHORT_HEAD_BYTES };
            let mut head = Vec::new();
            match content {
                _ if backup_stem(&path).is_some() => {
                    self.doubt =
                        Some("it holds other archives; name it as a PATH to search those".to_owned());
                }
                _ if stays_packed(&path) => {}
                Content::Stored(range) => head = backup.slice(range).slice(0..length).to_vec()?,
                Content::Stream(stream) => drop(stream.take(length).read_to_end(&mut head)?),
                Content::SameAs(_) => return Ok(()),
                Content::Unreadable(error) => return Err(error),
            }
            self.spent += MEMBER_BYTES + head.len() as u64;
            self.heads.push((path, head));
            if self.spent > BUDGET_BYTES { Err(io::Error::other(Overgrown(BUDGET_BYTES))) } else { Ok(()) }
        })?)
    }
}
