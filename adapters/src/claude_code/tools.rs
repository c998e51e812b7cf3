//! Tool calls and their outcomes.

use std::path::Path;

use memchr::memmem;
use rustc_hash::FxHashMap;
use serde::Deserialize;
use sessum_core::builder::SpanRef;
use sessum_core::dialect::anthropic::{self, Part};
use sessum_core::json::{RawJson, Record};
use sessum_core::model::{Category, Llm, Outcome, Timestamp, Tool};
use sessum_core::{Key, SessionBuilder, Text};

use super::line::{Line, Message, first_text};
use super::read::Reading;
use super::remarks;
use super::threads::MAIN;

const DENIALS: &[&str] = &["user-rejected", "permission-rule", "automode-blocked"];

const REFUSALS: &[&str] =
    &["The user doesn't want to", "Permission to use", "Permission for this", "Claude requested permissions"];

/// The latest call with each id, by thread.
#[derive(Default)]
pub(super) struct Tools(FxHashMap<(usize, Key), State>);

enum State {
    /// It is another thread's, and so is its result.
    Copy,
    Own(Own),
}

struct Own {
    span: SpanRef<Tool>,
    asked_by: SpanRef<Llm>,
    is_shell: bool,
    purpose: Use,
    /// Its place among the calls that may start a sub-agent.
    delegation: Option<usize>,
    outcome: Option<Outcome>,
}

/// What a result may say beyond its own call.
#[derive(Clone, Copy, PartialEq)]
enum Use {
    /// How a task in the background ended.
    Poll,
    /// What the person answered.
    Question,
    Other,
}

#[derive(Deserialize)]
struct ShellInput {
    command: Text,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ShellResult {
    return_code_interpretation: Text,
}

impl Tools {
    /// Notes the calls of a message that is a copy.
    pub(super) fn pass_over(&mut self, message: &Message, thread: usize) {
        let ids = message.parts().iter().filter_map(|part| part.id.as_ref());
        self.0.extend(ids.map(|id| ((thread, Key::new(id)), State::Copy)));
    }

    /// Whether the thread has all the calls and results of a message already.
    pub(super) fn has_all(&self, message: &Message, thread: usize) -> bool {
        let state = |id: &Option<String>| self.0.get(&(thread, Key::new(id.as_ref()?)));
        message.parts().iter().all(|part| match part.kind.as_str() {
            "tool_use" => state(&part.id).is_some(),
            "tool_result" => state(&part.tool_use_id)
                .is_some_and(|state| !matches!(state, State::Own(Own { outcome: None, .. }))),
            _ => true,
        })
    }

    /// The call `id` of `thread`, or else of the main thread.
    pub(super) fn find(&self, id: &str, thread: usize) -> Option<SpanRef<Tool>> {
        match [thread, MAIN].iter().find_map(|&thread| self.0.get(&(thread, Key::new(id))))? {
            State::Own(call) => Some(call.span),
            State::Copy => None,
        }
    }
}

impl Reading {
    pub(super) fn read_tool_use(
        &mut self,
        part: &Part,
        asked_by: SpanRef<Llm>,
        time: Option<Timestamp>,
        thread: usize,
        session: &mut SessionBuilder<'_>,
    ) {
        let place = part.id.as_ref().map(|id| (thread, Key::new(id)));
        // Some gateways give every reply's calls the same ids, so only one within a reply is a repeat.
        let earlier = place.and_then(|place| self.tools.0.get(&place));
        if matches!(earlier, Some(State::Own(earlier)) if earlier.asked_by == asked_by) {
            return session.count_repeats(1);
        }
        let name = part.name.as_deref().unwrap_or_default();
        let (category, input) = (category(name), part.input.as_ref());
        let is_shell = category == Category::Shell;
        let command = input.filter(|_| is_shell).and_then(RawJson::parse::<ShellInput>);
        let span = session
            .tool_call(asked_by, name, category, part.id.clone())
            .started_at(time)
            .input(input)
            .command(command.map(|input| input.command))
            .native(&part.rest)
            .handle();
        let Some((place, id)) = place.zip(part.id.as_ref()) else { return };
        let delegation =
            matches!(name, "Task" | "Agent" | "Skill").then(|| self.delegations.add(span, id, input));
        let purpose = match name {
            "TaskOutput" | "BashOutput" => Use::Poll,
            "AskUserQuestion" => Use::Question,
            _ => Use::Other,
        };
        let call = Own { span, asked_by, is_shell, purpose, delegation, outcome: None };
        self.tools.0.insert(place, State::Own(call));
    }

