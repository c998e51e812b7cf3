//! `sessum sync`, and the answers of the personal archive.

use std::fs::{self, File};
use std::time::{Duration, SystemTime};

use fastrand::Rng;
use serde_json::{Value, json};
use sessum::archive::PersonalArchive;
use sessum::grouping::{Dimension, Grouping};
use sessum::privacy::{Privacy, Redactor};
use sessum::search::{Hits, Place, Query};
use sessum::usage::UsageReport;
use sessum::{Histories, Reader, Report};
use sessum_core::search::texts;

use crate::archive::holds;
use crate::claude::{Step, conversation, file, id, saying};
use crate::sandbox::{Sandbox, cases, contents_below, files_below, on_each_fixture, open_database};

pub(crate) const ARCHIVE: &str = "home/.local/share/sessum/archive.db";

/// A file that was just written is always read again.
fn backdate(sandbox: &Sandbox) {
    let recently = SystemTime::now() - Duration::from_secs(60);
    let (home, files) = (sandbox.path("home"), files_below(&sandbox.path("home")));
    for path in files.iter().flat_map(|file| file.ancestors().take_while(|&path| path != home)) {
        if !path.starts_with(sandbox.path("home/.local/share/sessum"))
            && path.metadata().unwrap().modified().unwrap() > recently
        {
            File::open(path).unwrap().set_modified(recently - Duration::from_secs(3600)).unwrap();
        }
    }
}

fn write_turns(sandbox: &Sandbox, session: usize, turns: &[u64]) {
    let lines = saying(session, turns, None, |turn| format!("Tide table xq{turn}z, page {}", turn % 3));
    backdate(sandbox.write(&format!("home/.claude/{}", file(session)), lines));
}

fn delete(sandbox: &Sandbox, session: usize) {
    fs::remove_file(sandbox.path(&format!("home/.claude/{}", file(session)))).unwrap();
}

/// Each turn is billed its number.
fn billed(sandbox: &Sandbox, flags: &str) -> Value {
    sandbox.answer(&format!("usage --json{flags}"))["totals"]["usage"]["output"].clone()
}

fn snippets(sandbox: &Sandbox, arguments: &str) -> Vec<Value> {
    let found = sandbox.answer(&format!("search --json {arguments}"));
    found["hits"].as_array().unwrap().iter().map(|hit| hit["snippet"].clone()).collect()
}

#[track_caller]
fn assert_same_answer(sandbox: &Sandbox, command: &str, context: &str) {
    let (with, without) = (sandbox.run_line(command), sandbox.run_line(&format!("{command} --no-archive")));
    assert!(!without.stdout.is_empty(), "{command}: {}", without.stderr);
    for (with, without) in with.stdout.lines().zip(without.stdout.lines()) {
        assert_eq!(with, without, "{context}: {command}");
    }
    assert_eq!(with.stdout.len(), without.stdout.len(), "{context}: {command}");
    assert_eq!((with.code, with.stderr), (without.code, without.stderr), "{context}: {command}");
}

/// Pieces of `texts`, cut anywhere, as words or as a phrase.
fn random_query(texts: &[String], rng: &mut Rng) -> Query {
    let (mut typed, near) = (String::new(), rng.usize(..texts.len()));
    for _ in 0..rng.usize(1..=2) {
        let text: Vec<_> = texts[near.saturating_sub(rng.usize(..4) / 3)].chars().collect();
        let piece: String = text[rng.usize(..text.len())..].iter().take(rng.usize(1..16)).collect();
        typed += &match rng.u8(..4) {
            0 => format!("\"{piece}\" "),
            1 => format!("{} ", piece.to_uppercase()),
            2 => format!("{} ", piece.split(|it: char| !it.is_alphanumeric()).nth(1).unwrap_or("the")),
            _ => format!("{piece} "),
        };
    }
    let mut query = Query::new(&typed);
    query.limit = rng.bool().then(|| rng.usize(1..4));
    if rng.u8(..4) == 0 {
        query.places.retain(|_| rng.bool());
    }
    query
}

fn tallied<T: serde::Serialize>((answer, report): (T, Report)) -> Value {
    json!([answer, report.harnesses, report.filtered, format!("{:?}", report.finding_counts)])
}

