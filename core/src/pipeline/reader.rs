//! The options of a run, and its first phase.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::identity::Owners;
use super::kept::Archive;
use super::plan::Plan;
use super::{Filter, Forgotten, Histories, Identity, Location};
use crate::adapter::{SharedAdapter, Unread, UnreadHistory, adapters};
use crate::cancellation::Cancellation;
use crate::detail::Detail;
use crate::discovery::Environment;
use crate::files::{Files, url_scheme};
use crate::model::{ContentLevel, Finding, FindingCode};
use crate::pricing::Prices;
use crate::privacy::Privacy;
use crate::walk::{Roster, Walk, pruning};

/// Why a run could not start. Nothing that is in a history is such a reason.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A path that was named cannot be reached.
    #[error("cannot read {}", path.display())]
    Path {
        /// The path, as it was named.
        path: PathBuf,
        /// What the system said.
        source: io::Error,
    },
    /// A path that was named is a URL, of this scheme.
    #[error(
        "cannot read a URL ({0}://). Name a file or folder on this machine: download or mount it if need be"
    )]
    Url(String),
    /// No session's id begins with [`Filter::sessions`].
    #[error("no session has an id that begins with `{0}`")]
    NoSuchSession(String),
    /// The ids of several sessions begin with [`Filter::sessions`].
    #[error("{count} sessions have an id that begins with `{prefix}`, such as {}", examples.join(", "))]
    AmbiguousSession {
        /// What was asked for.
        prefix: String,
        /// How many sessions it fits.
        count: usize,
        /// A few of them, each with both its ids.
        examples: Vec<String>,
    },
    /// The folder for temporary files had no room for a backup or a compressed file, or cannot be written.
    #[error("{0}")]
    Temporary(String),
    /// The archive that was to take part is damaged, or is none. Without it, totals could be too low.
    #[error("cannot read the archive {}", path.display())]
    Archive {
        /// Its file.
        path: PathBuf,
        /// What is wrong with it.
        source: Box<dyn std::error::Error + Send + Sync>,
    },
    /// The run was [cancelled](Cancellation) while it searched.
    #[error("the run was cancelled")]
    Cancelled,
    /// The system refused to start threads.
    #[error("cannot start threads")]
    Threads(#[source] io::Error),
}

/// Finds histories with the registered adapters, to be read in parallel.
///
/// ```no_run
/// let histories = sessum_core::Reader::new().discover(["backups/"])?;
/// let report = histories.for_each(|session| println!("{}: {} calls", session.id, session.summary.llm_calls));
/// println!("{} sessions", report.sessions());
/// # Ok::<(), sessum_core::Error>(())
/// ```
#[derive(Clone)]
pub struct Reader {
    pub(super) adapters: Vec<SharedAdapter>,
    pub(super) files: Files,
    pub(super) environment: Environment,
    pub(super) detail: Detail,
    /// Whether the histories are this machine's own, so that their working directories are here.
    pub(super) asks_checkouts: bool,
    pub(super) filter: Filter,
    pub(super) prices: Prices,
    pub(super) privacy: Privacy,
    identity: Identity,
    pub(super) jobs: NonZeroUsize,
    output: Option<PathBuf>,
    ignored: Option<PathBuf>,
    further_paths: Vec<PathBuf>,
    pub(super) cancellation: Cancellation,
    pub(super) archive: Option<Arc<dyn Archive>>,
}

impl Default for Reader {
    fn default() -> Self {
        Self::new()
    }
}

impl Reader {
    /// Reads from the disk with every registered adapter, keeps all content, and uses every processor.
    pub fn new() -> Self {
        Self {
            adapters: adapters().into_iter().map(Into::into).collect(),
            files: Files::on_disk(),
            environment: Environment::current(),
            detail: Detail::default(),
            asks_checkouts: false,
            filter: Filter::default(),
            prices: Prices::built_in(),
            privacy: Privacy::default(),
            identity: Identity::default(),
            jobs: std::thread::available_parallelism().unwrap_or(NonZeroUsize::MIN),
            output: None,
            ignored: None,
            further_paths: Vec::new(),
            cancellation: Cancellation::new(),
            archive: None,
        }
    }

    /// Uses these adapters in place of the registered ones. Of several with an equal claim to a file, the first
    /// is asked first.
    #[must_use]
    pub fn adapters(self, adapters: impl IntoIterator<Item: Into<SharedAdapter>>) -> Self {
        Self { adapters: adapters.into_iter().map(Into::into).collect(), ..self }
    }

