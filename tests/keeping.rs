//! What was billed stays: copies that went on apart, restores, edits, and exports that are replaced.

use std::fs;

use serde_json::Value;

use crate::archive::{FORMATS, contents, holds};
use crate::claude::{file, outline, saying, transcript};
use crate::sandbox::{Sandbox, chat, files_below, on_each_fixture};

pub(crate) fn save(sandbox: &Sandbox, home: &str, session: usize, turns: &[u64]) {
    sandbox.write(&format!("{home}/{}", file(session)), transcript(session, turns, None));
}

pub(crate) fn delete(sandbox: &Sandbox, home: &str, session: usize) {
    fs::remove_file(sandbox.path(&format!("{home}/{}", file(session)))).unwrap();
}

/// The outline of `path`, whose sessions must be valid.
#[track_caller]
pub(crate) fn calls(sandbox: &Sandbox, path: &str) -> String {
    let run = sandbox.run_line(&format!("convert {path}"));
    sandbox.write("checked/sessions.jsonl", &run.stdout);
    if !run.stdout.is_empty() {
        sandbox.succeed("validate checked/sessions.jsonl");
    }
    outline(&run.lines())
}

#[test]
fn copies_that_went_on_apart_are_merged_and_the_last_to_go_on_is_the_conversation() {
    let sandbox = Sandbox::new();
    save(&sandbox, "homes/amy", 1, &[1, 2, 9]);
    save(&sandbox, "homes/zed", 1, &[1, 2, 3, 4]);
    assert_eq!(calls(&sandbox, "homes"), "1 2 3~ 4~ 9");
    assert_eq!(calls(&sandbox, "homes --auth-subject-from homes"), "zed: 1 2 3~ 4~ 9amy");
    let usage = sandbox.answer("usage homes --auth-subject-from homes --by subject --json");
    let rows = usage["rows"]
        .as_array()
        .unwrap()
        .iter()
        .map(|row| format!("{} {}", row["subject"], row["llm_calls"]));
    assert_eq!(
        rows.collect::<std::collections::BTreeSet<_>>(),
        [r#""amy" 1"#, r#""zed" 4"#].map(String::from).into()
    );
}

#[test]
fn a_call_is_of_the_person_whose_file_has_it_where_an_adapter_joins_homes() {
    let sandbox = Sandbox::new();
    sandbox
        .copy("fixtures/codex/nested-agents", "homes/amy")
        .copy("fixtures/codex/nested-agents", "homes/zed");
    // The last file is a session of its own.
    let youngest = files_below(&sandbox.path("homes/amy")).remove(2);
    fs::remove_file(&youngest).unwrap();
    let sessions = sandbox.convert(&["homes", "--auth-subject-from", "homes"]);
    let name = youngest.file_name().unwrap().to_str().unwrap();
    let mut calls = sessions[0]["spans"].as_array().unwrap().clone();
    calls.retain(|span| span["kind"] == "llm");
    assert!(sessions[0]["auth_subject"] == "amy" && calls.iter().any(|span| span["auth_subject"] == "zed"));
    for call in calls {
        assert_eq!(call["auth_subject"] == "zed", call["source"]["file"].as_str().unwrap().ends_with(name));
    }
}

#[test]
fn a_restore_an_undo_or_another_machine_loses_no_call() {
    let steps: [(&str, &[u64], &str); 7] = [
        ("laptop", &[1, 2, 3], "1 2 3"),
        ("laptop", &[1], "1 2 3"),
        ("laptop", &[1, 4], "1 2~ 3~ 4"),
        ("laptop", &[1, 4, 5], "1 2~ 3~ 4 5"),
        ("desktop", &[1, 2, 6], "1 2 3~ 4~ 5~ 6"),
        ("laptop", &[1, 4, 5], "1 2 3~ 4~ 5~ 6"),
        ("laptop", &[1, 4, 5, 7], "1 2~ 3~ 4 5 6~ 7"),
    ];
    for format in FORMATS {
        let sandbox = Sandbox::new();
        for (home, turns, expected) in steps {
            save(&sandbox, home, 1, turns);
            sandbox.succeed(&format!("convert {home} --to {format} -o archive"));
            assert_eq!(calls(&sandbox, "archive"), expected, "{format}");
        }
    }
}

#[test]
fn calls_that_a_restore_replaced_by_their_sum_count_once() {
    let (sandbox, file) = (Sandbox::new(), "in/tasks/1757000000000/ui_messages.json");
    let restored = fs::read_to_string(sandbox.copy("fixtures/cline-classic/xml", "in").path(file)).unwrap();
    let usage = |path| sandbox.convert(&[path])[0]["summary"]["usage"].clone();
    let earlier =
        restored.replace("deleted_api_reqs", "api_req_started").replace("1757000012000", "1757000011500");
    for messages in [earlier, restored] {
        sandbox.write(file, messages).succeed("convert in --to sqlite -o a.db");
        assert_eq!(usage("a.db"), usage("in"));
    }
}

/// Adapters make up for a lost record with totals, and with calls under other keys.
#[test]
fn a_copy_that_has_lost_something_adds_nothing() {
    let figures = |sandbox: &Sandbox, paths: &[&str]| {
        let (sessions, _) =
            sessum::Reader::new().discover(paths.iter().map(|it| sandbox.path(it))).unwrap().collect();
        let figures = |it: sessum::model::Session| {
            (it.id, (it.summary.llm_calls, it.summary.usage.map(|it| it.total())))
        };
        sessions.into_iter().map(figures).collect::<std::collections::BTreeMap<_, _>>()
    };
    // A worn copy can seem older or younger, and so change which relative owns a call.
    let sum = |all: &std::collections::BTreeMap<_, (u64, Option<u64>)>| {
        all.values().fold((0, 0), |sum, it| (sum.0 + it.0, sum.1 + it.1.unwrap_or(0)))
    };
    on_each_fixture(1, |case, _, _| {
        let sandbox = Sandbox::new();
        let expected = figures(sandbox.copy(case, "whole").copy(case, "worn"), &["whole"]);
        for path in files_below(&sandbox.path("worn")) {
            let bytes = fs::read(&path).unwrap();
            let ends = (0..bytes.len())
                .filter(|&at| bytes[at] == b'\n' && path.extension().is_some_and(|it| it == "jsonl"));
            for end in ends.map(|at| Some(at + 1)).chain([
                Some(0),
                Some(bytes.len() / 2),
                Some(bytes.len() * 4 / 5),
                None,
            ]) {
                end.map_or_else(|| fs::remove_file(&path), |end| fs::write(&path, &bytes[..end])).unwrap();
                // What is left can pass for a session of its own, which is no copy.
                let both = figures(&sandbox, &["whole", "worn"]);
                if both.len() == expected.len() {
                    assert_eq!(sum(&both), sum(&expected), "{} at {end:?}", path.display());
                }
            }
            fs::write(&path, bytes).unwrap();
        }
    });
}

#[test]
fn a_record_that_was_edited_is_replaced_and_leaves_no_byte() {
    for format in ["sqlite", "csv"] {
        let sandbox = Sandbox::new();
        let run = |turns: &[u64], password: &str| {
            sandbox.write(
                &format!("in/{}", file(1)),
                saying(1, turns, None, |turn| format!("{turn}: {}", if turn == 1 { password } else { "on" })),
            );
            sandbox.write("in/chat.json", chat(1, password));
            sandbox.succeed(&format!("convert in --to {format} -o archive"));
        };
        run(&[1, 2], "walnut-oar-17");
        run(&[1, 3], "walnut-oar-17");
        run(&[1, 3], "(removed)");
        let sessions = sandbox.convert(&["archive", "--harness", "claude-code"]);
        assert_eq!(outline(&sessions), "1 2~ 3");
        assert_eq!(sessions[0]["summary"]["label"], "1: (removed)");
        assert_eq!(sandbox.convert(&["archive", "--harness", "mcphost"]).len(), 1);
        assert_eq!(holds(&sandbox, "archive", &["walnut-oar"]), None, "{format}");
    }
}

#[test]
fn a_new_line_writes_only_its_own_rows() {
    let sandbox = Sandbox::new();
    save(&sandbox, "in", 1, &[1, 2, 3]);
    sandbox.succeed("convert in -o history.db");
    let connection = rusqlite::Connection::open(sandbox.path("history.db")).unwrap();
    let trigger = |event| {
        format!(
            "create trigger on_{event} after {event} on spans begin insert into seen values ('{event}'); end;"
        )
    };
    connection
        .execute_batch(&format!(
            "create table seen (event); {}",
            ["insert", "update", "delete"].map(trigger).concat()
        ))
        .unwrap();
    save(&sandbox, "in", 1, &[1, 2, 3, 4]);
    sandbox.succeed("convert in -o history.db");
    let seen: String =
        connection.query_row("select group_concat(event) from seen", [], |row| row.get(0)).unwrap();
    assert_eq!(seen, "insert,insert,insert");
}

#[test]
fn an_export_keeps_what_its_sources_have_lost() {
    for out in ["all.jsonl.zst", "all.json"] {
        let sandbox = Sandbox::new();
        let export = |arguments: &str| {
            sandbox.succeed(&format!("convert {arguments} -o {out}"));
            calls(&sandbox, out)
        };
        save(&sandbox, "in", 1, &[1, 2]);
        save(&sandbox, "in", 2, &[1, 2, 3, 4]);
        save(&sandbox, "other", 3, &[20]);
        let whole = export("in");
        let bytes = fs::read(sandbox.path(out)).unwrap();
        assert_eq!((export("in"), fs::read(sandbox.path(out)).unwrap()), (whole.clone(), bytes));
        delete(&sandbox, "in", 1);
        assert_eq!(export("in"), whole);
        assert_eq!(export("in --project mistyped"), whole);
        save(&sandbox, "in", 2, &[1, 2, 5]);
        let kept = export("in");
        assert_eq!(kept.replace('*', ""), "1 2 | 1 2 3~ 4~ 5");
        assert_eq!(kept.matches('*').count(), 2);
        assert_eq!(export("in --content none"), kept);
        assert!(!sandbox.succeed(&format!("convert {out}")).contains("Done."));
        assert_eq!(export("other"), "20");
    }
}

#[test]
fn an_export_keeps_its_owners_until_others_are_named() {
    let sandbox = Sandbox::new();
    save(&sandbox, "homes/amy", 1, &[1, 2, 3]);
    save(&sandbox, "homes/zed", 1, &[1, 9]);
    for flags in [" --auth-subject-from homes --org-id acme", ""] {
        sandbox.succeed(&format!("convert homes -o all.jsonl{flags}"));
        assert_eq!(calls(&sandbox, "all.jsonl"), "amy: 1 2~ 3~ 9zed");
        assert_eq!(sandbox.convert(&["all.jsonl"])[0]["org_id"], "acme");
    }
    sandbox.succeed("convert homes -o all.jsonl --auth-subject bo");
    assert!(calls(&sandbox, "all.jsonl").starts_with("bo: "));
}

#[test]
fn an_export_that_lies_among_the_histories_is_one_of_them() {
    let sandbox = Sandbox::new();
    save(&sandbox, "old", 1, &[1]);
    save(&sandbox, "in", 2, &[2]);
    sandbox.succeed("convert old -o in/all.jsonl");
    sandbox.succeed("convert in -o in/all.jsonl");
    assert_eq!(calls(&sandbox, "in/all.jsonl"), "1 | 2");
}

#[test]
fn tables_outlive_their_ledger_and_a_database_its_dump() {
    for format in ["ndjson", "csv", "parquet"] {
        for lost in ["out/_sessum/ledger.db", "out/_sessum"] {
            let sandbox = Sandbox::new();
            let key = format!("ghp_{}", "a1".repeat(18));
            sandbox.write(&format!("in/{}", file(1)), saying(1, &[1, 2], None, |_| key.clone()));
            sandbox.succeed(&format!("convert in --redact --to {format} -o out"));
            fs::remove_file(sandbox.path(lost)).or_else(|_| fs::remove_dir_all(sandbox.path(lost))).unwrap();
            assert_eq!(calls(&sandbox, "out"), "1 2");
            delete(&sandbox, "in", 1);
            sandbox.write(&format!("in/{}", file(2)), saying(2, &[1, 2, 3], None, |_| key.clone()));
            sandbox.succeed(&format!("convert in --to {format} -o out"));
            assert_eq!(calls(&sandbox, "out").matches('*').count(), 2);
            assert!(!sandbox.succeed("convert out").contains(&key), "{format} without {lost}");
        }
    }
    let sandbox = Sandbox::new();
    save(&sandbox, "in", 1, &[1]);
    sandbox.succeed("convert in -o history.db");
    let unmark = "pragma application_id = 0; pragma user_version = 0";
    rusqlite::Connection::open(sandbox.path("history.db")).unwrap().execute_batch(unmark).unwrap();
    assert_eq!(calls(&sandbox, "history.db"), "1");
    save(&sandbox, "in", 1, &[1, 2]);
    sandbox.succeed("convert in -o history.db");
    assert_eq!(calls(&sandbox, "history.db"), "1 2");
}

#[test]
fn a_family_stays_in_its_shard_while_its_sessions_come_and_go() {
    let sandbox = Sandbox::new();
    // Each is a fork of the one before, and they are linked by nothing else.
    let pi = |number: usize| {
        let header = serde_json::json!({"type": "session", "version": 3, "id": format!("s{number}"), "cwd": format!("/w{number}"),
            "timestamp": format!("2026-03-01T12:00:{number:02}Z"), "parentSession": format!("/in/2026Z_s{}.jsonl", number - 1)});
        let call = |turn: usize| {
            let message = serde_json::json!({"role": "assistant", "content": [], "usage": {"input": 1, "output": 1}, "timestamp": turn});
            let time = format!("2026-03-01T12:00:{turn:02}.5Z");
            format!(
                "{}\n",
                serde_json::json!({"type": "message", "id": format!("e{turn}"), "timestamp": time, "message": message})
            )
        };
        format!("{header}\n{}", (number.max(2) - 1..=number).map(call).collect::<String>())
    };
    for night in 1..=8 {
        sandbox.write(&format!("in/2026Z_s{night}.jsonl"), pi(night));
        let _ = fs::remove_file(sandbox.path(&format!("in/2026Z_s{}.jsonl", night.saturating_sub(2))));
        let mut output = 0;
        for shard in 1..=3 {
            sandbox.succeed(&format!("convert in --shard {shard}/3 --to ndjson -o shard{shard}"));
            for row in contents(&sandbox, &format!("shard{shard}"))
                .iter()
                .filter_map(|row| row.strip_prefix("sessions"))
            {
                output += serde_json::from_str::<Value>(row).unwrap()["output_tokens"].as_u64().unwrap();
            }
        }
        assert_eq!(output, night as u64);
    }
}

#[test]
fn a_file_that_gives_no_session_has_rows_until_it_is_mended() {
    for format in ["sqlite", "csv"] {
        let sandbox = Sandbox::new();
        let lost = |out: &str| {
            sandbox.succeed(&format!("convert in --to {format} -o first"));
            sandbox.succeed(&format!("convert first --to {format} -o fed"));
            let rows = contents(&sandbox, out);
            rows.into_iter()
                .filter(|row| row.starts_with("findings") && row.contains(&file(2)))
                .collect::<Vec<_>>()
        };
        save(&sandbox, "in", 1, &[1]);
        sandbox.write(&format!("in/{}", file(2)), "version https://git-lfs.example/spec/v1\n");
        let rows = lost("first");
        assert!(rows.len() == 1 && rows[0].contains("claude-code") && rows[0].contains("error"), "{rows:?}");
        assert!(sandbox.succeed("convert in --to csv --table findings").contains(&file(2)));
        assert!(sandbox.succeed("convert in --to postgres").contains(&file(2)));
        delete(&sandbox, "in", 2);
        assert_eq!(lost("fed"), rows);
        save(&sandbox, "in", 2, &[2]);
        assert_eq!([lost("first"), lost("fed")], [[""; 0]; 2]);
    }
}
