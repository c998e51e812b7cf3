//! The shape of a session's files. What does not fit it becomes a finding.

use serde::Deserialize;
use serde::de::DeserializeOwned;
use sessum_core::json::{Leftovers, Members, RawJson, Record, Records, Shape, TextOr};
use sessum_core::model::Timestamp;
use sessum_core::{Name, Text};

use super::ids::SubSessionId;
use super::results::Returned;

/// `ID.json`: what Cline knows about a session apart from its messages.
#[derive(Default, Deserialize)]
pub struct Manifest {
    pub(super) version: Option<u64>,
    /// The session's id.
    pub session_id: Option<String>,
    /// The client, such as `cli` or `vscode`.
    pub source: Option<String>,
    /// When the session began.
    pub started_at: Option<Timestamp>,
    /// When its process ended, or a later one noticed that it had.
    pub ended_at: Option<Timestamp>,
    /// The state of the process, not of the work.
    pub status: Option<String>,
    /// The working directory.
    pub cwd: Option<String>,
    /// An open set, with such members as `title`, `git`, `usage`, `fork` and `importedFrom`.
    #[serde(default)]
    pub metadata: Members,
    #[serde(default, rename = "*")]
    pub(super) rest: Members,
}

/// `ID.compaction.json`: the context that the latest compaction left.
#[derive(Deserialize)]
pub struct Sidecar {
    /// When it was written.
    pub updated_at: Option<Timestamp>,
    /// The summary, and the messages that were kept.
    #[serde(default)]
    pub messages: Records<Message>,
    #[serde(default, rename = "*")]
    pub(super) rest: Members,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Import {
    pub(super) tool: String,
    pub(super) source_session_id: String,
    pub(super) imported_at: Option<Timestamp>,
}

/// An envelope, or in the oldest files the bare array of messages.
pub(super) type HistoryFile<M> = Shape<Records<M>, Envelope<M>>;

/// A `*.messages.json`: the messages of one agent.
#[derive(Default, Deserialize)]
#[serde(bound = "M: DeserializeOwned")]
pub struct Envelope<M = Message> {
    pub(super) version: Option<u64>,
    pub(super) updated_at: Option<Timestamp>,
    /// Whose it is: `lead`, `subagent` or `teammate`.
    pub agent: Option<String>,
    /// Its own id: the session's, or a [`SubSessionId`].
    #[serde(rename = "sessionId")]
    pub session_id: Option<String>,
    #[serde(default)]
    pub(super) origin: Members,
    pub(super) messages: Option<Records<M>>,
    /// The latest system prompt.
    pub system_prompt: Option<Text>,
    #[serde(default, rename = "*")]
    pub(super) rest: Leftovers,
}

/// One message of a history or a sidecar.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Message {
    /// `user` or `assistant`. A tool's result is the user's.
    pub role: Name,
    /// Its id, which survives a fork.
    pub id: Option<Name>,
    /// When it was complete.
    pub ts: Option<Timestamp>,
    pub(super) content: Option<TextOr<Vec<Record<Part>>>>,
    pub(super) model_info: Option<ModelInfo>,
    /// The forerunners of `modelInfo`.
    model_id: Option<String>,
    provider_id: Option<String>,
    pub(super) metrics: Option<Metrics>,
    #[serde(default)]
    pub(super) metadata: Members,
    #[serde(default, rename = "*")]
    pub(super) rest: Leftovers,
}

#[derive(Deserialize)]
pub(super) struct ModelInfo {
    id: Option<Name>,
    provider: Option<Name>,
    #[serde(default, rename = "*")]
    pub(super) rest: Leftovers,
}

/// The usage of one call, or in a manifest that of many.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Metrics {
    pub(super) input_tokens: Option<u64>,
    pub(super) cache_read_tokens: Option<u64>,
    pub(super) cache_write_tokens: Option<u64>,
    pub(super) output_tokens: Option<u64>,
    pub(super) cost: Option<f64>,
    pub(super) total_cost: Option<f64>,
    #[serde(default, rename = "*")]
    pub(super) rest: Members,
}

/// A block of any type.
#[derive(Deserialize)]
pub(super) struct Part {
    #[serde(rename = "type")]
    pub(super) kind: Name,
    pub(super) text: Option<Text>,
    pub(super) thinking: Option<Text>,
    pub(super) signature: Option<Text>,
    /// Of a `tool_use`; a `tool_result` has the name too.
    pub(super) id: Option<String>,
    pub(super) name: Option<Name>,
    pub(super) input: Option<RawJson>,
    /// Of a `tool_result`; a `file` has content too.
    pub(super) tool_use_id: Option<String>,
    pub(super) content: Option<Returned>,
    #[serde(default)]
    pub(super) is_error: bool,
    /// Of an `image`, a `file` and a `media` block.
    pub(super) data: Option<Text>,
    #[serde(rename = "mediaType")]
    pub(super) media_type: Option<String>,
    pub(super) path: Option<String>,
    pub(super) media: Option<RawJson>,
    #[serde(default, rename = "*")]
    pub(super) rest: Leftovers,
}

