//! Transcripts, against the answers of tapes. Where ours differ on purpose, each suite states the rule.

mod spans;

use std::collections::BTreeMap;
use std::num::NonZeroUsize;

use anyhow::{Context, ensure};
use serde_json::{Value, json};
use sessum_core::model::{Outcome, Session, SpanKind, Timestamp};
use sessum_core::transcript::{Pager, Query, Role, Row};
use sessum_formats::tapes::{HARNESS_TAGS, fold_white_space, strip_sections};

use crate::Suite;

inventory::submit!(Suite { group: "summary", name: "user_text", check: user_text });
inventory::submit!(Suite { group: "summary", name: "transcript_walk", check: walk });
inventory::submit!(Suite { group: "summary", name: "transcript_filter", check: filter });

/// The tags whose content tapes keeps in a transcript.
const UNWRAPPED_TAGS: [&str; 3] = ["command-args", "session", "conversation"];

/// tapes cuts tags, plugin links and blank lines out of any text. We leave wrappers to each adapter, and
/// only trim what is left. So ours must be the typed blocks, trimmed; and cleaning ours must give tapes'.
fn user_text(case: &Value) -> anyhow::Result<()> {
    let blocks = list(&case["input"]["blocks"]);
    let ours = |blocks: &[Value]| -> anyhow::Result<String> {
        let rows = rows(&spans::session(&json!([{"kind": "llm", "input": blocks}]))?, &Query::default());
        Ok(rows.into_iter().find(|row| row.role == Role::User).map(|row| row.text).unwrap_or_default())
    };
    let typed = blocks.iter().filter(|block| block["type"] == "text").map(|block| text(&block["text"]));
    let typed = joined(typed.filter(|text| !spans::is_wrapper(text)).map(|text| text.trim().to_owned()));
    same(&json!(ours(blocks)?), case.get("better").unwrap_or(&json!(typed)))?;

    let each: Vec<_> = blocks.chunks(1).map(ours).collect::<anyhow::Result<_>>()?;
    same(&json!(joined(each.iter().map(|text| cleaned(text)))), &case["expected"])
}

fn cleaned(text: &str) -> String {
    let text = HARNESS_TAGS.iter().fold(text.to_owned(), |text, tag| match UNWRAPPED_TAGS.contains(tag) {
        true => unwrapped(&text, tag),
        false => strip_sections(&text, tag),
    });
    let mut rest = text.trim_start();
    while let Some(after) = after_plugin_link(rest) {
        rest = after.trim_start();
    }
    fold_white_space(rest)
}

fn unwrapped(mut rest: &str, tag: &str) -> String {
    let mut kept = String::new();
    while let Some((before, section)) = rest.split_once(&format!("<{tag}>")) {
        let (inside, after) = section.split_once(&format!("</{tag}>")).unwrap_or((section, ""));
        kept.extend([before, inside]);
        rest = after;
    }
    kept + rest
}

fn after_plugin_link(text: &str) -> Option<&str> {
    let (name, rest) = text.strip_prefix("[@")?.split_once(']')?;
    let (address, rest) = rest.strip_prefix("(plugin://")?.split_once(')')?;
    [name, address].iter().all(|part| !part.is_empty() && !part.contains(['\r', '\n'])).then_some(rest)
}

/// Each thread must have the rows that tapes gives it, with these differences:
///
/// - Results are rows of their own, with the role `tool`, dated by their arrival.
/// - What a sub-agent is told has the role `task`.
/// - A sub-agent's rows stand together, between the call that started it and that call's result.
/// - A position is a cursor, so it is checked by resuming from it.
fn walk(case: &Value) -> anyhow::Result<()> {
    let session = spans::session(&case["input"]["spans"])?;
    let mut query = Query::default();
    query.subagents = case["input"]["subagents"] == true;
    let rows = rows(&session, &query);

    let (mut found, mut expected) = (BTreeMap::<_, Vec<_>>::new(), BTreeMap::<_, Vec<_>>::new());
    for row in &rows {
        found.entry(row.agent.as_deref().unwrap_or_default()).or_default().push(our_row(row));
    }
    for item in list(case.get("better").unwrap_or(&case["expected"])) {
        expected.entry(text(&item["row"]["thread_id"])).or_default().extend(their_rows(&item["row"]));
    }
    same(&json!(found), &json!(expected))?;
    ensure_grouped(&session, &rows)?;
    (1..rows.len()).try_for_each(|passed| ensure_resumes(&session, &query, passed, &rows[passed..]))
}

