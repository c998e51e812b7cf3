//! `convert --to atif`, and how it and `--to chat` mark copies.

use serde_json::{Value, json};

use crate::sandbox::Sandbox;

/// What each span that counts says, for one session.
fn own_record(session: &Value) -> Value {
    let text = |span: &Value| {
        let blocks = span["content"].as_array().unwrap().iter().filter(|block| block["type"] == "text");
        blocks.map(|block| block["text"].as_str().unwrap()).collect::<Vec<_>>().join("\n")
    };
    let describe = |span: &Value| match span["kind"].as_str()? {
        "prompt" if span["origin"] == "person" => Some(json!([text(span), span["abandoned"]])),
        "llm" if span["purpose"] == "conversation" => Some(json!([text(span), span["abandoned"]])),
        _ => None,
    };
    let main = session["spans"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|span| span["inherited"] == false && span.get("thread_id").is_none());
    let summary = &session["summary"];
    let counts =
        ["llm_calls", "tool_calls", "tool_errors", "tool_refusals", "compactions"].map(|name| &summary[name]);
    let tokens = ["fresh_input", "cache_read", "cache_write", "output"]
        .map(|name| summary["usage"][name].as_u64().unwrap_or(0));
    json!([main.filter_map(describe).collect::<Vec<_>>(), counts, tokens])
}

#[test]
fn atif_read_back_keeps_prompts_replies_calls_and_usage() {
    let sandbox = Sandbox::new();
    assert_eq!(sandbox.copy("fixtures", "in").run(&["convert", "in", "--to", "atif", "-o", "out"]).code, 0);
    let read_back = sandbox.convert(&["out"]);
    for session in sandbox.convert(&["in"]) {
        let copy = read_back.iter().find(|copy| copy["harness_session_id"] == session["id"]).unwrap();
        // The task of a sub-agent that is a session of its own is a `user` step like any other.
        let is_task = |span: &Value| span["origin"] == "agent" && span.get("thread_id").is_none();
        let from = usize::from(session["spans"].as_array().unwrap().iter().any(is_task));
        assert_eq!(
            own_record(copy).as_array().unwrap()[from..],
            own_record(&session).as_array().unwrap()[from..],
            "{}",
            session["sources"]
        );
    }
}

#[test]
fn a_copy_is_marked_in_both_formats() {
    let sandbox = Sandbox::new();
    sandbox.copy("fixtures/mcphost/continued-with-envelopes", "in");
    let each = |list: &Value, field: &str| {
        list.as_array().unwrap().iter().map(|item| item[field].clone()).collect::<Value>()
    };
    let trajectory = &sandbox.convert(&["in", "--to", "atif"])[1];
    assert_eq!(each(&trajectory["steps"], "is_copied_context"), json!([true, true, true, null, null, null]));

    let messages = &sandbox.convert(&["in", "--to", "chat"])[1]["messages"];
    let roles = ["user", "assistant", "tool", "tool", "assistant", "user", "assistant", "tool", "assistant"];
    assert_eq!(each(messages, "role"), json!(roles));
    assert_eq!(each(messages, "weight"), json!([null, 0, null, null, 0, null, null, null, null]));
    let call = json!({"id": "b1", "type": "function", "function": {"name": "fs__list_directory", "arguments": "{\"path\":\"port\"}"}});
    assert_eq!(
        (&messages[1]["tool_calls"][0], &messages[2]),
        (&call, &json!({"role": "tool", "content": "red-1", "tool_call_id": "b1"}))
    );
}
