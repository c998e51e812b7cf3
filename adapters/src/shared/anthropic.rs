//! Content in the shape of Anthropic's Messages API, which several harnesses store whatever the provider.

use std::fmt;

use compact_str::CompactString;
use serde::de::value::SeqAccessDeserializer;
use serde::de::{self, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use sessum_core::Text;
use sessum_core::json::{Members, RawJson, Record, TextOr};
use sessum_core::model::{Block, Media};

/// A message's or a result's `content`: a string, which is one text block, or a list of blocks.
pub(crate) type Content = TextOr<Vec<Record<Part>>>;

/// A block of any type.
#[derive(Clone, Deserialize)]
pub(crate) struct Part {
    #[serde(rename = "type")]
    pub(crate) kind: CompactString,
    pub(crate) text: Option<Text>,
    thinking: Option<Text>,
    signature: Option<Text>,
    source: Option<MediaSource>,
    /// Of a `tool_use`.
    pub(crate) id: Option<String>,
    pub(crate) name: Option<String>,
    pub(crate) input: Option<RawJson>,
    /// Of a `tool_result`.
    pub(crate) tool_use_id: Option<String>,
    #[serde(default, deserialize_with = "result_content")]
    pub(crate) content: Option<Content>,
    #[serde(default)]
    pub(crate) is_error: bool,
    #[serde(default, rename = "*")]
    pub(crate) rest: Members,
}

#[derive(Clone, Deserialize)]
struct MediaSource {
    #[serde(rename = "type")]
    kind: Option<String>,
    media_type: Option<String>,
    data: Option<Text>,
    url: Option<Text>,
}

/// The neutral form of any block but `tool_use` and `tool_result`, which are spans.
pub(crate) fn block(part: &Record<Part>) -> Block {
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
pub(crate) fn blocks(content: Option<&Content>) -> impl Iterator<Item = Block> {
    let (text, parts) = match content {
        Some(TextOr::Text(text)) => (Some(text), &[][..]),
        Some(TextOr::Other(parts)) => (None, parts.as_slice()),
        None => (None, &[][..]),
    };
    text.cloned().map(Block::text).into_iter().chain(parts.iter().map(block))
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
