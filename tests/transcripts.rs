//! `show`, Markdown, HTML and the report, on histories that the tests write themselves.

use std::fs;

use serde_json::{Value, json};

use crate::sandbox::{Sandbox, files_below};

const HOSTILE: &str = "<script>alert(1)</script> [a](b) \u{1b}]0;title\u{7} \u{9b}2J";

/// An MCPHost log in which `prompt` leads to one tool call and an answer.
fn log(day: u8, prompt: &str, result: &str) -> String {
    let time = format!("2026-05-{day:02}T10:00:00Z");
    let mut messages = [
        json!({"role": "user", "content": prompt}),
        json!({"role": "assistant", "content": "Looking.", "tool_calls": [
            {"id": "c1", "name": "fs__read", "arguments": json!({"path": prompt}).to_string()}]}),
        json!({"role": "tool", "tool_call_id": "c1", "content": result}),
        json!({"role": "assistant", "content": "Low water is at six.\n\nHigh water is at noon."}),
    ];
    for (number, message) in messages.iter_mut().enumerate() {
        (message["id"], message["timestamp"]) = (json!(format!("msg_{day:08x}{number:08x}")), json!(time));
    }
    let metadata = json!({"mcphost_version": "dev", "provider": "ollama", "model": "tiny"});
    json!({"version": "1.0", "created_at": time, "updated_at": time, "metadata": metadata, "messages": messages})
        .to_string()
}

fn two_sessions() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("h/a.json", log(1, "When is the tide?", "1\n2\n3\n4\n5\n6"));
    sandbox.write("h/b.json", log(2, HOSTILE, &format!("```\n{HOSTILE}")));
    sandbox
}

fn show(sandbox: &Sandbox, arguments: &[&str]) -> Value {
    let run = sandbox.run(&[&["show", "h", "--json"], arguments].concat());
    assert_eq!(run.code, 0, "{}", run.stderr);
    assert_eq!(
        sandbox.write("page.json", &run.stdout).run(&["validate", "--schema", "show", "page.json"]).code,
        0
    );
    run.json()
}

fn rows(page: &Value) -> Vec<Value> {
    page["transcripts"]
        .as_array()
        .unwrap()
        .iter()
        .flat_map(|it| it["rows"].as_array().unwrap().clone())
        .collect()
}

fn first_id(sandbox: &Sandbox) -> String {
    show(sandbox, &[])["transcripts"][0]["session_id"].as_str().unwrap().to_owned()
}

