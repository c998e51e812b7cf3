//! Putting an adapter's questions to a session and to each of the sub-agents that were joined to it.

use super::Adapter;
use crate::builder::SessionBuilder;
use crate::discovery::Candidate;
use crate::files::Files;
use crate::key::Key;
use crate::model::Relation;

pub(crate) fn read_threads(adapter: &dyn Adapter, candidate: &Candidate, session: &mut SessionBuilder<'_>) {
    if let Some(conventions) = adapter.declaration().and_then(|harness| harness.conventions) {
        session.set_conventions(conventions);
    }
    if let Some(parent) = candidate.parent() {
        session.set_parent(Relation::Subagent, adapter.harness(), parent);
    }
    adapter.read(candidate, session);
    for run in candidate.subagents() {
        let mut agent = session.subagent(run.harness_session_id()).age(run.age()).name(run.agent_name());
        if let Some(call_id) = run.starting_call() {
            agent = agent.started_by_call(call_id);
        }
        let agent = agent.handle();
        session.within(agent, |session| adapter.read(run, session));
    }
}

pub(crate) fn revision_of_threads(adapter: &dyn Adapter, candidate: &Candidate, files: &Files) -> Key {
    let mut revision = adapter.revision(candidate, files);
    for run in candidate.subagents() {
        revision = revision.with(adapter.revision(run, files));
    }
    revision
}
