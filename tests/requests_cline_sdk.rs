//! What `sessum requests` rebuilds by the Cline SDK's own rules.

use serde_json::{Value, json};
use sessum::harnesses::cline_sdk::source_prefix_hash;
use sessum::json::RawJson;

use crate::requests::requests;
use crate::sandbox::Sandbox;

const CLINE_FOLDER: &str = "in/sessions/s1";

fn said(role: &str, text: &str) -> Value {
    json!({"role": role, "content": text})
}

/// A reply that reads `path`, and its result.
fn read(id: &str, path: &str, text: &str) -> [Value; 2] {
    let call = json!({"type": "tool_use", "id": id, "name": "read_files", "input": {"path": path}});
    let result = json!({"type": "tool_result", "tool_use_id": id, "name": "read_files", "content": text});
    [json!({"role": "assistant", "content": [call]}), json!({"role": "user", "content": [result]})]
}

/// A Cline SDK session that the CLI of `version` wrote.
fn cline(version: &str, messages: &[Value]) -> Sandbox {
    let origin = json!({"source": "cli", "mode": "user", "version": version});
    let history = json!({
        "version": 1, "agent": "lead", "sessionId": "s1", "origin": origin,
        "messages": messages, "system_prompt": "Be brief.",
    });
    let sandbox = Sandbox::new();
    sandbox.write(&format!("{CLINE_FOLDER}/s1.messages.json"), history.to_string());
    sandbox
}

fn compact(sandbox: &Sandbox, source: &[Value]) {
    let hash = source_prefix_hash(&source.iter().map(RawJson::of).collect::<Vec<_>>()).unwrap();
    let sidecar = json!({
        "version": 1, "updated_at": "2026-03-01T06:00:00Z", "source_message_count": source.len(),
        "source_prefix_hash": hash, "messages": [said("user", "summary")], "system_prompt": "Be briefer.",
    });
    sandbox.write(&format!("{CLINE_FOLDER}/s1.compaction.json"), sidecar.to_string());
}

/// Each line as its fidelity, the gaps in its messages, and the beginning of each message.
fn outlines(lines: &[Value]) -> Vec<String> {
    let outline = |line: &Value| {
        let codes = line["gaps"].as_array().unwrap().iter().map(|gap| gap["code"].as_str().unwrap());
        let codes = codes.filter(|code| !["system-prompt", "tool-definitions"].contains(code));
        let head: Vec<_> = line["fidelity"].as_str().into_iter().chain(codes).collect();
        let texts =
            line["messages"].as_array().unwrap().iter().filter_map(|it| it["content"][0]["text"].as_str());
        format!("{}:{}", head.join(" "), texts.map(|text| format!(" {text:.9}")).collect::<String>())
    };
    lines.iter().map(outline).collect()
}

