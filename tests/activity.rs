//! Repositories, MCP servers, skills, latency, commits, pull requests and labels.

use serde_json::{Value, json};

use crate::sandbox::{Sandbox, cases};

const LOG: &str = "home/.claude/projects/p/0a1b2c3d-0000-4000-8000-000000000001.jsonl";

/// A session of Claude Code, record by record.
struct History {
    cwd: String,
    branch: &'static str,
    second: u32,
    records: Vec<Value>,
}

impl History {
    fn new(cwd: &str) -> Self {
        Self { cwd: cwd.to_owned(), branch: "main", second: 0, records: Vec::new() }
    }

    fn asked(cwd: &str) -> Self {
        Self::new(cwd).prompt(0, "Go on")
    }

    fn add(mut self, after: u32, mut record: Value) -> Self {
        let number = self.records.len();
        self.second += after;
        let (hour, minute, second) = (self.second / 3600, self.second / 60 % 60, self.second % 60);
        record["timestamp"] = format!("2026-03-02T{hour:02}:{minute:02}:{second:02}Z").into();
        record["uuid"] = format!("u{number}").into();
        record["parentUuid"] = json!(number.checked_sub(1).map(|parent| format!("u{parent}")));
        record["sessionId"] = "0a1b2c3d-0000-4000-8000-000000000001".into();
        record["cwd"] = self.cwd.clone().into();
        record["gitBranch"] = self.branch.into();
        self.records.push(record);
        self
    }

    fn prompt(self, after: u32, text: &str) -> Self {
        self.add(after, json!({"type": "user", "message": {"role": "user", "content": text}}))
    }

    fn reply(self, after: u32, block: &Value) -> Self {
        let id = format!("msg_{}", self.records.len());
        let message = json!({"id": id, "role": "assistant", "model": "claude-sonnet-4-5", "content": [block],
            "usage": {"input_tokens": 10, "output_tokens": 1}});
        self.add(after, json!({"type": "assistant", "message": message}))
    }

    fn say(self, after: u32) -> Self {
        self.reply(after, &json!({"type": "text", "text": "Done."}))
    }

    /// The reply takes 2 seconds, and the tool waits 100 for approval.
    fn tool(self, name: &str, input: &Value, result: &str, is_error: bool) -> Self {
        let id = format!("toolu_{}", self.records.len());
        let result =
            json!({"type": "tool_result", "tool_use_id": id, "content": result, "is_error": is_error});
        self.reply(2, &json!({"type": "tool_use", "id": id, "name": name, "input": input}))
            .add(100, json!({"type": "user", "message": {"role": "user", "content": [result]}}))
    }

    fn run(self, command: &str, result: &str) -> Self {
        self.tool("Bash", &json!({"command": command}), result, false)
    }

    fn link(self, url: &str) -> Self {
        self.add(0, json!({"type": "pr-link", "prUrl": url}))
    }

    fn write(&self, sandbox: &Sandbox) {
        sandbox.write(LOG, self.records.iter().map(|record| format!("{record}\n")).collect::<String>());
    }

    fn sandbox(&self) -> Sandbox {
        let sandbox = Sandbox::new();
        self.write(&sandbox);
        sandbox
    }

    fn session(&self) -> Value {
        self.sandbox().convert(&["home"]).remove(0)
    }
}

fn each(session: &Value, kind: &str, field: &str) -> Value {
    let spans = session["spans"].as_array().unwrap().iter();
    spans.filter(|span| span["kind"] == kind).map(|span| span[field].clone()).collect()
}

#[test]
fn a_worktree_folds_and_its_project_stays() {
    let session = History::asked("/home/ada/app/.worktrees/1").say(1).session();
    assert_eq!((&session["repository"], &session["project"]), (&json!("app"), &json!("1")));
    assert_eq!(each(&session, "llm", "repository"), json!(["app"]));
}

