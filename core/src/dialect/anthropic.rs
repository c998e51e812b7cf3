//! Anthropic's Messages API, whose shapes several harnesses store whatever the provider.

use std::fmt;

use serde::de::value::SeqAccessDeserializer;
use serde::de::{self, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};

use super::neutral::{self, FromNeutral, Neutral, Role, ToolCall, ToolResult, sent_text, split, web_url};
use super::object::{Object, serialize_fields};
use super::tokens::{Terms, Tokens};
use super::unused::{self, Used};
use crate::json::leftovers::HoldsMembers;
use crate::json::{Leftovers, Members, NativeMembers, RawJson, Record, TextOr};
use crate::model::{self, Block, Media};
use crate::name::Name;
use crate::text::Text;

/// Blocks that have no neutral form, besides the results of the provider's own tools.
const OPAQUE_BLOCKS: &[&str] =
    &["redacted_thinking", "server_tool_use", "mcp_tool_use", "fallback", "compaction"];

/// A message of a request, or a response.
#[derive(Clone, Debug, Default, Deserialize)]
#[non_exhaustive]
pub struct Message<R = Members> {
    /// The id of a response.
    pub id: Option<Name>,
    /// `message`, in a response.
    #[serde(default, rename = "type", deserialize_with = "name_if_any")]
    pub kind: Option<Name>,
    /// `user` or `assistant`; in some harnesses, `system`.
    #[serde(default, deserialize_with = "name_if_any")]
    pub role: Option<Name>,
    /// The model that wrote a response.
    pub model: Option<Name>,
    /// What was said.
    pub content: Option<Content>,
    /// Why a response ended.
    pub stop_reason: Option<Name>,
    /// What a response was billed.
    pub usage: Option<Usage>,
    /// The other members.
    #[serde(default, rename = "*")]
    pub rest: R,
}

serialize_fields!(Message<R>: id, kind as "type", role, model, content, stop_reason, usage);

/// A message's or a result's `content`: a string, which is one text block, or a list of blocks.
pub type Content = TextOr<Vec<Record<Part>>>;

/// A block of any type.
#[derive(Clone, Debug, Deserialize)]
#[non_exhaustive]
pub struct Part {
    /// Its type.
    #[serde(rename = "type")]
    pub kind: Name,
    /// The words of a `text`.
    pub text: Option<Text>,
    thinking: Option<Text>,
    signature: Option<Text>,
    source: Option<MediaSource>,
    /// The id of a `tool_use`.
    pub id: Option<String>,
    /// The tool of a `tool_use`.
    pub name: Option<String>,
    /// The arguments of a `tool_use`.
    pub input: Option<RawJson>,
    /// The call that a `tool_result` answers.
    pub tool_use_id: Option<String>,
    /// The content of a `tool_result`.
    #[serde(default, deserialize_with = "result_content")]
    pub content: Option<Content>,
    /// Whether a `tool_result` is an error.
    #[serde(default)]
    pub is_error: bool,
    /// The other members.
    #[serde(default, rename = "*")]
    pub rest: Members,
}

/// The members that are never among a part's `rest`.
const PART_FIELDS: &[&str] =
    &["text", "thinking", "signature", "source", "id", "name", "input", "tool_use_id", "content", "is_error"];

#[derive(Clone, Debug, Deserialize)]
struct MediaSource {
    #[serde(rename = "type")]
    kind: Option<String>,
    media_type: Option<String>,
    data: Option<Text>,
    url: Option<Text>,
}

