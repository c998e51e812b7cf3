//! What an export says of one of its sessions before that is read.

use rustc_hash::FxHashMap;

use crate::model::{Session, SpanId, Timestamp};

/// By this a run that replaces an export tells what only the export still has.
#[derive(Clone, Default)]
pub struct Provenance {
    /// The files that the session was made from.
    pub sources: Vec<String>,
    /// The spans, with their times, that those would no longer give if they had lost anything. An id alone may only
    /// count the calls of a turn.
    pub landmarks: Vec<(SpanId, Option<Timestamp>)>,
    /// As [`Session::org_id`].
    pub org_id: Option<String>,
    /// As [`Session::auth_subject`].
    pub auth_subject: Option<String>,
    /// The spans that have an `auth_subject` of their own.
    pub shares: FxHashMap<SpanId, String>,
}

impl Provenance {
    /// Whether `session` plainly has all that the exported one does, so that this need not be read.
    pub(crate) fn is_within(&self, session: &Session) -> bool {
        let times: FxHashMap<_, _> = session.spans.iter().map(|span| (span.id, span.time())).collect();
        !session.has_lost_records() && self.landmarks.iter().all(|(id, time)| times.get(id) == Some(time))
    }

    /// Naming no owner is no request to remove one.
    pub(crate) fn keep_owners(&self, session: &mut Session) {
        session.org_id = session.org_id.take().or(self.org_id.clone());
        if session.auth_subject.is_some() {
            return;
        }
        session.auth_subject.clone_from(&self.auth_subject);
        for span in &mut session.spans {
            span.auth_subject = span.auth_subject.take().or(self.shares.get(&span.id).cloned());
        }
    }
}
