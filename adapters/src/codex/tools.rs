//! Tool calls. Up to three records tell of one: the call, its result and its end event.

use std::collections::HashMap;

use serde::Deserialize;
use sessum_core::builder::SpanRef;
use sessum_core::json::{Members, RawJson, TextOr};
use sessum_core::model::{Block, Category, Llm, Media, Outcome, Timestamp, Tool};
use sessum_core::{Key, Name, SessionBuilder, Text};

use super::calls::Place;
use super::line::Item;
use super::message;
use super::outcome::{self, ENVELOPE_OPENING, Process};
use super::rollout::{is_random, is_unique};
use super::spawns::Spawns;
use super::toolbox::{category, command_line};
use crate::shared::members::member;

pub(super) const QUESTION_TOOL: &str = "request_user_input";

/// The tool calls of one thread.
#[derive(Default)]
pub(super) struct Tools {
    calls: Vec<ToolCall>,
    by_id: HashMap<String, usize>,
    /// The calls whose commands outlived them, by the id that `write_stdin` polls.
    by_process: HashMap<u64, usize>,
    /// The script that has no result yet.
    running_script: Option<usize>,
    spawns: Spawns,
}

struct ToolCall {
    span: SpanRef<Tool>,
    role: Role,
    /// What its result and its end event say.
    answered: Option<Outcome>,
    ended: Option<Outcome>,
    /// Whether a poll reported its command's exit, so that a failure counts there.
    was_polled_to_end: bool,
    /// Its command's output as the end event has it, until the result shows whether that is any longer.
    output: Option<Text>,
    /// For a script, the commands that it ran.
    commands: Vec<String>,
}

#[derive(Clone, Copy, PartialEq)]
enum Role {
    Plain,
    Script,
    Spawn,
    Question,
    Poll(u64),
}

#[derive(Default, Deserialize)]
struct ShellArguments {
    cmd: Option<RawJson>,
    command: Option<RawJson>,
    session_id: Option<u64>,
}

#[derive(Deserialize)]
struct Envelope {
    output: Text,
    #[serde(default, rename = "*")]
    rest: Members,
}

impl Tools {
    pub(super) fn begin_turn(&mut self) {
        self.running_script = None;
    }

    pub(super) fn read_call(
        &mut self,
        item: Item,
        call: SpanRef<Llm>,
        place: Place,
        session: &mut SessionBuilder<'_>,
    ) {
        let Item { kind, name, call_id, arguments, input, action, mut rest, .. } = item;
        let name = name.unwrap_or_else(|| kind.trim_end_matches("_call").to_owned());
        let category = category(&name, rest.read::<Name>("namespace").as_deref());
        let input = arguments.or(input).or(action.map(TextOr::Other));
        let is_script = category == Category::Shell && matches!(name.as_str(), "exec" | "wait");
        let shell: ShellArguments = match &input {
            Some(TextOr::Text(text)) if category == Category::Shell && !is_script => text.parse(),
            Some(TextOr::Other(value)) if category == Category::Shell => value.parse(),
            _ => None,
        }
        .unwrap_or_default();
        let role = match shell.session_id {
            Some(process) => Role::Poll(process),
            None if is_script => Role::Script,
            None if name == "spawn_agent" && !place.is_before_fork => Role::Spawn,
            None if name == QUESTION_TOOL => Role::Question,
            None => Role::Plain,
        };
        let key = match &call_id {
            Some(id) if is_unique(id) => Key::new(id),
            id => place.turn.with(id.as_ref().unwrap_or(&name)),
        };
        let told_by =
            call_id.as_ref().filter(|id| is_unique(id) && !is_random(id)).map(|id| place.turn.with(id));
        // The provider runs some tools itself, and then no result follows.
        let ended = match rest.read::<Name>("status").filter(|_| call_id.is_none()).as_deref() {
            Some("completed") => Some(Outcome::Ok),
            Some("failed") => Some(Outcome::Error),
            _ => None,
        };
        let mut image = None;
        if kind == "image_generation_call" {
            image = rest.read("result");
            rest.remove("result");
        }

        self.by_id.extend(call_id.clone().map(|id| (id, self.calls.len())));
        if role == Role::Script {
            self.running_script = Some(self.calls.len());
        }
        let tool = session
            .tool_call(call, name, category, call_id)
            .key(key)
            .told_by(told_by)
            .started_at(place.time)
            .command(shell.cmd.or(shell.command).as_ref().and_then(command_line))
            .content(image.map(|data| Block::image(Media::from_base64(None, data))))
            .native(&rest);
        let tool = match &input {
            Some(TextOr::Text(text)) => tool.input_text(text),
            Some(TextOr::Other(value)) => tool.input(value),
            None => tool,
        };
        let (span, output, commands) = (tool.handle(), None, Vec::new());
        self.calls.push(ToolCall {
            span,
            role,
            answered: None,
            ended,
            was_polled_to_end: false,
            output,
            commands,
        });
    }

