//! The six promises, on every fixture after seeded damage.

use std::collections::BTreeSet;
use std::num::NonZeroUsize;
use std::sync::LazyLock;

use fastrand::Rng;
use rusqlite::Connection;
use serde_json::Value;
use sessum::model::{Finding, Session, Severity, Usage};

use crate::invariants::{assert_export_reads_back, assert_outline_agrees, read, reader};
use crate::mutation::{lines, mutate};
use crate::sandbox::{Sandbox, cases, chat, contents_below};

type Folder = Vec<(String, Vec<u8>)>;

static FIXTURES: LazyLock<Vec<Folder>> = LazyLock::new(|| {
    let load = |case| {
        let sandbox = Sandbox::new();
        let root = sandbox.copy(case, "case").path("case");
        let name = |path: std::path::PathBuf| format!("/in/{}", path.strip_prefix(&root).unwrap().display());
        contents_below(&root).into_iter().map(|(path, bytes)| (name(path), bytes)).collect()
    };
    cases("fixtures").into_iter().map(load).collect()
});

/// Tries `property` on each fixture with a few seeds, and names those that fail.
fn on_fixtures(property: impl Fn(Folder, &mut Rng) + std::panic::RefUnwindSafe) {
    assert!(!FIXTURES.is_empty());
    let mut failures = Vec::new();
    for (seed, folder) in (0..3).flat_map(|_| FIXTURES.iter()).enumerate() {
        let tried = std::panic::catch_unwind(|| property(folder.clone(), &mut Rng::with_seed(seed as u64)));
        if tried.is_err() {
            failures.push(format!("with seed {seed}, on the fixture of {}", folder[0].0));
        }
    }
    assert!(failures.is_empty(), "{failures:#?}");
}

fn damaged(mut folder: Folder, rng: &mut Rng) -> Folder {
    for _ in 0..3 {
        let (name, bytes) = rng.choice(folder.iter_mut()).unwrap();
        if name.ends_with(".db") {
            damage_database(bytes, rng);
        } else {
            mutate(bytes, rng);
        }
    }
    folder
}

/// Changes a text in a row, or else the file itself: it is cut, or a stretch of it is zeroed.
fn damage_database(bytes: &mut Vec<u8>, rng: &mut Rng) {
    let at = rng.usize(..=bytes.len());
    match rng.u8(..6) {
        0 => bytes.truncate(at),
        1 => {
            let end = bytes.len().min(at + 512);
            bytes[at..end].fill(0);
        }
        // One that is damaged already may refuse, and a constraint may forbid the new text.
        _ => drop(edit_database(bytes, |database| mutate_cell(database, rng))),
    }
}

fn mutate_cell(database: &Connection, rng: &mut Rng) -> rusqlite::Result<()> {
    let mut cells = Vec::new();
    let mut columns = database.prepare(
        "SELECT t.name, c.name FROM sqlite_schema t, pragma_table_info(t.name) c WHERE t.type = 'table'",
    )?;
    for names in columns.query_map([], |row| Ok((row.get::<_, String>(0)?, row.get::<_, String>(1)?)))? {
        let (table, column) = names?;
        let mut select = database
            .prepare(&format!("SELECT rowid, `{column}` FROM `{table}` WHERE `{column}` LIKE '{{%'"))?;
        for cell in select.query_map([], |row| Ok((row.get::<_, i64>(0)?, row.get::<_, String>(1)?)))? {
            cells.push((format!("UPDATE `{table}` SET `{column}` = ? WHERE rowid = ?"), cell?));
        }
    }
    if let Some((update, (rowid, text))) = rng.choice(cells) {
        let mut text = text.into_bytes();
        mutate(&mut text, rng);
        database.execute(&update, (String::from_utf8_lossy(&text), rowid))?;
    }
    Ok(())
}

fn edit_database(
    bytes: &mut Vec<u8>,
    edit: impl FnOnce(&Connection) -> rusqlite::Result<()>,
) -> rusqlite::Result<()> {
    let sandbox = Sandbox::new();
    let path = sandbox.write("edited.db", &*bytes).path("edited.db");
    edit(&Connection::open(&path)?)?;
    *bytes = std::fs::read(path).unwrap();
    Ok(())
}

fn sessions(folder: &Folder) -> Vec<Session> {
    read(reader(folder.clone())).0
}

fn totals(sessions: &[Session]) -> (usize, u64, Option<Usage>) {
    let usage = sessions.iter().map(|it| it.summary.usage).fold(None, Usage::sum_known);
    (sessions.len(), sessions.iter().map(|it| it.summary.llm_calls).sum(), usage)
}

/// Adds `record` to a file that spans were read from: as a line, as a row, or at the end of a document's records.
/// Returns whether that was a file of lines.
fn add_record(folder: &mut Folder, record: &str, rng: &mut Rng) -> bool {
    let sessions = sessions(folder);
    let spans = sessions.iter().flat_map(|session| &session.spans);
    let sources: BTreeSet<&str> = spans.filter_map(|span| Some(&*span.source.as_ref()?.file)).collect();
    // An export names the files that it was made from, and not itself.
    let is_export = !folder.iter().any(|(name, _)| sources.contains(name.as_str()));
    // Nothing more is said about a backup's copy that adds nothing.
    let is_source = |name: &str| (is_export || sources.contains(name)) && !name.starts_with("/in/backup/");
    let mut files: Vec<_> = folder.iter_mut().filter(|(name, _)| is_source(name)).collect();
    rng.shuffle(&mut files);
    for (name, bytes) in files {
        if name.ends_with(".db") {
            edit_database(bytes, |database| add_row(database, record)).unwrap();
            return false;
        }
        if name.ends_with(".jsonl") {
            let whole = lines(bytes).into_iter().filter(|line| bytes[line.end - 1] == b'\n');
            let at = rng.choice(whole.collect::<Vec<_>>()).unwrap().end;
            bytes.splice(at..at, format!("{record}\n").into_bytes());
            return true;
        }
        if let Some(document) = with_element(bytes, record) {
            *bytes = document.into_bytes();
            return false;
        }
    }
    panic!("the fixture has no file that a record can be added to");
}

