//! The rules that the builder applies for every adapter.

use std::path::Path;

use serde::Deserialize;

use super::*;
use crate::files::{Blob, Json, Limits};
use crate::json::{Members, Record};
use crate::model::{FindingCode, LooseTime, Purpose, SessionId, Usage, Usd};
use crate::text::Text;

fn read_from(files: &Files, report: impl FnOnce(&mut SessionBuilder<'_>)) -> Session {
    let mut builder = SessionBuilder::new(files, Detail::Media);
    report(&mut builder);
    builder.finish(SessionName { id: SessionId(1), harness: "memo", harness_session_id: "1" }).session
}

fn read(file: &str, report: impl FnOnce(&mut SessionBuilder<'_>, &Path)) -> Session {
    read_from(&Files::in_memory([("/chat", file)]), |session| report(session, Path::new("/chat")))
}

fn tokens(input: u64) -> Usage {
    Usage::new(Some(input), None, None, Some(input / 10))
}

fn aggregates(session: &Session) -> Vec<(&Span, &Llm)> {
    let calls = session.spans.iter().filter_map(|span| match &span.kind {
        SpanKind::Llm(call) if call.aggregate => Some((span, call)),
        _ => None,
    });
    calls.collect()
}

fn remainders(report: impl FnOnce(&mut SessionBuilder<'_>)) -> Vec<u64> {
    let session = read("", |session, _| report(session));
    aggregates(&session).iter().map(|(_, call)| call.usage.unwrap_or_default().input()).collect()
}

fn codes(session: &Session) -> Vec<(FindingCode, Option<u64>)> {
    session.findings.iter().map(|finding| (finding.code, finding.record)).collect()
}

#[test]
fn the_last_statement_of_a_total_counts_less_the_calls() {
    let with_calls = |calls| {
        read("", |session, path| {
            session.set_source(path, 7);
            session.stated_total(tokens(100));
            session.stated_total(tokens(500)).cost(Usd::from_dollars(5.0));
            session.stated_total(None);
            for _ in 0..calls {
                session.llm().model(Some("m")).usage(tokens(100)).recorded_cost(Usd::from_dollars(1.5));
            }
        })
    };
    let (earlier, later) = (with_calls(1), with_calls(2));
    let [(span, call)] = aggregates(&later)[..] else { panic!("one aggregate is due") };
    assert_eq!((call.usage, call.recorded_cost_usd), (Some(tokens(300)), Usd::from_dollars(2.0)));
    assert_eq!(call.model.as_deref(), Some("m"));
    assert_eq!(span.source.as_ref().unwrap().record, None);
    assert_eq!(span.id, aggregates(&earlier)[0].0.id);
    assert!(aggregates(&with_calls(6)).is_empty());
}

#[test]
fn a_total_covers_sub_agents_only_if_it_says_so() {
    let report = |session: &mut SessionBuilder<'_>| {
        let child = session.subagent("child").handle();
        session.enter(Some(child));
        session.llm().usage(tokens(100));
        session.stated_total(tokens(130));
        session.enter(None);
    };
    let own = remainders(|session| {
        report(session);
        session.stated_total(tokens(200));
    });
    let whole = remainders(|session| {
        report(session);
        session.stated_total(tokens(200)).with_subagents();
    });
    assert_eq!((own, whole), (vec![200, 30], vec![70, 30]));
}

#[test]
fn a_wider_total_covers_those_of_models_and_parts() {
    let found = remainders(|session| {
        session.llm().model(Some("a")).usage(tokens(100));
        session.stated_total(tokens(1000)).key(Key::new("all")).at(Timestamp::from_millis(5));
        session.stated_total(tokens(150)).of_model("a").provider(Some("p"));
        session.stated_total(tokens(200)).of_model("b");
        session.stated_total(tokens(40)).part("summaries").model(Some("c")).purpose(Purpose::Compaction);
    });
    assert_eq!(found, [40, 50, 200, 610]);
}

#[test]
fn a_fork_s_total_may_leave_out_its_copies() {
    let found = remainders(|session| {
        session.llm().usage(tokens(900));
        session.llm().usage(tokens(100));
        session.stated_total(tokens(150)).without_copies();
    });
    assert_eq!(found, [50]);
    let after_the_total = remainders(|session| {
        session.llm().usage(tokens(300));
        session.stated_total(tokens(300)).without_copies();
        session.llm().usage(tokens(250));
    });
    assert!(after_the_total.is_empty());
}

#[test]
fn what_was_reported_is_found_in_its_own_thread() {
    read("", |session, _| {
        let key = Key::new("reply");
        let call = session.llm_for(key).usage(tokens(10)).handle();
        assert!(session.llm_for(key).handle() == call && session.latest_llm() == Some(call));
        assert_eq!(session.reported_usage(call), Some(tokens(10)));
        assert!(session.tool("1").is_none());
        let input = Text::from(r#"{"command":"ls"}"#);
        session.tool_named(call, "bash", Some("1".into()), &input);
        session.tool_result("1", Outcome::Error);
        let tool = session.tool("1").unwrap();
        assert_eq!((tool.name, tool.category, tool.outcome), ("bash", Category::Shell, Outcome::Error));
        assert_eq!([session.is_repeat(key), session.is_repeat(key)], [false, true]);
        assert_eq!(session.user(), Origin::Person);

        let child = session.subagent("child").handle();
        session.enter(Some(child));
        assert!(session.thread() == Some(child) && session.user() == Origin::Agent);
        assert!(session.tool("1").is_none() && session.find_llm(key).is_none() && !session.is_repeat(key));
    });
}

#[derive(Deserialize)]
struct Line {
    kind: String,
}

fn natives(session: &Session) -> Vec<String> {
    session.spans.iter().filter_map(|span| Some(span.native.as_ref()?.as_text().to_string())).collect()
}

#[test]
fn leftovers_go_to_the_record_s_first_span_or_else_to_the_session() {
    let file = r#"{"kind":"reply","a":1}
        {"kind":"result","b":2}
        {"kind":"header","c":3}
        {"kind":"secret","d":4}
        {"kind":"again","e":5}"#;
    let session = read(file, |session, path| {
        session.lines(path, |session, line: Record<Line>| match line.kind.as_str() {
            "reply" => {
                let call = session.llm().handle();
                session.tool_call(call, "run", Category::Shell, Some("1".into()));
            }
            "result" => _ = session.tool_result("1", Outcome::Ok),
            "secret" => session.drop_leftovers(),
            "again" => session.count_repeats(1),
            _ => {}
        });
    });
    assert_eq!(natives(&session), [r#"{"a":1}"#, r#"{"b":2}"#]);
    assert_eq!(session.native.unwrap().as_text().as_str(), r#"{"leftovers":{"c":3}}"#);
}

#[test]
fn a_struct_that_takes_its_leftovers_decides_about_them() {
    #[derive(Deserialize)]
    struct Own {
        #[serde(default, rename = "*")]
        _rest: Members,
    }

    let session = read(r#"[{"kind":"x","a":1}]"#, |session, path| {
        let own: Vec<Record<Own>> = session.document(path).unwrap();
        session.records(path, own, |session, _| _ = session.llm());
        let plain: Vec<Record<Line>> = session.document(path).unwrap();
        session.records(path, plain, |session, _| _ = session.llm());
    });
    assert_eq!(natives(&session), [r#"{"a":1}"#]);
}

#[test]
fn text_is_read_line_by_line() {
    let mut lines = Vec::new();
    let session = read("# Chat\r\n\nhello", |session, path| {
        session.text_lines(path, |session, line| {
            if line == "hello" {
                session.user_prompt();
            }
            lines.push(line);
        });
    });
    assert_eq!(lines, ["# Chat", "", "hello"]);
    assert_eq!(session.spans[1].source.as_ref().unwrap().record, Some(3));
}

#[test]
fn a_time_without_an_offset_is_utc_and_a_finding() {
    let cases = [
        (r#""2026-03-01 12:00:00.5""#, 1),
        (r#""2026-03-01T12:00:00.500000""#, 1),
        (r#""2026-03-01T13:00:00.5+01:00""#, 0),
        ("1772366400.5", 0),
    ];
    for (json, findings) in cases {
        let session = read("", |session, _| {
            let time = session.time(Text::from(json).parse::<LooseTime>());
            assert_eq!(time.unwrap().to_string(), "2026-03-01T12:00:00.500Z", "{json}");
        });
        assert_eq!(session.findings.len(), findings, "{json}");
    }
}

#[test]
fn a_bad_row_costs_only_itself() {
    #[derive(Deserialize)]
    struct Message {
        id: u64,
        cost: Option<f64>,
        data: Option<Json<Line>>,
        bytes: Option<Blob>,
    }

    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("chats.db");
    let change = |sql| rusqlite::Connection::open(&path).unwrap().execute_batch(sql).unwrap();
    change(
        r#"create table t(id, cost, data, bytes, mood);
        insert into t(rowid, id, cost, data, bytes, mood) values (10, 1, 0.5, '{"kind":"é"}', x'ff00', 'calm'),
            (20, 'two', null, null, null, null), (30, 3, null, '{"ki', x'6100', null)"#,
    );
    let sql = "select rowid as row, * from t";
    let mut rows = Vec::new();
    let session = read_from(&Files::on_disk(), |session| {
        session.rows(&path, sql, &[], |session, row: Record<Message>| {
            session.llm();
            assert_eq!(session.files().rows::<Message>(&path, sql, &[]).value.unwrap().len(), 2);
            let Message { id, cost, data, bytes } = row.value;
            rows.push((row.number, id, cost, data.map(|data| data.0.kind), bytes.unwrap().0));
        });
    });
    assert_eq!(rows, [(10, 1, Some(0.5), Some("é".into()), vec![255, 0]), (30, 3, None, None, vec![97, 0])]);
    assert_eq!(natives(&session), [r#"{"mood":"calm"}"#]);
    assert_eq!(
        codes(&session),
        [(FindingCode::MalformedRecord, Some(20)), (FindingCode::MistypedMember, Some(30))]
    );

    let few = Files::on_disk().with_limits(Limits { session_records: 1, ..Limits::default() });
    let session = read_from(&few, |session| session.rows(&path, sql, &[], |_, _: Record<Message>| {}));
    assert_eq!(codes(&session), [(FindingCode::LimitExceeded, Some(20))]);

    let revision = |id| Files::on_disk().rows_revision(&path, &["select * from t where rowid = ?"], &[id]);
    let before = [revision("10"), revision("30")];
    change("update t set cost = 2 where id = 3");
    assert!(revision("10") == before[0] && revision("30") != before[1]);
}

#[test]
fn a_working_directory_may_be_a_url() {
    for (stated, path) in
        [("file:///u/my%20garden", "/u/my garden"), ("file:///c%3A/x", "c:/x"), ("/a%20b", "/a%20b")]
    {
        let session = read("", |session, _| session.header().cwd = Some(stated.to_owned()));
        assert_eq!(session.cwd.as_deref(), Some(path));
    }
}
