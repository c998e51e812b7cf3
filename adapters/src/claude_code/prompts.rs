//! Who spoke in a `user` record: the person, an agent or the harness.

use std::path::Path;

use serde::Deserialize;
use sessum_core::builder::tagged;
use sessum_core::dialect::anthropic::{self, Content};
use sessum_core::json::{Leftovers, Record, TextOr};
use sessum_core::model::{Block, Event, FindingCode, Origin};
use sessum_core::{Key, SessionBuilder, Text};

use super::line::{Line, Message, first_text, is_before};
use super::read::Reading;
use super::remarks;
use super::threads::MAIN;
use crate::shared::claude_wording::{self, PLAN_HEADING, Speaker};

/// The first release that marks an approved plan.
const MARKS_PLANS: [u64; 3] = [2, 1, 20];

#[derive(Deserialize)]
struct Sender {
    kind: Text,
}

/// Input to the model that is not a tool's result.
pub(super) struct Speech<'l> {
    pub(super) line: &'l Line,
    pub(super) content: Option<&'l Content>,
    /// The members that have no field, among which there may be an `origin`.
    pub(super) members: &'l Leftovers<Line>,
    /// Whether a mark says that the harness wrote it.
    pub(super) is_marked: bool,
    pub(super) is_mid_turn: bool,
    /// Whether it is beside a tool's result, where the person's note on an approval goes.
    pub(super) is_note: bool,
}

impl Reading {
    /// Returns whether the record opened a turn.
    pub(super) fn read_user(
        &mut self,
        line: &Record<Line>,
        message: &Message,
        thread: usize,
        path: &Path,
        session: &mut SessionBuilder<'_>,
    ) -> bool {
        for result in message.parts().iter().filter(|part| part.kind == "tool_result") {
            self.read_tool_result(line, result, thread, path, session);
        }
        self.threads[thread].awaits_copy = false;
        let has_results = message.has_results();
        self.threads[thread].heard.results += u64::from(has_results);
        if has_results && message.parts().iter().all(|part| part.kind == "tool_result") {
            return false;
        }
        if line.is_compact_summary && !std::mem::take(&mut self.threads[thread].awaits_summary) {
            // Where a boundary was written but is not here, the summary's parent names it.
            let boundary = line.parent().filter(|parent| !self.records.contains_key(parent));
            session.event(Event::COMPACTION).key(boundary.or(line.key())).at(line.timestamp);
            session.note(FindingCode::Inferred, "a compaction is known only by its summary");
        }
        let words = first_text(message.content.as_ref());
        let plan = words.filter(|words| words.starts_with(PLAN_HEADING));
        let is_plan =
            line.plan_content.is_some() || (plan.is_some() && is_before(line.version.as_ref(), MARKS_PLANS));
        let speech = Speech {
            line,
            content: message.content.as_ref(),
            members: &line.rest,
            is_marked: line.is_meta || line.is_compact_summary || is_plan,
            is_mid_turn: has_results,
            is_note: has_results,
        };
        let opens_turn = self.read_speech(&speech, thread, session);
        if let Some(plan) = plan
            && is_plan
        {
            remarks::read_plan_feedback(line, plan, session);
        }
        if thread == MAIN && !has_results {
            self.queue.see_message(words, opens_turn, session);
        }
        opens_turn
    }

