//! `--redact`, `--content` and `--max-text`, over every fixture, format and command.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::sync::LazyLock;

use prost::encoding::{decode_varint, encode_varint};
use serde_json::{Value, json};

use crate::sandbox::{Cell, Sandbox, chat, files_below, is_database, log, open_database, with_fixtures};

/// The random part of every planted secret.
const SECRET: &str = "Qw3rTy7uIo9pAs1dFg5hJk2lZx4cVb6nM8aB0cDe";
const WORD: &str = "zebrafinch";

/// One secret of each kind, with `§` for [`SECRET`].
const KINDS: &[(&str, &str)] = &[
    ("anthropic-key", "sk-ant-api03-§"),
    ("openai-key", "sk-proj-§"),
    ("google-key", "AIza§"),
    ("github-token", "ghp_§"),
    ("jwt", "eyJhbGciOiJub25l.eyJzdWIiOiJhIn0.§"),
    ("private-key", "-----BEGIN PRIVATE KEY-----\n§\n-----END PRIVATE KEY-----"),
    ("authorization", "Authorization: Basic §"),
    ("url-password", "postgres://app:§@db/x"),
    ("assignment", "DB_PASSWORD=§"),
    ("custom", "badge-§"),
];
const REDACT: &[&str] = &["--redact", "--redact-pattern", r"badge-\w+"];

/// Members whose value is someone's text even when it is one word.
const TEXT_MEMBERS: &[&str] = &[
    "text",
    "content",
    "thinking",
    "title",
    "task",
    "prompt",
    "message",
    "summary",
    "output",
    "result",
    "error",
    "command",
    "description",
];

/// The sessions of all the fixtures, as they are.
static UNPLANTED: LazyLock<Vec<Value>> =
    LazyLock::new(|| Sandbox::new().copy("fixtures", "in").convert(&["in"]));

/// Whether `text` names a model as a menu does, with spaces. A word in that would be part of the model's name, which
/// is not content.
fn has_label_of_model(text: &str) -> bool {
    static LABELS: LazyLock<BTreeSet<String>> = LazyLock::new(|| {
        let spans = UNPLANTED.iter().flat_map(|session| session["spans"].as_array().unwrap());
        let models = spans.filter_map(|span| span["model"].as_str()).filter(|model| model.contains('-'));
        models.map(|model| model.replace('-', " ")).collect()
    });
    let text = text.to_lowercase();
    text.contains(' ') && LABELS.iter().any(|label| text.contains(label))
}

fn plant_in_string(name: &str, text: &str) -> String {
    if text.starts_with(['{', '['])
        && let Ok(mut nested) = serde_json::from_str::<Value>(text)
    {
        plant(name, &mut nested);
        return nested.to_string();
    }
    let is_path = text.starts_with('/') || text.get(1..3) == Some(":\\");
    let secrets: Vec<_> = KINDS.iter().map(|(_, secret)| secret.replace('§', SECRET)).collect();
    let planted = format!(" {WORD} {}\n", secrets.join(" "));
    match text.rfind(' ').or(TEXT_MEMBERS.contains(&name).then_some(text.len())) {
        Some(at) if !is_path && !has_label_of_model(text) => [&text[..at], &planted, &text[at..]].concat(),
        _ => text.to_owned(),
    }
}

fn plant(name: &str, value: &mut Value) {
    match value {
        Value::String(text) => *text = plant_in_string(name, text),
        Value::Array(elements) => elements.iter_mut().for_each(|element| plant(name, element)),
        Value::Object(members) => {
            members.iter_mut().for_each(|(name, value)| plant(name, value));
            // A member that no adapter knows, for `native`.
            members.insert("zz_new".to_owned(), json!(format!("{WORD} ghp_{SECRET}")));
        }
        _ => {}
    }
}

fn plant_in_database(path: &Path) {
    let database = open_database(path).unwrap();
    for cell in Cell::all(&database).unwrap() {
        cell.set(&database, &plant_in_bytes(&cell.column, &cell.bytes)).unwrap();
    }
}

