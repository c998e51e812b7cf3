//! What the snapshots cannot show of classic Cline: identity, copies, default locations and requests.

use std::fs;

use serde_json::{Value, json};

use crate::sandbox::{Sandbox, repository};

const TASK: &str = "fixtures/cline-classic/closed-mid-reply/1776000000000";

fn ids(session: &Value) -> Vec<&Value> {
    [&session["id"]]
        .into_iter()
        .chain(session["spans"].as_array().unwrap().iter().map(|span| &span["id"]))
        .collect()
}

/// The role of each message of each request, with its first text.
fn requests(case: &str) -> Vec<Vec<String>> {
    let sandbox = Sandbox::new();
    sandbox.copy(format!("fixtures/cline-classic/{case}"), "case");
    let line = |message: &Value| {
        format!(
            "{}: {}",
            message["role"].as_str().unwrap(),
            message["content"][0]["text"].as_str().unwrap_or_default()
        )
    };
    let messages = |request: &Value| request["messages"].as_array().unwrap().iter().map(line).collect();
    sandbox.run(&["requests", "case"]).lines().iter().map(messages).collect()
}

#[test]
fn ids_survive_a_renamed_folder_and_a_renamed_view_is_the_same_task() {
    let sandbox = Sandbox::new();
    sandbox.copy(TASK, "a/1776000000000").copy(TASK, "b/ferry");
    fs::copy(repository(TASK).join("ui_messages.json"), sandbox.path("chat.json")).unwrap();
    let [a, b, loose] = ["a", "b", "chat.json"].map(|path| sandbox.convert(&[path]).remove(0));
    assert_eq!(ids(&a), ids(&b));
    assert_eq!((&loose["id"], &loose["summary"]["usage"]), (&a["id"], &a["summary"]["usage"]));
}

#[test]
fn two_tasks_of_one_millisecond_are_both_counted() {
    let sandbox = Sandbox::new();
    sandbox.copy(TASK, "ann/1776000000000").copy(TASK, "bob/1776000000000");
    let view = fs::read_to_string(repository(TASK).join("ui_messages.json")).unwrap();
    sandbox.write("bob/1776000000000/ui_messages.json", view.replace("Time the ferry", "Time the bus"));
    let calls: Vec<_> =
        sandbox.convert(&["."]).iter().map(|session| session["summary"]["llm_calls"].clone()).collect();
    assert_eq!(calls, [3, 3]);
}

#[test]
fn a_task_in_two_editors_is_read_once_even_if_one_copy_has_lost_its_view() {
    let sandbox = Sandbox::new();
    let task = |editor| format!("{editor}/User/globalStorage/saoudrizwan.claude-dev/tasks/1776000000000");
    sandbox.copy(TASK, &task("a/Code")).copy(TASK, &task("a/Cursor"));
    fs::remove_file(sandbox.path(&task("a/Code")).join("ui_messages.json")).unwrap();
    let sessions = sandbox.convert(&["a"]);
    assert_eq!((sessions.len(), &sessions[0]["summary"]["llm_calls"]), (1, &json!(3)));
}

#[test]
fn only_tasks_are_opened_in_a_host_s_folder_and_they_stay_whole_among_other_sessions() {
    let view = fs::read_to_string(repository(TASK).join("ui_messages.json")).unwrap();
    for (root, tasks) in [
        ("globalStorage/rooveterinaryinc.roo-cline", "tasks"),
        (".kilocode/cli", "global/tasks"),
        (".cline/data", "tasks.old"),
        (".cline/data", "sessions/moved"),
    ] {
        let sandbox = Sandbox::new();
        sandbox.copy(TASK, &format!("a/{root}/{tasks}/1776000000000"));
        sandbox.write(&format!("a/{root}/beside.json"), view.replace("Time the ferry", "Time the bus"));
        let sessions = sandbox.convert(&["a"]);
        assert_eq!(sessions.len(), 1, "{root}/{tasks}");
        assert!(!sessions[0].to_string().contains("missing-file"), "{root}/{tasks}");
    }
}

#[test]
fn a_subtask_without_its_parent_is_a_session_that_names_it() {
    let sandbox = Sandbox::new();
    sandbox.copy("fixtures/cline-classic/roo", "tasks");
    let session = sandbox.convert(&["tasks/0b7e6f52-1c1d-4a51-9a0e-000000000002"]).remove(0);
    assert_eq!(session["parent"]["harness_session_id"], "0b7e6f52-1c1d-4a51-9a0e-000000000001");
    assert_eq!(
        (&session["parent"]["relation"], &session["summary"]["prompts"]),
        (&json!("subagent"), &json!(0))
    );
}

#[test]
fn requests_leave_out_and_replace_what_was_compacted_by_then() {
    let requests = requests("compaction");
    assert_eq!(requests.iter().map(Vec::len).collect::<Vec<_>>(), [1, 4, 7, 7, 10, 4]);
    assert_eq!(requests[2][1], "assistant: Next.");
    assert_eq!(requests[3][1], "assistant: [NOTE] Some history was removed.");
    assert_eq!(requests[3][2..4], ["tool: result missing", "user: [read_file for 'b'] Result:\nlog b"]);
    assert_eq!(requests[4][0], "user: <task>\nRead the logs\n</task>");
    assert_eq!(requests[5][0], "user: [Continue assisting the user!]");
}

#[test]
fn roo_codes_requests_start_at_the_last_summary() {
    let requests = requests("roo");
    assert_eq!(requests[requests.len() - 2], ["user: The seal leaks."]);
}
