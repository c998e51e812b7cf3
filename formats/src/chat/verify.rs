//! The order of messages that trainers insist on.

use super::conversation::{Conversation, Message, Role};
use crate::dialogue;

pub(super) fn faults(line: &str) -> Vec<String> {
    let Ok(Conversation { mut messages, .. }) = serde_json::from_str(line) else {
        return vec!["/messages: a value is out of range".to_owned()];
    };
    let mut faults = Vec::new();
    for (place, message) in messages.iter().enumerate().skip(1) {
        if message.role == Role::System {
            faults.push(format!("/messages/{place}/role: only the first message can be system"));
        }
    }
    if let Some(place) = messages.iter().position(|message| message.role != Role::System)
        && messages[place].role != Role::User
    {
        faults.push(format!("/messages/{place}/role: no user message comes before it"));
    }
    if messages.pop_if(|last| last.role == Role::Assistant).is_none() {
        faults.push("/messages: the last one is not the assistant's".to_owned());
    }
    faults.extend(dialogue::unpaired(&messages.iter().map(ids).collect::<Vec<_>>()));
    faults
}

fn ids(message: &Message) -> (Vec<&str>, Option<&str>) {
    let calls = message.tool_calls.iter().map(|call| call.id.as_str()).collect();
    if message.role == Role::Tool {
        (calls, Some(message.tool_call_id.as_deref().unwrap_or_default()))
    } else {
        (calls, None)
    }
}
