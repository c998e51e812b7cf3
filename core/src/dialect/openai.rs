//! OpenAI's chat API, with the members that LiteLLM and compatible servers add. The names in camel case that
//! JavaScript harnesses use are read too.

use serde::Deserialize;

use super::anthropic;
use super::neutral::{
    self, FromNeutral, Neutral, Role, ToolResult, any_url, data_url, joined_text, sent_text, split,
};
use super::object::{Object, serialize_fields};
use super::tokens::{Terms, Tokens, whole_input};
use crate::json::{Members, NativeMembers, RawJson, Record, TextOr};
use crate::model::{self, Block, Media, StopReason};
use crate::name::Name;
use crate::text::Text;

/// A message of any role.
#[derive(Clone, Debug, Default, Deserialize)]
#[non_exhaustive]
pub struct Message<R = Members> {
    /// `system`, `developer`, `user`, `assistant` or `tool`.
    pub role: Name,
    /// What was said, or a tool's result.
    pub content: Option<Content>,
    /// What the model said in place of an answer.
    pub refusal: Option<Text>,
    /// The model's reasoning, if there are no `thinking_blocks`.
    pub reasoning_content: Option<Text>,
    /// The same under another name.
    pub reasoning: Option<Text>,
    /// The reasoning of one of Anthropic's models, with its signatures.
    #[serde(default)]
    pub thinking_blocks: Vec<Record<anthropic::Part>>,
    /// The tools that a reply asks for.
    #[serde(default, alias = "toolCalls")]
    pub tool_calls: Vec<ToolCall>,
    /// The call that a `tool` message answers.
    #[serde(alias = "toolCallId")]
    pub tool_call_id: Option<String>,
    /// Why a reply ended, where the harness puts that here.
    pub finish_reason: Option<Name>,
    /// What a reply was billed, where the harness puts that here.
    pub usage: Option<Usage>,
    /// The other members.
    #[serde(default, rename = "*")]
    pub rest: R,
}

serialize_fields!(
    Message<R>: role, content, refusal, reasoning_content, reasoning, tool_call_id, finish_reason, usage;
    list thinking_blocks, tool_calls
);

/// A message's `content`: a string, or a list of parts.
pub type Content = TextOr<Vec<Record<Part>>>;

/// A part of any type.
#[derive(Clone, Debug, Deserialize)]
#[non_exhaustive]
pub struct Part {
    /// The words of a `text` or a `refusal`.
    #[serde(alias = "refusal")]
    pub text: Option<Text>,
    #[serde(alias = "imageUrl")]
    image_url: Option<TextOr<Image>>,
    input_audio: Option<Audio>,
    file: Option<File>,
}

#[derive(Clone, Debug, Deserialize)]
struct Image {
    url: Text,
}

#[derive(Clone, Debug, Deserialize)]
struct Audio {
    data: Text,
    format: Option<Name>,
}

#[derive(Clone, Debug, Deserialize)]
struct File {
    filename: Option<String>,
    file_id: Option<String>,
    file_data: Option<Text>,
}

/// An element of `tool_calls`.
#[derive(Clone, Debug, Deserialize)]
#[non_exhaustive]
pub struct ToolCall {
    /// What its result names it by.
    pub id: Option<String>,
    /// `function`.
    #[serde(rename = "type")]
    pub kind: Option<Name>,
    /// The tool and its arguments.
    pub function: Option<Function>,
    /// The other members.
    #[serde(default, rename = "*")]
    pub rest: Members,
}

serialize_fields!(ToolCall: id, kind as "type", function);

/// The `function` of a tool call.
#[derive(Clone, Debug, Default, Deserialize)]
#[non_exhaustive]
pub struct Function {
    /// The tool.
    #[serde(default)]
    pub name: String,
    /// JSON in a string. Some harnesses store the value itself.
    pub arguments: Option<TextOr<RawJson>>,
    /// The other members.
    #[serde(default, rename = "*")]
    pub rest: Members,
}

serialize_fields!(Function: name, arguments);

