//! The two things that the walk shows an adapter: a folder's listing, and the head of a loose file.

use std::path::Path;

use serde::de::DeserializeOwned;

use super::{Candidate, Environment};
use crate::files::{Entry, Files, SQLITE_OPENING, is_credential_store};
use crate::json::Record;
use crate::model::{Finding, FindingCode, Findings};
use crate::text::Text;

/// A folder that the walk has reached.
pub struct Folder<'a> {
    pub(crate) path: &'a Path,
    pub(crate) entries: &'a [Entry],
    pub(crate) files: &'a Files,
    pub(crate) environment: &'a Environment,
    /// For each entry, whether the walk is to leave it alone.
    pub(crate) claimed: &'a mut [bool],
    /// For each entry, whether it is past being offered to adapters.
    pub(crate) closed: &'a mut [bool],
    pub(crate) candidates: Vec<Candidate>,
    pub(crate) findings: Vec<Finding>,
}

impl<'a> Folder<'a> {
    /// Its absolute path, without links.
    pub fn path(&self) -> &'a Path {
        self.path
    }

    /// Its name; empty if that is not UTF-8.
    pub fn name(&self) -> &'a str {
        self.path.file_name().and_then(|name| name.to_str()).unwrap_or_default()
    }

    /// Its files and folders, by name.
    pub fn entries(&self) -> &'a [Entry] {
        self.entries
    }

    /// The file `name`, or else a compressed form of it.
    pub fn file(&self, name: &str) -> Option<&'a Path> {
        self.entries.iter().find(|entry| !entry.is_folder() && entry.name() == name).map(Entry::path)
    }

    /// The folder `name`.
    pub fn folder(&self, name: &str) -> Option<&'a Path> {
        self.entries.iter().find(|entry| entry.is_folder() && entry.name() == name).map(Entry::path)
    }

    /// Access to the files, for a look at their heads.
    pub fn files(&self) -> &'a Files {
        self.files
    }

    /// The system and its variables.
    pub fn environment(&self) -> &'a Environment {
        self.environment
    }

    /// The files that no adapter has claimed so far, without those named like credential stores.
    pub fn unclaimed_files(&self) -> Vec<&'a Entry> {
        let unclaimed = self.entries.iter().zip(&*self.claimed).filter(|(_, claimed)| !**claimed);
        unclaimed
            .map(|(entry, _)| entry)
            .filter(|it| !it.is_folder() && !is_credential_store(it.path()))
            .collect()
    }

    /// Reports a session. Its files in this folder are claimed.
    pub fn found(&mut self, candidate: Candidate) {
        for file in candidate.files() {
            if let Ok(index) =
                self.entries.binary_search_by(|entry| entry.path().as_os_str().cmp(file.as_os_str()))
            {
                self.claimed[index] = true;
            }
        }
        self.candidates.push(candidate);
    }

    /// Keeps the walk from opening the files and entering the folders that `is_claimed` picks: a session's
    /// own, and those beside a harness's histories that may hold credentials.
    pub fn claim(&mut self, is_claimed: impl Fn(&Entry) -> bool) {
        for (claimed, entry) in self.claimed.iter_mut().zip(self.entries) {
            *claimed |= is_claimed(entry);
        }
    }

    /// As [`claim`](Self::claim), for files that the walk must not open even if the user names them.
    pub fn keep_closed(&mut self, is_closed: impl Fn(&Entry) -> bool) {
        for (index, _) in self.entries.iter().enumerate().filter(|(_, entry)| is_closed(entry)) {
            self.claimed[index] = true;
            self.closed[index] = true;
        }
    }

    /// Keeps the files closed that `is_encrypted` picks, and counts them in a finding. `harness` is a name for people.
    pub fn pass_over_encrypted(&mut self, harness: &str, is_encrypted: impl Fn(&Entry) -> bool) {
        let count = self.entries.iter().filter(|entry| is_encrypted(entry)).count() as u64;
        if count > 0 {
            let message = format!("{harness} encrypts its history, so that is not read");
            let finding = Finding::new(FindingCode::PassedOver, message).in_file(self.path);
            self.add_finding(Finding { count, ..finding });
            self.keep_closed(is_encrypted);
        }
    }

    /// Reports a finding that belongs to no session, such as a store that cannot be opened.
    pub fn add_finding(&mut self, finding: Finding) {
        self.findings.push(finding);
    }
}

