//! Who spoke in a `user` record: the person, an agent or the harness.

use std::path::Path;

use serde::Deserialize;
use sessum_core::json::{Members, Record, TextOr};
use sessum_core::model::{Block, Event, FindingCode, Origin};
use sessum_core::{Key, SessionBuilder, Text};

use super::line::{Line, Message};
use super::read::Reading;
use crate::shared::anthropic::{self, Content};
use crate::shared::members::member;
use crate::shared::tagged;

/// What editors and the harness put in front of the person's words.
const CONTEXT_TAGS: &[&str] = &["system-reminder", "ide_opened_file", "ide_selection"];

/// Who a text is from, by how it starts. In old files nothing else tells.
const OPENINGS: &[(&str, Speaker)] = &[
    ("<command-message>", Speaker::CustomCommand),
    ("<command-name>", Speaker::Event(Event::COMMAND)),
    ("<local-command-", Speaker::Event(Event::COMMAND)),
    ("<bash-input>", Speaker::Event(Event::COMMAND)),
    ("<bash-stdout>", Speaker::Event(Event::COMMAND)),
    ("<bash-stderr>", Speaker::Event(Event::COMMAND)),
    ("<user-memory-input>", Speaker::Event(Event::COMMAND)),
    ("[Request interrupted by user", Speaker::Event(Event::INTERRUPT)),
    ("<task-notification>", Speaker::Harness),
    ("<teammate-message", Speaker::Harness),
    ("<user-prompt-submit-hook>", Speaker::Harness),
];

#[derive(Clone, Copy, PartialEq)]
enum Speaker {
    /// The person, or in a sub-agent's thread the agent that started it.
    User,
    /// The same, through a command that expands to a prompt.
    CustomCommand,
    Harness,
    Event(&'static str),
}

#[derive(Deserialize)]
struct Sender {
    kind: Text,
}

/// Input to the model that is not a tool's result.
pub(super) struct Speech<'l> {
    pub(super) line: &'l Line,
    pub(super) content: Option<&'l Content>,
    /// The members that have no field, among which there may be an `origin`.
    pub(super) members: &'l Members,
    /// Whether a mark says that the harness wrote it.
    pub(super) is_marked: bool,
    pub(super) is_mid_turn: bool,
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
        if has_results && message.parts().iter().all(|part| part.kind == "tool_result") {
            return false;
        }
        if line.is_compact_summary && !std::mem::take(&mut self.threads[thread].awaits_summary) {
            // Where a boundary was written but is not here, the summary's parent names it.
            let boundary = line.parent().filter(|parent| !self.records.contains_key(parent));
            session.event(Event::COMPACTION).key(boundary.or(line.key())).at(line.timestamp);
            session.note(FindingCode::Inferred, "a compaction is known only by its summary");
        }
        let is_marked = has_results || line.is_meta || line.is_compact_summary || line.plan_content.is_some();
        let speech = Speech {
            line,
            content: message.content.as_ref(),
            members: &line.rest,
            is_marked,
            is_mid_turn: false,
        };
        self.read_speech(&speech, thread, session)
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
        if words.starts_with("<task-notification>") {
            self.tools.read_notification(&words.as_str(), thread, session);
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
        origin != Origin::Harness && !speech.is_mid_turn
    }
}

/// The key of a sub-agent's task, of which a fork may hold only the call that set it.
pub(super) fn task_key(thread: Key) -> Key {
    thread.with("task")
}

fn speaker(speech: &Speech<'_>, words: &Text, blocks: &[Block]) -> Speaker {
    let head = words.head(32);
    let by_words = OPENINGS.iter().find(|(start, _)| head.starts_with(start)).map(|&(_, speaker)| speaker);
    let is_relayed = member::<Sender>(speech.members, "origin").is_some_and(|sender| sender.kind != "human");
    let is_only_context = blocks.iter().all(|block| matches!(block, Block::Context(_)));
    match by_words {
        Some(Speaker::Event(name)) if name == Event::INTERRUPT || !speech.is_marked => Speaker::Event(name),
        _ if speech.is_marked || is_relayed || is_only_context => Speaker::Harness,
        Some(speaker) => speaker,
        None => Speaker::User,
    }
}

/// The content without results, and with the wrappers in it told from the words.
fn blocks(content: Option<&Content>) -> Vec<Block> {
    let split = |text: &Text| {
        let head = text.head(64);
        let tag = head.trim_start().strip_prefix('<').unwrap_or_default();
        if CONTEXT_TAGS.iter().any(|known| tag.starts_with(known)) {
            tagged::split_context(text, CONTEXT_TAGS)
        } else {
            vec![Block::text(text.clone())]
        }
    };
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