/// A `usage`. Input includes both cache counts, and output includes reasoning.
#[derive(Clone, Debug, Default, Deserialize)]
#[non_exhaustive]
pub struct Usage {
    /// All input tokens.
    pub prompt_tokens: Option<u64>,
    /// All output tokens.
    pub completion_tokens: Option<u64>,
    /// The parts of the input.
    pub prompt_tokens_details: Option<Details>,
    completion_tokens_details: Option<Details>,
    cache_read_input_tokens: Option<u64>,
    cache_creation_input_tokens: Option<u64>,
    /// The other members.
    #[serde(default, rename = "*")]
    pub rest: Members,
}

serialize_fields!(
    Usage: prompt_tokens, completion_tokens, prompt_tokens_details, completion_tokens_details,
    cache_read_input_tokens, cache_creation_input_tokens
);

/// The parts of a usage's input or output, here and in the Responses API.
#[derive(Clone, Debug, Default, Deserialize)]
#[non_exhaustive]
pub struct Details {
    /// Input that was read from the cache.
    pub cached_tokens: Option<u64>,
    /// Input that was written to it.
    pub cache_write_tokens: Option<u64>,
    /// Output that was reasoning.
    pub reasoning_tokens: Option<u64>,
    /// The other members.
    #[serde(default, rename = "*")]
    pub rest: Members,
}

serialize_fields!(Details: cached_tokens, cache_write_tokens, reasoning_tokens);

/// The neutral form of a part.
pub fn block(part: &Record<Part>) -> Block {
    if let Some(text) = &part.text {
        Block::text(text.clone())
    } else if let Some(TextOr::Text(url) | TextOr::Other(Image { url })) = &part.image_url {
        Block::image(Media::from_url(url))
    } else if let Some(audio) = &part.input_audio {
        let media_type = audio.format.as_ref().map(|format| format!("audio/{format}"));
        Block::file(Media::from_base64(media_type, audio.data.clone()))
    } else if let Some(file) = &part.file {
        let mut media = match &file.file_data {
            Some(url) if url.starts_with("data:") => Media::from_url(url),
            Some(data) => Media::from_base64(None, data.clone()),
            None => Media::default(),
        };
        media.name = file.filename.clone().or_else(|| file.file_id.clone());
        Block::file(media)
    } else {
        Block::unknown(&part.raw)
    }
}

/// The neutral form of content.
pub fn blocks(content: Option<&Content>) -> impl Iterator<Item = Block> {
    let (text, parts) = split(content);
    text.cloned().map(Block::text).into_iter().chain(parts.iter().map(block))
}

impl<R: NativeMembers> Message<R> {
    fn thinking(&self) -> Vec<Block> {
        if !self.thinking_blocks.is_empty() {
            return self.thinking_blocks.iter().map(anthropic::block).collect();
        }
        let text = self.reasoning_content.iter().chain(&self.reasoning).find(|text| !text.is_empty());
        Vec::from_iter(text.map(|text| Block::thinking(text.clone(), None)))
    }
}

impl<R: NativeMembers> neutral::Message for Message<R> {
    fn to_neutral(&self) -> Neutral {
        let mut message = Neutral::new(Role::named(&self.role, || RawJson::of(self)), self.thinking());
        let mut content = message.read(self.content.as_ref(), block, &[]);
        content.extend(self.refusal.clone().map(Block::text));
        if matches!(self.role.as_str(), "tool" | "function") {
            message.results.push(ToolResult::new(self.tool_call_id.clone().unwrap_or_default(), content));
        } else {
            message.content.extend(content);
        }
        for call in &self.tool_calls {
            let Function { name, arguments: input, rest } = call.function.clone().unwrap_or_default();
            let mut native = call.rest.clone();
            native.extend(rest);
            message.calls.push(neutral::ToolCall { id: call.id.clone(), name, input, result: None, native });
        }
        message.stop_reason = self.finish_reason.as_deref().map(StopReason::from_native);
        message.native = self.rest.members().clone();
        message
    }

