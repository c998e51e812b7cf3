//! Taking a user message apart into tool results and the rest, and reading how each call ended.

use sessum_core::Text;
use sessum_core::dialect::anthropic::{self, Part};
use sessum_core::json::Record;
use sessum_core::model::{Block, Category, Outcome};

use super::file::Message;
use super::{tools, wrappers};

const HEADER_END: &str = "] Result:";

/// How much of a result tells how the call ended. A path can come first.
const STATUS_BYTES: usize = 1024;

/// How results begin when the call was kept from running.
const REFUSED: &[&str] = &[
    "The user denied this operation",
    "Skipping tool",
    "Tool was interrupted and not executed",
    "This tool was not executed",
    "Changes were rejected by the user",
    "Delete operation was rejected by the user",
    r#"{"status":"denied""#,
];

const FAILED: &[&str] = &[
    "The tool execution failed",
    "Command failed with exit code",
    "Command failed to execute",
    "Command terminated by signal",
    "Command was cancelled",
    "The command was terminated",
    "Unable to apply diff",
    "Error reading command output",
    "Error reading file",
    "Error writing file",
    "Error executing ",
    r#"{"status":"error""#,
];

/// How Roo Code's results begin for an edit that was not made, or only in part.
const FAILED_EDITS: &[&str] = &[
    "<error_details>",
    "Unable to apply all diff parts",
    "But unable to apply all diff parts",
    "Failed to parse apply_diff",
    "File does not exist at path",
    "Cannot insert content at line",
    "Error processing ",
];

/// Roo Code puts a remark that came with the approval before the result, as one line of JSON.
const APPROVED: &str = r#"{"status":"approved""#;

/// What a failure says when it was a policy that kept the call from running.
const POLICIES: &[&str] = &[
    "is blocked by the .",
    r#""type":"access_denied""#,
    "blocked by CLINE_COMMAND_PERMISSIONS",
    "is not available in PLAN MODE",
];

/// Results that the harness made up when the task was resumed.
const MADE_UP: &[&str] =
    &["Task was interrupted before this tool call", "Tool execution was interrupted before"];

/// Blocks of a user message that belong together.
pub(super) struct Segment<'m> {
    pub(super) form: Form<'m>,
    /// The tool that its header names.
    pub(super) tool: Option<String>,
    /// Without the header.
    pub(super) blocks: Vec<Block>,
}

#[derive(Clone, Copy)]
pub(super) enum Form<'m> {
    /// A `tool_result` block.
    Native(&'m Part),
    /// A result as text, after `[tool for 'argument'] Result:`.
    Headed,
    /// A notice that a call was not run.
    NotRun,
    /// Text that says nothing of itself. A result that has an attachment is so.
    Bare,
    /// No result.
    Other,
}

pub(super) fn of_message(message: &Message) -> Vec<Segment<'_>> {
    let mut segments = Vec::new();
    if let Some(text) = message.plain() {
        push_text(&mut segments, text);
    }
    for part in message.parts() {
        match (part.kind.as_str(), &part.text, segments.last_mut()) {
            ("text", Some(text), _) => push_text(&mut segments, text),
            ("tool_result", ..) => segments.push(native(part)),
            (.., Some(last)) => last.blocks.push(anthropic::block(part)),
            (.., None) => {
                segments.push(Segment { form: Form::Other, tool: None, blocks: vec![anthropic::block(part)] })
            }
        }
    }
    segments
}

/// From the view's rendering of a message, in which a blank line stands between blocks. `tools` were called.
pub(super) fn of_rendering<'t>(
    rendering: &Text,
    tools: impl Iterator<Item = &'t str>,
) -> Vec<Segment<'static>> {
    let rendering = rendering.decoded();
    let text = rendering.as_str();
    let details = text.rfind("\n\n<environment_details>").unwrap_or(text.len());
    let (mut segments, mut from) = (Vec::new(), 0);
    for tool in tools.skip(1) {
        let Some(next) = text[from..details].find(&format!("\n\n[{tool}")) else { break };
        push_text(&mut segments, &rendering.slice(from..from + next));
        from += next + 2;
    }
    for block in [rendering.slice(from..details), rendering.slice(details..).trim()] {
        push_text(&mut segments, &block);
    }
    segments
}

