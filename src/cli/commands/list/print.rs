//! The list as a table and as CSV.

use jiff::tz::TimeZone;
use sessum_core::model::Timestamp;

use crate::cli::csv::{self, Field};
use crate::cli::moment;
use crate::cli::spend::{self, UNKNOWN, cost_cell, tokens_cell};
use crate::cli::table::{self, Column};
use crate::cli::terminal::{self, counted, grouped, printable, short_id};
use crate::list::{ListTotals, ListedSession};

const COLUMNS: [Column; 12] = [
    Column::word("id"),
    Column::word("started").optional(8),
    Column::word("harness").optional(6),
    Column::text("project").optional(5),
    Column::text("model").optional(3),
    Column::word("status").optional(7),
    Column::number("active").optional(1),
    Column::number("prompts").optional(2),
    Column::number("calls").optional(0),
    Column::number("tokens").optional(4),
    Column::number("cost"),
    Column::text("label"),
];

/// On a terminal of fewer columns, the harness is worth more than both the day and the time.
const NARROW: usize = 100;

type CsvColumn = (&'static str, fn(&ListedSession) -> Field);

const CSV_COLUMNS: &[CsvColumn] = &[
    ("id", |it| Field::value(Some(it.id))),
    ("harness", |it| Field::text(Some(&it.harness))),
    ("harness_session_id", |it| Field::text(Some(&it.harness_session_id))),
    ("label", |it| Field::text(Some(&it.summary.label))),
    ("project", |it| Field::text(it.project.as_ref())),
    ("org_id", |it| Field::text(it.org_id.as_ref())),
    ("auth_subject", |it| Field::text(it.auth_subject.as_ref())),
    ("started_at", |it| Field::value(it.started_at)),
    ("ended_at", |it| Field::value(it.ended_at)),
    ("duration_ms", |it| Field::value(it.summary.duration_ms)),
    ("active_ms", |it| Field::value(it.summary.active_ms)),
    ("status", |it| Field::value(Some(it.summary.status))),
    ("status_rule", |it| Field::value(Some(it.summary.status_rule))),
    ("harness_status", |it| Field::text(it.harness_status.as_ref())),
    ("model", |it| Field::text(it.summary.model.as_ref())),
    ("prompts", |it| Field::value(Some(it.summary.prompts))),
    ("tool_calls", |it| Field::value(Some(it.summary.tool_calls))),
    ("tool_errors", |it| Field::value(Some(it.summary.tool_errors))),
    ("subagents", |it| Field::value(Some(it.summary.subagents))),
    ("git_commits", |it| Field::value(Some(it.summary.git_commits))),
    ("git_pushes", |it| Field::value(Some(it.summary.git_pushes))),
];

/// These follow the columns of tokens and cost.
const ACTIVITY_COLUMNS: &[CsvColumn] = &[
    ("repository", |it| Field::text(it.repository.as_ref())),
    ("files_changed", |it| Field::value(Some(it.summary.files_changed))),
    ("lines_added", |it| Field::value(it.summary.lines_added)),
    ("lines_removed", |it| Field::value(it.summary.lines_removed)),
];

/// Between the cells of a table's row. No printable text has it.
const SEPARATOR: &str = "\t";

/// A session as it is printed. It takes a fifth of the memory.
pub(super) struct Row(Box<str>);

pub(super) enum Layout {
    Table { zone: TimeZone, is_narrow: bool },
    Csv,
}

impl Layout {
    pub(super) fn table(zone: TimeZone) -> Self {
        Self::Table { zone, is_narrow: terminal::width().is_some_and(|width| width < NARROW) }
    }

    pub(super) fn row(&self, session: &ListedSession) -> Row {
        let row = match self {
            Self::Table { zone, is_narrow } => {
                cells(session, zone, *is_narrow).map(|cell| printable(&cell)).join(SEPARATOR)
            }
            Self::Csv => csv::line(fields(session)),
        };
        Row(row.into())
    }
}

fn cells(session: &ListedSession, zone: &TimeZone, is_narrow: bool) -> [String; COLUMNS.len()] {
    let when = if is_narrow { day_or_time } else { moment::to_minute };
    let summary = &session.summary;
    [
        short_id(&session.id.to_string()).to_owned(),
        known(session.started_at.or(session.ended_at).map(|time| when(time, zone))),
        session.harness.clone(),
        known(session.project.clone()),
        known(summary.model.clone()),
        summary.status.to_string(),
        known(summary.active_ms.map(duration)),
        grouped(summary.prompts),
        grouped(summary.llm_calls),
        tokens_cell(&summary.spend()),
        cost_cell(&summary.spend()),
        summary.label.clone(),
    ]
}

fn fields(session: &ListedSession) -> impl Iterator<Item = Field> {
    let fields = CSV_COLUMNS.iter().map(|(_, field)| field(session));
    let activity = ACTIVITY_COLUMNS.iter().map(|(_, field)| field(session));
    fields.chain(spend::csv_fields(&session.summary.spend())).chain(activity)
}

pub(super) fn table(rows: &[Row], totals: &ListTotals) -> anyhow::Result<()> {
    let mut last = vec!["total".to_owned()];
    last.resize(6, String::new());
    last.extend([
        known(totals.active_ms.map(duration)),
        grouped(totals.prompts),
        grouped(totals.spend.llm_calls),
        tokens_cell(&totals.spend),
        cost_cell(&totals.spend),
        counted(totals.sessions, "session"),
    ]);
    let rows = rows.iter().map(|Row(cells)| cells.split(SEPARATOR).map(str::to_owned).collect());
    table::print_with_totals(&COLUMNS, rows, last)
}

pub(super) fn csv(rows: &[Row]) -> anyhow::Result<()> {
    let name = |column: &CsvColumn| column.0;
    let header: Vec<_> = CSV_COLUMNS
        .iter()
        .map(name)
        .chain(spend::CSV_HEADER)
        .chain(ACTIVITY_COLUMNS.iter().map(name))
        .collect();
    csv::print_lines(&header, rows.iter().map(|Row(line)| line))
}

fn known(text: Option<String>) -> String {
    text.unwrap_or_else(|| UNKNOWN.to_owned())
}

/// The time of day if it is today's, and else the day.
fn day_or_time(time: Timestamp, zone: &TimeZone) -> String {
    let today = zone.to_datetime(jiff::Timestamp::now()).date().to_string();
    let both = moment::to_minute(time, zone);
    let (day, time_of_day) = both.split_once(' ').unwrap_or_default();
    if day == today { time_of_day } else { day }.to_owned()
}

fn duration(millis: u64) -> String {
    match millis / 1000 {
        seconds @ ..60 => format!("{seconds}s"),
        seconds @ ..3600 => format!("{}m{:02}s", seconds / 60, seconds % 60),
        seconds => format!("{}h{:02}m", seconds / 3600, seconds / 60 % 60),
    }
}
