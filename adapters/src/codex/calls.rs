//! Model calls. No record is a call: one is a bill together with the model's items, which come before the
//! bill or, in early files, after it.

use sessum_core::builder::SpanRef;
use sessum_core::json::{Members, RawJson};
use sessum_core::model::{FindingCode, Llm, Purpose, Timestamp};
use sessum_core::{Key, SessionBuilder};

use super::line::UsageRecord;
use super::reviews::Reviews;
use super::tokens::{self, Growth, Setting, TokenInfo, Tokens, Totals};

/// Where in its thread a record is.
#[derive(Clone, Copy)]
pub(super) struct Place {
    pub(super) turn: Key,
    pub(super) time: Option<Timestamp>,
    /// Whether it is in a copy that lacks bills: an import, or a sub-agent's of its parent's history.
    pub(super) in_copy: bool,
    pub(super) is_import: bool,
    /// Whether it is in any fork's copy.
    pub(super) is_before_fork: bool,
}

#[derive(Default)]
pub(super) struct Calls {
    pub(super) model: Option<String>,
    pub(super) provider: Option<String>,
    pub(super) service_tier: Option<String>,
    pub(super) purpose: Purpose,
    pub(super) in_review: bool,
    /// Whether the thread has done nothing since a review ended, so that the reviewer's counts may still come.
    follows_review: bool,
    /// The turn of the latest bill.
    billed_turn: Option<Key>,
    /// The latest call, until something ends it.
    latest: Option<Call>,
    totals: Totals,
    /// Whether the turn has had a `token_usage_record`, after which no `token_count` is a bill.
    turn_has_records: bool,
    /// Whether a `token_count` can only be that of the history which the file continues.
    may_repeat_base: bool,
}

#[derive(Clone, Copy)]
struct Call {
    span: SpanRef<Llm>,
    has_items: bool,
    is_billed: bool,
    takes_items: bool,
    web_searches: u64,
}

impl Calls {
    pub(super) fn begin_rollout(&mut self, has_base: bool) {
        self.begin_turn();
        self.may_repeat_base = has_base;
        self.in_review = false;
        self.totals.begin_rollout(has_base);
    }

    pub(super) fn begin_turn(&mut self) {
        self.end();
        self.turn_has_records = false;
        self.follows_review = false;
    }

    pub(super) fn end_review(&mut self) {
        (self.in_review, self.follows_review) = (false, true);
    }

    /// A prompt ends the latest call, and a review that was killed.
    pub(super) fn note_prompt(&mut self) {
        self.end();
        (self.in_review, self.follows_review) = (false, false);
    }

    /// Neither an item nor a bill that follows belongs to the latest call.
    pub(super) fn end(&mut self) {
        self.latest = None;
    }

    /// No item that follows belongs to the latest call, though its bill may still come.
    pub(super) fn end_reply(&mut self) {
        self.latest.iter_mut().for_each(|call| call.takes_items = false);
    }

    /// Where the bill comes first, results lie between the tool calls of one reply.
    pub(super) fn note_result(&mut self) {
        self.latest.iter_mut().for_each(|call| call.takes_items &= call.is_billed);
    }

    pub(super) fn change_context(&mut self, model: Option<String>) {
        self.follows_review = false;
        self.model = model.or(self.model.take());
        self.latest.iter_mut().for_each(|call| call.takes_items &= !call.is_billed);
    }

    /// A bill without items just before a compaction is for its summary.
    pub(super) fn end_with_compaction(&mut self, session: &mut SessionBuilder<'_>) {
        if let Some(call) = self.latest.take().filter(|call| !call.has_items) {
            session.edit(call.span).purpose(Purpose::Compaction);
        }
    }

    /// The call that the model's item at `place` belongs to.
    pub(super) fn item(&mut self, place: Place, session: &mut SessionBuilder<'_>) -> SpanRef<Llm> {
        self.may_repeat_base = false;
        self.follows_review = false;
        let open = self.latest.filter(|call| call.takes_items);
        let call = open.unwrap_or_else(|| self.open(place, session));
        self.latest = Some(Call { has_items: true, ..call });
        // In early files the items are written only as their tools finish.
        session.edit(call.span).ended_at(place.time.filter(|_| !call.is_billed)).handle()
    }

