//! `list`, `usage`, prices and owners.

use expect_test::expect;
use serde_json::{Value, json};
use sessum::grouping::{Dimension, Grouping, Totals};
use sessum::pricing::Prices;
use sessum::{Detail, Reader};

use crate::claude::{file, transcript};
use crate::sandbox::{Sandbox, chat};

/// A reply's time in 2026, its model, and the command that it runs, if any.
type Reply<'a> = (&'a str, &'a str, Option<&'a str>);

/// Writes a Gemini CLI chat of one prompt. Each reply has 100,000 tokens of input and 20,000 of output.
fn write_chat(sandbox: &Sandbox, person: &str, project: &str, prompt: &str, replies: &[Reply]) {
    let at = |time| format!("2026-{time}:00Z");
    let start = at(replies[0].0);
    let mut messages = vec![json!({"id": start, "timestamp": start, "type": "user", "content": prompt})];
    for &(time, model, command) in replies {
        let run = |command| {
            let status = if command == "false" { "error" } else { "success" };
            json!({"id": time, "name": "run_shell_command", "args": {"command": command}, "status": status})
        };
        messages.push(json!({
            "id": time,
            "timestamp": at(time),
            "type": "gemini",
            "model": model,
            "content": "So.",
            "tokens": {"input": 100_000, "output": 20_000},
            "toolCalls": Vec::from_iter(command.map(run)),
        }));
    }
    let id = format!("{person}-{project}");
    let chat = json!({"sessionId": id, "projectHash": project, "startTime": start, "messages": messages});
    let folder = format!("homes/{person}/.gemini/tmp/{project}");
    sandbox.write(&format!("{folder}/.project_root"), format!("/src/{project}"));
    sandbox.write(&format!("{folder}/chats/session-1.json"), chat.to_string());
}

/// Three sessions in `homes/ana` and `homes/ben`. The first runs over midnight.
fn team() -> Sandbox {
    let sandbox = Sandbox::new();
    let commit = ("05-31T23:58", "gemini-2.5-pro", Some("git commit -m x"));
    write_chat(
        &sandbox,
        "ana",
        "tides",
        "Ship the table",
        &[commit, ("06-01T00:01", "models/gemini-2.5-pro", None)],
    );
    write_chat(
        &sandbox,
        "ana",
        "buoys",
        "=SUM(1,2) \u{1b}[2J",
        &[("06-02T10:00", "gemini-2.5-flash", Some("false"))],
    );
    write_chat(&sandbox, "ben", "tides", "Explain neap tides", &[("06-03T10:00", "house-model", None)]);
    sandbox
}

fn output(sandbox: &Sandbox, arguments: &str) -> String {
    let run = sandbox.run_line(arguments);
    assert_eq!(run.code, 0, "{}", run.stderr);
    (run.stdout + &run.stderr).replace(Prices::built_in().version(), "TABLE")
}

/// The values at `pointer` in each element of the array `name` of a `--json` output.
fn column(sandbox: &Sandbox, arguments: &str, name: &str, pointer: &str) -> Value {
    let printed: Value = serde_json::from_str(&output(sandbox, &format!("{arguments} --json -q"))).unwrap();
    printed[name].as_array().unwrap().iter().map(|row| row.pointer(pointer).unwrap().clone()).collect()
}

