//! ATIF, Harbor's Agent Trajectory Interchange Format: one JSON document a trajectory, for any agent.

mod discovery;
mod document;
mod read;
mod steps;
mod tools;
mod totals;

use sessum_core::discovery::{Candidate, Collection, FileHead};
use sessum_core::{Adapter, AdapterRegistration, Harness, SessionBuilder};

static ATIF: Harness =
    Harness::new("atif", "ATIF trajectories of every version, as Harbor writes them for any agent")
        .names(&["trajectory*.json", "trajectory*.jsonl", "trajectory*.ndjson"])
        // One of these comes early, whatever the order of the members.
        .signs(&["\"ATIF-v", "\"step_id\"", "\"tool_definitions\""]);

struct Atif;

inventory::submit!(AdapterRegistration::new(&Atif));

impl Adapter for Atif {
    fn declaration(&self) -> Option<&Harness> {
        Some(&ATIF)
    }

    fn scan_file(&self, head: &FileHead<'_>) -> Option<Candidate> {
        discovery::scan_file(head)
    }

    fn scan_collection(&self, head: &FileHead<'_>) -> Option<Collection> {
        discovery::scan_lines(head)
    }

    fn assemble(&self, candidates: Vec<Candidate>) -> Vec<Candidate> {
        discovery::roots(candidates)
    }

    fn read(&self, candidate: &Candidate, session: &mut SessionBuilder<'_>) {
        read::read(candidate, session);
    }
}
