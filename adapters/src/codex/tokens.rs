//! Counts of tokens, and the running totals that tell a bill from a repeat.

use serde::Deserialize;
use sessum_core::json::{Members, Record};
use sessum_core::model::Usage;
use sessum_core::{Key, SessionBuilder};

use crate::shared::unknown_usage;

const NAMES: [&str; 5] = [
    "input_tokens",
    "cached_input_tokens",
    "cache_write_input_tokens",
    "output_tokens",
    "reasoning_output_tokens",
];

/// Input includes both cache counts, and output includes reasoning.
#[derive(Clone, Copy, Default, Deserialize)]
pub(super) struct Tokens {
    input_tokens: Option<u64>,
    cached_input_tokens: Option<u64>,
    cache_write_input_tokens: Option<u64>,
    output_tokens: Option<u64>,
    reasoning_output_tokens: Option<u64>,
}

/// The `info` of a `token_count`.
#[derive(Default, Deserialize)]
pub(super) struct TokenInfo {
    total_token_usage: Option<Record<Tokens>>,
    last_token_usage: Option<Record<Tokens>>,
    #[serde(default, rename = "*")]
    pub(super) rest: Members,
}

/// A thread's running totals, as they were last stated.
#[derive(Default)]
pub(super) struct Totals {
    /// By a `token_count`.
    own: Option<Tokens>,
    /// By one during a review, which may be the reviewer's total.
    in_review: Option<Tokens>,
    /// By a `token_usage_record`.
    recorded: Option<Tokens>,
    /// Whether the total goes on from one that is in another file.
    has_unknown_start: bool,
}

/// What a `token_count` adds.
pub(super) enum Growth {
    None,
    Call(Tokens),
    /// It has only a total, and the one before it is not known.
    Unknown,
}

impl Tokens {
    pub(super) fn usage(self) -> Usage {
        let mut usage = Usage::with_cache_in_input(
            self.input_tokens,
            self.cached_input_tokens,
            self.cache_write_input_tokens,
            self.output_tokens,
        );
        usage.reasoning = self.reasoning_output_tokens;
        usage
    }

    /// An absent count is zero here, because migration writes it so.
    pub(super) fn key(self) -> Key {
        [self.input_tokens, self.cached_input_tokens, self.output_tokens, self.reasoning_output_tokens]
            .into_iter()
            .fold(Key::new("tokens"), |key, count| key.with(count.unwrap_or(0)))
    }

    pub(super) fn is_stated(&self) -> bool {
        self.input_tokens.is_some() || self.output_tokens.is_some()
    }

    /// A total that fell has begun again.
    fn since(self, earlier: Self) -> Self {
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

/// Reports a finding, and returns true, if `counts` has a main count under a name that is neither known nor `ignored`.
pub(super) fn note_unknown(
    counts: &Record<Tokens>,
    ignored: &[&str],
    session: &mut SessionBuilder<'_>,
) -> bool {
    if counts.input_tokens.is_some() && counts.output_tokens.is_some() {
        return false;
    }
    let mut rest: Members = counts.raw.parse().unwrap_or_default();
    NAMES.iter().chain(ignored).for_each(|name| drop(rest.remove(name)));
    unknown_usage::note(Some(counts.value.usage()), &rest, session)
}

impl TokenInfo {
    /// The same in every copy of the event.
    pub(super) fn key(&self) -> Key {
        self.total().key().with(self.last().unwrap_or_default().key())
    }

    pub(super) fn total(&self) -> Tokens {
        self.total_token_usage.as_ref().map(|total| total.value).or(self.last()).unwrap_or_default()
    }

    /// As [`note_unknown`]. `beside` has the event's other members.
    pub(super) fn note_unknown(&self, beside: &Members, session: &mut SessionBuilder<'_>) -> bool {
        match self.last_token_usage.as_ref().or(self.total_token_usage.as_ref()) {
            // That count alone is Codex's estimate of the context.
            Some(counts) => note_unknown(counts, &["total_tokens"], session),
            None => {
                unknown_usage::note(None, &self.rest, session) || unknown_usage::note(None, beside, session)
            }
        }
    }

    fn last(&self) -> Option<Tokens> {
        self.last_token_usage.as_ref().map(|last| last.value).filter(Tokens::is_stated)
    }
}

impl Totals {
    pub(super) fn begin_rollout(&mut self, has_base: bool) {
        self.has_unknown_start = has_base;
    }

    pub(super) fn record(&mut self, total: Option<Tokens>) {
        self.recorded = total;
    }

    pub(super) fn count(&mut self, info: &TokenInfo, in_review: bool) -> Growth {
        let total = info.total();
        if !total.is_stated() {
            return Growth::None;
        }
        let key = total.key();
        let is_repeat = [self.own, self.in_review, self.recorded].iter().flatten().any(|it| it.key() == key);
        let earlier = if in_review { self.in_review.replace(total) } else { self.own.replace(total) };
        let has_unknown_start = std::mem::take(&mut self.has_unknown_start);
        if is_repeat {
            return Growth::None;
        }
        let last = match info.last() {
            Some(last) => last,
            None if has_unknown_start => return Growth::Unknown,
            None => total.since(earlier.unwrap_or_default()),
        };
        if last.usage().total() == 0 {
            return Growth::None;
        }
        self.recorded = None;
        if !in_review {
            self.in_review = None;
        }
        Growth::Call(last)
    }
}