#[test]
fn list_is_newest_first_and_ends_with_totals() {
    expect![[r#"
        id        started           harness     project  model             status     active  prompts  calls   tokens      cost  label
        72ffb45e  2026-06-03 19:00  gemini-cli  tides    house-model       completed      0s        1      1  120,000  no price  Explain neap tides
        1aad34f7  2026-06-02 19:00  gemini-cli  buoys    gemini-2.5-flash  failed         0s        1      1  120,000     $0.08  =SUM(1,2) \u{1b}[2J
        1cb1c9c9  2026-06-01 08:58  gemini-cli  tides    gemini-2.5-pro    completed   3m00s        1      2  240,000     $0.65  Ship the table
        total                                                                          3m00s        3      4  480,000    ≥$0.73  3 sessions
        time zone: Asia/Tokyo
        costs are the harness's own, or else list prices from TABLE
        1 call without a price: --prices can give one for house-model
    "#]].assert_eq(&output(&team(), "list homes --timezone Asia/Tokyo"));
}

#[test]
fn list_sorts_and_filters() {
    let sandbox = team();
    let statuses =
        |flags| column(&sandbox, &format!("list homes {flags}"), "sessions", "/summary/status_rule");
    assert_eq!(statuses("--sort cost"), json!(["git_activity", "ended_on_tool_error", "final_reply"]));
    assert_eq!(statuses("--reverse --limit 1"), json!(["git_activity"]));
    assert_eq!(statuses("--status failed,abandoned"), json!(["ended_on_tool_error"]));
    assert_eq!(statuses("--model Gemini-2-5-Pro"), json!(["git_activity"]));
}

#[test]
fn a_long_list_is_one_table_and_a_limit_takes_its_first_rows() {
    let sandbox = Sandbox::new();
    for session in 1..=1100 {
        let lines = transcript(session, &[session as u64], None);
        sandbox.write(&format!("in/{}", file(session)), lines);
    }
    let table = sandbox.succeed("list in");
    let lines: Vec<_> = table.lines().collect();
    let label_column = lines[0].find("label");
    assert_eq!(lines.len(), 1102);
    assert!(lines[1..=1100].iter().all(|line| line.find("=Step") == label_column), "{table}");
    let ids =
        |table: &str| table.lines().skip(1).take(3).map(|line| line[..8].to_owned()).collect::<Vec<_>>();
    assert_eq!(ids(&sandbox.succeed("list in --limit 3")), ids(&table));
}

#[test]
fn usage_is_a_table_that_says_what_has_no_price() {
    expect![[r#"
        month    model             sessions  calls  fresh input  cache read  cache write  output   tokens      cost
        2026-05  gemini-2.5-pro           1      1      100,000           -            -  20,000  120,000     $0.33
        2026-06  gemini-2.5-pro           1      1      100,000           -            -  20,000  120,000     $0.33
        2026-06  gemini-2.5-flash         1      1      100,000           -            -  20,000  120,000     $0.08
        2026-06  house-model              1      1      100,000           -            -  20,000  120,000  no price
        total                             3      4      400,000           -            -  80,000  480,000    ≥$0.73
        time zone: UTC
        costs are the harness's own, or else list prices from TABLE
        1 call without a price: --prices can give one for house-model
    "#]].assert_eq(&output(&team(), "usage homes --by month,model"));
}

#[test]
fn a_narrow_terminal_loses_columns_and_never_digits() {
    let sandbox = team();
    for (arguments, width) in
        [(&["list", "homes"][..], 80), (&["list", "homes"], 44), (&["usage", "homes", "-b", "session"], 50)]
    {
        let printed = sandbox.command(arguments).env("COLUMNS", width.to_string()).output().unwrap().stdout;
        let table = String::from_utf8(printed).unwrap();
        assert_eq!(table.lines().count(), 5, "{table}");
        assert!(table.lines().all(|line| line.chars().count() <= width), "{table}");
        assert!(table.lines().last().unwrap().contains("≥$0.73"), "{table}");
    }
}

#[test]
fn a_list_of_80_columns_names_the_harness_and_the_day() {
    let sandbox = Sandbox::new();
    sandbox.write("h/a.json", chat(2, "Find internationalisation_and_localisation.md"));
    let table = sandbox.finish(sandbox.command(&["list", "h"]).env("COLUMNS", "80")).stdout;
    let row = table.lines().nth(1).unwrap();
    assert!(row.contains("  2026-03-02  mcphost  ") && row.contains("Find internation"), "{table}");
    assert!(row.ends_with('…') && row.chars().count() == 80, "{table}");
}

#[test]
fn one_zone_selects_and_groups_calls() {
    let sandbox = team();
    let calls = |flags| {
        let arguments = format!("usage homes {flags}");
        json!([
            column(&sandbox, &arguments, "rows", "/day"),
            column(&sandbox, &arguments, "rows", "/llm_calls")
        ])
    };
    assert_eq!(calls("--until 2026-06-01"), json!([["2026-05-31", "2026-06-01"], [1, 1]]));
    assert_eq!(calls("--since 2026-06-01 --until 2026-06-01"), json!([["2026-06-01"], [1]]));
    assert_eq!(calls("--until 2026-06-01 --timezone Europe/Oslo"), json!([["2026-06-01"], [2]]));
    assert_eq!(calls("--until 2026-05-31 --timezone -04:00"), json!([["2026-05-31"], [2]]));

    let in_zone = |zone| {
        let arguments = ["usage", "homes", "--csv", "--timezone", zone];
        String::from_utf8(sandbox.command(&arguments).env("TZ", "JST-9").output().unwrap().stdout).unwrap()
    };
    assert!(in_zone("UTC").contains("2026-05-31"));
    assert_eq!(in_zone("local"), in_zone("+09:00"));
}

#[test]
fn each_home_names_its_person() {
    let sandbox = team();
    std::fs::rename(sandbox.path("homes/ben"), sandbox.path("elsewhere")).unwrap();
    let arguments = "usage homes elsewhere --by subject --auth-subject-from homes";
    assert_eq!(column(&sandbox, arguments, "rows", "/subject"), json!(["ana", null]));
    let with_default = format!("{arguments} --auth-subject guest");
    assert_eq!(column(&sandbox, &with_default, "rows", "/subject"), json!(["ana", "guest"]));
    #[cfg(unix)]
    {
        std::os::unix::fs::symlink(sandbox.path("elsewhere"), sandbox.path("homes/bo")).unwrap();
        let sessions =
            sandbox.convert(&["homes/ana", "homes/bo", "--auth-subject-from", "homes", "--org-id", "port"]);
        let mut owners: Vec<_> =
            sessions.iter().map(|it| json!([it["org_id"], it["auth_subject"]])).collect();
        owners.sort_by_key(Value::to_string);
        assert_eq!(json!(owners), json!([["port", "ana"], ["port", "ana"], ["port", "bo"]]));
    }
}

#[test]
fn the_users_prices_fill_the_gap() {
    let sandbox = team();
    let prices = "\u{feff}{\"house-model\": {\"input\": 10, \"output\": 50}}";
    sandbox.write("utf8.json", prices);
    sandbox.write("utf16.json", prices.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
    let cost = |flags| column(&sandbox, &format!("usage homes/ben{flags}"), "rows", "/cost_usd");
    assert_eq!(cost(""), json!([null]));
    assert_eq!(cost(" --prices utf8.json"), json!([2.0]));
    assert_eq!(cost(" --prices utf16.json"), json!([2.0]));
    assert!(
        output(&sandbox, "convert homes -o out.jsonl")
            .contains("480,000 tokens, $0.73 (1 call without a price)")
    );
}

#[test]
fn bad_arguments_are_refused_with_the_cause() {
    let sandbox = team();
    sandbox.write("typo.json", r#"{"m": {"cacheRead": 1}}"#).write("minus.json", r#"{"m": {"input": -1}}"#);
    let cases = [
        (["--prices", "typo.json"], "typo.json: `m`: unknown field `cacheRead`"),
        (["--prices", "minus.json"], "minus.json: `m`: `input` is negative"),
        (["--prices", "absent.json"], "cannot use the prices in absent.json"),
        (["--timezone", "Mars/Olympus"], "no such zone"),
        (["--by", "models"], "Did you mean `model`?"),
        (["--auth-subject-from", "absent"], "cannot read absent"),
    ];
    for ([flag, value], cause) in cases {
        let run = sandbox.run(&["usage", "homes", flag, value]);
        assert!(run.code == 2 && run.stdout.is_empty() && run.stderr.contains(cause), "{}", run.stderr);
    }
}

#[test]
fn csv_holds_no_formula() {
    let sandbox = team();
    expect![[r#"
        id,harness,harness_session_id,label,project,org_id,auth_subject,started_at,ended_at,duration_ms,active_ms,status,status_rule,harness_status,model,prompts,tool_calls,tool_errors,subagents,git_commits,git_pushes,llm_calls,fresh_input_tokens,cache_read_tokens,cache_write_tokens,output_tokens,reasoning_tokens,cache_write_1h_tokens,cost_usd,unpriced_calls,repository,files_changed,lines_added,lines_removed
        1aad34f768f0cc07500125a72d140f02,gemini-cli,ana-buoys,"'=SUM(1,2) \u{1b}[2J",buoys,,,2026-06-02T10:00:00.000Z,2026-06-02T10:00:00.000Z,0,0,failed,ended_on_tool_error,,gemini-2.5-flash,1,1,1,0,0,0,1,100000,,,20000,,,0.08,0,buoys,0,0,0
    "#]].assert_eq(&output(&sandbox, "list homes --project buoys --csv -q"));
    expect![[r#"
        subject,tool,sessions,tool_calls,tool_errors,llm_calls,fresh_input_tokens,cache_read_tokens,cache_write_tokens,output_tokens,reasoning_tokens,cache_write_1h_tokens,cost_usd,unpriced_calls
        '@ana,run_shell_command,2,2,1,2,200000,,,40000,,,0.405,0
        '@ana,,2,0,0,2,200000,,,40000,,,0.325,1
    "#]].assert_eq(&output(&sandbox, "usage homes --by subject,tool --auth-subject @ana --csv -q"));
}

#[test]
fn json_fits_its_schema() {
    let sandbox = team();
    for (name, flags) in
        [("list", "--org-id port"), ("usage", "--by session,tool,subject"), ("usage", "--since 2030-01-01")]
    {
        let parse = |arguments: String| serde_json::from_str::<Value>(&output(&sandbox, &arguments)).unwrap();
        let (schema, printed) =
            (parse(format!("schema {name}")), parse(format!("{name} homes {flags} --json -q")));
        jsonschema::validate(&schema, &printed).unwrap();
    }
}

#[test]
fn summaries_need_no_content_and_every_grouping_adds_up_to_them() {
    let sandbox = team();
    sandbox.copy("fixtures", "fixtures");
    let read = |detail| Reader::new().detail(detail).discover([sandbox.path("")]).unwrap().collect().0;
    let (outlines, sessions) = (read(Detail::Outline), read(Detail::Content));
    assert!(outlines.len() == sessions.len() && sessions.len() > 3);
    let prices = Prices::built_in();
    for (outline, session) in outlines.iter().zip(&sessions) {
        assert_eq!(outline.summary, session.summary, "{:?}", session.sources);
        let mut again = session.clone();
        sessum::summarise(&mut again, &prices);
        assert_eq!(&again, session);

        for by in Dimension::ALL.chunks(1).chain([Dimension::ALL]) {
            let mut sum = Totals::default();
            let grouping = Grouping::new(by.iter().copied());
            grouping.finish(grouping.of(session)).rows().for_each(|(_, totals)| sum += *totals);
            let summary = &session.summary;
            assert_eq!((sum.spend, sum.tool_calls), (summary.spend(), summary.tool_calls), "{by:?}");
        }
    }
}
