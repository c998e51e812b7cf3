//! The calls that the harness makes for itself: to compact, to warm the cache, to suggest a prompt. They
//! are stored like sub-agents but are none, so they are gathered first and reported on the main thread
//! when their time comes.

use std::collections::BTreeMap;
use std::path::Path;

use rustc_hash::{FxHashMap, FxHashSet};
use serde::Deserialize;
use sessum_core::dialect::{Terms, Tokens, anthropic};
use sessum_core::json::{Leftovers, Members, RawJson};
use sessum_core::model::{Purpose, StopReason, Timestamp, Usage};
use sessum_core::{Key, Name, SessionBuilder};

use super::call_ids::{CallIds, Reply, Tally};
use super::iterations::{self, Iteration};
use super::line::{Fields, Line, Message};
use super::read::{Location, MAIN, keep};

#[derive(Default)]
pub(super) struct SideCalls {
    /// In the order of their start, by which a copy of one of the conversation's calls comes after the original.
    waiting: BTreeMap<Start, (Key, SideCall)>,
    starts: FxHashMap<Key, Start>,
    /// The `model_call` that each record is part of, by following parents.
    chains: FxHashMap<Key, Key>,
    last_sent: Option<Key>,
    seen: FxHashSet<Key>,
    ids: CallIds,
    tally: Tally,
}

/// When a call began, and how many were read before it.
type Start = (Option<Timestamp>, usize);

#[derive(Default)]
struct SideCall {
    /// Its first record, if it is a reply.
    first: Option<Reply>,
    location: Location,
    compacts: bool,
    ended_at: Option<Timestamp>,
    model: Option<Name>,
    response_id: Option<Name>,
    stop_reason: Option<Name>,
    usage: Option<Usage>,
    terms: Terms,
    iterations: Vec<Iteration>,
    /// Its replies, unparsed so that each can be detached whole.
    replies: Vec<RawJson>,
    native: Leftovers,
}

/// What a `model_call` says was `sent`, or `came`.
#[derive(Deserialize)]
struct Exchange {
    model: Option<Name>,
    usage: Option<anthropic::Usage>,
    stop_reason: Option<Name>,
}

impl SideCalls {
    pub(super) fn add(&mut self, line: &Line, path: &Path, compacts: bool, session: &mut SessionBuilder<'_>) {
        if line.uuid.is_some_and(|key| !self.seen.insert(key)) {
            return session.count_repeats(1);
        }
        let chain = line.parent().and_then(|parent| self.chains.get(&parent).copied());
        self.chains.extend(line.uuid.zip(chain));
        self.tally.turns += u64::from(line.kind == "user");
        match (&line.attachment, line.message()) {
            // One record says what was sent, and a later one in its chain what came.
            (Some(attachment), _) if attachment.kind == "model_call" => {
                let sent = attachment.rest.parse::<Exchange>("sent");
                let request = if sent.is_some() { None } else { chain.or(self.last_sent) };
                let Some(key) = request.or(line.uuid) else { return session.keep_record(&line.raw) };
                self.last_sent = sent.is_some().then_some(key);
                self.chains.extend(line.uuid.map(|record| (record, key)));
                let compacts = attachment.rest.parse::<Name>("source").is_some_and(|it| it == "compact");
                let Some(call) = self.call(key, line, path, compacts) else {
                    return session.count_repeats(1);
                };
                call.model = sent.and_then(|sent| sent.model).or(call.model.take());
                call.add_model_call(&attachment.rest, session);
            }
            (_, Some(message)) if line.kind == "assistant" && !line.is_synthetic() => {
                let reply = if chain.is_none() { Reply::of(line, message) } else { None };
                let key = chain.or(reply.map(|reply| self.ids.name(reply, MAIN, self.tally)));
                let call = key.and_then(|key| self.call(key, line, path, compacts));
                let Some(call) = call else { return session.count_repeats(1) };
                call.first = call.first.or(reply);
                call.add_reply(line, message, session);
            }
            // Such an agent runs no tools: it starts from a copy of the conversation.
            (_, Some(message)) if message.has("tool_result") => session.count_repeats(1),
            _ => keep(line, session),
        }
    }

