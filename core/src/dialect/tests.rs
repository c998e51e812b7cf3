use std::fmt::Debug;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::*;
use crate::builder::{Conventions, SessionBuilder, SessionName};
use crate::detail::Detail;
use crate::files::Files;
use crate::json::RawJson;
use crate::model::{Block, Media, Session, SessionId, SpanKind, Timestamp, Usage};

fn read<T: DeserializeOwned>(value: &Value) -> T {
    RawJson::of(value).parse().unwrap()
}

fn session_of(report: impl FnOnce(&mut SessionBuilder<'_>)) -> Session {
    const CONVENTIONS: Conventions = Conventions::new().context_tags(&["env"]).refusals(&["Declined"]);
    let files = Files::in_memory([("chat", "")]);
    let mut session = SessionBuilder::new(&files, Detail::Content);
    session.set_conventions(&CONVENTIONS);
    report(&mut session);
    session.finish(SessionName { id: SessionId(1), harness: "test", harness_session_id: "chat" }).session
}

/// One line for each span but the turns.
fn outline(session: &Session) -> Vec<String> {
    let mut lines = Vec::new();
    for span in &session.spans {
        let head = match &span.kind {
            SpanKind::Agent(_) => "turn".to_owned(),
            SpanKind::Prompt(prompt) => prompt.origin.to_string(),
            SpanKind::Llm(_) => "llm".to_owned(),
            SpanKind::Tool(tool) => {
                format!("{} {} {}", tool.category, tool.command.clone().unwrap(), tool.outcome)
            }
            SpanKind::Event(event) => event.name.to_string(),
        };
        lines.push(format!("{head}: {}", span.text()).trim_end().to_owned());
    }
    lines
}

fn outline_of<M: Message + DeserializeOwned>(messages: &Value) -> Vec<String> {
    outline(&session_of(|session| {
        let mut call = None;
        for message in read::<Vec<M>>(messages) {
            call = session.message_continuing(call, &message).call();
        }
    }))
}

fn anthropic_chat() -> Value {
    json!([
        {"role": "user", "content": "<env>linux</env> List it"},
        {"id": "msg_1", "type": "message", "role": "assistant", "model": "m", "stop_reason": "tool_use", "mood": 1,
         "usage": {"input_tokens": 3, "output_tokens": 4, "speed": "fast",
                   "cache_creation": {"ephemeral_1h_input_tokens": 0, "ephemeral_5m_input_tokens": 0}},
         "content": [{"type": "text", "text": "Yes", "citations": []},
                     {"type": "tool_use", "id": "a", "name": "Bash", "input": {"command": "ls"}}]},
        {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "a", "is_error": true, "content": "Declined"}]},
    ])
}

fn openai_chat() -> Value {
    json!([
        {"role": "user", "content": [{"type": "text", "text": "<env>linux</env> List it"}], "name": "ann"},
        {"role": "assistant", "content": "Yes", "reasoning_content": "Hm", "tool_calls": [
            {"id": "a", "type": "function", "index": 0, "function": {"name": "bash", "arguments": "{\"command\": \"ls\"}"}}]},
        {"role": "tool", "tool_call_id": "a", "content": "Declined"},
    ])
}

fn responses_chat() -> Value {
    json!([
        {"type": "message", "role": "user", "content": [{"type": "input_text", "text": "<env>linux</env> List it"}]},
        {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "gAAAA"},
        {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "Yes"}]},
        {"type": "function_call", "call_id": "a", "name": "shell", "arguments": "{\"command\": \"ls\"}"},
        {"type": "function_call_output", "call_id": "a", "output": "Declined"},
    ])
}

fn gemini_chat() -> Value {
    json!([
        {"role": "user", "parts": [{"text": "<env>linux</env> List it"}]},
        {"role": "model", "parts": [{"text": "Yes"}, {"functionCall": {"name": "shell", "args": {"command": "ls"}}}]},
        {"role": "user", "parts": [{"functionResponse": {"name": "shell", "response": {"error": "Declined"}}}]},
    ])
}

