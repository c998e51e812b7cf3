//! What Claude Code's records leave open: which calls share a relay's id, and what left the queue.

use serde_json::{Value, json};

use crate::claude::{file, id, outline, user};
use crate::sandbox::Sandbox;

fn result() -> Value {
    user(json!([{"type": "tool_result", "tool_use_id": "kiln", "content": "Hot."}]))
}

/// It is billed `tokens` of both input and output.
fn reply(id: &str, tokens: u64, stop_reason: Option<&str>) -> Value {
    json!({"type": "assistant", "message": {"role": "assistant", "id": id, "stop_reason": stop_reason,
        "content": [{"type": "text", "text": "Fired."}], "usage": {"input_tokens": tokens, "output_tokens": tokens}}})
}

fn queue(operation: &str, content: Option<&str>) -> Value {
    json!({"type": "queue-operation", "operation": operation, "content": content})
}

fn convert(sessions: &[&[Value]]) -> Vec<Value> {
    let sandbox = Sandbox::new();
    for (session, records) in sessions.iter().enumerate() {
        let (mut text, mut parent) = (String::new(), None);
        for (place, mut record) in records.iter().cloned().enumerate() {
            record["sessionId"] = id(session).into();
            record["timestamp"] = format!("2026-03-01T12:{session:02}:{place:02}Z").into();
            if record["type"] != "queue-operation" {
                let uuid = format!("{session}-{place}");
                record["parentUuid"] = parent.replace(uuid.clone()).into();
                (record["uuid"], record["version"]) = (uuid.into(), "2.1.40".into());
            }
            text += &format!("{record}\n");
        }
        sandbox.write(&file(session), text);
    }
    sandbox.convert(&["projects"])
}

fn typed(records: &[Value]) -> Vec<Value> {
    let sessions = convert(&[records]);
    let spans = sessions[0]["spans"].as_array().unwrap().iter();
    spans.filter(|span| span["origin"] == "person").map(|span| span["content"][0]["text"].clone()).collect()
}

#[test]
fn sessions_of_one_call_are_no_forks_for_sharing_a_placeholder_id() {
    let session = |tokens| [user("Fire it"), reply("gateway-abcdefgh-2024", tokens, Some("end_turn"))];
    assert_eq!(outline(&convert(&[&session(5), &session(7)])), "5 | 7");
}

#[test]
fn other_input_after_a_result_is_another_call_unless_the_reply_ends_with_it() {
    for (stop_reason, calls) in [(None, "5 7"), (Some("tool_use"), "7")] {
        let id = "gateway-9f3c71e08b5d42a6";
        let records = [user("Fire it"), reply(id, 5, None), result(), reply(id, 7, stop_reason)];
        assert_eq!(outline(&convert(&[&records])), calls);
    }
}

#[test]
fn a_remove_does_not_mean_what_is_sent_later_as_a_turn() {
    let records = [
        user("Fire it"),
        reply("msg_1", 1, None),
        queue("enqueue", Some("<task-notification>Cooled.</task-notification>")),
        queue("enqueue", Some("Then glaze")),
        queue("remove", None),
        reply("msg_2", 2, None),
        queue("dequeue", None),
        user("Then glaze"),
        reply("msg_3", 3, None),
    ];
    assert_eq!(typed(&records), ["Fire it", "Then glaze"]);
}

#[test]
fn taking_back_the_queue_takes_all_that_was_typed() {
    let records = [
        user("Fire it"),
        reply("msg_1", 1, None),
        queue("enqueue", Some("Red")),
        queue("enqueue", Some("Green")),
        queue("popAll", None),
        queue("enqueue", Some("Blue")),
        queue("remove", None),
        reply("msg_2", 2, None),
    ];
    assert_eq!(typed(&records), ["Fire it", "Blue"]);
}
