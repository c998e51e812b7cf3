//! What is typed while the agent works waits in a queue. `dequeue` sends it as a turn of its own, with a `user`
//! record. `remove` passes it into the running turn, for which later versions write a `queued_command`. Older ones
//! write nothing more, so the queue has to be followed to know the words.

use std::collections::VecDeque;
use std::path::Path;

use rustc_hash::{FxHashMap, FxHashSet};
use sessum_core::files::Files;
use sessum_core::json::RawJson;
use sessum_core::model::{FindingCode, Origin, Timestamp};
use sessum_core::{Key, Name, SessionBuilder, Text};

use super::line::{Fields, Line, first_text, is_before};
use super::prompts::blocks;
use super::read::Reading;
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
    /// What the model is not known to have got.
    unsent: Vec<Item>,
    /// What was dequeued since the last prompt.
    sent: Vec<Key>,
    /// What [`find_dequeued`] gives, once a `remove` has left a choice.
    dequeued: Option<FxHashSet<u64>>,
}

/// An `enqueue` record.
struct Item {
    raw: RawJson,
    number: u64,
    /// Of its first text; of an empty one if the record has none, as for a prompt with an image.
    words: Key,
    sort: Sort,
    typed_at: Option<Timestamp>,
    passed_at: Option<Timestamp>,
    /// Whether a `queued_command` has it.
    is_written: bool,
    /// The versions that give a reason for a `remove` write a `queued_command` for all that reaches the model.
    needs_record: bool,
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
    fn new(line: &Line, words: &Text) -> Self {
        let sort = match claude_wording::speaker(words) {
            Speaker::User if words.starts_with("/") => Sort::Command,
            Speaker::User if !words.starts_with("{\"task_id\":") => Sort::Words,
            _ => Sort::Notice,
        };
        let mut raw = line.raw.clone();
        raw.detach();
        let (number, words, typed_at) = (line.number, Key::new(words), line.timestamp);
        Self { raw, number, words, sort, typed_at, passed_at: None, is_written: false, needs_record: false }
    }
}

