//! The tool calls that start sub-agents: which thread each started, and what its result adds to that thread.

use std::collections::VecDeque;
use std::path::Path;

use rustc_hash::{FxHashMap, FxHashSet};
use serde::Deserialize;
use sessum_core::builder::SpanRef;
use sessum_core::dialect::{Terms, Tokens, anthropic};
use sessum_core::json::RawJson;
use sessum_core::model::{Block, FindingCode, Origin, Outcome, Timestamp, Tool, Usage};
use sessum_core::{Key, Name, SessionBuilder, Text};

use super::calls::child_key;
use super::line::Line;
use super::prompts::task_key;
use super::read::{Location, Reading};

#[derive(Default)]
pub(super) struct Delegations {
    all: Vec<Delegation>,
    by_call_id: FxHashMap<Key, usize>,
    by_task: FxHashMap<Key, VecDeque<usize>>,
}

#[derive(Default)]
pub(super) struct Delegation {
    tool: Option<SpanRef<Tool>>,
    pub(super) call_id: Name,
    input: Option<Input>,
    thread: Option<usize>,
    pub(super) outcome: Option<Outcome>,
    agent_id: Option<Name>,
    last_call: Option<LastCall>,
}

#[derive(Default, Deserialize)]
struct Input {
    prompt: Option<Text>,
    subagent_type: Option<Name>,
}

/// The `toolUseResult` of a delegation. `totalTokens` only tells it from the results of other tools.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Report {
    agent_id: Option<Name>,
    resolved_model: Option<Name>,
    total_tokens: Option<u64>,
    usage: Option<anthropic::Usage>,
    content: Option<RawJson>,
}

/// What a report holds is the sub-agent's last call, and not its total.
struct LastCall {
    usage: Usage,
    terms: Terms,
    model: Option<Name>,
    content: Option<RawJson>,
    time: Option<Timestamp>,
    location: Location,
}

impl Delegations {
    /// Returns the index by which to [`answer`](Self::answer) it.
    pub(super) fn add(&mut self, tool: SpanRef<Tool>, call_id: &str, input: Option<&RawJson>) -> usize {
        let index = match self.by_call_id.get(&Key::new(call_id)) {
            // A result that is written before its call has been added without the input.
            Some(&early) if self.all[early].input.is_none() && input.is_some() => early,
            _ => {
                self.all.push(Delegation { call_id: call_id.into(), ..Delegation::default() });
                self.all.len() - 1
            }
        };
        self.by_call_id.insert(Key::new(call_id), index);
        let delegation = &mut self.all[index];
        delegation.tool = Some(tool);
        delegation.input = input.map(|input| input.parse().unwrap_or_default());
        if let Some(Input { prompt: Some(task), .. }) = &mut delegation.input {
            task.detach();
            self.by_task.entry(Key::new(&*task)).or_default().push_back(index);
        }
        index
    }

    pub(super) fn answer(&mut self, index: usize, line: &Line, outcome: Outcome, path: &Path) {
        let delegation = &mut self.all[index];
        delegation.outcome = Some(outcome);
        let Some(mut report) = line.result::<Report>() else { return };
        if let Some(content) = &mut report.content {
            content.detach();
        }
        let is_of_agent = report.agent_id.is_some() || report.total_tokens.is_some();
        let counts = if is_of_agent { report.usage } else { None };
        delegation.agent_id = report.agent_id;
        delegation.last_call = counts.usage().map(|usage| LastCall {
            usage,
            terms: counts.terms(),
            model: report.resolved_model,
            content: report.content,
            time: line.timestamp,
            location: Location::of(line, path),
        });
    }

    /// Notes that the call `call_id` started `thread`. Returns whether there is such a call.
    pub(super) fn assign(&mut self, call_id: &str, thread: usize) -> bool {
        let Some(&index) = self.by_call_id.get(&Key::new(call_id)) else { return false };
        self.all[index].thread = Some(thread);
        true
    }

    /// The first call that set `task`, has no thread yet and `fits`. Each is considered once.
    pub(super) fn take(&mut self, task: Key, fits: impl Fn(&Delegation) -> bool) -> Option<&mut Delegation> {
        let waiting = self.by_task.get_mut(&task)?;
        loop {
            let index = waiting.pop_front()?;
            if self.all[index].thread.is_none() && fits(&self.all[index]) {
                return Some(&mut self.all[index]);
            }
        }
    }
}

impl Reading {
    /// Hangs each thread under its call, once all files have been read.
    pub(super) fn settle_delegations(&mut self, session: &mut SessionBuilder<'_>) {
        let mut started = FxHashSet::default();
        for delegation in &mut self.delegations.all {
            delegation.thread =
                delegation.thread.or_else(|| self.subagents.find(delegation.agent_id.as_ref()?));
            started.extend(delegation.thread);
        }
        let may_have_run = |it: &Delegation| it.agent_id.is_none() && it.outcome != Some(Outcome::Refused);
        for (thread, run) in self.threads.iter().enumerate() {
            if run.agent.is_some()
                && !started.contains(&thread)
                && let Some(delegation) = run.task.and_then(|task| self.delegations.take(task, may_have_run))
            {
                delegation.thread = Some(thread);
            }
        }

        let mut linked = FxHashSet::default();
        for mut delegation in std::mem::take(&mut self.delegations.all) {
            if let Some(last_call) = &delegation.last_call {
                last_call.location.report(session);
                let id = delegation.agent_id.as_ref().unwrap_or(&delegation.call_id);
                delegation.thread.get_or_insert_with(|| self.open_thread(id, session));
            }
            let (Some(tool), Some(thread)) = (delegation.tool, delegation.thread) else { continue };
            let (run, input) = (&self.threads[thread], delegation.input.unwrap_or_default());
            let name = if run.is_named { None } else { input.subagent_type };
            // A later call with the same thread resumed it.
            if linked.insert(thread)
                && let Some(agent) = run.agent
            {
                session.edit(agent).started_by(tool).name(name);
            }
            if let Some(last_call) = delegation.last_call {
                self.add_last_call(last_call, input.prompt, thread, session);
            }
        }
    }

    fn add_last_call(
        &mut self,
        last: LastCall,
        task: Option<Text>,
        thread: usize,
        session: &mut SessionBuilder<'_>,
    ) {
        let run = &mut self.threads[thread];
        let Some(thread_key) = run.key else { return };
        let key = child_key(thread_key, &last.usage);
        let content = if session.keeps_content() { last.content.and_then(|it| it.parse()) } else { None };
        if let Some(call) = self.calls.with_counts(key) {
            // Older versions write a reply's record before its output has been counted.
            if session.reported_usage(call.span).is_none_or(|usage| usage.output < last.usage.output) {
                last.terms.report(session.edit(call.span)).usage(last.usage);
            }
            if !std::mem::replace(&mut call.has_text, true) {
                session.edit(call.span).content(anthropic::blocks(content.as_ref()));
            }
            return;
        }
        session.enter(run.agent);
        if !std::mem::replace(&mut run.has_call, true) {
            session.note(FindingCode::NotRecorded, "a sub-agent is known only by its last call");
            if let (Some(task), None) = (task, run.task) {
                session.prompt(Origin::Agent).key(task_key(thread_key)).block(Block::text(task));
            }
        }
        let call = session.llm().key(key).at(last.time).model(last.model.or(run.model.clone()));
        last.terms.report(call).usage(last.usage).content(anthropic::blocks(content.as_ref()));
    }
}
