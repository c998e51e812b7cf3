//! From one step to spans. An agent's step is a model call together with the results of its tools.

use serde::Deserialize;
use sessum_core::builder::SpanRef;
use sessum_core::dialect::Terms;
use sessum_core::json::{RawJson, Record, TextOr};
use sessum_core::model::{Block, Event, FindingCode, Llm, Origin, Purpose, StopReason, Timestamp};
use sessum_core::{Key, SessionBuilder};

use super::document::{Step, blocks};
use super::read::{Place, Reading, Run};
use super::{tools, user_steps};

/// How Terminus 2 marked a compaction before v1.7 gave that a form.
const SUMMARISED: &str = "Performed context summarization";

#[derive(Deserialize)]
struct ContextManagement {
    #[serde(rename = "type")]
    kind: Option<String>,
    boundary: Option<String>,
}

/// What all the spans of a step have in common.
#[derive(Clone, Copy)]
pub(super) struct Stamp {
    pub(super) key: Key,
    pub(super) time: Option<Timestamp>,
}

impl Reading<'_> {
    pub(super) fn read_step(
        &mut self,
        step: &Record<Step>,
        place: &Place<'_>,
        run: &mut Run,
        session: &mut SessionBuilder<'_>,
    ) {
        session.set_source(place.file, step.number);
        session.set_inherited(step.is_copied_context);
        session.set_abandoned(step.extra.parse("abandoned") == Some(true));
        let branch: Option<String> = step.extra.parse("git_branch");
        session.set_git_branch(branch.as_deref().or(place.git_branch.as_deref()));
        // Harbor's Claude Code converter puts the steps of sub-agents among the agent's own.
        let sidechain = (step.extra.parse("is_sidechain") == Some(true) && run.agent.is_none()).then(|| {
            let id: Option<String> = step.extra.parse("agent_id");
            session.subagent(id.as_deref().unwrap_or("sidechain")).handle()
        });
        session.enter(sidechain.or(run.agent));
        let stamp = Stamp {
            key: place.identity.with(step.step_id.unwrap_or(step.number)),
            time: time(step, session),
        };
        run.account.add_time(stamp.time);

        run.has_begun |= !step.is_copied_context;
        let is_handoff = std::mem::take(&mut run.awaits_handoff);
        let (mut purpose, mut starters) = (run.purpose, Vec::new());
        match step.source.as_str() {
            "agent" => {
                let call = read_call(step, stamp, place, run, session);
                starters = tools::read(step, call, stamp, session);
            }
            "system" if read_compaction(step, stamp, run, session) => purpose = Purpose::Compaction,
            "user" | "system" => {
                let (content, is_by_harness) = user_steps::read(step, place.agent);
                let origin = if is_handoff || is_by_harness { Origin::Harness } else { session.user() };
                let prompt = session.prompt(origin).key(stamp.key).at(stamp.time);
                // A continuation repeats the prompt of the turn that it carries on.
                let prompt = prompt.mid_turn(step.is_copied_context && run.has_begun);
                let observed =
                    observed(step).map(|block| block.as_text().cloned().map_or(block, Block::context));
                let prompt = prompt.content(content.into_iter().chain(observed));
                step.results()
                    .iter()
                    .fold(prompt, |prompt, it| prompt.native(&it.extra))
                    .native(&step.extra)
                    .native(&step.rest);
            }
            other => session.unknown_record(other, &step.raw),
        }

        // What a copied step started was read where the step first stood.
        for (number, result) in step.results().iter().enumerate().filter(|_| !step.is_copied_context) {
            for reference in &result.subagent_trajectory_ref {
                session.set_source(place.file, step.number);
                self.follow(reference, starters.get(number).copied().flatten(), purpose, place, run, session);
            }
        }
    }
}

fn time(step: &Step, session: &mut SessionBuilder<'_>) -> Option<Timestamp> {
    let time = session.time(step.time());
    if let (None, Some(text)) = (time, &step.timestamp) {
        session.note(FindingCode::MistypedMember, "member `timestamp`: expected a time from 1970 to 9999");
        session.keep_record(&RawJson::of(text));
    }
    time
}

fn observed(step: &Step) -> impl Iterator<Item = Block> {
    step.results().iter().flat_map(|result| blocks(result.content.as_ref()))
}

fn read_call(
    step: &Step,
    stamp: Stamp,
    place: &Place<'_>,
    run: &mut Run,
    session: &mut SessionBuilder<'_>,
) -> SpanRef<Llm> {
    let (model, metrics) = (step.model_name.as_deref().or(place.model), step.metrics.as_ref());
    let reason: Option<String> = step.extra.parse_any(&["stop_reason", "finish_reason"]);
    let reasoning = step.reasoning_content.clone().map(|text| Block::thinking(text, None));
    let mut call = session
        .llm()
        .key(stamp.key)
        .purpose(step.extra.parse("purpose").unwrap_or(run.purpose))
        .at(stamp.time)
        .stop_reason(reason.as_deref().map(StopReason::from_native))
        .content(reasoning.into_iter().chain(blocks(step.message.as_ref())))
        .native(&step.extra)
        .native(&step.rest);
    let count = step.llm_call_count.unwrap_or(1);
    if count != 1 {
        call = call.member("llm_call_count", &RawJson::of(&count));
    }
    // Tools that ran without the model still need a parent, which must not count as a call.
    let reply = match count {
        0 => call.aggregate(),
        _ if step.extra.parse("aggregate") == Some(true) => call.aggregate().model(model),
        _ => call.model(model),
    }
    .handle();
    if let Some(metrics) = metrics {
        session.note_unknown_usage(Some(metrics.usage()), &metrics.rest);
        // A sum over several calls is not the reply's own usage, and must not be priced as one request.
        let billed = if count > 1 {
            session.llm().key(stamp.key.with("sum")).aggregate().at(stamp.time).model(model)
        } else {
            session.edit(reply)
        };
        Terms::of(&metrics.extra)
            .report(billed)
            .provider(metrics.extra.parse::<String>("provider"))
            .response_model(metrics.extra.parse::<String>("response_model"))
            .usage(metrics.usage())
            .recorded_cost(metrics.cost_usd)
            .native(&metrics.extra)
            .native(&metrics.rest);
        run.account.add_step(metrics);
    }
    reply
}

/// Returns whether the step is one.
fn read_compaction(step: &Step, stamp: Stamp, run: &mut Run, session: &mut SessionBuilder<'_>) -> bool {
    let is_summarised = matches!(&step.message, Some(TextOr::Text(text)) if text.starts_with(SUMMARISED));
    let replaces = match step.extra.parse::<ContextManagement>("context_management") {
        Some(change) if !matches!(change.kind.as_deref(), Some("compaction" | "pruning")) => return false,
        Some(change) => change.boundary.as_deref() == Some("replace"),
        None if is_summarised => true,
        None => return false,
    };
    let (end, has_summary) = (session.mark(), observed(step).next().is_some());
    let event = session.event(Event::COMPACTION).key(stamp.key).at(stamp.time).content(observed(step));
    // The message only announces it, and the observation is the summary.
    let message = blocks(step.message.as_ref())
        .filter_map(|block| block.as_text().cloned())
        .filter(|text| !text.is_empty());
    let event = message.fold(event, |event, text| event.member("message", &text.to_json()));
    let event = event.native(&step.extra).native(&step.rest);
    if replaces {
        event.replaces(std::mem::replace(&mut run.context_start, end)..end);
    }
    run.awaits_handoff = replaces
        && !has_summary
        && (is_summarised || step.results().iter().any(|it| !it.subagent_trajectory_ref.is_empty()));
    true
}
