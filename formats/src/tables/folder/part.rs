//! One part: a file of each table, with the rows of the same sessions.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufWriter, Write};

use sessum_core::model::SessionId;

use super::layout::Layout;
use crate::disk::private_file;
use crate::tables::encodings::{Decode, Encoding};
use crate::tables::rows::SessionRows;
use crate::tables::{Fallible, Table};

/// In the order of the ids, so that a file does not depend on how its sessions arrived.
pub(super) type Part = BTreeMap<SessionId, SessionRows>;

pub(super) struct Parts<'a> {
    pub(super) layout: Layout,
    pub(super) encoding: &'a Encoding,
    pub(super) decode: Decode,
}

impl Parts<'_> {
    /// As this run has left it so far if `is_staged`, and else as the last run did.
    pub(super) fn read(&self, number: u32, is_staged: bool) -> Fallible<Part> {
        let mut part = Part::new();
        for &table in Table::ALL {
            let path =
                if is_staged { self.layout.staged(table, number) } else { self.layout.part(table, number) };
            let file = match File::open(&path) {
                Err(error) if error.kind() == io::ErrorKind::NotFound => continue,
                Ok(file) if file.metadata()?.len() == 0 => continue,
                file => file?,
            };
            let read = (self.decode)(table, file, &mut |row| {
                let id = row[0].as_text().and_then(SessionId::parse).ok_or("a row names no session")?;
                let rows = part.entry(id).or_insert_with(SessionRows::new).table_mut(table);
                row.iter().for_each(|cell| rows.push(cell));
                Ok(())
            });
            read.map_err(|cause| format!("{} cannot be read: {cause}", path.display()))?;
        }
        Ok(part)
    }

    pub(super) fn stage(&self, number: u32, part: &Part) -> Fallible<()> {
        for &table in Table::ALL {
            let file = private_file().truncate(true).open(self.layout.staged(table, number))?;
            let mut file = BufWriter::with_capacity(1 << 16, file);
            if !part.is_empty() {
                let mut encoder = (self.encoding.encoder)(table)?;
                for rows in part.values() {
                    file.write_all(&encoder.push(rows.table(table))?)?;
                }
                file.write_all(&encoder.finish()?)?;
            }
            file.into_inner().map_err(io::Error::from)?.sync_data()?;
        }
        Ok(())
    }
}
