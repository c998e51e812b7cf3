//! When a session is written and where, the command that is printed, and what is refused.

use std::fs;
use std::path::Path;

use serde_json::json;
use sessum::discovery::{Environment, System};
use sessum::resume::{Request, prepare};

use super::{
    ID, STORED, TARGETS, exchange, printed, read_back, refused, resume, said, text_of, totals, with_session,
    write,
};
use crate::sandbox::{Sandbox, contents_below, files_below, log};

#[test]
fn a_session_that_its_harness_has_gets_only_its_command() {
    let sandbox = with_session(exchange());
    sandbox.succeed("convert -o archive.db");
    let before = contents_below(&sandbox.path("home/.claude"));
    for paths in [&[][..], &["archive.db"], &["archive.db", "home"]] {
        let run = resume(&sandbox, paths);
        assert_eq!((run.stdout, run.stderr), (format!("cd work && claude --resume {ID}\n"), String::new()));
    }
    let expected = json!({
        "harness": "claude-code", "harness_session_id": ID, "files": [], "cwd": "work", "command": ["claude", "--resume", ID],
    });
    assert_eq!(printed(resume(&sandbox, &["--json"])), expected);
    assert_eq!(contents_below(&sandbox.path("home/.claude")), before);
}

#[test]
fn a_session_that_only_an_archive_has_is_written_again() {
    let sandbox = with_session(exchange());
    sandbox.succeed("convert -o archive.db");
    fs::remove_file(sandbox.path(STORED)).unwrap();
    let written = printed(resume(&sandbox, &["archive.db", "--json"]));
    assert!(written["harness"] == "claude-code" && written["harness_session_id"] != ID);
    assert_eq!(said(&read_back(&sandbox, &written)), ["How deep is the berth?", "sound", "Deep enough."]);
    assert_eq!(totals(&sandbox, "archive.db home"), [2, 1, 20]);
}

#[test]
fn the_personal_archive_gives_back_what_the_harness_has_deleted() {
    let sandbox = with_session(exchange());
    sandbox.succeed("sync");
    assert_eq!(printed(resume(&sandbox, &["--json"]))["files"], json!([]));
    fs::remove_file(sandbox.path(STORED)).unwrap();
    let written = printed(resume(&sandbox, &["--json"]));
    assert_eq!(said(&read_back(&sandbox, &written)), ["How deep is the berth?", "sound", "Deep enough."]);
    for _ in 0..2 {
        assert_eq!(totals(&sandbox, "--quiet"), [2, 1, 20]);
        sandbox.succeed("sync");
    }
}

#[test]
fn a_file_outside_the_store_is_said_to_be_out_of_the_harnesses_sight() {
    let sandbox = with_session(exchange());
    fs::rename(sandbox.path("home/.claude"), sandbox.path("old")).unwrap();
    let run = resume(&sandbox, &["old"]);
    assert!(
        run.stdout.contains(ID) && run.stderr.contains("does not look for sessions where"),
        "{}",
        run.stderr
    );
}

#[test]
fn a_dry_run_writes_nothing_and_neither_does_a_strict_one_that_lost_data() {
    let sandbox = with_session(exchange());
    for target in TARGETS.into_iter().chain(["opencode"]) {
        let run = resume(&sandbox, &["--in", target, "--dry-run"]);
        assert!(run.code == 0 && run.stderr.starts_with("would write home/"), "{}", run.stderr);
    }
    sandbox.write(STORED, fs::read_to_string(sandbox.path(STORED)).unwrap() + "{\"torn\n" + &log(ID, 0..2));
    assert_eq!(resume(&sandbox, &["--in", "pi", "--strict"]).code, 1);
    assert_eq!(fs::read_dir(sandbox.path("home")).unwrap().count(), 1);
    assert_eq!(files_below(&sandbox.path("home/.claude")), [sandbox.path(STORED)]);
}

#[test]
fn mistakes_are_named() {
    let sandbox = with_session(exchange());
    refused(resume(&sandbox, &["--in", "codecs"]), "Did you mean `codex`?");
    refused(resume(&sandbox, &["--in", "cursor"]), "There are: claude-code, cline-sdk");
    refused(resume(&sandbox, &["--in", "pi", "--cwd", "absent"]), "there is no folder absent here");
    fs::remove_dir(sandbox.path("work")).unwrap();
    for flags in [&[][..], &["--in", "pi"]] {
        refused(resume(&sandbox, flags), "there is no folder work here: name the one to go on in with --cwd");
    }
    assert_eq!(files_below(&sandbox.path("home/.claude")), [sandbox.path(STORED)]);
    sandbox.write("home/.claude/projects/p/other.jsonl", log("other", 0..2));
    refused(sandbox.run(&["resume"]), "there are 2 sessions: name one with --session");

    let id =
        sandbox.copy("fixtures/zed", "zed").convert(&["zed"]).remove(0)["id"].as_str().unwrap().to_owned();
    refused(sandbox.run(&["resume", "zed", "-s", &id, "--cwd", "."]), "Go on in another with --in");
}

