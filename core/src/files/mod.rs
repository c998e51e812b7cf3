//! The only access to the histories.
//!
//! Everything is opened read-only, and only if it is a regular file that is not named like a credential
//! store. What comes through is UTF-8, whatever the file was: compression is undone, UTF-16 with a
//! byte-order mark is transcoded, the mark is dropped, and other bytes become U+FFFD.

mod ahead;
mod backup;
mod blob;
mod bytes;
mod cache;
mod chunk;
mod compression;
mod credentials;
mod database;
mod decode;
mod descriptor;
mod document;
mod ending;
mod excerpts;
mod joined;
mod limits;
mod lines;
mod lookahead;
mod mounts;
mod patterns;
mod piped;
mod placeholder;
mod revision;
mod scratch;
mod spool;
mod store;
mod temporary;
#[cfg(test)]
mod tests;
mod tree;
mod unfold;
mod unpacked;
mod url;

use std::any::Any;
use std::io::{self, Read};
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

pub(crate) use self::backup::{BackupContents, backup_stem};
use self::cache::Cache;
pub use self::compression::is_named_compressed;
pub(crate) use self::compression::{plain_name, unread_by_name};
pub use self::credentials::CredentialStore;
pub(crate) use self::credentials::is_credential_store;
pub use self::database::{Blob, Cell, Database, Json, KeyRanges, KeyValues, Row, StoredKey};
pub use self::decode::decode_text;
pub(crate) use self::document::FileDamage;
pub use self::document::Loaded;
pub use self::excerpts::Excerpt;
pub(crate) use self::joined::Cutter;
pub use self::limits::Limits;
use self::limits::TooLargeUnpacked;
pub use self::lines::Lines;
pub(crate) use self::mounts::Mount;
pub(crate) use self::patterns::Wildcard;
pub use self::placeholder::Placeholder;
/// For the formats and the command line. It is no part of the interface.
#[doc(hidden)]
pub use self::scratch::Scratch;
pub use self::store::Entry;
use self::store::{Disk, Memory, Store};
pub(crate) use self::store::{Kind, Stat};
use self::temporary::Temporary;
pub use self::unpacked::Unpacked;
pub(crate) use self::url::path_of_url;
/// For the formats. It is no part of the interface.
#[doc(hidden)]
pub use self::url::url_scheme;
pub use crate::limit::Limit;
use crate::model::{Finding, FindingCode};

/// What a SQLite database begins with, for a [sign](crate::Harness::signs).
pub const SQLITE_OPENING: &str = "SQLite format 3";

type Stream = Box<dyn Read + Send>;

/// Access to files, on the disk or in memory. Clones share one cache, and each run starts its own.
#[derive(Clone)]
pub struct Files {
    store: Arc<dyn Store>,
    limits: Limits,
    cache: Arc<Cache>,
    placeholders: Arc<placeholder::Met>,
    temporary: Arc<Temporary>,
    unpacked: Unpacked,
    /// Whether `unpacked` is the caller's, to be kept from run to run.
    is_remembering: bool,
}

/// Why a file was not read.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum FileError {
    /// The system refused, or the compression is damaged.
    #[error(transparent)]
    Io(#[from] io::Error),
    /// It is a folder, a pipe or a device.
    #[error("it is not a regular file")]
    NotAFile,
    /// It, or the file that it links to, is named like a credential store.
    #[error("it is named like a credential store, so it is never opened")]
    Credentials,
    /// It only stands for a file that is elsewhere.
    #[error(transparent)]
    Placeholder(Placeholder),
    /// It is larger than [`Limits::record_bytes`].
    #[error("it is larger than the limit of {0} bytes, which {limit} raises", limit = Limit::RecordBytes)]
    TooLarge(usize),
    /// It is within the limit, at this many bytes, but the system has not the memory for it.
    #[error("there is not enough memory for its {0} bytes")]
    NoMemory(usize),
    /// SQLite refused.
    #[error("{0}")]
    Database(String),
}