    /// Returns whether it opened a turn.
    pub(super) fn read_speech(
        &mut self,
        speech: &Speech<'_>,
        thread: usize,
        session: &mut SessionBuilder<'_>,
    ) -> bool {
        let (line, mut blocks) = (speech.line, blocks(speech.content));
        let words = blocks.iter().find_map(Block::as_text).cloned().unwrap_or_default();
        if claude_wording::is_notification(&words) {
            self.background.read_notification(&words, thread, &self.tools);
        }
        let run = &mut self.threads[thread];
        let awaits_task = run.key.is_some() && run.task.is_none() && !run.has_call;
        let speaker = match directive(&words).filter(|_| awaits_task) {
            Some(directive) => {
                blocks = directive.into();
                Speaker::User
            }
            // A task is whatever comes first, though a skill's is marked as the harness's.
            None if awaits_task && !words.is_empty() && !line.is_compact_summary => Speaker::User,
            None => speaker(speech, &words, &blocks),
        };
        if speaker == Speaker::CustomCommand {
            blocks = custom_command(&words, blocks);
        }

        let mut key = line.key();
        let origin = match (speaker, run.key) {
            (Speaker::Event(name), _) => {
                let event = session.event(name).key(key).at(line.timestamp);
                line.keep_message(event.content(blocks).native(speech.members));
                return false;
            }
            (Speaker::Harness, _) => Origin::Harness,
            (_, None) => Origin::Person,
            _ if speech.is_note && !awaits_task => Origin::Person,
            (_, Some(thread_key)) => {
                if awaits_task {
                    run.task = Some(Key::new(blocks.iter().find_map(Block::as_text).unwrap_or(&words)));
                    key = Some(task_key(thread_key));
                }
                Origin::Agent
            }
        };
        let prompt = session.prompt(origin).key(key).at(line.timestamp).mid_turn(speech.is_mid_turn);
        line.keep_message(prompt.content(blocks).native(speech.members));
        let opens_turn = origin != Origin::Harness && !speech.is_mid_turn;
        run.heard.prompts += u64::from(opens_turn);
        opens_turn
    }
}

/// The key of a sub-agent's task, of which a fork may hold only the call that set it.
pub(super) fn task_key(thread: Key) -> Key {
    thread.with("task")
}

fn speaker(speech: &Speech<'_>, words: &Text, blocks: &[Block]) -> Speaker {
    let is_relayed = speech.members.read::<Sender>("origin").is_some_and(|sender| sender.kind != "human");
    let is_only_context = blocks.iter().all(|block| matches!(block, Block::Context(_)));
    // Some tools put their images and documents beside their results.
    let is_marked = speech.is_marked || (speech.is_note && words.is_empty());
    match claude_wording::speaker(words) {
        Speaker::Event(name) if name == Event::INTERRUPT || !(is_marked || speech.is_note) => {
            Speaker::Event(name)
        }
        Speaker::Event(_) => Speaker::Harness,
        _ if is_marked || is_relayed || is_only_context => Speaker::Harness,
        speaker => speaker,
    }
}

/// The content without results, and with the wrappers in it told from the words.
pub(super) fn blocks(content: Option<&Content>) -> Vec<Block> {
    let split = |text: &Text| claude_wording::split_context(Block::text(text.clone()));
    match content {
        Some(TextOr::Text(text)) => split(text),
        Some(TextOr::Other(parts)) => parts
            .iter()
            .filter(|part| part.kind != "tool_result")
            .flat_map(|part| part.text.as_ref().map_or_else(|| vec![anthropic::block(part)], split))
            .collect(),
        None => Vec::new(),
    }
}

/// The task of an agent that inherits the context, after the rules that the harness gives it.
fn directive(words: &Text) -> Option<[Block; 2]> {
    const LABEL: &str = "Your directive: ";
    let words = words.starts_with("<fork-boilerplate>").then(|| words.decoded())?;
    let rules = words.as_str().find("</fork-boilerplate>")?;
    let start = rules + words.slice(rules..).as_str().find(LABEL)? + LABEL.len();
    Some([Block::context(words.slice(..start)), Block::text(words.slice(start..))])
}

/// Puts what the person typed in place of the harness's account of it.
fn custom_command(words: &Text, mut blocks: Vec<Block>) -> Vec<Block> {
    let words = words.as_str();
    let place = blocks.iter().position(|block| block.as_text().is_some());
    if let Some((place, name)) = place.zip(tagged::inside(&words, "command-name")) {
        let arguments = tagged::inside(&words, "command-args").unwrap_or_default();
        blocks[place] = Block::text(format!("{name} {arguments}").trim_end());
    }
    blocks
}