fn our_row(row: &Row) -> Value {
    let calls = row.tool_calls.iter().map(|call| {
        let input = call.input.as_ref().and_then(|input| input.parse()).unwrap_or(json!({}));
        json!({"id": call.call_id, "name": call.name, "input": input})
    });
    let results = row.tool_results.iter().map(|result| {
        json!({"tool_use_id": result.call_id, "text": result.text, "is_error": result.outcome == Outcome::Error})
    });
    let words =
        if matches!(row.role, Role::User | Role::Task) { cleaned(&row.text) } else { row.text.clone() };
    json!([
        row.role,
        row.started_at.map(Timestamp::as_millis),
        words,
        Value::from_iter(calls),
        Value::from_iter(results)
    ])
}

/// One row of tapes as one or two of ours.
fn their_rows(row: &Value) -> Vec<Value> {
    let millis = Timestamp::parse(text(&row["started_at"])).map(Timestamp::as_millis);
    let (calls, results) = (list(&row["tool_calls"]), list(&row["tool_results"]));
    let is_user = row["role"] == "user";
    let role = if is_user && row.get("thread_id").is_some() { "task" } else { text(&row["role"]) };
    let said =
        (row["text"] != "" || !calls.is_empty()).then(|| json!([role, millis, row["text"], calls, []]));
    let arrival = millis.map(|millis| millis + spans::TOOL_MILLIS);
    let answered = (!results.is_empty()).then(|| json!(["tool", arrival, "", [], results]));
    if is_user { [answered, said] } else { [said, answered] }.into_iter().flatten().collect()
}

fn ensure_grouped(session: &Session, rows: &[Row]) -> anyhow::Result<()> {
    for run in session.spans.iter().filter(|span| matches!(span.kind, SpanKind::Agent(_))) {
        let is_own = |row: &Row| row.thread_id == Some(run.id);
        let (Some(first), Some(last)) = (rows.iter().position(is_own), rows.iter().rposition(is_own)) else {
            continue;
        };
        let is_inside = |row: &Row| is_own(row) || row.depth > rows[first].depth;
        ensure!(rows[first..last].iter().all(is_inside), "another thread interrupts a sub-agent");
        let mut calls = rows[first..].iter().flat_map(|row| &row.tool_calls);
        let mut results = rows[..last].iter().flat_map(|row| &row.tool_results);
        ensure!(!calls.any(|call| Some(call.span_id) == run.parent_id), "a sub-agent precedes its call");
        ensure!(!results.any(|it| Some(it.span_id) == run.parent_id), "a sub-agent follows its result");
    }
    Ok(())
}

fn ensure_resumes(session: &Session, query: &Query, passed: usize, rest: &[Row]) -> anyhow::Result<()> {
    let mut first = Pager::new(query, None, NonZeroUsize::new(passed))?;
    first.cut(query.transcript(session))?;
    let cursor = first.finish()?.context("rows follow, but there is no cursor")?.to_string();
    let page = Pager::new(query, Some(cursor.parse()?), None)?.cut(query.transcript(session))?;
    ensure!(page.is_some_and(|page| page.rows == rest), "resuming after row {passed} gives other rows");
    Ok(())
}

/// The row is made from a span that gives only that row.
fn filter(case: &Value) -> anyhow::Result<()> {
    let (input, row) = (&case["input"], &case["input"]["row"]);
    let calls =
        list(&row["tool_calls"]).iter().map(|it| json!({"type": "tool_use", "tool_name": it["name"]}));
    let results = list(&row["tool_results"]).iter().map(
        |it| json!({"type": "tool_result", "tool_result_id": it["tool_use_id"], "tool_output": it["text"]}),
    );
    let blocks = Value::from_iter(
        [json!({"type": "text", "text": row["text"]})].into_iter().chain(calls).chain(results),
    );
    let side = if row["role"] == "user" { "input" } else { "output" };
    let session = spans::session(&json!([{"kind": "llm", side: blocks}]))?;

    let mut query = Query::default();
    query.text = text(&input["q"]).to_owned();
    if !matches!(text(&input["role"]), "" | "all") {
        query.roles = vec![serde_json::from_value(input["role"].clone())?];
    }
    same(&json!(!rows(&session, &query).is_empty()), case.get("better").unwrap_or(&case["expected"]))
}

fn rows(session: &Session, query: &Query) -> Vec<Row> {
    query.transcript(session).rows
}

fn same(found: &Value, expected: &Value) -> anyhow::Result<()> {
    ensure!(found == expected, "expected {expected}, found {found}");
    Ok(())
}

fn joined(texts: impl Iterator<Item = String>) -> String {
    texts.filter(|text| !text.is_empty()).collect::<Vec<_>>().join("\n")
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}
