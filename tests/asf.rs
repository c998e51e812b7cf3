//! `convert --to asf`, and `validate` on such files.

use std::fs;
use std::path::PathBuf;

use serde_json::{Value, json};

use crate::sandbox::{Run, Sandbox, chat, files_below, with_fixtures};

/// An invented file, whose hashes were computed in Python and not by sessum.
const SAMPLE: &str = include_str!("asf/sample.jsonl");

/// Converts `in` to `out`, which must be valid, and returns the lines of each file.
fn export(sandbox: &Sandbox, flags: &[&str]) -> Vec<Vec<Value>> {
    let _ = fs::remove_dir_all(sandbox.path("out"));
    let run = sandbox.run(&[&["convert", "in", "--to", "asf", "-o", "out"], flags].concat());
    assert_eq!(run.code, 0, "{}", run.stderr);
    let run = sandbox.run(&["validate", "out"]);
    assert_eq!(run.code, 0, "{}", run.stdout);
    let lines = |file: &PathBuf| {
        fs::read_to_string(file).unwrap().lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    };
    files_below(&sandbox.path("out")).iter().map(lines).collect()
}

fn export_case(case: &str) -> Vec<Vec<Value>> {
    export(Sandbox::new().copy(format!("fixtures/{case}"), "in"), &[])
}

fn of_type<'a>(lines: &'a [Value], kind: &'a str) -> impl Iterator<Item = &'a Value> {
    lines.iter().filter(move |line| line["type"] == kind)
}

/// The entries from the last back to the first.
fn live_path(file: &[Value]) -> Vec<&Value> {
    std::iter::successors(file.last(), |entry| file.iter().find(|line| line["id"] == entry["parent"]))
        .collect()
}

fn hashes(files: &[Vec<Value>]) -> usize {
    files.iter().flatten().filter(|line| line["request_hash"].is_string()).count()
}

fn validate(file: &str) -> Run {
    Sandbox::new().write("file", file).run(&["validate", "file"])
}

/// Two turns, in which a tool is called, with a system prompt and a model.
fn errand() -> String {
    let call = json!({"id": "c1", "name": "tide", "arguments": "{\"port\":\"Oban\"}"});
    let messages = json!([
        {"role": "system", "content": "Be terse."},
        {"role": "user", "content": "Ahoy."},
        {"role": "assistant", "content": "Aye."},
        {"role": "user", "content": "High water?"},
        {"role": "assistant", "content": "", "tool_calls": [call]},
        {"role": "tool", "content": "06:10", "tool_call_id": "c1"},
        {"role": "assistant", "content": "Ten past six."},
    ]);
    let time = "2026-03-01T12:00:00.500Z";
    let metadata = json!({"mcphost_version": "dev", "provider": "ollama", "model": "gull"});
    json!({"created_at": time, "updated_at": time, "metadata": metadata, "messages": messages}).to_string()
}

#[test]
fn each_call_is_billed_once() {
    let sandbox = with_fixtures();
    let (lines, sessions) = (export(&sandbox, &[]).concat(), sandbox.convert(&["in"]));
    let written = |session: &&Value| lines.iter().any(|line| line["id"] == session["id"]);
    let expected = |counts: &[&str]| -> u64 {
        let usages = sessions.iter().filter(written).map(|session| &session["summary"]["usage"]);
        usages.flat_map(|usage| counts.iter().filter_map(|count| usage[count].as_u64())).sum()
    };
    let found = |pointers: &[&str]| -> u64 {
        lines.iter().flat_map(|line| pointers.iter().filter_map(|at| line.pointer(at)?.as_u64())).sum()
    };
    assert!(expected(&["cache_write"]) > 0);
    assert_eq!(found(&["/sessum:usage/cache_write"]), expected(&["cache_write"]));
    assert_eq!(found(&["/usage/output_tokens", "/data/usage/output_tokens"]), expected(&["output"]));
    assert_eq!(
        found(&["/usage/input_tokens", "/data/usage/input_tokens"]),
        expected(&["fresh_input", "cache_read", "cache_write"])
    );
}

