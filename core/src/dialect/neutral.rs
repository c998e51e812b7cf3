//! A message in the form that all dialects share.

use super::tokens::Tokens;
use crate::json::{Members, RawJson, Record, TextOr};
use crate::model::{Block, Media, StopReason};
use crate::name::Name;
use crate::text::Text;

/// A message of any dialect.
pub trait Message {
    /// What it holds. This copies no text.
    fn to_neutral(&self) -> Neutral;

    /// The tokens that it states itself, as a provider's response does.
    fn tokens(&self) -> Option<&dyn Tokens> {
        None
    }
}

/// A dialect's message that can be made of a neutral one.
pub trait FromNeutral: Sized {
    /// The messages that say the same: several, where the dialect has one for each result or call.
    ///
    /// Only the role, the content, the calls and the results are written. A `context` block becomes text. Unknown
    /// blocks are left out, and so is what the API has no place for. `None` if the role is unknown, or if a tool's
    /// input is nested too deeply to be read back.
    fn from_neutral(message: &Neutral) -> Option<Vec<Self>>;
}

/// What a message holds, whatever its dialect.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Neutral {
    /// Who speaks.
    pub role: Role,
    /// All but tool calls and results.
    pub content: Vec<Block>,
    /// The tools that a reply asks for.
    pub calls: Vec<ToolCall>,
    /// The results of earlier calls.
    pub results: Vec<ToolResult>,
    /// The provider's id for a reply.
    pub response_id: Option<Name>,
    /// The model that wrote a reply.
    pub model: Option<Name>,
    /// Why a reply ended.
    pub stop_reason: Option<StopReason>,
    /// The types of the blocks that the dialect does not know. The blocks themselves are kept as `unknown` ones.
    pub unknown_types: Vec<Name>,
    /// The members that have no field.
    pub native: Members,
}

/// Who speaks in a message.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Role {
    /// The harness, with instructions.
    System,
    /// The person or a parent agent, and also tools with their results.
    User,
    /// The model.
    Assistant,
    /// A role or a type of item that is not known.
    Unknown {
        /// The role or the type.
        name: Name,
        /// The whole message.
        message: RawJson,
    },
}

/// A tool that a reply asks for.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct ToolCall {
    /// What its result names it by.
    pub id: Option<String>,
    /// The tool.
    pub name: String,
    /// The arguments. A string as a rule holds them as JSON.
    pub input: Option<TextOr<RawJson>>,
    /// The result, for a tool that the provider ran itself. It is not written.
    pub result: Option<ToolResult>,
    /// The members that have no field.
    pub native: Members,
}

/// What a tool gave.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct ToolResult {
    /// The id of its call.
    pub call_id: String,
    /// The tool, which Gemini must be told again.
    pub name: Option<String>,
    /// The result.
    pub content: Vec<Block>,
    /// Whether the tool failed. `None` in a dialect that does not say.
    pub is_error: Option<bool>,
    /// The members that have no field.
    pub native: Members,
}

impl Neutral {
    /// A message with no calls and no results.
    pub fn new(role: Role, content: impl IntoIterator<Item = Block>) -> Self {
        Self {
            role,
            content: content.into_iter().collect(),
            calls: Vec::new(),
            results: Vec::new(),
            response_id: None,
            model: None,
            stop_reason: None,
            unknown_types: Vec::new(),
            native: Members::default(),
        }
    }

    /// Sets the stop reason from the member `name`, which is also kept if the model cannot say the same.
    pub(super) fn stop(&mut self, name: &str, reason: Option<&str>) {
        let Some(reason) = reason else { return };
        self.stop_reason = Some(StopReason::from_native(reason));
        if self.role != Role::Assistant || self.stop_reason == Some(StopReason::Other) {
            self.native.push(name, RawJson::of(reason));
        }
    }

    /// Notes the type of `part` if `block`, which was made of it, is unknown and that type is not `expected`.
    pub(super) fn check(&mut self, block: &Block, part: &RawJson, expected: &[&str]) {
        if !matches!(block, Block::Unknown(_)) {
            return;
        }
        let members: Members = part.parse().unwrap_or_default();
        // Gemini's parts have no type, but one member that tells it.
        let first_member = || members.iter().next().map(|(name, _)| Name::from(&*name.as_str()));
        let kind = members.parse("type").or_else(first_member).unwrap_or_default();
        if !expected.contains(&kind.as_str()) {
            self.unknown_types.push(kind);
        }
    }

