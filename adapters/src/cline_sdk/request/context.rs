//! Stored messages in the shape that a request starts from.

use rustc_hash::FxHashSet;
use serde_json::{Map, Value, json};
use sessum_core::model::Origin;
use sessum_core::request::Role;

use super::reads::ReadIndex;
use super::text_block;
use crate::cline_sdk::js;

pub(super) const EMPTY_CONTENT: &str = "ERROR: EMPTY CONTENT";
const INTERRUPTED: &str = "Tool execution was interrupted before a result was produced.";

#[derive(Clone, Debug)]
pub(super) struct Message {
    pub(super) role: Role,
    pub(super) blocks: Vec<Value>,
    pub(super) origin: Option<Origin>,
}

/// A conversation that grows by one stored message at a time.
#[derive(Default)]
pub(super) struct Context {
    /// Each holds either only results or none.
    messages: Vec<Message>,
    answered: FxHashSet<String>,
    pub(super) reads: ReadIndex,
    /// Whether something was left out that Cline's own code has no rule for.
    pub(super) has_oddities: bool,
}

impl Message {
    fn results(blocks: Vec<Value>) -> Self {
        Self { role: Role::User, blocks, origin: None }
    }

    fn is_only_results(&self) -> bool {
        // Results come first in a message that has any.
        self.blocks.last().is_some_and(is_result)
    }
}

pub(super) fn is_result(block: &Value) -> bool {
    block["type"] == "tool_result"
}

impl Context {
    pub(super) fn push(&mut self, stored: &Value, origin: Option<Origin>) {
        if stored["metadata"]["displayOnly"] == true {
            return;
        }
        let role = match js::text(&stored["role"]) {
            "assistant" => Role::Assistant,
            "user" | "tool" => Role::User,
            _ => return self.has_oddities = true,
        };
        let blocks = match &stored["content"] {
            Value::String(text) if !js::trim(text).is_empty() => vec![text_block(text.clone())],
            Value::Array(stored) if !stored.is_empty() => {
                let blocks: Vec<_> = stored.iter().filter_map(reshape).collect();
                self.has_oddities |= blocks.len() < stored.len();
                blocks
            }
            Value::String(_) | Value::Array(_) => vec![text_block(EMPTY_CONTENT)],
            _ => return self.has_oddities = true,
        };
        for block in &blocks {
            self.reads.add(block);
        }
        for run in blocks.chunk_by(|a, b| is_result(a) == is_result(b)) {
            if !is_result(&run[0]) {
                self.messages.push(Message { role, blocks: run.to_vec(), origin });
                continue;
            }
            self.answered.extend(run.iter().map(|result| js::text(&result["tool_use_id"]).to_owned()));
            match self.messages.last_mut().filter(|last| last.is_only_results()) {
                Some(last) => last.blocks.extend_from_slice(run),
                None => self.messages.push(Message::results(run.to_vec())),
            }
        }
    }

    /// The messages with a made-up result for each call that has none, and with each prompt that follows
    /// results joined to them.
    pub(super) fn with_every_call_answered(&self) -> Vec<Message> {
        let mut messages: Vec<Message> = Vec::with_capacity(self.messages.len() + 1);
        let mut made_up = Vec::new();
        for message in &self.messages {
            let mut message = message.clone();
            if message.is_only_results() {
                message.blocks.append(&mut made_up);
            } else if !made_up.is_empty() {
                messages.push(Message::results(std::mem::take(&mut made_up)));
            }
            if message.role == Role::Assistant {
                made_up = self.missing_results(&message);
            }
            match messages.last_mut() {
                Some(last) if message.role == Role::User && last.is_only_results() => {
                    last.origin = message.origin;
                    last.blocks.append(&mut message.blocks);
                }
                _ => messages.push(message),
            }
        }
        if !made_up.is_empty() {
            messages.push(Message::results(made_up));
        }
        messages
    }

    fn missing_results(&self, reply: &Message) -> Vec<Value> {
        // By id, since calls that share one get one result.
        let mut results = Map::new();
        for call in reply.blocks.iter().filter(|block| block["type"] == "tool_use") {
            let id = js::text(&call["id"]);
            if self.answered.contains(id) {
                continue;
            }
            let text = match js::text(&call["name"]) {
                "" => INTERRUPTED.to_owned(),
                name => format!("{INTERRUPTED} Tool: {name}."),
            };
            let result = json!({
                "type": "tool_result", "tool_use_id": call["id"], "name": call["name"],
                "content": [text_block(text)], "is_error": true,
            });
            results.insert(id.to_owned(), result);
        }
        results.into_values().collect()
    }
}

/// The block with only the members that a request has, in their order; `None` for an unknown type.
fn reshape(stored: &Value) -> Option<Value> {
    let members: &[&str] = match js::text(&stored["type"]) {
        "text" => &["text"],
        "thinking" => &["thinking", "signature", "details"],
        "redacted_thinking" => &["data"],
        "image" => &["data", "mediaType"],
        "file" => &["path", "content"],
        "media" => &["media"],
        "tool_use" => &["id", "name", "input", "signature"],
        "tool_result" => &["tool_use_id", "name", "content", "is_error"],
        _ => return None,
    };
    let mut block = json!({"type": stored["type"]});
    for &name in members {
        block[name] = match (name, stored.get(name)) {
            ("input", None | Some(Value::Null)) => json!({}),
            ("mediaType", None | Some(Value::Null)) => "image/png".into(),
            ("signature", Some(signature)) if signature == "" || signature.is_null() => continue,
            ("content", Some(other)) if !other.is_string() && !other.is_array() => {
                js::stringify(other).into()
            }
            (_, Some(value)) => value.clone(),
            (_, None) => continue,
        };
    }
    Some(block)
}