    fn tokens(&self) -> Option<&dyn Tokens> {
        Some(&self.usage)
    }
}

impl FromNeutral for Message {
    fn from_neutral(message: &Neutral) -> Option<Vec<Self>> {
        let mut messages = Vec::new();
        for result in &message.results {
            let tool = Object::default().with("role", "tool").with("tool_call_id", &result.call_id);
            messages.push(tool.with("content", joined_text(&result.content)));
        }
        let own = Object::default().with("role", message.role.name()?);
        if message.role == Role::Assistant {
            messages.push(write_reply(own, message));
        } else if !message.content.is_empty() || message.results.is_empty() {
            let parts: Vec<_> = message.content.iter().filter_map(write_block).collect();
            messages.push(match &message.content[..] {
                [Block::Text(only)] => own.with("content", &only.text),
                _ => own.with("content", parts),
            });
        }
        Object::read_all(messages)
    }
}

fn write_reply(mut reply: Object, message: &Neutral) -> Object {
    let mut thoughts = Vec::new();
    for block in &message.content {
        if let Block::Thinking(passage) = block {
            thoughts.push(Block::text(passage.text.clone()));
        }
    }
    let reasoning = joined_text(&thoughts);
    if !reasoning.is_empty() {
        reply = reply.with("reasoning_content", reasoning);
    }
    let mut calls = Vec::new();
    for call in &message.calls {
        let function = Object::default().with("name", &call.name).with("arguments", call.input_text());
        calls.push(Object::of_type("function").with("id", &call.id).with("function", function));
    }
    reply.with("content", joined_text(&message.content)).with_list("tool_calls", &calls)
}

fn write_block(block: &Block) -> Option<Object> {
    if let Some(text) = sent_text(block) {
        return Some(Object::of_type("text").with("text", text));
    }
    let (kind, value) = match block {
        Block::Image(media) => ("image_url", Object::default().with("url", any_url(media)?)),
        Block::File(media) => {
            ("file", Object::default().with("filename", &media.name).with("file_data", data_url(media)?))
        }
        _ => return None,
    };
    Some(Object::of_type(kind).with(kind, value))
}

impl Details {
    pub(super) fn of_input(usage: &model::Usage) -> Option<Self> {
        usage.cache_read.or(usage.cache_write)?;
        Some(Self {
            cached_tokens: usage.cache_read,
            cache_write_tokens: usage.cache_write,
            ..Self::default()
        })
    }

    pub(super) fn of_output(usage: &model::Usage) -> Option<Self> {
        Some(Self { reasoning_tokens: Some(usage.reasoning?), ..Self::default() })
    }
}

/// The member that states a usage's total.
pub(super) fn total_tokens(usage: &model::Usage) -> Members {
    Members::from_iter([("total_tokens", RawJson::of(&usage.total()))])
}

impl Tokens for Usage {
    fn usage(&self) -> Option<model::Usage> {
        let input = self.prompt_tokens_details.as_ref();
        let mut usage = model::Usage::with_cache_in_input(
            self.prompt_tokens,
            input.and_then(|input| input.cached_tokens).or(self.cache_read_input_tokens),
            self.cache_creation_input_tokens.or(input.and_then(|input| input.cache_write_tokens)),
            self.completion_tokens,
        );
        usage.reasoning = self.completion_tokens_details.as_ref().and_then(|output| output.reasoning_tokens);
        usage.usage()
    }

    /// LiteLLM passes on Anthropic's.
    fn terms(&self) -> Terms {
        Terms::of(&self.rest)
    }

    fn rest(&self) -> Option<&Members> {
        Some(&self.rest)
    }
}

impl From<model::Usage> for Usage {
    fn from(usage: model::Usage) -> Self {
        Self {
            prompt_tokens: whole_input(&usage),
            completion_tokens: usage.output,
            prompt_tokens_details: Details::of_input(&usage),
            completion_tokens_details: Details::of_output(&usage),
            rest: total_tokens(&usage),
            ..Self::default()
        }
    }
}
