//! `--to otlp`: the traces in a file.

use serde_json::{Value, json};

use crate::sandbox::{Sandbox, chat, log, with_fixtures};

pub(crate) fn spans(lines: &[Value]) -> Vec<&Value> {
    lines
        .iter()
        .flat_map(|line| line["resourceSpans"][0]["scopeSpans"][0]["spans"].as_array().unwrap())
        .collect()
}

fn attribute<'a>(span: &'a Value, key: &str) -> Option<&'a str> {
    let found = span["attributes"].as_array().unwrap().iter().find(|attribute| attribute["key"] == key)?;
    found["value"].as_object()?.values().next()?.as_str()
}

pub(crate) fn with_history(history: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("in/chat.json", history);
    sandbox
}

/// A history of two spans for each turn.
pub(crate) fn turns(count: usize) -> String {
    let mut history: Value = serde_json::from_str(&chat(1, "")).unwrap();
    let turn = |n| {
        [
            json!({"role": "user", "content": format!("Turn {n}")}),
            json!({"role": "assistant", "content": "Aye."}),
        ]
    };
    history["messages"] = (0..count).flat_map(turn).collect();
    history.to_string()
}

#[test]
fn each_session_has_its_tokens_once() {
    let sandbox = with_fixtures();
    let (sessions, lines) = (sandbox.convert(&["in"]), sandbox.convert(&["in", "--to", "otlp"]));
    let spans = spans(&lines);
    assert!(spans.iter().any(|span| span.to_string().contains("sessum.inherited")));
    for session in &sessions {
        let own: Vec<_> =
            spans.iter().filter(|it| attribute(it, "session.id") == session["id"].as_str()).collect();
        let sum = |key| own.iter().filter_map(|it| attribute(it, key)?.parse::<u64>().ok()).sum::<u64>();
        let billed = |name: &str| session["summary"]["usage"][name].as_u64().unwrap_or(0);
        let input = billed("fresh_input") + billed("cache_read") + billed("cache_write");
        if !own.is_empty() {
            assert_eq!(sum("gen_ai.usage.input_tokens"), input);
            assert_eq!(sum("gen_ai.usage.cache_creation.input_tokens"), billed("cache_write"));
            assert_eq!(sum("llm.token_count.total"), input + billed("output"));
        }
    }
}

#[test]
fn calls_and_tools_hang_under_their_agent_and_a_subagent_under_its_tool() {
    let sandbox = Sandbox::new();
    let lines = sandbox.copy("fixtures/claude-code/nested-agents", "in").convert(&["in", "--to", "otlp"]);
    let spans = spans(&lines);
    let kind = |span| attribute(span, "openinference.span.kind").unwrap();
    let parent_kind =
        |span: &Value| spans.iter().find(|it| it["spanId"] == span["parentSpanId"]).map(|it| kind(it));
    let edges: Vec<_> = spans.iter().map(|span| (parent_kind(span), kind(span))).collect();
    assert!(edges.contains(&(Some("TOOL"), "AGENT")) && edges.contains(&(None, "AGENT")));
    assert!(edges.iter().all(|(parent, child)| *child == "AGENT" || *parent == Some("AGENT")), "{edges:?}");
}

