//! Counting what a format cannot hold.

use std::collections::BTreeMap;

use sessum_core::Report;
use sessum_core::model::Block;

use crate::{Encoded, Exported};

/// How many of each thing were left out, by a plural noun.
#[derive(Default)]
pub(crate) struct Losses(BTreeMap<&'static str, u64>);

impl Losses {
    pub(crate) fn add(&mut self, what: &'static str) {
        *self.0.entry(what).or_default() += 1;
    }

    pub(crate) fn add_block(&mut self, block: &Block) {
        self.add(match block {
            Block::Thinking(_) => "thinking blocks",
            Block::Context(_) => "context blocks",
            Block::Image(_) | Block::File(_) => "images and files",
            _ => "unknown blocks",
        });
    }

    pub(crate) fn merge(&mut self, more: Self) {
        for (what, count) in more.0 {
            *self.0.entry(what).or_default() += count;
        }
    }

    pub(crate) fn beside(self, report: Report) -> Exported {
        self.of(report.into())
    }

    pub(crate) fn of(self, exported: Exported) -> Exported {
        Exported { losses: self.into_counts(), ..exported }
    }

    pub(crate) fn with_bytes(self, bytes: Vec<u8>) -> Encoded {
        Encoded { bytes, losses: self.into_counts() }
    }

    fn into_counts(self) -> BTreeMap<String, u64> {
        self.0.into_iter().map(|(what, count)| (what.to_owned(), count)).collect()
    }
}
