//! Holding one state of a database. The first row that fits decides.
//!
//! | The database | Is read | And stays as it is because |
//! |---|---|---|
//! | has a log and its index: a program has it open, or was killed | by one ordinary connection | that is in a read transaction, which in WAL mode keeps no writer waiting |
//! | is small | from memory | it was read at once, under the readers' lock |
//! | is ours | in place | we keep the readers' lock, for which our writer waits |
//! | is any other | in place | nobody writes to it, which is checked after each query |
//!
//! The last can be held by nothing. In rollback mode a lock would make its harness fail, and in WAL mode only a lock
//! on the index stops a checkpoint, and we may not create the index.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, SystemTime};

use rusqlite::ErrorCode;

use super::lock::{Index, Lock};
use super::row::{Row, select};
use super::view::{Image, View};
use super::{ATTEMPTS, Header, never_still};
use crate::files::bytes::Bytes;
use crate::files::revision::is_settled;
use crate::files::store::{Disk, Store};
use crate::files::{FileError, Kind, Stat, with_suffix};

/// This much is read faster than a harness gives up waiting, and a run can have several in memory.
const SMALL_BYTES: u64 = 32 << 20;

/// A harness that keeps readers out for longer does so for as long as it runs. Our own writer lets go in the end.
const PATIENCE_WITH_HARNESS: Duration = Duration::from_secs(1);
const PATIENCE_WITH_OURS: Duration = Duration::from_secs(600);

/// A database on the disk.
pub(super) struct Origin {
    path: PathBuf,
    pub(super) small_bytes: u64,
}

pub(super) enum Snapshot {
    /// Another connection would see a later state, so the threads take turns.
    Transaction(Mutex<Lock>),
    Viewed(Box<Viewed>),
}

pub(super) struct Viewed {
    image: Image,
    idle: Mutex<Vec<View>>,
    /// `None` if the image cannot change.
    watch: Option<Watch>,
    _lock: Option<Mutex<Lock>>,
}

/// What tells that the files of an image have changed.
struct Watch {
    stats: Vec<(PathBuf, Option<Stat>)>,
    /// In rollback mode it counts the commits.
    header: Header,
    /// The database, if each query is to take the readers' lock.
    locks: Option<PathBuf>,
}

impl Origin {
    pub(super) fn new(path: PathBuf) -> Self {
        Self { path, small_bytes: SMALL_BYTES }
    }

    pub(super) fn snapshot(&self) -> Result<Snapshot, FileError> {
        for _ in 0..ATTEMPTS {
            if let Some(snapshot) = self.try_snapshot()? {
                return Ok(snapshot);
            }
        }
        Err(never_still())
    }

    /// `None` if the database changed meanwhile.
    fn try_snapshot(&self) -> Result<Option<Snapshot>, FileError> {
        let is_ours = self.header()?.is_ours();
        let mut lock = self.lock(is_ours)?;
        let is_in_wal_mode = self.header()?.is_in_wal_mode();
        if is_in_wal_mode && lock.is_some() {
            let has_index = self.stat("-wal").is_some() && self.stat("-shm").is_some();
            let is_large = self.stat("").is_some_and(|stat| stat.size > self.small_bytes);
            if !has_index && is_ours && is_large {
                lock = Lock::take(&self.path, Index::Create, PATIENCE_WITH_OURS).ok();
            }
            if has_index || (is_ours && is_large) {
                // It fails if the index may not be read, or the file system cannot share it.
                if let Some(Ok(transaction)) = lock.map(|lock| lock.begin(&self.path)) {
                    return Ok(Some(Snapshot::Transaction(Mutex::new(transaction))));
                }
                lock = self.lock(is_ours)?;
            }
        }

        let mut watch = self.watch()?;
        let image = self.image()?;
        let is_held = lock.is_some() && !is_in_wal_mode;
        if image.len() <= self.small_bytes {
            let copy = image.in_memory()?;
            return Ok((is_held || watch.is_intact(&image)).then(|| Snapshot::fixed(copy)));
        }
        if is_held && is_ours {
            return Ok(Some(Snapshot::viewed(image, None, lock)));
        }
        if is_held {
            watch.locks = Some(self.path.clone());
            lock = None;
        }
        // In WAL mode the lock spares us the checkpoint of a harness that starts and ends meanwhile.
        Ok(Some(Snapshot::viewed(image, Some(watch), lock)))
    }

