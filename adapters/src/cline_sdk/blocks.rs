//! The neutral form of the blocks that are not spans of their own.

use serde::Deserialize;
use sessum_core::json::{RawJson, Record, Shape};
use sessum_core::model::{Block, Media};
use sessum_core::{SessionBuilder, Text};

use super::stored::{Message, Part};

/// The content of a message, without its tool calls and results.
pub(super) fn of(message: &Message) -> impl Iterator<Item = Block> {
    let bare = message.bare_text().cloned().map(Block::text);
    bare.into_iter().chain(message.parts().iter().filter(|part| !is_span(message, part)).map(block))
}

/// A call in a user's message has no model call to hang under.
pub(super) fn is_span(message: &Message, part: &Part) -> bool {
    let is_sent = || !message.is_display_only() && !message.is_compaction();
    (part.kind == "tool_result" || (part.kind == "tool_use" && message.role == "assistant")) && is_sent()
}

/// Whether the block's neutral form leaves its other members out.
pub(super) fn is_mapped(part: &Part) -> bool {
    matches!(part.kind.as_str(), "text" | "thinking" | "image" | "file" | "media")
}

pub(super) fn note_unknown(message: &Message, session: &mut SessionBuilder<'_>) {
    for part in message.parts() {
        if !is_mapped(part) && !matches!(part.kind.as_str(), "tool_use" | "tool_result" | "redacted_thinking")
        {
            session.note_unknown("block", &part.kind);
        }
    }
}

pub(super) fn block(part: &Record<Part>) -> Block {
    let known = match part.kind.as_str() {
        "text" => part.text.clone().map(|text| signed_text(text, part.signature.clone())),
        "thinking" => {
            Some(Block::thinking(part.thinking.clone().unwrap_or_default(), part.signature.clone()))
        }
        "image" => part.data.as_ref().map(|data| image(part.media_type.clone(), data)),
        "file" => match &part.content {
            Some(Shape::Text(text)) => {
                Some(Block::file(Media::from_text(part.path.clone(), Some(text.clone()))))
            }
            Some(_) => None,
            None => Some(Block::file(Media::from_text(part.path.clone(), None))),
        },
        "media" => part.media.as_ref().and_then(generated),
        _ => None,
    };
    known.unwrap_or_else(|| Block::unknown(&part.raw))
}

/// `data` is base64, or a `data:` URL.
pub(super) fn image(media_type: Option<String>, data: &Text) -> Block {
    Block::image(if data.starts_with("data:") {
        Media::from_url(data)
    } else {
        Media::from_base64(media_type, data.clone())
    })
}

/// Gemini signs text too.
fn signed_text(text: Text, signature: Option<Text>) -> Block {
    let mut block = Block::text(text);
    if let Block::Text(passage) = &mut block {
        passage.signature = signature.filter(|signature| !signature.is_empty());
    }
    block
}

/// A picture, a sound, a film or a file that the model made.
fn generated(media: &RawJson) -> Option<Block> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Generated {
        modality: Option<String>,
        media_type: Option<String>,
        name: Option<String>,
        size_bytes: Option<u64>,
        source: Source,
    }

    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Source {
        data: Option<Text>,
        url: Option<Text>,
        artifact_id: Option<String>,
    }

    let Generated { modality, media_type, name, size_bytes, source } = media.parse()?;
    let mut media = match (source.data, source.url) {
        (Some(data), _) => Media::from_base64(None, data),
        (None, Some(url)) => Media::from_url(&url),
        (None, None) => Media::from_text(Some(source.artifact_id?), None),
    };
    media.media_type = media_type.or(media.media_type.take());
    media.name = media.name.take().or(name);
    media.size = size_bytes;
    Some(if modality.as_deref() == Some("image") { Block::image(media) } else { Block::file(media) })
}
