//! The Agent Session Format: a file of JSON Lines for each thread, in which every entry is named by a hash.
//!
//! | Job | File |
//! |---|---|
//! | split a session into threads, and name them and their calls | `plan.rs` |
//! | turn a thread's spans into entries | `thread.rs`, `path.rs`, `items.rs` |
//! | spell and hash entries | `log.rs`, `hash.rs` |
//! | the request that the format's rules give, and whether it was the one sent | `context.rs`, `witness.rs` |
//! | check any file | `schema.rs`, `verify.rs`, `numbers.rs` |

mod context;
mod hash;
mod items;
mod log;
mod numbers;
mod path;
mod plan;
mod schema;
mod thread;
mod verify;
mod witness;

use std::collections::HashMap;

use sessum_core::Histories;
use sessum_core::model::{Session, Span};
use sessum_core::request::Rebuilder;

use crate::folder::Part;
use crate::losses::Losses;
use crate::{Error, Exported, Format, FormatRegistration, OutputFolder, Target, Verifier};

/// A header's `format` is this and the number of a draft.
const FORMAT_PREFIX: &str = "agentsession/0.";
/// The first draft with today's hashes.
const OLDEST_DRAFT: u32 = 5;
const NEWEST_DRAFT: u32 = 22;

struct Asf;

inventory::submit!(FormatRegistration::new(&Asf));

impl Format for Asf {
    fn name(&self) -> &str {
        "asf"
    }

    fn description(&self) -> &str {
        "a folder in the Agent Session Format, with hashed entries"
    }

    fn export(&self, histories: Histories, target: &Target) -> Result<Exported, Error> {
        let folder = OutputFolder::create(target, self.name())?;
        let rebuilder = histories.rebuilder();
        folder.export_parts(histories, "jsonl", |session, losses| files(session, &rebuilder, losses))
    }

    fn verifier(&self) -> Option<Verifier> {
        Some(Box::new(verify::File::default()))
    }
}

/// A sub-agent's file comes before its parent's, which names its last entry.
fn files(session: &Session, rebuilder: &Rebuilder, losses: &mut Losses) -> Vec<Part> {
    // Times are required and hashed, so one from the clock would give other ids on every run.
    let Some(start) = session.time().or_else(|| session.spans.iter().find_map(Span::time)) else {
        losses.add("sessions without any time");
        return Vec::new();
    };
    let natives = session.spans.iter().map(|span| &span.native).chain([&session.native]);
    for _ in natives.flatten() {
        losses.add("native members");
    }

    let mut endings = HashMap::new();
    let write = |plan: &plan::Plan<'_>| {
        let (bytes, ending) = thread::write(session, plan, start, &endings, rebuilder, losses);
        let run = plan.run.as_ref().map(|run| run.span.id);
        endings.extend(run.map(|run| (run, ending)));
        Part { run, bytes }
    };
    plan::of(session).iter().rev().map(write).collect()
}
