//! The walker and the pager, over sessions that are spelled with one letter a step.

use std::num::NonZeroUsize;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::{Cursor, CursorError, Pager, Query, Role, Row};
use crate::builder::{SessionBuilder, SessionName};
use crate::detail::Detail;
use crate::files::Files;
use crate::json::RawJson;
use crate::model::{Block, Category, Event, Media, Origin, Outcome, Purpose, Session, SessionId, Timestamp};

/// `u` a person's prompt, `i` one that is only an image, `k` a task, `h` the harness's prompt, `a` a reply,
/// `e` an empty one, `s` a side call, `t` a tool call with a result, `n` one without, `c` a compaction,
/// `x` a reply that was rewound, and `(` to `)` a sub-agent that the last tool call started.
fn session(id: u128, script: &str) -> Session {
    let files = Files::in_memory([("/none", "")]);
    let mut session = SessionBuilder::new(&files, Detail::Content);
    let mut threads = vec![(None, None, None)];
    for (number, step) in script.chars().enumerate() {
        let (words, time) = (Block::text(format!("{step}{number}")), Timestamp::from_millis(number as i64));
        let (_, reply, tool) = threads.last_mut().unwrap();
        match (step, *reply) {
            ('u', _) => drop(session.prompt(Origin::Person).block(Block::context("wrapper")).block(words)),
            ('i', _) => drop(session.prompt(Origin::Person).block(Block::image(Media::default()))),
            ('k', _) => drop(session.prompt(Origin::Agent).block(words)),
            ('h', _) => drop(session.prompt(Origin::Harness).block(words)),
            ('a', _) => *reply = Some(session.llm().at(time).block(words).handle()),
            ('e', _) => *reply = Some(session.llm().block(Block::thinking("hm", None)).handle()),
            ('s', _) => drop(session.llm().purpose(Purpose::Other).block(words)),
            ('x', _) => drop(session.llm().block(words).abandoned(true)),
            ('c', _) => drop(session.event(Event::COMPACTION).block(words)),
            ('t' | 'n', Some(reply)) => {
                let outcome = if step == 't' { Outcome::Ok } else { Outcome::Unanswered };
                let call = session.tool_call(reply, "tool", Category::Other, None);
                *tool = Some(call.outcome(outcome).ended_at(time).block(words).handle());
            }
            ('(', _) => {
                let run = session.subagent(&number.to_string());
                let run = if let Some(tool) = *tool { run.started_by(tool) } else { run };
                threads.push((Some(run.handle()), None, None));
            }
            (')', _) => threads.truncate((threads.len() - 1).max(1)),
            _ => {}
        }
        session.enter(threads.last().unwrap().0);
    }
    session.finish(SessionName { id: SessionId(id), ..SessionName::default() }).session
}

fn outline(script: &str, query: &Query) -> String {
    let describe = |row: &Row| {
        let results: String = row.tool_results.iter().map(|result| result.text.to_string()).collect();
        let (depth, calls) = (">".repeat(row.depth as usize), "+".repeat(row.tool_calls.len()));
        format!("{depth}{}:{}{calls}{results}", row.role, row.text)
    };
    query.transcript(&session(1, script)).rows.iter().map(describe).collect::<Vec<_>>().join(" ")
}

fn with_subagents() -> Query {
    Query { subagents: true, ..Query::default() }
}

/// The rows of one page, and the cursor as a client would send it back.
fn page(
    sessions: &[Session],
    query: &Query,
    start: Option<Cursor>,
    limit: usize,
) -> Result<(Vec<Row>, Option<Cursor>), CursorError> {
    let mut pager = Pager::new(query, start, NonZeroUsize::new(limit))?;
    let mut rows = Vec::new();
    for session in sessions {
        rows.extend(pager.cut(query.transcript(session))?.into_iter().flat_map(|part| part.rows));
    }
    Ok((rows, pager.finish()?.map(|cursor| cursor.to_string().parse().unwrap())))
}

#[test]
fn only_the_conversation_gives_rows() {
    assert_eq!(outline("huatshntexca", &Query::default()), {
        "user:u1 assistant:a2+++ tool:t3t7 event: assistant:a11"
    });
}

#[test]
fn an_image_alone_is_a_prompt_and_results_are_dated_by_their_arrival() {
    let rows = Query::default().transcript(&session(1, "iat")).rows;
    assert_eq!((rows[0].role, rows[0].attachments), (Role::User, 1));
    assert_eq!(rows[2].started_at, Timestamp::from_millis(2));
    assert!(rows[2].answers(&rows[1]) && !rows[2].answers(&rows[0]));
}

#[test]
fn a_subagent_stands_between_its_call_and_the_result() {
    let script = "uat(kat(ka)a)t(ka)a";
    assert_eq!(outline(script, &Query::default()), "user:u0 assistant:a1++ tool:t2t13 assistant:a18");
    assert_eq!(
        outline(script, &with_subagents()),
        "user:u0 assistant:a1++ >task:k4 >assistant:a5+ >>task:k8 >>assistant:a9 >tool:t6 >assistant:a11 \
         tool:t2 >task:k15 >assistant:a16 tool:t13 assistant:a18"
    );
    assert_eq!(outline(script, &Query { roles: vec![Role::User], ..with_subagents() }), "user:u0");
    assert_eq!(outline(script, &Query { text: "K1".to_owned(), ..with_subagents() }), ">task:k15");
}