    /// The call `key`, which `line` is the latest record of. `None` if it has been reported.
    fn call(&mut self, key: Key, line: &Line, path: &Path, compacts: bool) -> Option<&mut SideCall> {
        let next = (line.timestamp, self.starts.len());
        let start = *self.starts.entry(key).or_insert(next);
        if start == next {
            let call = SideCall { location: Location::of(line, path), compacts, ..SideCall::default() };
            self.waiting.insert(start, (key, call));
        }
        let (_, call) = self.waiting.get_mut(&start)?;
        call.ended_at = line.timestamp;
        Some(call)
    }

    /// Reports the calls that began before `time`, or all, unless they are copies of the conversation's `calls`.
    /// Returns whether that changed the current source.
    pub(super) fn report_until(
        &mut self,
        time: Option<Timestamp>,
        calls: &CallIds,
        session: &mut SessionBuilder<'_>,
    ) -> bool {
        let mut has_reported = false;
        while let Some(next) = self.waiting.first_entry().filter(|next| time.is_none() || next.key().0 < time)
        {
            let ((started_at, _), (key, call)) = next.remove_entry();
            if call.first.is_some_and(|reply| calls.original(&reply).is_some()) {
                session.count_repeats(1);
            } else {
                call.report(key, started_at, session);
                has_reported = true;
            }
        }
        has_reported
    }
}

impl SideCall {
    fn add_model_call(&mut self, attachment: &Members, session: &mut SessionBuilder<'_>) {
        if let Some(came) = attachment.parse::<Exchange>("came") {
            self.set_usage(came.usage.as_ref(), session);
            self.stop_reason = came.stop_reason;
        }
        let mut members = attachment.clone();
        members.detach();
        self.native.append(&members);
    }

    fn add_reply(&mut self, line: &Line, message: &Message, session: &mut SessionBuilder<'_>) {
        self.model = message.model.clone().or(self.model.take());
        self.response_id.clone_from(&message.id);
        self.stop_reason.clone_from(&message.stop_reason);
        self.set_usage(message.usage.as_ref(), session);
        if session.keeps_content() {
            let mut raw = line.raw.clone();
            raw.detach();
            self.replies.push(raw);
            let mut members = Leftovers::<()>::from(message.usage.rest().cloned().unwrap_or_default());
            members.append(&line.rest);
            members.detach();
            self.native.append(&members);
        }
    }

    fn set_usage(&mut self, counts: Option<&anthropic::Usage>, session: &mut SessionBuilder<'_>) {
        let Some(counts) = counts else { return };
        session.note_unknown_usage(counts.usage(), &counts.rest);
        if let Some(usage) = counts.usage() {
            self.usage = Some(usage);
            self.terms = counts.terms();
            self.iterations = iterations::further(counts, self.model.as_deref(), session);
            self.model = iterations::fallback_model(counts).map(Name::from).or(self.model.take());
        }
    }

    fn report(self, key: Key, started_at: Option<Timestamp>, session: &mut SessionBuilder<'_>) {
        session.enter(None);
        self.location.report(session);
        let told_by = self.first.and_then(|reply| reply.told_by(key));
        let mut call = session
            .llm()
            .key(key)
            .told_by(told_by)
            .purpose(if self.compacts { Purpose::Compaction } else { Purpose::Other })
            .started_at(started_at)
            .ended_at(self.ended_at)
            .model(self.model)
            .response_id(self.response_id)
            .stop_reason(self.stop_reason.as_deref().map(StopReason::from_native))
            .usage(self.usage)
            .native(&self.native);
        for reply in self.replies.iter().filter_map(RawJson::parse::<Fields>) {
            call = call.content(anthropic::blocks(reply.message().and_then(|it| it.content.as_ref())));
        }
        self.terms.report(call);
        for iteration in self.iterations {
            iteration.report(session.llm().key(iteration.key(told_by.unwrap_or(key))).at(self.ended_at));
        }
    }
}
