//! From Cline's blocks to the parts of the AI SDK, which a provider's library then puts on the wire.

use serde_json::{Value, json};
use sessum_core::request::Role;

use super::context::{EMPTY_CONTENT, Message, is_result};
use super::media::{Allowance, IMAGE_MOVED, OMITTED, is_image};
use super::{RequestLimits, as_text, text_block};
use crate::cline_sdk::js;

const UNSEEN_IMAGE: &str = "[Image attached \u{2014} this model cannot view images]";

pub(super) fn messages(built: &[Message], takes_images: bool) -> Vec<Message> {
    let mut converter = Converter {
        takes_images,
        allowance: Allowance::new(&RequestLimits::default()),
        generated: Vec::new(),
    };
    let mut messages = Vec::with_capacity(built.len());
    for message in built {
        for run in message.blocks.chunk_by(|a, b| is_result(a) == is_result(b)) {
            messages.push(if is_result(&run[0]) {
                let blocks = run.iter().map(|result| converter.result(result)).collect();
                Message { role: Role::Tool, blocks, origin: None }
            } else {
                Message {
                    role: message.role,
                    blocks: converter.parts(run, message.role),
                    origin: message.origin,
                }
            });
        }
    }
    if !converter.generated.is_empty() {
        messages.push(Message { role: Role::User, blocks: converter.take_generated(), origin: None });
    }
    messages
}

struct Converter<'a> {
    takes_images: bool,
    /// Generated media join the images only here, so the budget is kept once more.
    allowance: Allowance,
    /// Media from replies, which only a user's message can carry.
    generated: Vec<&'a Value>,
}

impl<'a> Converter<'a> {
    fn parts(&mut self, blocks: &'a [Value], role: Role) -> Vec<Value> {
        let mut parts: Vec<_> = blocks.iter().filter_map(|block| self.part(block, role)).collect();
        if role == Role::User {
            parts.extend(self.take_generated());
        }
        let is_blank = |part: &Value| part["type"] == "text" && js::trim(js::text(&part["text"])).is_empty();
        if parts.iter().all(is_blank) { vec![text_block(EMPTY_CONTENT)] } else { parts }
    }

    fn part(&mut self, block: &'a Value, role: Role) -> Option<Value> {
        let text = |name: &str| well_formed(js::text(&block[name]).into());
        Some(match (js::text(&block["type"]), role) {
            ("text", _) => text_block(text("text")),
            ("thinking", _) => signed(
                json!({"type": "reasoning", "text": text("thinking")}),
                block,
                "anthropic",
                "signature",
            ),
            ("redacted_thinking", _) => json!({"type": "reasoning", "text": ""}),
            ("file", _) => {
                let (path, content) = (js::text(&block["path"]), js::text(&block["content"]));
                text_block(well_formed(
                    format!("<file_content path=\"{path}\">\n{content}\n</file_content>").into(),
                ))
            }
            ("tool_use", Role::Assistant) => {
                let mut call = tool_part("tool-call", block, "id");
                call["input"] = block["input"].clone();
                signed(call, block, "google", "thoughtSignature")
            }
            ("image" | "media", Role::Assistant) => {
                self.generated.push(block);
                let modality = block.get("media").map_or("image", |media| js::text(&media["modality"]));
                text_block(format!("[generated {modality}]"))
            }
            ("image" | "media", _) => self.attachment(block),
            _ => return None,
        })
    }

    fn take_generated(&mut self) -> Vec<Value> {
        std::mem::take(&mut self.generated).into_iter().map(|block| self.attachment(block)).collect()
    }

