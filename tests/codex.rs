//! Codex's rollouts, where the right reading depends on which files are there or on the order of lines.

use serde_json::{Value, json};

use crate::sandbox::Sandbox;

fn id(thread: u8) -> String {
    format!("019cadcc-b5{thread:02}-7000-8000-000000000000")
}

/// Thread `n` begins `n` minutes after nine, and writes a line each minute. `header` has further members of its own.
fn write(sandbox: &Sandbox, home: &str, thread: u8, header: Value, lines: &[Vec<Value>]) {
    let time = |step: usize| format!("2026-03-02T09:{:02}:00Z", usize::from(thread) + step);
    let mut meta =
        json!({"id": id(thread), "timestamp": time(0), "cwd": "/w/mill", "originator": "codex-tui"});
    meta.as_object_mut().unwrap().extend(header.as_object().cloned().unwrap());
    let mut text = String::new();
    for (step, mut line) in [line("session_meta", meta)].iter().chain(lines).flatten().cloned().enumerate() {
        line["timestamp"] = time(step).into();
        text += &format!("{line}\n");
    }
    sandbox.write(&format!("{home}/sessions/rollout-{}.jsonl", id(thread)), text);
}

fn line(kind: &str, payload: Value) -> Vec<Value> {
    vec![json!({"type": kind, "payload": payload})]
}

fn event(kind: &str, mut members: Value) -> Vec<Value> {
    members["type"] = kind.into();
    line("event_msg", members)
}

fn turn(name: &str) -> Vec<Value> {
    event("task_started", json!({"turn_id": name}))
}

fn message(role: &str, text: &str) -> Vec<Value> {
    line("response_item", json!({"type": "message", "role": role, "content": [{"text": text}]}))
}

fn user_event(text: &str) -> Vec<Value> {
    event("user_message", json!({"message": text}))
}

fn typed(text: &str) -> Vec<Value> {
    [message("user", text), user_event(text)].concat()
}

fn tool(name: &str, call_id: &str, output: &str) -> Vec<Value> {
    let call = json!({"type": "function_call", "name": name, "call_id": call_id, "arguments": "{}"});
    let result = json!({"type": "function_call_output", "call_id": call_id, "output": output});
    [line("response_item", call), line("response_item", result)].concat()
}

/// A call is told by its output tokens.
fn count(total: u64, last: impl Into<Option<u64>>) -> Vec<Value> {
    let tokens = |output: u64| json!({"input_tokens": output * 10, "output_tokens": output});
    let info = json!({"total_token_usage": tokens(total), "last_token_usage": last.into().map(tokens)});
    event("token_count", json!({"info": info}))
}

fn reply(total: u64, last: impl Into<Option<u64>>) -> Vec<Value> {
    [message("assistant", "Done."), count(total, last)].concat()
}

/// The spans of this kind that count.
fn own<'s>(session: &'s Value, kind: &'s str) -> impl Iterator<Item = &'s Value> {
    session["spans"]
        .as_array()
        .unwrap()
        .iter()
        .filter(move |span| span["kind"] == kind && span["inherited"] != true)
}

fn bills(session: &Value) -> Vec<u64> {
    own(session, "llm").map(|call| call["usage"]["output"].as_u64().unwrap_or(0)).collect()
}

fn words(session: &Value) -> Vec<&str> {
    let prompts = own(session, "prompt").filter(|prompt| prompt["origin"] == "person");
    let blocks = prompts.flat_map(|prompt| prompt["content"].as_array().unwrap());
    blocks.filter(|block| block["type"] == "text").map(|block| block["text"].as_str().unwrap()).collect()
}

fn has_finding(session: &Value, code: &str) -> bool {
    session["findings"].as_array().is_some_and(|all| all.iter().any(|finding| finding["code"] == code))
}

fn read_one(header: Value, lines: &[Vec<Value>]) -> Value {
    let sandbox = Sandbox::new();
    write(&sandbox, "in", 0, header, lines);
    sandbox.convert(&["in"]).remove(0)
}

