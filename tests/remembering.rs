//! A destination's own privacy, prices and owners, and what it is told to forget.

use std::fs;

use serde_json::Value;

use crate::archive::{FORMATS, holds};
use crate::claude::{file, id, saying};
use crate::keeping::{calls, delete, save};
use crate::sandbox::{Sandbox, assert_refused, files_below};

const KEY: &str = "ghp_4kQ9zLm2Vb7XcR1tY8nWp3sD6fH0jA5eU2gB";

fn save_saying(sandbox: &Sandbox, home: &str, session: usize, turns: &[u64], words: &str) {
    sandbox.write(
        &format!("{home}/{}", file(session)),
        saying(session, turns, None, |turn| format!("{words} {turn}")),
    );
}

fn cost(sandbox: &Sandbox, arguments: &str) -> Value {
    sandbox.answer(&format!("usage {arguments} --json"))["totals"]["cost_usd"].clone()
}

#[test]
fn a_run_that_names_no_flag_has_those_of_the_destination() {
    for format in FORMATS {
        let sandbox = Sandbox::new();
        sandbox.write("prices.json", r#"{"claude-sonnet-4-5": {"input": 0, "output": 1000000}}"#);
        save_saying(&sandbox, "homes/ann", 1, &[1], KEY);
        let flags = "--redact-pattern Osprey --redact-pattern ACME-[0-9]+ --content text --prices prices.json --org-id acme";
        sandbox.succeed(&format!("convert homes {flags} --auth-subject-from homes --to {format} -o team"));
        fs::remove_file(sandbox.path("prices.json")).unwrap();
        save_saying(&sandbox, "homes/ann", 1, &[1, 2], KEY);
        save_saying(&sandbox, "homes/bob", 2, &[4], "Osprey ACME-42");
        let run = sandbox.run(&["convert", "homes", "--to", format, "-o", "team"]);
        assert!(
            run.stderr.contains("as the destination was made: --content text --redact"),
            "{}",
            run.stderr
        );

        assert_eq!(calls(&sandbox, "team"), "ann: 1 2 | bob: 4");
        let sessions = sandbox.convert(&["team"]);
        assert!(sessions.iter().all(|it| it["org_id"] == "acme" && it["content_level"] == "text"));
        assert!(sessions.iter().any(|it| it["summary"]["label"] == "[REDACTED:custom] [REDACTED:custom] 4"));
        assert_eq!(holds(&sandbox, "team", &[KEY, "Osprey", "ACME-42"]), None);

        // Costs and owners stay on the way out too.
        sandbox.succeed("convert team --auth-subject eve -o team.jsonl");
        assert_eq!(calls(&sandbox, "team.jsonl --auth-subject eve"), "ann: 1 2 | bob: 4");
        assert_eq!([cost(&sandbox, "team"), cost(&sandbox, "team.jsonl")], [7.0, 7.0]);
        sandbox.write("prices.json", r#"{"claude-sonnet-4-5": {"input": 0, "output": 2000000}}"#);
        assert_eq!(cost(&sandbox, "team --prices prices.json"), 14.0);
    }
}

#[test]
fn what_would_expose_or_destroy_is_refused_until_it_is_remade() {
    for format in ["sqlite", "ndjson"] {
        let sandbox = Sandbox::new();
        let convert = |flags: &str| format!("convert in --to {format} -o out {flags}");
        save_saying(&sandbox, "in", 1, &[1], KEY);
        sandbox.succeed(&convert("--content text --max-text 5000"));
        for (flags, harm) in [
            ("--content all", "expose"),
            ("--content none", "destroy"),
            ("--max-text 9", "destroy"),
            ("--media", "expose"),
        ] {
            assert_refused(&sandbox, &convert(flags), &format!("{flags} would {harm}"));
        }
        sandbox.succeed(&convert("--redact"));
        assert_eq!(holds(&sandbox, "out", &[KEY]), None);
        sandbox.succeed(&convert("--content none --remake"));
        assert_eq!(holds(&sandbox, "out", &["Done."]), None);
        sandbox.succeed(&convert("--remake"));
        assert!(sandbox.succeed("convert out").contains(KEY));
    }
}

#[test]
fn an_owner_stays_until_the_archive_is_remade() {
    let sandbox = Sandbox::new();
    save(&sandbox, "ann", 1, &[1]);
    save(&sandbox, "bob", 2, &[2]);
    let run = |flags: &str| {
        sandbox.succeed(&format!("convert {flags} -o team.db"));
        sandbox.succeed("convert team.db --to csv -o fed");
        assert_eq!(calls(&sandbox, "fed"), calls(&sandbox, "team.db"));
        calls(&sandbox, "team.db")
    };
    run("ann --auth-subject ann");
    assert_eq!(run("bob --auth-subject bob"), "ann: 1 | bob: 2");
    assert_eq!(run("ann --auth-subject eve"), "ann: 1 | bob: 2");
    save(&sandbox, "bob", 1, &[1, 3]);
    save(&sandbox, "bob", 3, &[4]);
    assert_eq!(run("bob"), "ann: 1 3bob | bob: 2 | bob: 4");
    assert_eq!(run("bob --auth-subject rob --remake"), "rob: 1 3 | rob: 2 | rob: 4");
}

#[test]
fn a_folder_of_pages_is_as_private_as_its_last_run() {
    for format in ["atif", "html"] {
        let sandbox = Sandbox::new();
        let convert = |flags: &str| format!("convert in --to {format} -o out {flags}");
        save_saying(&sandbox, "in", 1, &[1], KEY);
        save_saying(&sandbox, "in", 2, &[2], KEY);
        save_saying(&sandbox, "in", 3, &[3], "Nothing to hide");
        sandbox.write("out/notes.txt", "Mine").succeed(&convert("-q"));
        delete(&sandbox, "in", 1);
        delete(&sandbox, "in", 3);
        let run = sandbox.run_line(&convert("--redact"));
        assert!(
            run.code == 2 && run.stderr.matches("2026-03-01-claude-code-").count() == 1,
            "{}",
            run.stderr
        );
        sandbox.succeed(&convert("--redact --remake"));
        sandbox.succeed(&convert("-q"));
        assert_eq!(holds(&sandbox, "out", &[KEY]), None);
        assert!(
            holds(&sandbox, "out", &["Nothing to hide"]).is_some() && sandbox.path("out/notes.txt").exists()
        );
    }
}

#[test]
fn forgetting_reaches_all_that_is_fed_and_a_fork_takes_over() {
    for format in FORMATS {
        let sandbox = Sandbox::new();
        let feed = || {
            sandbox.succeed(&format!("convert in --to {format} -o first"));
            for fed in [
                "first -o fed.db",
                "fed.db --to csv -o further",
                "first -o fed.jsonl",
                "first --to atif -o pages",
                "first -o fed.md",
            ] {
                sandbox.succeed(&format!("convert {fed}"));
            }
            let all = ["first", "fed.db", "further", "fed.jsonl"].map(|path| calls(&sandbox, path));
            assert!(all.iter().all(|it| *it == all[0]), "{format}: {all:?}");
            all[0].clone()
        };
        let prompt = |turn| if turn == 2 { "Jo's salary".to_owned() } else { "On".to_owned() };
        sandbox.write(&format!("in/{}", file(1)), saying(1, &[1, 2], None, prompt));
        save(&sandbox, "in", 2, &[1, 3]);
        let owner = if feed() == "1 2 | 1* 3" { 1 } else { 2 };
        let forget = format!("forget first --session {}", id(owner));
        assert_refused(&sandbox, &forget, "add --yes");
        assert!(sandbox.succeed(&format!("{forget} --dry-run")).contains("claude-code  2 model calls"));
        sandbox.succeed(&format!("{forget} --yes"));
        assert_eq!(feed(), if owner == 1 { "1 3" } else { "1 2" });
        assert_eq!(files_below(&sandbox.path("pages")).len(), 1);

        sandbox.succeed("forget first --before 2026-03-02 --timezone UTC --yes");
        for fed in ["fed.db", "fed.jsonl", "fed.md"] {
            sandbox.run(&["convert", "first", "-o", fed]);
        }
        for path in ["first", "fed.db", "fed.jsonl", "fed.md"] {
            assert_eq!(holds(&sandbox, path, &["salary", &id(1), &id(2)]), None, "{format}");
        }
    }
}

#[test]
fn the_copies_in_an_export_count_once_their_original_is_forgotten() {
    let sandbox = Sandbox::new();
    save(&sandbox, "in", 1, &[1, 2]);
    save(&sandbox, "in", 2, &[1, 3]);
    let owner = if calls(&sandbox, "in") == "1 2 | 1* 3" { 1 } else { 2 };
    sandbox.succeed("convert in -o all.jsonl");
    sandbox.succeed("convert all.jsonl -o all.db");
    sandbox.succeed(&format!("forget all.db --session {} --yes", id(owner)));
    let left = calls(&sandbox, "all.db");
    assert_eq!(left, if owner == 1 { "1 3" } else { "1 2" });
    sandbox.succeed("convert all.jsonl -o all.db");
    assert_eq!(calls(&sandbox, "all.db"), left);

    sandbox.succeed(&format!("convert all.jsonl --session {} -o early.db", id(owner)));
    sandbox.succeed(&format!("forget early.db --session {} --yes", id(owner)));
    sandbox.succeed("convert all.jsonl -o early.db");
    assert_eq!(calls(&sandbox, "early.db"), left);
}

#[test]
fn an_archive_can_be_redacted_after_its_histories_are_gone() {
    for format in FORMATS {
        let sandbox = Sandbox::new();
        save_saying(&sandbox, "in", 1, &[1, 2], KEY);
        sandbox.succeed(&format!("convert in --to {format} -o kept"));
        sandbox.succeed(&format!("convert --redact --to {format} -o kept"));
        assert_eq!(holds(&sandbox, "kept", &[KEY]), None, "{format}");
        assert_eq!(calls(&sandbox, "kept"), "1 2");

        sandbox.succeed(&format!("convert --redact --to {format} -o new"));
        assert!(!sandbox.path("new").exists());
    }
}

#[test]
fn forgetting_a_person_leaves_what_only_others_have() {
    let sandbox = Sandbox::new();
    let prompt = |turn| if turn == 9 { "Amy's own".to_owned() } else { "Zed's own".to_owned() };
    save(&sandbox, "homes/amy", 2, &[20]);
    save_saying(&sandbox, "homes/zed", 3, &[30], "Zed's own");
    sandbox.write(
        &format!("homes/amy/{}", file(1)),
        saying(1, &[1, 9], None, |turn| if turn == 1 { "Shared".into() } else { prompt(turn) }),
    );
    sandbox.write(&format!("homes/zed/{}", file(1)), saying(1, &[1, 2, 3], None, prompt));
    sandbox.write(&format!("homes/zed/{}", file(4)), "{\"broken\n");
    sandbox.succeed("convert homes --auth-subject-from homes -o team.db");
    assert_eq!(calls(&sandbox, "team.db"), "zed: 1 2~ 3~ 9amy | amy: 20 | zed: 30");
    sandbox.succeed("forget team.db --person zed --yes");
    assert_eq!(calls(&sandbox, "team.db"), "amy: 9 | amy: 20");
    assert_eq!(holds(&sandbox, "team.db", &["Zed's own", "zed"]), None);
    // Her own copy of the first turn is hers to keep.
    sandbox.succeed("convert homes -o team.db");
    assert_eq!(calls(&sandbox, "team.db"), "amy: 1 9 | amy: 20");
    assert_eq!(holds(&sandbox, "team.db", &["Zed's own", "zed"]), None);
}

#[test]
fn rows_deleted_by_hand_stay_where_they_were_fed() {
    let sandbox = Sandbox::new();
    save(&sandbox, "in", 1, &[1]);
    save(&sandbox, "in", 2, &[2]);
    sandbox.succeed("convert in -o working.db");
    sandbox.succeed("convert working.db -o lasting.db");
    let prune = "delete from sessions where output_tokens = 1";
    rusqlite::Connection::open(sandbox.path("working.db")).unwrap().execute_batch(prune).unwrap();
    sandbox.succeed("convert working.db -o lasting.db");
    assert_eq!([calls(&sandbox, "working.db"), calls(&sandbox, "lasting.db")], ["2", "1 | 2"]);
}
