//! Counts that do not mean what their names say, or whose names are not known.

use std::fs;

use serde_json::json;

use crate::sandbox::{Sandbox, files_below, repository};

#[test]
fn pi_counts_the_cache_once_where_its_total_shows_that_the_input_has_it() {
    let (sandbox, time) = (Sandbox::new(), "2026-02-01T08:00:00.000Z");
    let header = json!({"type": "session", "version": 3, "id": "s", "timestamp": time, "cwd": "/dye"});
    let reply = |id: &str, parent: Option<&str>, total: u64| {
        let usage =
            json!({"input": 500, "output": 20, "cacheRead": 400, "cacheWrite": 0, "totalTokens": total});
        let message = json!({"role": "assistant", "api": "google-vertex", "responseId": id, "usage": usage});
        json!({"type": "message", "id": id, "parentId": parent, "timestamp": time, "message": message})
    };
    sandbox
        .write("s.jsonl", format!("{header}\n{}\n{}\n", reply("a", None, 520), reply("b", Some("a"), 920)));
    let usage = &sandbox.convert(&["s.jsonl"])[0]["summary"]["usage"];
    assert_eq!([&usage["fresh_input"], &usage["cache_read"]], [100 + 500, 800]);
}

#[test]
fn a_count_under_another_name_is_reported_and_kept() {
    for (case, name) in [
        ("cline-classic/carried-on-summary", "tokensIn"),
        ("cline-sdk/dialogues", "inputTokens"),
        ("gemini-cli/dialogues", r#"input":80"#),
        ("opencode/dialogues", r#"input":900"#),
    ] {
        let (sandbox, root) = (Sandbox::new(), repository(&format!("fixtures/{case}")));
        for file in files_below(&root).iter().filter(|file| !file.ends_with("expected.txt")) {
            let text = fs::read_to_string(file).unwrap().replace(name, &format!("renamed_{name}"));
            sandbox.write(&format!("written/{}", file.strip_prefix(&root).unwrap().display()), text);
        }
        sandbox.copy(sandbox.path("written"), "case");
        let session = sandbox.run(&["convert", "case"]).lines().remove(0);
        assert!(session["findings"].to_string().contains("unknown-usage"), "{case}");
        assert!(session["spans"].to_string().contains("renamed_"), "{case}");
    }
}
