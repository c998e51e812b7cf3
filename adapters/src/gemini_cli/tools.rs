//! Tool calls, which their message states anew as each gets further.

use std::collections::{HashMap, HashSet};

use serde::Deserialize;
use sessum_core::builder::SpanRef;
use sessum_core::json::{RawJson, TextOr};
use sessum_core::model::{Block, Category, Llm, Outcome, Prompt, Timestamp, Tool};
use sessum_core::{Key, SessionBuilder, Text};

use super::file::{FunctionResponse, Message, ToolCall};
use super::{content, remarks};

/// How much of a sub-agent's task is compared.
pub(super) const TASK_BYTES: usize = 2048;

/// The errors of a call that did not run have one of these near their start.
const REFUSALS: &[&str] =
    &["User denied execution", "User did not allow", "denied by policy", "Tool execution blocked"];

/// How the shell tool's result begins when the command was stopped.
const STOPPED: &[&str] = &["Command was cancelled by user", "Command was automatically cancelled"];

/// The lines that the shell tool puts after a command's output, in their order.
const TRAILER: &[&str] =
    &["Exit Code: ", "Signal: ", "Background PIDs: ", "Process Group PGID: ", "</untrusted_context>"];

/// The tool calls of one thread.
#[derive(Default)]
pub(super) struct Tools {
    /// By their message's id and their own, with whether each has ended.
    calls: HashMap<Key, (SpanRef<Tool>, bool)>,
    ids: HashSet<Key>,
    delegations: Vec<Delegation>,
}

/// A call that started a sub-agent.
pub(super) struct Delegation {
    pub(super) span: SpanRef<Tool>,
    pub(super) agent_id: Option<String>,
    pub(super) agent_name: Option<String>,
    pub(super) task: Option<String>,
    pub(super) made: Option<Timestamp>,
    pub(super) answered: Option<Timestamp>,
}

#[derive(Default, Deserialize)]
struct Arguments {
    command: Option<Text>,
    agent_name: Option<String>,
    prompt: Option<Text>,
    request: Option<Text>,
    objective: Option<Text>,
    question: Option<Text>,
}

impl Tools {
    /// Returns the prompts that it found in results, with their keys.
    pub(super) fn read(
        &mut self,
        message: &Message,
        reply: SpanRef<Llm>,
        session: &mut SessionBuilder<'_>,
    ) -> Vec<(Key, SpanRef<Prompt>)> {
        let mut prompts = Vec::new();
        let mut uses = HashMap::<_, u64>::new();
        for call in message.tool_calls.iter().flatten() {
            let number = *uses.entry(&call.id).and_modify(|uses| *uses += 1).or_default();
            let key = Key::new(&message.id).with(&call.id).with(number);
            let known = self.calls.get(&key).copied();
            if known.is_some_and(|(_, has_ended)| has_ended) {
                continue;
            }
            let response = own_response(call);
            let text =
                response.and_then(response_text).or_else(|| content::texts(call.result.as_ref()).next());
            let category = category(call, text);
            let outcome = outcome(call, category, text);
            let arguments: Arguments = match category {
                Category::Shell | Category::Agent => {
                    call.args.as_ref().and_then(RawJson::parse).unwrap_or_default()
                }
                _ => Arguments::default(),
            };
            let span = match known {
                Some((span, _)) => span,
                None => session.tool_call(reply, &call.name, category, Some(call.id.clone())).handle(),
            };
            self.calls.insert(key, (span, outcome != Outcome::Unanswered));
            self.ids.insert(Key::new(&call.id));
            let answered = call.timestamp.filter(|_| outcome != Outcome::Unanswered);
            let display = call.result_display.as_ref().filter(|it| !repeats_result(it, category, text));
            let tool = session.edit(span).outcome(outcome).ended_at(answered).native(&call.rest);
            let tool = tool.input(call.args.as_ref()).command(arguments.command.clone()).clear_content();
            let tool = tool.content(result_blocks(call, response));
            display.into_iter().fold(tool, |tool, display| tool.member("resultDisplay", display));
            if category == Category::Agent {
                self.note_delegation(span, call, arguments, message.timestamp, answered);
            }
            if let Some(text) = text.filter(|_| outcome != Outcome::Unanswered) {
                let key = key.with("remark");
                let prompt = session.remark(&remarks::typed(call, text), key, answered);
                prompts.extend(prompt.map(|prompt| (key, prompt)));
            }
        }
        prompts
    }

    /// Whether `response` is another copy of a known call's result.
    pub(super) fn has_call(&self, response: &FunctionResponse) -> bool {
        response.id.as_ref().is_none_or(|id| self.ids.contains(&Key::new(id)))
    }

    pub(super) fn into_delegations(self) -> Vec<Delegation> {
        self.delegations
    }

    fn note_delegation(
        &mut self,
        span: SpanRef<Tool>,
        call: &ToolCall,
        arguments: Arguments,
        made: Option<Timestamp>,
        answered: Option<Timestamp>,
    ) {
        let Arguments { agent_name, prompt, request, objective, question, .. } = arguments;
        let task =
            prompt.or(request).or(objective).or(question).map(|it| it.head(TASK_BYTES / 2).into_owned());
        let agent_name = agent_name.or_else(|| Some(call.name.clone()));
        let delegation =
            Delegation { span, agent_id: call.agent_id.clone(), agent_name, task, made, answered };
        match self.delegations.iter_mut().rfind(|earlier| earlier.span == span) {
            Some(earlier) => *earlier = delegation,
            None => self.delegations.push(delegation),
        }
    }
}

