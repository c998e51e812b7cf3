//! `sessum requests`, as it is for every harness.

use serde_json::{Value, json};

use crate::sandbox::{Sandbox, chat};

pub(crate) fn requests(sandbox: &Sandbox, arguments: &[&str]) -> Vec<Value> {
    let run = sandbox.run(&[&["requests"], arguments].concat());
    assert_eq!(run.code, 0, "{}", run.stderr);
    run.lines()
}

fn spans_of_kind(sessions: &[Value], kind: &str) -> Vec<Value> {
    let spans = sessions.iter().flat_map(|session| session["spans"].as_array().unwrap());
    spans.filter(|span| span["kind"] == kind).cloned().collect()
}

#[test]
fn every_counted_call_of_every_harness_has_one_valid_line() {
    let sandbox = Sandbox::new();
    sandbox.copy("fixtures", "in/clean").copy("tests/damaged", "in/damaged");
    let mut calls = spans_of_kind(&sandbox.convert(&["in"]), "llm");
    calls.retain(|call| call["inherited"] == false && call["aggregate"] == false);

    let lines = requests(&sandbox, &["in", "--jobs", "1"]);
    assert!(lines.iter().map(|line| &line["span_id"]).eq(calls.iter().map(|call| &call["id"])));
    assert_eq!(lines, requests(&sandbox, &["in", "--jobs", "4"]));

    assert!(requests(&sandbox, &["in", "-o", "out.jsonl.gz"]).is_empty());
    let run = sandbox.run(&["validate", "--schema", "request", "out.jsonl.gz"]);
    assert_eq!(run.code, 0, "{}{}", run.stdout, run.stderr);
}

#[test]
fn a_call_is_chosen_by_a_prefix_of_its_own_id_or_its_sessions() {
    let sandbox = Sandbox::new();
    sandbox.write("in/ebb.json", chat(1, "Ebb?")).write("in/flow.json", chat(2, "Flow?"));
    let all = requests(&sandbox, &["in"]);
    assert_eq!(all[1]["messages"][0]["content"], json!([{"type": "text", "text": "Flow?"}]));
    let prefix = |field: &str| all[1][field].as_str().unwrap()[..8].to_uppercase();
    for (flag, id) in
        [("--span", prefix("span_id")), ("--session", prefix("session_id")), ("--session", "flo".into())]
    {
        assert_eq!(requests(&sandbox, &["in", flag, &id]), all[1..]);
    }
}

#[test]
fn a_span_that_is_not_one_model_call_is_refused() {
    let sandbox = Sandbox::new();
    sandbox.write("in/ebb.json", chat(1, "Ebb?")).write("in/flow.json", chat(2, "Flow?"));
    let prompts = spans_of_kind(&sandbox.convert(&["in"]), "prompt");
    for (id, reason) in
        [("", "2 model calls"), ("zz", "no model call"), (prompts[0]["id"].as_str().unwrap(), "`prompt`")]
    {
        let run = sandbox.run(&["requests", "in", "--span", id]);
        assert!(run.code == 2 && run.stdout.is_empty() && run.stderr.contains(reason), "{}", run.stderr);
    }
}

#[test]
fn a_history_is_not_overwritten() {
    let sandbox = Sandbox::new();
    sandbox.write("in/ebb.json", chat(1, "Ebb?"));
    assert_eq!(sandbox.run(&["requests", "in", "-o", "in/ebb.json"]).code, 2);
    assert_eq!(requests(&sandbox, &["in"]).len(), 1);
}

#[test]
fn the_files_that_an_export_names_are_not_opened() {
    let sandbox = Sandbox::new();
    sandbox.write("in/ebb.json", chat(1, "Ebb?"));
    sandbox.convert(&["in", "-o", "export.jsonl"]);
    let (original, exported) = (requests(&sandbox, &["in"]), requests(&sandbox, &["export.jsonl"]));
    assert_eq!(exported[0]["messages"][0]["content"], original[0]["messages"][0]["content"]);
    assert!(exported[0]["fidelity"] == "approximate" && original[0]["fidelity"] != "approximate");
}
