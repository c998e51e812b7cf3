//! Splitting a run among machines.

use std::str::FromStr;

use crate::key::Key;

/// One of several parts of a run, written `I/N`. Runs over the same files, one for each part, give each session
/// exactly once and as one whole run would.
///
/// `I` may count from 0 or from 1: `0/4` and `4/4` are the same part.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shard {
    index: u32,
    count: u32,
}

/// Text that is not `I/N`.
#[derive(Debug, thiserror::Error)]
#[error("expected I/N with I from 1 to N, or from 0 to N-1, such as 2/8")]
#[non_exhaustive]
pub struct ShardError;

impl Shard {
    /// Which part this is, from 0.
    pub fn number(self) -> u32 {
        self.index
    }

    /// How many parts there are.
    pub fn count(self) -> u32 {
        self.count
    }

    /// The part that what has this key falls to.
    pub(super) fn number_of(self, key: Key) -> u32 {
        (key.0 % u128::from(self.count)) as u32
    }
}

impl FromStr for Shard {
    type Err = ShardError;

    fn from_str(text: &str) -> Result<Self, ShardError> {
        let number = |text: &str| text.trim().parse::<u32>().ok();
        match text.split_once('/').and_then(|(index, count)| number(index).zip(number(count))) {
            Some((index, count @ 1..)) if index <= count => Ok(Self { index: index % count, count }),
            _ => Err(ShardError),
        }
    }
}