#[test]
fn every_dialect_gives_the_same_spans() {
    let expected = ["turn:", "person: List it", "llm: Yes", "shell ls refused: Declined"];
    assert_eq!(outline_of::<anthropic::Message>(&anthropic_chat()), expected);
    assert_eq!(outline_of::<openai::Message>(&openai_chat()), expected);
    assert_eq!(outline_of::<responses::Item>(&responses_chat()), expected);
    assert_eq!(outline_of::<gemini::Message>(&gemini_chat()), expected);
}

#[test]
fn what_was_read_is_written_again() {
    fn again<T: Serialize + DeserializeOwned>(value: &Value) {
        assert_eq!(&serde_json::to_value(read::<T>(value)).unwrap(), value);
    }
    again::<Vec<anthropic::Message>>(&anthropic_chat());
    again::<Vec<openai::Message>>(&openai_chat());
    again::<Vec<responses::Item>>(&responses_chat());
    again::<Vec<gemini::Message>>(&gemini_chat());
    again::<responses::Response>(
        &json!({"id": "r", "output": responses_chat(), "usage": {"total_tokens": 1}}),
    );
}

#[test]
fn what_is_made_of_neutral_blocks_says_the_same() {
    fn check<M: Message + FromNeutral + Serialize + DeserializeOwned>() {
        let picture = Block::image(Media::from_base64(Some("image/png".into()), "AAAA".into()));
        let prompt = Neutral::new(Role::User, [Block::text("See \"this\""), picture]);
        let mut reply = Neutral::new(Role::Assistant, [Block::thinking("Hm", None), Block::text("Yes")]);
        reply.calls.push(ToolCall::new(
            Some("a".into()),
            "bash",
            Some(RawJson::of(&json!({"command": "ls"}))),
        ));
        let mut answer = Neutral::new(Role::User, []);
        answer.results.push(ToolResult::new("a", [Block::text("a.txt")]));
        let messages = [prompt, reply, answer];

        let written: Vec<M> = messages.iter().flat_map(|it| M::from_neutral(it).unwrap()).collect();
        let spans = |messages: Vec<Neutral>| {
            let session = session_of(|session| {
                let mut call = None;
                for message in &messages {
                    call = session.message_continuing(call, message).call();
                }
            });
            session.spans
        };
        let back: Vec<M> = read(&serde_json::to_value(written).unwrap());
        assert_eq!(spans(back.iter().map(M::to_neutral).collect()), spans(messages.to_vec()));
    }
    check::<anthropic::Message>();
    check::<openai::Message>();
    check::<responses::Item>();
    check::<gemini::Message>();
}

#[test]
fn each_usage_counts_every_token_once() {
    fn check<U: Tokens + From<Usage> + Serialize + DeserializeOwned + Debug>(
        written: Value,
        expected: Usage,
    ) {
        assert_eq!(read::<U>(&written).usage(), Some(expected));
        assert_eq!(read::<U>(&serde_json::to_value(U::from(expected)).unwrap()).usage(), Some(expected));
    }
    let usage = Usage { reasoning: Some(5), ..Usage::new(Some(10), Some(60), Some(30), Some(20)) };
    check::<anthropic::Usage>(
        json!({"input_tokens": 10, "cache_read_input_tokens": 60, "cache_creation_input_tokens": 30, "output_tokens": 20,
               "cache_creation": {"ephemeral_1h_input_tokens": 7}, "output_tokens_details": {"thinking_tokens": 5}}),
        Usage { cache_write_1h: Some(7), ..usage },
    );
    check::<openai::Usage>(
        json!({"prompt_tokens": 100, "prompt_tokens_details": {"cached_tokens": 60}, "cache_read_input_tokens": 60,
               "cache_creation_input_tokens": 30, "completion_tokens": 20,
               "completion_tokens_details": {"reasoning_tokens": 5}}),
        usage,
    );
    let usage = Usage { fresh_input: Some(40), cache_write: None, ..usage };
    check::<responses::Usage>(
        json!({"input_tokens": 100, "input_tokens_details": {"cached_tokens": 60}, "output_tokens": 20,
               "output_tokens_details": {"reasoning_tokens": 5}}),
        usage,
    );
    for candidates in [15, 20] {
        check::<gemini::Usage>(
            json!({"promptTokenCount": 90, "toolUsePromptTokenCount": 10, "cachedContentTokenCount": 60,
                   "candidatesTokenCount": candidates, "thoughtsTokenCount": 5, "totalTokenCount": 120}),
            usage,
        );
    }
}

