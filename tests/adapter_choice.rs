//! Which adapter gets a file, and `--debug`, which tells.

use serde_json::{Value, json};

use crate::sandbox::Sandbox;

const TRANSCRIPTS: &str = "fixtures/openclaude/basic/.openclaude";

/// The harnesses that `usage` names, each with its calls.
fn calls(sandbox: &Sandbox, paths: &[&str]) -> Vec<(String, u64)> {
    let run = sandbox.run(&[&["usage", "--by", "harness", "--json"], paths].concat());
    let usage = run.json();
    let row = |row: &Value| (row["harness"].as_str().unwrap().to_owned(), row["llm_calls"].as_u64().unwrap());
    usage["rows"].as_array().unwrap().iter().map(row).filter(|row| row.1 > 0).collect()
}

#[test]
fn a_fork_has_its_own_name_and_a_copy_outside_its_root_adds_nothing() {
    let sandbox = Sandbox::new();
    sandbox.copy(TRANSCRIPTS, "home/.openclaude");
    assert_eq!(calls(&sandbox, &[]), [("openclaude".to_owned(), 2)]);
    sandbox.copy(TRANSCRIPTS, "home/saved");
    assert_eq!(calls(&sandbox, &["home/saved"]), [("claude-code".to_owned(), 2)]);
    assert_eq!(calls(&sandbox, &["home"]).iter().map(|row| row.1).sum::<u64>(), 2);
}

#[cfg(unix)]
#[test]
fn a_root_may_be_a_link_to_a_folder_of_any_name() {
    let sandbox = Sandbox::new();
    sandbox.copy(TRANSCRIPTS, "disk/data");
    std::os::unix::fs::symlink(sandbox.path("disk/data"), sandbox.path("home/.openclaude")).unwrap();
    for paths in [&[][..], &["home"], &["home/.openclaude"]] {
        assert_eq!(calls(&sandbox, paths), [("openclaude".to_owned(), 2)], "{paths:?}");
    }
}

#[test]
fn a_harbor_run_counts_once_beside_the_agents_own_logs() {
    let trajectory = json!({
        "schema_version": "ATIF-v1.6",
        "session_id": "run-1",
        "agent": {"name": "claude-code", "version": "2.1.0"},
        "steps": [
            {"step_id": 1, "source": "user", "message": "How hot is the glaze firing?"},
            {"step_id": 2, "source": "agent", "message": "", "metrics": {"prompt_tokens": 310}},
            {"step_id": 3, "source": "agent", "message": "1220 C.", "metrics": {"prompt_tokens": 340}},
        ],
    })
    .to_string();
    let sandbox = Sandbox::new();
    sandbox
        .copy(TRANSCRIPTS, "job/trial/agent/sessions")
        .write("job/trial/agent/trajectory.json", &trajectory);
    assert_eq!(calls(&sandbox, &["job"]), [("atif".to_owned(), 2)]);
    assert_eq!(calls(&sandbox, &["job/trial/agent/sessions"]), [("claude-code".to_owned(), 2)]);
    assert_eq!(calls(&sandbox, &["job", "job/trial/agent/sessions"]).len(), 2);

    sandbox.write("job/trial/agent/trajectory.json", trajectory.replace("metrics", "notes"));
    assert!(calls(&sandbox, &["job"]).contains(&("claude-code".to_owned(), 2)));
    sandbox.copy(TRANSCRIPTS, "code/agent/docs").write("code/agent/trajectory.json", &trajectory);
    assert_eq!(calls(&sandbox, &["code"]).len(), 2);
}

#[test]
fn a_session_that_is_copied_into_a_forks_folder_stays_one_and_stays_forgotten() {
    let sandbox = Sandbox::new();
    sandbox.copy(TRANSCRIPTS, "home/.claude");
    assert_eq!(sandbox.run(&["convert", "-o", "a.db"]).code, 0);
    sandbox.copy(TRANSCRIPTS, "home/.openclaude");
    assert_eq!(calls(&sandbox, &[]), [("claude-code".to_owned(), 2)]);
    assert_eq!(sandbox.run(&["forget", "a.db", "--yes", "-s", "5b0c7e12"]).code, 0);
    assert_eq!(sandbox.run(&["convert", "home/.openclaude", "-o", "a.db"]).code, 0);
    assert!(!sandbox.run(&["convert", "a.db"]).stdout.contains("glaze"));
}

#[test]
fn debug_says_why_each_file_was_taken_or_passed_over() {
    let sandbox = Sandbox::new();
    sandbox.copy(TRANSCRIPTS, "home/.openclaude").write("home/.openclaude/settings.json", "{}");
    sandbox.write("home/list.json", "[]").write("home/photo.png", "").write("home/auth.json", "{}");
    sandbox.write("home/near.json", r#"{"projectHash": 1}"#).write("home/node_modules/a.json", "{}");
    let log = sandbox.run(&["list", "home", "--debug"]).stderr;
    for expected in [
        ".jsonl: taken by openclaude",
        "settings.json: not opened: it is private to openclaude",
        "list.json: passed over: it has no harness's signs",
        "near.json: passed over: gemini-cli did not recognise it",
        "photo.png: not opened: no harness has files of such a name",
        "auth.json: not opened: it is named like a credential store",
        "node_modules: not searched",
    ] {
        assert!(log.contains(expected), "{expected} is not in:\n{log}");
    }
    assert!(!sandbox.run(&["list", "home"]).stderr.contains("debug:"));
}
