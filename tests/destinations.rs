//! What `-o` does, and what it leaves alone.

use std::fs;
use std::io::Read;

use crate::sandbox::{Sandbox, chat, files_below};

fn with_chat() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("chats/a.json", chat(1, "Ready?"));
    sandbox
}

#[test]
fn the_name_chooses_format_and_compression() {
    let sandbox = with_chat();
    let written = |name: &str| {
        assert_eq!(sandbox.run(&["convert", "chats", "-o", name]).code, 0);
        fs::read(sandbox.path(name)).unwrap()
    };
    let (lines, array) = (written("out.jsonl"), written("out.json"));
    assert!(lines.starts_with(b"{\"") && array.starts_with(b"[\n  {\n"));
    assert_eq!(written("out"), lines);
    assert_eq!(zstd::decode_all(written("out.json.zst").as_slice()).unwrap(), array);
    let mut unpacked = Vec::new();
    flate2::read::GzDecoder::new(written("out.jsonl.gz").as_slice()).read_to_end(&mut unpacked).unwrap();
    assert_eq!(unpacked, lines);
}

#[test]
fn what_cannot_be_written_is_one_line_and_exit_2() {
    let sandbox = with_chat();
    let cases = [
        ("nowhere/out.jsonl", "cannot write nowhere/out.jsonl: its folder does not exist"),
        ("chats", "cannot write chats: it is a folder"),
        ("chats/a.json", "cannot write chats/a.json: it is one of the histories being read"),
        ("out.doc", "the extension of out.doc names no format"),
    ];
    for (target, message) in cases {
        let run = sandbox.run(&["convert", "chats/a.json", "-o", target]);
        assert_eq!((run.code, run.stderr.lines().count()), (2, 1), "{}", run.stderr);
        assert!(run.stderr.contains(message), "{}", run.stderr);
    }
    assert_eq!(files_below(&sandbox.path("")), [sandbox.path("chats/a.json")]);
    assert_eq!(fs::read_to_string(sandbox.path("chats/a.json")).unwrap(), chat(1, "Ready?"));
}

#[test]
fn earlier_output_outlives_a_run_that_fails_or_finds_nothing() {
    let sandbox = with_chat();
    sandbox.write("out/all.jsonl", "earlier");
    for (path, code) in [("nowhere", 2), ("home", 1)] {
        assert_eq!(sandbox.run(&["convert", path, "-o", "out/all.jsonl"]).code, code);
        assert_eq!(files_below(&sandbox.path("out")), [sandbox.path("out/all.jsonl")]);
        assert_eq!(fs::read_to_string(sandbox.path("out/all.jsonl")).unwrap(), "earlier");
    }
}

#[cfg(unix)]
#[test]
fn a_file_is_its_owners_alone_and_a_link_to_it_stays() {
    use std::os::unix::fs::{PermissionsExt, symlink};

    let sandbox = with_chat();
    symlink("real.jsonl", sandbox.write("real.jsonl", "earlier").path("link.jsonl")).unwrap();
    assert_eq!(sandbox.run(&["convert", "chats", "-o", "link.jsonl"]).code, 0);
    assert!(sandbox.path("link.jsonl").is_symlink());
    assert_eq!(fs::metadata(sandbox.path("real.jsonl")).unwrap().permissions().mode() & 0o777, 0o600);
}

#[cfg(target_os = "linux")]
#[test]
fn a_device_is_written_and_not_replaced() {
    let run = with_chat().run(&["convert", "chats", "-o", "/dev/full"]);
    assert_eq!(run.code, 2);
    assert!(run.stderr.starts_with("sessum: cannot write /dev/full: No space left"), "{}", run.stderr);
}

#[test]
fn an_output_folder_is_no_input() {
    let sandbox = with_chat();
    for _ in 0..2 {
        assert_eq!(sandbox.run(&["convert", "chats", "--to", "atif", "-o", "chats/out"]).code, 0);
        assert_eq!(files_below(&sandbox.path("chats/out")).len(), 1);
    }
}

#[test]
fn a_url_that_is_not_served_is_refused_without_its_password() {
    let sandbox = with_chat();
    let cases = [
        ("convert chats --to parquet -o s3://me:hunter2@bucket/tables", "(s3://). Write to a file or folder"),
        ("convert chats -o postgres://me:hunter2@db.invalid", "--to postgres | psql"),
        ("convert chats -o file:///out.db", "Name the path itself"),
        ("requests chats -o gs://me:hunter2@bucket/r.jsonl", "cannot write to a URL (gs://)"),
        ("report chats -o https://me:hunter2@example.invalid/r.html", "cannot write to a URL (https://)"),
        ("man -o dbfs:/hunter2", "cannot write to a URL (dbfs://)"),
        ("list abfss://me:hunter2@lake/homes", "cannot read a URL (abfss://)"),
        ("validate s3://me:hunter2@bucket/a.jsonl", "cannot read a URL (s3://)"),
    ];
    for (command, message) in cases {
        let run = sandbox.run_line(command);
        assert_eq!(run.code, 2, "{command}");
        assert!(run.stderr.contains(message) && !run.stderr.contains("hunter2"), "{}", run.stderr);
    }
    assert_eq!(fs::read_dir(sandbox.path("")).unwrap().count(), 2, "only `chats` and `home` are there");
}

#[test]
fn every_format_of_the_library_refuses_a_url_that_it_does_not_serve() {
    let sandbox = with_chat();
    for format in sessum::formats::formats() {
        let histories = sessum::Reader::new().discover([sandbox.path("chats")]).unwrap();
        let error = format.export(histories, &sessum::formats::Target::at("s3://bucket/out")).unwrap_err();
        assert!(error.to_string().starts_with("cannot write to a URL (s3://)"), "{}: {error}", format.name());
    }
}
