//! Amp, Continue, Copilot and Droid count each token once when their files grow, shrink or are torn.

use std::fs;
use std::path::PathBuf;

use serde_json::{Value, json};

use crate::sandbox::{Sandbox, files_below};

/// A fixture as `old` and as `new`.
struct Versions(Sandbox);

impl Versions {
    fn of(fixture: &str) -> Self {
        let sandbox = Sandbox::new();
        let fixture = format!("fixtures/{fixture}");
        sandbox.copy(&fixture, "both/old").copy(&fixture, "both/new");
        Self(sandbox)
    }

    fn file(&self, version: &str, ending: &str) -> PathBuf {
        let files = files_below(&self.0.path(&format!("both/{version}")));
        files.into_iter().find(|file| file.to_string_lossy().ends_with(ending)).unwrap()
    }

    fn edit(&self, version: &str, ending: &str, change: impl FnOnce(&mut Value)) {
        let file = self.file(version, ending);
        let mut document = serde_json::from_slice(&fs::read(&file).unwrap()).unwrap();
        change(&mut document);
        fs::write(file, format!("{document:#}")).unwrap();
    }

    fn edit_lines(&self, version: &str, ending: &str, change: impl FnOnce(&mut Vec<String>)) {
        let file = self.file(version, ending);
        let mut lines = fs::read_to_string(&file).unwrap().lines().map(str::to_owned).collect();
        change(&mut lines);
        fs::write(file, lines.join("\n") + "\n").unwrap();
    }

    /// Calls, input and output.
    fn totals(&self, path: &str) -> [u64; 3] {
        let report = self.0.answer(&format!("usage {path} --json"));
        let totals = &report["totals"];
        let count = |name: &str| totals["usage"][name].as_u64().unwrap_or(0);
        let input = count("fresh_input") + count("cache_read") + count("cache_write");
        [totals["llm_calls"].as_u64().unwrap(), input, count("output")]
    }

    /// Of the two side by side, and of an archive that saw one after the other in the same place.
    #[track_caller]
    fn expect_merged(&self, totals: [u64; 3]) {
        assert_eq!(self.totals("both"), totals, "side by side");
        for version in ["both/old", "both/new"] {
            self.0.copy(self.0.path(version), "live");
            self.0.succeed("convert live -o archive.db");
            fs::remove_dir_all(self.0.path("live")).unwrap();
        }
        assert_eq!(self.totals("archive.db"), totals, "in an archive");
    }

    fn output(&self, path: &str) -> String {
        self.0.succeed(&format!("convert {path}"))
    }
}

const CHAT: &str = "bf9f.jsonl";