    /// `None` if the file system has no locks, or a harness keeps readers out.
    fn lock(&self, is_ours: bool) -> Result<Option<Lock>, FileError> {
        let patience = if is_ours { PATIENCE_WITH_OURS } else { PATIENCE_WITH_HARNESS };
        match Lock::take(&self.path, Index::Read, patience) {
            Err(error) if is_ours && error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy) => {
                Err(error.into())
            }
            lock => Ok(lock.ok()),
        }
    }

    fn watch(&self) -> io::Result<Watch> {
        let mut suffixes = vec![""];
        let modified = self.stat("").and_then(|stat| stat.modified);
        if !modified.is_some_and(|time| is_settled(time, SystemTime::now())) {
            // A write might not show in the database's time, but it cannot happen without one of these.
            suffixes.extend(["-wal", "-journal"]);
        } else if self.stat("-wal").is_some_and(|log| log.size > 0) {
            suffixes.push("-wal");
        }
        let stats = suffixes.into_iter().map(|suffix| (with_suffix(&self.path, suffix), self.stat(suffix)));
        Ok(Watch { stats: stats.collect(), header: self.header()?, locks: None })
    }

    fn image(&self) -> io::Result<Image> {
        Ok(Image {
            database: Disk.bytes(&self.path)?,
            log: self.companion("-wal")?,
            journal: self.companion("-journal")?,
        })
    }

    fn companion(&self, suffix: &str) -> io::Result<Option<Bytes>> {
        if self.stat(suffix).is_none_or(|stat| stat.size == 0) {
            return Ok(None);
        }
        match Disk.bytes(&with_suffix(&self.path, suffix)) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            bytes => bytes.map(Some),
        }
    }

    fn header(&self) -> io::Result<Header> {
        Header::of(&Disk.bytes(&self.path)?)
    }

    fn stat(&self, suffix: &str) -> Option<Stat> {
        stat_of_file(&with_suffix(&self.path, suffix))
    }
}

fn stat_of_file(path: &Path) -> Option<Stat> {
    Disk.stat(path).ok().filter(|stat| stat.kind == Kind::File)
}

impl Watch {
    fn is_intact(&self, image: &Image) -> bool {
        self.stats.iter().all(|(path, stat)| stat_of_file(path) == *stat)
            && Header::of(&image.database).is_ok_and(|header| header.0 == self.header.0)
    }
}

impl Snapshot {
    /// Of an image that cannot change.
    pub(super) fn fixed(image: Image) -> Self {
        Self::viewed(image, None, None)
    }

    fn viewed(image: Image, watch: Option<Watch>, lock: Option<Lock>) -> Self {
        Self::Viewed(Box::new(Viewed { image, idle: Mutex::default(), watch, _lock: lock.map(Mutex::new) }))
    }

    /// Whether a query's rows can be handed over as they come: they are sure, and nobody waits for the query to end.
    pub(super) fn can_stream(&self) -> bool {
        matches!(self, Self::Viewed(viewed) if viewed.watch.is_none())
    }

    /// Whether all that queries have given so far is of one state.
    pub(super) fn is_intact(&self) -> bool {
        match self {
            Self::Transaction(_) => true,
            Self::Viewed(viewed) => viewed.watch.as_ref().is_none_or(|watch| watch.is_intact(&viewed.image)),
        }
    }

    pub(super) fn query(
        &self,
        sql: &str,
        parameters: &[&str],
        each: &mut dyn FnMut(Row<'_>),
    ) -> rusqlite::Result<()> {
        self.with_connection(&mut |connection| select(connection, sql, parameters, each))
    }

    pub(super) fn with_connection(&self, work: &mut Work<'_>) -> rusqlite::Result<()> {
        match self {
            Self::Transaction(lock) => work(lock.lock().unwrap_or_else(PoisonError::into_inner).connection()),
            Self::Viewed(viewed) => viewed.with_connection(work),
        }
    }
}

type Work<'w> = dyn FnMut(&rusqlite::Connection) -> rusqlite::Result<()> + 'w;

impl Viewed {
    fn with_connection(&self, work: &mut Work<'_>) -> rusqlite::Result<()> {
        let locks = self.watch.as_ref().and_then(|watch| watch.locks.as_deref());
        let _lock = locks.map(|path| Lock::take(path, Index::Read, PATIENCE_WITH_HARNESS));
        let idle = || self.idle.lock().unwrap_or_else(PoisonError::into_inner);
        let view = idle().pop();
        let view = view.map_or_else(|| View::open(&self.image), Ok)?;
        work(view.connection())?;
        idle().push(view);
        Ok(())
    }
}
