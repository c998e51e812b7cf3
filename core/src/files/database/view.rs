//! A connection to a database that SQLite is shown as [`Bytes`], through a VFS of our own.
//!
//! SQLite replays the log and rolls back the journal as it would on the disk. It never sees a path, and what it
//! writes in doing so stays in memory.

#![allow(unsafe_code, reason = "a VFS is a table of C functions")]

use std::collections::BTreeMap;
use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::io;
use std::ptr::{self, NonNull};
use std::sync::atomic::{AtomicU64, Ordering};

use rusqlite::{Connection, OpenFlags, ffi};

use crate::files::bytes::Bytes;

const DATABASE: &str = "database";
const LARGEST_PAGE: u64 = 1 << 16;

/// The files of a database.
pub(super) struct Image {
    pub(super) database: Bytes,
    pub(super) log: Option<Bytes>,
    pub(super) journal: Option<Bytes>,
}

impl Image {
    pub(super) fn len(&self) -> u64 {
        self.database.len() + self.log.iter().chain(&self.journal).map(Bytes::len).sum::<u64>()
    }

    pub(super) fn in_memory(&self) -> io::Result<Self> {
        let copy = |bytes: &Bytes| bytes.to_vec().map(Bytes::from);
        Ok(Self {
            database: copy(&self.database)?,
            log: self.log.as_ref().map(copy).transpose()?,
            journal: self.journal.as_ref().map(copy).transpose()?,
        })
    }
}

pub(super) struct View {
    connection: Connection,
    /// Last, so that it outlives the connection.
    _vfs: Vfs,
}

impl View {
    pub(super) fn open(image: &Image) -> rusqlite::Result<Self> {
        let (vfs, name) = Vfs::register(image)?;
        let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        let connection = Connection::open_with_flags_and_vfs(DATABASE, flags, name.as_c_str())?;
        // The log's index is then kept in memory.
        connection.pragma_update(None, "locking_mode", "EXCLUSIVE")?;
        super::restrict(&connection)?;
        Ok(Self { connection, _vfs: vfs })
    }

    pub(super) fn connection(&self) -> &Connection {
        &self.connection
    }
}

/// A file as SQLite sees it.
#[derive(Default)]
struct Overlay {
    original: Bytes,
    length: u64,
    /// By offset. They are whole pages, so they never overlap.
    written: BTreeMap<u64, Vec<u8>>,
}

impl Overlay {
    fn of(bytes: Option<&Bytes>) -> Self {
        let original = bytes.cloned().unwrap_or_default();
        Self { length: original.len(), original, written: BTreeMap::new() }
    }

    /// Returns whether the file has all those bytes. Those that it lacks are zeros.
    fn read(&self, buffer: &mut [u8], offset: u64) -> io::Result<bool> {
        let filled = self.original.fill(buffer, offset)?;
        buffer[filled..].fill(0);
        let end = offset + buffer.len() as u64;
        for (&start, page) in self.written.range(offset.saturating_sub(LARGEST_PAGE)..end) {
            let (from, to) = (start.max(offset), end.min(start + page.len() as u64));
            if from < to {
                let part = &page[(from - start) as usize..(to - start) as usize];
                buffer[(from - offset) as usize..][..part.len()].copy_from_slice(part);
            }
        }
        Ok(end <= self.length)
    }

    fn write(&mut self, page: &[u8], offset: u64) {
        self.length = self.length.max(offset + page.len() as u64);
        self.written.insert(offset, page.to_vec());
    }

    fn truncate(&mut self, length: u64) {
        self.original = self.original.slice(0..length);
        self.written.retain(|&start, _| start < length);
        self.length = length;
    }
}

/// A VFS for one connection, registered for as long as this lives.
struct Vfs(NonNull<Registered>);

// SAFETY: it owns what it points to, which is `Send` but for pointers into itself and to SQLite's functions.
unsafe impl Send for Vfs {}

/// SQLite has the address of the first field, which is that of the whole.
#[repr(C)]
struct Registered {
    vfs: ffi::sqlite3_vfs,
    name: CString,
    /// The database, its log and its journal.
    files: [Overlay; 3],
}

