//! The shape of a session file's lines, as far as reading needs it.

use serde::Deserialize;
use serde::de::IgnoredAny;
use sessum_core::json::{Members, RawJson, Record, TextOr};
use sessum_core::model::{Block, Media, Timestamp, Usage, Usd};
use sessum_core::{Key, SessionBuilder, Text};

use crate::shared::input_count::{self, Call, Harness};
use crate::shared::members::member;

/// The first line.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Header {
    #[serde(rename = "type")]
    pub(super) kind: String,
    pub(super) id: String,
    pub(super) cwd: String,
    pub(super) version: Option<u64>,
    pub(super) timestamp: Option<Timestamp>,
    parent_session: Option<String>,
    branched_from: Option<String>,
    #[serde(default, rename = "*")]
    pub(super) rest: Members,
}

/// A line of any type. In format 1 it has neither `id` nor `parentId`.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Entry {
    #[serde(rename = "type")]
    pub(super) kind: Text,
    pub(super) id: Option<Text>,
    pub(super) parent_id: Option<Text>,
    pub(super) timestamp: Option<Timestamp>,
    pub(super) message: Option<Record<Message>>,
    pub(super) provider: Option<String>,
    pub(super) model: Option<String>,
    pub(super) model_id: Option<String>,
    pub(super) summary: Option<Text>,
    pub(super) content: Option<Content>,
    pub(super) usage: Option<Counts>,
    #[serde(default, rename = "*")]
    pub(super) rest: Members,
}

/// A message of any role.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Message {
    pub(super) role: Text,
    pub(super) timestamp: Option<Timestamp>,
    pub(super) content: Option<Content>,
    pub(super) provider: Option<String>,
    pub(super) model: Option<String>,
    pub(super) response_id: Option<String>,
    pub(super) usage: Option<Counts>,
    pub(super) stop_reason: Option<String>,
    pub(super) error_message: Option<Text>,
    pub(super) tool_call_id: Option<String>,
    pub(super) tool_name: Option<Text>,
    #[serde(default)]
    pub(super) is_error: bool,
    pub(super) details: Option<RawJson>,
    /// Of a `system` message: each part of the prompt by name, or null where one is removed.
    pub(super) sections: Option<Members>,
    /// Of a `bashExecution`.
    pub(super) command: Option<Text>,
    pub(super) output: Option<Text>,
    #[serde(default, rename = "*")]
    pub(super) rest: Members,
}

pub(super) type Content = TextOr<Vec<Record<Part>>>;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Part {
    #[serde(rename = "type")]
    pub(super) kind: String,
    pub(super) text: Option<Text>,
    text_signature: Option<Text>,
    thinking: Option<Text>,
    thinking_signature: Option<Text>,
    data: Option<Text>,
    mime_type: Option<String>,
    pub(super) id: Option<String>,
    pub(super) name: Option<String>,
    pub(super) arguments: Option<RawJson>,
    /// What is left of the arguments' stream.
    #[serde(rename = "partialJson")]
    _partial_json: Option<IgnoredAny>,
    #[serde(default, rename = "*")]
    pub(super) rest: Members,
}

/// A `usage`, whose cost is an object except in a sub-agent's total.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Counts<C = Cost> {
    input: Option<u64>,
    output: Option<u64>,
    cache_read: Option<u64>,
    cache_write: Option<u64>,
    cache_write1h: Option<u64>,
    reasoning: Option<u64>,
    pub(super) cost: Option<C>,
    #[serde(default, rename = "*")]
    rest: Members,
}

#[derive(Deserialize)]
pub(super) struct Cost {
    total: Option<Usd>,
}

impl Header {
    /// The id that ends the name of the source's file, whose path may be from any system.
    pub(super) fn parent_id(&self) -> Option<&str> {
        let name =
            self.parent_session.as_ref().or(self.branched_from.as_ref())?.rsplit(['/', '\\']).next()?;
        let stem = name.strip_suffix(".jsonl").unwrap_or(name);
        let after_time = stem.split_once("Z_").map_or(stem, |(_, id)| id);
        (!after_time.is_empty()).then_some(after_time)
    }
}