/// The sessions for which the archive does not answer.
fn read_again(histories: Histories) -> Vec<String> {
    let (histories, index) = histories.indexed(&Query::new("the").terms);
    let (sessions, index) = (histories.collect().0.into_iter(), index.unwrap());
    sessions.filter(|session| !index.has(session.id)).map(|session| session.harness_session_id).collect()
}

#[test]
fn only_the_sessions_of_a_family_that_a_change_bears_on_are_read_again() {
    let sandbox = Sandbox::new();
    write_turns(&sandbox, 2, &[5, 6]);
    write_turns(&sandbox, 3, &[7]);
    write_turns(&sandbox, 4, &[8]);
    let archive = PersonalArchive::at(sandbox.path("archive.db"));
    let find = |reader: Reader| reader.discover([sandbox.path("home")]).unwrap();
    archive.sync(find(Reader::new())).unwrap();
    write_turns(&sandbox, 4, &[8, 9]);
    assert_eq!(read_again(find(archive.include(Reader::new()))), [id(4)]);
    // An older session now has the call of the third.
    write_turns(&sandbox, 2, &[5, 6, 7]);
    assert_eq!(read_again(find(archive.include(Reader::new()))), [id(2), id(3), id(4)]);
    let (usage, _) = UsageReport::of(find(archive.include(Reader::new())), &Grouping::new([]));
    assert_eq!(json!(usage.totals)["usage"]["output"], 35);
}

#[test]
fn the_index_and_the_sketches_answer_as_the_files_do() {
    on_each_fixture(1, |case, _, rng| {
        let sandbox = Sandbox::new();
        backdate(sandbox.copy(case, "home"));
        let find =
            |reader: Reader| reader.jobs(1.try_into().unwrap()).discover([sandbox.path("home")]).unwrap();
        let archive = PersonalArchive::at(sandbox.path("archive.db"));
        archive.sync(find(Reader::new())).unwrap().unwrap();
        let (sessions, _) = find(Reader::new()).collect();
        let both = |reader: Reader| [find(archive.include(reader.clone())), find(reader)];

        let by: Vec<_> = rng.choose_multiple(Dimension::ALL.iter().copied(), 3);
        let grouping = Grouping::new(by);
        let [with, without] = both(Reader::new()).map(|it| tallied(UsageReport::of(it, &grouping)));
        assert_eq!(with, without, "{grouping:?}");

        let spans = sessions.iter().flat_map(|session| &session.spans);
        let all: Vec<_> =
            spans.flat_map(|span| texts(span, Place::ALL)).map(|it| it.1.into_owned()).collect();
        for round in 0..all.len().min(5) {
            let (query, mut privacy) = (random_query(&all, rng), Privacy::default());
            privacy.redactor = (round == 4).then(Redactor::default);
            let [with, without] =
                both(Reader::new().privacy(privacy)).map(|it| tallied(Hits::of(it, &query)));
            assert_eq!(
                with,
                without,
                "{:?}",
                query.terms.terms().iter().map(|it| it.words()).collect::<Vec<_>>()
            );
        }
        assert_eq!(read_again(find(archive.include(Reader::new()))), [""; 0]);
    });
}

#[test]
fn every_command_answers_the_same_with_the_archive_as_without() {
    let sandbox = Sandbox::new();
    for case in cases("fixtures").iter().filter(|case| !case.join(".local/share/sessum").exists()) {
        for folder in fs::read_dir(case).unwrap().map(Result::unwrap) {
            let name = folder.file_name().into_string().unwrap();
            if name.starts_with('.')
                && folder.path().is_dir()
                && !sandbox.path(&format!("home/{name}")).exists()
            {
                sandbox.copy(folder.path(), &format!("home/{name}"));
            }
        }
    }
    write_turns(&sandbox, 1, &[1, 2]);
    sandbox.succeed("sync");
    for command in [
        "usage --by harness,model,project,branch",
        "usage --by session,repo --json",
        "usage --by block --csv",
        "usage --by tool,skill,mcp-server --json",
        "usage --model sonnet --since 2026-03-01 --json",
        "list --json",
        "list --redact --status completed",
        "list --content none --json",
        "search the",
        "search the --json --redact",
        "convert",
        "report -o -",
        "check",
        "requests",
        &format!("show --session {}", id(1)),
    ] {
        assert_same_answer(&sandbox, command, "the fixtures");
    }
}

