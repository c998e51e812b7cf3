//! The filters that every command has, and the groupings that go with them.

use serde_json::{Value, json};

use crate::sandbox::Sandbox;

/// A Claude Code session in `/work/REPO`. Each turn is a time of 1 June, a branch, a model and a file that it reads.
fn transcript(number: u8, repository: &str, turns: &[(&str, &str, &str, &str)]) -> String {
    let mut lines = Vec::new();
    for (time, branch, model, file) in turns {
        let id = format!("{number}-{time}");
        let read = json!({"type": "tool_use", "id": id, "name": "Read", "input": {"file_path": file}});
        let usage = json!({"input_tokens": 100, "output_tokens": 10});
        let messages = [
            ("user", json!({"content": "Look."})),
            ("assistant", json!({"id": id, "model": model, "content": [read], "usage": usage})),
            ("user", json!({"content": [{"type": "tool_result", "tool_use_id": id, "content": "Seen."}]})),
        ];
        for (kind, message) in messages {
            let uuid = |line: usize| format!("{number}-{line}");
            lines.push(json!({
                "parentUuid": lines.len().checked_sub(1).map(uuid), "uuid": uuid(lines.len()),
                "sessionId": format!("session-{number}"), "cwd": format!("/work/{repository}"), "gitBranch": branch,
                "timestamp": format!("2026-06-01T{time}:00Z"), "type": kind, "message": message,
            }));
        }
    }
    lines.iter().map(|line| format!("{line}\n")).collect()
}

fn team() -> Sandbox {
    let (sonnet, opus) = ("claude-sonnet-4-5", "claude-opus-4-5");
    let first = [("09:40", "main", sonnet, "src/main.rs"), ("14:10", "fix/tide", opus, "/work/app/db/a.sql")];
    let sandbox = Sandbox::new();
    sandbox
        .write("homes/ana/a.jsonl", transcript(1, "app", &first))
        .write("homes/ana/b.jsonl", transcript(2, "site", &[("13:59", "main", sonnet, "domain.rs")]))
        .write(
            "homes/bo/c.jsonl",
            transcript(3, "app/.worktrees/2", &[("18:30", "fix/quay", sonnet, "../b.md")]),
        );
    sandbox
}

/// The numbers of the sessions that `convert` gives.
fn chosen(sandbox: &Sandbox, flags: &str) -> String {
    let output = sandbox.succeed(&format!("convert homes --auth-subject-from homes {flags}"));
    let sessions = output.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    sessions.map(|session| session["harness_session_id"].as_str().unwrap().replace("session-", "")).collect()
}

/// Each row's key, calls and sessions.
fn rows(sandbox: &Sandbox, by: &str, flags: &str) -> Vec<String> {
    let usage = sandbox.answer(&format!("usage homes --auth-subject-from homes --by {by} {flags}"));
    let row = |row: &Value| format!("{} {}/{}", row[by].as_str().unwrap(), row["llm_calls"], row["sessions"]);
    let mut rows: Vec<_> = usage["rows"].as_array().unwrap().iter().map(row).collect();
    rows.sort();
    rows
}

#[test]
fn each_filter_chooses_whole_sessions() {
    let sandbox = team();
    for (flags, expected) in [
        ("--repo APP", "13"),
        ("--repo git@github.com:acme/site.git", "2"),
        ("--repo pp", ""),
        ("--branch fix/*", "13"),
        ("--branch fix", ""),
        ("--person Bo", "3"),
        ("--model opus", "1"),
        ("--status abandoned", "123"),
        ("--status completed", ""),
        ("--file main.rs", "1"),
        ("--file /work/app/src", "1"),
        ("--file *.sql --file .worktrees/b.md", "13"),
        ("--file main.rs --content none", "1"),
        ("--session session-3 --session session-2", "23"),
        ("--repo app --person ana", "1"),
    ] {
        assert_eq!(chosen(&sandbox, flags), expected, "{flags}");
    }
}

