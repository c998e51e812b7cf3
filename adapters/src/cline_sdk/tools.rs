//! Tool calls: those that are blocks, and those that a reply's metadata lists.

use rustc_hash::FxHashSet;
use serde::Deserialize;
use sessum_core::builder::{SpanMut, SpanRef};
use sessum_core::json::{Members, RawJson, Shape};
use sessum_core::model::{Category, Llm, Tool};
use sessum_core::{SessionBuilder, Text};

use super::results::{self, Returned};
use super::stored::{Message, Part};
use crate::shared::members::member;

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
    rest: Members,
}

pub(super) fn read_call(reply: SpanRef<Llm>, part: &Part, session: &mut SessionBuilder<'_>) -> SpanRef<Tool> {
    let tool =
        call(reply, part.name.as_deref(), part.id.clone(), part.input.as_ref(), session).native(&part.rest);
    match &part.signature {
        Some(signature) => tool.member("signature", &signature.to_json()).handle(),
        None => tool.handle(),
    }
}

/// The calls that the provider ran, and the invalid ones.
pub(super) fn take_unlisted(metadata: &mut Members) -> (Vec<Unlisted>, Vec<Unlisted>) {
    let activities: Option<Vec<_>> = member(metadata, "modelToolActivities");
    if activities.is_some() {
        metadata.remove("modelToolActivities");
    }
    // These stay in the metadata, which alone has the arguments as the model wrote them.
    (activities.unwrap_or_default(), member(metadata, "invalidToolCalls").unwrap_or_default())
}

pub(super) fn read_unlisted(
    reply: SpanRef<Llm>,
    message: &Message,
    activities: Vec<Unlisted>,
    mut invalid: Vec<Unlisted>,
    session: &mut SessionBuilder<'_>,
) {
    // A call whose arguments could not be parsed has a block and a result too. One without a name has neither.
    if !invalid.is_empty() {
        let listed: FxHashSet<_> = message.parts().iter().filter_map(|part| part.id.as_ref()).collect();
        invalid.retain(|call| call.tool_call_id.as_ref().is_none_or(|id| !listed.contains(id)));
        invalid.iter_mut().for_each(|call| call.is_error = true);
    }
    for Unlisted { tool_call_id, tool_name, input, output, is_error, rest } in
        activities.into_iter().chain(invalid)
    {
        let tool = call(reply, tool_name.as_deref(), tool_call_id, input.as_ref(), session).native(&rest);
        if output.is_some() || is_error {
            results::fill(tool, output.as_ref(), is_error).ended_at(message.ts);
        }
    }
}

fn call<'b, 'a>(
    reply: SpanRef<Llm>,
    name: Option<&str>,
    id: Option<String>,
    input: Option<&RawJson>,
    session: &'b mut SessionBuilder<'a>,
) -> SpanMut<'b, 'a, Tool> {
    let name = name.unwrap_or_default();
    let category = category(name);
    let command = input.filter(|_| category == Category::Shell).and_then(command_lines);
    session.tool_call(reply, name, category, id).input(input).command(command)
}

/// Whether a call of this tool starts a sub-agent or a team task.
pub(super) fn delegates(name: &str) -> bool {
    matches!(name, "spawn_agent" | "team_run_task") || name.starts_with(CONFIGURED_AGENT)
}

/// After the SDK's own tools come those of classic tasks and of imported sessions.
fn category(name: &str) -> Category {
    match name {
        "run_commands" | "execute_command" | "Bash" | "bash" | "shell" | "shell_command" | "exec_command" => {
            Category::Shell
        }
        "read_files" | "read_file" | "Read" | "read" => Category::Read,
        "editor" | "apply_patch" | "write_to_file" | "replace_in_file" | "Edit" | "Write" | "edit"
        | "write" => Category::Edit,
        "search_codebase" | "search_files" | "list_files" | "Grep" | "Glob" | "grep" | "glob" => {
            Category::Search
        }
        "fetch_web_content" | "web_search" | "web_fetch" | "WebFetch" | "WebSearch" | "webfetch" => {
            Category::Web
        }
        "team_task" | "TodoWrite" | "todowrite" | "update_plan" => Category::Plan,
        "Task" | "Agent" | "task" => Category::Agent,
        _ if delegates(name) || name.starts_with("team_") => Category::Agent,
        _ if name == "use_mcp_tool" || name.contains("__") => Category::Mcp,
        _ => Category::Other,
    }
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

    fn line(command: Command) -> Option<Text> {
        let mut words = match command.command {
            Some(Shape::Text(program)) => vec![program],
            Some(Shape::Array(words)) => words,
            _ => vec![command.cmd?],
        };
        words.extend(command.args);
        joined(words, " ")
    }

    type Commands = Shape<Vec<Shape<RawJson, Command>>, Command>;
    let commands = match input.parse::<Commands>()? {
        Shape::Object(Command { commands: Some(commands), .. }) => commands.parse()?,
        commands => commands,
    };
    let entry = |entry| match entry {
        Shape::Text(text) => Some(text),
        Shape::Object(command) => line(command),
        Shape::Array(_) | Shape::Scalar(_) => None,
    };
    match commands {
        Shape::Text(text) => Some(text),
        Shape::Object(command) => line(command),
        Shape::Array(entries) => joined(entries.into_iter().filter_map(entry).collect(), "\n"),
        Shape::Scalar(_) => None,
    }
}
