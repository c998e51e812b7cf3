//! What each call was sent. The history is stored as it was sent, so this reads it again, and leaves out
//! and replaces what had been compacted by then.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use serde::de::{DeserializeOwned, IgnoredAny};
use sessum_core::Text;
use sessum_core::dialect::anthropic;
use sessum_core::files::Files;
use sessum_core::json::{RawJson, Record, Records};
use sessum_core::model::{Block, Purpose, Span, SpanKind, Timestamp};
use sessum_core::request::{self, GapCode, Rebuild, Sent, Thread, ToolCall};

use super::align;
use super::file::{Message, Row};
use super::task::{HISTORY, OLD_VIEW, REPLACEMENTS, VIEW};
use super::variant::Variant;

/// What Cline sends for a native call that has no `tool_result`, as on most providers all have none.
const MISSING_RESULT: &str = "result missing";

/// `context_history.json`: for a message's index, the kind of edit and, for a block's index, its versions.
type Edits = Vec<(u64, (IgnoredAny, Vec<(usize, Vec<Vec<RawJson>>)>))>;

/// A task's history, and its state at each request.
struct Stored {
    history: Records<Message>,
    is_cline: bool,
    /// By the record number of the answer in the history, or else of the request in the view.
    by_answer: HashMap<u64, Moment>,
    by_request: HashMap<u64, Moment>,
    /// The texts that a block was given and when, by the indices of its message and itself.
    replacements: HashMap<(u64, usize), Vec<(Timestamp, Text)>>,
    /// Roo Code's compactions in the order that they happened, by the index of each one's marker.
    markers: Vec<usize>,
}

/// The state of a task when a request went out.
#[derive(Clone, Copy, Default)]
struct Moment {
    /// How many messages the history had; 0 if the request's own are not there.
    sent: usize,
    at: Option<Timestamp>,
    /// The last message that it left out, if a summary answered it and if anything else did.
    deleted_before_summary: Option<usize>,
    deleted_before_reply: Option<usize>,
    /// How many of Roo Code's compactions had happened.
    markers: usize,
    /// Whether its last message grew later, when the task was resumed.
    is_merged: bool,
    /// Whether it is from before Cline kept what it truncated, or the view has lost it.
    is_uncertain: bool,
}

pub(super) fn rebuild<'a>(thread: &Thread<'a>) -> Option<Rebuild<'a>> {
    let first = Path::new(&*thread.spans().iter().find_map(|span| span.source.as_ref())?.file);
    let is_cline = thread.session().harness_variant.as_deref() == Some(Variant::Cline.name());
    let task = Stored::load(thread.files(), first, is_cline)?;
    Some(Box::new(move |call| task.sent_to(call)))
}

