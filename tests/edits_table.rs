//! The table `edits` while spans become and cease to be copies, and in archives that were made without it.
//!
//! In `tests/released/histories`, the original adds two lines to `oven.rs` and two to `Osprey.md`. The fork
//! has the first of these edits, and adds three lines to `tray.rs`.

use std::fs;

use serde_json::{Value, json};

use crate::archive::{FORMATS, assert_same, contents, holds};
use crate::claude::{file, id};
use crate::sandbox::{Sandbox, assert_refused, chat, contents_below};

const FORK: usize = 1;
const ORIGINAL: usize = 2;

fn with_histories() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.copy("tests/released/histories", "in").copy("tests/released/v2/busy", "old");
    sandbox.write("new.json", chat(1, "Ready?"));
    sandbox
}

/// The stored rows of one table of a database or a folder of NDJSON.
fn rows(sandbox: &Sandbox, archive: &str, table: &str) -> Vec<Value> {
    let row = |line: &String| serde_json::from_str(line.strip_prefix(table)?).ok();
    contents(sandbox, archive).iter().filter_map(row).collect()
}

/// Each edit as `SESSION PATH +ADDED`, after a check that its session has the same sum.
fn edits(sandbox: &Sandbox, archive: &str) -> Vec<String> {
    let (rows_of_edits, mut all) = (rows(sandbox, archive, "edits"), Vec::new());
    for session in rows(sandbox, archive, "sessions") {
        let own = rows_of_edits.iter().filter(|edit| edit["session_id"] == session["id"]);
        let sum: u64 = own.clone().filter_map(|edit| edit["lines_added"].as_u64()).sum();
        assert_eq!(session["lines_added"].as_u64().unwrap_or(0), sum, "{archive}");
        let name = if session["harness_session_id"] == id(FORK) { "fork" } else { "original" };
        all.extend(
            own.map(|it| format!("{name} {} +{}", it["path"].as_str().unwrap_or("-"), it["lines_added"])),
        );
    }
    assert_eq!(all.len(), rows_of_edits.len(), "{archive} has edits without a session");
    all.sort();
    all
}

const BOTH: [&str; 3] =
    ["fork /w/bakery/src/tray.rs +3", "original /w/bakery/Osprey.md +2", "original /w/bakery/src/oven.rs +2"];
const WITHOUT_PATHS: [&str; 3] = ["fork - +3", "original - +2", "original - +2"];
const FORK_ALONE: [&str; 2] = ["fork /w/bakery/src/oven.rs +2", "fork /w/bakery/src/tray.rs +3"];

#[test]
fn an_edit_counts_once_while_its_original_comes_and_is_forgotten() {
    for format in FORMATS {
        let sandbox = with_histories();
        let expect = |expected: &[&str]| {
            if matches!(format, "sqlite" | "ndjson") {
                return assert_eq!(edits(&sandbox, "out"), expected, "{format}");
            }
            let _ = fs::remove_dir_all(sandbox.path("fed"));
            sandbox.succeed(&format!("convert out --to {format} -o fed"));
            assert_same(&contents(&sandbox, "out"), &contents(&sandbox, "fed"), format);
        };
        sandbox.succeed(&format!("convert in/{} --to {format} -o out", file(FORK)));
        expect(&FORK_ALONE);
        sandbox.succeed(&format!("convert in --to {format} -o out"));
        expect(&BOTH);
        sandbox.succeed(&format!("forget out --session {} --yes", id(ORIGINAL)));
        expect(&FORK_ALONE);
        assert_eq!(holds(&sandbox, "out", &["Osprey"]), None);
    }
}

#[test]
fn without_content_the_counts_stay_and_the_paths_go() {
    let sandbox = with_histories();
    sandbox.succeed("convert in -o out.db");
    fs::remove_dir_all(sandbox.path("in")).unwrap();
    sandbox.succeed("convert new.json --content none --remake -o out.db");
    assert_eq!(edits(&sandbox, "out.db"), WITHOUT_PATHS);
    assert_eq!(holds(&sandbox, "out.db", &["Osprey", "oven.rs", "4f2a9c1"]), None);
}