#[test]
fn what_has_changed_since_the_last_sync_is_in_every_answer() {
    for seed in 0..3 {
        let (sandbox, mut rng) = (Sandbox::new(), Rng::with_seed(seed));
        let mut sessions = vec![vec![1]];
        write_turns(&sandbox, 0, &[1]);
        sandbox.succeed("sync");
        for turn in 2..9 {
            // One goes on, is forked, or begins.
            let mut session = rng.usize(..sessions.len());
            match rng.u8(..3) {
                0 => {}
                kind => {
                    sessions.push(if kind == 1 { sessions[session].clone() } else { Vec::new() });
                    session = sessions.len() - 1;
                }
            }
            sessions[session].push(turn);
            write_turns(&sandbox, session, &sessions[session]);
            if rng.bool() {
                sandbox.succeed("sync");
            }
            let commands = ["usage --by session --json", "list --json", "search tide --json -n 3", "convert"];
            for command in rng.choose_multiple(commands, 2) {
                assert_same_answer(&sandbox, command, &format!("seed {seed}, turn {turn}"));
            }
            assert_eq!(billed(&sandbox, ""), (1..=turn).sum::<u64>());
        }
    }
}

#[test]
fn nothing_is_written_until_the_first_sync_and_no_other_command_writes() {
    let sandbox = Sandbox::new();
    assert!(sandbox.run(&["sync"]).stderr.contains("no session"));
    write_turns(&sandbox, 1, &[1]);
    sandbox.succeed("usage");
    assert!(!sandbox.path("home/.local").exists());

    assert!(sandbox.run(&["sync"]).stderr.contains(ARCHIVE));
    write_turns(&sandbox, 1, &[1, 2]);
    let before = contents_below(&sandbox.path("home"));
    assert_eq!(billed(&sandbox, ""), 3);
    assert_eq!(snippets(&sandbox, "xq2z").len(), 1);
    assert!(before == contents_below(&sandbox.path("home")));
}

#[test]
fn what_a_harness_deletes_or_cuts_stays() {
    let sandbox = Sandbox::new();
    write_turns(&sandbox, 1, &[1, 2]);
    write_turns(&sandbox, 2, &[1, 2, 4]);
    write_turns(&sandbox, 3, &[8, 16]);
    sandbox.succeed("sync");
    delete(&sandbox, 1);
    write_turns(&sandbox, 3, &[8]);
    write_turns(&sandbox, 2, &[1, 2, 4, 32]);
    for _ in 0..2 {
        assert_eq!((billed(&sandbox, ""), billed(&sandbox, " --no-archive")), (63.into(), 47.into()));
        assert_eq!(billed(&sandbox, " home"), 47);
        assert_eq!(snippets(&sandbox, "xq16z"), ["Tide table xq16z, page 1"]);
        assert_eq!(snippets(&sandbox, "xq1z").len(), 1);
        assert!(sandbox.succeed(&format!("show --session {}", id(1))).contains("xq2z"));
        assert_eq!(sandbox.convert(&[]).len(), 3);
        sandbox.succeed("sync");
    }
    assert_eq!(billed(&sandbox, &format!(" {ARCHIVE}")), 63);
}

#[test]
fn a_session_that_is_forgotten_leaves_no_word_in_the_index() {
    let sandbox = Sandbox::new();
    write_turns(&sandbox, 1, &[1]);
    let steps = [Step::Prompt("ωμέγαλέξη"), Step::Tool(json!({"command": "ls"}), "жуковский")];
    backdate(sandbox.write(&format!("home/.claude/{}", file(2)), conversation(&id(2), "secret", &steps)));
    sandbox.succeed("sync");
    assert_eq!(snippets(&sandbox, "жуков").len(), 1);
    sandbox.succeed(&format!("forget --session {} --yes", id(2)));
    for _ in 0..2 {
        assert_eq!(holds(&sandbox, ARCHIVE, &["λέξη", "овский", "жук"]), None);
        assert_eq!((snippets(&sandbox, "жуков").len(), snippets(&sandbox, "tide").len()), (0, 1));
        sandbox.succeed("sync");
    }
}

