//! What takes a shell, permissions or pipes to show. Scripts stand in for the harnesses.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Command;

use serde_json::json;

use super::{ID, TARGETS, exchange, printed, refused, resume, said, totals, with_session, write};
use crate::sandbox::{Run, Sandbox};

/// Puts a script into the folder `bin`, and returns a `PATH` with that.
fn program(sandbox: &Sandbox, name: &str, script: &str) -> String {
    // Written by another process, since a file that any thread has open for writing cannot be run.
    let install = r#"mkdir -p bin && printf '#!/bin/sh\n%s\n' "$1" >"bin/$0" && chmod +x "bin/$0""#;
    assert!(
        Command::new("sh")
            .args(["-c", install, name, script])
            .current_dir(sandbox.path(""))
            .status()
            .unwrap()
            .success()
    );
    format!("{}:/usr/bin:/bin", sandbox.path("bin").display())
}

fn with_opencode(sandbox: &Sandbox, script: &str) -> Run {
    fs::create_dir_all(sandbox.path("tmp")).unwrap();
    let mut command = sandbox.command(&["resume", "-s", ID, "--in", "opencode", "--json"]);
    command.env("PATH", program(sandbox, "opencode", script)).env("TMPDIR", sandbox.path("tmp"));
    let run = sandbox.finish(&mut command);
    assert_eq!(fs::read_dir(sandbox.path("tmp")).unwrap().count(), 0);
    run
}

#[test]
fn an_id_and_a_folder_stay_text_in_the_command() {
    let sandbox = Sandbox::new();
    let (id, folder) = ("a'; touch pwned; $(id) `id` {file}", "it's $HOME & \"more\" *;!\\");
    let chat = |id: &str, folder: &str| {
        fs::create_dir_all(sandbox.path(folder)).unwrap();
        let header = json!({"type": "session", "version": 3, "id": id, "cwd": sandbox.path(folder)});
        let entry = json!({"type": "message", "id": "1", "message": {"role": "user", "content": "Ahoy"}});
        sandbox.write("home/.pi/agent/sessions/--p--/a.jsonl", format!("{header}\n{entry}\n"));
    };
    chat(id, folder);
    let line = String::from_utf8(sandbox.command(&["resume"]).output().unwrap().stdout).unwrap();
    let path = program(&sandbox, "pi", r#"printf '%s\n' "$PWD" "$@""#);
    let ran = sandbox.finish(Command::new("sh").args(["-c", &line]).env("PATH", path));
    assert_eq!(ran.stdout, format!("{folder}\n--session\n{id}\n"));

    for id in ["--extension=evil", "a\u{1b}[2Jb"] {
        chat(id, "work");
        refused(sandbox.run(&["resume"]), "cannot stand in a command");
        assert_eq!(sandbox.run(&["resume", "--in", "pi", "--dry-run"]).code, 0);
    }
    chat("a", "two\nlines");
    refused(sandbox.run(&["resume", "--in", "codex"]), "two\\nlines has control characters");
}

#[test]
fn what_is_created_is_for_its_owner_alone_and_folders_go_with_a_failure() {
    let sandbox = with_session(exchange());
    let file = sandbox.path(write(&sandbox, "pi", &[])["files"][0].as_str().unwrap());
    let mode = |path: &Path| fs::metadata(path).unwrap().permissions().mode() & 0o777;
    assert_eq!((mode(&file), mode(&sandbox.path("home/.pi"))), (0o600, 0o700));

    // pi's folder has the whole path for its name, which is then too long.
    let deep = format!("{0}/{0}", "d".repeat(200));
    fs::create_dir_all(sandbox.path(&deep)).unwrap();
    fs::remove_dir_all(sandbox.path("home/.pi")).unwrap();
    refused(resume(&sandbox, &["--in", "pi", "--cwd", &deep]), "Nothing was left behind");
    assert!(!sandbox.path("home/.pi").exists());
    let file = write(&sandbox, "claude-code", &["--cwd", &deep])["files"][0].as_str().unwrap().to_owned();
    assert!((202..=207).contains(&file.split('/').nth(3).unwrap().len()), "{file}");
}

/// A pipe without a writer would hold up for good whoever opened it.
#[test]
fn no_credentials_and_no_database_are_opened() {
    let sandbox = with_session(exchange());
    let secret = [
        ".claude/.credentials.json",
        ".claude.json",
        ".codex/auth.json",
        ".codex/config.toml",
        ".codex/state_5.sqlite",
        ".pi/agent/auth.json",
        ".gemini/oauth_creds.json",
        ".gemini/settings.json",
        ".cline/data/settings/providers.json",
        ".cline/data/db/sessions.db",
        ".local/share/opencode/auth.json",
        ".local/share/opencode/opencode.db",
    ];
    for path in secret.map(|name| sandbox.path("home").join(name)) {
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        assert!(Command::new("mkfifo").arg(path).status().unwrap().success());
    }
    for target in TARGETS {
        write(&sandbox, target, &[]);
    }
    printed(with_opencode(&sandbox, "exit 0"));
}

#[test]
fn opencode_takes_the_session_in_by_its_own_import() {
    let sandbox = with_session(exchange());
    let written = printed(with_opencode(&sandbox, r#"[ "$1" = import ] && cp "$2" imported.json"#));
    assert_eq!(written["files"], json!(["home/.local/share/opencode/opencode.db"]));
    assert!(!sandbox.path("home/.local/share/opencode").exists());
    let copy = sandbox.convert(&["work/imported.json"]).remove(0);
    assert_eq!(copy["harness_session_id"], written["harness_session_id"]);
    assert_eq!(said(&copy), ["How deep is the berth?", "sound", "Deep enough."]);
    assert_eq!(totals(&sandbox, "home work"), [2, 1, 20]);
}

#[test]
fn an_import_that_fails_is_undone_or_says_what_is_left() {
    let sandbox = with_session(exchange());
    let mut without = sandbox.command(&["resume", "-s", ID, "--in", "opencode"]);
    refused(sandbox.finish(without.env("PATH", sandbox.path("bin"))), "cannot run `opencode import`");
    let undone = r#"[ "$1" = import ] && echo 'disk full' >&2 && exit 1; echo "$@" >undone"#;
    refused(with_opencode(&sandbox, undone), "`opencode import` failed: disk full. Nothing was left behind");
    assert!(fs::read_to_string(sandbox.path("work/undone")).unwrap().starts_with("session delete ses_"));
    refused(with_opencode(&sandbox, "exit 3"), "may be left, which `opencode session delete ses_");
}
