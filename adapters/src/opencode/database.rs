//! The SQLite store. Other tables hold tokens, so only `session`, `message` and `part` are read.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use sessum_core::files::{Database, FileError, Files, Row};
use sessum_core::json::RawJson;
use sessum_core::model::{Finding, FindingCode, Timestamp};
use sessum_core::{Key, SessionBuilder, Text};

use super::family::{Place, Stored};
use super::record::{Entry, History, Info, Message, Part, Source};

/// The columns of `session` that have a field in the model.
const MAPPED_COLUMNS: &[&str] =
    &["row", "id", "parent_id", "title", "directory", "version", "agent", "revert", "time_created"];

/// A backup such as `opencode.db.bak` or `opencode.db.2026-03-01` counts, and a dump such as `opencode.db.sql` does not.
pub(super) fn has_extension(name: &str) -> bool {
    let marks_backup = |extension: &&str| {
        ["bak", "backup", "old", "orig", "copy"].iter().any(|mark| extension.starts_with(mark))
            || extension.starts_with(|first: char| first.is_ascii_digit())
    };
    let extensions = name.split_once('.').map_or("", |(_, extensions)| extensions);
    matches!(
        extensions.rsplit('.').find(|extension| !marks_backup(extension)),
        Some("db" | "sqlite" | "sqlite3")
    )
}

/// All the sessions of a run share one snapshot of a live database.
fn open(files: &Files, path: &Path) -> Arc<Result<Database, FileError>> {
    files.shared(path, || files.database(path))
}

pub(super) fn scan(files: &Files, path: &Path) -> (Vec<Stored>, Vec<Finding>) {
    let (mut found, mut findings) = (Vec::new(), Vec::new());
    let failure = match &*open(files, path) {
        Ok(database) => {
            list(database, path, &mut found, &mut findings).err().map(|error| error.to_finding(path))
        }
        Err(error) => Some(error.to_finding(path)),
    };
    findings.extend(failure);
    (found, findings)
}

fn list(
    database: &Database,
    path: &Path,
    found: &mut Vec<Stored>,
    findings: &mut Vec<Finding>,
) -> Result<(), FileError> {
    let has = |table, column| Ok::<_, FileError>(database.columns(table)?.iter().any(|name| name == column));
    if !database.columns("session_v2")?.is_empty() || has_newer_messages(database)? {
        let message =
            "the database has the tables of OpenCode 2, whose sessions and later turns are not read";
        findings.push(Finding::new(FindingCode::UnknownVersion, message).in_file(path));
    }
    if !(has("session", "id")? && has("message", "data")? && has("part", "message_id")?) {
        findings.push(Finding::new(FindingCode::SkippedFile, "it lacks OpenCode's tables").in_file(path));
        return Ok(());
    }
    let (place, mut places) = (Place::Database(path.into()), HashMap::new());
    database.query("select id, parent_id, time_created from session", &[], |row| {
        let Some(id) = row.string("id") else { return };
        places.insert(id.clone(), found.len());
        let (parent, created) = (row.string("parent_id"), time(&row, "time_created"));
        found.push(Stored {
            id,
            parent,
            created,
            opened: Vec::new(),
            messages: 0,
            place: place.clone(),
            superseded: None,
        });
    })?;
    // An index covers this.
    let sql = "select session_id, min(time_created) as opened, count(*) as messages from message group by session_id";
    database.query(sql, &[], |row| {
        let Some(id) = row.string("session_id") else { return };
        let at = places.get(&id).copied().unwrap_or_else(|| {
            found.push(Stored {
                id,
                parent: None,
                created: None,
                opened: Vec::new(),
                messages: 0,
                place: place.clone(),
                superseded: None,
            });
            found.len() - 1
        });
        found[at].opened.extend(time(&row, "opened"));
        found[at].messages = row.integer("messages").unwrap_or(0).unsigned_abs();
    })
}

/// Late releases of OpenCode 1 note a switch of model or agent in this table, and keep the conversation where it was.
fn has_newer_messages(database: &Database) -> Result<bool, FileError> {
    let mut has_rows = false;
    let columns = database.columns("session_message")?;
    if !columns.is_empty() {
        let is_typed = columns.iter().any(|name| name == "type");
        let filter = if is_typed { "where type not like '%-switched'" } else { "" };
        database
            .query(&format!("select 1 from session_message {filter} limit 1"), &[], |_| has_rows = true)?;
    }
    Ok(has_rows)
}