fn push_text(segments: &mut Vec<Segment<'_>>, text: &Text) {
    if let Some(last @ Segment { form: Form::Headed, .. }) = segments.last_mut()
        && last.blocks.is_empty()
        && !wrappers::is_environment(text)
    {
        return last.blocks.push(Block::text(text.clone()));
    }
    let (form, tool, body) = if let Some((tool, body)) = split_header(text) {
        (Form::Headed, Some(tool), body)
    } else if wrappers::is_harness_text(text) {
        (Form::Other, None, Some(text.clone()))
    } else {
        (if is_not_run(&text.head(128)) { Form::NotRun } else { Form::Bare }, None, Some(text.clone()))
    };
    segments.push(Segment { form, tool, blocks: body.map(Block::text).into_iter().collect() });
}

fn native(part: &Record<Part>) -> Segment<'_> {
    let mut blocks: Vec<_> = anthropic::blocks(part.content.as_ref()).collect();
    let (tool, body) = blocks.first().and_then(Block::as_text).and_then(split_header).unzip();
    if let Some(body) = body {
        blocks.splice(..1, body.map(Block::text));
    }
    Segment { form: Form::Native(part), tool, blocks }
}

/// The tool that a header names, and what follows it; `None` for that if the body is a block of its own.
fn split_header(text: &Text) -> Option<(String, Option<Text>)> {
    let mut length = 192;
    let mut head = text.head(length);
    let name = head.strip_prefix('[')?.split([' ', ']']).next()?;
    let is_name = |byte: u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-');
    if !name.bytes().all(is_name) || !name.contains(|c: char| c.is_ascii_lowercase()) || name == "The" {
        return None;
    }
    let tool = tools::named_by(name).to_owned();
    // The argument is not escaped, and can be a whole script.
    loop {
        let is_all = head.len() < length;
        let after = head.find(HEADER_END).map(|at| at + HEADER_END.len());
        if let Some(after) = after.filter(|&after| is_all || after < head.len()) {
            let separator = usize::from(head[after..].starts_with([' ', '\n']));
            return Some((tool, (after < head.len()).then(|| text.slice(after + separator..))));
        }
        if is_all {
            return None;
        }
        length = length.saturating_mul(8);
        head = text.head(length);
    }
}

fn is_not_run(head: &str) -> bool {
    let names_tool = head.strip_prefix("Tool [").and_then(|rest| rest.split_once("] "));
    names_tool.is_some_and(|(_, rest)| rest.starts_with("was not executed"))
        || ["Skipping tool", "Tool was interrupted"].iter().any(|start| head.starts_with(start))
}

impl Segment<'_> {
    pub(super) fn first_text(&self) -> Option<&Text> {
        self.blocks.iter().find_map(Block::as_text)
    }

    /// Little carries a mark, so this goes by how the text begins.
    pub(super) fn outcome(&self, category: Category) -> Outcome {
        let text = self.first_text().map(without_approval).unwrap_or_default();
        let head = text.head(STATUS_BYTES);
        let head = head.trim_start_matches('\n');
        let begins = |beginnings: &[&str]| beginnings.iter().any(|beginning| head.starts_with(beginning));
        let (first_line, below) = head.split_once('\n').unwrap_or((head, ""));
        let of_file = if category == Category::Read && head.starts_with("File: ") {
            below
        } else {
            state_of_file(head)
        };
        let is_edit = category == Category::Edit;

        if begins(MADE_UP) {
            Outcome::Unanswered
        } else if begins(REFUSED)
            || (begins(FAILED) && POLICIES.iter().any(|policy| head.contains(policy)))
            || is_not_run(head)
            || ["<status>Denied", "Status: Denied by user"].iter().any(|state| of_file.starts_with(state))
            || (is_edit && first_line.ends_with(" were not approved by user"))
        {
            Outcome::Refused
        } else if begins(FAILED)
            || matches!(self.form, Form::Native(part) if part.is_error)
            || ["<error>", "Error: "].iter().any(|state| of_file.starts_with(state))
            || (is_edit && (begins(FAILED_EDITS) || below.starts_with("\n<error_details>")))
            || (head.starts_with("Error:") && category != Category::Read)
            || (category == Category::Shell && has_command_failed(head))
        {
            Outcome::Error
        } else {
            Outcome::Ok
        }
    }
}

