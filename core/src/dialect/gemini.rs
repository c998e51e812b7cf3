//! Google's Gemini API.

use serde::{Deserialize, Serialize};

use super::neutral::{
    self, FromNeutral, Neutral, Role, ToolCall, ToolResult, joined_text, sent_text, web_url,
};
use super::object::{Object, serialize_fields};
use super::tokens::{Tokens, sum, whole_input};
use super::unused::{self, Used};
use crate::json::{Members, NativeMembers, RawJson, Record, Shape, TextOr};
use crate::model::{self, Block, Media};
use crate::name::Name;
use crate::text::Text;

/// Parts that are kept as they are.
const OPAQUE_PARTS: &[&str] = &["executableCode", "codeExecutionResult", "thoughtSignature"];

/// What a result holds of its part.
const USED_OF_RESULT: Used =
    &["functionResponse.id", "functionResponse.name", "functionResponse.response", "functionResponse.parts"];

/// A message, which the API calls a `Content`.
#[derive(Clone, Debug, Default, Deserialize)]
#[non_exhaustive]
pub struct Message<R = Members> {
    /// `model`, or `user`, which is the default.
    pub role: Option<Name>,
    /// What was said.
    pub parts: Option<Content>,
    /// The other members.
    #[serde(default, rename = "*")]
    pub rest: R,
}

serialize_fields!(Message<R>: role, parts);

/// A string, or parts.
pub type Content = TextOr<Parts>;

/// A list of strings and parts. One part alone is read as a list of it.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "WrittenParts")]
pub struct Parts(pub Vec<TextOr<Record<Part>>>);

type WrittenParts = Shape<Vec<TextOr<Record<Part>>>, Record<Part>>;

/// A part of any kind.
#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Part {
    /// Its words.
    pub text: Option<Text>,
    /// Whether they are reasoning.
    #[serde(default)]
    pub thought: bool,
    /// The provider's proof of the reasoning that led to this part.
    pub thought_signature: Option<Text>,
    /// A tool call, as written; see [`tool_call`](Self::tool_call).
    pub function_call: Option<RawJson>,
    /// A tool's result.
    pub function_response: Option<FunctionResponse>,
    inline_data: Option<Data>,
    file_data: Option<Data>,
}

#[derive(Default, Deserialize)]
struct FunctionCall {
    id: Option<String>,
    #[serde(default)]
    name: String,
    args: Option<RawJson>,
    #[serde(default, rename = "*")]
    rest: Members,
}

/// A tool's result.
#[derive(Clone, Debug, Deserialize)]
#[non_exhaustive]
pub struct FunctionResponse {
    /// The id of its call, if that has one.
    pub id: Option<String>,
    name: Option<RawJson>,
    response: Option<Record<Response>>,
    /// Media that goes with the response.
    pub parts: Option<Content>,
}

#[derive(Clone, Debug, Deserialize)]
struct Response {
    output: Option<TextOr<RawJson>>,
    error: Option<TextOr<RawJson>>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Data {
    mime_type: Option<String>,
    data: Option<Text>,
    file_uri: Option<String>,
}

/// A `usageMetadata`. The prompt includes the cache but not what the provider's tools added, and the candidates
/// leave the thoughts out. A harness that puts other providers' counts here includes those; the total then tells.
#[derive(Clone, Debug, Default, Deserialize)]
#[non_exhaustive]
pub struct Usage {
    /// The prompt.
    #[serde(rename = "promptTokenCount")]
    pub prompt: Option<u64>,
    /// The part of it that was read from the cache.
    #[serde(rename = "cachedContentTokenCount")]
    pub cached: Option<u64>,
    /// What the provider's own tools added to the input.
    #[serde(rename = "toolUsePromptTokenCount")]
    pub tool_use: Option<u64>,
    /// The reply.
    #[serde(rename = "candidatesTokenCount")]
    pub candidates: Option<u64>,
    /// The reasoning.
    #[serde(rename = "thoughtsTokenCount")]
    pub thoughts: Option<u64>,
    /// All input and output.
    #[serde(rename = "totalTokenCount")]
    pub total: Option<u64>,
    /// The other members.
    #[serde(default, rename = "*")]
    pub rest: Members,
}

serialize_fields!(
    Usage: prompt as "promptTokenCount", cached as "cachedContentTokenCount", tool_use as "toolUsePromptTokenCount",
    candidates as "candidatesTokenCount", thoughts as "thoughtsTokenCount", total as "totalTokenCount"
);

/// The neutral form of a part; `None` for a tool call or a result, which are spans.
pub fn block(part: &Record<Part>) -> Option<Block> {
    if part.function_call.is_some() || part.function_response.is_some() {
        return None;
    }
    Some(match (&part.text, part.inline_data.as_ref().or(part.file_data.as_ref())) {
        (Some(text), _) if part.thought => Block::thinking(text.clone(), part.thought_signature.clone()),
        (Some(text), _) => Block::text(text.clone()),
        (None, Some(data)) => data.block(),
        (None, None) => Block::unknown(&part.raw),
    })
}

/// The neutral form of all but tool calls and results.
pub fn blocks(content: Option<&Content>) -> impl Iterator<Item = Block> {
    pieces(content).filter_map(|piece| match piece {
        Piece::Text(text) => Some(Block::text(text.clone())),
        Piece::Part(part) => block(part),
    })
}

/// The strings, and the words of the parts.
pub fn texts(content: Option<&Content>) -> impl Iterator<Item = &Text> {
    pieces(content).filter_map(|piece| match piece {
        Piece::Text(text) => Some(text),
        Piece::Part(part) => part.text.as_ref(),
    })
}

/// The tools' results.
pub fn responses(content: Option<&Content>) -> impl Iterator<Item = &FunctionResponse> {
    pieces(content).filter_map(|piece| match piece {
        Piece::Text(_) => None,
        Piece::Part(part) => part.function_response.as_ref(),
    })
}

enum Piece<'c> {
    Text(&'c Text),
    Part(&'c Record<Part>),
}

fn pieces(content: Option<&Content>) -> impl Iterator<Item = Piece<'_>> {
    let (whole, list) = match content {
        Some(TextOr::Text(text)) => (Some(Piece::Text(text)), &[][..]),
        Some(TextOr::Other(list)) => (None, list.0.as_slice()),
        None => (None, &[][..]),
    };
    whole.into_iter().chain(list.iter().map(|piece| match piece {
        TextOr::Text(text) => Piece::Text(text),
        TextOr::Other(part) => Piece::Part(part),
    }))
}

impl TryFrom<WrittenParts> for Parts {
    type Error = &'static str;