/// A copy of the last row of each table that has records, under another id.
fn add_row(database: &Connection, record: &str) -> rusqlite::Result<()> {
    let mut select = database.prepare("SELECT t.name FROM sqlite_schema t, pragma_table_info(t.name) c WHERE t.type = 'table' AND c.name = 'data'")?;
    let tables: Vec<String> = select.query_map([], |row| row.get(0))?.collect::<Result<_, _>>()?;
    for table in tables {
        database.execute_batch(&format!(
            "CREATE TEMP TABLE added AS SELECT * FROM {table} ORDER BY rowid DESC LIMIT 1"
        ))?;
        database.execute("UPDATE added SET id = id || 'z', data = ?", [record])?;
        database
            .execute_batch(&format!("INSERT OR IGNORE INTO {table} SELECT * FROM added; DROP TABLE added"))?;
    }
    Ok(())
}

/// `None` unless the document is valid, and is a list of records or has one as a member.
fn with_element(document: &[u8], element: &str) -> Option<String> {
    const GAP: &str = "the new element";
    let mut document: Value = serde_json::from_slice(document).ok()?;
    let records = match &mut document {
        Value::Object(members) => {
            let lists = members.values_mut().filter_map(Value::as_array_mut);
            lists.filter(|list| list.first().is_some_and(Value::is_object)).max_by_key(|list| list.len())?
        }
        other => other.as_array_mut()?,
    };
    records.push(GAP.into());
    Some(format!("{document:#}").replace(&format!("{GAP:?}"), element))
}

#[test]
fn once_a_second_copy_of_everything_adds_nothing() {
    on_fixtures(|mut folder, rng| {
        let once = totals(&sessions(&folder));
        let backup = rng.choice(["/backup", "/z/old"]).unwrap();
        folder.extend(folder.clone().into_iter().map(|(name, bytes)| (format!("{backup}{name}"), bytes)));
        assert_eq!(totals(&sessions(&folder)), once);
    });
}

#[test]
fn accounted_for_a_record_of_a_new_type_is_kept_or_reported() {
    on_fixtures(|mut folder, rng| {
        let before = read(reader(folder.clone())).1;
        add_record(&mut folder, r#"{"type":"novelty","says":"canary"}"#, rng);
        let (sessions, findings) = read(reader(folder));
        assert!(findings != before || format!("{sessions:?}").contains("canary"));
    });
}

#[test]
fn salvaged_a_torn_record_is_reported_and_a_line_costs_no_other_record() {
    on_fixtures(|mut folder, rng| {
        let (before, known) = read(reader(folder.clone()));
        let is_line = add_record(&mut folder, &r#"{"type":"user"}"#[..rng.usize(1..8)], rng);
        let (after, findings) = read(reader(folder));
        let is_reported = |it: &Finding| it.severity == Severity::Error && !known.contains(it);
        assert!(findings.iter().any(is_reported), "{findings:?}");
        let ids = |sessions: &[Session]| {
            sessions.iter().flat_map(|it| &it.spans).map(|it| it.id).collect::<BTreeSet<_>>()
        };
        // A tear in the last record of a document cannot be told from a cut, and costs the members that follow.
        if is_line {
            assert_eq!((totals(&after), ids(&after)), (totals(&before), ids(&before)));
        }
    });
}

#[test]
fn deterministic_threads_and_detail_change_nothing() {
    on_fixtures(|folder, rng| {
        let folder = damaged(folder, rng);
        let alone = sessions(&folder);
        assert_eq!(read(reader(folder.clone()).jobs(NonZeroUsize::new(rng.usize(2..5)).unwrap())).0, alone);
        assert_outline_agrees(reader(folder), &alone);
    });
}

#[test]
fn valid_whatever_is_read_passes_the_schema_and_reads_back() {
    let export = std::sync::Mutex::new(String::new());
    on_fixtures(|folder, rng| {
        let sessions = sessions(&damaged(folder, rng));
        assert_export_reads_back(&sessions);
        export.lock().unwrap().extend(sessions.iter().map(|it| serde_json::to_string(it).unwrap() + "\n"));
    });
    let sandbox = Sandbox::new();
    let run = sandbox.write("all.jsonl", export.into_inner().unwrap()).run(&["validate", "all.jsonl"]);
    assert_eq!(run.code, 0, "{}", run.stdout);
}

#[test]
fn private_a_credential_store_beside_any_file_is_never_read() {
    on_fixtures(|mut folder, rng| {
        for _ in 0..4 {
            let store =
                rng.choice(["auth.json", ".credentials.json", "secrets.json", "oauth_creds.json"]).unwrap();
            let (neighbour, _) = rng.choice(&folder).unwrap();
            let path = std::path::Path::new(neighbour).with_file_name(store);
            folder.push((path.display().to_string(), chat(1, "canary").into_bytes()));
        }
        assert!(!format!("{:?}", read(reader(folder))).contains("canary"));
    });
}
