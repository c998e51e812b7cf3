//! The parser and writer against `serde_json` on valid input, and against their contract on damaged input.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde::Deserialize;
use serde_json::{Value, json};

use super::leftovers::{HoldsMembers, with_leftovers};
use super::salvage::{self, Fault, FaultKind};
use super::{Leftovers, Lookups, Members, RawJson, Record, Records, TextOr, write_compact, write_indented};
use crate::buffer::Slice;
use crate::key::Key;
use crate::name::Name;
use crate::text::Text;

#[derive(Debug, Deserialize)]
struct Message {
    role: String,
    content: Option<TextOr<Vec<Part>>>,
    tokens: Option<u64>,
    #[serde(default, rename = "*")]
    rest: Members,
}

#[derive(Debug, Deserialize, PartialEq)]
struct Part {
    text: Text,
}

#[derive(Debug, Deserialize)]
struct History {
    title: Option<Text>,
    #[serde(default)]
    messages: Records<Message>,
    footer: Option<String>,
}

fn kinds(faults: &[Fault]) -> String {
    let name = |fault: &Fault| match fault.kind {
        FaultKind::Cut => format!("cut@{}", fault.record),
        FaultKind::Broken => format!("broken@{}", fault.record),
        FaultKind::Excess => format!("excess@{}", fault.record),
        FaultKind::Misshapen(_) => format!("misshapen@{}", fault.record),
        FaultKind::Mistyped(_) => format!("mistyped@{}", fault.record),
    };
    faults.iter().map(name).collect::<Vec<_>>().join(" ")
}

fn roles(records: &[Record<Message>]) -> String {
    records.iter().map(|record| format!("{}{}", record.role, record.number)).collect::<Vec<_>>().join(" ")
}

fn history(text: &str) -> (Option<History>, String) {
    let (history, faults) = salvage::document(&Slice::new(text.to_owned()));
    (history, kinds(&faults))
}

