//! Prompts. What was typed is written twice, as a `user` message and as a user event, and only the event tells it
//! from what Codex says in that role. The message usually comes first, and either can be missing.

use sessum_core::builder::{Mark, SpanRef};
use sessum_core::json::{Members, TextOr};
use sessum_core::model::{Block, Media, Origin, Prompt, Purpose};
use sessum_core::{Key, SessionBuilder, Text};

use super::line::{Content, Event, Item, Payload};
use super::message;
use super::rollout::{is_random, is_unique};
use super::thread::ThreadReader;
use super::wording::{self, Author, Said};
use crate::shared::members::member;
use crate::shared::tagged;

#[derive(Default)]
pub(super) struct Prompts {
    /// The points before the typed prompts that have not been rolled back.
    pub(super) live: Vec<Mark>,
    typed: u64,
    /// The prompt of the line before, of which this line may tell more.
    open: Option<OpenPrompt>,
    /// The gist of a typed message whose event has not come.
    awaited: Option<Key>,
}

struct OpenPrompt {
    span: SpanRef<Prompt>,
    before: Mark,
    words: Key,
    gist: Key,
    author: Author,
    is_from_event: bool,
}

/// Whether `event` stands for something that was typed.
pub(super) fn is_user_event(event: &Event) -> bool {
    match &event.item {
        Some(item) => item.kind == "UserMessage",
        // Early versions have the event for their own messages too, and tell them by `kind`.
        None => {
            event.kind == "user_message" && member::<Text>(&event.rest, "kind").is_none_or(|it| it == "plain")
        }
    }
}