#[test]
fn a_secret_is_neither_found_under_redaction_nor_left_in_the_index() {
    let (sandbox, secret) = (Sandbox::new(), "zq7w".repeat(7));
    let prompt = format!("Use ghp_{secret} now");
    let lines = conversation(&id(1), "keys", &[Step::Prompt(&prompt)]);
    backdate(sandbox.write(&format!("home/.claude/{}", file(1)), lines));
    sandbox.succeed("sync");
    assert_eq!(snippets(&sandbox, "zq7w"), [prompt]);
    assert!(snippets(&sandbox, "zq7w --redact").is_empty());
    assert_eq!(snippets(&sandbox, "redacted:github --redact"), ["Use [REDACTED:github-token] now"]);
    assert_eq!(snippets(&sandbox, "now --redact"), ["Use [REDACTED:github-token] now"]);
    sandbox.succeed("sync --redact");
    assert_eq!(holds(&sandbox, ARCHIVE, &["zq7w"]), None);
    assert_same_answer(&sandbox, "search zq7w --json", "the files still have it");
}

#[test]
fn no_command_waits_for_a_writer() {
    let sandbox = Sandbox::new();
    write_turns(&sandbox, 1, &[1]);
    sandbox.succeed("sync");
    delete(&sandbox, 1);
    let lock = File::create(sandbox.path(&format!("{ARCHIVE}-lock"))).unwrap();
    lock.lock().unwrap();
    let writer = open_database(&sandbox.path(ARCHIVE)).unwrap();
    writer.execute_batch("BEGIN EXCLUSIVE; DELETE FROM spans; DELETE FROM sessum_sketches").unwrap();
    assert_eq!((billed(&sandbox, ""), snippets(&sandbox, "tide").len()), (1.into(), 1));
    write_turns(&sandbox, 2, &[2]);
    let second = sandbox.run(&["sync"]);
    assert!(second.code == 0 && second.stderr.contains("another run"), "{}", second.stderr);
    assert_ne!(sandbox.run(&["sync", "--redact"]).code, 0);
}

#[test]
fn a_damaged_archive_is_named_and_a_dropped_index_is_made_again() {
    let sandbox = Sandbox::new();
    write_turns(&sandbox, 1, &[1]);
    write_turns(&sandbox, 2, &[2]);
    sandbox.succeed("sync");
    delete(&sandbox, 1);
    open_database(&sandbox.path(ARCHIVE)).unwrap().execute_batch("DROP TABLE sessum_index").unwrap();
    assert_eq!(snippets(&sandbox, "tide").len(), 2);
    sandbox.succeed("sync");
    let count = "SELECT count(*) FROM sessum_index('_tide')";
    assert_eq!(open_database(&sandbox.path(ARCHIVE)).unwrap().query_row(count, [], |row| row.get(0)), Ok(2));

    assert_eq!(sandbox.write(ARCHIVE, "").run(&["usage"]).code, 2);
    sandbox.write(ARCHIVE, "no database");
    let run = sandbox.run(&["usage"]);
    assert!(
        run.code == 2 && run.stderr.contains(ARCHIVE) && run.stderr.contains("--no-archive"),
        "{}",
        run.stderr
    );
    assert_eq!(billed(&sandbox, " --no-archive"), 2);
    assert_eq!(sandbox.run(&["sync"]).code, 2);
    assert_eq!(fs::read(sandbox.path(ARCHIVE)).unwrap(), b"no database");
}

