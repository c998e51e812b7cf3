//! Model calls. Each block of a reply is a record of its own, and all of them repeat the call's usage.

use rustc_hash::FxHashMap;
use sessum_core::builder::SpanRef;
use sessum_core::dialect::Terms;
use sessum_core::dialect::anthropic;
use sessum_core::json::{Record, TextOr};
use sessum_core::model::{Block, Event, Llm, StopReason, Timestamp, Usage, Usd};
use sessum_core::{Key, SessionBuilder};

use super::call_ids::{CallIds, Reply, is_placeholder};
use super::iterations;
use super::line::{Counts, Line, Message};
use super::read::Reading;
use super::threads::MAIN;

/// Blocks that have no neutral form, besides the results of the provider's own tools.
const OPAQUE_BLOCKS: &[&str] =
    &["redacted_thinking", "server_tool_use", "mcp_tool_use", "fallback", "compaction"];

#[derive(Default)]
pub(super) struct Calls {
    pub(super) ids: CallIds,
    /// By the names that `ids` gives.
    by_name: FxHashMap<Key, Call>,
    /// The names of sub-agents' calls, by [`child_key`].
    by_counts: FxHashMap<Key, Key>,
    /// Whether the session is marked as a fork.
    pub(super) may_be_copies: bool,
}

pub(super) struct Call {
    pub(super) span: SpanRef<Llm>,
    thread: usize,
    key: Option<Key>,
    told_by: Option<Key>,
    has_placeholder_id: bool,
    pub(super) usage: Option<Usage>,
    pub(super) has_text: bool,
    /// The further calls inside its response.
    iterations: FxHashMap<Key, SpanRef<Llm>>,
}

impl Calls {
    pub(super) fn with_counts(&mut self, key: Key) -> Option<&mut Call> {
        self.by_name.get_mut(self.by_counts.get(&key)?)
    }

    /// A session with one call cannot show that its id recurs, so the look of the id has to.
    pub(super) fn doubt_lone_call(&self, session: &mut SessionBuilder<'_>) {
        let mut calls = self.by_name.iter().filter(|(_, call)| call.thread == MAIN);
        if let (Some((&id, call)), None) = (calls.next(), calls.next())
            && call.has_placeholder_id
        {
            self.doubt_first(id, session);
        }
    }

    /// Other calls have `id` too. So another session that has it is no sign that the first is a copy.
    fn doubt_first(&self, id: Key, session: &mut SessionBuilder<'_>) {
        if let Some(first) = self.by_name.get(&id)
            && first.told_by.is_none()
            && first.thread == MAIN
            && !self.may_be_copies
        {
            session.edit(first.span).original(true);
        }
    }
}

/// The key of a sub-agent's call. A fork may hold only the result that reports its last call, which has the
/// counts but not the message id.
pub(super) fn child_key(thread: Key, usage: &Usage) -> Key {
    [usage.fresh_input, usage.cache_read, usage.cache_write]
        .into_iter()
        .fold(thread, |key, count| key.with(count.unwrap_or(0)))
}

impl Reading {
    pub(super) fn read_assistant(
        &mut self,
        line: &Record<Line>,
        message: &Message,
        thread: usize,
        session: &mut SessionBuilder<'_>,
    ) {
        if message.is_synthetic() {
            return read_synthetic(line, message, session);
        }
        let reply = Reply::of(line, message);
        let run = &mut self.threads[thread];
        // An agent that inherits the context starts with its parent's records, under new uuids.
        if std::mem::take(&mut run.awaits_copy) {
            self.tools.pass_over(message, thread);
            return session.count_repeats(1);
        }
        let key = reply.map(|reply| self.calls.ids.name(reply, thread, run.heard));
        let name = key.unwrap_or_else(|| Key::new(thread).with(self.calls.by_name.len()));
        match (self.calls.by_name.get(&name), reply) {
            (Some(call), _) if call.thread != thread => {
                self.tools.pass_over(message, thread);
                return session.count_repeats(1);
            }
            (None, Some(reply)) if reply.id != name => self.calls.doubt_first(reply.id, session),
            _ => {}
        }

        run.awaits_summary = false;
        run.has_call = true;
        let model = message.model.as_deref();
        let call = self.calls.by_name.entry(name).or_insert_with(|| {
            let told_by = reply.and_then(|reply| reply.told_by(name));
            if run.key.is_some() {
                run.model = model.map(str::to_owned);
            }
            let span = session.llm().key(key).started_at(line.timestamp).model(model);
            // A sub-agent's call is told by its thread and its counts.
            let span = if run.key.is_none() { span.told_by(told_by) } else { span };
            let span = span.response_id(message.id.as_deref()).handle();
            Call {
                span,
                thread,
                key,
                told_by,
                has_placeholder_id: message.id.as_deref().is_some_and(is_placeholder),
                usage: None,
                has_text: false,
                iterations: FxHashMap::default(),
            }
        });
        let span = session
            .edit(call.span)
            .ended_at(line.timestamp)
            .stop_reason(message.stop_reason.as_deref().map(StopReason::from_native))
            .recorded_cost(line.rest.read::<Usd>("costUSD"))
            .native(&line.rest)
            .native(&message.rest);
        if let Some(counts) = &message.usage {
            let span = Terms::of(&counts.rest).report(span).native(&counts.rest);
            let span = span.model(iterations::fallback_model(counts));
            if let Some(usage) = counts.usage() {
                let key = run.key.map(|thread| child_key(thread, &usage));
                self.calls.by_counts.extend(key.map(|key| (key, name)));
                call.usage = Some(usage);
                span.key(key).usage(usage);
            }
            counts.note_unknown(session);
            call.read_iterations(counts, model, line.timestamp, session);
        }

        let span = call.span;
        call.has_text |= message.parts().iter().any(|part| part.kind == "text");
        if let Some(TextOr::Text(text)) = &message.content {
            call.has_text = true;
            session.edit(span).block(Block::text(text.clone()));
        }
        for part in message.parts() {
            if part.kind == "tool_use" {
                self.read_tool_use(part, span, line.timestamp, thread, session);
                continue;
            }
            let kind = part.kind.as_str();
            if !(matches!(kind, "text" | "thinking")
                || OPAQUE_BLOCKS.contains(&kind)
                || kind.ends_with("_tool_result"))
            {
                session.note_unknown("block", kind);
            }
            session.edit(span).content(std::iter::once(part).map(anthropic::block));
        }
    }
}

/// No model wrote it: it is a failure, or filler that keeps the roles alternating.
fn read_synthetic(line: &Record<Line>, message: &Message, session: &mut SessionBuilder<'_>) {
    if line.rest.read("isApiErrorMessage") == Some(true) {
        let event = session.event(Event::API_ERROR).key(line.key()).at(line.timestamp);
        event.content(anthropic::blocks(message.content.as_ref())).native(&line.rest);
    } else {
        session.keep_record(&line.raw);
    }
}

impl Call {
    fn read_iterations(
        &mut self,
        counts: &Counts,
        model: Option<&str>,
        time: Option<Timestamp>,
        session: &mut SessionBuilder<'_>,
    ) {
        for iteration in iterations::further(counts, model, session) {
            let span = *self.iterations.entry(iteration.key(Key::new("iteration"))).or_insert_with(|| {
                let span = session.llm().key(self.key.map(|call| iteration.key(call)));
                span.told_by(self.told_by.map(|call| iteration.key(call))).at(time).handle()
            });
            iteration.report(session.edit(span));
        }
    }
}
