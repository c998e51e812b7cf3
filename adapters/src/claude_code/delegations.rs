//! The tool calls that start sub-agents: which thread each started, and what its result adds to that thread.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};

use rustc_hash::FxHashMap;
use serde::Deserialize;
use sessum_core::builder::SpanRef;
use sessum_core::dialect::Terms;
use sessum_core::dialect::anthropic::{self, Content};
use sessum_core::json::{RawJson, Record};
use sessum_core::model::{Block, FindingCode, Origin, Outcome, Timestamp, Tool, Usage};
use sessum_core::{Key, SessionBuilder, Text};

use super::calls::child_key;
use super::line::{Counts, Line};
use super::prompts::task_key;
use super::read::Reading;

#[derive(Default)]
pub(super) struct Delegations {
    all: Vec<Delegation>,
    by_call_id: FxHashMap<Key, usize>,
    by_task: FxHashMap<Key, VecDeque<usize>>,
}

struct Delegation {
    tool: SpanRef<Tool>,
    call_id: String,
    input: Input,
    lacks_call: bool,
    thread: Option<usize>,
    outcome: Option<Outcome>,
    agent_id: Option<String>,
    last_call: Option<LastCall>,
}

#[derive(Default, Deserialize)]
struct Input {
    prompt: Option<Text>,
    subagent_type: Option<String>,
}

/// The `toolUseResult` of a delegation. `totalTokens` only tells it from the results of other tools.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Report {
    agent_id: Option<String>,
    resolved_model: Option<String>,
    total_tokens: Option<u64>,
    usage: Option<Counts>,
    content: Option<RawJson>,
}

/// What a report holds is the sub-agent's last call, and not its total.
struct LastCall {
    usage: Usage,
    terms: Terms,
    model: Option<String>,
    content: Option<RawJson>,
    time: Option<Timestamp>,
    source: (PathBuf, u64),
    git_branch: Option<String>,
}

impl Delegations {
    /// Returns the number by which to [`answer`](Self::answer) it.
    pub(super) fn add(&mut self, tool: SpanRef<Tool>, call_id: &str, input: Option<&RawJson>) -> usize {
        // A result that is written before its call has been added without the input.
        let number = match self.by_call_id.get(&Key::new(call_id)) {
            Some(&early) if self.all[early].lacks_call && input.is_some() => early,
            _ => self.all.len(),
        };
        let lacks_call = input.is_none();
        let mut input = input.and_then(RawJson::parse::<Input>).unwrap_or_default();
        if let Some(prompt) = &mut input.prompt {
            prompt.detach();
            self.by_task.entry(Key::new(&*prompt)).or_default().push_back(number);
        }
        if let Some(delegation) = self.all.get_mut(number) {
            delegation.tool = tool;
            delegation.input = input;
            delegation.lacks_call = lacks_call;
            return number;
        }
        self.by_call_id.insert(Key::new(call_id), number);
        let call_id = call_id.to_owned();
        self.all.push(Delegation {
            tool,
            call_id,
            input,
            lacks_call,
            thread: None,
            outcome: None,
            agent_id: None,
            last_call: None,
        });
        number
    }

    pub(super) fn answer(&mut self, number: usize, line: &Record<Line>, outcome: Outcome, path: &Path) {
        let delegation = &mut self.all[number];
        delegation.outcome = Some(outcome);
        let Some(mut report) = line.tool_use_result.as_ref().and_then(RawJson::parse::<Report>) else {
            return;
        };
        report.content.iter_mut().for_each(RawJson::detach);
        let counts = report.usage.filter(|_| report.agent_id.is_some() || report.total_tokens.is_some());
        delegation.agent_id = report.agent_id;
        delegation.last_call = counts.as_ref().and_then(Counts::usage).map(|usage| LastCall {
            usage,
            terms: counts.map(|counts| Terms::of(&counts.rest)).unwrap_or_default(),
            model: report.resolved_model,
            content: report.content,
            time: line.timestamp,
            source: (path.to_owned(), line.number),
            git_branch: line.git_branch.as_ref().map(ToString::to_string),
        });
    }

