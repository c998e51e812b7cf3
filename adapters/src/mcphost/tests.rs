//! The store's promises: nothing is lost by reading and writing, or by writing from many threads.

use std::fs;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};
use sessum_core::model::{Block, Timestamp};
use sessum_core::request;

use super::{Error, Manager, Message, Metadata, Session, ToolCall};

fn load(text: &str) -> Result<Session, Error> {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, text).unwrap();
    Session::load(&file)
}

fn saying(words: &str) -> request::Message {
    request::Message::user(vec![Block::text(words)])
}

#[test]
fn a_file_is_laid_out_as_mcphost_does_it() {
    let mut session = Session::new();
    session.set_times(None, None);
    session.messages.push(Message::new("user", "a < b, [\"c\"]"));
    let expected = r#"{
  "version": "1.0",
  "created_at": "0001-01-01T00:00:00Z",
  "updated_at": "0001-01-01T00:00:00Z",
  "metadata": {
    "mcphost_version": "",
    "provider": "",
    "model": ""
  },
  "messages": [
    {
      "id": "",
      "role": "user",
      "content": "a \u003c b, [\"c\"]",
      "timestamp": "0001-01-01T00:00:00Z"
    }
  ]
}"#;
    assert_eq!(session.to_json(), expected);
    assert!(Session::new().to_json().ends_with("\"messages\": []\n}"));
}