impl Entry {
    /// For an entry that is no message.
    pub(super) fn key(&self) -> Option<Key> {
        let key = Key::new(self.timestamp?).with(&self.kind);
        Some(self.usage.iter().fold(key, |key, counts| key.with(counts.total())))
    }
}

impl Message {
    /// Not the id of its entry: format 1 has none, and pi makes them up anew in each file that it upgrades.
    /// `written` is the entry's time, which the earliest forks changed.
    pub(super) fn key(&self, written: Option<Timestamp>) -> Option<Key> {
        let key = Key::new(self.timestamp.or(written)?).with(&self.role);
        // Forks that are started side by side can share a millisecond.
        Some(match &self.usage {
            Some(counts) => key.with(counts.total()).with(self.response_id.as_deref().unwrap_or_default()),
            None => {
                key.with(&*first_text(self.content.as_ref()).map(|text| text.head(128)).unwrap_or_default())
            }
        })
    }

    /// What a reply was billed.
    pub(super) fn billed(&self) -> Option<Usage> {
        let (counts, api) = (self.usage.as_ref()?, member::<String>(&self.rest, "api"));
        let call = Call {
            harness: Harness::Pi,
            provider: api.as_deref().unwrap_or_default(),
            model: self.model.as_deref().unwrap_or_default(),
            version: None,
            at: self.timestamp,
            total: member(&counts.rest, "totalTokens"),
        };
        Some(input_count::disjoint(counts.usage()?, call))
    }
}

impl<C> Counts<C> {
    /// As written, which is what keys are made from. `None` for the zeros of a failed attempt.
    pub(super) fn usage(&self) -> Option<Usage> {
        let mut usage = Usage::new(self.input, self.cache_read, self.cache_write, self.output);
        (usage.reasoning, usage.cache_write_1h) = (self.reasoning, self.cache_write1h);
        (usage.total() > 0).then_some(usage)
    }

    /// Reports counts that [`usage`](Self::usage) lacks, and keeps them.
    pub(super) fn note_unknown(&self, session: &mut SessionBuilder<'_>) {
        if session.note_unknown_usage(self.usage(), &self.rest) {
            session.keep_record(&self.rest.clone().into());
        }
    }

    fn total(&self) -> u64 {
        self.usage().map_or(0, |usage| usage.total())
    }
}

impl Counts {
    pub(super) fn cost(&self) -> Option<Usd> {
        self.usage().and(self.cost.as_ref()?.total)
    }
}

pub(super) fn parts(content: Option<&Content>) -> &[Record<Part>] {
    if let Some(TextOr::Other(parts)) = content { parts } else { &[] }
}

/// The neutral form of all but tool calls.
pub(super) fn blocks(content: Option<&Content>) -> impl Iterator<Item = Block> {
    let text = if let Some(TextOr::Text(text)) = content { Some(Block::text(text.clone())) } else { None };
    text.into_iter().chain(parts(content).iter().filter(|part| part.kind != "toolCall").map(block))
}

fn block(part: &Record<Part>) -> Block {
    match (part.kind.as_str(), &part.text, &part.data) {
        ("text", Some(text), _) => {
            let mut block = Block::text(text.clone());
            if let Block::Text(passage) = &mut block {
                passage.signature = part.text_signature.clone().filter(|signature| !signature.is_empty());
            }
            block
        }
        ("thinking", ..) => {
            Block::thinking(part.thinking.clone().unwrap_or_default(), part.thinking_signature.clone())
        }
        ("image", _, Some(data)) => Block::image(Media::from_base64(part.mime_type.clone(), data.clone())),
        _ => Block::unknown(&part.raw),
    }
}

fn first_text(content: Option<&Content>) -> Option<&Text> {
    match content? {
        TextOr::Text(text) => Some(text),
        TextOr::Other(parts) => parts.iter().find_map(|part| part.text.as_ref()),
    }
}
