//! Reading one session, from the fullest of its copies.

use super::lesser::Lesser;
use super::plan::Unit;
use super::{Reader, guarded};
use crate::builder::Draft;
use crate::discovery::Candidate;
use crate::model::{Finding, FindingCode, Lineage, Origin, Outcome, Severity, Span, SpanKind};
use crate::{Key, SessionBuilder};

/// What came of reading a unit.
pub(super) enum Reading {
    Session(Box<Draft>),
    /// No conversation is there, for these reasons.
    Nothing(Vec<Finding>),
    Skipped,
}

pub(super) fn read(unit: &Unit, reader: &Reader) -> Reading {
    if unit.is_skipped {
        return Reading::Skipped;
    }
    let mut fullest: Option<(Draft, &Candidate)> = None;
    let mut others = Vec::new();
    let mut failures = Vec::new();
    for copy in &unit.copies {
        let mut read = match read_copy(copy, reader) {
            Ok(draft) => (draft, copy),
            Err(findings) => {
                failures.extend(findings);
                continue;
            }
        };
        let Some(best) = &mut fullest else {
            fullest = Some(read);
            continue;
        };
        if fullness(&read.0, read.1) > fullness(&best.0, best.1) {
            std::mem::swap(best, &mut read);
        }
        others.push(Lesser::of(&read.0.session, read.1));
    }
    let Some((mut draft, chosen)) = fullest else { return Reading::Nothing(failures) };
    if !chosen.is_exported() && !unit.links.is_empty() {
        record_lineage(&mut draft, unit);
    }

    let session = &mut draft.session;
    let comparisons: Vec<_> = others.iter().map(|copy| copy.compare(session)).collect();
    session.findings.extend(comparisons);
    session.findings.append(&mut failures);
    Reading::Session(Box::new(draft))
}

/// Puts into the session all that settling goes by, for when it is read from an export.
pub(super) fn record_lineage(draft: &mut Draft, unit: &Unit) {
    let holds = draft.held_keys.iter().copied().map(Key::digest).collect();
    draft.session.lineage = Some(Lineage { age: unit.age(), links: unit.links_with_common(), holds });
    for claim in &draft.claims {
        let span = &mut draft.session.spans[claim.span];
        (span.key, span.copy_of) = (claim.key.map(Key::digest), claim.copy_of.map(Key::digest));
    }
}

fn read_copy(candidate: &Candidate, reader: &Reader) -> Result<Draft, Vec<Finding>> {
    let Some(adapter) = candidate.adapter else { return Err(Vec::new()) };
    let build = || {
        let mut builder = SessionBuilder::new(&reader.files, reader.detail);
        reader.files.limits().enforce(|| adapter.read(candidate, &mut builder));
        builder.finish(candidate)
    };
    let draft = guarded(adapter, candidate.path(), build).map_err(|finding| vec![finding])?;
    if draft.session.spans.iter().any(is_exchange) {
        return Ok(draft);
    }
    let mut findings = draft.session.findings;
    findings.push(
        Finding::new(FindingCode::EmptySession, "it holds no prompt and no call").in_file(candidate.path()),
    );
    Err(findings)
}

/// Whether a span is part of the conversation proper.
pub(super) fn is_exchange(span: &Span) -> bool {
    match &span.kind {
        SpanKind::Prompt(prompt) => prompt.origin != Origin::Harness,
        SpanKind::Llm(_) | SpanKind::Tool(_) => true,
        SpanKind::Agent(_) | SpanKind::Event(_) => false,
    }
}

/// Greater for the copy to keep. It does not depend on how much content the run keeps.
fn fullness(draft: &Draft, copy: &Candidate) -> impl Ord + use<> {
    let session = &draft.session;
    let count = |test: fn(&Span) -> bool| session.spans.iter().filter(|span| test(span)).count();
    (
        copy.translates.is_none(),
        count(|span| matches!(&span.kind, SpanKind::Llm(call) if call.usage.is_some())),
        count(is_exchange),
        count(|span| matches!(&span.kind, SpanKind::Tool(tool) if tool.outcome != Outcome::Unanswered)),
        session.spans.len(),
        std::cmp::Reverse(
            session.findings.iter().filter(|finding| finding.severity != Severity::Info).count(),
        ),
        session.sources.len(),
        !copy.is_exported(),
        // Of two exports, the larger has the content that the other was made without.
        copy.bytes.filter(|_| copy.is_exported()),
    )
}