    /// Reads these files: from memory, or under other limits.
    #[must_use]
    pub fn files(self, files: Files) -> Self {
        Self { files, ..self }
    }

    /// Takes default locations from this environment in place of the process's.
    #[must_use]
    pub fn environment(self, environment: Environment) -> Self {
        Self { environment, ..self }
    }

    /// Keeps this much of each session.
    #[must_use]
    pub fn detail(self, detail: Detail) -> Self {
        Self { detail, ..self }
    }

    /// Hands over only these sessions.
    #[must_use]
    pub fn filter(self, filter: Filter) -> Self {
        Self { filter, ..self }
    }

    /// Prices calls with these prices in place of the built-in ones.
    #[must_use]
    pub fn prices(self, prices: Prices) -> Self {
        Self { prices, ..self }
    }

    /// Takes this out of every session, request and finding before it is handed over.
    #[must_use]
    pub fn privacy(self, privacy: Privacy) -> Self {
        Self { privacy, ..self }
    }

    /// Labels sessions with their organisation and person.
    #[must_use]
    pub fn identity(self, identity: Identity) -> Self {
        Self { identity, ..self }
    }

    /// Reads with this many threads. The result is the same for any number.
    #[must_use]
    pub fn jobs(self, jobs: NonZeroUsize) -> Self {
        Self { jobs, ..self }
    }

    /// The run will write to this file or folder. An earlier export there is not an input, unless it is among the
    /// paths named.
    #[must_use]
    pub fn writing_to(self, output: impl Into<PathBuf>) -> Self {
        Self { output: Some(output.into()), ..self }
    }

    /// Has [`discover_default`](Self::discover_default) search these too. One that is out of reach, as on a disk
    /// that is not plugged in, is passed over with a finding.
    #[must_use]
    pub fn further_paths(self, paths: impl IntoIterator<Item: Into<PathBuf>>) -> Self {
        Self { further_paths: paths.into_iter().map(Into::into).collect(), ..self }
    }

    /// Stops when this is cancelled: the search with [`Error::Cancelled`], and the reading with a report that
    /// [says so](super::Report::is_cancelled).
    #[must_use]
    pub fn cancellation(self, cancellation: Cancellation) -> Self {
        Self { cancellation, ..self }
    }

    /// Passes over `file`, unless it is itself one of the paths. Programs use `PersonalArchive`.
    #[doc(hidden)]
    #[must_use]
    pub fn ignoring(self, file: impl Into<PathBuf>) -> Self {
        Self { ignored: Some(file.into()), ..self }
    }

    /// Has `archive` take part, unless the run [writes](Self::writing_to) to that. Programs use `PersonalArchive`.
    #[doc(hidden)]
    #[must_use]
    pub fn archive(self, archive: Arc<dyn Archive>) -> Self {
        Self { archive: Some(archive), ..self }
    }

    /// Finds the sessions in `paths`, each of which is anything from many people's homes to one file, or a zip
    /// or tar file of those.
    ///
    /// # Errors
    /// If a path does not exist, or is a folder that cannot be listed, or if [`Filter::sessions`] does not
    /// name exactly one session.
    pub fn discover<P: AsRef<Path>>(self, paths: impl IntoIterator<Item = P>) -> Result<Histories, Error> {
        let (mut locations, mut roots) = (Vec::new(), BTreeMap::new());
        for named in paths {
            let path = named.as_ref().to_owned();
            if let Some(scheme) = url_scheme(&path) {
                return Err(Error::Url(scheme));
            }
            let resolved =
                self.files.reach(&path).map_err(|source| Error::Path { path: path.clone(), source })?;
            roots.insert(resolved.clone(), path.clone());
            locations.push(Location::new(None, path, vec![resolved]));
        }
        self.search(locations, &roots, &[])
    }

