//! Each limit: its message, the exit code, what still comes through, and the flag that raises it.
//! Also what a panic in an adapter costs.

use serde_json::Value;
use sessum::discovery::{Candidate, FileHead};
use sessum::model::FindingCode;
use sessum::{Adapter, Key, Reader, SessionBuilder};

use crate::sandbox::{Sandbox, chat, gzip, log};

/// Two small sessions, between which `b` is put.
fn around(name: &str, bytes: impl AsRef<[u8]>) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("in/a.json", chat(1, "Ready?")).write("in/c.json", chat(3, "Ready?"));
    sandbox.write(&format!("in/{name}"), bytes);
    sandbox
}

/// Checks a run that meets a limit, with and without `--strict`, and returns its sessions.
#[track_caller]
fn past(sandbox: &Sandbox, flags: &[&str], sessions: &[&str], said: &str) -> Vec<Value> {
    sandbox.run(&[&["convert", "in", "--strict"], flags].concat()).expect(1, sessions, said);
    sandbox.run(&[&["convert", "in"], flags].concat()).expect(0, sessions, "limit-exceeded")
}

#[track_caller]
fn within(sandbox: &Sandbox, flags: &[&str]) -> String {
    let run = sandbox.run(&[&["convert", "in", "--strict"], flags].concat());
    assert_eq!((run.code, run.stdout.lines().count()), (0, 3), "{}", run.stderr);
    run.stdout
}

fn exchanges(session: &Value) -> u64 {
    ["prompts", "llm_calls"].iter().map(|count| session["summary"][count].as_u64().unwrap()).sum()
}

fn nested(levels: usize) -> String {
    format!("{}0{}", "[{\"a\":".repeat(levels / 2), "}]".repeat(levels / 2))
}

#[test]
fn a_large_document_costs_itself_and_a_long_line_only_that_line() {
    let said = "it is larger than the limit of 1000 bytes, which --max-record-bytes raises";
    let sandbox = around("b.json", chat(2, &"Long. ".repeat(200)));
    past(&sandbox, &["--max-record-bytes", "1kB"], &["a", "c"], &format!("in/b.json: {said}"));
    within(&sandbox, &["--max-record-bytes", "2kB"]);

    let long = log("b", 2..3).replace("Aye.", &"Long. ".repeat(200));
    let sandbox = around("b.jsonl", [log("b", 0..2), long, log("b", 3..4)].concat());
    let said = format!("in/b.jsonl, record 3: {said}");
    assert_eq!(exchanges(&past(&sandbox, &["--max-record-bytes", "1kB"], &["a", "b", "c"], &said)[1]), 3);
}