#[test]
fn a_sub_folder_folds_where_the_history_shows_the_root() {
    let start = || History::asked("/home/ada/app/web");
    let read = |path: &str| start().tool("Read", &json!({"file_path": path}), "Be brief.", false);
    let histories = [
        (start().run("git push", "To github.com:acme/app.git\n   1a..2b  main -> main"), "app"),
        (start().run("git remote -v", "origin\thttps://github.com/acme/app (fetch)"), "app"),
        (start().run("git rev-parse --show-toplevel", "/home/ada/app"), "app"),
        (History { cwd: "/home/ada/app".to_owned(), ..start() }.say(1), "app"),
        (read("/home/ada/app/.github/workflows/ci.yml"), "app"),
        (read("/home/ada/app/CLAUDE.md"), "web"),
        (read("/home/ada/.git/config"), "web"),
        (read("/home/ada/app/.git/config").run("git rev-parse --show-toplevel", "/home/ada/app/web"), "web"),
        (start().run("cd ~/other && git push", "To github.com:acme/other.git"), "web"),
        (start().run("cat push.log", "To github.com:acme/app.git"), "web"),
    ];
    for (number, (history, repository)) in histories.iter().enumerate() {
        assert_eq!(history.session()["repository"], *repository, "{number}");
        let withheld = history.sandbox().convert(&["home", "--content", "none"]);
        assert_eq!(withheld[0]["repository"], *repository, "{number}");
    }
}

/// A home with a session in a sub-folder of the worktree `fix` of the checkout `app`.
fn machine(config: &str) -> (Sandbox, History) {
    let sandbox = Sandbox::new();
    sandbox
        .write("home/app/.git/HEAD", "ref: refs/heads/main\n")
        .write("home/app/.git/config", config)
        .write("home/app/.git/worktrees/fix/commondir", "../..\n")
        .write("home/fix/.git", "gitdir: ../app/.git/worktrees/fix\n");
    let history = History::asked(sandbox.path("home/fix/web").to_str().unwrap()).say(1);
    history.write(&sandbox);
    (sandbox, history)
}

const REMOTES: &str = "[remote \"fork\"]\n\turl = git@github.com:ada/app.git\n\
    [remote \"origin\"]\n\turl = https://ada:secret@github.com/acme/app.git\n";

#[test]
fn the_checkout_is_asked_only_without_a_path() {
    let (sandbox, _) = machine(REMOTES);
    assert_eq!(sandbox.convert(&[])[0]["repository"], "github.com/acme/app");
    assert!(!sandbox.succeed("convert").contains("secret"));
    assert_eq!(sandbox.convert(&["--repo", "git@GitHub.com:acme/app.git"]).len(), 1);
    assert_eq!(sandbox.convert(&["home"])[0]["repository"], "web");
    assert!(!sandbox.succeed("convert --content none").contains("acme"));
    assert_eq!(machine("[core]\n").0.convert(&[])[0]["repository"], "app");
}

#[test]
fn a_home_of_dotfiles_is_not_the_root_of_what_is_in_it() {
    let sandbox = Sandbox::new();
    sandbox.write("home/.git/HEAD", "").write("home/.git/config", REMOTES);
    History::asked(sandbox.path("home/notes").to_str().unwrap()).say(1).write(&sandbox);
    assert_eq!(sandbox.convert(&[])[0]["repository"], "notes");
}

#[test]
fn an_archive_keeps_the_remote_of_a_checkout_that_has_gone() {
    let (sandbox, history) = machine(REMOTES);
    sandbox.succeed("convert -o all.db");
    std::fs::remove_dir_all(sandbox.path("home/fix")).unwrap();
    history.prompt(1, "More").say(1).write(&sandbox);
    sandbox.succeed("convert -o all.db");
    let session = &sandbox.convert(&["all.db"])[0];
    assert_eq!(session["repository"], "github.com/acme/app");
    assert_eq!(each(session, "llm", "repository"), json!(["github.com/acme/app", "github.com/acme/app"]));
}

