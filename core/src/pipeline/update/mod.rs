//! Bringing an archive up to date: only what changed is read, and what the harnesses deleted stays.
//!
//! Beside the rows of each session, an archive keeps an [`Entry`] and its [`Marks`]. The entries tell which
//! families have changed. Within such a family the marks stand in for the unchanged sessions while copies are
//! settled, so a session is read again only if its files, the options or the owners of its records differ.

mod entry;
mod marks;
mod merge;
mod survey;

use std::io;

use rustc_hash::FxHashMap;

use self::entry::{Entry, Footprint};
use self::marks::Marks;
use self::survey::{Standing, Survey};
use super::histories::{Finished, Run};
use super::plan::Batch;
use super::read::{Reading, read, record_lineage};
use super::schedule::Steps;
use super::settle::{Settler, Taken};
use super::{Histories, Report};
use crate::Key;
use crate::builder::Draft;
use crate::model::{Finding, FindingCode, KeyDigest, Parent, Session, SessionId};

/// What earlier runs stored. It is asked about a session only before that session's [`Change`].
pub trait Archive: Sync {
    /// The [`Record::entry`] of every session.
    fn entries(&self) -> io::Result<Vec<String>>;

    /// The [`Record::marks`] of one.
    fn marks(&self, id: SessionId) -> io::Result<Vec<u8>>;

    /// One session, from its rows.
    fn session(&self, id: SessionId) -> io::Result<Session>;
}

/// What an archive is to do. It must apply all the changes of a run, or none.
pub enum Change<T> {
    /// Add the session, or replace it.
    Put(Record, T),
    /// Drop a session that has turned out to be a part of another.
    Remove(SessionId),
}

/// What an archive keeps beside a session's rows, and hands back as it is.
pub struct Record {
    /// The session.
    pub id: SessionId,
    /// A few hundred bytes, which every run reads.
    pub entry: String,
    /// A few bytes a span, which are read when a relative changes.
    pub marks: Vec<u8>,
}

impl Histories {
    /// As [`process`](Self::process), but hands over only what `archive` needs to be current. Filters choose the
    /// sessions that are added; one that is there already is always kept current. If no history was found at
    /// all, nothing changes.
    #[doc(hidden)]
    pub fn update<T: Send>(
        mut self,
        archive: &dyn Archive,
        encode: impl Fn(&Session) -> T + Sync,
        mut write: impl FnMut(Change<T>) -> io::Result<()>,
    ) -> io::Result<Report> {
        // The likely cause is a wrong path or a missing mount.
        if self.run.plan.units.is_empty() {
            return Ok(self.for_each(drop));
        }
        let parse = |json: &String| serde_json::from_str(json).map(|entry: Entry| (entry.id, entry));
        let entries: FxHashMap<_, _> = archive.entries()?.iter().map(parse).collect::<Result<_, _>>()?;
        let survey = self.pool.install(|| Survey::take(&mut self.run, entries));
        let (run, ending) = self.split();
        ending.deliver(&run, &Update { run: &run, survey, archive, encode }, |change| write(change?))
    }
}

struct Update<'a, F> {
    run: &'a Run,
    survey: Survey,
    archive: &'a dyn Archive,
    encode: F,
}

/// A session between its reading and its rows.
#[allow(clippy::large_enum_variant, reason = "there are few at a time")]
enum Pending {
    /// Nothing is to be written.
    Passed(Finished<io::Error>),
    Absorbed,
    /// Its files are as they were. Whether its rows are depends on its elders.
    Remembered(Marks, Taken),
    Read(Box<Version>, Taken),
}

/// What is to be stored of a session.
struct Version {
    draft: Draft,
    marks: Marks,
    footprint: Footprint,
    /// Whether the files may read better the next time, though they do not change.
    is_provisional: bool,
    /// Said about this run, and not stored.
    remarks: Vec<Finding>,
}

