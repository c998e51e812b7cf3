//! What the name and the first lines of a rollout tell.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::Deserialize;
use sessum_core::Key;
use sessum_core::discovery::{Candidate, FileHead};
use sessum_core::files::{Files, is_named_compressed};
use sessum_core::json::{Members, RawJson, TextOr};
use sessum_core::model::Timestamp;

use super::line::{Document, Header, Line, Payload};
use super::reviews::Reviews;
use crate::shared::members::member;

/// The copied headers and the first turn's id are within this many lines.
const OPENING_LINES: usize = 8;

const UUID_LENGTH: usize = 36;

#[derive(Clone, Default)]
pub(super) struct Rollout {
    pub(super) path: PathBuf,
    pub(super) is_document: bool,
    pub(super) thread_id: String,
    /// What a `history_base` calls this file: the last id in its name.
    pub(super) rollout_id: Option<String>,
    /// Unknown if the header is lost.
    pub(super) started: Option<Timestamp>,
    /// Its working directory.
    pub(super) cwd: Option<Key>,
    pub(super) parent_id: Option<String>,
    pub(super) forked_from_id: Option<String>,
    pub(super) base: Option<HistoryBase>,
    pub(super) subagent: Option<Subagent>,
    /// The ancestors' ids and the first turn's.
    pub(super) links: Vec<Key>,
    /// Those of the whole run.
    pub(super) reviews: Option<Arc<Reviews>>,
    files: Option<Files>,
}

/// The history that a rollout continues without a copy of it.
#[derive(Clone, Deserialize)]
pub(super) struct HistoryBase {
    #[serde(rename = "thread_id")]
    pub(super) rollout_id: String,
    pub(super) end_ordinal_exclusive: Option<u64>,
}

#[derive(Clone, Default)]
pub(super) struct Subagent {
    pub(super) name: Option<String>,
    /// What the second generation of agent tools calls it.
    pub(super) path: Option<String>,
    /// Its copy of its parent's history ends here at the latest.
    pub(super) own_from_ordinal: Option<u64>,
    is_reviewer: bool,
}

#[derive(Deserialize)]
struct Source {
    subagent: TextOr<SubagentSource>,
}

#[derive(Default, Deserialize)]
struct SubagentSource {
    #[serde(default)]
    thread_spawn: Members,
    other: Option<String>,
}

/// The first value of a file that is not named like a rollout.
#[derive(Deserialize)]
struct Opening {
    #[serde(rename = "type")]
    kind: Option<String>,
    session: Option<Members>,
    #[serde(default, rename = "*")]
    rest: Members,
}

/// A name that is too short for a thread's id is someone's own, such as `rollout-all.jsonl`.
pub(super) fn is_named(name: &str) -> bool {
    name.strip_prefix("rollout-").is_some_and(|rest| rest.len() > UUID_LENGTH)
        && (name.ends_with(".jsonl") || name.ends_with(".json"))
}

/// Whether an id is long enough to make a key by itself, as a UUID is and a counter is not.
pub(super) fn is_unique(id: &str) -> bool {
    id.len() >= 16
}

/// Whether an id names one thing in every file. A long one may be words and a counter, as in `functions.shell:0`.
pub(super) fn is_random(id: &str) -> bool {
    is_unique(id) && id.split(|c: char| !c.is_ascii_alphanumeric()).any(|run| run.len() >= 12)
}

impl Rollout {
    /// A file that is named like a rollout. If its header is lost, the name still tells its thread.
    pub(super) fn scan(files: &Files, path: &Path, name: &str) -> Option<Self> {
        // A formatter's output is often saved as `.json`.
        let has_lines = || files.head(path, 1 << 10).is_ok_and(|head| head.as_str().contains("\"payload\""));
        let is_document = name.ends_with(".json") && !has_lines();
        let stem = name.rsplit_once('.').map_or(name, |(stem, _)| stem);
        let named = |part: &str| {
            let id = part.get(part.len().checked_sub(UUID_LENGTH)?..)?;
            id.split('-').map(str::len).eq([8, 4, 4, 4, 12]).then(|| id.to_owned())
        };
        let mut rollout = Self::read_head(files, path, is_document);
        rollout.rollout_id = named(stem);
        if rollout.thread_id.is_empty() {
            rollout.thread_id = named(stem.split('_').next()?)?;
        }
        Some(rollout)
    }

