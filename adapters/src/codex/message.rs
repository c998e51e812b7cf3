//! The content of messages and results.

use sessum_core::json::{Record, TextOr};
use sessum_core::model::{Block, Media};
use sessum_core::{Key, Text};

use super::line::{Content, Part};

/// How OpenAI's encrypted tokens begin. Other providers pass the words through as they are.
const CIPHERTEXT_OPENING: &str = "gAAAA";

/// With its turn and its number, this much of each text tells a message from others.
const KEY_BYTES: usize = 256;

pub(super) fn texts(content: Option<&Content>) -> impl Iterator<Item = &Text> {
    let (whole, parts) = split(content);
    whole.into_iter().chain(parts.iter().filter_map(|part| part.text.as_ref()))
}

pub(super) fn blocks(content: Option<&Content>) -> impl Iterator<Item = Block> {
    let (whole, parts) = split(content);
    whole.into_iter().cloned().map(Block::text).chain(parts.iter().map(block))
}

pub(super) fn words_key<'t>(texts: impl IntoIterator<Item = &'t Text>) -> Key {
    texts.into_iter().fold(Key::new("words"), |key, text| key.with(&*text.head(KEY_BYTES)))
}

fn split(content: Option<&Content>) -> (Option<&Text>, &[Record<Part>]) {
    match content {
        Some(TextOr::Text(text)) => (Some(text), &[]),
        Some(TextOr::Other(parts)) => (None, parts),
        None => (None, &[]),
    }
}

fn block(part: &Record<Part>) -> Block {
    let readable = part.encrypted_content.as_ref().filter(|text| !text.starts_with(CIPHERTEXT_OPENING));
    match (part.text.as_ref().or(readable), &part.image_url, &part.audio_url) {
        (Some(text), ..) => Block::text(text.clone()),
        (None, Some(url), _) => Block::image(Media::from_url(url)),
        (None, None, Some(url)) => Block::file(Media::from_url(url)),
        (None, None, None) => Block::unknown(&part.raw),
    }
}