#[test]
fn a_sub_agent_is_a_file_that_its_parent_links_to() {
    let sandbox = Sandbox::new();
    let files = export(sandbox.copy("fixtures/claude-code/nested-agents", "in"), &[]);
    let lines = files.concat();
    assert!(files.len() > 2);
    assert_eq!(of_type(&lines, "link").count(), files.len() - 1);
    let references: Vec<_> = lines.iter().filter_map(|line| line["parents"].as_array()).flatten().collect();
    assert!(!references.is_empty());
    for reference in references {
        let child = files.iter().find(|file| file[0]["id"] == reference["session"]).unwrap();
        assert_eq!(child.last().unwrap()["id"], reference["entry"]);
    }

    // No hash covers a header, so only the parent's link can show this.
    let child = &files_below(&sandbox.path("out"))
        [files.iter().position(|file| file[0]["spawned_by"].is_string()).unwrap()];
    fs::write(child, fs::read_to_string(child).unwrap().replace(r#""spawned_by":""#, r#""spawned_by":"x"#))
        .unwrap();
    assert_eq!(sandbox.run(&["validate", child.to_str().unwrap()]).code, 0);
    let run = sandbox.run(&["validate", "out"]);
    assert!(run.code == 1 && run.stdout.contains("disagrees with out/"), "{}", run.stdout);
}

#[test]
fn what_was_abandoned_is_a_branch_and_what_was_inherited_is_not_billed() {
    let files = export_case("claude-code/rewind-and-forks");
    for file in &files {
        let abandoned = file.iter().filter(|line| line["sessum:abandoned"] == true).count();
        assert_eq!(live_path(file).len() + abandoned, file.len() - 1);
        assert!(live_path(file).iter().all(|entry| entry["sessum:abandoned"].is_null()));
    }
    let lines = files.concat();
    assert!(lines.iter().any(|line| line["sessum:abandoned"] == true));
    assert!(lines.iter().any(|line| line["copied_from"]["session"].is_string()));
    for copy in lines.iter().filter(|line| line["sessum:inherited"] == true) {
        assert!(copy["type"] != "response" && copy["response"].is_null() && copy["data"]["usage"].is_null());
    }
}

#[test]
fn a_compaction_names_what_it_kept() {
    let lines = export_case("gemini-cli/compacted-and-forked").concat();
    let first_kept = |compaction: &Value| lines.iter().find(|line| line["id"] == compaction["first_kept"]);
    let kept: Vec<_> = of_type(&lines, "compaction").filter_map(first_kept).collect();
    assert!(kept.iter().any(|entry| entry["item"]["role"] == "user"));
    assert!(kept.iter().any(|entry| entry["data"]["event"] == "nothing_kept"));
}

#[test]
fn a_request_hash_is_written_only_for_what_was_sent() {
    let sandbox = Sandbox::new();
    let files = export(sandbox.write("in/a.json", errand()), &[]);
    assert_eq!(hashes(&files), 3);
    assert!(of_type(&files[0], "config").any(|config| config["instructions"] == "Be terse."));
    assert_eq!(export(&sandbox, &[]), files);
    for flags in [&["--redact"][..], &["--max-text", "4"], &["--content", "text"]] {
        assert_eq!(hashes(&export(&sandbox, flags)), 0, "{flags:?}");
    }
    assert_eq!(hashes(&export_case("pi/basic")), 0);

    // The model was sent the copies, which the session holds once.
    let doubled = export_case("mcphost/doubled-history");
    assert!((1..of_type(&doubled.concat(), "response").count()).contains(&hashes(&doubled)));
}

#[test]
fn a_file_declares_the_lowest_draft_that_holds_it() {
    let sandbox = Sandbox::new();
    assert_eq!(export(sandbox.write("in/a.json", chat(1, "Hi")), &[])[0][0]["format"], "agentsession/0.21");
    let unprompted = chat(1, "Hi").replace(r#""user""#, r#""system""#);
    assert_eq!(export(sandbox.write("in/a.json", unprompted), &[])[0][0]["format"], "agentsession/0.5");
}

#[test]
fn a_session_without_any_time_is_skipped_and_counted() {
    let sandbox = Sandbox::new();
    sandbox.write("a.json", chat(1, "Hi").replace("2026-03-01", "0001-01-01"));
    let run = sandbox.run(&["convert", "a.json", "--to", "asf", "-o", "out"]);
    assert!(run.stderr.contains("sessions without any time"), "{}", run.stderr);
    assert!(files_below(&sandbox.path("out")).is_empty());
}

#[test]
fn another_writers_file_verifies() {
    let notes = "entry ids verified: 7; request hashes verified: 2; requests not checked: 0";
    assert_eq!(validate(SAMPLE).stderr, format!("file: 8 asf records, valid; {notes}\n"));
}

#[test]
fn each_broken_rule_is_named() {
    let lines: Vec<_> = SAMPLE.lines().collect();
    let id = |line: usize| serde_json::from_str::<Value>(lines[line]).unwrap()["id"].to_string();
    let with_base = |base: String| SAMPLE.replacen('{', &format!(r#"{{"base":{base},"#), 1);
    let cases = [
        (SAMPLE.replace("Oban", "Obam"), "line 3: /id: not the hash"),
        (SAMPLE.replace("Oban", "Obam"), "line 5: /request_hash: "),
        (SAMPLE.replace("/0.14", "/0.23"), "line 1: /format: "),
        (SAMPLE.replace("01.5Z", "01.50Z"), "line 3: /ts: "),
        (SAMPLE.replace("9007199254740992", "9007199254740993"), "not exactly a 64-bit float"),
        (SAMPLE.replace(r#""acme:n""#, r#""content""#), "/content: "),
        (SAMPLE.replace(lines[2], ""), "line 4: /parent: "),
        (SAMPLE.replace(r#""first_kept": "s"#, r#""first_kept": "x"#), "/first_kept: "),
        (format!("{SAMPLE}{}", lines[2]), "line 9: /id: an earlier entry has it"),
        (
            format!("{SAMPLE}{}", lines[3].replace(&id(3), &json!(format!("sha256:{:064}", 0)).to_string())),
            "/item/call_id: ",
        ),
        (SAMPLE[..SAMPLE.len() - 9].to_owned(), "line 8: not strict JSON"),
        (with_base(json!(format!("sha256:{:064}", 0)).to_string()), "/base: "),
        (
            with_base(id(2)).replace(&format!(r#""parent": {}"#, id(6)), r#""parent": null"#),
            "descend from the base",
        ),
    ];
    for (file, fault) in cases {
        let run = validate(&file);
        assert!(run.code == 1 && run.stdout.contains(fault), "{fault}\n{}", run.stdout);
    }
    assert_eq!(validate(&with_base(id(2))).code, 0);
}