#[test]
fn a_record_adds_to_what_its_message_states() {
    let chat: Vec<anthropic::Message> = read(&anthropic_chat());
    let time = |seconds: u8| Timestamp::parse(&format!("2026-01-01T00:00:0{seconds}Z"));
    let session = session_of(|session| {
        let reply = session.message(&chat[1]).at(time(2)).started_at(time(1)).provider(Some("p"));
        let tools = reply.recorded_cost(read::<crate::model::Usd>(&json!(0.5))).tool_calls().to_vec();
        let answer = session
            .message(&chat[2])
            .at(time(3))
            .model(Some("ignored"))
            .outcome(crate::model::Outcome::Error);
        assert!(answer.results() == tools && answer.prompt().is_none());
    });
    let [_, reply, tool] = &session.spans[..] else { panic!("{:?}", outline(&session)) };
    let SpanKind::Llm(call) = &reply.kind else { panic!() };
    assert_eq!((reply.started_at, reply.ended_at, tool.ended_at), (time(1), time(2), time(3)));
    assert_eq!(
        [&call.model, &call.provider, &call.response_id, &call.speed].map(|it| it.as_deref().unwrap()),
        ["m", "p", "msg_1", "fast"]
    );
    assert_eq!((call.usage.unwrap().total(), call.recorded_cost_usd.is_some()), (7, true));
    assert_eq!(*reply.native.as_ref().unwrap().as_text(), r#"{"mood":1,"speed":"fast"}"#);
    assert_eq!(outline(&session)[2], "shell ls error: Declined");
}

#[test]
fn only_the_user_s_own_words_open_a_turn() {
    let mut chat = anthropic_chat();
    chat[2]["content"].as_array_mut().unwrap().push(json!({"type": "text", "text": "Wait"}));
    let more = [
        json!({"role": "user", "content": "<env>mac</env>"}),
        json!({"role": "system", "content": "Be brief"}),
    ];
    chat.as_array_mut().unwrap().extend(more);
    assert_eq!(
        outline_of::<anthropic::Message>(&chat)[4..],
        ["person: Wait", "harness:", "harness: Be brief"]
    );
}

#[test]
fn what_is_not_known_is_kept_and_counted() {
    let reply = json!({"role": "assistant", "content": [{"type": "hologram"}, {"type": "redacted_thinking"}],
                       "usage": {"tokens_in": 5}});
    let session = session_of(|session| {
        session.message(&read::<anthropic::Message>(&reply));
        session.message(&read::<openai::Message>(&json!({"role": "critic", "content": "No"})));
    });
    assert!(matches!(session.spans[1].content(), [Block::Unknown(_), Block::Unknown(_)]));
    let findings: Vec<_> = session.findings.iter().map(|finding| finding.message.as_str()).collect();
    assert_eq!(findings.len(), 3, "{findings:?}");
    for word in ["`hologram`", "token counts", "`message/critic`"] {
        assert!(findings.iter().any(|finding| finding.contains(word)), "{word}: {findings:?}");
    }
    assert!(session.native.unwrap().as_text().as_str().contains(r#"{"role":"critic","content":"No"}"#));
}
