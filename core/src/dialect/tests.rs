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
    check::<responses::Message>();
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

/// The spans of `messages` as JSON, without the turns. They must give no finding.
fn spans_of<M: Message + DeserializeOwned>(messages: Value) -> Vec<Value> {
    let session = session_of(|session| {
        for message in read::<Vec<M>>(&messages) {
            session.message(&message);
        }
    });
    assert!(session.findings.is_empty(), "{:?}", session.findings);
    let mut spans = Vec::new();
    for span in session.spans.iter().filter(|span| !matches!(span.kind, SpanKind::Agent(_))) {
        let mut value = serde_json::to_value(span).unwrap();
        value["native"] = match &span.native {
            Some(native) => native.as_text().parse().unwrap(),
            None => Value::Null,
        };
        spans.push(value);
    }
    spans
}

#[test]
fn anthropic_s_parts_keep_their_other_members() {
    let spans = spans_of::<anthropic::Message>(json!([
        {"role": "user", "id": "u", "content": [
            {"type": "document", "title": "T", "source": {"type": "url", "url": "a.pdf", "pages": 2}}]},
        {"role": "assistant", "stop_reason": "pause_turn", "content": [
            {"type": "text", "text": "A", "citations": null},
            {"type": "text", "text": "B", "citations": [{"url": "b"}]},
            {"type": "tool_use", "id": "a", "name": "f", "input": {}, "signature": "s", "caller": 1}]},
        {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "a", "content": [
            {"type": "text", "text": "C", "citations": [3]}]}]},
    ]));
    assert_eq!(spans[0]["native"], json!({"id": "u", "content[0].title": "T", "content[0].source.pages": 2}));
    assert_eq!(
        spans[1]["native"],
        json!({"content[1].citations": [{"url": "b"}], "stop_reason": "pause_turn"})
    );
    assert_eq!(spans[2]["native"], json!({"caller": 1, "signature": "s", "content[0].citations": [3]}));
}

#[test]
fn gemini_s_parts_keep_their_other_members() {
    let spans = spans_of::<gemini::Message>(json!([
        {"role": "model", "parts": [
            {"inlineData": {"mimeType": "image/png", "data": "AAAA", "displayName": "d"}, "thoughtSignature": "s"},
            {"functionCall": {"name": "f"}, "text": "beside"}, {"functionCall": {"name": "g"}}]},
        {"parts": [
            {"functionResponse": {"name": "f", "willContinue": false,
                                  "response": {"output": "out", "exitCode": 3, "stderr": "err"}}},
            {"functionResponse": {"name": "g", "response": {"output": "half", "error": "No"},
                                  "parts": [{"text": "more", "mood": 1}]}}]},
    ]));
    assert_eq!(
        spans[0]["native"],
        json!({"parts[0].inlineData.displayName": "d", "parts[0].thoughtSignature": "s"})
    );
    assert_eq!(spans[1]["content"], json!([{"type": "text", "text": "out"}]));
    assert_eq!(
        spans[1]["native"],
        json!({"text": "beside", "exitCode": 3, "stderr": "err", "functionResponse.willContinue": false})
    );
    assert_eq!(spans[2]["native"], json!({"output": "half", "parts[0].mood": 1}));
}

#[test]
fn openai_s_custom_and_older_calls_are_tools() {
    let chat = json!([
        {"role": "assistant", "function_call": {"name": "f", "arguments": "{}"}},
        {"role": "function", "name": "f", "content": "done"},
        {"role": "assistant", "tool_calls": [
            {"id": "c", "type": "custom", "custom": {"name": "patch", "input": "free text"}}]},
        {"role": "tool", "tool_call_id": "c", "content": "patched"},
    ]);
    assert_eq!(serde_json::to_value(read::<Vec<openai::Message>>(&chat)).unwrap(), chat);
    let [_, older, _, custom] = &spans_of::<openai::Message>(chat)[..] else { panic!() };
    assert!(older["name"] == "f" && older["content"][0]["text"] == "done", "{older}");
    assert!(custom["name"] == "patch" && custom["input"].to_string().contains("free text"), "{custom}");
}

#[test]
fn openai_s_parts_and_usage_keep_their_other_members() {
    let spans = spans_of::<openai::Message>(json!([
        {"role": "user", "name": "ann", "content": [
            {"type": "image_url", "image_url": {"url": "a.png", "detail": "low"}},
            {"type": "file", "file": {"filename": "a.pdf", "file_id": "f"}}]},
        {"role": "assistant", "reasoning_content": "One", "reasoning": "Two",
         "usage": {"prompt_tokens": 9, "prompt_tokens_details": {"audio_tokens": 4}}},
    ]));
    assert_eq!(
        spans[0]["native"],
        json!({"name": "ann", "content[0].image_url.detail": "low", "content[1].file.file_id": "f"})
    );
    assert_eq!(spans[1]["native"], json!({"reasoning": "Two", "prompt_tokens_details.audio_tokens": 4}));
}

#[test]
fn a_response_keeps_annotations_and_the_results_in_its_calls() {
    let spans = spans_of::<responses::Response>(json!([
        {"status": "incomplete", "incomplete_details": {"reason": "max_output_tokens"}, "output": [
            {"type": "reasoning", "content": [{"type": "encrypted_content", "encrypted_content": "gAAAA"}]},
            {"type": "message", "role": "assistant", "content": [
                {"type": "output_text", "text": "Hi", "annotations": [{"url": "a"}]}]},
            {"type": "mcp_call", "name": "ask", "arguments": "{}", "output": "42", "error": null},
            {"type": "mcp_call", "name": "ask", "arguments": "{}", "error": "No"}]},
    ]));
    let [reply, answered, failed] = &spans[..] else { panic!("{spans:?}") };
    assert!(reply["content"][0]["type"] == "unknown" && reply["stop_reason"] == "max_tokens", "{reply}");
    assert_eq!(reply["native"]["content[0].annotations"], json!([{"url": "a"}]));
    assert!(answered["outcome"] == "ok" && answered["content"][0]["text"] == "42", "{answered}");
    assert_eq!(failed["outcome"], "error");
    assert_eq!(failed["native"], json!({"error": "No", "type": "mcp_call"}));
}

#[test]
fn a_responses_message_may_lack_its_type_or_have_an_object_as_output() {
    let chat = json!([
        {"role": "user", "content": "Look", "name": "ann"},
        {"type": "computer_call", "call_id": "a", "action": {"type": "screenshot"}},
        {"type": "computer_call_output", "call_id": "a",
         "output": {"type": "computer_screenshot", "image_url": "data:image/png;base64,AAAA", "file_id": "f"}},
    ]);
    assert_eq!(serde_json::to_value(read::<Vec<responses::Message>>(&chat)).unwrap(), chat);
    let [prompt, _, tool] = &spans_of::<responses::Message>(chat)[..] else { panic!() };
    assert!(prompt["content"][0]["text"] == "Look" && prompt["native"]["name"] == "ann", "{prompt}");
    assert_eq!(tool["content"][0]["type"], "image");
    assert_eq!(tool["native"], json!({"output[0].file_id": "f"}));
    assert!(RawJson::of(&json!({"content": "Look"})).parse::<responses::Message>().is_none());
}
