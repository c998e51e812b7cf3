//! What is to be stored of a session that may have changed: its files' version, the stored one, or both.

use std::path::PathBuf;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use sessum_core::Key;
use sessum_core::model::{Finding, FindingCode, KeyDigest, Session, SpanKind};
use sessum_core::stages::{Draft, Reading, Slot, Staged, Terms, merge};

use super::contents::Contents;
use super::decision::{Decision, Facts, FilesAre, decide};
use super::entry::{LedgerEntry, labels};
use super::file_state::{FileState, digest};
use super::stubs::Stubs;
use crate::{Fallible, Settings};

pub(super) struct Reviser<'a> {
    pub(super) contents: Arc<Contents<'a>>,
    /// The size that each file of the archive's sessions had.
    sizes: FxHashMap<KeyDigest, u64>,
    /// Those of them that are now a further file of a session.
    joined: FxHashMap<KeyDigest, PathBuf>,
    keeps_costs: bool,
    names_org: bool,
    /// Whether the people that the run names take the place of the stored ones.
    relabels: bool,
    /// Whether the rows may have been made with less content than is now wanted.
    is_remade: bool,
}

/// What came of looking at a session again.
pub(super) enum Revised {
    To(Box<Revision>),
    /// Nothing of it is to be stored. That is never [`Reading::Session`].
    Nothing(Reading),
}

pub(super) struct Revision {
    pub(super) draft: Draft,
    pub(super) stubs: Stubs,
    pub(super) files: FileState,
    /// Whether the rows lose or change something on purpose.
    pub(super) is_correction: bool,
    /// Whether the files may read better the next time, though they do not change.
    pub(super) is_provisional: bool,
    /// Said about this run, and not stored.
    pub(super) remarks: Vec<Finding>,
}

impl<'a> Reviser<'a> {
    pub(super) fn new(
        contents: Arc<Contents<'a>>,
        settings: &Settings,
        run: &Staged,
        relabels: bool,
        is_remade: bool,
    ) -> Self {
        let sizes: FxHashMap<_, _> =
            contents.entries.values().flat_map(|entry| entry.files.sizes.clone()).collect();
        let units = run.units().iter().filter(|unit| !unit.is_skipped && !unit.is_dropped);
        let further = units.flat_map(|unit| &unit.copies).flat_map(|copy| &copy.files()[1..]);
        let stored = further.map(|path| (digest(path), path)).filter(|(file, _)| sizes.contains_key(file));
        let joined = stored.map(|(file, path)| (file, path.clone())).collect();
        let names_org = run.identity().org_id.is_some();
        Self {
            contents,
            sizes,
            joined,
            keeps_costs: settings.has_unrecorded_prices,
            names_org,
            relabels,
            is_remade,
        }
    }

    /// `revision` is that of the session's files.
    pub(super) fn revise(&self, slot: Slot<'_>, revision: Option<Key>) -> Fallible<Revised> {
        let entry = self.contents.entries.get(&slot.unit().id());
        let former = slot.unit().former_id().and_then(|id| self.contents.entries.get(&id));
        match (slot.read(), entry) {
            (Reading::Session(live), None) => match former {
                Some(former) => self.edited(*live, former, slot, revision),
                None => Ok(self.first(*live, slot, revision)),
            },
            (Reading::Session(live), Some(entry)) => self.again(*live, entry, slot, revision),
            (Reading::Nothing(findings), Some(entry)) => self.keep(entry, slot, findings),
            (Reading::Forgotten, Some(entry)) if !slot.unit().is_dropped => {
                self.keep(entry, slot, Vec::new())
            }
            (nothing, _) => Ok(Revised::Nothing(nothing)),
        }
    }

    fn first(&self, live: Draft, slot: Slot<'_>, revision: Option<Key>) -> Revised {
        let files = FileState::of(slot, revision, &live.session);
        // A file that is cut early can pass for another session.
        let has_shrunk = files.sizes.iter().any(|(file, size)| self.sizes.get(file) > Some(size));
        let is_cut = |it: &Finding| {
            matches!(it.code, FindingCode::CutFile | FindingCode::UnfinishedLine | FindingCode::DamagedRecord)
        };
        if has_shrunk && live.session.findings.iter().any(is_cut) {
            return Revised::Nothing(Reading::Nothing(live.session.findings));
        }
        Revised::To(Box::new(Revision::new(Stubs::of(&live), live, files)))
    }

    /// `former` is the session under the id that it had before its first words were edited.
    fn edited(
        &self,
        live: Draft,
        former: &LedgerEntry,
        slot: Slot<'_>,
        revision: Option<Key>,
    ) -> Fallible<Revised> {
        let Some(stored) = slot.less_forgotten(self.contents.draft(former, &self.contents.stubs(former)?)?)
        else {
            return Ok(self.first(live, slot, revision));
        };
        let files = FileState::of(slot, revision, &live.session);
        let terms = Terms { is_same_source: true, keeps_second_owners: !self.relabels, ..Terms::default() };
        Ok(Revised::To(Box::new(self.merged(live, stored, &terms, former, files, slot))))
    }

