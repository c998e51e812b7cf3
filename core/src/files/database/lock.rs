//! SQLite's own lock for readers, on a database on the disk.

use std::path::Path;
use std::time::{Duration, Instant};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_encode};
use rusqlite::{Connection, OpenFlags, ffi};

use crate::files::descriptor::Protection;
use crate::files::with_suffix;

const PAUSE: Duration = Duration::from_millis(5);

/// While this lives, nobody commits to a database in rollback mode. In WAL mode it keeps nobody waiting. In both,
/// nobody changes the mode or deletes the log.
pub(super) struct Lock {
    connection: Connection,
    /// These end after the connection.
    protections: Vec<Protection>,
}

/// What a connection may do to the `-shm` file, which is the index of the log.
#[derive(Clone, Copy)]
pub(super) enum Index {
    Read,
    Create,
}

impl Lock {
    /// Waits up to `patience` for a writer. Nothing is read, since that would create a missing log.
    pub(super) fn take(path: &Path, index: Index, patience: Duration) -> rusqlite::Result<Self> {
        let options = match index {
            Index::Read => "mode=ro&readonly_shm=1",
            Index::Create => "mode=ro",
        };
        let flags =
            OpenFlags::SQLITE_OPEN_URI | OpenFlags::SQLITE_OPEN_NO_MUTEX | OpenFlags::SQLITE_OPEN_READ_ONLY;
        let protections = vec![Protection::of(path)];
        let connection = Connection::open_with_flags(uri(path, options), flags)?;
        let began = Instant::now();
        loop {
            match lock_shared(&connection) {
                ffi::SQLITE_OK => return Ok(Self { connection, protections }),
                ffi::SQLITE_BUSY if began.elapsed() < patience => std::thread::sleep(PAUSE),
                code => return Err(rusqlite::Error::SqliteFailure(ffi::Error::new(code), None)),
            }
        }
    }

    /// Begins a read transaction on the database at `path`, which is in WAL mode. After an error the lock is gone.
    pub(super) fn begin(mut self, path: &Path) -> rusqlite::Result<Self> {
        let index = with_suffix(path, "-shm");
        self.protections.push(Protection::of(&index));
        super::restrict(&self.connection)?;
        self.connection.execute_batch("BEGIN")?;
        self.connection.query_row("PRAGMA schema_version", [], |_| Ok(()))?;
        // It may have been created only now.
        self.protections.push(Protection::of(&index));
        Ok(self)
    }

    pub(super) fn connection(&self) -> &Connection {
        &self.connection
    }
}

/// Asks the system's VFS for the lock, as SQLite does at the start of a transaction. It ends with the connection.
#[allow(unsafe_code)]
fn lock_shared(connection: &Connection) -> i32 {
    let mut file: *mut ffi::sqlite3_file = std::ptr::null_mut();
    // SAFETY: the connection is open and only this thread uses it. The control stores the address of its main
    // file, which lives as long as it does, and whose methods are set if the file is open.
    unsafe {
        let (main, control) = (c"main".as_ptr(), ffi::SQLITE_FCNTL_FILE_POINTER);
        ffi::sqlite3_file_control(connection.handle(), main, control, (&raw mut file).cast());
        match file.as_ref().and_then(|file| file.pMethods.as_ref()?.xLock) {
            Some(lock) => lock(file, ffi::SQLITE_LOCK_SHARED),
            None => ffi::SQLITE_CANTOPEN,
        }
    }
}

fn uri(path: &Path, options: &str) -> String {
    const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'_').remove(b'-');
    format!("file:{}?{options}", percent_encode(path.as_os_str().as_encoded_bytes(), ESCAPED))
}
