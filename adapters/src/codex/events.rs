//! `event_msg`s: what the interface showed. Most repeat an item.

use serde::Deserialize;
use sessum_core::json::{Members, RawJson};
use sessum_core::model::{Block, Event as Named};
use sessum_core::{SessionBuilder, Text};

use super::line::Event;
use super::thread::ThreadReader;
use super::{prompts, reviews, toolbox, tools};
use crate::shared::members::member;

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
    model_provider_id: Option<String>,
    service_tier: Option<String>,
}

impl ThreadReader<'_> {
    /// `raw` is the whole line.
    pub(super) fn read_event(&mut self, event: Event, raw: &RawJson, session: &mut SessionBuilder<'_>) {
        let is_typed = prompts::is_user_event(&event);
        let Event { kind, info, mut rest, .. } = match event.item {
            Some(item) if event.kind == "item_completed" => *item,
            _ => event,
        };
        match kind.as_str() {
            "token_count" => {
                let reviews = self.rollout.reviews.as_deref();
                self.calls.token_count(
                    &info.unwrap_or_default(),
                    (&rest, raw),
                    reviews,
                    self.place(),
                    session,
                );
            }
            "task_started" | "turn_started" => {
                self.name_turn(member::<String>(&rest, "turn_id").as_deref(), session);
                self.prompts.note_reply();
                self.awaits_verdict = false;
                (self.turn.is_running, self.turn.has_prompt, self.turn.has_reply) = (true, false, false);
                self.calls.begin_turn();
                self.tools.begin_turn();
                session.keep_record(raw);
            }
            "task_complete" | "turn_complete" => {
                self.turn.is_running = false;
                rest.remove("last_agent_message");
                match member::<Failure>(&rest, "error") {
                    Some(failure) => self.report(Named::API_ERROR, Some(failure.message), &rest, session),
                    None => keep(&kind, rest, raw, session),
                }
                self.set_import(false, session);
            }
            "turn_aborted" => {
                self.turn.is_running = false;
                self.calls.end();
                self.report(Named::INTERRUPT, None, &rest, session);
            }
            "error" | "stream_error" | "warning" => {
                let message = rest.remove("message").and_then(|message| message.parse());
                self.report(
                    if kind == "warning" { Named::NOTICE } else { Named::API_ERROR },
                    message,
                    &rest,
                    session,
                );
            }
            "thread_rolled_back" => {
                let kept = self.prompts.live.len().saturating_sub(member(&rest, "num_turns").unwrap_or(0));
                self.prompts.live.drain(kept..).take(1).for_each(|first| session.abandon_since(first));
                self.calls.end();
                session.keep_record(raw);
            }
            "thread_settings_applied" => {
                if let Some(settings) = member::<Settings>(&rest, "thread_settings") {
                    self.calls.provider = settings.model_provider_id.or(self.calls.provider.take());
                    self.calls.service_tier = settings.service_tier;
                }
                session.keep_record(raw);
            }
            "thread_name_updated" => {
                let is_own =
                    member::<String>(&rest, "thread_id").is_none_or(|id| id == self.rollout.thread_id);
                if is_own && self.run.is_none() {
                    session.header().title = member(&rest, "thread_name");
                }
                session.keep_record(raw);
            }
            // What is kept leaves out the bytes of its images.
            "user_message" | "UserMessage" => {
                if !(is_typed && self.read_user_event(&rest, session)) {
                    ["images", "audio", "content"].iter().for_each(|name| drop(rest.remove(name)));
                    keep(&kind, rest, raw, session);
                }
            }
            kind if reviews::is_start(kind) => {
                self.calls.end();
                self.calls.in_review = true;
                session.keep_record(raw);
            }
            "exited_review_mode" | "ExitedReviewMode" => {
                self.calls.end_review();
                self.awaits_verdict = true;
                session.keep_record(raw);
            }
            kind if REPEATS.contains(&kind) => session.count_repeats(1),
            kind if TOOL_ENDS.contains(&kind) => {
                if member::<Text>(&rest, "source").is_some_and(|source| source == "user_shell") {
                    // The output is in the message that follows.
                    tools::take_output(&mut rest);
                    self.report(
                        Named::COMMAND,
                        rest.get("command").and_then(toolbox::command_line),
                        &rest,
                        session,
                    );
                } else if !self.tools.read_end(kind, rest, self.now, session) {
                    session.keep_record(raw);
                }
            }
            kind if KEPT.contains(&kind) => session.keep_record(raw),
            kind => session.unknown_record(&format!("event_msg/{kind}"), raw),
        }
    }

    /// A sub-agent's copy ends with an interruption that its parent never had.
    fn report(
        &self,
        name: &'static str,
        text: Option<Text>,
        rest: &Members,
        session: &mut SessionBuilder<'_>,
    ) {
        let event = session.event(name).key(self.turn.key.with(name)).at(self.now);
        event
            .inherited(self.turn.is_import || (self.in_copy && name == Named::INTERRUPT))
            .content(text.map(Block::text))
            .native(rest);
    }
}

/// Keeps an event from which the repeats have been taken.
fn keep(kind: &str, rest: Members, line: &RawJson, session: &mut SessionBuilder<'_>) {
    if !session.keeps_content() {
        return session.keep_record(line);
    }
    let members: Members = [(Text::from("type"), RawJson::of(kind))].into_iter().chain(rest).collect();
    session.keep_record(&members.into());
}
