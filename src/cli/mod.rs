//! The command line: it parses flags, calls the library and prints.

mod accounting_flags;
mod chat_flags;
mod choice;
mod commands;
mod config;
mod csv;
mod debug;
mod destination;
mod exit;
mod input;
mod limit_flags;
mod moment;
mod pipes;
mod plugins;
mod privacy_flags;
mod selection;
mod spend;
mod table;
mod tally;
mod terminal;
mod tilde;

use std::ffi::OsString;
use std::process::ExitCode;

use self::commands::CommandLine;

/// Runs the command line of this process, with every adapter and format that is linked into it.
pub fn run() -> ExitCode {
    ExitCode::from(run_with(std::env::args_os().collect()))
}

/// As [`run`], with the program's name and its arguments. It gives the exit code, and may also end the process.
pub fn run_with(arguments: Vec<OsString>) -> u8 {
    exit::tidy_on_interrupt();
    name_limits();
    // Pages that each thread keeps for later would be a quarter of the peak, and save no time.
    mimalloc::option_set(mimalloc::sys::mi_option_page_full_retain, 0);
    exit::conclude(CommandLine::read(arguments).run())
}

fn name_limits() {
    sessum_core::files::Limit::name_settings(limit_flags::flag_of);
}

/// For the Python package. It is no part of the interface.
#[doc(hidden)]
pub mod embedded {
    pub use super::commands::embedded::*;
    pub use super::run_with;
    pub use super::tilde::expand_tilde;
}
