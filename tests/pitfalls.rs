//! Faults that readers of these files are known to have had, one test for each kind, on the least input that shows it.

use serde_json::{Value, json};

use crate::sandbox::{Sandbox, chat, files_below, log};

const SESSION: &str = "00000001-0000-4000-8000-000000000000";
const FORK: &str = "00000002-0000-4000-8000-000000000000";

/// A record of Claude Code, with `more` laid over it.
fn record(uuid: &str, kind: &str, message: Value, more: Value) -> String {
    let mut record = json!({
        "parentUuid": null, "isSidechain": false, "sessionId": SESSION, "type": kind, "uuid": uuid,
        "timestamp": "2026-03-01T12:00:00Z", "message": message,
    });
    record.as_object_mut().unwrap().extend(more.as_object().cloned().unwrap_or_default());
    format!("{record}\n")
}

fn prompt(text: &str) -> String {
    record("p", "user", json!({"role": "user", "content": text}), Value::Null)
}

fn reply(uuid: &str, id: &str, output: u64, more: Value) -> String {
    let usage = json!({"input_tokens": 10, "cache_read_input_tokens": 90, "output_tokens": output});
    let content = json!([{"type": "text", "text": uuid}]);
    record(
        uuid,
        "assistant",
        json!({"id": id, "model": "claude-sonnet-4-5", "usage": usage, "content": content}),
        more,
    )
}

/// A Codex rollout with one reply for each count: the running total of input, and the last call's.
fn rollout(counts: &[(u64, u64)]) -> String {
    let line = |kind: &str, payload: Value| {
        format!("{}\n", json!({"timestamp": "2026-03-01T12:00:00Z", "type": kind, "payload": payload}))
    };
    let tokens = |input: u64| json!({"input_tokens": input, "cached_input_tokens": input / 2, "output_tokens": input / 10});
    let mut text =
        line("session_meta", json!({"id": SESSION, "timestamp": "2026-03-01T12:00:00Z", "cwd": "/w"}));
    for (place, &(total, last)) in counts.iter().enumerate() {
        if place == 0 || counts[place - 1].0 != total {
            let content = json!([{"type": "output_text", "text": "Aye."}]);
            text +=
                &line("response_item", json!({"type": "message", "role": "assistant", "content": content}));
        }
        let info = json!({"total_token_usage": tokens(total), "last_token_usage": tokens(last)});
        text += &line("event_msg", json!({"type": "token_count", "info": info}));
    }
    text
}

fn holding(files: &[(&str, &[u8])]) -> Sandbox {
    let sandbox = Sandbox::new();
    for (name, bytes) in files {
        sandbox.write(&format!("in/{name}"), bytes);
    }
    sandbox
}

/// The one session of a file of lines.
fn session(lines: impl AsRef<[u8]>) -> Value {
    let [session] = holding(&[("s.jsonl", lines.as_ref())]).convert(&["in"]).try_into().unwrap();
    session
}

fn totals(sandbox: &Sandbox) -> Value {
    sandbox.answer("usage in --json")["totals"].take()
}

fn fields(items: &Value, name: &str) -> Vec<Value> {
    items.as_array().unwrap().iter().map(|item| item[name].clone()).collect()
}

fn calls_and_findings(session: &Value) -> Value {
    json!([session["summary"]["llm_calls"], fields(&session["findings"], "code")])
}

#[test]
fn repeated_usage_is_one_call_with_all_its_blocks() {
    let session =
        session(prompt("Go") + &reply("one", "m", 5, Value::Null) + &reply("two", "m", 5, Value::Null));
    assert_eq!(session["summary"]["usage"]["output"], 5);
    assert_eq!(fields(&session["spans"][2]["content"], "text"), ["one", "two"]);
}

#[test]
fn partial_usage_gives_way_to_the_last_line() {
    let session =
        session(prompt("Go") + &reply("one", "m", 1, Value::Null) + &reply("two", "m", 80, Value::Null));
    assert_eq!(session["summary"]["usage"]["output"], 80);
}

#[test]
fn running_totals_may_repeat_and_restart() {
    let summary = &session(rollout(&[(100, 100), (100, 100), (200, 100), (40, 40)]))["summary"];
    assert_eq!((&summary["llm_calls"], &summary["usage"]["output"]), (&json!(3), &json!(24)));
}

