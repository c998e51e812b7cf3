//! Zip and tar files as paths.

use std::io::{Cursor, Write};

use crate::sandbox::{Sandbox, chat, contents_below, gzip, log};

pub(crate) type Members = Vec<(String, Vec<u8>)>;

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

fn xz(bytes: &[u8]) -> Vec<u8> {
    let mut xz = lzma_rust2::XzWriter::new(Vec::new(), lzma_rust2::XzOptions::with_preset(0)).unwrap();
    xz.write_all(bytes).unwrap();
    xz.finish().unwrap()
}

fn bzip2(bytes: &[u8]) -> Vec<u8> {
    let mut bzip2 = bzip2::write::BzEncoder::new(Vec::new(), bzip2::Compression::fast());
    bzip2.write_all(bytes).unwrap();
    bzip2.finish().unwrap()
}

pub(crate) fn every_kind(members: &Members) -> [(&'static str, Vec<u8>); 6] {
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in members {
        zip.start_file(name, zip::write::SimpleFileOptions::default()).unwrap();
        zip.write_all(bytes).unwrap();
    }
    [
        ("b.tar", tar(members)),
        ("b.tar.gz", gzip(&tar(members))),
        ("b.tar.xz", xz(&tar(members))),
        ("b.tbz2", bzip2(&tar(members))),
        ("b.tar.zst", zstd::encode_all(tar(members).as_slice(), 1).unwrap()),
        ("b.ZIP", zip.finish().unwrap().into_inner()),
    ]
}

pub(crate) fn members<const N: usize>(members: [(&str, String); N]) -> Members {
    members.map(|(name, text)| (name.to_owned(), text.into_bytes())).into()
}

#[test]
fn a_backup_reads_as_the_folder_that_it_was_made_from() {
    let sandbox = Sandbox::new();
    let root = sandbox.copy("fixtures", "folder").path("folder");
    let name = |path: std::path::PathBuf| path.strip_prefix(&root).unwrap().display().to_string();
    let members: Members =
        contents_below(&root).into_iter().map(|(path, bytes)| (name(path), bytes)).collect();
    // An editor's database also holds its sign-in, and so stays packed.
    let packed: Vec<_> =
        members.iter().map(|(name, _)| name).filter(|it| it.ends_with("state.vscdb")).collect();
    assert!(!packed.is_empty());
    packed.iter().for_each(|name| std::fs::remove_file(root.join(name)).unwrap());
    let expected = sandbox.succeed("convert folder --strict --auth-subject-from folder/pi");
    for (name, bytes) in every_kind(&members) {
        let read = sandbox
            .write(name, bytes)
            .succeed(&format!("convert {name} --strict --auth-subject-from {name}/pi"));
        assert!(read.replace(&format!("\"{name}/"), "\"folder/") == expected, "{name}");
        let run = sandbox.run(&["convert", name, "--to", "jsonl", "-o", name]);
        assert!(run.code == 2 && run.stderr.contains("one of the histories being read"), "{}", run.stderr);
    }
    for backup in ["b.tar", "b.ZIP"] {
        let checked = sandbox.answer(&format!("check {backup} --json"));
        for name in &packed {
            let tells = |it: &serde_json::Value| {
                it["code"] == "passed-over" && it["file"] == format!("{backup}/{name}")
            };
            assert!(checked["findings"].as_array().unwrap().iter().any(tells), "{backup}/{name}");
        }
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
        sandbox
            .write(name, bytes)
            .run(&["convert", name, "--max-decompressed-bytes=400kB", "--strict"])
            .expect(1, &["a", "b"], &said);
    }
    sandbox.write("cut.tar", &tar(&members)[..9000]);
    sandbox.run(&["convert", "cut.tar", "--strict"]).expect(1, &["a", "b"], "cut.tar: it is cut short");
    for name in ["notes.zip", "notes.tar"] {
        let run = sandbox.write(name, "canary ".repeat(100)).run(&["convert", name]);
        run.expect(1, &[], "[unreadable-file]");
        assert!(!run.stderr.contains("canary"), "{}", run.stderr);
    }
}

#[test]
fn a_backup_on_the_way_is_read_and_is_its_persons_home() {
    let bobs = members([("bob/.claude/projects/p/b.jsonl", log("b", 0..2))]);
    for (name, bytes) in every_kind(&bobs) {
        let sandbox = Sandbox::new();
        sandbox.write("homes/ann/a.json", chat(1, "Ready?")).write(&format!("homes/bo{name}"), &bytes);
        let run = sandbox.run(&["convert", "homes", "--strict"]);
        run.expect(0, &["a", "b"], "");
        assert!(!run.stderr.contains("passed over"), "{}", run.stderr);
        let sessions = sandbox.convert(&["homes", "--auth-subject-from", "homes"]);
        assert_eq!([&sessions[0]["auth_subject"], &sessions[1]["auth_subject"]], ["ann", "bob"], "{name}");

        sandbox.write("outer", tar(&vec![(format!("homes/{name}"), bytes)]));
        sandbox.run(&["convert", "outer"]).expect(0, &["b"], "");
    }
}

#[test]
fn a_backup_beside_a_harnesss_folder_of_histories_is_read_and_no_other_in_its_root() {
    let sandbox = Sandbox::new();
    let backup = |id: &str| gzip(&tar(&members([("p/it.jsonl", log(id, 0..2))])));
    sandbox.write("home/.claude/projects/p/a.jsonl", log("a", 0..2));
    sandbox.write("home/.claude/projects-march.tgz", backup("b")).write("home/.claude/keys.tgz", backup("c"));
    sandbox.run(&["convert", "home"]).expect(0, &["a", "b"], "");
}

#[test]
fn unrelated_archives_are_not_unpacked_and_those_not_seen_whole_are_named_in_one_line() {
    let sandbox = Sandbox::new();
    let code = members([("package.json", r#"{"name": "x"}"#.to_owned()), ("a.c", "int a;".repeat(50_000))]);
    for (name, bytes) in every_kind(&code) {
        sandbox.write(&format!("in/{name}"), bytes);
    }
    sandbox.write("in/a.json", chat(1, "Ready?"));
    let without_room =
        |arguments| sandbox.finish(sandbox.command(arguments).env("TMPDIR", sandbox.path("absent")));
    let run = without_room(&["convert", "in", "--strict"]);
    run.expect(0, &["a"], "");
    assert_eq!(run.stderr.lines().count(), 1, "{}", run.stderr);

    let late = members([("film.mp4", "0".repeat(40 << 20)), ("z.json", chat(2, "Late?"))]);
    sandbox.write("in/late.tar.zst", zstd::encode_all(tar(&late).as_slice(), 1).unwrap());
    assert!(sandbox.succeed("check in").contains("its first 32 MiB hold no history; name it as a PATH"));
    let said = "passed over in/late.tar.zst: ";
    without_room(&["convert", "in", "--strict"]).expect(0, &["a"], said);
    without_room(&["convert", "in", "in/late.tar.zst"]).expect(0, &["a", "z"], "");

    sandbox
        .write("in/c.7z", "")
        .write("in/d.jsonl.lz4", "")
        .write("in/e.tar.br", "")
        .write("in/f.css.br", "");
    let said = "passed over in/c.7z and 3 more: see `sessum check PATH`";
    sandbox.run(&["convert", "in", "--strict"]).expect(0, &["a"], said);
    assert!(sandbox.succeed("check in").contains("compressed with Brotli"));
}

#[test]
fn every_compression_of_a_file_is_read_or_named() {
    let sandbox = Sandbox::new();
    let mut long = zstd::Encoder::new(Vec::new(), 1).unwrap();
    long.window_log(30).unwrap();
    long.write_all(log("c", 0..2).as_bytes()).unwrap();
    sandbox
        .write("in/a.jsonl.xz", xz(log("a", 0..2).as_bytes()))
        .write("in/c.jsonl.zst", long.finish().unwrap());
    sandbox.write("in/b.jsonl.bz2", bzip2(log("b", 0..2).as_bytes()));
    assert_eq!(sandbox.convert(&["in", "--strict"]).len(), 3);

    sandbox.succeed("convert in -o all.db");
    let database = std::fs::read(sandbox.path("all.db")).unwrap();
    sandbox.write("all.db.gz", gzip(&database)).write("all.tar", tar(&vec![("all.db".to_owned(), database)]));
    for name in ["all.db.gz", "all.tar"] {
        assert_eq!(sandbox.convert(&[name]).len(), 3, "{name}");
    }

    for (name, start, compression) in [
        ("x.7z", &b"7z\xbc\xaf\x27\x1c"[..], "7z"),
        ("x.rar", b"Rar!\x1a\x07", "RAR"),
        ("x.tar", b"\x04\x22\x4d\x18", "lz4"),
    ] {
        let said = format!("{name}: it is compressed with {compression}, which sessum does not read");
        sandbox.write(name, start).run(&["convert", name]).expect(1, &[], &said);
    }
}

#[test]
fn without_temporary_space_the_run_fails_and_earlier_output_stays() {
    let sandbox = Sandbox::new();
    let long = log("a", 0..2).replace("Aye.", &"Long. ".repeat(20_000));
    sandbox.write("in/b.tgz", gzip(&tar(&members([("a.jsonl", long)])))).write("c.json", chat(1, "Ready?"));
    sandbox.succeed("convert in -o a.jsonl.zst");
    sandbox.succeed("convert in -o a.db");
    sandbox.write("a.db.gz", gzip(&std::fs::read(sandbox.path("a.db")).unwrap()));
    sandbox.succeed("convert in c.json -o all.jsonl");
    let before = std::fs::read(sandbox.path("all.jsonl")).unwrap();
    for path in ["in", "in/b.tgz", "a.jsonl.zst", "a.db.gz"] {
        let mut command = sandbox.command(&["convert", path, "c.json", "-o", "all.jsonl"]);
        let run = sandbox.finish(command.env("TMPDIR", sandbox.path("absent")));
        run.expect(2, &[], "cannot write in the folder for temporary files, absent");
        assert!(std::fs::read(sandbox.path("all.jsonl")).unwrap() == before, "{path}");
    }
}

#[test]
fn a_later_run_does_not_unpack_an_unchanged_backup_again() {
    use sessum::files::{Files, Unpacked};

    let (sandbox, unpacked) = (Sandbox::new(), Unpacked::default());
    let save = |id: &str| {
        sandbox.write("in/b.tgz", gzip(&tar(&members([("it.jsonl", log(id, 0..2))]))));
        sandbox.set_modified("in/b.tgz", std::time::UNIX_EPOCH);
    };
    // Under a limit of one byte, only what is remembered can be read.
    let read = |decompressed_bytes| {
        let mut limits = sessum::files::Limits::default();
        limits.decompressed_bytes = decompressed_bytes;
        let files = Files::on_disk().with_limits(limits).remembering(&unpacked);
        sessum::Reader::new().files(files).discover([sandbox.path("in")]).unwrap().collect().0.len()
    };
    save("a");
    assert_eq!([read(None), read(Some(1)), read(Some(1))], [1, 1, 1]);
    save("another");
    assert_eq!(read(Some(1)), 0);
}

#[test]
fn a_cloned_reader_sees_a_backup_as_it_is_now() {
    let (sandbox, reader) = (Sandbox::new(), sessum::Reader::new());
    for id in ["a", "another"] {
        sandbox.write("in/b.tgz", gzip(&tar(&members([("it.jsonl", log(id, 0..2))]))));
        let read = |reader: sessum::Reader| reader.discover([sandbox.path("in")]).unwrap().collect().0;
        assert_eq!(read(reader.clone()), read(sessum::Reader::new()));
    }
}
