//! The tool calls that classic Cline and Roo Code write into a reply's text.

#![no_main]

use serde_json::json;

/// The name of a task's folder tells whose tools apply.
const TASKS: [&str; 2] = ["1757000000000", "0b7e6f52-1c1d-4a51-9a0e-000000000001"];

libfuzzer_sys::fuzz_target!(|text: &str| {
    let (reply, results) = text.split_once("\n\n\n").unwrap_or((text, ""));
    let history = json!([
        {"role": "user", "content": "<task>\nGo\n</task>"},
        {"role": "assistant", "content": [{"type": "text", "text": reply}]},
        {"role": "user", "content": results.split("\n\n").map(|text| json!({"type": "text", "text": text})).collect::<Vec<_>>()},
    ]);
    let path = format!("/{}/api_conversation_history.json", TASKS[text.len() % 2]);
    let sessions = sessum_fuzz::read(vec![(path, history.to_string().into())], sessum_core::adapters());
    assert_eq!(sessions[0].summary.llm_calls, 1);
});
