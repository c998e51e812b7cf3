//! A request as it is written. The doc comments are the descriptions in the JSON Schema.

use std::borrow::Cow;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::model::{
    Block, JsonText, Origin, Purpose, SCHEMA_VERSION, SessionId, SpanId, Timestamp, vocabulary,
};
use crate::schema::NamedSchema;
use crate::text::Text;

inventory::submit!(NamedSchema::of::<Request>("request"));

/// What one model call was sent. A field that is absent is unknown.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Request {
    /// The version of this model. New fields and new values do not change it.
    #[schemars(extend("const" = SCHEMA_VERSION))]
    pub schema_version: u32,
    /// The session's `id`.
    pub session_id: SessionId,
    /// The program that made the call, as `sessum adapters` names it.
    pub harness: String,
    /// The harness's own id for the session.
    pub harness_session_id: String,
    /// The `id` of the call's `llm` span, which holds the reply and the usage.
    pub span_id: SpanId,
    /// The id of the `agent` span of the sub-agent's run that made the call. Absent on the main thread.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub thread_id: Option<SpanId>,
    /// When the call began, or else when it ended.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub time: Option<Timestamp>,
    /// What the call was for.
    pub purpose: Purpose,
    /// The model, as the harness names it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    /// The provider, as the harness names it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub provider: Option<String>,
    /// Whether the call is a copy of one in another session or thread.
    pub inherited: bool,
    /// Whether the call was rewound or branched away.
    pub abandoned: bool,
    /// How far `messages` can be trusted.
    pub fidelity: Fidelity,
    /// What could not be rebuilt.
    pub gaps: Vec<Gap>,
    /// The system prompt.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub system: Option<Text>,
    /// The conversation, before a provider's library gave it its wire format.
    pub messages: Vec<Message>,
}

/// One message of a request.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Message {
    /// Whose it is. Neighbours can have the same role.
    pub role: Role,
    /// Who wrote a `user` message.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub origin: Option<Origin>,
    /// What it says; for a `tool` message, the result.
    pub content: Vec<Block>,
    /// The tools that an `assistant` message calls. Absent if there are none.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tool_calls: Vec<ToolCall>,
    /// For a `tool` message, the `call_id` of the call that it answers.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub call_id: Option<String>,
    /// For a `tool` message, the tool.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// For a `tool` message, whether it is marked as a failure.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub is_error: Option<bool>,
}

/// A call of a tool in an earlier reply.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct ToolCall {
    /// The id that pairs the call with its result.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub call_id: Option<String>,
    /// The tool, as the harness names it.
    pub name: String,
    /// The arguments, as JSON text.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub input: Option<JsonText>,
}

/// Something that the request held, or may have held, and that could not be rebuilt.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Gap {
    /// What it concerns.
    pub code: GapCode,
    /// What is missing and why, for a person. The wording can change.
    pub message: Cow<'static, str>,
}

vocabulary! {
    /// Whose message it is.
    Role {
        /// The person's, the harness's, or that of the agent that set the task.
        User = "user",
        /// An earlier reply of the model.
        Assistant = "assistant",
        /// The result of one tool call.
        Tool = "tool",
    }
}

vocabulary! {
    /// How far a request's messages can be trusted.
    Fidelity {
        /// Made by the harness's own rules, at its default settings, and no gap concerns them.
        Rebuilt = "rebuilt",
        /// Made by the harness's own rules, but a gap says how they may differ from what was sent.
        Partial = "partial",
        /// The thread's messages since its last compaction, as stored. The harness's rules are not applied.
        Approximate = "approximate",
        /// The files do not tell what the call was sent, and there are no messages.
        Unknown = "unknown",
    }
}

vocabulary! {
    /// What a gap concerns. All but `system-prompt` and `tool-definitions` concern the messages.
    GapCode {
        /// The system prompt is missing, or may have been another at the time.
        SystemPrompt = "system-prompt",
        /// The definitions of the tools that the model was offered.
        ToolDefinitions = "tool-definitions",
        /// What the harness adds, shortens or leaves out when it makes a request.
        HarnessRules = "harness-rules",
        /// What a compaction kept or replaced.
        Compaction = "compaction",
        /// Which of the abandoned messages were on the call's branch.
        Branch = "branch",
        /// A tool's result is missing, or was sent in another form.
        ToolResult = "tool-result",
        /// Whether earlier reasoning was sent.
        Reasoning = "reasoning",
        /// Whether images and other media were sent.
        Media = "media",
        /// Messages are missing from the history, or are damaged there.
        History = "history",
    }
}

impl GapCode {
    /// Whether a request with this gap may differ in its messages from what was sent.
    pub fn concerns_messages(self) -> bool {
        !matches!(self, Self::SystemPrompt | Self::ToolDefinitions)
    }
}

impl Message {
    /// A `user` message.
    pub fn user(content: Vec<Block>) -> Self {
        Self {
            role: Role::User,
            origin: None,
            content,
            tool_calls: Vec::new(),
            call_id: None,
            name: None,
            is_error: None,
        }
    }

    /// An `assistant` message.
    pub fn assistant(content: Vec<Block>, tool_calls: Vec<ToolCall>) -> Self {
        Self { role: Role::Assistant, tool_calls, ..Self::user(content) }
    }

    /// A `tool` message.
    pub fn tool(call_id: Option<String>, name: Option<String>, content: Vec<Block>, is_error: bool) -> Self {
        Self { role: Role::Tool, call_id, name, is_error: Some(is_error), ..Self::user(content) }
    }
}

impl ToolCall {
    /// A call of the tool `name`.
    pub fn new(call_id: Option<String>, name: String, input: Option<JsonText>) -> Self {
        Self { call_id, name, input }
    }
}
