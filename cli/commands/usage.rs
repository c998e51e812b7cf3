//! `sessum usage`.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::convert::Infallible;

use clap::Args;
use schemars::JsonSchema;
use serde::Serialize;
use sessum_core::grouping::{Dimension, GroupKey, Groups, Totals};
use sessum_core::model::{self, Session, Usd};
use sessum_core::schema::NamedSchema;
use sessum_formats::figures::zone_name;

use crate::choice::choose;
use crate::csv::{self, Field};
use crate::exit::Verdict;
use crate::input::Input;
use crate::spend::{self, UNKNOWN, cost_cell, count_cell, tokens_cell};
use crate::table::{self, Column};
use crate::terminal::{self, grouped, short_id};

const EXAMPLES: &str = "\
Here --since and --until select calls, each by its own time, and not whole sessions.

Examples:
  sessum usage --since 7d                      the last week, day by day
  sessum usage --by month,model                what each model costs
  sessum usage --by tool --project .           which tools the tokens go to in this project
  sessum usage homes --auth-subject-from homes --by week,subject --csv
  sessum usage --prices ours.json --json | jq .totals.cost_usd";

/// Add up tokens and cost
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Usage {
    /// Group by any of day, week, month, model, harness, project, session, subject and tool
    #[arg(short, long, value_name = "KEY", value_delimiter = ',', default_value = "day")]
    by: Vec<String>,

    /// Print one JSON object, which `sessum schema usage` describes
    #[arg(long)]
    json: bool,

    /// Print CSV, without a row of totals
    #[arg(long, conflicts_with = "json")]
    csv: bool,

    #[command(flatten)]
    input: Input,
}

/// What `sessum usage --json` prints.
#[derive(Serialize, JsonSchema)]
struct UsageReport<'a> {
    /// What the calls are grouped by.
    by: &'a [Dimension],
    /// The zone in which days, weeks and months begin.
    timezone: &'a str,
    /// The table of prices and its version.
    price_table: &'a str,
    /// The groups: in the order of time, and within a period the dearest first.
    rows: Vec<UsageRow<'a>>,
    /// All the calls, which is the same for every grouping.
    totals: Figures,
}

inventory::submit!(NamedSchema::of::<UsageReport>("usage"));

/// One group of calls. It also has a member for each name in `by`, which is null where the value is unknown.
#[derive(Serialize, JsonSchema)]
struct UsageRow<'a> {
    #[serde(flatten)]
    keys: BTreeMap<&'static str, &'a Option<String>>,
    /// The session's label, when grouped by session.
    #[serde(skip_serializing_if = "Option::is_none")]
    label: Option<&'a str>,
    #[serde(flatten)]
    figures: Figures,
}

/// What some calls used and cost.
#[derive(Serialize, JsonSchema)]
struct Figures {
    /// The sessions that the calls are in. A session can be in several rows, so this does not add up.
    sessions: u64,
    /// Model calls, without aggregates.
    llm_calls: u64,
    /// The tool calls that they asked for.
    tool_calls: u64,
    /// Those whose outcome is `error`.
    tool_errors: u64,
    /// The tokens billed. A count that no call recorded is absent.
    usage: model::Usage,
    /// The sum of the costs that are known, in US dollars; null if none is.
    cost_usd: Option<Usd>,
    /// Calls and aggregates that have tokens but no price, and so are missing from `cost_usd`.
    unpriced_calls: u64,
}

/// The groups of a run, with what is needed to show them.
struct Grouped {
    by: Vec<Dimension>,
    groups: Groups,
    /// By session id, when grouped by session.
    labels: HashMap<String, String>,
}

impl Usage {
    pub(crate) fn run(self) -> anyhow::Result<Verdict> {
        let by = self.dimensions()?;
        let (histories, grouping) = self.input.discover_calls(by.clone())?;
        let price_table = histories.prices().version().to_owned();
        let by_session = by.contains(&Dimension::Session);
        let mut grouped = Grouped { by, groups: Groups::default(), labels: HashMap::new() };
        let mut unpriced_models = BTreeSet::new();

        let digest = |session: Session| {
            let groups = grouping.of(&session);
            let has_unpriced = groups.totals().spend.unpriced_calls > 0;
            let unpriced: Vec<_> =
                spend::unpriced_models(&session.summary).filter(|_| has_unpriced).collect();
            (groups, unpriced, by_session.then(|| (session.id.to_string(), session.summary.label)))
        };
        let Ok(report) = histories.process(digest, |(groups, unpriced, label)| {
            grouped.groups += groups;
            grouped.labels.extend(label);
            unpriced_models.extend(unpriced);
            Ok::<_, Infallible>(())
        });

        let zone = zone_name(grouping.zone());
        if self.json {
            terminal::print_json(&grouped.report(&zone, &price_table))?;
        } else if self.csv {
            grouped.print_csv()?;
        } else if !report.found_nothing() {
            grouped.print_table()?;
        }
        if !self.input.is_quiet() {
            if !self.json && !report.found_nothing() {
                terminal::say(&format!("time zone: {zone}"));
            }
            spend::explain_costs(&grouped.groups.totals().spend, &price_table, &unpriced_models);
        }
        Ok(self.input.conclude_after_totals(&report))
    }

    fn dimensions(&self) -> anyhow::Result<Vec<Dimension>> {
        let mut by = Vec::new();
        for typed in &self.by {
            let dimension = choose("key", typed, Dimension::ALL.to_vec(), |dimension| dimension.as_str())?;
            if !by.contains(&dimension) {
                by.push(dimension);
            }
        }
        Ok(by)
    }
}

