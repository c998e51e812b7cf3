//! What an export remembers of the settling of copies.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{KeyDigest, Timestamp};

/// What tells the sessions that may hold copies of this one's records, so that an export can be read
/// beside other histories and each call is still counted once.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Lineage {
    /// The time by which it is older or younger than its relatives. The oldest holder of a `key` owns it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub age: Option<Timestamp>,
    /// Sessions that share a link, directly or through others, are relatives.
    pub links: Vec<KeyDigest>,
    /// The originals that it holds, which a relative's spans may name in `copy_of`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub holds: Vec<KeyDigest>,
    /// When the session itself began, if `started_at` is earlier because it counts older records.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub own_start: Option<Timestamp>,
}