impl<T: Send, F: Fn(&Session) -> T + Sync> Steps for Update<'_, F> {
    type Read = Vec<Pending>;
    type State = Settler;
    type Done = Vec<Finished<io::Result<Change<T>>>>;

    fn read(&self, batch: &Batch) -> Vec<Pending> {
        let read = |place: usize| match self.survey.standings[place] {
            _ if self.run.plan.units[place].is_absorbed => Ok(Pending::Absorbed),
            Standing::Current => Ok(Pending::Passed(Finished::Unchanged)),
            Standing::Unchanged => Ok(Pending::Remembered(self.stored_marks(place)?, Taken::new())),
            Standing::Changed => Ok(self
                .version(place)?
                .map_or_else(Pending::Passed, |version| Pending::Read(Box::new(version), Taken::new()))),
        };
        let fail = |error| Pending::Passed(Finished::Aside(error));
        batch.units.clone().map(|place| read(place).unwrap_or_else(fail)).collect()
    }

    fn settle(&self, batch: &Batch, pending: &mut Vec<Pending>, settler: &mut Settler) {
        for (place, pending) in batch.units.clone().zip(pending) {
            let (marks, taken) = match pending {
                Pending::Passed(_) | Pending::Absorbed => continue,
                Pending::Remembered(marks, taken) => (&*marks, taken),
                Pending::Read(version, taken) => (&version.marks, taken),
            };
            *taken = settler.pass(&self.run.plan, place, marks.wanted(), marks.held());
        }
    }

    fn finish(&self, batch: &Batch, pending: Vec<Pending>) -> Self::Done {
        let finish =
            |(place, pending)| self.change(place, pending).unwrap_or_else(|it| Finished::Aside(Err(it)));
        batch.units.clone().zip(pending).map(finish).collect()
    }
}

