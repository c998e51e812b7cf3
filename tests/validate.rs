//! `sessum validate`.

use crate::sandbox::{Run, Sandbox, chat, with_fixtures};

/// Validates an export of two sessions in which the last `from` has become `to`.
fn validate_edited(format: &str, from: &str, to: &str) -> Run {
    let sandbox = Sandbox::new();
    sandbox.write("chats/a.json", chat(1, "One?")).write("chats/b.json", chat(2, "Two?"));
    let export = sandbox.run(&["convert", "chats", "--to", format]).stdout;
    let (before, after) = export.rsplit_once(from).unwrap();
    sandbox.write("export", [before, to, after].concat()).run(&["validate", "export"])
}

#[test]
fn both_formats_are_valid_as_written() {
    for format in ["jsonl", "json"] {
        let run = validate_edited(format, "Two?", "Deux ?");
        assert_eq!(
            (run.code, run.stdout.as_str(), run.stderr.as_str()),
            (0, "", "export: 2 session records, valid\n")
        );
    }
}

#[test]
fn a_fault_names_its_line_and_field() {
    let cases = [
        (r#""origin":"person""#, r#""origin":"cat""#, "line 2: /spans/1/origin: value is not one of"),
        (
            r#""text":"Two?""#,
            r#""text":2"#,
            "line 2: /spans/1/content/0/text: value is not of type \"string\"",
        ),
        (r#""purpose":"conversation","#, "", "line 2: /spans/2: \"purpose\" is a required property"),
        (r#""schema_version":1"#, r#""schema_version":2"#, "line 2: /schema_version: "),
        (r#""seq":2"#, r#""seq":2,"seq":2"#, "the key `seq` is given twice"),
        ("Two?", r"\ud83d", "line 2: not strict JSON"),
        ("}\n", "", "line 2: not strict JSON"),
    ];
    for (from, to, message) in cases {
        let run = validate_edited("jsonl", from, to);
        assert_eq!((run.code, run.stdout.lines().count()), (1, 1), "{}", run.stdout);
        assert!(run.stdout.contains(message), "{}", run.stdout);
    }
}

#[test]
fn in_an_array_the_line_is_where_the_session_begins() {
    let run = validate_edited("json", r#""origin": "person""#, r#""origin": 1"#);
    let line: usize = run.stdout.split([' ', ':']).nth(3).unwrap().parse().unwrap();
    assert!(line > 2 && run.stdout.contains("/spans/1/origin"), "{}", run.stdout);
}

#[test]
fn a_cut_archive_is_not_valid_and_a_missing_file_cannot_be_checked() {
    let sandbox = Sandbox::new();
    sandbox.write("a.json", chat(1, "One?")).run(&["convert", "a.json", "-o", "out.jsonl.gz"]);
    assert_eq!(sandbox.run(&["validate", "out.jsonl.gz"]).code, 0);
    let archive = std::fs::read(sandbox.path("out.jsonl.gz")).unwrap();
    assert_eq!(
        sandbox.write("out.jsonl.gz", &archive[..archive.len() - 4]).run(&["validate", "out.jsonl.gz"]).code,
        1
    );
    assert_eq!(sandbox.run(&["validate", "nowhere"]).code, 2);
}

#[test]
fn whatever_is_written_as_json_is_recognised() {
    let sandbox = with_fixtures();
    let commands = [
        ("check", "check --json"),
        ("list", "list --json"),
        ("usage", "usage --json"),
        ("request", "requests"),
    ];
    for (schema, command) in commands {
        let output = sandbox.run_line(&format!("{command} in")).stdout;
        let run = sandbox.write("out", output).run(&["validate", "out"]);
        assert!(
            run.code == 0 && run.stderr.contains(&format!(" {schema} record")),
            "{}{}",
            run.stdout,
            run.stderr
        );
    }
    let has_schema =
        |name: &&str| sessum::schema::NamedSchema::all().iter().any(|schema| schema.name() == *name);
    for format in sessum::formats::formats().into_iter().map(|format| format.name()).filter(has_schema) {
        assert_eq!(
            sandbox.run(&["convert", "in", "--content", "all", "--media", "--to", format, "-o", format]).code,
            0
        );
        let run = sandbox.run(&["validate", format]);
        let is_recognised = run.stderr.lines().all(|line| line.contains(&format!(" {format} record")));
        assert!(run.code == 0 && is_recognised, "{}{}", run.stdout, run.stderr);
    }
}
