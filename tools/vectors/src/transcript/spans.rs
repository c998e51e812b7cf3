//! An adapter for the spans of tapes, so that they reach the walker through the real builder.

use std::collections::HashMap;

use anyhow::Context;
use serde_json::Value;
use sessum_core::builder::SpanRef;
use sessum_core::discovery::{Candidate, FileHead};
use sessum_core::files::Files;
use sessum_core::json::RawJson;
use sessum_core::model::{Block, Category, Llm, Media, Origin, Outcome, Purpose, Session, Timestamp, Tool};
use sessum_core::{Adapter, Key, Reader, SessionBuilder};
use sessum_formats::tapes::{HARNESS_TAGS, strip_sections};

use super::{list, text};

/// How long after its call a tool's result arrives.
pub(super) const TOOL_MILLIS: i64 = 250;

/// The session that `spans` make. It has no spans if they hold no conversation.
pub(super) fn session(spans: &Value) -> anyhow::Result<Session> {
    let files = Files::in_memory([("/case/spans.json", serde_json::json!({"spans": spans}).to_string())]);
    let reader = Reader::new().adapters([&Tapes as &dyn Adapter]).files(files);
    let (mut sessions, _) = reader.discover(["/case"]).context("cannot read the case")?.collect();
    Ok(sessions.pop().unwrap_or_default())
}

struct Tapes;

impl Adapter for Tapes {
    fn harness(&self) -> &str {
        "tapes"
    }

    fn description(&self) -> &str {
        "the spans of a vector"
    }

    fn scan_file(&self, file: &FileHead<'_>) -> Option<Candidate> {
        Some(Candidate::new("case", Key::new("case"), file.path()))
    }

    fn read(&self, candidate: &Candidate, session: &mut SessionBuilder<'_>) {
        let document: Value = session.document(candidate.path()).unwrap_or_default();
        let mut trace = Trace { session, asked: HashMap::new(), last_call: None };
        list(&document["spans"]).iter().for_each(|span| trace.add(span));
    }
}

struct Trace<'b, 'a> {
    session: &'b mut SessionBuilder<'a>,
    /// The tool calls without a result, by their ids.
    asked: HashMap<String, SpanRef<Tool>>,
    /// The call of the last tool span. The vectors have no links, so it starts any sub-agent that follows.
    last_call: Option<SpanRef<Tool>>,
}

impl Trace<'_, '_> {
    fn add(&mut self, span: &Value) {
        let time = Timestamp::parse(text(&span["started_at"]));
        let thread = Some(text(&span["thread_id"])).filter(|id| !id.is_empty()).map(|id| {
            let run = self.session.subagent(id).name(Some(id));
            match self.last_call.filter(|_| span["kind"] == "agent") {
                Some(call) => run.started_by(call).handle(),
                None => run.handle(),
            }
        });
        self.session.enter(thread);
        match (text(&span["kind"]), text(&span["call_kind"])) {
            ("llm", "main" | "") => {
                self.results(&span["input"], time);
                let origin = if thread.is_some() { Origin::Agent } else { Origin::Person };
                self.session.prompt(origin).at(time).content(list(&span["input"]).iter().filter_map(typed));
                self.reply(&span["output"], time);
            }
            ("llm", _) => {
                let content = list(&span["output"]).iter().filter_map(block);
                self.session.llm().purpose(Purpose::Other).at(time).content(content);
            }
            ("tool", _) => {
                self.last_call = self.asked.get(text(&span["span_id"])).copied();
                self.results(&span["output"], time);
            }
            ("event", _) => {
                self.session.prompt(Origin::Harness).content(list(&span["input"]).iter().filter_map(block));
            }
            _ => {}
        }
    }

    fn reply(&mut self, blocks: &Value, time: Option<Timestamp>) {
        let reply = self.session.llm().at(time).content(list(blocks).iter().filter_map(block)).handle();
        for call in
            list(blocks).iter().filter(|it| ["tool_use", "server_tool_use"].contains(&text(&it["type"])))
        {
            let tool = self.call(reply, text(&call["tool_name"]), text(&call["tool_use_id"]));
            self.session.edit(tool).input(call.get("tool_input").map(RawJson::of).as_ref());
            self.asked.insert(text(&call["tool_use_id"]).to_owned(), tool);
        }
        self.results(blocks, time);
    }

    fn call(&mut self, reply: SpanRef<Llm>, name: &str, id: &str) -> SpanRef<Tool> {
        self.session.tool_call(reply, name, Category::Other, Some(id.to_owned())).handle()
    }

    fn results(&mut self, blocks: &Value, time: Option<Timestamp>) {
        for result in list(blocks).iter().filter(|it| text(&it["type"]).ends_with("tool_result")) {
            let Some(id) = result["tool_result_id"].as_str() else { continue };
            // A vector may leave the call out. Our model has none without, so a silent one stands in.
            let tool = self.asked.remove(id).unwrap_or_else(|| {
                let silent = self.session.llm().purpose(Purpose::Other).handle();
                self.call(silent, "", id)
            });
            let failed = result["is_error"] == true || text(&result["content"]["type"]).ends_with("_error");
            let output = match (text(&result["tool_output"]), result.get("content")) {
                ("", Some(content)) => content.to_string(),
                (output, _) => output.to_owned(),
            };
            self.session
                .edit(tool)
                .outcome(if failed { Outcome::Error } else { Outcome::Ok })
                .ended_at(time.and_then(|time| Timestamp::from_millis(time.as_millis() + TOOL_MILLIS)))
                .block(Block::text(output));
        }
    }
}

/// Whether a block is one closed section of a harness's tag and nothing else, which adapters set apart.
pub(super) fn is_wrapper(text: &str) -> bool {
    let mut tags = HARNESS_TAGS.iter().filter(|tag| !super::UNWRAPPED_TAGS.contains(tag));
    tags.any(|tag| text.trim_end().ends_with(&format!("</{tag}>")) && strip_sections(text, tag).is_empty())
}

fn typed(native: &Value) -> Option<Block> {
    let words = text(&native["text"]);
    if is_wrapper(words) { Some(Block::context(words)) } else { block(native) }
}

fn block(native: &Value) -> Option<Block> {
    match text(&native["type"]) {
        "text" => Some(Block::text(text(&native["text"]))),
        "thinking" => Some(Block::thinking(text(&native["thinking"]), None)),
        "image" => Some(Block::image(Media::default())),
        _ => None,
    }
}
