//! The children of `pi-subagents` count once, wherever their files are and whichever are left. Runs side by
//! side count each.

use std::fs;

use serde_json::json;

use crate::sandbox::Sandbox;

const PARENT: &str = "in/--w-garden--/2026-03-08T10-00-00-000Z_beds";
const FORK: &str = "in/--w-garden--/2026-03-08T10-10-00-000Z_again.jsonl";

/// Of the parent, its child with a file, its child without, and its fork.
const OUTPUT: u64 = 3 + 30 + 400 + 3;

fn garden() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.copy("fixtures/pi/subagent-files", "in");
    sandbox
}

fn output(sandbox: &Sandbox, path: &str) -> u64 {
    sandbox.convert(&[path]).iter().filter_map(|it| it["summary"]["usage"]["output"].as_u64()).sum()
}

#[test]
fn a_child_in_another_folder_counts_once_though_a_fork_names_it_too() {
    let sandbox = garden();
    fs::rename(sandbox.path(PARENT), sandbox.path("in/elsewhere")).unwrap();
    assert_eq!((sandbox.convert(&["in"]).len(), output(&sandbox, "in")), (2, OUTPUT));
}

#[test]
fn a_child_whose_parent_is_gone_counts_in_place_of_the_total_in_a_fork() {
    let sandbox = garden();
    fs::remove_file(sandbox.path(&format!("{PARENT}.jsonl"))).unwrap();
    assert_eq!((sandbox.convert(&["in"]).len(), output(&sandbox, "in")), (2, OUTPUT));
}

#[test]
fn children_that_say_the_same_in_one_millisecond_both_count() {
    let sandbox = garden();
    let child = fs::read_to_string(sandbox.path(&format!("{PARENT}/r1/run-0/session.jsonl"))).unwrap();
    sandbox.write(&format!("{PARENT}/r1/run-1/session.jsonl"), child.replace("east", "west"));
    assert_eq!(output(&sandbox, "in"), OUTPUT - 400 + 30);
}

#[test]
fn an_archive_counts_a_child_once_whichever_file_goes_first() {
    let files = [format!("{PARENT}.jsonl"), FORK.to_owned(), format!("{PARENT}/r1/run-0/session.jsonl")];
    for order in [[0, 1], [1, 0], [2, 0], [0, 2]] {
        let sandbox = garden();
        sandbox.succeed("convert in --to sqlite -o a.db");
        for gone in order {
            fs::remove_file(sandbox.path(&files[gone])).unwrap();
            sandbox.run(&["convert", "in", "--to", "sqlite", "-o", "a.db"]);
            assert_eq!(output(&sandbox, "a.db"), OUTPUT, "{order:?}");
        }
    }
}

#[test]
fn an_archive_that_has_a_child_as_a_session_does_not_count_it_again_in_its_parent() {
    let sandbox = garden();
    sandbox.succeed(&format!("convert {PARENT}/r1 --to sqlite -o a.db"));
    sandbox.succeed("convert in --to sqlite -o a.db");
    assert_eq!(output(&sandbox, "a.db"), OUTPUT);
}

#[test]
fn a_child_counts_once_under_pis_own_name_and_when_no_result_names_it() {
    let child = format!("{PARENT}/r1/run-0/2026-03-08T10-00-03-000Z_east.jsonl");
    for (old, new) in [("0/session.jsonl", "0/2026-03-08T10-00-03-000Z_east.jsonl"), ("sessionFile", "other")]
    {
        for gone in [&child, &format!("{PARENT}.jsonl")] {
            let sandbox = garden();
            fs::rename(sandbox.path(&format!("{PARENT}/r1/run-0/session.jsonl")), sandbox.path(&child))
                .unwrap();
            for file in [&format!("{PARENT}.jsonl"), FORK] {
                sandbox.write(file, fs::read_to_string(sandbox.path(file)).unwrap().replace(old, new));
            }
            assert_eq!((sandbox.convert(&["in"]).len(), output(&sandbox, "in")), (2, OUTPUT), "{new}");
            sandbox.succeed("convert in --to sqlite -o a.db");
            fs::remove_file(sandbox.path(gone)).unwrap();
            sandbox.run(&["convert", "in", "--to", "sqlite", "-o", "a.db"]);
            assert_eq!((output(&sandbox, "in"), output(&sandbox, "a.db")), (OUTPUT, OUTPUT), "{new} {gone}");
        }
    }
}

#[test]
fn a_copy_of_a_childs_file_outside_its_folders_counts_once() {
    let sandbox = garden();
    let child = fs::read(sandbox.path(&format!("{PARENT}/r1/run-0/session.jsonl"))).unwrap();
    assert_eq!(output(sandbox.write("in/loose.jsonl", child), "in"), OUTPUT);
}

#[test]
fn unrelated_runs_that_say_the_same_in_one_millisecond_are_no_forks() {
    let sandbox = Sandbox::new();
    for id in ["left", "right"] {
        let lines = [
            json!({"type": "session", "id": id, "timestamp": "2026-03-08T10:00:00Z", "cwd": "/w"}),
            json!({"type": "message", "timestamp": "2026-03-08T10:00:01Z",
                "message": {"role": "user", "content": "Weed"}}),
            json!({"type": "message", "timestamp": "2026-03-08T10:00:02Z",
                "message": {"role": "assistant", "content": id, "usage": {"output": 5}}}),
        ];
        sandbox.write(&format!("in/{id}.jsonl"), lines.map(|line| format!("{line}\n")).concat());
    }
    assert!(sandbox.convert(&["in"]).iter().all(|session| session["parent"].is_null()));
    assert_eq!(output(&sandbox, "in"), 10);
}