impl Reading {
    pub(super) fn read_queue_operation(&mut self, line: &Line, session: &mut SessionBuilder<'_>) {
        let content = line.rest.read("content");
        let words = first_text(&content);
        let queue = &mut self.queue;
        let named = words.and_then(|words| index_of(&queue.waiting, Key::new(words)));
        match line.rest.read::<Name>("operation").unwrap_or_default().as_str() {
            "enqueue" => {
                if queue.waiting.len() == MOST_WAITING {
                    queue.unsent.extend(queue.waiting.pop_front());
                }
                let words = words.cloned().unwrap_or_default();
                queue.waiting.push_back(Item::new(line, &words));
                return self.see_notification(&words);
            }
            "dequeue" => {
                let item = queue.waiting.pop_front();
                session.count_repeats(usize::from(item.is_some()));
                queue.sent.push(item.map_or(Key::new(""), |item| item.words));
            }
            "remove" => {
                let index =
                    if words.is_some() { named } else { queue.likeliest(session.files(), &self.path) };
                let needs_record = line.rest.get("reason").is_some();
                match index.and_then(|index| queue.waiting.remove(index)) {
                    Some(item) if item.is_written => session.count_repeats(1),
                    Some(item) => {
                        queue.passed.push_back(Item { passed_at: line.timestamp, needs_record, ..item })
                    }
                    None => {}
                }
            }
            // The person took back all that they had typed, to edit it.
            "popAll" => {
                for index in (0..queue.waiting.len()).rev() {
                    if named == Some(index) || queue.waiting[index].sort != Sort::Notice {
                        queue.unsent.extend(queue.waiting.remove(index));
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
        let words = words.map_or(Key::new(""), Key::new);
        if !self.sent.contains(&words) {
            let take = |items: &mut VecDeque<Item>| items.remove(index_of(items, words)?);
            if take(&mut self.passed).or_else(|| take(&mut self.waiting)).is_some() {
                session.count_repeats(1);
            } else if opens_turn && self.sent.is_empty() {
                // A prompt is sent directly only if nothing waits. Closing the program empties the queue without a record.
                self.unsent.extend(self.waiting.drain(..));
            }
        }
        if opens_turn || self.sent.len() > MOST_WAITING {
            self.sent.clear();
        }
    }

    /// Takes note of a `queued_command`, which may come before its `remove` or after.
    pub(super) fn see_attachment(&mut self, words: Option<&Text>, session: &mut SessionBuilder<'_>) {
        let words = words.map_or(Key::new(""), Key::new);
        let passed = index_of(&self.passed, words);
        let waiting = self.waiting.iter_mut().find(|item| item.words == words && !item.is_written);
        match (passed, waiting) {
            (None, Some(item)) => item.is_written = true,
            _ => session.count_repeats(usize::from(self.passed.remove(passed.unwrap_or(0)).is_some())),
        }
    }

    /// Comes before each record of the main thread. Once the conversation has gone on, no other record will show what
    /// was passed into it.
    pub(super) fn advance(&mut self, line: &Line, path: &Path, session: &mut SessionBuilder<'_>) {
        if self.passed.is_empty() || line.kind != "assistant" {
            return;
        }
        while self.passed.front().is_some_and(|it| line.timestamp.is_none() || it.passed_at <= line.timestamp)
        {
            self.report_next(path, session);
        }
        session.set_source(path, line.number);
    }

    pub(super) fn finish(mut self, path: &Path, session: &mut SessionBuilder<'_>) {
        // In later versions, a file that is still being written may yet get its `queued_command`.
        let is_old = is_before(session.header().harness_version.as_deref(), MAY_WRITE_ATTACHMENTS);
        while is_old && !self.passed.is_empty() {
            self.report_next(path, session);
        }
        self.unsent.extend(self.waiting.into_iter().chain(self.passed));
        self.unsent.sort_by_key(|item| item.number);
        for item in self.unsent {
            session.set_source(path, item.number);
            session.keep_record(&item.raw);
        }
    }

    /// The index of what a `remove` that names nothing means.
    fn likeliest(&mut self, files: &Files, path: &Path) -> Option<usize> {
        if self.waiting.len() < 2 {
            return self.waiting.front().map(|_| 0);
        }
        let dequeued = self.dequeued.get_or_insert_with(|| find_dequeued(files, path));
        let rank = |item: &Item| (dequeued.contains(&item.number), item.sort);
        (0..self.waiting.len()).min_by_key(|&index| rank(&self.waiting[index]))
    }

    fn report_next(&mut self, path: &Path, session: &mut SessionBuilder<'_>) {
        let Some(item) = self.passed.pop_front() else { return };
        if item.needs_record {
            return self.unsent.push(item);
        }
        session.set_source(path, item.number);
        session.enter(None);
        let content = item.raw.member("content");
        if content.is_none() {
            session
                .note(FindingCode::NotRecorded, "the words of a prompt that was queued are not in the file");
            return session.keep_record(&item.raw);
        }
        let origin = if item.sort == Sort::Notice { Origin::Harness } else { Origin::Person };
        let key = item.typed_at.map(|time| Key::new("queued").with(time).with(item.words));
        session.prompt(origin).key(key).at(item.typed_at).mid_turn(true).content(blocks(&content));
    }
}

/// The numbers of the `enqueue` records whose words come again in a `user` record after a `dequeue`.
fn find_dequeued(files: &Files, path: &Path) -> FxHashSet<u64> {
    let (mut enqueued, mut dequeued, mut is_sending) = (FxHashMap::default(), FxHashSet::default(), false);
    for line in files.lines::<Fields>(path).into_iter().flatten().filter(|line| !line.is_sidechain) {
        match (line.kind.as_str(), line.rest.read::<Name>("operation").as_deref()) {
            ("queue-operation", Some("enqueue")) => {
                if let Some(words) = first_text(&line.rest.read("content")) {
                    enqueued.insert(Key::new(words), line.number);
                }
            }
            ("queue-operation", Some("dequeue")) => is_sending = true,
            ("user", _) if is_sending => {
                dequeued.extend(line.words().and_then(|it| enqueued.remove(&Key::new(it))))
            }
            ("assistant", _) => is_sending = false,
            _ => {}
        }
    }
    dequeued
}

fn index_of(items: &VecDeque<Item>, words: Key) -> Option<usize> {
    items.iter().take(MOST_WAITING).position(|item| item.words == words)
}