    pub(super) fn read_result(
        &mut self,
        item: &Item,
        time: Option<Timestamp>,
        session: &mut SessionBuilder<'_>,
    ) {
        let id = item.call_id.as_deref().unwrap_or_default();
        let text = message::texts(item.output.as_ref()).next().cloned().unwrap_or_default();
        let verdict = outcome::of_result(&text);
        let span = match self.by_id.get(id) {
            Some(&place) => self.answer(place, &text, &verdict, session),
            None => session.tool_result(id, verdict.outcome).handle(),
        };
        let is_enveloped = session.keeps_content() && text.starts_with(ENVELOPE_OPENING);
        let tool = session.edit(span).ended_at(time).native(&item.rest);
        match is_enveloped.then(|| text.parse::<Envelope>()).flatten() {
            Some(envelope) => tool.block(Block::text(envelope.output)).native(&envelope.rest),
            None => tool.content(message::blocks(item.output.as_ref())),
        };
    }

    /// `None` if no call has had this id.
    pub(super) fn is_question(&self, call_id: &str) -> Option<bool> {
        self.by_id.get(call_id).map(|&place| self.calls[place].role == Role::Question)
    }

    fn answer(
        &mut self,
        place: usize,
        text: &Text,
        verdict: &outcome::Verdict,
        session: &mut SessionBuilder<'_>,
    ) -> SpanRef<Tool> {
        self.running_script.take_if(|script| *script == place);
        let call = &mut self.calls[place];
        // A script can send several results.
        call.answered = call.answered.filter(|&earlier| earlier == Outcome::Error).or(Some(verdict.outcome));
        let (span, role) = (call.span, call.role);
        if let Some(output) = call.output.take().filter(|output| !is_within(output, text)) {
            session.edit(span).member("aggregated_output", &output.to_json());
        }
        match (role, &verdict.process) {
            (Role::Poll(process), Process::Exited) => {
                self.by_process.remove(&process).inspect(|&first| self.calls[first].was_polled_to_end = true);
            }
            (Role::Plain, &Process::Running(process)) => drop(self.by_process.insert(process, place)),
            (Role::Spawn, _) => self.spawns.read_result(span, text),
            _ => {}
        }
        span
    }

    /// Returns whether the event belongs to a call.
    pub(super) fn read_end(
        &mut self,
        kind: &str,
        mut members: Members,
        time: Option<Timestamp>,
        session: &mut SessionBuilder<'_>,
    ) -> bool {
        let id: String = member(&members, "call_id").or_else(|| member(&members, "id")).unwrap_or_default();
        let named = self.by_id.get(&id).copied();
        let Some(place) = named.or(self.running_script.filter(|_| id.starts_with("exec-"))) else {
            return false;
        };
        let (call, outcome) = (&mut self.calls[place], outcome::of_end(&members));
        if call.role != Role::Plain {
            self.spawns.read_end(call.span, &members);
        }
        let output = take_output(&mut members).filter(|_| session.keeps_content());
        if named.is_none() {
            call.ended = call.ended.or(Some(outcome).filter(|&outcome| outcome == Outcome::Error));
            call.commands.extend(members.get("command").and_then(command_line).map(|line| line.to_string()));
            members.extend(output.map(|output| ("aggregated_output", output.to_json())));
        } else if call.answered.is_none() {
            (call.ended, call.output) = (Some(outcome), output);
            call.output.iter_mut().for_each(Text::detach);
            session.edit(call.span).ended_at(time);
        } else {
            call.ended = Some(outcome);
            let unseen = output.filter(|output| !output.is_empty() && !call.was_polled_to_end);
            members.extend(unseen.map(|output| ("aggregated_output", output.to_json())));
        }
        if session.keeps_content() {
            session.edit(call.span).member(kind, &members.into());
        }
        true
    }

    /// An end event can come turns after the result, so outcomes are known only now.
    pub(super) fn finish(self, session: &mut SessionBuilder<'_>) -> Spawns {
        for call in self.calls {
            let outcome = match (call.answered, call.ended.filter(|_| !call.was_polled_to_end)) {
                (Some(Outcome::Refused), _) | (_, Some(Outcome::Refused)) => Outcome::Refused,
                (Some(Outcome::Error), _) | (_, Some(Outcome::Error)) => Outcome::Error,
                (Some(Outcome::Ok), _) | (_, Some(Outcome::Ok)) => Outcome::Ok,
                _ => Outcome::Unanswered,
            };
            let command = (!call.commands.is_empty()).then(|| Text::from(call.commands.join("\n")));
            session.edit(call.span).outcome(outcome).command(command).content(call.output.map(Block::text));
        }
        self.spawns
    }
}

/// Takes from an end event all that repeats its call's result, and returns the command's output.
pub(super) fn take_output(members: &mut Members) -> Option<Text> {
    let output = members.remove("aggregated_output");
    let streams = members.remove("stdout");
    for name in ["stderr", "formatted_output", "result", "content_items", "invocation", "arguments", "prompt"]
    {
        members.remove(name);
    }
    output.or(streams)?.parse()
}

/// Whether the model was given all of `output`. A result that was cut says so in its first lines.
fn is_within(output: &Text, result: &Text) -> bool {
    let head = result.head(384);
    let was_cut = ["Total output lines", "truncated output"].iter().any(|sign| head.contains(sign));
    !was_cut && result.tail(32).trim_end().ends_with(output.tail(16).trim_end())
        || output.is_empty()
        || head.starts_with(ENVELOPE_OPENING)
}
