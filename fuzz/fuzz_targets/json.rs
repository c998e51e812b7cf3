//! The JSON parser with its salvage, and the writer. Valid input must read as `serde_json` reads it, and
//! whatever is kept of other input must be written as valid JSON.

#![no_main]

use std::ops::ControlFlow;
use std::path::Path;

use serde::Deserialize;
use serde_json::Value;
use sessum_core::Text;
use sessum_core::files::Files;
use sessum_core::json::{Members, RawJson, Record, Records, Shape, TextOr, write_compact};

/// One of each type that adapters are made of.
#[derive(Deserialize)]
struct Message {
    role: String,
    content: Option<TextOr<Vec<Record<Message>>>>,
    tokens: Option<u64>,
    result: Option<Shape<Vec<RawJson>, Members>>,
    #[serde(default)]
    messages: Records<Message>,
    #[serde(default, rename = "*")]
    rest: Members,
}

fn check_record(record: &Record<Message>) {
    check_raw(&record.raw);
    let Message { role, content, tokens, result, messages, rest } = &record.value;
    std::hint::black_box((role, tokens, result));
    match content {
        Some(TextOr::Text(text)) => check_text(text),
        Some(TextOr::Other(blocks)) => blocks.iter().for_each(check_record),
        None => {}
    }
    messages.iter().for_each(check_record);
    for (name, value) in rest.iter() {
        check_text(name);
        check_raw(value);
    }
}

/// `serde_json::Value` has limits of its own, on depth and on the size of numbers.
fn check_raw(raw: &RawJson) {
    let compact = raw.to_compact();
    serde_json::from_str::<serde::de::IgnoredAny>(&compact).unwrap();
    if let Err(error) = serde_json::from_str::<Value>(&compact) {
        assert!(
            ["recursion limit", "out of range"].iter().any(|it| error.to_string().contains(it)),
            "{error}"
        );
    }
}

fn check_text(text: &Text) {
    let (decoded, mut written) = (text.as_str(), Vec::new());
    write_compact(&mut written, text).unwrap();
    assert_eq!(written, serde_json::to_vec(&decoded).unwrap());
    let middle = decoded.len() / 2;
    assert_eq!(text.head(middle) + text.slice(middle..).as_str(), decoded);
    assert!(decoded.ends_with(&text.tail(middle)));
    assert_eq!(text.trim().as_str(), decoded.trim());
}

/// Numbers by their value, since `-0` and `1.0` have more than one reading.
fn is_same(a: &Value, b: &Value) -> bool {
    match (a, b) {
        (Value::Number(a), Value::Number(b)) => a.as_f64() == b.as_f64(),
        (Value::Array(a), Value::Array(b)) => {
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| is_same(a, b))
        }
        (Value::Object(a), Value::Object(b)) => {
            a.len() == b.len() && a.iter().all(|(name, a)| b.get(name).is_some_and(|b| is_same(a, b)))
        }
        _ => a == b,
    }
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    if let Ok(expected) = serde_json::from_slice::<Value>(input) {
        let text = Text::from(String::from_utf8_lossy(input));
        assert!(is_same(&text.parse().unwrap(), &expected));
        assert!(is_same(
            &serde_json::from_str(&text.parse::<RawJson>().unwrap().to_compact()).unwrap(),
            &expected
        ));
    }

    let (files, path) = (Files::in_memory([("/input", input)]), Path::new("/input"));
    files.document::<Record<Message>>(path).value.iter().for_each(check_record);
    files.document::<Message>(path).value.iter().flat_map(|it| it.messages.iter()).for_each(check_record);
    files.document::<Records<Message>>(path).value.iter().flat_map(|it| it.iter()).for_each(check_record);
    files.lines::<Message>(path).into_iter().flatten().for_each(|record| check_record(&record));
    files.index(path, |indexed: Message, excerpt| {
        assert_eq!(files.excerpt::<Message>(path, excerpt).value.map(|again| again.role), Some(indexed.role));
        ControlFlow::Continue(())
    });
});
