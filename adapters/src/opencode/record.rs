//! The shapes of sessions, messages and parts. A file is a row's `data` with the row's ids added.

use std::path::Path;
use std::sync::Arc;

use serde::Deserialize;
use serde::de::IgnoredAny;
use sessum_core::json::{Members, RawJson};
use sessum_core::model::{Timestamp, Usage, Usd};
use sessum_core::{SessionBuilder, Text};

/// One of OpenCode's sessions, from either store.
pub(super) struct History {
    pub(super) source: Source,
    pub(super) info: Info,
    pub(super) messages: Vec<Entry>,
}

/// A message and its parts.
pub(super) struct Entry {
    pub(super) id: String,
    pub(super) source: Source,
    pub(super) message: Message,
    pub(super) parts: Vec<Part>,
}

/// A file, or a database and a rowid.
#[derive(Clone)]
pub(super) struct Source(pub(super) Arc<Path>, pub(super) u64);

#[derive(Default, Deserialize)]
pub(super) struct Info {
    #[serde(rename = "id")]
    _id: Option<IgnoredAny>,
    #[serde(rename = "parentID")]
    _parent: Option<IgnoredAny>,
    pub(super) title: Option<String>,
    pub(super) directory: Option<String>,
    /// The release that created it.
    pub(super) version: Option<String>,
    pub(super) agent: Option<String>,
    #[serde(default)]
    pub(super) time: Times,
    pub(super) revert: Option<RawJson>,
    #[serde(default, rename = "*")]
    pub(super) rest: Members,
}

/// From where an undo hides the session.
#[derive(Deserialize)]
pub(super) struct Revert {
    #[serde(rename = "messageID")]
    pub(super) message: String,
    #[serde(rename = "partID")]
    pub(super) part: Option<String>,
}

#[derive(Clone, Copy, Default, Deserialize)]
pub(super) struct Times {
    #[serde(alias = "start")]
    pub(super) created: Option<Timestamp>,
    #[serde(alias = "end")]
    pub(super) completed: Option<Timestamp>,
    pub(super) archived: Option<Timestamp>,
    /// When a tool's output was pruned from the model's context.
    pub(super) compacted: Option<Timestamp>,
}

#[derive(Default, Deserialize)]
pub(super) struct Message {
    pub(super) role: String,
    #[serde(rename = "id")]
    _id: Option<IgnoredAny>,
    #[serde(rename = "sessionID")]
    _session: Option<IgnoredAny>,
    /// The user message of the turn, which the trace stands for.
    #[serde(rename = "parentID")]
    _parent: Option<IgnoredAny>,
    #[serde(default)]
    pub(super) time: Times,
    #[serde(rename = "providerID")]
    pub(super) provider: Option<String>,
    #[serde(rename = "modelID")]
    pub(super) model: Option<String>,
    pub(super) path: Option<Folders>,
    pub(super) finish: Option<String>,
    pub(super) tokens: Option<Tokens>,
    pub(super) cost: Option<Usd>,
    pub(super) error: Option<Failure>,
    #[serde(default, rename = "*")]
    pub(super) rest: Members,
}

#[derive(Deserialize)]
pub(super) struct Folders {
    pub(super) cwd: Option<String>,
}

#[derive(Deserialize)]
pub(super) struct Failure {
    #[serde(default)]
    pub(super) name: String,
    #[serde(default)]
    pub(super) data: Members,
}

/// Signed, since OpenCode gets some by subtraction.
#[derive(Deserialize)]
pub(super) struct Tokens {
    input: Option<i64>,
    output: Option<i64>,
    reasoning: Option<i64>,
    #[serde(default)]
    cache: Cache,
    /// With the `total`.
    #[serde(default, rename = "*")]
    pub(super) rest: Members,
}

#[derive(Clone, Copy, Default, Deserialize)]
struct Cache {
    read: Option<i64>,
    write: Option<i64>,
}

/// A part of any type.
#[derive(Deserialize)]
pub(super) struct Part {
    #[serde(rename = "type")]
    pub(super) kind: String,
    #[serde(default)]
    pub(super) id: String,
    #[serde(rename = "sessionID")]
    _session: Option<IgnoredAny>,
    #[serde(rename = "messageID")]
    _message: Option<IgnoredAny>,
    pub(super) text: Option<Text>,
    /// OpenCode wrote the text.
    #[serde(default)]
    pub(super) synthetic: bool,
    /// The text is shown but not sent.
    #[serde(default)]
    pub(super) ignored: bool,
    #[serde(default)]
    pub(super) time: Times,
    pub(super) tool: Option<String>,
    #[serde(rename = "callID")]
    pub(super) call_id: Option<String>,
    pub(super) state: Option<Box<State>>,
    pub(super) reason: Option<String>,
    pub(super) tokens: Option<Tokens>,
    pub(super) cost: Option<Usd>,
    pub(super) mime: Option<String>,
    pub(super) filename: Option<String>,
    pub(super) url: Option<Text>,
    #[serde(default, rename = "*")]
    pub(super) rest: Members,
}

