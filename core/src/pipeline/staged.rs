//! A run taken apart, for a destination that puts in what it remembers.

use std::path::Path;
use std::sync::Arc;

use rayon::prelude::*;

use super::copies::shrunken_source;
use super::histories::{Finished, Run};
use super::plan::{Batch, Unit};
use super::read::{Reading, record_lineage};
use super::schedule::Steps;
use super::settle::{Settler, Taken};
use super::{Eraser, Forgotten, Histories, Identity, KnownOwners, Report, Shard};
use crate::activity::checkout_at;
use crate::adapter::revision_of_threads;
use crate::builder::Draft;
use crate::detail::Detail;
use crate::discovery::{Candidate, Owner};
use crate::files::Files;
use crate::guard::guarded;
use crate::key::Key;
use crate::model::{ContentLevel, Finding, KeyDigest, Parent, Session};
use crate::pricing::Prices;
use crate::privacy::Privacy;

/// Histories whose options and plan can still be changed.
pub struct Staged(pub Histories);

/// The options that a destination may have a say in.
#[derive(Clone)]
pub struct Options {
    /// How much is read.
    pub detail: Detail,
    /// What is taken out.
    pub privacy: Privacy,
    /// What calls cost.
    pub prices: Prices,
    /// Whose the sessions are, where the run does not say.
    pub known_owners: KnownOwners,
}

/// What becomes of each session of a [`Staged`] run. Sessions are [read](Self::read) on any thread, settled in the
/// order of their family, and [finished](Self::finish) on any thread.
pub trait Stage: Sync {
    /// A session between the two.
    type Pending: Send;
    /// What the writer is handed.
    type Output: Send;

    /// Gets what there is of the session.
    fn read(&self, slot: Slot<'_>) -> Self::Pending;

    /// The keys whose owners decide what the session inherits, and those that it takes if they are free.
    fn keys(&self, pending: &Self::Pending) -> (Vec<KeyDigest>, Vec<KeyDigest>);

    /// `taken` are those of its keys that older relatives own.
    fn finish(&self, slot: Slot<'_>, pending: Self::Pending, taken: Taken) -> Finished<Self::Output>;
}

/// One session of the plan.
#[derive(Clone, Copy)]
pub struct Slot<'a> {
    run: &'a Run,
    /// Its index among the [units](Staged::units).
    pub index: usize,
    /// For the archive that takes part in the run, which is given the files alone, at this level.
    files_only: Option<Detail>,
}

impl Staged {
    /// Those in force.
    pub fn options(&self) -> Options {
        let Run { reader, owners, .. } = &self.0.run;
        Options {
            detail: reader.detail,
            privacy: reader.privacy.clone(),
            prices: reader.prices.clone(),
            known_owners: owners.known.clone(),
        }
    }

    /// Puts others in force.
    pub fn set_options(&mut self, Options { detail, privacy, prices, known_owners }: Options) {
        let Run { reader, owners, .. } = &mut self.0.run;
        reader.detail = if privacy.content == Some(ContentLevel::None) { Detail::Outline } else { detail };
        reader.privacy = privacy;
        reader.prices = prices;
        owners.known = known_owners;
    }

    /// The owners that this run names.
    pub fn identity(&self) -> &Identity {
        &self.0.run.owners.identity
    }

    /// The paths that are read, without links.
    pub fn roots(&self) -> impl Iterator<Item = &Path> {
        self.0.run.locations.roots()
    }

    /// The way to the files.
    pub fn files(&self) -> &Files {
        &self.0.run.reader.files
    }

    /// The part of the work that this run does.
    pub fn shard(&self) -> Option<Shard> {
        self.0.run.reader.filter.shard
    }

    /// Families are together, each with its oldest session first.
    pub fn units(&self) -> &[Unit] {
        &self.0.run.plan.units
    }

    /// At first, the tombstones of the archives among the paths.
    pub fn forgotten(&self) -> &Forgotten {
        &self.0.run.plan.eraser.forgotten
    }

    /// Plans the run again, with other tombstones and with the units as `edit` leaves them.
    pub fn replan(&mut self, forgotten: Forgotten, edit: impl FnOnce(&mut Vec<Unit>, &Files)) {
        let Run { reader, plan, .. } = &mut self.0.run;
        let mut units = std::mem::take(&mut plan.units);
        edit(&mut units, &reader.files);
        plan.eraser = Eraser::new(forgotten);
        plan.arrange(units, &reader.filter);
    }