#[test]
fn a_timer_has_the_variables_that_say_where_histories_are() {
    let sandbox = Sandbox::new();
    let entry = |scheduler| {
        let mut command = sandbox.command(&["sync", "--print-timer", scheduler]);
        sandbox.finish(command.env("CODEX_HOME", "/a \"b\" 5% <&").env("API_KEY", "private")).stdout
    };
    let [systemd, launchd, tasks] = ["systemd", "launchd", "task-scheduler"].map(entry);
    assert!(systemd.contains(r#"Environment="CODEX_HOME=/a \"b\" 5%% <&""#), "{systemd}");
    assert!(launchd.contains(r#"<key>CODEX_HOME</key><string>/a "b" 5% &lt;&amp;</string>"#), "{launchd}");
    assert!(tasks.starts_with("schtasks /create") && tasks.contains("sync --quiet"), "{tasks}");
    assert!(!(systemd + &launchd).contains("private") && !sandbox.path("home/.local").exists());
}

#[test]
fn a_long_secret_in_a_label_and_the_archives_own_patterns_are_redacted() {
    let sandbox = Sandbox::new();
    let prompt = format!("BEGIN {} END for Osprey", "merger ".repeat(900));
    backdate(
        sandbox
            .write(&format!("home/.claude/{}", file(1)), conversation(&id(1), "a", &[Step::Prompt(&prompt)])),
    );
    let label =
        |flags| sandbox.answer(&format!("list --json {flags}"))["sessions"][0]["summary"]["label"].clone();
    sandbox.succeed("sync");
    assert_eq!(label("--redact-pattern BEGIN.*END"), "[REDACTED:custom] for Osprey");
    sandbox.succeed("sync --redact-pattern Osprey");
    assert_eq!(label("--redact-pattern BEGIN.*END"), "[REDACTED:custom] for [REDACTED:custom]");
}

#[test]
fn privacy_flags_that_no_archive_remembers_are_a_failure() {
    let run = Sandbox::new().run(&["sync", "--redact"]);
    assert!(run.code == 2 && run.stderr.contains("not remembered"), "{}", run.stderr);
}

#[test]
fn a_session_that_is_newer_than_the_last_sync_can_be_forgotten() {
    let sandbox = Sandbox::new();
    write_turns(&sandbox, 1, &[1]);
    sandbox.succeed("sync");
    write_turns(&sandbox, 2, &[2]);
    sandbox.succeed(&format!("forget --session {} --yes", id(2)));
    sandbox.succeed("sync");
    assert_eq!((billed(&sandbox, ""), holds(&sandbox, ARCHIVE, &["xq2z"])), (1.into(), None));
    for _ in 0..2 {
        sandbox.succeed("forget --before 2026-12-01 --yes");
    }
}

#[test]
fn the_archives_prices_and_owners_hold_whether_or_not_the_files_are_there() {
    let sandbox = Sandbox::new();
    write_turns(&sandbox, 1, &[1]);
    write_turns(&sandbox, 2, &[2]);
    sandbox.write("prices.json", r#"{"claude-sonnet-4-5": {"input": 0, "output": 1000000}}"#);
    sandbox.succeed("sync --prices prices.json --auth-subject ann");
    delete(&sandbox, 1);
    write_turns(&sandbox, 2, &[2, 4]);
    assert_eq!(sandbox.answer("usage --person ann --json")["totals"]["cost_usd"], 7.0);
}

#[test]
fn a_checkout_that_gets_another_remote_renames_its_sessions() {
    let sandbox = Sandbox::new();
    let lines = conversation(&id(1), "app", &[Step::Prompt("Hello"), Step::Reply("Aye.")]);
    let lines = lines.replace(r#""/work/app""#, &json!(sandbox.path("app")).to_string());
    backdate(sandbox.write(&format!("home/.claude/{}", file(1)), lines).write("app/.git/HEAD", ""));
    for name in ["old", "new"] {
        sandbox
            .write("app/.git/config", format!("[remote \"origin\"]\nurl = https://git.example/{name}.git\n"));
        for _ in 0..2 {
            assert_eq!(
                sandbox.answer("list --json")["sessions"][0]["repository"],
                format!("git.example/{name}")
            );
            sandbox.succeed("sync");
        }
    }
}

#[test]
fn a_part_of_a_word_ranks_as_whole_once_the_rest_is_redacted() {
    let sandbox = Sandbox::new();
    let steps = [Step::Prompt("deploy one"), Step::Prompt("deploy two"), Step::Prompt("deployghost9")];
    backdate(sandbox.write(&format!("home/.claude/{}", file(1)), conversation(&id(1), "a", &steps)));
    sandbox.succeed("sync");
    assert_eq!(snippets(&sandbox, "deploy -n 1 --redact-pattern ghost9"), ["deploy[REDACTED:custom]"]);
}
