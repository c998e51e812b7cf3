//! The format's hashes: SHA-256 over the form of RFC 8785.

use serde_json::{Map, Value};
use sessum_core::json::to_canonical;
use sha2::{Digest, Sha256};

/// The members of an entry that its `id` covers directly. All others but `id` are its body.
pub(super) const ENVELOPE: [&str; 4] = ["type", "parent", "parents", "ts"];

/// `body` is in canonical form.
pub(super) fn entry_id(mut envelope: Map<String, Value>, body: &[u8]) -> String {
    envelope.insert("content".to_owned(), spell(Sha256::new_with_prefix(body)).into());
    spell(Sha256::new_with_prefix(to_canonical(&envelope.into())))
}

pub(super) fn spell(digest: Sha256) -> String {
    format!("sha256:{}", hex::encode(digest.finalize()))
}