/// Likewise.
#[repr(C)]
struct OpenFile {
    file: ffi::sqlite3_file,
    overlay: *mut Overlay,
}

impl Vfs {
    /// Returns its name too.
    fn register(image: &Image) -> rusqlite::Result<(Self, CString)> {
        static COUNT: AtomicU64 = AtomicU64::new(0);
        let name = CString::new(format!("sessum-{}", COUNT.fetch_add(1, Ordering::Relaxed)))?;
        let vfs = ffi::sqlite3_vfs {
            iVersion: 1,
            szOsFile: size_of::<OpenFile>() as c_int,
            mxPathname: 512,
            xOpen: Some(open),
            xDelete: Some(delete),
            xAccess: Some(access),
            xFullPathname: Some(full_name),
            xRandomness: Some(randomness),
            xSleep: Some(sleep),
            xCurrentTime: Some(current_time),
            // SAFETY: the other fields are pointers, which may be null.
            ..unsafe { std::mem::zeroed() }
        };
        let files = [Some(&image.database), image.log.as_ref(), image.journal.as_ref()].map(Overlay::of);
        let registered = Box::leak(Box::new(Registered { vfs, name: name.clone(), files }));
        registered.vfs.zName = registered.name.as_ptr();
        let own = Self(NonNull::from(registered));
        // SAFETY: it stays where it is until `drop` has unregistered it.
        match unsafe { ffi::sqlite3_vfs_register(own.0.as_ptr().cast(), 0) } {
            ffi::SQLITE_OK => Ok((own, name)),
            code => Err(rusqlite::Error::SqliteFailure(ffi::Error::new(code), None)),
        }
    }
}

impl Drop for Vfs {
    fn drop(&mut self) {
        // SAFETY: it was leaked from a box, and its only connection has been closed.
        unsafe {
            ffi::sqlite3_vfs_unregister(self.0.as_ptr().cast());
            drop(Box::from_raw(self.0.as_ptr()));
        }
    }
}

// SQLite calls all that follows with a `Registered` or with a file that `open` has filled in, with strings and
// buffers that are valid for the call, and from the one thread that has the connection. That makes each safe.

/// `None` for any other file that SQLite asks for, such as one that a journal names.
unsafe fn overlay_named(vfs: *mut ffi::sqlite3_vfs, name: *const c_char) -> Option<*mut Overlay> {
    if name.is_null() {
        return None;
    }
    let suffix = unsafe { CStr::from_ptr(name) }.to_str().ok()?.strip_prefix(DATABASE)?;
    let index = ["", "-wal", "-journal"].iter().position(|known| *known == suffix)?;
    Some(unsafe { &raw mut (*vfs.cast::<Registered>()).files[index] })
}

unsafe fn overlay_of<'a>(file: *mut ffi::sqlite3_file) -> &'a mut Overlay {
    unsafe { &mut *(*file.cast::<OpenFile>()).overlay }
}

unsafe extern "C" fn open(
    vfs: *mut ffi::sqlite3_vfs,
    name: *const c_char,
    file: *mut ffi::sqlite3_file,
    flags: c_int,
    granted: *mut c_int,
) -> c_int {
    unsafe {
        let Some(overlay) = overlay_named(vfs, name) else {
            (*file).pMethods = ptr::null();
            return ffi::SQLITE_CANTOPEN;
        };
        file.cast::<OpenFile>().write(OpenFile { file: ffi::sqlite3_file { pMethods: &METHODS }, overlay });
        if !granted.is_null() {
            *granted = flags;
        }
    }
    ffi::SQLITE_OK
}

unsafe extern "C" fn delete(vfs: *mut ffi::sqlite3_vfs, name: *const c_char, _: c_int) -> c_int {
    if let Some(overlay) = unsafe { overlay_named(vfs, name) } {
        unsafe { (*overlay).truncate(0) };
    }
    ffi::SQLITE_OK
}

