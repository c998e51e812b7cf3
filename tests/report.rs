//! The report's sums and its pages.

use std::fs;

use serde_json::{Value, json};

use crate::sandbox::{Sandbox, files_below};

const KEY: &str = concat!("ghp_", "aB3dE5gH7jK9mN1pQ3sT5vW7yZ9bC1dF3hJ5");

/// Each call reads a million tokens from the cache and writes as many, so it costs $3.10 where it would have cost $4.
const PRICES: &str = r#"{"mine": {"input": 2, "output": 0, "cache_read": 0.1, "cache_write": 3}}"#;

/// A Claude Code session that, on each of these days of March 2026, turns one line into two and commits.
fn session(id: &str, folder: &str, days: &[u8]) -> String {
    let mut lines: Vec<Value> = Vec::new();
    for day in days {
        let mut add = |role: &str, content: Value| {
            let name = |number: usize| format!("{folder}-{number}");
            let usage = json!({"input_tokens": 0, "output_tokens": 1,
                "cache_read_input_tokens": 1_000_000, "cache_creation_input_tokens": 1_000_000});
            let mut message = json!({"role": role, "content": content});
            if role == "assistant" {
                message["id"] = json!(format!("msg_{}", name(lines.len())));
                (message["model"], message["usage"]) = (json!("mine"), usage);
            }
            lines.push(json!({
                "parentUuid": lines.len().checked_sub(1).map(name), "uuid": name(lines.len()), "isSidechain": false,
                "sessionId": id, "cwd": format!("/src/{folder}"), "type": role, "message": message,
                "timestamp": format!("2026-03-{day:02}T12:00:00Z"),
            }));
        };
        let [edit, commit] = ["edit", "commit"].map(|name| format!("{folder}-{name}-{day}"));
        let change = json!({"file_path": format!("/src/{folder}/tide.rs"), "old_string": "ebb\n",
            "new_string": format!("<flow>\n{KEY}\n")});
        add("user", json!(format!("Turn the **tide** on day {day}")));
        add(
            "assistant",
            json!([
                {"type": "tool_use", "id": edit, "name": "Edit", "input": change},
                {"type": "tool_use", "id": commit, "name": "Bash", "input": {"command": "git commit -am tide"}},
            ]),
        );
        for call in [edit, commit] {
            add("user", json!([{"type": "tool_result", "tool_use_id": call, "content": "Done"}]));
        }
    }
    lines.iter().map(|line| format!("{line}\n")).collect()
}

fn team() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("prices.json", PRICES);
    sandbox.write("homes/ann/.claude/projects/p/a.jsonl", session("a", "app", &[1, 7, 8, 14]));
    // A fork, which has the first three days only as a copy.
    sandbox.write("homes/ann/.claude/projects/p/b.jsonl", session("b", "app", &[1, 7, 8]));
    sandbox.write("homes/bob/.claude/projects/p/c.jsonl", session("c", "site", &[9]));
    sandbox.write("homes/bob/.claude/projects/p/d.jsonl", session("d", "old", &[20]));
    sandbox
}

/// The words of a page, with a space for each run of tags.
fn words(page: &str) -> String {
    let body = page.split_once("<body>").unwrap().1;
    let texts = body.split('<').map(|part| part.rsplit('>').next().unwrap());
    texts.flat_map(str::split_whitespace).collect::<Vec<_>>().join(" ")
}

fn assert_says(page: &str, phrases: &[&str]) {
    let words = words(page);
    for phrase in phrases {
        assert!(words.contains(phrase), "{phrase:?} is not in: {words}");
    }
}

const WEEK: &str = "report homes --prices prices.json --timezone UTC --since 2026-03-08 --until 2026-03-14";