#[test]
fn a_review_counts_once_whether_or_not_its_rollout_is_there() {
    let sandbox = Sandbox::new();
    let lines = [
        typed("Oil the wheel."),
        reply(5, 5),
        event("entered_review_mode", json!({})),
        user_event("Find faults."),
        count(7, 7),
        count(15, 8),
        message("user", "<user_action>None.</user_action>"),
        event("exited_review_mode", json!({})),
        message("assistant", "None."),
        typed("Start it."),
        count(5, 5),
        reply(11, 6),
    ];
    write(&sandbox, "in", 0, json!({}), &lines);
    let alone = sandbox.convert(&["in"]).remove(0);
    assert_eq!((bills(&alone), words(&alone)), (vec![5, 7, 8, 6], vec!["Oil the wheel.", "Start it."]));

    write(&sandbox, "in", 1, json!({}), &[typed("Sweep."), reply(2, 2)]);
    let reviewer = json!({"source": {"subagent": "review"}});
    write(&sandbox, "in", 5, reviewer, &[typed("Find faults."), reply(7, 7), reply(15, 8)]);
    let sessions = sandbox.convert(&["in"]);
    assert_eq!(sessions.iter().map(bills).collect::<Vec<_>>(), [vec![5, 6], vec![2], vec![7, 8]]);
    assert_eq!(sessions[2]["parent"]["id"], sessions[0]["id"]);
    assert_eq!(sessions[2]["parent"]["relation"], "subagent");
}

#[test]
fn a_reviewer_s_count_may_come_after_the_review() {
    for last_in_review in [count(15, 8), Vec::new()] {
        let sandbox = Sandbox::new();
        let lines = [
            typed("Oil the wheel."),
            reply(5, 5),
            event("entered_review_mode", json!({})),
            count(7, 7),
            last_in_review,
            count(5, 5),
            event("exited_review_mode", json!({})),
            count(15, 8),
            typed("Start it."),
            count(5, 5),
            reply(11, 6),
        ];
        write(&sandbox, "in", 0, json!({}), &lines);
        assert_eq!(bills(&sandbox.convert(&["in"])[0]), [5, 7, 8, 6]);
        write(&sandbox, "in", 5, json!({"source": {"subagent": "review"}}), &[reply(7, 7), reply(15, 8)]);
        assert_eq!(sandbox.convert(&["in"]).iter().map(bills).collect::<Vec<_>>(), [[5, 6], [7, 8]]);
    }
}

#[test]
fn imports_are_inherited_and_unrelated() {
    let sandbox = Sandbox::new();
    let import =
        [turn("external-import-turn-1"), user_event("Hello."), message("user", "Hello."), reply(2, 2)]
            .concat();
    write(&sandbox, "in", 0, json!({}), std::slice::from_ref(&import));
    write(&sandbox, "in", 1, json!({}), &[import, turn(&id(9)), typed("Go on."), reply(4, 4)]);
    let sessions = sandbox.convert(&["in"]);
    assert_eq!((bills(&sessions[0]), words(&sessions[0])), (vec![], vec![]));
    assert_eq!((bills(&sessions[1]), words(&sessions[1])), (vec![4], vec!["Go on."]));
    assert!(sessions[1]["parent"].is_null());
}

#[test]
fn a_total_without_its_last_call_is_read_by_its_growth() {
    let session =
        read_one(json!({}), &[typed("Go."), reply(3, None), count(3, None), reply(9, None), reply(2, None)]);
    assert_eq!(bills(&session), [3, 6, 2]);

    let fork = json!({"history_base": {"thread_id": id(7)}});
    let session = read_one(fork, &[typed("Go."), reply(900, None), reply(904, None)]);
    assert_eq!(bills(&session), [0, 4]);
    assert!(has_finding(&session, "unknown-usage"));
}

#[test]
fn an_estimate_is_a_bill_only_where_the_total_grew() {
    let lines =
        [count(50, 0), typed("Go."), reply(53, 3), count(53, 0), reply(57, 0), count(53, 0), count(0, 0)];
    assert_eq!(bills(&read_one(json!({}), &lines)), [3, 4]);
}

#[test]
fn equal_counts_without_a_total_are_a_call_for_each_turn_s_reply() {
    let last =
        event("token_count", json!({"info": {"last_token_usage": {"input_tokens": 9, "output_tokens": 2}}}));
    let answer = [message("assistant", "Done."), last.clone(), last.clone()].concat();
    let lines = [turn(&id(1)), typed("Go."), answer.clone(), turn(&id(2)), typed("Go."), last, answer];
    assert_eq!(bills(&read_one(json!({}), &lines)), [2, 2]);
}

#[test]
fn a_sum_alone_is_a_finding_unless_it_is_the_full_context() {
    for (sum, is_unknown) in [(40, true), (900, false)] {
        let total = json!({"input_tokens": 0, "output_tokens": 0, "total_tokens": sum});
        let info = json!({"info": {"total_token_usage": total, "model_context_window": 900}});
        let lines = [typed("Go."), message("assistant", "No."), event("token_count", info)];
        assert_eq!(has_finding(&read_one(json!({}), &lines), "unknown-usage"), is_unknown);
    }
}