/// In text, JSON or protobuf, any of which may be compressed.
fn plant_in_bytes(name: &str, bytes: &[u8]) -> Vec<u8> {
    if let Some(unpacked) = zstd::decode_all(bytes).ok().filter(|it| !it.is_empty()) {
        return zstd::encode_all(plant_in_bytes(name, &unpacked).as_slice(), 1).unwrap();
    }
    if let Some(lines) = plant_in_json(bytes).filter(|_| bytes.starts_with(b"{") && bytes.ends_with(b"\n")) {
        return lines.into_bytes();
    }
    let is_text =
        |text: &&str| !text.starts_with('\n') && !text.contains(|it: char| it.is_control() && it != '\n');
    match str::from_utf8(bytes).ok().filter(is_text) {
        Some(text) => plant_in_string(name, text).into_bytes(),
        None => plant_in_protobuf(bytes).unwrap_or_else(|| bytes.to_vec()),
    }
}

fn plant_in_protobuf(mut rest: &[u8]) -> Option<Vec<u8>> {
    let mut planted = Vec::new();
    while !rest.is_empty() {
        let tag = decode_varint(&mut rest).ok()?;
        encode_varint(tag, &mut planted);
        match tag & 7 {
            0 => encode_varint(decode_varint(&mut rest).ok()?, &mut planted),
            1 => planted.extend(rest.split_off(..8)?),
            5 => planted.extend(rest.split_off(..4)?),
            2 => {
                let length = usize::try_from(decode_varint(&mut rest).ok()?).ok()?;
                let field = plant_in_bytes("", rest.split_off(..length)?);
                encode_varint(field.len() as u64, &mut planted);
                planted.extend(field);
            }
            _ => return None,
        }
    }
    Some(planted)
}

fn plant_in_json(bytes: &[u8]) -> Option<String> {
    let line = |value: serde_json::Result<Value>| {
        let mut value = value.ok()?;
        plant("", &mut value);
        Some(format!("{value}\n"))
    };
    serde_json::Deserializer::from_slice(bytes).into_iter().map(line).collect()
}

/// A log for people has its structure in its lines, so its sentences get one secret, which has no line break.
fn plant_in_log(bytes: &[u8]) -> Option<String> {
    let line = |line: &str| match line.trim_end().strip_suffix(['.', '?']) {
        Some(words) if !words.contains(|it: char| it.is_ascii_digit()) => {
            format!("{words} {WORD} ghp_{SECRET} {}", &line[words.len()..])
        }
        _ => line.to_owned(),
    };
    Some(str::from_utf8(bytes).ok()?.split_inclusive('\n').map(line).collect())
}

/// All the fixtures, with the secrets and the word in every text.
fn planted() -> Sandbox {
    let sandbox = Sandbox::new();
    for path in files_below(&sandbox.copy("fixtures", "in").path("in")) {
        let bytes = fs::read(&path).unwrap();
        if is_database(&bytes) {
            plant_in_database(&path);
        } else if let Some(text) = plant_in_json(&bytes).or_else(|| plant_in_log(&bytes)) {
            fs::write(&path, text).unwrap();
        }
    }
    let harnesses =
        |sessions: &[Value]| sessions.iter().map(|it| it["harness"].to_string()).collect::<BTreeSet<_>>();
    assert_eq!(harnesses(&sandbox.convert(&["in"])), harnesses(&UNPLANTED));
    sandbox
}

