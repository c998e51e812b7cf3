//! The tool calls that may have started a child.

use rustc_hash::{FxHashMap, FxHashSet};
use serde::Deserialize;
use sessum_core::Text;
use sessum_core::json::{Record, Shape};
use sessum_core::model::Timestamp;

use super::Child;
use crate::cline_sdk::stored::{Message, Metrics, Part};
use crate::cline_sdk::thread::CallPlace;
use crate::cline_sdk::tools::{self, CONFIGURED_AGENT};

pub(super) struct Call {
    /// The child whose history holds it, or else the lead.
    pub(super) caller: Option<usize>,
    pub(super) place: CallPlace,
    pub(super) is_team_task: bool,
    /// The teammate or the configured agent that it names.
    pub(super) agent: Option<String>,
    pub(super) task: Text,
    pub(super) system_prompt: Option<Text>,
    pub(super) asked_at: Option<Timestamp>,
    /// When it was answered, unless the run went on after that.
    pub(super) over_at: Option<Timestamp>,
    /// The input and output tokens of the run, as the result reports them.
    pub(super) tokens: Option<[u64; 2]>,
    /// The run's last words, likewise.
    pub(super) last_words: Option<Text>,
    /// It was the second to one teammate in one reply, and started nothing.
    pub(super) is_joined: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Arguments {
    task: Option<Text>,
    /// A configured agent's task.
    prompt: Option<Text>,
    agent_id: Option<String>,
    system_prompt: Option<Text>,
    run_mode: Option<String>,
}

#[derive(Default, Deserialize)]
struct Answer {
    status: Option<String>,
    text: Option<Text>,
    usage: Option<Metrics>,
}

/// The lead's calls, then each child's. One that a continued team task repeats is listed once.
pub(super) fn collect(lead: &[Record<Message>], children: &[Child]) -> Vec<Call> {
    let (mut calls, mut seen) = (Vec::new(), FxHashSet::default());
    let of_children = children.iter().enumerate().map(|(child, it)| (Some(child), it.history.messages()));
    for (caller, messages) in [(None, lead)].into_iter().chain(of_children) {
        let mut waiting = FxHashMap::default();
        for message in messages {
            for (place, part) in message.parts().iter().enumerate() {
                if part.kind == "tool_use"
                    && let Some((call, is_async)) =
                        Call::read(part, caller, (message.number, place), message.ts)
                    && message.id.as_ref().is_none_or(|id| seen.insert((id, place)))
                {
                    waiting.insert(&part.id, (calls.len(), is_async));
                    calls.push(call);
                } else if part.kind == "tool_result"
                    && let Some((call, is_async)) = waiting.remove(&part.tool_use_id)
                {
                    calls[call].answer(part, is_async, message.ts);
                }
            }
        }
    }
    calls
}

impl Call {
    /// Also tells whether the call does not wait for its run.
    fn read(
        part: &Part,
        caller: Option<usize>,
        place: CallPlace,
        asked_at: Option<Timestamp>,
    ) -> Option<(Self, bool)> {
        let name = part.name.as_deref().filter(|name| tools::delegates(name))?;
        let Arguments { task, prompt, agent_id, system_prompt, run_mode } = part.input.as_ref()?.parse()?;
        let call = Self {
            caller,
            place,
            is_team_task: name == "team_run_task",
            agent: name.strip_prefix(CONFIGURED_AGENT).map(str::to_owned).or(agent_id),
            task: task.or(prompt)?,
            system_prompt,
            asked_at,
            over_at: None,
            tokens: None,
            last_words: None,
            is_joined: false,
        };
        Some((call, run_mode.as_deref() == Some("async")))
    }

    fn answer(&mut self, result: &Part, is_async: bool, time: Option<Timestamp>) {
        let answer = match &result.content {
            Some(Shape::Text(text)) => text.parse(),
            Some(Shape::Object(object)) => object.raw.parse(),
            _ => None,
        };
        let Answer { status, text, usage } = answer.unwrap_or_default();
        let goes_on = (is_async || status.as_deref() == Some("queued")) && !result.is_error;
        self.over_at = if goes_on { None } else { time };
        self.is_joined = status.as_deref() == Some("joined");
        self.last_words = text;
        self.tokens = usage.map(|usage| usage.counts()).map(|[input, .., output]| [input, output]);
    }
}