#[test]
fn counts_under_other_names_are_a_finding_and_an_estimate_is_not() {
    for (counts, is_unknown) in [(json!({"prompt_tokens": 9}), true), (json!({"total_tokens": 9}), false)] {
        let info = json!({"info": {"last_token_usage": counts}});
        let session =
            read_one(json!({}), &[typed("Go."), message("assistant", "No."), event("token_count", info)]);
        assert_eq!(has_finding(&session, "unknown-usage"), is_unknown);
    }
    let record = line("token_usage_record", json!({"usage": {"prompt_tokens": 9}}));
    assert!(has_finding(&read_one(json!({}), &[typed("Go."), record]), "unknown-usage"));
}

#[test]
fn a_prompt_counts_once_whichever_of_its_two_lines_are_there() {
    let marked = json!({"type": "message", "role": "user", "content": [{"text": "Four."}],
        "internal_chat_message_metadata_passthrough": {"content_item_kinds": ["user.text"]}});
    let item = json!({"item": {"type": "UserMessage", "content": [{"type": "text", "text": "Three."}]}});
    let lines = [
        message("user", "<environment_context></environment_context>"),
        user_event("One."),
        reply(1, 1),
        user_event("Two."),
        message("user", "Two."),
        event("item_completed", item),
        line("response_item", marked),
        message("developer", "Be brief."),
        user_event("Four."),
        reply(3, 2),
        user_event("Four."),
    ];
    assert_eq!(words(&read_one(json!({}), &lines)), ["One.", "Two.", "Three.", "Four.", "Four."]);
}

#[test]
fn a_message_is_typed_if_its_own_event_comes_or_it_alone_begins_a_turn() {
    let (user, other) = (|text| message("user", text), || line("world_state", json!({})));
    for (lines, typed_words, from_harness) in [
        (vec![user("Grind."), user("<skill></skill>")], vec!["Grind."], 1),
        (vec![user("<new_tag>Go on.</new_tag>")], vec![], 1),
        (vec![message("assistant", "Hm."), user("Slow down.")], vec![], 1),
        (vec![user("Slow down."), typed("Grind.")], vec!["Grind."], 1),
        (vec![user("Slow down."), user_event("Grind.")], vec!["Grind."], 1),
        (vec![user("Grind."), other(), user_event("Grind.")], vec!["Grind."], 0),
        (vec![user_event("Grind."), other(), user("Grind.")], vec!["Grind."], 0),
    ] {
        let session = read_one(json!({}), &[turn(&id(1)), lines.concat(), reply(1, 1)]);
        assert_eq!(words(&session), typed_words, "{lines:?}");
        assert_eq!(own(&session, "prompt").count(), typed_words.len() + from_harness, "{lines:?}");
    }
}

