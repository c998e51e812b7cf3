//! Where a chat's file begins, in one that several were joined into.

use serde::Deserialize;
use serde::de::IgnoredAny;
use sessum_core::discovery::{Seam, Seams};
use sessum_core::json::RawJson;
use sessum_core::model::Timestamp;

const UNKNOWN_PARENT: &str = "unknown";

/// The header that began the current file.
#[derive(Default)]
pub(super) struct Headers(Option<Header>);

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Header {
    session_id: String,
    #[serde(rename = "projectHash")]
    _project_hash: IgnoredAny,
    start_time: Option<Timestamp>,
    kind: Option<String>,
    /// With these it is a whole document.
    messages: Option<IgnoredAny>,
}

/// A reply, for the sub-agents that it started.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Reply {
    tool_calls: Vec<Call>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Call {
    agent_id: Option<String>,
}

impl Header {
    fn is_subagent(&self) -> bool {
        self.kind.as_deref() == Some("subagent")
    }

    /// A resume writes the header again, with a later time. Some versions give sub-agents their parent's id.
    fn repeats(&self, first: &Self) -> bool {
        self.session_id == first.session_id
            && self.start_time >= first.start_time
            && self.is_subagent() == first.is_subagent()
            && (!self.is_subagent() || self.start_time == first.start_time)
            && self.messages.is_none()
            && first.messages.is_none()
    }
}

impl Headers {
    fn begin(&mut self, header: Header) -> Seam {
        let id = &header.session_id;
        let seam = if !header.is_subagent() || header.messages.is_some() {
            Seam::Start
        } else if self.0.as_ref().is_some_and(|previous| previous.session_id == *id) {
            let started = header.start_time.map_or(0, Timestamp::as_millis);
            Seam::StartOf(format!("session-{id}-{started}.jsonl"))
        } else {
            Seam::StartOf(subagent_path(UNKNOWN_PARENT, id))
        };
        self.0 = Some(header);
        seam
    }
}

/// Only its folder tells a sub-agent's parent.
fn subagent_path(parent: &str, id: &str) -> String {
    format!("{parent}/{id}.jsonl")
}

impl Seams for Headers {
    fn see(&mut self, record: &RawJson) -> Seam {
        if record.as_str().contains("\"projectHash\"")
            && let Some(header) = record.parse::<Header>()
            && !self.0.as_ref().is_some_and(|first| header.repeats(first))
        {
            return self.begin(header);
        }
        if let Some(own) = &self.0
            && record.as_str().contains("\"agentId\"")
            && let Some(reply) = record.parse::<Reply>()
        {
            let adopt =
                |id: String| (subagent_path(UNKNOWN_PARENT, &id), subagent_path(&own.session_id, &id));
            let agents = reply.tool_calls.into_iter().filter_map(|call| call.agent_id);
            return Seam::Move(agents.map(adopt).collect());
        }
        Seam::None
    }
}
