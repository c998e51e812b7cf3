//! Making a backup's members readable.

use std::io;
use std::path::{Path, PathBuf};

use super::Format;
use super::members::{Content, Members};
use crate::files::limits::{Capped, TooLargeUnpacked};
use crate::files::mounts::Storage;
use crate::files::temporary::Keeper;
use crate::files::{FileError, Files, Mount, Stat, is_credential_store};
use crate::model::Findings;

/// Most of a home's bytes are in such files, and no history is.
const BULKY_EXTENSIONS: &[&str] = &[
    "jpg",
    "jpeg",
    "png",
    "gif",
    "heic",
    "webp",
    "tif",
    "tiff",
    "psd",
    "mp3",
    "m4a",
    "wav",
    "flac",
    "mp4",
    "mov",
    "mkv",
    "avi",
    "webm",
    "pdf",
    "iso",
    "dmg",
    "img",
    "vmdk",
    "qcow2",
    "exe",
    "dll",
    "so",
    "dylib",
    "o",
    "a",
    "rlib",
    "rmeta",
    "jar",
    "whl",
    "pyc",
    "safetensors",
    "gguf",
    "onnx",
    "ckpt",
    "pt",
    "pth",
];

struct Unpacking<'a> {
    members: &'a Members<'a>,
    mount: Mount,
    keeper: Keeper<'a>,
    findings: Findings,
}

/// What came before any damage is kept.
pub(super) fn unpack(
    files: &Files,
    root: &Path,
    stat: Stat,
    format: Format,
    is_wanted: fn(&Path) -> bool,
) -> Mount {
    let members = Members { files, root, format, is_wanted, most_bytes: files.limits.growth_of(stat.size) };
    let mut unpacking = Unpacking {
        members: &members,
        mount: Mount::new(stat),
        keeper: files.temporary.keeper(),
        findings: Findings::default(),
    };
    if let Err(error) = members.visit(|path, content| unpacking.add(path, content)) {
        unpacking.findings.push(FileError::from(error).to_finding(root));
    }
    Mount { unpacked: unpacking.keeper.finish(), findings: unpacking.findings.into_vec(), ..unpacking.mount }
}

/// Such a member is listed, since it may tell adapters whose folder they are in.
pub(super) fn stays_packed(path: &Path) -> bool {
    let is_bulky = |it: &std::ffi::OsStr| BULKY_EXTENSIONS.iter().any(|bulky| it.eq_ignore_ascii_case(bulky));
    is_credential_store(path) || path.extension().is_some_and(is_bulky)
}

impl Unpacking<'_> {
    fn add(&mut self, path: PathBuf, content: Content<'_>) -> io::Result<()> {
        match content {
            _ if stays_packed(&path) => self.mount.add(path, Storage::Packed),
            Content::Stored(range) => self.mount.add(path, Storage::Stored([range].into())),
            Content::SameAs(original) => {
                if let Ok((_, storage)) = self.mount.tree.get(&original)
                    && !matches!(storage, Storage::Packed)
                {
                    self.mount.add(path, storage.clone());
                }
            }
            Content::Unreadable(error) => self.findings.push(FileError::from(error).to_finding(&path)),
            Content::Stream(stream) => {
                let start = self.keeper.len();
                let added = self.keeper.add(Capped::after(start, stream, self.members.most_bytes));
                let range = start..self.keeper.len();
                self.mount.add(path.clone(), Storage::Unpacked([range].into()));
                match added {
                    Err(error) if self.costs_one_member(&error) => {
                        self.findings.push(FileError::from(error).to_finding(&path));
                    }
                    added => return added,
                }
            }
        }
        Ok(())
    }

    fn costs_one_member(&self, error: &io::Error) -> bool {
        self.members.format == Format::Zip
            && !TooLargeUnpacked::is_cause_of(error)
            && self.members.files.temporary_failure().is_none()
    }
}