/// Everything that each format and each command writes, anywhere.
fn all_outputs(sandbox: &Sandbox, flags: &[&'static str]) -> Vec<(String, String)> {
    let formats = sessum::formats::formats();
    let conversions =
        formats.iter().map(|format| vec!["convert", "--media", "--to", format.name(), "-o", "out/written"]);
    let commands = [
        "list --json",
        "usage --by session,tool --json",
        "check --json",
        "requests",
        "show --subagents",
        "show --json",
        "report -o out/report.html",
        "report -o out/report.html --pages out/pages",
    ];
    let run = |mut arguments: Vec<&str>| {
        let _ = fs::remove_dir_all(sandbox.path("out"));
        fs::create_dir(sandbox.path("out")).unwrap();
        arguments.extend(flags.iter().chain(&["in"]));
        let run = sandbox.run(&arguments);
        assert_eq!(run.code, 0, "{arguments:?}: {}", run.stderr);
        let files = files_below(&sandbox.path("out")).into_iter();
        let files: String = files
            .map(|file| format!("{}{}", file.display(), String::from_utf8_lossy(&fs::read(&file).unwrap())))
            .collect();
        (arguments.join(" "), run.stdout + &run.stderr + &files)
    };
    conversions.chain(commands.map(|command| command.split(' ').collect())).map(run).collect()
}

fn assert_absent(outputs: Vec<(String, String)>, needle: &str) {
    for (command, output) in outputs {
        let around = |at: usize| {
            String::from_utf8_lossy(&output.as_bytes()[at.saturating_sub(200)..at + needle.len()])
                .into_owned()
        };
        assert_eq!(output.find(needle).map(around), None, "{command}");
    }
}

/// The sessions, with nothing but their ids and figures.
fn figures(sessions: Vec<Value>) -> Vec<Value> {
    let of = |session: Value| {
        let ids: Vec<_> = session["spans"]
            .as_array()
            .unwrap()
            .iter()
            .map(|span| json!([span["id"], span["inherited"], span["usage"]]))
            .collect();
        let names = [
            "status",
            "prompts",
            "llm_calls",
            "tool_calls",
            "tool_errors",
            "git_commits",
            "usage",
            "cost_usd",
        ];
        json!([session["id"], ids, names.map(|name| &session["summary"][name])])
    };
    sessions.into_iter().map(of).collect()
}

#[test]
fn no_planted_secret_leaves_with_redact() {
    let sandbox = planted();
    let whole = sandbox.convert(&["in"]);
    for session in &whole {
        assert!(session.to_string().contains(SECRET), "nothing was planted in {}", session["sources"]);
    }
    // A label or a cut could leave the start of a secret.
    assert_absent(all_outputs(&sandbox, &[REDACT, &["--content", "all"]].concat()), &SECRET[..8]);

    let run = sandbox.run(&[&["convert", "in"], REDACT].concat());
    assert!(run.stdout.contains(WORD));
    let tally = run.stderr.lines().find(|line| line.starts_with("redacted: ")).unwrap();
    assert!(KINDS.iter().all(|(kind, _)| tally.contains(&format!("{kind} ("))), "{tally}");
    assert_eq!(figures(run.lines()), figures(whole));
    assert_eq!(sandbox.write("redacted.jsonl", run.stdout).run(&["validate", "redacted.jsonl"]).code, 0);
}

#[test]
fn the_report_is_redacted_without_being_asked_and_before_anything_is_cut() {
    let sandbox = Sandbox::new();
    // The label ends within the first key, and --max-text cuts the second.
    sandbox.write("in/a.json", chat(1, &format!("open the pull request with ghp_{SECRET}")));
    sandbox.write("in/b.json", chat(2, &format!("use ghp_{SECRET}")));
    let named = format!(r#""cwd":"/work/ghp_{SECRET}","sessionId""#);
    let modelled = format!(r#""model":"AIza{SECRET}","role":"assistant""#);
    let lines = log("c", 0..2).replace(r#""sessionId""#, &named).replace(r#""role":"assistant""#, &modelled);
    sandbox.write("in/c.jsonl", lines);
    let listed = sandbox.succeed("list in");
    assert_eq!(listed.to_lowercase().matches(&SECRET[..8].to_lowercase()).count(), 4, "{listed}");
    for command in ["report in -o -", "report in -o - --max-text 20"] {
        let page = sandbox.succeed(command);
        assert!(page.contains("use [REDACTED:github"), "{command}");
        assert!(!page.to_lowercase().contains(&SECRET[..8].to_lowercase()), "{command}");
    }
}

#[test]
fn no_planted_word_leaves_with_content_none() {
    let sandbox = planted();
    assert_absent(all_outputs(&sandbox, &["--content", "none"]), WORD);
    assert_eq!(figures(sandbox.convert(&["in", "--content", "none"])), figures(sandbox.convert(&["in"])));
}

#[test]
fn a_reduced_export_converts_to_itself() {
    let sandbox = with_fixtures();
    for flags in [&["--content", "none"][..], &["--content", "text"], &["--redact"]] {
        sandbox.run(&[&["convert", "in", "-o", "once.jsonl"], flags].concat());
        sandbox.run(&["convert", "once.jsonl", "-o", "twice.jsonl"]);
        assert!(
            fs::read(sandbox.path("once.jsonl")).unwrap() == fs::read(sandbox.path("twice.jsonl")).unwrap(),
            "{flags:?}"
        );
    }
}

/// An archive is redacted again in every run.
#[test]
fn redacting_a_redacted_export_changes_nothing() {
    const PATTERNS: &[&str] =
        &[r"badge-\w+", "/home/([^/]+)", "[A-Z]{5}", r"is (.{4})", r#""path":"#, r"[.?]$"];
    let sandbox = planted();
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..4 {
        let limit = random.usize(10..400).to_string();
        let mut flags = vec!["--redact", "--max-text", &limit];
        for pattern in random.choose_multiple(PATTERNS, 3) {
            flags.extend(["--redact-pattern", pattern]);
        }
        let once = sandbox.run(&[&["convert", "in"], flags.as_slice()].concat());
        sandbox.write("once.jsonl", &once.stdout);
        let twice = sandbox.run(&[&["convert", "once.jsonl"], flags.as_slice()].concat());
        assert_eq!(once.lines().len(), twice.lines().len());
        for (once, twice) in once.stdout.split(',').zip(twice.stdout.split(',')) {
            assert_eq!(once, twice, "{flags:?}");
        }
    }
}

#[test]
fn content_text_keeps_the_conversation_without_tools() {
    let sandbox = Sandbox::new();
    sandbox.copy("fixtures/mcphost/tool-outcomes", "in");
    for command in ["convert", "requests"] {
        let output = sandbox.run(&[command, "in", "--content", "text"]).stdout;
        assert!(
            output.contains("high water")
                && output.contains("Checking the table")
                && output.contains("fs__read_file")
        );
        assert!(
            !output.contains("tides.csv") && !output.contains("04:58\\n") && !output.contains("native"),
            "{output}"
        );
    }
}

#[test]
fn a_block_is_cut_between_characters_and_after_redaction() {
    let sandbox = Sandbox::new();
    sandbox.write("a.json", chat(1, "ééé")).write("b.json", chat(2, &format!("ghp_{SECRET}")));
    let first_prompt = |arguments: &[&str]| sandbox.convert(arguments)[0]["spans"][1]["content"][0].clone();
    assert_eq!(
        first_prompt(&["a.json", "--max-text", "5"]),
        json!({"type": "text", "text": "éé", "full_bytes": 6})
    );
    assert_eq!(first_prompt(&["a.json", "--max-text", "6"]), json!({"type": "text", "text": "ééé"}));
    assert_eq!(first_prompt(&["b.json", "--max-text", "9", "--redact"])["text"], "[REDACTED");
}

#[test]
fn a_pattern_that_breaks_json_leaves_valid_json_and_a_bad_one_is_refused() {
    let sandbox = Sandbox::new();
    sandbox.copy("fixtures/mcphost/tool-outcomes", "in");
    let input =
        sandbox.convert(&["in", "--redact-pattern", r#"path":"tides"#])[0]["spans"][4]["input"].clone();
    let input: Value = serde_json::from_str(input.as_str().unwrap()).unwrap();
    assert_eq!(input, json!({"redacted": "{\"[REDACTED:custom].csv\"}"}));

    let run = sandbox.run(&["convert", "in", "--redact-pattern", "(a"]);
    assert_eq!(
        (run.code, run.stderr.as_str()),
        (2, "sessum: --redact-pattern: `(a` is not a regular expression: unclosed group\n")
    );
}
