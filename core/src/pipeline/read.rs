//! Reading one session.

use super::copies::Joined;
use super::histories::Run;
use super::plan::Unit;
use crate::activity::ask_checkout;
use crate::adapter::read_threads;
use crate::builder::{Draft, SessionBuilder, SessionName, reduce};
use crate::detail::Detail;
use crate::discovery::Candidate;
use crate::guard::guarded;
use crate::json::leftovers::with_leftovers;
use crate::model::{Finding, FindingCode, Lineage};

/// What came of reading a session's files.
pub enum Reading {
    /// The session, with its owners.
    Session(Box<Draft>),
    /// No conversation is there, for these reasons.
    Nothing(Vec<Finding>),
    /// The filter does not need it.
    Skipped,
    /// An archive was told to forget it.
    Forgotten,
}

impl Run {
    pub(super) fn read_files(&self, unit: &Unit, detail: Detail) -> Reading {
        if unit.is_dropped {
            return Reading::Forgotten;
        }
        if unit.is_skipped {
            return Reading::Skipped;
        }
        // Merging tells by their content which of two spans is further on, and must choose alike at every level.
        let needed = if unit.copies.len() > 1 { detail.max(Detail::Content) } else { detail };
        let mut joined: Option<Joined> = None;
        let mut failures = Vec::new();
        for copy in &unit.copies {
            if copy.is_replaced_export()
                && let Some(earlier) = copy.provenance()
                && let Some(live) = &mut joined
                && earlier.is_within(&live.draft.session)
            {
                if !self.plan.eraser.forgotten.0.contains_key(&copy.id()) {
                    earlier.keep_owners(&mut live.draft.session);
                }
                continue;
            }
            let draft = match self.read_copy(copy, needed) {
                Ok(draft) => draft,
                Err(findings) => {
                    failures.extend(findings);
                    continue;
                }
            };
            let Some(draft) = self.plan.eraser.apply(draft) else { continue };
            joined = Some(match joined {
                None => Joined::new(draft, copy),
                Some(joined) if copy.is_replaced_export() => joined.with_earlier(draft),
                Some(joined) => joined.with(draft, copy),
            });
        }
        let Some(Joined { mut draft, fullest, findings }) = joined else {
            let is_erased = failures.is_empty();
            return if is_erased { Reading::Forgotten } else { Reading::Nothing(failures) };
        };
        if needed > detail {
            reduce(&mut draft.session, detail);
        }
        // Copies may lie in the folders of a format and of its fork, and the plan has gone by the first.
        if unit.first().translates().is_none() && fullest.translates().is_none() {
            unit.first().harness().clone_into(&mut draft.session.harness);
        }
        if !fullest.is_exported() || unit.copies.len() > 1 {
            record_lineage(&mut draft, unit);
        }
        // A session from an export already says what was found when that was made.
        for finding in findings.into_iter().chain(failures) {
            if !draft.session.findings.contains(&finding) {
                draft.session.findings.push(finding);
            }
        }
        Reading::Session(Box::new(draft))
    }

    pub(super) fn read_copy(&self, copy: &Candidate, detail: Detail) -> Result<Draft, Vec<Finding>> {
        let Some(adapter) = copy.adapter() else { return Err(Vec::new()) };
        let adapter = &*self.reader.adapters[adapter];
        let build = || {
            let mut builder = SessionBuilder::new(&self.reader.files, detail);
            builder.expect_bytes(copy.bytes().unwrap_or(0), self.reader.jobs.get());
            with_leftovers(builder.keeps_content(), || {
                self.reader.files.limits().enforce(|| read_threads(adapter, copy, &mut builder));
            });
            builder.finish(SessionName {
                id: copy.id(),
                harness: copy.harness(),
                harness_session_id: copy.harness_session_id(),
            })
        };
        let mut draft = guarded(adapter.harness(), copy.path(), build).map_err(|finding| vec![finding])?;
        // One that `sessum resume` wrote may as yet hold only a summary.
        let is_written = draft.session.parent.as_ref().is_some_and(|parent| parent.id.is_some());
        if draft.session.spans.iter().any(|span| span.is_exchange() || (is_written && span.inherited)) {
            self.owners.label(&mut draft.session, || self.locations.paths_to(copy.files()));
            if !copy.is_exported() {
                if self.reader.asks_checkouts && detail > Detail::Totals {
                    let home = self.reader.environment.home();
                    ask_checkout(&mut draft.session, &self.reader.files, home.as_deref());
                }
                self.owners
                    .label_spans(&mut draft.session, copy.files(), |file| self.locations.paths_to([file]));
            }
            return Ok(draft);
        }
        let mut findings = draft.session.findings;
        // It only says what a session lacks, and an archive would keep the index as a file that was lost.
        findings.retain(|finding| finding.code != FindingCode::UnreadableIndex);
        // An archive keeps a finding until its file has been read, which an absent one may never be.
        for finding in
            findings.iter_mut().filter(|it| it.file.is_none() || it.code == FindingCode::MissingFile)
        {
            *finding = finding.clone().in_file(copy.path());
        }
        if !findings
            .iter()
            .any(|it| matches!(it.code, FindingCode::LfsPointer | FindingCode::CloudPlaceholder))
        {
            findings.push(
                Finding::new(FindingCode::EmptySession, "it holds no prompt and no call")
                    .in_file(copy.path()),
            );
        }
        Err(findings)
    }
}

/// Puts into the session all that settling goes by, for when it is read from an export.
pub(super) fn record_lineage(draft: &mut Draft, unit: &Unit) {
    if unit.links.is_empty() {
        return;
    }
    let holds = draft.held_keys.clone();
    draft.session.lineage =
        Some(Lineage { age: unit.age(), links: unit.links_with_common(), holds, own_start: None });
    for claim in &draft.claims {
        let span = &mut draft.session.spans[claim.span];
        span.key = claim.key;
        span.copy_of = claim.copy_of;
    }
}