    /// An `image` or `media` block in a user's message.
    fn attachment(&mut self, block: &Value) -> Value {
        let Some(media) = block.get("media") else { return self.image(&block["data"], &block["mediaType"]) };
        let (source, modality) = (&media["source"], js::text(&media["modality"]));
        let is_url = source["type"] == "url";
        let data = &source[if is_url { "url" } else { "data" }];
        if !self.takes_images || source["type"] == "artifact" {
            text_block(format!("[generated {modality} unavailable to this model]"))
        } else if modality == "image" && !is_url {
            self.image(data, &media["mediaType"])
        } else if modality != "image" || self.allowance.admit_unseen() {
            json!({"type": "file", "data": js::text(data), "mediaType": js::text(&media["mediaType"])})
        } else {
            text_block(OMITTED)
        }
    }

    /// A `file` part, or the text that is sent instead.
    fn image(&mut self, data: &Value, media_type: &Value) -> Value {
        if !self.takes_images {
            return text_block(UNSEEN_IMAGE);
        }
        match self.allowance.admit(data, media_type) {
            Some((data, media_type)) => json!({"type": "file", "data": data, "mediaType": media_type}),
            None => text_block(OMITTED),
        }
    }

    fn result_image(&mut self, block: &Value) -> Value {
        let mut part = self.image(&block["data"], &block["mediaType"]);
        if let Some(data) = part.get_mut("data") {
            *data = json!({"type": "data", "data": data});
        }
        part
    }

    fn result(&mut self, block: &Value) -> Value {
        let (kind, value) = self.output(well_formed(block["content"].clone()), block["is_error"] == true);
        let mut result = tool_part("tool-result", block, "tool_use_id");
        result["output"]["type"] = kind.into();
        result["output"]["value"] = value;
        result
    }

    fn output(&mut self, content: Value, is_error: bool) -> (&'static str, Value) {
        if content.is_string() {
            return (if is_error { "error-text" } else { "text" }, content);
        }
        let entries = js::elements(&content);
        if !is_error && !entries.is_empty() && entries.iter().all(|it| is_image(it) || as_text(it).is_some())
        {
            let part = |entry| as_text(entry).map_or_else(|| self.result_image(entry), text_block);
            return ("content", entries.iter().map(part).collect());
        }
        let (mut rest, mut found) = (content.clone(), Found { is_error, any: false, images: Vec::new() });
        self.take_images(&mut rest, &mut found);
        if found.images.is_empty() {
            return (if is_error { "error-json" } else { "json" }, if found.any { rest } else { content });
        }
        found.images.insert(0, text_block(js::stringify(&rest)));
        ("content", found.images.into())
    }

    /// Moves the images out of a tool's own data, and turns `text` blocks in lists into their strings.
    /// Returns whether `value` itself was an image that was moved.
    fn take_images(&mut self, value: &mut Value, found: &mut Found) -> bool {
        if value["type"] == "image" {
            let part = if found.is_error && self.takes_images {
                text_block(OMITTED)
            } else {
                self.result_image(value)
            };
            found.any = true;
            *value = as_text(&part).unwrap_or(IMAGE_MOVED).into();
            if part["type"] == "file" {
                found.images.push(part);
                return true;
            }
        } else if let Value::Array(elements) = value {
            elements.retain_mut(|element| {
                if let Some(text) = as_text(element) {
                    *element = text.into();
                }
                !self.take_images(element, found)
            });
        } else {
            for child in js::children(value) {
                self.take_images(child, found);
            }
        }
        false
    }
}

/// The images in one result.
struct Found {
    /// A failure is sent without its images.
    is_error: bool,
    any: bool,
    images: Vec<Value>,
}

fn tool_part(kind: &str, block: &Value, id: &str) -> Value {
    let mut part = json!({"type": kind, "toolCallId": block[id]});
    if let Some(name) = block.get("name") {
        part["toolName"] = name.clone();
    }
    part
}

fn signed(mut part: Value, block: &Value, provider: &str, name: &str) -> Value {
    if block["signature"].is_string() {
        part["providerOptions"] = json!({provider: {name: block["signature"]}});
    }
    part
}

fn well_formed(mut value: Value) -> Value {
    js::make_well_formed(&mut value);
    value
}
