//! `sessum search`, and `show` at its hits.

use serde_json::{Value, json};
use sessum::search::{Place, Terms};
use sessum_core::search::{fold, fold_into, texts};

use crate::claude::{Step, conversation};
use crate::sandbox::{Sandbox, chat, repository};

fn harbour() -> Sandbox {
    let steps = [
        Step::Prompt("Why does quokka-pad fail at Low\n  Water? 東京都の天気 ΟΔΟΣ"),
        Step::Reply("The tides module calls a::b, and NEAR(x) OR y* is text."),
        Step::Tool(
            json!({"command": "cat C:\\new\\tide.txt\necho \"done\""}),
            "1\n2\n3\n4\n5\nerror: no tide table",
        ),
        Step::Reply("The tide table is missing."),
        Step::Prompt("Fetch the tide table."),
    ];
    let sandbox = Sandbox::new();
    sandbox.write("h/one.jsonl", conversation("one", "harbour", &steps));
    sandbox
}

fn search(sandbox: &Sandbox, arguments: &[&str]) -> Value {
    let run = sandbox.run(&[&["search", arguments[0], "h", "--json"], &arguments[1..]].concat());
    assert_eq!(run.code, 0, "{}", run.stderr);
    run.json()
}

fn field(sandbox: &Sandbox, name: &str, arguments: &[&str]) -> Vec<String> {
    let found = search(sandbox, arguments);
    found["hits"].as_array().unwrap().iter().map(|hit| hit[name].as_str().unwrap().to_owned()).collect()
}

#[test]
fn words_phrases_code_and_other_scripts_are_found() {
    let sandbox = harbour();
    let cases: [(&str, &[&str]); 18] = [
        ("water QUOKKA-PAD", &["prompt"]),
        ("\"low water\"", &["prompt"]),
        ("fail \"low water", &["prompt"]),
        ("\"water low\"", &[]),
        ("quokka missing", &[]),
        ("京都", &["prompt"]),
        ("οδος", &["prompt"]),
        ("A::B", &["reply"]),
        ("near(x) OR y*", &["reply"]),
        ("quok*", &[]),
        ("c:\\new\\tide.txt", &["tool_input"]),
        ("\"txt echo\"", &["tool_input"]),
        ("necho", &[]),
        ("command", &[]),
        ("musing", &[]),
        ("error:", &["tool_output"]),
        ("echo error table", &["tool_output"]),
        ("tide", &["prompt", "reply", "tool_input", "reply"]),
    ];
    for (query, places) in cases {
        assert_eq!(field(&sandbox, "place", &[query]), places, "{query}");
    }
    sandbox
        .write("hits.json", search(&sandbox, &["tide"]).to_string())
        .succeed("validate --schema search hits.json");
}

#[test]
fn places_and_times_select_hits() {
    let sandbox = harbour();
    let places = |arguments: &[&str]| field(&sandbox, "place", &[&["table"], arguments].concat());
    assert_eq!(places(&["--in", "tools"]), ["tool_output"]);
    assert_eq!(places(&["--in", "prompts,replies"]), ["prompt", "reply"]);
    assert!(places(&["--in", "tool-input"]).is_empty());
    assert_eq!(places(&["--since", "2026-03-04", "--until", "2026-03-04"]), ["reply"]);
}

#[test]
fn the_best_hits_are_kept_and_then_grouped_by_session() {
    let sandbox = harbour();
    sandbox.write("h/two.json", chat(9, "A tide?")).write("h/three.json", chat(20, "Riptides?"));
    let sessions = |limit| field(&sandbox, "harness_session_id", &["tide", "-n", limit]);
    assert_eq!(sessions("9"), ["two", "one", "one", "one", "one", "three"]);
    assert_eq!(sessions("5"), ["two", "one", "one", "one", "three"]);
    assert_eq!(search(&sandbox, &["tide", "-n", "5"])["has_more"], true);
    assert_eq!(search(&sandbox, &["tide", "-n", "6"])["has_more"], false);

    for day in 1..=21 {
        sandbox.write(&format!("h/{day}.json"), chat(day, &format!("Ebb {day}")));
    }
    let run = sandbox.run(&["search", "ebb", "h"]);
    assert!(run.stdout.matches("--span").count() == 20 && run.stderr.contains("there are more"));
    assert_eq!(field(&sandbox, "place", &["ebb"]).len(), 21);
}

#[test]
fn a_copy_is_found_once_and_in_a_fork_that_is_searched_alone() {
    let steps = [Step::Prompt("Chart the reef."), Step::Reply("Aye."), Step::Prompt("And the bay.")];
    let sandbox = Sandbox::new();
    sandbox.write("h/a.jsonl", conversation("a", "reef", &steps[..2]));
    sandbox.write("h/b.jsonl", conversation("b", "reef", &steps));
    assert_eq!(field(&sandbox, "harness_session_id", &["reef"]).len(), 1);
    for id in field(&sandbox, "session_id", &["the"]) {
        assert_eq!(field(&sandbox, "session_id", &["reef", "-s", &id]), [id]);
    }
}

#[test]
fn what_privacy_takes_out_cannot_be_probed() {
    let sandbox = harbour();
    assert!(field(&sandbox, "place", &["quokka", "--redact-pattern", "quokka-\\w+"]).is_empty());
    assert!(field(&sandbox, "place", &["error", "--content", "text"]).is_empty());
    assert!(field(&sandbox, "place", &["tide", "--content", "none"]).is_empty());
}

