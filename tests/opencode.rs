//! What the snapshots cannot show of OpenCode: live and renamed databases, and parts of a store.

use std::fs;

use serde_json::Value;

use crate::sandbox::Sandbox;

fn counts(sessions: &[Value], name: &str) -> Vec<u64> {
    sessions.iter().map(|session| session["summary"][name].as_u64().unwrap()).collect()
}

#[test]
fn a_turn_that_is_only_in_the_log_is_read_and_no_copy_is_left() {
    let sandbox = Sandbox::new();
    sandbox
        .copy("fixtures/opencode/compaction-and-undo", "home/.local/share/opencode")
        .write("tmp/.keep", "");
    let live = rusqlite::Connection::open(sandbox.path("home/.local/share/opencode/opencode.db")).unwrap();
    live.execute_batch(
        r#"pragma journal_mode = wal;
        insert into message values ('msg_b99', 'ses_b', 1791000099000, '{"role":"user"}');
        insert into part values ('prt_b99', 'msg_b99', 'ses_b', '{"type":"text","text":"Only in the log"}');"#,
    )
    .unwrap();
    let output = sandbox.command(&["convert"]).env("TMPDIR", sandbox.path("tmp")).output().unwrap();
    let output = String::from_utf8(output.stdout).unwrap();
    assert!(output.contains("Only in the log") && !output.contains("never-read"));
    assert_eq!(fs::read_dir(sandbox.path("tmp")).unwrap().count(), 1);
}

#[test]
fn a_renamed_database_is_read_when_it_is_named() {
    let sandbox = Sandbox::new();
    sandbox.copy("fixtures/opencode/subagents-and-fork", "data");
    let before = sandbox.convert(&["data"]);
    fs::rename(sandbox.path("data/opencode.db"), sandbox.path("monday.sqlite")).unwrap();
    assert_eq!(counts(&sandbox.convert(&["monday.sqlite"]), "llm_calls"), counts(&before, "llm_calls"));
}

#[test]
fn a_fork_owns_its_copies_once_the_source_is_gone() {
    let sandbox = Sandbox::new();
    sandbox.copy("fixtures/opencode/subagents-and-fork", "data");
    let database = rusqlite::Connection::open(sandbox.path("data/opencode.db")).unwrap();
    let delete = "delete from message where session_id != 'ses_f'; delete from session where id != 'ses_f'";
    database.execute_batch(delete).unwrap();
    assert_eq!(counts(&sandbox.convert(&["data"]), "llm_calls"), [2]);
}

#[test]
fn one_sessions_file_gives_that_session() {
    let sandbox = Sandbox::new();
    sandbox.copy("fixtures/opencode/upgraded", "data");
    let sessions = sandbox.convert(&["data/storage/session/p1/ses_i.json"]);
    assert_eq!(
        (counts(&sessions, "llm_calls"), sessions[0]["title"].as_str()),
        (vec![1], Some("Net the currants"))
    );
}

/// Two forks that a script ran side by side share their history, and made their own calls in one millisecond.
#[test]
fn calls_of_one_millisecond_all_count_also_in_an_export() {
    let sandbox = Sandbox::new();
    sandbox.copy("fixtures/opencode/subagents-and-fork", "data");
    let database = rusqlite::Connection::open(sandbox.path("data/opencode.db")).unwrap();
    database
        .execute_batch(
            "insert into session select 'ses_t', parent_id, directory, title, version, revert, time_created + 1
                from session where id = 'ses_f';
            insert into message select id || 't', 'ses_t', time_created, data from message where session_id = 'ses_f';
            insert into part select id || 't', message_id || 't', 'ses_t', data from part where session_id = 'ses_f';",
        )
        .unwrap();
    sandbox.run(&["convert", "data", "-o", "all.jsonl"]);
    sandbox.run(&["convert", "data", "-o", "all.db"]);
    for input in ["data", "all.jsonl", "all.db"] {
        let sessions = sandbox.convert(&[input]);
        assert_eq!(counts(&sessions, "llm_calls"), [3, 1, 1, 1], "{input}");
        assert_eq!(counts(&sessions, "prompts"), [1, 1, 1, 0], "{input}");
    }
}