#[test]
fn an_archive_of_version_2_tells_what_was_done_and_is_not_changed_by_that() {
    let sandbox = with_histories();
    let told = |path: &str| {
        let commands =
            ["list --json", "list --json --file src/tray.rs", "usage --json --by repo,mcp-server,skill"];
        commands.map(|command| without_sources(&sandbox.succeed(&format!("{command} {path}"))))
    };
    for old in ["old/history.db", "old/parquet"] {
        let before = contents_below(&sandbox.path("old"));
        assert_eq!(told(old), told("in"), "{old}");
        assert!(contents_below(&sandbox.path("old")) == before, "{old}");
    }
}

/// The lines of a JSON document, but those that name a history's file.
fn without_sources(json: &str) -> Vec<String> {
    json.lines().filter(|line| !line.contains(".jsonl")).map(str::to_owned).collect()
}

#[test]
fn an_archive_of_version_2_is_filled_from_its_own_rows() {
    let sandbox = with_histories();
    for (format, old) in [("sqlite", "old/history.db"), ("parquet", "old/parquet")] {
        sandbox.succeed(&format!("convert new.json {old} --to {format} -o {format}"));
        sandbox.succeed(&format!("convert new.json --to {format} -o {old}"));
        assert_same(&contents(&sandbox, old), &contents(&sandbox, format), format);
    }
    assert_eq!(edits(&sandbox, "old/history.db"), BOTH);
    let label = fs::read_to_string(sandbox.path("old/parquet/_sessum/format.json")).unwrap();
    assert!(label.contains(r#""version":3"#));

    let connection = rusqlite::Connection::open(sandbox.path("old/history.db")).unwrap();
    for (sql, expected) in [
        ("select user_version || '' from pragma_user_version", "3"),
        ("select repository || ' ' || git_branch from llm_calls where git_branch is not null", "bakery rye"),
        ("select mcp_server || ' ' || mcp_tool from tool_calls where mcp_tool is not null", "pantry count"),
        ("select path from tool_calls where category = 'read'", "/w/bakery/src/oven.rs"),
        ("select commits from sessions where commits is not null", r#"["4f2a9c1"]"#),
    ] {
        assert_eq!(connection.query_row(sql, [], |row| row.get::<_, String>(0)).unwrap(), expected, "{sql}");
    }
}

/// `redacted` was made with `--redact-pattern Osprey`, and `withheld` with `--content text`.
#[test]
fn a_migration_keeps_the_privacy_and_guesses_nothing() {
    let sandbox = with_histories();
    let changes = || -> Vec<_> {
        let sessions = rows(&sandbox, "old/withheld", "sessions");
        let old = sessions.iter().filter(|it| it["harness"] == "claude-code");
        old.map(|it| json!([it["repository"], it["files_changed"], it["lines_added"]])).collect()
    };
    for old in ["old/redacted", "old/withheld"] {
        sandbox.succeed(&format!("convert new.json --to ndjson -o {old}"));
    }
    assert_eq!(edits(&sandbox, "old/redacted").len(), 3);
    assert_eq!(changes(), vec![json!(["bakery", null, null]); 2]);

    // The files tell what the rows could not.
    for old in ["old/redacted", "old/withheld"] {
        sandbox.succeed(&format!("convert in --to ndjson -o {old}"));
        assert_eq!(holds(&sandbox, old, &["Osprey"]), None);
    }
    assert_eq!(edits(&sandbox, "old/withheld"), WITHOUT_PATHS);
}

#[test]
fn a_migration_leaves_the_users_own_tables_and_views() {
    let sandbox = with_histories();
    let open = || rusqlite::Connection::open(sandbox.path("old/history.db")).unwrap();
    let own = "create table edits (note); drop view tool_calls; create view tool_calls as select 7 as mine";
    open().execute_batch(own).unwrap();
    assert_refused(&sandbox, "convert new.json -o old/history.db", "`edits` that sessum did not make");
    assert_eq!(sandbox.convert(&["old/history.db"]).len(), 2);
    open().execute_batch("alter table edits rename to notes").unwrap();
    sandbox.succeed("convert new.json -o old/history.db");
    assert_eq!(open().query_row("select mine from tool_calls", [], |row| row.get::<_, i64>(0)).unwrap(), 7);
}
