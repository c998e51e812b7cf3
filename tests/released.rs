//! What earlier releases wrote and offered. The files in `tests/released` are never rewritten, only added to.

use std::collections::BTreeSet;
use std::fs;

use serde_json::Value;

use crate::archive::contents;
use crate::sandbox::{Sandbox, chat, repository};

/// The sessions, spans and output tokens of the histories that the stored files were made from.
const FIGURES: [usize; 3] = [4, 49, 213];

fn figures(sessions: &[Value]) -> [usize; 3] {
    let sum = |count: fn(&Value) -> usize| sessions.iter().map(count).sum();
    let output = |it: &Value| it["summary"]["usage"]["output"].as_u64().unwrap_or(0) as usize;
    [sessions.len(), sum(|it| it["spans"].as_array().unwrap().len()), sum(output)]
}

#[test]
fn the_export_and_the_database_of_version_1_open_whole() {
    let sandbox = Sandbox::new();
    sandbox.copy("tests/released/v1", "v1");
    let sorted = |path| {
        let mut sessions = sandbox.convert(&[path, "--strict"]);
        sessions.sort_by_key(|session| session["id"].to_string());
        sessions
    };
    assert_eq!(figures(&sorted("v1/export.jsonl")), FIGURES);
    assert_eq!(sorted("v1/history.db"), sorted("v1/export.jsonl"));
}

#[test]
fn the_destinations_of_version_1_can_be_brought_up_to_date() {
    let sandbox = Sandbox::new();
    sandbox.copy("tests/released/v1", "v1").write("new.json", chat(1, "Ready?"));
    for (format, old) in
        [("sqlite", "v1/history.db"), ("parquet", "v1/parquet"), ("csv", "v1/csv"), ("ndjson", "v1/ndjson")]
    {
        // With another option, every stored session is made anew from its rows.
        sandbox.succeed(&format!("convert new.json --max-nesting 999 --to {format} -o {old}"));
        sandbox.succeed(&format!("convert new.json v1/export.jsonl --to {format} -o {format}"));
        assert!(contents(&sandbox, old) == contents(&sandbox, format), "{format}");
    }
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
