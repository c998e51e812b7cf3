//! `sessum` alone, and the limits that a harness records.

use serde_json::{Value, json};

use crate::sandbox::{Sandbox, chat};

/// Thursday evening.
const UNTIL: &str = "--until 2026-03-12T18:00";

/// 20:00 on that day, and the Monday after it, in seconds.
const TONIGHT: u64 = 1_773_345_600;
const MONDAY: u64 = 1_773_619_200;

fn id(thread: u8) -> String {
    format!("019cadcc-b5{thread:02}-7000-8000-000000000000")
}

fn path(thread: u8) -> String {
    format!("home/.codex/sessions/rollout-{}.jsonl", id(thread))
}

/// A Codex session with a turn at each time, which records these limits and costs a dollar.
fn rollout(thread: u8, prompt: &str, turns: &[(&str, Value)]) -> String {
    let line = |time: &str, kind: &str, payload: Value| {
        format!("{}\n", json!({"timestamp": format!("{time}:00Z"), "type": kind, "payload": payload}))
    };
    let meta = json!({"id": id(thread), "timestamp": format!("{}:00Z", turns[0].0), "cwd": "/w/mill", "originator": "codex-tui"});
    let mut text = line(turns[0].0, "session_meta", meta);
    for (number, (time, limits)) in (1..).zip(turns) {
        let tokens = |calls: u64| json!({"input_tokens": 80_000 * calls, "output_tokens": 90_000 * calls});
        let info = json!({"total_token_usage": tokens(number), "last_token_usage": tokens(1)});
        let said = |role, text| json!({"type": "message", "role": role, "content": [{"text": text}]});
        text += &line(
            time,
            "event_msg",
            json!({"type": "task_started", "turn_id": format!("{thread}-{number}")}),
        );
        text += &line(time, "turn_context", json!({"model": "gpt-5"}));
        text += &line(time, "response_item", said("user", prompt));
        text += &line(time, "event_msg", json!({"type": "user_message", "message": prompt}));
        text += &line(time, "response_item", said("assistant", "Done."));
        text += &line(time, "event_msg", json!({"type": "token_count", "info": info, "rate_limits": limits}));
    }
    text
}