    pub(super) fn scan_renamed(head: &FileHead<'_>) -> Option<Self> {
        let is_oldest_header = |members: &Members| {
            ["id", "timestamp", "instructions"].iter().all(|name| members.get(name).is_some())
                && members.iter().all(|(name, _)| {
                    ["id", "timestamp", "instructions", "git", "user", "version", "model"]
                        .iter()
                        .any(|it| name == it)
                })
        };
        let opening = head.first_record::<Opening>();
        let is_document = opening.as_ref().and_then(|it| it.session.as_ref()).is_some_and(is_oldest_header);
        let is_bare = opening.is_some_and(|it| it.kind.is_none() && is_oldest_header(&it.rest));
        let has_envelope = || head.contains("\"payload\"");
        let rollout = (is_document || is_bare || has_envelope())
            .then(|| Self::read_head(head.files(), head.path(), is_document))?;
        (!rollout.thread_id.is_empty()).then_some(rollout)
    }

    pub(super) fn into_candidate(self) -> Candidate {
        let candidate = Candidate::new(&self.thread_id, self.thread(), &self.path).with_age(self.started);
        candidate.child_of(self.parent_id.as_ref()).with_data(self)
    }

    pub(super) fn thread(&self) -> Key {
        Key::new(&self.thread_id)
    }

    pub(super) fn is_reviewer(&self) -> bool {
        self.subagent.as_ref().is_some_and(|subagent| subagent.is_reviewer)
    }

    /// Its size once decompressed, which takes a pass over a compressed file.
    pub(super) fn length(&self) -> u64 {
        let is_compressed = is_named_compressed(&self.path);
        let length = |files: &Files| match is_compressed {
            true => io::copy(&mut files.stream(&self.path).ok()?, &mut io::sink()).ok(),
            false => files.size(&self.path),
        };
        self.files.as_ref().and_then(length).unwrap_or(0)
    }

    fn read_head(files: &Files, path: &Path, is_document: bool) -> Self {
        let mut rollout =
            Self { path: path.to_owned(), is_document, files: Some(files.clone()), ..Self::default() };
        if is_document {
            files.peek(path, |document: Document| document.session).inspect(|it| rollout.take_header(it));
            return rollout;
        }
        for (place, line) in files.lines::<Line>(path).into_iter().flatten().take(OPENING_LINES).enumerate() {
            match &line.payload {
                Payload::Header(header) if place == 0 => rollout.take_header(header),
                Payload::Header(copied) => rollout.links.push(Key::new(&copied.id)),
                Payload::Bare if place == 0 && line.kind.is_empty() => {
                    line.raw.parse().inspect(|header| rollout.take_header(header));
                    break;
                }
                Payload::Event(event) if event.kind == "thread_settings_applied" => {}
                Payload::Event(event) => {
                    let turn = member::<String>(&event.rest, "turn_id").filter(|id| is_random(id));
                    rollout.links.extend(turn.map(Key::new));
                    break;
                }
                _ => {}
            }
        }
        rollout
    }

    fn take_header(&mut self, header: &Header) {
        let members = &header.rest;
        (self.thread_id, self.started) = (header.id.clone(), header.timestamp);
        self.cwd = header.cwd.as_ref().map(Key::new);
        self.forked_from_id = member(members, "forked_from_id");
        self.base = member(members, "history_base");

        let source = members.get("source").and_then(RawJson::parse::<Source>).map(|it| match it.subagent {
            TextOr::Text(kind) => SubagentSource { other: Some(kind.to_string()), ..Default::default() },
            TextOr::Other(source) => source,
        });
        let stated = |name| member(members, name).or_else(|| member(&source.as_ref()?.thread_spawn, name));
        self.parent_id = stated("parent_thread_id");
        self.subagent = (source.is_some() || self.parent_id.is_some()).then(|| Subagent {
            name: ["agent_role", "agent_nickname"]
                .into_iter()
                .find_map(stated)
                .or_else(|| source.as_ref()?.other.clone()),
            path: stated("agent_path"),
            own_from_ordinal: member(members, "subagent_history_start_ordinal"),
            is_reviewer: source.as_ref().is_some_and(|source| source.other.as_deref() == Some("review")),
        });
        self.links.extend(self.parent_id.iter().chain(&self.forked_from_id).map(Key::new));
    }
}
