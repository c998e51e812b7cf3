//! What is said about the copies of a session that are passed over.

use rustc_hash::FxHashMap;

use super::read::is_exchange;
use crate::discovery::Candidate;
use crate::model::{Finding, FindingCode, Session, Severity, SpanId};

/// A copy that is not the fullest.
pub(super) struct Lesser<'a> {
    copy: &'a Candidate,
    exchanges: Exchanges,
    /// Whether it may hold the same records under other keys: it is a translation, or its adapter made up for
    /// a lost record from another file. Then only their number can be compared.
    has_other_keys: bool,
}

/// The kind of each prompt and call.
type Exchanges = FxHashMap<SpanId, &'static str>;

impl<'a> Lesser<'a> {
    pub(super) fn of(session: &Session, copy: &'a Candidate) -> Self {
        let is_loss = |it: &Finding| it.severity == Severity::Error || it.code == FindingCode::MissingFile;
        let has_other_keys = copy.translates.is_some() || session.findings.iter().any(is_loss);
        Self { copy, exchanges: exchanges(session), has_other_keys }
    }

    pub(super) fn compare(&self, fullest: &Session) -> Finding {
        let held = exchanges(fullest);
        let (own, others) = (only_in(&self.exchanges, &held), only_in(&held, &self.exchanges));
        let matched = |kind| others.get(kind).copied().filter(|_| self.has_other_keys).unwrap_or(0);
        let lost: usize = own.iter().map(|(kind, count)| count.saturating_sub(matched(kind))).sum();
        let duplicate = |message| Finding::new(FindingCode::DuplicateSession, message);
        let diverged = |what: &str| {
            let message = format!("another copy of this session has {what} that this one lacks");
            Finding::new(FindingCode::DivergedCopy, message)
        };
        let finding = match lost {
            0 if own.is_empty() => duplicate("another copy of this session, which adds nothing"),
            0 => duplicate("another copy of this session, with no more prompts and calls than this one"),
            1 => diverged("a prompt or call"),
            _ => diverged(&format!("{lost} prompts and calls")),
        };
        finding.in_file(self.copy.path())
    }
}

fn exchanges(session: &Session) -> Exchanges {
    session.spans.iter().filter(|span| is_exchange(span)).map(|span| (span.id, span.kind.name())).collect()
}

/// How many of each kind `these` have that `those` lack.
fn only_in(these: &Exchanges, those: &Exchanges) -> FxHashMap<&'static str, usize> {
    let mut counts = FxHashMap::default();
    for (_, &kind) in these.iter().filter(|(id, _)| !those.contains_key(id)) {
        *counts.entry(kind).or_default() += 1;
    }
    counts
}
