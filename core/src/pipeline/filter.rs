//! Choosing sessions.

use super::{Error, Shard};
use crate::discovery::Candidate;
use crate::model::{Session, SessionId, Status, Timestamp};
use crate::pricing::canonical_model;

/// How many of the sessions that fit an ambiguous prefix are named.
const NAMED_MATCHES: usize = 5;

/// Which sessions are handed over. It never changes which session owns a call: the relatives of a chosen
/// session are still read.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Filter {
    /// Only these harnesses; all, if it is empty.
    pub harnesses: Vec<String>,
    /// Only sessions that ended at or after this time.
    pub since: Option<Timestamp>,
    /// Only sessions that began before this time.
    pub until: Option<Timestamp>,
    /// Only sessions of one of these projects: a name in any case, or a folder that `cwd` is or lies in.
    pub projects: Vec<String>,
    /// Only sessions with one of these statuses.
    pub statuses: Vec<Status>,
    /// Only sessions that called one of these models, each in any spelling or as a part of its name.
    pub models: Vec<String>,
    /// Only the one session whose `id` or `harness_session_id` begins with this, in any case. A whole id
    /// wins over the ids that it is the beginning of. No other family is read.
    pub session: Option<String>,
    /// Only the families of this shard. No other is read.
    pub shard: Option<Shard>,
}

impl Filter {
    /// Turns [`session`](Self::session) into the whole id of the one candidate that it names.
    pub(super) fn resolve_session(&mut self, candidates: &[Candidate]) -> Result<(), Error> {
        let Some(typed) = self.session.take() else { return Ok(()) };
        let prefix = typed.trim().to_lowercase();
        let fitting = |fits: &dyn Fn(&str) -> bool| {
            let mut found: Vec<_> = candidates
                .iter()
                .filter(|it| self.admits_harness(it.harness()))
                .filter(|it| fits(&it.id.to_string()) || fits(&it.harness_session_id().to_lowercase()))
                .collect();
            found.sort_by_key(|it| it.id);
            found.dedup_by_key(|it| it.id);
            found
        };
        let mut found = fitting(&|id| id == prefix);
        if found.is_empty() {
            found = fitting(&|id| id.starts_with(&prefix));
        }
        let describe = |it: &&Candidate| format!("{} ({} {})", it.id, it.harness(), it.harness_session_id());
        self.session = match found.as_slice() {
            [only] => Some(only.id.to_string()),
            [] => return Err(Error::NoSuchSession(typed)),
            several => {
                let examples = several.iter().take(NAMED_MATCHES).map(describe).collect();
                return Err(Error::AmbiguousSession { prefix: typed, count: several.len(), examples });
            }
        };
        Ok(())
    }

    /// What can be told before the session is read, once its prefix has been resolved.
    pub(super) fn admits_candidate(&self, candidate: &Candidate) -> bool {
        self.admits_harness(candidate.harness()) && self.admits_id(candidate.id)
    }

    fn admits_id(&self, id: SessionId) -> bool {
        self.session.as_deref().is_none_or(|wanted| SessionId::parse(wanted) == Some(id))
    }

    fn admits_harness(&self, harness: &str) -> bool {
        self.harnesses.is_empty() || self.harnesses.iter().any(|wanted| wanted == harness)
    }

    pub(super) fn admits(&self, session: &Session) -> bool {
        self.admits_harness(&session.harness)
            && self.admits_id(session.id)
            && self
                .since
                .is_none_or(|since| session.ended_at.or(session.started_at).is_some_and(|end| end >= since))
            && self.until.is_none_or(|until| {
                session.started_at.or(session.ended_at).is_some_and(|start| start < until)
            })
            && (self.projects.is_empty()
                || self.projects.iter().any(|project| is_of_project(session, project)))
            && (self.statuses.is_empty() || self.statuses.contains(&session.summary.status))
            && (self.models.is_empty() || self.models.iter().any(|model| has_called(session, model)))
    }
}

fn has_called(session: &Session, model: &str) -> bool {
    let (summary, wanted) = (&session.summary, canonical_model(model));
    let called = summary.models.iter().filter_map(|row| row.model.as_ref());
    called.chain(&summary.model).any(|name| name.contains(&wanted))
}

fn is_of_project(session: &Session, project: &str) -> bool {
    let as_folder = |path: &str| format!("{}/", path.replace('\\', "/").trim_end_matches('/'));
    session.project.as_ref().is_some_and(|name| name.to_lowercase() == project.to_lowercase())
        || session.cwd.as_ref().is_some_and(|cwd| as_folder(cwd).starts_with(&as_folder(project)))
}
