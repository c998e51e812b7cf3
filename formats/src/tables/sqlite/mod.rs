//! The tables in one SQLite file, which is kept up to date and can be read as a history.
//!
//! A run is one transaction. A new database is made beside its place and renamed; a later run goes through a
//! write-ahead log, so that readers neither wait nor see half of it.

mod definition;
mod history;

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::{fs, io};

use rusqlite::Connection;
use rusqlite::types::{Assign, ToSql};
use sessum_core::files::Scratch;
use sessum_core::model::{Session, SessionId};
use sessum_core::{Archive, Change, Histories};

use super::ledger::Ledger;
use super::lock::Lock;
use super::rebuild::Rebuilt;
use super::rows::SessionRows;
use super::{Cell, Fallible, Table, unwritable};
use crate::disk::{place_of_file, private_file, sync_folder};
use crate::losses::Losses;
use crate::output::Compression;
use crate::{Error, Exported, Format, FormatRegistration, Target};

struct Sqlite;

inventory::submit!(FormatRegistration::new(&Sqlite));

impl Format for Sqlite {
    fn name(&self) -> &str {
        "sqlite"
    }

    fn description(&self) -> &str {
        "a SQLite database of tables, kept up to date; sessum reads it as a history"
    }

    fn extensions(&self) -> &[&str] {
        &["db", "sqlite", "sqlite3"]
    }

    fn is_incremental(&self, _: &Target) -> bool {
        true
    }

    fn export(&self, histories: Histories, target: &Target) -> Result<Exported, Error> {
        let Some(path) = target.local_path()?.filter(|path| Compression::of(path) == Compression::None)
        else {
            return Err(Error::Unsuitable(
                "sqlite needs a file that is not compressed, such as -o history.db".into(),
            ));
        };
        export(path, histories, target).map_err(|cause| unwritable(path, cause))
    }
}

fn export(path: &Path, histories: Histories, target: &Target) -> Fallible<Exported> {
    let place = place_of_file(path)?.ok_or("it is not a regular file")?;
    definition::is_ours(&place)?;
    let _lock = Lock::take(beside(&place, "-lock"), target)?;
    if definition::is_ours(&place)? {
        let database = Database { ledger: Ledger::open(&place)?, is_new: false, has_begun: false.into() };
        definition::check_version(database.ledger.connection().pragma_query_value(
            None,
            "user_version",
            |row| row.get(0),
        )?)?;
        return database.update(histories);
    }

    let draft = Scratch::new(beside(&place, "-new"));
    let file = private_file().truncate(true).open(draft.path())?;
    let ledger = Ledger::open(draft.path())?;
    ledger.connection().execute_batch(&definition::tables())?;
    let exported = Database { ledger, is_new: true, has_begun: true.into() }.update(histories)?;
    if !exported.report.found_nothing() {
        file.sync_data()?;
        drop(file);
        // The log of a database that was deleted would be replayed into this one.
        ["-wal", "-shm", "-journal"].iter().for_each(|suffix| drop(fs::remove_file(beside(&place, suffix))));
        fs::rename(draft.path(), &place)?;
        sync_folder(place.parent().unwrap_or(&place));
    }
    Ok(exported)
}

fn beside(place: &Path, suffix: &str) -> PathBuf {
    let mut path = place.as_os_str().to_owned();
    path.push(suffix);
    path.into()
}

struct Database {
    ledger: Ledger,
    is_new: bool,
    /// A run that changes nothing leaves every byte as it is.
    has_begun: AtomicBool,
}

impl Database {
    fn update(self, histories: Histories) -> Fallible<Exported> {
        let mut losses = Losses::default();
        let apply = |change| self.apply(change, &mut losses).map_err(io::Error::other);
        let report = histories.update(&self, SessionRows::of, apply)?;
        let connection = self.ledger.connection();
        if self.is_new {
            connection.execute_batch(definition::INDEXES_AND_VIEWS)?;
        }
        if self.has_begun.load(Ordering::Relaxed) {
            connection.execute_batch("COMMIT")?;
            // At rest it is one file, which opens on a read-only disk. A reader can keep it from that.
            connection.busy_timeout(std::time::Duration::ZERO)?;
            let _ = connection.execute_batch("PRAGMA journal_mode = DELETE");
        }
        Ok(losses.beside(report))
    }

    fn apply(&self, change: Change<SessionRows>, losses: &mut Losses) -> Fallible<()> {
        if !self.has_begun.swap(true, Ordering::Relaxed) {
            // Text that a run redacts must not live on in free pages.
            let begin = "PRAGMA journal_mode = WAL; PRAGMA secure_delete = ON; PRAGMA cache_size = -65536; BEGIN IMMEDIATE";
            self.ledger.connection().execute_batch(begin)?;
        }
        let (Change::Put(sessum_core::Record { id, .. }, _) | Change::Remove(id)) = change;
        for table in Table::ALL.iter().filter(|_| !self.is_new) {
            let delete = format!("DELETE FROM {} WHERE {} = ?", table.name(), table.columns()[0].name);
            self.ledger.connection().prepare_cached(&delete)?.execute([id.to_string()])?;
        }
        // An id that only the ledger has tells what is fed from this database to drop the session too.
        let Change::Put(record, rows) = change else { return Ok(()) };
        insert(&self.ledger.connection(), &rows, losses)?;
        self.ledger.put(&record, None, rows.bytes())
    }
}

fn insert(connection: &Connection, rows: &SessionRows, losses: &mut Losses) -> rusqlite::Result<()> {
    for &table in Table::ALL {
        let mut insert = connection.prepare_cached(definition::insert(table))?;
        rows.table(table).try_for_each(|row| -> rusqlite::Result<()> {
            if insert.execute(rusqlite::params_from_iter(row))? == 0 {
                losses.add("spans that have the id of another");
            }
            Ok(())
        })?;
    }
    Ok(())
}

impl ToSql for Cell<'_> {
    fn to_sql(&self, parameter: Assign<'_>) -> rusqlite::Result<()> {
        match *self {
            Self::Null => parameter.assign_null(),
            Self::Text(ref text) => parameter.assign_transient_text(text),
            Self::Integer(number) => parameter.assign_int(number),
            Self::Real(number) => parameter.assign_real(number),
            Self::Boolean(truth) => parameter.assign_int(truth.into()),
            Self::Time(time) => parameter.assign_transient_text(time.to_string()),
        }
    }
}

impl Archive for Database {
    /// A session whose row the user has deleted is forgotten.
    fn entries(&self) -> io::Result<Vec<String>> {
        self.ledger.entries("id IN (SELECT id FROM sessions)").map_err(io::Error::other)
    }

    fn marks(&self, id: SessionId) -> io::Result<Vec<u8>> {
        self.ledger.marks(id).map_err(io::Error::other)
    }

    fn session(&self, id: SessionId) -> io::Result<Session> {
        let mut rebuilt = Rebuilt::default();
        let mut read = |table: Table| -> Fallible<()> {
            let connection = self.ledger.connection();
            let mut select = connection.prepare_cached(definition::select(table, true))?;
            let mut rows = select.query([id.to_string()])?;
            while let Some(row) = rows.next()? {
                rebuilt
                    .add(table, definition::cells(table, (0..).map_while(|place| row.get_ref(place).ok())))?;
            }
            Ok(())
        };
        Table::ALL.iter().try_for_each(|&table| read(table)).map_err(io::Error::other)?;
        rebuilt.into_session(id)
    }
}
