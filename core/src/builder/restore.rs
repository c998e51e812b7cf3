//! Taking back a session that was built in an earlier run.

use super::reduction::describe_and_reduce;
use super::{Draft, SessionBuilder};
use crate::model::{MAX_COUNT, SCHEMA_VERSION, Session, SessionId, SpanKind, Usage};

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
