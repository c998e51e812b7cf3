//! `sessum validate`.

use std::fmt::Display;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use clap::{Args, ValueHint};
use sessum_core::files::{Files, url_scheme};
use sessum_core::schema::NamedSchema;

use super::schema;
use crate::exit::Verdict;
use crate::input::expand_tilde;
use crate::terminal::{self, counted, printable};
use crate::validation::{Agreement, Validator};

/// Faults that are printed for one file; the rest are counted.
const PRINTED_FAULTS: u64 = 50;

const EXAMPLES: &str = "\
Examples:
  sessum validate history.jsonl.zst
  sessum convert | sessum validate -";

/// Check what sessum wrote: its syntax, its JSON Schema and its format's own rules
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Validate {
    /// JSON Lines or indented JSON, compressed or not, or a folder of such files; - is standard input
    #[arg(value_name = "FILE", required = true, value_hint = ValueHint::AnyPath)]
    files: Vec<PathBuf>,

    #[arg(long, value_name = "NAME", help = schema::schema_help() + " [default: told from the first record]")]
    schema: Option<String>,

    /// Print faults only
    #[arg(short, long)]
    quiet: bool,
}

impl Validate {
    pub(crate) fn run(self) -> anyhow::Result<Verdict> {
        let others = if self.schema.is_some() { Vec::new() } else { NamedSchema::all() };
        let validator = Validator::new(schema::named(self.schema.as_deref().unwrap_or("session"))?, others);
        let mut verdict = Verdict::Done;
        let mut agreement = Agreement::default();
        for named in &self.files {
            if let Some(scheme) = url_scheme(named) {
                return Err(sessum_core::Error::Url(scheme).into());
            }
            for path in files_of(named).with_context(|| format!("cannot read {}", named.display()))? {
                if !self.is_valid(&validator, &mut agreement, &path)? {
                    verdict = Verdict::Failed;
                }
            }
        }
        Ok(verdict)
    }

    fn is_valid(
        &self,
        validator: &Validator,
        agreement: &mut Agreement,
        path: &Path,
    ) -> anyhow::Result<bool> {
        let stream = open(path).with_context(|| format!("cannot read {}", path.display()))?;
        let mut faults = 0;
        let mut report = |fault: &dyn Display| {
            faults += 1;
            if faults <= PRINTED_FAULTS {
                // A reader that has had enough must not turn the verdict into success.
                let _ = terminal::print(&printable(&format!("{}: {fault}", path.display())));
            }
        };
        let checked = validator.check(stream, |fault| report(&fault));
        let disagreements = agreement.add(path, checked.whole.claims);
        checked.whole.faults.iter().chain(&disagreements).for_each(|fault| report(fault));
        if !self.quiet {
            let records = counted(checked.records, &format!("{} record", checked.schema));
            let state = if faults == 0 {
                "valid".to_owned()
            } else {
                format!("not valid, {}", counted(faults, "fault"))
            };
            let notes: String = checked.whole.notes.iter().flat_map(|note| ["; ", note]).collect();
            terminal::say(&format!("{}: {records}, {state}{notes}", path.display()));
        }
        Ok(faults == 0)
    }
}

/// A file itself, or the JSON files in a folder.
fn files_of(named: &Path) -> anyhow::Result<Vec<PathBuf>> {
    let path = expand_tilde(named);
    if !path.is_dir() {
        return Ok(vec![path]);
    }
    let mut files = Files::on_disk().list(&path)?;
    files.retain(|file| {
        !file.is_folder() && [".json", ".jsonl", ".ndjson"].iter().any(|end| file.name().ends_with(end))
    });
    ensure!(!files.is_empty(), "it holds no JSON file");
    Ok(files.iter().map(|file| file.path().to_owned()).collect())
}

fn open(path: &Path) -> anyhow::Result<Box<dyn Read>> {
    if path == Path::new("-") {
        return Ok(Box::new(io::stdin()));
    }
    Ok(Box::new(Files::on_disk().stream(path)?))
}
