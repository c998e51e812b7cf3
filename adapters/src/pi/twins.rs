//! Runs that are started side by side can begin with the same words in one millisecond. Their keys are then the same,
//! though neither is a fork.

use rustc_hash::{FxHashMap, FxHashSet};
use sessum_core::discovery::Candidate;

use super::children::Layout;

/// Sets [`Layout::has_twin`]. Copies of one session's file are no twins.
pub(super) fn mark(candidates: Vec<Candidate>) -> Vec<Candidate> {
    let (mut first_ids, mut shared) = (FxHashMap::default(), FxHashSet::default());
    for candidate in &candidates {
        let id = candidate.harness_session_id();
        if let Some(opening) = candidate.data::<Layout>().and_then(|layout| layout.opening)
            && *first_ids.entry(opening).or_insert(id) != id
        {
            shared.insert(opening);
        }
    }
    let marked = |candidate: Candidate| match candidate.data::<Layout>() {
        Some(layout) if layout.opening.is_some_and(|opening| shared.contains(&opening)) => {
            let mut layout = layout.clone();
            layout.has_twin = true;
            candidate.with_data(layout)
        }
        _ => candidate,
    };
    candidates.into_iter().map(marked).collect()
}
