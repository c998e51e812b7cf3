//! Envelopes and hashes.

use serde_json::{Value, json};
use sessum_formats::tapes::{self, Envelope, EnvelopeError, Message};

use super::{agree, by_rule, list, string, wanted};
use crate::Suite;

inventory::submit!(Suite { group: "summary", name: "envelope", check: envelope });
inventory::submit!(Suite { group: "summary", name: "merkle", check: merkle });
inventory::submit!(Suite { group: "summary", name: "strip_tag", check: strip_tag });

fn envelope(case: &Value) -> anyhow::Result<()> {
    let given = &case["input"]["envelope"];
    let invalid = |field| json!({"valid": false, "field": field});
    let found = match Envelope::parse(&given.to_string()) {
        Ok(envelope) => json!({
            "valid": true,
            "harness_id": envelope.harness_id(),
            "harness_session_id": envelope.session_id(string(&case["input"]["root_hash"])?),
            "synthetic": envelope.harness_session_id().is_none(),
        }),
        Err(EnvelopeError::OrgId) => invalid("org_id"),
        Err(EnvelopeError::Parent) => invalid("parent_harness_session_id"),
        Err(EnvelopeError::Metadata) => invalid("harness_metadata"),
        Err(_) => invalid("(decode)"),
    };
    let theirs = wanted(case);
    let is_oddly_wrapped = |id: &str| id.len() == 38 && !(id.starts_with('{') && id.ends_with('}'));
    let parent = &given["parent_harness_session_id"];
    let ours = if given["org_id"].as_str().is_some_and(is_oddly_wrapped) {
        by_rule(case, theirs, invalid("org_id"), "only braces may stand around a UUID")
    } else if theirs["valid"] == true && parent.is_string() && *parent == given["harness_session_id"] {
        by_rule(case, theirs, invalid("parent_harness_session_id"), "no session is its own parent")
    } else {
        theirs.clone()
    };
    agree(&found, &ours)
}

fn merkle(case: &Value) -> anyhow::Result<()> {
    let hashes = hashes(list(&case["input"]["messages"]))?;
    let envelope = Envelope::default();
    let synthetic_id = hashes.first().and_then(|root| envelope.session_id(root));
    agree(&json!({"hashes": hashes, "synthetic_id": synthetic_id}), wanted(case))
}

pub(super) fn hashes(messages: &[Value]) -> anyhow::Result<Vec<String>> {
    let mut hashes = Vec::<String>::new();
    for message in messages {
        let message: Message = serde_json::from_value(message.clone())?;
        hashes.push(message.hash(hashes.last().map(String::as_str)));
    }
    Ok(hashes)
}

fn strip_tag(case: &Value) -> anyhow::Result<()> {
    let stripped = tapes::strip_sections(string(&case["input"]["text"])?, string(&case["input"]["tag"])?);
    agree(&json!(stripped), wanted(case))
}
