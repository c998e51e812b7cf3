//! Choosing between a stored session and its files, when those have lost some of it.
//!
//! A thread is taken whole from one or the other. An adapter may make up for lost records with others, under
//! other ids, so a union of spans could count a call twice.

use rustc_hash::{FxHashMap, FxHashSet};

use super::marks::Marks;
use crate::model::{Session, Span, SpanId, SpanKind};
use crate::pipeline::read::is_exchange;

/// The billed calls of each thread, and then its prompts and calls.
type Fullness = FxHashMap<Option<SpanId>, (u64, u64)>;

/// `is_damaged` says that the files give more warnings and errors than they did, and `is_outdated` that
/// the stored session was made by another release or with other options.
pub(super) fn fuller(
    stored: (Session, Marks),
    live: (Session, Marks),
    is_damaged: bool,
    is_outdated: bool,
) -> (Session, Marks) {
    let (was, is) = (fullness(&stored.0), fullness(&live.0));
    let is_better =
        live.1.say_more_than(&stored.1) || (is_outdated && is.get(&None) == was.get(&None) && is != was);
    if !is_better || (is_damaged && is.get(&None) <= was.get(&None)) {
        return stored;
    }
    let is_lost = |thread: &SpanId| is.get(&Some(*thread)) < was.get(&Some(*thread));
    graft(stored, live, &was.keys().flatten().copied().filter(is_lost).collect())
}

fn fullness(session: &Session) -> Fullness {
    let mut threads = Fullness::default();
    for span in session.spans.iter().filter(|span| is_exchange(span)) {
        let (billed, exchanges) = threads.entry(span.thread_id).or_default();
        *billed += u64::from(matches!(&span.kind, SpanKind::Llm(call) if call.usage.is_some()));
        *exchanges += 1;
    }
    threads
}

/// The live session, with the sub-agents' runs `threads` as they were stored: a harness may delete an old
/// run's file while the session goes on.
fn graft(stored: (Session, Marks), live: (Session, Marks), threads: &FxHashSet<SpanId>) -> (Session, Marks) {
    let ((stored, stored_marks), (mut session, mut marks)) = (stored, live);
    let is_grafted = |span: &Span| span.thread_id.is_some_and(|thread| threads.contains(&thread));
    let grafts: Vec<_> = stored.spans.into_iter().filter(is_grafted).collect();
    let grafted: FxHashSet<_> = grafts.iter().map(|span| span.id).collect();
    session.spans.retain(|span| !is_grafted(span) && !grafted.contains(&span.id));
    marks.0.retain(|mark| !grafted.contains(&mark.span));
    marks.0.extend(stored_marks.0.into_iter().filter(|mark| grafted.contains(&mark.span)));

    // A run follows the call that started it, or else ends its turn, or else the session.
    let mut anchors: FxHashMap<_, _> =
        session.spans.iter().zip(0..).map(|(span, at)| (span.id, at)).collect();
    let mut root = None;
    for (span, place) in session.spans.iter().zip(0..) {
        root = if span.parent_id.is_none() { Some(span.id) } else { root };
        anchors.extend(root.map(|root| (root, place)));
    }
    let mut placed: Vec<(usize, Span)> = (0..).zip(session.spans).collect();
    for span in grafts {
        let anchor = span.parent_id.and_then(|parent| anchors.get(&parent).copied()).unwrap_or(usize::MAX);
        anchors.insert(span.id, anchor);
        placed.push((anchor, span));
    }
    placed.sort_by_key(|&(anchor, _)| anchor);
    session.spans = placed.into_iter().map(|(_, span)| span).collect();

    let (mut traces, mut root) = (FxHashMap::default(), None);
    for (span, seq) in session.spans.iter_mut().zip(0..) {
        match span.parent_id {
            None => root = Some(span.id),
            Some(parent) if !traces.contains_key(&parent) => span.parent_id = root,
            Some(_) => {}
        }
        span.trace_id =
            span.parent_id.and_then(|parent| traces.get(&parent).copied()).unwrap_or(span.trace_id);
        span.seq = seq;
        traces.insert(span.id, span.trace_id);
    }
    let known: FxHashSet<_> = session.sources.iter().cloned().collect();
    session.sources.extend(stored.sources.into_iter().filter(|file| !known.contains(file)));
    (session, marks)
}
