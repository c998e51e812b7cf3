//! `response_item`s: the conversation as the model sees it.

use serde::Deserialize;
use sessum_core::SessionBuilder;
use sessum_core::json::RawJson;
use sessum_core::model::{Block, Event, Origin, Purpose};

use super::calls::Place;
use super::line::Item;
use super::message;
use super::thread::ThreadReader;

/// The types of item that have no place in the model.
const KEPT_ITEMS: &[&str] = &[
    "additional_tools",
    "ghost_snapshot",
    "compaction",
    "compaction_summary",
    "context_compaction",
    "compaction_trigger",
    "configuration_update",
];

#[derive(Deserialize)]
struct Metadata {
    #[serde(default)]
    compaction_output: bool,
}

#[derive(Deserialize)]
struct Action {
    #[serde(rename = "type")]
    kind: String,
}

/// Whether `item` comes of the model's work, and is not a message to it.
pub(super) fn is_reply(item: &Item) -> bool {
    item.role.as_deref().is_none_or(|role| role == "assistant")
}

/// The same item also opens a page or looks through one, which is not a search.
fn is_web_search(item: &Item) -> bool {
    let action = item.action.as_ref().and_then(RawJson::parse::<Action>);
    item.kind == "web_search_call" && action.is_some_and(|action| action.kind == "search")
}

impl ThreadReader<'_> {
    pub(super) fn place(&self) -> Place {
        Place {
            turn: self.turn.key,
            time: self.now,
            in_copy: self.in_copy || self.turn.is_import,
            is_import: self.turn.is_import,
            is_before_fork: self.turn.is_before_fork,
        }
    }

    /// `metadata` is the line's, and `raw` the whole line.
    pub(super) fn read_item(
        &mut self,
        mut item: Item,
        metadata: Option<&RawJson>,
        raw: &RawJson,
        session: &mut SessionBuilder<'_>,
    ) {
        if let Some(metadata) = metadata {
            item.rest.push("metadata", metadata.clone());
        }
        let is_reply = is_reply(&item);
        let follows_review = is_reply && std::mem::take(&mut self.awaits_verdict);
        if is_reply {
            self.prompts.note_reply();
            self.turn.has_reply = true;
        }
        match (item.kind.as_str(), item.role.as_deref()) {
            // Codex words the reviewer's findings as a reply. No call wrote that.
            ("message", Some("assistant")) if follows_review => {
                let key = self.turn.key.with(message::words_key(message::texts(item.content.as_ref())));
                let blocks = message::blocks(item.content.as_ref());
                session.event(Event::NOTICE).key(key).at(self.now).content(blocks).native(&item.rest);
            }
            ("message", Some("assistant")) => {
                let is_summary = item.rest.read("metadata").is_some_and(|it: Metadata| it.compaction_output);
                let call = self.calls.item(self.place(), session);
                let call =
                    session.edit(call).content(message::blocks(item.content.as_ref())).native(&item.rest);
                if is_summary {
                    call.purpose(Purpose::Compaction);
                }
            }
            ("message", Some("user")) => self.read_user_message(&item, session),
            ("message", _) => {
                self.calls.end_reply();
                let blocks = message::blocks(item.content.as_ref());
                let prompt = session.prompt(Origin::Harness).at(self.now).content(blocks).handle();
                self.name_prompt(prompt, &item, session);
            }
            ("agent_message", _) => self.read_agent_message(&item, session),
            ("reasoning", _) => {
                let mut signature = item.encrypted_content;
                let texts =
                    message::texts(item.summary.as_ref()).chain(message::texts(item.content.as_ref()));
                let call = self.calls.item(self.place(), session);
                session
                    .edit(call)
                    .content(texts.map(|text| Block::thinking(text.clone(), signature.take())))
                    .block(Block::thinking("", signature))
                    .native(&item.rest);
            }
            (kind, _) if kind.ends_with("_call") => {
                let call = self.calls.item(self.place(), session);
                if is_web_search(&item) {
                    self.calls.count_web_search(session);
                }
                let early_notes = self.prompts.take_early_notes(&item);
                self.tools.read_call(item, call, self.place(), session);
                self.report_notes(early_notes, session);
            }
            (kind, _) if kind.ends_with("_output") => {
                self.calls.note_result();
                self.tools.read_result(&item, self.now, session);
                self.read_notes(&item, session);
            }
            (kind, _) if KEPT_ITEMS.contains(&kind) => session.keep_record(raw),
            (kind, _) => session.unknown_record(&format!("response_item/{kind}"), raw),
        }
    }

    fn read_agent_message(&mut self, item: &Item, session: &mut SessionBuilder<'_>) {
        self.calls.end_reply();
        let mid_turn = std::mem::replace(&mut self.turn.has_prompt, true) && self.turn.is_running;
        let blocks = message::blocks(item.content.as_ref());
        let prompt = session.prompt(Origin::Agent).at(self.now).mid_turn(mid_turn).content(blocks).handle();
        self.name_prompt(prompt, item, session);
    }
}
