//! The records of one file that cannot be sought in, each compressed by itself in the temporary file.

use std::collections::HashMap;
use std::io;
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::bytes::Bytes;
use super::temporary::Temporary;

/// Speed matters more than size.
const COMPRESSION_LEVEL: i32 = 1;

/// By their offsets in the file.
#[derive(Default)]
pub(super) struct Spool(Mutex<HashMap<u64, Bytes>>);

impl Spool {
    pub(super) fn put(&self, offset: u64, record: &[u8], temporary: &Temporary) -> io::Result<()> {
        if self.records().contains_key(&offset) {
            return Ok(());
        }
        let kept = temporary.put(zstd::bulk::compress(record, COMPRESSION_LEVEL)?)?;
        self.records().insert(offset, kept);
        Ok(())
    }

    /// `length` is that of the record that was put.
    pub(super) fn get(&self, offset: u64, length: usize) -> io::Result<Vec<u8>> {
        let kept = self.records().get(&offset).cloned().ok_or(io::ErrorKind::UnexpectedEof)?;
        let mut record = Vec::new();
        record.try_reserve_exact(length)?;
        zstd::bulk::Decompressor::new()?.decompress_to_buffer(&kept.to_vec()?, &mut record)?;
        Ok(record)
    }

    fn records(&self) -> MutexGuard<'_, HashMap<u64, Bytes>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