fn without_approval(result: &Text) -> Text {
    if result.starts_with(APPROVED)
        && let Some(end) = result.as_str().find('\n')
    {
        return result.slice(end..);
    }
    result.clone()
}

/// What Roo Code's tags say of the first file that it read, after the path.
fn state_of_file(head: &str) -> &str {
    let files = head.strip_prefix("<files>").map(str::trim_start);
    let file = files.unwrap_or(head).strip_prefix("<file>");
    file.map(|file| file.split_once("</path>").map_or(file, |(_, state)| state.trim_start()))
        .or(files)
        .unwrap_or_default()
}

/// By what Roo Code says before a command's output.
fn has_command_failed(head: &str) -> bool {
    let status = head.split_once("\nOutput").map_or(head, |(status, _)| status);
    let code = status.split_once("Exit code: ").map_or("", |(_, code)| code);
    (status.starts_with("Command executed in") && code.starts_with(|first| matches!(first, '1'..='9' | '-')))
        || status.contains("Command execution was not successful")
        || status.contains("Process terminated by signal")
        || (status.starts_with("Working directory '") && status.ends_with("' does not exist."))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_header_may_end_anywhere() {
        for length in 150..200 {
            let header = format!(
                "[execute_command for '{}'] Result:",
                "é".repeat(length / 2) + &"x".repeat(length % 2)
            );
            assert_eq!(split_header(&header.as_str().into()), Some(("execute_command".into(), None)));
            assert_eq!(split_header(&format!("{header}\nok").into()).unwrap().1.unwrap(), "ok");
        }
        assert_eq!(split_header(&"[1, 2] Result: no".into()), None);
    }

    #[test]
    fn outcomes_go_by_the_start_of_the_text() {
        for (text, category, outcome) in [
            ("<error_details>\nNo match", Category::Edit, Outcome::Error),
            ("<error_details>\nthe first line of a file", Category::Read, Outcome::Ok),
            ("But unable to apply all diff parts to file: a", Category::Edit, Outcome::Error),
            ("No match found in file: a\n\n<error_details>\nGone", Category::Edit, Outcome::Error),
            ("Saved.\n\n<final_file_content>\n\n<error_details>", Category::Edit, Outcome::Ok),
            ("Changes to a were not approved by user", Category::Edit, Outcome::Refused),
            ("{\"status\":\"approved\"}\n\n{\"status\":\"error\"}", Category::Edit, Outcome::Error),
            ("{\"status\":\"approved\"}\n\nSaved.", Category::Edit, Outcome::Ok),
            (
                "Command executed in '/a'. Exit code: 2\n\nOutput (9KB) persisted.",
                Category::Shell,
                Outcome::Error,
            ),
            ("Command executed in '/a'. Exit code: 0\nOutput:\nExit code: 2", Category::Shell, Outcome::Ok),
            ("Working directory '/a' does not exist.", Category::Shell, Outcome::Error),
            ("File: a\nError: gone", Category::Read, Outcome::Error),
            ("File: a\n1 | Error: gone", Category::Read, Outcome::Ok),
            ("<files><error>no path</error></files>", Category::Read, Outcome::Error),
            ("Error: no such table", Category::Mcp, Outcome::Error),
            ("Error: the first line of a log", Category::Read, Outcome::Ok),
            (
                "Command executed.\nOutput:\nCommand execution was not successful",
                Category::Shell,
                Outcome::Ok,
            ),
            (
                "Command executed in terminal. Command execution was not successful",
                Category::Shell,
                Outcome::Error,
            ),
            ("<files>\n<file><path>a</path><error>gone</error>", Category::Read, Outcome::Error),
            (
                "<files>\n<file><path>a</path>\n<status>Denied by user</status>",
                Category::Read,
                Outcome::Refused,
            ),
            (r#"{"status":"denied","feedback":"no"}"#, Category::Edit, Outcome::Refused),
            (
                "Task was interrupted before this tool call could be completed.",
                Category::Edit,
                Outcome::Unanswered,
            ),
        ] {
            let segment = Segment { form: Form::Headed, tool: None, blocks: vec![Block::text(text)] };
            assert_eq!(segment.outcome(category), outcome, "{text}");
        }
    }
}
