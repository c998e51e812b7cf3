//! The formats that hold one table a file. Each is written as a folder of all tables, or as a stream of one.

#[cfg(feature = "arrow")]
mod arrow;
#[cfg(feature = "arrow")]
mod batches;
mod csv;
mod ndjson;
#[cfg(feature = "parquet")]
mod parquet;
#[cfg(feature = "arrow")]
mod record_batches;

use std::io;

use sessum_archive::Fallible;
use sessum_archive::folder::{self, Codec, Encoder};
use sessum_core::Histories;
use sessum_core::model::Session;
use sessum_core::stages::lost_files;

pub use self::csv::is_formula;
#[cfg(feature = "arrow")]
pub use self::record_batches::RecordBatches;
use super::{Rows, Table, exported};
use crate::{Encoded, Error, Exported, Format, Options, Output, Target};

/// A format of tables.
pub(super) struct Encoding {
    name: &'static str,
    description: &'static str,
    encoder: fn(Table) -> Fallible<Box<dyn Encoder>>,
    /// Without one, the format cannot be kept up to date, and is only a stream.
    codec: Option<&'static Codec>,
}

impl Encoding {
    const fn of(codec: &'static Codec, description: &'static str) -> Self {
        Self { name: codec.name, description, encoder: codec.encoder, codec: Some(codec) }
    }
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
        self.codec.is_some() && target.options.table.is_none()
    }

    fn encode(&self, session: &Session, options: &Options) -> Result<Encoded, Error> {
        let table = options.table.unwrap_or(Table::Spans);
        let encode = || -> Fallible<_> {
            let mut encoder = (self.encoder)(table)?;
            let mut bytes = encoder.push(&Rows::of(table, session))?;
            bytes.extend(encoder.finish()?);
            Ok(bytes)
        };
        encode().map(Encoded::from).map_err(|cause| Error::Encode(io::Error::other(cause)))
    }

    fn export(&self, histories: Histories, target: &Target) -> Result<Exported, Error> {
        match (self.codec, target.options.table, target.local_path()?) {
            (Some(codec), None, Some(path)) => {
                exported(path, folder::update(path, codec, histories, target.request()))
            }
            (Some(_), None, None) => Err(Error::Unsuitable(format!(
                "{} writes a folder of tables: name one with -o, or choose one table with --table",
                self.name
            ))),
            (_, table, _) => self.stream(table.unwrap_or(Table::Spans), histories, target),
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
        if table == Table::Findings {
            for lost in lost_files(&report) {
                write(encoder.push(&Rows::of_lost(&lost)))?;
            }
        }
        write(encoder.finish())?;
        output.commit_unless_empty(report)
    }
}
