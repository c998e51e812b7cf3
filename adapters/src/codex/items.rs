//! `response_item`s: the conversation as the model sees it.

use serde::Deserialize;
use sessum_core::json::RawJson;
use sessum_core::model::{Block, Origin, Purpose};
use sessum_core::{Key, SessionBuilder};

use super::calls::Place;
use super::line::Item;
use super::message;
use super::rollout::is_unique;
use super::thread::{ThreadReader, UserMessage};
use crate::shared::members::member;
use crate::shared::tagged;

/// The types of item that have no place in the model.
const KEPT_ITEMS: &[&str] = &[
    "additional_tools",
    "ghost_snapshot",
    "compaction",
    "compaction_summary",
    "context_compaction",
    "compaction_trigger",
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
            in_copy: self.in_copy,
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
        item.rest.extend(metadata.map(|metadata| ("metadata", metadata.clone())));
        match (item.kind.as_str(), item.role.as_deref()) {
            ("message", Some("assistant")) => {
                let is_summary =
                    member(&item.rest, "metadata").is_some_and(|it: Metadata| it.compaction_output);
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
                let key = self.prompt_key(&item);
                session.prompt(Origin::Harness).key(key).at(self.now).content(blocks).native(&item.rest);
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
                self.tools.read_call(item, call, self.place(), session);
            }
            (kind, _) if kind.ends_with("_output") => {
                self.calls.note_result();
                self.tools.read_result(&item, self.now, session);
            }
            (kind, _) if KEPT_ITEMS.contains(&kind) => session.keep_record(raw),
            (kind, _) => session.unknown_record(&format!("response_item/{kind}"), raw),
        }
    }

    /// It is reported as typed, and corrected by the next line, so that its images need not wait.
    fn read_user_message(&mut self, item: &Item, session: &mut SessionBuilder<'_>) {
        let (author, blocks) = message::user_message(item);
        if self.run.is_none() && session.header().cwd.is_none() {
            let context =
                message::texts(item.content.as_ref()).find(|it| it.starts_with("<environment_context>"));
            session.header().cwd =
                context.and_then(|it| tagged::inside(&it.as_str(), "cwd").map(str::to_owned));
        }
        let origin =
            if self.rollout.subagent.is_some() && !self.in_copy { Origin::Agent } else { Origin::Person };
        let before = session.mark();
        let span = session
            .prompt(origin)
            .key(self.prompt_key(item))
            .at(self.now)
            .mid_turn(self.turn.is_running && self.turn.has_prompt)
            .content(blocks)
            .native(&item.rest)
            .handle();
        let words = message::words_key(message::texts(item.content.as_ref()));
        self.undecided = Some(UserMessage { span, before, words, author });
    }

    fn read_agent_message(&mut self, item: &Item, session: &mut SessionBuilder<'_>) {
        self.calls.end_reply();
        let mid_turn = std::mem::replace(&mut self.turn.has_prompt, true) && self.turn.is_running;
        session
            .prompt(Origin::Agent)
            .key(self.prompt_key(item))
            .at(self.now)
            .mid_turn(mid_turn)
            .content(message::blocks(item.content.as_ref()))
            .native(&item.rest);
    }

    fn prompt_key(&self, item: &Item) -> Key {
        match member::<String>(&item.rest, "id").filter(|id| is_unique(id)) {
            Some(id) => Key::new(id),
            None => self.turn.key.with(message::words_key(message::texts(item.content.as_ref()))),
        }
    }
}
