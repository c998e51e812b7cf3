//! Reading the view's records other than requests: prompts, failures, and what has no place in the history.

use sessum_core::json::Record;
use sessum_core::model::{Block, Event, Media, Origin, Timestamp};
use sessum_core::{Key, Text};

use super::align::Request;
use super::file::Shown;
use super::read::Reading;
use super::usage::Bill;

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

impl Reading<'_, '_> {
    pub(super) fn read_opening(&mut self, records: &[Record<Shown>]) {
        for (place, shown) in records.iter().enumerate() {
            self.enter_view(shown);
            if place == 0 && shown.may_open() {
                self.read_prompt(shown, false);
            } else {
                self.read_or_keep(shown, false);
            }
        }
    }

    /// Retries share one request, so their errors are reported before the call that they led to.
    pub(super) fn read_preamble(&mut self, request: &Request<'_>) {
        for shown in request.preamble() {
            self.enter_view(shown);
            self.read_or_keep(shown, false);
        }
    }

    /// Reads the records after a request's preamble.
    pub(super) fn read_following(&mut self, request: &Request<'_>) {
        let has_results = self.messages_read < self.history.len();
        let mut awaits_approval = false;
        for (place, shown) in request.following.iter().enumerate().skip(request.preamble().len()) {
            self.enter_view(shown);
            let kind = shown.kind();
            if kind == "subagent" {
                self.read_subagents(shown, &request.following[place + 1..]);
            } else if REPLY.contains(&kind) || (RESULT.contains(&kind) && has_results) {
                self.session.count_repeats(1);
                self.read_selection(shown, request.following.get(place + 1));
            } else {
                self.read_or_keep(shown, awaits_approval);
            }
            if shown.ask.is_some() {
                awaits_approval = APPROVALS.contains(&kind);
            }
        }
    }

    pub(super) fn report_prompt(
        &mut self,
        key: Key,
        at: Option<Timestamp>,
        content: impl IntoIterator<Item = Block>,
    ) {
        let origin = std::mem::replace(&mut self.origin, Origin::Person);
        self.prompt = Some(self.session.prompt(origin).key(key).at(at).content(content).handle());
    }

    /// Returns whether the record became a span.
    fn read_shown(&mut self, shown: &Record<Shown>, awaits_approval: bool) -> bool {
        let (key, kind) = (self.key_of(shown).with(shown.kind()), shown.kind());
        match kind {
            "user_feedback"
                if !(shown.text.is_empty() && shown.images.is_empty() && shown.files.is_empty()) =>
            {
                self.read_prompt(shown, awaits_approval);
            }
            "resume_task" | "resume_completed_task" => {
                self.session.event(Event::RESUME).key(key).at(shown.ts);
            }
            // The last one only says that there will be no more, and `api_req_failed` follows.
            "error_retry" if shown.member("failed") != Some(true) => {
                let message = shown.member("errorMessage").unwrap_or_else(|| shown.text.clone());
                self.session.event(Event::API_ERROR).key(key).at(shown.ts).block(Block::text(message));
            }
            "api_req_failed" | "api_req_retry_delayed" if !shown.text.is_empty() || shown.ask.is_some() => {
                self.session
                    .event(Event::API_ERROR)
                    .key(key)
                    .at(shown.ts)
                    .block(Block::text(shown.text.clone()));
            }
            "subagent_usage" | "deleted_api_reqs" | "api_req_deleted" => {
                let Some(bill) = Bill::parse(&shown.text) else { return false };
                self.choose_model(shown.model.as_ref(), shown.ts);
                let call = self
                    .session
                    .llm()
                    .key(key)
                    .at(shown.ts)
                    .aggregate()
                    .abandoned(kind != "subagent_usage")
                    .handle();
                self.charge(call, &bill, shown.ts);
            }
            "condense_context" | "sliding_window_truncation" => return self.read_fork_compaction(shown, key),
            _ => return false,
        }
        true
    }

    fn read_prompt(&mut self, shown: &Record<Shown>, mid_turn: bool) {
        let images = shown.images.iter().map(|url| Block::image(Media::from_url(url)));
        let files = shown.files.iter().map(|path| Block::file(Media::from_text(Some(path.clone()), None)));
        self.report_prompt(
            self.key_of(shown),
            shown.ts,
            [Block::text(shown.text.clone())].into_iter().chain(images).chain(files),
        );
        if let Some(prompt) = self.prompt {
            self.session.edit(prompt).mid_turn(mid_turn).native(&shown.rest);
        }
    }

    /// Picking one of a question's options is an answer, though nothing is typed.
    fn read_selection(&mut self, shown: &Record<Shown>, next: Option<&Record<Shown>>) {
        if !matches!(shown.ask.as_deref(), Some("followup" | "plan_mode_respond" | "plan_mode_response")) {
            return;
        }
        let is_typed =
            |option: &Text| next.is_some_and(|next| next.kind() == "user_feedback" && next.text == *option);
        if let Some(option) =
            shown.member::<Text>("selected").filter(|option| !option.is_empty() && !is_typed(option))
        {
            self.report_prompt(self.key_of(shown), next.unwrap_or(shown).ts, [Block::text(option)]);
        }
    }

    fn read_or_keep(&mut self, shown: &Record<Shown>, awaits_approval: bool) {
        if self.read_shown(shown, awaits_approval) {
            return;
        }
        let kind = shown.kind();
        let is_known = [KEPT, REPLY, RESULT].iter().any(|kinds| kinds.contains(&kind))
            || KEPT_FAMILIES.iter().any(|family| kind.starts_with(family));
        if is_known {
            self.session.keep_record(&shown.raw);
        } else {
            self.session.unknown_record(kind, &shown.raw);
        }
    }
}