impl FileError {
    /// The finding that says so about `path`.
    pub fn to_finding(&self, path: &Path) -> Finding {
        let code = match self {
            Self::Io(error) if error.kind() == io::ErrorKind::NotFound => FindingCode::MissingFile,
            Self::Io(error) if TooLargeUnpacked::is_cause_of(error) => FindingCode::LimitExceeded,
            Self::Io(_) | Self::NotAFile | Self::Database(_) => FindingCode::UnreadableFile,
            Self::Placeholder(placeholder) => placeholder.code(),
            Self::Credentials => FindingCode::CredentialFile,
            Self::TooLarge(_) | Self::NoMemory(_) => FindingCode::LimitExceeded,
        };
        Finding::new(code, self.to_string()).in_file(path)
    }
}

impl Files {
    /// The files of this machine.
    pub fn on_disk() -> Self {
        Self::new(Disk)
    }

    /// Only the given files, each an absolute path and its bytes. Folders exist where files are.
    pub fn in_memory<P: Into<PathBuf>, B: Into<Vec<u8>>>(files: impl IntoIterator<Item = (P, B)>) -> Self {
        Self::new(Memory::new(files.into_iter().map(|(path, bytes)| (path.into(), bytes.into()))))
    }

    fn new(store: impl Store + 'static) -> Self {
        Self {
            store: Arc::new(store),
            limits: Limits::default(),
            cache: Arc::default(),
            placeholders: Arc::default(),
            temporary: Arc::default(),
            unpacked: Unpacked::default(),
            is_remembering: false,
        }
    }

    /// The same files without what earlier runs saw of them, which may have changed since.
    pub(crate) fn for_new_run(self) -> Self {
        let unpacked = if self.is_remembering { self.unpacked } else { Unpacked::default() };
        Self { cache: Arc::default(), placeholders: Arc::default(), unpacked, ..self }
    }

    /// The same files under other limits.
    #[must_use]
    pub fn with_limits(self, limits: Limits) -> Self {
        Self { limits, ..self }
    }

    /// The limits in force.
    pub fn limits(&self) -> Limits {
        self.limits
    }

    /// The regular files and the folders in a folder, by name. Links count as what they lead to. The
    /// litter of file managers, such as `.DS_Store` and `._*`, is left out.
    ///
    /// # Errors
    /// If the folder cannot be listed.
    pub fn list(&self, folder: &Path) -> io::Result<Vec<Entry>> {
        let mut entries = self.list_with_broken_links(folder)?;
        entries.retain(|entry| !entry.is_broken_link());
        Ok(entries)
    }

    pub(crate) fn list_with_broken_links(&self, folder: &Path) -> io::Result<Vec<Entry>> {
        let mut entries = self.store.list(folder)?;
        entries.retain(|entry| !entry.is_litter());
        self.note_stubs(&entries);
        entries.sort_unstable_by(|a, b| a.path().as_os_str().cmp(b.path().as_os_str()));
        Ok(entries)
    }

    /// `path` if it is a regular file, else the same with `.gz`, `.zst`, `.xz` or `.bz2` added if that is one.
    pub fn find(&self, path: &Path) -> Option<PathBuf> {
        let suffixes = [""].into_iter().chain(compression::SUFFIXES);
        suffixes.map(|suffix| with_suffix(path, suffix)).find(|path| self.size(path).is_some())
    }

