//! Reads of files that were read again, and the batches in which Cline replaces them.

use rustc_hash::{FxHashMap, FxHashSet};
use serde_json::Value;

use super::context::is_result;
use super::cut::{self, Marker};
use super::locator::{Locator, as_entries, is_structured, json_text};
use super::{RequestLimits, text_block};
use crate::cline_sdk::js;

const OUTDATED: &str = "[outdated - see the latest file content]";
const IMAGE_READ: &str = "Successfully read image";

type Keys = FxHashSet<String>;

/// Who read what in one context. Reads go by the id of their call.
#[derive(Default)]
pub(super) struct ReadIndex {
    /// The tool of each call, in lower case.
    tools: FxHashMap<String, String>,
    asked: FxHashMap<String, Vec<Locator>>,
    reads: Vec<Read>,
    last_by_key: FxHashMap<String, String>,
    /// The last read of all of each path; `None` if that was an attachment.
    owners: FxHashMap<String, Option<String>>,
}

struct Read {
    id: String,
    content: Value,
    /// What the content itself names.
    locators: Vec<Locator>,
}

/// For each read, the keys that the process has decided to replace.
#[derive(Debug, Default)]
pub(super) struct Rewrites(FxHashMap<String, Keys>);

pub(super) fn is_read_tool(name: &str) -> bool {
    matches!(name, "read" | "read_files")
}

impl ReadIndex {
    pub(super) fn add(&mut self, block: &Value) {
        if block["type"] == "file" {
            self.owners.insert(js::text(&block["path"]).to_owned(), None);
        } else if block["type"] == "tool_use" {
            let (id, tool) = (js::text(&block["id"]), js::text(&block["name"]).to_lowercase());
            let asked = if is_read_tool(&tool) { Locator::of_input(&block["input"]) } else { Vec::new() };
            if !asked.is_empty() {
                self.asked.insert(id.to_owned(), asked);
            }
            self.tools.insert(id.to_owned(), tool);
        } else if let Some(read) = self.as_read(block) {
            for locator in self.locators(&read).to_vec() {
                if locator.key == locator.path {
                    self.owners.insert(locator.path, Some(read.id.clone()));
                }
                self.last_by_key.insert(locator.key, read.id.clone());
            }
            self.reads.push(read);
        }
    }

    /// The tool that a result is from, in lower case.
    pub(super) fn tool_of(&self, result: &Value) -> String {
        let called = self.tools.get(js::text(&result["tool_use_id"])).cloned();
        called.unwrap_or_else(|| js::text(&result["name"]).to_lowercase())
    }

    fn as_read(&self, block: &Value) -> Option<Read> {
        let is_read = is_result(block) && block["is_error"] != true && is_read_tool(&self.tool_of(block));
        is_read.then(|| Read {
            id: js::text(&block["tool_use_id"]).to_owned(),
            content: block["content"].clone(),
            locators: Locator::of_content(&block["content"]),
        })
    }

    /// What the content names, or else what was asked for.
    fn locators<'a>(&'a self, read: &'a Read) -> &'a [Locator] {
        match self.asked.get(&read.id) {
            Some(asked) if read.locators.is_empty() => asked,
            _ => &read.locators,
        }
    }

    /// A whole file outdates a range of it even if the range was read later.
    fn outdated<'a>(&'a self, read: &'a Read) -> impl Iterator<Item = &'a Locator> {
        self.locators(read).iter().filter(|locator| {
            self.owners.get(&locator.path).is_some_and(|owner| owner.as_ref() != Some(&read.id))
                || self.last_by_key.get(&locator.key) != Some(&read.id)
        })
    }
}

impl Rewrites {
    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Forgets what is no longer outdated or no longer in the context, and takes on the rest of what is
    /// outdated once that is worth it.
    pub(super) fn update(&mut self, index: &ReadIndex, limits: &RequestLimits) {
        let mut earlier = std::mem::take(&mut self.0);
        let (mut batch, mut bytes) = (Vec::new(), 0);
        for read in &index.reads {
            let mut waiting: Keys = index.outdated(read).map(|locator| locator.key.clone()).collect();
            if let Some(mut decided) = earlier.remove(&read.id).or_else(|| self.0.remove(&read.id)) {
                decided.retain(|key| waiting.remove(key));
                if !decided.is_empty() {
                    self.0.insert(read.id.clone(), decided);
                }
            }
            if !waiting.is_empty() {
                if bytes < limits.outdated_batch_bytes {
                    bytes += reclaimable_bytes(read, &waiting, limits.read_length);
                }
                batch.push((&read.id, waiting));
            }
        }
        if bytes >= limits.outdated_batch_bytes {
            for (id, keys) in batch {
                self.0.entry(id.clone()).or_default().extend(keys);
            }
        }
    }

