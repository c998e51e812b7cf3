//! The flags that say what calls cost and whose sessions they are.

use std::path::{Path, PathBuf};

use anyhow::Context;
use clap::builder::NonEmptyStringValueParser;
use clap::{Args, ValueHint};
use sessum_core::Identity;
use sessum_core::files::Files;
use sessum_core::pricing::Prices;

use crate::input::expand_tilde;

#[derive(Args)]
#[command(next_help_heading = "Prices and owners")]
pub(crate) struct AccountingFlags {
    /// Your own prices, laid over the built-in ones, in US dollars per million tokens:
    /// {"MODEL": {"input": 1, "output": 2, "cache_read": 0.1, "cache_write": 1.25, "cache_write_1h": 2}}
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    prices: Option<PathBuf>,

    /// Label every session with this organisation
    #[arg(long, value_name = "ID", value_parser = NonEmptyStringValueParser::new())]
    org_id: Option<String>,

    /// Label every session with this person
    #[arg(long, value_name = "NAME", value_parser = NonEmptyStringValueParser::new())]
    auth_subject: Option<String>,

    /// Label the sessions in FOLDER/NAME with the person NAME; the others get --auth-subject
    #[arg(long, value_name = "FOLDER", requires = "paths", value_hint = ValueHint::DirPath)]
    auth_subject_from: Option<PathBuf>,
}

impl AccountingFlags {
    pub(crate) fn prices(&self) -> anyhow::Result<Prices> {
        let Some(path) = &self.prices else { return Ok(Prices::built_in()) };
        let load = || anyhow::Ok(Prices::with_overrides(&read_text(&expand_tilde(path))?)?);
        load().with_context(|| format!("cannot use the prices in {}", path.display()))
    }

    pub(crate) fn identity(&self) -> Identity {
        let mut identity = Identity::default();
        identity.org_id = self.org_id.clone();
        identity.auth_subject = self.auth_subject.clone();
        identity.homes = self.auth_subject_from.as_deref().map(expand_tilde);
        identity
    }
}

/// A file comes through the core, which knows the UTF-16 that Windows PowerShell writes; a pipe is UTF-8.
fn read_text(path: &Path) -> anyhow::Result<String> {
    Ok(match path.is_file() {
        true => std::io::read_to_string(Files::on_disk().stream(path)?)?,
        false => std::fs::read_to_string(path)?,
    })
}