    /// The latest item was a web search that the provider ran.
    pub(super) fn count_web_search(&mut self, session: &mut SessionBuilder<'_>) {
        if let Some(call) = &mut self.latest {
            call.web_searches += 1;
            session.edit(call.span).web_searches(call.web_searches);
        }
    }

    pub(super) fn usage_record(
        &mut self,
        record: UsageRecord,
        place: Place,
        session: &mut SessionBuilder<'_>,
    ) {
        let UsageRecord { response_id, model, usage, thread_token_usage, mut rest } = record;
        self.turn_has_records = true;
        self.totals.record(thread_token_usage);
        rest.remove("turn_token_usage");
        match &usage {
            Some(counts) if tokens::note_unknown(counts, &[], session) => {
                rest.push("usage", counts.raw.clone())
            }
            Some(_) => {}
            None => _ = session.note_unknown_usage(None, &rest),
        }
        let usage = usage.map(|counts| counts.value).unwrap_or_default();
        // Some proxies give every response the same id.
        let key = match response_id.as_deref().filter(|id| !id.is_empty()) {
            Some(id) => Key::new(id).with(usage.key()),
            None => place.turn.with(thread_token_usage.unwrap_or_default().key()).with(usage.key()),
        };
        let call = self.bill(key, usage, place, session);
        session.edit(call).response_id(response_id).model(model).native(&rest);
        self.end_reply();
    }

    /// `rest` has the event's other members, and `raw` is its line.
    pub(super) fn token_count(
        &mut self,
        info: &TokenInfo,
        (rest, raw): (&Members, &RawJson),
        reviews: Option<&Reviews>,
        place: Place,
        session: &mut SessionBuilder<'_>,
    ) {
        let setting = Setting {
            may_be_reviewer_s: self.in_review || self.follows_review,
            reply_waits: self.latest.is_some_and(|call| !call.is_billed),
            turn_has_bill: self.billed_turn == Some(place.turn),
        };
        let mut is_unknown = !self.turn_has_records && info.note_unknown(rest, session);
        if !is_unknown
            && !self.turn_has_records
            && setting.reply_waits
            && !place.in_copy
            && info.has_only_sum()
        {
            session.note(FindingCode::UnknownUsage, "a call has only a sum of its input and output");
            is_unknown = true;
        }
        let growth = self.totals.count(info, setting);
        let repeats_base = info.total().is_stated() && std::mem::take(&mut self.may_repeat_base);
        let is_forwarded = setting.may_be_reviewer_s
            && reviews.is_some_and(|reviews| reviews.has_counts(info.key(), session.files()));
        if is_unknown {
            session.keep_record(raw);
        }
        let is_bill = !repeats_base && !is_forwarded && !self.turn_has_records;
        let last = match growth {
            Growth::Call(last) if is_bill => last,
            Growth::Unknown if is_bill => {
                session
                    .note(FindingCode::UnknownUsage, "a call has only a total, which began in another file");
                Tokens::default()
            }
            _ => return session.count_repeats(usize::from(!is_unknown)),
        };
        let call = self.bill(place.turn.with(info.total().key()).with(last.key()), last, place, session);
        session.edit(call).native(&info.rest).native(rest);
    }

    /// Closes the call whose items wait, or else opens one for those that follow.
    fn bill(
        &mut self,
        key: Key,
        tokens: Tokens,
        place: Place,
        session: &mut SessionBuilder<'_>,
    ) -> SpanRef<Llm> {
        self.billed_turn = Some(place.turn);
        let waiting = self.latest.filter(|call| !call.is_billed);
        let call = waiting.unwrap_or_else(|| self.open(place, session));
        self.latest = Some(Call { is_billed: true, takes_items: waiting.is_none(), ..call });
        session.edit(call.span).key(key).usage(tokens.usage()).inherited(place.is_import).handle()
    }

    /// A sub-agent's copy of a call may lack the bill that its key is made of, so it is taken for a copy
    /// until that comes.
    fn open(&self, place: Place, session: &mut SessionBuilder<'_>) -> Call {
        let span = session
            .llm()
            .known_as(place.turn)
            .key(place.turn.with("no bill"))
            .inherited(place.in_copy)
            .purpose(self.purpose)
            .model(self.model.as_deref())
            .provider(self.provider.as_deref())
            .service_tier(self.service_tier.as_deref())
            .ended_at(place.time)
            .handle();
        Call { span, has_items: false, is_billed: false, takes_items: true, web_searches: 0 }
    }
}
