//! What a writer owes, and how it becomes known.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};

use sessum_archive::Request;
use sessum_core::files::url_scheme;
use sessum_core::model::Session;
use sessum_core::stages::replaces_forgotten;
use sessum_core::{Histories, Report};

use crate::output::Compression;
use crate::{ChatOptions, Table, Verifier};

/// A way to write sessions.
///
/// A format drives [`Histories::process`] itself, so it chooses what is encoded in parallel and what is
/// written in order, and whether its target is a stream, a folder or a database. It should find out that
/// it cannot write before it reads, and must leave earlier output whole if it fails or finds nothing.
/// [`Output`](crate::Output) does both for a single file.
pub trait Format: Send + Sync {
    /// The name that `--to` takes.
    fn name(&self) -> &str;

    /// One line for the help.
    fn description(&self) -> &str;

    /// The extensions, without a dot, by which an output's name chooses this format.
    fn extensions(&self) -> &[&str] {
        &[]
    }

    /// Whether its target may be a [URL](Target::url).
    fn sends_to_url(&self) -> bool {
        false
    }

    /// Whether it can write just the [table](Options::table) that its target names.
    fn takes_table(&self) -> bool {
        false
    }

    /// Whether it brings `target` up to date, and does not replace it. Only then is it worth doing again and again.
    fn is_incremental(&self, _target: &Target) -> bool {
        false
    }

    /// The file that an export of `session` alone would write.
    ///
    /// # Errors
    /// If the format has no single file for a session, as a database has not, or cannot hold this one.
    fn encode(&self, _session: &Session, _options: &Options) -> Result<Encoded, Error> {
        Err(Error::Unsuitable(format!("{} has no single file for one session: export it", self.name())))
    }

    /// Reads `histories` and writes them to `target`.
    ///
    /// # Errors
    /// If the target cannot be written, or the run is cancelled.
    fn export(&self, histories: Histories, target: &Target) -> Result<Exported, Error>;

    /// What `sessum validate` checks in one file beyond the schema that has this format's name.
    fn verifier(&self) -> Option<Verifier> {
        None
    }
}

/// What a format is to write, wherever it goes.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// Only this table, in one file or stream, for a format that [takes one](Format::takes_table).
    pub table: Option<Table>,
    /// Whether content was asked for in so many words. A format for telemetry leaves it out otherwise.
    pub wants_content: bool,
    /// What the format `chat` writes.
    pub chat: ChatOptions,
}

/// One session in a format.
#[derive(Debug)]
#[non_exhaustive]
pub struct Encoded {
    /// A whole file of the format. There are none if it can hold nothing of the session.
    pub bytes: Vec<u8>,
    /// As [`Exported::losses`].
    pub losses: BTreeMap<String, u64>,
}

impl From<Vec<u8>> for Encoded {
    fn from(bytes: Vec<u8>) -> Self {
        Self { bytes, losses: BTreeMap::new() }
    }
}

/// Where an export goes.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Target {
    /// A file, a folder or a [URL](Self::url); standard output if it is `None`.
    pub path: Option<PathBuf>,
    /// What is written there.
    pub options: Options,
    /// Whether the run may expose more than a destination was made to hold, destroy content there, and relabel its
    /// sessions. Otherwise a destination keeps its own privacy, and refuses a run that names another.
    pub remake: bool,
    /// Told what a person who waits would want to know, such as that a server is being tried again.
    pub on_notice: Option<fn(&str)>,
}

impl Target {
    /// The file or folder at `path`.
    pub fn at(path: impl Into<PathBuf>) -> Self {
        Self { path: Some(path.into()), ..Self::default() }
    }

    pub(crate) fn request(&self) -> Request {
        Request { remake: self.remake, names_content: self.options.wants_content, on_notice: self.on_notice }
    }

    /// The path, if it is an `http` or `https` URL. It can hold a password, so keep it out of messages.
    pub fn url(&self) -> Option<&str> {
        as_url(self.path.as_deref()?)
    }

