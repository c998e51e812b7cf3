//! Temporary files and folders that a signal must not leave behind.

use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

static PATHS: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

/// Whatever is at a path is removed when this is dropped, or by [`remove_all`](Self::remove_all).
pub struct Scratch(PathBuf);

impl Scratch {
    /// Takes charge of `path`.
    pub fn new(path: PathBuf) -> Self {
        paths().push(path.clone());
        Self(path)
    }

    /// A new folder among the system's temporary files, for its owner alone.
    pub fn folder() -> std::io::Result<Self> {
        let mut folder = tempfile::Builder::new();
        #[cfg(unix)]
        folder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
        Ok(Self::new(folder.prefix("sessum-").tempdir()?.keep()))
    }

    /// The path.
    pub fn path(&self) -> &Path {
        &self.0
    }

    /// For a process that `end`s without dropping anything. No thread can add a path in the meantime.
    pub fn remove_all(end: impl FnOnce()) {
        let paths = paths();
        for path in paths.iter() {
            remove(path);
        }
        end();
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        remove(&self.0);
        paths().retain(|path| *path != self.0);
    }
}

fn paths() -> MutexGuard<'static, Vec<PathBuf>> {
    PATHS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// It may have been renamed, and there is nobody to tell of a failure.
fn remove(path: &Path) {
    let _ = if path.is_dir() { std::fs::remove_dir_all(path) } else { std::fs::remove_file(path) };
}