#[test]
fn a_foreign_cursor_is_refused_with_the_cause() {
    let query = Query::default();
    let (_, cursor) = page(&[session(1, "uaua")], &query, None, 3).unwrap();
    let refusal = |session, query| page(&[session], query, cursor, 3).unwrap_err();
    assert_eq!(refusal(session(2, "uaua"), &query), CursorError::OtherSession(SessionId(1)));
    assert_eq!(refusal(session(1, "ua"), &query), CursorError::RowGone(SessionId(1)));
    assert_eq!(page(&[], &with_subagents(), cursor, 3), Err(CursorError::OtherQuery));
    let text = cursor.unwrap().to_string();
    for text in ["", "?", &text[..20], &format!("{text}AAAA")] {
        assert_eq!(text.parse::<Cursor>(), Err(CursorError::Malformed));
    }
}

#[test]
fn a_cursor_holds_only_for_a_query_with_the_same_rows() {
    let sessions = [session(1, "uatauata")];
    let refusal = |made: &Query, used: &Query| {
        let (_, cursor) = page(&sessions, made, None, 1).unwrap();
        page(&sessions, used, Some(cursor.unwrap()), 1).err()
    };
    let ids: Vec<_> = sessions[0].spans.iter().map(|span| span.id.to_string()).collect();
    let from = |span: &str| Query { span: Some(span.to_owned()), ..Query::default() };
    let seeking =
        |text: &str, text_in_tools| Query { text: text.to_owned(), text_in_tools, ..Query::default() };
    for (one, other) in [
        (from(&ids[1]), Query::default()),
        (from(&ids[1]), from(&ids[2])),
        (seeking("a", true), seeking("a", false)),
    ] {
        assert_eq!(refusal(&one, &other), Some(CursorError::OtherQuery));
        assert_eq!(refusal(&other, &one), Some(CursorError::OtherQuery));
    }
    assert_eq!(refusal(&from(&ids[1]), &from(&format!(" {}", ids[1].to_uppercase()))), None);
    assert_eq!(refusal(&seeking("", true), &seeking("", false)), None);
}

#[test]
fn a_cursor_outlasts_the_growth_of_its_session() {
    let (_, cursor) = page(&[session(1, "uata")], &with_subagents(), None, 3).unwrap();
    let (rest, _) = page(&[session(1, "uat(ka)aua")], &with_subagents(), cursor, 0).unwrap();
    assert_eq!(rest.iter().map(|row| &row.text).collect::<Vec<_>>(), ["a7", "u8", "a9"]);
}

#[test]
fn a_gist_is_the_most_telling_argument_on_one_line() {
    let gist = |input: serde_json::Value| {
        let mut spans = session(1, "at").spans;
        let Some(crate::model::SpanKind::Tool(mut tool)) = spans.pop().map(|span| span.kind) else {
            panic!()
        };
        tool.input = Some((&RawJson::of(&input)).into());
        super::gist(&tool)
    };
    assert_eq!(gist(serde_json::json!({"content": "x", "filePath": "a\n b"})), "a b");
    assert_eq!(gist(serde_json::json!({"path": 1})), r#"{"path":1}"#);
    assert_eq!(gist(serde_json::json!({})), "");
    assert_eq!(gist(serde_json::json!({"query": "é".repeat(99)})), "é".repeat(80) + "…");
}

proptest! {
    #![proptest_config(Config { cases: 64, rng_seed: RngSeed::Fixed(5), failure_persistence: None, ..Config::default() })]

    #[test]
    fn paging_from_any_row_gives_exactly_the_remaining_rows(
        scripts in prop::collection::vec("([uikhsxce()]|at{0,3}|an|t\\(k){0,16}", 1..4),
        roles in prop::sample::subsequence(vec![Role::User, Role::Task, Role::Assistant, Role::Tool], 0..3),
        text in "1?",
        subagents: bool,
        size in 1..5_usize,
    ) {
        let sessions: Vec<_> = (1..).zip(&scripts).map(|(id, script)| session(id, script)).collect();
        let query = Query { roles, text, subagents, ..Query::default() };
        let all: Vec<_> = sessions.iter().flat_map(|session| query.transcript(session).rows).collect();
        for passed in 1..=all.len() {
            let (mut rows, mut cursor) = page(&sessions, &query, None, passed).unwrap();
            prop_assert_eq!(cursor.is_some(), passed < all.len());
            while cursor.is_some() {
                let (more, next) = page(&sessions, &query, cursor, size).unwrap();
                prop_assert!(!more.is_empty() && rows.len() < all.len());
                rows.extend(more);
                cursor = next;
            }
            prop_assert_eq!(&rows, &all);
        }
    }
}
