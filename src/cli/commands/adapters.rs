//! `sessum adapters`.

use std::convert::Infallible;

use clap::Args;
use schemars::JsonSchema;
use serde::Serialize;
use sessum_adapters::plugin::Plugins;
use sessum_core::schema::NamedSchema;
use sessum_core::{Adapter, Detail, Location, Reader, Report};

use crate::cli::exit::Verdict;
use crate::cli::plugins::PluginArgs;
use crate::cli::table::{self, Align};
use crate::cli::terminal::{self, grouped};

/// List the harnesses, where each writes on this system, and what is there
#[derive(Args)]
pub(crate) struct Adapters {
    /// Print one JSON object, which `sessum schema adapters` describes
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    plugins: PluginArgs,
}

/// What `sessum adapters --json` prints.
#[derive(Serialize, JsonSchema)]
struct AdapterList {
    /// The adapters, those that found sessions first.
    adapters: Vec<AdapterRow>,
}

inventory::submit!(NamedSchema::of::<AdapterList>("adapters"));

/// One adapter.
#[derive(Serialize, JsonSchema)]
struct AdapterRow {
    /// Its harness, as `--harness` takes it.
    harness: String,
    /// What it reads.
    description: String,
    /// Its program, if it is a plugin.
    #[serde(skip_serializing_if = "Option::is_none")]
    plugin: Option<String>,
    /// The sessions in its default locations.
    sessions: u64,
    /// Where it looks when no path is named; nowhere, if its harness has no fixed place.
    locations: Vec<Location>,
}

impl Adapters {
    pub(crate) fn run(self) -> anyhow::Result<Verdict> {
        let plugins = self.plugins.start()?;
        let histories =
            Reader::new().adapters(plugins.adapters()).detail(Detail::Outline).discover_default()?;
        let Ok(report) = histories.process(drop, Ok::<(), Infallible>);
        let mut adapters: Vec<_> = plugins
            .adapters()
            .into_iter()
            .map(|adapter| AdapterRow::new(&*adapter, plugins, &report))
            .collect();
        adapters.sort_by_key(|adapter| adapter.sessions == 0);
        if self.json {
            terminal::print_json(&AdapterList { adapters })?;
        } else {
            let columns = [
                ("harness", Align::Left),
                ("sessions", Align::Right),
                ("reads, and where it looks", Align::Left),
            ];
            terminal::print(&table::render(&columns, adapters.iter().flat_map(AdapterRow::table_rows)))?;
        }
        Ok(Verdict::Done)
    }
}

impl AdapterRow {
    fn new(adapter: &dyn Adapter, plugins: &Plugins, report: &Report) -> Self {
        let harness = adapter.harness();
        Self {
            harness: harness.to_owned(),
            description: adapter.description().to_owned(),
            plugin: plugins
                .programs()
                .find(|it| it.0 == harness)
                .map(|(_, program)| program.display().to_string()),
            sessions: report.harnesses.get(harness).map_or(0, |tally| tally.sessions),
            locations: report
                .locations
                .iter()
                .filter(|it| it.harness.as_deref() == Some(harness))
                .cloned()
                .collect(),
        }
    }

    fn table_rows(&self) -> Vec<Vec<String>> {
        let mut rows = vec![vec![self.harness.clone(), grouped(self.sessions), self.description.clone()]];
        rows.extend(
            self.plugin
                .iter()
                .map(|program| vec![String::new(), String::new(), format!("  plugin: {program}")]),
        );
        rows.extend(self.locations.iter().map(|location| {
            let sessions = if location.exists { grouped(location.sessions) } else { "-".to_owned() };
            vec![String::new(), sessions, format!("  {}", location.path.display())]
        }));
        if self.locations.is_empty() {
            rows.push(vec![String::new(), "-".to_owned(), "  no fixed place: name a PATH".to_owned()]);
        }
        rows
    }
}
