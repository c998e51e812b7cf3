//! The reader of shell commands, which tells a summary what was committed and pushed.

#![no_main]

use std::sync::LazyLock;

use sessum_core::model::{Session, SpanKind};
use sessum_core::pricing::Prices;

/// A session with one call of a shell, which succeeded.
static SESSION: LazyLock<Session> = LazyLock::new(|| {
    let trajectory = r#"{"schema_version": "ATIF-v1.6", "agent": {"name": "a"}, "steps": [{"source": "agent",
        "tool_calls": [{"function_name": "bash"}], "observation": {"results": [{"content": "done"}]}}]}"#;
    sessum_fuzz::read(vec![("/trajectory.json".into(), trajectory.into())], sessum_core::adapters()).remove(0)
});

fn commits(script: String) -> u64 {
    let mut session = SESSION.clone();
    let Some(SpanKind::Tool(tool)) = session.spans.last_mut().map(|span| &mut span.kind) else { panic!() };
    tool.command = Some(script.into());
    sessum_core::summarise(&mut session, &Prices::built_in());
    session.summary.git_commits
}

libfuzzer_sys::fuzz_target!(|script: &str| {
    // Nothing in a script changes how the line before it is read, nor the other way round.
    // An amendment counts only as the first commit, so both begin with one.
    let after = |line: &str| commits(format!("git commit\n{line}\n{script}"));
    assert_eq!(after("git commit"), 1 + after("# commit"));
});
