//! The fingerprints by which a compaction names the messages that it replaced.

use serde_json::Value;
use sessum_core::json::{Members, RawJson};
use sha2::{Digest, Sha256};

use super::{js, user_input};

/// Cline fails on one of the messages: it is not an object, has no usable role, or is a user's and has no
/// usable content.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the history holds a message that Cline cannot hash")]
#[non_exhaustive]
pub struct Unhashable;

/// The **source** of a history, which is all that a model may be sent: its messages without those that
/// are only for display.
///
/// # Errors
/// If a message is `null`.
pub fn source_messages(history: &[RawJson]) -> Result<Vec<RawJson>, Unhashable> {
    if history.iter().any(is_null) {
        return Err(Unhashable);
    }
    Ok(history.iter().filter(|message| !is_display_only(message)).cloned().collect())
}

/// The `source_prefix_hash` that Cline stores when it compacts `source`.
///
/// # Errors
/// Where Cline's own code fails.
pub fn source_prefix_hash(source: &[RawJson]) -> Result<String, Unhashable> {
    hash(Scheme::V2, source.iter().map(js::read))
}

/// The `source_last_message_key` that Cline stores when it compacts a source that ends with `message`.
///
/// # Errors
/// Where Cline's own code fails.
pub fn boundary_key(message: &RawJson) -> Result<String, Unhashable> {
    Ok(js::plain(&key_of(message)?).into_owned())
}

#[derive(Clone, Copy)]
pub(super) enum Scheme {
    /// Core 0.0.59 to 0.0.66.
    V1,
    V2,
}

pub(super) fn hash(
    scheme: Scheme,
    source: impl ExactSizeIterator<Item = Value>,
) -> Result<String, Unhashable> {
    let (version, members): (_, &[_]) = match scheme {
        Scheme::V1 => {
            (1, &["role", "content", "id", "agent", "sessionId", "metadata", "modelInfo", "metrics", "ts"])
        }
        Scheme::V2 => (2, &["role", "content", "agent", "sessionId", "metadata", "modelInfo", "metrics"]),
    };
    let mut digest = Sha256::new();
    digest.update(format!("cline-session-compaction-source-v{version}\n{}\n", source.len()));
    for mut message in source {
        role(&message)?;
        put_in_display_form(&mut message)?;
        let line = members.iter().map(|&name| vec![name.into(), message[name].take()]).collect();
        digest.update(js::plain(&js::stringify(&line)).as_bytes());
        digest.update("\n");
    }
    let hex: String = digest.finalize().iter().map(|byte| format!("{byte:02x}")).collect();
    Ok(format!("sha256:{hex}"))
}

pub(super) fn key_of(message: &RawJson) -> Result<String, Unhashable> {
    let mut message = js::read(message);
    put_in_display_form(&mut message)?;
    Ok(match (js::trim(js::text(&message["id"])), &message["ts"], message.get("content")) {
        ("", time @ Value::Number(_), _) => format!("ts:{}:{}", role(&message)?, js::stringify(time)),
        ("", _, Some(content)) => format!("content:{}:{}", role(&message)?, js::stringify(content)),
        ("", _, None) => format!("content:{}:undefined", role(&message)?),
        (id, ..) => format!("id:{id}"),
    })
}

pub(super) fn is_null(message: &RawJson) -> bool {
    message.as_str() == "null"
}

pub(super) fn is_display_only(message: &RawJson) -> bool {
    let metadata = message.parse::<Members>().and_then(|message| message.parse::<Members>("metadata"));
    metadata.is_some_and(|metadata| metadata.parse("displayOnly") == Some(true))
}

fn role(message: &Value) -> Result<&str, Unhashable> {
    message["role"].as_str().filter(|role| !role.contains(':')).ok_or(Unhashable)
}

fn put_in_display_form(message: &mut Value) -> Result<(), Unhashable> {
    if message["role"] != "user" {
        return Ok(());
    }
    match &mut message["content"] {
        Value::String(text) => *text = user_input::display(text),
        Value::Array(blocks) if !blocks.contains(&Value::Null) => {
            for block in blocks.iter_mut().filter(|block| block["type"] == "text") {
                match &mut block["text"] {
                    Value::String(text) => *text = user_input::display(text),
                    absent @ Value::Null => *absent = "".into(),
                    _ => return Err(Unhashable),
                }
            }
        }
        _ => return Err(Unhashable),
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn messages(json: &str) -> Vec<RawJson> {
        sessum_core::Text::from(json).parse().unwrap()
    }

    #[test]
    fn the_hash_is_that_of_the_documented_text() {
        let source = messages(
            r#"[{"ts": 5, "metrics": {"b": 1.0, "7": "\ud83c"}, "role": "user", "content": " ebb"}]"#,
        );
        let text = concat!(
            "cline-session-compaction-source-v2\n1\n",
            r#"[["role","user"],["content","ebb"],["agent",null],["sessionId",null],["metadata",null],"#,
            r#"["modelInfo",null],["metrics",{"7":"\ud83c","b":1}]]"#,
            "\n"
        );
        let hex: String = Sha256::digest(text).iter().map(|byte| format!("{byte:02x}")).collect();
        assert_eq!(source_prefix_hash(&source), Ok(format!("sha256:{hex}")));
    }

    #[test]
    fn what_cline_fails_on_is_unhashable() {
        for message in ["7", "{}", r#"{"role": "a:b"}"#, r#"{"role": "user", "content": [null]}"#] {
            assert_eq!(source_prefix_hash(&messages(&format!("[{message}]"))), Err(Unhashable), "{message}");
        }
    }

    #[test]
    fn the_key_falls_from_id_to_time_to_content() {
        let source = messages(
            r#"[{"id": " m1 ", "role": "assistant"}, {"id": " ", "ts": 1.2e3, "role": "assistant"},
                {"ts": "1", "role": "user", "content": "<user_input>ebb</user_input>"}]"#,
        );
        let keys: Vec<_> = source.iter().map(|message| boundary_key(message).unwrap()).collect();
        assert_eq!(keys, ["id:m1", "ts:assistant:1200", "content:user:\"ebb\""]);
    }
}
