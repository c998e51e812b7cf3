//! Reading our own output again.

use std::fs;

use serde_json::Value;

use crate::sandbox::{Sandbox, chat, names};

/// A sandbox with all the fixtures in `all/`, and their export as JSON Lines.
fn exported_fixtures() -> (Sandbox, String) {
    let sandbox = Sandbox::new();
    sandbox.copy("fixtures", "all");
    let export = sandbox.run(&["convert", "all"]).stdout;
    sandbox.run(&["convert", "all", "-o", "all.jsonl"]);
    (sandbox, export)
}

/// Three chats in `chats/`, and the lines of their export.
fn exported_chats() -> (Sandbox, Vec<String>) {
    let sandbox = Sandbox::new();
    for (day, name) in [(1, "a"), (2, "b"), (3, "c")] {
        sandbox.write(&format!("chats/{name}.json"), chat(day, name));
    }
    let lines = sandbox.run(&["convert", "chats"]).stdout.lines().map(str::to_owned).collect();
    (sandbox, lines)
}

fn calls(sessions: &[Value]) -> u64 {
    sessions.iter().map(|session| session["summary"]["llm_calls"].as_u64().unwrap()).sum()
}

/// The code and the line of each finding.
fn findings(sandbox: &Sandbox, path: &str) -> Vec<String> {
    let checked = sandbox.run(&["check", path, "--json"]).json();
    let describe = |it: &Value| format!("{}:{}", it["code"].as_str().unwrap(), it["record"]);
    checked["findings"].as_array().unwrap().iter().map(describe).collect()
}

#[test]
fn a_span_that_an_edit_has_repeated_counts_once_and_no_two_share_an_id() {
    let (sandbox, lines) = exported_chats();
    let mut session: Value = serde_json::from_str(&lines[0]).unwrap();
    let spans = session["spans"].as_array_mut().unwrap();
    let (repeat, mut other) = (spans[2].clone(), spans[2].clone());
    other["model"] = "another".into();
    other.as_object_mut().unwrap().remove("key");
    spans.extend([repeat, other]);
    let read = sandbox.write("edited.jsonl", session.to_string()).convert(&["edited.jsonl"]);
    assert_eq!((calls(&read), read[0]["spans"].as_array().unwrap().len()), (2, 4));
    assert_ne!(read[0]["spans"][2]["id"], read[0]["spans"][3]["id"]);

    // Two more, with an id that is first seen after the repeat.
    let spans = session["spans"].as_array_mut().unwrap();
    for model in ["third", "fourth"] {
        let mut span = spans[4].clone();
        (span["id"], span["model"]) = ("00000000000000ab".into(), model.into());
        spans.push(span);
    }
    let read = sandbox.write("edited.jsonl", session.to_string()).convert(&["edited.jsonl"]);
    assert_eq!(calls(&read), 4);
    assert_ne!(read[0]["spans"][4]["id"], read[0]["spans"][5]["id"]);
}

#[test]
fn converting_an_export_again_gives_the_same_bytes() {
    let (sandbox, export) = exported_fixtures();
    let with_media = sandbox.run(&["convert", "all", "--media"]).stdout;
    for name in ["out.jsonl", "out.jsonl.gz", "out.jsonl.zst", "out.json", "out.json.zst"] {
        sandbox.run(&["convert", "all", "--media", "-o", name]);
        assert_eq!(sandbox.run(&["convert", name, "--media", "--jobs", "3"]).stdout, with_media, "{name}");
        assert_eq!(sandbox.run(&["convert", name, "--jobs", "1"]).stdout, export, "{name}");
    }
}

#[test]
fn an_export_gives_the_same_sessions_as_its_originals_at_the_least_detail() {
    let (sandbox, _) = exported_fixtures();
    let read = |path| {
        let reader = sessum::Reader::new().detail(sessum::Detail::Outline);
        reader.discover([sandbox.path(path)]).unwrap().collect().0
    };
    let (exported, originals) = (read("all.jsonl"), read("all"));
    assert_eq!(exported.len(), originals.len());
    exported.iter().zip(&originals).for_each(|(exported, original)| assert_eq!(exported, original));
}

