//! Where bytes come from: the disk, or memory.

use std::fs;
use std::io::{self, BufReader};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use super::bytes::Bytes;
use super::descriptor::Descriptor;
use super::tree::Tree;
use super::{Stream, compression, placeholder};
use crate::key::Key;

pub(super) trait Store: Send + Sync {
    fn list(&self, folder: &Path) -> io::Result<Vec<Entry>>;

    fn stat(&self, path: &Path) -> io::Result<Stat>;

    fn resolve(&self, path: &Path) -> io::Result<PathBuf>;

    /// To the file's end, even if that moves.
    fn open(&self, path: &Path) -> io::Result<Stream>;

    /// As many as the file has now.
    fn bytes(&self, path: &Path) -> io::Result<Bytes>;

    /// Whether another library can open the file by its path.
    fn is_disk(&self, path: &Path) -> bool;

    /// How many files that are read as folders there are on the way to `path`.
    fn nesting(&self, _: &Path) -> usize {
        0
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    File,
    Folder,
    Other,
}

/// Of a link, this describes what it leads to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Stat {
    pub(crate) kind: Kind,
    pub(crate) is_link: bool,
    /// Whether its content is only in the cloud.
    pub(super) is_dataless: bool,
    pub(crate) size: u64,
    pub(crate) modified: Option<SystemTime>,
    /// Differs once the file was replaced or written to, even by a tool that puts `modified` back.
    pub(super) version: Key,
}

/// A regular file or a folder in a listing.
#[derive(Clone, Debug)]
pub struct Entry {
    path: PathBuf,
    name: String,
    /// `Other` only for a link that leads nowhere.
    kind: Kind,
    pub(crate) is_link: bool,
}

impl Entry {
    pub(super) fn new(path: PathBuf, kind: Kind, is_link: bool) -> Option<Self> {
        let name = path.file_name()?.to_string_lossy();
        let name = if kind == Kind::File { compression::plain_name(&name) } else { &name }.to_owned();
        Some(Self { path, name, kind, is_link })
    }

    /// A file that goes by another name than its path's.
    pub(super) fn named(path: PathBuf, name: &str) -> Self {
        Self { path, name: name.to_owned(), kind: Kind::File, is_link: false }
    }

    /// The path to open.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The name to recognise it by. A file's lacks any `.gz`, `.zst`, `.xz` or `.bz2`.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Whether it is a folder rather than a file.
    pub fn is_folder(&self) -> bool {
        self.kind == Kind::Folder
    }

    /// Whether it is a symbolic link. An adapter that lists folders on its own must not follow one: it may loop.
    pub fn is_link(&self) -> bool {
        self.is_link
    }

    pub(crate) fn is_broken_link(&self) -> bool {
        self.kind == Kind::Other
    }

    pub(super) fn is_litter(&self) -> bool {
        self.name.starts_with("._")
            || matches!(self.name(), ".DS_Store" | "__MACOSX" | "Thumbs.db" | "desktop.ini")
    }
}

pub(super) struct Disk;

fn kind_of(file_type: fs::FileType) -> Kind {
    match (file_type.is_file(), file_type.is_dir()) {
        (true, _) => Kind::File,
        (_, true) => Kind::Folder,
        _ => Kind::Other,
    }
}

/// The device is left out, since its number can change with each mount.
#[cfg(unix)]
fn version_of(metadata: &fs::Metadata) -> Key {
    use std::os::unix::fs::MetadataExt;
    let changed = [metadata.ctime(), metadata.ctime_nsec()].map(i64::cast_unsigned);
    Key::new(metadata.ino()).with(changed[0]).with(changed[1])
}

/// The standard library gives no time of change here, so only a replacement shows.
#[cfg(not(unix))]
fn version_of(metadata: &fs::Metadata) -> Key {
    metadata.created().map_or(Key(0), super::revision::key_of)
}

impl Store for Disk {
    fn list(&self, folder: &Path) -> io::Result<Vec<Entry>> {
        // An entry that cannot be described has just been deleted.
        let describe = |entry: fs::DirEntry| {
            let (path, file_type) = (entry.path(), entry.file_type().ok()?);
            let is_link = file_type.is_symlink();
            let kind = if is_link { self.stat(&path).map(|stat| stat.kind) } else { Ok(kind_of(file_type)) };
            match kind {
                Ok(Kind::Other) => None,
                Ok(kind) => Entry::new(path, kind, is_link),
                Err(_) => Entry::new(path, Kind::Other, is_link),
            }
        };
        fs::read_dir(folder)?.filter_map(|entry| entry.map(describe).transpose()).collect()
    }

    fn stat(&self, path: &Path) -> io::Result<Stat> {
        let own = fs::symlink_metadata(path)?;
        let is_link = own.is_symlink();
        let metadata = if is_link { fs::metadata(path)? } else { own };
        Ok(Stat {
            kind: kind_of(metadata.file_type()),
            is_link,
            is_dataless: placeholder::is_dataless(&metadata),
            size: metadata.len(),
            modified: metadata.modified().ok(),
            version: version_of(&metadata),
        })
    }

    fn resolve(&self, path: &Path) -> io::Result<PathBuf> {
        fs::canonicalize(path)
    }

    fn open(&self, path: &Path) -> io::Result<Stream> {
        let file = fs::File::open(path)?;
        // Such a file is no database, and to close a `Descriptor` takes a lock that all threads share. The buffer
        // gathers the small reads that tell a compression and an encoding; large ones pass it by.
        if path.extension().is_some_and(|extension| extension == "jsonl" || extension == "json") {
            return Ok(Box::new(BufReader::new(file)));
        }
        Ok(Box::new(Descriptor::new(file)))
    }

    fn bytes(&self, path: &Path) -> io::Result<Bytes> {
        let file = fs::File::open(path)?;
        let metadata = file.metadata();
        Ok(Bytes::new(Arc::new(Descriptor::new(file)), 0..metadata?.len()))
    }

    fn is_disk(&self, _: &Path) -> bool {
        true
    }
}

pub(super) struct Memory(Tree<Bytes>);

impl Memory {
    pub(super) fn new(files: impl Iterator<Item = (PathBuf, Vec<u8>)>) -> Self {
        let files = files.map(|(path, bytes)| (path, (bytes.len() as u64, bytes.into()))).collect();
        Self(Tree { files, modified: None, version: Key(0) })
    }
}

impl Store for Memory {
    fn list(&self, folder: &Path) -> io::Result<Vec<Entry>> {
        self.stat(folder).map(|_| self.0.list(folder))
    }

    fn stat(&self, path: &Path) -> io::Result<Stat> {
        self.0.stat(path)
    }

    fn resolve(&self, path: &Path) -> io::Result<PathBuf> {
        self.stat(path).map(|_| path.components().collect())
    }

    fn open(&self, path: &Path) -> io::Result<Stream> {
        Ok(Box::new(self.bytes(path)?.reader()))
    }

    fn bytes(&self, path: &Path) -> io::Result<Bytes> {
        Ok(self.0.get(path)?.1.clone())
    }

    fn is_disk(&self, _: &Path) -> bool {
        false
    }
}