    /// Finds the sessions where each harness writes them on this system. For one that records no remote, the
    /// checkout at its working directory is asked for its repository.
    ///
    /// # Errors
    /// If threads cannot be started, or [`Filter::sessions`] does not name exactly one session.
    pub fn discover_default(self) -> Result<Histories, Error> {
        let (mut locations, mut roots) = (Vec::new(), BTreeMap::new());
        let projects = self.current_project();
        for adapter in &self.adapters {
            let mut patterns = self.environment.locations_of(|environment| {
                [adapter.default_locations(environment), adapter.listed_locations(environment, &self.files)]
                    .concat()
            });
            for path in adapter.declaration().map_or(&[][..], |harness| harness.in_projects) {
                patterns.extend(projects.iter().map(|project| project.join(path)));
            }
            for pattern in patterns {
                let mut all_resolved = Vec::new();
                for path in self.files.matching(Path::new(""), &pattern) {
                    if let Ok(resolved) = self.files.resolve(&path) {
                        all_resolved.push(resolved.clone());
                        roots.entry(resolved).or_insert(path);
                    }
                }
                locations.push(Location::new(Some(adapter.harness()), pattern, all_resolved));
            }
        }
        let mut out_of_reach = Vec::new();
        for path in &self.further_paths {
            let resolved = self.files.reach(path);
            match &resolved {
                Ok(resolved) => {
                    roots.entry(resolved.clone()).or_insert_with(|| path.clone());
                }
                Err(error) => {
                    out_of_reach.push(Finding::new(FindingCode::PassedOver, error.to_string()).in_file(path))
                }
            }
            locations.push(Location::further(path.clone(), resolved.ok()));
        }
        let unread = Unread::in_default_places(&self.environment, &self.files);
        let mut histories = Self { asks_checkouts: true, ..self }.search(locations, &roots, &unread)?;
        for finding in out_of_reach {
            histories.report.add_sessionless(finding, None);
        }
        Ok(histories)
    }

    /// The current folder, and the top of the checkout that it is in.
    fn current_project(&self) -> BTreeSet<&Path> {
        let Some(current) = self.environment.current_folder() else { return BTreeSet::new() };
        let top = current.ancestors().find(|folder| self.files.stat(&folder.join(".git")).is_ok());
        [current].into_iter().chain(top).collect()
    }

    pub(super) fn roster(&self) -> Roster<'_> {
        Roster::new(self.adapters.iter().map(|adapter| &**adapter), &self.environment, &self.files)
    }

    /// `roots` and `unread` are those of the [`Walk`].
    fn search(
        mut self,
        locations: Vec<Location>,
        roots: &BTreeMap<PathBuf, PathBuf>,
        unread: &[UnreadHistory],
    ) -> Result<Histories, Error> {
        if self.privacy.content == Some(ContentLevel::None) {
            self.detail = self.detail.min(Detail::Outline);
        }
        self.detail = self.detail.max(self.filter.detail());
        let mut findings;
        (self.files, findings) =
            self.files.for_new_run().with_backups(roots.keys(), pruning::is_worth_entering);
        let owners = Owners::new(self.identity.clone(), &self.files).map_err(|source| Error::Path {
            path: self.identity.homes.clone().unwrap_or_default(),
            source,
        })?;
        let pool = rayon::ThreadPoolBuilder::new().num_threads(self.jobs.get()).build();
        let pool = pool.map_err(|error| Error::Threads(io::Error::other(error)))?;
        let output = self.output.as_ref().and_then(|output| self.files.resolve(output).ok());
        let is_output = |path: &Path| output.is_some() && self.files.resolve(path).ok() == output;
        let archive = self.archive.clone().filter(|archive| !is_output(archive.path()));
        let output = output.as_deref().filter(|output| !roots.contains_key(*output));
        let ignored = self.ignored.as_ref().and_then(|ignored| self.files.resolve(ignored).ok());
        let ignored = ignored.filter(|ignored| !roots.contains_key(ignored));

        let walk = Walk {
            files: &self.files,
            environment: &self.environment,
            roster: &self.roster(),
            roots,
            output,
            ignored: ignored.as_deref(),
            homes: owners.identity.homes.as_deref(),
            unread,
            is_sample: false,
            cancellation: &self.cancellation,
        };
        let (files, mut harvest) = pool.install(|| walk.run());
        if self.cancellation.is_cancelled() {
            return Err(Error::Cancelled);
        }
        self.files = files;
        if let Some(failure) = self.files.temporary_failure() {
            return Err(Error::Temporary(failure.to_owned()));
        }
        let mut forgotten = Forgotten::default();
        for grave in harvest.candidates.extract_if(.., |candidate| candidate.tombstone().is_some()) {
            forgotten.add(grave.id(), grave.tombstone().cloned().unwrap_or_default());
        }
        let named = if archive.is_some() { std::mem::take(&mut self.filter.sessions) } else { Vec::new() };
        self.filter.resolve_sessions(harvest.candidates.iter())?;
        let plan = Plan::new(harvest.candidates, forgotten, &self.filter);
        findings.extend(harvest.findings);
        let mut histories = Histories::new(self, owners, pool, plan, locations, harvest.links, findings);
        histories.report.unread = harvest.unread;
        match archive {
            Some(archive) => histories.joined(&*archive, named),
            None => Ok(histories),
        }
    }
}
