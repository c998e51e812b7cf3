//! Choosing sessions.

use super::{Error, Shard};
use crate::detail::Detail;
use crate::discovery::Candidate;
use crate::files::Wildcard;
use crate::grouping::Calls;
use crate::model::{Outcome, Session, SessionId, SpanKind, Status, Timestamp};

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
    /// Only sessions that one of these people has a part in, by `auth_subject` in any case.
    pub people: Vec<String>,
    /// Only sessions that worked in one of these repositories, each by its whole name or its last parts, in any case.
    pub repositories: Vec<String>,
    /// Only sessions that worked on one of these git branches. A `*` stands for any run of characters.
    pub branches: Vec<String>,
    /// Only sessions that read or changed one of these files, or one in such a folder: by its whole path, or any run
    /// of whole names in it. A `*` stands for any run of characters.
    pub files: Vec<String>,
    /// Only these sessions, each the one whose `id` or `harness_session_id` begins so, in any case. A whole id
    /// wins over the ids that it is the beginning of. No other family is read.
    pub sessions: Vec<String>,
    /// Only the families of this shard. No other is read.
    pub shard: Option<Shard>,
}

impl Filter {
    /// The least that it needs to know of a session.
    pub(super) fn detail(&self) -> Detail {
        let needs_only_totals =
            self.repositories.is_empty() && self.files.is_empty() && self.statuses.is_empty();
        if needs_only_totals { Detail::Totals } else { Detail::Outline }
    }

    /// Turns each of [`sessions`](Self::sessions) into the whole id of the one candidate that it names.
    pub(super) fn resolve_sessions<'a>(
        &mut self,
        candidates: impl Iterator<Item = &'a Candidate> + Clone,
    ) -> Result<(), Error> {
        for typed in std::mem::take(&mut self.sessions) {
            let candidates: Vec<_> = candidates.clone().collect();
            self.sessions.push(self.resolve_session(typed, &candidates)?.to_string());
        }
        Ok(())
    }

    fn resolve_session(&self, typed: String, candidates: &[&Candidate]) -> Result<SessionId, Error> {
        let prefix = typed.trim().to_lowercase();
        let fitting = |fits: &dyn Fn(&str) -> bool| {
            let mut found: Vec<_> = candidates
                .iter()
                .copied()
                .filter(|it| self.admits_harness(it.harness()))
                .filter(|it| fits(&it.id().to_string()) || fits(&it.harness_session_id().to_lowercase()))
                .collect();
            found.sort_by_key(|it| it.id());
            found.dedup_by_key(|it| it.id());
            // An exported trajectory has the id of its original for a name.
            let ids: Vec<_> = found.iter().map(|it| it.id()).collect();
            let is_other = |own, id: SessionId| id != own && ids.binary_search(&id).is_ok();
            found.retain(|it| {
                !SessionId::parse(it.harness_session_id()).is_some_and(|id| is_other(it.id(), id))
            });
            found
        };
        let mut found = fitting(&|id| id == prefix);
        if found.is_empty() {
            found = fitting(&|id| id.starts_with(&prefix));
        }
        let describe =
            |it: &&Candidate| format!("{} ({} {})", it.id(), it.harness(), it.harness_session_id());
        match found.as_slice() {
            [only] => Ok(only.id()),
            [] => Err(Error::NoSuchSession(typed)),
            several => {
                let examples = several.iter().take(NAMED_MATCHES).map(describe).collect();
                Err(Error::AmbiguousSession { prefix: typed, count: several.len(), examples })
            }
        }
    }

    /// What can be told before the session is read, once its prefix has been resolved.
    pub(super) fn admits_candidate(&self, candidate: &Candidate) -> bool {
        self.admits_harness(candidate.harness()) && self.admits_id(candidate.id())
    }

    fn admits_id(&self, id: SessionId) -> bool {
        any_or_none(&self.sessions, |wanted| SessionId::parse(wanted) == Some(id))
    }

    fn admits_harness(&self, harness: &str) -> bool {
        any_or_none(&self.harnesses, |wanted| wanted == harness)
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
            && any_or_none(&self.projects, |project| is_of_project(session, project))
            && (self.statuses.is_empty() || self.statuses.contains(&session.summary.status))
            && any_or_none(&self.files, |file| has_touched(session, file))
            && self.calls().admits_session(session)
    }

    /// The part of it that can tell the calls of one session apart, for [`Grouping::only`](crate::grouping::Grouping::only).
    pub fn calls(&self) -> Calls {
        Calls::new(&self.models, &self.people, &self.repositories, &self.branches)
    }
}

/// An empty list admits all.
fn any_or_none(wanted: &[String], fits: impl Fn(&str) -> bool) -> bool {
    wanted.is_empty() || wanted.iter().any(|it| fits(it))
}

fn has_touched(session: &Session, file: &str) -> bool {
    let file = file.replace('\\', "/");
    let start = if file.starts_with('/') { "" } else { "*/" };
    let pattern = Wildcard::new(&format!("{start}{}/*", file.trim_end_matches('/')));
    let fits =
        |path: &String| pattern.matches(&format!("/{}/", session.resolve(path).trim_start_matches('/')));
    session.spans.iter().filter(|span| !span.inherited).any(|span| match &span.kind {
        SpanKind::Tool(tool) if tool.outcome == Outcome::Ok => {
            tool.edits.iter().filter_map(|edit| edit.path.as_ref()).chain(&tool.path).any(fits)
        }
        _ => false,
    })
}

fn is_of_project(session: &Session, project: &str) -> bool {
    let as_folder = |path: &str| format!("{}/", path.replace('\\', "/").trim_end_matches('/'));
    session.project.as_ref().is_some_and(|name| name.to_lowercase() == project.to_lowercase())
        || session.cwd.as_ref().is_some_and(|cwd| as_folder(cwd).starts_with(&as_folder(project)))
}
