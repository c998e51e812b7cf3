//! Counts of tokens, and the running totals that tell a bill from a repeat.

use serde::Deserialize;
use sessum_core::json::{Members, Record};
use sessum_core::model::Usage;
use sessum_core::{Key, SessionBuilder};

use crate::shared::members::member;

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

/// What the lines before a `token_count` tell of it.
#[derive(Clone, Copy)]
pub(super) struct Setting {
    pub(super) may_be_reviewer_s: bool,
    /// Whether the model has written items that have no bill yet.
    pub(super) reply_waits: bool,
    pub(super) turn_has_bill: bool,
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

    fn sum(self) -> u64 {
        self.usage().total()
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
    session.note_unknown_usage(Some(counts.value.usage()), &rest)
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
            None => session.note_unknown_usage(None, &self.rest) || session.note_unknown_usage(None, beside),
        }
    }

    /// Whether it has a sum of tokens and none of its parts. Codex writes the size of a full context so.
    pub(super) fn has_only_sum(&self) -> bool {
        let Some(total) = &self.total_token_usage else { return false };
        if total.value.sum() > 0 || self.last().is_some_and(|last| last.sum() > 0) {
            return false;
        }
        let sum = member::<u64>(&total.raw.parse().unwrap_or_default(), "total_tokens");
        sum > Some(0) && sum != member(&self.rest, "model_context_window")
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

    pub(super) fn count(&mut self, info: &TokenInfo, setting: Setting) -> Growth {
        let total = info.total();
        if !total.is_stated() {
            return Growth::None;
        }
        let has_unknown_start = std::mem::take(&mut self.has_unknown_start);
        // With no total, only a new turn's reply tells an equal call from a repeat.
        let is_new = info.total_token_usage.is_none() && setting.reply_waits && !setting.turn_has_bill;
        let repeats = |known: Option<Tokens>| !is_new && known.is_some_and(|it| it.key() == total.key());
        if repeats(self.own) || repeats(self.in_review) {
            return Growth::None;
        }
        let earlier =
            if setting.may_be_reviewer_s { self.in_review.replace(total) } else { self.own.replace(total) };
        if repeats(self.recorded) {
            return Growth::None;
        }
        // An estimate of the context takes the place of the last call's counts, and leaves the total as it is.
        let has_grown =
            self.recorded.is_none() && earlier.map_or(setting.reply_waits, |it| total.sum() > it.sum());
        let last = match info.last() {
            Some(last) if last.sum() > 0 => last,
            Some(_) if !has_grown => return Growth::None,
            _ if has_unknown_start => return Growth::Unknown,
            _ => total.since(earlier.unwrap_or_default()),
        };
        if last.sum() == 0 {
            return Growth::None;
        }
        self.recorded = None;
        if !setting.may_be_reviewer_s {
            self.in_review = None;
        }
        Growth::Call(last)
    }
}
