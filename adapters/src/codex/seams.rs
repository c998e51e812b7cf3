//! Where a rollout begins, in a file that several were joined into.

use serde::Deserialize;
use sessum_core::discovery::{Seam, Seams};
use sessum_core::json::RawJson;
use sessum_core::model::Timestamp;

use super::rollout::has_old_header;

/// A fork and a sub-agent hold copies of their ancestors' headers, which begin nothing.
#[derive(Default)]
pub(super) struct Headers {
    own: Option<Envelope>,
    /// The threads whose headers the current rollout has shown.
    copied: Vec<String>,
    follows_header: bool,
}

#[derive(Deserialize)]
struct Envelope {
    #[serde(rename = "type")]
    kind: String,
    /// When the line was written, which for a copy is when it was copied.
    timestamp: Option<Timestamp>,
    ordinal: Option<u64>,
    payload: Header,
}

#[derive(Deserialize)]
struct Header {
    id: String,
    timestamp: Option<Timestamp>,
}

/// Whether a record is the first line of one of the oldest rollouts.
fn is_bare_header(record: &RawJson) -> bool {
    record.as_str().contains("\"instructions\"")
        && record.parse().is_some_and(|members| has_old_header(&members) && members.get("type").is_none())
}

impl Headers {
    fn is_copy(&self, line: &Envelope, follows_header: bool) -> bool {
        let Some(own) = &self.own else { return false };
        let is_own = line.payload.id == own.payload.id;
        let is_later = if is_own { line.timestamp > own.timestamp } else { line.timestamp >= own.timestamp };
        (is_own || follows_header || self.copied.contains(&line.payload.id))
            && is_later
            && line.payload.timestamp <= own.payload.timestamp
            && line.ordinal != Some(0)
    }
}

impl Seams for Headers {
    fn see(&mut self, record: &RawJson) -> Seam {
        let follows_header = std::mem::take(&mut self.follows_header);
        if record.as_str().contains("\"session_meta\"")
            && let Some(line) = record.parse::<Envelope>()
            && line.kind == "session_meta"
        {
            if self.is_copy(&line, follows_header) {
                self.copied.push(line.payload.id);
                self.follows_header = true;
                return Seam::None;
            }
            *self = Self { own: Some(line), copied: Vec::new(), follows_header: true };
            return Seam::Start;
        }
        if is_bare_header(record) {
            *self = Self::default();
            return Seam::Start;
        }
        Seam::None
    }
}
