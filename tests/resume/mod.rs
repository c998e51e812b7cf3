//! `sessum resume`. This file has the session that the tests start from, and the ways to read what was written.

mod command;
mod conversation;
mod counting;
#[cfg(unix)]
mod on_unix;

use std::fs;
use std::path::Path;

use serde_json::{Value, json};

use crate::claude::user;
use crate::sandbox::{Run, Sandbox};

/// All but OpenCode, which needs its own program.
const TARGETS: [&str; 6] = ["claude-code", "cline-sdk", "codex", "gemini-cli", "mcphost", "pi"];

const ID: &str = "00000001-0000-4000-8000-000000000000";
const STORED: &str = "home/.claude/projects/p/00000001-0000-4000-8000-000000000000.jsonl";

fn reply(content: impl Into<Value>) -> Value {
    let usage = json!({"input_tokens": 100, "output_tokens": 10});
    let message =
        json!({"role": "assistant", "model": "claude-sonnet-4-5", "content": content.into(), "usage": usage});
    json!({"type": "assistant", "message": message})
}

fn call(id: &str, name: &str) -> Value {
    reply(json!([{"type": "tool_use", "id": id, "name": name, "input": {"berth": id}}]))
}

fn result(id: &str, content: impl Into<Value>) -> Value {
    user(json!([{"type": "tool_result", "tool_use_id": id, "content": content.into()}]))
}

fn exchange() -> Vec<Value> {
    vec![
        user("How deep is the berth?"),
        call("a", "sound"),
        result("a", "Four metres."),
        reply("Deep enough."),
    ]
}

/// A transcript of Claude Code.
fn transcript(id: &str, cwd: &Path, records: Vec<Value>) -> String {
    let line = |(number, mut record): (usize, Value)| {
        record["parentUuid"] = json!(number.checked_sub(1).map(|parent| format!("record-{parent}")));
        record["uuid"] = json!(format!("record-{number}"));
        record["sessionId"] = json!(id);
        record["cwd"] = json!(cwd);
        record["timestamp"] = json!(format!("2026-03-01T12:00:{number:02}Z"));
        format!("{record}\n")
    };
    records.into_iter().enumerate().map(line).collect()
}

/// A home in which Claude Code has these records, of a session in the folder `work`.
fn with_session(records: Vec<Value>) -> Sandbox {
    let sandbox = Sandbox::new();
    fs::create_dir(sandbox.path("work")).unwrap();
    sandbox.write(STORED, transcript(ID, &sandbox.path("work"), records));
    sandbox
}

fn resume(sandbox: &Sandbox, flags: &[&str]) -> Run {
    sandbox.run(&[&["resume", "-s", ID], flags].concat())
}

#[track_caller]
fn printed(run: Run) -> Value {
    assert_eq!(run.code, 0, "{}", run.stderr);
    run.json()
}

fn write(sandbox: &Sandbox, target: &str, flags: &[&str]) -> Value {
    printed(resume(sandbox, &[&["--in", target, "--json"], flags].concat()))
}

/// The text of all that was written.
fn text_of(sandbox: &Sandbox, written: &Value) -> String {
    let files = written["files"].as_array().unwrap();
    files.iter().map(|file| fs::read_to_string(sandbox.path(file.as_str().unwrap())).unwrap()).collect()
}

fn read_back(sandbox: &Sandbox, written: &Value) -> Value {
    sandbox.convert(&["home", "-s", written["harness_session_id"].as_str().unwrap()]).remove(0)
}

/// The first text of each prompt and reply, and the name of each tool.
fn said(session: &Value) -> Vec<&str> {
    fn of_span(span: &Value) -> Option<&str> {
        let first_text = || span["content"].as_array()?.iter().find(|block| block["type"] == "text");
        if span["kind"] == "tool" { span["name"].as_str() } else { first_text()?["text"].as_str() }
    }
    session["spans"].as_array().unwrap().iter().filter_map(of_span).collect()
}

/// Model calls, tool calls and output tokens.
fn totals(sandbox: &Sandbox, paths: &str) -> [u64; 3] {
    let usage = sandbox.answer(&format!("usage --json --strict {paths}"));
    let totals = &usage["totals"];
    [&totals["llm_calls"], &totals["tool_calls"], &totals["usage"]["output"]].map(|it| it.as_u64().unwrap())
}

#[track_caller]
fn refused(run: Run, said: &str) {
    assert!(run.code == 2 && run.stdout.is_empty() && run.stderr.contains(said), "{}", run.stderr);
}