#[test]
fn every_call_and_agent_names_a_provider() {
    let sandbox = with_fixtures();
    let lines = sandbox.convert(&["in", "--to", "otlp"]);
    for span in spans(&lines) {
        let kind = attribute(span, "openinference.span.kind").unwrap();
        assert_eq!(
            attribute(span, "gen_ai.provider.name").is_some(),
            matches!(kind, "LLM" | "AGENT"),
            "{span}"
        );
        assert_eq!(attribute(span, "llm.system").is_some(), kind == "LLM", "{span}");
    }

    let on_bedrock = r#""provider":"bedrock","model":"claude-next","mcphost_version""#;
    for (name, history, provider, system) in [
        ("a.jsonl", log("a", 0..2), "anthropic", "anthropic"),
        ("b.json", chat(1, "Hello"), "unknown", "unknown"),
        ("c.json", chat(1, "Hello").replace(r#""mcphost_version""#, on_bedrock), "aws.bedrock", "anthropic"),
    ] {
        let lines = sandbox.write(name, history).convert(&[name, "--to", "otlp"]);
        let [turn, call] = spans(&lines)[..] else { panic!("{lines:?}") };
        assert_eq!(attribute(turn, "gen_ai.provider.name"), Some(provider));
        assert_eq!(attribute(call, "gen_ai.provider.name"), Some(provider));
        assert_eq!(attribute(call, "llm.system"), Some(system));
    }
}

#[test]
fn content_goes_out_only_on_request() {
    let sandbox = with_fixtures();
    let export = |flags: &[&str]| sandbox.convert(&[&["in", "--to", "otlp"], flags].concat());
    let (unasked, none) = (export(&[]), export(&["--content", "none"]));
    assert_eq!(spans(&unasked).len(), spans(&none).len());
    spans(&unasked).iter().zip(spans(&none)).for_each(|(unasked, none)| assert_eq!(*unasked, none));
    let all = export(&["--content", "all"]);
    assert!(spans(&all).iter().any(|span| span["status"]["message"].is_string()));
    assert!(spans(&all).iter().any(|span| attribute(span, "sessum.title").is_some()));
}

#[test]
fn a_call_has_only_its_new_messages() {
    let lines = with_history(&turns(2)).convert(&["in", "--to", "otlp", "--content", "text"]);
    let [_, _, turn, call] = spans(&lines)[..] else { panic!("{lines:?}") };
    assert_eq!(
        (attribute(turn, "input.value"), attribute(turn, "output.value")),
        (Some("Turn 1"), Some("Aye."))
    );
    assert_eq!(
        attribute(call, "gen_ai.input.messages").unwrap(),
        r#"[{"role":"user","parts":[{"type":"text","content":"Turn 1"}]}]"#
    );
    assert_eq!(
        attribute(call, "gen_ai.output.messages").unwrap(),
        r#"[{"role":"assistant","parts":[{"type":"text","content":"Aye."}],"finish_reason":"stop"}]"#
    );
}

#[test]
fn a_huge_text_is_cut_between_characters_and_counted() {
    let run = with_history(&chat(1, &"€".repeat(200_000))).run(&[
        "convert",
        "in",
        "-t",
        "otlp",
        "--content",
        "all",
    ]);
    assert!(attribute(spans(&run.lines())[0], "input.value").unwrap().ends_with("€[cut from 600000 bytes]"));
    assert!(run.stderr.contains("past 512 KiB"), "{}", run.stderr);
}

#[test]
fn a_span_takes_the_time_of_its_session_and_a_session_without_one_is_counted() {
    let sandbox = with_history(&chat(1, "Dated"));
    sandbox.write("in/undated.json", chat(2, "Undated").replace("2026-03-02", "0001-01-01"));
    let run = sandbox.run(&["convert", "in", "--to", "otlp"]);
    let lines = run.lines();
    let starts: Vec<_> = spans(&lines).iter().map(|span| &span["startTimeUnixNano"]).collect();
    assert_eq!(starts, ["1772366400000000000"; 2]);
    assert!(run.code == 0 && run.stderr.contains("sessions without any time"), "{}", run.stderr);
}

#[test]
fn validate_knows_the_rules_of_otlp() {
    let sandbox = with_history(&chat(1, "Hello"));
    let line = sandbox.run(&["convert", "in", "--to", "otlp"]).stdout;
    for (text, fault) in [
        (line.repeat(2), "spans/0/spanId: an earlier span has it"),
        (line.replace("\"parentSpanId\"", "\"parent_span_id\""), "spans/1"),
        (line.replace("\"kind\":3", "\"kind\":\"SPAN_KIND_CLIENT\""), "spans/1/kind"),
        (line.replace("\"endTimeUnixNano\":\"17", "\"endTimeUnixNano\":\"16"), "it is before the start"),
        (line.replace("sessum.seq", "session.id"), "a key is given twice"),
    ] {
        let run = sandbox.write("traces", text).run(&["validate", "traces"]);
        assert!(run.code == 1 && run.stdout.contains(fault), "{fault}: {}{}", run.stdout, run.stderr);
    }
}
