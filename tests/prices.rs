//! What a call's price goes by, from the history to the cost.

use serde_json::{Value, json};

use crate::sandbox::Sandbox;

fn with_price_terms() -> Sandbox {
    let sandbox = Sandbox::new();
    for harness in ["claude-code", "codex", "pi"] {
        sandbox.copy(format!("fixtures/{harness}/price-terms"), &format!("in/{harness}"));
    }
    sandbox
}

/// These fields of every model call, in an order that does not depend on that of the sessions.
fn calls(sessions: &[Value], fields: &[&str]) -> Vec<String> {
    let mut calls = Vec::new();
    for span in sessions.iter().flat_map(|session| session["spans"].as_array().unwrap()) {
        if span["kind"] == "llm" {
            calls.push(json!(fields.iter().map(|field| &span[field]).collect::<Vec<_>>()).to_string());
        }
    }
    calls.sort();
    calls
}

#[test]
fn a_call_that_is_read_back_has_the_same_terms_and_price() {
    let sandbox = with_price_terms();
    let fields = [
        "model",
        "provider",
        "response_model",
        "speed",
        "service_tier",
        "region",
        "web_searches",
        "computed_cost_usd",
    ];
    let original = calls(&sandbox.convert(&["in"]), &fields);
    assert_eq!(original.len(), 9);
    for format in ["jsonl", "sqlite", "atif"] {
        sandbox.succeed(&format!("convert in --to {format} -o out.{format}"));
        assert_eq!(calls(&sandbox.convert(&[&format!("out.{format}")]), &fields), original, "{format}");
    }
}
