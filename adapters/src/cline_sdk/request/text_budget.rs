//! Shortening a request whose text as a whole is too large.

use std::cmp::Reverse;

use serde_json::Value;
use sessum_core::request::Role;

use super::RequestLimits;
use super::context::{Message, is_result};
use super::cut::{self, Marker};
use super::limits::Generation;
use crate::cline_sdk::js;

/// How a kind of text gives way: no further than `floor` bytes, unless very many texts share the budget.
#[derive(Clone, Copy)]
struct Yield {
    floor: usize,
    marker: Marker,
}

const REPLY: Yield = Yield { floor: 40_000, marker: Marker::ReplyBudget };
const TOOL: Yield = Yield { floor: 2_000, marker: Marker::Budget };

/// Shortens results and replies, the largest first, and then the inputs of tools. Returns whether the
/// request was over the budget.
pub(super) fn keep_to(messages: &mut [Message], limits: &RequestLimits) -> bool {
    let (mut texts, mut inputs, mut total) = (Vec::<(&mut String, Yield)>::new(), Vec::new(), 0);
    for Message { role, blocks, .. } in messages {
        for block in blocks {
            if is_result(block) {
                texts.extend(cut::strings_in_result(block).into_iter().map(|text| (text, TOOL)));
            } else if block["type"] == "tool_use" {
                inputs.extend(
                    block.get_mut("input").into_iter().flat_map(cut::strings_in).map(|text| (text, TOOL)),
                );
            } else if *role == Role::Assistant && block["type"] == "text" {
                if let Some(Value::String(text)) = block.get_mut("text") {
                    texts.push((text, REPLY));
                }
            } else {
                let fixed = ["text", "thinking", "content"].into_iter().find_map(|name| block[name].as_str());
                total += fixed.map_or(0, js::byte_length);
            }
        }
    }
    total += texts.iter().chain(&inputs).map(|(text, _)| js::byte_length(text)).sum::<usize>();
    if total <= limits.text_bytes {
        return false;
    }

    let is_current = limits.generation == Generation::Current;
    let share =
        if is_current { limits.text_bytes / (2 * (texts.len() + inputs.len()).max(1)) } else { usize::MAX };
    texts.sort_by_cached_key(|(text, _)| Reverse(js::byte_length(text)));
    inputs.sort_by_cached_key(|(text, _)| Reverse(js::byte_length(text)));
    for (text, Yield { floor, marker }) in texts.into_iter().chain(inputs) {
        let bytes = js::byte_length(text);
        let target = bytes.saturating_sub(total.saturating_sub(limits.text_bytes)).max(floor.min(share));
        if target < bytes {
            *text = cut::to_bytes(text, target, marker);
            total -= bytes - js::byte_length(text);
        }
    }
    true
}
