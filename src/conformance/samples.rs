//! The author's files, in memory, and the ways to change them.

use std::collections::BTreeMap;
use std::io::{self, Read};
use std::path::{Component, Path, PathBuf};

use serde::de::IgnoredAny;
use serde_json::Value;
use sessum_core::files::{FileError, Files};
use sessum_core::{Reader, SharedAdapter};

use super::Error;

const MOST_BYTES: u64 = 256 << 20;

#[derive(Clone, Default)]
pub(super) struct Samples {
    /// The paths that were named.
    pub(super) roots: Vec<PathBuf>,
    /// Decompressed, and in UTF-8 if they are text.
    pub(super) files: BTreeMap<PathBuf, Vec<u8>>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Shape {
    JsonLines,
    JsonDocument,
    Text,
    Binary,
}

impl Samples {
    /// All the files in a folder; for a file, those of its sessions.
    pub(super) fn load<P: AsRef<Path>>(
        adapters: &[SharedAdapter],
        paths: impl IntoIterator<Item = P>,
    ) -> Result<Self, Error> {
        let unreadable = |path: &Path, source| Error::Unreadable { path: path.to_owned(), source };
        let resolve =
            |path: P| path.as_ref().canonicalize().map_err(|error| unreadable(path.as_ref(), error));
        let roots: Vec<_> = paths.into_iter().map(resolve).collect::<Result<_, _>>()?;
        let named_files = roots.iter().filter(|root| !root.is_dir());
        let histories = Reader::new().adapters(adapters.to_vec()).discover(named_files)?;
        let mut waiting: Vec<_> = roots.iter().chain(histories.files().flatten()).cloned().collect();

        let (disk, mut files, mut left) = (Files::on_disk(), BTreeMap::new(), MOST_BYTES);
        while let Some(path) = waiting.pop() {
            if path.is_dir() {
                let entries = disk.list(&path).map_err(|error| unreadable(&path, error))?;
                let is_passed_over =
                    |path: &Path| path.is_dir() && (path.is_symlink() || path.ends_with(".git"));
                waiting
                    .extend(entries.iter().map(|it| it.path().to_owned()).filter(|it| !is_passed_over(it)));
                continue;
            }
            let mut bytes = Vec::new();
            match disk.stream(&path).and_then(|stream| Ok(stream.take(left + 1).read_to_end(&mut bytes)?)) {
                Ok(length) => left = left.checked_sub(length as u64).ok_or(Error::TooLarge(MOST_BYTES))?,
                Err(FileError::Credentials) => continue,
                Err(error) => return Err(unreadable(&path, io::Error::other(error))),
            }
            files.insert(path, bytes);
        }
        Ok(Self { roots, files })
    }

    /// The same samples, each with its whole path below `folder`.
    pub(super) fn moved_to(&self, folder: &str) -> Self {
        let moved = |path: &PathBuf| -> PathBuf {
            let names = path.components().filter(|it| matches!(it, Component::Normal(_)));
            Path::new(folder).components().chain(names).collect()
        };
        Self {
            roots: self.roots.iter().map(moved).collect(),
            files: self.files.iter().map(|(path, bytes)| (moved(path), bytes.clone())).collect(),
        }
    }

    /// The samples with each of `paths` as `change` leaves its text, and the paths that it changed.
    pub(super) fn changed<'p>(
        &self,
        paths: impl IntoIterator<Item = &'p PathBuf>,
        change: impl Fn(&str, Shape) -> Option<Vec<u8>>,
    ) -> (Self, Vec<&'p PathBuf>) {
        let (mut samples, mut changed) = (self.clone(), Vec::new());
        for path in paths {
            let Some(bytes) = samples.files.get_mut(path) else { continue };
            let (shape, Ok(text)) = (Shape::of(path, bytes), str::from_utf8(bytes)) else { continue };
            if let Some(new) = (shape != Shape::Binary).then(|| change(text, shape)).flatten() {
                *bytes = new;
                changed.push(path);
            }
        }
        (samples, changed)
    }
}

impl Shape {
    fn of(path: &Path, bytes: &[u8]) -> Self {
        let Some(text) = str::from_utf8(bytes).ok().filter(|text| !text.contains('\0')) else {
            return Self::Binary;
        };
        let is_json = |text: &str| {
            let values = || serde_json::Deserializer::from_str(text).into_iter::<IgnoredAny>();
            text.trim_start().starts_with(['{', '[']) && values().all(|value| value.is_ok())
        };
        let lines: Vec<_> = text.lines().filter(|line| !line.trim().is_empty()).collect();
        let is_named_so = path.file_name().is_some_and(|name| name.to_string_lossy().contains(".jsonl"));
        match is_json(text) {
            true if (lines.len() > 1 || is_named_so) && lines.iter().all(|line| is_json(line)) => {
                Self::JsonLines
            }
            true => Self::JsonDocument,
            false => Self::Text,
        }
    }

    pub(super) fn is_json(self) -> bool {
        matches!(self, Self::JsonLines | Self::JsonDocument)
    }
}

/// The file as it was when it had `keep(n)` of its `n` records: lines, or elements of its largest list.
pub(super) fn earlier(text: &str, shape: Shape, keep: fn(usize) -> usize) -> Option<Vec<u8>> {
    if shape != Shape::JsonDocument {
        let lines: Vec<_> = text.trim_end().split_inclusive('\n').collect();
        return Some(lines.iter().take(keep(lines.len())).flat_map(|line| line.bytes()).collect());
    }
    let mut document: Value = serde_json::from_str(text).ok()?;
    let records = match &mut document {
        Value::Object(members) => {
            members.values_mut().filter(|it| it.is_array()).max_by_key(|it| it.to_string().len())?
        }
        other => other,
    };
    let records = records.as_array_mut()?;
    records.truncate(keep(records.len()));
    serde_json::to_vec_pretty(&document).ok()
}
