//! One session from all the places that it was found in.

use std::cmp::Reverse;

use rustc_hash::FxHashMap;

use crate::builder::Draft;
use crate::discovery::Candidate;
use crate::merge::{Terms, merge};
use crate::model::{Finding, FindingCode, Outcome, Session, Severity, Span, SpanKind};

/// The copies that have been read so far, as one.
pub(super) struct Joined<'a> {
    pub(super) draft: Draft,
    /// The copy that gave most.
    pub(super) fullest: &'a Candidate,
    /// What is to be said about the others.
    pub(super) findings: Vec<Finding>,
}

impl<'a> Joined<'a> {
    pub(super) fn new(draft: Draft, copy: &'a Candidate) -> Self {
        Self { draft, fullest: copy, findings: Vec::new() }
    }

    pub(super) fn with(mut self, mut draft: Draft, mut copy: &'a Candidate) -> Self {
        if fullness(&draft, copy) > fullness(&self.draft, self.fullest) {
            std::mem::swap(&mut self.draft, &mut draft);
            std::mem::swap(&mut self.fullest, &mut copy);
        }
        if copy.translates() != self.fullest.translates() {
            self.findings.push(compare_translation(&self.draft.session, &draft.session).in_file(copy.path()));
            return self;
        }
        let is_loss =
            |it: &&Finding| it.severity == Severity::Error || it.code == FindingCode::UnfinishedLine;
        let losses: Vec<_> = draft.session.findings.iter().filter(is_loss).cloned().collect();
        let terms = Terms {
            is_first_poorer: self.draft.session.content_level > draft.session.content_level,
            ..Terms::default()
        };
        let recounts = std::mem::take(&mut self.draft.recounts);
        let merged = merge(self.draft, draft, &terms);
        self.draft = merged.draft;
        // Otherwise merging has taken the added calls from the aggregates.
        if merged.added == 0 {
            self.draft.recounts = recounts;
        }
        let message = match merged.added {
            0 => "another copy of this session, which adds no prompt or call".to_owned(),
            1 => "another copy of this session, which adds a prompt or call".to_owned(),
            added => format!("another copy of this session, which adds {added} prompts and calls"),
        };
        self.findings.push(Finding::new(FindingCode::DuplicateSession, message).in_file(copy.path()));
        if merged.added > 0 {
            self.findings.extend(losses.into_iter().filter(|it| !self.draft.session.findings.contains(it)));
        } else if !copy.is_exported() {
            let of_copy = losses.into_iter().filter(|it| !self.draft.session.findings.contains(it));
            self.findings.extend(of_copy.map(|loss| {
                let code = FindingCode::DamagedCopy;
                let message = format!("{}; another copy has all that is left of this one", loss.message);
                Finding { code, severity: code.severity(), message, ..loss }
            }));
        }
        self
    }

    /// Adds what the export that is being replaced has, and the files have lost.
    pub(super) fn with_earlier(mut self, earlier: Draft) -> Self {
        let terms = Terms { is_same_source: true, has_other_keys: true, ..Terms::default() };
        let merged = merge(self.draft, earlier, &terms);
        self.draft = merged.draft;
        self.draft.session.findings.retain(|finding| finding.code != FindingCode::ShrunkenSource);
        if !merged.from_second.is_empty() {
            self.findings.push(shrunken_source(self.fullest));
        }
        self
    }
}

pub(super) fn shrunken_source(copy: &Candidate) -> Finding {
    let message = "its files hold less than they did, so what they lost was kept";
    Finding::new(FindingCode::ShrunkenSource, message).in_file(copy.path())
}

/// A translation has other keys, so only the numbers of its prompts and calls can be compared.
fn compare_translation(original: &Session, translation: &Session) -> Finding {
    let mut surplus = FxHashMap::<_, i64>::default();
    for (session, step) in [(translation, 1), (original, -1)] {
        for span in session.spans.iter().filter(|span| span.is_exchange()) {
            *surplus.entry(span.kind.name()).or_default() += step;
        }
    }
    match surplus.values().filter(|&&count| count > 0).sum() {
        0 => Finding::new(
            FindingCode::DuplicateSession,
            "a translation of this session, with no more prompts and calls",
        ),
        1 => Finding::new(
            FindingCode::DivergedCopy,
            "a translation of this session has a prompt or call that it lacks",
        ),
        more => {
            let message = format!("a translation of this session has {more} prompts and calls that it lacks");
            Finding::new(FindingCode::DivergedCopy, message)
        }
    }
}

/// Greater for the copy that wins a tie. It does not depend on how much content the run keeps.
fn fullness(draft: &Draft, copy: &Candidate) -> impl Ord + use<> {
    let session = &draft.session;
    let count = |test: fn(&Span) -> bool| session.spans.iter().filter(|span| test(span)).count();
    (
        copy.translates().is_none(),
        count(|span| matches!(&span.kind, SpanKind::Llm(call) if call.usage.is_some())),
        count(Span::is_exchange),
        count(|span| matches!(&span.kind, SpanKind::Tool(tool) if tool.outcome != Outcome::Unanswered)),
        session.spans.len(),
        Reverse(session.findings.iter().filter(|finding| finding.severity != Severity::Info).count()),
        session.sources.len(),
        !copy.is_exported(),
        // Of two exports, the larger has the content that the other was made without.
        if copy.is_exported() { copy.bytes() } else { None },
    )
}
