//! Reading files through the builder, which lists them as sources and turns their damage into findings.

use std::path::Path;
use std::sync::Arc;

use serde::de::DeserializeOwned;

use super::SessionBuilder;
use crate::files::{Blob, Excerpt, FileDamage, Files};
use crate::json::Record;
use crate::json::bounds::too_many_records;
use crate::model::{FindingCode, Source};
use crate::text::Text;

/// A shorter file is not worth the threads.
const BYTES_BEFORE_AHEAD: u64 = 2 << 20;

impl<'a> SessionBuilder<'a> {
    /// Reads a file that is one JSON document, and makes it the current source. `None` if nothing of it
    /// could be read. Whatever was wrong has become a finding.
    pub fn document<T: DeserializeOwned>(&mut self, path: &Path) -> Option<T> {
        let loaded = self.files.document(path);
        self.absorb(path, loaded.damage);
        loaded.value
    }

    /// As [`document`](Self::document), for one record that [`Files::index`] found.
    pub fn excerpt<T: DeserializeOwned>(&mut self, path: &Path, excerpt: Excerpt) -> Option<T> {
        let loaded = self.files.excerpt(path, excerpt);
        self.absorb(path, loaded.damage);
        loaded.value
    }

    /// Streams a file of JSON Lines. Each record is the current source while `each` has it. Whatever was
    /// wrong becomes a finding. A large file is parsed ahead on other threads.
    pub fn lines<T>(&mut self, path: &Path, mut each: impl FnMut(&mut Self, Record<T>))
    where
        T: DeserializeOwned + Send + 'static,
    {
        let mut lines = match self.files.line_reader(path) {
            Ok(lines) => lines,
            Err(error) => return self.add_finding(error.to_finding(path)),
        };
        let file = self.list_source(path);
        let fields = self.fields_of::<T>();
        lines.last = self.records_left;
        let mut threads = self.threads_ahead;
        let mut take = |record: Record<T>| {
            match &mut self.position.source {
                Some(source) if Arc::ptr_eq(&source.file, &file) => source.record = Some(record.number),
                other => *other = Some(Source { file: file.clone(), record: Some(record.number) }),
            }
            self.progress.read_bytes += record.raw.as_str().len() as u64;
            self.hand_over(record, fields, &mut each);
        };
        while lines.next_line(&mut take) {
            if threads > 0 && lines.offset() > BYTES_BEFORE_AHEAD {
                lines.read_ahead(std::mem::take(&mut threads), &mut take);
            }
        }
        self.records_left = self.records_left.saturating_sub(lines.number());
        if lines.has_more() {
            self.set_source(path, lines.number() + 1);
            self.note_too_many_records();
        }
        self.absorb(path, lines.damage);
    }

    /// Goes through the records of a [document](Self::document) as [`lines`](Self::lines) does through lines.
    pub fn records<T: DeserializeOwned>(
        &mut self,
        path: &Path,
        records: impl IntoIterator<Item = Record<T>>,
        mut each: impl FnMut(&mut Self, Record<T>),
    ) {
        let fields = self.fields_of::<T>();
        for record in records {
            self.set_source(path, record.number);
            self.hand_over(record, fields, &mut each);
        }
        self.set_source(path, 0);
    }

    /// Streams the rows of a query on a SQLite database, read as by [`Files::rows`]. Each is the current
    /// source while `each` has it. Whatever was wrong becomes a finding.
    pub fn rows<T: DeserializeOwned>(
        &mut self,
        path: &Path,
        sql: &str,
        parameters: &[&str],
        mut each: impl FnMut(&mut Self, Record<T>),
    ) {
        let files = self.files;
        let fields = self.fields_of::<T>();
        let mut damage = FileDamage::default();
        let mut is_past_limit = false;
        files.each_row(path, sql, parameters, &mut damage, &mut |row, number, damage| {
            if is_past_limit {
                return;
            }
            self.set_source(path, number);
            is_past_limit = !self.count_record();
            if !is_past_limit {
                files
                    .parse_row(path, row, number, damage, |record| self.hand_over(record, fields, &mut each));
            }
        });
        self.absorb(path, damage);
    }

