//! From messages to spans, alike for the session and for the sub-agents whose messages lie in its results.

use serde::Deserialize;
use sessum_core::builder::{SpanRef, tagged};
use sessum_core::json::{Members, RawJson, Record};
use sessum_core::model::{Agent, Block, Category, Event, Origin, Outcome, StopReason, Timestamp};
use sessum_core::{Key, SessionBuilder, Text};

use super::entry::{Counts, Message, blocks, parts};
use super::subagents::{Run, Subagent};

/// Whose messages are being read.
#[derive(Clone, Copy)]
pub(super) struct Thread<'r> {
    /// `None` for the main thread.
    pub(super) agent: Option<SpanRef<Agent>>,
    /// Who wrote its `user` messages.
    pub(super) user: Origin,
    /// Set if its messages lie in a result.
    pub(super) embedded: Option<Subagent>,
    /// The session's sub-agents that have files.
    pub(super) runs: &'r [Run],
}

#[derive(Deserialize)]
struct ShellArguments {
    command: Text,
}

impl Thread<'_> {
    /// `written` and `beside` are the time and the leftover members of its entry, if it is in one.
    pub(super) fn read_message(
        self,
        message: &Record<Message>,
        written: Option<Timestamp>,
        beside: &Members,
        session: &mut SessionBuilder<'_>,
    ) {
        let key =
            message.key(written).map(|key| self.embedded.map_or(key, |subagent| key.with(subagent.key)));
        let (time, content) = (message.timestamp.or(written), message.content.as_ref());
        if let Some(counts) = &message.usage {
            counts.note_unknown(session);
        }
        match &*message.role.as_str() {
            "user" => {
                let prompt =
                    session.prompt(self.user).key(key).at(time).content(blocks(content).flat_map(as_typed));
                prompt.native(&message.rest).native(beside);
            }
            "assistant" => read_reply(message, key, written, beside, session),
            "toolResult" => self.read_result(message, key, time, beside, session),
            "system" | "custom" | "hookMessage" => {
                let sections = || message.sections.iter().flat_map(Members::iter);
                let is_removed = |text: &RawJson| !text.as_str().starts_with('"');
                let texts = sections().filter_map(|(_, text)| text.parse::<Text>()).map(Block::text);
                let removed: Members = sections()
                    .filter(|(_, text)| is_removed(text))
                    .map(|(name, text)| (name.clone(), text.clone()))
                    .collect();
                let mut prompt =
                    session.prompt(Origin::Harness).key(key).at(time).content(blocks(content).chain(texts));
                if !removed.is_empty() {
                    prompt = prompt.member("sections", &removed.into());
                }
                if let Some(details) = &message.details {
                    prompt = prompt.member("details", details);
                }
                prompt.native(&message.rest).native(beside);
            }
            "bashExecution" => {
                let texts =
                    [&message.command, &message.output].into_iter().flatten().cloned().map(Block::text);
                session
                    .event(Event::COMMAND)
                    .key(key)
                    .at(time)
                    .content(texts)
                    .native(&message.rest)
                    .native(beside);
            }
            other => session.unknown_record(&format!("message/{other}"), &message.raw),
        }
    }

    fn read_result(
        self,
        message: &Message,
        key: Option<Key>,
        time: Option<Timestamp>,
        beside: &Members,
        session: &mut SessionBuilder<'_>,
    ) {
        let outcome = if message.is_error { Outcome::Error } else { Outcome::Ok };
        let began = time
            .zip(duration(message))
            .and_then(|(end, took)| Timestamp::from_millis(end.as_millis().checked_sub(took)?));
        let tool = session
            .tool_result(message.tool_call_id.as_deref().unwrap_or_default(), outcome)
            .started_at(began)
            .ended_at(time)
            .content(blocks(message.content.as_ref()))
            .native(&message.rest)
            .native(beside)
            .handle();
        let has_billed_subagents = self.read_details(message, tool, session);
        // The calls that the tool made itself. Those of sub-agents have been counted one by one.
        if let Some(counts) =
            message.usage.as_ref().filter(|counts| counts.usage().is_some() && !has_billed_subagents)
        {
            let key = key.map(|key| key.with(message.tool_call_id.as_deref().unwrap_or_default()));
            session.llm().key(key).aggregate().at(time).usage(counts.usage()).recorded_cost(counts.cost());
        }
    }
}

fn read_reply(
    message: &Message,
    key: Option<Key>,
    written: Option<Timestamp>,
    beside: &Members,
    session: &mut SessionBuilder<'_>,
) {
    let after_duration =
        || Timestamp::from_millis(message.timestamp?.as_millis().checked_add(duration(message)?)?);
    let (ended, reason) =
        (written.or_else(after_duration), message.stop_reason.as_deref().map(StopReason::from_native));
    let call = session
        .llm()
        .key(key)
        .started_at(message.timestamp)
        .ended_at(ended)
        .provider(message.provider.as_deref())
        .model(message.model.as_deref())
        .response_model(message.rest.get("responseModel").and_then(RawJson::parse::<String>))
        .response_id(message.response_id.as_deref())
        .stop_reason(reason)
        .usage(message.billed())
        .recorded_cost(message.usage.as_ref().and_then(Counts::cost))
        .content(blocks(message.content.as_ref()))
        .native(&message.rest)
        .native(beside)
        .handle();
    for part in parts(message.content.as_ref()) {
        match part.kind.as_str() {
            "text" | "thinking" | "image" => {}
            "toolCall" => {
                let name = part.name.as_deref().unwrap_or_default();
                let (category, arguments) = (category(name), part.arguments.as_ref());
                let shell = arguments
                    .filter(|_| category == Category::Shell)
                    .and_then(RawJson::parse::<ShellArguments>);
                let tool = session.tool_call(call, name, category, part.id.clone()).input(arguments);
                tool.command(shell.map(|arguments| arguments.command)).native(&part.rest);
            }
            other => session.note_unknown("block", other),
        }
    }
    let name = match reason {
        Some(StopReason::Aborted) => Event::INTERRUPT,
        _ if reason == Some(StopReason::Error) || message.error_message.is_some() => Event::API_ERROR,
        _ => return,
    };
    session.event(name).key(key).at(ended).content(message.error_message.clone().map(Block::text));
}

/// In milliseconds.
fn duration(message: &Message) -> Option<i64> {
    Some(message.rest.get("durationMs")?.parse::<f64>()? as i64)
}

/// Tells the person's words from the files and the skill that pi put in front of them.
fn as_typed(block: Block) -> Vec<Block> {
    let Some(text) = block.as_text() else { return vec![block] };
    if text.starts_with("<file name=\"") {
        return tagged::split_context(text, &["file"]);
    }
    let Some(named) = text.strip_prefix("<skill name=\"") else { return vec![block] };
    let whole = text.decoded();
    let (name, end) = (named.head(256), whole.as_str().find("</skill>").map(|at| at + "</skill>".len()));
    let Some(((name, _), end)) = name.split_once('"').zip(end) else { return vec![block] };
    let typed = format!("/skill:{name} {}", whole.slice(end..).trim());
    vec![Block::context(whole.slice(..end)), Block::text(typed.trim_end())]
}

fn category(name: &str) -> Category {
    match name {
        "bash" | "powershell" => Category::Shell,
        "read" => Category::Read,
        "write" | "edit" => Category::Edit,
        "grep" | "find" | "ls" => Category::Search,
        "subagent" => Category::Agent,
        "todo" => Category::Plan,
        _ if name.starts_with("mcp__") => Category::Mcp,
        _ => Category::Other,
    }
}
