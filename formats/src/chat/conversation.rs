//! A line of the file.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use sessum_core::model::{SessionId, SpanId};

/// The main thread of a session, or one sub-agent's run; or a part of either between two compactions.
#[derive(Serialize, Deserialize, JsonSchema)]
pub(super) struct Conversation {
    /// The messages, in order: at most one `system`, then `user`, and `assistant` last. Each tool call is
    /// followed by its result, except in the last message.
    pub(super) messages: Vec<Message>,
    /// Where the conversation is from.
    pub(super) metadata: Metadata,
}

/// Where a conversation is from.
#[derive(Serialize, Deserialize, JsonSchema)]
pub(super) struct Metadata {
    /// The session's `id`.
    pub(super) session_id: SessionId,
    /// The `thread_id` of the sub-agent's run. Absent for the main thread.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) thread_id: Option<SpanId>,
    /// The session's harness.
    pub(super) harness: String,
    /// The model of the last reply.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) model: Option<String>,
    /// How many of the thread's compactions came before this part. Only with `--split-at-compactions`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) compactions: Option<usize>,
}

/// One message.
#[derive(Serialize, Deserialize, JsonSchema)]
pub(super) struct Message {
    /// Whose it is.
    pub(super) role: Role,
    /// The words; empty in a reply that only calls tools. In a `user` or `tool` message, what the harness
    /// said stands between `<harness>` and `</harness>`.
    pub(super) content: String,
    /// The reasoning before a reply. Only with `--reasoning`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) reasoning_content: Option<String>,
    /// The tools that an `assistant` message calls.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) tool_calls: Vec<ToolCall>,
    /// The call that a `tool` message answers.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) tool_call_id: Option<String>,
    /// 0 on a reply that is a copy from another conversation or an earlier part, so that it is not trained
    /// on twice.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) weight: Option<u8>,
}

impl Message {
    pub(super) fn new(role: Role, content: String) -> Self {
        Self {
            role,
            content,
            reasoning_content: None,
            tool_calls: Vec::new(),
            tool_call_id: None,
            weight: None,
        }
    }
}

/// Whose a message is.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(super) enum Role {
    /// What the harness said before the first prompt.
    System,
    /// The person's words, or a sub-agent's task.
    User,
    /// A model's reply.
    Assistant,
    /// The result of a tool call.
    Tool,
}

/// A call of a tool.
#[derive(Serialize, Deserialize, JsonSchema)]
pub(super) struct ToolCall {
    /// What its result's `tool_call_id` names.
    pub(super) id: String,
    /// Always `function`.
    #[serde(rename = "type")]
    #[schemars(extend("const" = "function"))]
    pub(super) kind: String,
    /// The tool and its arguments.
    pub(super) function: Function,
}

/// A tool and its arguments.
#[derive(Serialize, Deserialize, JsonSchema)]
pub(super) struct Function {
    /// The tool, as the harness names it.
    pub(super) name: String,
    /// The arguments.
    pub(super) arguments: Arguments,
}

/// The arguments of a call.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
pub(super) enum Arguments {
    /// The JSON text of an object.
    Text(String),
    /// The object itself, with `--object-arguments`.
    Object(Map<String, Value>),
}
