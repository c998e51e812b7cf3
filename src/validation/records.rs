//! The records of a file of JSON Lines, of an array of records, or of one indented record.

use std::io::{self, BufRead, BufReader, Read};

use serde_json::value::RawValue;

use super::{Fault, syntax_fault};

/// Lines are handed over this many bytes at a time.
const BATCH_BYTES: usize = 8 << 20;

/// Records, each with the line on which it begins.
pub(super) type Batch<'a> = [(usize, &'a [u8])];

/// Hands `each` the records in order.
///
/// # Errors
/// The fault that keeps the rest of the file from being told apart into records.
pub(super) fn in_batches(stream: impl Read, mut each: impl FnMut(&Batch<'_>)) -> Result<(), Fault> {
    let mut stream = BufReader::with_capacity(1 << 16, stream);
    let unreadable =
        |line, error: io::Error| Fault::at(line, format!("cannot be read from here on: {error}"));
    let mut line = 1;
    loop {
        let (first_line, mut bytes, mut ends) = (line, Vec::new(), vec![0]);
        while bytes.len() < BATCH_BYTES
            && stream.read_until(b'\n', &mut bytes).map_err(|error| unreadable(line, error))? > 0
        {
            ends.push(bytes.len());
            line += 1;
        }
        if bytes.is_empty() {
            return Ok(());
        }
        if first_line == 1 && is_document(&bytes) {
            stream.read_to_end(&mut bytes).map_err(|error| unreadable(line, error))?;
            return records_of_document(&bytes).map(|records| each(&records));
        }
        let lines = ends.windows(2).map(|ends| bytes[ends[0]..ends[1]].trim_ascii_end());
        each(&(first_line..).zip(lines).filter(|(_, record)| !record.is_empty()).collect::<Vec<_>>());
    }
}

fn is_document(start: &[u8]) -> bool {
    let first_line =
        start.trim_ascii_start().split(|&byte| byte == b'\n').next().unwrap_or_default().trim_ascii_end();
    first_line == b"{" || first_line.starts_with(b"[")
}

/// The elements of an array, or else the one value, each with the line on which it begins.
fn records_of_document(document: &[u8]) -> Result<Vec<(usize, &[u8])>, Fault> {
    let records = if document.trim_ascii_start().starts_with(b"[") {
        serde_json::from_slice::<Vec<&RawValue>>(document)
    } else {
        serde_json::from_slice(document).map(|record| vec![record])
    };
    let (mut line, mut counted) = (1, 0);
    let locate = |record: &RawValue| {
        let start = record.get().as_ptr().addr() - document.as_ptr().addr();
        line += document[counted..start].iter().filter(|&&byte| byte == b'\n').count();
        counted = start;
        (line, &document[start..start + record.get().len()])
    };
    Ok(records.map_err(|error| syntax_fault(1, &error))?.into_iter().map(locate).collect())
}