    /// Notes that the call `call_id` started `thread`. Returns whether there is such a call.
    pub(super) fn assign(&mut self, call_id: &str, thread: usize) -> bool {
        let number = self.by_call_id.get(&Key::new(call_id));
        number.inspect(|&&number| self.all[number].thread = Some(thread)).is_some()
    }

    /// The id of the first call that set `task` and still waits for its result.
    pub(super) fn running(&mut self, task: Key) -> Option<String> {
        self.take(task, |delegation| delegation.outcome.is_none())
            .map(|delegation| delegation.call_id.clone())
    }

    /// The first call that set `task`, has no thread yet and `fits`. Each is considered once.
    fn take(&mut self, task: Key, fits: impl Fn(&Delegation) -> bool) -> Option<&mut Delegation> {
        let waiting = self.by_task.get_mut(&task)?;
        let mut numbers = std::iter::from_fn(|| waiting.pop_front());
        let number = numbers.find(|&number| self.all[number].thread.is_none() && fits(&self.all[number]))?;
        self.all.get_mut(number)
    }
}

impl Reading {
    /// Hangs each thread under its call, once all files have been read.
    pub(super) fn settle_delegations(&mut self, session: &mut SessionBuilder<'_>) {
        let mut has_call = vec![false; self.threads.len()];
        for delegation in &mut self.delegations.all {
            delegation.thread =
                delegation.thread.or_else(|| self.threads.find(delegation.agent_id.as_ref()?));
            delegation.thread.into_iter().for_each(|thread| has_call[thread] = true);
        }
        let may_have_run = |it: &Delegation| it.agent_id.is_none() && it.outcome != Some(Outcome::Refused);
        for thread in (0..has_call.len()).filter(|&thread| !has_call[thread]) {
            let task = self.threads[thread].task.filter(|_| self.threads[thread].agent.is_some());
            if let Some(delegation) = task.and_then(|task| self.delegations.take(task, may_have_run)) {
                delegation.thread = Some(thread);
            }
        }

        for delegation in std::mem::take(&mut self.delegations.all) {
            let Delegation { tool, call_id, input, thread, agent_id, last_call, .. } = delegation;
            if let Some(LastCall { source: (path, number), git_branch, .. }) = &last_call {
                session.set_source(path, *number);
                if git_branch.is_some() {
                    session.set_git_branch(git_branch.as_deref());
                }
            }
            let id = agent_id.as_ref().unwrap_or(&call_id);
            let Some(thread) = thread.or_else(|| last_call.is_some().then(|| self.threads.open(id, session)))
            else {
                continue;
            };
            let run = &mut self.threads[thread];
            // A later call with the same thread resumed it.
            if let Some(agent) = run.agent.filter(|_| !std::mem::replace(&mut run.is_linked, true)) {
                session.edit(agent).started_by(tool).name(run.name.take().or(input.subagent_type));
            }
            if let Some(last_call) = last_call {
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
        let content =
            last.content.as_ref().filter(|_| session.keeps_content()).and_then(RawJson::parse::<Content>);
        if let Some(call) = self.calls.with_counts(key) {
            // Older versions write a reply's record before its output has been counted.
            if call.usage.is_none_or(|usage| usage.output < last.usage.output) {
                call.usage = Some(last.usage);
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
            if let Some(task) = task.filter(|_| run.task.is_none()) {
                session.prompt(Origin::Agent).key(task_key(thread_key)).block(Block::text(task));
            }
        }
        let call =
            session.llm().key(key).at(last.time).model(last.model.or(run.model.clone())).usage(last.usage);
        last.terms.report(call).content(anthropic::blocks(content.as_ref()));
    }
}
