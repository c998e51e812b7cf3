//! Prompts. What was typed is written twice, as a `user` message and as a user event, and only the event tells it
//! from what Codex says in that role. The message usually comes first, and either can be missing.

use std::collections::HashMap;

use sessum_core::builder::{Mark, SpanRef, tagged};
use sessum_core::json::{Members, TextOr};
use sessum_core::model::{Block, Media, Origin, Prompt, Purpose};
use sessum_core::{Key, SessionBuilder, Text};

use super::line::{Content, Event, Item, Payload};
use super::rollout::{is_random, is_unique};
use super::thread::ThreadReader;
use super::tools::QUESTION_TOOL;
use super::wording::{self, Author, Said};
use super::{items, message, reviews};
use crate::shared::members::member;

/// The types of event after which no line tells more of an earlier message.
const BOUNDS: &[&str] =
    &["task_started", "turn_started", "task_complete", "turn_complete", "turn_aborted", "thread_rolled_back"];

#[derive(Default)]
pub(super) struct Prompts {
    /// The points before the typed prompts that have not been rolled back.
    pub(super) live: Vec<Mark>,
    typed: u64,
    /// The prompt of the line before, of which this line may tell more.
    open: Option<OpenPrompt>,
    /// The gist of a typed message whose event has not come.
    awaited: Option<Key>,
    /// A message that does not show who wrote it, and whose event may still come.
    undecided: Option<OpenPrompt>,
    /// A prompt that was made from an event, and whose message may still come.
    announced: Option<OpenPrompt>,
    /// The notes in results that came before their calls, by the call's id.
    early_notes: HashMap<String, Vec<Text>>,
}

struct OpenPrompt {
    span: SpanRef<Prompt>,
    before: Mark,
    words: Key,
    gist: Key,
    author: Author,
    is_from_event: bool,
    openings: Vec<String>,
    /// Whether it is plain words in a turn that nothing else has set going.
    opens_turn: bool,
}

impl OpenPrompt {
    /// An event joins the texts of its message, and has none for an image alone.
    fn has_words_of(&self, event: &Said) -> bool {
        event.openings().first().is_none_or(|words| {
            self.openings.iter().any(|own| words.starts_with(own) || own.starts_with(words))
        })
    }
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
    /// Settles what `next` tells of the prompts before it. Returns whether it only restated one.
    pub(super) fn close_prompt(&mut self, next: &Payload, session: &mut SessionBuilder<'_>) -> bool {
        self.close_latest(next, session)
            || self.close_undecided(next, session)
            || self.close_announced(next, session)
    }

    fn close_latest(&mut self, next: &Payload, session: &mut SessionBuilder<'_>) -> bool {
        let Some(open) = self.prompts.open.take() else { return false };
        if open.is_from_event {
            self.accept(&open, session);
            (self.prompts.awaited, self.prompts.announced) = (None, Some(open));
            return false;
        }
        let is_restated = match open.author {
            Author::Typed => matches!(next, Payload::Event(event) if is_user_event(event)),
            Author::Untagged => said_by_event(next).is_some_and(|said| open.has_words_of(&said)),
            Author::Tagged => said_by_event(next).is_some_and(|said| said.author == Author::Tagged),
        };
        let is_bare = open.author == Author::Untagged && matches!(next, Payload::Bare);
        if is_restated || is_bare || open.author == Author::Typed {
            self.accept(&open, session);
            self.prompts.awaited = (!is_restated).then_some(open.gist);
            return is_restated;
        }
        self.calls.end_reply();
        let by_harness =
            if open.author == Author::Tagged { Some(open) } else { self.prompts.undecided.replace(open) };
        if let Some(prompt) = by_harness {
            session.edit(prompt.span).by_harness();
        }
        false
    }

