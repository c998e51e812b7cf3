//! SQLite databases, read without a trace.
//!
//! Even a read-only connection creates `-shm` and `-wal` files beside a database, and takes locks that
//! its harness may wait for. So one at rest is opened as immutable, and one whose write-ahead log or
//! journal has content, which an immutable connection would ignore, is copied to a private folder.

use std::fmt::Write;
use std::path::Path;
use std::sync::{Mutex, PoisonError};
use std::{fs, io};

use rusqlite::config::DbConfig;
use rusqlite::types::ValueRef;
use rusqlite::{Connection, OpenFlags};

use super::{FileError, Files, Scratch, with_suffix};
use crate::Text;
use crate::json::{Members, RawJson};

const COMPANIONS: [&str; 2] = ["-wal", "-journal"];

/// A harness can fold its log into the database between the copies of the two.
const COPY_ATTEMPTS: usize = 3;

/// A SQLite database that many threads can query at once.
pub struct Database {
    uri: String,
    idle: Mutex<Vec<Connection>>,
    /// Last, so that it is deleted after the connections are closed.
    copy: Option<Scratch>,
}

/// One row of a query's result. A column that is absent, null or of another type is `None`.
pub struct Row<'a>(&'a rusqlite::Row<'a>);

impl Files {
    /// Opens a SQLite database as it is now, the rows that are only in its write-ahead log included.
    ///
    /// # Errors
    /// If it cannot or may not be opened, or is no database.
    pub fn database(&self, path: &Path) -> Result<Database, FileError> {
        self.admit(path)?;
        let path = self.resolve(path)?;
        let at_rest =
            COMPANIONS.iter().all(|suffix| self.size(&with_suffix(&path, suffix)).unwrap_or(0) == 0);
        let database = if at_rest && self.store.is_disk(&path) {
            Database { uri: uri(&path, "immutable=1"), idle: Mutex::default(), copy: None }
        } else {
            let folder = self.snapshot(&path)?;
            Database {
                uri: uri(&folder.path().join("db"), "mode=rw"),
                idle: Mutex::default(),
                copy: Some(folder),
            }
        };
        database.query("select count(*) from sqlite_schema", &[], |_| ())?;
        Ok(database)
    }

    fn snapshot(&self, path: &Path) -> Result<Scratch, FileError> {
        let mut attempts = 0;
        loop {
            let folder = Scratch::folder()?;
            let before = self.stat(path)?;
            for suffix in [""].into_iter().chain(COMPANIONS) {
                let source = with_suffix(path, suffix);
                if self.admit(&source).is_ok() {
                    let mut copy = fs::File::create(folder.path().join(format!("db{suffix}")))?;
                    io::copy(&mut self.store.open(&source)?, &mut copy)?;
                }
            }
            attempts += 1;
            if attempts == COPY_ATTEMPTS || self.stat(path)? == before {
                return Ok(folder);
            }
        }
    }
}

fn uri(path: &Path, options: &str) -> String {
    let mut uri = String::from("file:");
    for &byte in path.as_os_str().as_encoded_bytes() {
        if byte.is_ascii_alphanumeric() || b"/._-".contains(&byte) {
            uri.push(char::from(byte));
        } else {
            let _ = write!(uri, "%{byte:02X}");
        }
    }
    format!("{uri}?{options}")
}

impl Database {
    /// Runs a query with `parameters` for its `?`s, and hands `each` the rows.
    ///
    /// # Errors
    /// If SQLite refuses the query, or meets damage; the rows before that have been handed over.
    pub fn query(
        &self,
        sql: &str,
        parameters: &[&str],
        mut each: impl FnMut(Row<'_>),
    ) -> Result<(), FileError> {
        let idle = || self.idle.lock().unwrap_or_else(PoisonError::into_inner);
        let mut run = || {
            let connection = idle().pop();
            let connection = connection.map_or_else(|| self.connect(), Ok)?;
            {
                let mut statement = connection.prepare_cached(sql)?;
                let mut rows = statement.query(rusqlite::params_from_iter(parameters))?;
                while let Some(row) = rows.next()? {
                    each(Row(row));
                }
            }
            idle().push(connection);
            Ok(())
        };
        run().map_err(|error: rusqlite::Error| FileError::Database(error.to_string()))
    }

    /// The names of a table's columns; none if there is no such table.
    ///
    /// # Errors
    /// If the database is damaged.
    pub fn columns(&self, table: &str) -> Result<Vec<String>, FileError> {
        let mut names = Vec::new();
        self.query("select name from pragma_table_info(?)", &[table], |row| {
            names.extend(row.string("name"))
        })?;
        Ok(names)
    }

    fn connect(&self) -> rusqlite::Result<Connection> {
        // Replaying a log or a journal needs write access, which only a private copy's URI allows.
        let flags = OpenFlags::SQLITE_OPEN_URI | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        let access = if self.copy.is_some() {
            OpenFlags::SQLITE_OPEN_READ_WRITE
        } else {
            OpenFlags::SQLITE_OPEN_READ_ONLY
        };
        let connection = Connection::open_with_flags(&self.uri, flags | access)?;
        // A view in the place of a table could run for ever.
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_VIEW, false)?;
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_TRUSTED_SCHEMA, false)?;
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
        connection.pragma_update(None, "query_only", true)?;
        Ok(connection)
    }
}

impl Row<'_> {
    /// A text column.
    pub fn string(&self, column: &str) -> Option<String> {
        match self.0.get_ref(column).ok()? {
            ValueRef::Text(bytes) | ValueRef::Blob(bytes) => Some(super::decode::to_utf8(bytes.to_vec()).0),
            _ => None,
        }
    }

    /// A text column, such as one that holds JSON to [`parse`](Text::parse).
    pub fn text(&self, column: &str) -> Option<Text> {
        self.string(column).map(Text::from)
    }

    /// An integer column.
    pub fn integer(&self, column: &str) -> Option<i64> {
        self.0.get(column).ok()
    }

    /// The columns in order, as they are stored. For the reader of sessum's own databases, and no part of the
    /// interface.
    #[doc(hidden)]
    pub fn values(&self) -> impl Iterator<Item = ValueRef<'_>> {
        (0..).map_while(|index| self.0.get_ref(index).ok())
    }

    /// The whole row, by column name.
    pub fn to_members(&self) -> Members {
        let value = |index| match self.0.get_ref(index) {
            Ok(ValueRef::Integer(number)) => RawJson::of(&number),
            Ok(ValueRef::Real(number)) => RawJson::of(&number),
            Ok(ValueRef::Text(bytes) | ValueRef::Blob(bytes)) => RawJson::of(&String::from_utf8_lossy(bytes)),
            Ok(ValueRef::Null) | Err(_) => RawJson::of(&()),
        };
        self.0.as_ref().column_names().enumerate().map(|(index, name)| (name, value(index))).collect()
    }
}
