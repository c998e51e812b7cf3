//! Harnesses that keep their sessions in a database, after rows have been deleted, edited or damaged.

use serde_json::Value;

use crate::sandbox::Sandbox;

/// A case of the fixtures, and its database.
type Case = (&'static str, &'static str);

const CRUSH: Case = ("crush/tools-and-summaries", "crush.db");
const CURSOR: Case = ("cursor/editor-2025", "Cursor/User/globalStorage/state.vscdb");
const GOOSE: Case = ("goose/ledger", "sessions.db");
const HERMES: Case = ("hermes/continued", "state.db");
const KIRO: Case = ("kiro/database", "data.sqlite3");
const ZED: Case = ("zed/current", ".local/share/zed/threads/threads.db");

fn change(sandbox: &Sandbox, folder: &str, (_, database): Case, sql: &str) {
    let path = sandbox.path(&format!("{folder}/{database}"));
    rusqlite::Connection::open(path).unwrap().execute_batch(sql).unwrap();
}

/// The case in `in`, after `sql`.
fn changed(case: Case, sql: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    change(sandbox.copy(format!("fixtures/{}", case.0), "in"), "in", case, sql);
    sandbox
}

fn sum(sessions: &[Value], pointer: &str) -> u64 {
    let value = |session: &Value| session["summary"].pointer(pointer).and_then(Value::as_f64);
    (sessions.iter().filter_map(value).sum::<f64>() * if pointer == "/cost_usd" { 1e4 } else { 1.0 }).round()
        as u64
}

fn totals(sessions: &[Value]) -> [u64; 5] {
    ["/prompts", "/llm_calls", "/tool_calls", "/usage/output", "/cost_usd"].map(|it| sum(sessions, it))
}

/// Asserts that `sql` changes no total, beside a backup or in an archive. Returns the archive's sessions.
#[track_caller]
fn counts_once(sandbox: &Sandbox, case: Case, sql: &str) -> Vec<Value> {
    let expected = totals(&sandbox.convert(&["in"]));
    sandbox.write(
        &format!("backup/{}", case.1),
        std::fs::read(sandbox.path(&format!("in/{}", case.1))).unwrap(),
    );
    sandbox.succeed("convert in -o archive.db");
    change(sandbox, "in", case, sql);
    assert_eq!(totals(&sandbox.convert(&["in", "backup"]))[1..], expected[1..], "beside a backup");
    sandbox.succeed("convert in -o archive.db");
    let archived = sandbox.convert(&["archive.db"]);
    assert_eq!(totals(&archived), expected, "in an archive");
    archived
}

#[test]
fn goose_counts_a_call_once_when_its_message_is_deleted() {
    let sandbox = changed(GOOSE, "");
    let billed = sum(&sandbox.convert(&["in"]), "/usage/output");
    counts_once(
        &sandbox,
        GOOSE,
        "delete from messages where message_id = 'msg_ferry6' or (message_id = 'msg_ferry2' and session_id = '20260601_1')",
    );
    assert_eq!(sum(&sandbox.convert(&["in"]), "/usage/output"), billed, "the fork still has the message");
}

#[test]
fn goose_keeps_a_session_that_is_cleared() {
    let alone = "delete from sessions where id <> '20260601_1'";
    assert_eq!(counts_once(&changed(GOOSE, alone), GOOSE, "delete from messages").len(), 1);
}

#[test]
fn a_sub_agent_whose_parent_is_deleted_counts_once() {
    let orphan = |condition: &str| {
        format!(
            "delete from messages where session_id in (select id from sessions where {condition});
            delete from sessions where {condition}"
        )
    };
    counts_once(&changed(GOOSE, ""), GOOSE, &orphan("id = '20260601_1'"));
    counts_once(&changed(CRUSH, ""), CRUSH, &orphan("parent_session_id is null"));
    let hermes = ("hermes/branch", "state.db");
    counts_once(&changed(hermes, ""), hermes, &orphan("parent_session_id is null"));
}

