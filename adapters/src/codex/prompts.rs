//! Prompts. What was typed is written twice, as a `user` message and as a user event, and only the event tells it
//! from what Codex says in that role. The message usually comes first, and either can be missing.

use sessum_core::builder::{Mark, SpanMut, SpanRef, tagged};
use sessum_core::dialect::responses::{Content, blocks, texts};
use sessum_core::json::{Members, TextOr};
use sessum_core::model::{Block, Media, Origin, Prompt, Purpose};
use sessum_core::{Key, SessionBuilder, Text};

use super::ids::{is_random, is_unique, words_key};
use super::items::is_reply;
use super::line::{Item, Payload};
use super::thread::ThreadReader;
use super::wording::{self, Author, Client, UserInput};

/// The types of event after which no line tells more of an earlier message.
const TURN_BOUNDS: &[&str] =
    &["task_started", "turn_started", "task_complete", "turn_complete", "turn_aborted", "thread_rolled_back"];

#[derive(Default)]
pub(super) struct Prompts {
    pub(super) client: Client,
    /// The points before the typed prompts that have not been rolled back.
    live: Vec<Mark>,
    typed: u64,
    /// The prompt of the line before, of which this line may tell more.
    latest: Option<OpenPrompt>,
    /// A message that does not show who wrote it, and whose event may still come.
    undecided: Option<OpenPrompt>,
    /// The start of a typed message whose event has not come.
    awaits_event: Option<Key>,
    /// A prompt that was made from an event, and whose message may still come.
    awaits_message: Option<OpenPrompt>,
}

/// A prompt that has been reported, and that a later line may correct.
struct OpenPrompt {
    span: SpanRef<Prompt>,
    before: Mark,
    words: Key,
    /// As [`UserInput::start`].
    start: Key,
    openings: Vec<String>,
    author: Author,
    is_from_event: bool,
    /// Whether it is plain words in a turn that nothing else has set going.
    opens_turn: bool,
}

impl OpenPrompt {
    /// An event joins the texts of its message, and has none for an image alone.
    fn has_words_of(&self, event: &UserInput) -> bool {
        let Some(words) = event.openings().next() else { return true };
        self.openings.iter().any(|own| words.starts_with(own) || own.starts_with(&words))
    }
}

impl Prompts {
    /// The same words may be typed again once the model has answered.
    pub(super) fn note_reply(&mut self) {
        self.awaits_event = None;
        self.awaits_message = None;
    }

    pub(super) fn roll_back(&mut self, turns: usize, session: &mut SessionBuilder<'_>) {
        if let Some(first) = self.live.drain(self.live.len().saturating_sub(turns)..).next() {
            session.abandon_since(first);
        }
    }
}