#[test]
fn what_mcphost_refuses_is_refused_with_the_cause() {
    let cases = [
        (r#"{"messages": [{}, {"content": 1}]}"#, "message 2: member `content`"),
        (r#"{"created_at": "yesterday"}"#, "`created_at` is not a time"),
        (r#"{"messages": [{"role": "us"#, "the file is cut short"),
        ("[]", "expected"),
    ];
    for (text, cause) in cases {
        assert!(load(text).unwrap_err().to_string().contains(cause), "{}", load(text).unwrap_err());
    }
    assert_eq!(load("{}").unwrap().to_json(), "{}");
}

#[test]
fn adding_fills_in_only_what_is_missing() {
    let mut session = Session::new();
    let given = Message::new("user", "a").stamped("mine", Timestamp::parse("2026-03-01T10:00:00Z"));
    session.add_message(given.clone());
    session.add_message(Message::new("user", "b"));
    assert_eq!(session.messages[0], given);
    let added = &session.messages[1];
    assert_eq!((added.id().len(), added.rest.parse("timestamp")), (20, Some(session.updated_at.clone())));
}

#[test]
fn roles_arguments_and_failures_survive_the_neutral_form() {
    let mut reply = Message::new("assistant", "");
    reply.tool_calls =
        ["", "{\"half", "{\"a\":1}"].map(|arguments| ToolCall::new("c", "s__t", arguments)).into();
    let mut failure = Message::new("tool", r#"{"content":[],"isError":true}"#);
    failure.tool_call_id = Some("c".to_owned());
    assert_eq!(request::Message::from(&failure).is_error, Some(true));
    for message in [Message::new("system", "s"), Message::new("user", "u"), reply, failure] {
        assert_eq!(Message::from(&request::Message::from(&message)), message);
    }
    let failed = request::Message::tool(None, None, vec![Block::text("no")], true);
    assert_eq!(Message::from(&failed).content, "Tool execution error: no");
}

#[test]
fn the_manager_saves_each_change_and_keeps_one_that_it_could_not_save() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("later/chat.json");
    let manager = Manager::new(Some(path.clone()));
    assert!(matches!(manager.add_message(&saying("a")), Err(Error::Save(..))));
    fs::create_dir(folder.path().join("later")).unwrap();
    manager.set_metadata(Metadata::new("p", "m")).unwrap();
    assert_eq!((Session::load(&path).unwrap(), manager.messages().len()), (manager.session(), 1));
    manager.replace_all_messages(&[saying("b"), saying("c")]).unwrap();
    assert_eq!(Session::load(&path).unwrap().messages[0].content, "b");
    assert_eq!(manager.messages()[1].content, saying("c").content);

    let unsaved = Manager::new(None);
    unsaved.add_message(&saying("a")).unwrap();
    assert!(matches!(unsaved.save(), Err(Error::NoPath)));
}

/// An object in which each of `known` is absent, null or given, among members that are unknown.
fn object(known: Vec<(&'static str, BoxedStrategy<Value>)>) -> BoxedStrategy<Value> {
    let optional = |(name, value): (&'static str, BoxedStrategy<Value>)| {
        prop::option::weighted(0.8, prop_oneof![1 => Just(Value::Null), 5 => value])
            .prop_map(move |value| Some((name, value?)))
    };
    let members: Vec<_> =
        known.into_iter().chain([("x-new", anything()), ("", anything())]).map(optional).collect();
    members.prop_shuffle().prop_map(|members| members.into_iter().flatten().collect()).boxed()
}

fn text() -> BoxedStrategy<Value> {
    "[a-z<&\"\\\\\\n\\x00{,:é😀\u{2028}]{0,12}".prop_map(Value::from).boxed()
}

fn anything() -> BoxedStrategy<Value> {
    let nested = (text(), any::<f64>(), any::<u64>())
        .prop_map(|(text, real, whole)| json!({"a": [text, real, whole, {}, []]}));
    prop_oneof![text(), nested].boxed()
}

fn any_file() -> BoxedStrategy<Value> {
    let times = ["0001-01-01T00:00:00Z", "2026-03-01T10:00:00.120+05:30", "2026-03-01T10:00:00.123456789Z"];
    let time = || prop::sample::select(times.to_vec()).prop_map(Value::from).boxed();
    let list = |element| prop::collection::vec(element, 0..3).prop_map(Value::from).boxed();
    let call = object(vec![("id", text()), ("name", text()), ("arguments", anything())]);
    let message = object(vec![
        ("id", text()),
        ("role", text()),
        ("content", text()),
        ("timestamp", time()),
        ("tool_calls", list(call)),
        ("tool_call_id", text()),
    ]);
    let metadata = object(vec![("mcphost_version", text()), ("provider", text()), ("model", text())]);
    object(vec![
        ("version", text()),
        ("created_at", time()),
        ("updated_at", time()),
        ("metadata", metadata),
        ("messages", list(message)),
    ])
}

fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn reading_and_then_writing_is_the_identity(file in any_file()) {
        let written: Value = serde_json::from_str(&load(&file.to_string()).unwrap().to_json()).unwrap();
        prop_assert_eq!(written.to_string(), file.to_string());
    }
}

proptest! {
    #![proptest_config(seeded(8))]

    #[test]
    fn concurrent_writers_lose_no_message(writers in prop::collection::vec(prop::collection::vec(1..4_usize, 1..5), 2..6)) {
        let folder = tempfile::tempdir().unwrap();
        let path = &folder.path().join("chat.json");
        let manager = &Manager::new(Some(path.clone()));
        let said = |writer: usize, batches: &[usize]| -> Vec<Vec<String>> {
            batches.iter().enumerate().map(|(batch, &size)| (0..size).map(|n| format!("{writer}.{batch}.{n}")).collect()).collect()
        };
        std::thread::scope(|threads| {
            for (writer, batches) in writers.iter().enumerate() {
                threads.spawn(move || {
                    for batch in said(writer, batches) {
                        manager.add_messages(&batch.iter().map(|words| saying(words)).collect::<Vec<_>>()).unwrap();
                        // Whatever the others do, the file is whole and has what was added.
                        let saved = Session::load(path).unwrap().messages;
                        assert!(saved.windows(batch.len()).any(|run| run.iter().map(|message| message.content.to_string()).eq(batch.clone())));
                    }
                });
            }
        });
        let saved: Vec<_> = Session::load(path).unwrap().messages.into_iter().map(|message| message.content.to_string()).collect();
        for (writer, batches) in writers.iter().enumerate() {
            let own: Vec<_> = saved.iter().filter(|words| words.starts_with(&format!("{writer}."))).cloned().collect();
            prop_assert_eq!(own, said(writer, batches).concat());
        }
        prop_assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
    }
}
