//! Which messages Cline counts as prompts, and whose it shows them as.

use serde_json::Value;
use sessum_core::json::RawJson;

use super::{js, user_input};

const NOTICE_KINDS: [&str; 7] = [
    "auto_compaction",
    "manual_compaction",
    "compaction_budget_emergency",
    "completion_reminder",
    "loop_detection_notice",
    "mistake_stop_notice",
    "recovery_notice",
];
const PLAN_APPROVAL: &str = "The user approved switching to act mode. Continue with the approved plan now.";

/// How many runs of the agent a stored message stands for, by the count that Cline's checkpoints and forks
/// refer to. This is not always whether a person typed it: text sent into a running turn counts 0.
pub fn user_runs(message: &RawJson) -> u64 {
    runs_of(&js::read(message))
}

/// Whose message the chat shows it as: `user`, `assistant`, `tool`, `system`, `status` or `error`.
pub fn display_role(message: &RawJson) -> &'static str {
    const ROLES: [&str; 5] = ["system", "status", "error", "user", "tool"];
    let message = js::read(message);
    let wanted = js::trim(js::text(&message["metadata"]["displayRole"]));
    let shown = ROLES.into_iter().take(3).find(|role| wanted.eq_ignore_ascii_case(role));
    shown.or_else(|| ROLES.into_iter().find(|role| message["role"] == *role)).unwrap_or("assistant")
}

pub(super) fn runs_of(message: &Value) -> u64 {
    if message["role"] != "user" {
        return 0;
    }
    let metadata = &message["metadata"];
    js::count(&metadata["userRunSpan"]).unwrap_or_else(|| match js::text(&metadata["kind"]) {
        "compaction" | "compaction_summary" => 1,
        kind => u64::from(!NOTICE_KINDS.contains(&kind) && is_prompt(&message["content"])),
    })
}

fn is_prompt(content: &Value) -> bool {
    let has = |kind: &str| js::elements(content).iter().any(|block| block["type"] == kind);
    if (has("file") || has("image")) && !has("tool_result") {
        return true;
    }
    let blocks = js::elements(content).iter().filter(|block| block["type"] == "text");
    let texts: Vec<_> =
        blocks.map(|block| &block["text"]).chain([content]).filter_map(Value::as_str).collect();
    let shown = user_input::display(&texts.join("\n"));
    !(shown.is_empty() || shown.starts_with("[TASK RESUMPTION]") || shown == PLAN_APPROVAL)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_prompts_count() {
        for (content, metadata, runs) in [
            (json!("ebb"), json!(null), 1),
            (json!("ebb"), json!({"userRunSpan": 0}), 0),
            (json!("ebb"), json!({"userRunSpan": 1.5, "kind": "recovery_notice"}), 0),
            (json!(PLAN_APPROVAL), json!(null), 0),
            (json!([{"type": "file"}]), json!(null), 1),
            (json!([{"type": "file"}, {"type": "tool_result"}]), json!(null), 0),
            (json!([]), json!({"kind": "compaction"}), 1),
        ] {
            let message = json!({"role": "user", "content": content, "metadata": metadata});
            assert_eq!(user_runs(&RawJson::of(&message)), runs, "{message}");
        }
    }
}
