use serde::Deserialize;

use crate::adapter::{Adapter, AdapterRegistration, Fork, Harness};
use crate::builder::SessionBuilder;
use crate::discovery::{Candidate, Environment, FileHead, Folder, System};
use crate::files::Files;
use crate::key::Key;
use crate::model::{Relation, Session, SpanKind, Usage};
use crate::pipeline::Reader;

/// Reads any file of lines such as `{"chat": "a", "parent": "b"}`, each of which is a call of ten tokens.
struct Toy {
    harness: Harness,
    /// Whether it takes files by their names, as it is shown their folder.
    takes_folders: bool,
}

#[derive(Deserialize)]
struct Line {
    chat: String,
    parent: Option<String>,
    also: Option<String>,
    call: Option<String>,
}

const fn toy(harness: Harness) -> Toy {
    Toy { harness, takes_folders: false }
}

static APPLE: Toy = toy(Harness::new("apple", "")
    .roots(&["$APPLE_HOME", "~/.apple"])
    .root_contents(&[&["apple.toml", "chats"]])
    .sessions(&["chats/*/log.jsonl"])
    .private(&["keys*"])
    .signs(&["\"chat\""]));
static PEAR: Toy = toy(Harness::new("pear", "")
    .roots(&["~/.pear", "~/.apple/grafts/pear"])
    .sessions(&["**"])
    .signs(&["\"chat\"", "\"pear\"", "\"stone\""]));
static PLUM: Toy = Toy { harness: Harness::new("plum", "").names(&["*.jsonl"]), takes_folders: true };
static CRAB: Fork =
    Fork::of("apple", Harness::new("crab", "").roots(&["<config>/Crab"]).signs(&["\"crab\""]));

inventory::submit!(AdapterRegistration::new(&APPLE));

impl Adapter for Toy {
    fn declaration(&self) -> Option<&Harness> {
        Some(&self.harness)
    }

    fn scan_folder(&self, folder: &mut Folder<'_>) {
        for file in folder.entries().iter().filter(|entry| self.takes_folders && !entry.is_folder()) {
            folder.found(Candidate::new(file.name(), Key::new(file.name()), file.path()));
        }
    }

    fn scan_file(&self, file: &FileHead<'_>) -> Option<Candidate> {
        let first: Line = file.parse()?;
        let candidate =
            Candidate::new(&first.chat, Key::new(&first.chat), file.path()).with_files(first.also);
        Some(candidate.child_of(first.parent).with_agent_name(Some("helper")))
    }

    fn read(&self, candidate: &Candidate, session: &mut SessionBuilder<'_>) {
        session.header().title = Some(candidate.harness_session_id().to_owned());
        session.lines::<Line>(candidate.path(), |session, line| {
            let key = Key::new(&line.chat).with(line.call.as_deref().unwrap_or_default());
            session.llm().key(key).usage(Usage::new(Some(10), None, None, None));
        });
    }
}

