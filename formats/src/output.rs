//! A stream of bytes that takes the place of a file only when it is complete.

use std::fs;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use flate2::write::GzEncoder;
use sessum_archive::disk::{target_of_file, temporary_in};
use sessum_core::files::Scratch;
use sessum_core::stages::{Staged, replaces_forgotten};
use sessum_core::{Histories, Report};

use crate::format::refuse_cancelled;
use crate::{Error, Exported, Target};

const BUFFER_BYTES: usize = 64 << 10;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Compression {
    None,
    Gzip,
    Zstd,
}

impl Compression {
    pub(crate) fn of(path: &Path) -> Self {
        match path.extension() {
            Some(extension) if extension.eq_ignore_ascii_case("gz") => Self::Gzip,
            Some(extension) if extension.eq_ignore_ascii_case("zst") => Self::Zstd,
            _ => Self::None,
        }
    }
}

/// Standard output, or a file that only its owner can read and that is compressed if its name ends in
/// `.gz` or `.zst`.
///
/// A file is written beside its place and renamed by [`commit`](Self::commit). If the output is dropped
/// before that, what was there stays as it was. A device or a pipe is written directly.
pub struct Output {
    name: String,
    encoder: Encoder,
    /// The temporary file, and the place that it is to take.
    replacement: Option<(Scratch, PathBuf)>,
    is_empty: bool,
}

enum Encoder {
    Plain(BufWriter<fs::File>),
    Gzip(GzEncoder<fs::File>),
    Zstd(zstd::Encoder<'static, fs::File>),
}

impl Output {
    /// Opens `target`.
    ///
    /// # Errors
    /// If it is a folder, is read-only, or lies where no file can be made.
    pub fn create(target: &Target) -> Result<Self, Error> {
        let name = target
            .local_path()?
            .map_or_else(|| "standard output".to_owned(), |path| path.display().to_string());
        let open = || {
            let (file, replacement) =
                target.path.as_deref().map_or_else(|| Ok((standard_output()?, None)), open_path)?;
            let encoder = match target.path.as_deref().map_or(Compression::None, Compression::of) {
                Compression::None => Encoder::Plain(BufWriter::with_capacity(BUFFER_BYTES, file)),
                Compression::Gzip => Encoder::Gzip(GzEncoder::new(file, flate2::Compression::default())),
                Compression::Zstd => {
                    Encoder::Zstd(zstd::Encoder::new(file, zstd::DEFAULT_COMPRESSION_LEVEL)?)
                }
            };
            Ok((encoder, replacement))
        };
        match open() {
            Ok((encoder, replacement)) => Ok(Self { name, encoder, replacement, is_empty: true }),
            Err(source) => Err(Error::Write { target: name, source }),
        }
    }

    /// Adds to `histories` what only the export that this replaces still has. For a format that reads back whole.
    pub(crate) fn carry_over(&self, histories: Histories) -> Result<Histories, Error> {
        let mut run = Staged(histories);
        if let Some((_, place)) = &self.replacement {
            let refusal = |cause| Error::Write { target: self.name.clone(), source: io::Error::other(cause) };
            run.carry_over(place).map_err(refusal)?;
        }
        Ok(run.0)
    }

    /// Appends `bytes`.
    ///
    /// # Errors
    /// If the disk is full, or the pipe is closed.
    pub fn write(&mut self, bytes: &[u8]) -> Result<(), Error> {
        self.write_encoded(Ok(bytes))
    }

    /// Appends what an encoder made.
    ///
    /// # Errors
    /// The encoder's, or as [`write`](Self::write).
    pub fn write_encoded(&mut self, encoded: io::Result<impl AsRef<[u8]>>) -> Result<(), Error> {
        let stream: &mut dyn Write = match &mut self.encoder {
            Encoder::Plain(stream) => stream,
            Encoder::Gzip(stream) => stream,
            Encoder::Zstd(stream) => stream,
        };
        let written = encoded.and_then(|bytes| {
            self.is_empty &= bytes.as_ref().is_empty();
            stream.write_all(bytes.as_ref())
        });
        written.map_err(|source| Error::Write { target: self.name.clone(), source })
    }

    /// Ends the stream, and puts a file in its place.
    ///
    /// # Errors
    /// If the last bytes cannot be stored.
    pub fn commit(self) -> Result<(), Error> {
        let Self { name, encoder, replacement, .. } = self;
        let commit = || {
            let file = match encoder {
                Encoder::Plain(stream) => stream.into_inner()?,
                Encoder::Gzip(stream) => stream.finish()?,
                Encoder::Zstd(stream) => stream.finish()?,
            };
            let Some((temporary, place)) = replacement else { return Ok(()) };
            // Otherwise a crash could keep the rename and lose the bytes.
            file.sync_data()?;
            drop(file);
            fs::rename(temporary.path(), place)
        };
        commit().map_err(|source| Error::Write { target: name, source })
    }

    /// Commits, except that a file is never replaced by one without a session: the likely cause is a wrong path, a
    /// missing mount or a mistyped filter, and the earlier export may be the only copy. Nor does a run that found no
    /// history at all make a file.
    ///
    /// # Errors
    /// As [`commit`](Self::commit), and if the run was cancelled.
    pub fn commit_unless_empty(self, report: Report) -> Result<Exported, Error> {
        refuse_cancelled(&report)?;
        if let Some(failure) = &report.temporary_failure {
            return Err(Error::Write { target: self.name, source: io::Error::other(failure.clone()) });
        }
        let is_spared = self.replacement.as_ref().is_some_and(|(_, place)| {
            let is_empty = self.is_empty || report.sessions() == 0;
            !replaces_forgotten(&report) && (report.found_nothing() || (is_empty && place.exists()))
        });
        if !is_spared {
            self.commit()?;
        }
        Ok(Exported { is_spared, ..report.into() })
    }
}

fn open_path(path: &Path) -> io::Result<(fs::File, Option<(Scratch, PathBuf)>)> {
    let Some(place) = target_of_file(path)? else {
        return Ok((fs::File::options().write(true).open(path)?, None));
    };
    let (file, temporary) = temporary_in(place.parent().unwrap_or(&place))?;
    Ok((file, Some((temporary, place))))
}

/// Without the standard handle's line buffer, which would search every chunk for newlines.
fn standard_output() -> io::Result<fs::File> {
    #[cfg(unix)]
    let handle = std::os::fd::AsFd::as_fd(&io::stdout()).try_clone_to_owned();
    #[cfg(windows)]
    let handle = std::os::windows::io::AsHandle::as_handle(&io::stdout()).try_clone_to_owned();
    handle.map(fs::File::from)
}
