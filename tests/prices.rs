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

#[test]
fn what_the_history_records_sets_the_cost() {
    let expected = [
        r#"["auto",null,null,null,null,0.015]"#,
        r#"["claude-opus-5-5","fast",null,null,null,0.12]"#,
        r#"["claude-opus-5-5",null,null,"us",null,0.066]"#,
        r#"["claude-opus-5-5",null,null,null,2,0.08]"#,
        r#"["claude-opus-5-5",null,null,null,null,0.06]"#,
        r#"["gpt-5.5",null,"flex",null,null,0.04]"#,
        r#"["gpt-5.5",null,"priority",null,null,0.2]"#,
        r#"["gpt-5.5",null,null,null,1,0.09]"#,
        r#"["openai/gpt-5",null,null,null,null,0.0225]"#,
    ];
    let fields = ["model", "speed", "service_tier", "region", "web_searches", "cost_usd"];
    assert_eq!(calls(&with_price_terms().convert(&["in"]), &fields), expected);
}

#[test]
fn the_tally_names_unmatched_rows_and_missing_rates() {
    let sandbox = with_price_terms();
    sandbox.write(
        "own.json",
        r#"{"claude-opsu-5-5": {"input": 1}, "claude-opus-5.5": {"as": "claude-haiku-4.5"}}"#,
    );
    for command in ["usage", "convert"] {
        let said = sandbox.run(&[command, "in", "--prices", "own.json"]).stderr;
        assert!(said.contains("--prices: no model of this run matches claude-opsu-5-5\n"), "{said}");
        assert!(said.contains("no rate is known for `fast` on claude-opus-5.5;"), "{said}");
    }

    let published =
        r#"{"other": {"litellm_provider": "p", "input_cost_per_token": 1, "output_cost_per_token": 1}}"#;
    let run = sandbox.write("published.json", published).run(&["usage", "in", "--prices", "published.json"]);
    assert!(run.code == 0 && !run.stderr.contains("--prices"), "{}", run.stderr);
}