/// A resume puts the results of all the calls of a reply into each.
fn own_response(call: &ToolCall) -> Option<&FunctionResponse> {
    let responses = || content::responses(call.result.as_ref());
    responses()
        .find(|it| it.id.as_ref() == Some(&call.id))
        .or(responses().next().filter(|_| responses().count() == 1))
}

fn response_text(response: &FunctionResponse) -> Option<&Text> {
    let response = response.response.as_ref()?;
    match response.error.as_ref().or(response.output.as_ref())? {
        TextOr::Text(text) => Some(text),
        TextOr::Other(_) => None,
    }
}

fn result_blocks<'c>(
    call: &'c ToolCall,
    response: Option<&'c FunctionResponse>,
) -> impl Iterator<Item = Block> {
    let own = response.into_iter().flat_map(|response| {
        let whole = || response.response.as_ref().map(|it| Block::text(it.raw.to_compact()));
        let said = response_text(response).cloned().map(Block::text).or_else(whole);
        said.into_iter().chain(content::blocks(response.parts.as_ref()))
    });
    own.chain(content::blocks(call.result.as_ref()))
}

/// What the interface showed is the result again for a command, and the sub-agent's calls again for those.
fn repeats_result(display: &RawJson, category: Category, result: Option<&Text>) -> bool {
    display.as_str() == "\"\""
        || result.is_some_and(|result| {
            matches!(category, Category::Shell | Category::Agent)
                || display.parse::<Text>().as_ref() == Some(result)
        })
}

fn outcome(call: &ToolCall, category: Category, result: Option<&Text>) -> Outcome {
    let head = result.map(|text| text.head(160)).unwrap_or_default();
    match call.status.as_deref() {
        Some("error" | "cancelled") if REFUSALS.iter().any(|refusal| head.contains(refusal)) => {
            Outcome::Refused
        }
        Some("error" | "cancelled") => Outcome::Error,
        Some("success") if category == Category::Shell && result.is_some_and(has_command_failed) => {
            Outcome::Error
        }
        Some("success") if category == Category::Plan && head.starts_with("Plan rejected.") => {
            Outcome::Refused
        }
        Some("success") => Outcome::Ok,
        None if result.is_some() => Outcome::Ok,
        _ => Outcome::Unanswered,
    }
}

/// A command that fails is a `success`. Only the lines after its output tell.
fn has_command_failed(result: &Text) -> bool {
    let head = result.head(96);
    if STOPPED.iter().any(|opening| head.trim_start_matches("<untrusted_context>\n").starts_with(opening)) {
        return true;
    }
    let (tail, mut expected) = (result.tail(512), TRAILER);
    for line in tail.trim_end().lines().rev() {
        let Some(place) = expected.iter().position(|label| line.starts_with(label)) else { break };
        let is_failure_label = place < 2;
        if is_failure_label && !matches!(line.strip_prefix(expected[place]), Some("0" | "(none)")) {
            return true;
        }
        expected = &expected[..place];
    }
    false
}

fn category(call: &ToolCall, result: Option<&Text>) -> Category {
    match call.name.as_str() {
        "run_shell_command" => Category::Shell,
        "read_file" | "read_many_files" => Category::Read,
        "write_file" | "replace" => Category::Edit,
        "list_directory" | "glob" | "grep_search" | "search_file_content" => Category::Search,
        "web_fetch" | "google_web_search" => Category::Web,
        "write_todos" | "enter_plan_mode" | "exit_plan_mode" => Category::Plan,
        name if name.starts_with("tracker_") => Category::Plan,
        "invoke_agent" | "delegate_to_agent" | "generalist" | "codebase_investigator" | "cli_help" => {
            Category::Agent
        }
        name if name.starts_with("mcp_") || name.contains("__") => Category::Mcp,
        // Some versions name the tool after the agent, which can be the person's own.
        _ if call.agent_id.is_some() || result.is_some_and(|it| it.starts_with("Subagent '")) => {
            Category::Agent
        }
        _ => Category::Other,
    }
}

#[cfg(test)]
mod tests {
    use super::has_command_failed;

    #[test]
    fn only_the_lines_after_a_commands_output_tell_of_its_failure() {
        for (result, has_failed) in [
            (
                "<untrusted_context>\nOutput: no\nExit Code: 2\nProcess Group PGID: 4\n</untrusted_context>",
                true,
            ),
            ("Output: a\nExit Code: 2\nb\nProcess Group PGID: 4", false),
            (
                "Output: Exit Code: 1\nError: (none)\nExit Code: 0\nSignal: (none)\nBackground PIDs: (none)",
                false,
            ),
            ("Output: a\nExit Code: 1\nExit Code: 0\nSignal: 0\nProcess Group PGID: 4", false),
            ("Output: (empty)\nSignal: 9\nProcess Group PGID: 4", true),
            ("Command was automatically cancelled because it exceeded the timeout", true),
        ] {
            assert_eq!(has_command_failed(&result.into()), has_failed, "{result}");
        }
    }
}
