//! What a database of ours looks like, and the SQL that goes in and out of it.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::sync::LazyLock;

use rusqlite::types::ValueRef;

use crate::tables::{Cell, Column, Fallible, Field, Table, Type, VERSION, ledger, newer};

/// "sesm", at the place that SQLite keeps for telling applications apart.
const APPLICATION_ID: [u8; 4] = *b"sesm";

pub(super) const INDEXES_AND_VIEWS: &str = "
CREATE INDEX spans_by_session ON spans (session_id, seq);
CREATE INDEX spans_by_time ON spans (kind, started_at);
CREATE INDEX sessions_by_time ON sessions (started_at);
CREATE VIEW llm_calls AS
  SELECT session_id, id, harness, project, auth_subject, trace_id, thread_id, started_at, ended_at, abandoned,
    purpose, model, provider, stop_reason, aggregate, fresh_input_tokens, cache_read_tokens, cache_write_tokens,
    output_tokens, reasoning_tokens, cache_write_1h_tokens, cost_usd, text
  FROM spans WHERE kind = 'llm' AND NOT inherited;
CREATE VIEW tool_calls AS
  SELECT session_id, id, harness, project, auth_subject, trace_id, parent_id, thread_id, started_at, ended_at,
    abandoned, name, category, outcome, command, input, text
  FROM spans WHERE kind = 'tool' AND NOT inherited;
";

/// For a file that nobody else can see yet. It leaves a transaction open.
pub(super) fn tables() -> String {
    let define = |column: &Column| {
        let holds = match column.holds {
            Type::Name | Type::Text | Type::Json | Type::JsonText | Type::Time => "TEXT",
            Type::Integer | Type::Boolean => "INTEGER",
            Type::Real => "REAL",
        };
        format!("  \"{}\" {holds}{},\n", column.name, if column.is_nullable { "" } else { " NOT NULL" })
    };
    let create = |table: &Table| {
        let columns: String = table.columns().iter().map(define).collect();
        format!("CREATE TABLE {} (\n{columns}  PRIMARY KEY ({})\n);\n", table.name(), table.key().join(", "))
    };
    format!(
        "PRAGMA page_size = 16384; PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA cache_size = -65536;
        PRAGMA application_id = {}; PRAGMA user_version = {VERSION}; BEGIN; {}{}",
        u32::from_be_bytes(APPLICATION_ID),
        Table::ALL.iter().map(create).collect::<String>(),
        ledger::CREATE
    )
}

/// The version of a database of ours, from its first bytes.
pub(super) fn version_in(file: impl Read) -> io::Result<Option<u32>> {
    let mut header = Vec::new();
    file.take(72).read_to_end(&mut header)?;
    let is_ours = header.starts_with(b"SQLite format 3\0") && header.get(68..) == Some(&APPLICATION_ID);
    Ok(header.as_chunks().0.get(15).filter(|_| is_ours).map(|&version| u32::from_be_bytes(version)))
}

/// Whether a database of ours is at `path`, or else nothing at all. Even opening another's could change it.
pub(super) fn is_ours(path: &Path) -> Fallible<bool> {
    match File::open(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(false),
        Ok(file) if file.metadata()?.len() == 0 => Ok(false),
        file => {
            check_version(version_in(file?)?.ok_or("it is not a database that sessum made")?).map(|()| true)
        }
    }
}

pub(super) fn check_version(version: u32) -> Fallible<()> {
    if version > VERSION { Err(newer(version).into()) } else { Ok(()) }
}

pub(super) fn insert(table: Table) -> &'static str {
    static INSERTS: LazyLock<Vec<String>> = LazyLock::new(|| {
        let insert = |table: &Table| {
            let values = vec!["?"; table.columns().len()].join(", ");
            format!("INSERT OR IGNORE INTO {} ({}) VALUES ({values})", table.name(), table.quoted_columns())
        };
        Table::ALL.iter().map(insert).collect()
    });
    &INSERTS[table as usize]
}

/// The rows of one session, without the columns that a session is not made from.
pub(super) fn select(table: Table, keeps_content: bool) -> &'static str {
    static SELECTS: LazyLock<Vec<[String; 2]>> = LazyLock::new(|| {
        let select = |table: Table, keeps_content: bool| {
            let value = |column: &Column| match (column.field, column.name) {
                (Field::Derived, _) => "NULL".to_owned(),
                (_, "input" | "native") if !keeps_content => "NULL".to_owned(),
                (_, "content") if !keeps_content => "iif(kind = 'prompt', content, '[]')".to_owned(),
                (_, name) => format!("\"{name}\""),
            };
            let values = table.columns().iter().map(value).collect::<Vec<_>>().join(", ");
            let order = if table == Table::Sessions { "" } else { " ORDER BY seq" };
            format!("SELECT {values} FROM {} WHERE {} = ?{order}", table.name(), table.columns()[0].name)
        };
        Table::ALL.iter().map(|&table| [select(table, false), select(table, true)]).collect()
    });
    &SELECTS[table as usize][usize::from(keeps_content)]
}

/// Times stay text, which is what a session is rebuilt from.
pub(super) fn cells<'a>(
    table: Table,
    values: impl Iterator<Item = ValueRef<'a>>,
) -> impl Iterator<Item = Cell<'a>> {
    table.columns().iter().zip(values).map(|(column, value)| match value {
        ValueRef::Null => Cell::Null,
        ValueRef::Integer(number) if column.holds == Type::Boolean => Cell::Boolean(number != 0),
        ValueRef::Integer(number) => Cell::Integer(number),
        ValueRef::Real(number) => Cell::Real(number),
        ValueRef::Text(bytes) | ValueRef::Blob(bytes) => {
            Cell::Text(str::from_utf8(bytes).map_or_else(|_| String::from_utf8_lossy(bytes), Into::into))
        }
    })
}