impl Stored {
    fn load(files: &Files, beside: &Path, is_cline: bool) -> Option<Self> {
        fn load<T: DeserializeOwned>(files: &Files, beside: &Path, name: &str) -> Option<T> {
            files.document(&files.find(&beside.with_file_name(name))?).value
        }
        let history: Records<Message> = load(files, beside, HISTORY)?;
        let view: Records<Row> =
            load(files, beside, VIEW).or_else(|| load(files, beside, OLD_VIEW)).unwrap_or_default();
        let replacements = replacements(load(files, beside, REPLACEMENTS).unwrap_or_default());
        let (_, requests) = align::requests(&view, &history);

        // A marker is put before the messages that are kept, so only the view tells when it was.
        let marked = || history.iter().enumerate().filter(|(_, message)| message.is_marker());
        let by_id: HashMap<_, _> =
            marked().filter_map(|(index, marker)| Some((marker.compaction_id()?, index))).collect();
        let mut unnamed =
            marked().filter(|(_, marker)| marker.compaction_id().is_none()).map(|(index, _)| index);
        let mut marker_of = |row: &Record<Row>| match row.compaction_id() {
            Some(id) => by_id.get(&id).copied(),
            None => row.condensed.as_ref().and_then(|_| unnamed.next()),
        };
        let (mut by_answer, mut by_request, mut markers) = (HashMap::new(), HashMap::new(), Vec::new());
        for request in &requests {
            let (before, after) = request.following.split_at(request.preamble().len());
            markers.extend(before.iter().filter_map(&mut marker_of));
            let last_deleted =
                |is_summary| request.ranged(is_summary).filter_map(|row| row.last_deleted()).max();
            let moment = Moment {
                sent: request.sent,
                at: request.started.ts,
                deleted_before_summary: last_deleted(true),
                deleted_before_reply: last_deleted(false),
                markers: markers.len(),
                is_merged: request.is_merged,
                is_uncertain: is_cline && request.started.history_index.is_none(),
            };
            by_request.insert(request.started.number, moment);
            by_answer.extend(request.answer.map(|answer| (history[answer].number, moment)));
            markers.extend(after.iter().filter_map(&mut marker_of));
        }
        for (sent, answer) in history.iter().enumerate().filter(|(_, message)| message.is_answer()) {
            let unrequested = Moment { sent, is_uncertain: true, ..Moment::default() };
            by_answer.entry(answer.number).or_insert(unrequested);
        }
        Some(Self { history, is_cline, by_answer, by_request, replacements, markers })
    }

    fn sent_to(&self, call: &Span) -> Option<Sent> {
        let source = call.source.as_ref()?;
        let is_in_history = Path::new(&*source.file).file_name()?.to_str()?.starts_with(HISTORY);
        let moments = if is_in_history { &self.by_answer } else { &self.by_request };
        let moment = moments.get(&source.record?).filter(|moment| moment.sent > 0)?;
        let SpanKind::Llm(call) = &call.kind else { return None };
        let is_summary = call.purpose == Purpose::Compaction;
        let last_deleted =
            if is_summary { moment.deleted_before_summary } else { moment.deleted_before_reply };

        let mut sent = Sent::default();
        let stored = &self.history[..moment.sent];
        if stored.last().is_some_and(|last| last.number != stored.len() as u64) {
            sent.gap(GapCode::History, "a message before the call is damaged");
        }
        if moment.is_merged {
            sent.gap(GapCode::History, "the last message has what a later resume added to it");
        }
        if moment.is_uncertain {
            sent.gap(GapCode::Compaction, "the files do not tell which messages had been truncated by then");
        }
        let kept = if self.is_cline {
            let is_deleted =
                |number: u64| last_deleted.is_some_and(|last| (2..=last as u64).contains(&(number - 1)));
            stored.iter().filter(|message| !is_deleted(message.number)).collect()
        } else {
            self.visible(stored, &self.markers[..moment.markers], &mut sent)
        };

        let mut asked = Vec::new();
        for message in kept {
            asked = self.push_message(message, asked, moment.at, &mut sent);
        }
        let is_thinking = |block: &Block| matches!(block, Block::Thinking(_));
        match call.provider.as_deref() {
            Some("anthropic" | "gemini") => {}
            Some("openai") => {
                for message in &mut sent.messages {
                    message.content.retain(|block| !is_thinking(block));
                }
            }
            _ if sent.messages.iter().flat_map(|message| &message.content).any(is_thinking) => {
                sent.gap(GapCode::Reasoning, "whether earlier reasoning is sent depends on the provider");
            }
            _ => {}
        }
        Some(sent)
    }

