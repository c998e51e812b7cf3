//! Checking JSON as a strict consumer would: with a strict parser, against a schema, and by its format's own rules.

mod agreement;
mod records;
mod strict;

use std::fmt;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use rayon::prelude::*;
use serde_json::{Map, Value};
use sessum_core::files::{FileError, Files};
use sessum_core::model::Session;
use sessum_core::schema::NamedSchema;
use sessum_formats::{Verifier, format_named};

use self::agreement::Agreement;
use self::records::Batch;

/// Something that is wrong with a file.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Fault {
    /// The line on which the record begins, or on which the syntax breaks. `None` if it is about the whole file.
    pub line: Option<usize>,
    /// What is wrong.
    pub problem: String,
}

impl Fault {
    fn at(line: usize, problem: String) -> Self {
        Self { line: Some(line), problem }
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.line {
            Some(line) => write!(f, "line {line}: {}", self.problem),
            None => f.write_str(&self.problem),
        }
    }
}

/// Checks what sessum wrote. Files that name one another must also agree, if one validator checks them.
pub struct Validator {
    /// Never empty. A file that is like none of them is checked against the first.
    kinds: Vec<Kind>,
    agreement: Agreement,
}

struct Kind {
    name: &'static str,
    schema: Value,
    /// Compiled when a file first needs it.
    compiled: OnceLock<jsonschema::Validator>,
}

/// What a file turned out to be.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Checked {
    /// The name of the schema that it was checked against.
    pub schema: &'static str,
    /// How many records it has.
    pub records: u64,
    /// How many faults were reported. It is valid if there were none.
    pub faults: u64,
    /// What was and was not checked, in a few words each.
    pub notes: Vec<String>,
}

/// The files to check for `path`: itself, or the JSON files in it if it is a folder.
///
/// # Errors
/// If a folder cannot be listed, or holds none.
pub fn files_in(path: &Path) -> io::Result<Vec<PathBuf>> {
    if !path.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    let mut files = Files::on_disk().list(path)?;
    files.retain(|file| {
        !file.is_folder() && [".json", ".jsonl", ".ndjson"].iter().any(|end| file.name().ends_with(end))
    });
    if files.is_empty() {
        return Err(io::Error::other("it holds no JSON file"));
    }
    Ok(files.iter().map(|file| file.path().to_owned()).collect())
}

impl Default for Validator {
    fn default() -> Self {
        Self::new()
    }
}

impl Validator {
    /// Checks each file against the schema that its first record is most like.
    pub fn new() -> Self {
        let mut validator = Self::for_schema(&NamedSchema::of::<Session>("session"));
        validator.kinds.extend(NamedSchema::all().into_iter().map(Kind::of));
        validator
    }

    /// Checks every file against `schema`.
    pub fn for_schema(schema: &NamedSchema) -> Self {
        Self { kinds: vec![Kind::of(schema)], agreement: Agreement::default() }
    }

    /// As [`check`](Self::check), for a file that may be compressed.
    ///
    /// # Errors
    /// If it cannot be opened.
    pub fn check_file(&mut self, path: &Path, report: impl FnMut(Fault)) -> Result<Checked, FileError> {
        Ok(self.check(path, Files::on_disk().stream(path)?, report))
    }

    /// Checks JSON Lines, an array of records or one indented record, and hands `report` each fault. `name` is what
    /// the fault of a later file calls this one, if the two disagree.
    pub fn check(&mut self, name: &Path, stream: impl Read, mut report: impl FnMut(Fault)) -> Checked {
        let (mut recognised, mut records, mut faults) = (None, 0, 0);
        let mut report = |fault| {
            faults += 1;
            report(fault);
        };
        let read = records::in_batches(stream, |batch| {
            let (kind, verifier) = recognised.get_or_insert_with(|| self.recognise(batch));
            kind.check(batch, verifier.as_mut(), &mut report);
            records += batch.len() as u64;
        });
        if let Err(fault) = read {
            report(fault);
        }
        let (kind, verifier) = recognised.unwrap_or((&self.kinds[0], None));
        let schema = kind.name;
        let whole = verifier.map(|mut verifier| verifier.finish()).unwrap_or_default();
        for problem in whole.faults.into_iter().chain(self.agreement.add(name, whole.claims)) {
            report(Fault { line: None, problem });
        }
        Checked { schema, records, faults, notes: whole.notes }
    }

    fn recognise(&self, batch: &Batch<'_>) -> (&Kind, Option<Verifier>) {
        let first =
            batch.iter().find_map(|(_, record)| serde_json::from_slice(record).ok()).unwrap_or_default();
        let kind = self.kinds.iter().rev().max_by_key(|kind| kind.likeness(&first)).unwrap_or(&self.kinds[0]);
        (kind, format_named(kind.name).and_then(|format| format.verifier()))
    }
}

impl Kind {
    fn of(schema: &NamedSchema) -> Self {
        Self { name: schema.name(), schema: schema.generate(), compiled: OnceLock::new() }
    }

    /// A record need not be valid to be recognised: the members that it shares with the schema count for
    /// it, and the required ones that it lacks against it.
    fn likeness(&self, record: &Map<String, Value>) -> usize {
        let shared = record.keys().filter(|name| self.schema["properties"].get(name).is_some()).count();
        let required = self.schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str);
        (2 * shared).saturating_sub(required.filter(|name| !record.contains_key(*name)).count())
    }

    fn check(&self, batch: &Batch<'_>, mut verifier: Option<&mut Verifier>, report: &mut impl FnMut(Fault)) {
        let compiled = self.compiled.get_or_init(|| {
            jsonschema::options()
                .should_validate_formats(true)
                .build(&self.schema)
                .expect("a generated schema is valid")
        });
        let faults: Vec<_> =
            batch.par_iter().map(|&(line, record)| schema_faults(compiled, line, record)).collect();
        for (&(line, record), faults) in batch.iter().zip(faults) {
            if faults.is_empty()
                && let Some(verifier) = &mut verifier
            {
                for problem in verifier.record(&String::from_utf8_lossy(record)) {
                    report(Fault::at(line, problem));
                }
            }
            for fault in faults {
                report(fault);
            }
        }
    }
}

fn schema_faults(schema: &jsonschema::Validator, line: usize, record: &[u8]) -> Vec<Fault> {
    // Values are masked: one can be megabytes long, or a secret.
    let describe = |error: jsonschema::ValidationError<'_>| match error.instance_path().as_str() {
        "" => error.masked().to_string(),
        field => format!("{field}: {}", error.masked()),
    };
    match strict::parse(record) {
        Err(error) => vec![syntax_fault(line, &error)],
        Ok(value) if schema.is_valid(&value) => Vec::new(),
        Ok(value) => schema.iter_errors(&value).map(|error| Fault::at(line, describe(error))).collect(),
    }
}

fn syntax_fault(first_line: usize, error: &serde_json::Error) -> Fault {
    let message = error.to_string();
    let cause = message.split(" at line ").next().unwrap_or_default();
    Fault::at(
        first_line + error.line().max(1) - 1,
        format!("not strict JSON at column {}: {cause}", error.column()),
    )
}
