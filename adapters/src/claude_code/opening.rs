//! What the start of a transcript tells: whose it is, when it began, and what it was copied from.

use std::path::Path;

use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use sessum_core::dialect::anthropic::Content;
use sessum_core::files::Files;
use sessum_core::json::TextOr;
use sessum_core::model::Timestamp;
use sessum_core::{Key, Text};

use super::line::{SYNTHETIC, first_text};

/// A file that has shown no sign of being a transcript after this many records is something else.
const PATIENCE: usize = 64;

/// Agents that the harness starts for its own ends have ids that begin so, with whether it is to compact.
const SIDE_AGENTS: &[(&str, bool)] = &[
    ("acompact-", true),
    ("aprompt_suggestion-", false),
    ("aside_question-", false),
    ("model-calls", false),
];

/// The task that 2.0 gives agents at every start, to fill the provider's cache.
pub(super) const WARMUP: &str = "Warmup";

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", bound = "C: DeserializeOwned")]
struct Glance<C> {
    #[serde(rename = "type")]
    kind: Text,
    uuid: Option<Text>,
    timestamp: Option<Timestamp>,
    session_id: Option<String>,
    request_session_id: Option<String>,
    forked_from: Option<Source>,
    is_sidechain: Option<bool>,
    agent_id: Option<String>,
    leaf_uuid: Option<IgnoredAny>,
    message: Option<TextOr<GlanceAtMessage<C>>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Source {
    session_id: String,
}

#[derive(Deserialize)]
struct GlanceAtMessage<C> {
    model: Option<Text>,
    content: Option<C>,
}

impl<C> Glance<C> {
    fn message(&self) -> Option<&GlanceAtMessage<C>> {
        if let Some(TextOr::Other(message)) = &self.message { Some(message) } else { None }
    }

    /// Other programs write `uuid` and `sessionId` too, but neither of the other two.
    fn is_conversation(&self) -> bool {
        let has_content = self.message().is_some_and(|message| message.content.is_some());
        self.uuid.is_some() && self.session_id.is_some() && (self.is_sidechain.is_some() || has_content)
    }

    fn is_call(&self) -> bool {
        let model = self.message().and_then(|message| message.model.as_ref());
        self.kind == "assistant" && model.is_none_or(|model| *model != SYNTHETIC)
    }

    /// The other session that the record is marked as a copy from.
    fn source(&self, own: &str) -> Option<&String> {
        let forked_from = self.forked_from.as_ref().map(|source| &source.session_id);
        let marks = [forked_from, self.request_session_id.as_ref(), self.session_id.as_ref()];
        marks.into_iter().flatten().find(|id| *id != own && self.uuid.is_some())
    }
}

/// The start of a session's main file.
#[derive(Default)]
pub(super) struct Opening {
    /// When the session itself began, whatever the times of what it copied.
    pub(super) age: Option<Timestamp>,
    /// The sessions that its copies are marked with, the one that it was forked from last.
    pub(super) sources: Vec<String>,
    /// The first record of the conversation, which an unmarked fork shares with its source.
    pub(super) first_record: Option<Key>,
}

impl Opening {
    /// Reads up to the first call that the session `id` made itself. `None` if the file holds no conversation.
    pub(super) fn read(files: &Files, path: &Path, id: &str) -> Option<Self> {
        let mut opening = Self::default();
        let (mut awaits_time, mut answers_a_copy, mut strange) = (true, false, 0);
        let mut lines = files.lines::<Glance<IgnoredAny>>(path).ok()?;
        for line in &mut lines {
            if line.is_conversation() {
                opening.first_record = opening.first_record.or_else(|| line.uuid.as_ref().map(Key::new));
            } else if opening.first_record.is_none() && line.leaf_uuid.is_none() && line.session_id.is_none()
            {
                strange += usize::from(line.kind != "file-history-snapshot");
                if strange > PATIENCE {
                    return None;
                }
            }
            let source = line.source(id);
            if awaits_time || source.is_some() {
                opening.age = opening.age.max(line.timestamp);
                awaits_time = source.is_some() || line.timestamp.is_none();
            }
            if let Some(source) = source.filter(|&source| opening.sources.last() != Some(source)) {
                opening.sources.push(source.clone());
            }
            // 2.0 marks a copied prompt or result, but not the reply to it.
            if line.kind == "user" {
                answers_a_copy = source.is_some();
            } else if line.is_call() && source.is_none() && !answers_a_copy && opening.first_record.is_some()
            {
                break;
            }
        }
        // In its usual place, a file of which nothing can be read is taken, so that its damage is reported.
        let is_in_place = path.ancestors().nth(2).is_some_and(|folder| folder.ends_with("projects"));
        (opening.first_record.is_some() || (is_in_place && !lines.findings().is_empty())).then_some(opening)
    }
}

/// What a thread is there for.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role {
    Subagent,
    /// The harness's own calls, which are billed but are no sub-agent's.
    Side {
        compacts: bool,
    },
}

/// The start of a file whose first records say whose it is.
pub(super) struct Owner {
    /// The session of its first call, since the task may be written before a resume changes the id.
    pub(super) session_id: String,
    /// Set if the file is an agent's own.
    pub(super) agent_id: Option<String>,
    pub(super) role: Role,
}

impl Owner {
    /// `None` if the file holds no conversation.
    pub(super) fn read(files: &Files, path: &Path) -> Option<Self> {
        let mut owner: Option<Self> = None;
        for (place, line) in files.lines::<Glance<Content>>(path).ok()?.enumerate() {
            if place > PATIENCE && line.leaf_uuid.is_none() {
                break;
            }
            let Some(session_id) = line.session_id.as_ref().filter(|_| line.is_conversation()) else {
                continue;
            };
            let owner = owner.get_or_insert_with(|| Self {
                session_id: String::new(),
                agent_id: line.agent_id.clone().filter(|_| line.is_sidechain == Some(true)),
                role: role(&line),
            });
            owner.session_id.clone_from(session_id);
            if line.is_call() {
                break;
            }
        }
        owner
    }
}

fn role(first: &Glance<Content>) -> Role {
    let id = first.agent_id.as_deref().unwrap_or_default();
    let task = first.message().and_then(|message| first_text(message.content.as_ref()));
    match SIDE_AGENTS.iter().find(|(prefix, _)| id.starts_with(prefix)) {
        Some(&(_, compacts)) => Role::Side { compacts },
        None if task.is_some_and(|task| *task == WARMUP) => Role::Side { compacts: false },
        None => Role::Subagent,
    }
}

/// The session that the file's last record names. This reads the whole file.
pub(super) fn last_session_id(files: &Files, path: &Path) -> Option<String> {
    let lines = files.lines::<Glance<IgnoredAny>>(path).ok()?;
    lines.filter(|line| line.is_conversation()).filter_map(|line| line.value.session_id).last()
}