    fn close_undecided(&mut self, next: &Payload, session: &mut SessionBuilder<'_>) -> bool {
        let is_over = || match next {
            Payload::Item(item) => items::is_reply(item),
            Payload::Event(event) => {
                let kind = event.item.as_deref().unwrap_or(event).kind.as_str();
                is_user_event(event) || BOUNDS.contains(&kind) || reviews::is_start(kind)
            }
            Payload::Compacted(_) | Payload::Bare => true,
            _ => false,
        };
        let Some(open) = self.prompts.undecided.take_if(|_| is_over()) else { return false };
        let event = said_by_event(next);
        let is_restated = event.as_ref().is_some_and(|said| said.gist() == open.gist);
        if is_restated || (open.opens_turn && event.is_none()) {
            self.accept(&open, session);
        } else {
            session.edit(open.span).by_harness();
        }
        is_restated
    }

    fn close_announced(&mut self, next: &Payload, session: &mut SessionBuilder<'_>) -> bool {
        let (Some(open), Payload::Item(item)) = (&self.prompts.announced, next) else { return false };
        let is_restated = self.complete_prompt(open, item, session);
        self.prompts.announced.take_if(|_| is_restated);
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
        let kinds = wording::kinds(item);
        let mut open = self.open_prompt(wording::read(content, &kinds), content, session);
        // Codex also starts turns itself, with tags that change from version to version.
        open.opens_turn = self.turn.is_running
            && !(self.turn.has_prompt || self.turn.has_reply || self.calls.in_review)
            && kinds.is_empty()
            && open.openings.first().is_some_and(|words| !words.starts_with('<'));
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
        let Some(id) = &result.call_id else { return };
        let notes = || message::texts(result.output.as_ref()).next().map(wording::notes).unwrap_or_default();
        match self.tools.is_question(id) {
            Some(true) => self.report_notes(notes(), session),
            Some(false) => {}
            None => {
                let mut notes = notes();
                notes.iter_mut().for_each(Text::detach);
                self.prompts.early_notes.extend((!notes.is_empty()).then(|| (id.clone(), notes)));
            }
        }
    }

    pub(super) fn report_notes(&self, notes: Vec<Text>, session: &mut SessionBuilder<'_>) {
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
        match item.rest.read::<String>("id").filter(|id| is_unique(id)) {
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
        let asks_for_title = self.prompts.typed == 0 && self.client.asks_for_title(content);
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
        let (before, gist, openings) = (session.mark(), said.gist(), said.openings());
        let span = session
            .prompt(origin)
            .at(self.now)
            .mid_turn(self.turn.is_running && self.turn.has_prompt)
            .content(said.blocks)
            .handle();
        let words = message::words_key(message::texts(content));
        OpenPrompt {
            span,
            before,
            words,
            gist,
            author: said.author,
            is_from_event: false,
            openings,
            opens_turn: false,
        }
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

    /// `prompt` was typed, and so an undecided message before it was not.
    fn accept(&mut self, prompt: &OpenPrompt, session: &mut SessionBuilder<'_>) {
        if let Some(earlier) = self.prompts.undecided.take() {
            session.edit(earlier.span).by_harness();
        }
        self.prompts.announced = None;
        self.calls.note_prompt();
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
        (self.awaited, self.announced) = (None, None);
    }

    /// The notes that answered `call` before it was written.
    pub(super) fn take_early_notes(&mut self, call: &Item) -> Vec<Text> {
        let notes = call.call_id.as_ref().and_then(|id| self.early_notes.remove(id));
        notes.filter(|_| call.name.as_deref() == Some(QUESTION_TOOL)).unwrap_or_default()
    }
}

/// What was typed, if `line` is a user event.
fn said_by_event(line: &Payload) -> Option<Said> {
    let Payload::Event(event) = line else { return None };
    let members = &event.item.as_deref().unwrap_or(event).rest;
    is_user_event(event).then(|| wording::read(event_content(members).as_ref(), &[]))
}

fn event_content(members: &Members) -> Option<Content> {
    member(members, "message").map(TextOr::Text).or_else(|| member(members, "content"))
}