#[test]
fn servers_and_skills_are_named() {
    let session = History::asked("/w")
        .tool("mcp__my_db__run_all", &json!({}), "", false)
        .tool("ReadMcpResourceTool", &json!({"server": "wiki"}), "", false)
        .tool("Skill", &json!({"skill": "pdf"}), "", false)
        .run("sed -n 1,200p ~/.codex/skills/tides/SKILL.md", "")
        .run("rm ~/.codex/skills/tides/SKILL.md", "")
        .session();
    assert_eq!(each(&session, "tool", "mcp_server"), json!(["my_db", "wiki", null, null, null]));
    assert_eq!(each(&session, "tool", "mcp_tool"), json!(["run_all", null, null, null, null]));
    assert_eq!(each(&session, "tool", "skill"), json!([null, null, "pdf", "tides", null]));
}

#[test]
fn latency_leaves_out_waits_and_is_never_a_false_zero() {
    let session = History::asked("/w")
        .run("ls", "a")
        .say(3)
        .prompt(5000, "Resumed")
        .say(4)
        .prompt(9, "Written together")
        .say(0)
        .prompt(9, "Retried")
        .add(1, json!({"type": "system", "subtype": "api_error"}))
        .say(40)
        .prompt(9, "Asleep")
        .say(7200)
        .say(5)
        .session();
    assert_eq!(each(&session, "llm", "latency_ms"), json!([2000, 3000, 4000, null, null, null, null]));
}

#[test]
fn only_what_was_made_is_listed() {
    let url = |number: u8| format!("https://github.com/acme/app/pull/{number}");
    let failed = |command: &str| json!({"command": command});
    let session = History::asked("/w")
        .link(&url(9))
        .run(
            "git commit -m a",
            "[pid 1234567] hook\n[main (root-commit) 1a2b3c4] a\n 1 file changed, 1 insertion(+)",
        )
        .tool("Bash", &failed("git commit -m b && git push"), "[detached HEAD 2b3c4d5] b\nrejected", true)
        .run("cat commit.log", "[main 3c4d5e6] c")
        .run("gh pr create --fill", &format!("Creating a pull request\n\n{}\n", url(1)))
        .link(&url(1))
        .tool("Bash", &failed("gh pr create"), &format!("a pull request already exists:\n{}", url(2)), true)
        .run("gh pr view 3", &url(3))
        .link(&url(3))
        .tool("mcp__github__create_pull_request", &json!({}), &json!({"url": url(4)}).to_string(), false)
        .tool("mcp__github__create_pull_request_review", &json!({}), &url(5), false)
        .run("./ship.sh", "Shipped.")
        .link(&url(6))
        .session();
    assert_eq!(session["summary"]["commits"], json!(["1a2b3c4", "2b3c4d5"]));
    assert_eq!(session["summary"]["pull_requests"], json!([url(1), url(4), url(6)]));
}

#[test]
fn an_outline_tells_the_same_as_the_content() {
    use sessum::model::{Session, SpanKind};
    use sessum::{Detail, Reader};

    let sandbox = Sandbox::new();
    for (number, case) in cases("fixtures").iter().enumerate() {
        sandbox.copy(case, &format!("all/{number}"));
    }
    let facts = |detail| {
        let mut facts = Vec::new();
        let histories = Reader::new().detail(detail).discover([sandbox.path("all")]).unwrap();
        histories.for_each(|session: Session| {
            facts.push(json!([session.id, session.repository, session.summary.label]));
            facts.extend(session.spans.iter().filter_map(|span| match &span.kind {
                SpanKind::Llm(call) => Some(json!([span.id, call.latency_ms])),
                SpanKind::Tool(it) => {
                    Some(json!([span.id, it.mcp_server, it.mcp_tool, it.skill, it.commits, it.pull_requests]))
                }
                _ => None,
            }));
        });
        facts
    };
    let (outline, content) = (facts(Detail::Outline), facts(Detail::Content));
    assert!(outline.len() == content.len() && !content.is_empty());
    for (outline, content) in outline.iter().zip(&content) {
        assert_eq!(outline, content);
    }
}