impl Manifest {
    /// The session that this one was forked or restored from.
    pub(super) fn forked_from(&self) -> Option<String> {
        let forked =
            self.metadata.parse::<Members>("fork").and_then(|fork| fork.parse("forkedFromSessionId"));
        self.metadata.parse("restoredFromSessionId").or(forked)
    }

    pub(super) fn import(&self) -> Option<Import> {
        self.metadata.parse("importedFrom")
    }

    pub(super) fn is_flagged_classic(&self) -> bool {
        ["legacyTask", "migratedFromLegacyTask"].iter().any(|flag| self.metadata.parse(flag) == Some(true))
    }
}

impl<M: Default> Envelope<M> {
    pub(super) fn of(file: HistoryFile<M>) -> Option<Self> {
        match file {
            Shape::Object(envelope) => Some(envelope),
            Shape::Array(messages) => Some(Self { messages: Some(messages), ..Self::default() }),
            Shape::Text(_) | Shape::Scalar(_) => None,
        }
    }

    /// The messages that could be read, each with its source text.
    pub fn messages(&self) -> &[Record<M>] {
        self.messages.as_ref().map_or(&[], |messages| messages.as_slice())
    }

    /// Whether it says that it is a sub-agent's or a teammate's.
    pub(super) fn is_child(&self) -> bool {
        matches!(self.agent.as_deref(), Some("subagent" | "teammate"))
    }

    /// For a child, the id of its root.
    pub(super) fn root(&self) -> Option<String> {
        if !self.is_child() {
            return None;
        }
        let from_id = || Some(SubSessionId::parse(self.session_id.as_deref()?)?.root().to_owned());
        self.origin.parse("parentThreadId").or_else(from_id)
    }
}

impl Message {
    pub(super) fn parts(&self) -> &[Record<Part>] {
        if let Some(TextOr::Other(parts)) = &self.content { parts } else { &[] }
    }

    /// The content, if it is a string and not a list of blocks.
    pub(super) fn bare_text(&self) -> Option<&Text> {
        if let Some(TextOr::Text(text)) = &self.content { Some(text) } else { None }
    }

    /// Its words: the content if that is a string, and otherwise each `text` block.
    pub fn texts(&self) -> impl Iterator<Item = &Text> {
        self.bare_text().into_iter().chain(self.parts_of("text").filter_map(|part| part.text.as_ref()))
    }

    pub(super) fn parts_of(&self, kind: &str) -> impl Iterator<Item = &Record<Part>> {
        self.parts().iter().filter(move |part| part.kind == kind)
    }

    pub(super) fn has(&self, kind: &str) -> bool {
        self.parts_of(kind).next().is_some()
    }

    /// Shown to the person, and never sent to a model.
    pub(super) fn is_display_only(&self) -> bool {
        self.metadata.parse("displayOnly") == Some(true)
    }

    pub(super) fn is_reply(&self) -> bool {
        self.role == "assistant" && !self.is_display_only()
    }

    pub(super) fn is_compaction(&self) -> bool {
        self.metadata
            .parse("kind")
            .is_some_and(|kind: Text| kind == "compaction" || kind == "compaction_summary")
    }

    pub(super) fn model(&self) -> Option<&str> {
        self.model_info.as_ref().and_then(|info| info.id.as_deref()).or(self.model_id.as_deref())
    }

    pub(super) fn provider(&self) -> Option<&str> {
        let stated = self.model_info.as_ref().and_then(|info| info.provider.as_deref());
        stated.or(self.provider_id.as_deref()).filter(|provider| *provider != "unknown")
    }
}

impl Metrics {
    /// Input, cache reads, cache writes and output.
    pub(super) fn counts(&self) -> [u64; 4] {
        [self.input_tokens, self.cache_read_tokens, self.cache_write_tokens, self.output_tokens]
            .map(Option::unwrap_or_default)
    }
}

/// The [counts](Metrics::counts) of all the messages together.
pub(super) fn total_counts(messages: &[Record<Message>]) -> [u64; 4] {
    let counts = messages.iter().filter_map(|message| Some(message.metrics.as_ref()?.counts()));
    counts.fold([0; 4], |sum, more| std::array::from_fn(|kind| sum[kind].saturating_add(more[kind])))
}
