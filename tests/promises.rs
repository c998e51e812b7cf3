//! The six promises, on every fixture after seeded damage.

use std::collections::BTreeSet;
use std::num::NonZeroUsize;
use std::path::Path;

use fastrand::Rng;
use rusqlite::Connection;
use serde_json::Value;
use sessum::model::{Finding, FindingCode, Session, Severity, SpanId, Usage};

use crate::invariants::{assert_export_reads_back, assert_outline_agrees, read, reader};
use crate::mutation::{lines, mutate};
use crate::sandbox::{
    Cell, Sandbox, cases, chat, contents_below, is_database, on_each_fixture, open_database,
};

type Folder = Vec<(String, Vec<u8>)>;

/// Tries `property` on each fixture with a few seeds.
fn on_fixtures(property: impl Fn(Folder, &mut Rng) + Sync + std::panic::RefUnwindSafe) {
    on_each_fixture(3, |case, _, rng| property(folder_of(case), rng));
}

fn folder_of(case: &Path) -> Folder {
    let sandbox = Sandbox::new();
    let root = sandbox.copy(case, "case").path("case");
    let name = |path: &Path| format!("/in/{}", path.strip_prefix(&root).unwrap().display());
    contents_below(&root).into_iter().map(|(path, bytes)| (name(&path), bytes)).collect()
}

fn damaged(mut folder: Folder, rng: &mut Rng) -> Folder {
    for _ in 0..3 {
        let (_, bytes) = rng.choice(folder.iter_mut()).unwrap();
        if is_database(bytes) {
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
    let cells: Vec<_> = Cell::all(database)?.into_iter().filter(Cell::is_structured).collect();
    let Some(cell) = rng.choice(cells) else { return Ok(()) };
    let mut bytes = cell.bytes.clone();
    mutate(&mut bytes, rng);
    cell.set(database, &bytes)
}

fn edit_database(
    bytes: &mut Vec<u8>,
    edit: impl FnOnce(&Connection) -> rusqlite::Result<()>,
) -> rusqlite::Result<()> {
    let sandbox = Sandbox::new();
    let path = sandbox.write("edited.db", &*bytes).path("edited.db");
    edit(&open_database(&path)?)?;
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

/// Where a record was put.
#[derive(PartialEq)]
enum Place {
    Line,
    /// In a log for people, where any line is someone's words.
    Text,
    /// In a document or a database.
    Within,
}

/// Puts `record` into a file that spans were read from: as a line, at the end of a document's records, or else in the
/// place of a cell or a file that is one record.
fn add_record(folder: &mut Folder, record: &str, rng: &mut Rng) -> Place {
    let sessions = sessions(folder);
    let spans = sessions.iter().flat_map(|session| &session.spans);
    let sources: BTreeSet<&str> = spans.filter_map(|span| Some(&*span.source.as_ref()?.file)).collect();
    // An export names the files that it was made from, and not itself.
    let is_export = !folder.iter().any(|(name, _)| sources.contains(name.as_str()));
    // Nothing more is said about a backup's copy that adds nothing.
    let is_source = |name: &str| (is_export || sources.contains(name)) && !name.starts_with("/in/backup/");
    let mut files: Vec<_> = (0..folder.len()).filter(|&file| is_source(&folder[file].0)).collect();
    rng.shuffle(&mut files);
    for &file in &files {
        if is_database(&folder[file].1) {
            put_in_database(folder, file, record, rng);
            return Place::Within;
        }
        let (name, bytes) = &mut folder[file];
        if name.contains(".jsonl") {
            let whole = lines(bytes).into_iter().filter(|line| bytes[line.end - 1] == b'\n');
            let at = rng.choice(whole.collect::<Vec<_>>()).unwrap().end;
            bytes.splice(at..at, format!("{record}\n").into_bytes());
            return Place::Line;
        }
        if let Some(document) = with_element(bytes, record) {
            *bytes = document.into_bytes();
            return Place::Within;
        }
    }
    let (_, bytes) = &mut folder[files[0]];
    if bytes.starts_with(b"{") {
        *bytes = record.into();
        return Place::Within;
    }
    bytes.extend(format!("\n{record}\n").bytes());
    Place::Text
}

/// The cells that hold records are those without which a span is lost. That leaves out a copy that adds nothing.
fn put_in_database(folder: &mut Folder, file: usize, record: &str, rng: &mut Rng) {
    let ids = |folder: &Folder| span_ids(&sessions(folder));
    let (before, mut cells) = (ids(folder), Vec::new());
    edit_database(&mut folder[file].1, |database| Cell::all(database).map(|all| cells = all)).unwrap();
    cells.retain(Cell::is_structured);
    rng.shuffle(&mut cells);
    let holds_records = |cell: &Cell| {
        let mut folder = folder.clone();
        edit_database(&mut folder[file].1, |database| cell.set(database, b"")).is_ok()
            && !ids(&folder).is_superset(&before)
    };
    let cell = cells.into_iter().find(holds_records).expect("no cell of the database holds a record");
    let new = with_element(&cell.bytes, record).unwrap_or_else(|| record.to_owned());
    edit_database(&mut folder[file].1, |database| cell.set(database, new.as_bytes())).unwrap();
    // Some tables have a record's type in a column of its own.
    if let Ok(Value::Object(record)) = serde_json::from_str(record) {
        for column in ["type", "role"] {
            let _ =
                edit_database(&mut folder[file].1, |it| cell.set_in_row(it, column, record["type"].as_str()));
        }
    }
}

fn span_ids(sessions: &[Session]) -> BTreeSet<SpanId> {
    sessions.iter().flat_map(|it| &it.spans).map(|it| it.id).collect()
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
        let place = add_record(&mut folder, &r#"{"type":"user"}"#[..rng.usize(1..8)], rng);
        if place == Place::Text {
            return;
        }
        let (after, findings) = read(reader(folder));
        let is_reported = |it: &Finding| {
            (it.severity == Severity::Error || it.code == FindingCode::DamagedCopy) && !known.contains(it)
        };
        assert!(findings.iter().any(is_reported), "{findings:?}");
        // A tear in the last record of a document cannot be told from a cut, and costs the members that follow.
        if place == Place::Line {
            assert_eq!((totals(&after), span_ids(&after)), (totals(&before), span_ids(&before)));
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
fn deterministic_detail_changes_nothing_in_the_damaged_cases() {
    for case in cases("tests/damaged") {
        let folder = folder_of(&case);
        assert_outline_agrees(reader(folder.clone()), &sessions(&folder));
    }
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
