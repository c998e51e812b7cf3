//! A step's tool calls, and which of its results answers which.

use std::collections::VecDeque;

use rustc_hash::{FxHashMap, FxHashSet};
use sessum_core::builder::SpanRef;
use sessum_core::json::Members;
use sessum_core::model::{Llm, Origin, Outcome, Timestamp, Tool};
use sessum_core::{Key, SessionBuilder};

use super::document::{Step, blocks};

const ERROR_MARKS: &[&str] = &["is_error", "tool_result_is_error", "tool_use_is_error"];

/// Returns the call that each result answers.
pub(super) fn read(
    step: &Step,
    reply: SpanRef<Llm>,
    key: Key,
    at: Option<Timestamp>,
    session: &mut SessionBuilder<'_>,
) -> Vec<Option<SpanRef<Tool>>> {
    let mut calls = Vec::new();
    for call in &step.tool_calls {
        let tool = session.tool_named(
            reply,
            &call.function_name,
            call.tool_call_id.clone(),
            call.arguments.as_ref(),
        );
        calls.push(tool.native(&call.extra).native(&call.rest).handle());
    }
    let (answers, sharing) = pair(step);
    for index in sharing {
        session.edit(calls[index]).outcome(Outcome::Ok);
    }

    let mut outcomes = vec![Outcome::Ok; calls.len()];
    for (number, (result, answered)) in step.results().iter().zip(&answers).enumerate() {
        let (content, mut stated) = (blocks(result.content.as_ref()), outcome(&result.extra));
        if let Some(index) = *answered {
            stated = stated.or_else(|| outcome(&step.tool_calls[index].extra));
            // Converters that give each call a step of its own mark a failure on the step.
            if calls.len() == 1 {
                stated = stated.or_else(|| outcome(&step.extra));
            }
            outcomes[index] = stated.unwrap_or(outcomes[index]);
            let tool = session.edit(calls[index]).outcome(outcomes[index]);
            tool.content(content).native(&result.extra).native(&result.rest);
        } else if let Some(id) = &result.source_call_id {
            let tool = session.tool_result(id, stated.unwrap_or(Outcome::Ok)).ended_at(at);
            tool.content(content).native(&result.extra).native(&result.rest);
        } else if result.content.is_some() {
            // What the environment says to a reply without a call, such as that it could not be parsed.
            let prompt = session.prompt(Origin::Harness).key(key.with(number)).at(at);
            prompt.content(content).native(&result.extra).native(&result.rest);
        } else {
            session.edit(reply).native(&result.extra).native(&result.rest);
        }
    }
    answers.into_iter().map(|index| Some(calls[index?])).collect()
}

/// The index of the call that each result answers, and those of the calls that share another's result.
///
/// Results that name no call go by position. Where they are fewer, as when several commands share a terminal, the last
/// of them answers all the remaining calls.
fn pair(step: &Step) -> (Vec<Option<usize>>, Vec<usize>) {
    let mut by_id = FxHashMap::<&str, VecDeque<_>>::default();
    for (index, call) in step.tool_calls.iter().enumerate() {
        by_id.entry(call.tool_call_id.as_deref().unwrap_or_default()).or_default().push_back(index);
    }
    let mut named = |id: &str| {
        let same_id = by_id.get_mut(id)?;
        // A call may have several results.
        if same_id.len() > 1 { same_id.pop_front() } else { same_id.front().copied() }
    };
    let mut answers: Vec<_> = step.results().iter().map(|it| named(it.source_call_id.as_ref()?)).collect();

    let answered: FxHashSet<_> = answers.iter().flatten().copied().collect();
    let mut free = (0..step.tool_calls.len()).filter(|index| !answered.contains(index));
    let mut goes_by_position = false;
    for (answer, result) in answers.iter_mut().zip(step.results()) {
        if result.source_call_id.is_none() {
            *answer = free.next();
            goes_by_position = true;
        }
    }
    (answers, if goes_by_position { free.collect() } else { Vec::new() })
}

/// ATIF has no place for it. `None` if `extra` marks no failure.
fn outcome(extra: &Members) -> Option<Outcome> {
    let has_failed = extra.parse_any(ERROR_MARKS) == Some(true)
        || extra.parse::<i64>("exit_code").is_some_and(|code| code != 0);
    match extra.parse::<String>("outcome").as_deref() {
        Some("refused") => Some(Outcome::Refused),
        Some("unanswered") => Some(Outcome::Unanswered),
        stated => (has_failed || stated == Some("error")).then_some(Outcome::Error),
    }
}
