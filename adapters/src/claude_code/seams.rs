//! Where a transcript begins, in a file that several were joined into.
//!
//! There is no header, and a fork's records may name the session that they were copied from. So a transcript is a
//! chain of records, and is named for the session of its last.

use rustc_hash::FxHashSet;
use serde::Deserialize;
use sessum_core::discovery::{Seam, Seams};
use sessum_core::json::RawJson;
use sessum_core::{Key, Text};

/// Types of record that name no session, and that a file may begin with.
const PREAMBLE: &[&str] = &["summary", "file-history-snapshot", "fork-context-ref"];

#[derive(Default)]
pub(super) struct Chains(Option<Chain>);

struct Chain {
    session: String,
    agent: Option<String>,
    records: FxHashSet<Key>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Link {
    #[serde(rename = "type")]
    kind: Text,
    uuid: Option<Text>,
    parent_uuid: Option<Text>,
    /// What a compaction follows.
    logical_parent_uuid: Option<Text>,
    session_id: Option<String>,
    #[serde(default)]
    is_sidechain: bool,
    agent_id: Option<String>,
}

impl Chain {
    fn goes_on_with(&self, link: &Link, record: Key, session: &str) -> bool {
        // In 1.0 sub-agents have no id and no file.
        if link.is_sidechain && link.agent_id.is_none() {
            return true;
        }
        let is_copy = self.records.contains(&record);
        let parent = link.parent_uuid.as_ref().or(link.logical_parent_uuid.as_ref());
        if link.agent() != self.agent.as_deref() {
            false
        } else if session == self.session {
            !(is_copy && link.parent_uuid.is_none())
        } else {
            !is_copy && parent.is_some_and(|parent| self.records.contains(&Key::new(parent)))
        }
    }

    fn path(&self) -> String {
        match &self.agent {
            Some(agent) => format!("{}/subagents/agent-{agent}.jsonl", self.session),
            None => format!("{}.jsonl", self.session),
        }
    }
}

impl Link {
    fn agent(&self) -> Option<&str> {
        if self.is_sidechain { self.agent_id.as_deref() } else { None }
    }
}

impl Chains {
    /// For a record outside the conversation.
    fn is_lead(&self, link: &Link) -> bool {
        match &link.session_id {
            Some(session) => {
                self.0.as_ref().is_none_or(|chain| chain.agent.is_some() || chain.session != *session)
            }
            None => PREAMBLE.iter().any(|kind| link.kind == *kind),
        }
    }
}

impl Seams for Chains {
    fn see(&mut self, record: &RawJson) -> Seam {
        let Some(link) = record.parse::<Link>() else { return Seam::None };
        let (Some(uuid), Some(session)) = (&link.uuid, &link.session_id) else {
            return if self.is_lead(&link) { Seam::Lead } else { Seam::None };
        };
        let record = Key::new(uuid);
        if let Some(chain) = &mut self.0
            && chain.goes_on_with(&link, record, session)
        {
            chain.records.insert(record);
            if chain.session == *session {
                return Seam::None;
            }
            chain.session.clone_from(session);
            return Seam::Rename(chain.path());
        }
        let agent = link.agent().map(str::to_owned);
        let chain = Chain { session: session.clone(), agent, records: FxHashSet::from_iter([record]) };
        Seam::StartOf(self.0.insert(chain).path())
    }
}
