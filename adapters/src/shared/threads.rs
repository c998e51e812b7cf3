//! Joining files into sessions, for harnesses that give each sub-agent a file of its own and may spread one
//! thread over several.

use std::collections::HashMap;

use sessum_core::Key;
use sessum_core::discovery::Candidate;
use sessum_core::model::Timestamp;

use super::forest;

/// What the head of a file says about its place in a session.
pub(crate) trait Part: Clone + Send + Sync + 'static {
    /// Names the main thread or the sub-agent's run that the file is of.
    fn thread(&self) -> Key;

    /// For a sub-agent, the thread that started it.
    fn parent(&self) -> Option<Key>;

    /// When the file was begun.
    fn started(&self) -> Option<Timestamp>;
}

/// The files of one thread, the oldest first. Never empty.
pub(crate) type Thread<P> = Vec<P>;

/// Groups the parts that `candidates` carry as their data. Each session is its main thread, then its
/// sub-agents by age. A sub-agent whose parent is absent is the main thread of a session.
pub(crate) fn sessions<P: Part>(candidates: &[Candidate]) -> Vec<Vec<Thread<P>>> {
    let mut parts: Vec<_> = candidates.iter().filter_map(Candidate::data::<P>).collect();
    parts.sort_by_key(|part| (part.started().is_none(), part.started(), part.thread()));
    let (mut threads, mut places) = (Vec::<Thread<P>>::new(), HashMap::new());
    for part in parts {
        let place = *places.entry(part.thread()).or_insert(threads.len());
        match threads.get_mut(place) {
            Some(thread) => thread.push(part.clone()),
            None => threads.push(vec![part.clone()]),
        }
    }
    let parent = |thread: &Thread<P>| thread.iter().find_map(|part| places.get(&part.parent()?).copied());
    let parents: Vec<_> = threads.iter().map(parent).collect();

    let mut trees = forest::grow(threads.into_iter().enumerate().collect(), &parents);
    for tree in &mut trees {
        tree.sort_by_key(|&((place, _), parent)| (parent.is_some(), place));
    }
    trees.into_iter().map(|tree| tree.into_iter().map(|((_, thread), _)| thread).collect()).collect()
}
