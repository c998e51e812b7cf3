//! ATIF, Harbor's Agent Trajectory Interchange Format: one JSON document a trajectory, for any agent.

mod discovery;
mod document;
mod read;
mod steps;
mod tools;
mod totals;
mod user_steps;

use sessum_core::discovery::{Candidate, Collection, FileHead};
use sessum_core::{Adapter, AdapterRegistration, SessionBuilder};

struct Atif;

inventory::submit!(AdapterRegistration::new(&Atif));

impl Adapter for Atif {
    fn harness(&self) -> &str {
        "atif"
    }

    fn description(&self) -> &str {
        "ATIF trajectories of every version, as Harbor writes them for any agent"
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