    fn again(
        &self,
        live: Draft,
        entry: &LedgerEntry,
        slot: Slot<'_>,
        revision: Option<Key>,
    ) -> Fallible<Revised> {
        let files = FileState::of(slot, revision, &live.session);
        let (live_stubs, stored_stubs) = (Stubs::of(&live), self.contents.stubs(entry)?);
        let (lacks_what_it_gave, lacks_what_was_kept) = stored_stubs.beyond(&live_stubs);
        let is_same_source = files.is_same_source(&entry.files);
        let is_poorer = slot.unit().is_exported()
            && (!is_same_source
                || files.withheld > entry.files.withheld
                || (files.has_cuts && !entry.files.has_cuts));
        let facts = Facts {
            files: files.since(&entry.files, slot, &self.joined),
            is_more_damaged: files.damage > entry.files.damage,
            is_poorer,
            gives_more: !self.is_remade && live_stubs.exceed(&stored_stubs),
            lacks_what_it_gave,
            lacks_what_was_kept,
            has_own_labels: self.keeps_costs
                || (entry.names_remote && !live.session.names_remote())
                || entry.labels.is_none()
                || entry.labels != labels(&live.session),
        };
        let follows_owners = self.relabels || files.corrects(&entry.files);
        let decision = match files.rank.zip(entry.files.rank) {
            Some((live, stored)) if live > stored => Decision::Keep,
            Some((live, stored)) if live < stored => Decision::Correct,
            _ => decide(facts),
        };
        let mut revision = match decision {
            Decision::Keep => return self.keep(entry, slot, transient(&live.session.findings)),
            Decision::Replace => Revision::new(live_stubs, live, files),
            Decision::Merge | Decision::Correct => {
                let terms = Terms {
                    is_same_source,
                    has_other_keys: entry.spans.is_none(),
                    is_first_poorer: is_poorer,
                    keeps_second_owners: !follows_owners,
                    corrected: if decision == Decision::Correct {
                        stored_stubs.given()
                    } else {
                        FxHashSet::default()
                    },
                };
                match slot.less_forgotten(self.contents.draft(entry, &stored_stubs)?) {
                    Some(stored) => self.merged(live, stored, &terms, entry, files, slot),
                    None => Revision::new(live_stubs, live, files),
                }
            }
        };
        revision.is_correction =
            (lacks_what_it_gave && decision != Decision::Merge && facts.files == FilesAre::Extended)
                || (follows_owners && facts.has_own_labels);
        Ok(Revised::To(Box::new(revision)))
    }

    fn merged(
        &self,
        mut live: Draft,
        stored: Draft,
        terms: &Terms,
        entry: &LedgerEntry,
        mut files: FileState,
        slot: Slot<'_>,
    ) -> Revision {
        if !self.names_org && stored.session.org_id.is_some() {
            live.session.org_id.clone_from(&stored.session.org_id);
        }
        if self.keeps_costs {
            carry_costs(&stored.session, &mut live.session);
        }
        let is_provisional = !transient(&live.session.findings).is_empty();
        let merged = merge(live, stored, terms);
        let mut remarks = Vec::new();
        if !merged.from_second.is_empty() {
            files.include(&entry.files);
            if terms.is_same_source && !terms.is_first_poorer {
                remarks.push(slot.shrunken_source());
            }
        }
        let stubs = Stubs::of(&merged.draft).keeping(|span| merged.from_second.contains(&span));
        Revision { is_provisional, remarks, ..Revision::new(stubs, merged.draft, files) }
    }

    /// The rows are still those of the files as they were, so that is the state that is remembered.
    fn keep(&self, entry: &LedgerEntry, slot: Slot<'_>, mut remarks: Vec<Finding>) -> Fallible<Revised> {
        let stored_stubs = self.contents.stubs(entry)?;
        let Some(draft) = slot.less_forgotten(self.contents.draft(entry, &stored_stubs)?) else {
            return Ok(Revised::Nothing(Reading::Forgotten));
        };
        let given = stored_stubs.given();
        let stubs = Stubs::of(&draft).keeping(|span| !given.contains(&span));
        let is_provisional = !transient(&remarks).is_empty();
        if !slot.unit().is_gone() {
            remarks.push(slot.shrunken_source());
        }
        Ok(Revised::To(Box::new(Revision {
            is_provisional,
            remarks,
            ..Revision::new(stubs, draft, entry.files.clone())
        })))
    }
}

impl Revision {
    fn new(stubs: Stubs, draft: Draft, files: FileState) -> Self {
        let is_provisional = !transient(&draft.session.findings).is_empty();
        Self { draft, stubs, files, is_correction: false, is_provisional, remarks: Vec::new() }
    }
}

/// The findings whose cause may pass.
fn transient(findings: &[Finding]) -> Vec<Finding> {
    let may_pass = |it: &&Finding| {
        matches!(
            it.code,
            FindingCode::UnreadableFile | FindingCode::CloudPlaceholder | FindingCode::AdapterFailed
        )
    };
    findings.iter().filter(may_pass).cloned().collect()
}

/// Gives each call that is as it was the cost that it had.
fn carry_costs(stored: &Session, live: &mut Session) {
    let calls: FxHashMap<_, _> = stored.spans.iter().map(|span| (span.id, &span.kind)).collect();
    for span in &mut live.spans {
        if let (SpanKind::Llm(call), Some(SpanKind::Llm(was))) = (&mut span.kind, calls.get(&span.id))
            && call.usage == was.usage
        {
            call.computed_cost_usd = was.computed_cost_usd;
            call.priced_as.clone_from(&was.priced_as);
        }
    }
    live.summary.price_table.clone_from(&stored.summary.price_table);
}