impl<T, F: Fn(&Session) -> T> Update<'_, F> {
    fn entry(&self, place: usize) -> Option<&Entry> {
        self.survey.entries.get(&self.run.plan.units[place].first().id)
    }

    fn stored_marks(&self, place: usize) -> io::Result<Marks> {
        Marks::from_bytes(&self.archive.marks(self.run.plan.units[place].first().id)?)
    }

    /// What the files hold now, with whatever they have lost since the archive had it.
    fn version(&self, place: usize) -> io::Result<Result<Version, Finished<io::Error>>> {
        let unit = &self.run.plan.units[place];
        let (live, mut remarks) = match (read(unit, &self.run.reader), self.entry(place)) {
            (Reading::Session(draft), _) => (Some(*draft), Vec::new()),
            (Reading::Nothing(findings), Some(_)) => (None, findings),
            (Reading::Nothing(findings), None) => return Ok(Err(Finished::Nothing(findings))),
            (Reading::Skipped, _) => return Ok(Err(Finished::Filtered)),
        };
        let findings = live.as_ref().map_or(&remarks, |draft| &draft.session.findings);
        let is_passing =
            |it: &Finding| matches!(it.code, FindingCode::UnreadableFile | FindingCode::AdapterFailed);
        let is_provisional = findings.iter().any(is_passing);
        let mut footprint = Footprint::of(unit, findings, &self.run.reader.files);
        // A file that is cut early can pass for another session.
        let has_shrunk = |(file, size): (&KeyDigest, &u64)| self.survey.sizes.get(file) > Some(size);
        let is_cut = |it: &Finding| {
            matches!(it.code, FindingCode::CutFile | FindingCode::UnfinishedLine | FindingCode::DamagedRecord)
        };
        if self.entry(place).is_none()
            && findings.iter().any(is_cut)
            && footprint.sizes.iter().any(has_shrunk)
        {
            return Ok(Err(Finished::Nothing(findings.clone())));
        }
        footprint.withheld = live.as_ref().and_then(|draft| draft.session.content_level);
        let is_outdated = |entry: &Entry| entry.recipe != self.survey.recipe;
        let live = live.map(|draft| (Marks::of(&draft), draft));

        let has_changed =
            |entry: &Entry| self.survey.revisions[place].is_some_and(|it| entry.revision != Some(it));
        let may_have_lost =
            |entry: &&Entry| live.is_none() || footprint.may_lack(&entry.footprint, has_changed(entry));
        let stored = self
            .entry(place)
            .filter(may_have_lost)
            .map(|entry| self.stored_marks(place).map(|it| (entry, it)));
        let (entry, stored, live) = match (stored.transpose()?, live) {
            (Some((entry, stored)), None) => (entry, stored, None),
            (Some((entry, stored)), Some((marks, _)))
                if footprint.withheld > entry.footprint.withheld && !marks.say_more_than(&stored) =>
            {
                (entry, stored, None)
            }
            // The files that are left can also be misread without the others.
            (Some((entry, stored)), Some((marks, _)))
                if footprint.is_rest_of(&entry.footprint)
                    && marks.exceed(&stored)
                    && !(is_outdated(entry) && stored.exceed(&marks)) =>
            {
                (entry, stored, None)
            }
            (Some((entry, stored)), Some(live)) if stored.exceed(&live.0) => (entry, stored, Some(live)),
            (_, Some((marks, draft))) => {
                return Ok(Ok(Version { draft, marks, footprint, is_provisional, remarks }));
            }
            (None, None) => return Ok(Err(Finished::Nothing(remarks))),
        };

        let mut session = self.archive.session(entry.id)?;
        session.parent.clone_from(&entry.parent);
        let is_damaged = footprint.damage > entry.footprint.damage;
        let (session, marks) = match live {
            Some((marks, draft)) => {
                merge::fuller((session, stored), (draft.session, marks), is_damaged, is_outdated(entry))
            }
            None => (session, stored),
        };
        footprint.include(&entry.footprint, !unit.is_gone());
        if has_changed(entry) {
            let message = "its files hold less than they did, so what they lost was kept";
            remarks.push(Finding::new(FindingCode::ShrunkenSource, message).in_file(unit.first().path()));
        }
        let mut draft = marks.draft(session);
        if !unit.links.is_empty() {
            record_lineage(&mut draft, unit);
        }
        Ok(Ok(Version { draft, marks, footprint, is_provisional, remarks }))
    }

    fn change(&self, place: usize, pending: Pending) -> io::Result<Finished<io::Result<Change<T>>>> {
        let (plan, stored) = (&self.run.plan, self.entry(place));
        let unit = &plan.units[place];
        let (version, taken) = match pending {
            Pending::Passed(passed) => return Ok(passed.map(Err)),
            Pending::Absorbed => return Ok(Finished::Aside(Ok(Change::Remove(unit.first().id)))),
            Pending::Read(version, taken) => (*version, taken),
            Pending::Remembered(_, taken) => {
                let is_current = |entry: &Entry| {
                    entry.debts == self.debts(&taken)
                        && entry.place == place_in_family(self.run, place, &entry.parent)
                };
                if stored.is_some_and(is_current) {
                    return Ok(Finished::Unchanged);
                }
                match self.version(place)? {
                    Ok(version) => (version, taken),
                    Err(passed) => return Ok(passed.map(Err)),
                }
            }
        };
        let Version { mut draft, marks, footprint, is_provisional, mut remarks } = version;
        let entry = Entry {
            id: draft.session.id,
            harness: draft.session.harness.clone(),
            harness_session_id: draft.session.harness_session_id.clone(),
            age: unit.age(),
            recipe: self.survey.recipe,
            revision: self.survey.revisions[place].filter(|_| !is_provisional),
            place: place_in_family(self.run, place, &draft.session.parent),
            debts: self.debts(&taken),
            parent: draft.session.parent.clone(),
            footprint,
        };
        let record = Record { id: entry.id, entry: serde_json::to_string(&entry)?, marks: marks.to_bytes() };
        Settler::after(plan, place, taken).settle(plan, place, &mut draft);
        let encode = |session| Ok(Change::Put(record, (self.encode)(&session)));
        let mut finished = self.run.finish(draft.session, unit, stored.is_some(), encode);
        if let Finished::Session(_, digest) = &mut finished {
            remarks.iter_mut().for_each(|remark| self.run.reader.privacy.protect_finding(remark));
            digest.findings.append(&mut remarks);
        }
        Ok(finished)
    }

    /// Names which of a session's records its elders own.
    fn debts(&self, taken: &Taken) -> KeyDigest {
        let owner = |place: usize| Key(self.run.plan.units[place].first().id.0);
        taken.iter().fold(Key::new("debts"), |all, &(key, place)| all.with(key.0).with(owner(place))).digest()
    }
}

/// Names what a session's row says of other sessions. `parent` is the one that its files name.
fn place_in_family(run: &Run, place: usize, parent: &Option<Parent>) -> KeyDigest {
    let unit = &run.plan.units[place];
    let parent = parent.as_ref().and_then(|parent| run.plan.find_parent(place, parent));
    let known = Key(parent.unwrap_or_default().0).with(unit.age().map_or(Key::new("undated"), Key::new));
    unit.links_with_common().into_iter().fold(known, |all, link| all.with(link.0)).digest()
}