    /// The file or folder, or `None` for standard output. A format that writes to the disk asks this first.
    ///
    /// # Errors
    /// If the path is a URL of any scheme, which the system would take for a folder such as `s3:`.
    pub fn local_path(&self) -> Result<Option<&Path>, Error> {
        let path = self.path.as_deref();
        let Some(scheme) = path.and_then(url_scheme) else { return Ok(path) };
        let advice = match scheme.split('+').next().unwrap_or_default() {
            "file" | "sqlite" => "Name the path itself",
            "postgres" | "postgresql" => "Load it with `sessum convert --to postgres | psql URL`",
            "http" | "https" | "grpc" | "grpcs" => {
                "Traces are sent only to http:// and https:// URLs, by `convert --to otlp`; all else goes to a file or folder"
            }
            _ => "Write to a file or folder on this machine, and then upload or load that",
        };
        Err(Error::Unsuitable(format!("cannot write to a URL ({scheme}://). {advice}")))
    }
}

fn as_url(path: &Path) -> Option<&str> {
    let text = path.to_str()?;
    let (scheme, _) = text.split_once("://")?;
    (scheme.eq_ignore_ascii_case("http") || scheme.eq_ignore_ascii_case("https")).then_some(text)
}

/// The outcome of an export.
#[derive(Debug)]
#[non_exhaustive]
pub struct Exported {
    /// What was read.
    pub report: Report,
    /// What the format cannot hold, each described by a plural noun, with how many were left out.
    pub losses: BTreeMap<String, u64>,
    /// The flags that the destination was made with and supplied itself, since the run did not name them.
    pub remembered: Vec<String>,
    /// Whether the destination was left as it was, since the run had nothing to put there.
    pub is_spared: bool,
}

impl From<Report> for Exported {
    fn from(report: Report) -> Self {
        let is_spared = report.found_nothing() && !replaces_forgotten(&report);
        Self { is_spared, report, losses: BTreeMap::new(), remembered: Vec::new() }
    }
}

/// Why an export stopped.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The system refused. If the cause is [`io::ErrorKind::BrokenPipe`], the reader has had enough.
    #[error("cannot write {target}")]
    Write {
        /// The path, or `standard output`.
        target: String,
        /// What the system said.
        source: io::Error,
    },
    /// A server could not be reached, or did not take everything. What it took before stays there.
    #[error("cannot send to {target}: {cause}. Spans delivered: {delivered}")]
    #[non_exhaustive]
    Send {
        /// The URL, without its password or query.
        target: String,
        /// What went wrong.
        cause: String,
        /// The spans that the server acknowledged.
        delivered: u64,
    },
    /// The format cannot be written to such a target; the text says why.
    #[error("{0}")]
    Unsuitable(String),
    /// A session cannot be put into the format.
    #[error("cannot encode a session")]
    Encode(#[source] io::Error),
    /// The run was [cancelled](sessum_core::Cancellation). No file or archive was replaced by a part of it.
    #[error("the run was cancelled")]
    Cancelled,
}

/// What a cancelled run has read must not pass for all.
pub(crate) fn refuse_cancelled(report: &Report) -> Result<(), Error> {
    if report.is_cancelled { Err(Error::Cancelled) } else { Ok(()) }
}

/// An entry in the registry of formats: `inventory::submit!(FormatRegistration::new(&MyFormat));`.
pub struct FormatRegistration(&'static dyn Format);

impl FormatRegistration {
    /// The entry for `format`.
    pub const fn new(format: &'static dyn Format) -> Self {
        Self(format)
    }
}

inventory::collect!(FormatRegistration);

/// Every format that is linked into the program, by name.
pub fn formats() -> Vec<&'static dyn Format> {
    let mut formats: Vec<_> = inventory::iter::<FormatRegistration>().map(|entry| entry.0).collect();
    formats.sort_by_key(|format| format.name());
    formats
}

/// The format of this [name](Format::name).
pub fn format_named(name: &str) -> Option<&'static dyn Format> {
    formats().into_iter().find(|format| format.name() == name)
}

/// The format that the extension of `path` chooses, looking past `.gz` and `.zst`. A path without an
/// extension gets JSON Lines, and an `http` or `https` URL gets OTLP.
pub fn format_for(path: &Path) -> Option<&'static dyn Format> {
    if as_url(path).is_some() {
        return format_named("otlp");
    }
    let plain = if Compression::of(path) == Compression::None { path } else { Path::new(path.file_stem()?) };
    let extension = plain.extension().unwrap_or("jsonl".as_ref());
    formats()
        .into_iter()
        .find(|format| format.extensions().iter().any(|known| extension.eq_ignore_ascii_case(known)))
}
