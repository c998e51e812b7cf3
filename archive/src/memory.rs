//! What an archive remembers as a whole.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use sessum_core::model::KeyDigest;
use sessum_core::stages::Forgotten;

use crate::{Fallible, Settings};

/// It is stored as JSON, so members can only be added.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Memory {
    /// `None` in a new archive, and in one that has not recorded them.
    pub(crate) settings: Option<Settings>,
    /// For as long as `settings` are unknown, the digest of them that version 1 kept.
    pub(crate) first_options: Option<KeyDigest>,
    pub(crate) forgotten: Forgotten,
    pub(crate) shards: Shards,
}

/// Where the families of a sharded run went, those of other shards too. Every shard sees all files, so all remember
/// the same, and a family stays in its shard when the sessions that it was placed by are deleted.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Shards {
    pub(crate) count: u32,
    pub(crate) by_link: BTreeMap<KeyDigest, u32>,
}

impl Memory {
    pub(crate) fn parse(json: &[u8]) -> Fallible<Self> {
        Ok(serde_json::from_slice(json).map_err(|error| format!("its settings are damaged: {error}"))?)
    }
}
