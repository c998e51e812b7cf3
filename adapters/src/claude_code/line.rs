//! The shape of a transcript's records, as far as reading needs it.

use serde::Deserialize;
use serde::de::IgnoredAny;
use sessum_core::builder::SpanMut;
use sessum_core::dialect::anthropic::{Content, Part};
use sessum_core::json::{Leftovers, Lookups, Members, RawJson, Record, TextOr};
use sessum_core::model::{Timestamp, Usage};
use sessum_core::{Key, Name, SessionBuilder, Text};

/// The model of a message that the harness wrote itself.
pub(super) const SYNTHETIC: &str = "<synthetic>";

/// A record of any type. Members that few records have are looked up in `rest`, and kept with it.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Line {
    #[serde(rename = "type")]
    pub(super) kind: Name,
    pub(super) uuid: Option<Key>,
    pub(super) parent_uuid: Option<Key>,
    pub(super) timestamp: Option<Timestamp>,
    /// Discovery has read it.
    #[serde(rename = "sessionId")]
    _session_id: Option<IgnoredAny>,
    #[serde(default)]
    pub(super) is_sidechain: bool,
    pub(super) agent_id: Option<Name>,
    pub(super) cwd: Option<Text>,
    pub(super) git_branch: Option<Name>,
    pub(super) version: Option<Name>,
    /// These three are on every record, and say something of the session.
    pub(super) user_type: Option<RawJson>,
    pub(super) entrypoint: Option<RawJson>,
    pub(super) slug: Option<RawJson>,
    message: Option<TextOr<Box<Message>>>,
    #[serde(default)]
    pub(super) is_meta: bool,
    #[serde(default)]
    pub(super) is_compact_summary: bool,
    /// A result again, as data of any shape. It is looked into only for the few tools where it says more.
    pub(super) tool_use_result: Option<RawJson>,
    /// The prompt again.
    pub(super) plan_content: Option<IgnoredAny>,
    pub(super) attachment: Option<Box<Attachment>>,
    /// What the model was sent for the attachment.
    pub(super) rendered: Option<RawJson>,
    pub(super) data: Option<TextOr<Box<Progress>>>,
    #[serde(default, rename = "*")]
    pub(super) rest: Leftovers<Self>,
}

impl Lookups for Line {
    const NAMES: &[&str] = &[
        // Of a reply.
        "requestId",
        "costUSD",
        "isApiErrorMessage",
        // Of a prompt, a queued command or a result.
        "origin",
        "commandMode",
        "isMeta",
        "toolCallEnded",
        "toolDenialKind",
        // Of a `system` record or a queue's operation.
        "subtype",
        "content",
        "error",
        "compactMetadata",
        "logicalParentUuid",
        "operation",
        "reason",
        // Of progress or a title.
        "parentToolUseID",
        "customTitle",
        "aiTitle",
        "summary",
        "leafUuid",
    ];
}

#[derive(Deserialize)]
pub(super) struct Message {
    pub(super) id: Option<Name>,
    pub(super) model: Option<Name>,
    pub(super) content: Option<Content>,
    pub(super) stop_reason: Option<Name>,
    pub(super) usage: Option<Counts>,
    #[serde(rename = "role")]
    _role: Option<IgnoredAny>,
    #[serde(rename = "type")]
    _kind: Option<IgnoredAny>,
    #[serde(default, rename = "*")]
    pub(super) rest: Leftovers,
}

/// A `usage`, or one of its `iterations`.
#[derive(Deserialize)]
pub(super) struct Counts {
    input_tokens: Option<u64>,
    cache_read_input_tokens: Option<u64>,
    cache_creation_input_tokens: Option<u64>,
    output_tokens: Option<u64>,
    cache_creation: Option<CacheCreation>,
    output_tokens_details: Option<OutputDetails>,
    #[serde(default)]
    pub(super) iterations: Vec<Counts>,
    #[serde(rename = "type")]
    pub(super) kind: Option<Text>,
    pub(super) model: Option<String>,
    #[serde(default, rename = "*")]
    pub(super) rest: Members,
}

#[derive(Deserialize)]
struct CacheCreation {
    ephemeral_1h_input_tokens: Option<u64>,
}

#[derive(Deserialize)]
struct OutputDetails {
    thinking_tokens: Option<u64>,
}

