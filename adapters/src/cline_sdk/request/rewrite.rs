//! The changes that each block undergoes by itself.

use serde_json::{Value, json};
use sessum_core::request::Role;

use super::context::{Message, is_result};
use super::cut::{self, Marker};
use super::limits::Generation;
use super::media::IMAGE_MOVED;
use super::reads::{ReadIndex, Rewrites, is_read_tool};
use super::{RequestLimits, Traits, text_block};
use crate::cline_sdk::js::{self, is_space, is_word, strip_prefix_in_any_case};
use crate::cline_sdk::user_input;

/// A reply with this many tags is taken for a model that writes tool calls as text, over and over.
const MARKUP_TAGS: usize = 8;

pub(super) fn apply(
    messages: &mut [Message],
    index: &ReadIndex,
    rewrites: &Rewrites,
    limits: &RequestLimits,
) -> Traits {
    let mut traits = Traits::default();
    for message in messages {
        for block in &mut message.blocks {
            if is_result(block) {
                rewrites.apply(block, index);
                cut_result(block, &index.tool_of(block), limits, &mut traits);
            } else if let Some(Value::String(text)) = block.get_mut("text") {
                if message.role != Role::Assistant {
                    *text = user_input::normalize(text);
                } else if cut::is_longer(text, limits.markup_length) && is_full_of_markup(text) {
                    cut::shorten(text, limits.markup_length, Marker::ReplyMarkup);
                } else {
                    cut::shorten(text, limits.reply_length, Marker::Reply);
                }
            } else if let Some(Value::String(file)) = block.get_mut("content") {
                cut::shorten(file, limits.file_length, Marker::Plain);
            }
        }
    }
    traits
}

fn cut_result(result: &mut Value, tool: &str, limits: &RequestLimits, traits: &mut Traits) {
    if is_cached_tool(tool)
        && let Some(preview) = preview(&result["content"], limits.result_length)
    {
        traits.long_cached_result = true;
        if limits.generation == Generation::Current {
            result["content"] = preview;
            return;
        }
    }
    let is_read = is_read_tool(tool);
    for text in cut::strings_in_result(result) {
        traits.long_read |= is_read && cut::is_longer(text, limits.result_length);
        cut::shorten(text, if is_read { limits.read_length } else { limits.result_length }, Marker::Plain);
    }
}

/// The tools whose long results Cline keeps in a cache: those of MCP servers, and two of its own.
fn is_cached_tool(tool: &str) -> bool {
    tool.contains("__") || matches!(tool, "publish_artifacts" | "ux_verifier")
}

/// A long result cut as one text, and then its images. Cline adds the address of the cached whole, which
/// is random and not stored.
fn preview(content: &Value, limit: usize) -> Option<Value> {
    fn take_images(value: &mut Value, images: &mut Vec<Value>) {
        let media_type = value["mediaType"].as_str().or(value["mimeType"].as_str());
        if value["type"] == "image" && value["data"].is_string() && media_type.is_some() {
            images.push(json!({"type": "image", "data": value["data"], "mediaType": media_type}));
            *value = IMAGE_MOVED.into();
        }
        for child in js::children(value) {
            take_images(child, images);
        }
    }

    let (mut rest, mut entries) = (content.clone(), Vec::new());
    take_images(&mut rest, &mut entries);
    let mut text = if let Value::String(text) = rest { text } else { js::stringify_indented(&rest) };
    if !cut::is_longer(&text, limit) {
        return None;
    }
    cut::shorten(&mut text, limit, Marker::Plain);
    entries.insert(0, text_block(text));
    Some(entries.into())
}

/// Counts tags such as `<tool_call>`, `</invoke>` and `<|DSML|invoke name="x">`.
fn is_full_of_markup(mut text: &str) -> bool {
    let mut tags = 0;
    while let Some((_, tag)) = text.split_once('<') {
        text = tag;
        if begins_markup(tag.trim_start_matches(is_space)) {
            let Some((_, after)) = tag.split_once('>') else { break };
            text = after;
            tags += 1;
        }
    }
    tags >= MARKUP_TAGS
}

fn begins_markup(tag: &str) -> bool {
    fn past<'t>(text: &'t str, optional: &[char]) -> &'t str {
        text.strip_prefix(optional).unwrap_or(text).trim_start_matches(is_space)
    }

    const BARS: &[char] = &['|', '\u{ff5c}'];
    let (rest, names): (_, &[_]) = match strip_prefix_in_any_case(past(tag, BARS), "DSML") {
        Some(rest) => (past(rest.trim_start_matches(is_space), BARS), &["tool_calls", "invoke"]),
        None => {
            (past(tag, &['/']), &["tool_calls", "tool_call", "function_calls", "function_call", "invoke"])
        }
    };
    names.iter().any(|name| strip_prefix_in_any_case(rest, name).is_some_and(|it| !it.starts_with(is_word)))
}