#[test]
fn copied_history_is_billed_to_the_original_or_once_without_it() {
    let original = prompt("Go") + &reply("one", "m1", 5, Value::Null);
    let fork = |id: &str| {
        let own = reply(id, id, 100, json!({"sessionId": id, "timestamp": "2026-03-02T12:00:00Z"}));
        (format!("p/{id}.jsonl"), original.clone() + &own)
    };
    let (first, second) = (fork(FORK), fork(&FORK.replace('2', "3")));
    let sandbox = holding(&[(&first.0, first.1.as_bytes()), (&second.0, second.1.as_bytes())]);
    assert_eq!(totals(&sandbox)["usage"]["output"], 205);
    let sessions = sandbox.write(&format!("in/p/{SESSION}.jsonl"), &original).convert(&["in"]);
    assert_eq!(
        sessions.iter().map(|it| &it["summary"]["usage"]["output"]).collect::<Vec<_>>(),
        [5, 100, 100]
    );
}

#[test]
fn token_meaning_is_the_same_whether_or_not_input_includes_the_cache() {
    let input = |session: Value| {
        ["fresh_input", "cache_read"].map(|count| session["summary"]["usage"][count].clone())
    };
    assert_eq!(input(session(rollout(&[(100, 100)]))), [50, 50]);
    assert_eq!(input(session(prompt("Go") + &reply("one", "m", 5, Value::Null))), [10, 90]);
}

#[test]
fn missed_usage_of_a_deep_sub_agent_is_counted() {
    let main = prompt("Go") + &reply("one", "m1", 5, Value::Null);
    let agent = reply("two", "m2", 70, json!({"isSidechain": true, "agentId": "a1"}));
    let paths = [format!("{SESSION}.jsonl"), format!("{SESSION}/subagents/x/y/agent-a1.jsonl")];
    let totals = totals(&holding(&[(&paths[0], main.as_bytes()), (&paths[1], agent.as_bytes())]));
    assert_eq!((&totals["sessions"], &totals["usage"]["output"]), (&json!(1), &json!(75)));
}

#[test]
fn no_usage_is_unknown_and_a_synthetic_reply_is_no_call() {
    let synthetic =
        reply("filler", "m", 0, json!({"sessionId": "b"})).replace("claude-sonnet-4-5", "<synthetic>");
    let summary = &session(log("b", 0..2) + &synthetic)["summary"];
    assert_eq!((&summary["llm_calls"], summary.get("usage")), (&json!(1), None));
}

#[test]
fn price_is_unknown_and_not_zero_for_a_model_that_is_not_listed() {
    let summary =
        &session(prompt("Go") + &reply("one", "m", 5, Value::Null).replace("claude-sonnet-4-5", "home-made"))
            ["summary"];
    assert_eq!((summary.get("cost_usd"), &summary["unpriced_calls"]), (None, &json!(1)));
}

#[test]
fn torn_record_does_not_take_the_one_that_was_appended_to_it() {
    let lines = [log("b", 0..1), log("b", 8..9)[..50].to_owned(), log("b", 1..4)].concat();
    assert_eq!(calls_and_findings(&session(lines.trim_end())), json!([2, ["damaged-record"]]));
}

#[test]
fn glued_records_are_both_read() {
    assert_eq!(
        calls_and_findings(&session(log("b", 0..1) + log("b", 1..2).trim_end() + &log("b", 2..4))),
        json!([2, []])
    );
}

#[test]
fn zero_fill_is_passed_over_and_reported_once() {
    let zeros = "\0".repeat(300);
    assert_eq!(
        calls_and_findings(&session(log("b", 0..2) + &zeros + &log("b", 2..4) + &zeros)),
        json!([2, ["zero-fill"]])
    );
}

#[test]
fn broken_document_keeps_the_elements_before_the_cut() {
    let chat = chat(1, "Ready?");
    let sessions = holding(&[("a.json", chat.trim_end_matches(['}', ']']).as_bytes())]).convert(&["in"]);
    assert_eq!(
        (&sessions[0]["summary"]["prompts"], &sessions[0]["findings"][0]["code"]),
        (&json!(1), &json!("cut-file"))
    );
}

