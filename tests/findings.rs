//! How findings are told: in one closing line, and by cause in `check`. Files that only stand for another.

use expect_test::expect;

use crate::claude::{file, id, outline, transcript};
use crate::sandbox::{Sandbox, chat, files_below, on_each_fixture};

const POINTER: &str = "version https://git-lfs.github.com/spec/v1\n\
    oid sha256:4d7a214614ab2935c943f9e0ff69d22eadbb8f32b1258daaa5e2ca24d17e2393\nsize 12345\n";

/// Each as its code and its file.
fn findings(sandbox: &Sandbox, path: &str) -> Vec<String> {
    let checked = sandbox.run(&["check", path, "--json"]).json();
    let serious = checked["findings"].as_array().unwrap().iter().filter(|it| it["severity"] != "info");
    serious
        .map(|it| format!("{} {}", it["code"].as_str().unwrap(), it["file"].as_str().unwrap_or("-")))
        .collect()
}

fn damaged_home() -> Sandbox {
    let sandbox = Sandbox::new();
    for session in 1..=5 {
        let unfinished = transcript(session, &[session as u64], None) + r#"{"type":"user","mess"#;
        sandbox.write(&format!("home/.claude/{}", file(session)), unfinished);
    }
    sandbox.write(&format!("home/.claude/{}", file(6)), POINTER);
    sandbox
}

#[test]
fn every_command_closes_with_one_line_for_all_findings() {
    let sandbox = damaged_home();
    for command in [
        "overview",
        "usage",
        "list",
        "convert",
        "convert --to chat",
        "show",
        "search Step",
        "requests",
        "report -o r.html",
        "sync",
    ] {
        let said = sandbox.run_line(command).stderr;
        let closing = "1 error (lfs-pointer), 5 warnings (unfinished-line): see `sessum check`";
        assert!(said.lines().last() == Some(closing) && !said.contains(".jsonl"), "{command}: {said}");
    }
    assert_eq!(sandbox.run(&["check"]).stderr, "");
    assert!(sandbox.run(&["usage", "home"]).stderr.ends_with("see `sessum check PATH`\n"));
}

#[test]
fn a_run_that_fails_says_why() {
    let sandbox = damaged_home();
    let pointer = format!("home/.claude/{}", file(6));
    for arguments in [["usage", "--strict"], ["usage", &pointer]] {
        let run = sandbox.run(&arguments);
        assert!(
            run.code == 1 && run.stderr.contains(&format!("{pointer}: it is a Git LFS pointer")),
            "{}",
            run.stderr
        );
        assert!(!run.stderr.contains(&id(1)), "{}", run.stderr);
    }
}

#[test]
fn check_groups_them_by_cause() {
    let sandbox = damaged_home();
    let checked = sandbox.succeed("check");
    expect![[r#"
        error lfs-pointer (1): In the place of a history there is only its Git LFS pointer.
          it is a Git LFS pointer, and not the file itself: fetch that with `git lfs pull`
            home/.claude/projects/-w/00000006-0000-4000-8000-000000000000.jsonl

        warning unfinished-line (5): The last line of a file is incomplete, as it is while the harness writes it.
          the text ends inside a value
            home/.claude/projects/-w/00000001-0000-4000-8000-000000000000.jsonl, record 3, byte 594
            home/.claude/projects/-w/00000002-0000-4000-8000-000000000000.jsonl, record 3, byte 594
            home/.claude/projects/-w/00000003-0000-4000-8000-000000000000.jsonl, record 3, byte 594
            and 2 more places, which --verbose lists"#]].assert_eq(checked.split_once("\n\n").unwrap().1.trim_end());
    let verbose = sandbox.succeed("check --verbose");
    assert!((1..=6).all(|session| verbose.contains(&id(session))), "{verbose}");
}

#[test]
fn a_pointer_in_the_place_of_any_history_is_named_and_never_called_damage() {
    on_each_fixture(1, |case, _, _| {
        let sandbox = Sandbox::new();
        for file in files_below(&sandbox.copy(case, "in").path("in")) {
            std::fs::write(file, POINTER).unwrap();
        }
        let checked = sandbox.run(&["check", "in", "--json"]).json();
        let said = checked["findings"].to_string();
        let is_damage = ["damaged-record", "cut-file", "malformed-record", "unreadable-file"]
            .iter()
            .any(|code| said.contains(code));
        assert!(said.contains("Git LFS pointer") && !is_damage && !said.contains("empty-session"), "{said}");
    });
}

#[test]
fn a_pointer_is_named_as_a_backup_too_but_not_in_the_place_of_other_files() {
    let sandbox = Sandbox::new();
    sandbox.write("in/a.json", chat(1, POINTER)).write("in/logo.png", POINTER).write("in/model.bin", POINTER);
    assert_eq!(findings(sandbox.write("in/data/train.jsonl", POINTER), "in"), [""; 0]);
    sandbox.write("home.tar.gz", POINTER).write("crlf.jsonl", POINTER.replace('\n', "\r\n"));
    for named in ["home.tar.gz", "crlf.jsonl"] {
        assert_eq!(findings(&sandbox, named), [format!("lfs-pointer {named}")]);
    }
}

#[test]
fn a_file_that_icloud_has_taken_off_the_disk_is_named() {
    let sandbox = Sandbox::new();
    let stub = |session| format!("in/projects/-w/.{}.jsonl.icloud", id(session));
    sandbox.write(&format!("in/{}", file(1)), transcript(1, &[1], None));
    sandbox
        .write(&stub(1), "bplist00")
        .write(&stub(2), "bplist00")
        .write("in/.holiday.png.icloud", "bplist00");
    assert_eq!(findings(&sandbox, "in"), [format!("cloud-placeholder {}", stub(2))]);
}

#[test]
fn an_archive_keeps_a_session_whose_file_became_a_pointer() {
    let sandbox = Sandbox::new();
    let path = format!("in/{}", file(1));
    sandbox.write(&path, transcript(1, &[1, 2], None)).succeed("convert in -o all.db");
    sandbox.write(&path, POINTER).run(&["convert", "in", "-o", "all.db"]);
    assert_eq!(outline(&sandbox.convert(&["all.db"])), "1 2");
    sandbox.write(&path, transcript(1, &[1, 2, 3], None)).succeed("convert in -o all.db");
    assert_eq!(outline(&sandbox.convert(&["all.db"])), "1 2 3");
}

#[test]
fn an_export_that_is_only_a_pointer_is_not_replaced() {
    let sandbox = Sandbox::new();
    sandbox.write("in/a.json", chat(1, "One?")).write("all.jsonl", POINTER);
    sandbox.run(&["convert", "in", "-o", "all.jsonl"]).expect(2, &[], "Git LFS pointer");
    assert_eq!(std::fs::read_to_string(sandbox.path("all.jsonl")).unwrap(), POINTER);
}
