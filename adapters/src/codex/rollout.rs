//! What the name and the first lines of a rollout tell.

use std::io;
use std::path::Path;
use std::sync::{Arc, OnceLock};

use serde::Deserialize;
use sessum_core::Key;
use sessum_core::discovery::{Candidate, FileHead};
use sessum_core::files::{Files, is_named_compressed};
use sessum_core::json::{Members, TextOr};
use sessum_core::model::{KeyDigest, Timestamp};

use super::ids::is_random;
use super::line::{Document, Header, Line, Payload};
use super::reviews::Reviews;

/// The copied headers and the first turn's id are within this many lines.
const OPENING_LINES: usize = 8;

const UUID_LENGTH: usize = 36;

/// One file, as the candidate that was made of it tells.
#[derive(Clone, Copy)]
pub(super) struct Rollout<'c> {
    pub(super) candidate: &'c Candidate,
    pub(super) path: &'c Path,
    pub(super) thread_id: &'c str,
    pub(super) traits: &'c Traits,
}

/// What a candidate has no field for. One is held for each file throughout a run, so it is kept small.
#[derive(Default)]
pub(super) struct Traits {
    pub(super) is_document: bool,
    /// Unknown if the header is lost. An archive may then give the candidate an age.
    pub(super) started: Option<Timestamp>,
    /// What a `history_base` calls this file: the last id in its name.
    pub(super) rollout_id: Option<KeyDigest>,
    pub(super) cwd: Option<KeyDigest>,
    pub(super) is_subagent: bool,
    pub(super) is_reviewer: bool,
    origin: Option<Box<Origin>>,
    /// Those of the whole run.
    pub(super) reviews: OnceLock<Arc<Reviews>>,
    length: Option<Length>,
}

/// What has been learnt of a file so far.
#[derive(Default)]
pub(super) struct Scan {
    thread_id: String,
    /// The ancestors' ids and the first turn's.
    links: Vec<Key>,
    traits: Traits,
}

/// Where a thread comes from, if it is a fork, a sub-agent or a continuation.
#[derive(Clone, PartialEq)]
pub(super) struct Origin {
    pub(super) parent_id: Option<String>,
    pub(super) forked_from_id: Option<String>,
    pub(super) base: Option<HistoryBase>,
    pub(super) agent_name: Option<String>,
    /// What the second generation of agent tools calls a sub-agent.
    pub(super) agent_path: Option<String>,
    /// A sub-agent's copy of its parent's history ends here at the latest.
    pub(super) own_from_ordinal: Option<u64>,
}

static NO_ORIGIN: Origin = Origin {
    parent_id: None,
    forked_from_id: None,
    base: None,
    agent_name: None,
    agent_path: None,
    own_from_ordinal: None,
};

enum Length {
    Known(u64),
    /// To measure it takes a pass over the file.
    Compressed(Box<Files>),
}

/// The history that a rollout continues without a copy of it.
#[derive(Clone, PartialEq, Deserialize)]
pub(super) struct HistoryBase {
    #[serde(rename = "thread_id")]
    pub(super) rollout_id: Key,
    pub(super) end_ordinal_exclusive: Option<u64>,
}

#[derive(Deserialize)]
struct Source {
    subagent: TextOr<SubagentSource>,
}

#[derive(Deserialize)]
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

/// Whether an object has what every header of the two generations without envelopes has.
pub(super) fn has_old_header(members: &Members) -> bool {
    ["id", "timestamp", "instructions"].iter().all(|name| members.get(name).is_some())
}

/// Other programs' files have those members too.
fn is_only_old_header(members: &Members) -> bool {
    let known = ["id", "timestamp", "instructions", "git", "user", "version", "model"];
    has_old_header(members) && members.iter().all(|(name, _)| known.contains(&&*name.as_str()))
}

fn uuid_at_end(name: &str) -> Option<&str> {
    let id = name.get(name.len().checked_sub(UUID_LENGTH)?..)?;
    id.split('-').map(str::len).eq([8, 4, 4, 4, 12]).then_some(id)
}

impl<'c> Rollout<'c> {
    /// `None` if the candidate is made of others.
    pub(super) fn of(candidate: &'c Candidate) -> Option<Self> {
        Some(Self {
            candidate,
            path: candidate.path(),
            thread_id: candidate.harness_session_id(),
            traits: candidate.data()?,
        })
    }

    pub(super) fn origin(self) -> &'c Origin {
        self.traits.origin.as_deref().unwrap_or(&NO_ORIGIN)
    }

    pub(super) fn reviews(self) -> Option<&'c Reviews> {
        self.traits.reviews.get().map(Arc::as_ref)
    }

    /// Its size on the disk, if that has been looked up.
    pub(super) fn stored_bytes(self) -> Option<u64> {
        if let Some(Length::Known(bytes)) = self.traits.length { Some(bytes) } else { None }
    }

    /// Its size once decompressed.
    pub(super) fn length(self) -> Option<u64> {
        match self.traits.length.as_ref()? {
            Length::Known(bytes) => Some(*bytes),
            Length::Compressed(files) => io::copy(&mut files.stream(self.path).ok()?, &mut io::sink()).ok(),
        }
    }
}

