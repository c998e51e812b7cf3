//! The table writers from the command line, and what they refuse.

use std::fs;
use std::io::{BufRead, BufReader};
use std::process::Stdio;

use crate::archive::{FORMATS, assert_same, contents};
use crate::sandbox::{Sandbox, assert_refused, chat, contents_below, log, with_fixtures};

#[test]
fn a_database_reads_as_the_histories_that_it_was_made_from() {
    let sandbox = with_fixtures();
    sandbox.succeed("convert in -o history.db");
    let sorted = |text: String| {
        let mut lines: Vec<_> = text.lines().map(str::to_owned).collect();
        lines.sort();
        lines
    };
    for command in [
        "convert",
        "list --json",
        "usage --json --by day,model,tool",
        "usage --json --by repo,mcp-server,skill",
        "show",
    ] {
        let [stored, read] =
            ["history.db", "in"].map(|path| sorted(sandbox.succeed(&format!("{command} {path}"))));
        assert_same(&stored, &read, command);
    }
    assert_eq!(sandbox.succeed("usage --json history.db in"), sandbox.succeed("usage --json in"));
    sandbox.succeed("report history.db -o report.html");
    assert_refused(&sandbox, "convert history.db -o history.db", "it is one of the histories being read");
}

#[test]
fn plain_sums_and_views_give_what_usage_does() {
    let sandbox = with_fixtures();
    sandbox.succeed("convert in -o history.sqlite");
    let totals = &sandbox.answer("usage in --json")["totals"];
    let connection = rusqlite::Connection::open(sandbox.path("history.sqlite")).unwrap();
    let number = |sql: &str| connection.query_row(sql, [], |row| row.get::<_, i64>(0)).unwrap();
    for table in ["sessions", "spans", "llm_calls"] {
        assert_eq!(number(&format!("select sum(output_tokens) from {table}")), totals["usage"]["output"]);
    }
    assert_eq!(number("select count(*) from llm_calls where not aggregate"), totals["llm_calls"]);
    assert_eq!(number("select count(*) from tool_calls"), totals["tool_calls"]);
    for column in ["lines_added", "lines_removed"] {
        let [by_edit, by_session] =
            ["edits", "sessions"].map(|it| number(&format!("select sum({column}) from {it}")));
        assert_eq!(by_edit, by_session, "{column}");
    }
}

#[test]
fn rows_pass_their_schemas_and_do_not_depend_on_the_threads() {
    let sandbox = with_fixtures();
    for format in FORMATS {
        (1..=2).for_each(|jobs| {
            drop(sandbox.succeed(&format!("convert in --to {format} -j {jobs} -o {format}{jobs}")))
        });
        assert_same(
            &contents(&sandbox, &format!("{format}1")),
            &contents(&sandbox, &format!("{format}2")),
            format,
        );
    }
    for table in ["sessions", "spans", "findings", "edits"] {
        let run = sandbox.run(&["validate", &format!("ndjson1/{table}")]);
        assert!(
            run.code == 0 && run.stderr.contains(&format!(" {table} records")),
            "{}{}",
            run.stdout,
            run.stderr
        );
    }
}

#[test]
fn shards_counted_from_either_end_add_up_to_one_run() {
    let sandbox = with_fixtures();
    let rows = |flags: &[String]| {
        let text: String = flags
            .iter()
            .map(|it| sandbox.succeed(&format!("convert in --to ndjson --table spans {it}")))
            .collect();
        let mut rows: Vec<_> = text.lines().map(str::to_owned).collect();
        rows.sort();
        rows
    };
    let whole = rows(&["--quiet".to_owned()]);
    for shards in [[0, 1, 2], [1, 2, 3]] {
        assert_same(&rows(&shards.map(|it| format!("--shard {it}/3"))), &whole, "shards");
    }
    assert!(rows(&["--shard 1/3".to_owned()]).len() < whole.len());
    assert_refused(&sandbox, "convert in --shard 4/3", "expected I/N");
}

#[test]
fn csv_keeps_formulas_text_and_null_apart_from_empty() {
    let sandbox = Sandbox::new();
    sandbox.write("a.json", chat(1, "=1+\"2\"\0"));
    let csv = sandbox.succeed("convert a.json --to csv --table spans");
    assert!(
        csv.starts_with("session_id,id,harness,") && csv.contains(",,\"'=1+\"\"2\"\"\u{fffd}\","),
        "{csv}"
    );
}

