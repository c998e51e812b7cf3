//! Rows that wait on the disk, so that memory stays bounded while no part is decoded or written twice.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom, Write};
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

use crate::Fallible;
use crate::tables::SessionRows;

/// One file without a name, which is made when it is first needed.
pub(super) struct SpillFile {
    folder: PathBuf,
    file: Mutex<Option<File>>,
}

/// Where one session's rows are.
#[derive(Clone, Copy)]
pub(super) struct SpilledRows {
    offset: u64,
    length: usize,
}

impl SpillFile {
    pub(super) fn new(folder: PathBuf) -> Self {
        Self { folder, file: Mutex::default() }
    }

    pub(super) fn put(&self, rows: &SessionRows) -> Fallible<SpilledRows> {
        let bytes = zstd::bulk::compress(&rows.to_bytes(), -1)?;
        let offset = self.with_file(|file| {
            let offset = file.seek(SeekFrom::End(0))?;
            file.write_all(&bytes).map(|()| offset)
        })?;
        Ok(SpilledRows { offset, length: bytes.len() })
    }

    pub(super) fn get(&self, spilled: SpilledRows) -> Fallible<SessionRows> {
        let mut bytes = vec![0; spilled.length];
        self.with_file(|file| {
            file.seek(SeekFrom::Start(spilled.offset))?;
            file.read_exact(&mut bytes)
        })?;
        Ok(SessionRows::from_bytes(&zstd::decode_all(bytes.as_slice())?)
            .ok_or("a temporary file is damaged")?)
    }

    fn with_file<T>(&self, work: impl FnOnce(&mut File) -> std::io::Result<T>) -> Fallible<T> {
        let done = match &mut *self.file.lock().unwrap_or_else(PoisonError::into_inner) {
            Some(file) => work(file),
            none => tempfile::tempfile_in(&self.folder).and_then(|file| work(none.insert(file))),
        };
        Ok(done
            .map_err(|error| format!("cannot use a temporary file in {}: {error}", self.folder.display()))?)
    }
}
