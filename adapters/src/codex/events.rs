//! `event_msg`s: what the interface showed. Most repeat an item.

use serde::Deserialize;
use sessum_core::json::{Members, RawJson};
use sessum_core::model::{self, Block};
use sessum_core::{Name, SessionBuilder, Text};

use super::line::Event;
use super::shell::{command_line, take_output};
use super::thread::ThreadReader;

/// The types of event, and of the item in an `item_completed`, that only repeat another record.
const REPEATS: &[&str] = &[
    "agent_message",
    "agent_reasoning",
    "agent_reasoning_raw_content",
    "context_compacted",
    "web_search_end",
    "image_generation_end",
    "raw_response_item",
    "AgentMessage",
    "Reasoning",
    "ContextCompaction",
    "WebSearch",
    "ImageGeneration",
    "HookPrompt",
];

/// Those that say how a tool call ended.
const TOOL_ENDS: &[&str] = &[
    "exec_command_end",
    "patch_apply_end",
    "mcp_tool_call_end",
    "view_image_tool_call",
    "dynamic_tool_call_response",
    "collab_agent_spawn_end",
    "collab_agent_interaction_end",
    "collab_waiting_end",
    "collab_close_end",
    "collab_resume_end",
    "CommandExecution",
    "FileChange",
    "McpToolCall",
    "DynamicToolCall",
    "ImageView",
    "CollabAgentToolCall",
    "SubAgentActivity",
];

/// Those that have no place in the model.
const KEPT: &[&str] = &[
    "undo_completed",
    "thread_goal_updated",
    "guardian_assessment",
    "dynamic_tool_call_request",
    "sub_agent_activity",
    "Plan",
];

#[derive(Deserialize)]
struct Failure {
    message: Text,
}

#[derive(Deserialize)]
struct Settings {
    model_provider_id: Option<Name>,
    service_tier: Option<Name>,
}

impl ThreadReader<'_> {
    /// `raw` is the whole line.
    pub(super) fn read_event(&mut self, event: Event, raw: &RawJson, session: &mut SessionBuilder<'_>) {
        let is_typed = event.is_typed();
        let mut event = match event.item {
            Some(item) if event.kind == "item_completed" => *item,
            _ => event,
        };
        let rest = &mut event.rest;
        match event.kind.as_str() {
            "token_count" => {
                self.read_rate_limits(&event, session);
                self.read_token_count(&event, raw, session);
            }
            kind if REPEATS.contains(&kind) => session.count_repeats(1),
            "task_complete" | "turn_complete" => {
                self.turn.is_running = false;
                rest.remove("last_agent_message");
                match rest.parse::<Failure>("error") {
                    Some(failure) => {
                        self.report(model::Event::API_ERROR, Some(failure.message), rest, session)
                    }
                    None => keep_shortened(event, raw, session),
                }
                self.set_import(false, session);
            }
            "turn_aborted" => {
                self.turn.is_running = false;
                self.calls.end();
                self.report(model::Event::INTERRUPT, None, rest, session);
            }
            kind @ ("error" | "stream_error" | "warning") => {
                let name = if kind == "warning" { model::Event::NOTICE } else { model::Event::API_ERROR };
                let message = rest.remove("message").and_then(|message| message.parse());
                self.report(name, message, rest, session);
            }
            "user_message" | "UserMessage" => {
                if !(is_typed && self.read_user_event(rest, session)) {
                    // What is kept leaves out the bytes of its images.
                    for name in ["images", "audio", "content"] {
                        rest.remove(name);
                    }
                    keep_shortened(event, raw, session);
                }
            }
            kind if TOOL_ENDS.contains(&kind) => {
                if rest.parse("source") == Some(Name::from("user_shell")) {
                    // The output is in the message that follows.
                    take_output(rest);
                    self.report(
                        model::Event::COMMAND,
                        rest.get("command").and_then(command_line),
                        rest,
                        session,
                    );
                } else if !self.read_tool_end(kind, event.rest, session) {
                    session.keep_record(raw);
                }
            }
            _ => {
                self.apply(&event, session);
                session.keep_record(raw);
            }
        }
    }

    /// Follows an event that is no span, but may change how later lines are read.
    fn apply(&mut self, event: &Event, session: &mut SessionBuilder<'_>) {
        let rest = &event.rest;
        match event.kind.as_str() {
            "task_started" | "turn_started" => {
                self.name_turn(rest.parse("turn_id").as_ref(), session);
                self.turn.is_running = true;
                self.turn.has_prompt = false;
                self.turn.has_reply = false;
                self.turn.awaits_verdict = false;
                self.prompts.note_reply();
                self.calls.end();
                self.calls.follows_review = false;
                self.totals.turn_has_records = false;
                self.tools.running_script = None;
            }
            "thread_rolled_back" => {
                self.prompts.roll_back(rest.parse("num_turns").unwrap_or(0), session);
                self.calls.end();
            }
            "thread_settings_applied" => {
                if let Some(settings) = rest.parse::<Settings>("thread_settings") {
                    self.calls.provider = settings.model_provider_id.or(self.calls.provider.take());
                    self.calls.service_tier = settings.service_tier;
                }
            }
            "thread_name_updated" => {
                let is_own = rest.parse("thread_id").is_none_or(|id: String| id == self.rollout.thread_id);
                if is_own && session.thread().is_none() {
                    session.header().title = rest.parse("thread_name");
                }
            }
            _ if event.starts_review() => {
                self.calls.end();
                self.calls.in_review = true;
            }
            "exited_review_mode" | "ExitedReviewMode" => {
                self.calls.in_review = false;
                self.calls.follows_review = true;
                self.turn.awaits_verdict = true;
            }
            kind if KEPT.contains(&kind) => {}
            kind => session.note_unknown("record", &format!("event_msg/{kind}")),
        }
    }

    fn report(
        &self,
        name: &'static str,
        text: Option<Text>,
        rest: &Members,
        session: &mut SessionBuilder<'_>,
    ) {
        // A sub-agent's copy ends with an interruption that its parent never had.
        let is_copy = self.turn.is_import || (self.turn.is_from_parent && name == model::Event::INTERRUPT);
        let event = session.event(name).key(self.turn_key.with(name)).at(self.now).inherited(is_copy);
        event.content(text.map(Block::text)).native(rest);
    }
}

/// Keeps an event from which the repeats have been taken.
fn keep_shortened(event: Event, line: &RawJson, session: &mut SessionBuilder<'_>) {
    if !session.keeps_content() {
        return session.keep_record(line);
    }
    let members: Members =
        [(Text::from("type"), RawJson::of(&event.kind))].into_iter().chain(event.rest).collect();
    session.keep_record(&members.into());
}