impl Grouped {
    /// In the order of the keys up to the last period of time, and from there the dearest first.
    fn rows(&self) -> Vec<(&GroupKey, &Totals)> {
        let ordered = self.by.iter().rposition(|dimension| dimension.is_time()).map_or(0, |place| place + 1);
        let mut rows: Vec<_> = self.groups.rows().collect();
        rows.sort_by_key(|&(key, Totals { spend, .. })| {
            (&key[..ordered], Reverse((spend.cost_usd, spend.usage.map(|usage| usage.total()))))
        });
        rows
    }

    fn label(&self, key: &GroupKey) -> Option<&str> {
        let place = self.by.iter().position(|&dimension| dimension == Dimension::Session)?;
        self.labels.get(key[place].as_ref()?).map(String::as_str)
    }

    fn names(&self) -> impl Iterator<Item = &'static str> {
        self.by.iter().map(|dimension| dimension.as_str())
    }

    fn report<'a>(&'a self, timezone: &'a str, price_table: &'a str) -> UsageReport<'a> {
        let rows = self.rows().into_iter().map(|(key, totals)| UsageRow {
            keys: self.names().zip(key).collect(),
            label: self.label(key),
            figures: totals.into(),
        });
        UsageReport {
            by: &self.by,
            timezone,
            price_table,
            rows: rows.collect(),
            totals: self.groups.totals().into(),
        }
    }

    fn print_csv(&self) -> anyhow::Result<()> {
        let header: Vec<_> =
            self.names().chain(["sessions", "tool_calls", "tool_errors"]).chain(spend::CSV_HEADER).collect();
        let rows = self.rows().into_iter().map(|(key, totals)| {
            let keys = key.iter().map(|value| Field::text(value.as_ref()));
            let counts = [totals.sessions, totals.tool_calls, totals.tool_errors].map(Some).map(Field::value);
            keys.chain(counts).chain(spend::csv_fields(&totals.spend)).collect()
        });
        csv::print(&header, rows)
    }

    fn print_table(&self) -> anyhow::Result<()> {
        let figures = self.figure_columns();
        let key_columns = self.by.iter().map(|dimension| match dimension.is_time() {
            true => Column::word(dimension.as_str()),
            false => Column::text(dimension.as_str()),
        });
        let columns: Vec<_> = key_columns.chain(figures.iter().map(|&(column, _)| column)).collect();
        let with_figures = |mut cells: Vec<String>, totals: &Totals| {
            cells.resize(self.by.len(), String::new());
            cells.extend(figures.iter().map(|(_, cell)| cell(totals)));
            cells
        };
        let rows = self.rows().into_iter().map(|(key, totals)| with_figures(self.key_cells(key), totals));
        let totals = with_figures(vec!["total".to_owned()], self.groups.totals());
        terminal::print(&table::render_with_totals(&columns, rows, totals))
    }

    fn key_cells(&self, key: &GroupKey) -> Vec<String> {
        let cell = |(dimension, value): (&Dimension, &Option<String>)| match (dimension, value) {
            (Dimension::Session, Some(id)) => {
                format!("{} {}", short_id(id), self.label(key).unwrap_or_default())
            }
            (_, Some(value)) => value.clone(),
            (Dimension::Tool, None) => "(no tool)".to_owned(),
            (_, None) => UNKNOWN.to_owned(),
        };
        self.by.iter().zip(key).map(cell).collect()
    }

    fn figure_columns(&self) -> Vec<FigureColumn> {
        fn usage(totals: &Totals) -> model::Usage {
            totals.spend.usage.unwrap_or_default()
        }
        let sessions: FigureColumn = (Column::number("sessions").optional(0), |it| grouped(it.sessions));
        let tools: [FigureColumn; 2] = [
            (Column::number("tool calls").optional(7), |it| grouped(it.tool_calls)),
            (Column::number("errors").optional(6), |it| grouped(it.tool_errors)),
        ];
        let spend: [FigureColumn; 7] = [
            (Column::number("calls").optional(5), |it| grouped(it.spend.llm_calls)),
            (Column::number("fresh input").optional(3), |it| count_cell(usage(it).fresh_input)),
            (Column::number("cache read").optional(2), |it| count_cell(usage(it).cache_read)),
            (Column::number("cache write").optional(1), |it| count_cell(usage(it).cache_write)),
            (Column::number("output").optional(4), |it| count_cell(usage(it).output)),
            (Column::number("tokens").optional(8), |it| tokens_cell(&it.spend)),
            (Column::number("cost"), |it| cost_cell(&it.spend)),
        ];
        let sessions = Some(sessions).filter(|_| !self.by.contains(&Dimension::Session));
        let tools = tools.into_iter().filter(|_| self.by.contains(&Dimension::Tool));
        sessions.into_iter().chain(tools).chain(spend).collect()
    }
}

type FigureColumn = (Column, fn(&Totals) -> String);

impl From<&Totals> for Figures {
    fn from(totals: &Totals) -> Self {
        let Totals { sessions, spend, tool_calls, tool_errors, .. } = *totals;
        Self {
            sessions,
            llm_calls: spend.llm_calls,
            tool_calls,
            tool_errors,
            usage: spend.usage.unwrap_or_default(),
            cost_usd: spend.cost_usd,
            unpriced_calls: spend.unpriced_calls,
        }
    }
}
