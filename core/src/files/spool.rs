//! The records of one file that cannot be sought in, each compressed by itself in the temporary file.

use std::collections::HashMap;
use std::io;
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::bytes::Bytes;
use super::temporary::Temporary;

/// Speed matters more than size.
const COMPRESSION_LEVEL: i32 = 1;

/// A record's line and offset. The offset alone may recur, since a line grows where it is not UTF-8.
type Place = (u64, u64);

#[derive(Default)]
pub(super) struct Spool(Mutex<HashMap<Place, Bytes>>);

impl Spool {
    pub(super) fn put(&self, place: Place, record: &[u8], temporary: &Temporary) -> io::Result<()> {
        if self.records().contains_key(&place) {
            return Ok(());
        }
        let kept = temporary.put(zstd::bulk::compress(record, COMPRESSION_LEVEL)?)?;
        self.records().insert(place, kept);
        Ok(())
    }

    /// `length` is that of the record that was put.
    pub(super) fn get(&self, place: Place, length: usize) -> io::Result<Vec<u8>> {
        let kept = self.records().get(&place).cloned().ok_or(io::ErrorKind::UnexpectedEof)?;
        let mut record = Vec::new();
        record.try_reserve_exact(length)?;
        zstd::bulk::Decompressor::new()?.decompress_to_buffer(&kept.to_vec()?, &mut record)?;
        Ok(record)
    }

    fn records(&self) -> MutexGuard<'_, HashMap<Place, Bytes>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