    /// Has the adapter named `harness` read each unit that is [gone](Unit::is_gone), as the candidate that `stand_in` gives.
    ///
    /// # Errors
    /// If there is such a unit, and the run has no such adapter.
    pub fn revive(
        &mut self,
        harness: &str,
        stand_in: impl Fn(&Unit) -> Option<Candidate>,
    ) -> Result<(), String> {
        let Run { reader, plan, .. } = &mut self.0.run;
        let adapter = reader.adapters.iter().position(|adapter| adapter.harness() == harness);
        let owner = adapter.map(|adapter| Arc::new(Owner { adapter, name: harness.into() }));
        for unit in plan.units.iter_mut().filter(|unit| unit.is_gone()) {
            let Some(candidate) = stand_in(unit) else { continue };
            unit.copies[0] = candidate.with_age(unit.age());
            let owner = owner.as_ref().ok_or_else(|| format!("the adapter {harness} is not in use"))?;
            unit.copies[0].assign(owner, harness);
        }
        Ok(())
    }

    /// Adds what only the export at `path` still has, since the run will replace it.
    ///
    /// # Errors
    /// If a later release wrote it, or there is no room to unpack it.
    pub fn carry_over(&mut self, path: &Path) -> Result<(), String> {
        self.0.carry_over(path)
    }

    /// Whether `unit`, which is in the files of a session with these [`lasting_names`](super::lasting_names), is that session after an edit.
    pub fn is_edit_of(&self, unit: &Unit, names: &[KeyDigest]) -> bool {
        self.0.run.is_edit_of(unit, names)
    }

    /// Names the repository of the checkout at `cwd`, if there is one and the run asks those.
    pub fn checkout(&self, cwd: &str) -> Option<KeyDigest> {
        Slot::new(&self.0.run, 0).checkout(cwd)
    }

    /// What `look` says of each session, in parallel.
    pub fn survey<T: Send>(&self, look: impl Fn(Slot<'_>) -> T + Sync) -> Vec<T> {
        let run = &self.0.run;
        self.0.pool.install(|| {
            (0..run.plan.units.len()).into_par_iter().map(|index| look(Slot::new(run, index))).collect()
        })
    }

    /// A key that is the same in a later run only if that finds the same sessions in the same state.
    pub fn revision(&self) -> Key {
        let revisions =
            self.survey(|slot| Key::new(slot.unit().id()).with(slot.revision().unwrap_or(Key(0))));
        let findings = self.0.report.sessionless_findings.iter().map(|finding| Key::new(finding.to_string()));
        let tombstones = Key::new(format!("{:?}", self.forgotten()));
        revisions.into_iter().chain(findings).fold(tombstones, Key::with)
    }

    /// As [`Histories::process`], through `stage`.
    ///
    /// # Errors
    /// The first error of `write`.
    pub fn drive<S: Stage, E>(
        self,
        stage: &S,
        write: impl FnMut(S::Output) -> Result<(), E>,
    ) -> Result<Report, E> {
        let (run, ending) = self.0.split();
        ending.deliver(&run, &Driver { run: &run, stage }, write)
    }
}

impl<'a> Slot<'a> {
    pub(super) fn new(run: &'a Run, index: usize) -> Self {
        Self { run, index, files_only: None }
    }

    pub(super) fn of_files(run: &'a Run, index: usize, detail: Detail) -> Self {
        Self { run, index, files_only: Some(detail) }
    }

    /// The places that it was found in.
    pub fn unit(self) -> &'a Unit {
        &self.run.plan.units[self.index]
    }

    /// The way to the files.
    pub fn files(self) -> &'a Files {
        &self.run.reader.files
    }

    /// The session as its files have it.
    pub fn read(self) -> Reading {
        match self.files_only {
            Some(detail) => self.run.read_files(self.unit(), detail),
            None => self.run.read(self.index),
        }
    }

    /// Names the state of all that its adapters go by. `None` if it is not read.
    pub fn revision(self) -> Option<Key> {
        let mut all = Key::new("copies");
        for copy in &self.unit().copies {
            let adapter = &*self.run.reader.adapters[copy.adapter()?];
            if self.unit().is_skipped {
                return None;
            }
            all = all.with(
                guarded(adapter.harness(), copy.path(), || revision_of_threads(adapter, copy, self.files()))
                    .ok()?,
            );
        }
        Some(all)
    }

