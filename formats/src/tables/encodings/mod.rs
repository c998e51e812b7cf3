//! The formats that hold one table a file. Each is written as a folder of all tables, or as a stream of one.

mod arrow;
mod batches;
mod csv;
mod ndjson;
mod parquet;

use std::fs::File;
use std::io;

use sessum_core::Histories;

pub use self::csv::is_formula;
use super::rows::Rows;
use super::{Cell, Fallible, Table, folder};
use crate::{Error, Exported, Format, Output, Target};

/// A format of tables.
pub(super) struct Encoding {
    /// Also the extension of its files.
    pub(super) name: &'static str,
    description: &'static str,
    pub(super) encoder: fn(Table) -> Fallible<Box<dyn Encoder>>,
    /// Without one, the format cannot be kept up to date, and is only a stream.
    decode: Option<Decode>,
}

/// Hands over each row of a file that the format's encoder wrote. A column that the file lacks is null.
pub(super) type Decode = fn(Table, File, &mut dyn FnMut(&[Cell<'_>]) -> Fallible<()>) -> Fallible<()>;

/// Both methods return the next bytes of the file.
pub(super) trait Encoder {
    fn push(&mut self, rows: &Rows) -> Fallible<Vec<u8>>;

    fn finish(&mut self) -> Fallible<Vec<u8>>;
}

impl Format for Encoding {
    fn name(&self) -> &str {
        self.name
    }

    fn description(&self) -> &str {
        self.description
    }

    fn extensions(&self) -> &[&str] {
        std::slice::from_ref(&self.name)
    }

    fn takes_table(&self) -> bool {
        true
    }

    fn is_incremental(&self, target: &Target) -> bool {
        self.decode.is_some() && target.table.is_none()
    }

    fn export(&self, histories: Histories, target: &Target) -> Result<Exported, Error> {
        match (self.decode.filter(|_| target.table.is_none()), target.local_path()?) {
            (None, _) => self.stream(target.table.unwrap_or(Table::Spans), histories, target),
            (Some(decode), Some(path)) => folder::update(self, decode, path, histories, target),
            (Some(_), None) => Err(Error::Unsuitable(format!(
                "{} writes a folder of tables: name one with -o, or choose one table with --table",
                self.name
            ))),
        }
    }
}

impl Encoding {
    fn stream(&self, table: Table, histories: Histories, target: &Target) -> Result<Exported, Error> {
        let mut output = Output::create(target)?;
        let mut write = |bytes: Fallible<Vec<u8>>| output.write_encoded(bytes.map_err(io::Error::other));
        let mut encoder = (self.encoder)(table).map_err(|error| Error::Unsuitable(error.to_string()))?;
        let report =
            histories.process(|session| Rows::of(table, &session), |rows| write(encoder.push(&rows)))?;
        write(encoder.finish())?;
        output.commit_unless_empty(report)
    }
}
