//! What is typed while the agent works waits in a queue. `dequeue` sends it as a turn of its own, with a `user`
//! record. `remove` passes it into the running turn, for which later versions write a `queued_command`. Older ones
//! write nothing more, so the queue has to be followed to know the words.

use std::collections::VecDeque;
use std::path::Path;

use rustc_hash::{FxHashMap, FxHashSet};
use sessum_core::dialect::anthropic::Content;
use sessum_core::files::Files;
use sessum_core::json::{RawJson, Record};
use sessum_core::model::{FindingCode, Origin, Timestamp};
use sessum_core::{Key, Name, SessionBuilder, Text};

use super::line::{Line, first_text, is_before};
use super::prompts::blocks;
use super::read::Reading;
use super::threads::MAIN;
use crate::shared::claude_wording::{self, Speaker};

/// Some versions never say that a notification left the queue, so the oldest are given up.
const MOST_WAITING: usize = 64;

/// Releases before this one are known to write no `queued_command`.
const MAY_WRITE_ATTACHMENTS: [u64; 3] = [2, 1, 63];

#[derive(Default)]
pub(super) struct Queue {
    waiting: VecDeque<Item>,
    /// Those that were passed into the turn, and that no other record has shown yet.
    passed: VecDeque<Item>,
    /// What was dequeued since the last prompt.
    sent: Vec<Key>,
    /// The `enqueue` records of what the model is not known to have got, with their numbers.
    unsent: Vec<(u64, RawJson)>,
    /// What [`find_dequeued`] gives, once a `remove` has left a choice.
    dequeued: Option<FxHashSet<u64>>,
}

struct Item {
    /// Of its first text; of an empty one if the record has none, as for a prompt with an image.
    words: Key,
    sort: Sort,
    content: Option<RawJson>,
    typed_at: Option<Timestamp>,
    passed_at: Option<Timestamp>,
    /// Whether a `queued_command` has it.
    is_written: bool,
    /// The versions that give a reason for a `remove` write a `queued_command` for all that reaches the model.
    needs_record: bool,
    number: u64,
    raw: RawJson,
}

/// In the order in which a `remove` that names nothing is taken to mean them. Not every version passes the last two on.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Sort {
    Words,
    Notice,
    /// Whatever begins with a slash, since the harness holds back a path too.
    Command,
}

impl Item {
    fn new(line: &Record<Line>, words: &Text) -> Self {
        let is_task = words.starts_with("{\"task_id\":");
        let sort = match claude_wording::speaker(words) {
            Speaker::User if words.starts_with("/") => Sort::Command,
            Speaker::User if !is_task => Sort::Words,
            _ => Sort::Notice,
        };
        let mut raw = line.raw.clone();
        raw.detach();
        let mut content = line.rest.get("content").cloned();
        content.iter_mut().for_each(RawJson::detach);
        let (typed_at, number) = (line.timestamp, line.number);
        Self {
            words: Key::new(words),
            sort,
            content,
            typed_at,
            passed_at: None,
            is_written: false,
            needs_record: false,
            number,
            raw,
        }
    }
}

impl Reading {
    pub(super) fn read_queue_operation(
        &mut self,
        line: &Record<Line>,
        path: &Path,
        session: &mut SessionBuilder<'_>,
    ) {
        let content: Option<Content> = line.rest.read("content");
        let words = first_text(content.as_ref());
        let queue = &mut self.queue;
        let named = words.and_then(|words| place_of(&queue.waiting, Key::new(words)));
        match line.rest.read::<String>("operation").unwrap_or_default().as_str() {
            "enqueue" => {
                let words = words.cloned().unwrap_or_default();
                if claude_wording::is_notification(&words) {
                    self.background.read_notification(&words, MAIN, &self.tools);
                }
                if queue.waiting.len() == MOST_WAITING {
                    queue.give_up(0);
                }
                return queue.waiting.push_back(Item::new(line, &words));
            }
            "dequeue" => {
                let item = queue.waiting.pop_front();
                session.count_repeats(usize::from(item.is_some()));
                queue.sent.push(item.map_or(Key::new(""), |item| item.words));
            }
            "remove" => {
                let place = if words.is_some() { named } else { queue.likeliest(session.files(), path) };
                queue.pass(place, line, session);
            }
            // The person took back all that they had typed, to edit it.
            "popAll" => {
                for place in (0..queue.waiting.len()).rev() {
                    if named == Some(place) || queue.waiting[place].sort != Sort::Notice {
                        queue.give_up(place);
                    }
                }
            }
            other => return session.unknown_record(&format!("queue-operation/{other}"), &line.raw),
        }
        session.count_repeats(1);
    }
}

impl Queue {
    /// Takes note of a `user` record of the main thread that has no result.
    pub(super) fn see_message(
        &mut self,
        words: Option<&Text>,
        opens_turn: bool,
        session: &mut SessionBuilder<'_>,
    ) {
        if self.waiting.is_empty() && self.passed.is_empty() && self.sent.is_empty() {
            return;
        }
        let words = Key::new(words.cloned().unwrap_or_default());
        if !self.sent.contains(&words) {
            let shown = match (place_of(&self.passed, words), place_of(&self.waiting, words)) {
                (Some(place), _) => self.passed.remove(place),
                (None, Some(place)) => self.waiting.remove(place),
                (None, None) => None,
            };
            session.count_repeats(usize::from(shown.is_some()));
            // A prompt is sent directly only if nothing waits. Closing the program empties the queue without a record.
            if opens_turn && shown.is_none() && self.sent.is_empty() {
                self.unsent.extend(self.waiting.drain(..).map(|item| (item.number, item.raw)));
            }
        }
        if opens_turn || self.sent.len() > MOST_WAITING {
            self.sent.clear();
        }
    }

