//! What a written session keeps of the conversation.

use serde_json::json;

use super::{
    ID, TARGETS, call, exchange, printed, read_back, refused, reply, result, resume, said, text_of,
    with_session, write,
};
use crate::claude::user;

const PIXEL: &str =
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGNgAAAAAgABSK+kcQAAAABJRU5ErkJggg==";

#[test]
fn a_prompt_that_is_worded_like_a_harnesses_own_stays_the_persons_through_every_harness() {
    let prompts = [
        "/etc is full",
        "<environment_context>x",
        "Please continue.",
        "<file name=\"a\">b</file> c",
        "[SYSTEM] up",
    ];
    let sandbox =
        with_session(prompts.into_iter().flat_map(|prompt| [user(prompt), reply("Aye.")]).collect());
    let (source, mut id) = (sandbox.convert(&[]).remove(0), ID.to_owned());
    for target in TARGETS.into_iter().chain(["claude-code"]) {
        let written =
            printed(sandbox.run(&["resume", "home", "-s", &id, "--in", target, "--cwd", "work", "--json"]));
        assert_eq!(said(&read_back(&sandbox, &written)), said(&source), "{target}");
        id = written["harness_session_id"].as_str().unwrap().to_owned();
    }
}

#[test]
fn what_is_written_is_what_the_model_would_see_now() {
    let mut summary =
        user("This session is being continued from a previous conversation. We sounded the berth.");
    summary["isCompactSummary"] = json!(true);
    let thinking = json!({"type": "thinking", "thinking": "Slack water.", "signature": "c2lnbmVk"});
    let image =
        json!({"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": PIXEL}});
    let mut records = exchange();
    records.extend([json!({"type": "system", "subtype": "compact_boundary"}), summary]);
    records.extend([user(json!([{"type": "text", "text": "Moor here."}, image]))]);
    records.extend([
        reply(json!([thinking, {"type": "text", "text": "Mooring."}])),
        call("b|1", "lines.make fast"),
    ]);
    let sandbox = with_session(records);
    for target in TARGETS {
        let written = write(&sandbox, target, &[]);
        let (text, copy) = (text_of(&sandbox, &written), read_back(&sandbox, &written));
        assert!(said(&copy)[0].contains("We sounded the berth."), "{target}");
        assert_eq!(said(&copy)[1..], ["Moor here.", "Mooring.", "lines_make_fast"], "{target}");
        assert!(text.to_lowercase().contains("no result was recorded"), "{target}");
        assert!(!text.contains("c2lnbmVk") && !text.contains("Four metres"), "{target}");
        assert_eq!(text.contains(PIXEL), target != "mcphost");
    }
    let tally = "not carried over: prompts and calls that a compaction had replaced (4), \
        results that were never recorded (1), thinking blocks (1)\n";
    assert!(resume(&sandbox, &["--in", "pi"]).stderr.ends_with(tally));
}

#[test]
fn what_alone_set_off_a_reply_is_carried_but_is_no_summary() {
    let notice = user("<task-notification>The tide has turned.</task-notification>");
    let answer = reply(json!([{"type": "text", "text": "Casting off."}]));
    let sandbox = with_session([exchange(), vec![notice, answer]].concat());
    for target in TARGETS {
        let copy = read_back(&sandbox, &write(&sandbox, target, &[]));
        assert!(said(&copy)[3].contains("The tide has turned."), "{target}");
    }
    assert!(!sandbox.succeed("convert home --content text").contains("The tide"));
}

#[test]
fn a_long_history_has_its_oldest_tool_output_shortened() {
    let mut records = vec![user("Read the logs.")];
    for (id, letter) in [("a", "ä"), ("b", "ö"), ("c", "ü")] {
        records.extend([call(id, "read"), result(id, letter.repeat(75_000))]);
    }
    let sandbox = with_session(records);
    let written = write(&sandbox, "pi", &[]);
    let text = text_of(&sandbox, &written);
    assert!((45_000..50_000).contains(&text.matches('ä').count()) && text.matches('ö').count() == 75_000);
    assert_eq!(text.matches("bytes were left out here, to fit the context window").count(), 1);
    assert_eq!(written["losses"], json!({"tool results in full, to fit the context window": 1}));
    assert!(resume(&sandbox, &["--in", "pi", "--max-history", "100"]).stderr.contains("may not fit"));
}

#[test]
fn the_privacy_flags_apply() {
    let sandbox = with_session(exchange());
    for target in TARGETS {
        let text = text_of(&sandbox, &write(&sandbox, target, &["--redact-pattern", "berth|Four"]));
        assert!(
            !text.contains("the berth") && !text.contains("Four") && text.contains("Deep enough"),
            "{target}"
        );
        let text = text_of(&sandbox, &write(&sandbox, target, &["--content", "text"]));
        assert!(!text.contains("Four") && text.contains("Deep enough"), "{target}");
    }
    refused(resume(&sandbox, &["--in", "pi", "--content", "none"]), "no conversation to carry on");
}

#[test]
fn withheld_content_never_costs_the_conversation_and_a_cut_is_told() {
    let mut summary = user("This session is being continued from a previous conversation. All is moored.");
    summary["isCompactSummary"] = json!(true);
    let boundary = json!({"type": "system", "subtype": "compact_boundary"});
    let sandbox = with_session([exchange(), vec![boundary, summary, user("Cast off.")]].concat());
    let text = text_of(&sandbox, &write(&sandbox, "pi", &["--content", "text"]));
    assert!(text.contains("How deep") || text.contains("All is moored"), "{text}");
    let copy = write(&sandbox, "pi", &[])["files"][0].as_str().unwrap().to_owned();
    assert!(sandbox.succeed(&format!("convert {copy} --content text")).contains("All is moored"));
    assert!(text_of(&sandbox, &write(&sandbox, "pi", &["--max-text", "4"])).contains("It had 9 bytes"));
    assert!(resume(&sandbox, &["--redact-pattern", "4000"]).stdout.contains(ID));
}
