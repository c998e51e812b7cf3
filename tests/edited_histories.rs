//! Sessions and runs whose ids change with their first words, and totals that stand for calls which are kept.

use std::fs;

use serde_json::{Value, json};

use crate::archive::holds;
use crate::sandbox::{Sandbox, chat};

const SECRET: &str = "walnut-oar-17";
const STORES: [&str; 3] = ["a.db", "e.jsonl", "tables"];

/// The sessions, calls and output tokens of `paths`.
#[track_caller]
fn figures(sandbox: &Sandbox, paths: &str) -> [u64; 3] {
    let usage = sandbox.answer(&format!("usage --json {paths}"));
    let totals = &usage["totals"];
    [&totals["sessions"], &totals["llm_calls"], &totals["usage"]["output"]].map(|it| it.as_u64().unwrap_or(0))
}

#[track_caller]
fn store(sandbox: &Sandbox, expected: [u64; 3]) {
    for (store, format) in STORES.into_iter().zip(["sqlite", "jsonl", "ndjson"]) {
        for _ in 0..2 {
            sandbox.succeed(&format!("convert in --to {format} -o {store}"));
            assert_eq!(figures(sandbox, store), expected, "{store}");
        }
    }
    sandbox.succeed("convert a.db -o checked.jsonl");
    sandbox.succeed("validate checked.jsonl e.jsonl");
}

/// A listed task of classic Cline. Each record is a second, a kind and a number of output tokens.
fn task(sandbox: &Sandbox, home: &str, prompt: &str, records: &[(u64, &str, u64)]) {
    let start = 1_757_000_000_000_u64;
    let mut view = vec![json!({"ts": start, "type": "say", "say": "task", "text": prompt})];
    let mut history = Vec::new();
    for &(second, kind, output) in records {
        let text = match kind {
            "subagent" => {
                json!({"items": [{"prompt": "North", "inputTokens": output * 9, "outputTokens": output}]})
            }
            _ => json!({"tokensIn": output * 9, "tokensOut": output}),
        };
        view.push(json!({"ts": start + second * 1000, "type": "say", "say": kind, "text": text.to_string()}));
        if kind == CALL {
            let said = if history.is_empty() { format!("<task>\n{prompt}\n</task>") } else { "On".into() };
            history.push(json!({"role": "user", "content": [{"type": "text", "text": said}]}));
            history.push(json!({"role": "assistant", "content": [{"type": "text", "text": "Aye."}]}));
        }
    }
    let list = json!([{"id": start.to_string(), "task": prompt}]);
    sandbox
        .write(&format!("{home}/tasks/{start}/ui_messages.json"), json!(view).to_string())
        .write(&format!("{home}/tasks/{start}/api_conversation_history.json"), json!(history).to_string())
        .write(&format!("{home}/state/taskHistory.json"), list.to_string());
}

const CALL: &str = "api_req_started";
const UNDONE: &str = "deleted_api_reqs";

#[test]
fn calls_count_once_through_several_restored_checkpoints() {
    let steps: [(&[_], _); 4] = [
        (&[(1, CALL, 1), (2, CALL, 10), (3, CALL, 100)], [1, 3, 111]),
        (&[(1, CALL, 1), (2, CALL, 10), (4, UNDONE, 100), (5, CALL, 5)], [1, 4, 116]),
        (&[(1, CALL, 1), (2, CALL, 10), (4, UNDONE, 100), (6, UNDONE, 5)], [1, 4, 116]),
        (&[(1, CALL, 1), (7, UNDONE, 115), (8, CALL, 1000)], [1, 5, 1116]),
    ];
    let sandbox = Sandbox::new();
    for (number, (records, expected)) in steps.into_iter().enumerate() {
        task(&sandbox, "in", "Chart", records);
        task(&sandbox, &format!("backups/{number}"), "Chart", records);
        store(&sandbox, expected);
        assert_eq!(figures(&sandbox, "backups"), expected);
    }
}

#[test]
fn the_total_of_a_batch_takes_the_place_of_its_sub_agents_figures() {
    let records = [(1, CALL, 1), (2, "subagent", 20), (3, "subagent_usage", 30), (4, CALL, 100)];
    let sandbox = Sandbox::new();
    task(&sandbox, "backup", "Chart", &records[..2]);
    task(&sandbox, "in", "Chart", &records[..2]);
    store(&sandbox, [1, 1, 21]);
    task(&sandbox, "in", "Chart", &records);
    store(&sandbox, [1, 2, 131]);
    assert_eq!(figures(&sandbox, "in backup"), [1, 2, 131]);
}

