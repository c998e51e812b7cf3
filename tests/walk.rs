//! Where the walk goes, and where it does not.

use crate::sandbox::{Sandbox, chat, files_below, names};

#[test]
fn packages_caches_and_keys_are_passed_over_unless_they_are_named() {
    let sandbox = Sandbox::new();
    let passed_over = ["h/node_modules/a.json", "h/.git/b.json", "h/build/c.json", "h/.hidden/d", "h/e.rs"];
    for (day, path) in (1..).zip(passed_over.into_iter().chain(["h/auth.json", "h/.hidden/f.json", "h/g"])) {
        sandbox.write(path, chat(day, "Ready?"));
    }
    sandbox.write("h/build/CACHEDIR.TAG", "");
    assert_eq!(names(&sandbox.convert(&["h"])), ["f", "g"]);
    assert_eq!(sandbox.convert(&passed_over).len(), passed_over.len());
    assert_eq!(names(&sandbox.convert(&["h", "h/node_modules", "h/g"])), ["f", "g", "a"]);
}

#[test]
fn a_credential_store_stays_shut_even_when_it_is_named() {
    let sandbox = Sandbox::new();
    let run = sandbox.write("secrets.json", chat(1, "canary")).run(&["convert", "secrets.json"]);
    assert_eq!((run.code, run.stdout.as_str()), (1, ""));
    assert!(run.stderr.contains("secrets.json: it is named like a credential store"), "{}", run.stderr);
}

#[test]
fn the_order_and_spelling_of_paths_change_nothing() {
    let sandbox = Sandbox::new();
    sandbox.write("home/x/a.json", chat(2, "One?")).write("home/y/b.json", chat(1, "Two?"));
    let whole = sandbox.run(&["convert", "home"]).stdout;
    assert_eq!(
        sandbox.run(&["convert", "home/y", "./home/y/../x/", "~/x/a.json", "--jobs", "5"]).stdout,
        whole
    );
}

#[cfg(unix)]
#[test]
fn links_are_followed_once_and_never_upwards() {
    use std::os::unix::fs::symlink;

    let sandbox = Sandbox::new();
    sandbox.write("elsewhere/a.json", chat(1, "One?")).write("unrelated/b.json", chat(2, "Two?"));
    for (target, link) in [
        ("../elsewhere", "home/one"),
        ("../elsewhere", "home/two"),
        ("..", "home/up"),
        (".", "elsewhere/loop"),
    ] {
        symlink(target, sandbox.path(link)).unwrap();
    }
    let sessions = sandbox.convert(&["home"]);
    assert_eq!(names(&sessions), ["a"]);
    assert_eq!(sessions[0]["findings"].as_array().unwrap().len(), 0);
}

#[cfg(target_os = "linux")]
#[test]
fn a_folder_whose_name_is_not_utf8_is_read() {
    use std::os::unix::ffi::OsStrExt;

    let sandbox = Sandbox::new();
    sandbox.write("home/folder/a.json", chat(1, "Ready?"));
    std::fs::rename(
        sandbox.path("home/folder"),
        sandbox.path("home").join(std::ffi::OsStr::from_bytes(b"caf\xe9")),
    )
    .unwrap();
    assert_eq!(sandbox.convert(&["home"])[0]["sources"][0], "home/caf\u{fffd}/a.json");
}

#[test]
fn a_folder_of_checkpoints_is_searched() {
    let sandbox = Sandbox::new();
    sandbox
        .write("runs/base/a.json", chat(1, "One?"))
        .write("runs/checkpoints/step-9/b.json", chat(2, "Two?"));
    assert_eq!(names(&sandbox.convert(&["runs"])), ["a", "b"]);
}

#[test]
fn in_the_output_folder_only_what_sessum_wrote_is_no_input() {
    let sandbox = Sandbox::new();
    sandbox.write("work/a.json", chat(1, "One?")).write("work/out/sessions/b.json", chat(2, "Two?"));
    sandbox.write("work/out/c.json", chat(3, "Three?"));
    let said = || sandbox.run(&["convert", "work", "--to", "atif", "-o", "work/out"]).stderr;
    assert!(said().contains("mcphost: 3 sessions"));
    std::fs::remove_file(sandbox.path("work/a.json")).unwrap();
    let again = said();
    assert!(again.contains("mcphost: 2 sessions") && !again.contains("atif: "), "{again}");
}

#[test]
fn a_database_of_ours_on_the_way_is_named_unless_it_is_read_or_written() {
    let sandbox = Sandbox::new();
    sandbox.write("in/a.json", chat(1, "One?")).write("in/other.db", "SQLite format 3\0");
    let is_named = |arguments: &[&str]| sandbox.run(arguments).stderr.contains("passed over in/all.db: ");
    for _ in 0..2 {
        assert!(!is_named(&["convert", "in", "-o", "in/all.db"]));
    }
    assert!(is_named(&["usage", "in"]) && !is_named(&["usage", "in", "in/all.db"]));
}

#[cfg(unix)]
#[test]
fn a_home_that_is_a_broken_link_is_named_and_a_programs_lock_is_not() {
    let sandbox = Sandbox::new();
    sandbox.write("homes/ann/a.json", chat(1, "One?"));
    for link in ["homes/bob", "homes/ann/SingletonLock", "homes/ann/.#notes"] {
        std::os::unix::fs::symlink("absent", sandbox.path(link)).unwrap();
    }
    sandbox.run(&["convert", "homes", "--strict"]).expect(0, &["a"], "passed over homes/bob: ");
    assert!(sandbox.succeed("check homes").contains("it is a link"));
}

#[test]
fn a_copy_that_a_sync_tool_leaves_beside_each_file_counts_once() {
    let counts = |sandbox: &Sandbox| {
        let total = |sessions: &[serde_json::Value], name: &str| -> u64 {
            sessions.iter().map(|session| session["summary"][name].as_u64().unwrap()).sum()
        };
        let sessions = sandbox.convert(&["in"]);
        ["prompts", "llm_calls", "tool_calls"].map(|name| total(&sessions, name))
    };
    for harness in ["claude-code", "cline-sdk", "codex", "gemini-cli", "pi"] {
        for mark in [" (1)", ".sync-conflict-20260301-101010-ABCDEFG", "-LAPTOP"] {
            let sandbox = Sandbox::new();
            let alone = counts(sandbox.copy(format!("fixtures/{harness}"), "in"));
            for file in files_below(&sandbox.path("in")) {
                let name = file.file_name().unwrap().to_str().unwrap();
                if let Some(at) = name.find(".messages.json").or_else(|| name.find(".jsonl")) {
                    std::fs::copy(&file, file.with_file_name([&name[..at], mark, &name[at..]].concat()))
                        .unwrap();
                }
            }
            assert_eq!(counts(&sandbox), alone, "{harness}: {mark}");
        }
    }
}
