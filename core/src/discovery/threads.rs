//! Joining candidates into sessions, for harnesses that store each sub-agent's run as if it were a session.

use rustc_hash::FxHashMap;

use super::candidate::Candidate;
use super::forest;
use crate::key::Key;

/// Groups candidates by their identity into threads, and threads by [`Candidate::child_of`] into sessions: for an
/// [`assemble`](crate::Adapter::assemble) that joins them in a way of its own.
///
/// A session is its main thread and then its sub-agents, and a thread is its files, both the oldest first. A
/// sub-agent whose parent is absent is the main thread of a session.
pub fn threads_of_sessions(mut candidates: Vec<Candidate>) -> Vec<Vec<Vec<Candidate>>> {
    candidates.sort_by_key(|candidate| (candidate.age().is_none(), candidate.age(), candidate.identity()));
    let (mut threads, mut indices) = (Vec::<Vec<Candidate>>::new(), FxHashMap::default());
    for candidate in candidates {
        let index = *indices.entry(candidate.identity()).or_insert(threads.len());
        match threads.get_mut(index) {
            Some(thread) => thread.push(candidate),
            None => threads.push(vec![candidate]),
        }
    }
    let parent_of = |candidate: &Candidate| indices.get(&Key::new(candidate.parent()?)).copied();
    let parents: Vec<_> = threads.iter().map(|thread| thread.iter().find_map(parent_of)).collect();

    let mut sessions = Vec::new();
    for mut tree in forest::trees(threads.into_iter().enumerate().collect(), &parents) {
        tree.sort_by_key(|&((index, _), parent)| (parent.is_some(), index));
        sessions.push(tree.into_iter().map(|((_, thread), _)| thread).collect());
    }
    sessions
}

/// One candidate for each session, which holds those of its sub-agents. Where threads have copies there are as many
/// candidates as it takes to read each copy, and those are merged as any copies are.
///
/// This is the default [`assemble`](crate::Adapter::assemble), with which one that first finds the parents ends.
pub fn join(mut candidates: Vec<Candidate>) -> Vec<Candidate> {
    if candidates.iter().all(|candidate| candidate.parent().is_none()) {
        return candidates;
    }
    // An archive can hold a run both in its parent and, from before that was found, as a session of its own.
    for run in candidates.iter_mut().filter(|candidate| candidate.parent().is_some()) {
        run.add_links([Key::new("sub-agent").with(run.identity()).digest()]);
    }
    let mut joined = Vec::new();
    for mut threads in threads_of_sessions(candidates) {
        if threads.len() == 1 {
            joined.append(&mut threads[0]);
            continue;
        }
        let most_copies = threads.iter().map(Vec::len).max().unwrap_or(0);
        for rank in 0..most_copies {
            let mut chosen = threads.iter().map(|copies| copies.get(rank).unwrap_or(&copies[0]).clone());
            joined.extend(chosen.next().map(|main| main.with_subagents(chosen.collect())));
        }
    }
    joined
}