fn read(adapters: &[&'static dyn Adapter], files: &[(&str, &str)], path: &str) -> Vec<Session> {
    let environment = Environment::new(System::Linux, [("HOME", "/nobody"), ("APPLE_HOME", "/u/moved")]);
    let reader = Reader::new().adapters(adapters.iter().copied()).environment(environment);
    let (mut sessions, _) =
        reader.files(Files::in_memory(files.iter().copied())).discover([path]).unwrap().collect();
    sessions.sort_by(|a, b| a.harness_session_id.cmp(&b.harness_session_id));
    sessions
}

/// `HARNESS ID CALLS` of each session.
fn found(adapters: &[&'static dyn Adapter], files: &[(&str, &str)], path: &str) -> Vec<String> {
    let line = |it: Session| format!("{} {} {}", it.harness, it.harness_session_id, it.summary.llm_calls);
    read(adapters, files, path).into_iter().map(line).collect()
}

#[test]
fn a_file_that_two_adapters_want_counts_once() {
    let file = [("/u/a.jsonl", r#"{"chat":"a"}"#)];
    assert_eq!(found(&[&APPLE, &PEAR], &file, "/u"), ["apple a 1"]);
    assert_eq!(found(&[&PEAR, &APPLE], &file, "/u/a.jsonl"), ["pear a 1"]);
    assert_eq!(found(&[&APPLE, &PLUM], &file, "/u"), ["plum a.jsonl 1"]);

    static DAMSON: Toy = Toy { harness: Harness::new("damson", "").names(&["a.*"]), takes_folders: true };
    assert_eq!(found(&[&DAMSON, &PLUM], &file, "/u"), ["damson a.jsonl 1"]);
}

#[test]
fn the_root_decides_and_then_the_most_signs() {
    let pear_like = r#"{"chat":"a","pear":1,"stone":1}"#;
    for (path, expected) in [
        ("/u/.apple/chats/1/log.jsonl", "apple a 1"),
        ("/u/moved/chats/1/log.jsonl", "apple a 1"),
        ("/u/elsewhere/log.jsonl", "pear a 1"),
    ] {
        for named in ["/u", path] {
            assert_eq!(found(&[&PLUM, &APPLE, &PEAR], &[(path, pear_like)], named), [expected], "{path}");
        }
    }
}

#[test]
fn a_file_of_a_session_in_another_folder_is_no_other_adapters() {
    let files = [
        ("/u/z/a.jsonl", r#"{"chat":"a","also":"/u/b/b.jsonl"}"#),
        ("/u/b/b.jsonl", r#"{"chat":"b","pear":1}"#),
    ];
    assert_eq!(found(&[&APPLE, &PEAR], &files, "/u"), ["apple a 1"]);
    let each_others = [files[0], ("/u/b/b.jsonl", r#"{"chat":"b","pear":1,"also":"/u/z/a.jsonl"}"#)];
    assert_eq!(found(&[&APPLE, &PEAR], &each_others, "/u"), ["pear b 1"]);
}

#[test]
fn a_fork_has_what_is_in_its_root_or_bears_its_sign() {
    let files = [
        ("/u/Library/Application Support/Crab/chats/1/log.jsonl", r#"{"chat":"a","parent":"gone"}"#),
        ("/u/b.jsonl", r#"{"chat":"b"}"#),
        ("/u/c.jsonl", r#"{"chat":"c","crab":1}"#),
    ];
    assert_eq!(found(&[&CRAB, &APPLE], &files, "/u"), ["crab a 1", "apple b 1", "crab c 1"]);
    let parent = read(&[&CRAB, &APPLE], &files, "/u").remove(0).parent.unwrap();
    assert_eq!(
        (parent.relation, &*parent.harness, &*parent.harness_session_id),
        (Relation::Subagent, "crab", "gone")
    );
}

#[test]
fn in_a_root_only_sessions_their_copies_and_other_roots_are_opened() {
    for root in ["/u/.apple", "/u/renamed"] {
        let mut files = vec![(format!("{root}/apple.toml"), String::new())];
        for (below, id) in [
            ("chats/1/log.jsonl", "a"),
            ("chats/1/log (1).jsonl", "b"),
            ("chats.old/chats/2/log.jsonl", "c"),
            ("chats/1/state.jsonl", "private"),
            ("settings.json", "private"),
            ("plugins/sample.jsonl", "private"),
        ] {
            files.push((format!("{root}/{below}"), format!(r#"{{"chat":"{id}"}}"#)));
        }
        let files: Vec<_> = files.iter().map(|(path, text)| (path.as_str(), text.as_str())).collect();
        assert_eq!(found(&[&APPLE], &files, "/u"), ["apple a 1", "apple b 1", "apple c 1"]);
        assert_eq!(found(&[&APPLE], &files, &format!("{root}/plugins")), ["apple private 1"]);
        assert_eq!(found(&[&APPLE], &files, &format!("{root}/chats/1/state.jsonl")), ["apple private 1"]);
    }
    let nested = [
        ("/u/.apple/chats/1/log.jsonl", r#"{"chat":"a"}"#),
        ("/u/.apple/grafts/pear/x.json", r#"{"chat":"b"}"#),
    ];
    assert_eq!(found(&[&APPLE, &PEAR], &nested, "/u"), ["apple a 1", "pear b 1"]);
}

#[test]
fn a_root_without_sessions_hides_only_what_is_private() {
    let files = [("/p/.apple/saved/a.jsonl", r#"{"chat":"a"}"#), ("/p/.apple/keys.json", r#"{"chat":"b"}"#)];
    assert_eq!(found(&[&APPLE], &files, "/p"), ["apple a 1"]);
}

#[test]
fn sub_agents_and_their_copies_join_their_session_once() {
    let child = "{\"chat\":\"b\",\"parent\":\"a\"}\n";
    let longer = format!("{child}{{\"chat\":\"b\",\"call\":\"2\"}}\n");
    let files = [
        ("/u/a.jsonl", r#"{"chat":"a"}"#),
        ("/u/b.jsonl", child),
        ("/u/copy/b.jsonl", &longer),
        ("/u/c.jsonl", r#"{"chat":"c","parent":"b"}"#),
    ];
    let [session] = &read(&[&APPLE], &files, "/u")[..] else { panic!("not one session") };
    assert_eq!((session.summary.llm_calls, session.summary.subagents), (4, 2));
    assert_eq!(session.title.as_deref(), Some("a"));
    assert!(
        session.spans.iter().any(|span| matches!(&span.kind, SpanKind::Agent(it) if it.name == "helper"))
    );
}

#[test]
fn a_home_that_is_also_a_root_hides_nothing() {
    let files = [
        ("/u/moved/chats/1/log.jsonl", r#"{"chat":"a"}"#),
        ("/u/moved/.pear/b.json", r#"{"chat":"b"}"#),
        ("/u/moved/saved/c.jsonl", r#"{"chat":"c"}"#),
    ];
    assert_eq!(found(&[&APPLE, &PEAR], &files, "/u"), ["apple a 1", "pear b 1", "apple c 1"]);
}

#[test]
fn open_folders_are_searched_but_make_no_root_of_a_projects_settings() {
    static FIG: Toy = toy(Harness::new("fig", "")
        .roots(&["~/.fig"])
        .sessions(&["chats/**"])
        .open_folders()
        .signs(&["chat"]));
    let mut files = vec![("/u/.fig/a.jsonl", r#"{"chat":"a"}"#), ("/u/.fig/kept/b.jsonl", r#"{"chat":"b"}"#)];
    assert_eq!(found(&[&FIG], &files, "/u"), ["fig a 1", "fig b 1"]);
    files.push(("/u/.fig/chats/c.jsonl", r#"{"chat":"c"}"#));
    assert_eq!(found(&[&FIG], &files, "/u"), ["fig b 1", "fig c 1"]);
}