/// A tool call and its result.
#[derive(Default, Deserialize)]
pub(super) struct State {
    #[serde(default)]
    pub(super) status: String,
    pub(super) input: Option<RawJson>,
    pub(super) output: Option<Text>,
    pub(super) error: Option<Text>,
    #[serde(default)]
    pub(super) metadata: Members,
    #[serde(default)]
    pub(super) time: Times,
    #[serde(default)]
    pub(super) attachments: Vec<Part>,
    #[serde(default, rename = "*")]
    pub(super) rest: Members,
}

impl Source {
    pub(super) fn enter(&self, session: &mut SessionBuilder<'_>) {
        session.set_source(&self.0, self.1);
    }
}

impl History {
    pub(super) fn new(source: Source, info: Info, mut messages: Vec<Entry>) -> Self {
        sort_by_id(&mut messages, |entry| &entry.id);
        // One whose time is lost stays after the message before it.
        let mut time = None;
        let mut timed: Vec<_> = messages
            .into_iter()
            .map(|mut entry| {
                sort_by_id(&mut entry.parts, |part| &part.id);
                time = entry.message.time.created.or(time);
                (time, entry)
            })
            .collect();
        timed.sort_by_key(|&(time, _)| time);
        Self { source, info, messages: timed.into_iter().map(|(_, entry)| entry).collect() }
    }
}

impl Message {
    /// Stands in for a message that cannot be read, so that its parts are.
    pub(super) fn of_parts(parts: &[Part], created: Option<Timestamp>) -> Self {
        let is_reply = parts
            .iter()
            .any(|part| matches!(part.kind.as_str(), "step-start" | "step-finish" | "tool" | "reasoning"));
        let role = if is_reply { "assistant" } else { "user" }.to_owned();
        Self { role, time: Times { created, ..Times::default() }, ..Self::default() }
    }

    pub(super) fn agent(&self) -> Option<String> {
        self.rest.get("agent").or(self.rest.get("mode"))?.parse()
    }

    /// Whether it is a compaction's summary. A user message has an object under the same name.
    pub(super) fn is_summary(&self) -> bool {
        self.rest.get("summary").is_some_and(|summary| summary.as_str() == "true")
    }
}

impl Tokens {
    /// `output` had the reasoning in it until 1.3.16, except from Google, and one session can have both
    /// meanings. The total tells which; `apart_by_default` is for when there is none.
    pub(super) fn usage(&self, apart_by_default: bool) -> Usage {
        let counts = [self.input, self.cache.read, self.cache.write, self.output];
        let sum = counts.into_iter().flatten().fold(0, i64::saturating_add);
        let is_apart = self.total().map_or(apart_by_default, |total| total != sum);
        let added = self.reasoning.filter(|_| is_apart).unwrap_or(0);
        let count = |count: Option<i64>| count.map(|count| count.max(0).unsigned_abs());
        let output = self.output.map(|output| output.saturating_add(added));
        let mut usage =
            Usage::new(count(self.input), count(self.cache.read), count(self.cache.write), count(output));
        // Zero is also written where the provider does not say.
        usage.reasoning = count(self.reasoning).filter(|&reasoning| reasoning > 0);
        usage
    }

    pub(super) fn total(&self) -> Option<i64> {
        self.rest.get("total")?.parse()
    }
}

/// Puts things in the order in which their ids were made. An id begins with a clock of 12 hex digits that
/// wraps every 795 days, so of ids from both ends of its range the high ones came first.
pub(super) fn sort_by_id<T>(items: &mut [T], id: impl Fn(&T) -> &str) {
    items.sort_by(|a, b| id(a).cmp(id(b)));
    let clock = |item: &T| u64::from_str_radix(id(item).split_once('_')?.1.get(..12)?, 16).ok();
    let has_wrapped = |pair: &[T]| {
        clock(&pair[0]).zip(clock(&pair[1])).is_some_and(|(low, high)| high.saturating_sub(low) > 1 << 47)
    };
    if let Some(last) = items.windows(2).position(has_wrapped) {
        items.rotate_left(last + 1);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ids_are_ordered_across_the_wrap_of_their_clock() {
        let mut ids = ["prt_000000000002b", "prt_ffffffffff01a", "prt_000000000001c", "prt_ffffffffff00z"];
        sort_by_id(&mut ids, |id| id);
        assert_eq!(ids.map(|id| &id[16..]), ["z", "a", "c", "b"]);
    }

    #[test]
    fn the_total_tells_whether_the_output_has_the_reasoning() {
        for (total, apart_by_default, output) in
            [("130", true, 20), ("135", false, 25), ("null", true, 25), ("null", false, 20)]
        {
            let json =
                format!(r#"{{"total":{total},"input":100,"output":20,"reasoning":5,"cache":{{"read":10}}}}"#);
            let usage = Text::from(json).parse::<Tokens>().unwrap().usage(apart_by_default);
            assert_eq!((usage.output, usage.reasoning), (Some(output), Some(5)));
        }
    }
}