unsafe extern "C" fn access(
    vfs: *mut ffi::sqlite3_vfs,
    name: *const c_char,
    _: c_int,
    exists: *mut c_int,
) -> c_int {
    unsafe { *exists = overlay_named(vfs, name).is_some_and(|overlay| (*overlay).length > 0).into() };
    ffi::SQLITE_OK
}

unsafe extern "C" fn full_name(
    _: *mut ffi::sqlite3_vfs,
    name: *const c_char,
    room: c_int,
    full: *mut c_char,
) -> c_int {
    let length = unsafe { CStr::from_ptr(name) }.count_bytes() + 1;
    if length > room as usize {
        return ffi::SQLITE_CANTOPEN;
    }
    unsafe { ptr::copy_nonoverlapping(name, full, length) };
    ffi::SQLITE_OK
}

/// SQLite seeds itself through the default VFS.
extern "C" fn randomness(_: *mut ffi::sqlite3_vfs, _: c_int, _: *mut c_char) -> c_int {
    0
}

/// There is nobody to wait for.
extern "C" fn sleep(_: *mut ffi::sqlite3_vfs, microseconds: c_int) -> c_int {
    microseconds
}

/// A query's result must not depend on the clock.
extern "C" fn current_time(_: *mut ffi::sqlite3_vfs, _: *mut f64) -> c_int {
    ffi::SQLITE_ERROR
}

static METHODS: ffi::sqlite3_io_methods = ffi::sqlite3_io_methods {
    iVersion: 1,
    xClose: Some(zero),
    xRead: Some(read),
    xWrite: Some(write),
    xTruncate: Some(truncate),
    xSync: Some(succeed),
    xFileSize: Some(size),
    xLock: Some(succeed),
    xUnlock: Some(succeed),
    xCheckReservedLock: Some(is_reserved),
    xFileControl: Some(control),
    xSectorSize: Some(zero),
    xDeviceCharacteristics: Some(zero),
    xShmMap: None,
    xShmLock: None,
    xShmBarrier: None,
    xShmUnmap: None,
    xFetch: None,
    xUnfetch: None,
};

unsafe extern "C" fn read(
    file: *mut ffi::sqlite3_file,
    buffer: *mut c_void,
    length: c_int,
    offset: i64,
) -> c_int {
    let buffer = unsafe {
        buffer.cast::<u8>().write_bytes(0, length as usize);
        std::slice::from_raw_parts_mut(buffer.cast(), length as usize)
    };
    match unsafe { overlay_of(file) }.read(buffer, offset.unsigned_abs()) {
        Ok(true) => ffi::SQLITE_OK,
        Ok(false) => ffi::SQLITE_IOERR_SHORT_READ,
        Err(_) => ffi::SQLITE_IOERR_READ,
    }
}

unsafe extern "C" fn write(
    file: *mut ffi::sqlite3_file,
    page: *const c_void,
    length: c_int,
    offset: i64,
) -> c_int {
    unsafe {
        overlay_of(file)
            .write(std::slice::from_raw_parts(page.cast(), length as usize), offset.unsigned_abs())
    };
    ffi::SQLITE_OK
}

unsafe extern "C" fn truncate(file: *mut ffi::sqlite3_file, length: i64) -> c_int {
    unsafe { overlay_of(file) }.truncate(length.unsigned_abs());
    ffi::SQLITE_OK
}

unsafe extern "C" fn size(file: *mut ffi::sqlite3_file, length: *mut i64) -> c_int {
    unsafe { *length = overlay_of(file).length.cast_signed() };
    ffi::SQLITE_OK
}

unsafe extern "C" fn is_reserved(_: *mut ffi::sqlite3_file, answer: *mut c_int) -> c_int {
    unsafe { *answer = 0 };
    ffi::SQLITE_OK
}

extern "C" fn control(_: *mut ffi::sqlite3_file, _: c_int, _: *mut c_void) -> c_int {
    ffi::SQLITE_NOTFOUND
}

extern "C" fn succeed(_: *mut ffi::sqlite3_file, _: c_int) -> c_int {
    ffi::SQLITE_OK
}

/// Success, the default size of a sector, and a device without special traits.
extern "C" fn zero(_: *mut ffi::sqlite3_file) -> c_int {
    0
}
