//! Invented sessions of Claude Code: lists of numbered turns, or of steps.

use serde_json::{Value, json};

pub(crate) fn id(session: usize) -> String {
    format!("{session:08}-0000-4000-8000-000000000000")
}

pub(crate) fn file(session: usize) -> String {
    format!("projects/-w/{}.jsonl", id(session))
}

/// Turn `n` is one call, `n` seconds after noon, which is billed `n` output tokens.
pub(crate) fn transcript(session: usize, turns: &[u64], agent: Option<&str>) -> String {
    saying(session, turns, agent, |turn| format!("=Step \"{turn}\",\n'go"))
}

/// As [`transcript`], with these prompts.
pub(crate) fn saying(
    session: usize,
    turns: &[u64],
    agent: Option<&str>,
    prompt: impl Fn(u64) -> String,
) -> String {
    let (mut text, mut parent) = (String::new(), None);
    for turn in turns {
        let usage = json!({"input_tokens": 3, "output_tokens": turn});
        let said = [
            json!({"role": "user", "content": prompt(*turn)}),
            json!({"role": "assistant", "id": format!("msg_{turn}"), "model": "claude-sonnet-4-5", "usage": usage,
                "content": [{"type": "text", "text": "'-Done."}]}),
        ];
        for message in said {
            let uuid = format!("{turn}-{}", message["role"].as_str().unwrap());
            let line = json!({
                "parentUuid": parent.replace(uuid.clone()), "isSidechain": agent.is_some(), "agentId": agent,
                "sessionId": id(session), "type": message["role"], "message": message, "uuid": uuid,
                "timestamp": format!("2026-03-01T12:{:02}:{:02}Z", turn / 60, turn % 60),
            });
            text += &format!("{line}\n");
        }
    }
    text
}

/// The calls of the sessions that `convert` printed: each by its number, with `~` if it is abandoned, `*` if it is
/// inherited, and its owner where it has one of its own.
pub(crate) fn outline(sessions: &[Value]) -> String {
    let call = |span: &Value| {
        let mark = |name, mark| if span[name] == true { mark } else { "" };
        let owner = span["auth_subject"].as_str().unwrap_or_default();
        format!("{}{}{}{owner}", span["usage"]["output"], mark("abandoned", "~"), mark("inherited", "*"))
    };
    let session = |session: &Value| {
        let calls = session["spans"].as_array().unwrap().iter().filter(|span| span["kind"] == "llm");
        let owner = session["auth_subject"].as_str().map(|name| format!("{name}: ")).unwrap_or_default();
        owner + &calls.map(call).collect::<Vec<_>>().join(" ")
    };
    let mut sessions = sessions.to_vec();
    sessions.sort_by_key(|session| session["harness_session_id"].to_string());
    sessions.iter().map(session).collect::<Vec<_>>().join(" | ")
}

/// A record without its ids and its time.
pub(crate) fn user(content: impl Into<Value>) -> Value {
    json!({"type": "user", "message": {"role": "user", "content": content.into()}})
}

pub(crate) enum Step<'a> {
    Prompt(&'a str),
    Reply(&'a str),
    Tool(Value, &'a str),
}

/// A Claude Code session with one step a day from 1 March 2026. Sessions with the same `family` share their first steps.
pub(crate) fn conversation(id: &str, family: &str, steps: &[Step<'_>]) -> String {
    let (mut lines, mut parent) = (String::new(), None);
    for (day, step) in (1..).zip(steps) {
        let call = format!("toolu_{family}{day}");
        let messages = match step {
            Step::Prompt(text) => vec![("user", json!(text))],
            Step::Reply(text) => vec![(
                "assistant",
                json!([{"type": "thinking", "thinking": "musing"}, {"type": "text", "text": text}]),
            )],
            Step::Tool(input, output) => vec![
                ("assistant", json!([{"type": "tool_use", "id": call, "name": "Bash", "input": input}])),
                ("user", json!([{"type": "tool_result", "tool_use_id": call, "content": output}])),
            ],
        };
        for (role, content) in messages {
            let uuid = format!("{family}-{day}-{role}");
            let line = json!({
                "parentUuid": parent.replace(uuid.clone()), "isSidechain": false, "sessionId": id, "type": role,
                "message": {"id": format!("msg_{uuid}"), "role": role, "content": content},
                "uuid": uuid, "cwd": format!("/work/{family}"), "timestamp": format!("2026-03-{day:02}T12:00:00Z"),
            });
            lines += &format!("{line}\n");
        }
    }
    lines
}
