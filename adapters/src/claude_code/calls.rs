//! Model calls. Each block of a reply is a record of its own, and all of them repeat the call's usage.

use rustc_hash::FxHashMap;
use sessum_core::builder::SpanRef;
use sessum_core::json::{Record, TextOr};
use sessum_core::model::{Block, Event, Llm, Purpose, StopReason, Timestamp, Usage, Usd};
use sessum_core::{Key, SessionBuilder};

use super::line::{Counts, Line, Message};
use super::read::Reading;
use crate::shared::anthropic;
use crate::shared::members::member;
use crate::shared::terms::Terms;

/// Blocks that have no neutral form, besides the results of the provider's own tools.
const OPAQUE_BLOCKS: &[&str] = &["redacted_thinking", "server_tool_use", "mcp_tool_use"];

#[derive(Default)]
pub(super) struct Calls {
    /// By message id.
    by_id: FxHashMap<Key, Call>,
    /// The message ids of sub-agents' calls, by [`child_key`].
    by_counts: FxHashMap<Key, Key>,
}

pub(super) struct Call {
    pub(super) span: SpanRef<Llm>,
    thread: usize,
    pub(super) usage: Option<Usage>,
    pub(super) has_text: bool,
    advisors: Vec<SpanRef<Llm>>,
}

impl Calls {
    pub(super) fn contains(&self, id: Key) -> bool {
        self.by_id.contains_key(&id)
    }

    pub(super) fn with_counts(&mut self, key: Key) -> Option<&mut Call> {
        self.by_id.get_mut(self.by_counts.get(&key)?)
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
        let name = line.call_key();
        let id = name.unwrap_or_else(|| Key::new(thread).with(self.calls.by_id.len()));
        // An agent that inherits the context starts with its parent's records, under new uuids.
        let is_first_copy = std::mem::take(&mut self.threads[thread].awaits_copy);
        if is_first_copy || self.calls.by_id.get(&id).is_some_and(|call| call.thread != thread) {
            self.tools.pass_over(message, thread);
            return session.count_repeats(1);
        }

        let (run, model) = (&mut self.threads[thread], message.model.as_ref());
        (run.awaits_summary, run.has_call) = (false, true);
        let call = self.calls.by_id.entry(id).or_insert_with(|| {
            if run.key.is_some() {
                run.model = model.map(ToString::to_string);
            }
            let span = session.llm().key(name).started_at(line.timestamp).model(model.map(|it| it.as_str()));
            let span = span.response_id(message.id.as_ref().map(|id| id.as_str())).handle();
            Call { span, thread, usage: None, has_text: false, advisors: Vec::new() }
        });
        let mut span = session
            .edit(call.span)
            .ended_at(line.timestamp)
            .stop_reason(message.stop_reason.as_ref().map(|reason| StopReason::from_native(&reason.as_str())))
            .recorded_cost(member::<Usd>(&line.rest, "costUSD"))
            .native(&line.rest)
            .native(&message.rest);
        if let Some(counts) = &message.usage {
            span = Terms::of(&counts.rest).report(span).native(&counts.rest);
            if let Some(usage) = counts.usage() {
                let key = run.key.map(|thread| child_key(thread, &usage));
                self.calls.by_counts.extend(key.map(|key| (key, id)));
                call.usage = Some(usage);
                span.key(key).usage(usage);
            }
            read_advisors(counts, name, line.timestamp, &mut call.advisors, session);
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
    if member(&line.rest, "isApiErrorMessage") == Some(true) {
        let event = session.event(Event::API_ERROR).key(line.key()).at(line.timestamp);
        event.content(anthropic::blocks(message.content.as_ref())).native(&line.rest);
    } else {
        session.keep_record(&line.raw);
    }
}

/// `spans` are those that earlier records of the call gave.
fn read_advisors(
    counts: &Counts,
    call: Option<Key>,
    time: Option<Timestamp>,
    spans: &mut Vec<SpanRef<Llm>>,
    session: &mut SessionBuilder<'_>,
) {
    for (place, advisor) in counts.advisors().enumerate() {
        if place == spans.len() {
            let key = call.map(|call| call.with("advisor").with(place));
            spans.push(session.llm().key(key).purpose(Purpose::Other).at(time).handle());
        }
        // The region holds for the whole request; the speed and the searches are those of the model that asked.
        let region = member::<String>(&counts.rest, "inference_geo");
        let span = session.edit(spans[place]).model(advisor.model.as_deref());
        span.usage(advisor.usage()).region(region.as_deref());
    }
}