#[test]
fn a_session_is_selected_by_its_own_harness_even_without_its_adapter() {
    let (sandbox, export) = exported_fixtures();
    let select = |path, harness| sandbox.run(&["convert", path, "--harness", harness]);
    assert_eq!(select("all.jsonl", "mcphost").stdout, select("all", "mcphost").stdout);
    sandbox.write("other.jsonl", export.replace(r#""harness":"mcphost""#, r#""harness":"rare""#));
    assert_eq!(select("other.jsonl", "rare").lines().len(), select("all", "mcphost").lines().len());
    assert_eq!(select("all.jsonl", "rare").code, 2);
}

#[test]
fn an_export_beside_its_originals_adds_nothing_and_the_originals_are_preferred() {
    let (sandbox, _) = exported_fixtures();
    let without_findings = |paths: &[&str]| {
        let mut sessions = sandbox.convert(paths);
        sessions.iter_mut().for_each(|session| session["findings"] = Value::Null);
        sessions.sort_by_key(|session| session["id"].to_string());
        sessions
    };
    for (beside, alone) in without_findings(&["all.jsonl", "all"]).iter().zip(without_findings(&["all"])) {
        assert_eq!(*beside, alone);
    }
    assert_eq!(without_findings(&["all.jsonl", "all"]).len(), without_findings(&["all"]).len());

    let (sandbox, lines) = exported_chats();
    sandbox.write("0.jsonl", lines.join("\n").replace("Aye.", "Nay."));
    assert!(!sandbox.run(&["convert", "0.jsonl", "chats"]).stdout.contains("Nay."));
}

#[test]
fn translations_beside_their_originals_add_nothing() {
    let sandbox = Sandbox::new();
    let totals = |paths: &[&str]| {
        let run = sandbox.run(&[&["usage", "--json", "--strict", "--by", "harness"], paths].concat());
        assert_eq!(run.code, 0, "{}", run.stderr);
        run.stdout
    };
    sandbox.copy("fixtures", "in");
    for (format, out) in [("atif", "a/atif"), ("atif", "a/lines.jsonl"), ("mcphost", "a/mcphost")] {
        assert_eq!(sandbox.run(&["convert", "in", "--to", format, "-o", out]).code, 0);
    }
    assert_eq!(totals(&["a", "in"]), totals(&["in"]));
    assert_eq!(totals(&["a/lines.jsonl"]), totals(&["a/atif"]));
}

#[test]
fn a_fork_and_its_original_count_once_when_they_were_never_read_together() {
    let sandbox = Sandbox::new();
    sandbox.copy("fixtures/mcphost/continued-with-envelopes", "both");
    let (original, fork) = ("both/buoys.json", "both/a-day-later");
    let together = calls(&sandbox.convert(&["both"]));
    assert!(calls(&sandbox.convert(&[original])) + calls(&sandbox.convert(&[fork])) > together);
    for (from, to) in [(original, "original.jsonl"), (fork, "fork.jsonl"), ("both", "both.jsonl")] {
        sandbox.run(&["convert", from, "-o", to]);
    }
    let read = |name| fs::read_to_string(sandbox.path(name)).unwrap();
    sandbox.write("joined.jsonl", read("fork.jsonl") + &read("original.jsonl") + &read("both.jsonl"));
    let mixtures: [&[&str]; 6] = [
        &["original.jsonl", fork],
        &["fork.jsonl", original],
        &["original.jsonl", "fork.jsonl"],
        &["both.jsonl", fork],
        &["both.jsonl", "fork.jsonl"],
        &["joined.jsonl"],
    ];
    for paths in mixtures {
        let sessions = sandbox.convert(paths);
        assert_eq!((sessions.len(), calls(&sessions)), (2, together), "{paths:?}");
    }
}

#[test]
fn the_fuller_of_two_copies_in_one_export_is_read() {
    let (sandbox, lines) = exported_chats();
    let more = r#"{"role":"user","content":"More?"},{"role":"assistant","content":"No."}]"#;
    sandbox.write("chats/a.json", chat(1, "a").replace(']', &format!(",{more}")));
    let later = sandbox.run(&["convert", "chats/a.json"]).stdout;
    sandbox.write("joined.jsonl", format!("{}\n{later}", lines[0]));
    assert_eq!(calls(&sandbox.convert(&["joined.jsonl"])), 2);
}

#[test]
fn a_damaged_session_costs_only_itself() {
    let (sandbox, lines) = exported_chats();
    let [a, b, c] = &lines[..] else { panic!("three chats were exported") };
    let indented = sandbox.run(&["convert", "chats", "--to", "json"]).stdout;
    let cases = [
        (format!("{}\n{b}\n{c}\n", &a[..300]), "b c", "damaged-record:1"),
        (format!("{}\n{b}\n{c}\n", &a[5..]), "b c", "damaged-record:1"),
        (format!("{a}\n{}{c}\n", &b[..300]), "a c", "damaged-record:2"),
        (format!("{a}\n{b}\n{}", &c[..300]), "a b", "unfinished-line:3"),
        (format!("{a}\n{{\"other\":1}}\n{c}\n"), "a c", "malformed-record:2"),
        (indented.replacen("\"spans\": [", "\"spans\": [[", 1), "b c", "damaged-record:2"),
        (indented[..indented.len() - 200].to_owned(), "a b", "cut-file:"),
        (indented[..indented.len() - 2].to_owned(), "a b c", "cut-file:"),
        (a[..a.len() - 2].to_owned(), "", "unfinished-line:1"),
    ];
    for (export, kept, finding) in cases {
        sandbox.write("damaged.jsonl", export);
        assert_eq!(names(&sandbox.run(&["convert", "damaged.jsonl"]).lines()).join(" "), kept, "{finding}");
        let found = findings(&sandbox, "damaged.jsonl");
        assert!(found.len() == 1 && found[0].starts_with(finding), "{found:?} for {finding}");
    }
}

#[test]
fn a_session_above_the_limit_costs_only_itself() {
    let (sandbox, lines) = exported_chats();
    sandbox.write("big.jsonl", format!("{}\n{}\n", lines[0].replace("Aye.", &"y".repeat(9000)), lines[1]));
    let run = sandbox.run(&["convert", "big.jsonl", "--max-record-bytes", "8192"]);
    assert_eq!(names(&run.lines()), ["b"]);
    assert!(run.stderr.contains("limit-exceeded"), "{}", run.stderr);
}

#[test]
fn a_newer_schema_version_says_what_to_do() {
    let (sandbox, lines) = exported_chats();
    let newer = lines[0].replace(r#""schema_version":1"#, r#""schema_version":2"#);
    sandbox.write("mixed.jsonl", format!("{newer}\n{}\n", lines[1]));
    let run = sandbox.run(&["convert", "mixed.jsonl", "--strict"]);
    assert_eq!(names(&run.lines()), ["b"]);
    assert!(run.stderr.contains("schema_version 2, and this release reads up to 1: upgrade sessum"));
}

#[test]
fn fields_and_values_of_a_later_release_cost_no_call() {
    let (sandbox, lines) = exported_chats();
    let later = lines[0]
        .replace(r#""purpose":"conversation""#, r#""purpose":"dreaming","mood":"calm""#)
        .replace(r#""type":"text","text":"Aye.""#, r#""type":"song","notes":3"#)
        .replace(r#""kind":"prompt""#, r#""kind":"wish""#);
    sandbox.write("later.jsonl", later);
    let sessions = sandbox.convert(&["later.jsonl"]);
    let spans = &sessions[0]["spans"];
    assert_eq!((calls(&sessions), &spans[1]["name"]), (1, &"wish".into()));
    assert_eq!(spans[2]["content"][0]["native"], r#"{"type":"song","notes":3}"#);
}

#[test]
fn the_output_is_not_an_input_unless_it_is_named() {
    let (sandbox, _) = exported_chats();
    let convert = || {
        assert_eq!(sandbox.run(&["convert", "chats", "-o", "chats/out.jsonl"]).code, 0);
        fs::read(sandbox.path("chats/out.jsonl")).unwrap()
    };
    assert_eq!(convert(), convert());
    assert_eq!(sandbox.run(&["convert", "chats", "chats/out.jsonl", "-o", "chats/out.jsonl"]).code, 2);
    assert_eq!(sandbox.run(&["convert", "chats", "-o", "chats/a.json"]).code, 2);
}

#[test]
fn a_listing_of_sessions_is_not_taken_for_an_export() {
    let (sandbox, lines) = exported_chats();
    let mut row: Value = serde_json::from_str(&lines[0]).unwrap();
    row.as_object_mut().unwrap().shift_remove("spans");
    sandbox.write("chats/rows.jsonl", format!("{row}\n{row}\n"));
    assert_eq!(findings(&sandbox, "chats"), [""; 0]);
}
