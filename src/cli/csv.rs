//! Tables as CSV, for spreadsheets.

use std::fmt::Display;
use std::io::{self, BufWriter, Write};

use anyhow::Context;

use crate::cli::terminal::{CANNOT_WRITE, printable};

/// One cell, as it is written. What is unknown is empty.
pub(crate) struct Field(String);

impl Field {
    /// Text from a history. A spreadsheet must not take it for a formula, nor a terminal for a command.
    pub(crate) fn text(text: Option<impl AsRef<str>>) -> Self {
        let mut text = text.map(|text| printable(text.as_ref())).unwrap_or_default();
        if sessum_formats::is_formula(&text) {
            text.insert(0, '\'');
        }
        // Spreadsheets in much of the world split at semicolons.
        Self(if text.contains([',', ';', '"']) { format!("\"{}\"", text.replace('"', "\"\"")) } else { text })
    }

    /// A number, a time, an id or a word of our own.
    pub(crate) fn value(value: Option<impl Display>) -> Self {
        Self(value.map(|value| value.to_string()).unwrap_or_default())
    }
}

pub(crate) fn print(header: &[&str], rows: impl IntoIterator<Item = Vec<Field>>) -> anyhow::Result<()> {
    print_lines(header, rows.into_iter().map(line))
}

pub(crate) fn line(row: impl IntoIterator<Item = Field>) -> String {
    row.into_iter().map(|Field(cell)| cell).collect::<Vec<_>>().join(",")
}

/// Each of `lines` is from [`line()`].
pub(crate) fn print_lines(header: &[&str], lines: impl IntoIterator<Item: Display>) -> anyhow::Result<()> {
    let write = || {
        let mut out = BufWriter::new(io::stdout().lock());
        writeln!(out, "{}", header.join(","))?;
        for line in lines {
            writeln!(out, "{line}")?;
        }
        out.flush()
    };
    write().context(CANNOT_WRITE)
}
