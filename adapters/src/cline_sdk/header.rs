//! What the manifest and the lead's envelope say about the session as a whole.

use sessum_core::json::{Members, RawJson};
use sessum_core::model::FindingCode;
use sessum_core::{SessionBuilder, Text};

use super::native::IndexRow;
use super::stored::{Envelope, Manifest};
use crate::shared::members::member;

pub(super) fn read(manifest: &Manifest, lead: &Envelope, session: &mut SessionBuilder<'_>) {
    let metadata = &manifest.metadata;
    let git: Members = member(metadata, "git").unwrap_or_default();
    let header = session.header();
    header.title = member(metadata, "title");
    header.cwd = manifest.cwd.clone().or_else(|| member(&manifest.rest, "workspace_root"));
    (header.git_branch, header.git_remote) = (member(&git, "branch"), member(&git, "url"));
    header.harness_variant = manifest.source.clone().or_else(|| member(&lead.origin, "source"));
    header.harness_version = member(&lead.origin, "version")
        .or_else(|| member(&member(metadata, "sessionHistoryOrigin")?, "version"));
    header.harness_status = manifest.status.clone();
    header.started_at = manifest.started_at;
    // With this marker, the time is when a later process noticed that the session's was gone.
    header.ended_at = manifest.ended_at.filter(|_| metadata.get("terminal_marker").is_none());
    check_version(manifest.version, session);

    if session.keeps_content() {
        let (mut rest, mut metadata) = (manifest.rest.clone(), metadata.clone());
        if !lead.messages().is_empty() {
            rest.remove("prompt");
        }
        let hub_prompt: Option<Text> = member(&metadata, "systemPrompt");
        if lead.system_prompt.is_none() || lead.system_prompt == hub_prompt {
            metadata.remove("systemPrompt");
        }
        metadata.remove("title");
        // The remote's URL may hold a password, which the builder takes out of the header's copy.
        metadata.remove("git");
        session.keep_members("manifest", &rest);
        session.keep_members("metadata", &metadata);
        session.keep_members("origin", &lead.origin);
        session.keep_members("history", &lead.rest);
    }
}

pub(super) fn check_version(version: Option<u64>, session: &mut SessionBuilder<'_>) {
    if let Some(version) = version.filter(|&version| version != 1) {
        session.note(FindingCode::UnknownVersion, format!("the file's version is {version}, not 1"));
    }
}

/// A session's row repeats its manifest, and stands in for one that is lost.
pub(super) fn manifest_from_row(row: &IndexRow) -> Manifest {
    let named = [("provider", row.provider()), ("model", row.model())];
    Manifest {
        source: row.source(),
        started_at: row.started_at(),
        ended_at: row.ended_at(),
        status: row.status(),
        cwd: row.cwd(),
        metadata: row.metadata().unwrap_or_default(),
        rest: named.into_iter().filter_map(|(name, value)| Some((name, RawJson::of(&value?)))).collect(),
        ..Manifest::default()
    }
}
