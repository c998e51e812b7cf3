//! The second phase of a run: reading what was found.

use std::collections::{BTreeMap, BTreeSet};
use std::convert::Infallible;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rayon::ThreadPool;

use super::identity::Owners;
use super::index::Sketched;
use super::kept::Kept;
use super::plan::{Plan, Unit};
use super::report::{Digest, LocationIndex};
use super::schedule::{self, Steps};
use super::work::Work;
use super::{Location, Reader, Report, Shard};
use crate::adapter::SharedAdapter;
use crate::detail::Detail;
use crate::discovery::{Candidate, Environment};
use crate::model::{Finding, Session, SessionId, Span, SpanKind, Timestamp};
use crate::pricing::Prices;
use crate::request::{Rebuilder, Rules};
use crate::summary::summarise_keeping_costs;
use crate::tombstone::Tombstone;

/// The sessions that a [`Reader`] found, ready to be read once.
///
/// They come in the order of their paths, except that linked sessions come together, the oldest first. The
/// order, like everything else, does not depend on the number of threads or the order of the paths named.
pub struct Histories {
    pub(super) run: Run,
    pub(super) pool: ThreadPool,
    pub(super) report: Report,
    /// The caller wants nothing from before this.
    pub(super) since: Option<Timestamp>,
    /// Whether it still wants the whole of a session that has something later.
    pub(super) wants_old_spans: bool,
    pub(super) progress: Box<dyn FnMut(u64) + Send>,
}

/// What the threads share.
pub(super) struct Run {
    pub(super) reader: Reader,
    pub(super) owners: Owners,
    pub(super) plan: Plan,
    pub(super) locations: LocationIndex,
    pub(super) kept: Option<Arc<dyn Kept>>,
    /// If an index is to answer for them.
    pub(super) sketched: Option<Sketched>,
}

/// What the calling thread keeps.
pub(super) struct Delivery {
    pool: ThreadPool,
    report: Report,
    progress: Box<dyn FnMut(u64) + Send>,
}

impl Histories {
    pub(super) fn new(
        reader: Reader,
        owners: Owners,
        pool: ThreadPool,
        plan: Plan,
        locations: Vec<Location>,
        links: BTreeMap<PathBuf, PathBuf>,
        findings: Vec<Finding>,
    ) -> Self {
        let run = Run {
            reader,
            owners,
            plan,
            locations: LocationIndex::new(&locations, links),
            kept: None,
            sketched: None,
        };
        let mut report = Report::new(locations, findings, run.reader.filter.shard);
        report.replaces_forgotten =
            run.plan.units.is_empty() && run.plan.eraser.forgotten.0.values().any(Tombstone::is_erasure);
        Self {
            since: run.reader.filter.since,
            wants_old_spans: true,
            run,
            pool,
            report,
            progress: Box::new(drop),
        }
    }

    pub(super) fn split(self) -> (Run, Delivery) {
        let Self { run, pool, report, progress, .. } = self;
        (run, Delivery { pool, report, progress })
    }

    /// How many threads will read.
    pub fn jobs(&self) -> NonZeroUsize {
        self.run.reader.jobs
    }

    /// How many bytes there are to read.
    pub fn bytes(&self) -> u64 {
        self.run.plan.units.iter().map(|unit| unit.bytes()).sum()
    }

    /// The prices that the calls will be given.
    pub fn prices(&self) -> &Prices {
        &self.run.reader.prices
    }

    /// Whether `path` is a file of a session that was found, and so must not be written to.
    pub fn has_source(&self, path: &Path) -> bool {
        let Ok(path) = self.run.reader.files.resolve(path) else { return false };
        self.run.reader.files.is_in_backup(&path) || self.files().any(|files| files.contains(&path))
    }

    /// What rebuilds the requests of these sessions, once they are read with their content.
    pub fn rebuilder(&self) -> Rebuilder {
        let originals =
            self.run.plan.units.iter().flat_map(|unit| &unit.copies).filter(|copy| !copy.is_exported());
        let rules_of = |adapter: SharedAdapter| -> Rules { Arc::new(move |thread| adapter.requests(thread)) };
        let rules = originals
            .filter_map(|copy| Some((copy.id(), rules_of(self.run.reader.adapters[copy.adapter()?].clone()))))
            .collect();
        let Reader { files, detail, privacy, .. } = &self.run.reader;
        Rebuilder { rules, files: files.clone(), detail: *detail, privacy: privacy.clone() }
    }

