//! From the rollouts of a session to its threads.

use std::collections::HashMap;

use sessum_core::SessionBuilder;
use sessum_core::model::{FindingCode, Relation};

use super::Thread;
use super::line::{Document, Line};
use super::rollout::Rollout;
use super::thread::ThreadReader;
use super::titles;

/// `threads` begins with the main one.
pub(super) fn read(threads: &[Thread], session: &mut SessionBuilder<'_>) {
    let Some(main) = threads.first().and_then(|rollouts| rollouts.first()) else { return };
    let mut spawns = HashMap::new();
    let mut subagents = Vec::new();
    for (place, rollouts) in threads.iter().enumerate() {
        let Some(first) = rollouts.first() else { continue };
        if place > 0 {
            session.set_source(&first.path, 0);
            let name = first.subagent.as_ref().and_then(|subagent| subagent.name.as_ref());
            let run = session.subagent(&first.thread_id).name(name).age(first.started).handle();
            session.enter(Some(run));
            subagents.push((run, first));
        }
        let mut reader = ThreadReader::new(first, subagents.last().map(|&(run, _)| run));
        for (rollout, live_until) in rollouts.iter().zip(live_until(rollouts)) {
            read_rollout(rollout, live_until, &mut reader, session);
        }
        spawns.insert(&first.thread_id, reader.finish(session));
    }

    for (run, rollout) in subagents {
        let path = rollout.subagent.as_ref().and_then(|subagent| subagent.path.as_deref());
        let parent = rollout.parent_id.as_ref().and_then(|parent| spawns.get_mut(parent));
        if let Some(call) = parent.and_then(|spawns| spawns.take(&rollout.thread_id, path)) {
            session.edit(run).started_by(call);
        }
    }
    if spawns.values().any(|spawns| !spawns.is_empty()) {
        session.set_source(&main.path, 0);
        session.note(FindingCode::NotRecorded, "a sub-agent's rollout is not among the files that were read");
    }
    let files = session.files();
    let asker = || main.reviews.as_ref().filter(|_| main.is_reviewer())?.asker(main, files);
    match (main.parent_id.as_deref().or_else(asker), &main.forked_from_id) {
        (Some(parent), _) => session.set_parent(Relation::Subagent, "codex", parent),
        (None, Some(original)) => session.set_parent(Relation::Fork, "codex", original),
        (None, None) => {}
    }
    titles::read(main, session);
}

fn read_rollout<'r>(
    rollout: &'r Rollout,
    live_until: Option<u64>,
    reader: &mut ThreadReader<'r>,
    session: &mut SessionBuilder<'_>,
) {
    reader.begin_rollout(rollout, session);
    if !rollout.is_document {
        session.lines::<Line>(&rollout.path, |session, line| {
            // The leftovers that matter are those of the payload.
            session.drop_leftovers();
            session.set_abandoned(live_until.is_some_and(|end| line.ordinal.unwrap_or(0) >= end));
            reader.read_line(line, session);
        });
    } else if let Some(document) = session.document::<Document>(&rollout.path) {
        session.keep_members("file", &document.rest);
        document.session.into_iter().for_each(|header| reader.read_header(header, session));
        for item in document.items {
            session.set_source(&rollout.path, item.number);
            reader.read_bare_item(item, session);
        }
    }
    session.set_abandoned(false);
}

/// For each rollout of a thread, the ordinal from which an edited prompt has abandoned it. The newest is
/// live, and so is as much of its base as it continues, and so on.
fn live_until(rollouts: &[Rollout]) -> Vec<Option<u64>> {
    let mut ends = vec![Some(0); rollouts.len()];
    let (mut live, mut end) = (rollouts.len().checked_sub(1), None);
    while let Some(place) = live {
        ends[place] = end;
        let Some(base) = &rollouts[place].base else { break };
        let older = &rollouts[..place];
        end = end.into_iter().chain(base.end_ordinal_exclusive).min();
        // Files that were renamed have lost their rollout ids.
        live = older.iter().rposition(|it| it.rollout_id.as_ref() == Some(&base.rollout_id)).or_else(|| {
            match base.rollout_id == rollouts[place].thread_id {
                true => older.first().filter(|first| first.rollout_id.is_none()).map(|_| 0),
                false => older.iter().rposition(|it| it.rollout_id.is_none()),
            }
        });
    }
    ends
}
