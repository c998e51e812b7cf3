//! The calls that the harness makes for itself: to compact, to warm the cache, to suggest a prompt. They
//! are stored like sub-agents but are none, so they are gathered first and reported on the main thread
//! when their time comes.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use rustc_hash::{FxHashMap, FxHashSet};
use serde::Deserialize;
use sessum_core::dialect::Terms;
use sessum_core::dialect::anthropic::{self, Content};
use sessum_core::json::{Leftovers, NativeMembers, RawJson, Record};
use sessum_core::model::{Purpose, StopReason, Timestamp, Usage};
use sessum_core::{Key, SessionBuilder};

use super::call_ids::{self, CallIds, Heard};
use super::iterations::{self, Iteration};
use super::line::{Attachment, Counts, Line, Message};
use super::read::{Reading, is_known_type};
use super::threads::MAIN;
use crate::shared::members::member;

#[derive(Default)]
pub(super) struct SideCalls {
    /// In the order of their start, by which a copy of one of the conversation's calls comes after the original.
    waiting: BTreeMap<Place, SideCall>,
    places: FxHashMap<Key, Place>,
    /// The `model_call` that each record is part of, by following parents.
    chains: FxHashMap<Key, Key>,
    last_sent: Option<Key>,
    seen: FxHashSet<Key>,
    ids: CallIds,
    heard: Heard,
}

type Place = (Option<Timestamp>, usize);

struct SideCall {
    key: Key,
    /// Its first record, if it is a reply.
    first: Option<call_ids::Reply>,
    git_branch: Option<String>,
    iterations: Vec<Iteration>,
    source: (PathBuf, u64),
    purpose: Purpose,
    ended_at: Option<Timestamp>,
    model: Option<String>,
    response_id: Option<String>,
    stop_reason: Option<StopReason>,
    usage: Option<Usage>,
    terms: Terms,
    /// Each record's, unparsed so that it can be detached whole.
    lines: Vec<RawJson>,
    native: Leftovers,
}

#[derive(Deserialize)]
struct Sent {
    model: Option<String>,
}

#[derive(Deserialize)]
struct Came {
    usage: Option<Counts>,
    stop_reason: Option<String>,
}

#[derive(Deserialize)]
struct Reply {
    message: ReplyContent,
}

#[derive(Deserialize)]
struct ReplyContent {
    content: Option<Content>,
}

impl SideCalls {
    pub(super) fn add(
        &mut self,
        line: &Record<Line>,
        path: &Path,
        compacts: bool,
        session: &mut SessionBuilder<'_>,
    ) {
        if line.key().is_some_and(|key| !self.seen.insert(key)) {
            return session.count_repeats(1);
        }
        let chain = line.parent().and_then(|parent| self.chains.get(&parent).copied());
        self.chains.extend(line.key().zip(chain));
        self.heard.prompts += u64::from(line.kind == "user");
        match (line.message(), line.attachment.as_ref().filter(|attachment| attachment.kind == "model_call"))
        {
            (_, Some(attachment)) => self.add_model_call(line, attachment, chain, path, session),
            (Some(message), _) if line.kind == "assistant" && !message.is_synthetic() => {
                let reply = if chain.is_none() { call_ids::Reply::of(line, message) } else { None };
                let key = chain.or(reply.map(|reply| self.ids.name(reply, MAIN, self.heard)));
                let Some(call) = key.and_then(|key| self.call(key, line, path, compacts)) else {
                    return session.count_repeats(1);
                };
                call.first = call.first.or(reply);
                call.add_reply(line, message, session);
            }
            // Such an agent runs no tools: it starts from a copy of the conversation.
            (Some(message), _) if message.has_results() => session.count_repeats(1),
            _ if is_known_type(&line.kind) => session.keep_record(&line.raw),
            _ => session.unknown_record(&line.kind, &line.raw),
        }
    }

    /// One record says what was `sent`, and a later one in its chain what `came`.
    fn add_model_call(
        &mut self,
        line: &Record<Line>,
        attachment: &Attachment,
        chain: Option<Key>,
        path: &Path,
        session: &mut SessionBuilder<'_>,
    ) {
        let sent = member::<Sent>(&attachment.rest, "sent");
        let request = if sent.is_some() { None } else { chain.or(self.last_sent) };
        let Some(key) = request.or(line.key()) else { return session.keep_record(&line.raw) };
        self.last_sent = sent.is_some().then_some(key);
        self.chains.extend(line.key().map(|record| (record, key)));
        let compacts = member::<String>(&attachment.rest, "source").is_some_and(|source| source == "compact");
        let Some(call) = self.call(key, line, path, compacts) else { return session.count_repeats(1) };
        call.model = sent.and_then(|sent| sent.model).or(call.model.take());
        if let Some(came) = member::<Came>(&attachment.rest, "came") {
            call.bill(came.usage.as_ref(), session);
            call.stop_reason = came.stop_reason.as_deref().map(StopReason::from_native);
        }
        call.keep(&attachment.rest);
    }

