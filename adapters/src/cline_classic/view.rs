//! Reading the view's rows other than requests: prompts, failures, sub-agents, and what has no place in the history.

use serde::Deserialize;
use sessum_core::builder::SpanRef;
use sessum_core::json::{Members, Record};
use sessum_core::model::{Block, Event, FindingCode, Media, Origin, Prompt, Timestamp, Usage};
use sessum_core::{Key, Text};

use super::align::Request;
use super::file::Row;
use super::read::Reader;
use super::usage::RequestInfo;

/// Kinds that show a part of the reply.
const REPLY: &[&str] = &[
    "text",
    "reasoning",
    "tool",
    "command",
    "completion_result",
    "followup",
    "plan_mode_respond",
    "plan_mode_response",
    "act_mode_respond",
    "use_mcp_server",
    "use_subagents",
    "browser_action",
    "browser_action_launch",
    "condense",
    "api_req_finished",
];

/// Kinds that show a part of the next user message.
const RESULT: &[&str] = &[
    "command_output",
    "mcp_server_response",
    "browser_action_result",
    "inspect_site_result",
    "subtask_result",
    "codebase_search_result",
    "diff_error",
    "user_feedback_diff",
];

/// Kinds that are about the chat panel, or that have no neutral form.
const KEPT: &[&str] = &[
    "task_progress",
    "checkpoint_created",
    "checkpoint_saved",
    "error",
    "clineignore_error",
    "rooignore_error",
    "command_permission_denied",
    "api_req_retried",
    "api_req_rate_limit_wait",
    "request_limit_reached",
    "mistake_limit_reached",
    "auto_approval_max_req_reached",
    "new_task",
    "summarize_task",
    "report_bug",
    "info",
    "load_mcp_documentation",
    "generate_explanation",
    "conditional_rules_applied",
    "condense_context_error",
    "user_edit_todos",
    "too_many_tools_warning",
    "payment_required_prompt",
    "invalid_model",
    "checkpoint_restore",
    "new_task_started",
    "image",
    // These are spans when they are whole.
    "error_retry",
    "api_req_retry_delayed",
    "user_feedback",
    "condense_context",
    "sliding_window_truncation",
];

const KEPT_FAMILIES: &[&str] = &["mcp_", "browser_", "hook", "shell_integration_"];

/// Asks that stop a running turn for approval.
const APPROVALS: &[&str] =
    &["tool", "command", "command_output", "use_mcp_server", "browser_action_launch", "use_subagents"];

/// The text of a `subagent` row. Only the task, the result and the totals of a run are stored.
#[derive(Deserialize)]
struct Subagents {
    items: Vec<Run>,
}

#[derive(Deserialize)]
struct Run {
    #[serde(default)]
    prompt: Text,
    result: Option<Text>,
    error: Option<Text>,
    #[serde(default, rename = "*")]
    rest: Members,
}

impl Reader<'_, '_> {
    pub(super) fn read_opening(&mut self, rows: &[Record<Row>]) {
        for (index, row) in rows.iter().enumerate() {
            if index == 0 && row.may_open() {
                self.enter_view(row);
                self.read_prompt(row, false);
            } else {
                self.read_row(row, false);
            }
        }
    }

    /// Reads the rows after a request's preamble.
    pub(super) fn read_following(&mut self, request: &Request<'_>) {
        let has_results = self.messages_read < self.history.len();
        let mut awaits_approval = false;
        for (index, row) in request.following.iter().enumerate().skip(request.preamble().len()) {
            self.enter_view(row);
            let (kind, later) = (row.kind(), &request.following[index + 1..]);
            if kind == "subagent" {
                self.read_subagents(row, later);
            } else if REPLY.contains(&kind) || (RESULT.contains(&kind) && has_results) {
                self.session.count_repeats(1);
                self.read_selection(row, later.first());
            } else {
                self.read_row(row, awaits_approval);
            }
            if row.ask.is_some() {
                awaits_approval = APPROVALS.contains(&kind);
            }
        }
    }

    pub(super) fn report_prompt(&mut self, key: Key, at: Option<Timestamp>, words: Text) -> SpanRef<Prompt> {
        let origin = std::mem::replace(&mut self.origin, Origin::Person);
        *self.prompt.insert(self.session.prompt(origin).key(key).at(at).block(Block::text(words)).handle())
    }

