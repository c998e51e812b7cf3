//! The tool calls that wait for a result.

use std::collections::VecDeque;
use std::collections::hash_map::Entry;

use rustc_hash::FxHashMap;

use crate::key::Key;

/// A thread and a call id.
type Name = (usize, Key);

#[derive(Default)]
pub(super) struct Pending(FxHashMap<Name, Namesakes>);

/// The entries of one reply's tool calls that have the same id. As a rule there is one, which allocates nothing.
struct Namesakes {
    asked_by: usize,
    first: usize,
    later: VecDeque<usize>,
}

impl Pending {
    /// Some providers use one id in every reply. A result then answers the latest.
    pub(super) fn push(&mut self, name: Name, asked_by: usize, tool: usize) {
        match self.0.get_mut(&name).filter(|waiting| waiting.asked_by == asked_by) {
            Some(waiting) => waiting.later.push_back(tool),
            None => drop(self.0.insert(name, Namesakes { asked_by, first: tool, later: VecDeque::new() })),
        }
    }

    pub(super) fn pop(&mut self, name: Name) -> Option<usize> {
        let Entry::Occupied(mut waiting) = self.0.entry(name) else { return None };
        Some(match waiting.get_mut().later.pop_front() {
            Some(next) => std::mem::replace(&mut waiting.get_mut().first, next),
            None => waiting.remove().first,
        })
    }
}
