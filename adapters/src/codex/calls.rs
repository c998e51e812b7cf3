//! Model calls. No record is a call: one is a bill together with the model's items, which come before the
//! bill or, in early files, after it.

use sessum_core::builder::SpanRef;
use sessum_core::json::Members;
use sessum_core::model::{Llm, Purpose, Timestamp};
use sessum_core::{Key, SessionBuilder};

use super::line::{TokenInfo, Tokens, UsageRecord};

/// Where in its thread a record is.
#[derive(Clone, Copy)]
pub(super) struct Place {
    pub(super) turn: Key,
    pub(super) time: Option<Timestamp>,
    /// Whether it is in a sub-agent's copy of its parent's history, which is thinned.
    pub(super) in_copy: bool,
    /// Whether it is in any fork's copy.
    pub(super) is_before_fork: bool,
}

#[derive(Default)]
pub(super) struct Calls {
    pub(super) model: Option<String>,
    pub(super) provider: Option<String>,
    pub(super) service_tier: Option<String>,
    /// The latest call, until something ends it.
    latest: Option<Call>,
    /// The running totals, as the latest `token_count` and `token_usage_record` give them.
    counted_total: Option<Key>,
    recorded_total: Option<Key>,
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
    }

    pub(super) fn begin_turn(&mut self) {
        self.end();
        self.turn_has_records = false;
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
        (self.turn_has_records, self.recorded_total) = (true, thread_token_usage.map(Tokens::key));
        let usage = usage.unwrap_or_default();
        // Some proxies give every response the same id.
        let key = match response_id.as_deref().filter(|id| !id.is_empty()) {
            Some(id) => Key::new(id).with(usage.key()),
            None => place.turn.with(thread_token_usage.unwrap_or_default().key()).with(usage.key()),
        };
        rest.remove("turn_token_usage");
        let call = self.bill(key, usage, place, session);
        session.edit(call).response_id(response_id).model(model).native(&rest);
        self.end_reply();
    }

    pub(super) fn token_count(
        &mut self,
        info: Option<TokenInfo>,
        rest: &Members,
        place: Place,
        session: &mut SessionBuilder<'_>,
    ) {
        let Some(info) = info else { return session.count_repeats(1) };
        let last = info.last_token_usage.unwrap_or_default();
        let total = info.total_token_usage.unwrap_or(last).key();
        let is_new = self.counted_total.replace(total) != Some(total) && self.recorded_total != Some(total);
        let repeats_base = std::mem::take(&mut self.may_repeat_base);
        if !is_new || repeats_base || self.turn_has_records || last.usage().total() == 0 {
            return session.count_repeats(1);
        }
        self.recorded_total = None;
        let call = self.bill(place.turn.with(total).with(last.key()), last, place, session);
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
        let waiting = self.latest.filter(|call| !call.is_billed);
        let call = waiting.unwrap_or_else(|| self.open(place, session));
        self.latest = Some(Call { is_billed: true, takes_items: waiting.is_none(), ..call });
        session.edit(call.span).key(key).usage(tokens.usage()).inherited(false).handle()
    }

    /// A sub-agent's copy of a call may lack the bill that its key is made of, so it is taken for a copy
    /// until that comes.
    fn open(&self, place: Place, session: &mut SessionBuilder<'_>) -> Call {
        let span = session
            .llm()
            .known_as(place.turn)
            .key(place.turn.with("no bill"))
            .inherited(place.in_copy)
            .model(self.model.as_deref())
            .provider(self.provider.as_deref())
            .service_tier(self.service_tier.as_deref())
            .ended_at(place.time)
            .handle();
        Call { span, has_items: false, is_billed: false, takes_items: true, web_searches: 0 }
    }
}
