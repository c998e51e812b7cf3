//! The files that tool calls changed.

use std::fs;

use serde_json::{Value, json};

use crate::sandbox::{Sandbox, cases, repository};

const CLAUDE_LOG: &str = "000000ed-0000-4000-8000-000000000000.jsonl";

/// Every fixture that edits a file.
const EDITS: &[(&str, &[&str])] = &[
    ("aider/architect", &["update draft.txt +? -?"]),
    ("aider/edits", &["update firing.py +1 -1"]),
    (
        "claude-code/edits",
        &["update /w/dough/rye.txt +2 -2", "create /w/dough/notes.md +2 -0", "update rye.txt +1 -0"],
    ),
    ("cline-classic/edits", &["update rye.txt +2 -1", "write notes.md +2 -?"]),
    ("cline-classic/kilo", &["update pier.md +? -?"]),
    ("cline-sdk/edits", &["update /w/dough/rye.txt +1 -1", "create /w/dough/notes.md +1 -0"]),
    (
        "codex/edits",
        &[
            "rename /w/dough/salty.txt +1 -1",
            "delete /w/dough/old.txt +0 -3",
            "create notes.md +1 -0",
            "update notes.md +1 -0",
        ],
    ),
    ("gemini-cli/edits", &["update rye.txt +2 -2", "create notes.md +1 -0"]),
    ("opencode/edits", &["update /w/dough/rye.txt +2 -2", "create /w/dough/notes.md +1 -0"]),
    ("pi/edits", &["update rye.txt +2 -2", "update bun.txt +1 -1", "write notes.md +1 -?"]),
    ("windsurf/hook", &["update /home/ines/loom/twill.txt +1 -1"]),
];

fn spans(sessions: &[Value]) -> impl Iterator<Item = &Value> {
    sessions.iter().flat_map(|session| session["spans"].as_array().unwrap())
}

fn edits(sessions: &[Value]) -> Vec<&Value> {
    spans(sessions).filter_map(|span| span["edits"].as_array()).flatten().collect()
}

/// Each edit as `OPERATION PATH +ADDED -REMOVED`, with `?` for what is unknown.
pub(crate) fn rows(sessions: &[Value]) -> Vec<String> {
    let row = |edit: &Value| {
        let [operation, path, added, removed] = ["operation", "path", "lines_added", "lines_removed"]
            .map(|name| edit.get(name).map_or("?".to_owned(), |value| value.to_string().replace('"', "")));
        format!("{operation} {path} +{added} -{removed}")
    };
    edits(sessions).into_iter().map(row).collect()
}

fn claude_log() -> String {
    fs::read_to_string(repository("fixtures/claude-code/edits").join(CLAUDE_LOG)).unwrap()
}

#[test]
fn the_fixtures_edits_have_their_paths_and_counts() {
    for case in cases("fixtures") {
        let expected = EDITS.iter().find(|(name, _)| case.ends_with(name)).map_or(&[][..], |(_, rows)| rows);
        let sessions = Sandbox::new().copy(&case, "in").run(&["convert", "in"]).lines();
        assert_eq!(rows(&sessions), expected, "{}", case.display());
    }
}

#[test]
fn a_session_adds_up_its_edits_and_a_read_has_its_path() {
    let sandbox = Sandbox::new();
    let sessions = sandbox.copy("fixtures/claude-code/edits", "in").convert(&["in"]);
    assert_eq!(spans(&sessions).find(|span| span["name"] == "Read").unwrap()["path"], "/w/dough/rye.txt");
    let listed = sandbox.answer("list --json in");
    let withheld = sandbox.convert(&["in", "--content", "none"]);
    for session in [&sessions[0], &listed["sessions"][0], &withheld[0]] {
        let totals = ["files_changed", "lines_added", "lines_removed"].map(|name| &session["summary"][name]);
        assert_eq!(json!(totals), json!([2, 5, 2]));
    }
    assert_eq!(rows(&withheld), ["update ? +2 -2", "create ? +2 -0", "update ? +1 -0"]);
}

#[test]
fn a_stored_patch_is_kept_redacted_and_cut() {
    let sandbox = Sandbox::new();
    sandbox.write("in/log.jsonl", claude_log().replace("\"-salt 1\"", "\"-DB_PASSWORD=k8Jq2xVb71Lm\""));
    let diff = |flags: &[&str]| {
        let sessions = sandbox.convert(&[&["in"], flags].concat());
        assert_eq!(rows(&sessions)[0], "update /w/dough/rye.txt +2 -2");
        edits(&sessions)[0]["diff"].as_str().unwrap().to_owned()
    };
    assert!(diff(&[]).starts_with("@@ -1,3 +1,3 @@\n-DB_PASSWORD=k8Jq2xVb71Lm\n+salt 2\n flour\n"));
    assert!(!diff(&["--redact"]).contains("k8Jq2xVb71Lm"));
    assert_eq!(diff(&["--max-text", "15"]), "@@ -1,3 +1,3 @@");
}

#[test]
fn of_two_copies_the_one_with_the_patch_gives_the_counts() {
    let (whole, bare) = (claude_log(), claude_log().replace("structuredPatch", "other"));
    for [first, second] in [[&whole, &bare], [&bare, &whole]] {
        let sandbox = Sandbox::new();
        sandbox.write(&format!("a/{CLAUDE_LOG}"), first).write(&format!("b/{CLAUDE_LOG}"), second);
        let rows = rows(&sandbox.convert(&["a", "b"]));
        assert_eq!((rows.len(), rows[0].as_str()), (3, "update /w/dough/rye.txt +2 -2"));
    }
}
