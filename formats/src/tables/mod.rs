//! The flat tables that warehouses are fed: `sessions`, `spans` and `findings`.
//!
//! `columns.rs` is their one definition. Every writer, the SQL, the JSON Schemas and the reference page are
//! derived from it, and [`rebuild`] goes back from rows to a session.

mod cell;
mod columns;
mod described;
mod encodings;
mod folder;
mod ledger;
mod lock;
mod postgres;
mod rebuild;
mod rows;
mod sql;
mod sqlite;
#[cfg(test)]
mod tests;

use std::borrow::Cow;
use std::io;
use std::path::Path;

use cell::Cell;
pub use encodings::is_formula;
use sessum_core::model::{Finding, Session, Span, Timestamp};
pub use sql::Dialect;

use crate::Error;

/// The version of a database or a folder of tables. A later one needs a migration from this.
const VERSION: u32 = 1;

/// The errors of SQLite, Arrow, Parquet and the system all end a run in the same way.
type Fallible<T> = Result<T, Box<dyn std::error::Error + Send + Sync>>;

fn unwritable(path: &Path, cause: Box<dyn std::error::Error + Send + Sync>) -> Error {
    Error::Write { target: path.display().to_string(), source: io::Error::other(cause.to_string()) }
}

fn newer(version: u32) -> String {
    format!("its format is version {version}, and this release knows up to {VERSION}: upgrade sessum")
}

/// One of the flat tables.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Table {
    /// One row a session.
    Sessions,
    /// One row a span.
    Spans,
    /// One row for each finding of a session.
    Findings,
}

impl Table {
    /// Every table.
    pub const ALL: &'static [Self] = &[Self::Sessions, Self::Spans, Self::Findings];

    /// Its name in SQL, and that of its folder.
    pub fn name(self) -> &'static str {
        match self {
            Self::Sessions => "sessions",
            Self::Spans => "spans",
            Self::Findings => "findings",
        }
    }

    /// The first is always the session's id.
    fn columns(self) -> &'static [Column] {
        match self {
            Self::Sessions => columns::SESSIONS,
            Self::Spans => columns::SPANS,
            Self::Findings => columns::FINDINGS,
        }
    }

    /// The columns that tell one row from all others.
    fn key(self) -> &'static [&'static str] {
        match self {
            Self::Sessions | Self::Spans => &["id"],
            Self::Findings => &["session_id", "seq"],
        }
    }

    /// As standard SQL lists them.
    fn quoted_columns(self) -> String {
        self.columns().iter().map(|column| format!("\"{}\"", column.name)).collect::<Vec<_>>().join(", ")
    }

    /// The rows that `session` gives, in order.
    fn rows(self, session: &Session) -> impl ExactSizeIterator<Item = Row<'_>> + Clone {
        let count = match self {
            Self::Sessions => 1,
            Self::Spans => session.spans.len(),
            Self::Findings => session.findings.len(),
        };
        (0..count).map(move |place| Row { session, place })
    }
}

/// A row of some table. [`Column::cell`] gives its values.
#[derive(Clone, Copy)]
struct Row<'a> {
    session: &'a Session,
    place: usize,
}

impl<'a> Row<'a> {
    fn span(self) -> &'a Span {
        &self.session.spans[self.place]
    }

    fn finding(self) -> &'a Finding {
        &self.session.findings[self.place]
    }
}

/// What a column holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Type {
    /// Text that is short as a rule: an id, a name or a path.
    Name,
    /// Text of any length.
    Text,
    /// JSON text of what is a list or an object in the model.
    Json,
    /// JSON text that is a string in the model too.
    JsonText,
    Integer,
    Real,
    Boolean,
    /// In UTC, to the millisecond.
    Time,
}

/// Where the model has a column's value.
#[derive(Clone, Copy)]
enum Field {
    /// At this path from the row's own object, with dots between the names.
    At(&'static str),
    /// The value is an object, whose members are members of the row's own.
    Members,
    /// Nowhere in the row's own object: it is repeated from elsewhere, or worked out.
    Derived,
}

struct Column {
    name: &'static str,
    holds: Type,
    is_nullable: bool,
    field: Field,
    /// Takes the place of the description of the model's field, unless it is empty.
    about: &'static str,
    value: for<'a> fn(Row<'a>) -> Cell<'a>,
}

impl Column {
    /// The value in `row`, which must be of this column's table.
    fn cell<'a>(&self, row: Row<'a>) -> Cell<'a> {
        let cell = (self.value)(row);
        match self.holds {
            Type::Name | Type::Text => cell.without_nul(),
            Type::Json | Type::JsonText => cell.without_escaped_nul(),
            _ => cell,
        }
    }

    /// The cell that is displayed as `text`.
    fn parse<'a>(&self, text: Cow<'a, str>) -> Fallible<Cell<'a>> {
        Ok(match self.holds {
            Type::Name | Type::Text | Type::Json | Type::JsonText => Cell::Text(text),
            Type::Integer => Cell::Integer(text.parse()?),
            Type::Real => Cell::Real(text.parse()?),
            Type::Boolean => Cell::Boolean(text.parse()?),
            Type::Time => Cell::Time(Timestamp::parse(&text).ok_or("a time is not RFC 3339")?),
        })
    }
}