#[test]
fn a_session_without_a_prompt_goes_by_its_plan() {
    let plan = json!({"type": "user", "planContent": "…",
        "message": {"role": "user", "content": "Implement the following plan:\n\n# Slow the ramp\n\nSteps"}});
    let history = History::new("/w").add(0, plan).say(1);
    assert!(history.sandbox().succeed("list home").contains("Slow the ramp"));
    assert_eq!(history.prompt(1, "## Now test it").session()["summary"]["label"], "Now test it");
    assert_eq!(History::new("/w").prompt(0, "#12 is back").session()["summary"]["label"], "#12 is back");
}

#[test]
fn a_page_has_the_whole_line_and_show_the_harness_s_id() {
    let line = "Find out why the oven ramps up too fast on Mondays and write down what you learn";
    let sandbox = History::new("/w").prompt(0, &format!("# {line}\nThanks")).say(1).sandbox();
    assert!(sandbox.succeed("convert home --to markdown").starts_with(&format!("# {line}\n")));
    assert!(sandbox.succeed("convert home --to html").contains(&format!("{line}</h1>")));
    assert!(sandbox.succeed("show home").contains("claude-code 0a1b2c3d-0000-4000-8000-000000000001"));
}

#[test]
fn calls_in_another_checkout_are_that_one_s() {
    let go = |history: History, cwd: &str, branch| History { cwd: cwd.to_owned(), branch, ..history }.say(1);
    let history = go(History::asked("/home/ada/app").say(1), "/home/ada/billing", "main");
    let history = go(go(history, "/home/ada/billing/src", "main"), "/home/ada/scratch", "HEAD");
    let sandbox = history.sandbox();
    sandbox.succeed("convert home -o all.db");
    go(history, "/home/ada/app/web", "main").write(&sandbox);
    sandbox.succeed("convert home -o all.db");
    for source in ["home", "all.db"] {
        let session = &sandbox.convert(&[source, "--repo", "billing"])[0];
        assert_eq!(each(session, "llm", "repository"), json!(["app", "billing", "billing", "app", "app"]));
    }

    let beside = |branch| go(History::asked("/srv/x/web").say(1), "/srv/x/api", branch).session();
    assert_eq!(each(&beside("main"), "llm", "repository"), json!(["web", "web"]));
    assert_eq!(each(&beside("dev"), "llm", "repository"), json!(["web", "api"]));
}

#[test]
fn commits_are_counted_alike_everywhere() {
    let start = || History::asked("/w").run("git commit -m a", "[main 1a2b3c4] a");
    let pushed = json!({"command": "git commit -m b && git push"});
    let clean = "On branch main\nnothing to commit, working tree clean";
    let histories = [
        (start().run("git commit --amend --no-edit", "[main 2a2b3c4] a"), 1),
        (start().run("git commit --amend --dry-run; git commit -m --amend", "[main 2a2b3c4] --amend"), 2),
        (start().run("git commit -m b 2>&1 | tail -5", clean), 1),
        (start().run("git commit -m b; git status", "husky - pre-commit script failed (code 1)"), 1),
        (start().run("git commit -qm b && git status", clean), 2),
        (start().tool("Bash", &pushed, "[main 3a2b3c4] b\n! [rejected]", true), 2),
        (start().run("git cherry-pick x", "[main 4a2b3c4] x"), 2),
    ];
    for (number, (history, commits)) in histories.iter().enumerate() {
        let sandbox = history.sandbox();
        assert_eq!(sandbox.convert(&["home"])[0]["summary"]["git_commits"], *commits, "{number}");
        sandbox.succeed("convert home -o all.db");
        for source in ["home", "all.db", "home --content none"] {
            let report = sandbox.succeed(&format!("report {source} -o -"));
            let row = report.split_once("id=\"by-repository\"").unwrap().1.split_once("</tbody>").unwrap().0;
            assert!(row.ends_with(&format!(">{commits}</td></tr>")), "{number}, {source}: {row}");
        }
    }
}