impl ThreadReader<'_> {
    /// It is reported as typed, and corrected by the next line, so that its images need not wait.
    pub(super) fn read_user_message(&mut self, item: &Item, session: &mut SessionBuilder<'_>) {
        let content = item.content.as_ref();
        if session.thread().is_none()
            && session.header().cwd.is_none()
            && let Some(context) = texts(content).find(|it| it.starts_with("<environment_context>"))
        {
            session.header().cwd = tagged::inside(&context.as_str(), "cwd").map(str::to_owned);
        }
        let kinds = wording::part_kinds(item);
        let mut open = self.open_prompt(UserInput::read(content, &kinds), content, session);
        // Codex also starts turns itself, with tags that change from version to version.
        open.opens_turn = self.turn.is_running
            && !(self.turn.has_prompt || self.turn.has_reply || self.calls.in_review)
            && kinds.is_empty()
            && open.openings.first().is_some_and(|words| !words.starts_with('<'));
        self.name_prompt(session.edit(open.span), item);
        self.prompts.latest = Some(open);
    }

    /// Reads a user event that does not follow its message. Returns whether it is a prompt.
    pub(super) fn read_user_event(&mut self, event: &Members, session: &mut SessionBuilder<'_>) -> bool {
        let content = event_content(event);
        let mut input = UserInput::read(content.as_ref(), &[]);
        let images: Vec<Text> = event.parse("images").unwrap_or_default();
        input.blocks.extend(images.iter().map(|url| Block::image(Media::from_url(url))));
        let is_repeat = self.prompts.awaits_event.take() == Some(input.start());
        let is_blank = input.blocks.iter().all(|block| block.as_text().is_some_and(Text::is_empty));
        // During a review, the event is the reviewer's task.
        if is_repeat || is_blank || input.author == Author::Tagged || self.calls.in_review {
            return false;
        }
        let open = self.open_prompt(input, content.as_ref(), session);
        // The original of a thinned copy may have a message, and so another key.
        session.edit(open.span).key(self.turn_key.with(open.words)).inherited(self.turn.is_thinned_copy());
        self.prompts.latest = Some(OpenPrompt { is_from_event: true, ..open });
        true
    }

    /// Gives a prompt the key and the other members of its message.
    pub(super) fn name_prompt(&self, prompt: SpanMut<'_, '_, Prompt>, item: &Item) {
        let by_words = || self.turn_key.with(words_key(texts(item.content.as_ref())));
        let prompt = prompt.native(&item.rest);
        match item.rest.read::<String>("id") {
            Some(id) if is_random(&id) => prompt.key(Key::new(id)),
            Some(id) if is_unique(&id) => prompt.key(Key::new(id)).told_by(by_words()),
            _ => prompt.key(by_words()),
        };
    }

    /// Settles what `next` tells of the prompts before it, and returns whether it only restated one. With
    /// [`Payload::Bare`] no event can follow, so their tags decide.
    pub(super) fn settle_prompts(&mut self, next: &Payload, session: &mut SessionBuilder<'_>) -> bool {
        self.settle_latest(next, session)
            || self.settle_undecided(next, session)
            || self.add_message(next, session)
    }

    fn settle_latest(&mut self, next: &Payload, session: &mut SessionBuilder<'_>) -> bool {
        let Some(open) = self.prompts.latest.take() else { return false };
        if open.is_from_event {
            self.accept(&open, session);
            self.prompts.awaits_event = None;
            self.prompts.awaits_message = Some(open);
            return false;
        }
        let is_restated = match open.author {
            Author::Typed => matches!(next, Payload::Event(event) if event.is_typed()),
            Author::Untagged => typed_input(next).is_some_and(|input| open.has_words_of(&input)),
            Author::Tagged => typed_input(next).is_some_and(|input| input.author == Author::Tagged),
        };
        let is_bare = open.author == Author::Untagged && matches!(next, Payload::Bare);
        if is_restated || is_bare || open.author == Author::Typed {
            self.accept(&open, session);
            self.prompts.awaits_event = if is_restated { None } else { Some(open.start) };
            return is_restated;
        }
        self.calls.end_reply();
        if open.author == Author::Tagged {
            session.edit(open.span).by_harness();
        } else if let Some(earlier) = self.prompts.undecided.replace(open) {
            session.edit(earlier.span).by_harness();
        }
        false
    }

    fn settle_undecided(&mut self, next: &Payload, session: &mut SessionBuilder<'_>) -> bool {
        let Some(open) = self.prompts.undecided.take_if(|_| ends_wait_for_event(next)) else { return false };
        let event = typed_input(next);
        let is_restated = event.as_ref().is_some_and(|input| input.start() == open.start);
        if is_restated || (open.opens_turn && event.is_none()) {
            self.accept(&open, session);
        } else {
            session.edit(open.span).by_harness();
        }
        is_restated
    }

    /// Returns whether `next` is the message of the event that a prompt was made from.
    fn add_message(&mut self, next: &Payload, session: &mut SessionBuilder<'_>) -> bool {
        let (Some(open), Payload::Item(item)) = (&self.prompts.awaits_message, next) else { return false };
        if item.kind != "message" || item.role.as_deref() != Some("user") {
            return false;
        }
        let input = UserInput::read(item.content.as_ref(), &wording::part_kinds(item));
        if input.start() != open.start {
            return false;
        }
        let prompt = session.edit(open.span).clear_content().content(input.blocks);
        self.name_prompt(prompt.inherited(self.turn.is_import), item);
        self.prompts.awaits_message = None;
        true
    }

    fn open_prompt(
        &mut self,
        input: UserInput,
        content: Option<&Content>,
        session: &mut SessionBuilder<'_>,
    ) -> OpenPrompt {
        let is_written = session.is_written();
        let input = if is_written {
            UserInput { author: Author::Typed, blocks: blocks(content).collect() }
        } else {
            input
        };
        let asks_for_title =
            !is_written && self.prompts.typed == 0 && self.prompts.client.asks_for_title(content);
        if input.author != Author::Tagged {
            self.calls.purpose = if asks_for_title { Purpose::Other } else { Purpose::Conversation };
        }
        let origin = if self.rollout.traits.is_subagent && !self.turn.is_from_parent {
            Origin::Agent
        } else if asks_for_title || (!is_written && input.is_sent_by_app()) {
            Origin::Harness
        } else {
            Origin::Person
        };
        let (before, start, openings) = (session.mark(), input.start(), input.openings().collect());
        let mid_turn = self.turn.is_running && self.turn.has_prompt;
        let span = session.prompt(origin).at(self.now).mid_turn(mid_turn).content(input.blocks).handle();
        let (words, author) = (words_key(texts(content)), input.author);
        OpenPrompt { span, before, words, start, openings, author, is_from_event: false, opens_turn: false }
    }

    /// `prompt` was typed, and so an undecided message before it was not.
    fn accept(&mut self, prompt: &OpenPrompt, session: &mut SessionBuilder<'_>) {
        if let Some(earlier) = self.prompts.undecided.take() {
            session.edit(earlier.span).by_harness();
        }
        self.prompts.awaits_message = None;
        self.prompts.live.push(prompt.before);
        self.prompts.typed += 1;
        self.calls.end_with_review();
        self.turn.awaits_verdict = false;
        self.turn.has_prompt = true;
        if !self.turn.has_id {
            self.turn_key = prompt.words.with(self.prompts.typed);
        }
    }
}

fn ends_wait_for_event(line: &Payload) -> bool {
    match line {
        Payload::Item(item) => is_reply(item),
        Payload::Event(event) => {
            let subject = event.subject();
            event.is_typed() || subject.starts_review() || TURN_BOUNDS.contains(&subject.kind.as_str())
        }
        Payload::Compacted(_) | Payload::Bare => true,
        _ => false,
    }
}

/// What was typed, if `line` is a user event.
fn typed_input(line: &Payload) -> Option<UserInput> {
    let Payload::Event(event) = line else { return None };
    event.is_typed().then(|| UserInput::read(event_content(&event.subject().rest).as_ref(), &[]))
}

fn event_content(event: &Members) -> Option<Content> {
    event.parse("message").map(TextOr::Text).or_else(|| event.parse("content"))
}