/// The sessions of one file.
#[derive(Default)]
pub struct Collection {
    pub(crate) candidates: Vec<Candidate>,
    pub(crate) findings: Findings,
}

impl Collection {
    /// Reports a session.
    pub fn found(&mut self, mut candidate: Candidate) {
        candidate.set_place_in_file(self.candidates.len());
        self.candidates.push(candidate);
    }

    /// Reports a finding that belongs to no session, such as a record that cannot be read.
    pub fn add_finding(&mut self, finding: Finding) {
        self.findings.push(finding);
    }

    /// The [rows](Files::rows) of a query on the database `file`. What cannot be read is reported.
    pub fn rows<T: DeserializeOwned>(&mut self, file: &FileHead<'_>, sql: &str) -> Vec<Record<T>> {
        let rows = file.files.rows(file.path(), sql, &[]);
        for finding in rows.findings() {
            self.add_finding(finding.clone());
        }
        rows.value.unwrap_or_default()
    }
}

impl FromIterator<Candidate> for Collection {
    fn from_iter<I: IntoIterator<Item = Candidate>>(candidates: I) -> Self {
        let mut collection = Self::default();
        for candidate in candidates {
            collection.found(candidate);
        }
        collection
    }
}

/// The first kilobytes of a file.
pub struct FileHead<'a> {
    pub(crate) entry: &'a Entry,
    pub(crate) text: Text,
    pub(crate) files: &'a Files,
    /// Whether it lies where the harness that is being asked keeps its sessions.
    pub(crate) is_in_place: bool,
}

impl<'a> FileHead<'a> {
    /// The file's path.
    pub fn path(&self) -> &'a Path {
        self.entry.path()
    }

    /// The file's name, without the ending of a compression.
    pub fn name(&self) -> &'a str {
        self.entry.name()
    }

    /// A file of lines may be empty, or have lost its beginning.
    pub(crate) fn may_be_json(&self) -> bool {
        self.name().ends_with(".jsonl")
            || self.text.as_str().trim_start_matches([' ', '\t', '\r', '\n', '\0']).starts_with(['{', '['])
    }

    /// The head as it is, for a file that is not JSON. It may end anywhere.
    pub fn text(&self) -> std::borrow::Cow<'_, str> {
        self.text.as_str()
    }

    /// Whether the head has `text` in it: the cheap test to make before parsing.
    pub fn contains(&self, text: &str) -> bool {
        memchr::memmem::find(self.text.as_str().as_bytes(), text.as_bytes()).is_some()
    }

    /// Whether it begins as a SQLite database does.
    pub fn is_database(&self) -> bool {
        self.text.starts_with(SQLITE_OPENING)
    }

    /// What `scan` finds, if the file is a SQLite database with all of `columns`, each a table and a column of it.
    ///
    /// One that cannot be opened is taken and reported if it lies where the harness keeps its sessions, or its head
    /// has all those names.
    pub fn scan_database(
        &self,
        columns: &[(&str, &str)],
        scan: impl FnOnce(&mut Collection),
    ) -> Option<Collection> {
        if !self.is_database() {
            return None;
        }
        let (path, mut collection) = (self.path(), Collection::default());
        let is_there = |&(table, column): &(&str, &str)| self.files.has_column(path, table, column);
        let is_named = |&(table, column): &(&str, &str)| self.contains(table) && self.contains(column);
        match &*self.files.shared_database(path) {
            Ok(_) if columns.iter().all(is_there) => scan(&mut collection),
            Err(error) if self.is_in_place || columns.iter().all(is_named) => {
                collection.add_finding(error.to_finding(path));
            }
            _ => return None,
        }
        Some(collection)
    }

    /// The first value, with the members and [`Records`](crate::json::Records) that end within the head.
    pub fn parse<T: DeserializeOwned>(&self) -> Option<T> {
        self.text.parse_start()
    }

    /// As [`parse`](Self::parse), for a file of lines, whose records a formatter may have made an array.
    pub fn first_record<T: DeserializeOwned>(&self) -> Option<T> {
        self.text.trim().strip_prefix("[").as_ref().unwrap_or(&self.text).parse_start()
    }

    /// Access to the files, for reading on where the head is promising but not enough.
    pub fn files(&self) -> &'a Files {
        self.files
    }
}
