//! From a session's threads to trajectories, one inside another.

use std::collections::HashMap;

use sessum_core::model::{Session, Span, SpanId, SpanKind, Spend, Usd};

use super::document::{Agent, Extra, FinalMetrics, Step, Trajectory};
use super::steps::{Steps, prompt_tokens};
use crate::losses::Losses;

/// The first version with embedded trajectories. Later ones add only what we do not write.
const VERSION: &str = "ATIF-v1.7";

/// Readers recurse, so a run that is nested deeper than this is embedded in the main trajectory.
const MAX_DEPTH: usize = 16;

#[derive(Default)]
struct Run<'s> {
    agent: Option<&'s Span>,
    spans: Vec<&'s Span>,
    /// The place of the run that it is embedded in.
    host: usize,
    depth: usize,
    /// Each with the span that started it, the last first.
    embedded: Vec<(Option<SpanId>, Trajectory)>,
}

pub(super) fn of(session: &Session, losses: &mut Losses) -> Option<Trajectory> {
    // A run comes after the one that started it, so each is complete before it is embedded.
    let mut runs = split(session);
    while let Some(run) = runs.pop() {
        let (host, starter) = (run.host, run.agent.and_then(|agent| agent.parent_id));
        match (runs.get_mut(host), trajectory(session, run, losses)) {
            (Some(host), child) => host.embedded.extend(child.map(|child| (starter, child))),
            (None, main) => return main,
        }
    }
    None
}

/// The main thread first.
fn split(session: &Session) -> Vec<Run<'_>> {
    let mut runs = vec![Run::default()];
    let mut run_of = HashMap::<SpanId, usize>::new();
    for span in &session.spans {
        let above = span.parent_id.and_then(|parent| run_of.get(&parent)).copied().unwrap_or(0);
        if span.thread_id == Some(span.id) {
            let host = if runs[above].depth < MAX_DEPTH { above } else { 0 };
            run_of.insert(span.id, runs.len());
            runs.push(Run { agent: Some(span), host, depth: runs[host].depth + 1, ..Run::default() });
        } else {
            run_of.insert(span.id, above);
            runs[above].spans.push(span);
        }
    }
    runs
}

fn trajectory(session: &Session, mut run: Run<'_>, losses: &mut Losses) -> Option<Trajectory> {
    run.embedded.reverse();
    let mut started = HashMap::<_, Vec<_>>::new();
    for (starter, child) in &run.embedded {
        started.entry(*starter).or_default().push(child.trajectory_id.clone());
    }
    let mut steps = Steps::new(started, losses).of(&run.spans);
    if steps.is_empty() && run.embedded.is_empty() {
        losses.add("threads without a message");
        return None;
    } else if steps.is_empty() {
        steps.push(Step { step_id: 1, source: "system", ..Step::default() });
    }

    let mut spend = Spend::default();
    for span in run.spans.iter().filter(|span| !span.inherited) {
        if let SpanKind::Llm(call) = &span.kind {
            spend += call.into();
        }
    }
    let costs_below = run.embedded.iter().map(|(_, child)| child.final_metrics.as_ref()?.total_cost_usd);
    let usage = spend.usage.unwrap_or_default();
    let final_metrics = FinalMetrics {
        total_prompt_tokens: prompt_tokens(&usage),
        total_cached_tokens: usage.cache_read,
        total_completion_tokens: usage.output,
        total_cost_usd: costs_below.fold(spend.cost_usd, Usd::sum_known),
        total_steps: Some(steps.len()),
        extra: Extra::default().with("total_cache_creation_input_tokens", usage.cache_write),
    };
    let (trajectory_id, name, extra) = match run.agent.map(|span| (span.id, &span.kind)) {
        Some((id, SpanKind::Agent(agent))) => {
            (format!("{}/{id}", session.id), agent.name.to_string(), Extra::default())
        }
        _ => (
            session.id.to_string(),
            session.harness_variant.as_ref().unwrap_or(&session.harness).clone(),
            about(session),
        ),
    };
    let agent = Agent {
        name,
        version: session.harness_version.clone().unwrap_or_else(|| "unknown".to_owned()),
        model_name: steps.iter().find_map(|step| step.model_name.clone()),
        extra: Extra::default()
            .with("cwd", session.cwd.as_ref())
            .with("git_branch", session.git.as_ref().and_then(|git| git.branch.as_ref())),
    };
    Some(Trajectory {
        schema_version: VERSION,
        session_id: session.harness_session_id.clone(),
        trajectory_id,
        agent,
        steps,
        final_metrics: Some(final_metrics),
        subagent_trajectories: run.embedded.into_iter().map(|(_, child)| child).collect(),
        extra,
    })
}

fn about(session: &Session) -> Extra {
    Extra::default()
        .with("title", session.title.as_ref())
        .with("status", Some(session.summary.status))
        .with("org_id", session.org_id.as_ref())
        .with("auth_subject", session.auth_subject.as_ref())
}
