//! Files of lines that were joined with `cat`, or went through a formatter.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;

use serde_json::{Value, json};

use crate::sandbox::{Sandbox, files_below, gzip, log};

const HARNESSES: [&str; 4] = ["claude-code", "codex", "gemini-cli", "pi"];

/// Copies the harnesses' fixtures to `in`, and leaves only the files of lines.
fn logs(sandbox: &Sandbox) -> Vec<PathBuf> {
    for harness in HARNESSES {
        sandbox.copy(format!("fixtures/{harness}"), &format!("in/{harness}"));
    }
    let is_log = |file: &PathBuf| {
        // Only its path tells that a `session.jsonl` is a sub-agent's of pi.
        file.extension().is_some_and(|it| it == "jsonl")
            && !file.ends_with("session_index.jsonl")
            && !file.ends_with("session.jsonl")
    };
    let (logs, others): (Vec<_>, _) = files_below(&sandbox.path("in")).into_iter().partition(is_log);
    others.iter().for_each(|file| fs::remove_file(file).unwrap());
    logs
}

/// By session, all that does not depend on the names of files.
fn outlines(sandbox: &Sandbox, path: &str) -> BTreeMap<String, Value> {
    let outline = |session: &Value| {
        let span = |span: &Value| {
            ["id", "inherited", "abandoned", "usage", "content"].map(|name| span[name].clone())
        };
        let spans: Vec<_> = session["spans"].as_array().unwrap().iter().map(span).collect();
        (format!("{} {}", session["harness_session_id"], session["id"]), json!([session["project"], spans]))
    };
    sandbox.convert(&[path]).iter().map(outline).collect()
}

#[track_caller]
fn assert_same(read: &BTreeMap<String, Value>, expected: &BTreeMap<String, Value>, form: &str) {
    let differing: Vec<_> =
        read.keys().chain(expected.keys()).filter(|id| read.get(*id) != expected.get(*id)).collect();
    assert!(differing.is_empty(), "{form}: {differing:#?}");
}

fn records(text: &str) -> Vec<Value> {
    serde_json::Deserializer::from_str(text).into_iter().map(Result::unwrap).collect()
}

fn formatted(text: &str) -> [(&'static str, String); 3] {
    let all = Value::from(records(text));
    let indented = records(text).iter().map(|record| format!("{record:#}\r\n")).collect();
    [("indented", indented), ("an indented array", format!("{all:#}\n")), ("an array", all.to_string())]
}

#[test]
fn each_joined_session_comes_out_as_from_its_own_files() {
    let sandbox = Sandbox::new();
    let mut texts: Vec<_> = logs(&sandbox).iter().map(|file| fs::read_to_string(file).unwrap()).collect();
    let expected = outlines(&sandbox, "in");
    assert!(expected.len() > 20);
    let check = |form: &str, bytes: &[u8]| {
        assert_same(&outlines(sandbox.write("joined/all.json", bytes), "joined"), &expected, form);
    };
    check("in order", texts.concat().as_bytes());
    check("without last newlines", texts.iter().map(|text| text.trim_end()).collect::<String>().as_bytes());
    check("compressed", &gzip(texts.concat().as_bytes()));
    for (form, text) in formatted(&texts.concat()) {
        check(form, text.as_bytes());
    }
    for seed in 0..4 {
        fastrand::Rng::with_seed(seed).shuffle(&mut texts);
        check(&format!("shuffled by {seed}"), texts.concat().as_bytes());
    }
}

#[test]
fn a_file_of_one_session_is_not_cut_and_a_joined_one_is_not_overwritten() {
    let sandbox = Sandbox::new();
    for (number, file) in logs(&sandbox).iter().enumerate() {
        sandbox.write(&format!("loose/{number}.jsonl"), fs::read(file).unwrap());
    }
    assert!(!sandbox.succeed("convert loose").contains(".jsonl/"));

    sandbox.write("joined/all.jsonl", log("a", 0..2) + &log("b", 0..2));
    sandbox.run(&["convert", "joined", "-o", "joined/all.jsonl"]).expect(
        2,
        &[],
        "one of the histories being read",
    );
}

#[test]
fn a_session_id_cannot_lead_a_part_out_of_its_file() {
    let sandbox = Sandbox::new();
    sandbox.write("all.jsonl", log("../a", 0..2) + &log("/b", 0..2));
    let sessions = sandbox.run(&["convert", "all.jsonl"]).expect(0, &["../a", "/b"], "");
    assert_eq!(sessions[1]["sources"][0], "all.jsonl/2-from-line-3.jsonl");
}

#[test]
fn a_formatter_changes_nothing() {
    for form in 0..3 {
        let sandbox = Sandbox::new();
        let logs = logs(&sandbox);
        let expected = outlines(&sandbox, "in");
        for file in logs {
            fs::write(&file, &formatted(&fs::read_to_string(&file).unwrap())[form].1).unwrap();
        }
        assert_same(&outlines(&sandbox, "in"), &expected, &form.to_string());
    }
}
