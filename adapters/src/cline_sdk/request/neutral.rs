//! From the AI SDK's messages to the shape that all harnesses share.

use serde_json::Value;
use sessum_core::Text;
use sessum_core::json::RawJson;
use sessum_core::model::{Block, JsonText, Media};
use sessum_core::request::{self, Role, ToolCall};

use super::context::Message;
use crate::cline_sdk::js;

pub(super) fn messages(outgoing: Vec<Message>) -> Vec<request::Message> {
    let mut messages = Vec::with_capacity(outgoing.len());
    for Message { role, blocks: parts, origin } in outgoing {
        let content = || parts.iter().filter_map(block).collect();
        match role {
            Role::Tool => messages.extend(parts.iter().map(result)),
            Role::Assistant => {
                let calls = parts.iter().filter(|part| part["type"] == "tool-call").map(call).collect();
                messages.push(request::Message::assistant(content(), calls));
            }
            _ => {
                let mut prompt = request::Message::user(content());
                prompt.origin = origin;
                messages.push(prompt);
            }
        }
    }
    messages
}

fn block(part: &Value) -> Option<Block> {
    match js::text(&part["type"]) {
        "text" => Some(Block::text(text(&part["text"])?)),
        "reasoning" => {
            let signature = &part["providerOptions"]["anthropic"]["signature"];
            Some(Block::thinking(text(&part["text"])?, text(signature)))
        }
        "file" => {
            let data = &part["data"];
            let (data, media_type) = (text(data.get("data").unwrap_or(data))?, name(part, "mediaType"));
            let is_picture = media_type.as_ref().is_some_and(|media_type| media_type.starts_with("image/"));
            // Base64 has no colon.
            let mut media = if data.head(8).contains(':') {
                Media::from_url(&data)
            } else {
                Media::from_base64(None, data)
            };
            media.media_type = media_type;
            Some(if is_picture { Block::image(media) } else { Block::file(media) })
        }
        _ => None,
    }
}

fn call(part: &Value) -> ToolCall {
    let input = Text::from(js::plain(&js::stringify(&part["input"]))).parse::<RawJson>();
    ToolCall::new(
        name(part, "toolCallId"),
        name(part, "toolName").unwrap_or_default(),
        input.as_ref().map(JsonText::from),
    )
}

/// Providers are sent a result that is JSON as its text.
fn result(part: &Value) -> request::Message {
    let (kind, value) = (js::text(&part["output"]["type"]), &part["output"]["value"]);
    let content = match kind {
        "content" => js::elements(value).iter().filter_map(block).collect(),
        _ => vec![Block::text(text(value).unwrap_or_else(|| js::plain(&js::stringify(value)).into()))],
    };
    request::Message::tool(
        name(part, "toolCallId"),
        name(part, "toolName"),
        content,
        kind.starts_with("error"),
    )
}

fn text(value: &Value) -> Option<Text> {
    value.as_str().map(|text| js::plain(text).into())
}

fn name(part: &Value, member: &str) -> Option<String> {
    part[member].as_str().map(|text| js::plain(text).into_owned())
}