#[test]
fn cline_is_sent_the_prompt_unwrapped_and_no_error_notice() {
    let failure = json!({"role": "assistant", "content": "Overloaded", "metadata": {"displayOnly": true}});
    let prompt = said("user", "<user_input mode=\"act\">Tides?</user_input>");
    let [call, _] = read("t1", "/tides", "");
    let lines = requests(
        &cline("3.0.76", &[prompt, failure, call, said("user", "Stop."), said("assistant", "Aye.")]),
        &["in"],
    );
    let text = |text: &str| json!([{"type": "text", "text": text}]);
    let interrupted = text("Tool execution was interrupted before a result was produced. Tool: read_files.");
    let expected = json!([
        {"role": "user", "origin": "person", "content": text("Tides?")},
        {"role": "assistant", "content": [], "tool_calls": [{"call_id": "t1", "name": "read_files", "input": r#"{"path":"/tides"}"#}]},
        {"role": "tool", "content": text(&interrupted.to_string()), "call_id": "t1", "name": "read_files", "is_error": true},
        {"role": "user", "origin": "person", "content": text("Stop.")},
    ]);
    assert_eq!((lines.len(), &lines[1]["messages"]), (2, &expected));
    assert!(lines[1]["fidelity"] == "rebuilt" && lines[1]["system"] == "Be brief.");
}

#[test]
fn a_cline_compaction_applies_from_its_place_on() {
    let history = ["q1", "a1", "q2", "a2", "q3", "a3"]
        .map(|text| said(if text < "q" { "assistant" } else { "user" }, text));
    let sandbox = cline("3.0.76", &history);
    compact(&sandbox, &history[..4]);
    let lines = requests(&sandbox, &["in"]);
    assert_eq!(outlines(&lines), ["rebuilt: q1", "partial compaction: q1 a1 q2", "rebuilt: summary q3"]);
    assert!(lines[1]["system"] == "Be brief." && lines[2]["system"] == "Be briefer.");

    compact(&sandbox, &history[1..5]);
    assert_eq!(outlines(&requests(&sandbox, &["in"]))[2], "partial compaction: q1 a1 q2 a2 q3");
}

#[test]
fn a_cline_compaction_in_the_middle_of_a_run_lasts_for_that_run() {
    let [mut call, result] = read("t1", "/tides", "six");
    call["modelInfo"] = json!({"id": "m", "provider": "p"});
    let mut history = vec![said("user", "q1"), call, result];
    let unfinished = history.clone();
    history[1]["modelInfo"]["family"] = json!("f");
    history.extend([said("assistant", "a1"), said("user", "q2"), said("assistant", "a2")]);
    let sandbox = cline("3.0.76", &history);
    compact(&sandbox, &unfinished);
    let expected = ["rebuilt: q1", "rebuilt: summary", "partial compaction: q1 six a1 q2"];
    assert_eq!(outlines(&requests(&sandbox, &["in"])), expected);
}

#[test]
fn one_cline_call_has_the_batches_of_the_calls_before_it() {
    let reads = ["a", "b", "c", "d"].map(|id| read(id, "/tides", &id.repeat(40_000))).concat();
    let sandbox = cline("3.0.76", &[&[said("user", "q")], &reads[..], &[said("assistant", "a")]].concat());
    let lines = requests(&sandbox, &["in"]);
    assert_eq!(outlines(&lines)[4], "rebuilt: q [outdated [outdated ccccccccc ddddddddd");
    assert_eq!(requests(&sandbox, &["in", "--span", lines[4]["span_id"].as_str().unwrap()]), lines[4..]);
}

#[test]
fn how_much_of_a_read_cline_sends_depends_on_its_version() {
    let history =
        [&[said("user", "q")], &read("t1", "/tides", &"~".repeat(9000))[..], &[said("assistant", "a")]]
            .concat();
    for (version, length, fidelity) in
        [("3.0.57", 8000, "rebuilt"), ("3.0.76", 9000, "rebuilt"), ("3.0.70", 9000, "partial")]
    {
        let line = requests(&cline(version, &history), &["in"]).remove(1);
        assert_eq!(line["messages"][2]["content"][0]["text"].as_str().unwrap().len(), length);
        assert_eq!(line["fidelity"], fidelity);
    }
}

#[test]
fn a_call_after_a_damaged_message_says_so() {
    let history =
        [said("user", "q1"), said("assistant", "a1"), json!(7), said("user", "q2"), said("assistant", "a2")];
    assert_eq!(
        outlines(&requests(&cline("3.0.76", &history), &["in"])),
        ["rebuilt: q1", "partial history: q1 a1 q2"]
    );
}

#[test]
fn cline_sub_agents_are_sent_their_own_task_and_system_prompt() {
    let sandbox = Sandbox::new();
    let mut lines = requests(sandbox.copy("fixtures/cline-sdk/subagents", "in"), &["in"]);
    lines.retain(|line| line["thread_id"].is_string());
    assert!(lines.iter().any(|line| line["system"].is_string()));
    assert!(
        lines.iter().all(|line| line["fidelity"] == "rebuilt" && line["messages"][0]["origin"] == "agent")
    );
}

#[test]
fn a_cline_teammate_is_sent_its_role() {
    let calls = [
        ("team_spawn_teammate", json!({"agentId": "mate", "rolePrompt": "Keep watch."})),
        ("team_run_task", json!({"agentId": "mate", "task": "Look out."})),
    ]
    .map(|(name, input)| json!({"type": "tool_use", "id": name, "name": name, "input": input}));
    let sandbox = cline("3.0.76", &[said("user", "q"), json!({"role": "assistant", "content": calls})]);
    let task = json!({
        "version": 1, "agent": "teammate", "sessionId": "s1__teamtask__mate__abc123", "origin": {"subagent": "mate"},
        "messages": [said("user", "Look out."), said("assistant", "Land.")],
    });
    sandbox.write(&format!("{CLINE_FOLDER}/mate__abc123.messages.json"), task.to_string());
    let lines = requests(&sandbox, &["in"]);
    assert_eq!(outlines(&lines), ["rebuilt: q", "rebuilt: Look out."]);
    assert_eq!(lines[1]["system"], "Keep watch.");
}