#[test]
fn a_conversation_reads_plainly_in_a_pipe() {
    let sandbox = two_sessions();
    let id = first_id(&sandbox);
    let run = sandbox.run(&["show", "h", "--session", &id[..8], "--timezone", "+02:00"]);
    expect_test::expect![[r#"
        ━━ When is the tide?
        ID · mcphost a · 2026-05-01 12:00 · +02:00

        ● user
          When is the tide?

        ● assistant  tiny
          Looking.
          ▸ fs__read  When is the tide?
            1
            2
            3
            4
            … 2 more lines

        ● assistant  tiny
          Low water is at six.

          High water is at noon.

    "#]]
    .assert_eq(&run.stdout.replace(&id, "ID"));
    assert!(sandbox.run(&["show", "h", "-s", &id, "--full"]).stdout.contains("    5\n    6\n"));
}

#[test]
fn the_only_escape_sequences_are_our_colours_and_no_color_removes_them() {
    let sandbox = two_sessions();
    let output = |variables: &[(&str, &str)]| {
        let output =
            sandbox.command(&["show", "h", "--full"]).envs(variables.iter().copied()).output().unwrap();
        String::from_utf8(output.stdout).unwrap()
    };
    let coloured = output(&[("CLICOLOR_FORCE", "1")]);
    assert!(
        coloured.contains("\u{1b}[1m")
            && !coloured.contains(['\u{7}', '\u{9b}'])
            && !coloured.contains("\u{1b}]")
    );
    let plain = output(&[("CLICOLOR_FORCE", "1"), ("NO_COLOR", "1")]);
    assert!(plain.contains(r"\u{1b}]0;title\u{7}") && !plain.contains('\u{1b}'));
}

#[test]
fn a_search_covers_every_session_with_its_tool_calls() {
    let sandbox = two_sessions();
    let found = |arguments| rows(&show(&sandbox, arguments)).len();
    assert_eq!(found(&["--grep", "HIGH WATER"]), 2);
    assert_eq!(found(&["--grep", "tide"]), 2);
    assert_eq!(found(&["--grep", "path"]), 0);
    assert_eq!(found(&["--grep", "water", "--role", "user"]), 0);
    assert_eq!((found(&["--role", "user,tool"]), found(&["--role", "all"])), (4, 8));
}

#[test]
fn pages_join_up_across_sessions() {
    let sandbox = two_sessions();
    for limit in ["1", "3", "4"] {
        let mut page = show(&sandbox, &["--limit", limit]);
        let mut paged = rows(&page);
        while let Some(cursor) = page["next_cursor"].as_str() {
            page = show(&sandbox, &["--limit", limit, "--cursor", cursor]);
            paged.extend(rows(&page));
        }
        assert_eq!(paged, rows(&show(&sandbox, &[])));
    }
}

#[test]
fn a_foreign_cursor_or_an_unclear_session_is_refused_with_the_cause() {
    let sandbox = two_sessions();
    let page = show(&sandbox, &["--limit", "5"]);
    let (cursor, first) = (page["next_cursor"].as_str().unwrap(), first_id(&sandbox));
    let cases: [(&[&str], &str); 5] = [
        (&["--cursor", "nonsense"], "not a cursor"),
        (&["--cursor", cursor, "--subagents"], "another choice"),
        (&["--cursor", cursor, "--session", &first], "not among those chosen"),
        (&["--session", "zzz"], "no session has an id that begins with `zzz`"),
        (&["--session", ""], "2 sessions"),
    ];
    for (arguments, cause) in cases {
        let run = sandbox.run(&[&["show", "h", "--json"], arguments].concat());
        assert!(run.code == 2 && run.stdout.is_empty() && run.stderr.contains(cause), "{}", run.stderr);
    }
}

#[test]
fn markdown_keeps_history_text_as_text() {
    let sandbox = two_sessions();
    let run = sandbox.run(&["convert", "h/b.json", "--to", "markdown"]);
    expect_test::expect![[r##"
        # \<script\>alert(1)\</script\> \[a\](b) \\u\{1b}\]0;title\\u\{7} \\u\{9b}2J

        - **Status:** completed
        - **Model calls:** 2
        - **Tool calls:** 1
        - **Started:** 2026-05-02 10:00 UTC
        - **Harness:** mcphost
        - **Model:** tiny
        - **Id:** 2a882f4c785ea4e6c2ca29892ecdc690

        ## User

        \<script\>alert(1)\</script\> \[a\](b) \\u\{1b}\]0;title\\u\{7} \\u\{9b}2J

        ### Assistant

        Looking.

        <details>
        <summary><b>fs__read</b> <code>&lt;script&gt;alert(1)&lt;/script&gt; [a](b) \u{1b}]0;title\u{7} \u{9b}2J</code></summary>

        ```json
        {"path":"<script>alert(1)</script> [a](b) \u001b]0;title\u0007 \u{9b}2J"}
        ```

        ````text
        ```
        <script>alert(1)</script> [a](b) \u{1b}]0;title\u{7} \u{9b}2J
        ````

        </details>

        ### Assistant

        Low water is at six.

        High water is at noon.

    "##]].assert_eq(&run.stdout);
}

#[test]
fn a_folder_gets_a_file_for_each_session_and_a_file_gets_them_all() {
    let sandbox = two_sessions();
    for (format, extension, marker) in [("markdown", "md", "- **Id:**"), ("html", "html", "<article")] {
        assert_eq!(sandbox.run(&["convert", "h", "--to", format, "-o", format]).code, 0);
        let files = files_below(&sandbox.path(format));
        assert_eq!(files.iter().map(|file| file.extension().unwrap()).collect::<Vec<_>>(), [extension; 2]);

        let name = format!("all.{extension}");
        assert_eq!(sandbox.run(&["convert", "h", "-o", &name]).code, 0);
        let all = fs::read_to_string(sandbox.path(&name)).unwrap();
        assert_eq!(all.matches(marker).count(), 2);
        assert_eq!(all, sandbox.run(&["convert", "h", "--to", format]).stdout);
    }
}

#[test]
fn pages_escape_history_text_and_forbid_the_network() {
    let sandbox = two_sessions();
    for command in [&["convert", "h", "--to", "html"][..], &["report", "h", "-o", "-"]] {
        let page = sandbox.run(command).stdout;
        assert!(page.contains("&lt;script&gt;alert(1)") && page.contains("default-src 'none'"));
        assert_eq!((page.matches("<script").count(), page.matches("</html>").count()), (1, 1));
        assert!(!page.contains(['\u{1b}', '\u{9b}']) && !page.contains("http:") && !page.contains("https:"));
    }
}

#[test]
fn the_report_covers_its_period_and_says_what_it_lacks() {
    let sandbox = two_sessions();
    let page = sandbox.run(&["report", "h", "--until", "2026-05-01", "-o", "-"]).stdout;
    assert!(page.contains("When is the tide?") && !page.contains("alert(1)"));
    assert!(page.contains("are not recorded (mcphost), so the totals lack them.") && !page.contains("$0"));
    assert_eq!(sandbox.run(&["report", "h", "-o", "h/a.json"]).code, 2);
}

#[test]
fn a_conversation_is_wrapped_to_the_stated_columns() {
    let (sandbox, prompt) = (Sandbox::new(), ["tide"; 15].join(" "));
    sandbox.write("h/a.json", log(1, &prompt, "1"));
    let has_line = |columns: &str, words: usize| {
        let run = sandbox.finish(sandbox.command(&["show", "h", "--role", "user"]).env("COLUMNS", columns));
        run.stdout.lines().any(|line| line.trim() == ["tide"; 15][..words].join(" "))
    };
    assert!(has_line("44", 8) && !has_line("44", 15));
    assert!(["200", "0", "wide"].iter().all(|columns| has_line(columns, 15)));
}
