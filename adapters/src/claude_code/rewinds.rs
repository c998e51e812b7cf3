//! Which turns of the main thread were rewound.

use sessum_core::SessionBuilder;
use sessum_core::builder::{Follows, Mark, RecordTree};

use super::line::Line;

#[derive(Default)]
pub(super) struct Rewinds {
    pub(super) tree: RecordTree,
    /// The indexes of the prompts that opened a turn.
    openers: Vec<usize>,
    /// The index of the last message. Hooks and progress may still hang records under older ones.
    leaf: usize,
}

impl Rewinds {
    /// Adds a record of the main thread, whose spans begin at `mark`.
    pub(super) fn push(&mut self, line: &Line, opens_turn: bool, mark: Mark) {
        let without_parent = if opens_turn { Follows::Nothing } else { Follows::Previous };
        let index = self.tree.push(line.uuid, line.parent().map_or(without_parent, Follows::Record), mark);
        if opens_turn {
            self.openers.push(index);
        }
        if line.message().is_some() {
            self.leaf = index;
        }
    }

    pub(super) fn has_turn(&self) -> bool {
        !self.openers.is_empty()
    }

    /// Whole turns are judged by their prompts, since the results of parallel tools branch too.
    pub(super) fn abandon(&self, session: &mut SessionBuilder<'_>) {
        let on_path = self.tree.path_to(self.leaf);
        let mut is_rewound = false;
        self.tree.abandon(session, |index| {
            if on_path[index] || self.openers.binary_search(&index).is_ok() {
                is_rewound = !on_path[index];
            }
            is_rewound
        });
    }
}
