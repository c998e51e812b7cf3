//! Which turns of the main thread were rewound.

use sessum_core::builder::{Follows, Mark, RecordTree};
use sessum_core::{Key, SessionBuilder};

use super::line::Line;

#[derive(Default)]
pub(super) struct Rewinds {
    tree: RecordTree,
    /// The places of the prompts that opened a turn.
    openers: Vec<usize>,
    /// The place of the last message. Hooks and progress may still hang records under older ones.
    leaf: usize,
}

impl Rewinds {
    /// Adds a record of the main thread, whose spans begin at `mark`.
    pub(super) fn push(&mut self, line: &Line, key: Option<Key>, opens_turn: bool, mark: Mark) {
        let link = line
            .parent()
            .map_or(if opens_turn { Follows::Nothing } else { Follows::Previous }, Follows::Record);
        let place = self.tree.push(key, link, mark);
        self.openers.extend(opens_turn.then_some(place));
        if line.message().is_some() {
            self.leaf = place;
        }
    }

    /// Where the spans of an earlier record begin.
    pub(super) fn mark(&self, record: Key) -> Option<Mark> {
        self.tree.mark(self.tree.index_of(record)?)
    }

    pub(super) fn has_turn(&self) -> bool {
        !self.openers.is_empty()
    }

    /// Whole turns are judged by their prompts, since the results of parallel tools branch too.
    pub(super) fn abandon(&self, session: &mut SessionBuilder<'_>) {
        let on_path = self.tree.path_to(self.leaf);
        let (mut openers, mut is_rewound) = (self.openers.iter().peekable(), false);
        self.tree.abandon(session, |place| {
            if openers.next_if_eq(&&place).is_some() || on_path[place] {
                is_rewound = !on_path[place];
            }
            is_rewound
        });
    }
}
