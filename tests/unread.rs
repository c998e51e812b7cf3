//! What a run says of histories that it has no adapter for, and of tokens that nobody recorded.

use crate::sandbox::{Sandbox, chat, files_below, repository};

const TRANSCRIPTS: &str = "fixtures/openclaude/basic/.openclaude/projects";
const LINE: &str = "also here, not read: CodeBuddy, Rovo Dev\n";

/// CodeBuddy's files are ones that Claude Code's adapter would take, if they were opened.
fn home() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox
        .copy(TRANSCRIPTS, "home/.openclaude/projects")
        .copy("fixtures/qoder/basic/.qoder/projects", "home/.codebuddy/projects")
        .write("home/.rovodev/sessions/a/session_context.json", "{}")
        .write("home/.junie/guidelines.md", "Be brief.");
    sandbox
}

#[test]
fn every_command_names_them_with_or_without_a_path() {
    let sandbox = home();
    for command in ["convert", "list", "usage", "show", "check", "requests"] {
        for arguments in [&[command][..], &[command, "home"]] {
            let run = sandbox.run(arguments);
            assert!(run.stderr.contains(LINE), "{arguments:?}: {}", run.stderr);
        }
    }
    assert!(!sandbox.run(&["list", "--quiet"]).stderr.contains("not read"));
    assert!(sandbox.succeed("report -o -").contains("Also here, not read: CodeBuddy, Rovo Dev."));
}

#[test]
fn their_files_are_opened_only_when_named() {
    let sandbox = home();
    assert_eq!(sandbox.convert(&["home"]).len(), 1);
    let run = sandbox.run(&["convert", "home/.codebuddy/projects"]);
    assert!(run.code == 1 && run.stderr.contains("not read: CodeBuddy\n"), "{}", run.stderr);

    let file = files_below(&sandbox.path("home/.codebuddy")).remove(0);
    assert_eq!(sandbox.convert(&[file.to_str().unwrap()]).len(), 1);
}

#[test]
fn the_root_of_a_harness_that_is_read_is_found_among_them() {
    let sandbox = Sandbox::new();
    sandbox.copy(TRANSCRIPTS, "data/.openclaude/projects").write("data/sessions/a/events.jsonl", "{}");
    let run = sandbox.finish(sandbox.command(&["convert", "data"]).env("JUNIE_HOME", sandbox.path("data")));
    assert!(run.lines().len() == 1 && run.stderr.contains("not read: Junie"), "{}", run.stderr);
}

#[test]
fn a_harness_that_a_plugin_reads_is_not_named() {
    let sandbox = Sandbox::new();
    sandbox.copy("examples/kit/samples/home--ada--harbour", "home/.zencoder/sessions");
    assert!(sandbox.run(&["list", "home"]).stderr.contains("not read: Zencoder"));

    let plugin = repository("examples/kit/kit.py");
    let mut command = sandbox.command_for_plugins(&["list", "home", "--plugin", plugin.to_str().unwrap()]);
    let run = sandbox.finish(&mut command);
    assert!(run.code == 0 && !run.stderr.contains("not read"), "{}", run.stderr);
}

#[test]
fn a_fork_whose_files_are_of_another_format_is_named() {
    let sandbox = Sandbox::new();
    sandbox.write("home/.qoder/projects/p/a.jsonl", "{\"type\": \"summary\", \"leafUuid\": \"u\"}\n");
    sandbox.write("home/.iflow/projects/p/a.jsonl", "{\"said\": \"Hello\"}\n");
    assert!(sandbox.run(&["list"]).stderr.contains("also here, not read: iflow\n"));
}

#[test]
fn adapters_shows_what_is_here_and_the_rest_when_asked() {
    let sandbox = home();
    let has = |text: &str| ["openclaude", "Rovo Dev", "codex", "Junie"].map(|name| text.contains(name));
    assert_eq!(has(&sandbox.succeed("adapters")), [true, true, false, false]);
    assert_eq!(has(&sandbox.succeed("adapters --all")), [true; 4]);
}

#[test]
fn tokens_that_are_not_recorded_are_never_zero() {
    let sandbox = Sandbox::new();
    sandbox.copy(TRANSCRIPTS, "in/counted").write("in/chat.json", chat(1, "Ready?"));
    let run = sandbox.run(&["usage", "in", "--by", "harness"]);
    let row = |name| run.stdout.lines().find(|line| line.starts_with(name)).unwrap();
    assert!(row("mcphost").contains("not recorded") && row("total").contains("≥674"), "{}", run.stdout);
    for run in [run, sandbox.run(&["list", "in"])] {
        assert!(run.stdout.contains("≥$") && run.stderr.contains("of 1 call (mcphost)"), "{}", run.stderr);
    }
    let usage = sandbox.answer("usage in --json");
    assert_eq!(usage["totals"]["calls_without_tokens"], 1);
}
