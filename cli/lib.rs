//! Converts the histories of coding agents into one neutral session and span model.
//!
//! This is [`sessum_core`] with the built-in adapters and formats linked, and the command line on top.
//!
//! ```
//! let histories = sessum::Reader::new().discover(["fixtures"])?;
//! let report = histories.for_each(|session| {
//!     println!("{} {}: {} model calls", session.harness, session.id, session.summary.llm_calls);
//! });
//! assert!(report.harnesses["mcphost"].sessions > 0);
//! # Ok::<(), sessum::Error>(())
//! ```

mod accounting_flags;
mod chat_flags;
mod choice;
mod commands;
pub mod conformance;
mod conversation;
mod csv;
mod exit;
mod input;
mod limit_flags;
mod moment;
mod pipes;
mod plugins;
mod privacy_flags;
mod spend;
mod table;
mod tally;
mod terminal;
mod validation;

use std::process::ExitCode;

use clap::Parser;
pub use sessum_adapters as harnesses;
pub use sessum_core::*;
pub use sessum_formats as formats;

use crate::commands::CommandLine;

/// Runs the command line of this process, with every adapter and format that is linked into it.
pub fn run() -> ExitCode {
    exit::tidy_on_interrupt();
    exit::conclude(CommandLine::parse().run())
}
