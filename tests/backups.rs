//! Zip and tar files as paths.

use std::io::{Cursor, Write};

use crate::sandbox::{Sandbox, chat, contents_below, log};

type Members = Vec<(String, Vec<u8>)>;

/// Names go in as they are, even those that the crate would refuse.
fn tar(members: &Members) -> Vec<u8> {
    let mut tar = tar::Builder::new(Vec::new());
    for (name, bytes) in members {
        let mut header = tar::Header::new_gnu();
        header.set_size(bytes.len() as u64);
        if tar.append_data(&mut header, name, bytes.as_slice()).is_err() {
            header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
            header.set_cksum();
            tar.append(&header, bytes.as_slice()).unwrap();
        }
    }
    tar.into_inner().unwrap()
}

fn every_kind(members: &Members) -> [(&'static str, Vec<u8>); 4] {
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in members {
        zip.start_file(name, zip::write::SimpleFileOptions::default()).unwrap();
        zip.write_all(bytes).unwrap();
    }
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    gzip.write_all(&tar(members)).unwrap();
    [
        ("b.tar", tar(members)),
        ("b.tar.gz", gzip.finish().unwrap()),
        ("b.tar.zst", zstd::encode_all(tar(members).as_slice(), 1).unwrap()),
        ("b.ZIP", zip.finish().unwrap().into_inner()),
    ]
}

fn members<const N: usize>(members: [(&str, String); N]) -> Members {
    members.map(|(name, text)| (name.to_owned(), text.into_bytes())).into()
}

#[test]
fn a_backup_reads_as_the_folder_that_it_was_made_from() {
    let sandbox = Sandbox::new();
    let root = sandbox.copy("fixtures", "folder").path("folder");
    let name = |path: std::path::PathBuf| path.strip_prefix(&root).unwrap().display().to_string();
    let members = contents_below(&root).into_iter().map(|(path, bytes)| (name(path), bytes)).collect();
    let expected = sandbox.succeed("convert folder --strict --auth-subject-from folder/pi");
    for (name, bytes) in every_kind(&members) {
        let read = sandbox
            .write(name, bytes)
            .succeed(&format!("convert {name} --strict --auth-subject-from {name}/pi"));
        assert!(read.replace(&format!("\"{name}/"), "\"folder/") == expected, "{name}");
        let run = sandbox.run(&["convert", name, "--to", "jsonl", "-o", name]);
        assert!(run.code == 2 && run.stderr.contains("one of the histories being read"), "{}", run.stderr);
    }
}

#[test]
fn no_member_is_written_anywhere_or_leaves_its_backup_and_keys_stay_shut() {
    let members = members([
        ("../a.json", chat(1, "Up?")),
        ("/tmp/b.json", chat(2, "Root?")),
        ("win\\c.json", chat(3, "Windows?")),
        ("auth.json", chat(4, "canary")),
        ("x/.ssh/d.json", chat(5, "canary")),
    ]);
    for (name, bytes) in every_kind(&members) {
        let sandbox = Sandbox::new();
        sandbox.write(name, bytes).write("tmp/.keep", "");
        let before = contents_below(&sandbox.path(""));
        let run = sandbox.finish(sandbox.command(&["convert", name]).env("TMPDIR", sandbox.path("tmp")));
        let sources: Vec<_> =
            run.expect(0, &["a", "b", "c"], "").iter().map(|it| it["sources"][0].clone()).collect();
        assert_eq!(sources, ["a.json", "tmp/b.json", "win/c.json"].map(|path| format!("{name}/{path}")));
        assert!(contents_below(&sandbox.path("")) == before, "{name}");
    }
}

#[test]
fn a_backup_that_is_cut_or_grows_too_much_gives_what_came_before() {
    let members =
        members([("a.json", chat(1, "Ready?")), ("b.jsonl", log("b", 0..2) + &" ".repeat(500_000))]);
    let sandbox = Sandbox::new();
    for (name, bytes) in every_kind(&members).into_iter().skip(1) {
        let said = format!(
            "{name}: it decompresses to more than the limit of 400000 bytes, which --max-decompressed-bytes"
        );
        sandbox.write(name, bytes).run(&["convert", name, "--max-decompressed-bytes=400kB"]).expect(
            0,
            &["a", "b"],
            &said,
        );
    }
    sandbox.write("cut.tar", &tar(&members)[..9000]);
    sandbox.run(&["convert", "cut.tar", "--strict"]).expect(1, &["a", "b"], "cut.tar: it is cut short");
    for name in ["notes.zip", "notes.tar"] {
        let run = sandbox.write(name, "canary ".repeat(100)).run(&["convert", name]);
        run.expect(1, &[], "[unreadable-file]");
        assert!(!run.stderr.contains("canary"), "{}", run.stderr);
    }
}