/// A `usage`, or one of its `iterations`. Input leaves the cache out, and output includes thinking.
#[derive(Clone, Debug, Default, Deserialize)]
#[non_exhaustive]
pub struct Usage {
    input_tokens: Option<u64>,
    cache_read_input_tokens: Option<u64>,
    cache_creation_input_tokens: Option<u64>,
    output_tokens: Option<u64>,
    cache_creation: Option<CacheCreation>,
    output_tokens_details: Option<OutputDetails>,
    /// The calls that the provider made for one response. [`Tokens::usage`] does not add them.
    #[serde(default)]
    pub iterations: Vec<Usage>,
    /// The type of an iteration.
    #[serde(rename = "type")]
    pub kind: Option<Name>,
    /// The model of an iteration.
    pub model: Option<String>,
    /// The other members, among them the [`Terms`].
    #[serde(default, rename = "*")]
    pub rest: Members,
}

serialize_fields!(
    Usage: kind as "type", model, input_tokens, cache_creation_input_tokens, cache_read_input_tokens, cache_creation,
    output_tokens, output_tokens_details; list iterations
);

#[derive(Clone, Debug, Deserialize)]
struct CacheCreation {
    ephemeral_1h_input_tokens: Option<u64>,
    #[serde(default, rename = "*")]
    rest: Leftovers,
}

serialize_fields!(CacheCreation: ephemeral_1h_input_tokens);

#[derive(Clone, Debug, Deserialize)]
struct OutputDetails {
    thinking_tokens: Option<u64>,
    #[serde(default, rename = "*")]
    rest: Leftovers,
}

serialize_fields!(OutputDetails: thinking_tokens);

/// The neutral form of any block but `tool_use` and `tool_result`, which are spans.
pub fn block(part: &Record<Part>) -> Block {
    let known = match part.kind.as_str() {
        "text" => part.text.clone().map(Block::text),
        "thinking" => {
            Some(Block::thinking(part.thinking.clone().unwrap_or_default(), part.signature.clone()))
        }
        "image" => part.source.as_ref().and_then(MediaSource::media).map(Block::image),
        "document" => part.source.as_ref().and_then(MediaSource::media).map(Block::file),
        _ => None,
    };
    known.unwrap_or_else(|| Block::unknown(&part.raw))
}

/// The neutral form of content that holds no tool call or result.
pub fn blocks(content: Option<&Content>) -> impl Iterator<Item = Block> {
    let (text, parts) = split(content);
    text.cloned().map(Block::text).into_iter().chain(parts.iter().map(block))
}

/// The string that `content` is, or the words of its text blocks.
pub fn texts(content: Option<&Content>) -> impl Iterator<Item = &Text> {
    let (text, parts) = split(content);
    text.into_iter().chain(parts.iter().filter_map(|part| part.text.as_ref()))
}

impl<R: NativeMembers> Message<R> {
    /// Its blocks; none if its content is a string.
    pub fn parts(&self) -> &[Record<Part>] {
        split(self.content.as_ref()).1
    }

    /// Whether it has a block of the type `kind`.
    pub fn has(&self, kind: &str) -> bool {
        self.parts().iter().any(|part| part.kind == kind)
    }
}

impl Part {
    /// Whether it is of a type that the API has, but that has no neutral form.
    pub fn is_opaque(&self) -> bool {
        OPAQUE_BLOCKS.contains(&self.kind.as_str()) || self.kind.ends_with("_tool_result")
    }

    /// What its [`block`] holds of it.
    pub(super) fn used(&self) -> Option<Used> {
        Some(match (self.kind.as_str(), &self.source) {
            ("text", _) if self.text.is_some() => &["type", "text"],
            ("thinking", _) => &["type", "thinking", "signature"],
            ("image" | "document", Some(source)) => match (&source.data, &source.url) {
                (Some(_), _) if source.kind.as_deref() == Some("text") => {
                    &["type", "source.type", "source.data"]
                }
                (Some(_), _) => &["type", "source.type", "source.data", "source.media_type"],
                (None, Some(_)) => &["type", "source.type", "source.url"],
                (None, None) => return None,
            },
            _ => return None,
        })
    }

