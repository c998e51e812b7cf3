use super::*;
use crate::adapter::Adapter;
use crate::builder::SessionBuilder;
use crate::discovery::{Candidate, FileHead};
use crate::files::Files;
use crate::key::Key;
use crate::model::{Block, Category, Event, Origin, Outcome, Purpose, Session};
use crate::pipeline::Reader;

/// A harness whose one session is what `script` reports.
struct Scripted {
    script: fn(&mut SessionBuilder<'_>),
    rules: Option<fn(&Thread<'_>, &crate::model::Span) -> Option<Sent>>,
}

impl Adapter for Scripted {
    fn harness(&self) -> &str {
        "scripted"
    }

    fn description(&self) -> &str {
        ""
    }

    fn scan_file(&self, file: &FileHead<'_>) -> Option<Candidate> {
        Some(Candidate::new("s", Key::new("s"), file.path()))
    }

    fn read(&self, _: &Candidate, session: &mut SessionBuilder<'_>) {
        (self.script)(session);
    }

    fn requests<'a>(&self, thread: Thread<'a>) -> Option<Rebuild<'a>> {
        let rules = self.rules?;
        Some(Box::new(move |call| rules(&thread, call)))
    }
}

fn read(adapter: &'static Scripted) -> (Session, Rebuilder) {
    let reader =
        Reader::new().adapters([adapter as &dyn Adapter]).files(Files::in_memory([("/a/s.json", "{}")]));
    let histories = reader.discover(["/a"]).unwrap();
    let rebuilder = histories.rebuilder();
    (histories.collect().0.remove(0), rebuilder)
}

/// Each request as its fidelity and the words and tool calls of its messages.
fn outlines(adapter: &'static Scripted) -> Vec<String> {
    let (session, rebuilder) = read(adapter);
    let words = |message: &Message| {
        let texts = message.content.iter().filter_map(Block::as_text).map(|text| format!(" {text}"));
        texts.chain(message.tool_calls.iter().map(|call| format!("({})", call.name))).collect::<String>()
    };
    let outline = |request: Request| {
        format!("{}:{}", request.fidelity, request.messages.iter().map(words).collect::<String>())
    };
    rebuilder.requests(&session).map(outline).collect()
}

fn exchange(session: &mut SessionBuilder<'_>, asked: &str, answered: &str) {
    session.prompt(Origin::Person).block(Block::text(asked));
    session.llm().block(Block::text(answered));
}

#[test]
fn a_thread_is_sent_its_own_messages() {
    let script = |session: &mut SessionBuilder<'_>| {
        session.prompt(Origin::Person).block(Block::text("q"));
        let call = session.llm().block(Block::text("a")).handle();
        let tool = session.tool_call(call, "spawn", Category::Agent, Some("t".into())).handle();
        let child = session.subagent("child").started_by(tool).handle();
        session.enter(Some(child));
        exchange(session, "task", "done");
        session.enter(None);
        session.tool_result("t", Outcome::Ok).block(Block::text("result"));
        session.llm().purpose(Purpose::Other).block(Block::text("title"));
        session.llm();
    };
    let expected = ["approximate: q", "approximate: task", "unknown:", "approximate: q a(spawn) result"];
    assert_eq!(outlines(Box::leak(Box::new(Scripted { script, rules: None }))), expected);
}

#[test]
fn a_summary_is_sent_once_in_place_of_what_it_replaced() {
    let script = |session: &mut SessionBuilder<'_>| {
        exchange(session, "q1", "a1");
        session.event(Event::COMPACTION);
        session.llm().purpose(Purpose::Compaction).block(Block::text("s1"));
        exchange(session, "q2", "a2");
        session.event(Event::COMPACTION).block(Block::text("s2"));
        session.prompt(Origin::Harness).block(Block::text("[s2]"));
        exchange(session, "q3", "a3");
    };
    let expected = ["approximate: q1", "approximate: q1 a1", "approximate: s1 q2", "approximate: [s2] q3"];
    assert_eq!(outlines(Box::leak(Box::new(Scripted { script, rules: None }))), expected);
}

#[test]
fn a_compaction_that_names_its_spans_leaves_the_others() {
    let script = |session: &mut SessionBuilder<'_>| {
        exchange(session, "q1", "a1");
        let start = session.mark();
        exchange(session, "q2", "a2");
        let end = session.mark();
        exchange(session, "q3", "a3");
        session.event(Event::COMPACTION).block(Block::text("s")).replaces(start..end);
        exchange(session, "q4", "a4");
    };
    let found = outlines(Box::leak(Box::new(Scripted { script, rules: None })));
    assert_eq!(found[3], "approximate: q1 a1 s q3 a3 q4");
}

#[test]
fn only_an_abandoned_call_sees_its_branch() {
    let script = |session: &mut SessionBuilder<'_>| {
        for (abandoned, asked) in [(false, "q1"), (true, "x1"), (true, "x2"), (false, "q2"), (true, "y1")] {
            session.set_abandoned(abandoned);
            exchange(session, asked, "-");
        }
    };
    let expected =
        ["q1", "q1 - x1", "q1 - x1 - x2", "q1 - q2", "q1 - q2 - y1"].map(|it| format!("approximate: {it}"));
    assert_eq!(outlines(Box::leak(Box::new(Scripted { script, rules: None }))), expected);
}

#[test]
fn copies_and_totals_are_rebuilt_only_by_name() {
    let script = |session: &mut SessionBuilder<'_>| {
        session.set_inherited(true);
        exchange(session, "q", "a");
        session.set_inherited(false);
        session.llm().aggregate();
    };
    let (session, rebuilder) = read(Box::leak(Box::new(Scripted { script, rules: None })));
    assert_eq!(rebuilder.requests(&session).count(), 0);
    let by_name: Vec<_> =
        session.spans.iter().filter_map(|span| rebuilder.request(&session, span.id)).collect();
    let found: Vec<_> = by_name.iter().map(|request| (request.inherited, request.fidelity)).collect();
    assert_eq!(found, [(true, Fidelity::Approximate), (false, Fidelity::Unknown)]);
}

#[test]
fn fidelity_follows_from_what_the_adapter_does() {
    static ADAPTER: Scripted = Scripted {
        script: |session| {
            for word in ["whole", "gap", "pass", "panic"] {
                exchange(session, word, word);
            }
        },
        rules: Some(|thread, call| {
            let mut sent = Sent::from_spans(thread.before(call).pop());
            match call.text().as_str() {
                "whole" => sent.gap(GapCode::SystemPrompt, "none"),
                "gap" => sent.gap(GapCode::Media, "perhaps"),
                "pass" => return None,
                _ => panic!("a fault in the adapter"),
            }
            Some(sent)
        }),
    };
    let found = outlines(&ADAPTER);
    assert_eq!(found[..2], ["rebuilt: whole", "partial: gap"]);
    assert!(found.len() == 4 && found[2..].iter().all(|outline| outline.starts_with("approximate: whole")));
}