    /// Replaces what has been decided on in a result.
    pub(super) fn apply(&self, result: &mut Value, index: &ReadIndex) {
        let Some(decided) = self.0.get(js::text(&result["tool_use_id"])) else { return };
        let Some(read) = index.as_read(result) else { return };
        let (keys, paths): (Keys, Keys) =
            (index.outdated(&read).filter(|locator| decided.contains(&locator.key)))
                .map(|locator| (locator.key.clone(), locator.path.clone()))
                .unzip();
        if keys.is_empty() {
            return;
        }
        let mut images = paired_images(&read.content, &keys);
        if let Some(Value::String(text)) = result.get_mut("content") {
            *text = replaced_text(text, &keys);
        }
        for entry in result.get_mut("content").into_iter().flat_map(js::children) {
            if entry["type"] == "text" {
                entry["text"] = replaced_text(js::text(&entry["text"]), &keys).into();
            } else if entry["type"] == "file" && paths.contains(js::text(&entry["path"])) {
                entry["content"] = OUTDATED.into();
            } else if entry["type"] == "image" && images > 0 {
                *entry = text_block(OUTDATED);
                images -= 1;
            } else if is_structured(entry) {
                replace_entry(entry, &keys);
            }
        }
    }
}

fn is_among(entry: &Value, keys: &Keys) -> bool {
    Locator::of_entry(entry).is_some_and(|locator| keys.contains(&locator.key))
}

fn replace_entry(entry: &mut Value, keys: &Keys) {
    if is_among(entry, keys) {
        let holder = ["result", "content"].into_iter().find(|name| entry[name].is_string());
        entry[holder.unwrap_or("result")] = OUTDATED.into();
    }
}

fn replaced_text(text: &str, keys: &Keys) -> String {
    let Some(mut parsed) = js::parse(text) else { return OUTDATED.into() };
    match &mut parsed {
        Value::Array(entries) => {
            for entry in entries {
                replace_entry(entry, keys);
            }
        }
        entry => replace_entry(entry, keys),
    }
    js::stringify(&parsed)
}

/// How many of a result's `image` entries belong to entries of its JSON text that have these keys.
fn paired_images(content: &Value, keys: &Keys) -> usize {
    let is_paired = |entry: &&Value| {
        (entry["result"] == IMAGE_READ || entry["content"] == IMAGE_READ) && is_among(entry, keys)
    };
    let parsed = js::elements(content).iter().filter_map(|entry| js::parse(json_text(entry, content)?));
    parsed.map(|parsed| as_entries(&parsed).iter().filter(is_paired).count()).sum()
}

/// The bytes that these keys of a read take up in a request.
fn reclaimable_bytes(read: &Read, keys: &Keys, limit: usize) -> usize {
    let shortened = |mut value: Value| {
        for text in cut::strings_in(&mut value) {
            cut::shorten(text, limit, Marker::Plain);
        }
        value
    };
    let text_bytes = |text: &str| js::byte_length(js::text(&shortened(text.into())));
    let entry_bytes = |entry: &Value| {
        if is_among(entry, keys) { js::byte_length(&js::stringify(&shortened(entry.clone()))) } else { 0 }
    };
    let is_all_outdated = read.locators.iter().all(|locator| keys.contains(&locator.key));
    let mut images = paired_images(&read.content, keys);
    let bytes = |entry: &Value| match json_text(entry, &read.content).map(|text| (text, js::parse(text))) {
        Some((_, Some(parsed))) => as_entries(&parsed).iter().map(entry_bytes).sum(),
        Some((text, None)) if is_all_outdated => text_bytes(text),
        None if is_structured(entry) => entry_bytes(entry),
        None if entry["type"] == "file" && keys.contains(js::text(&entry["path"])) => {
            text_bytes(js::text(&entry["content"]))
        }
        None if entry["type"] == "image" && images > 0 => {
            images -= 1;
            js::byte_length(js::text(&entry["data"]))
        }
        _ => 0,
    };
    as_entries(&read.content).iter().map(bytes).sum()
}
