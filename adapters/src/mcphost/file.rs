//! The shape of a session file, as far as reading needs it.

use std::collections::VecDeque;

use serde::Deserialize;
use sessum_core::json::{Members, RawJson, Records, TextOr};
use sessum_core::model::{SessionId, Timestamp};
use sessum_core::{Key, Text};

#[derive(Deserialize)]
pub(super) struct SessionFile {
    pub(super) version: Option<String>,
    /// Text, because the year 1 stands for an unknown time.
    pub(super) created_at: Option<String>,
    updated_at: Option<String>,
    pub(super) metadata: Option<Metadata>,
    #[serde(default)]
    pub(super) messages: Records<Message>,
    /// See [`Session::mark_exact`](super::Session::mark_exact).
    #[serde(default)]
    pub(super) sessum_exact: bool,
    /// See [`Session::mark_translation`](super::Session::mark_translation).
    pub(super) sessum_original: Option<SessionId>,
    #[serde(default, rename = "*")]
    pub(super) rest: Members,
}

#[derive(Default, Deserialize)]
pub(super) struct Metadata {
    pub(super) mcphost_version: Option<String>,
    pub(super) provider: Option<String>,
    pub(super) model: Option<String>,
    #[serde(default, rename = "*")]
    pub(super) rest: Members,
}

/// `id` and `timestamp` are made anew at every save, so they mean nothing and stay in `rest`.
#[derive(Deserialize)]
pub(super) struct Message {
    pub(super) role: String,
    #[serde(default)]
    pub(super) content: Text,
    #[serde(default)]
    pub(super) tool_calls: Vec<ToolCall>,
    pub(super) tool_call_id: Option<String>,
    #[serde(default, rename = "*")]
    pub(super) rest: Members,
}

#[derive(Deserialize)]
pub(super) struct ToolCall {
    #[serde(default)]
    pub(super) id: String,
    #[serde(default)]
    pub(super) name: String,
    pub(super) arguments: Option<TextOr<RawJson>>,
    #[serde(default, rename = "*")]
    pub(super) rest: Members,
}

impl SessionFile {
    pub(super) fn is_mcphost(&self) -> bool {
        self.metadata.as_ref().is_some_and(|metadata| metadata.mcphost_version.is_some())
    }

    pub(super) fn created(&self) -> Option<Timestamp> {
        Timestamp::parse(self.created_at.as_ref()?)
    }

    pub(super) fn updated(&self) -> Option<Timestamp> {
        Timestamp::parse(self.updated_at.as_ref()?)
    }
}

impl Message {
    pub(super) fn call_ids(&self) -> VecDeque<&str> {
        self.tool_calls.iter().map(|call| call.id.as_str()).collect()
    }

    /// What is the same in every save of the message. A result's text is not: from v0.34.0 each save wraps it again.
    pub(super) fn key(&self) -> Key {
        let key = Key::new(&self.role);
        if self.role == "tool" {
            return key.with(self.tool_call_id.as_deref().unwrap_or_default());
        }
        self.tool_calls.iter().fold(key.with(&self.content), |key, call| key.with(&call.id).with(&call.name))
    }
}
