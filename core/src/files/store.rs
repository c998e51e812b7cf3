//! Where bytes come from: the disk, or memory.

use std::fs;
use std::io::{self, Cursor, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use super::decode::COMPRESSED_SUFFIXES;
use super::tree::Tree;
use crate::Key;

pub(super) trait Store: Send + Sync {
    fn list(&self, folder: &Path) -> io::Result<Vec<Entry>>;

    fn stat(&self, path: &Path) -> io::Result<Stat>;

    fn resolve(&self, path: &Path) -> io::Result<PathBuf>;

    fn open(&self, path: &Path) -> io::Result<Box<dyn Read + Send>> {
        self.open_at(path, 0)
    }

    fn open_at(&self, path: &Path, offset: u64) -> io::Result<Box<dyn Read + Send>>;

    /// Whether another library can open the file by its path.
    fn is_disk(&self, path: &Path) -> bool;

    fn is_in_backup(&self, _: &Path) -> bool {
        false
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
    is_folder: bool,
    pub(crate) is_link: bool,
}

impl Entry {
    pub(super) fn new(path: PathBuf, kind: Kind, is_link: bool) -> Option<Self> {
        let name = path.file_name()?.to_string_lossy();
        let plain = COMPRESSED_SUFFIXES
            .iter()
            .find_map(|suffix| name.strip_suffix(suffix))
            .filter(|_| kind == Kind::File);
        let name = plain.unwrap_or(&name).to_owned();
        (kind != Kind::Other).then_some(Self { path, name, is_folder: kind == Kind::Folder, is_link })
    }

    /// The path to open.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The name to recognise it by. A file's lacks any `.gz` or `.zst`.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Whether it is a folder rather than a file.
    pub fn is_folder(&self) -> bool {
        self.is_folder
    }

    /// Whether it is a symbolic link. An adapter that lists folders on its own must not follow one: it may loop.
    pub fn is_link(&self) -> bool {
        self.is_link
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
        // An entry that cannot be described has just been deleted, or is a link to nothing.
        let describe = |entry: fs::DirEntry| {
            let (path, file_type) = (entry.path(), entry.file_type().ok()?);
            let kind = if file_type.is_symlink() { self.stat(&path).ok()?.kind } else { kind_of(file_type) };
            Entry::new(path, kind, file_type.is_symlink())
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
            size: metadata.len(),
            modified: metadata.modified().ok(),
            version: version_of(&metadata),
        })
    }

    fn resolve(&self, path: &Path) -> io::Result<PathBuf> {
        fs::canonicalize(path)
    }

    fn open_at(&self, path: &Path, offset: u64) -> io::Result<Box<dyn Read + Send>> {
        let mut file = fs::File::open(path)?;
        if offset > 0 {
            file.seek(SeekFrom::Start(offset))?;
        }
        Ok(Box::new(file))
    }

    fn is_disk(&self, _: &Path) -> bool {
        true
    }
}

pub(super) struct Memory(Tree<Arc<[u8]>>);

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

    fn open_at(&self, path: &Path, offset: u64) -> io::Result<Box<dyn Read + Send>> {
        let mut bytes = Cursor::new(self.0.get(path)?.1.clone());
        bytes.set_position(offset);
        Ok(Box::new(bytes))
    }

    fn is_disk(&self, _: &Path) -> bool {
        false
    }
}