fn at(times: &[&'static str]) -> Vec<(&'static str, Value)> {
    times.iter().map(|time| (*time, Value::Null)).collect()
}

fn limits(short: f64, long: f64) -> Value {
    json!({
        "limit_id": "codex",
        "primary": {"used_percent": short, "window_minutes": 300, "resets_at": TONIGHT},
        "secondary": {"used_percent": long, "window_minutes": 10080, "resets_at": MONDAY},
    })
}

pub(crate) fn with_limits() -> String {
    rollout(1, "Grind", &[("2026-03-12T17:40", limits(62.5, 41.0))])
}

fn overview(sandbox: &Sandbox, flags: &str) -> Value {
    sandbox.answer(&format!("--json {flags}"))
}

fn percents(overview: &Value) -> Vec<f64> {
    overview["limits"].as_array().unwrap().iter().map(|it| it["used_percent"].as_f64().unwrap()).collect()
}

#[test]
fn each_call_counts_in_the_periods_of_its_own_day() {
    let sandbox = Sandbox::new();
    let times =
        ["2026-02-28T23:30", "2026-03-01T00:00", "2026-03-08T23:59", "2026-03-09T00:00", "2026-03-11T23:30"];
    sandbox.write(&path(1), rollout(1, "Grind", &at(&times)));
    sandbox.write(
        &path(2),
        rollout(2, "Sift", &at(&["2026-03-12T09:00", "2026-03-12T10:00", "2026-03-13T09:00"])),
    );
    let periods = |flags: &str, figure: &str| {
        let overview = overview(&sandbox, flags);
        ["today", "this_week", "this_month", "total"].map(|period| overview[period][figure].as_f64().unwrap())
    };
    assert_eq!(periods(UNTIL, "cost_usd"), [2.0, 4.0, 6.0, 7.0]);
    assert_eq!(periods(UNTIL, "sessions"), [1.0, 2.0, 2.0, 2.0]);
    assert_eq!(periods(&format!("{UNTIL} --timezone +01:00"), "cost_usd"), [3.0, 5.0, 7.0, 7.0]);
    // A week may begin in the month before.
    assert_eq!(periods("--until 2026-03-01", "cost_usd"), [1.0, 2.0, 1.0, 2.0]);

    let usage = sandbox.answer(&format!("usage --json {UNTIL}"));
    let shown = overview(&sandbox, UNTIL);
    let days = shown["days"].as_array().unwrap();
    assert_eq!((days.len(), &days[0]["day"]), (30, &json!("2026-02-11")));
    assert_eq!(Value::from_iter(days.iter().filter(|day| day["llm_calls"] != 0).cloned()), usage["rows"]);
    assert_eq!(shown["total"], usage["totals"]);
    sandbox.write("out.json", shown.to_string()).succeed("validate --schema overview out.json");
}

#[test]
fn a_limit_is_the_latest_of_any_session_until_its_window_ends() {
    let sandbox = Sandbox::new();
    let turns = [
        ("2026-03-12T15:00", limits(10.0, 30.0)),
        ("2026-03-12T17:40", limits(62.5, 41.0)),
        ("2026-03-12T17:45", json!({"primary": null})),
    ];
    sandbox.write(&path(1), rollout(1, "Grind", &turns));
    sandbox.write(&path(2), rollout(2, "Sift", &[("2026-03-12T16:00", limits(35.0, 36.0))]));
    assert_eq!(percents(&overview(&sandbox, UNTIL)), [62.5, 41.0]);
    assert_eq!(percents(&overview(&sandbox, "--until 2026-03-13")), [41.0]);
    assert_eq!(percents(&overview(&sandbox, "--until 2026-03-16")), [0.0; 0]);
    let screen = sandbox.succeed(UNTIL);
    assert!(
        screen.contains("codex, 5 hours  ██████░░░░  62% used, resets in 2 h 1 min (20 min ago)"),
        "{screen}"
    );

    for (format, out) in
        [("jsonl", "all.jsonl"), ("sqlite", "all.db"), ("parquet", "parquet"), ("csv", "csv")]
    {
        sandbox.succeed(&format!("convert --to {format} -o {out}"));
        assert_eq!(
            overview(&sandbox, &format!("{out} {UNTIL}"))["limits"],
            overview(&sandbox, UNTIL)["limits"]
        );
    }
}

#[test]
fn a_model_has_its_own_limit_and_a_damaged_one_costs_nothing_else() {
    let sandbox = Sandbox::new();
    let early = json!({"primary": {"used_percent": 7, "window_minutes": 299, "resets_in_seconds": 7200}});
    let own = json!({"limit_id": "x", "limit_name": "Spark", "primary": {"used_percent": 100, "resets_at": TONIGHT}});
    let damaged = [
        json!("soon"),
        json!({"primary": {"used_percent": -1}}),
        json!({"primary": {"used_percent": "all"}}),
    ];
    let mut turns = vec![("2026-03-12T17:00", early), ("2026-03-12T17:10", own)];
    turns.extend(damaged.map(|limits| ("2026-03-12T17:20", limits)));
    let shown = overview(sandbox.write(&path(1), rollout(1, "Grind", &turns)), &format!("{UNTIL} --strict"));
    assert_eq!((percents(&shown), &shown["today"]["llm_calls"]), (vec![7.0, 100.0], &json!(5)));
    assert_eq!(shown["limits"][0]["resets_at"], "2026-03-12T19:00:00.000Z");
    assert_eq!(shown["limits"][1]["name"], "Spark");
    assert!(sandbox.succeed(UNTIL).contains("codex, 5 hours"));
}

#[test]
fn it_fits_every_width_and_shows_no_control_sequence() {
    let (sandbox, empty) = (Sandbox::new(), Sandbox::new());
    let prompt = format!("\u{1b}[2J{}", "粉を挽く ".repeat(40));
    for thread in 1..8 {
        sandbox.write(&path(thread), rollout(thread, &prompt, &[("2026-03-12T17:00", limits(1e9, 5.0))]));
    }
    for width in [40, 60, 80, 100, 160, 300] {
        for sandbox in [&sandbox, &empty] {
            let mut command = sandbox.command(&UNTIL.split(' ').collect::<Vec<_>>());
            let screen = sandbox.finish(command.env("COLUMNS", width.to_string())).stdout;
            let widest = screen.lines().map(textwrap::core::display_width).max().unwrap();
            assert!(widest <= width && !screen.contains('\u{1b}'), "{screen}");
            assert!(width < 80 || screen.lines().count() < 24, "{screen}");
        }
    }
    assert_eq!(sandbox.finish(sandbox.command(&[]).env("COLUMNS", "1")).code, 0);
}

#[test]
fn with_no_history_it_says_where_it_looked_and_writes_nothing() {
    let sandbox = Sandbox::new();
    let run = sandbox.run(&[]);
    assert_eq!((run.code, run.stderr.as_str()), (0, ""));
    for said in ["found no session", ".claude/projects", ".codex/sessions", "~/.config/sessum/config.toml"] {
        assert!(run.stdout.contains(said), "{}", run.stdout);
    }
    assert_eq!(std::fs::read_dir(sandbox.path("home")).unwrap().count(), 0);
}

#[test]
fn a_history_without_tokens_is_not_shown_as_free() {
    let sandbox = Sandbox::new();
    let screen = sandbox.write("a.json", chat(12, "Ready?")).succeed(&format!("overview a.json {UNTIL}"));
    assert!(!screen.contains("$0.00") && screen.contains("sessum show PATH -s "), "{screen}");
}

#[test]
fn a_mistyped_command_is_not_taken_for_a_path() {
    let run = Sandbox::new().run(&["lsit"]);
    assert!(run.code == 2 && run.stderr.contains("'list'"), "{}", run.stderr);
    assert!(Sandbox::new().succeed("--help").contains("Commands:"));
}

#[test]
fn the_personal_archive_gives_the_same_screen_also_when_the_files_are_gone() {
    let sandbox = Sandbox::new();
    let expected = overview(sandbox.write(&path(1), with_limits()), UNTIL);
    sandbox.succeed("sync");
    assert_eq!(overview(&sandbox, UNTIL), expected);
    std::fs::remove_file(sandbox.path(&path(1))).unwrap();
    assert_eq!(overview(&sandbox, UNTIL), expected);
    assert!(sandbox.succeed("--no-archive").contains("found no session"));
}

#[test]
fn a_repeated_limit_is_not_the_newest_and_part_of_an_account_has_none() {
    let sandbox = Sandbox::new();
    let old = rollout(1, "Grind", &[("2026-03-12T15:00", limits(10.0, 30.0))]);
    let repeat = old.lines().last().unwrap().replace("T15:00", "T17:50");
    sandbox.write(&path(1), format!("{old}{repeat}\n"));
    sandbox.write(&path(2), rollout(2, "Sift", &[("2026-03-12T16:00", limits(35.0, 36.0))]));
    assert_eq!(percents(&overview(&sandbox, UNTIL)), [35.0, 36.0]);
    assert_eq!(percents(&overview(&sandbox, &format!("{UNTIL} -s {}", id(1)))), [0.0; 0]);
}

#[test]
fn without_a_command_it_takes_paths_and_values_that_are_named_like_one() {
    let sandbox = Sandbox::new();
    sandbox.write("a.json", chat(12, "Ready?"));
    assert_eq!(
        sandbox.succeed(&format!("./a.json {UNTIL}")),
        sandbox.succeed(&format!("overview a.json {UNTIL}"))
    );
    assert!(sandbox.succeed("--project list a.json").contains("No session matches"));
    assert!(sandbox.succeed("a.json --since 2020-01-01").contains("Only the calls since 2020-01-01"));
    assert_eq!(sandbox.run(&["--json", "list"]).code, 2);
}