#[test]
fn deep_nesting_costs_its_record() {
    let said = "a value is nested deeper than the limit of 1024 levels, which --max-nesting raises";
    let member = format!(r#""more":{},"role":"user""#, nested(2000));
    let deep_line = log("b", 2..3).replacen('{', &format!(r#"{{"more":{},"#, nested(2000)), 1);
    let forms = [
        ("b.jsonl", [log("b", 0..2), deep_line, log("b", 3..4)].concat(), 3),
        ("b.json", chat(2, "Ready?").replace(r#""role":"user""#, &member), 1),
    ];
    for (name, history, left) in forms {
        let sandbox = around(name, history);
        assert_eq!(exchanges(&past(&sandbox, &[], &["a", "b", "c"], said)[1]), left, "{name}");
        assert!(
            within(&sandbox, &["--max-nesting", "2000"]).contains(&nested(2000).replace('"', "\\\"")),
            "{name}"
        );
    }
}

#[test]
fn raising_the_nesting_overflows_no_stack() {
    let deep = nested(100_000);
    let call = format!(r#"{{"type":"tool_use","id":"t","name":"Bash","input":{deep},"more":{deep}}}"#);
    let reply = log("b", 1..2).replace(r#"{"type":"text","text":"Aye."}"#, &call);
    let sandbox = around("b.jsonl", format!("{}{reply}{{\"type\":\"odd\",\"it\":{deep}}}\n", log("b", 0..1)));
    assert!(within(&sandbox, &["--max-nesting", "1000000000000"]).contains(&deep.replace('"', "\\\"")));

    let converts = |format: &str| {
        let out = format!("out-{format}");
        let run = sandbox.run(&["convert", "in", "--max-nesting=1000000", "--to", format, "-o", &out]);
        assert_eq!(run.code, 0, "{format}: {}", run.stderr);
    };
    sessum::formats::formats().into_iter().for_each(|format| converts(format.name()));
    for command in [&["show"][..], &["requests"], &["convert", "--redact"]] {
        assert_eq!(sandbox.run(&[command, &["in", "--max-nesting=1000000"]].concat()).code, 0, "{command:?}");
    }
}

#[test]
fn a_file_that_grows_too_much_gives_what_came_before() {
    let text = [log("b", 0..2), " ".repeat(100_000), log("b", 2..4)].concat();
    let zstd = zstd::encode_all(text.as_bytes(), 1).unwrap();
    for (name, bytes) in [("b.jsonl.gz", gzip(text.as_bytes())), ("b.jsonl.zst", zstd)] {
        let sandbox = around(name, bytes);
        let said = format!(
            "in/{name}: it decompresses to more than the limit of 50000 bytes, which --max-decompressed-bytes raises"
        );
        let sessions = past(&sandbox, &["--max-decompressed-bytes", "50kB"], &["a", "b", "c"], &said);
        assert_eq!(exchanges(&sessions[1]), 2);
        within(&sandbox, &["--max-decompressed-bytes", &text.len().to_string()]);
    }
}

#[test]
fn a_session_of_too_many_records_gives_the_first_ones() {
    let said = "the session has more records than the limit of 4, which --max-session-records raises";
    let more = r#"{"role":"user","content":"Still?"},{"role":"assistant","content":"Aye."},"#.repeat(2);
    let document = chat(2, "Ready?").replace(r#""messages":["#, &format!(r#""messages":[{more}"#));
    for (name, history) in [("b.jsonl", log("b", 0..6)), ("b.json", document)] {
        let sandbox = around(name, history);
        let sessions = past(&sandbox, &["--max-session-records", "4"], &["a", "b", "c"], said);
        assert_eq!(
            (exchanges(&sessions[1]), &sessions[1]["findings"][0]["record"]),
            (4, &5.into()),
            "{name}"
        );
        within(&sandbox, &["--max-session-records", "6"]);
    }

    let sandbox = Sandbox::new();
    let run = sandbox.copy("fixtures/opencode", "in").run(&["check", "in", "--max-session-records", "4"]);
    assert!(
        run.code == 0 && run.stdout.contains(said) && run.stdout.contains(".db, record 5"),
        "{}",
        run.stdout
    );
}

/// Takes the files that end in `.boom.json`, and panics on one while finding and on the others while reading.
struct Brittle;

impl Adapter for Brittle {
    fn harness(&self) -> &str {
        "brittle"
    }

    fn description(&self) -> &str {
        "panics"
    }

    fn scan_file(&self, file: &FileHead<'_>) -> Option<Candidate> {
        let name = file.name().strip_suffix(".boom.json")?;
        assert_ne!(name, "early");
        Some(Candidate::new(name, Key::new(name), file.path()))
    }

    fn read(&self, _: &Candidate, _: &mut SessionBuilder<'_>) {
        panic!("as it is made to");
    }
}

#[test]
fn a_panic_in_an_adapter_costs_one_session() {
    let sandbox = around("b.boom.json", "{}");
    sandbox.write("in/early.boom.json", "{}");
    for jobs in [1, 3] {
        let adapters = sessum::adapters().into_iter().chain([&Brittle as &dyn Adapter]);
        let reader = Reader::new().adapters(adapters).jobs(jobs.try_into().unwrap());
        let (sessions, report) = reader.discover([sandbox.path("in")]).unwrap().collect();
        assert_eq!(sessions.iter().map(|it| &it.harness_session_id).collect::<Vec<_>>(), ["a", "c"]);
        assert_eq!(report.finding_counts[&FindingCode::AdapterFailed], 2);
        for (finding, name) in report.sessionless_findings.iter().zip(["early", "b"]) {
            let said = format!("{name}.boom.json: the adapter `brittle` panicked [adapter-failed]");
            assert!(finding.to_string().ends_with(&said), "{finding}");
        }
    }
}