#[test]
fn what_is_not_ours_or_is_newer_is_refused_untouched() {
    let sandbox = Sandbox::new();
    sandbox.write("a.json", chat(1, "Ready?")).write("papers/thesis.txt", "Tides").write("notes.db", "Oars");
    let execute =
        |name, sql| rusqlite::Connection::open(sandbox.path(name)).unwrap().execute_batch(sql).unwrap();
    execute("shop.db", "pragma journal_mode = wal; create table sessions (id)");
    for name in ["notes.db", "shop.db"] {
        assert_refused(
            &sandbox,
            &format!("convert a.json -o {name}"),
            "it is not a database that sessum made",
        );
    }
    assert_refused(
        &sandbox,
        "convert a.json --to csv -o papers",
        "neither empty nor a folder that sessum made",
    );
    assert_refused(&sandbox, "convert a.json --to csv -o notes.db", "it is not a folder");
    assert_refused(&sandbox, "convert a.json --to csv", "name one with -o");
    assert_refused(&sandbox, "convert a.json -o all.db --table spans", "sqlite does not take --table");
    assert_refused(
        &sandbox,
        "convert a.json -o all.jsonl --watch",
        "--watch needs a destination that is kept up",
    );

    sandbox.succeed("convert a.json -o later.db");
    execute("later.db", "pragma user_version = 4");
    assert_refused(
        &sandbox,
        "convert a.json -o later.db",
        "its format is version 4, and this release knows up to 3",
    );
    assert!(sandbox.run(&["list", "later.db"]).stderr.contains("upgrade sessum [newer-export]"));

    sandbox.succeed("convert a.json --to csv -o out");
    assert_refused(&sandbox, "convert a.json --to parquet -o out", "its tables are csv");
    sandbox.write("out/spans/part-000001.csv", "");
    assert_refused(&sandbox, "convert a.json --to csv -o out", "a file part-000001 is missing");
    sandbox.write("out/_sessum/format.json", r#"{"format": "csv", "version": 4}"#);
    assert_refused(&sandbox, "convert a.json --to csv -o out", "upgrade sessum");
}

#[test]
fn a_run_that_finds_nothing_makes_nothing() {
    let sandbox = Sandbox::new();
    for format in FORMATS {
        assert_eq!(sandbox.run(&["convert", "home", "--to", format, "-o", "out"]).code, 1);
        assert!(contents_below(&sandbox.path("")).is_empty() && !sandbox.path("out").exists(), "{format}");
    }
}

#[test]
fn each_persons_run_labels_only_their_own_sessions() {
    let sandbox = Sandbox::new();
    sandbox.write("ann/a.json", chat(1, "One?")).write("bob/b.json", chat(2, "Two?"));
    sandbox.succeed("convert ann --auth-subject ann -o all.db");
    sandbox.succeed("convert bob --auth-subject bob --redact -o all.db");
    let subjects: Vec<_> = sandbox.convert(&["all.db"]).iter().map(|it| it["auth_subject"].clone()).collect();
    assert_eq!(subjects, ["ann", "bob"]);
}

#[test]
fn neither_a_wrong_path_nor_a_poorer_copy_costs_content() {
    let sandbox = Sandbox::new();
    sandbox.write("a.json", chat(1, "Ready?")).succeed("convert a.json -o all.db");
    let before = contents(&sandbox, "all.db");
    assert_eq!(sandbox.run(&["convert", "home", "-o", "all.db"]).code, 1);
    assert_refused(&sandbox, "convert home --content none -o all.db", "would destroy content");
    sandbox.succeed("convert a.json --content none -o slim.jsonl");
    sandbox.succeed("convert slim.jsonl -o all.db");
    assert_same(&contents(&sandbox, "all.db"), &before, "all.db");
}

#[test]
fn content_comes_back_for_the_threads_that_still_have_files() {
    let sandbox = Sandbox::new();
    sandbox.copy("fixtures/codex/nested-agents", "in").succeed("convert in --content none -o all.db");
    let totals = sandbox.succeed("usage all.db --json");
    fs::remove_file(contents_below(&sandbox.path("in")).pop().unwrap().0).unwrap();
    sandbox.succeed("convert in --remake -o all.db");
    assert!(sandbox.succeed("convert all.db").contains(r#""type":"text""#));
    assert_eq!(sandbox.succeed("usage all.db --json"), totals);
}

#[test]
fn what_a_database_drops_is_dropped_by_what_is_fed_from_it() {
    let sandbox = Sandbox::new();
    let view =
        sandbox.copy("fixtures/cline-classic/native", "in").path("in/tasks/1771000000000/ui_messages.json");
    fs::remove_file(view).unwrap();
    let ids = [(); 2].map(|()| {
        sandbox.succeed("convert in -o all.db");
        sandbox.copy("fixtures/cline-classic/native", "in").succeed("convert all.db --to csv -o fed");
        sandbox.convert(&["all.db"])[0]["id"].as_str().unwrap().to_owned()
    });
    sandbox.succeed("convert in --to csv -o fresh");
    assert_ne!(ids[0], ids[1]);
    assert_same(&contents(&sandbox, "fed"), &contents(&sandbox, "fresh"), "fed");
    assert!(sandbox.succeed("convert all.db --to postgres").contains(&format!("{}\t\\N\t{{}}", ids[0])));
}

#[test]
fn a_second_writer_waits_for_the_first() {
    for (format, lock) in [("sqlite", "out-lock"), ("csv", "out/_sessum/lock")] {
        let sandbox = Sandbox::new();
        let held =
            fs::File::open(sandbox.write("a.json", chat(1, "Ready?")).write(lock, "").path(lock)).unwrap();
        held.lock().unwrap();
        let mut second = sandbox
            .command(&["convert", "a.json", "--to", format, "-o", "out"])
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        let mut said = BufReader::new(second.stderr.take().unwrap()).lines();
        assert_eq!(said.next().unwrap().unwrap(), "waiting for another run that writes there");
        assert!(contents(&sandbox, "out").is_empty());
        drop(held);
        assert!(second.wait().unwrap().success() && !contents(&sandbox, "out").is_empty());
    }
}

#[test]
fn watching_keeps_the_destination_current() {
    let sandbox = Sandbox::new();
    sandbox.write("in/b.jsonl", log("b", 0..2));
    let arguments = ["convert", "in", "-o", "history.db", "--watch", "--interval", "0.05"];
    let mut watcher = sandbox.command(&arguments).stderr(Stdio::piped()).spawn().unwrap();
    let mut said = BufReader::new(watcher.stderr.take().unwrap()).lines().map(Result::unwrap);
    assert!(said.next().unwrap().contains("1 session, 1 prompt,"));
    sandbox.write("in/b.jsonl", log("b", 0..4));
    assert!(said.any(|line| line.contains("1 session, 2 prompts,")));
    watcher.kill().unwrap();
    watcher.wait().unwrap();
    assert_eq!(sandbox.convert(&["history.db"])[0]["summary"]["prompts"], 2);
}

#[test]
fn the_dbt_sources_describe_every_column_and_test_the_keys() {
    let sandbox = Sandbox::new();
    let yaml = sandbox.succeed("schema --dbt");
    let tables: Vec<_> = yaml.split("\n      - name: ").skip(1).collect();
    assert_eq!(tables.len(), 4);
    for table in tables {
        let name = table.lines().next().unwrap();
        let schema = sandbox.answer(&format!("schema {name}"));
        for (column, about) in schema["properties"].as_object().unwrap() {
            let entry = format!("- name: {column}\n            description: {}", about["description"]);
            assert!(table.contains(&entry), "{name}.{column}");
        }
        assert_eq!(table.matches("- unique").count(), 1, "{name}");
        // dbt would take it for a template.
        assert!(["{{", "{%", "{#"].iter().all(|mark| !table.contains(mark)), "{name}");
    }
    assert_refused(&sandbox, "schema --dbt --sql duckdb", "cannot be used with");
}

#[test]
fn each_dialect_has_every_table() {
    for dialect in ["postgres", "duckdb", "clickhouse", "bigquery", "snowflake"] {
        let sql = Sandbox::new().succeed(&format!("schema --sql {dialect}"));
        assert_eq!(
            (sql.matches("CREATE TABLE").count(), sql.matches("output_tokens").count()),
            (4, 2),
            "{sql}"
        );
    }
}
