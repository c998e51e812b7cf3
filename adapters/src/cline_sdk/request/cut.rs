//! Taking the middle out of a long text, and finding the texts that it may be done to.

use serde_json::Value;

use super::locator::is_structured;
use super::media::is_image;
use crate::cline_sdk::js;

/// What stands in place of the middle.
#[derive(Clone, Copy)]
pub(super) enum Marker {
    Plain,
    Budget,
    Reply,
    ReplyBudget,
    ReplyMarkup,
}

impl Marker {
    fn spell(self, removed: usize) -> String {
        let (what, why) = match self {
            Self::Plain => ("truncated", ""),
            Self::Budget => ("truncated", " to fit provider request budget"),
            Self::Reply => ("assistant text truncated: omitted", ""),
            Self::ReplyBudget => ("assistant text truncated: omitted", " to fit provider request budget"),
            Self::ReplyMarkup => ("assistant text truncated: omitted", " due to repeated tool-call markup"),
        };
        format!("\n\n...[{what} {removed} chars{why}]...\n\n")
    }
}

pub(super) fn is_longer(text: &str, limit: usize) -> bool {
    // No unit takes less than a byte.
    text.len() > limit && js::length(text) > limit
}

/// Cuts the text to `limit` UTF-16 units, or to the marker alone if that is longer. As in Cline, the number
/// in the marker is an estimate, and the cut can split a surrogate pair.
pub(super) fn shorten(text: &mut String, limit: usize, marker: Marker) {
    if is_longer(text, limit) {
        let length = js::length(text);
        let kept_beside = |marker: &str| limit.saturating_sub(marker.len()) / 2;
        let marker = marker.spell(length - 2 * kept_beside(&marker.spell(length - limit)));
        let kept = kept_beside(&marker);
        *text = js::slice(text, 0..kept) + &marker + &js::slice(text, length - kept..length);
    }
}

/// The last cut that a bisection finds to be within `bytes`; nothing if it finds none.
pub(super) fn to_bytes(text: &str, bytes: usize, marker: Marker) -> String {
    let (mut low, mut end, mut fitting) = (0, js::length(text) + 1, String::new());
    while low < end {
        let (middle, mut cut) = ((low + end - 1) / 2, text.to_owned());
        shorten(&mut cut, middle, marker);
        if js::byte_length(&cut) <= bytes {
            fitting = cut;
            low = middle + 1;
        } else {
            end = middle;
        }
    }
    fitting
}

/// Every string in a value, in order, except those of images.
pub(super) fn strings_in(value: &mut Value) -> Vec<&mut String> {
    let (mut strings, mut waiting) = (Vec::new(), vec![value]);
    while let Some(value) = waiting.pop() {
        match value {
            Value::String(text) => strings.push(text),
            _ if is_image(value) => {}
            _ => waiting.extend(js::children(value).into_iter().rev()),
        }
    }
    strings
}

/// The strings of a `tool_result` block that limits apply to. A bare string in a list is not among them.
pub(super) fn strings_in_result(result: &mut Value) -> Vec<&mut String> {
    fn of_entry(entry: &mut Value) -> Vec<&mut String> {
        let holder = match js::text(&entry["type"]) {
            "text" => "text",
            "file" => "content",
            _ if is_structured(entry) => return strings_in(entry),
            _ => return Vec::new(),
        };
        if let Some(Value::String(text)) = entry.get_mut(holder) { vec![text] } else { Vec::new() }
    }

    match result.get_mut("content") {
        Some(Value::String(text)) => vec![text],
        Some(Value::Array(entries)) => entries.iter_mut().flat_map(of_entry).collect(),
        _ => Vec::new(),
    }
}
