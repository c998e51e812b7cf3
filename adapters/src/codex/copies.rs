//! Rollouts that lie in several places: in a backup, or both compressed and not.

use std::cmp::Reverse;

use sessum_core::Key;
use sessum_core::discovery::Candidate;

use super::Thread;
use super::rollout::Rollout;

/// For each thread of a session, the candidates of its files.
type Parts = Vec<Vec<Candidate>>;

/// The threads of one of the [`candidates`], the main one first.
pub(super) fn threads(candidate: &Candidate) -> Vec<Thread<'_>> {
    match candidate.data::<Parts>() {
        Some(parts) => parts.iter().map(|files| files.iter().filter_map(Rollout::of).collect()).collect(),
        None => Rollout::of(candidate).map(|only| vec![only]).into_iter().collect(),
    }
}

/// The candidates of one session, each with one copy of every rollout. The first has the longest copies, the
/// second the next longest, and so on. A longer file can hold less, since migration adds members and drops
/// turns, so the core reads them all and keeps the fullest.
pub(super) fn candidates(mut session: Parts) -> Vec<Candidate> {
    // The usual session is one file, whose candidate says all.
    if let [thread] = &mut session[..]
        && let [only] = &thread[..]
        && Rollout::of(only).is_some_and(|only| only.origin().parent_id.is_none())
    {
        return std::mem::take(thread);
    }
    let threads: Vec<_> = session.iter().map(|files| group_copies(files)).collect();
    let most_copies = threads.iter().flatten().map(Vec::len).max().unwrap_or(0);
    (0..most_copies).filter_map(|rank| candidate(&threads, rank)).collect()
}

fn candidate(threads: &[Vec<Vec<Rollout<'_>>>], rank: usize) -> Option<Candidate> {
    let chosen: Vec<Thread<'_>> = threads
        .iter()
        .map(|thread| thread.iter().map(|copies| *copies.get(rank).unwrap_or(&copies[0])).collect())
        .collect();
    // Findings about a shorter copy name its main file, which must then be one that the others lack.
    let own = threads.iter().flatten().find_map(|copies| copies.get(rank))?;
    let main = chosen.first()?.first()?;
    let rollouts = || chosen.iter().flatten();
    let mut candidate = Candidate::new(main.thread_id, Key::new(main.thread_id), own.path)
        .with_files(rollouts().map(|rollout| rollout.path).filter(|path| *path != own.path))
        .with_links_of(rollouts().map(|rollout| rollout.candidate))
        .with_age(main.traits.started);
    if let Some(bytes) = rollouts().map(|rollout| rollout.stored_bytes()).sum() {
        candidate = candidate.with_bytes(bytes);
    }
    let parts: Parts =
        chosen.iter().map(|thread| thread.iter().map(|it| it.candidate.clone()).collect()).collect();
    Some(candidate.with_data(parts))
}

/// For each rollout of a thread, its copies, the longest first.
fn group_copies(files: &[Candidate]) -> Vec<Vec<Rollout<'_>>> {
    let mut rollouts: Vec<Vec<Rollout<'_>>> = Vec::new();
    for file in files.iter().filter_map(Rollout::of) {
        match rollouts.iter_mut().rfind(|copies| is_copy(file, copies[0])) {
            Some(copies) => copies.push(file),
            None => rollouts.push(vec![file]),
        }
    }
    for copies in &mut rollouts {
        // This does not measure a file that has no copy.
        copies
            .sort_by_cached_key(|copy| (copy.traits.started.is_none(), Reverse(copy.length().unwrap_or(0))));
    }
    rollouts
}

fn is_copy(file: Rollout<'_>, other: Rollout<'_>) -> bool {
    match file.traits.started {
        // A document's time is that of its latest save.
        _ if file.traits.is_document && other.traits.is_document => true,
        Some(_) => file.traits.started == other.traits.started,
        None => file.traits.rollout_id == other.traits.rollout_id,
    }
}