    pub(super) fn read_tool_result(
        &mut self,
        line: &Record<Line>,
        part: &Record<Part>,
        thread: usize,
        path: &Path,
        session: &mut SessionBuilder<'_>,
    ) {
        let id = part.tool_use_id.as_deref().unwrap_or_default();
        let call = match self.tools.0.get_mut(&(thread, Key::new(id))) {
            Some(State::Copy) => return session.count_repeats(1),
            Some(State::Own(call)) => Some(call),
            None => None,
        };
        // A result that comes before its call may be any tool's.
        let is_shell = call.as_ref().is_none_or(|call| call.is_shell);
        let purpose = call.as_ref().map(|call| call.purpose);
        let outcome = outcome(line, part, is_shell);
        let span = match call.as_deref() {
            // The real result of a call that a resume had given up on.
            Some(&Own { span, outcome: Some(Outcome::Unanswered), .. }) => {
                session.edit(span).outcome(outcome)
            }
            Some(Own { outcome: Some(_), .. }) => return session.count_repeats(1),
            _ => session.tool_result(id, outcome),
        };
        let span = span
            .ended_at(line.timestamp.filter(|_| outcome != Outcome::Unanswered))
            .content(anthropic::blocks(part.content.as_ref()))
            .native(&part.rest)
            .native(&line.rest);
        let span = line.keep_message(span).handle();
        let delegation = match call {
            Some(call) => {
                call.outcome = Some(outcome);
                call.delegation
            }
            // Its call may have been a sub-agent's, whose usage is still in the result.
            None => Some(self.delegations.add(span, id, None)),
        };
        if let Some(delegation) = delegation {
            self.delegations.answer(delegation, line, outcome, path);
        }
        if let Some(result) = &line.tool_use_result {
            if purpose == Some(Use::Poll) {
                self.background.read_poll(result);
            } else if is_shell {
                self.background.read_start(result, span);
            }
            if purpose.is_none_or(|purpose| purpose == Use::Question) {
                remarks::read_answers(line, result, session);
            }
        }
        if outcome == Outcome::Refused {
            remarks::read_refusal(line, part, session);
        }
    }
}

fn outcome(line: &Line, result: &Part, is_shell: bool) -> Outcome {
    let word = |name| line.rest.read::<String>(name);
    match word("toolCallEnded").as_deref() {
        Some("end_unknown") => Outcome::Unanswered,
        // It is worded and marked as a refusal, but the tool ran.
        Some("stopped_during_run") => Outcome::Error,
        _ if result.is_error => {
            let text = first_text(result.content.as_ref());
            let is_refusal = word("toolDenialKind").is_some_and(|kind| DENIALS.contains(&kind.as_str()))
                || text.is_some_and(|text| REFUSALS.iter().any(|start| text.starts_with(start)));
            if is_refusal { Outcome::Refused } else { Outcome::Error }
        }
        _ if is_shell && line.tool_use_result.as_ref().is_some_and(explains_exit_code) => Outcome::Error,
        _ => Outcome::Ok,
    }
}

/// When `grep`, `diff` or the like exits with 1, the harness says what that means instead of marking an error.
fn explains_exit_code(result: &RawJson) -> bool {
    memmem::find(result.as_str().as_bytes(), b"\"returnCodeInterpretation\"").is_some()
        && result.parse::<ShellResult>().is_some_and(|result| !result.return_code_interpretation.is_empty())
}

fn category(name: &str) -> Category {
    match name {
        "Bash" | "PowerShell" | "BashOutput" | "KillBash" | "KillShell" | "Monitor" => Category::Shell,
        "Read" | "NotebookRead" | "View" => Category::Read,
        "Write" | "Edit" | "MultiEdit" | "NotebookEdit" | "Replace" => Category::Edit,
        "Glob" | "Grep" | "LS" | "LSP" | "GlobTool" | "GrepTool" => Category::Search,
        "WebFetch" | "WebSearch" => Category::Web,
        "Task" | "Agent" | "SendMessage" | "TaskOutput" | "TaskStop" | "AgentOutputTool" | "TeamCreate"
        | "TeamDelete" => Category::Agent,
        "TodoWrite" | "TodoRead" | "TaskCreate" | "TaskUpdate" | "TaskList" | "TaskGet" | "EnterPlanMode"
        | "ExitPlanMode" | "exit_plan_mode" => Category::Plan,
        "ListMcpResourcesTool" | "ReadMcpResourceTool" => Category::Mcp,
        _ if name.starts_with("mcp__") => Category::Mcp,
        _ => Category::Other,
    }
}
