//! A private place on the disk for what must be read again and cannot be sought in its own file.
//!
//! It is one file without a name, so nothing is left of it however the process ends. A backup can hold a database
//! with a sign-in, and a deleted file's blocks stay on the disk, so all is encrypted with a key that only memory has.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use chacha20::ChaCha20Legacy;
use chacha20::cipher::{KeyIvInit, StreamCipher, StreamCipherSeek};

use super::Files;
use super::bytes::{Bytes, ReadAt};

/// What a [`Keeper`] gathers before it writes. Less than this never reaches the disk.
const BLOCK_BYTES: usize = 64 << 10;

/// The file is made when it is first needed.
#[derive(Default)]
pub(super) struct Temporary {
    vault: Mutex<Option<Arc<Vault>>>,
    /// The first thing that went wrong.
    failure: OnceLock<String>,
}

impl Files {
    /// Why the folder for temporary files failed, if it has. Sound input then went unread, so the run's result
    /// must not take the place of an earlier one.
    pub(crate) fn temporary_failure(&self) -> Option<&str> {
        self.temporary.failure.get().map(String::as_str)
    }

    /// Notes that a file could not be written in the folder for temporary files, which fails the run. For
    /// plugins' copies, and no part of the interface.
    #[doc(hidden)]
    pub fn note_temporary_failure(&self, error: &io::Error) -> io::Error {
        self.temporary.fail(error)
    }
}

impl Temporary {
    pub(super) fn put(&self, bytes: Vec<u8>) -> io::Result<Bytes> {
        self.append(bytes).map_err(|error| self.fail(&error))
    }

    fn append(&self, mut bytes: Vec<u8>) -> io::Result<Bytes> {
        let mut slot = self.vault.lock().unwrap_or_else(PoisonError::into_inner);
        let vault = match &mut *slot {
            Some(vault) => vault,
            none => none.insert(Arc::new(Vault::new()?)),
        };
        let start = (&vault.file).seek(SeekFrom::End(0))?;
        vault.apply_key(&mut bytes, start);
        vault.write_at(&bytes, start)?;
        Ok(Bytes::new(vault.clone(), start..start + bytes.len() as u64))
    }

    fn fail(&self, error: &io::Error) -> io::Error {
        let folder = std::env::temp_dir();
        let message =
            format!("cannot write in the folder for temporary files, {}: {error}", folder.display());
        let _ = self.failure.set(message.clone());
        io::Error::other(message)
    }

    pub(super) fn keeper(&self) -> Keeper<'_> {
        Keeper { temporary: self, blocks: Vec::new(), pending: Vec::new() }
    }
}

struct Vault {
    file: File,
    key: [u8; 32],
}

impl Vault {
    fn new() -> io::Result<Self> {
        let mut key = [0; 32];
        getrandom::fill(&mut key).map_err(|error| io::Error::other(error.to_string()))?;
        Ok(Self { file: tempfile::tempfile()?, key })
    }

    /// Encrypts or decrypts. The file only grows, so no part of the key's stream is used twice.
    fn apply_key(&self, bytes: &mut [u8], offset: u64) {
        let mut cipher = ChaCha20Legacy::new(&self.key.into(), &[0; 8].into());
        cipher.seek(offset);
        cipher.apply_keystream(bytes);
    }

    /// On Windows a reader moves the file's own position, so a write names its offset too.
    fn write_at(&self, mut bytes: &[u8], mut offset: u64) -> io::Result<()> {
        while !bytes.is_empty() {
            #[cfg(unix)]
            let written = std::os::unix::fs::FileExt::write_at(&self.file, bytes, offset)?;
            #[cfg(windows)]
            let written = std::os::windows::fs::FileExt::seek_write(&self.file, bytes, offset)?;
            if written == 0 {
                return Err(io::ErrorKind::WriteZero.into());
            }
            bytes = &bytes[written..];
            offset += written as u64;
        }
        Ok(())
    }
}

impl ReadAt for Vault {
    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        let length = self.file.read_at(buffer, offset)?;
        self.apply_key(&mut buffer[..length], offset);
        Ok(length)
    }
}

/// Takes a stream of any length, beside other threads that do.
pub(super) struct Keeper<'a> {
    temporary: &'a Temporary,
    blocks: Vec<Bytes>,
    pending: Vec<u8>,
}

impl Keeper<'_> {
    pub(super) fn len(&self) -> u64 {
        (self.blocks.len() * BLOCK_BYTES + self.pending.len()) as u64
    }

    /// Adds all of `stream`. After an error, what came before it has been added.
    pub(super) fn add(&mut self, mut stream: impl Read) -> io::Result<()> {
        loop {
            let room = BLOCK_BYTES - self.pending.len();
            self.pending.reserve_exact(room);
            if stream.by_ref().take(room as u64).read_to_end(&mut self.pending)? < room {
                return Ok(());
            }
            self.blocks.push(self.temporary.put(std::mem::take(&mut self.pending))?);
        }
    }

    pub(super) fn finish(mut self) -> Bytes {
        self.pending.shrink_to_fit();
        Bytes::joined(self.blocks.into_iter().chain([self.pending.into()]))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_kept_reads_back_from_anywhere_and_is_not_on_the_disk_as_it_is() {
        let text: Vec<u8> = (0..20_000).flat_map(|n| format!("token {n} ").into_bytes()).collect();
        let temporary = Temporary::default();
        let mut keeper = temporary.keeper();
        keeper.add(text.as_slice()).unwrap();
        let kept = keeper.finish();
        assert!(kept.to_vec().unwrap() == text);
        assert!(kept.slice(65_001..140_003).to_vec().unwrap() == text[65_001..140_003]);

        let vault = temporary.vault.lock().unwrap().clone().unwrap();
        let stored = Bytes::new(Arc::new(vault.file.try_clone().unwrap()), 0..u64::from(u16::MAX));
        let stored = stored.to_vec().unwrap();
        assert_eq!((stored.len(), memchr::memmem::find(&stored, b"token")), (u16::MAX.into(), None));
    }
}
