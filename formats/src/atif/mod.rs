//! ATIF, Harbor's Agent Trajectory Interchange Format: one trajectory a session, with its sub-agents embedded.

mod document;
mod steps;
mod trajectory;
mod verify;

use std::path::Path;

use sessum_core::model::Session;
use sessum_core::schema::NamedSchema;
use sessum_core::{Histories, json};

use crate::losses::Losses;
use crate::{
    Encoded, Error, Exported, Format, FormatRegistration, Options, OutputFolder, Target, Verifier,
    format_for, jsonl,
};

struct Atif;

inventory::submit!(FormatRegistration::new(&Atif));
inventory::submit!(NamedSchema::of::<document::Trajectory>("atif"));

impl Format for Atif {
    fn name(&self) -> &str {
        "atif"
    }

    fn description(&self) -> &str {
        "Harbor's trajectories: a folder with one file a session, or one a line"
    }

    fn encode(&self, session: &Session, _: &Options) -> Result<Encoded, Error> {
        let mut losses = Losses::default();
        let bytes = file(session, &mut losses).unwrap_or_default();
        Ok(losses.with_bytes(bytes))
    }

    fn export(&self, histories: Histories, target: &Target) -> Result<Exported, Error> {
        if target.path.as_deref().is_none_or(names_a_file) {
            return jsonl::export_lines(histories, target, trajectory::of);
        }
        OutputFolder::create(target, self.name())?.export(histories, "json", file)
    }

    fn verifier(&self) -> Option<Verifier> {
        Some(Box::new(verify::faults))
    }
}

fn file(session: &Session, losses: &mut Losses) -> Option<Vec<u8>> {
    let mut bytes = Vec::new();
    json::write_indented(&mut bytes, &trajectory::of(session, losses)?).ok()?;
    bytes.push(b'\n');
    Some(bytes)
}

fn names_a_file(path: &Path) -> bool {
    path.metadata()
        .map_or_else(|_| path.extension().is_some() && format_for(path).is_some(), |found| !found.is_dir())
}
