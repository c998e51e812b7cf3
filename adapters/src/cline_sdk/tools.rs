//! Tool calls: those that are blocks, and those that a reply's metadata lists.

use rustc_hash::FxHashSet;
use serde::Deserialize;
use sessum_core::builder::{Conventions, SpanRef};
use sessum_core::json::{Leftovers, Members, RawJson, Shape};
use sessum_core::model::{Category, Llm, Timestamp, Tool};
use sessum_core::{SessionBuilder, Text};

use super::results::{self, Returned};
use super::stored::{Message, Part};

/// In each row, the SDK's own tools come before those of classic tasks and of imported sessions.
pub(super) const CONVENTIONS: Conventions = Conventions::new()
    .tools(&[
        ("run_commands|execute_command|Bash|bash|shell|shell_command|exec_command", Category::Shell),
        ("read_files|read_file|Read|read", Category::Read),
        ("editor|apply_patch|write_to_file|replace_in_file|Edit|Write|edit|write", Category::Edit),
        ("search_codebase|search_files|list_files|Grep|Glob|grep|glob", Category::Search),
        ("fetch_web_content|web_search|web_fetch|WebFetch|WebSearch|webfetch", Category::Web),
        ("team_task|TodoWrite|todowrite|update_plan", Category::Plan),
        ("spawn_agent|subagent_*|team_*|Task|Agent|task", Category::Agent),
        ("*__*|use_mcp_tool", Category::Mcp),
    ])
    .only_listed_tools()
    .command_by(command_lines);

/// An agent that the person configured is a tool of this name and its own.
pub(super) const CONFIGURED_AGENT: &str = "subagent_";

/// A call that has no block: one that the provider ran within the model call, or one that could not be parsed.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Unlisted {
    tool_call_id: Option<String>,
    tool_name: Option<String>,
    input: Option<RawJson>,
    output: Option<Returned>,
    #[serde(default)]
    is_error: bool,
    #[serde(default, rename = "*")]
    rest: Leftovers,
}

pub(super) fn read_call(reply: SpanRef<Llm>, part: &Part, session: &mut SessionBuilder<'_>) -> SpanRef<Tool> {
    let name = part.name.as_deref().unwrap_or_default();
    let tool = session.tool_named(reply, name, part.id.clone(), part.input.as_ref()).native(&part.rest);
    match &part.signature {
        Some(signature) => tool.member("signature", &signature.to_json()).handle(),
        None => tool.handle(),
    }
}

/// The calls that the provider ran, and then the invalid ones that have no block. The invalid ones also stay in
/// `metadata`, which alone has the arguments as the model wrote them.
pub(super) fn take_unlisted(message: &Message, metadata: &mut Members) -> Vec<Unlisted> {
    let mut calls = Vec::new();
    if let Some(activities) = metadata.parse("modelToolActivities") {
        calls = activities;
        metadata.remove("modelToolActivities");
    }
    if let Some(mut invalid) = metadata.parse::<Vec<Unlisted>>("invalidToolCalls") {
        let listed: FxHashSet<_> = message.parts().iter().filter_map(|part| part.id.as_ref()).collect();
        invalid.retain(|call| call.tool_call_id.as_ref().is_none_or(|id| !listed.contains(id)));
        calls.extend(invalid.into_iter().map(|call| Unlisted { is_error: true, ..call }));
    }
    calls
}

pub(super) fn read_unlisted(
    reply: SpanRef<Llm>,
    call: Unlisted,
    time: Option<Timestamp>,
    session: &mut SessionBuilder<'_>,
) {
    let name = call.tool_name.unwrap_or_default();
    let tool = session.tool_named(reply, &name, call.tool_call_id, call.input.as_ref()).native(&call.rest);
    if call.output.is_some() || call.is_error {
        results::fill(tool, call.output.as_ref(), call.is_error).ended_at(time);
    }
}

/// Whether a call of this tool starts a sub-agent or a team task.
pub(super) fn delegates(name: &str) -> bool {
    matches!(name, "spawn_agent" | "team_run_task") || name.starts_with(CONFIGURED_AGENT)
}

/// Cline takes a command as a string or as `{command, args}`, alone or in a list, bare or under `commands`.
fn command_lines(input: &RawJson) -> Option<Text> {
    #[derive(Deserialize)]
    struct Command {
        commands: Option<RawJson>,
        command: Option<Shape<Vec<Text>, RawJson>>,
        cmd: Option<Text>,
        #[serde(default)]
        args: Vec<Text>,
    }

    fn joined(texts: Vec<Text>, separator: &str) -> Option<Text> {
        match texts.as_slice() {
            [] => None,
            [only] => Some(only.clone()),
            _ => Some(texts.iter().map(Text::as_str).collect::<Vec<_>>().join(separator).into()),
        }
    }

    fn line<A>(entry: Shape<A, Command>) -> Option<Text> {
        let command = match entry {
            Shape::Text(text) => return Some(text),
            Shape::Object(command) => command,
            Shape::Array(_) | Shape::Scalar(_) => return None,
        };
        let words = match command.command {
            Some(Shape::Text(program)) => vec![program],
            Some(Shape::Array(words)) => words,
            _ => vec![command.cmd?],
        };
        joined([words, command.args].concat(), " ")
    }

    let commands = match input.parse::<Shape<Vec<Shape<RawJson, Command>>, Command>>()? {
        Shape::Object(Command { commands: Some(commands), .. }) => commands.parse()?,
        commands => commands,
    };
    match commands {
        Shape::Array(entries) => joined(entries.into_iter().filter_map(line).collect(), "\n"),
        only => line(only),
    }
}