#[test]
fn each_harness_gets_its_own_place() {
    let sandbox = with_session(exchange());
    let place = |target, variable: &str| {
        let mut command = sandbox.command(&["resume", STORED, "--in", target, "--json"]);
        let written = printed(sandbox.finish(command.env(variable, sandbox.path("moved"))));
        written["files"].as_array().unwrap().last().unwrap().as_str().unwrap().to_owned()
    };
    assert!(place("claude-code", "CLAUDE_CONFIG_DIR").starts_with("moved/projects/"));
    assert!(place("codex", "CODEX_HOME").starts_with("moved/sessions/20"));
    assert!(place("pi", "PI_CODING_AGENT_DIR").starts_with("moved/sessions/--"));
    assert!(place("pi", "PI_CODING_AGENT_SESSION_DIR").starts_with("moved/20"));
    assert!(place("cline-sdk", "CLINE_DIR").starts_with("moved/data/sessions/"));

    sandbox.write("moved/.gemini/tmp/work/.project_root", "/another/work");
    for _ in 0..2 {
        assert!(
            place("gemini-cli", "GEMINI_CLI_HOME").starts_with("moved/.gemini/tmp/work-1/chats/session-")
        );
    }
    for (registered, used) in [("../../outside", "work-1"), ("berth", "berth")] {
        let projects = json!({"projects": {sandbox.path("work").to_str().unwrap(): registered}});
        sandbox.write("moved/.gemini/projects.json", projects.to_string());
        assert!(
            place("gemini-cli", "GEMINI_CLI_HOME").starts_with(&format!("moved/.gemini/tmp/{used}/chats/"))
        );
    }
}

#[test]
fn codex_gets_the_provider_of_its_newest_session() {
    let sandbox = with_session(exchange());
    assert!(
        resume(&sandbox, &["--in", "codex", "--dry-run"]).stderr.contains("the provider `openai`, since no")
    );
    for (day, provider) in [("01", "old"), ("02", "harbour")] {
        let id = format!("000000{day}-0000-7000-8000-000000000000");
        let header = json!({"type": "session_meta", "payload": {"id": id, "model_provider": provider}});
        let path = format!("home/.codex/sessions/2026/03/{day}/rollout-2026-03-{day}T12-00-00-{id}.jsonl");
        sandbox.write(&path, format!("{header}\n"));
    }
    assert!(text_of(&sandbox, &write(&sandbox, "codex", &[])).contains(r#""model_provider":"harbour""#));
}

fn prepared(sandbox: &Sandbox, target: &str) -> sessum::resume::Prepared {
    let environment = Environment::new(System::Linux, [("HOME", sandbox.path("home"))]);
    let histories = sessum::Reader::new().environment(environment).discover([sandbox.path(STORED)]).unwrap();
    let mut request = Request::default();
    request.harness = Some(target.to_owned());
    prepare(histories, &request).unwrap().0
}

#[test]
fn no_file_is_replaced_and_a_failure_leaves_nothing_behind() {
    let sandbox = with_session(exchange());
    for target in TARGETS {
        let prepared = prepared(&sandbox, target);
        sandbox.write(prepared.resumed().files.last().unwrap(), "someone else's");
        let before = contents_below(&sandbox.path("home"));
        let error = prepared.write().unwrap_err().to_string();
        assert!(error.starts_with("cannot create") && error.ends_with("Nothing was left behind"), "{error}");
        assert_eq!(contents_below(&sandbox.path("home")), before, "{target}");
    }
}

#[test]
fn powershell_gets_its_own_quoting() {
    let mut resumed = prepared(&with_session(exchange()), "pi").resumed().clone();
    resumed.cwd = r"C:\Ann's $x’".to_owned();
    resumed.command = vec!["pi".to_owned(), "a;b".to_owned()];
    let line = r"Set-Location -LiteralPath 'C:\Ann''s $x’’' -ErrorAction Stop; & 'pi' 'a;b'";
    assert_eq!(resumed.shell_line(System::Windows), line);
}

#[test]
fn a_pattern_that_matches_the_folder_does_not_hide_where_to_go_on() {
    let sandbox = with_session(exchange());
    let plain = printed(resume(&sandbox, &["--json"]));
    let name = Path::new(plain["cwd"].as_str().unwrap()).file_name().unwrap().to_str().unwrap();
    assert_eq!(printed(resume(&sandbox, &["--json", "--redact-pattern", name])), plain);
}

#[test]
fn a_deleted_session_is_written_again_only_once() {
    let sandbox = with_session(exchange());
    sandbox.succeed("sync");
    fs::remove_file(sandbox.path(STORED)).unwrap();
    let [first, second] = [(); 2].map(|()| printed(resume(&sandbox, &["--json"])));
    assert_eq!((&second["command"], &second["files"]), (&first["command"], &json!([])));
}
