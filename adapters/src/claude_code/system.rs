//! `system` records: compactions, failed requests, commands and notices.

use serde::Deserialize;
use sessum_core::json::{Leftovers, Record};
use sessum_core::model::{Block, Event};
use sessum_core::{Key, SessionBuilder, Text};

use super::line::Line;
use super::read::Reading;
use super::threads::MAIN;

/// Subtypes that have no place in the model.
const STATE: &[&str] = &["turn_duration", "stop_hook_summary", "microcompact_boundary"];

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct CompactMetadata {
    preserved_segment: Option<Segment>,
}

/// The records that stay in the context, after the one that is their anchor.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Segment {
    head_uuid: Key,
    anchor_uuid: Option<Key>,
}

#[derive(Deserialize)]
struct ApiError {
    formatted: Option<Text>,
    message: Option<Text>,
    error: Option<Box<ApiError>>,
}

impl Reading {
    pub(super) fn read_system(
        &mut self,
        line: &Record<Line>,
        thread: usize,
        session: &mut SessionBuilder<'_>,
    ) {
        let subtype: String = line.rest.read("subtype").unwrap_or_default();
        if STATE.contains(&subtype.as_str()) {
            return session.keep_record(&line.raw);
        }
        let content: Option<Text> = line.rest.read("content");
        let mut rest = line.rest.clone();
        if content.is_some() {
            rest.remove("content");
        }
        let (name, words) = match subtype.as_str() {
            // Its `content` is a fixed phrase. The summary is the next record.
            "compact_boundary" => return self.read_compaction(line, &rest, thread, session),
            "api_error" => (Event::API_ERROR, content.or_else(|| rest.read::<ApiError>("error")?.words())),
            "local_command" => (Event::COMMAND, content),
            _ if content.is_some() => (Event::NOTICE, content),
            other => return session.unknown_record(&format!("system/{other}"), &line.raw),
        };
        session.event(name).key(line.key()).at(line.timestamp).content(words.map(Block::text)).native(&rest);
    }

    fn read_compaction(
        &mut self,
        line: &Line,
        rest: &Leftovers<Line>,
        thread: usize,
        session: &mut SessionBuilder<'_>,
    ) {
        let kept = rest.read::<CompactMetadata>("compactMetadata").and_then(|it| it.preserved_segment);
        let end = match kept {
            None => Some(session.mark()),
            // A segment that hangs on the boundary itself is the start of the conversation, and not its end.
            Some(kept) if kept.anchor_uuid == line.uuid || thread != MAIN => None,
            Some(kept) => self.rewinds.mark(kept.head_uuid),
        };
        let run = &mut self.threads[thread];
        let start = run.context_start.replace(end.unwrap_or(session.mark()));
        run.awaits_summary = true;
        let event = session.event(Event::COMPACTION).key(line.key()).at(line.timestamp).native(rest);
        if let Some((start, end)) = start.zip(end) {
            event.replaces(start..end);
        }
    }
}

impl ApiError {
    /// Older versions store the provider's response, in which the error is nested.
    fn words(self) -> Option<Text> {
        self.formatted.or(self.message).or_else(|| self.error?.words())
    }
}