/// The file changes with every session, so this goes by the rows, which are updated in place.
pub(super) fn revision(files: &Files, path: &Path, id: &str) -> Key {
    let rows = |database: &Database| {
        let mut key = Key::new(id);
        let totals = "count(*), total(rowid), total(time_updated), total(octet_length(data))";
        for sql in [
            "select * from session where id = ?".to_owned(),
            format!("select {totals} from message where session_id = ?"),
            format!("select {totals} from part where session_id = ?"),
        ] {
            database.query(&sql, &[id], |row| key = key.with(format!("{:?}", row.to_members()))).ok()?;
        }
        Some(key)
    };
    let whole = || files.revision([path.to_owned(), PathBuf::from(format!("{}-wal", path.display()))]);
    (*open(files, path)).as_ref().ok().and_then(rows).unwrap_or_else(whole)
}

pub(super) fn load(path: &Arc<Path>, id: &str, session: &mut SessionBuilder<'_>) -> History {
    let database = open(session.files(), path);
    let source = |row: &Row<'_>| Source(path.clone(), row.integer("row").unwrap_or(0).unsigned_abs());
    // Damage costs the rest of one query.
    let mut select = |sql: &str, each: &mut dyn FnMut(&mut SessionBuilder<'_>, Row<'_>)| {
        let failure = match &*database {
            Ok(database) => {
                database.query(sql, &[id], |row| each(session, row)).err().map(|error| error.to_finding(path))
            }
            Err(error) => Some(error.to_finding(path)),
        };
        failure.into_iter().for_each(|finding| session.add_finding(finding));
    };

    let mut own = None;
    select("select rowid as row, * from session where id = ?", &mut |_, row| {
        own = Some((source(&row), info(&row)))
    });
    let mut parts = BTreeMap::<String, Vec<Part>>::new();
    select(
        "select rowid as row, id, message_id, data from part where session_id = ?",
        &mut |session, row| {
            source(&row).enter(session);
            if let Some(mut part) = session.embedded::<Part>(&row.text("data").unwrap_or_default()) {
                part.id = row.string("id").unwrap_or_default();
                parts.entry(row.string("message_id").unwrap_or_default()).or_default().push(part);
            }
        },
    );
    let mut messages = Vec::new();
    select(
        "select rowid as row, id, time_created, data from message where session_id = ?",
        &mut |session, row| {
            let (id, source, created) =
                (row.string("id").unwrap_or_default(), source(&row), time(&row, "time_created"));
            source.enter(session);
            let parts = parts.remove(&id).unwrap_or_default();
            let message = session.embedded::<Message>(&row.text("data").unwrap_or_default());
            let mut message = message.unwrap_or_else(|| Message::of_parts(&parts, created));
            message.time.created = message.time.created.or(created);
            messages.push(Entry { id, source, message, parts });
        },
    );

    let whole = Source(path.clone(), 0);
    if own.is_none() || !parts.is_empty() {
        whole.enter(session);
        session.note(
            FindingCode::MissingFile,
            "the row of a session or a message is absent, though what it held is there",
        );
    }
    let orphans = parts.into_iter().map(|(id, parts)| Entry {
        id,
        source: whole.clone(),
        message: Message::of_parts(&parts, None),
        parts,
    });
    messages.extend(orphans);
    let (source, info) = own.unwrap_or((whole, Info::default()));
    History::new(source, info, messages)
}

/// Columns were added over time, and one that is absent is unknown.
fn info(row: &Row<'_>) -> Info {
    let mut info = Info::default();
    (info.title, info.directory) = (row.string("title"), row.string("directory"));
    (info.version, info.agent) = (row.string("version"), row.string("agent"));
    (info.time.created, info.time.archived) = (time(row, "time_created"), time(row, "time_archived"));
    info.revert = row.text("revert").and_then(|revert| revert.parse::<RawJson>());
    let is_mapped = |name: &Text| MAPPED_COLUMNS.iter().any(|mapped| name == mapped);
    info.rest = row
        .to_members()
        .into_iter()
        .filter(|(name, value)| !is_mapped(name) && value.as_str() != "null")
        .collect();
    info
}

fn time(row: &Row<'_>, column: &str) -> Option<Timestamp> {
    Timestamp::from_number(row.integer(column)? as f64)
}
