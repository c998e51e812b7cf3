//! The SQLite store. Other tables hold tokens, so only `session`, `message` and `part` are read.

use std::collections::BTreeMap;
use std::path::Path;

use rustc_hash::FxHashMap;
use sessum_core::files::{Database, FileError, Files, Row};
use sessum_core::model::{Finding, FindingCode, Timestamp};
use sessum_core::{Key, SessionBuilder};

use super::family::Stored;
use super::record::{History, Info, Message, Part, Times};

/// The columns of `session` that have a field in the model.
const MAPPED_COLUMNS: &[&str] =
    &["row", "id", "parent_id", "title", "directory", "version", "agent", "revert", "time_created"];

/// A backup such as `opencode.db.bak` or `opencode.db.2026-03-01` counts, and a dump such as `opencode.db.sql` does not.
pub(super) fn has_extension(name: &str) -> bool {
    let marks_backup = |extension: &str| {
        ["bak", "backup", "old", "orig", "copy"].iter().any(|mark| extension.starts_with(mark))
            || extension.starts_with(|first: char| first.is_ascii_digit())
    };
    let extension = name.split('.').skip(1).filter(|extension| !marks_backup(extension)).last();
    matches!(extension, Some("db" | "sqlite" | "sqlite3"))
}

pub(super) fn scan(files: &Files, path: &Path, mut report: impl FnMut(Finding)) -> Vec<Stored> {
    let mut found = Vec::new();
    let failure = with_database(files, path, |database| {
        if has_version_2(database)? {
            let message =
                "the database has the tables of OpenCode 2, whose sessions and later turns are not read";
            report(Finding::new(FindingCode::UnknownVersion, message).in_file(path));
        }
        for (table, column) in [("session", "id"), ("message", "data"), ("part", "message_id")] {
            if !database.columns(table)?.iter().any(|name| name == column) {
                report(Finding::new(FindingCode::SkippedFile, "it lacks OpenCode's tables").in_file(path));
                return Ok(());
            }
        }
        list(database, path, &mut found)
    });
    if let Some(finding) = failure {
        report(finding);
    }
    found
}

/// Runs `query`, and returns what went wrong.
fn with_database(
    files: &Files,
    path: &Path,
    query: impl FnOnce(&Database) -> Result<(), FileError>,
) -> Option<Finding> {
    match &*files.shared_database(path) {
        Ok(database) => Some(query(database).err()?.to_finding(path)),
        Err(error) => Some(error.to_finding(path)),
    }
}

fn list(database: &Database, path: &Path, found: &mut Vec<Stored>) -> Result<(), FileError> {
    let (store, mut indexes) = (path.into(), FxHashMap::default());
    database.query("select id, parent_id, time_created from session", &[], |row| {
        let Some(id) = row.string("id") else { return };
        indexes.insert(id.clone(), found.len());
        let (parent, created) = (row.string("parent_id"), time(&row, "time_created"));
        found.push(Stored { parent, created, ..Stored::new(id, &store) });
    })?;
    // An index covers this.
    let sql = "select session_id, min(time_created) as opened, count(*) as messages from message group by session_id";
    database.query(sql, &[], |row| {
        let Some(id) = row.string("session_id") else { return };
        let index = indexes.get(&id).copied().unwrap_or(found.len());
        if index == found.len() {
            found.push(Stored::new(id, &store));
        }
        found[index].opened.extend(time(&row, "opened"));
        found[index].messages = row.integer("messages").unwrap_or(0).unsigned_abs();
    })
}

/// Late releases of OpenCode 1 note a switch of model or agent in `session_message`, and keep the conversation where
/// it was.
fn has_version_2(database: &Database) -> Result<bool, FileError> {
    let mut is_newer = !database.columns("session_v2")?.is_empty();
    let columns = database.columns("session_message")?;
    if !is_newer && !columns.is_empty() {
        let is_typed = columns.iter().any(|name| name == "type");
        let filter = if is_typed { "where type not like '%-switched'" } else { "" };
        database
            .query(&format!("select 1 from session_message {filter} limit 1"), &[], |_| is_newer = true)?;
    }
    Ok(is_newer)
}

/// The file changes with every session, so this goes by the rows, which are updated in place.
pub(super) fn revision(stored: &Stored, files: &Files) -> Key {
    let totals = "count(*), total(rowid), total(time_updated), total(octet_length(data))";
    let [messages, parts] =
        ["message", "part"].map(|it| format!("select {totals} from {it} where session_id = ?"));
    let queries = ["select * from session where id = ?", &messages, &parts];
    files.rows_revision(&stored.path, &queries, &[&stored.id]).with(&stored.id)
}

pub(super) fn load(stored: &Stored, session: &mut SessionBuilder<'_>) -> History {
    // Damage costs the rest of one query. `data` is parsed where it is, and not as a string in a row's JSON.
    let mut select = |what: &str, each: &mut dyn FnMut(&mut SessionBuilder<'_>, Row<'_>)| {
        let sql = format!("select rowid as row, {what}");
        let files = session.files();
        let query = |database: &Database| database.query(&sql, &[&stored.id], |row| each(session, row));
        if let Some(finding) = with_database(files, &stored.path, query) {
            session.add_finding(finding);
        }
    };

    let mut own = None;
    select("* from session where id = ?", &mut |_, row| own = Some(info(&row)));
    let mut parts = BTreeMap::<String, Vec<Part>>::new();
    select("id, message_id, data from part where session_id = ?", &mut |session, row| {
        session.set_source(&stored.path, number(&row));
        if let Some(mut part) = session.embedded::<Part>(&row.text("data").unwrap_or_default()) {
            part.id = row.string("id").unwrap_or_default();
            parts.entry(row.string("message_id").unwrap_or_default()).or_default().push(part);
        }
    });
    let mut messages = Vec::new();
    select("id, time_created, data from message where session_id = ?", &mut |session, row| {
        session.set_source(&stored.path, number(&row));
        let id = row.string("id").unwrap_or_default();
        let parts = parts.remove(&id).unwrap_or_default();
        let mut message = Message::join(id, session.embedded(&row.text("data").unwrap_or_default()), parts);
        message.time.created = message.time.created.or(time(&row, "time_created"));
        message.row = number(&row);
        messages.push(message);
    });

    if own.is_none() || !parts.is_empty() {
        session.set_source(&stored.path, 0);
        let message = "the row of a session or a message is absent, though what it held is there";
        session.note(FindingCode::MissingFile, message);
    }
    messages.extend(parts.into_iter().map(|(id, parts)| Message::join(id, None, parts)));
    History::new(own.unwrap_or_default(), messages)
}

/// Columns were added over time, and one that is absent is unknown.
fn info(row: &Row<'_>) -> Info {
    let mut rest: Vec<_> = row.to_members().into_iter().collect();
    rest.retain(|(name, value)| value.as_str() != "null" && !MAPPED_COLUMNS.contains(&&*name.as_str()));
    Info {
        row: number(row),
        title: row.string("title"),
        directory: row.string("directory"),
        version: row.string("version"),
        agent: row.string("agent"),
        time: Times {
            created: time(row, "time_created"),
            archived: time(row, "time_archived"),
            ..Times::default()
        },
        revert: row.text("revert").and_then(|revert| revert.parse()),
        rest: rest.into_iter().collect(),
        ..Info::default()
    }
}

fn number(row: &Row<'_>) -> u64 {
    row.integer("row").unwrap_or(0).unsigned_abs()
}

fn time(row: &Row<'_>, column: &str) -> Option<Timestamp> {
    Timestamp::from_number(row.integer(column)? as f64)
}
