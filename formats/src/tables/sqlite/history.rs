//! A database of ours as a history. It lives here and not with the adapters because the tables do.

use std::path::Path;
use std::sync::Arc;

use sessum_core::discovery::{Candidate, Collection, FileHead};
use sessum_core::files::{Database, FileError, Files, Row};
use sessum_core::model::{Finding, FindingCode, SessionId};
use sessum_core::{Adapter, AdapterRegistration, Key, SessionBuilder};

use super::definition;
use crate::tables::rebuild::Rebuilt;
use crate::tables::{Table, VERSION, newer};

const LIST: &str = "SELECT id, harness, harness_session_id, lineage, bytes
    FROM sessions LEFT JOIN sessum_ledger USING (id) ORDER BY started_at, id";

const WITHDRAWN: &str = "SELECT id FROM sessum_ledger WHERE id NOT IN (SELECT id FROM sessions)";

struct History;

inventory::submit!(AdapterRegistration::new(&History));

/// One snapshot serves all the sessions of a run.
struct Place {
    database: Arc<Database>,
    id: SessionId,
}

impl Adapter for History {
    fn harness(&self) -> &str {
        "sessum-sqlite"
    }

    fn description(&self) -> &str {
        "sessum's own databases, whose sessions keep their harness"
    }

    /// The walk offers a database only if the user named it: in a home, most are full of passwords and cookies.
    fn scan_collection(&self, head: &FileHead<'_>) -> Option<Collection> {
        let (files, path) = (head.files(), head.path());
        head.contains("SQLite format 3").then_some(())?;
        let version = definition::version_in(files.stream(path).ok()?).ok()??;
        let mut collection = Collection::default();
        if version > VERSION {
            collection.add_finding(Finding::new(FindingCode::NewerExport, newer(version)).in_file(path));
        } else if let Err(error) = list(files, path, &mut collection) {
            collection.add_finding(error.to_finding(path));
        }
        Some(collection)
    }

    fn revision(&self, candidate: &Candidate, files: &Files) -> Key {
        let mut key = None;
        if let Some(Place { database, id }) = candidate.data() {
            let entry = "SELECT entry FROM sessum_ledger WHERE id = ?";
            let _ = database.query(entry, &[&id.to_string()], |row| key = row.text("entry").map(Key::new));
        }
        key.unwrap_or_else(|| files.revision(candidate.files()))
    }

    fn read(&self, candidate: &Candidate, session: &mut SessionBuilder<'_>) {
        let Some(Place { database, id }) = candidate.data() else { return };
        let (mut rebuilt, keeps_content) = (Rebuilt::default(), session.keeps_content());
        let read = Table::ALL.iter().try_for_each(|&table| {
            database.query(definition::select(table, keeps_content), &[&id.to_string()], |row| {
                // What is not written leaves no session, which is reported below.
                let _ = rebuilt.add(table, definition::cells(table, row.values()));
            })
        });
        match read.and_then(|()| Ok(rebuilt.into_session(*id)?)) {
            Ok(stored) => session.restore(stored),
            Err(error) => session.add_finding(error.to_finding(candidate.path())),
        }
    }
}

fn list(files: &Files, path: &Path, collection: &mut Collection) -> Result<(), FileError> {
    let database = Arc::new(files.database(path)?);
    let candidate = |row: &Row<'_>| {
        let (id, lineage) =
            (SessionId::parse(&row.string("id")?)?, row.text("lineage").and_then(|it| it.parse()));
        let candidate =
            Candidate::exported(id, row.string("harness")?, row.string("harness_session_id")?, lineage, path);
        let bytes = row.integer("bytes").unwrap_or(0).unsigned_abs();
        Some(candidate.with_bytes(bytes).with_data(Place { database: database.clone(), id }))
    };
    let mut withdrawn = Vec::new();
    database.query(WITHDRAWN, &[], |row| {
        withdrawn.extend(row.string("id").and_then(|id| SessionId::parse(&id)))
    })?;
    database.query(LIST, &[], |row| match candidate(&row) {
        Some(candidate) => collection.found(candidate.withdrawing(std::mem::take(&mut withdrawn))),
        None => collection
            .add_finding(Finding::new(FindingCode::MalformedRecord, "a row is no session").in_file(path)),
    })
}
