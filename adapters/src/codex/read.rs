//! From the rollouts of a session to its threads.

use rustc_hash::FxHashMap;
use sessum_core::model::{FindingCode, Relation};
use sessum_core::{Key, SessionBuilder};

use super::rollout::Rollout;
use super::thread::ThreadReader;
use super::{Thread, titles};

/// `threads` begins with the main one.
pub(super) fn read(threads: &[Thread<'_>], session: &mut SessionBuilder<'_>) {
    let main = threads[0][0];
    let mut spawns = FxHashMap::default();
    for (index, rollouts) in threads.iter().enumerate() {
        let first = rollouts[0];
        if index > 0 {
            session.set_source(first.path, 0);
            let run = session
                .subagent(first.thread_id)
                .name(first.origin().agent_name.as_ref())
                .age(first.traits.started)
                .handle();
            session.enter(Some(run));
        }
        let mut reader = ThreadReader::new(first);
        for (&rollout, live_until) in rollouts.iter().zip(live_until(rollouts)) {
            reader.read_rollout(rollout, live_until, session);
        }
        spawns.insert(first.thread_id, reader.finish(session));
    }

    for subagent in threads[1..].iter().map(|rollouts| rollouts[0]) {
        let parent = subagent.origin().parent_id.as_deref().and_then(|parent| spawns.get_mut(parent));
        if let Some(call) = parent.and_then(|spawns| spawns.take(subagent)) {
            session.subagent(subagent.thread_id).started_by(call);
        }
    }
    if spawns.values().any(|spawns| !spawns.is_empty()) {
        session.set_source(main.path, 0);
        session.note(FindingCode::NotRecorded, "a sub-agent's rollout is not among the files that were read");
    }
    let files = session.files();
    if let Some(parent) = main.origin().parent_id.as_deref().or_else(|| main.reviews()?.asker(main, files)) {
        session.set_parent(Relation::Subagent, "codex", parent);
    } else if let Some(original) = &main.origin().forked_from_id {
        session.set_parent(Relation::Fork, "codex", original);
    }
    titles::read(main, session);
}

/// For each rollout of a thread, the ordinal from which an edited prompt has abandoned it. The newest is
/// live, and so is as much of its base as it continues, and so on.
fn live_until(rollouts: &[Rollout<'_>]) -> Vec<Option<u64>> {
    let mut ends = vec![Some(0); rollouts.len()];
    let (mut live, mut end) = (rollouts.len().checked_sub(1), None);
    while let Some(index) = live {
        ends[index] = end;
        let Some(base) = &rollouts[index].origin().base else { break };
        let older = &rollouts[..index];
        end = end.into_iter().chain(base.end_ordinal_exclusive).min();
        live = older.iter().rposition(|it| it.traits.rollout_id == Some(base.rollout_id.digest()));
        if live.is_none() {
            // Files that were renamed have lost their rollout ids. A thread's first has the thread's id for one.
            let count = if base.rollout_id == Key::new(rollouts[index].thread_id) { 1 } else { index };
            live = older.iter().take(count).rposition(|it| it.traits.rollout_id.is_none());
        }
    }
    ends
}
