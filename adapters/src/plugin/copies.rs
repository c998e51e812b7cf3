//! The private, decoded copies that a plugin reads in place of a session's files.

use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::Deserialize;
use sessum_core::SessionBuilder;
use sessum_core::files::{FileError, Files, Scratch};
use sessum_core::json::{RawJson, Record};
use sessum_core::model::FindingCode;

use super::reply::Syntax;
use super::request::SessionFile;

/// Deleted when this is dropped.
pub(super) struct Copies {
    pub(super) files: Vec<SessionFile>,
    _folder: Scratch,
    _database: Option<SharedDatabase>,
}

/// The error completes a sentence about the plugin.
pub(super) type SharedDatabase = Arc<Result<DatabaseCopy, String>>;

/// A database as of one moment. Deleted when this is dropped.
pub(super) struct DatabaseCopy {
    pub(super) path: String,
    _folder: Scratch,
}

impl DatabaseCopy {
    /// One copy serves the search and all the sessions in the database.
    pub(super) fn shared(path: &Path, files: &Files) -> SharedDatabase {
        files
            .shared(path, || Self::make(path, files).map_err(|cause| format!("has no copy to read: {cause}")))
    }

    fn make(path: &Path, files: &Files) -> Result<Self, String> {
        let folder = Scratch::folder().map_err(|error| files.note_temporary_failure(&error).to_string())?;
        let copy = folder.path().join("database.copy");
        files
            .database(path)
            .and_then(|database| database.copy_to(&copy))
            .map_err(|error| error.to_string())?;
        Ok(Self { path: copy.to_string_lossy().into_owned(), _folder: folder })
    }
}

/// Any object.
#[derive(Deserialize)]
struct Object {}

impl Copies {
    /// What is wrong with the originals becomes the session's findings. The error is about the copies, and completes
    /// a sentence about the plugin.
    pub(super) fn make(
        paths: &[PathBuf],
        syntax: Syntax,
        session: &mut SessionBuilder<'_>,
    ) -> Result<Self, String> {
        let histories = session.files();
        let failure =
            |error: io::Error| format!("has no copy to read: {}", histories.note_temporary_failure(&error));
        let folder = Scratch::folder().map_err(failure)?;
        let (mut files, mut database) = (Vec::with_capacity(paths.len()), None);
        for (number, path) in paths.iter().enumerate() {
            let copy = if number == 0 && matches!(syntax, Syntax::Sqlite) {
                session.set_source(path, 0);
                match &**database.insert(DatabaseCopy::shared(path, histories)) {
                    Ok(copy) => copy.path.clone(),
                    Err(cause) => return Err(cause.clone()),
                }
            } else {
                // Without an extension that the walk looks at, in case it passes through the temporary folder.
                let copy = folder.path().join(format!("{number}.copy"));
                // What lies beside a file of lines is often one indented document.
                let has_lines =
                    number == 0 || path.to_string_lossy().rsplit('.').take(2).any(|it| it == "jsonl");
                let as_records = has_lines && matches!(syntax, Syntax::Jsonl);
                copy_file(path, &copy, as_records, session).map_err(failure)?;
                copy.to_string_lossy().into_owned()
            };
            files.push(SessionFile { path: path.to_string_lossy().into_owned(), copy });
        }
        Ok(Self { files, _folder: folder, _database: database })
    }
}

impl Syntax {
    /// The records that end within the head of a file, in strict JSON.
    pub(super) fn records_of(self, head: &str) -> Option<Vec<RawJson>> {
        let Self::Jsonl = self else { return None };
        let lines = Files::in_memory([("/head", head)]).lines::<Object>(Path::new("/head")).ok()?;
        let strict = |record: Record<Object>| sessum_core::Text::from(record.raw.to_compact()).parse();
        Some(lines.filter_map(strict).collect())
    }
}

fn copy_file(path: &Path, copy: &Path, as_records: bool, session: &mut SessionBuilder<'_>) -> io::Result<()> {
    let mut out = BufWriter::new(File::create(copy)?);
    if as_records {
        copy_records(path, &mut out, session)?;
    } else {
        copy_text(path, &mut out, session)?;
    }
    out.flush()
}

fn copy_records(path: &Path, out: &mut impl Write, session: &mut SessionBuilder<'_>) -> io::Result<()> {
    let mut written = Ok(());
    session.lines::<Object>(path, |session, record| {
        session.drop_leftovers();
        if written.is_ok() {
            written = writeln!(out, "[{},{}]", record.number, record.raw.to_compact());
        }
    });
    written
}

fn copy_text(path: &Path, out: &mut impl Write, session: &mut SessionBuilder<'_>) -> io::Result<()> {
    let files = session.files();
    let limit = files.limits().record_bytes;
    let mut stream = match files.stream(path) {
        Ok(stream) => BufReader::new(stream),
        Err(error) => {
            session.add_finding(error.to_finding(path));
            return Ok(());
        }
    };
    let mut line = Vec::new();
    for number in 1.. {
        session.set_source(path, number);
        line.clear();
        let read = stream.by_ref().take((limit as u64).saturating_add(1)).read_until(b'\n', &mut line);
        let read = read.map_err(FileError::from);
        match read
            .and_then(|length| if length > limit { Err(FileError::TooLarge(limit)) } else { Ok(length) })
        {
            Ok(0) => break,
            Ok(_) => {}
            Err(error) => {
                session.add_finding(error.to_finding(path).at_record(number));
                break;
            }
        }
        if line.contains(&0) {
            session.note(FindingCode::ZeroFill, "NUL bytes were passed over");
            line.retain(|&byte| byte != 0);
        }
        let text = String::from_utf8_lossy(&line);
        if matches!(text, std::borrow::Cow::Owned(_)) {
            session.note(FindingCode::InvalidEncoding, "bytes that are not UTF-8 were replaced");
        }
        out.write_all(text.as_bytes())?;
    }
    Ok(())
}
