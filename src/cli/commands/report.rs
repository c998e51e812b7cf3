//! `sessum report`.

use std::path::{Path, PathBuf};

use clap::{Args, ValueHint};
use sessum_formats::{Target, write_report};

use super::convert::spare_sources;
use crate::cli::exit::Verdict;
use crate::cli::input::{Input, expand_tilde};
use crate::cli::terminal;

const EXAMPLES: &str = "\
Examples:
  sessum report -o report.html
  sessum report homes/ --since 30d --timezone Europe/Oslo --prices ours.json -o month.html";

/// Write one HTML page of spend, tokens, failing tools and sessions
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Report {
    /// The page, which needs no other file and no network; - for standard output
    #[arg(short, long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    output: PathBuf,

    #[command(flatten)]
    input: Input,
}

impl Report {
    pub(crate) fn run(self) -> anyhow::Result<Verdict> {
        let path = (self.output != Path::new("-")).then(|| expand_tilde(&self.output));
        let (histories, calls) = self.input.discover_calls(Vec::new())?;
        if let Some(path) = &path {
            spare_sources(&histories, path)?;
        }
        let report =
            write_report(histories, &calls, &path.as_ref().map_or_else(Target::default, Target::at))?.report;
        let verdict = self.input.conclude(&report);
        if !self.input.is_quiet()
            && let Some(path) = path
        {
            let negation = if report.found_nothing() { " not" } else { "" };
            terminal::say(&format!("{} was{negation} written", path.display()));
        }
        Ok(verdict)
    }
}
