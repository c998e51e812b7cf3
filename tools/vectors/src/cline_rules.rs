//! The Cline SDK's rules for user text and compaction.

use anyhow::{Context, ensure};
use serde_json::{Value, json};
use sessum_adapters::cline_sdk::{self as cline, Compaction, Staleness, Unhashable, user_input};
use sessum_core::Text;
use sessum_core::json::RawJson;

use crate::Suite;

inventory::submit!(Suite { group: "cline-sdk", name: "user-input", check: user_text });
inventory::submit!(Suite { group: "cline-sdk", name: "user-runs", check: user_runs });
inventory::submit!(Suite { group: "cline-sdk", name: "hash", check: hash });
inventory::submit!(Suite { group: "cline-sdk", name: "projection", check: projection });

fn user_text(case: &Value) -> anyhow::Result<()> {
    let text = string(&case["input"], "text")?;
    let found = json!({
        "normalized": user_input::normalize(text),
        "notices_stripped": user_input::strip_mode_notices(text),
        "display": user_input::display(text),
        "mode": user_input::mode(text),
        "slash": user_input::slash_command(text),
    });
    agree(&found, case)
}

fn user_runs(case: &Value) -> anyhow::Result<()> {
    let message = RawJson::of(&case["input"]["message"]);
    agree(&json!({"runs": cline::user_runs(&message), "display_role": cline::display_role(&message)}), case)
}

fn hash(case: &Value) -> anyhow::Result<()> {
    let fingerprints = |history: &[RawJson]| -> Result<Value, Unhashable> {
        let source = cline::source_messages(history)?;
        Ok(json!({
            "error": null,
            "count": source.len(),
            "hash": cline::source_prefix_hash(&source)?,
            "boundary_key": source.last().map(cline::boundary_key).transpose()?.unwrap_or_default(),
        }))
    };
    agree(&fingerprints(&messages(case)?).unwrap_or_else(|_| json!({"error": "unhashable"})), case)
}

fn projection(case: &Value) -> anyhow::Result<()> {
    let sidecar = serde_json::from_str(string(&case["input"], "compaction_json")?)?;
    let history = messages(case)?;
    let context = Compaction::parse(&sidecar).ok().map(|compaction| compaction.project(&history));
    let found = json!({
        "valid": context.is_some(),
        "applies": matches!(context, Some(Ok(_))),
        "error": matches!(context, Some(Err(Staleness::Unhashable(_)))).then_some("unhashable"),
    });
    agree(&found, case)?;
    if let Some(Ok(context)) = context {
        let expected: Value = serde_json::from_str(string(&case["expected"], "context_json")?)?;
        ensure!(serde_json::to_value(&context)? == expected, "the context is {context:?}");
    }
    Ok(())
}

/// Checks each member of `found` against the case's `expected`.
pub(crate) fn agree(found: &Value, case: &Value) -> anyhow::Result<()> {
    for (name, value) in found.as_object().into_iter().flatten() {
        let expected = &case["expected"][name];
        ensure!(value == expected, "{name} is {value}, not {expected}");
    }
    Ok(())
}

pub(crate) fn messages(case: &Value) -> anyhow::Result<Vec<RawJson>> {
    Text::from(string(&case["input"], "messages_json")?).parse().context("the messages are not JSON")
}

pub(crate) fn string<'a>(object: &'a Value, name: &str) -> anyhow::Result<&'a str> {
    object[name].as_str().with_context(|| format!("the case has no {name}"))
}