    /// The members of a call or a result that are not `used`, among them any that are fields for other types.
    fn native(&self, raw: &RawJson, used: Used) -> Members {
        let mut native = self.rest.clone();
        let has_field = |name: &Text| PART_FIELDS.iter().any(|field| name == field);
        native.extend(unused::members("", raw, used).into_iter().filter(|(name, _)| has_field(name)));
        native
    }
}

impl MediaSource {
    fn media(&self) -> Option<Media> {
        match (&self.data, &self.url) {
            (Some(text), _) if self.kind.as_deref() == Some("text") => {
                Some(Media::from_text(None, Some(text.clone())))
            }
            (Some(data), _) => Some(Media::from_base64(self.media_type.clone(), data.clone())),
            (None, url) => url.as_ref().map(Media::from_url),
        }
    }
}

impl<R: NativeMembers> neutral::Message for Message<R> {
    fn to_neutral(&self) -> Neutral {
        let role = Role::named(self.role.as_deref().unwrap_or_default(), || RawJson::of(self));
        let (text, parts) = split(self.content.as_ref());
        let mut message = Neutral::new(role, text.cloned().map(Block::text));
        message.native = self.rest.members().clone();
        for (index, part) in parts.iter().enumerate() {
            match part.kind.as_str() {
                "tool_use" if message.role == Role::Assistant => {
                    let name = part.name.clone().unwrap_or_default();
                    let call = ToolCall::new(part.id.clone(), name, part.input.clone());
                    let native = part.native(&part.raw, &["id", "name", "input"]);
                    message.calls.push(ToolCall { native, ..call });
                }
                "tool_result" => {
                    let content = message.read(part.content.as_ref(), block, &[]);
                    let result = ToolResult::new(part.tool_use_id.clone().unwrap_or_default(), content);
                    let mut native = part.native(&part.raw, &["tool_use_id", "content", "is_error"]);
                    native.extend(unused::of_parts("content", part.content.as_ref(), Part::used));
                    message.results.push(ToolResult { is_error: Some(part.is_error), native, ..result });
                }
                _ => {
                    let block = block(part);
                    if !part.is_opaque() {
                        message.check(&block, &part.raw, &[]);
                    }
                    message.content.push(block);
                    message.native.extend(unused::of_part("content", index, &part.raw, part.used()));
                }
            }
        }
        if message.role != Role::Assistant {
            let of_a_reply = Object::default().with("id", &self.id).with("model", &self.model);
            message.native.extend(Members::from(of_a_reply.with("usage", &self.usage)));
        } else if let Some(usage) = &self.usage
            // One iteration only repeats the counts.
            && usage.iterations.len() > 1
        {
            message.native.push("iterations", RawJson::of(&usage.iterations));
        }
        message.stop("stop_reason", self.stop_reason.as_deref());
        Neutral { response_id: self.id.clone(), model: self.model.clone(), ..message }
    }

    fn tokens(&self) -> Option<&dyn Tokens> {
        Some(&self.usage)
    }
}

impl FromNeutral for Message {
    fn from_neutral(message: &Neutral) -> Option<Vec<Self>> {
        let mut parts = Vec::new();
        for result in &message.results {
            let content: Vec<_> = result.content.iter().filter_map(write_block).collect();
            let part = Object::of_type("tool_result").with("tool_use_id", &result.call_id);
            parts.push(part.with("content", content).with_flag("is_error", result.is_error == Some(true)));
        }
        parts.extend(message.content.iter().filter_map(write_block));
        for call in &message.calls {
            let part = Object::of_type("tool_use").with("id", &call.id).with("name", &call.name);
            parts.push(part.with("input", call.input_object()));
        }
        Object::read_all(vec![Object::default().with("role", message.role.name()?).with("content", parts)])
    }
}