#[test]
fn hermes_counts_a_continuation_once_when_its_first_row_is_pruned_or_resumed() {
    let prune = "delete from messages where session_id like '%01'; delete from sessions where id like '%01'";
    counts_once(
        &changed(HERMES, ""),
        HERMES,
        &format!("{prune}; update sessions set parent_session_id = null"),
    );
    counts_once(&changed(HERMES, ""), HERMES, "update sessions set ended_at = null, end_reason = null");
}

#[test]
fn hermes_keeps_a_quick_reply_after_a_batch_of_copies() {
    let sql = "update messages set timestamp = 1780653630.01 + id * 1e-6 where id between 4 and 7;
        update messages set timestamp = 1780653630.4 where id = 8;
        update messages set role = 'assistant', content = 'Ash and Bryn.', tool_call_id = null, finish_reason = 'stop' where id = 3";
    assert_eq!(sum(&changed(HERMES, sql).convert(&["in"]), "/llm_calls"), 4);
}

/// Leaves Zed's first thread, with the members that `pairs` give to `json_set`.
fn zed_thread(pairs: &str) -> String {
    format!(
        "delete from threads where id not like '7ed00001%'; update threads set data = json_set(cast(data as text), {pairs})"
    )
}

#[test]
fn zed_bills_all_entries_but_those_made_up_after_an_overflow() {
    let fresh = |pairs| sum(&changed(ZED, &zed_thread(pairs)).convert(&["in"]), "/usage/fresh_input");
    let overflow = r#"'$.cumulative_token_usage.cache_read_input_tokens', 900000,
        '$.request_token_usage."7ed-u2"', json('{"input_tokens":200001}')"#;
    assert_eq!(fresh(overflow), 900);
    assert_eq!(fresh(r#"'$.cumulative_token_usage', json('{"input_tokens":150,"output_tokens":10}')"#), 350);
}

#[test]
fn zed_counts_a_renamed_import_and_an_upgraded_thread_once() {
    let renamed = changed(ZED, "update threads set summary = 'Loom' where id like '7ed00001%'");
    assert_eq!(totals(&renamed.convert(&["in"])), totals(&changed(ZED, "").convert(&["in"])));

    let older = r#"'$.version', '0.2.0', '$.request_token_usage', json('[]'), '$.messages',
        json('[{"id":0,"role":"user","text":"Hi"},{"id":1,"role":"assistant","text":"Hello"}]')"#;
    let newer = r#"'$.version', '0.3.0', '$.messages',
        json('[{"User":{"id":"new","content":[{"Text":"Hi"}]}},{"Agent":{"content":[{"Text":"Hello"}]}}]')"#;
    counts_once(&changed(ZED, &zed_thread(older)), ZED, &zed_thread(newer));
}

#[test]
fn an_archive_keeps_the_fullest_form_of_a_cursor_chat() {
    let sandbox = Sandbox::new();
    sandbox.copy("fixtures/cursor/editor-2026", "in");
    let expected = totals(&sandbox.convert(&["in"]));
    for (archive, paths) in [("a.db", ["in/.cursor", "in"]), ("b.db", ["in", "in/.cursor"])] {
        for path in paths {
            sandbox.succeed(&format!("convert {path} -o {archive}"));
        }
        assert_eq!(totals(&sandbox.convert(&[archive])), expected, "{paths:?}");
    }
}

#[test]
fn a_cursor_store_counts_a_turn_once_when_a_compaction_removes_its_prompt() {
    let store = ("cursor/command-line/.cursor/chats/7d1f/c0000008-5c1e-4d7a-9b20-6f3e8a41c7d5", "store.db");
    // The root lists each message in 34 bytes, and the prompt is the third. The padding makes the file grow.
    let sql = "update blobs set data = unhex(hex(substr(data, 1, 68)) || hex(substr(data, 103))) where typeof(data) = 'blob';
        create table padding as select zeroblob(9000)";
    counts_once(&changed(store, ""), store, sql);
}

#[test]
fn a_damaged_cursor_chat_still_owns_what_its_duplicate_copied() {
    let cut = changed(
        CURSOR,
        "update cursorDiskKV set value = substr(value, 1, 20) where key like 'composerData:c0000002%'",
    );
    let output = |sandbox: Sandbox| sum(&sandbox.convert(&["in"]), "/usage/output");
    assert_eq!(output(cut), output(changed(CURSOR, "")));
}

#[test]
fn an_unknown_cursor_bubble_gives_no_key() {
    let sql = r#"update cursorDiskKV set value = json_set(value, '$.type', 3,
        '$.toolFormerData.params', '{"repositoryInfo":{"pathEncryptionKey":"DECOY"}}') where key like '%cu-a3'"#;
    assert!(!changed(CURSOR, sql).succeed("convert in").contains("DECOY"));
}

#[test]
fn a_renamed_cursor_database_is_named_and_not_read() {
    let sandbox = changed(CURSOR, "");
    std::fs::rename(sandbox.path(&format!("in/{}", CURSOR.1)), sandbox.path("chats.sqlite")).unwrap();
    assert!(sandbox.run(&["list", "chats.sqlite"]).stderr.contains("rename it to state.vscdb"));
}

#[test]
fn kiro_needs_no_times() {
    let sql = "alter table conversations_v2 drop column created_at; update conversations_v2 set value =
        json_remove(value, '$.history[0].user.timestamp', '$.history[2].user.timestamp')";
    let read = |sql| totals(&changed(KIRO, sql).convert(&["in/data.sqlite3"]));
    assert_eq!(read(sql), read(""));
}

#[test]
fn a_database_that_cannot_be_opened_is_reported_in_its_place() {
    for path in [
        "AppData/Local/hermes/state.db",
        ".local/share/goose/sessions/sessions.db",
        ".local/share/kiro-cli/data.sqlite3",
        ".local/share/zed/threads/threads.db",
    ] {
        let sandbox = Sandbox::new();
        sandbox.write(&format!("in/{path}"), format!("SQLite format 3\0{}", "x".repeat(5000)));
        assert!(sandbox.run(&["check", "in"]).stdout.contains("unreadable-file"), "{path}");
    }
}

#[test]
fn encrypted_histories_are_in_the_tally_once() {
    let said = Sandbox::new().copy("fixtures/windsurf/hook", "in").run(&["usage", "in"]).stderr;
    assert!(
        said.contains("not read: Windsurf's encrypted history") && !said.contains("passed over"),
        "{said}"
    );
}

#[cfg(unix)]
#[test]
fn a_plugin_gets_a_database_with_a_sign_in_only_by_its_name() {
    for table in ["auth_kv", "auth_profile_store", "credential"] {
        let sandbox = Sandbox::new();
        let live = rusqlite::Connection::open(sandbox.write("in/a.db", "").path("in/a.db")).unwrap();
        let script = format!(
            r#"pragma journal_mode = wal; create table {table} (value); create table plays (id, line);
            insert into plays values ('a', '{{"type": "prompt", "content": "Hi"}}')"#
        );
        live.execute_batch(&script).unwrap();
        let run = |description: &str| {
            let plugin = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/programs/scripted.py");
            let mut command = sandbox.command_for_plugins(&["convert", "in", "--plugin", plugin]);
            sandbox.finish(command.env("DESCRIPTION", description))
        };
        assert_eq!(run(r#"{"files": ["a.db"], "syntax": "sqlite"}"#).lines().len(), 1);
        assert_eq!(run(r#"{"files": ["*.db"], "syntax": "sqlite"}"#).stdout, "");
        // This plugin fails on any head that is no answer.
        assert!(!run(r#"{"files": ["*"]}"#).stderr.contains("adapter-failed"));
    }
}
