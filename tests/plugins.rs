//! Plugins in other languages. These tests need `python3`.

#![cfg(unix)]

use std::collections::BTreeSet;
use std::fs;
use std::process::{Command, Stdio};
use std::time::Duration;

use expect_test::expect_file;

use crate::sandbox::{Run, Sandbox, chat, files_below, names, repository};
use crate::snapshots::outline;

const KIT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/kit/kit.py");
const SCRIPTED: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/programs/scripted.py");
const PROMPT: &str = r#"{"type": "prompt", "content": "$PID"}"#;

fn command(sandbox: &Sandbox, arguments: &[&str]) -> Command {
    let mut command = sandbox.command_for_plugins(arguments);
    fs::create_dir_all(sandbox.path("tmp")).unwrap();
    command.env("TMPDIR", sandbox.path("tmp"));
    command
}

fn run(sandbox: &Sandbox, arguments: &[&str]) -> Run {
    sandbox.finish(&mut command(sandbox, arguments))
}

fn play(sandbox: &Sandbox, flags: &[&str]) -> Run {
    run(sandbox, &[&["convert", "plays", "--plugin", SCRIPTED], flags].concat())
}

/// A session for each name, whose answer is a prompt with the process's id, and then the given line.
fn plays(sessions: &[(&str, &str)]) -> Sandbox {
    let sandbox = Sandbox::new();
    for (name, line) in sessions {
        let found = format!(r#"{{"type": "session", "id": "{name}"}}"#);
        sandbox.write(&format!("plays/{name}.play"), format!("{found}\n{PROMPT}\n{line}\n"));
    }
    sandbox
}

fn wait_until(is_so: impl Fn() -> bool) {
    for _ in 0..6000 {
        if is_so() {
            return;
        }
        std::thread::sleep(Duration::from_millis(10));
    }
    panic!("it never happened");
}

/// Waits for the processes that a hanging play has named to end.
fn wait_for_hanging_processes(sandbox: &Sandbox) {
    for pid in fs::read_to_string(sandbox.path("pids")).unwrap().split(' ') {
        wait_until(|| match fs::read_to_string(format!("/proc/{pid}/stat")) {
            // An orphan stays a zombie where nothing reaps it.
            Ok(stat) => stat.contains(") Z "),
            Err(_) => !Command::new("/bin/sh")
                .args(["-c", &format!("kill -0 {pid}")])
                .output()
                .unwrap()
                .status
                .success(),
        });
    }
}

#[test]
fn the_kit_example_reads_its_samples_and_conforms() {
    let sandbox = Sandbox::new();
    sandbox.copy("examples/kit/samples", "kit");
    let mut text = String::new();
    let converted = run(&sandbox, &["convert", "kit", "--plugin", KIT, "--harness", "kit"]);
    converted.lines().into_iter().for_each(|session| outline(session, &mut text));
    expect_file![repository("tests/programs/kit.txt")].assert_eq(&text);

    let checked = run(&sandbox, &["check", "--conformance", "kit", "--plugin", KIT]);
    assert!(
        checked.stdout.ends_with("2 sessions of kit: 13 passed, 0 failed, 1 skipped\n"),
        "{}",
        checked.stdout
    );
    assert_eq!((checked.code, files_below(&sandbox.path("tmp"))), (0, Vec::new()));
}

#[test]
fn a_plugin_in_the_variable_is_listed_and_looks_in_its_own_place() {
    let sandbox = Sandbox::new();
    sandbox.copy("examples/kit/samples", "home/.kit/sessions");
    let mut adapters = command(&sandbox, &["adapters", "--json", "--plugin", KIT]);
    let listed = sandbox.finish(adapters.env("SESSUM_PLUGINS", format!("{SCRIPTED}::{KIT}")));
    let listed = listed.json();
    let (first, all) = (&listed["adapters"][0], listed["adapters"].as_array().unwrap());
    assert_eq!(
        (&first["harness"], &first["sessions"], &first["plugin"]),
        (&"kit".into(), &2.into(), &KIT.into())
    );
    assert_eq!(all.len(), sessum::adapters().len() + 2);
}

#[test]
fn every_type_of_reply_reaches_the_builder_and_fits_the_schema() {
    let sandbox = Sandbox::new();
    for name in ["vocabulary.play", "vocabulary.part"] {
        sandbox.write(&format!("plays/{name}"), fs::read(repository("tests/programs").join(name)).unwrap());
        let validated = sandbox.run(&["validate", "--schema", "plugin-reply", &format!("plays/{name}")]);
        assert_eq!(validated.code, 0, "{}", validated.stdout);
    }
    let mut text = String::new();
    play(&sandbox, &[]).lines().into_iter().for_each(|session| outline(session, &mut text));
    expect_file![repository("tests/programs/vocabulary.txt")].assert_eq(&text);
}

#[test]
fn a_line_that_is_unknown_or_faulty_is_kept_and_costs_only_itself() {
    let cases = [
        (r#"{"type": "weather", "at": {}}"#, "unknown-record", "the unknown type `weather`"),
        (
            r#"{"type": "event"}"#,
            "malformed-record",
            "`scripted` sent a faulty `event` line: it has no usable `name`",
        ),
        (r#"{"type": "tool_call", "name": "a"}"#, "malformed-record", "no `llm` line before it"),
        (
            r#"{"type": "message", "dialect": "openai", "message": {}}"#,
            "malformed-record",
            "not of its `dialect`",
        ),
        (r#"{"type": "llm", "at": "noon"}"#, "mistyped-member", "member `at`"),
        (r#"{"type": "llm", "file": 1}"#, "mistyped-member", "no such file"),
    ];
    for (line, code, message) in cases {
        let session = &play(&plays(&[("a", line)]), &[]).lines()[0];
        let finding = &session["findings"][0];
        assert_eq!((&session["kept_records"], &finding["code"]), (&1.into(), &code.into()), "{line}");
        assert!(finding["message"].as_str().unwrap().contains(message), "{finding}");
    }
}

#[test]
fn a_failure_costs_one_session_and_quotes_the_last_error_line() {
    let cases = [
        ("!crash", "with exit status: 1. Its last error line: ValueError: no such tide"),
        ("!flood", "--max-plugin-bytes raises. Its last error line: about to flood"),
        ("!ramble", "--max-plugin-bytes raises. Its last error line: about to ramble"),
        ("Hello!", "other than a JSON object with a `type`, on line 2"),
    ];
    for (line, message) in cases {
        let sandbox = plays(&[("a", ""), ("b", line), ("c", "")]);
        let run = play(&sandbox, &["--max-plugin-bytes", "20000", "--strict"]);
        assert_eq!((run.code, names(&run.lines())), (1, vec!["a", "c"]), "{line}");
        assert!(run.stderr.contains("plays/b.play: the plugin `scripted`"), "{}", run.stderr);
        assert!(run.stderr.contains(message), "{}", run.stderr);
    }
}

#[test]
fn a_crash_during_the_search_costs_one_file() {
    let sandbox = plays(&[("a", ""), ("c", "")]);
    sandbox.write("plays/b.play", "!crash\n");
    let run = play(&sandbox, &["--strict"]);
    assert_eq!((run.code, names(&run.lines())), (1, vec!["a", "c"]));
    assert!(run.stderr.contains("no such tide"), "{}", run.stderr);
}

#[test]
fn a_hang_costs_one_session_and_leaves_no_process() {
    let sandbox = plays(&[("a", "!hang"), ("b", "")]);
    let run = play(&sandbox, &["--plugin-timeout", "5", "--strict"]);
    assert_eq!(names(&run.lines()), ["b"]);
    assert!(
        run.stderr.contains("--plugin-timeout raises. Its last error line: about to hang"),
        "{}",
        run.stderr
    );
    wait_for_hanging_processes(&sandbox);
}

#[test]
fn no_process_outlives_a_run_that_is_killed() {
    let sandbox = plays(&[("a", "!hang")]);
    let mut convert = command(&sandbox, &["convert", "plays", "--plugin", SCRIPTED]);
    let mut sessum = convert.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    wait_until(|| sandbox.path("pids").exists());
    sessum.kill().unwrap();
    sessum.wait().unwrap();
    wait_for_hanging_processes(&sandbox);
}

#[test]
fn a_few_processes_serve_many_sessions_and_one_that_leaves_is_replaced() {
    let many: Vec<_> = (0..200).map(|number| number.to_string()).collect();
    let sandbox = plays(&many.iter().map(|name| (name.as_str(), "")).collect::<Vec<_>>());
    let sessions = play(&sandbox, &["--jobs", "4", "--plugin-processes", "2"]).lines();
    let processes: BTreeSet<_> = sessions.iter().map(|it| it["spans"][1]["content"].to_string()).collect();
    assert!(sessions.len() == 200 && processes.len() <= 2, "{processes:?}");

    let run = play(&plays(&[("a", "!leave"), ("b", "!leave"), ("c", "")]), &["--strict"]);
    assert_eq!((run.code, names(&run.lines())), (0, vec!["a", "b", "c"]));
}

#[test]
fn a_program_that_is_no_plugin_stops_the_run_and_says_why() {
    let cases = [
        ("./absent", "{}", "cannot be started"),
        ("plays", "{}", "cannot be started"),
        ("a.py", "{}", "put ./ before it"),
        ("./a.py", "{}", "Is it executable?"),
        ("true", "{}", "ended before its answer did"),
        (SCRIPTED, r#"{"protocol": 2}"#, "speaks protocol 2, and this release speaks up to 1"),
        (SCRIPTED, r#"{"harness": "My Agent"}"#, "lower-case"),
        (SCRIPTED, r#"{"harness": "mcphost"}"#, "already has an adapter"),
        (SCRIPTED, r#"{"files": null}"#, "it has no usable `files`"),
        (SCRIPTED, r#"{"type": "hello"}"#, "with a `plugin` line"),
    ];
    let sandbox = plays(&[("a", "")]);
    sandbox.write("a.py", "");
    for (program, description, message) in cases {
        let mut convert = command(&sandbox, &["convert", "plays", "--plugin", program]);
        let run = sandbox.finish(convert.env("DESCRIPTION", description));
        assert!(run.code == 2 && run.stderr.contains(message), "{program}: {}", run.stderr);
    }
}

#[test]
fn a_plugin_is_never_given_a_credential_store() {
    let sandbox = Sandbox::new();
    let secret = r#"{"type": "prompt", "content": "canary"}"#;
    sandbox.write("plays/auth.json", format!("{{\"type\": \"session\", \"id\": \"b\"}}\n{secret}\n"));
    sandbox.write(
        "plays/a.play",
        format!("{}\n{PROMPT}\n", r#"{"type": "session", "id": "a", "files": ["*"]}"#),
    );
    let mut convert = command(&sandbox, &["convert", "plays", "--plugin", SCRIPTED]);
    let run = sandbox.finish(convert.env("DESCRIPTION", r#"{"files": ["*"]}"#));
    assert_eq!(names(&run.lines()), ["a"]);
    assert!(!run.stdout.contains("canary") && run.stderr.contains("credential-file"), "{}", run.stderr);
}

#[test]
fn a_copy_that_cannot_be_written_fails_the_run_and_earlier_output_stays() {
    let sandbox = plays(&[("a", "")]);
    sandbox.write("plays/b.json", chat(1, "Ready?")).write("all.jsonl", "earlier");
    for output in ["all.jsonl", "all.db"] {
        let mut command = command(&sandbox, &["convert", "plays", "--plugin", SCRIPTED, "-o", output]);
        let run = sandbox.finish(command.env("TMPDIR", sandbox.path("absent")));
        run.expect(2, &[], "cannot write in the folder for temporary files");
    }
    assert_eq!(fs::read_to_string(sandbox.path("all.jsonl")).unwrap(), "earlier");
}

#[test]
fn a_provider_s_messages_and_a_stated_total_reach_the_builder() {
    let lines = [
        r#"{"type": "message", "dialect": "gemini", "message": {"parts": [{"text": "List it"}]}}"#,
        r#"{"type": "message", "dialect": "responses", "continues": true, "message": {"type": "reasoning", "summary": "Hm"}}"#,
        r#"{"type": "message", "dialect": "responses", "continues": true, "model": "m", "usage": {"input_tokens": 10, "input_tokens_details": {"cached_tokens": 4}, "output_tokens": 2}, "message": {"type": "function_call", "call_id": "a", "name": "shell", "arguments": "{\"command\": \"ls\"}"}}"#,
        r#"{"type": "tool_call", "name": "read_file", "outcome": "ok"}"#,
        r#"{"type": "message", "dialect": "openai", "outcome": "error", "message": {"role": "tool", "tool_call_id": "a", "content": "No"}}"#,
        r#"{"type": "message", "dialect": "responses", "continues": true, "message": {"id": "r", "status": "completed", "output": [], "usage": {"input_tokens": 1, "output_tokens": 1}}}"#,
        r#"{"type": "total", "dialect": "openai", "usage": {"prompt_tokens": 11, "prompt_tokens_details": {"cached_tokens": 4}, "completion_tokens": 8}}"#,
    ];
    let sandbox = plays(&[("a", &lines.join("\n"))]);
    let validated = sandbox.run(&["validate", "--schema", "plugin-reply", "plays/a.play"]);
    assert_eq!(validated.code, 0, "{}", validated.stdout);

    let session = &play(&sandbox, &[]).lines()[0];
    let [prompt, call, shell, read, last, rest] = &session["spans"].as_array().unwrap()[3..] else {
        panic!("{session}")
    };
    assert_eq!(prompt["content"][0]["text"], "List it");
    assert!(call["content"][0]["type"] == "thinking" && call["model"] == "m", "{call}");
    assert_eq!(call["usage"], serde_json::json!({"fresh_input": 6, "cache_read": 4, "output": 2}));
    assert!(shell["command"] == "ls" && shell["outcome"] == "error", "{shell}");
    assert_eq!(read["category"], "read");
    assert!(last["response_id"] == "r" && last["stop_reason"] == "end_turn", "{last}");
    assert!(rest["aggregate"] == true && rest["usage"]["output"] == 5, "{rest}");
}

#[test]
fn a_responses_message_needs_no_type() {
    let line = r#"{"type": "message", "dialect": "responses", "message": {"role": "user", "content": "Hi"}}"#;
    let session = &play(&plays(&[("a", line)]), &[]).lines()[0];
    assert_eq!(session["spans"].as_array().unwrap().last().unwrap()["content"][0]["text"], "Hi");
}

#[test]
fn a_plugin_reads_markdown() {
    let sandbox = Sandbox::new();
    sandbox.write("plays/a.md", format!("{}\n{PROMPT}\n", r#"{"type": "session", "id": "a"}"#));
    let mut convert = command(&sandbox, &["convert", "plays", "--plugin", SCRIPTED]);
    let run = sandbox.finish(convert.env("DESCRIPTION", r#"{"files": ["*.md"]}"#));
    assert_eq!(names(&run.lines()), ["a"]);
}

#[test]
fn a_plugin_reads_a_copy_of_a_database_that_is_in_use() {
    let sandbox = Sandbox::new();
    sandbox.write("plays/notes.db", "no database");
    let harness = rusqlite::Connection::open(sandbox.path("plays/chats.db")).unwrap();
    harness.execute_batch("pragma journal_mode = wal; create table plays (id, line)").unwrap();
    harness.execute("insert into plays values ('a', ?1), ('b', ?1)", [PROMPT]).unwrap();
    harness.execute_batch("begin; insert into plays values ('uncommitted', '')").unwrap();

    let mut convert = command(&sandbox, &["convert", "plays", "--plugin", SCRIPTED, "--strict"]);
    let run = sandbox.finish(convert.env("DESCRIPTION", r#"{"files": ["*.db"], "syntax": "sqlite"}"#));
    let sessions = run.lines();
    let mut found = names(&sessions);
    found.sort_unstable();
    assert_eq!((run.code, found), (0, vec!["a", "b"]), "{}", run.stderr);
    assert_eq!(files_below(&sandbox.path("tmp")), Vec::<std::path::PathBuf>::new());
}

#[test]
fn a_plugin_states_edits_and_its_diffs_are_counted() {
    let lines = [
        r#"{"type": "llm"}"#,
        r#"{"type": "tool_result", "call_id": "a", "edits": [{"operation": "update", "diff": "@@ -1 +1,2 @@\n-x\n+y\n+z"}]}"#,
        r#"{"type": "tool_call", "call_id": "a", "name": "edit", "input": {"path": "rye.txt"}}"#,
        r#"{"type": "tool_call", "name": "edit", "outcome": "error", "edits": [{"operation": "delete", "path": "a"}]}"#,
    ];
    let sandbox = plays(&[("a", &lines.join("\n"))]);
    assert_eq!(crate::edits::rows(&play(&sandbox, &[]).lines()), ["update rye.txt +2 -1"]);
}