#[test]
fn a_copilot_request_that_was_seen_running_counts_once() {
    let chat = Versions::of("copilot-chat/log");
    chat.edit_lines("old", CHAT, |lines| {
        lines.truncate(4);
        lines[3] = lines[3].replace(r#"{"value":"#, r#"{"kind":"thinking","value":"So."},{"value":"#);
        lines.push(json!({"kind": 1, "k": ["requests", 0, "completionTokens"], "v": 70}).to_string());
    });
    chat.expect_merged(chat.totals("both/new"));
}

#[test]
fn a_torn_rewind_of_a_copilot_chat_loses_only_its_prompt() {
    let chat = Versions::of("copilot-chat/log");
    for version in ["old", "new"] {
        chat.edit_lines(version, CHAT, |lines| {
            lines.push(lines[7].replace("ed9c43a4", "00000000").replace("7c054d97", "00000000"));
        });
    }
    chat.edit_lines("new", CHAT, |lines| lines[8].truncate(60));
    assert_eq!(chat.totals("both/new"), chat.totals("both/old"));
}

const EVENTS: &str = "ae52.jsonl";

#[test]
fn copilots_totals_outlast_the_only_message_of_their_run() {
    let cli = Versions::of("copilot-cli/totals");
    cli.edit_lines("new", EVENTS, |lines| lines[14].truncate(60));
    assert_eq!(cli.totals("both/new")[1..], cli.totals("both/old")[1..]);
}

#[test]
fn copilots_early_totals_restart_even_if_they_have_room_for_the_last() {
    let cli = Versions::of("copilot-cli/totals");
    cli.edit_lines("new", EVENTS, |lines| {
        lines[15] = lines[15].replace(r#"3400,"outputTokens":9"#, r#"13400,"outputTokens":109"#);
    });
    let [calls, input, output] = cli.totals("both/old");
    assert_eq!(cli.totals("both/new"), [calls, input + 10_000, output + 100]);
}

#[test]
fn the_transcript_of_a_deleted_chat_is_no_session() {
    let chat = Versions::of("copilot-chat/log");
    let data = json!({"sessionId": "gone", "copilotVersion": "0.48.1", "vscodeVersion": "1.120.0"});
    let events = [
        json!({"type": "session.start", "data": data}),
        json!({"type": "assistant.message", "data": {"content": "Aye."}}),
    ];
    let lines = events.map(|event| format!("{event}\n")).concat();
    chat.0.write("both/new/GitHub.copilot-chat/transcripts/gone.jsonl", lines);
    assert_eq!(chat.totals("both/new"), chat.totals("both/old"));
}

#[test]
fn a_droid_successor_does_not_count_a_deleted_parent_again() {
    let droid = Versions::of("droid/family");
    for ending in ["c5e1.jsonl", "c5e1.settings.json"] {
        fs::remove_file(droid.file("new", ending)).unwrap();
    }
    droid.edit("new", "cb1c.settings.json", |it| {
        it["tokenUsage"]["inputTokens"] = json!(1160);
        it["tokenUsage"]["outputTokens"] = json!(59);
    });
    let [calls, input, output] = droid.totals("both/old");
    assert_eq!([input, output], [2000, 72]);
    assert!(droid.output("both/new").contains("missing-file"));
    droid.expect_merged([calls, 2010, 73]);
}

#[test]
fn a_droid_successor_keeps_its_total_when_the_parent_is_resumed() {
    for (more_input, more_output) in [(100, 5), (400, 20)] {
        let droid = Versions::of("droid/family");
        droid.edit_lines("new", "c5e1.jsonl", |lines| {
            lines.push(lines[4].replace("519d4d47", "00000000").replace("T09:", "T10:"));
        });
        droid.edit("new", "c5e1.settings.json", |it| {
            it["tokenUsage"]["inputTokens"] = json!(1000 + more_input);
            it["tokenUsage"]["outputTokens"] = json!(50 + more_output);
        });
        let totals = [droid.totals("both/old")[0] + 1, 2000 + more_input, 72 + more_output];
        assert!(droid.totals("both/new")[1] < totals[1]);
        assert!(droid.output("both/new").contains("the session before it went on"));
        droid.expect_merged(totals);
    }
}

#[test]
fn a_droid_session_outlasts_its_first_line() {
    let droid = Versions::of("droid/tools");
    droid.edit_lines("new", ".jsonl", |lines| lines[0].truncate(12));
    assert_eq!(droid.totals("both/new"), droid.totals("both/old"));
    assert!(droid.output("both/new").contains("damaged-record"));
}

const SOURCE: &str = "79c3.json";
const FORK: &str = "2fbf.json";

fn compact(chat: &mut Value) {
    let message = json!({"role": "assistant", "content": "Turned."});
    chat["history"] = json!([{"message": message, "conversationSummary": "Turned."}]);
    chat["usage"] = json!({"promptTokens": 1870, "completionTokens": 49});
}

#[test]
fn a_compaction_of_continue_does_not_count_cached_tokens_again() {
    let chats = Versions::of("continue/forked");
    let [calls, input, output] = chats.totals("both/old");
    chats.edit("new", SOURCE, compact);
    assert!(chats.output("both/new").contains("its first calls are copies"));
    assert!(!chats.output("both/old").contains("its first calls are copies"));
    chats.expect_merged([calls, input + 1000, output + 10]);
}

#[test]
fn equal_runs_of_continue_are_no_forks() {
    let chats = Versions::of("continue/forked");
    let source: Value = serde_json::from_slice(&fs::read(chats.file("new", SOURCE)).unwrap()).unwrap();
    chats.edit("new", FORK, |chat| {
        chat["history"] = source["history"].clone();
        chat["usage"] = source["usage"].clone();
    });
    assert_eq!(chats.totals("both/new"), [4, 2 * 870, 2 * 39]);
    assert!(!chats.output("both/new").contains(r#""inherited":true"#));
}

#[test]
fn continues_request_options_are_left_out() {
    let chats = Versions::of("continue/editor");
    chats.edit("new", "d668.json", |chat| {
        chat["history"][3]["promptLogs"][0]["completionOptions"]["apiBase"] =
            json!("https://a:DECOY@b.example");
    });
    let output = chats.output("both/new");
    assert!(!output.contains("DECOY") && output.contains("claude-sonnet-4-6") && output.contains("left-out"));
}

const THREAD: &str = "5c6f.json";

#[test]
fn amps_ledger_does_not_replace_a_call_that_an_edit_dropped() {
    let amp = Versions::of("amp/ledger");
    amp.edit("old", THREAD, |it| drop(it["messages"][4]["content"].as_array_mut().unwrap().remove(0)));
    amp.edit("new", THREAD, |it| it["messages"].as_array_mut().unwrap().truncate(4));
    amp.expect_merged(amp.totals("both/old"));
}

#[test]
fn a_reply_of_amp_that_was_seen_streaming_counts_once() {
    for has_usage in [true, false] {
        let amp = Versions::of("amp/ledger");
        amp.edit("new", THREAD, |it| it["messages"][4]["state"]["type"] = json!("complete"));
        amp.edit("old", THREAD, |it| {
            it["usageLedger"]["events"].as_array_mut().unwrap().pop();
            let reply = &mut it["messages"][4];
            reply["state"]["type"] = json!("streaming");
            reply["usage"]["outputTokens"] = json!(1);
            if !has_usage {
                reply["usage"].take();
            }
        });
        amp.expect_merged(amp.totals("both/new"));
        assert!(!amp.output("archive.db").contains(r#""name":"interrupt""#));
    }
}

#[test]
fn amps_environment_gives_away_no_token_and_no_machine() {
    let amp = Versions::of("amp/ledger");
    amp.edit("new", THREAD, |it| {
        let initial = &mut it["env"]["initial"];
        initial["trees"][0]["repository"]["url"] = json!("https://ada:DECOY@example.com/ada/sundial");
        initial["platform"] = json!({"installationID": "DECOY", "deviceFingerprint": "DECOY"});
    });
    let output = amp.output("both/new");
    assert!(!output.contains("DECOY") && output.contains("example.com/ada/sundial"));
}
