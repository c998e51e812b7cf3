//! From the bytes of an answer to its lines.

use serde::Deserialize;
use serde::de::DeserializeOwned;
use sessum_core::Text;
use sessum_core::json::{RawJson, Record};

use super::reply::{Common, Kind};

/// All that a plugin said to one request, without the `end`. Each line is blank or has a [`type_of`].
pub(super) struct Answer(Vec<u8>);

pub(super) struct Line {
    /// Its `type`.
    pub(super) name: String,
    pub(super) raw: RawJson,
    pub(super) common: Common,
    /// `None` if the type is unknown, or else with `faults` if the line lacks what its type needs.
    pub(super) kind: Option<Kind>,
    pub(super) faults: Vec<String>,
}

#[derive(Deserialize)]
struct Tag {
    #[serde(rename = "type")]
    name: String,
}

/// The `type` of a line that is a JSON object.
pub(super) fn type_of(line: &[u8]) -> Option<String> {
    tagged(line).map(|record| record.value.name)
}

fn tagged(line: &[u8]) -> Option<Record<Tag>> {
    Text::from(String::from_utf8_lossy(line)).parse()
}

impl Answer {
    pub(super) fn new(bytes: Vec<u8>) -> Self {
        Self(bytes)
    }

    pub(super) fn lines(&self) -> impl Iterator<Item = Line> {
        self.0.split(|&byte| byte == b'\n').filter_map(tagged).map(|it| Line::new(it.value.name, it.raw))
    }
}

impl Line {
    fn new(name: String, raw: RawJson) -> Self {
        let mut line = Self { name, raw, common: Common::default(), kind: None, faults: Vec::new() };
        line.kind = match line.name.as_str() {
            "plugin" => line.part().map(Kind::Plugin),
            "session" => line.part().map(Kind::Session),
            "header" => line.part().map(Kind::Header),
            "prompt" => line.part().map(Kind::Prompt),
            "llm" => line.part().map(Kind::Llm),
            "message" => line.part().map(Kind::Message),
            "total" => line.part().map(Kind::Total),
            "tool_call" => line.part().map(Kind::ToolCall),
            "tool_result" => line.part().map(Kind::ToolResult),
            "event" => line.part().map(Kind::Event),
            "subagent" => line.part().map(Kind::Subagent),
            "keep" => line.part().map(Kind::Keep),
            "repeats" => line.part().map(Kind::Repeats),
            "finding" => line.part().map(Kind::Finding),
            "end" => line.part().map(Kind::End),
            // A later version may give the common members of its own types other shapes.
            _ => return Self { common: line.raw.parse().unwrap_or_default(), ..line },
        };
        line.common = line.part().unwrap_or_default();
        line
    }

    fn part<T: DeserializeOwned>(&mut self) -> Option<T> {
        self.raw.parse_noting(&mut self.faults)
    }
}
