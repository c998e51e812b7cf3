//! A zip or tar file as a folder of its own name.
//!
//! Nothing in it is ever written under its name. A plain tar is read in place, and the members of the others are
//! unpacked one after another into one private file that has no name.

mod unpack;

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use self::unpack::Unpacking;
use super::Files;
use super::store::{Entry, Kind, Stat, Store};
use super::tree::Tree;
use crate::model::Finding;

const ZIP: &str = ".zip";
const TARS: &[&str] = &[".tar", ".tar.gz", ".tgz", ".tar.zst", ".tzst"];

/// Where a member's bytes begin.
#[derive(Clone, Copy)]
enum Place {
    Backup(u64),
    Unpacked(u64),
}

struct Backup {
    tree: Tree<Place>,
    unpacked: Option<Arc<Mutex<File>>>,
}

/// The files of a store, with backups in the place of their own files.
struct WithBackups {
    base: Arc<dyn Store>,
    backups: BTreeMap<PathBuf, Backup>,
}

impl Files {
    /// The same files, in which those of `paths` that are backups are folders, and what was wrong with these.
    /// `is_wanted` is asked about each folder in them.
    pub(crate) fn with_backups<'a>(
        self,
        paths: impl Iterator<Item = &'a PathBuf>,
        is_wanted: fn(&Path) -> bool,
    ) -> (Self, Vec<Finding>) {
        let (mut backups, mut findings) = (BTreeMap::new(), Vec::new());
        for path in paths {
            let name = path.file_name().unwrap_or_default().to_string_lossy().to_ascii_lowercase();
            let is_backup = name.ends_with(ZIP) || TARS.iter().any(|ending| name.ends_with(ending));
            let Some(stat) = is_backup.then(|| self.admit(path).ok()).flatten() else { continue };
            let mut unpacking = Unpacking::new(&self, path, stat, is_wanted);
            let ended = if name.ends_with(ZIP) { unpacking.zip() } else { unpacking.tar() };
            let backup = unpacking.finish(ended, &mut findings);
            backups.insert(path.clone(), backup);
        }
        if backups.is_empty() {
            return (self, findings);
        }
        (Self { store: Arc::new(WithBackups { base: self.store, backups }), ..self }, findings)
    }

    /// Whether `path` is a backup or lies in one.
    pub(crate) fn is_in_backup(&self, path: &Path) -> bool {
        self.store.is_in_backup(path)
    }
}

impl WithBackups {
    fn holder(&self, path: &Path) -> Option<(&PathBuf, &Backup)> {
        path.ancestors().find_map(|folder| self.backups.get_key_value(folder))
    }
}

impl Store for WithBackups {
    fn list(&self, folder: &Path) -> io::Result<Vec<Entry>> {
        let Some((_, backup)) = self.holder(folder) else { return self.base.list(folder) };
        self.stat(folder).map(|_| backup.tree.list(folder))
    }

    fn stat(&self, path: &Path) -> io::Result<Stat> {
        match self.holder(path) {
            Some((root, _)) if root == path => {
                Ok(Stat { kind: Kind::Folder, is_link: false, size: 0, modified: None, version: crate::Key(0) })
            }
            Some((_, backup)) => backup.tree.stat(path),
            None => self.base.stat(path),
        }
    }

    /// What leads into a backup may be relative, or go through links.
    fn resolve(&self, path: &Path) -> io::Result<PathBuf> {
        let into_backup = |folder: &Path| {
            let root = self.base.resolve(folder).ok().filter(|root| self.backups.contains_key(root))?;
            let path: PathBuf = root.join(path.strip_prefix(folder).ok()?).components().collect();
            self.stat(&path).is_ok().then_some(path)
        };
        self.base.resolve(path).or_else(|error| path.ancestors().find_map(into_backup).ok_or(error))
    }

    fn open_at(&self, path: &Path, offset: u64) -> io::Result<Box<dyn Read + Send>> {
        let Some((root, backup)) = self.holder(path) else { return self.base.open_at(path, offset) };
        let &(size, place) = backup.tree.get(path)?;
        let bytes = match (place, backup.unpacked.clone()) {
            (Place::Backup(start), _) => self.base.open_at(root, start.saturating_add(offset))?,
            (Place::Unpacked(start), Some(file)) => Box::new(Shared { file, at: start + offset }),
            (Place::Unpacked(_), None) => Box::new(io::empty()),
        };
        Ok(Box::new(bytes.take(size.saturating_sub(offset))))
    }

    fn is_disk(&self, path: &Path) -> bool {
        !self.is_in_backup(path) && self.base.is_disk(path)
    }

    fn is_in_backup(&self, path: &Path) -> bool {
        self.holder(path).is_some()
    }
}

/// One of many readers of a file, each with its own position.
struct Shared {
    file: Arc<Mutex<File>>,
    at: u64,
}

impl Read for Shared {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let mut file = self.file.lock().unwrap_or_else(PoisonError::into_inner);
        file.seek(SeekFrom::Start(self.at))?;
        file.read(buffer).inspect(|&length| self.at += length as u64)
    }
}
