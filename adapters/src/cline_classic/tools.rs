//! The tools of Cline and its forks.

use sessum_core::Text;
use sessum_core::builder::Conventions;
use sessum_core::json::{Members, RawJson};
use sessum_core::model::Category;

use super::variant::Variant;

pub(super) const CLINE: Conventions = Conventions::new()
    .tools(&[
        ("execute_command", Category::Shell),
        ("read_file|read_command_output", Category::Read),
        (
            "write_to_file|replace_in_file|apply_patch|apply_diff|insert_content|append_to_file",
            Category::Edit,
        ),
        (
            "search_and_replace|search_replace|edit|edit_file|fast_edit_file|delete_file|new_rule",
            Category::Edit,
        ),
        (
            "search_files|codebase_search|list_files|list_files_top_level|list_files_recursive",
            Category::Search,
        ),
        ("list_code_definition_names|view_source_code_definitions_top_level", Category::Search),
        ("browser_action|inspect_site|web_fetch|web_search", Category::Web),
        ("use_subagents", Category::Agent),
        ("focus_chain|update_todo_list", Category::Plan),
        // An MCP tool that is called natively is named after its server.
        ("use_mcp_tool|access_mcp_resource|*0mcp0*|mcp_*|mcp--*", Category::Mcp),
    ])
    .only_listed_tools()
    .command_by(|input| argument(input, "command"));

/// Their `new_task` starts a sub-task. Cline's only proposes that the person start afresh.
pub(super) const FORKS: Conventions =
    CLINE.other_tools(|tool| if tool == "new_task" { Category::Agent } else { Category::Other });

const COMMON_TOOLS: &[&str] = &[
    "read_file",
    "write_to_file",
    "search_files",
    "list_files",
    "list_code_definition_names",
    "execute_command",
    "browser_action",
    "inspect_site",
    "use_mcp_tool",
    "access_mcp_resource",
    "new_task",
    "ask_followup_question",
    "attempt_completion",
];

const CLINE_TOOLS: &[&str] = &[
    "replace_in_file",
    "apply_patch",
    "web_fetch",
    "web_search",
    "load_mcp_documentation",
    "use_skill",
    "use_subagents",
    "new_rule",
    "report_bug",
    "generate_explanation",
    "focus_chain",
    "condense",
    "summarize_task",
    "plan_mode_respond",
    "plan_mode_response",
    "act_mode_respond",
];

/// Without those that came after Roo Code gave up calls in text, whose names are common tags.
const ROO_TOOLS: &[&str] = &[
    "apply_diff",
    "insert_content",
    "search_and_replace",
    "search_replace",
    "append_to_file",
    "edit_file",
    "apply_patch",
    "codebase_search",
    "fetch_instructions",
    "switch_mode",
    "update_todo_list",
    "run_slash_command",
    "generate_image",
];

const KILO_TOOLS: &[&str] = &["new_rule", "report_bug", "condense", "delete_file", "fast_edit_file"];

const COMMON_PARAMETERS: &[&str] = &[
    "path",
    "content",
    "diff",
    "command",
    "regex",
    "file_pattern",
    "recursive",
    "start_line",
    "end_line",
    "action",
    "url",
    "coordinate",
    "text",
    "query",
    "prompt",
    "server_name",
    "tool_name",
    "arguments",
    "uri",
    "question",
    "result",
    "title",
    "timeout",
];

const CLINE_PARAMETERS: &[&str] = &[
    "task_progress",
    "requires_approval",
    "absolutePath",
    "input",
    "allowed_domains",
    "blocked_domains",
    "prompt_1",
    "prompt_2",
    "prompt_3",
    "prompt_4",
    "prompt_5",
    "skill_name",
    "options",
    "response",
    "needs_more_exploration",
    "context",
    "what_happened",
    "steps_to_reproduce",
    "api_request_output",
    "additional_context",
    "from_ref",
    "to_ref",
];

const FORK_PARAMETERS: &[&str] = &[
    "args",
    "cwd",
    "line",
    "line_count",
    "mode",
    "mode_slug",
    "reason",
    "message",
    "todos",
    "follow_up",
    "task",
    "size",
    "search",
    "replace",
    "use_regex",
    "ignore_case",
    "operations",
    "patch",
    "image",
    "file_path",
    "old_string",
    "new_string",
    "target_file",
    "instructions",
    "code_edit",
    "description",
];

/// Whether the tag `name` opens a call in a reply's text.
pub(super) fn is_tool(name: &str, variant: Variant) -> bool {
    COMMON_TOOLS.contains(&name)
        || match variant {
            Variant::Cline => CLINE_TOOLS.contains(&name),
            Variant::Roo => ROO_TOOLS.contains(&name),
            Variant::Kilo => ROO_TOOLS.contains(&name) || KILO_TOOLS.contains(&name),
        }
}

pub(super) fn is_parameter(name: &str, variant: Variant) -> bool {
    let own = if variant == Variant::Cline { CLINE_PARAMETERS } else { FORK_PARAMETERS };
    COMMON_PARAMETERS.contains(&name) || own.contains(&name)
}

/// For a tool whose only job is to address the person, the parameter that holds what it says.
pub(super) fn spoken_parameter(tool: &str) -> Option<&'static str> {
    match tool {
        "attempt_completion" => Some("result"),
        "plan_mode_respond" | "plan_mode_response" | "act_mode_respond" => Some("response"),
        "ask_followup_question" => Some("question"),
        _ => None,
    }
}

/// Whether the tool hands in a summary that replaces the conversation.
pub(super) fn summarises(tool: &str) -> bool {
    matches!(tool, "summarize_task" | "condense")
}

/// Whether a call of the tool is a tool call in the model's sense.
pub(super) fn acts(tool: &str) -> bool {
    spoken_parameter(tool).is_none() && !summarises(tool)
}

pub(super) fn argument(input: &RawJson, name: &str) -> Option<Text> {
    input.parse::<Members>()?.get(name).map(as_text)
}

/// A model can give a value of another type where a string is due.
pub(super) fn as_text(value: &RawJson) -> Text {
    value.parse().unwrap_or_else(|| value.as_str().into())
}

/// The tool behind a name that the view or a result's header uses.
pub(super) fn named_by(label: &str) -> &str {
    match label {
        "readFile" => "read_file",
        "newFileCreated" => "write_to_file",
        "editedExistingFile" => "replace_in_file",
        "appliedDiff" => "apply_diff",
        "insertContent" => "insert_content",
        "searchAndReplace" => "search_and_replace",
        "listFilesTopLevel" | "listFilesRecursive" => "list_files",
        "listCodeDefinitionNames" => "list_code_definition_names",
        "searchFiles" => "search_files",
        "codebaseSearch" => "codebase_search",
        "webFetch" => "web_fetch",
        "webSearch" => "web_search",
        "useSkill" => "use_skill",
        "summarizeTask" => "summarize_task",
        "newTask" => "new_task",
        "switchMode" => "switch_mode",
        "updateTodoList" => "update_todo_list",
        "fetchInstructions" => "fetch_instructions",
        "subagents" => "use_subagents",
        other => other,
    }
}
