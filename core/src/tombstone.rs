//! What an archive keeps of a session that it no longer holds.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::model::KeyDigest;

/// All that is left of a session: digests. It is stored as JSON, so members can only be added.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Tombstone {
    /// The whole session is forgotten. With neither this nor `people`, it has only turned out to be a part of
    /// another, and may come again.
    pub is_whole: bool,
    /// The people whose share of it is forgotten.
    pub people: BTreeSet<KeyDigest>,
    /// Its links, which still join its relatives.
    pub links: BTreeSet<KeyDigest>,
    /// The keys that it owned and that relatives have copies of. Those now count.
    pub keys: BTreeSet<KeyDigest>,
    /// The paths of its own files.
    pub files: BTreeSet<KeyDigest>,
    /// Its [lasting names](crate::stages::lasting_names), by which it is known in those files after an edit has changed its id.
    pub names: BTreeSet<KeyDigest>,
}

impl Tombstone {
    /// Whether someone asked for it.
    pub fn is_erasure(&self) -> bool {
        self.is_whole || !self.people.is_empty()
    }
}