#[test]
fn every_command_has_them() {
    let sandbox = team();
    for command in ["list", "usage", "show", "requests", "check", "report -o -"] {
        let output = |flags: &str| sandbox.succeed(&format!("{command} {flags}"));
        let chosen =
            output("homes --file domain.rs --repo site --branch main --model sonnet --status abandoned");
        assert_eq!(chosen, output("homes --session session-2"), "{command}");
        assert_ne!(chosen, output("homes"), "{command}");
    }
}

#[test]
fn usage_selects_calls_and_groups_them() {
    let sandbox = team();
    assert_eq!(rows(&sandbox, "repo", "--json"), ["app 3/2", "site 1/1"]);
    assert_eq!(rows(&sandbox, "person", "--json --branch fix/*"), ["ana 1/1", "bo 1/1"]);
    assert_eq!(rows(&sandbox, "branch", "--json --model sonnet"), ["fix/quay 1/1", "main 2/2"]);
    assert_eq!(rows(&sandbox, "hour", "--json --repo site --timezone +05:30"), ["2026-06-01 19:00 1/1"]);
}

#[test]
fn a_window_opens_at_the_hour_of_its_first_call_whatever_the_period() {
    let sandbox = team();
    let all = ["2026-06-01 09:00 2/2", "2026-06-01 14:00 1/1", "2026-06-01 18:00 1/1"];
    assert_eq!(rows(&sandbox, "block", "--json"), all);
    assert_eq!(
        rows(&sandbox, "block", "--json --since 2026-06-01T12:00"),
        ["2026-06-01 09:00 1/1", all[1], all[2]]
    );
    // Bo's call does not fall in a window of Ana's.
    assert_eq!(rows(&sandbox, "block", "--json --person bo"), [all[2]]);
}

#[test]
fn repositories_fold_across_sessions() {
    let sandbox = Sandbox::new();
    let sessions = [
        ("ana", "app", "main", Some("git@github.com:acme/application.git")),
        ("ana", "app", "main", None),
        ("ana", "app/web/src", "main", None),
        ("bo", "application", "main", None),
        ("bo", "app", "main", None),
        ("bo", "app/web", "main", None),
        ("bo", "notes", "HEAD", None),
        ("bo", "notes/trip", "HEAD", None),
        ("ana", "a/site", "main", Some("git@github.com:acme/site.git")),
        ("ana", "b/site", "main", Some("git@github.com:other/site.git")),
        ("bo", "site", "main", None),
    ];
    for (number, (person, folder, branch, remote)) in (1..).zip(sessions) {
        let turn = ("09:40", branch, "claude-sonnet-4-5", "a.rs");
        sandbox.write("one.jsonl", transcript(number, folder, &[turn]));
        let mut session = sandbox.convert(&["one.jsonl"]).remove(0);
        session["auth_subject"] = person.into();
        if let Some(remote) = remote {
            session["git"]["remote"] = remote.into();
            session["repository"] = Value::Null;
            for span in session["spans"].as_array_mut().unwrap() {
                span["repository"] = Value::Null;
            }
        }
        sandbox.write(&format!("homes/{person}/{number}.jsonl"), format!("{session}\n"));
    }
    let expected = [
        "app 2/2",
        "github.com/acme/application 4/4",
        "github.com/acme/site 1/1",
        "github.com/other/site 1/1",
        "notes 1/1",
        "site 1/1",
        "trip 1/1",
    ];
    assert_eq!(rows(&sandbox, "repo", "--json"), expected);
    assert_eq!(sandbox.convert(&["homes/bo/6.jsonl"])[0]["repository"], "web");

    let report = sandbox.succeed("report homes -o -");
    let card = report.split_once("id=\"by-repository\"").unwrap().1.split_once("</section>").unwrap().0;
    assert_eq!(card.matches("<th scope=\"row\">").count(), expected.len());
    assert_eq!(report.matches("title=\"github.com/acme/application\"").count(), 4);
}