    /// The messages that Roo Code's compactions so far, whose markers are at `markers`, have left.
    fn visible<'m>(
        &self,
        stored: &'m [Record<Message>],
        markers: &[usize],
        sent: &mut Sent,
    ) -> Vec<&'m Record<Message>> {
        let summary = markers.iter().copied().rfind(|&index| self.history[index].is_summary);
        let ids: HashSet<_> =
            markers.iter().filter_map(|&index| self.history[index].compaction_id()).collect();
        let markers: HashSet<_> = markers.iter().collect();
        // While the summary was the assistant's, the first message stayed before it.
        let keeps_first =
            summary.is_some_and(|index| self.history[index].role.as_deref() == Some("assistant"));
        if keeps_first {
            let message = "some releases sent a fixed request to go on in the place of the first message";
            sent.gap(GapCode::Compaction, message);
        }
        let is_visible = |&(index, message): &(usize, &Record<Message>)| {
            let hidden_by = message.rest.parse::<String>("truncationParent");
            (Some(index) >= summary || (index == 0 && keeps_first))
                && (!message.is_marker() || markers.contains(&index))
                && !hidden_by.is_some_and(|id| ids.contains(&id))
        };
        stored.iter().enumerate().filter(is_visible).map(|(_, message)| message).collect()
    }

    /// `asked` are the native calls of the message before. Returns this one's.
    fn push_message(
        &self,
        message: &Record<Message>,
        asked: Vec<ToolCall>,
        at: Option<Timestamp>,
        sent: &mut Sent,
    ) -> Vec<ToolCall> {
        let mut content: Vec<_> = message.plain().cloned().map(Block::text).into_iter().collect();
        let (mut calls, mut results) = (Vec::new(), HashMap::new());
        for (index, part) in message.parts().iter().enumerate() {
            // A replacement bears the time of the request before the first that it is for.
            let versions = self.replacements.get(&(message.number - 1, index)).into_iter().flatten();
            let latest = versions.rev().find(|(since, _)| Some(*since) < at);
            let replaced = latest.map(|(_, text)| Block::text(text.clone()));
            match part.kind.as_str() {
                "tool_use" => {
                    let name = part.name.clone().unwrap_or_default();
                    calls.push(ToolCall::new(part.id.clone(), name, part.input.as_ref().map(Into::into)));
                }
                "tool_result" => {
                    let mut blocks: Vec<_> = anthropic::blocks(part.content.as_ref()).collect();
                    if let (Some(first @ Block::Text(_)), Some(replaced)) = (blocks.first_mut(), replaced) {
                        *first = replaced;
                    }
                    results.insert(&part.tool_use_id, (blocks, part.is_error));
                }
                "text" => content.push(replaced.unwrap_or_else(|| anthropic::block(part))),
                _ => content.push(anthropic::block(part)),
            }
        }
        match message.role.as_deref() {
            Some("assistant") => sent.messages.push(request::Message::assistant(content, calls.clone())),
            Some(_) => {
                // Results come first and in the order of their calls, and one whose call was cut away is dropped.
                for ToolCall { call_id, name, .. } in asked {
                    let (blocks, is_error) = match results.remove(&call_id) {
                        Some(result) => result,
                        None if self.is_cline => (vec![Block::text(MISSING_RESULT)], false),
                        None => {
                            sent.gap(GapCode::ToolResult, "a tool call has no result in the history");
                            continue;
                        }
                    };
                    sent.messages.push(request::Message::tool(call_id, Some(name), blocks, is_error));
                }
                if !content.is_empty() {
                    sent.messages.push(request::Message::user(content));
                }
            }
            None => {
                sent.gap(GapCode::Reasoning, "encrypted reasoning is left out");
                return asked;
            }
        }
        calls
    }
}

fn replacements(edits: Edits) -> HashMap<(u64, usize), Vec<(Timestamp, Text)>> {
    // A version is `[time, "text", [text], metadata]`.
    let version = |parts: &Vec<RawJson>| {
        Some((parts.first()?.parse()?, parts.get(2)?.parse::<Vec<Text>>()?.into_iter().next()?))
    };
    let mut replacements = HashMap::new();
    for (message, (_, blocks)) in edits {
        for (block, versions) in blocks {
            replacements.insert((message, block), versions.iter().filter_map(version).collect());
        }
    }
    replacements
}
