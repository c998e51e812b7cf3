//! Taking back a session that was built in an earlier run.

use rustc_hash::{FxHashMap, FxHashSet};

use super::reduction::describe_and_reduce;
use super::tree::span_id;
use super::{Draft, SessionBuilder};
use crate::key::Key;
use crate::model::{MAX_COUNT, SCHEMA_VERSION, Session, SessionId, Span, SpanKind, Usage};

impl SessionBuilder<'_> {
    /// Reports the whole session of a [`Candidate::exported`](crate::discovery::Candidate::exported), in place of any spans. It keeps its ids and
    /// marks, and loses only the content that the run does not want. Findings are added to its own.
    pub fn restore(&mut self, session: Session) {
        self.restored = Some(Box::new(session));
    }

    pub(super) fn finish_restored(self, mut session: Session, id: SessionId) -> Draft {
        session.schema_version = SCHEMA_VERSION;
        session.id = id;
        session.findings.extend(self.findings.into_vec());

        make_ids_unique(&mut session);
        for span in &mut session.spans {
            span.ended_at = span.ended_at.map(|end| end.max(span.started_at.unwrap_or(end)));
            if let SpanKind::Llm(call) = &mut span.kind {
                call.usage = call.usage.map(Usage::bounded);
                call.web_searches = call.web_searches.map(|count| count.min(MAX_COUNT));
            }
        }
        describe_and_reduce(&mut session, None, self.detail);
        Draft::of_settled(session)
    }
}

/// A stored session can have been edited. A span that only repeats another is left out, and any other whose id is
/// taken gets a new one.
fn make_ids_unique(session: &mut Session) {
    let mut ids = FxHashSet::default();
    if session.spans.iter().all(|span| ids.insert(span.id)) {
        return;
    }
    let mut places = FxHashMap::<_, usize>::default();
    let mut spans: Vec<Span> = Vec::new();
    for mut span in std::mem::take(&mut session.spans) {
        if let Some(&place) = places.get(&span.id) {
            span.seq = spans[place].seq;
            if span == spans[place] {
                session.repeated_records = session.repeated_records.saturating_add(1);
                continue;
            }
            while places.contains_key(&span.id) {
                span.id = span_id(Key::new(span.id.0).with(spans.len() as u64));
            }
        }
        places.insert(span.id, spans.len());
        spans.push(span);
    }
    session.spans = spans;
}