    /// The harnesses of the sessions that were found, before any filter.
    pub fn harnesses(&self) -> BTreeSet<&str> {
        self.run.plan.units.iter().map(|unit| unit.first().harness()).collect()
    }

    /// The files of each copy of each session that was found, its main file first.
    pub fn files(&self) -> impl Iterator<Item = &[PathBuf]> {
        self.run.plan.units.iter().flat_map(|unit| &unit.copies).map(|copy| copy.files())
    }

    /// The adapters that found them.
    pub fn adapters(&self) -> &[SharedAdapter] {
        &self.run.reader.adapters
    }

    /// The system that they were looked for on.
    pub fn environment(&self) -> &Environment {
        &self.run.reader.environment
    }

    /// The ids of those that the filter may admit, as far as that can be told without reading them.
    pub fn ids(&self) -> impl Iterator<Item = SessionId> {
        let is_wanted =
            |unit: &&Unit| !unit.is_dropped && self.run.reader.filter.admits_candidate(unit.first());
        self.run.plan.units.iter().filter(is_wanted).map(Unit::id)
    }

    /// The main file of the session `id` as its own harness wrote it. `None` if only an export, an archive, a
    /// translation, a pipe or a packed backup has its conversation.
    pub fn own_file(&self, id: SessionId) -> Option<&Path> {
        let unit = self.run.plan.units.iter().find(|unit| unit.id() == id)?;
        let is_own = |copy: &&Candidate| {
            let is_live = copy.adapter().is_some() && !copy.is_exported();
            is_live
                && copy.id() == id
                && copy.translates().is_none()
                && self.run.reader.files.is_on_disk(copy.path())
        };
        // A harness that deletes a session can leave some of its files behind.
        let is_said = |span: &Span| span.thread_id.is_none() && matches!(span.kind, SpanKind::Prompt(_));
        let has_conversation = |copy: &&Candidate| {
            let draft = self.run.read_copy(copy, Detail::Totals);
            draft.is_ok_and(|draft| draft.session.spans.iter().any(is_said))
        };
        unit.copies.iter().filter(is_own).find(has_conversation).map(Candidate::path)
    }

    /// Its harness's own id for the session `id`, and its working directory, as they are before redaction.
    /// It takes a reading of the session, so it is `None` in a run that redacts nothing.
    pub fn whereabouts(&self, id: SessionId) -> Option<(String, Option<String>)> {
        self.run.reader.privacy.redactor.as_ref()?;
        let unit = self.run.plan.units.iter().find(|unit| unit.id() == id)?;
        let session =
            unit.copies.iter().find_map(|copy| self.run.read_copy(copy, Detail::Totals).ok())?.session;
        Some((session.harness_session_id, session.cwd))
    }

    /// Has secrets replaced, as a [redactor](crate::privacy::Privacy::redactor) does, even if the reader was
    /// given none: for output that is made to be passed around.
    #[must_use]
    pub fn redacted(mut self) -> Self {
        self.run.reader.privacy.redactor.get_or_insert_default();
        self
    }

    /// Keeps only each session's [outline](Detail::Outline), whatever the reader was told: for a caller that needs
    /// only summaries and totals.
    #[must_use]
    pub fn outlined(self) -> Self {
        self.with_detail(Detail::Outline)
    }

    /// Keeps this much of each session, whatever the reader was told, or more if its filter needs that.
    #[must_use]
    pub fn with_detail(mut self, detail: Detail) -> Self {
        self.run.reader.detail = detail.max(self.run.reader.filter.detail());
        self
    }

    /// Has `progress` told of each further number of [`bytes`](Self::bytes) that is done.
    #[must_use]
    pub fn on_progress(self, progress: impl FnMut(u64) + Send + 'static) -> Self {
        Self { progress: Box::new(progress), ..self }
    }

    /// Reads the sessions in parallel. `encode` is given each on the thread that finished it; `write` is
    /// given the results in order, on the calling thread. Memory is bounded by the sessions in flight.
    ///
    /// # Errors
    /// The first error of `write`, which ends the run. Reading never fails, and a run that is cancelled ends with
    /// a report that [says so](Report::is_cancelled).
    pub fn process<T: Send, E>(
        mut self,
        encode: impl Fn(Session) -> T + Sync,
        write: impl FnMut(T) -> Result<(), E>,
    ) -> Result<Report, E> {
        self.skip_idle();
        let (run, delivery) = self.split();
        delivery.deliver(&run, &Work { run: &run, encode }, write)
    }

