//! Counts of tokens, and the two records that have them.

use serde::Deserialize;
use sessum_core::Key;
use sessum_core::json::Leftovers;
use sessum_core::model::Usage;

/// Input includes both cache counts, and output includes reasoning.
#[derive(Clone, Copy, Default, Deserialize)]
pub(super) struct Tokens {
    input_tokens: Option<u64>,
    cached_input_tokens: Option<u64>,
    cache_write_input_tokens: Option<u64>,
    output_tokens: Option<u64>,
    reasoning_output_tokens: Option<u64>,
}

/// A `token_usage_record`: one call's bill.
#[derive(Deserialize)]
pub(super) struct UsageRecord {
    pub(super) response_id: Option<String>,
    pub(super) model: Option<String>,
    pub(super) usage: Option<Tokens>,
    pub(super) thread_token_usage: Option<Tokens>,
    #[serde(default, rename = "*")]
    pub(super) rest: Leftovers,
}

/// The `info` of a `token_count`, which is a bill only if its total is new.
#[derive(Deserialize)]
pub(super) struct TokenInfo {
    pub(super) total_token_usage: Option<Tokens>,
    pub(super) last_token_usage: Option<Tokens>,
    #[serde(default, rename = "*")]
    pub(super) rest: Leftovers,
}

impl Tokens {
    pub(super) const NAMES: &[&str] = &[
        "input_tokens",
        "cached_input_tokens",
        "cache_write_input_tokens",
        "output_tokens",
        "reasoning_output_tokens",
    ];

    pub(super) fn usage(&self) -> Usage {
        let (read, written) = (self.cached_input_tokens, self.cache_write_input_tokens);
        let mut usage = Usage::with_cache_in_input(self.input_tokens, read, written, self.output_tokens);
        usage.reasoning = self.reasoning_output_tokens;
        usage
    }

    /// What every copy has. An absent count is zero here, because migration writes it so.
    pub(super) fn counts(&self) -> [u64; 4] {
        self.stated_counts().map(Option::unwrap_or_default)
    }

    fn stated_counts(&self) -> [Option<u64>; 4] {
        [self.input_tokens, self.cached_input_tokens, self.output_tokens, self.reasoning_output_tokens]
    }

    /// Whether both are the same running total. If one has lost a count, the input or the output must still show
    /// it, since a call adds to both.
    pub(super) fn is_same_total(&self, other: &Self) -> bool {
        let agree = |(a, b): (Option<u64>, Option<u64>)| a.is_none() || b.is_none() || a == b;
        let shows = |a: Option<u64>, b: Option<u64>| a == b && a > Some(0);
        let is_shown =
            shows(self.input_tokens, other.input_tokens) || shows(self.output_tokens, other.output_tokens);
        self.counts() == other.counts()
            || (is_shown && self.stated_counts().into_iter().zip(other.stated_counts()).all(agree))
    }

    pub(super) fn key(&self) -> Key {
        self.counts().into_iter().fold(Key::new("tokens"), Key::with)
    }

    pub(super) fn is_stated(&self) -> bool {
        self.input_tokens.is_some() || self.output_tokens.is_some()
    }

    pub(super) fn is_whole(&self) -> bool {
        self.input_tokens.is_some() && self.output_tokens.is_some()
    }

    pub(super) fn sum(&self) -> u64 {
        self.usage().total()
    }

    /// A total that fell has begun again.
    pub(super) fn since(self, earlier: Self) -> Self {
        if self.input_tokens < earlier.input_tokens || self.output_tokens < earlier.output_tokens {
            return self;
        }
        let less = |now: Option<u64>, before: Option<u64>| Some(now?.saturating_sub(before.unwrap_or(0)));
        Self {
            input_tokens: less(self.input_tokens, earlier.input_tokens),
            cached_input_tokens: less(self.cached_input_tokens, earlier.cached_input_tokens),
            cache_write_input_tokens: less(self.cache_write_input_tokens, earlier.cache_write_input_tokens),
            output_tokens: less(self.output_tokens, earlier.output_tokens),
            reasoning_output_tokens: less(self.reasoning_output_tokens, earlier.reasoning_output_tokens),
        }
    }
}

impl TokenInfo {
    /// The same in every copy of the event.
    pub(super) fn key(&self) -> Key {
        self.total().key().with(self.last().unwrap_or_default().key())
    }

    pub(super) fn total(&self) -> Tokens {
        self.total_token_usage.or_else(|| self.last()).unwrap_or_default()
    }

    pub(super) fn last(&self) -> Option<Tokens> {
        self.last_token_usage.filter(Tokens::is_stated)
    }
}
