//! A step's tool calls, and which of its results answers which.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;
use sessum_core::SessionBuilder;
use sessum_core::builder::SpanRef;
use sessum_core::json::Members;
use sessum_core::model::{Llm, Origin, Outcome, Tool};

use super::document::{Observed, Step, blocks};
use super::steps::Stamp;

const ERROR_MARKS: &[&str] = &["is_error", "tool_result_is_error", "tool_use_is_error"];

/// Returns the call that each result answers.
pub(super) fn read(
    step: &Step,
    reply: SpanRef<Llm>,
    stamp: Stamp,
    session: &mut SessionBuilder<'_>,
) -> Vec<Option<SpanRef<Tool>>> {
    let mut calls = Vec::new();
    let mut by_id = FxHashMap::<&str, VecDeque<_>>::default();
    for (place, call) in step.tool_calls.iter().enumerate() {
        let tool = session.tool_named(
            reply,
            &call.function_name,
            call.tool_call_id.clone(),
            call.arguments.as_ref(),
        );
        calls.push(tool.native(&call.extra).native(&call.rest).handle());
        by_id.entry(call.tool_call_id.as_deref().unwrap_or_default()).or_default().push_back(place);
    }

    let mut answered = vec![false; calls.len()];
    let named = |result: &Observed| {
        let same_id = by_id.get_mut(result.source_call_id.as_deref()?)?;
        // A call may have several results.
        let place = if same_id.len() > 1 { same_id.pop_front() } else { same_id.front().copied() }?;
        answered[place] = true;
        Some(place)
    };
    let mut places: Vec<_> = step.results().iter().map(named).collect();
    // Results that name no call go by position. Where they are fewer, as when several commands share a
    // terminal, the last of them answers all the remaining calls.
    let mut free = (0..calls.len()).filter(|&place| !answered[place]);
    let mut last = None;
    for (place, _) in
        places.iter_mut().zip(step.results()).filter(|(_, result)| result.source_call_id.is_none())
    {
        *place = free.next();
        last = place.or(last);
    }
    for place in free.filter(|_| last.is_some()) {
        session.edit(calls[place]).outcome(Outcome::Ok);
    }

    let mut outcomes = vec![Outcome::Ok; calls.len()];
    for (number, (result, place)) in step.results().iter().zip(&places).enumerate() {
        let (content, key) = (blocks(result.content.as_ref()), stamp.key.with(number));
        match (*place, &result.source_call_id) {
            (Some(place), _) => {
                // Converters that give each call a step of its own mark a failure on the step.
                let marked = [&result.extra, &step.tool_calls[place].extra]
                    .into_iter()
                    .chain((calls.len() == 1).then_some(&step.extra));
                outcomes[place] = marked.filter_map(outcome).next().unwrap_or(outcomes[place]);
                session
                    .edit(calls[place])
                    .outcome(outcomes[place])
                    .content(content)
                    .native(&result.extra)
                    .native(&result.rest);
            }
            (None, Some(id)) => {
                let tool = session.tool_result(id, outcome(&result.extra).unwrap_or(Outcome::Ok));
                tool.ended_at(stamp.time).content(content).native(&result.extra).native(&result.rest);
            }
            // What the environment says to a reply without a call, such as that it could not be parsed.
            (None, None) if result.content.is_some() => {
                session
                    .prompt(Origin::Harness)
                    .key(key)
                    .at(stamp.time)
                    .content(content)
                    .native(&result.extra)
                    .native(&result.rest);
            }
            (None, None) => drop(session.edit(reply).native(&result.extra).native(&result.rest)),
        }
    }
    places.into_iter().map(|place| Some(calls[place?])).collect()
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
