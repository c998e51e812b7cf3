//! The objects in Cline's files.

use serde::{Deserialize, Serialize};
use sessum_core::Text;
use sessum_core::json::{Members, RawJson, TextOr};
use sessum_core::model::Timestamp;

use crate::shared::members::member;

/// Declares a view of an object, with a getter for each known member. A member may have several spellings.
macro_rules! object {
    ($(#[$doc:meta])* $name:ident { $($(#[$getter_doc:meta])* $getter:ident: $kind:ty = $($spelling:literal)|+,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
        #[serde(transparent)]
        pub struct $name(Members);

        impl $name {
            $(
                $(#[$getter_doc])*
                pub fn $getter(&self) -> Option<$kind> {
                    [$($spelling),+].into_iter().find_map(|spelling| member::<Option<_>>(&self.0, spelling)?)
                }
            )*

            /// All its members, in order and as written.
            pub fn members(&self) -> &Members {
                &self.0
            }

            /// The same, for changing them.
            pub fn members_mut(&mut self) -> &mut Members {
                &mut self.0
            }
        }

        impl From<Members> for $name {
            fn from(members: Members) -> Self {
                Self(members)
            }
        }
    };
}

object! {
    /// `ID.json`: what Cline knows about a session apart from its messages.
    ///
    /// ```
    /// use sessum_adapters::cline_sdk::Manifest;
    /// use sessum_core::Text;
    /// use sessum_core::json::RawJson;
    ///
    /// let stored = r#"{"status":"running","cwd":7,"exit_code":null,"later":1.50}"#;
    /// let mut manifest: Manifest = Text::from(stored).parse().unwrap();
    /// assert_eq!((manifest.status().as_deref(), manifest.cwd()), (Some("running"), None));
    ///
    /// manifest.members_mut().set("status", RawJson::of("failed"));
    /// assert_eq!(serde_json::to_string(&manifest)?, stored.replace("running", "failed"));
    /// # Ok::<(), serde_json::Error>(())
    /// ```
    Manifest {
        /// The session's id.
        session_id: String = "session_id",
        /// The client, such as `cli` or `vscode`.
        source: String = "source",
        /// When the session began.
        started_at: Timestamp = "started_at",
        /// When its process ended, or a later one noticed that it had.
        ended_at: Timestamp = "ended_at",
        /// The state of the process, not of the work.
        status: String = "status",
        /// The provider. Prefer each message's own.
        provider: String = "provider",
        /// The model. Prefer each message's own.
        model: String = "model",
        /// The working directory.
        cwd: String = "cwd",
        /// The first prompt, perhaps in its wrapper.
        prompt: Text = "prompt",
        /// An open set, with such members as `title`, `git`, `usage`, `fork` and `importedFrom`.
        metadata: Members = "metadata",
    }
}

object! {
    /// `ID.compaction.json`: the context that the latest compaction left. Whether it applies to a history
    /// is for [`Compaction`](crate::cline_sdk::Compaction) to say.
    Sidecar {
        /// When it was written.
        updated_at: Timestamp = "updated_at",
        /// The session or conversation that it is for.
        conversation_id: String = "conversation_id",
        /// How many of the history's first messages it stands for, without the display-only ones.
        source_message_count: u64 = "source_message_count",
        /// The hash of those messages.
        source_prefix_hash: String = "source_prefix_hash",
        /// The key of the last of them.
        source_last_message_key: String = "source_last_message_key",
        /// The system prompt that takes the place of the history's.
        system_prompt: Text = "system_prompt",
    }
}

object! {
    /// One message of a history or a sidecar.
    Message {
        /// Its id, which survives a fork.
        id: String = "id",
        /// `user` or `assistant`. A tool's result is the user's.
        role: String = "role",
        /// When it was complete.
        ts: Timestamp = "ts",
        /// A reply's model: `id`, `provider` and perhaps `family`.
        model_info: Members = "modelInfo",
        /// A reply's usage. Its `inputTokens` includes `cacheReadTokens` and `cacheWriteTokens`.
        metrics: Members = "metrics",
        /// An open set, with such members as `displayOnly`, `kind` and `userRunSpan`.
        metadata: Members = "metadata",
    }
}

object! {
    /// One block of a message's content. Which members it has depends on its [`kind`](Self::kind).
    Block {
        /// Its `type`: `text`, `thinking`, `redacted_thinking`, `tool_use`, `tool_result`, `image`, `file` or `media`.
        kind: String = "type",
        /// The words of a `text` or `thinking` block.
        text: Text = "text" | "thinking",
        /// The id that pairs a `tool_use` with its `tool_result`.
        tool_use_id: String = "tool_use_id" | "id",
        /// The tool.
        name: String = "name",
        /// The arguments of a `tool_use`.
        input: RawJson = "input",
        /// What a tool returned, or the text of a `file`.
        content: RawJson = "content",
        /// Whether the tool threw or was refused. Most failures only say `"success": false` in the content.
        is_error: bool = "is_error",
    }
}

object! {
    /// A row of the [`Index`](crate::cline_sdk::Index). Its members are named as that index names them, in
    /// snake case or in camel case; the getters know both.
    IndexRow {
        /// The id of the session, sub-agent or team task.
        session_id: String = "session_id" | "sessionId",
        /// The client, such as `cli` or `vscode`.
        source: String = "source",
        /// When it began.
        started_at: Timestamp = "started_at" | "startedAt",
        /// When it ended.
        ended_at: Timestamp = "ended_at" | "endedAt",
        /// The state of the process, not of the work.
        status: String = "status",
        /// The root's provider.
        provider: String = "provider",
        /// The root's model.
        model: String = "model",
        /// The working directory.
        cwd: String = "cwd",
        /// For a child of any depth, the root.
        parent_session_id: String = "parent_session_id" | "parentSessionId",
        /// For a sub-agent, the agent that spawned it. If no row has that `agent_id`, it is the lead or a teammate.
        parent_agent_id: String = "parent_agent_id" | "parentAgentId",
        /// A child's agent.
        agent_id: String = "agent_id" | "agentId",
        /// A sub-agent's conversation.
        conversation_id: String = "conversation_id" | "conversationId",
        /// The first prompt, or a child's task.
        prompt: Text = "prompt",
    }
}

impl Sidecar {
    /// The summary, and the messages that were kept. An element that is not an object is passed over.
    pub fn messages(&self) -> Vec<Message> {
        self.0.get("messages").map(objects).unwrap_or_default()
    }
}

impl Message {
    /// Its content. A string is one `text` block, and an element that is not an object is passed over.
    pub fn blocks(&self) -> Vec<Block> {
        match member(&self.0, "content") {
            Some(TextOr::Text(text)) => {
                vec![Block([("type", RawJson::of("text")), ("text", text.to_json())].into_iter().collect())]
            }
            Some(TextOr::Other(content)) => objects(&content),
            None => Vec::new(),
        }
    }
}

impl IndexRow {
    /// The manifest's `metadata`, which the database holds as JSON text.
    pub fn metadata(&self) -> Option<Members> {
        member(&self.0, "metadata").or_else(|| member::<Text>(&self.0, "metadata_json")?.parse())
    }
}

/// The elements of `array` that are objects.
pub(super) fn objects<T: From<Members>>(array: &RawJson) -> Vec<T> {
    let elements: Vec<RawJson> = array.parse().unwrap_or_default();
    elements.iter().filter_map(RawJson::parse::<Members>).map(T::from).collect()
}
