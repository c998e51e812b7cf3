//! What Cline makes of a conversation before it sends it.
//!
//! | Step | File |
//! |---|---|
//! | choose the context: the history, or a compaction and what follows it | `replay.rs`, `compacted.rs` |
//! | reshape its messages, and answer interrupted calls | `context.rs` |
//! | replace outdated reads | `reads.rs`, `locator.rs` |
//! | unwrap prompts and cut long texts | `rewrite.rs`, `cut.rs` |
//! | keep to the budgets for media and for text | `media.rs`, `text_budget.rs` |
//! | hand it to the AI SDK | `ai_sdk.rs` |

mod ai_sdk;
mod compacted;
mod context;
mod cut;
mod limits;
mod locator;
mod media;
mod neutral;
mod reads;
mod replay;
mod rewrite;
#[cfg(test)]
mod tests;
mod text_budget;

pub use limits::RequestLimits;
use serde_json::{Value, json};
use sessum_core::json::RawJson;
use sessum_core::request;

use self::context::{Context, Message};
use self::reads::Rewrites;
pub(super) use self::replay::rebuild;
use super::js;

/// Makes requests from stored messages as one Cline process does.
///
/// Cline replaces outdated reads in batches and remembers which it has replaced, so give one builder the
/// requests of one conversation, in order. For the sessions that a reader found, use
/// [`Rebuilder`](sessum_core::request::Rebuilder), which also applies compactions.
///
/// ```
/// use sessum_adapters::cline_sdk::{RequestBuilder, RequestLimits};
/// use sessum_core::json::RawJson;
/// use sessum_core::request::Role;
///
/// let history: Vec<RawJson> = serde_json::from_str(r#"[
///     {"role": "user", "content": "<user_input mode=\"act\">Tides?</user_input>"},
///     {"role": "assistant", "content": [{"type": "tool_use", "id": "t1", "name": "almanac"}]},
///     {"role": "user", "content": "Never mind."}
/// ]"#)?;
/// let messages = RequestBuilder::new(RequestLimits::default()).build(&history).messages();
///
/// assert_eq!(messages[0].content[0].as_text().unwrap(), "Tides?");
/// // Cline makes up a result for the interrupted call.
/// assert_eq!((messages[2].role, messages[2].is_error), (Role::Tool, Some(true)));
/// # Ok::<(), serde_json::Error>(())
/// ```
#[derive(Debug)]
pub struct RequestBuilder {
    limits: RequestLimits,
    rewrites: Rewrites,
}

/// One request, without its system prompt and tool definitions.
#[derive(Debug)]
pub struct BuiltRequest {
    messages: Vec<Message>,
    takes_images: bool,
    traits: Traits,
}

/// What a request held whose treatment depends on something that the files do not record.
#[derive(Clone, Copy, Debug, Default)]
struct Traits {
    /// A read that only some versions cut.
    long_read: bool,
    /// A result that some versions replace by a preview.
    long_cached_result: bool,
    over_text_budget: bool,
}

impl RequestBuilder {
    /// A builder at the start of a process.
    pub fn new(limits: RequestLimits) -> Self {
        Self { limits, rewrites: Rewrites::default() }
    }

    /// The request that follows `context`: the messages before a reply, or a compaction's projection of them.
    pub fn build(&mut self, context: &[RawJson]) -> BuiltRequest {
        let mut reshaped = Context::default();
        for message in context {
            reshaped.push(&js::read(message), None);
        }
        self.observe(&reshaped);
        self.prepare(&reshaped)
    }

    /// The part of building that later requests depend on.
    fn observe(&mut self, context: &Context) {
        self.rewrites.update(&context.reads, &self.limits);
    }

    fn prepare(&self, context: &Context) -> BuiltRequest {
        let mut messages = context.with_every_call_answered();
        let mut traits = rewrite::apply(&mut messages, &context.reads, &self.rewrites, &self.limits);
        media::keep_to_budget(&mut messages, &self.limits);
        traits.over_text_budget = text_budget::keep_to(&mut messages, &self.limits);
        BuiltRequest { messages, takes_images: self.limits.takes_images, traits }
    }
}

impl BuiltRequest {
    /// The messages in the shape that all harnesses share. Images hold their bytes.
    pub fn messages(&self) -> Vec<request::Message> {
        neutral::messages(ai_sdk::messages(&self.messages, self.takes_images))
    }

    /// The messages as JSON text, with blocks as Cline stores them.
    pub fn to_stored_json(&self) -> String {
        to_json(&self.messages)
    }

    /// The messages as JSON text, as Cline hands them to the AI SDK.
    pub fn to_ai_sdk_json(&self) -> String {
        to_json(&ai_sdk::messages(&self.messages, self.takes_images))
    }
}

fn to_json(messages: &[Message]) -> String {
    let to_value = |message: &Message| json!({"role": message.role.as_str(), "content": message.blocks});
    js::plain(&js::stringify(&messages.iter().map(to_value).collect())).into_owned()
}

fn text_block(text: impl Into<Value>) -> Value {
    Value::from_iter([("type", "text".into()), ("text", text.into())])
}

fn as_text(block: &Value) -> Option<&str> {
    if block["type"] == "text" { block["text"].as_str() } else { None }
}
