//! Reading one thread's log. It is not replayed as Gemini CLI does: what that removes was still billed.

use std::collections::HashSet;

use sessum_core::builder::{Mark, SpanRef};
use sessum_core::json::{Members, RawJson, Record, Records};
use sessum_core::model::{Agent, Block, Event, Llm, Origin, Timestamp};
use sessum_core::{Key, SessionBuilder};

use super::chat::Chat;
use super::content;
use super::context::{Context, Reported};
use super::file::{Conversation, Line, Message, Tokens};
use super::tools::{Delegation, TASK_BYTES, Tools};

/// How long writing a compaction's copies is taken to last.
const COPYING_MILLIS: i64 = 2000;

pub(super) struct ThreadReader<'c> {
    chat: &'c Chat,
    /// `None` for the main thread.
    run: Option<SpanRef<Agent>>,
    context: Context,
    tools: Tools,
    /// A `user` message, which is a compaction's summary if its acknowledgement follows.
    undecided: Option<Written>,
    /// A compaction whose copies of the messages that it kept are being passed over.
    compaction: Option<Compaction>,
    /// The `user` messages so far, by their [`content::words`].
    said: HashSet<Key>,
    /// How the first prompt begins.
    task: Option<String>,
}

/// A message, with its record.
struct Written {
    message: Message,
    raw: RawJson,
    number: u64,
}

struct Compaction {
    id: Key,
    span: SpanRef<Event>,
    time: Option<Timestamp>,
    before: Mark,
    kept_exchanges: usize,
}

impl<'c> ThreadReader<'c> {
    pub(super) fn new(chat: &'c Chat, run: Option<SpanRef<Agent>>, session: &SessionBuilder<'_>) -> Self {
        let (context, tools) = (Context::new(session.mark()), Tools::default());
        Self {
            chat,
            run,
            context,
            tools,
            undecided: None,
            compaction: None,
            said: HashSet::new(),
            task: None,
        }
    }

    pub(super) fn begin_file(&mut self, chat: &'c Chat) {
        self.chat = chat;
        self.context.begin_file();
    }

    /// Reports what waits for a further message.
    pub(super) fn flush(&mut self, session: &mut SessionBuilder<'_>) {
        self.decide(false, session);
        self.end_compaction(session);
    }

    /// How the thread's first prompt begins, and the calls by which it started sub-agents.
    pub(super) fn finish(self) -> (Option<String>, Vec<Delegation>) {
        (self.task, self.tools.into_delegations())
    }

    pub(super) fn read_line(&mut self, line: Record<Line>, session: &mut SessionBuilder<'_>) {
        let (raw, number, mut line) = (line.raw, line.number, line.value);
        if let Some(mut changes) = line.set.take() {
            match changes.messages.take() {
                Some(messages) => self.read_restated(messages, number, session),
                None if changes.summary.is_none() && changes.rest.is_empty() => session.count_repeats(1),
                None => {}
            }
            self.read_conversation(changes, session);
        } else if let Some(patch) = line.patch.take() {
            self.decide(false, session);
            match patch.remove_ids {
                Some(_) if self.compaction.is_some() => self.end_compaction(session),
                Some(ids) => ids.iter().for_each(|id| self.context.remove(Key::new(id), session)),
                None => session.count_repeats(1),
            }
        } else if let Some(id) = line.rewind_to.take() {
            self.flush(session);
            self.context.rewind(Key::new(id), session);
        } else {
            match line.into_message() {
                Ok(message) => self.read_message(Written { message, raw, number }, session),
                Err(rest) => match rest.get("sessionId").and_then(|_| raw.parse()) {
                    Some(header) => self.read_conversation(header, session),
                    None => session.unknown_record(&first_name(&rest), &raw),
                },
            }
        }
    }

    pub(super) fn read_conversation(&mut self, conversation: Conversation, session: &mut SessionBuilder<'_>) {
        let Conversation { last_updated, summary, messages, mut rest, .. } = conversation;
        if let Some(run) = self.run {
            rest.extend(summary.map(|result| ("summary", result.to_json())));
            session.edit(run).native(&rest);
        } else {
            rest.iter().for_each(|(name, value)| session.keep_member(&name.as_str(), value));
            let header = session.header();
            header.ended_at = header.ended_at.max(last_updated);
            header.title = summary.map(|title| title.to_string()).or(header.title.take());
        }
        for message in messages.into_iter().flatten() {
            self.read_message(
                Written { raw: message.raw, number: message.number, message: message.value },
                session,
            );
        }
    }

