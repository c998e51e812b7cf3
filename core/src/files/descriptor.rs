//! Closing files without losing the locks on a database.
//!
//! On Unix, closing any descriptor of a file releases every lock that the process has on it. A look at the head of
//! a database that another thread is reading would so end its transaction, unnoticed. Such a descriptor stays open
//! until the lock is given up.

use std::fs::{self, File, Metadata};
use std::io::{self, Read};
use std::path::Path;
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::bytes::ReadAt;

/// A device and an inode.
type Identity = (u64, u64);

struct Locked {
    file: Identity,
    holders: usize,
    waiting: Vec<File>,
}

static LOCKED: Mutex<Vec<Locked>> = Mutex::new(Vec::new());

fn locked() -> MutexGuard<'static, Vec<Locked>> {
    LOCKED.lock().unwrap_or_else(PoisonError::into_inner)
}

#[cfg(unix)]
fn identity(metadata: io::Result<Metadata>) -> Option<Identity> {
    use std::os::unix::fs::MetadataExt;
    metadata.ok().map(|metadata| (metadata.dev(), metadata.ino()))
}

/// Here a lock belongs to its handle.
#[cfg(not(unix))]
fn identity(_: io::Result<Metadata>) -> Option<Identity> {
    None
}

/// While this lives, no [`Descriptor`] of its file is closed.
pub(super) struct Protection(Option<Identity>);

impl Protection {
    pub(super) fn of(path: &Path) -> Self {
        let Some(file) = identity(fs::metadata(path)) else { return Self(None) };
        let mut locked = locked();
        match locked.iter_mut().find(|it| it.file == file) {
            Some(known) => known.holders += 1,
            None => locked.push(Locked { file, holders: 1, waiting: Vec::new() }),
        }
        Self(Some(file))
    }
}

impl Drop for Protection {
    fn drop(&mut self) {
        let mut locked = locked();
        if let Some(known) = locked.iter_mut().find(|it| Some(it.file) == self.0) {
            known.holders -= 1;
        }
        locked.retain(|it| it.holders > 0);
    }
}

/// An open file that may be a database. It is `None` only while it is dropped.
pub(super) struct Descriptor(Option<File>);

impl Descriptor {
    pub(super) fn new(file: File) -> Self {
        Self(Some(file))
    }
}

impl Read for Descriptor {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.as_mut().map_or(Ok(0), |file| file.read(buffer))
    }
}

impl ReadAt for Descriptor {
    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        self.0.as_ref().map_or(Ok(0), |file| file.read_at(buffer, offset))
    }
}

impl Drop for Descriptor {
    fn drop(&mut self) {
        // Held until the file is closed, so that no lock is taken in between.
        let mut locked = locked();
        let Some(file) = self.0.take() else { return };
        if !locked.is_empty() {
            let own = identity(file.metadata());
            if let Some(known) = locked.iter_mut().find(|it| Some(it.file) == own) {
                known.waiting.push(file);
            }
        }
    }
}