#[test]
fn a_stated_total_does_not_count_again_the_calls_that_its_files_have_lost() {
    for (case, file, list) in [
        ("cline-sdk/tools", "sessions/1772431200000_tools/1772431200000_tools.messages.json", "messages"),
        ("atif/steps", "trajectory.json", "steps"),
    ] {
        let (sandbox, case, file) = (Sandbox::new(), format!("fixtures/{case}"), format!("in/{file}"));
        let expected = figures(sandbox.copy(&case, "in").copy(&case, "backup"), "in");
        store(&sandbox, expected);
        let mut document: Value = serde_json::from_slice(&fs::read(sandbox.path(&file)).unwrap()).unwrap();
        document[list].as_array_mut().unwrap().truncate(3);
        store(sandbox.write(&file, document.to_string()), expected);
        assert_eq!(figures(&sandbox, "in backup"), expected);
    }
}

#[test]
fn a_task_whose_first_words_are_edited_keeps_its_calls_and_none_of_those_words() {
    let sandbox = Sandbox::new();
    task(&sandbox, "in", SECRET, &[(1, CALL, 1), (2, CALL, 10)]);
    store(&sandbox, [1, 2, 11]);
    task(&sandbox, "in", SECRET, &[(1, CALL, 1)]);
    store(&sandbox, [1, 2, 11]);
    for (prompt, records, expected) in [
        ("(removed)", &[(1, CALL, 1)][..], [1, 2, 11]),
        ("(removed)", &[(1, CALL, 1), (2, CALL, 10)], [1, 2, 11]),
        ("Chart", &[(1, CALL, 1), (3, CALL, 100)], [1, 3, 111]),
    ] {
        task(&sandbox, "in", prompt, records);
        store(&sandbox, expected);
        for store in STORES {
            assert_eq!(holds(&sandbox, store, &[SECRET]), None);
            assert_eq!(sandbox.convert(&[store])[0]["id"], sandbox.convert(&["in"])[0]["id"]);
        }
    }
}

/// A session of MCPHost that was edited and went on.
fn longer_chat() -> String {
    let mut file: Value = serde_json::from_str(&chat(1, "(removed)")).unwrap();
    file["updated_at"] = json!("2026-03-02T12:00:00Z");
    let more = [json!({"role": "user", "content": "On"}), json!({"role": "assistant", "content": "Done."})];
    file["messages"].as_array_mut().unwrap().extend(more);
    file.to_string()
}

#[test]
fn a_chat_that_was_edited_and_went_on_is_one_session() {
    let sandbox = Sandbox::new();
    store(sandbox.write("in/chat.json", chat(1, SECRET)), [1, 1, 0]);
    store(sandbox.write("in/chat.json", longer_chat()), [1, 2, 0]);
    assert_eq!(STORES.map(|store| holds(&sandbox, store, &[SECRET])), [None, None, None]);
    store(sandbox.write("in/chat.json", chat(3, "Another")), [2, 3, 0]);
}

#[test]
fn an_edit_does_not_bring_back_what_was_forgotten() {
    let sandbox = Sandbox::new();
    task(&sandbox, "in/cline", SECRET, &[(1, CALL, 1)]);
    sandbox.write("in/later.json", chat(9, "Stay"));
    sandbox.write("in/chat.json", chat(1, SECRET)).succeed("convert in -o a.db");
    sandbox.succeed("forget a.db --before 2026-03-05 --yes");
    task(&sandbox, "in/cline", "(removed)", &[(1, CALL, 1)]);
    sandbox.write("in/chat.json", longer_chat()).write("in/other.json", chat(1, "Another"));
    assert_eq!(figures(&sandbox, "in a.db"), [2, 2, 0]);
    sandbox.succeed("convert in -o a.db");
    assert_eq!(figures(&sandbox, "a.db"), [2, 2, 0]);
}

#[cfg(any(target_os = "linux", target_os = "macos"))]
#[test]
fn the_page_of_an_edited_session_takes_the_place_of_the_old_one() {
    let sandbox = Sandbox::new();
    let pages = |prompt: &str, day: u8| {
        task(&sandbox, "in/cline", prompt, &[(1, CALL, 1)]);
        sandbox.write("in/chat.json", chat(day, prompt)).succeed("convert in --to markdown -o pages/");
        crate::sandbox::files_below(&sandbox.path("pages")).len()
    };
    assert_eq!([pages(SECRET, 1), pages("(removed)", 1), pages("(removed)", 2)], [2, 2, 3]);
    assert_eq!(holds(&sandbox, "pages", &[SECRET]), None);
}

#[test]
fn a_sub_task_that_is_edited_or_loses_its_view_is_the_same_run() {
    let sandbox = Sandbox::new();
    store(sandbox.copy("fixtures/cline-classic/roo", "in"), [1, 6, 100]);
    let view = "in/0b7e6f52-1c1d-4a51-9a0e-000000000002/ui_messages.json";
    let edited = fs::read_to_string(sandbox.path(view)).unwrap().replace("the leak", "it");
    store(sandbox.write(view, edited), [1, 6, 100]);
    fs::remove_file(sandbox.path(view)).unwrap();
    store(&sandbox, [1, 6, 100]);
}