    /// Reads a file of text, such as Markdown, and makes it the current source. `None` if it could not be
    /// read. Whatever was wrong has become a finding.
    pub fn text(&mut self, path: &Path) -> Option<Text> {
        let loaded = self.files.text(path);
        self.absorb(path, loaded.damage);
        loaded.value
    }

    /// The same line by line, without the line ends. Each line is the current source while `each` has it.
    pub fn text_lines(&mut self, path: &Path, mut each: impl FnMut(&mut Self, Text)) {
        let Some(text) = self.text(path) else { return };
        let mut start = 0;
        for (number, line) in (1..).zip(text.as_str().split_inclusive('\n')) {
            self.set_source(path, number);
            if !self.count_record() {
                break;
            }
            each(self, text.slice(start..start + line.trim_end_matches(['\r', '\n']).len()));
            start += line.len();
        }
        self.set_source(path, 0);
    }

    /// Reads a JSON document that the current source holds, such as a column of a database's row. `None` if
    /// nothing of it could be read. Whatever was wrong has become a finding about that source.
    pub fn embedded<T: DeserializeOwned>(&mut self, json: &Text) -> Option<T> {
        if !self.count_record() {
            return None;
        }
        let (value, faults) = json.salvage();
        let mut damage = FileDamage::default();
        for fault in faults {
            damage.note_fault(Path::new(""), fault, 0, FindingCode::DamagedRecord);
        }
        for finding in damage.findings.into_vec() {
            self.note(finding.code, finding.message);
        }
        for (_, misfit) in &damage.misfits {
            self.keep_misfit(misfit);
        }
        value
    }

    /// The text in a column of bytes of the current source, decompressed if need be. `None` if it has none.
    /// Whatever was wrong has become a finding about that source.
    pub fn blob_text(&mut self, blob: Blob) -> Option<Text> {
        let loaded = self.files.blob_text(Path::new(""), blob.0);
        for finding in loaded.damage.findings.into_vec() {
            self.note(finding.code, finding.message);
        }
        loaded.value
    }

    /// The files themselves, for what the methods above do not cover, such as an index that sessions share.
    /// Name what is read through it with [`set_source`](Self::set_source).
    pub fn files(&self) -> &'a Files {
        self.files
    }

    /// The spans and findings that follow come from the record `number` of `path`; 0 is the file as a
    /// whole. The file is listed among the session's sources.
    pub fn set_source(&mut self, path: &Path, number: u64) {
        let current =
            self.position.source.take().map(|source| source.file).filter(|file| path.as_os_str() == &**file);
        let file = current.unwrap_or_else(|| self.list_source(path));
        self.position.source = Some(Source { file, record: (number > 0).then_some(number) });
    }

    /// Returns whether one more record may be read, and reports a finding if not.
    fn count_record(&mut self) -> bool {
        if self.records_left == 0 {
            self.note_too_many_records();
            return false;
        }
        self.records_left -= 1;
        true
    }

    fn note_too_many_records(&mut self) {
        self.note(FindingCode::LimitExceeded, too_many_records(self.files.limits().session_records));
    }

    fn list_source(&mut self, path: &Path) -> Arc<str> {
        // The strict check is several times faster than the lossy one.
        let path = path.to_str().map_or_else(|| path.to_string_lossy(), Into::into);
        if let Some(&number) = self.source_numbers.get(&*path) {
            return self.sources[number].clone();
        }
        let file = Arc::<str>::from(path);
        self.source_numbers.insert(file.clone(), self.sources.len());
        self.sources.push(file.clone());
        file
    }

    fn absorb(&mut self, path: &Path, damage: FileDamage) {
        self.findings.extend(damage.findings.into_vec());
        for (number, value) in damage.misfits {
            self.set_source(path, number);
            self.keep_misfit(&value);
        }
        self.set_source(path, 0);
    }
}