#[derive(Deserialize)]
pub(super) struct Attachment {
    #[serde(default, rename = "type")]
    pub(super) kind: Text,
    #[serde(default, rename = "*")]
    pub(super) rest: Members,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Progress {
    #[serde(default, rename = "type")]
    pub(super) kind: Text,
    pub(super) agent_id: Option<Text>,
    message: Option<TextOr<Record<Line>>>,
}

impl Line {
    pub(super) fn key(&self) -> Option<Key> {
        self.uuid
    }

    pub(super) fn message(&self) -> Option<&Message> {
        not_text(self.message.as_ref()).map(Box::as_ref)
    }

    /// Keeps the members of its message that have no field.
    pub(super) fn keep_message<'b, 'a, K>(&self, span: SpanMut<'b, 'a, K>) -> SpanMut<'b, 'a, K> {
        match self.message() {
            Some(message) => span.native(&message.rest),
            None => span,
        }
    }

    pub(super) fn progress(&self) -> Option<&Progress> {
        not_text(self.data.as_ref()).map(Box::as_ref)
    }

    /// The record that this one follows. A compaction starts a new chain, and names the old one apart.
    pub(super) fn parent(&self) -> Option<Key> {
        self.parent_uuid.or_else(|| self.rest.read("logicalParentUuid"))
    }

    /// Makes its branch that of the spans that follow, if it names one.
    pub(super) fn report_branch(&self, session: &mut SessionBuilder<'_>) {
        if let Some(branch) = &self.git_branch {
            session.set_git_branch(Some(branch.as_str()));
        }
    }

    /// What names the model call that an `assistant` record is a part of, unless a relay uses it again.
    pub(super) fn call_key(&self) -> Option<Key> {
        let id = self.message()?.id.as_ref().filter(|id| !id.is_empty());
        id.map(Key::new).or_else(|| self.rest.read("requestId")).or(self.uuid)
    }
}

impl Message {
    /// Its blocks; none if its content is a string.
    pub(super) fn parts(&self) -> &[Record<Part>] {
        not_text(self.content.as_ref()).map_or(&[], Vec::as_slice)
    }

    pub(super) fn has_results(&self) -> bool {
        self.parts().iter().any(|part| part.kind == "tool_result")
    }

    pub(super) fn has_tool_use(&self) -> bool {
        self.parts().iter().any(|part| part.kind == "tool_use")
    }

    pub(super) fn is_synthetic(&self) -> bool {
        self.model.as_ref().is_some_and(|model| *model == SYNTHETIC)
    }
}

impl Counts {
    /// `None` if all the counts are zero, as they are in a copy of a reply that a compaction kept.
    pub(super) fn usage(&self) -> Option<Usage> {
        let mut usage = Usage::new(
            self.input_tokens,
            self.cache_read_input_tokens,
            self.cache_creation_input_tokens,
            self.output_tokens,
        );
        usage.cache_write_1h = self.cache_creation.as_ref().and_then(|cache| cache.ephemeral_1h_input_tokens);
        usage.reasoning = self.output_tokens_details.as_ref().and_then(|details| details.thinking_tokens);
        (usage.total() > 0).then_some(usage)
    }

    /// Returns whether it has counts that [`usage`](Self::usage) lacks.
    pub(super) fn note_unknown(&self, session: &mut SessionBuilder<'_>) -> bool {
        session.note_unknown_usage(self.usage(), &self.rest)
    }
}

impl Progress {
    /// The sub-agent, and the record of its own that this one wraps.
    pub(super) fn wrapped(&self) -> Option<(&Text, &Record<Line>)> {
        self.agent_id.as_ref().zip(not_text(self.message.as_ref()))
    }
}

/// Whether `version` is known, and older than `release`.
pub(super) fn is_before(version: Option<&Name>, release: [u64; 3]) -> bool {
    let Some(version) = version else { return false };
    let numbers: Vec<u64> = version.split('.').map_while(|part| part.parse().ok()).collect();
    !numbers.is_empty() && numbers[..] < release[..]
}

/// The string that `content` is, or its first text block.
pub(super) fn first_text(content: Option<&Content>) -> Option<&Text> {
    match content? {
        TextOr::Text(text) => Some(text),
        TextOr::Other(parts) => parts.iter().find_map(|part| part.text.as_ref()),
    }
}

fn not_text<T>(value: Option<&TextOr<T>>) -> Option<&T> {
    if let Some(TextOr::Other(value)) = value { Some(value) } else { None }
}