#[test]
fn stale_index_hides_no_task_and_invents_none() {
    let sandbox = Sandbox::new();
    sandbox
        .copy("fixtures/cline-classic/native", "in")
        .write("in/state/taskHistory.json", r#"[{"id": "1700000000000"}]"#);
    sandbox.run(&["convert", "in", "--strict"]).expect(0, &["1771000000000"], "1 session");
}

#[test]
fn sqlite_at_rest_gets_no_sidecar_and_a_broken_one_is_an_error() {
    let sandbox = Sandbox::new();
    let path = sandbox.copy("fixtures/opencode/tools-and-failures", "in").path("in/opencode.db");
    rusqlite::Connection::open(&path).unwrap().execute_batch("pragma journal_mode = wal").unwrap();
    sandbox.run(&["convert", "in", "--strict"]).expect(0, &["ses_a"], "1 session");
    assert_eq!(files_below(&sandbox.path("in")), [path]);
    sandbox.write("in/opencode.db", "?".repeat(999)).run(&["convert", "in"]).expect(
        1,
        &[],
        "[unreadable-file]",
    );
}

#[test]
fn lone_surrogate_becomes_the_replacement_character_and_nothing_else_does() {
    let session = session(prompt("HERE").replace("HERE", r"\ud83d \ud83d\ude00 \\ud83d"));
    assert_eq!(session["spans"][1]["content"][0]["text"], "\u{fffd} 😀 \\ud83d");
}

#[test]
fn control_text_splits_no_line_and_reaches_neither_terminal_nor_table() {
    let sandbox = holding(&[("s.jsonl", prompt("a\u{2028}b\0c\u{1b}[2J").as_bytes())]);
    assert_eq!(sandbox.convert(&["in"])[0]["spans"][1]["content"][0]["text"], "a\u{2028}b\0c\u{1b}[2J");
    assert!(!sandbox.succeed("show in").contains(['\0', '\u{1b}']));
    let rows = sandbox.succeed("convert in --to ndjson --table spans");
    assert!(rows.contains("b\u{fffd}c") && !rows.contains("u0000"));
}

#[test]
fn not_a_prompt_neither_counts_nor_names_the_session() {
    let reminder = record("r", "user", json!({"content": "Caveat: be brief."}), json!({"isMeta": true}));
    let summary = &session(reminder + &prompt("Mend the net"))["summary"];
    assert_eq!((&summary["prompts"], &summary["label"]), (&json!(1), &json!("Mend the net")));
}

#[test]
fn secrets_are_replaced_in_every_copy() {
    let title = format!(
        "{}\n",
        json!({"type": "custom-title", "customTitle": "DB_PASSWORD=hunter22", "sessionId": SESSION})
    );
    let lines = prompt("DB_PASSWORD=hunter22")
        + &reply("one", "m", 5, json!({"more": "DB_PASSWORD=hunter22"}))
        + &title;
    let sandbox = holding(&[("s.jsonl", lines.as_bytes())]);
    assert!(sandbox.succeed("convert in").matches("hunter22").count() > 2);
    assert!(!sandbox.succeed("convert in --redact").contains("hunter22"));
}

#[test]
fn huge_file_is_streamed_past_the_limit_on_a_record_and_its_images_are_hashed() {
    let image = json!({"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "AAAA".repeat(20_000)}});
    let turn = |number: u32| record(&number.to_string(), "user", json!({"content": [image]}), Value::Null);
    let output = holding(&[("s.jsonl", (0..20).map(turn).collect::<String>().as_bytes())])
        .succeed("convert in --strict --max-record-bytes 100kB");
    assert!(output.len() < 50_000 && output.matches(r#""size":60000"#).count() == 20);
}

#[test]
fn huge_store_is_not_read_for_one_session_and_its_checkpoints_are_not_entered() {
    let damaged = log("other", 0..2) + "{broken\n";
    let sandbox = holding(&[
        ("a/one.jsonl", log("one", 0..2).as_bytes()),
        ("b/other.jsonl", damaged.as_bytes()),
        ("checkpoints/1/.git/c.json", chat(1, "Ready?").as_bytes()),
        ("checkpoints/2/HEAD", b""),
        ("checkpoints/2/refs/heads/main", b""),
        ("checkpoints/2/objects/d.json", chat(2, "Ready?").as_bytes()),
    ]);
    sandbox.run(&["convert", "in", "--session", "one", "--strict"]).expect(
        0,
        &["one"],
        "1 session did not match",
    );
}

#[test]
fn format_change_is_read_in_every_generation_and_counted() {
    assert_eq!(
        calls_and_findings(&session(log("b", 0..2) + "{\"type\":\"novelty\"}\n")),
        json!([1, ["unknown-record"]])
    );
    let sandbox = Sandbox::new();
    sandbox.copy("fixtures/opencode/upgraded", "in").run(&["convert", "in"]).expect(
        0,
        &["ses_h", "ses_i"],
        "2 sessions",
    );
}

#[test]
fn moved_or_copied_keeps_its_id_and_adds_nothing() {
    let rollout = rollout(&[(100, 100)]);
    let compressed = zstd::encode_all(rollout.as_bytes(), 1).unwrap();
    let sandbox = holding(&[
        ("sessions/rollout-a.jsonl", rollout.as_bytes()),
        ("archived_sessions/rollout-a.jsonl.zst", &compressed),
    ]);
    assert_eq!(
        fields(&sandbox.convert(&["in", "in/sessions"]).into(), "id"),
        [session(&rollout)["id"].take()]
    );
}

#[test]
fn vanishing_source_deletes_nothing_that_was_stored() {
    let sandbox = holding(&[("a.json", chat(1, "One?").as_bytes()), ("b.json", chat(2, "Two?").as_bytes())]);
    sandbox.succeed("convert in -o all.db");
    std::fs::remove_file(sandbox.path("in/a.json")).unwrap();
    sandbox.succeed("convert in -o all.db");
    sandbox.run(&["convert", "all.db"]).expect(0, &["a", "b"], "2 sessions");
}

#[test]
fn project_path_is_the_recorded_one_and_not_the_folders_name() {
    let line = record("p", "user", json!({"content": "Go"}), json!({"cwd": r"C:\Users\x\my app-2"}));
    let sessions =
        holding(&[(&format!("C--Users-x-my-app-2/{SESSION}.jsonl"), line.as_bytes())]).convert(&["in"]);
    assert_eq!(
        (&sessions[0]["cwd"], &sessions[0]["project"]),
        (&json!(r"C:\Users\x\my app-2"), &json!("my app-2"))
    );
}

#[test]
fn time_zone_is_one_for_filtering_and_grouping_and_a_call_has_its_own_day() {
    let late = reply("two", "m2", 70, json!({"timestamp": "2026-03-01T23:30:00Z"}));
    let sandbox =
        holding(&[("s.jsonl", (prompt("Go") + &reply("one", "m1", 5, Value::Null) + &late).as_bytes())]);
    let usage = sandbox.answer("usage in --json --timezone +02:00 --since 2026-03-02");
    assert_eq!(
        (fields(&usage["rows"], "day"), &usage["totals"]["usage"]["output"]),
        (vec![json!("2026-03-02")], &json!(70))
    );
}

#[test]
fn order_goes_by_position_when_times_step_back() {
    let session = session(prompt("Go") + &reply("one", "m", 5, json!({"timestamp": "2026-03-01T11:00:00Z"})));
    assert_eq!(fields(&session["spans"], "kind"), ["agent", "prompt", "llm"]);
    assert_eq!(session["summary"]["duration_ms"], 3_600_000);
}

#[test]
fn broken_links_and_cycles_keep_their_records() {
    let call = json!({"id": "m", "content": [{"type": "tool_use", "id": "t", "name": "Read"}]});
    let lines = record("p", "user", json!({"content": "Go"}), json!({"parentUuid": "c"}))
        + &record("c", "assistant", call, json!({"parentUuid": "p"}))
        + &reply("one", "m2", 5, json!({"parentUuid": "absent"}));
    let session = session(lines);
    assert_eq!(
        (&session["summary"]["llm_calls"], &session["spans"][3]["outcome"]),
        (&json!(2), &json!("unanswered"))
    );
}