    /// Takes note of a `queued_command`, which may come before its `remove` or after.
    pub(super) fn see_attachment(&mut self, words: Option<&Text>, session: &mut SessionBuilder<'_>) {
        let words = Key::new(words.cloned().unwrap_or_default());
        let passed = place_of(&self.passed, words);
        let waiting = self.waiting.iter_mut().find(|item| item.words == words && !item.is_written);
        match (passed, waiting) {
            (None, Some(item)) => item.is_written = true,
            _ => session.count_repeats(usize::from(self.passed.remove(passed.unwrap_or(0)).is_some())),
        }
    }

    /// Comes before each record of the main thread. Once the conversation has gone on, no other record will show what
    /// was passed into it.
    pub(super) fn advance(&mut self, line: &Record<Line>, path: &Path, session: &mut SessionBuilder<'_>) {
        if self.passed.is_empty() || line.kind != "assistant" {
            return;
        }
        while self.passed.front().is_some_and(|it| line.timestamp.is_none() || it.passed_at <= line.timestamp)
        {
            self.report_next(path, session);
        }
        session.set_source(path, line.number);
    }

    /// `version` is the session's last. A file that is still being written may yet get its `queued_command`.
    pub(super) fn finish(mut self, version: Option<&Name>, path: &Path, session: &mut SessionBuilder<'_>) {
        while is_before(version, MAY_WRITE_ATTACHMENTS) && !self.passed.is_empty() {
            self.report_next(path, session);
        }
        self.unsent.extend(self.waiting.into_iter().chain(self.passed).map(|item| (item.number, item.raw)));
        self.unsent.sort_by_key(|&(number, _)| number);
        for (number, record) in self.unsent {
            session.set_source(path, number);
            session.keep_record(&record);
        }
    }

    /// The place of what a `remove` that names nothing means.
    fn likeliest(&mut self, files: &Files, path: &Path) -> Option<usize> {
        if self.waiting.len() < 2 {
            return self.waiting.front().map(|_| 0);
        }
        let dequeued = self.dequeued.get_or_insert_with(|| find_dequeued(files, path));
        let rank = |item: &Item| (dequeued.contains(&item.number), item.sort);
        (0..self.waiting.len()).min_by_key(|&place| rank(&self.waiting[place]))
    }

    fn pass(&mut self, place: Option<usize>, removal: &Line, session: &mut SessionBuilder<'_>) {
        let Some(item) = place.and_then(|place| self.waiting.remove(place)) else { return };
        if item.is_written {
            session.count_repeats(1);
        } else {
            let needs_record = removal.rest.get("reason").is_some();
            self.passed.push_back(Item { passed_at: removal.timestamp, needs_record, ..item });
        }
    }

    fn give_up(&mut self, place: usize) {
        self.unsent.extend(self.waiting.remove(place).map(|item| (item.number, item.raw)));
    }

    fn report_next(&mut self, path: &Path, session: &mut SessionBuilder<'_>) {
        let Some(item) = self.passed.pop_front() else { return };
        if item.needs_record {
            return self.unsent.push((item.number, item.raw));
        }
        session.set_source(path, item.number);
        session.enter(None);
        let content = item.content.and_then(|content| content.parse::<Content>());
        if content.is_none() {
            session
                .note(FindingCode::NotRecorded, "the words of a prompt that was queued are not in the file");
            return session.keep_record(&item.raw);
        }
        let origin = if item.sort == Sort::Notice { Origin::Harness } else { Origin::Person };
        let key = item.typed_at.map(|time| Key::new("queued").with(time).with(item.words));
        session.prompt(origin).key(key).at(item.typed_at).mid_turn(true).content(blocks(content.as_ref()));
    }
}

/// The numbers of the `enqueue` records whose words come again in a `user` record after a `dequeue`.
fn find_dequeued(files: &Files, path: &Path) -> FxHashSet<u64> {
    let (mut enqueued, mut dequeued, mut is_sending) = (FxHashMap::default(), FxHashSet::default(), false);
    for line in files.lines::<Line>(path).into_iter().flatten().filter(|line| !line.is_sidechain) {
        match (line.kind.as_str(), line.message()) {
            ("queue-operation", _) => match line.rest.read::<String>("operation").as_deref() {
                Some("enqueue") => {
                    let content: Option<Content> = line.rest.read("content");
                    enqueued.extend(first_text(content.as_ref()).map(|words| (Key::new(words), line.number)));
                }
                Some("dequeue") => is_sending = true,
                _ => {}
            },
            ("user", Some(message)) if is_sending => {
                let words = first_text(message.content.as_ref());
                dequeued.extend(words.and_then(|words| enqueued.remove(&Key::new(words))));
            }
            ("assistant", _) => is_sending = false,
            _ => {}
        }
    }
    dequeued
}

fn place_of(items: &VecDeque<Item>, words: Key) -> Option<usize> {
    items.iter().take(MOST_WAITING).position(|item| item.words == words)
}