    /// As [`find`](Self::find), for a path that a history names: only if it leads to a file in `folder` or
    /// below it, without `..` and whatever links it goes through. The answer is absolute and without links.
    pub fn find_within(&self, folder: &Path, path: &Path) -> Option<PathBuf> {
        // Not even looked at otherwise: on Windows, a look at a network path makes a connection.
        let below = path.strip_prefix(folder).unwrap_or(path);
        if !below.components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir)) {
            return None;
        }
        let found = self.resolve(&self.find(&folder.join(below).components().collect::<PathBuf>())?).ok()?;
        found.starts_with(self.resolve(folder).ok()?).then_some(found)
    }

    /// The size of a regular file, as it is stored.
    pub fn size(&self, path: &Path) -> Option<u64> {
        self.stat(path).ok().filter(|stat| stat.kind == Kind::File).map(|stat| stat.size)
    }

    /// The bytes of a file, decompressed and transcoded but with nothing repaired.
    ///
    /// # Errors
    /// If it cannot or may not be opened.
    pub fn stream(&self, path: &Path) -> Result<impl Read + Send + use<>, FileError> {
        Ok(self.open(path)?.0)
    }

    /// What `load` gives, computed once for `path` while many sessions in a row ask for it: for an index
    /// that they share. Only the last few values of each type are kept, and none beyond the run.
    pub fn shared<T: Any + Send + Sync>(&self, path: &Path, load: impl FnOnce() -> T) -> Arc<T> {
        self.cache.get(path, load)
    }

    pub(crate) fn stat(&self, path: &Path) -> io::Result<Stat> {
        self.store.stat(path)
    }

    /// The absolute path, without links.
    pub(crate) fn resolve(&self, path: &Path) -> io::Result<PathBuf> {
        self.store.resolve(path)
    }

    /// As [`resolve`](Self::resolve), for a path that the user named, which must be readable.
    pub(crate) fn reach(&self, path: &Path) -> io::Result<PathBuf> {
        match self.stat(path)?.kind {
            Kind::File if self.admit(path).is_ok() => drop(self.store.open(path)?),
            Kind::File => {}
            Kind::Folder => drop(self.store.list(path)?),
            Kind::Other => return Err(io::Error::other("it is neither a regular file nor a folder")),
        }
        self.resolve(path)
    }

    /// Checks that `path` may be opened. Opening a pipe would wait for ever.
    fn admit(&self, path: &Path) -> Result<Stat, FileError> {
        let stat = self.stat(path)?;
        if is_credential_store(path) || (stat.is_link && is_credential_store(&self.resolve(path)?)) {
            return Err(FileError::Credentials);
        }
        match stat.kind {
            Kind::File if stat.is_dataless => Err(self.refuse(path, Placeholder::Dataless)),
            Kind::File => Ok(stat),
            Kind::Folder | Kind::Other => Err(FileError::NotAFile),
        }
    }

    /// The file's bytes, decompressed and transcoded but not yet checked to be UTF-8.
    fn open(&self, path: &Path) -> Result<(Stream, Stat), FileError> {
        self.open_telling(path).map(|(stream, stat, _)| (stream, stat))
    }

    /// The same, and whether the file is compressed.
    fn open_telling(&self, path: &Path) -> Result<(Stream, Stat, bool), FileError> {
        let (stored, stat) = self.stored(path)?;
        let (bytes, is_compressed) = decode::uncompressed(stored, self.limits.growth_of(stat.size))?;
        Ok((Box::new(decode_text(bytes)), stat, is_compressed))
    }

    /// The file's bytes, only decompressed.
    fn uncompressed(&self, path: &Path) -> Result<Stream, FileError> {
        let (stored, stat) = self.stored(path)?;
        Ok(decode::uncompressed(stored, self.limits.growth_of(stat.size))?.0)
    }

    fn is_compressed(&self, path: &Path) -> io::Result<bool> {
        Ok(compression::Compression::of(&decode::split_start(self.store.open(path)?)?.0).is_some())
    }

    /// Whether decoding leaves the file's bytes where they are.
    fn is_plain(&self, path: &Path) -> Result<bool, FileError> {
        Ok(decode::split_start(self.open(path)?.0)?.0 == decode::split_start(self.store.open(path)?)?.0)
    }
}

fn with_suffix(path: &Path, suffix: &str) -> PathBuf {
    let mut path = path.as_os_str().to_owned();
    path.push(suffix);
    path.into()
}
