//! `system` records: compactions, failed requests, commands and notices.

use serde::Deserialize;
use sessum_core::builder::Mark;
use sessum_core::model::{Block, Event};
use sessum_core::{Key, Name, SessionBuilder, Text};

use super::line::Line;
use super::read::{MAIN, Reading};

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
    pub(super) fn read_system(&mut self, line: &Line, session: &mut SessionBuilder<'_>) {
        let content: Option<Text> = line.rest.read("content");
        let mut rest = line.rest.clone();
        if content.is_some() {
            rest.remove("content");
        }
        let (name, words) = match line.rest.read::<Name>("subtype").unwrap_or_default().as_str() {
            "turn_duration" | "stop_hook_summary" | "microcompact_boundary" => {
                return session.keep_record(&line.raw);
            }
            // Its `content` is a fixed phrase. The summary is the next record.
            "compact_boundary" => (Event::COMPACTION, None),
            "api_error" => (Event::API_ERROR, content.or_else(|| rest.read::<ApiError>("error")?.words())),
            "local_command" => (Event::COMMAND, content),
            _ if content.is_some() => (Event::NOTICE, content),
            other => return session.unknown_record(&format!("system/{other}"), &line.raw),
        };
        let now = session.mark();
        let event = session.event(name).key(line.uuid).at(line.timestamp);
        let event = event.content(words.map(Block::text)).native(&rest);
        if name == Event::COMPACTION {
            let end = self.end_of_replaced(line, now);
            let run = &mut self.threads[self.current];
            run.awaits_summary = true;
            if let (Some(start), Some(end)) = (run.context_start.replace(end.unwrap_or(now)), end) {
                event.replaces(start..end);
            }
        }
    }

    fn end_of_replaced(&self, boundary: &Line, now: Mark) -> Option<Mark> {
        let metadata = boundary.rest.get("compactMetadata");
        let Some(kept) = metadata.and_then(|it| it.member::<Segment>("preservedSegment")) else {
            return Some(now);
        };
        // A segment that hangs on the boundary itself is the start of the conversation, and not its end.
        if kept.anchor_uuid == boundary.uuid || self.current != MAIN {
            return None;
        }
        self.rewinds.tree.mark(self.rewinds.tree.index_of(kept.head_uuid)?)
    }
}

impl ApiError {
    /// Older versions store the provider's response, in which the error is nested.
    fn words(self) -> Option<Text> {
        self.formatted.or(self.message).or_else(|| self.error?.words())
    }
}