impl Scan {
    /// A file that is named like a rollout. If its header is lost, the name still tells its thread.
    pub(super) fn named(files: &Files, path: &Path, name: &str) -> Option<Candidate> {
        // A formatter's output is often saved as `.json`.
        let has_lines = || files.head(path, 1 << 10).is_ok_and(|head| head.as_str().contains("\"payload\""));
        let mut scan = Self::read_head(files, path, name.ends_with(".json") && !has_lines());
        let stem = name.rsplit_once('.').map_or(name, |(stem, _)| stem);
        scan.traits.rollout_id = uuid_at_end(stem).map(|id| Key::new(id).digest());
        if scan.thread_id.is_empty() {
            scan.thread_id = uuid_at_end(stem.split('_').next()?)?.into();
        }
        scan.into_candidate(path)
    }

    pub(super) fn renamed(head: &FileHead<'_>) -> Option<Candidate> {
        let opening = head.first_record::<Opening>();
        let is_document = opening.as_ref().and_then(|it| it.session.as_ref()).is_some_and(is_only_old_header);
        let is_bare = opening.is_some_and(|it| it.kind.is_none() && is_only_old_header(&it.rest));
        if !(is_document || is_bare || head.contains("\"payload\"")) {
            return None;
        }
        Self::read_head(head.files(), head.path(), is_document).into_candidate(head.path())
    }

    fn into_candidate(self, path: &Path) -> Option<Candidate> {
        if self.thread_id.is_empty() {
            return None;
        }
        let identity = Key::new(&self.thread_id);
        let mut candidate = Candidate::new(self.thread_id, identity, path)
            .with_age(self.traits.started)
            .with_links(self.links.into_iter().chain([identity]))
            .child_of(self.traits.origin.as_ref().and_then(|origin| origin.parent_id.as_ref()));
        if let Some(Length::Known(bytes)) = self.traits.length {
            candidate = candidate.with_bytes(bytes);
        }
        Some(candidate.with_data(self.traits))
    }

    fn read_head(files: &Files, path: &Path, is_document: bool) -> Self {
        let length = if is_named_compressed(path) {
            Some(Length::Compressed(Box::new(files.clone())))
        } else {
            files.size(path).map(Length::Known)
        };
        let mut scan =
            Self { traits: Traits { is_document, length, ..Traits::default() }, ..Self::default() };
        if is_document {
            if let Some(header) = files.peek(path, |document: Document| document.session) {
                scan.take_header(&header);
            }
            return scan;
        }
        for (index, line) in files.lines::<Line>(path).into_iter().flatten().take(OPENING_LINES).enumerate() {
            match &line.payload {
                Payload::Header(header) if index == 0 => scan.take_header(header),
                Payload::Header(copied) => scan.links.push(Key::new(&copied.id)),
                Payload::Bare if index == 0 && line.kind.is_empty() => {
                    if let Some(header) = line.raw.parse() {
                        scan.take_header(&header);
                    }
                    break;
                }
                Payload::Event(event) if event.kind != "thread_settings_applied" => {
                    let turn = event.rest.parse::<String>("turn_id").filter(|id| is_random(id));
                    scan.links.extend(turn.map(Key::new));
                    break;
                }
                _ => {}
            }
        }
        scan
    }

    fn take_header(&mut self, header: &Header) {
        self.thread_id = header.id.as_str().into();
        self.traits.started = header.timestamp;
        self.traits.cwd = header.cwd.as_ref().map(|cwd| Key::new(cwd).digest());
        let mut origin = NO_ORIGIN.clone();
        origin.forked_from_id = header.rest.parse("forked_from_id");
        origin.base = header.rest.parse("history_base");

        let source = header.rest.parse::<Source>("source").map(|source| source.subagent);
        let has_source = source.is_some();
        let (kind, spawn) = match source {
            Some(TextOr::Text(kind)) => (Some(kind.to_string()), Members::default()),
            Some(TextOr::Other(source)) => (source.other, source.thread_spawn),
            None => (None, Members::default()),
        };
        let stated = |name| header.rest.parse::<String>(name).or_else(|| spawn.parse(name));
        origin.parent_id = stated("parent_thread_id");
        self.links.extend(origin.parent_id.iter().chain(&origin.forked_from_id).map(Key::new));
        if has_source || origin.parent_id.is_some() {
            self.traits.is_subagent = true;
            self.traits.is_reviewer = kind.as_deref() == Some("review");
            origin.agent_name = stated("agent_role").or_else(|| stated("agent_nickname")).or(kind);
            origin.agent_path = stated("agent_path");
            origin.own_from_ordinal = header.rest.parse("subagent_history_start_ordinal");
        }
        self.traits.origin = (origin != NO_ORIGIN).then(|| Box::new(origin));
    }
}
