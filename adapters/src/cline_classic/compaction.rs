//! Truncation and condensing. Neither deletes anything: Cline moves the range of messages that requests
//! leave out, and Roo Code inserts a marker.

use std::collections::HashMap;
use std::ops::Range;

use sessum_core::builder::{Mark, SpanMut};
use sessum_core::json::{RawJson, Record};
use sessum_core::model::{Block, Event, Purpose, Timestamp};
use sessum_core::{Key, Text};

use super::align::Request;
use super::file::{Message, Row};
use super::read::Reader;

pub(super) struct Compactions {
    /// The last message that requests now leave out.
    last_deleted: Option<usize>,
    summary: Option<Summary>,
    /// Whether the view tells of Roo Code's, so that the history's markers are repeats.
    are_shown: bool,
    /// The record number of each answer, and the point after its spans.
    answers: Vec<(u64, Mark)>,
    /// The spans of the answers that each of Roo Code's compactions hides, by its id.
    hidden: HashMap<String, Range<Mark>>,
}

/// A summary that the model has written, and that has not yet taken effect.
struct Summary {
    key: Key,
    text: Text,
    at: Option<Timestamp>,
    /// The person can turn down one that they asked for.
    is_accepted: bool,
}

impl Compactions {
    pub(super) fn new(view: &[Record<Row>]) -> Self {
        let are_shown =
            view.iter().any(|row| row.condensed.is_some() || row.kind() == "sliding_window_truncation");
        Self { last_deleted: None, summary: None, are_shown, answers: Vec::new(), hidden: HashMap::new() }
    }

    /// Notes where the spans of an answer and its tool calls are.
    pub(super) fn add_answer(&mut self, answer: &Record<Message>, spans: Range<Mark>) {
        self.answers.push((answer.number, spans.end));
        for id in ["condenseParent", "truncationParent"].iter().filter_map(|name| answer.rest.parse(name)) {
            self.hidden.entry(id).or_insert(spans.clone()).end = spans.end;
        }
    }

    /// What follows the first exchange, up to the message `last`.
    fn deleted(&self, last: usize) -> Option<Range<Mark>> {
        let answers = &self.answers
            [..self.answers.partition_point(|&(number, _)| number.saturating_sub(1) <= last as u64)];
        Some(answers.first()?.1..answers.last()?.1)
    }

    fn hidden_by(&self, id: Option<String>) -> Option<Range<Mark>> {
        self.hidden.get(&id?).cloned()
    }

    pub(super) fn propose(&mut self, key: Key, text: Text, at: Option<Timestamp>, is_accepted: bool) {
        self.summary = Some(Summary { key, text, at, is_accepted });
    }

    pub(super) fn accept(&mut self) {
        if let Some(summary) = &mut self.summary {
            summary.is_accepted = true;
        }
    }
}

impl<'a> Reader<'_, 'a> {
    /// Reports what was compacted for a request.
    pub(super) fn read_compactions(&mut self, request: &Request<'_>, is_summary: bool) {
        // A restored checkpoint takes the range back.
        self.compactions.last_deleted = self.compactions.last_deleted.min(request.started.last_deleted());
        for row in request.ranged(is_summary) {
            self.read_deleted_range(row);
        }
    }

    /// Reports a summary whose effect the view does not show.
    pub(super) fn finish_summary(&mut self) {
        if let Some(Summary { key, text, at, is_accepted: true }) = self.compactions.summary.take() {
            self.report_compaction(key, at, None).block(Block::text(text));
        }
    }

    /// Reports a compaction if `row` leaves out more than the rows before it.
    pub(super) fn read_deleted_range(&mut self, row: &Record<Row>) {
        let Some(last) = row.last_deleted().filter(|&last| Some(last) > self.compactions.last_deleted) else {
            return;
        };
        self.compactions.last_deleted = Some(last);
        self.enter_view(row);
        let (key, at, text) = match self.compactions.summary.take() {
            Some(summary) => (summary.key, summary.at, summary.text),
            None => (self.key_of(row).with("truncation"), row.ts, Text::default()),
        };
        self.report_compaction(key, at, self.compactions.deleted(last))
            .block(Block::text(text))
            .member("conversationHistoryDeletedRange", &RawJson::of(&row.deleted_range));
    }

    /// Reads Roo Code's `condense_context` or `sliding_window_truncation`. One that had not ended is only kept.
    pub(super) fn read_fork_compaction(&mut self, row: &Record<Row>, key: Key) {
        let hidden = self.compactions.hidden_by(row.compaction_id());
        if let Some(condensed) = &row.condensed {
            let call = self.session.llm().key(key).at(row.ts).purpose(Purpose::Compaction);
            call.model(self.model.model_id.as_deref()).recorded_cost(condensed.cost);
            let event = self.report_compaction(key, row.ts, hidden);
            event.block(Block::text(condensed.summary.clone())).native(&condensed.rest);
        } else if row.kind() == "sliding_window_truncation" {
            self.report_compaction(key, row.ts, hidden).native(&row.rest);
        } else {
            self.keep_row(row);
        }
    }

    pub(super) fn read_marker(&mut self, message: &Message, key: Key) {
        if self.compactions.are_shown {
            return self.session.count_repeats(1);
        }
        let event =
            self.report_compaction(key, message.ts, self.compactions.hidden_by(message.compaction_id()));
        event.content(message.texts().cloned().map(Block::text)).native(&message.rest);
    }

    fn report_compaction(
        &mut self,
        key: Key,
        at: Option<Timestamp>,
        replaced: Option<Range<Mark>>,
    ) -> SpanMut<'_, 'a, Event> {
        let event = self.session.event(Event::COMPACTION).key(key).at(at);
        if let Some(spans) = replaced { event.replaces(spans) } else { event }
    }
}