    /// `$set.messages` states the whole context anew. Only a directory listing or a compaction is news in it.
    fn read_restated(&mut self, messages: Records<Message>, number: u64, session: &mut SessionBuilder<'_>) {
        self.flush(session);
        let mut messages = messages.into_iter().peekable();
        while let Some(Record { value: message, raw, .. }) = messages.next() {
            let is_acknowledged = messages.peek().is_some_and(|next| content::is_acknowledgement(next));
            let is_summary = content::is_snapshot(&message) || (message.kind == "user" && is_acknowledged);
            if self.context.revisit(Key::new(&message.id)).is_some() {
                self.count_copy(&message, session);
            } else if is_summary || content::is_session_context(&message) {
                self.report(&Written { message, raw, number }, is_summary, session);
            } else {
                self.pass_copy(&message, session);
            }
        }
        self.end_compaction(session);
    }

    fn read_message(&mut self, written: Written, session: &mut SessionBuilder<'_>) {
        let message = &written.message;
        self.decide(content::is_acknowledgement(message), session);
        if !self.may_be_kept(message) {
            self.end_compaction(session);
        }
        if let Some(reported) = self.context.revisit(Key::new(&message.id)) {
            self.place(&written, session);
            self.restate(message, reported, session);
            session.set_copy_of(None);
        } else if self.compaction.is_some() || content::is_acknowledgement(message) {
            self.pass_copy(message, session);
        } else if message.kind == "user" {
            self.undecided = Some(written);
        } else {
            self.report(&written, false, session);
        }
    }

    /// The `$patch` that ends a compaction's copies can be lost, and a document has none. No copy has tokens,
    /// and the copy of a prompt is written with the summary or at least has the words of an earlier one.
    fn may_be_kept(&self, message: &Message) -> bool {
        let Some(compaction) = &self.compaction else { return false };
        let times = compaction.time.zip(message.timestamp);
        let is_later =
            times.is_some_and(|(summary, time)| time.as_millis() - summary.as_millis() > COPYING_MILLIS);
        message.tokens.is_none()
            && !(is_later
                && content::opens_exchange(message)
                && !self.said.contains(&content::words(message)))
    }

    fn decide(&mut self, is_acknowledged: bool, session: &mut SessionBuilder<'_>) {
        if let Some(written) = self.undecided.take() {
            self.report(&written, is_acknowledged || content::is_snapshot(&written.message), session);
        }
    }

    /// A later state of a message replaces the earlier, unless it is a copy that has lost the call's members.
    fn restate(&mut self, message: &Message, reported: Reported, session: &mut SessionBuilder<'_>) {
        session.count_repeats(1);
        match reported {
            Reported::Call(call) if message.is_call() => self.fill_call(call, message, session),
            Reported::Prompt(prompt)
                if content::opens_exchange(message) && !content::is_from_harness(message) =>
            {
                session.edit(prompt).clear_content().content(content::prompt(message));
            }
            _ => {}
        }
    }

    fn pass_copy(&mut self, message: &Message, session: &mut SessionBuilder<'_>) {
        self.context.add(Key::new(&message.id), Reported::Nothing);
        session.hold(original(message));
        self.count_copy(message, session);
    }

    fn count_copy(&mut self, message: &Message, session: &mut SessionBuilder<'_>) {
        session.count_repeats(1);
        if let Some(compaction) = &mut self.compaction {
            compaction.kept_exchanges += usize::from(content::opens_exchange(message));
        }
    }

    fn end_compaction(&mut self, session: &mut SessionBuilder<'_>) {
        if let Some(Compaction { id, span, before, kept_exchanges, .. }) = self.compaction.take() {
            session.edit(span).replaces(self.context.compact(id, kept_exchanges, before));
        }
    }

    /// Makes `written` the source of the next spans, and returns whether a fork copied it.
    fn place(&self, written: &Written, session: &mut SessionBuilder<'_>) -> bool {
        let (chat, message) = (self.chat, &written.message);
        let is_imported = message.timestamp.is_some() && message.timestamp < chat.started;
        session.set_source(&chat.path, written.number);
        session.set_copy_of(is_imported.then(|| original(message)));
        is_imported
    }