    /// Hands `each` the sessions, in order.
    pub fn for_each(self, mut each: impl FnMut(Session)) -> Report {
        let Ok(report) = self.process(std::convert::identity, |session| {
            each(session);
            Ok::<_, Infallible>(())
        });
        report
    }

    /// All the sessions at once, for histories that fit in memory.
    pub fn collect(self) -> (Vec<Session>, Report) {
        let mut sessions = Vec::new();
        let report = self.for_each(|session| sessions.push(session));
        (sessions, report)
    }
}

#[allow(clippy::large_enum_variant, reason = "the large variant is the usual one")]
/// What became of one session.
pub enum Finished<T> {
    /// It is handed over.
    Session(T, Digest),
    /// Something for the writer that is no session.
    Aside(T),
    /// The destination has it as it is.
    Unchanged,
    /// The filter leaves it out.
    Filtered,
    /// It must not be kept.
    Forgotten,
    /// Its files give no session, for these reasons.
    Nothing(Vec<Finding>),
}

/// Why a run ends early.
enum Stop<E> {
    Cancelled,
    Failed(E),
}

impl Delivery {
    pub(super) fn deliver<T, E>(
        self,
        run: &Run,
        steps: &impl Steps<Done = Vec<Finished<T>>>,
        mut write: impl FnMut(T) -> Result<(), E>,
    ) -> Result<Report, E> {
        let Self { pool, mut report, mut progress } = self;
        let mut units = run.plan.units.iter();
        let outcome = schedule::run(&pool, &run.plan.batches(), steps, |results| {
            for (result, unit) in results.into_iter().zip(&mut units) {
                if run.reader.cancellation.is_cancelled() {
                    return Err(Stop::Cancelled);
                }
                if !matches!(result, Finished::Nothing(_)) {
                    run.locations.count(unit, &mut report.locations);
                }
                match result {
                    Finished::Session(encoded, digest) => {
                        write(encoded).map_err(Stop::Failed)?;
                        report.add_session(digest, unit);
                    }
                    Finished::Aside(aside) => write(aside).map_err(Stop::Failed)?,
                    Finished::Unchanged => report.unchanged += 1,
                    Finished::Filtered => report.filtered += 1,
                    Finished::Forgotten => {
                        report.forgotten += u64::from(run.plan.eraser.forgotten.0.contains_key(&unit.id()))
                    }
                    Finished::Nothing(findings) => {
                        for finding in findings {
                            report.add_sessionless(finding, Some(unit.first().harness()));
                        }
                    }
                }
                progress(if unit.is_gone() { 0 } else { unit.bytes() });
            }
            Ok(())
        });
        match outcome {
            Ok(()) => {}
            Err(Stop::Cancelled) => report.is_cancelled = true,
            Err(Stop::Failed(error)) => return Err(error),
        }
        for finding in &mut report.sessionless_findings {
            run.reader.privacy.protect_finding(finding);
        }
        report.is_redacted = run.reader.privacy.redactor.is_some();
        report.temporary_failure = run.reader.files.temporary_failure().map(str::to_owned);
        Ok(report)
    }
}

impl Run {
    /// Summarises, filters and protects a settled session.
    pub(super) fn finish<T>(
        &self,
        mut session: Session,
        unit: &Unit,
        encode: impl FnOnce(Session) -> T,
    ) -> Finished<T> {
        summarise_keeping_costs(&mut session, &self.reader.prices, self.reader.detail);
        if !self.is_wanted(&session, unit) {
            return Finished::Filtered;
        }
        let replacements = self.reader.privacy.protect(&mut session);
        let digest = Digest::of(&session, replacements);
        Finished::Session(encode(session), digest)
    }

    pub(super) fn is_wanted(&self, session: &Session, unit: &Unit) -> bool {
        // An older relative is read for what it owns, though another shard has it.
        let is_in_shard = unit.shard == self.reader.filter.shard.map(Shard::number);
        unit.is_stored || (is_in_shard && self.reader.filter.admits(session))
    }
}
