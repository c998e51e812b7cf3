//! Append-only files whose records name their parents. Going back adds a record under an earlier one and
//! deletes nothing, so only the end of the file tells which records were abandoned.

use rustc_hash::FxHashMap;

use super::{Mark, SessionBuilder};
use crate::key::Key;

/// What a record says of its parent.
#[derive(Clone, Copy, Debug)]
pub enum Follows {
    /// It starts a conversation.
    Nothing,
    /// It follows the record before it.
    Previous,
    /// It follows the record with this id. If no earlier one has it, the link is broken or points forward,
    /// and is read as [`Previous`](Self::Previous): damage abandons nothing, and no cycle can form.
    Record(Key),
}

/// The tree of one thread's records, each known by its index in the order of reading.
#[derive(Default)]
pub struct RecordTree {
    indexes: FxHashMap<Key, usize>,
    nodes: Vec<Node>,
}

struct Node {
    parent: Option<usize>,
    /// The record's spans are those from here to the next record's mark.
    mark: Mark,
}

impl RecordTree {
    /// Adds the record whose spans begin at `mark`, and returns its index.
    pub fn push(&mut self, id: Option<Key>, follows: Follows, mark: Mark) -> usize {
        let index = self.nodes.len();
        let parent = match follows {
            Follows::Nothing => None,
            Follows::Previous => index.checked_sub(1),
            Follows::Record(parent) => self.index_of(parent).or(index.checked_sub(1)),
        };
        self.nodes.push(Node { parent, mark });
        if let Some(id) = id {
            self.indexes.insert(id, index);
        }
        index
    }

    /// The index of the latest record with the id `id`.
    pub fn index_of(&self, id: Key) -> Option<usize> {
        self.indexes.get(&id).copied()
    }

    /// Where the spans of the record at `index` begin.
    pub fn mark(&self, index: usize) -> Option<Mark> {
        Some(self.nodes.get(index)?.mark)
    }

    /// The index of the record that the one at `index` follows.
    pub fn parent(&self, index: usize) -> Option<usize> {
        self.nodes.get(index)?.parent
    }

    /// For each record, whether it is on the path from `leaf` to its root.
    pub fn path_to(&self, leaf: usize) -> Vec<bool> {
        let mut on_path = vec![false; self.nodes.len()];
        let leaf = (leaf < self.nodes.len()).then_some(leaf);
        for index in std::iter::successors(leaf, |&index| self.parent(index)) {
            on_path[index] = true;
        }
        on_path
    }

    /// Marks the current thread's spans of the records that `is_abandoned` picks, which is asked about each
    /// in order. The last record's spans are all those that were reported since.
    pub fn abandon(&self, session: &mut SessionBuilder<'_>, mut is_abandoned: impl FnMut(usize) -> bool) {
        for (index, node) in self.nodes.iter().enumerate().filter(|&(index, _)| is_abandoned(index)) {
            let end = self.nodes.get(index + 1).map_or(session.mark(), |next| next.mark);
            session.abandon_between(node.mark, end);
        }
    }
}