#[test]
fn other_harnesses_skills_and_relays_are_named() {
    let session = History::asked("/w")
        .tool("read_skill", &json!({"skillName": "pdf"}), "", false)
        .tool("load_skill", &json!({"name": "tides/table.md"}), "", false)
        .tool("Skill", &json!({"command": "deploy to Oslo"}), "", false)
        .tool("CallDynamicTool", &json!({"namespace": "wiki", "toolName": "find"}), "", false)
        .session();
    assert_eq!(each(&session, "tool", "skill"), json!(["pdf", "tides", "deploy", null]));
    assert_eq!(each(&session, "tool", "mcp_server"), json!([null, null, null, "wiki"]));
}

#[test]
fn a_withheld_input_leaves_only_a_name() {
    let history = History::asked("/w").tool("Skill", &json!({"skill": "pdf"}), "", false).tool(
        "Skill",
        &json!({"skill": "any words at all"}),
        "",
        false,
    );
    let session = &history.sandbox().convert(&["home", "--content", "text"])[0];
    assert_eq!(each(session, "tool", "skill"), json!(["pdf", "unknown"]));
}

#[test]
fn a_patch_follows_cd_and_a_moved_file_is_found_by_its_old_name() {
    let patch =
        |head: &str| format!("apply_patch <<'E'\n*** Begin Patch\n{head}\n@@\n-a\n+b\n*** End Patch\nE");
    let history = History::asked("/w")
        .run(&format!("cd web && {}", patch("*** Update File: a.js")), "")
        .run(&patch("*** Update File: /w/web/a.js"), "")
        .run(&patch("*** Update File: old.rs\n*** Move to: new.rs"), "");
    let session = &history.sandbox().convert(&["home", "--file", "old.rs"])[0];
    assert_eq!(session["summary"]["files_changed"], 2);
    assert_eq!(each(session, "tool", "edits")[0][0]["path"], "web/a.js");
    assert_eq!(each(session, "tool", "path"), json!([null, null, "old.rs"]));
}

#[test]
fn a_changed_secret_is_in_no_diff() {
    let edit = |history: History, old: &str, lines: &[&str]| {
        let input = json!({"file_path": "/w/a.yaml", "old_string": old, "new_string": "b"});
        let mut history = history.tool("Edit", &input, "Done.", false);
        let hunk = json!({"oldStart": 1, "oldLines": 2, "newStart": 1, "newLines": 2, "lines": lines});
        history.records.last_mut().unwrap()["toolUseResult"] =
            json!({"filePath": "/w/a.yaml", "structuredPatch": [hunk]});
        history
    };
    let named = ["   - name: DB_PASSWORD", "-    value: ZZc8f7d6a", "+    value: ZZd8f7d6a"];
    let history = edit(History::asked("/w"), "a", &named);
    let history = edit(history, "a", &[" password: |", "-  ZZe8f7d6aQw", "+  ZZf8f7d6aQw"]);
    let history = edit(history, "password: |\n  ZZg8f7d6aQw", &["-  ZZg8f7d6aQw", "+b"]);
    let sandbox = history.run("git diff", &format!("@@ -1,2 +1,2 @@\n{}\n", named.join("\n"))).sandbox();
    assert!(sandbox.succeed("convert home").contains("ZZf8f7d6aQw"));

    let redacted = sandbox.succeed("convert home --redact");
    assert!(!redacted.contains("ZZ"), "{redacted}");
    assert!(redacted.contains(r"-    value: [REDACTED:assignment]\n+    value: [REDACTED:assignment]"));
    sandbox.write("once.jsonl", &redacted);
    assert_eq!(sandbox.succeed("convert once.jsonl --redact"), redacted);
}
