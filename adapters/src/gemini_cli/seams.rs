//! Where a chat's file begins, in one that several were joined into.

use serde::Deserialize;
use serde::de::IgnoredAny;
use sessum_core::discovery::{Seam, Seams};
use sessum_core::json::RawJson;
use sessum_core::model::Timestamp;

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

impl Header {
    /// A resume writes the header again, with a later time. Some versions give sub-agents their parent's id.
    fn repeats(&self, first: &Self) -> bool {
        let is_subagent = |header: &Self| header.kind.as_deref() == Some("subagent");
        self.session_id == first.session_id
            && self.start_time >= first.start_time
            && is_subagent(self) == is_subagent(first)
            && (!is_subagent(self) || self.start_time == first.start_time)
            && self.messages.is_none()
            && first.messages.is_none()
    }
}

impl Seams for Headers {
    fn see(&mut self, record: &RawJson) -> Seam {
        if !record.as_str().contains("\"projectHash\"") {
            return Seam::None;
        }
        let Some(header) = record.parse::<Header>() else { return Seam::None };
        if self.0.as_ref().is_some_and(|first| header.repeats(first)) {
            return Seam::None;
        }
        self.0 = Some(header);
        Seam::Start
    }
}