#[test]
fn damage_in_a_document_costs_its_record() {
    let cases = [
        (r#"{"messages": [{"role": "a"}, 7, {"role": "c"},]}"#, "a1 c3", "misshapen@2"),
        (r#"{"messages": [{"role": "a"}, {"role": 1}, {"role": "c"}]}"#, "a1 c3", "misshapen@2"),
        (
            r#"{"messages": [{"role": "a"}, {"role": "b", "x": [{"y": 1}, ?, {}]}, {"role": "c"}]}"#,
            "a1 c3",
            "broken@2",
        ),
        (r#"{"messages": [{"role": "a"}, {"role": "b, {"role": "c"}]}"#, "a1 c3", "broken@2"),
        (r#"{"messages": [{"role": "a"} {"role": "b"}]}"#, "a1 b2", "broken@2"),
        (r#"{"messages": [{"role": "a"}, {"role": "b", "content": [{"role": "#, "a1", "cut@2"),
        (r#"{"messages": [{"role": "a"}"#, "a1", "cut@2"),
        (r#"{"messages": [{"role": "a"}], "footer": "unfini"#, "a1", "cut@0"),
        (r#"{"title": "x?, "messages": [{"role": "a"}]}"#, "a1", "broken@0"),
        (r#"{"messages": [{"role": "a"}]} left over"#, "a1", "broken@0"),
        (r#"{"messages": [{"role": "x"}], "messages": [{"role": "a"}]}"#, "a1", "mistyped@0"),
        ("\0{\"messages\": [{\"role\": \"a\"},\0\0{\"role\": \"b\"}]}\0", "a1 b2", ""),
    ];
    for (text, expected_roles, expected_faults) in cases {
        let (history, faults) = history(text);
        assert_eq!(
            (roles(&history.unwrap().messages).as_str(), faults.as_str()),
            (expected_roles, expected_faults),
            "{text}"
        );
    }
}

#[test]
fn members_around_the_records_survive() {
    let (history, _) = history(r#"{"title": "t", "messages": [{"role": ?}, {"role": "b"}], "footer": "f"}"#);
    let history = history.unwrap();
    assert_eq!((history.title.unwrap().as_str().as_ref(), history.footer.as_deref()), ("t", Some("f")));
}

#[test]
fn a_mistyped_member_costs_only_itself() {
    let text =
        r#"{"messages": [{"role": "a", "tokens": -1, "content": [null, {"text": "kept"}], "new": 1.50}]}"#;
    let (history, faults) = history(text);
    let message = &history.unwrap().messages[0];
    assert_eq!(faults, "mistyped@1 mistyped@1");
    assert_eq!(message.tokens, None);
    assert_eq!(message.content, Some(TextOr::Other(vec![Part { text: "kept".into() }])));
    assert_eq!(RawJson::of(&message.rest).as_str(), r#"{"new":1.50}"#);
}

#[test]
fn many_mistyped_elements_cost_their_member_and_not_the_record() {
    let text =
        format!(r#"{{"messages": [{{"role": "a", "content": [{}0], "tokens": 5}}]}}"#, "0,".repeat(500));
    assert_eq!(history(&text).0.unwrap().messages[0].tokens, Some(5));
}

#[test]
fn counts_may_be_spelled_loosely() {
    for spelling in ["12", "12.0", "1.2e1", "\"12\""] {
        assert_eq!(Text::from(spelling).parse::<u64>(), Some(12), "{spelling}");
    }
    assert_eq!(Text::from("1e400").parse::<u64>(), None);
}

#[test]
fn a_line_may_be_glued_or_torn() {
    let cases = [
        (r#"{"role": "a"}{"role": "b"}"#, "a9 b9", ""),
        (r#"{"role": "a", "content": "to{"role": "b"}"#, "b9", "broken@9"),
        (r#"{"role": "a", "content": {"role": "b"}"#, "b9", "cut@9"),
        (r#"{"role": "a", "content": [{"text": "x"}"#, "", "cut@9"),
        (r#"[1] {"role": "b"}"#, "b9", "misshapen@9"),
        (" \r", "", ""),
    ];
    for (text, expected_roles, expected_faults) in cases {
        let mut records = Vec::new();
        let faults = salvage::line(&Slice::new(text.to_owned()), 9, false, |record| records.push(record));
        assert_eq!(
            (roles(&records).as_str(), kinds(&faults).as_str()),
            (expected_roles, expected_faults),
            "{text}"
        );
    }
}

#[test]
fn bad_strings_are_repaired_alike_when_decoded_and_when_copied() {
    let cases = [
        (r#""a\ud83d""#, "a\u{fffd}"),
        (r#""\ude00\ud83d\ud83d\ude00""#, "\u{fffd}\u{fffd}😀"),
        (r#""\\ud83d""#, r"\ud83d"),
        (r#""C:\x\u12""#, r"C:\x\u12"),
        ("\"\\n raw\ttab\0\\\n\"", "\n raw\ttab\0\\\n"),
    ];
    for (json, expected) in cases {
        let text: Text = Text::from(json).parse().unwrap();
        let mut written = Vec::new();
        write_compact(&mut written, &text).unwrap();
        assert_eq!(text, expected);
        assert_eq!(written, serde_json::to_vec(expected).unwrap());
    }
}

#[test]
fn an_escape_means_the_same_wherever_a_block_ends() {
    let cases = [
        (r"\n", "\n"),
        (r#"\\\""#, r#"\""#),
        (r"\u0001\u00e9", "\u{1}é"),
        (r"\ud83d\ude00", "😀"),
        (r"\ud83d", "\u{fffd}"),
        (r"\u12", r"\u12"),
        ("設", "設"),
    ];
    for (escaped, meant) in cases {
        for (before, after) in (0..330).flat_map(|before| [0, 1, 70].map(|after| (before, after))) {
            let (before, after) = ("x".repeat(before), "z".repeat(after));
            let expected = format!("{before}{meant}{after}");
            let read: Text = Text::from(format!("\"{before}{escaped}{after}\"")).parse().unwrap();
            assert_eq!(read, expected.as_str());
            for text in [read, Text::from(expected.as_str())] {
                let mut written = Vec::new();
                write_compact(&mut written, &text).unwrap();
                assert_eq!(written, serde_json::to_vec(&expected).unwrap());
            }
        }
    }
}

#[test]
fn deep_nesting_is_a_fault() {
    for opener in ["[", "{\"messages\":", "{\"messages\":[{\"a\":"] {
        let text = opener.repeat(100_000);
        assert!(Text::from(text.as_str()).parse::<Value>().is_none());
        assert!(!history(&text).1.is_empty());
    }
}

#[test]
fn other_deserializers_can_fill_our_types() {
    let record: Record<Message> =
        serde_json::from_value(json!({"role": "a", "content": "x", "more": 1})).unwrap();
    assert_eq!(record.content, Some(TextOr::Text("x".into())));
    assert_eq!(record.rest.get("more"), Some(&RawJson::of(&1)));
}

fn any_text() -> impl Strategy<Value = String> {
    "([a-z ]{0,70}|[\\\\\"]{1,70}|[\\x00-\\x1f/é設😀]){0,6}"
}

fn any_value() -> impl Strategy<Value = Value> {
    let scalar = prop_oneof![
        Just(Value::Null),
        any::<bool>().prop_map(Value::from),
        any::<i64>().prop_map(Value::from),
        any::<f64>().prop_filter("has no sign to lose", |number| *number != 0.0).prop_map(Value::from),
        any_text().prop_map(Value::from),
    ];
    scalar.prop_recursive(4, 24, 5, |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..5).prop_map(Value::from),
            prop::collection::vec((any_text(), inner), 0..5)
                .prop_map(|members| members.into_iter().collect()),
        ]
    })
}

/// JSON as Python writes it: every character beyond ASCII is escaped.
fn ascii_only(json: &str) -> String {
    json.encode_utf16()
        .map(|unit| if unit < 0x80 { char::from(unit as u8).to_string() } else { format!("\\u{unit:04X}") })
        .collect()
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn valid_json_reads_as_serde_json_reads_it(value in any_value()) {
        for json in [value.to_string(), ascii_only(&format!("{value:#}"))] {
            let json = Text::from(json);
            prop_assert_eq!(json.parse::<Value>(), Some(value.clone()));
            prop_assert_eq!(json.parse::<RawJson>().unwrap().to_compact(), value.to_string());
        }
    }

    #[test]
    fn text_is_written_as_serde_json_writes_it(texts in prop::collection::vec(any_text(), 0..4)) {
        let read: Vec<Text> = Text::from(ascii_only(&json!(texts).to_string())).parse().unwrap();
        let (mut compact, mut indented) = (Vec::new(), Vec::new());
        write_compact(&mut compact, &read).unwrap();
        write_indented(&mut indented, &read).unwrap();
        prop_assert_eq!(&compact, &serde_json::to_vec(&texts).unwrap());
        prop_assert_eq!(indented, serde_json::to_vec_pretty(&texts).unwrap());
        prop_assert_eq!(compact, serde_json::to_vec(&read).unwrap());
    }

    #[test]
    fn offsets_count_decoded_bytes(text in any_text(), at in any::<prop::sample::Index>()) {
        let read: Text = Text::from(ascii_only(&json!(text).to_string())).parse().unwrap();
        let wanted = at.index(text.len() + 1);
        let (head, tail) = text.split_at(super::escape::round_up(&text, wanted));
        prop_assert_eq!(read.head(wanted), head);
        prop_assert_eq!(read.slice(wanted..), tail);
        prop_assert_eq!(read.trim(), text.trim());
    }

    #[test]
    fn a_cut_keeps_every_record_before_it(values in prop::collection::vec(any_value(), 1..5), at in any::<prop::sample::Index>()) {
        let records: Vec<_> = values.iter().map(|value| json!({"role": "r", "x": value}).to_string()).collect();
        let text = format!(r#"{{"messages":[{}]}}"#, records.join(","));
        let end = super::escape::round_up(&text, 13 + at.index(text.len() - 13));
        let whole = records.iter().scan(12, |end, record| { *end += 1 + record.len(); Some(*end) }).filter(|&e| e <= end).count();
        let (history, faults) = history(&text[..end]);
        prop_assert_eq!(history.unwrap().messages.len(), whole);
        prop_assert!(faults.starts_with("cut@"), "{}", faults);
    }

    #[test]
    fn whatever_is_kept_of_garbled_text_is_valid_json(text in r#"(\{"messages":\[|\{"role":"a"|,"x":|"content":|[\]\[{},:"\\]|é|1|null|\x00){0,40}"#) {
        let source = Slice::new(text);
        let (history, mut faults) = salvage::document::<History>(&source);
        let mut records: Vec<_> = history.into_iter().flat_map(|history| history.messages).collect();
        faults.extend(salvage::line::<Message>(&source, 1, false, |record| records.push(record)));
        let kept = faults.into_iter().filter_map(|fault| match fault.kind {
            FaultKind::Misshapen(raw) | FaultKind::Mistyped(raw) => Some(raw),
            FaultKind::Cut | FaultKind::Broken | FaultKind::Excess => None,
        });
        for raw in kept.chain(records.into_iter().map(|record| record.raw)) {
            prop_assert!(serde_json::from_str::<Value>(&raw.to_compact()).is_ok(), "{:?}", raw);
        }
    }
}

#[test]
fn a_key_and_a_name_are_those_of_the_decoded_text() {
    for json in [r#""""#, r#""plain""#, r#""a\u0062\n\ud83d \q, and more than fits in place""#] {
        let json = Text::from(json);
        let text: Text = json.parse().unwrap();
        assert_eq!(json.parse(), Some(Key::new(&text)));
        assert_eq!(json.parse::<Name>().unwrap(), &*text.as_str());
    }
    assert_eq!(Text::from("7").parse::<Key>(), None);
}

#[derive(Deserialize)]
struct Reply {
    inner: Option<Message>,
    #[serde(default, rename = "*")]
    rest: Leftovers<Self>,
}

impl Lookups for Reply {
    const NAMES: &[&str] = &["cost"];
}

#[test]
fn leftovers_that_are_not_wanted_hold_only_their_lookups() {
    let json = Text::from(r#"{"a":1,"c\u006fst":2,"inner":{"role":"user","b":3},"*":4,"d":null}"#);
    let read = |are_wanted| {
        let reply: Reply = with_leftovers(are_wanted, || json.parse()).unwrap();
        assert_eq!(reply.rest.read("cost"), Some(2));
        assert_eq!(RawJson::of(&reply.inner.unwrap().rest).as_str(), r#"{"b":3}"#);
        RawJson::of(reply.rest.members())
    };
    assert_eq!(read(true).as_str(), r#"{"a":1,"cost":2,"*":4,"d":null}"#);
    assert_eq!(read(false).as_str(), r#"{"cost":2}"#);
}

#[derive(Debug, Deserialize)]
#[serde(rename = "by type", rename_all = "snake_case")]
enum Entry {
    Message(Message),
    System(System),
    #[serde(other)]
    Unknown,
}

#[derive(Debug, Deserialize)]
#[serde(rename = "by subtype", rename_all = "snake_case")]
enum System {
    Notice {
        cause: Option<Box<Entry>>,
        #[serde(default, rename = "*")]
        rest: Members,
    },
}

#[test]
fn a_member_chooses_the_variant_wherever_it_stands() {
    let json = r#"[{"role":"user","tokens":[],"x":1,"type":"mess\u0061ge"}, {"type":7}, 3, {"type":"new","y":[]},
        {"type":"system","cause":{"type":"message","role":"tool"},"subtype":"notice","z":2}, {"role":"cut"#;
    let (entries, faults) = salvage::document::<Records<Entry>>(&Slice::new(json.to_owned()));
    assert_eq!(kinds(&faults), "mistyped@1 misshapen@2 misshapen@3 cut@6");
    let entries: Vec<_> = entries.unwrap().into_iter().map(|entry| entry.value).collect();
    let [Entry::Message(message), Entry::Unknown, Entry::System(System::Notice { cause, rest })] =
        &entries[..]
    else {
        panic!("{entries:?}")
    };
    assert_eq!(RawJson::of(&message.rest).as_str(), r#"{"x":1}"#);
    assert_eq!(RawJson::of(rest).as_str(), r#"{"z":2}"#);
    assert!(matches!(cause.as_deref(), Some(Entry::Message(cause)) if cause.rest.is_empty()));
}
