//! A chain of messages in the form of tapes, read as a session.

use anyhow::Context;
use serde_json::{Value, json};
use sessum_core::builder::SpanRef;
use sessum_core::discovery::{Candidate, FileHead};
use sessum_core::files::Files;
use sessum_core::model::{Block, Category, Llm, Origin, Outcome, Session, StopReason, Timestamp, Usage, Usd};
use sessum_core::pricing::Prices;
use sessum_core::{Adapter, Key, Reader, SessionBuilder, Text};
use sessum_formats::tapes;

use super::list;

/// The date of the table of prices in tapes.
pub(super) const PRICE_DATE: &str = "2026-07-24T12:00:00Z";

const SHELL_TOOLS: &[&str] =
    &["Bash", "bash", "exec_command", "execute_command", "run_commands", "run_shell_command", "shell"];

/// `None` if the messages make no session.
pub(super) fn read(messages: &[Value], prices: &Prices) -> anyhow::Result<Option<Session>> {
    let files = Files::in_memory([("/chain.json", json!(messages).to_string())]);
    let reader = Reader::new().adapters([&Chain as &dyn Adapter]).files(files).prices(prices.clone());
    Ok(reader.discover(["/chain.json"])?.collect().0.pop())
}

pub(super) fn session(messages: &[Value]) -> anyhow::Result<Session> {
    read(messages, &Prices::built_in())?.context("there is no session")
}

/// A reply, with counts in the order input (cache included), cache read, cache write and output.
pub(super) fn call(model: &str, [input, read, written, output]: [u64; 4]) -> Value {
    json!({"role": "assistant", "model": model, "created_at": PRICE_DATE, "usage": {
        "prompt_tokens": input,
        "cache_read_input_tokens": read,
        "cache_creation_input_tokens": written,
        "completion_tokens": output,
    }})
}

/// Beyond the fields of tapes, a message can be `rewound` or `mid_turn`, and have a recorded `cost`.
struct Chain;

impl Adapter for Chain {
    fn harness(&self) -> &str {
        "chain"
    }

    fn description(&self) -> &str {
        "a list of messages in the form of tapes"
    }

    fn scan_file(&self, file: &FileHead<'_>) -> Option<Candidate> {
        Some(Candidate::new("chain", Key::new("chain"), file.path()))
    }

    fn read(&self, candidate: &Candidate, session: &mut SessionBuilder<'_>) {
        for message in session.document::<Vec<Value>>(candidate.path()).unwrap_or_default() {
            session.set_abandoned(message["rewound"] == true);
            let cwd = &mut session.header().cwd;
            *cwd = cwd.take().or(message["project"].as_str().map(str::to_owned));
            report(&message, session);
        }
    }
}

fn report(message: &Value, session: &mut SessionBuilder<'_>) {
    let at = message["created_at"].as_str().and_then(Timestamp::parse);
    let of_type = |kind| list(&message["content"]).iter().filter(move |block| block["type"] == kind);
    let texts = of_type("text").map(|block| block["text"].as_str().unwrap_or_default());
    let role = message["role"].as_str().unwrap_or_default().to_lowercase();
    if role == "assistant" {
        let reply = report_call(message, session);
        session.edit(reply).at(at).content(texts.map(Block::text));
        of_type("tool_use").for_each(|block| report_tool(block, reply, session));
        return;
    }
    for block in of_type("tool_result") {
        let outcome = if block["is_error"] == true { Outcome::Error } else { Outcome::Ok };
        let text = block["text"].as_str().or(block["tool_output"].as_str()).map(Block::text);
        let id = block["tool_result_id"].as_str().unwrap_or_default();
        session.tool_result(id, outcome).ended_at(at).content(text);
    }
    if texts.clone().next().is_some() {
        let origin = if role == "system" { Origin::Harness } else { Origin::Person };
        let typed = texts.map(|text| Block::text(tapes::strip_sections(text, "system-reminder")));
        session.prompt(origin).at(at).mid_turn(message["mid_turn"] == true).content(typed);
    }
}

fn report_call(message: &Value, session: &mut SessionBuilder<'_>) -> SpanRef<Llm> {
    let count = |name| message["usage"][name].as_u64();
    let usage = Usage::with_cache_in_input(
        count("prompt_tokens"),
        count("cache_read_input_tokens"),
        count("cache_creation_input_tokens"),
        count("completion_tokens"),
    );
    let stop_reason =
        message["stop_reason"].as_str().filter(|it| !it.is_empty()).map(StopReason::from_native);
    let cost = message["cost"].as_f64().and_then(Usd::from_dollars);
    session
        .llm()
        .model(message["model"].as_str())
        .stop_reason(stop_reason)
        .usage(usage)
        .recorded_cost(cost)
        .handle()
}

fn report_tool(block: &Value, reply: SpanRef<Llm>, session: &mut SessionBuilder<'_>) {
    let (name, input) = (block["tool_name"].as_str().unwrap_or_default(), &block["tool_input"]);
    let id = block["tool_use_id"].as_str().map(str::to_owned);
    if !SHELL_TOOLS.contains(&name) {
        session.tool_call(reply, name, Category::Other, id);
        return;
    }
    let words = |value| list(value).iter().filter_map(Value::as_str);
    let command =
        input["command"].as_str().or(input["cmd"].as_str()).map(str::to_owned).unwrap_or_else(|| {
            let quoted: Vec<_> = words(&input["command"]).map(|word| format!("'{word}' ")).collect();
            quoted.concat() + &words(&input["commands"]).collect::<Vec<_>>().join("\n")
        });
    session.tool_call(reply, name, Category::Shell, id).command(Text::from(command));
}
