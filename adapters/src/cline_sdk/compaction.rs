//! Compactions. The history stays whole, and a sidecar holds the context that the latest one left.

use std::path::Path;

use sessum_core::builder::{Mark, SpanMut};
use sessum_core::json::{RawJson, Record};
use sessum_core::model::{Block, Event, FindingCode, Verdict};
use sessum_core::{Key, SessionBuilder};

use super::projection::{Compaction, Fit};
use super::stored::{Message, Sidecar};
use super::{blocks, thread};

/// A sidecar that waits for its place among the lead's messages.
pub(super) struct PendingCompaction<'a> {
    path: &'a Path,
    sidecar: Sidecar,
    fit: Fit,
    /// The message before which it happened.
    place: usize,
    /// The first message that it kept as it was, and how many it kept.
    kept_from: usize,
    kept: usize,
    /// The points before the first message and before the first kept one.
    start: Option<Mark>,
    end: Option<Mark>,
}

impl<'a> PendingCompaction<'a> {
    pub(super) fn read(
        path: &'a Path,
        session_id: &str,
        history: &[Record<Message>],
        session: &mut SessionBuilder<'_>,
    ) -> Option<Self> {
        let Record { value: sidecar, raw, .. } = session.document::<Record<Sidecar>>(path)?;
        let checked = match Compaction::parse(&raw) {
            Ok(checked) => checked,
            Err(fault) => {
                session.note(FindingCode::MalformedRecord, format!("Cline ignores this compaction: {fault}"));
                keep_invalid(&sidecar, &raw, session);
                return None;
            }
        };
        if sidecar.rest.parse::<String>("conversation_id").is_some_and(|id| id != session_id) {
            session.note(
                FindingCode::Inferred,
                "the compaction names another conversation, which is taken for this one",
            );
        }
        let fit = checked.fit(history.iter().map(|message| &message.raw));
        let place = fit.evidence.map_or(history.len(), |(_, place)| place);
        let source =
            history.iter().enumerate().take(place).rev().filter(|(_, message)| !message.is_display_only());
        let after_summary = sidecar.messages.iter().skip(1).rev();
        let copies =
            source.zip(after_summary).take_while(|((_, original), copy)| says_the_same(original, copy));
        let (kept, kept_from) = copies.fold((0, place), |(kept, _), ((place, _), _)| (kept + 1, place));
        Some(Self { path, sidecar, fit, place, kept_from, kept, start: None, end: None })
    }

    /// Is told of each message before it is reported, and then of the end.
    pub(super) fn arrive_at(&mut self, place: usize, session: &mut SessionBuilder<'_>) {
        self.start.get_or_insert(session.mark());
        if place == self.kept_from {
            self.end = Some(session.mark());
        }
        if place == self.place {
            self.report(session);
        }
    }

    fn report(&self, session: &mut SessionBuilder<'_>) {
        let Sidecar { updated_at, messages, rest } = &self.sidecar;
        session.set_source(self.path, 0);
        session.count_repeats(self.kept);
        if let Some(reason) = self.fit.stale {
            session.note(
                FindingCode::StaleCompaction,
                format!("Cline would not resume from the compaction: {reason}"),
            );
        }
        let evidence = self.fit.evidence.map(|(evidence, _)| evidence);
        let verdict = match (evidence, self.fit.stale) {
            (Some(_), None) => Verdict::Proved,
            (Some(_), Some(_)) => Verdict::Stale,
            (None, _) => Verdict::Unverifiable,
        };

        let mut event = match messages.first() {
            Some(summary) => summarise(summary, session),
            None => session.event(Event::COMPACTION),
        };
        // A fork gets the sidecar again with a new time.
        let written = messages.first().and_then(|summary| summary.metadata.parse("generatedAt"));
        let rewritten = messages.iter().take(messages.len() - self.kept).skip(1);
        event = event.at(written.or(*updated_at)).proof(verdict, evidence).native(rest);
        event = event.content(rewritten.flat_map(|message| as_context(message)));
        if let (Some(start), Some(end), Some(_)) = (self.start, self.end, evidence) {
            event.replaces(start..end);
        }
    }
}

/// Before there were sidecars, a compaction rewrote the history itself.
pub(super) fn read_inline(summary: &Message, session: &mut SessionBuilder<'_>) {
    summarise(summary, session).at(summary.metadata.parse("generatedAt").or(summary.ts));
    session.note(FindingCode::NotRecorded, "a compaction took the place of the messages before it");
}

/// The summary has no id of its own, so it goes by what it says.
fn summarise<'b, 'a>(summary: &Message, session: &'b mut SessionBuilder<'a>) -> SpanMut<'b, 'a, Event> {
    let mut metadata = summary.metadata.clone();
    metadata.remove("summary");
    let told_apart =
        ["generatedAt", "messagesRemoved", "usageBefore"].into_iter().filter_map(|name| metadata.get(name));
    let key = told_apart.fold(Key::new(Event::COMPACTION), |key, value| key.with(value.to_compact()));
    let event = session.event(Event::COMPACTION).key(summary.texts().fold(key, Key::with));
    thread::keep(event.content(blocks::of(summary)), summary, &metadata)
}

/// A message that the compaction shortened and kept in the context.
fn as_context(message: &Message) -> impl Iterator<Item = Block> {
    let parts = message.parts().iter().map(blocks::block);
    let blocks = message.bare_text().cloned().map(Block::text).into_iter().chain(parts);
    blocks.map(|block| block.as_text().cloned().map_or(block, Block::context))
}

fn says_the_same(a: &Message, b: &Message) -> bool {
    let same_blocks = || a.parts().iter().map(|part| &part.raw).eq(b.parts().iter().map(|part| &part.raw));
    a.role == b.role && a.bare_text() == b.bare_text() && same_blocks()
}

/// Of a file that is cut there is no source text, but there are the messages before the cut.
fn keep_invalid(sidecar: &Sidecar, raw: &RawJson, session: &mut SessionBuilder<'_>) {
    if raw.as_str() == "null" {
        for message in sidecar.messages.iter() {
            session.keep_record(&message.raw);
        }
    } else {
        session.keep_record(raw);
    }
}