    /// The blocks of `content`, each [checked](Self::check).
    pub(super) fn read<P>(
        &mut self,
        content: Option<&TextOr<Vec<Record<P>>>>,
        block: fn(&Record<P>) -> Block,
        expected: &[&str],
    ) -> Vec<Block> {
        let (text, parts) = split(content);
        let mut blocks = Vec::from_iter(text.cloned().map(Block::text));
        for part in parts {
            let block = block(part);
            self.check(&block, &part.raw, expected);
            blocks.push(block);
        }
        blocks
    }
}

impl Role {
    /// By the names that the providers use. `message` is asked for only if `name` is none of them.
    pub(super) fn named(name: &str, message: impl FnOnce() -> RawJson) -> Self {
        match name {
            "system" | "developer" => Self::System,
            "user" | "tool" | "function" => Self::User,
            "assistant" | "model" => Self::Assistant,
            _ => Self::Unknown { name: name.into(), message: message() },
        }
    }

    /// Its name in an API that calls the model `assistant`.
    pub(super) fn name(&self) -> Option<&'static str> {
        match self {
            Self::System => Some("system"),
            Self::User => Some("user"),
            Self::Assistant => Some("assistant"),
            Self::Unknown { .. } => None,
        }
    }
}

impl ToolCall {
    /// A call of the tool `name`.
    pub fn new(id: Option<String>, name: impl Into<String>, input: Option<RawJson>) -> Self {
        Self { id, name: name.into(), input: input.map(TextOr::Other), ..Self::default() }
    }

    /// The arguments as JSON in a string.
    pub(super) fn input_text(&self) -> Text {
        match &self.input {
            Some(TextOr::Text(text)) => text.clone(),
            Some(TextOr::Other(value)) => value.to_compact().into(),
            None => "{}".into(),
        }
    }

    /// The arguments as an object. Anything else becomes the member `input` of one.
    pub(super) fn input_object(&self) -> RawJson {
        let text = self.input_text();
        match text.parse::<RawJson>().unwrap_or_else(|| text.to_json()) {
            object if object.as_str().starts_with('{') => object,
            other => Members::from_iter([("input", other)]).into(),
        }
    }
}

impl ToolResult {
    /// The result of the call `call_id`.
    pub fn new(call_id: impl Into<String>, content: impl IntoIterator<Item = Block>) -> Self {
        Self { call_id: call_id.into(), content: content.into_iter().collect(), ..Self::default() }
    }
}

impl Message for Neutral {
    fn to_neutral(&self) -> Neutral {
        self.clone()
    }
}

impl<M: Message> Message for Record<M> {
    fn to_neutral(&self) -> Neutral {
        self.value.to_neutral()
    }

    fn tokens(&self) -> Option<&dyn Tokens> {
        self.value.tokens()
    }
}

/// Content as the string that it is, or as its parts.
pub(super) fn split<P>(content: Option<&TextOr<Vec<P>>>) -> (Option<&Text>, &[P]) {
    match content {
        Some(TextOr::Text(text)) => (Some(text), &[]),
        Some(TextOr::Other(parts)) => (None, parts),
        None => (None, &[]),
    }
}

/// What is sent as text of a block: words, context, or a file that was attached as text. Never empty.
pub(super) fn sent_text(block: &Block) -> Option<&Text> {
    let text = match block {
        Block::Text(passage) | Block::Context(passage) => &passage.text,
        Block::File(media) => media.text.as_ref()?,
        _ => return None,
    };
    if text.is_empty() { None } else { Some(text) }
}

/// The [`sent_text`] of all blocks, one a line.
pub(super) fn joined_text(blocks: &[Block]) -> String {
    blocks.iter().filter_map(sent_text).map(Text::as_str).collect::<Vec<_>>().join("\n")
}

/// The name of `media`, if a provider could fetch it.
pub(super) fn web_url(media: &Media) -> Option<&str> {
    media.name.as_deref().filter(|name| name.starts_with("https://") || name.starts_with("http://"))
}

/// The bytes of `media` as a `data:` URL.
pub(super) fn data_url(media: &Media) -> Option<String> {
    let media_type = media.media_type.as_deref().unwrap_or("application/octet-stream");
    Some(format!("data:{media_type};base64,{}", media.data.as_ref()?))
}

/// A [`data_url`], or else a [`web_url`].
pub(super) fn any_url(media: &Media) -> Option<String> {
    data_url(media).or_else(|| web_url(media).map(str::to_owned))
}