impl ThreadReader<'_> {
    /// Settles the prompt of the line before. Returns whether `next` only restated it.
    pub(super) fn close_prompt(&mut self, next: &Payload, session: &mut SessionBuilder<'_>) -> bool {
        let Some(open) = self.prompts.open.take() else { return false };
        let is_restated = match next {
            Payload::Item(item) if open.is_from_event => self.complete_prompt(&open, item, session),
            Payload::Event(event) if !open.is_from_event && is_user_event(event) => {
                let members = &event.item.as_deref().unwrap_or(event).rest;
                let is_tagged =
                    || wording::read(event_content(members).as_ref(), &[]).author == Author::Tagged;
                open.author != Author::Tagged || is_tagged()
            }
            _ => false,
        };
        let was_typed = match open.author {
            Author::Typed => true,
            Author::Untagged => is_restated || matches!(next, Payload::Bare),
            Author::Tagged => is_restated,
        };
        if was_typed {
            self.prompts.awaited = (!is_restated && !open.is_from_event).then_some(open.gist);
        }
        self.decide(&open, was_typed, session);
        is_restated
    }

    /// For the generations without events, and for a file that ends before the event.
    pub(super) fn close_prompt_by_tags(&mut self, session: &mut SessionBuilder<'_>) {
        self.close_prompt(&Payload::Bare, session);
    }

    /// It is reported as typed, and corrected by the next line, so that its images need not wait.
    pub(super) fn read_user_message(&mut self, item: &Item, session: &mut SessionBuilder<'_>) {
        let content = item.content.as_ref();
        if self.run.is_none() && session.header().cwd.is_none() {
            let context = message::texts(content).find(|it| it.starts_with("<environment_context>"));
            session.header().cwd =
                context.and_then(|it| tagged::inside(&it.as_str(), "cwd").map(str::to_owned));
        }
        let said = wording::read(content, &wording::kinds(item));
        let open = self.open_prompt(said, content, session);
        self.name_prompt(open.span, item, session);
        self.prompts.open = Some(open);
    }

    /// Reads a user event that does not follow its message. Returns whether it is a prompt.
    pub(super) fn read_user_event(&mut self, members: &Members, session: &mut SessionBuilder<'_>) -> bool {
        let content = event_content(members);
        let mut said = wording::read(content.as_ref(), &[]);
        let images: Vec<Text> = member(members, "images").unwrap_or_default();
        said.blocks.extend(images.iter().map(|url| Block::image(Media::from_url(url))));
        let is_blank = said.blocks.iter().all(|block| block.as_text().is_some_and(Text::is_empty));
        // During a review, the event is the reviewer's task.
        if self.prompts.awaited.take() == Some(said.gist())
            || is_blank
            || said.author == Author::Tagged
            || self.calls.in_review
        {
            return false;
        }
        let open = self.open_prompt(said, content.as_ref(), session);
        // A sub-agent's copy is thinned, so the original may have a message and another key.
        session
            .edit(open.span)
            .key(self.turn.key.with(open.words))
            .inherited(self.in_copy || self.turn.is_import);
        self.prompts.open = Some(OpenPrompt { author: Author::Typed, is_from_event: true, ..open });
        true
    }

    /// What a person typed beside their answers to the model's questions is in the result of the call that asked.
    pub(super) fn read_notes(&mut self, result: &Item, session: &mut SessionBuilder<'_>) {
        let notes = message::texts(result.output.as_ref()).next().map(wording::notes).unwrap_or_default();
        if !notes.is_empty() {
            let key = self.turn.key.with("notes").with(message::words_key(&notes));
            let blocks = notes.into_iter().map(Block::text);
            session.prompt(Origin::Person).key(key).at(self.now).mid_turn(true).content(blocks);
        }
    }

    /// Gives a prompt the key and the other members of its message.
    pub(super) fn name_prompt(&self, span: SpanRef<Prompt>, item: &Item, session: &mut SessionBuilder<'_>) {
        let by_words = || self.turn.key.with(message::words_key(message::texts(item.content.as_ref())));
        let prompt = session.edit(span).native(&item.rest);
        match member::<String>(&item.rest, "id").filter(|id| is_unique(id)) {
            Some(id) => prompt.key(Key::new(&id)).told_by((!is_random(&id)).then(by_words)),
            None => prompt.key(by_words()),
        };
    }

    fn open_prompt(
        &mut self,
        said: Said,
        content: Option<&Content>,
        session: &mut SessionBuilder<'_>,
    ) -> OpenPrompt {
        let asks_for_title =
            self.prompts.typed == 0 && self.may_ask_for_title && wording::asks_for_title(content);
        if said.author != Author::Tagged {
            self.calls.purpose = if asks_for_title { Purpose::Other } else { Purpose::Conversation };
        }
        let origin = if self.rollout.subagent.is_some() && !self.in_copy {
            Origin::Agent
        } else if asks_for_title || said.is_sent_by_app() {
            Origin::Harness
        } else {
            Origin::Person
        };
        let (before, gist) = (session.mark(), said.gist());
        let span = session
            .prompt(origin)
            .at(self.now)
            .mid_turn(self.turn.is_running && self.turn.has_prompt)
            .content(said.blocks)
            .handle();
        let words = message::words_key(message::texts(content));
        OpenPrompt { span, before, words, gist, author: said.author, is_from_event: false }
    }

    /// Returns whether `item` is the message of the event that `open` was made from.
    fn complete_prompt(&self, open: &OpenPrompt, item: &Item, session: &mut SessionBuilder<'_>) -> bool {
        if item.kind != "message" || item.role.as_deref() != Some("user") {
            return false;
        }
        let said = wording::read(item.content.as_ref(), &wording::kinds(item));
        if said.gist() != open.gist {
            return false;
        }
        session.edit(open.span).clear_content().content(said.blocks).inherited(self.turn.is_import);
        self.name_prompt(open.span, item, session);
        true
    }

    fn decide(&mut self, prompt: &OpenPrompt, was_typed: bool, session: &mut SessionBuilder<'_>) {
        if !was_typed {
            session.edit(prompt.span).by_harness();
            return self.calls.end_reply();
        }
        self.calls.end();
        // A review that was killed has no end.
        self.calls.in_review = false;
        self.awaits_verdict = false;
        self.prompts.live.push(prompt.before);
        self.prompts.typed += 1;
        self.turn.has_prompt = true;
        if !self.turn.has_id {
            self.turn.key = prompt.words.with(self.prompts.typed);
        }
    }
}

impl Prompts {
    /// The same words may be typed again once the model has answered.
    pub(super) fn note_reply(&mut self) {
        self.awaited = None;
    }
}

fn event_content(members: &Members) -> Option<Content> {
    member(members, "message").map(TextOr::Text).or_else(|| member(members, "content"))
}
