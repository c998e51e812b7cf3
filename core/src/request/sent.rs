//! What an adapter says about one call.

use std::borrow::Cow;

use rustc_hash::FxHashMap;

use super::{Gap, GapCode, Message, ToolCall};
use crate::model::{Origin, Outcome, Span, SpanKind};
use crate::text::Text;

/// What one call was sent, as an adapter reports it. The core adds the call's ids and the gaps that all
/// harnesses have, and works out the fidelity.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Sent {
    /// The system prompt, if it is known.
    pub system: Option<Text>,
    /// The conversation. Media may hold their bytes, as when they are given to the builder.
    pub messages: Vec<Message>,
    pub(super) gaps: Vec<Gap>,
}

impl Sent {
    /// The messages of `spans`, which are in reading order: a `user` message for a prompt, an `assistant`
    /// message for a model call, and a `tool` message for a result. Events, aggregates and the tool calls
    /// of a model call that is not among them are passed over.
    pub fn from_spans<'s>(spans: impl IntoIterator<Item = &'s Span>) -> Self {
        let mut sent = Self::default();
        sent.push_spans(spans);
        sent
    }

    /// Appends the messages of `spans`, as [`from_spans`](Self::from_spans) makes them.
    pub fn push_spans<'s>(&mut self, spans: impl IntoIterator<Item = &'s Span>) {
        let mut replies = FxHashMap::default();
        for span in spans {
            match &span.kind {
                SpanKind::Prompt(prompt) => self.push_prompt(prompt.origin, span),
                SpanKind::Llm(call) if !call.aggregate => {
                    replies.insert(span.id, self.messages.len());
                    self.messages.push(Message::assistant(call.content.clone(), Vec::new()));
                }
                SpanKind::Tool(tool) => {
                    let Some(&reply) = span.parent_id.and_then(|call| replies.get(&call)) else { continue };
                    let (id, name) = (&tool.call_id, &tool.name);
                    self.messages[reply].tool_calls.push(ToolCall::new(
                        id.clone(),
                        name.clone(),
                        tool.input.clone(),
                    ));
                    if tool.outcome == Outcome::Unanswered && tool.content.is_empty() {
                        self.gap(GapCode::ToolResult, "a tool call has no result in the history");
                    } else {
                        let failed = tool.outcome != Outcome::Ok;
                        self.messages.push(Message::tool(
                            id.clone(),
                            Some(name.clone()),
                            tool.content.clone(),
                            failed,
                        ));
                    }
                }
                _ => {}
            }
        }
    }

    /// Declares something that could not be rebuilt. `message` must not quote the history's text. Saying
    /// the same again adds nothing.
    pub fn gap(&mut self, code: GapCode, message: impl Into<Cow<'static, str>>) {
        let gap = Gap { code, message: message.into() };
        if !self.gaps.contains(&gap) {
            self.gaps.push(gap);
        }
    }

    pub(super) fn push_prompt(&mut self, origin: Origin, span: &Span) {
        if !span.content().is_empty() {
            self.messages.push(Message { origin: Some(origin), ..Message::user(span.content().to_vec()) });
        }
    }
}