fn write_block(block: &Block) -> Option<Object> {
    if let Some(text) = sent_text(block) {
        return Some(Object::of_type("text").with("text", text));
    }
    let (kind, media) = match block {
        Block::Thinking(passage) => {
            let part = Object::of_type("thinking").with("thinking", &passage.text);
            return Some(part.with("signature", &passage.signature));
        }
        Block::Image(media) => ("image", media),
        Block::File(media) => ("document", media),
        _ => return None,
    };
    let source = match &media.data {
        Some(data) => Object::of_type("base64").with("media_type", &media.media_type).with("data", data),
        None => Object::of_type("url").with("url", web_url(media)?),
    };
    Some(Object::of_type(kind).with("source", source))
}

impl Tokens for Usage {
    fn usage(&self) -> Option<model::Usage> {
        let mut usage = model::Usage::new(
            self.input_tokens,
            self.cache_read_input_tokens,
            self.cache_creation_input_tokens,
            self.output_tokens,
        );
        usage.cache_write_1h = self.cache_creation.as_ref().and_then(|cache| cache.ephemeral_1h_input_tokens);
        usage.reasoning = self.output_tokens_details.as_ref().and_then(|details| details.thinking_tokens);
        usage.usage()
    }

    fn terms(&self) -> Terms {
        Terms::of(&self.rest)
    }

    fn rest(&self) -> Option<&Members> {
        Some(&self.rest)
    }

    fn inner_rest(&self) -> Members {
        let mut rest = Members::default();
        if let Some(cache) = &self.cache_creation {
            rest = unused::prefixed("cache_creation.", cache.rest.members());
            // It is all the writes that are not for an hour.
            rest.remove("cache_creation.ephemeral_5m_input_tokens");
        }
        if let Some(details) = &self.output_tokens_details {
            rest.extend(unused::prefixed("output_tokens_details.", details.rest.members()));
        }
        rest
    }
}

impl From<model::Usage> for Usage {
    fn from(usage: model::Usage) -> Self {
        let cache_creation = usage.cache_write_1h.map(|for_an_hour| {
            let shorter = usage.cache_write.unwrap_or(0).saturating_sub(for_an_hour);
            let rest = Members::from_iter([("ephemeral_5m_input_tokens", RawJson::of(&shorter))]);
            CacheCreation { ephemeral_1h_input_tokens: Some(for_an_hour), rest: rest.into() }
        });
        let thinking = |count| OutputDetails { thinking_tokens: Some(count), rest: Leftovers::default() };
        Self {
            input_tokens: usage.fresh_input,
            cache_read_input_tokens: usage.cache_read,
            cache_creation_input_tokens: usage.cache_write,
            output_tokens: usage.output,
            cache_creation,
            output_tokens_details: usage.reasoning.map(thinking),
            ..Self::default()
        }
    }
}

/// A harness that tells the role by other means loses nothing if this is no string.
fn name_if_any<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Name>, D::Error> {
    Ok(match TextOr::<IgnoredAny>::deserialize(deserializer)? {
        TextOr::Text(name) => Some(Name::from(&*name.as_str())),
        TextOr::Other(_) => None,
    })
}

/// The result of a tool that the provider runs itself may be one block that is not in a list.
fn result_content<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Content>, D::Error> {
    Ok(Some(match TextOr::<OneOrMore>::deserialize(deserializer)? {
        TextOr::Text(text) => TextOr::Text(text),
        TextOr::Other(parts) => TextOr::Other(parts.0),
    }))
}

struct OneOrMore(Vec<Record<Part>>);

impl<'de> Deserialize<'de> for OneOrMore {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Self(Vec::new()))
    }
}

impl<'de> Visitor<'de> for OneOrMore {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a string or blocks")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, parts: A) -> Result<Self, A::Error> {
        Vec::deserialize(SeqAccessDeserializer::new(parts)).map(Self)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut part: A) -> Result<Self, A::Error> {
        let members = std::iter::from_fn(|| part.next_entry::<String, RawJson>().transpose());
        let part = RawJson::from(members.collect::<Result<Members, _>>()?).parse();
        part.map(|part| Self(vec![part])).ok_or_else(|| de::Error::invalid_type(de::Unexpected::Map, &self))
    }
}
