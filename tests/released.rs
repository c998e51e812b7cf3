//! What earlier releases wrote and offered. The files in `tests/released` are never rewritten, only added to.

use std::collections::BTreeSet;
use std::fs;

use serde_json::Value;

use crate::archive::{contents, holds};
use crate::claude::{file, outline, saying};
use crate::sandbox::{Sandbox, assert_refused, chat, repository};

/// For each version, the sessions, spans and output tokens that its files were given.
const FIGURES: [(&str, [usize; 3]); 3] = [("v1", [4, 49, 213]), ("v2", [4, 36, 4094]), ("v3", [5, 59, 60])];

fn figures(sessions: &[Value]) -> [usize; 3] {
    let sum = |count: fn(&Value) -> usize| sessions.iter().map(count).sum();
    let output = |it: &Value| it["summary"]["usage"]["output"].as_u64().unwrap_or(0) as usize;
    [sessions.len(), sum(|it| it["spans"].as_array().unwrap().len()), sum(output)]
}

#[test]
fn the_exports_and_archives_of_every_version_open_whole() {
    for (version, expected) in FIGURES {
        let sandbox = Sandbox::new();
        sandbox.copy(format!("tests/released/{version}"), "old");
        let sorted = |path| {
            let mut sessions = sandbox.convert(&[path, "--strict"]);
            sessions.sort_by_key(|session| session["id"].to_string());
            sessions
        };
        assert_eq!(figures(&sorted("old/export.jsonl")), expected);
        for archive in ["old/history.db", "old/parquet", "old/csv", "old/ndjson"] {
            assert_eq!(sorted(archive), sorted("old/export.jsonl"), "{version} {archive}");
        }
    }
}

/// They were made with `--redact-pattern Osprey --auth-subject ann --org-id acme`, and then forgot one session.
#[test]
fn the_destinations_of_version_2_remember_their_flags_and_what_they_forgot() {
    let sandbox = Sandbox::new();
    sandbox.copy("tests/released/v2", "v2").copy("fixtures/claude-code/rewind-and-forks", "in/forks");
    sandbox.write(&format!("in/{}", file(1)), saying(1, &[1], None, |_| "Osprey".to_owned()));
    for (format, old) in
        [("sqlite", "v2/history.db"), ("parquet", "v2/parquet"), ("csv", "v2/csv"), ("ndjson", "v2/ndjson")]
    {
        sandbox.succeed(&format!("convert in --to {format} -o {old}"));
        let sessions = sandbox.convert(&[old]);
        assert_eq!(figures(&sessions), [5, 39, 4095], "{format}");
        assert!(sessions.iter().all(|it| it["auth_subject"] == "ann" && it["org_id"] == "acme"));
        assert_eq!(holds(&sandbox, old, &["Osprey", "Name a tart."]), None);
    }
}

/// They were made with the same flags. Their edits are those of `tests/released/histories`.
#[test]
fn the_destinations_of_version_3_keep_their_flags_and_edits() {
    let sandbox = Sandbox::new();
    sandbox.copy("tests/released/v3", "v3").write("new.json", chat(1, "Osprey?"));
    for (format, old) in
        [("sqlite", "v3/history.db"), ("parquet", "v3/parquet"), ("csv", "v3/csv"), ("ndjson", "v3/ndjson")]
    {
        sandbox.succeed(&format!("convert new.json --to {format} -o {old}"));
        let sessions = sandbox.convert(&[old]);
        let added: u64 = sessions.iter().filter_map(|it| it["summary"]["lines_added"].as_u64()).sum();
        assert_eq!((sessions.len(), added), (6, 7), "{format}");
        // They had no column for limits.
        sandbox.write("codex/sessions/rollout-1.jsonl", crate::overview::with_limits());
        sandbox.succeed(&format!("convert codex --to {format} -o {old}"));
        let sessions = sandbox.convert(&[old, "--strict"]);
        let limits = sessions.iter().filter_map(|it| it["rate_limits"][0]["used_percent"].as_f64());
        assert_eq!((sessions.len(), limits.collect()), (7, vec![62.5]), "{format}");
        assert_eq!(holds(&sandbox, old, &["Osprey"]), None);
    }
}

