//! Which records of tokens are bills, which are repeats, and which are not understood.

use std::mem;

use sessum_core::json::{Members, RawJson, Record};
use sessum_core::model::FindingCode;
use sessum_core::{Key, SessionBuilder};

use super::line::Event;
use super::thread::ThreadReader;
use super::tokens::{TokenInfo, Tokens, UsageRecord};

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
    /// Whether a `token_count` can only be that of the history which the file continues.
    pub(super) may_repeat_base: bool,
    /// Whether the turn has had a `token_usage_record`, after which no `token_count` is a bill.
    pub(super) turn_has_records: bool,
}

impl Totals {
    pub(super) fn begin_rollout(&mut self, has_base: bool) {
        self.has_unknown_start = has_base;
        self.may_repeat_base = has_base;
        self.turn_has_records = false;
    }
}

impl ThreadReader<'_> {
    pub(super) fn read_usage_record(
        &mut self,
        record: &mut Record<UsageRecord>,
        session: &mut SessionBuilder<'_>,
    ) {
        let (raw, record) = (&record.raw, &mut record.value);
        self.totals.turn_has_records = true;
        self.totals.recorded = record.thread_token_usage;
        record.rest.remove("turn_token_usage");
        let usage = record.usage.unwrap_or_default();
        if record.usage.is_none() {
            let known = ["usage", "thread_token_usage", "turn_token_usage"];
            session.note_unknown_usage(None, &without(raw.parse(), &known));
        } else if !usage.is_whole()
            && session.note_unknown_usage(Some(usage.usage()), &without(raw.member("usage"), Tokens::NAMES))
            && let Some(counts) = raw.member("usage")
        {
            record.rest.push("usage", counts);
        }
        // Some proxies give every response the same id.
        let key = match record.response_id.as_deref() {
            Some(id) if !id.is_empty() => Key::new(id),
            _ => self.turn_key.with(record.thread_token_usage.unwrap_or_default().key()),
        };
        let call = self.bill(key.with(usage.key()), usage.usage(), session);
        session
            .edit(call)
            .response_id(record.response_id.take())
            .model(record.model.take())
            .native(&record.rest);
        self.calls.end_reply();
    }

    /// `raw` is the whole line.
    pub(super) fn read_token_count(
        &mut self,
        event: &Event,
        raw: &RawJson,
        session: &mut SessionBuilder<'_>,
    ) {
        let is_unknown = !self.totals.turn_has_records
            && (note_unknown_names(event, session) || self.note_bare_sum(event, session));
        if is_unknown {
            session.keep_record(raw);
        }
        if let Some(info) = &event.info
            && let Some(tokens) = self.billed_tokens(info, session)
        {
            let call =
                self.bill(self.turn_key.with(info.total().key()).with(tokens.key()), tokens.usage(), session);
            session.edit(call).native(&info.rest).native(&event.rest);
        } else if !is_unknown {
            session.count_repeats(1);
        }
    }

    /// Takes in the total of a `token_count`, and returns the tokens of its call if it is a bill.
    fn billed_tokens(&mut self, info: &TokenInfo, session: &mut SessionBuilder<'_>) -> Option<Tokens> {
        let (total, totals, calls) = (info.total(), &mut self.totals, &self.calls);
        if !total.is_stated() {
            return None;
        }
        let repeats_base = mem::take(&mut totals.may_repeat_base);
        let has_unknown_start = mem::take(&mut totals.has_unknown_start);
        let near_review = calls.in_review || calls.follows_review;
        // With no total, only a new turn's reply tells an equal call from a repeat.
        let is_new = info.total_token_usage.is_none()
            && calls.awaits_bill()
            && calls.billed_turn != Some(self.turn_key);
        let repeats = |known: Option<Tokens>| !is_new && known.is_some_and(|it| it.is_same_total(&total));
        if repeats(totals.own) || repeats(totals.in_review) {
            return None;
        }
        let earlier = if near_review { totals.in_review.replace(total) } else { totals.own.replace(total) };
        if repeats(totals.recorded) {
            return None;
        }
        // An estimate of the context takes the place of the last call's counts, and leaves the total as it is.
        let has_grown =
            totals.recorded.is_none() && earlier.map_or(calls.awaits_bill(), |it| total.sum() > it.sum());
        let tokens = match info.last() {
            Some(last) if last.sum() > 0 => Some(last),
            Some(_) if !has_grown => return None,
            _ if has_unknown_start => None,
            _ => Some(total.since(earlier.unwrap_or_default())),
        };
        if let Some(tokens) = tokens {
            if tokens.sum() == 0 {
                return None;
            }
            totals.recorded = None;
            if !near_review {
                totals.in_review = None;
            }
        }
        let is_from_reviewer = near_review
            && self.rollout.reviews().is_some_and(|reviews| reviews.has_counts(info.key(), session.files()));
        if repeats_base || is_from_reviewer || totals.turn_has_records {
            return None;
        }
        if tokens.is_none() {
            session.note(FindingCode::UnknownUsage, "a call has only a total, which began in another file");
        }
        Some(tokens.unwrap_or_default())
    }

    /// Reports a finding, and returns true, if a reply's `token_count` has a sum of tokens and none of its parts.
    fn note_bare_sum(&self, event: &Event, session: &mut SessionBuilder<'_>) -> bool {
        let Some(info) = &event.info else { return false };
        let lacks_parts = info.total_token_usage.is_some_and(|total| total.sum() == 0)
            && info.last().is_none_or(|last| last.sum() == 0);
        if !lacks_parts || !self.calls.awaits_bill() || self.turn.is_thinned_copy() {
            return false;
        }
        let sum =
            info.raw.member::<RawJson>("total_token_usage").and_then(|total| total.member("total_tokens"));
        // Codex writes the size of a full context so.
        let is_bare = sum > Some(0_u64) && sum != info.raw.member("model_context_window");
        if is_bare {
            session.note(FindingCode::UnknownUsage, "a call has only a sum of its input and output");
        }
        is_bare
    }
}

/// Reports a finding, and returns true, if a `token_count` has a main count under a name that is not known.
fn note_unknown_names(event: &Event, session: &mut SessionBuilder<'_>) -> bool {
    let Some(info) = &event.info else { return session.note_unknown_usage(None, &event.rest) };
    let (tokens, name) = match (&info.last_token_usage, &info.total_token_usage) {
        (Some(last), _) => (last, "last_token_usage"),
        (None, Some(total)) => (total, "total_token_usage"),
        (None, None) => {
            let rest = without(info.raw.parse(), &["last_token_usage", "total_token_usage"]);
            return session.note_unknown_usage(None, &rest) || session.note_unknown_usage(None, &event.rest);
        }
    };
    if tokens.is_whole() {
        return false;
    }
    let mut rest = without(info.raw.member(name), Tokens::NAMES);
    // That count alone is Codex's estimate of the context.
    rest.remove("total_tokens");
    session.note_unknown_usage(Some(tokens.usage()), &rest)
}

fn without(members: Option<Members>, names: &[&str]) -> Members {
    members.into_iter().flatten().filter(|(name, _)| !names.contains(&&*name.as_str())).collect()
}
