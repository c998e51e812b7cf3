//! Each folder `HARNESS/CASE` is converted and compared with its `expected.txt`. A regression test is a new folder.

use std::collections::HashMap;
use std::fmt::Write;
use std::path::Path;

use expect_test::expect_file;
use serde_json::Value;

use crate::sandbox::{Sandbox, cases, repository};

const SUMMARY_FIELDS: &[&str] = &[
    "prompts",
    "llm_calls",
    "tool_calls",
    "tool_errors",
    "tool_refusals",
    "subagents",
    "compactions",
    "usage",
];

/// Shown by indentation, or worked out by the core from a table of prices that has tests of its own.
const HIDDEN_SPAN_FIELDS: &[&str] = &[
    "id",
    "kind",
    "trace_id",
    "parent_id",
    "seq",
    "thread_id",
    "key",
    "copy_of",
    "cost_usd",
    "computed_cost_usd",
    "priced_as",
];

#[test]
fn fixtures_convert_as_expected_and_without_warnings() {
    for case in cases("fixtures") {
        let findings = compare(&case);
        assert!(
            findings.iter().all(|finding| finding["severity"] == "info"),
            "{}: {findings:?}",
            case.display()
        );
    }
}

/// The README's first command reads them so, with the databases still as SQL text.
#[test]
fn fixtures_convert_in_place_without_a_complaint() {
    let run = Sandbox::new().run(&["convert", repository("fixtures").to_str().unwrap(), "--strict"]);
    assert!(run.code == 0 && !run.stderr.contains("warning"), "{}", run.stderr);
}

#[test]
fn damaged_histories_are_salvaged_as_expected_and_reported() {
    for case in cases("tests/damaged") {
        let findings = compare(&case);
        let tells = |finding: &Value| finding["severity"] != "info" || finding["code"] == "duplicate-session";
        assert!(findings.iter().any(tells), "{}", case.display());
    }
}

/// Returns all the findings.
fn compare(case: &Path) -> Vec<Value> {
    let sandbox = Sandbox::new();
    sandbox.copy(case, "case");
    let mut text = String::new();
    sandbox.run(&["convert", "case"]).lines().into_iter().for_each(|session| outline(session, &mut text));
    let checked = sandbox.run(&["check", "case", "--json"]).json();
    let findings = checked["findings"].as_array().unwrap();
    for finding in findings.iter().filter(|finding| finding.get("session_id").is_none()) {
        writeln!(text, "outside any session: {finding}").unwrap();
    }
    expect_file![case.join("expected.txt")].assert_eq(&text);

    sandbox.run(&["convert", "case", "--media", "-o", "out.jsonl"]);
    if sandbox.path("out.jsonl").exists() {
        let validated = sandbox.run(&["validate", "out.jsonl"]);
        assert_eq!(validated.code, 0, "{}: {}", case.display(), validated.stdout);
    }
    findings.clone()
}

/// The session's own fields, then one line for each span, indented under its parent. A span's branch is shown where it
/// is not the session's.
pub(crate) fn outline(mut session: Value, text: &mut String) {
    let fields = session.as_object_mut().unwrap();
    let spans = fields.shift_remove("spans").unwrap();
    fields.shift_remove("lineage");
    fields["summary"].as_object_mut().unwrap().retain(|name, _| SUMMARY_FIELDS.contains(&name.as_str()));
    writeln!(text, "session {}", fields.shift_remove("id").unwrap().as_str().unwrap()).unwrap();
    for (name, value) in fields.iter().filter(|(name, value)| *name != "schema_version" && **value != 0) {
        for value in value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice) {
            writeln!(text, "  {name}: {}", readable(name, value)).unwrap();
        }
    }
    let usual_branch = fields.get("git").map(|git| &git["branch"]);
    let mut depths = HashMap::new();
    for span in spans.as_array().unwrap() {
        let depth = span["parent_id"].as_str().map_or(1, |parent| depths[parent] + 1);
        let (kind, id) = (span["kind"].as_str().unwrap(), span["id"].as_str().unwrap());
        depths.insert(id, depth);
        write!(text, "{}{kind} {id}", "  ".repeat(depth)).unwrap();
        for (name, value) in span.as_object().unwrap() {
            let is_usual = *value == false || (name == "git_branch" && Some(value) == usual_branch);
            if !HIDDEN_SPAN_FIELDS.contains(&name.as_str()) && !is_usual {
                write!(text, " {name}={}", readable(name, value)).unwrap();
            }
        }
        text.push('\n');
    }
}

fn readable(name: &str, value: &Value) -> String {
    match (name, value) {
        ("source", _) => {
            format!("{}:{}", value["file"].as_str().unwrap().rsplit('/').next().unwrap(), value["record"])
        }
        ("input" | "native", Value::String(json)) => json.clone(),
        _ => value.to_string(),
    }
}
