//! Standard input and other pipes as paths.

use std::fs::File;

use crate::backups::{every_kind, members};
use crate::sandbox::{Run, Sandbox, chat, gzip, log};

fn fed(sandbox: &Sandbox, bytes: &[u8], arguments: &[&str]) -> Run {
    let input = File::open(sandbox.write("fed", bytes).path("fed")).unwrap();
    sandbox.finish(sandbox.command(arguments).stdin(input))
}

#[test]
fn standard_input_may_be_anything_that_a_file_may() {
    let sandbox = Sandbox::new();
    let export = sandbox.write("in/a.jsonl", log("a", 0..2)).succeed("convert in");
    sandbox.succeed("convert in -o a.db");
    let mut forms =
        vec![export.into_bytes(), log("a", 0..2).into_bytes(), std::fs::read(sandbox.path("a.db")).unwrap()];
    forms.extend(forms.clone().iter().map(|form| gzip(form)));
    forms.extend(every_kind(&members([("p/a.jsonl", log("a", 0..2))])).map(|(_, bytes)| bytes));
    for form in forms {
        fed(&sandbox, &form, &["convert", "-", "--strict"]).expect(0, &["a"], "");
    }
    let sessions = fed(&sandbox, chat(1, "Ready?").as_bytes(), &["convert", "-", "in", "/dev/stdin"]).lines();
    assert_eq!(sessions.iter().map(|it| &it["sources"][0]).collect::<Vec<_>>(), ["/dev/stdin", "in/a.jsonl"]);
    fed(&sandbox, b"", &["convert", "-"]).expect(1, &[], "no session found in /dev/stdin");
    fed(&sandbox, b"", &["convert", "-", "-o", "b.db", "--watch"]).expect(
        2,
        &[],
        "--watch cannot read standard input",
    );
}

#[cfg(unix)]
#[test]
fn several_descriptors_may_be_named() {
    let sandbox = Sandbox::new();
    sandbox.write("a", log("a", 0..2)).write("b", log("b", 0..2));
    let script = r#"cat a | { cat b | "$0" convert /dev/fd/3 /dev/fd/4 4<&0; } 3<&0"#;
    let mut shell = std::process::Command::new("/bin/sh");
    shell.args(["-c", script, env!("CARGO_BIN_EXE_sessum")]).current_dir(sandbox.path(""));
    sandbox.finish(shell.env_clear().env("HOME", sandbox.path("home"))).expect(0, &["a", "b"], "");
}