    /// As [`Staged::checkout`].
    pub fn checkout(self, cwd: &str) -> Option<KeyDigest> {
        let reader = Some(&self.run.reader).filter(|reader| reader.asks_checkouts)?;
        let repository = checkout_at(cwd, &reader.files, reader.environment.home().as_deref())?;
        Some(Key::new(&*repository).digest())
    }

    /// Names the owners that its copies would be given.
    pub fn labels(self) -> Key {
        let mut all = Key::new("labels");
        for copy in &self.unit().copies {
            let mut session = Session::default();
            self.run.owners.label(&mut session, || self.run.locations.paths_to(copy.files()));
            all = all.with(session.auth_subject.unwrap_or_default()).with(session.org_id.unwrap_or_default());
        }
        all
    }

    /// Names what its row says of other sessions. `parent` is the one that its files name.
    pub fn relations(self, parent: Option<&Parent>) -> KeyDigest {
        let parent = parent.and_then(|parent| self.run.plan.find_parent(self.index, parent));
        let age = self.unit().age().map_or(Key::new("undated"), Key::new);
        self.unit()
            .links_with_common()
            .into_iter()
            .fold(Key::new(parent.unwrap_or_default()).with(age), Key::with)
            .digest()
    }

    /// Names which of its records older relatives own, and which relatives.
    pub fn inheritance(self, taken: &Taken) -> KeyDigest {
        let mut all = Key::new("inherited");
        for &(key, owner) in taken {
            all = all.with(key).with(self.run.plan.units[owner].id());
        }
        all.digest()
    }

    /// A stored session without what is forgotten of it, as [`read`](Self::read) gives that of the files.
    pub fn less_forgotten(self, draft: Draft) -> Option<Draft> {
        self.run.plan.eraser.apply(draft)
    }

    /// The finding for files that have lost something which is kept.
    pub fn shrunken_source(self) -> Finding {
        shrunken_source(self.unit().first())
    }

    /// `text` as the run's output would have it.
    pub fn redact(self, text: &str) -> String {
        self.run.reader.privacy.redactor.as_ref().map_or_else(|| text.to_owned(), |it| it.redact(text))
    }

    /// Settles, summarises, filters and protects the session. `remarks` are for the report, and not the session.
    pub fn finish<T>(
        self,
        mut draft: Draft,
        taken: Taken,
        remarks: Vec<Finding>,
        encode: impl FnOnce(Session) -> T,
    ) -> Finished<T> {
        if !self.unit().copies.iter().all(|copy| copy.is_exported() && copy.adapter().is_some()) {
            record_lineage(&mut draft, self.unit());
        }
        Settler::after(&self.run.plan, self.index, taken).settle(&self.run.plan, self.index, &mut draft);
        let mut finished = self.run.finish(draft.session, self.unit(), encode);
        if let Finished::Session(_, digest) = &mut finished {
            for mut remark in remarks {
                self.run.reader.privacy.protect_finding(&mut remark);
                digest.findings.push(remark);
            }
        }
        finished
    }
}

struct Driver<'a, S> {
    run: &'a Run,
    stage: &'a S,
}

impl<S: Stage> Steps for Driver<'_, S> {
    type Read = Vec<(S::Pending, Taken)>;
    type State = Settler;
    type Done = Vec<Finished<S::Output>>;

    fn read(&self, batch: &Batch) -> Self::Read {
        batch.units.clone().map(|index| (self.stage.read(Slot::new(self.run, index)), Taken::new())).collect()
    }

    fn settle(&self, batch: &Batch, read: &mut Self::Read, settler: &mut Settler) {
        for (index, (pending, taken)) in batch.units.clone().zip(read) {
            if !self.run.plan.is_alone(index) {
                let (wanted, held) = self.stage.keys(pending);
                *taken = settler.pass(&self.run.plan, index, wanted, held);
            }
        }
    }

    fn finish(&self, batch: &Batch, read: Self::Read) -> Self::Done {
        let finish =
            |(index, (pending, taken))| self.stage.finish(Slot::new(self.run, index), pending, taken);
        batch.units.clone().zip(read).map(finish).collect()
    }
}