    fn try_from(written: WrittenParts) -> Result<Self, Self::Error> {
        match written {
            Shape::Array(parts) => Ok(Self(parts)),
            Shape::Object(part) => Ok(Self(vec![TextOr::Other(part)])),
            Shape::Text(_) | Shape::Scalar(_) => Err("expected a part or a list of them"),
        }
    }
}

impl Data {
    fn block(&self) -> Block {
        let mut media = Media::from_text(self.file_uri.clone(), None);
        media.media_type = self.mime_type.clone();
        media.data = self.data.clone();
        let is_image = self.mime_type.as_ref().is_some_and(|mime_type| mime_type.starts_with("image/"));
        if is_image { Block::image(media) } else { Block::file(media) }
    }
}

impl Part {
    /// The call that it is. One without an id goes by its tool's name, as its result does.
    pub fn tool_call(&self) -> Option<ToolCall> {
        let FunctionCall { id, name, args, rest: mut native } = self.function_call.as_ref()?.parse()?;
        if let Some(signature) = &self.thought_signature {
            native.push("thoughtSignature", signature.to_json());
        }
        Some(ToolCall { native, ..ToolCall::new(id.or_else(|| Some(name.clone())), name, args) })
    }

    /// What the block that a message makes of it holds.
    fn used(&self) -> Option<Used> {
        if self.function_call.is_some() || self.function_response.is_some() {
            return None;
        }
        Some(if self.text.is_some() {
            &["text", "thought", "thoughtSignature"]
        } else if self.inline_data.is_some() {
            &["inlineData.mimeType", "inlineData.data", "inlineData.fileUri"]
        } else if self.file_data.is_some() {
            &["fileData.mimeType", "fileData.data", "fileData.fileUri"]
        } else {
            return None;
        })
    }
}

impl FunctionResponse {
    /// Its error or else its output, if that is a string.
    pub fn text(&self) -> Option<&Text> {
        let response = self.response.as_ref()?;
        match response.error.as_ref().or(response.output.as_ref())? {
            TextOr::Text(text) => Some(text),
            TextOr::Other(_) => None,
        }
    }

    /// Its [`text`](Self::text) or else the whole response as JSON, and then its media.
    pub fn blocks(&self) -> impl Iterator<Item = Block> {
        self.said().into_iter().chain(blocks(self.parts.as_ref()))
    }

    fn said(&self) -> Option<Block> {
        let whole = || self.response.as_ref().map(|response| Block::text(response.raw.to_compact()));
        self.text().cloned().map(Block::text).or_else(whole)
    }

