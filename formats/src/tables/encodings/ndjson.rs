//! One row a line, as a JSON object with every column.

use std::fs::File;
use std::io::{BufRead, BufReader};

use serde::Serializer;
use serde_json::{Map, Value};

use super::{Encoder, Encoding};
use crate::FormatRegistration;
use crate::tables::rows::Rows;
use crate::tables::{Cell, Column, Fallible, Table};

inventory::submit!(FormatRegistration::new(&Encoding {
    name: "ndjson",
    description: "a folder of tables with one JSON row a line, kept up to date",
    encoder: |table| Ok(Box::new(Lines(table))),
    decode: Some(decode),
}));

struct Lines(Table);

impl Encoder for Lines {
    fn push(&mut self, rows: &Rows) -> Fallible<Vec<u8>> {
        let mut out = Vec::with_capacity(rows.bytes() * 3 / 2);
        rows.try_for_each(|row| {
            let names = self.0.columns().iter().map(|column| column.name);
            serde_json::Serializer::new(&mut out).collect_map(names.zip(row)).map(|()| out.push(b'\n'))
        })?;
        Ok(out)
    }

    fn finish(&mut self) -> Fallible<Vec<u8>> {
        Ok(Vec::new())
    }
}

fn decode(table: Table, file: File, each: &mut dyn FnMut(&[Cell<'_>]) -> Fallible<()>) -> Fallible<()> {
    BufReader::with_capacity(1 << 16, file).lines().try_for_each(|line| {
        let mut row: Map<String, Value> = serde_json::from_str(&line?)?;
        let cell = |column: &Column| match row.swap_remove(column.name).unwrap_or_default() {
            Value::Null => Ok(Cell::Null),
            Value::String(text) => column.parse(text.into()),
            other => column.parse(other.to_string().into()),
        };
        each(&table.columns().iter().map(cell).collect::<Fallible<Vec<_>>>()?)
    })
}