#[test]
fn a_person_s_words_are_what_they_typed() {
    let own_heading = "Some notes\n## My request:\nRead them.";
    let answer = r#"[{"question":"Which?","answer":"Rye"}]"#;
    let lines = [
        typed("\n# Files mentioned by the user:\n\n## a.png: /a.png\n\n## My request:\nName it.\n"),
        typed(own_heading),
        typed("PLEASE IMPLEMENT THIS PLAN:\n# Mill"),
        typed("PLEASE IMPLEMENT THIS PLAN:\r\n# Mill"),
        typed("<heartbeat></heartbeat>"),
        tool(
            "request_user_input",
            "c1",
            r#"{"answers":{"grain":{"answers":["Oats","user_note: Sift it."]}}}"#,
        ),
        tool("read_file", "c2", r#"{"answers":{"grain":{"answers":["user_note: A file."]}}}"#),
        typed(&format!("<send_user_message_question_reply>\n{answer}\n</send_user_message_question_reply>")),
    ];
    assert_eq!(words(&read_one(json!({}), &lines)), ["Name it.", own_heading, "Sift it.", "Rye"]);
}

#[test]
fn only_an_editor_asks_for_a_title() {
    let lines = [typed("Generate a concise UI title for:\n## My request for Codex:\nflour"), reply(1, 1)];
    let by_editor = read_one(json!({"originator": "codex_vscode", "source": "exec"}), &lines);
    assert_eq!((words(&by_editor).len(), bills(&by_editor)), (0, vec![1]));
    assert!(own(&by_editor, "llm").all(|call| call["purpose"] == "other"));
    assert_eq!(words(&read_one(json!({}), &lines)).len(), 1);

    for (source, text, prompts) in [
        ("exec", "Write a short title.\nflour", 0),
        ("vscode", "Write a short title.\nflour", 1),
        ("exec", "Weigh the sacks.\nThen fix the title.", 1),
    ] {
        let session =
            read_one(json!({"originator": "codex_vscode", "source": source}), &[typed(text), reply(1, 1)]);
        assert_eq!(words(&session).len(), prompts, "{source} {text}");
    }
}

#[test]
fn a_sub_agent_keeps_a_tool_call_whose_id_is_a_long_counter() {
    let sandbox = Sandbox::new();
    let lines = |name| [turn(&id(name)), typed("Go."), tool("shell", "functions.exec_command:0", "")];
    write(&sandbox, "in", 0, json!({}), &lines(8));
    write(&sandbox, "in", 1, json!({"parent_thread_id": id(0)}), &lines(9));
    assert_eq!(own(&sandbox.convert(&["in"])[0], "tool").count(), 2);
}

#[test]
fn a_result_may_come_before_its_call() {
    let early = tool("shell", "c1", "error: no").into_iter().rev().collect();
    let session = read_one(json!({}), &[typed("Go."), early]);
    assert_eq!(own(&session, "tool").map(|tool| &tool["outcome"]).collect::<Vec<_>>(), ["error"]);

    for (name, expected) in [("request_user_input", &["Go.", "Sift it."][..]), ("read_file", &["Go."])] {
        let answer = tool(name, "c1", r#"{"answers":{"grain":{"answers":["user_note: Sift it."]}}}"#);
        let session = read_one(json!({}), &[typed("Go."), answer.into_iter().rev().collect()]);
        assert_eq!(words(&session), expected);
    }
}

#[test]
fn an_exit_code_is_found_anywhere_in_the_header_after_a_long_command() {
    for header in
        ["Exit code: 3\nWall time: 1 seconds", "Process exited with code 3\nOriginal token count: 0"]
    {
        let result = format!("Command: {}\n{header}\nOutput:\n", "mill ".repeat(200));
        let session = read_one(json!({}), &[typed("Go."), tool("shell", "c1", &result)]);
        assert_eq!(own(&session, "tool").map(|tool| &tool["outcome"]).collect::<Vec<_>>(), ["error"]);
    }
}

#[test]
fn each_call_is_on_the_branch_of_the_thread_s_latest_header() {
    let header = |thread, branch| line("session_meta", json!({"id": id(thread), "git": {"branch": branch}}));
    let lines =
        [header(7, "other"), typed("Go."), reply(1, 1), header(0, "rye"), typed("Again."), reply(3, 2)];
    let session = read_one(json!({"git": {"branch": "oats"}}), &lines);
    assert_eq!(own(&session, "llm").map(|call| &call["git_branch"]).collect::<Vec<_>>(), ["oats", "rye"]);
}

#[test]
fn copies_that_went_on_apart_keep_every_call() {
    for has_turn_ids in [true, false] {
        let step = |number: u8, text, total, last: u64| {
            let start = if has_turn_ids { turn(&id(number)) } else { Vec::new() };
            [start, typed(text), reply(total, last)].concat()
        };
        let sandbox = Sandbox::new();
        write(
            &sandbox,
            "in/a",
            0,
            json!({}),
            &[step(1, "Go.", 1, 1), step(2, "More.", 3, 2), step(3, "End.", 6, 3)],
        );
        write(
            &sandbox,
            "in/b",
            0,
            json!({}),
            &[step(1, "Go.", 1, 1), line("world_state", json!({})), step(4, "More.", 5, 4)],
        );
        sandbox.succeed("convert in/a -o a.jsonl");
        sandbox.succeed("convert a.jsonl in/b -o both.jsonl");
        let rollout = |home: &str| sandbox.path(&format!("{home}/sessions/rollout-{}.jsonl", id(0)));
        write(&sandbox, "restored", 0, json!({}), &[step(1, "Go.", 1, 1), step(2, "More.", 3, 2)]);
        sandbox.succeed("convert restored -o replaced.jsonl");
        std::fs::copy(rollout("in/b"), rollout("restored")).unwrap();
        sandbox.succeed("convert restored -o replaced.jsonl");
        assert_eq!(bills(&sandbox.convert(&["replaced.jsonl"])[0]), [1, 2, 4], "{has_turn_ids}");
        for paths in [&["in"][..], &["both.jsonl"], &["both.jsonl", "in"]] {
            let mut all: Vec<_> = sandbox.convert(paths).iter().flat_map(bills).collect();
            all.sort_unstable();
            assert_eq!(all, [1, 2, 3, 4], "{has_turn_ids} {paths:?}");
        }
    }
}