#[test]
fn a_week_is_set_against_the_one_before_by_person_and_repository() {
    let sandbox = team();
    assert_says(
        &sandbox.succeed(&format!("{WEEK} --auth-subject-from homes -o -")),
        &[
            "2026-03-08 to 2026-03-14 · against 2026-03-01 to 2026-03-07 ·",
            "Spend $9.30 ▲ 50% from $6.20",
            "Lines changed +6 −3 ▲ 50% from +4 −2",
            "Commits 3 ▲ 50% from 2",
            "Saved by the cache $2.70 ▲ 50% from $1.80",
            "ann $6.20 ± 0% 1 +4 −2 2 bob $3.10 new 1 +2 −1 1",
            "app $6.20 ± 0% 1 +4 −2 2 site $3.10 new 1 +2 −1 1",
            "Mar 8 2026",
        ],
    );
}

#[test]
fn without_a_start_the_last_days_are_compared_and_the_unknown_is_not_zero() {
    let page = team().succeed("report homes --timezone UTC --content none -o -");
    assert_says(
        &page,
        &[
            "Lines changed +12 −6",
            "Commits 6 made",
            "Saved by the cache unpriced",
            "The last 7 days against the 7 before 2026-03-14 to 2026-03-20, against 2026-03-07 to 2026-03-13",
        ],
    );
    assert!(!page.contains("By person") && !page.contains("$0"));
    assert!(!words(page.split_once("<footer id=\"notes\"").unwrap().0).contains("--"));
}

#[test]
fn each_listed_session_links_to_a_redacted_page_with_its_prompts_and_diffs() {
    let sandbox = team();
    sandbox.write("out/notes.txt", "Mine").succeed(&format!("{WEEK} -o out/report.html --pages a#%/é"));
    let report = fs::read_to_string(sandbox.path("out/report.html")).unwrap();
    let printed = sandbox.succeed(&format!("{WEEK} -o - --pages ./a#%/é"));
    let pages: Vec<_> =
        files_below(&sandbox.path("a#%")).into_iter().filter(|it| it.extension().is_some()).collect();
    assert_eq!(pages.len(), 2);
    for path in pages {
        let link = format!("a%23%25/%C3%A9/{}\"", path.file_name().unwrap().display());
        assert!(report.contains(&format!("href=\"../{link}")) && printed.contains(&format!("href=\"{link}")));
        let page = fs::read_to_string(path).unwrap();
        assert!(!page.contains(KEY) && page.contains("<strong>tide</strong>"));
        assert!(page.contains("<del>-ebb\n</del><ins>+&lt;flow&gt;\n+[REDACTED:"), "{page}");
        assert_says(&page, &["Changed files 1 file", " tide.rs +", "Turn the **tide** on day"]);
    }
}

#[test]
fn a_folder_with_unredacted_pages_is_refused_until_it_is_remade() {
    let sandbox = team();
    sandbox.succeed("convert homes --to html -o site");
    let command = format!("{WEEK} -o site/index.html --pages site");
    let run = sandbox.run_line(&command);
    assert!(run.code == 2 && run.stderr.contains("not fit to share"), "{}", run.stderr);
    assert!(!sandbox.path("site/index.html").exists());
    sandbox.succeed(&format!("{command} --remake"));
    assert!(
        files_below(&sandbox.path("site")).iter().all(|it| !fs::read_to_string(it).unwrap().contains(KEY))
    );
}

#[test]
fn a_sum_of_tokens_that_lacks_calls_is_a_lower_bound() {
    let sandbox = Sandbox::new();
    sandbox.write("h/a.jsonl", session("a", "app", &[1]));
    assert!(!sandbox.succeed("report h -o -").contains('≥'));
    let page = sandbox.write("h/b.json", crate::sandbox::chat(1, "Ready?")).succeed("report h -o -");
    assert_says(&page, &["Tokens ≥2", "not recorded", "has calls without tokens"]);
    // Each model, harness and session has all of its tokens or none.
    assert_eq!(page.matches('≥').count(), 1);

    sandbox.write("only-output/a.jsonl", session("a", "app", &[1]).replace("1000000", "0"));
    assert_says(&sandbox.succeed("convert only-output --to html"), &["Tokens ≥1 "]);
}