    /// Reads a row that is no part of a reply.
    pub(super) fn read_row(&mut self, row: &Record<Row>, awaits_approval: bool) {
        self.enter_view(row);
        let (key, kind) = (self.key_of(row).with(row.kind()), row.kind());
        match kind {
            "user_feedback" if !(row.text.is_empty() && row.images.is_empty() && row.files.is_empty()) => {
                self.read_prompt(row, awaits_approval);
            }
            "resume_task" | "resume_completed_task" => {
                self.session.event(Event::RESUME).key(key).at(row.ts);
            }
            // The last one only says that there will be no more, and `api_req_failed` follows.
            "error_retry" if row.member("failed") != Some(true) => {
                let message = row.member("errorMessage").unwrap_or_else(|| row.text.clone());
                self.session.event(Event::API_ERROR).key(key).at(row.ts).block(Block::text(message));
            }
            "api_req_failed" | "api_req_retry_delayed" if !row.text.is_empty() || row.ask.is_some() => {
                self.session.event(Event::API_ERROR).key(key).at(row.ts).block(Block::text(row.text.clone()));
            }
            "subagent_usage" | "deleted_api_reqs" | "api_req_deleted" => {
                let Some(info) = RequestInfo::parse(&row.text) else { return self.keep_row(row) };
                self.choose_model(row.model.as_ref(), row.ts);
                let call = self.session.llm().key(key).at(row.ts).aggregate();
                let call = call.abandoned(kind != "subagent_usage").handle();
                self.report_usage(call, &info, row.ts);
            }
            "condense_context" | "sliding_window_truncation" => self.read_fork_compaction(row, key),
            _ => self.keep_row(row),
        }
    }

    fn read_prompt(&mut self, row: &Record<Row>, mid_turn: bool) {
        let images = row.images.iter().map(|url| Block::image(Media::from_url(url)));
        let files = row.files.iter().map(|path| Block::file(Media::from_text(Some(path.clone()), None)));
        let prompt = self.report_prompt(self.key_of(row), row.ts, row.text.clone());
        self.session.edit(prompt).content(images.chain(files)).mid_turn(mid_turn).native(&row.rest);
    }

    /// Picking one of a question's options is an answer, though nothing is typed.
    fn read_selection(&mut self, row: &Record<Row>, next: Option<&Record<Row>>) {
        if !matches!(row.ask.as_deref(), Some("followup" | "plan_mode_respond" | "plan_mode_response")) {
            return;
        }
        let is_typed =
            |option: &Text| next.is_some_and(|next| next.kind() == "user_feedback" && next.text == *option);
        if let Some(option) =
            row.member::<Text>("selected").filter(|option| !option.is_empty() && !is_typed(option))
        {
            self.report_prompt(self.key_of(row), next.unwrap_or(row).ts, option);
        }
    }

    /// `later` are the rows from there to the next request.
    fn read_subagents(&mut self, row: &Record<Row>, later: &[Record<Row>]) {
        let mut kinds = later.iter().map(|next| next.kind());
        let next = kinds.find(|kind| matches!(*kind, "subagent" | "subagent_usage" | "use_subagents"));
        if next == Some("subagent") {
            return self.session.count_repeats(1);
        }
        let Some(Subagents { items }) = row.text.parse() else {
            self.session.note(FindingCode::MalformedRecord, "the state of the sub-agents is not valid JSON");
            return self.session.keep_record(&row.raw);
        };
        let starter = self.calls.next_delegation();
        for (index, run) in items.into_iter().enumerate() {
            let (key, id) = (self.key_of(row).with(index), format!("{}-{}", row.number, index + 1));
            let agent = self.session.subagent(&id).key(key).native(&run.rest).handle();
            if let Some(tool) = starter {
                self.session.edit(agent).started_by(tool);
            }
            self.session.within(agent, |session| {
                session.user_prompt().key(key).at(row.ts).block(Block::text(run.prompt));
                let call = session.llm().key(key).at(row.ts).aggregate();
                let call = call.content([run.result, run.error].into_iter().flatten().map(Block::text));
                // The batch's row is fuller, but a batch that was stopped has none.
                if next != Some("subagent_usage") {
                    call.model(self.model.model_id.as_deref())
                        .provider(self.model.provider_id.as_deref())
                        .usage(Usage::new(
                            run.rest.parse("inputTokens"),
                            None,
                            None,
                            run.rest.parse("outputTokens"),
                        ))
                        .recorded_cost(run.rest.parse("totalCost"));
                }
            });
        }
    }

    pub(super) fn keep_row(&mut self, row: &Record<Row>) {
        let kind = row.kind();
        let is_known = [KEPT, REPLY, RESULT].iter().any(|kinds| kinds.contains(&kind))
            || KEPT_FAMILIES.iter().any(|family| kind.starts_with(family));
        if is_known {
            self.session.keep_record(&row.raw);
        } else {
            self.session.unknown_record(kind, &row.raw);
        }
    }
}
