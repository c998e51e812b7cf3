//! An archive that takes part in a run that only reads: it has what the files have lost, and spares reading the others.

use std::path::Path;
use std::sync::Arc;

use super::histories::{Finished, Run};
use super::index::Lead;
use super::plan::Unit;
use super::read::Reading;
use super::report::Digest;
use super::settle::Taken;
use super::sketch::Sketch;
use super::staged::{Slot, Staged};
use super::{Error, Histories};
use crate::builder::describe_and_reduce;
use crate::detail::Detail;
use crate::model::{Finding, FindingCode, KeyDigest, Session, SessionId, Span};
use crate::search::Piece;
use crate::tombstone::Tombstone;

/// Why an archive could not be read.
pub type Failure = Box<dyn std::error::Error + Send + Sync>;

/// An archive that a [`Reader`](super::Reader) was given.
pub trait Archive: Send + Sync {
    /// Its file.
    fn path(&self) -> &Path;

    /// Plans `run` again, with the sessions that only the archive has, and marks those that are
    /// [unchanged](Unit::is_unchanged).
    ///
    /// # Errors
    /// If it is damaged, or is no archive.
    fn join(&self, run: &mut Staged) -> Result<Arc<dyn Kept>, Failure>;
}

/// One state of an [`Archive`], for one run.
pub trait Kept: Send + Sync {
    /// The session together with what its files have lost; `None` if they are all that there is.
    ///
    /// # Errors
    /// If the archive is damaged.
    fn read(&self, slot: Slot<'_>) -> Result<Option<Reading>, Failure>;

    /// Of a session that is unchanged, what [`Stage::keys`](super::Stage::keys) gives.
    ///
    /// # Errors
    /// If the archive is damaged.
    fn keys(&self, id: SessionId) -> Result<(Vec<KeyDigest>, Vec<KeyDigest>), Failure>;

    /// Whether the session was stored with just these records `taken` by older relatives.
    fn inherits(&self, slot: Slot<'_>, taken: &Taken) -> bool;

    /// The [`Sketch`] of a session that is unchanged, as bytes.
    ///
    /// # Errors
    /// If the archive is damaged.
    fn sketch(&self, id: SessionId) -> Result<Vec<u8>, Failure>;

    /// The spans that may have all the `terms`, each of which is the pieces that one text must have.
    ///
    /// # Errors
    /// If the archive is damaged.
    fn leads(&self, terms: &[Vec<Piece>]) -> Result<Vec<Lead>, Failure>;

    /// Those of a session that is unchanged, without `native` and edits.
    ///
    /// # Errors
    /// If the archive is damaged.
    fn spans(&self, id: SessionId, seqs: &[u64]) -> Result<Vec<Span>, Failure>;
}

impl Histories {
    /// Says that the caller needs only each session's own fields, and of its spans what
    /// [`Grouping`](crate::grouping::Grouping) reads. A session that an archive has as it is now then comes from there,
    /// with no more than that, and its files are not read.
    #[must_use]
    pub fn sketched(mut self) -> Self {
        if self.run.reader.filter.files.is_empty() {
            for unit in &mut self.run.plan.units {
                unit.is_sketched = unit.is_unchanged;
            }
        }
        self
    }

    /// Has `archive` take part. The ids that the filter names may be those of sessions which only that has.
    pub(super) fn joined(self, archive: &dyn Archive, named: Vec<String>) -> Result<Self, Error> {
        let mut staged = Staged(self);
        let kept = archive
            .join(&mut staged)
            .map_err(|source| Error::Archive { path: archive.path().to_owned(), source })?;
        let mut histories = staged.0;
        let Run { reader, plan, .. } = &mut histories.run;
        if !named.is_empty() {
            let units = std::mem::take(&mut plan.units);
            reader.filter.sessions = named;
            let present = units.iter().filter(|unit| !unit.is_dropped);
            reader.filter.resolve_sessions(present.flat_map(|unit| &unit.copies))?;
            plan.arrange(units, &reader.filter);
        }
        histories.report.replaces_forgotten |= plan.units.iter().all(|unit| unit.is_dropped)
            && plan.eraser.forgotten.0.values().any(Tombstone::is_erasure);
        histories.run.kept = Some(kept);
        Ok(histories)
    }
}

impl Run {
    /// The session at `index` of the plan, from its files and from the archive.
    pub(super) fn read(&self, index: usize) -> Reading {
        let (unit, detail) = (&self.plan.units[index], self.reader.detail);
        let Some(kept) = self.kept.as_ref().filter(|_| !unit.is_skipped && !unit.is_dropped) else {
            return self.read_files(unit, detail);
        };
        // The archive tells what was lost by comparing content.
        match kept.read(Slot::of_files(self, index, detail.max(Detail::Content))) {
            Ok(None) => self.read_files(unit, detail),
            Ok(Some(Reading::Session(mut draft))) => {
                if detail < Detail::Content {
                    describe_and_reduce(&mut draft.session, None, detail);
                }
                Reading::Session(draft)
            }
            Ok(Some(nothing)) => nothing,
            Err(cause) => {
                let mut reading = self.read_files(unit, detail);
                match &mut reading {
                    Reading::Session(draft) => draft.session.findings.push(self.unreadable_archive(&cause)),
                    Reading::Nothing(findings) => findings.push(self.unreadable_archive(&cause)),
                    Reading::Skipped | Reading::Forgotten => {}
                }
                reading
            }
        }
    }

    /// As [`finish`](Self::finish), for a unit that [is sketched](Unit::is_sketched).
    pub(super) fn finish_sketch<T>(&self, unit: &Unit, encode: impl FnOnce(Session) -> T) -> Finished<T> {
        let Some(kept) = &self.kept else { return Finished::Filtered };
        let Sketch { mut session, spans, inherited_spans } =
            match kept.sketch(unit.id()).and_then(|bytes| Sketch::from_bytes(&bytes)) {
                Ok(sketch) => sketch,
                Err(cause) => return Finished::Nothing(vec![self.unreadable_archive(&cause)]),
            };
        if !self.is_wanted(&session, unit) {
            return Finished::Filtered;
        }
        let replacements = self.reader.privacy.protect(&mut session);
        let mut digest = Digest::of(&session, replacements);
        (digest.tally.spans, digest.tally.inherited_spans) = (spans, inherited_spans);
        if let Some(sketched) = &self.sketched {
            sketched.add(session.id);
        }
        Finished::Session(encode(session), digest)
    }

    fn unreadable_archive(&self, cause: &Failure) -> Finding {
        let finding = Finding::new(FindingCode::UnreadableFile, cause.to_string());
        match &self.reader.archive {
            Some(archive) => finding.in_file(archive.path()),
            None => finding,
        }
    }
}