    /// `part` is the source text of the part that holds it.
    fn add_to(&self, message: &mut Neutral, part: &RawJson) {
        let name: Option<String> = self.name.as_ref().and_then(RawJson::parse);
        let call_id = self.id.clone().or_else(|| name.clone()).unwrap_or_default();
        let is_error = self.response.as_ref().is_some_and(|response| response.error.is_some());
        let mut result =
            ToolResult { name, is_error: Some(is_error), ..ToolResult::new(call_id, self.said()) };
        if let (Some(response), Some(_)) = (&self.response, self.text()) {
            result.native = unused::members("", &response.raw, &[if is_error { "error" } else { "output" }]);
        }
        result.native.extend(unused::members("", part, USED_OF_RESULT));
        for (index, piece) in pieces(self.parts.as_ref()).enumerate() {
            result.content.push(piece.block(message));
            result.native.extend(piece.unused(index));
        }
        message.results.push(result);
    }
}

impl Piece<'_> {
    /// Its block, [checked](Neutral::check) by `message`. A call or a result is an unknown one.
    fn block(&self, message: &mut Neutral) -> Block {
        let part = match self {
            Self::Text(text) => return Block::text((*text).clone()),
            Self::Part(part) => part,
        };
        let mut block = block(part).unwrap_or_else(|| Block::unknown(&part.raw));
        if let Block::Text(passage) = &mut block {
            passage.signature = part.thought_signature.clone();
        }
        message.check(&block, &part.raw, OPAQUE_PARTS);
        block
    }

    /// What its [`block`](Self::block) leaves out.
    fn unused(&self, index: usize) -> Members {
        match self {
            Self::Text(_) => Members::default(),
            Self::Part(part) => unused::of_part("parts", index, &part.raw, part.used()),
        }
    }
}

impl<R: NativeMembers> neutral::Message for Message<R> {
    fn to_neutral(&self) -> Neutral {
        let role = Role::named(self.role.as_deref().unwrap_or("user"), || RawJson::of(self));
        let mut message = Neutral::new(role, []);
        message.native = self.rest.members().clone();
        for (index, piece) in pieces(self.parts.as_ref()).enumerate() {
            if let Piece::Part(part) = piece {
                if let Some(response) = &part.function_response {
                    response.add_to(&mut message, &part.raw);
                    continue;
                }
                if message.role == Role::Assistant
                    && let Some(mut call) = part.tool_call()
                {
                    call.native.extend(unused::members("", &part.raw, &["functionCall", "thoughtSignature"]));
                    message.calls.push(call);
                    continue;
                }
            }
            let block = piece.block(&mut message);
            message.content.push(block);
            message.native.extend(piece.unused(index));
        }
        message
    }
}

impl FromNeutral for Message {
    /// The API has no role for instructions, so they are the user's.
    fn from_neutral(message: &Neutral) -> Option<Vec<Self>> {
        let role = if message.role.name()? == "assistant" { "model" } else { "user" };
        let mut parts = Vec::new();
        for result in &message.results {
            let member = if result.is_error == Some(true) { "error" } else { "output" };
            let media: Vec<_> = result.content.iter().filter_map(write_media).collect();
            let response = Object::default()
                .with("id", &result.call_id)
                .with("name", &result.name)
                .with("response", Object::default().with(member, joined_text(&result.content)))
                .with_list("parts", &media);
            parts.push(Object::default().with("functionResponse", response));
        }
        parts.extend(message.content.iter().filter_map(write_block));
        for call in &message.calls {
            let function = Object::default().with("id", &call.id).with("name", &call.name);
            parts.push(Object::default().with("functionCall", function.with("args", call.input_object())));
        }
        Object::read_all(vec![Object::default().with("role", role).with("parts", parts)])
    }
}

fn write_block(block: &Block) -> Option<Object> {
    let part = Object::default();
    match block {
        Block::Thinking(passage) => Some(
            part.with("text", &passage.text)
                .with("thought", true)
                .with("thoughtSignature", &passage.signature),
        ),
        Block::Text(passage) => {
            part.with("text", sent_text(block)).with("thoughtSignature", &passage.signature).unless_empty()
        }
        _ => write_media(block).or_else(|| part.with("text", sent_text(block)).unless_empty()),
    }
}

fn write_media(block: &Block) -> Option<Object> {
    let (Block::Image(media) | Block::File(media)) = block else { return None };
    let data = Object::default().with("mimeType", &media.media_type);
    Some(match &media.data {
        Some(bytes) => Object::default().with("inlineData", data.with("data", bytes)),
        None => Object::default().with("fileData", data.with("fileUri", web_url(media)?)),
    })
}

impl Tokens for Usage {
    fn usage(&self) -> Option<model::Usage> {
        let input = sum([self.prompt, self.tool_use]);
        let has_thoughts_inside = self.total.is_some() && self.total == sum([input, self.candidates]);
        let output =
            if has_thoughts_inside { self.candidates } else { sum([self.candidates, self.thoughts]) };
        let mut usage = model::Usage::with_cache_in_input(input, self.cached, None, output);
        usage.reasoning = self.thoughts;
        usage.usage()
    }

    fn rest(&self) -> Option<&Members> {
        Some(&self.rest)
    }
}

impl From<model::Usage> for Usage {
    /// Writes to the cache have no count of their own, and become fresh input.
    fn from(usage: model::Usage) -> Self {
        Self {
            prompt: whole_input(&usage),
            cached: usage.cache_read,
            candidates: usage.output.map(|output| output.saturating_sub(usage.reasoning.unwrap_or(0))),
            thoughts: usage.reasoning,
            total: sum([whole_input(&usage), usage.output]),
            ..Self::default()
        }
    }
}