    fn report(&mut self, written: &Written, is_summary: bool, session: &mut SessionBuilder<'_>) {
        let (message, is_imported) = (&written.message, self.place(written, session));
        let (id, before, time) = (Key::new(&message.id), session.mark(), message.timestamp);
        // The directory listing has the same id in every session.
        let key = time.map_or(id, |time| id.with(time));
        let blocks = || content::blocks(message.content.as_ref());
        let mut event =
            |name| session.event(name).key(key).at(time).content(blocks()).native(&message.rest).handle();
        let reported = match message.kind.as_str() {
            "user" if is_summary => {
                let span = event(Event::COMPACTION);
                // In a fork, what follows is all that is left of the messages that were kept.
                self.compaction =
                    (!is_imported).then_some(Compaction { id, span, time, before, kept_exchanges: 0 });
                Reported::Event(span)
            }
            "info" if content::is_cancellation(message) => Reported::Event(event(Event::INTERRUPT)),
            "error" if content::is_api_error(message) => Reported::Event(event(Event::API_ERROR)),
            "info" | "warning" | "error" => Reported::Event(event(Event::NOTICE)),
            "user" if !content::opens_exchange(message) => {
                match is_imported
                    || content::responses(message.content.as_ref()).all(|it| self.tools.has_call(it))
                {
                    true => session.count_repeats(1),
                    false => session.keep_record(&written.raw),
                }
                let hints = content::hints(message);
                if hints.is_empty() {
                    Reported::Nothing
                } else {
                    Reported::Prompt(
                        session
                            .prompt(Origin::Person)
                            .key(key)
                            .at(time)
                            .mid_turn(true)
                            .content(hints)
                            .handle(),
                    )
                }
            }
            "user" if !content::is_from_harness(message) => {
                let origin = if self.chat.parent_id.is_some() { Origin::Agent } else { Origin::Person };
                let task =
                    || content::texts(message.content.as_ref()).map(|it| it.head(TASK_BYTES)).collect();
                self.task.get_or_insert_with(task);
                let prompt = session.prompt(origin).key(key).at(time).content(content::prompt(message));
                Reported::Prompt(prompt.native(&message.rest).handle())
            }
            "gemini" if message.is_call() || is_imported => {
                // Without a model it is a copy, even when the original is gone.
                let call = session.llm().key(key).ended_at(time).inherited(!message.is_call()).handle();
                self.fill_call(call, message, session);
                Reported::Call(call)
            }
            "user" | "gemini" => {
                if let Some(command) = content::shell_command(message) {
                    session.event(Event::COMMAND).key(key).at(time).block(Block::text(command));
                }
                let prompt = session.prompt(Origin::Harness).key(key).at(time).content(blocks());
                Reported::Prompt(prompt.native(&message.rest).handle())
            }
            other => {
                session.unknown_record(other, &written.raw);
                Reported::Nothing
            }
        };
        session.hold(original(message));
        session.set_copy_of(None);
        self.context.add(id, reported);
        if content::is_session_context(message) {
            self.context.start_at(session.mark());
        } else if content::opens_exchange(message) && !is_summary {
            self.context.add_opener(id, before);
            self.said.insert(content::words(message));
        }
    }

    fn fill_call(&mut self, call: SpanRef<Llm>, message: &Message, session: &mut SessionBuilder<'_>) {
        session
            .edit(call)
            .model(message.model.as_deref())
            .usage(message.tokens.as_ref().map(Tokens::usage))
            .clear_content()
            .content(message.thoughts.iter().flatten().map(content::thought))
            .content(content::blocks(message.content.as_ref()))
            .native(&message.rest);
        if let Some(tokens) = &message.tokens
            && session.note_unknown_usage(Some(tokens.usage()), &tokens.rest)
        {
            session.edit(call).member("tokens", &tokens.rest.clone().into());
        }
        for (id, remark) in self.tools.read(message, call, session) {
            self.context.add(id, Reported::Prompt(remark));
        }
    }
}

/// What a fork's copy of a message knows it by. A resume can give it another time, and a compaction's copy
/// is no span here, so the spans' keys do not do.
fn original(message: &Message) -> Key {
    Key::new("gemini-message").with(&message.id)
}

fn first_name(members: &Members) -> String {
    members.iter().next().map(|(name, _)| name.head(64).into_owned()).unwrap_or_default()
}
