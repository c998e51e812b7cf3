//! Which images a request has room for.

use serde_json::Value;

use super::context::{Message, is_result};
use super::locator::is_structured;
use super::{RequestLimits, text_block};
use crate::cline_sdk::js;

pub(super) const OMITTED: &str = "[media omitted: invalid or exceeds size limit]";
/// Left in a result's text by an image that is sent after it.
pub(super) const IMAGE_MOVED: &str = "[image attached]";

const TYPES: [&str; 4] = ["image/png", "image/jpeg", "image/gif", "image/webp"];

/// The room that is left for images, which get it in the order in which they come.
pub(super) struct Allowance {
    each: usize,
    left: usize,
}

pub(super) fn is_image(value: &Value) -> bool {
    value["type"] == "image" && value["data"].is_string() && value["mediaType"].is_string()
}

pub(super) fn keep_to_budget(messages: &mut [Message], limits: &RequestLimits) {
    let mut allowance = Allowance::new(limits);
    for block in messages.iter_mut().flat_map(|message| &mut message.blocks) {
        if !is_result(block) {
            allowance.admit_block(block);
            continue;
        }
        for entry in block.get_mut("content").into_iter().flat_map(js::children) {
            if is_structured(entry) { allowance.admit_nested(entry) } else { allowance.admit_block(entry) }
        }
    }
}

impl Allowance {
    pub(super) fn new(limits: &RequestLimits) -> Self {
        Self { each: limits.image_bytes, left: limits.media_bytes }
    }

    /// Takes room for an image, if it is valid and there is enough. Returns its base64 and its type.
    pub(super) fn admit(&mut self, data: &Value, media_type: &Value) -> Option<(String, &'static str)> {
        let media_type = TYPES.into_iter().find(|known| js::text(media_type).eq_ignore_ascii_case(known))?;
        let data = js::trim(js::text(data));
        let base64 =
            js::strip_prefix_in_any_case(data, &format!("data:{media_type};base64,")).unwrap_or(data);
        (is_padded_base64(base64.as_bytes()) && self.take(base64.len()))
            .then(|| (base64.to_owned(), media_type))
    }

    /// Takes room for an image at a URL, which counts as the largest that is allowed.
    pub(super) fn admit_unseen(&mut self) -> bool {
        self.take(self.each)
    }

    fn take(&mut self, bytes: usize) -> bool {
        let has_room = bytes <= self.each.min(self.left);
        if has_room {
            self.left -= bytes;
        }
        has_room
    }

    fn admit_in_place(&mut self, block: &mut Value) -> bool {
        let Some((data, media_type)) = self.admit(&block["data"], &block["mediaType"]) else { return false };
        block["data"] = data.into();
        block["mediaType"] = media_type.into();
        true
    }

    fn admit_block(&mut self, block: &mut Value) {
        if block["type"] == "image" && !self.admit_in_place(block) {
            *block = text_block(OMITTED);
        }
    }

    fn admit_nested(&mut self, value: &mut Value) {
        if value["type"] != "image" {
            for child in js::children(value) {
                self.admit_nested(child);
            }
        } else if !self.admit_in_place(value) {
            *value = OMITTED.into();
        }
    }
}

fn is_padded_base64(text: &[u8]) -> bool {
    let digits = text.strip_suffix(b"==").or(text.strip_suffix(b"=")).unwrap_or(text);
    !text.is_empty()
        && text.len().is_multiple_of(4)
        && digits.iter().all(|&digit| digit.is_ascii_alphanumeric() || digit == b'+' || digit == b'/')
}