#[test]
fn a_snippet_is_short_safe_and_where_the_terms_meet() {
    let filler = "İȺ 漢字漢字 ".repeat(200);
    let sandbox = Sandbox::new();
    let prompt = format!("kelp {filler}\u{1b}]0;x\u{7} \u{1b}[31mred Kelp\n\nforest {filler}");
    sandbox.write("h/a.json", chat(1, &prompt));
    let snippet = field(&sandbox, "snippet", &["forest kelp"]).remove(0);
    assert!(snippet.contains("Kelp forest") && snippet.chars().count() <= 150, "{snippet}");

    sandbox.write("h/b.json", chat(2, &format!("An otter {filler} dives.")));
    let apart = field(&sandbox, "snippet", &["dives otter"]).remove(0);
    assert!(
        apart.starts_with("An otter") && apart.ends_with("dives.") && apart.chars().count() <= 150,
        "{apart}"
    );

    let mut command = sandbox.command(&["search", "forest kelp", "h"]);
    let plain = sandbox.finish(command.env("COLUMNS", "80")).stdout;
    assert!(plain.contains(r"\u{1b}]0;x\u{7}") && !plain.contains(['\u{1b}', '\u{7}']), "{plain}");
    assert!(
        plain.lines().all(|line| line.chars().count() + line.matches(['漢', '字']).count() <= 80),
        "{plain}"
    );
    assert!(sandbox.finish(command.env("CLICOLOR_FORCE", "1")).stdout.contains("\u{1b}[33mKelp\u{1b}[0m"));
}

#[test]
fn mistakes_are_explained() {
    let sandbox = harbour();
    sandbox.write("table/notes.txt", "");
    let cases: [(&[&str], i32, &str); 5] = [
        (&["search", "low", "water"], 2, "one argument"),
        (&["search", "tide", "table"], 1, "one argument"),
        (&["search", " \"\" ", "h"], 2, "no word"),
        (&["search", "walrus", "h"], 0, "no hit in 1 session"),
        (&["show", "h", "--grep", "table error"], 0, "`sessum search`"),
    ];
    for (arguments, code, said) in cases {
        let run = sandbox.run(arguments);
        assert!(run.code == code && run.stderr.contains(said), "{arguments:?}: {}", run.stderr);
    }
}

#[test]
fn an_error_in_the_tool_output_of_two_sessions_is_found_and_shown() {
    let sandbox = harbour();
    let output = format!("1\n2\n3\n4\n5\n{}ERROR: no tide table", "noise ".repeat(100));
    sandbox.write(
        "h/two.jsonl",
        conversation("two", "quay", &[Step::Tool(json!({"command": "make"}), &output)]),
    );
    let mut sessions = field(&sandbox, "harness_session_id", &["\"error: no tide\""]);
    sessions.sort();
    assert_eq!(sessions, ["one", "two"]);

    let shown = sandbox.run(&["show", "h", "--grep", "error: no tide"]).stdout;
    assert!(
        shown.contains("error: no tide table") && shown.contains("noise ERROR: no tide table"),
        "{shown}"
    );
    assert_eq!(shown.matches("… 5 other lines").count(), 2, "{shown}");
    let shown = sandbox.run(&["show", "h", "--grep", "echo \"done"]).stdout;
    assert!(shown.contains("echo \"done\"") && !shown.contains("error:"), "{shown}");
}

#[test]
fn show_opens_a_hit_by_its_printed_address() {
    let sandbox = harbour();
    let printed = sandbox.succeed("search error: h");
    let address: Vec<_> = printed[printed.find("-s ").unwrap()..].split_whitespace().take(4).collect();
    let shown = sandbox.succeed(&format!("show h {}", address.join(" ")));
    assert!(shown.contains("error: no tide table") && !shown.contains("a::b"), "{shown}");
}

#[test]
fn every_searchable_span_of_the_fixtures_begins_a_transcript() {
    let (sessions, _) = sessum::Reader::new().discover([repository("fixtures")]).unwrap().collect();
    let mut opened = 0;
    for session in &sessions {
        for span in &session.spans {
            if texts(span, Place::ALL).iter().all(|(_, text)| text.trim().is_empty()) {
                continue;
            }
            let mut query = sessum::transcript::Query::default();
            query.span = Some(span.id.to_string());
            let first = serde_json::to_string(&query.transcript(session).rows.first()).unwrap();
            assert!(first.contains(&span.id.to_string()), "{:?}: {span:?}", session.sources);
            opened += 1;
        }
    }
    assert!(opened > 500);
}

#[test]
fn the_fast_fold_is_the_fold_of_each_character_and_joins_the_cases() {
    let all: String = ('\0'..'\u{1f000}').collect();
    let mut folded = String::new();
    fold_into(&all, &mut folded);
    assert!(folded.chars().eq(all.chars().map(fold)));
    for character in all.chars() {
        assert_eq!(fold(fold(character)), fold(character));
        assert_eq!(fold(character.to_lowercase().next().unwrap()), fold(character));
    }
}

#[test]
fn any_part_of_a_text_is_marked_and_is_in_its_snippet() {
    let mut random = fastrand::Rng::with_seed(7);
    for _ in 0..300 {
        let letters = (0..random.usize(1..400))
            .map(|_| random.choice("aAb İȺẞς\n\u{a0}東-".chars().collect::<Vec<_>>()));
        let letters: Vec<char> = letters.flatten().collect();
        let part: String =
            letters[random.usize(..letters.len())..].iter().take(random.usize(1..200)).collect();
        let (terms, text) = (Terms::parse(&format!("\"{part}\"")), String::from_iter(letters));
        let is_blank = part.trim().is_empty();
        assert_eq!(terms.marks(&text).is_empty(), is_blank, "{part:?} in {text:?}");
        assert_eq!(terms.marks(&terms.snippet(&text)).is_empty(), is_blank, "{part:?} in {text:?}");
    }
}
