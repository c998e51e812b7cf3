//! A folder with a sub-folder for each table, which is kept up to date.
//!
//! A run stages every file that it changes. The commit of the ledger then decides: before it, the next run
//! discards the staged files, and after it, the next run finishes moving them into place. A session's rows are
//! in one file of each table, so even in between no table has a session twice or in part.

mod layout;
mod part;
mod staging;

use std::collections::{BTreeSet, HashMap};
use std::io;
use std::path::Path;
use std::sync::{Mutex, PoisonError};

use sessum_core::model::{Session, SessionId};
use sessum_core::{Archive, Histories, Report};

use self::layout::Layout;
use self::part::{Part, Parts};
use self::staging::Staging;
use super::encodings::{Decode, Encoding};
use super::ledger::{self, Ledger};
use super::lock::Lock;
use super::rebuild::Rebuilt;
use super::rows::SessionRows;
use super::{Fallible, Table, unwritable};
use crate::disk::{private_file, sync_folder};
use crate::{Error, Exported, Target};

/// The ledger's `user_version` while there are staged files that belong to it; otherwise that is 0.
const COMMITTED: u32 = 1;

struct Folder<'a> {
    parts: Parts<'a>,
    ledger: Ledger,
    places: HashMap<SessionId, Place>,
    /// The part that a session was last asked of, since relatives are neighbours.
    last_read: Mutex<Option<(u32, Part)>>,
}

struct Place {
    part: u32,
    bytes: usize,
}

pub(super) fn update(
    encoding: &Encoding,
    decode: Decode,
    path: &Path,
    histories: Histories,
    target: &Target,
) -> Result<Exported, Error> {
    let update = || -> Fallible<Report> {
        let layout = Layout::new(path, encoding.name)?;
        if !layout.is_ours()? && histories.files().next().is_none() {
            return Ok(histories.for_each(drop));
        }
        layout.make_own()?;
        let _lock = Lock::take(layout.own("lock"), target)?;
        if !layout.is_ours()? {
            layout.label()?;
        }
        Folder::open(Parts { layout, encoding, decode })?.update(histories)
    };
    update().map(Exported::from).map_err(|cause| unwritable(path, cause))
}

impl<'a> Folder<'a> {
    fn open(parts: Parts<'a>) -> Fallible<Self> {
        let path = parts.layout.own("ledger.db");
        drop(private_file().truncate(false).open(&path)?);
        let mut folder =
            Self { ledger: Ledger::open(&path)?, parts, places: HashMap::new(), last_read: Mutex::default() };
        folder.ledger.connection().execute_batch(ledger::CREATE)?;
        folder.recover()?;
        folder.ledger.connection().execute_batch("BEGIN")?;
        folder.places = folder.take_stock()?;
        Ok(folder)
    }

    fn recover(&self) -> Fallible<()> {
        let connection = self.ledger.connection();
        if connection.pragma_query_value(None, "user_version", |row| row.get::<_, u32>(0))? != COMMITTED {
            return Ok(self.parts.layout.unstage()?);
        }
        self.parts.layout.publish()?;
        Ok(connection.pragma_update(None, "user_version", 0)?)
    }

    /// A part that has been removed from all tables is forgotten, so its sessions are written anew. Any other
    /// difference between the files and the ledger could cost rows that are nowhere else.
    fn take_stock(&self) -> Fallible<HashMap<SessionId, Place>> {
        let (connection, layout) = (self.ledger.connection(), &self.parts.layout);
        let mut places = HashMap::new();
        let mut select = connection.prepare("SELECT id, part, bytes FROM sessum_ledger")?;
        for row in select.query_map([], |row| <(String, u32, i64)>::try_from(row))? {
            let (id, part, bytes) = row?;
            places.extend(SessionId::parse(&id).zip(Some(Place { part, bytes: bytes.try_into()? })));
        }
        let known: BTreeSet<_> = places.values().map(|place| place.part).collect();
        let (sessions, spans) = (layout.parts(Table::Sessions)?, layout.parts(Table::Spans)?);
        let present = &(&sessions | &spans) | &layout.parts(Table::Findings)?;
        if let Some(part) = present.difference(&known).next() {
            return Err(format!("its ledger does not know the files part-{part:06}").into());
        }
        if let Some(part) = present.difference(&(&sessions & &spans)).next() {
            let advice = "Restore it, or remove that part from every table to have it written anew";
            return Err(format!("a file part-{part:06} is missing or empty. {advice}").into());
        }
        for part in known.difference(&present) {
            connection.execute("DELETE FROM sessum_ledger WHERE part = ?", [part])?;
        }
        places.retain(|_, place| present.contains(&place.part));
        Ok(places)
    }

    fn update(&self, histories: Histories) -> Fallible<Report> {
        let staged = std::thread::scope(|scope| -> Fallible<_> {
            let mut staging = Staging::new(self, scope, histories.jobs().get());
            let report = histories
                .update(self, SessionRows::of, |change| staging.apply(change).map_err(io::Error::other))?;
            Ok((report, staging.finish()?))
        });
        // The staged files may be what has filled the disk.
        let (report, has_changes) = staged.inspect_err(|_| drop(self.parts.layout.unstage()))?;
        if has_changes {
            sync_folder(&self.parts.layout.own("staged"));
            self.ledger.connection().execute_batch(&format!("PRAGMA user_version = {COMMITTED}; COMMIT"))?;
            self.recover()?;
        }
        Ok(report)
    }
}

impl Archive for Folder<'_> {
    fn entries(&self) -> io::Result<Vec<String>> {
        self.ledger.entries("true").map_err(io::Error::other)
    }

    fn marks(&self, id: SessionId) -> io::Result<Vec<u8>> {
        self.ledger.marks(id).map_err(io::Error::other)
    }

    fn session(&self, id: SessionId) -> io::Result<Session> {
        let number = self.places.get(&id).map_or(0, |place| place.part);
        let mut last_read = self.last_read.lock().unwrap_or_else(PoisonError::into_inner);
        let (_, part) = match last_read.take().filter(|(last, _)| *last == number) {
            Some(last) => last_read.insert(last),
            None => last_read.insert((number, self.parts.read(number, false).map_err(io::Error::other)?)),
        };
        let mut rebuilt = Rebuilt::default();
        for (rows, &table) in part.get(&id).into_iter().cycle().zip(Table::ALL) {
            rows.table(table).try_for_each(|row| rebuilt.add(table, row.iter().cloned()))?;
        }
        rebuilt.into_session(id)
    }
}