#[test]
fn the_destinations_of_version_1_can_be_brought_up_to_date() {
    let sandbox = Sandbox::new();
    sandbox.copy("tests/released/v1", "v1").write("new.json", chat(1, "Ready?"));
    for (format, old) in
        [("sqlite", "v1/history.db"), ("parquet", "v1/parquet"), ("csv", "v1/csv"), ("ndjson", "v1/ndjson")]
    {
        sandbox.succeed(&format!("convert new.json --to {format} -o {old}"));
        sandbox.succeed(&format!("convert new.json v1/export.jsonl --to {format} -o {format}"));
        assert!(contents(&sandbox, old) == contents(&sandbox, format), "{format}");
    }
}

/// `protected.db` was made with `--redact --content text --max-text 5000 --org-id acme --auth-subject ann` and prices
/// of a dollar an output token, and `patterned` with `--redact-pattern Osprey`. Neither had anything to hide yet.
#[test]
fn the_destinations_of_version_1_keep_their_privacy_owners_and_costs() {
    let sandbox = Sandbox::new();
    let key = format!("ghp_{}", "b2".repeat(18));
    let prompt = |_| format!("Osprey {key} {}", "x ".repeat(3000));
    sandbox
        .copy("tests/released/v1", "v1")
        .write(&format!("in/{}", file(1)), saying(1, &[1, 2, 4], None, prompt));
    sandbox.write(&format!("in/{}", file(2)), saying(2, &[8], None, prompt));

    sandbox.succeed("convert in -o v1/protected.db");
    let sessions = sandbox.convert(&["v1/protected.db"]);
    assert_eq!(outline(&sessions), "ann: 1 2 4 | ann: 8");
    assert!(sessions.iter().all(|it| it["org_id"] == "acme" && it["content_level"] == "text"));
    assert_eq!(sessions[0]["summary"]["cost_usd"].as_f64().unwrap().floor(), 3.0);
    assert_eq!(holds(&sandbox, "v1/protected.db", &[&key, &"x ".repeat(2500)]), None);

    assert_refused(&sandbox, "convert in --to csv -o v1/patterned", "options that it did not record");
    assert_refused(
        &sandbox,
        "convert in --redact --to csv -o v1/patterned",
        "options that it did not record",
    );
    sandbox.succeed("convert in --redact-pattern Osprey --to csv -o v1/patterned");
    sandbox.write(&format!("in/{}", file(3)), saying(3, &[16], None, prompt));
    sandbox.succeed("convert in --to csv -o v1/patterned");
    assert_eq!(outline(&sandbox.convert(&["v1/patterned"])), "1 2 4 | 8 | 16");
    assert_eq!(holds(&sandbox, "v1/patterned", &[&key, "Osprey"]), None);
}

/// Each line is a command, or a command and one of its flags with the name of its value.
#[test]
fn no_command_or_flag_has_gone() {
    let sandbox = Sandbox::new();
    let help = sandbox.succeed("--help");
    let commands =
        help.lines().skip_while(|line| *line != "Commands:").skip(1).take_while(|line| !line.is_empty());
    let mut offered = BTreeSet::new();
    for command in
        commands.filter_map(|line| line.split(' ').nth(2)).filter(|name| !["", "help"].contains(name))
    {
        let help = sandbox.succeed(&format!("{command} --help"));
        let flags = help.lines().filter_map(|line| {
            line.strip_prefix("      --").map(|_| &line[6..]).or(line.strip_prefix("  -").map(|_| &line[2..]))
        });
        offered.extend(flags.map(|flag| format!("{command} {}\n", flag.split("  ").next().unwrap())));
    }
    let path = repository("tests/released/flags.txt");
    let released = fs::read_to_string(&path).unwrap();
    let gone: Vec<_> = released.split_inclusive('\n').filter(|line| !offered.contains(*line)).collect();
    assert!(gone.is_empty(), "{gone:?}");
    expect_test::expect_file![path].assert_eq(&offered.into_iter().collect::<String>());
}
