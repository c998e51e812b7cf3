//! Going once through a backup's members.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufReader, Cursor, Read, Seek, Write};
use std::path::{Component, Path, PathBuf};
use std::sync::{Arc, Mutex};

use super::{Backup, Place};
use crate::files::limits::Overgrown;
use crate::files::tree::Tree;
use crate::files::{FileError, Files, Stat, decode, is_credential_store};
use crate::model::{Finding, Findings};

/// No system has longer paths, and each of their folders would cost the walk a step.
const LONGEST_NAME: usize = 4096;

const BUFFER_BYTES: usize = 128 << 10;

pub(super) struct Unpacking<'a> {
    files: &'a Files,
    root: &'a Path,
    is_wanted: fn(&Path) -> bool,
    tree: Tree<Place>,
    unpacked: Option<File>,
    length: u64,
    limit: u64,
    buffer: Vec<u8>,
    findings: Findings,
}

/// Why a member was not unpacked to its end.
enum Stop {
    Damaged(io::Error),
    /// Nor can any other be.
    Fatal(io::Error),
}

impl<'a> Unpacking<'a> {
    pub(super) fn new(files: &'a Files, root: &'a Path, stat: Stat, is_wanted: fn(&Path) -> bool) -> Self {
        Self {
            files,
            root,
            is_wanted,
            tree: Tree { files: BTreeMap::new(), modified: stat.modified, version: stat.version },
            unpacked: None,
            length: 0,
            limit: files.limits.growth_of(stat.size),
            buffer: vec![0; BUFFER_BYTES],
            findings: Findings::default(),
        }
    }

    /// What came before the damage that `ended` it is kept.
    pub(super) fn finish(self, ended: io::Result<()>, findings: &mut Vec<Finding>) -> Backup {
        findings.extend(self.findings.into_vec());
        findings.extend(ended.err().map(|error| FileError::from(error).to_finding(self.root)));
        Backup { tree: self.tree, unpacked: self.unpacked.map(|file| Arc::new(Mutex::new(file))) }
    }

    pub(super) fn tar(&mut self) -> io::Result<()> {
        let (stream, is_compressed) = decode::uncompressed(self.files.store.open(self.root)?, self.limit)?;
        let mut tar = tar::Archive::new(BufReader::with_capacity(BUFFER_BYTES, stream));
        for member in tar.entries()? {
            let mut member = member.map_err(without_quotation)?;
            let (kind, size) = (member.header().entry_type(), member.size());
            let Some(path) = self.path_of(&member.path_bytes()) else { continue };
            if kind.is_hard_link() {
                let original = member.link_name_bytes().and_then(|name| self.path_of(&name));
                let original =
                    original.and_then(|it| self.tree.files.get(&it).filter(|_| !is_credential_store(&it)));
                self.tree.files.extend(original.copied().map(|original| (path, original)));
            } else if kind.is_file() && !is_compressed {
                self.tree.files.insert(path, (size, Place::Backup(member.raw_file_position())));
            } else if kind.is_file() || kind.is_gnu_sparse() {
                self.unpack(path, &mut member)
                    .map_err(|(Stop::Damaged(error) | Stop::Fatal(error))| error)?;
            }
        }
        Ok(())
    }

    pub(super) fn zip(&mut self) -> io::Result<()> {
        if self.files.store.is_disk(self.root) {
            return self.unzip(BufReader::new(File::open(self.root)?));
        }
        let mut bytes = Vec::new();
        self.files.store.open(self.root)?.read_to_end(&mut bytes)?;
        self.unzip(Cursor::new(bytes))
    }

    fn unzip(&mut self, file: impl Read + Seek) -> io::Result<()> {
        let mut zip = zip::ZipArchive::new(file).map_err(io::Error::other)?;
        for index in 0..zip.len() {
            let name = zip.name_for_index(index).and_then(Result::ok).unwrap_or_default();
            let Some(path) = self.path_of(name.as_bytes()).filter(|_| !name.ends_with(['/', '\\'])) else {
                continue;
            };
            let unpacked = match zip.by_index(index) {
                Ok(member) if !member.is_file() => Ok(()),
                Ok(mut member) => self.unpack(path.clone(), &mut member),
                Err(error) => Err(Stop::Damaged(io::Error::other(error))),
            };
            match unpacked {
                Ok(()) => {}
                Err(Stop::Damaged(error)) => self.findings.push(FileError::from(error).to_finding(&path)),
                Err(Stop::Fatal(error)) => return Err(error),
            }
        }
        Ok(())
    }

    /// Where a member is to appear, which is below the backup whatever its name says.
    fn path_of(&self, name: &[u8]) -> Option<PathBuf> {
        let name = String::from_utf8_lossy(name).replace('\\', "/");
        let names = Path::new(&name).components().filter(|part| matches!(part, Component::Normal(_)));
        let below: PathBuf = (name.len() <= LONGEST_NAME).then(|| names.collect())?;
        let mut folders = below.parent()?.ancestors();
        folders.all(self.is_wanted).then(|| self.root.join(&below))
    }

    /// A credential store is listed, since it tells adapters whose folder they are in, but stays packed.
    fn unpack(&mut self, path: PathBuf, member: &mut impl Read) -> Result<(), Stop> {
        let start = self.length;
        let copied = if is_credential_store(&path) { Ok(()) } else { self.copy(member) };
        self.tree.files.insert(path, (self.length - start, Place::Unpacked(start)));
        copied
    }

    fn copy(&mut self, member: &mut impl Read) -> Result<(), Stop> {
        let explain =
            |error| io::Error::other(format!("cannot write in the folder for temporary files: {error}"));
        loop {
            let length = member.read(&mut self.buffer).map_err(Stop::Damaged)?;
            if length == 0 {
                return Ok(());
            }
            if self.length + length as u64 > self.limit {
                return Err(Stop::Fatal(io::Error::other(Overgrown(self.limit))));
            }
            let file = match &mut self.unpacked {
                Some(file) => file,
                none => none.insert(tempfile::tempfile().map_err(explain).map_err(Stop::Fatal)?),
            };
            file.write_all(&self.buffer[..length]).map_err(explain).map_err(Stop::Fatal)?;
            self.length += length as u64;
        }
    }
}

/// The crate's messages about a header quote it, and what is no header can be anything.
fn without_quotation(error: io::Error) -> io::Error {
    let is_the_crates = error.kind() == io::ErrorKind::Other && !Overgrown::is_cause_of(&error);
    if is_the_crates { io::Error::other("it is cut short, damaged or no tar file") } else { error }
}