    /// The call `key`, which `line` is the latest record of. `None` if it has been reported.
    fn call(&mut self, key: Key, line: &Record<Line>, path: &Path, compacts: bool) -> Option<&mut SideCall> {
        let number = self.places.len();
        let place = *self.places.entry(key).or_insert((line.timestamp, number));
        if place.1 == number {
            let call = SideCall {
                key,
                first: None,
                git_branch: line.git_branch.as_ref().map(ToString::to_string),
                iterations: Vec::new(),
                source: (path.to_owned(), line.number),
                purpose: if compacts { Purpose::Compaction } else { Purpose::Other },
                ended_at: None,
                model: None,
                response_id: None,
                stop_reason: None,
                usage: None,
                terms: Terms::default(),
                lines: Vec::new(),
                native: Leftovers::default(),
            };
            self.waiting.insert(place, call);
        }
        let call = self.waiting.get_mut(&place)?;
        call.ended_at = line.timestamp;
        Some(call)
    }
}

impl SideCall {
    fn add_reply(&mut self, line: &Record<Line>, message: &Message, session: &mut SessionBuilder<'_>) {
        self.model = message.model.as_ref().map(ToString::to_string).or(self.model.take());
        self.response_id = message.id.as_ref().map(ToString::to_string);
        self.stop_reason = message.stop_reason.as_deref().map(StopReason::from_native);
        self.bill(message.usage.as_ref(), session);
        if session.keeps_content() {
            let mut raw = line.raw.clone();
            raw.detach();
            self.lines.push(raw);
            if let Some(counts) = &message.usage {
                self.keep(&counts.rest);
            }
            self.keep(&line.rest);
        }
    }

    fn bill(&mut self, counts: Option<&Counts>, session: &mut SessionBuilder<'_>) {
        let Some(counts) = counts else { return };
        counts.note_unknown(session);
        if let Some(usage) = counts.usage() {
            self.usage = Some(usage);
            self.terms = Terms::of(&counts.rest);
            self.iterations = iterations::further(counts, self.model.as_deref(), session);
            self.model = iterations::fallback_model(counts).map(str::to_owned).or(self.model.take());
        }
    }

    fn keep(&mut self, members: &impl NativeMembers) {
        let mut added = Leftovers::<()>::default();
        added.append(members);
        added.detach();
        self.native.append(&added);
    }
}

impl Reading {
    pub(super) fn collect_side_calls(
        &mut self,
        path: &Path,
        compacts: bool,
        session: &mut SessionBuilder<'_>,
    ) {
        session.lines::<Line>(path, |session, mut line| {
            self.header.observe_thread(&mut line);
            self.side_calls.add(&line, path, compacts, session);
        });
    }

    /// Reports the calls that began before `time`, or all. Returns whether that changed the current source.
    pub(super) fn report_side_calls(
        &mut self,
        time: Option<Timestamp>,
        session: &mut SessionBuilder<'_>,
    ) -> bool {
        let mut reported = false;
        while let Some(next) =
            self.side_calls.waiting.first_entry().filter(|next| time.is_none() || next.key().0 < time)
        {
            let ((started_at, _), call) = next.remove_entry();
            if call.first.is_some_and(|reply| self.calls.ids.original(&reply).is_some()) {
                session.count_repeats(1);
                continue;
            }
            reported = true;
            session.enter(None);
            session.set_source(&call.source.0, call.source.1);
            if call.git_branch.is_some() {
                session.set_git_branch(call.git_branch.as_deref());
            }
            let told_by = call.first.and_then(|reply| reply.told_by(call.key));
            let replies = call.lines.iter().filter_map(RawJson::parse::<Reply>);
            call.terms
                .report(session.llm())
                .key(call.key)
                .told_by(told_by)
                .purpose(call.purpose)
                .started_at(started_at)
                .ended_at(call.ended_at)
                .model(call.model)
                .response_id(call.response_id)
                .stop_reason(call.stop_reason)
                .usage(call.usage)
                .content(
                    replies.flat_map(|reply| {
                        anthropic::blocks(reply.message.content.as_ref()).collect::<Vec<_>>()
                    }),
                )
                .native(&call.native);
            for iteration in call.iterations {
                iteration
                    .report(session.llm().key(iteration.key(told_by.unwrap_or(call.key))).at(call.ended_at));
            }
        }
        reported
    }
}
