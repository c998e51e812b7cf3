//! The content of messages and results, and which of it a person typed.

use serde::Deserialize;
use sessum_core::json::{Record, TextOr};
use sessum_core::model::{Block, Media};
use sessum_core::{Key, Text};

use super::line::{Content, Item, Part};
use super::thread::Author;
use crate::shared::members::member;

/// How the texts begin that Codex itself sends in the `user` role.
const HARNESS_OPENINGS: &[&str] = &[
    "<environment_context>",
    "<user_instructions>",
    "# AGENTS.md instructions",
    "<turn_aborted>",
    "<subagent_notification>",
    "<user_shell_command>",
    "<user_action>",
    "<skill>",
    "<hook_prompt",
];

/// How the texts begin that stand around an image, or in the place of one.
const IMAGE_WRAPPERS: &[&str] =
    &["<image>", "<image name=", "</image>", "Codex could not read the local image"];

/// Editors put what is open and selected before this line.
const REQUEST_HEADING: &str = "## My request for Codex:";

/// How OpenAI's encrypted tokens begin. Other providers pass the words through as they are.
const CIPHERTEXT_OPENING: &str = "gAAAA";

/// With its turn and its number, this much of each text tells a message from others.
const KEY_BYTES: usize = 256;

#[derive(Default, Deserialize)]
struct Provenance {
    /// One for each part.
    #[serde(default)]
    content_item_kinds: Vec<String>,
}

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

/// What a `user` message shows of its author, and its blocks, with the wrappers of typed words as context.
pub(super) fn user_message(item: &Item) -> (Author, Vec<Block>) {
    let provenance: Option<Provenance> = member(&item.rest, "internal_chat_message_metadata_passthrough");
    let kinds = provenance.unwrap_or_default().content_item_kinds;
    let content = item.content.as_ref();
    let is_tagged = |text: &Text| begins_with_any(text, HARNESS_OPENINGS);
    let author = if kinds.iter().any(|kind| kind == "user.text" || kind == "user.image") {
        Author::Typed
    } else if texts(content).next().is_some() && texts(content).all(is_tagged) {
        return (Author::Tagged, blocks(content).collect());
    } else {
        Author::Untagged
    };

    let mut all = Vec::new();
    for (place, block) in blocks(content).enumerate() {
        let is_added = |text| match kinds.get(place).filter(|_| author == Author::Typed) {
            Some(kind) => !kind.starts_with("user."),
            None => is_tagged(text),
        };
        match block.as_text() {
            Some(text) if is_added(text) || begins_with_any(text, IMAGE_WRAPPERS) => {
                all.push(Block::context(text.clone()));
            }
            Some(text) => match request_start(text) {
                Some(start) => {
                    all.extend([Block::context(text.slice(..start)), Block::text(text.slice(start..).trim())])
                }
                None => all.push(block),
            },
            None => all.push(block),
        }
    }
    (author, all)
}

/// Where the typed words begin, if an editor put its context before them.
fn request_start(text: &Text) -> Option<usize> {
    let whole = text.as_str();
    let begins_line = |&(at, _): &(usize, &str)| at == 0 || whole[..at].ends_with('\n');
    whole.rmatch_indices(REQUEST_HEADING).find(begins_line).map(|(at, heading)| at + heading.len())
}

fn begins_with_any(text: &Text, openings: &[&str]) -> bool {
    let head = text.head(64);
    openings.iter().any(|opening| head.trim_start().starts_with(opening))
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
