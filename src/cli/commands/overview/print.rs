//! The screen, laid out for a terminal's width.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anstyle::{AnsiColor, Style};
use jiff::tz::TimeZone;
use sessum_core::Report;
use sessum_core::model::Timestamp;
use sessum_formats::figures::{compact, total_tokens};
use textwrap::core::display_width;
use textwrap::{Options, WordSeparator, WordSplitter};

use super::{chart, limits};
use crate::cli::spend::{UNKNOWN, cost_cell};
use crate::cli::table::{self, Column};
use crate::cli::terminal::{BOLD, DIM, counted, grouped, printable, short_id};
use crate::cli::tilde::with_tilde;
use crate::cli::{config, moment, tally};
use crate::list::ListedSession;
use crate::overview::Overview;
use crate::usage::Figures;

const ACCENT: Style = AnsiColor::Cyan.on_default();

const NAMED_HARNESSES: usize = 8;
const CHART_GAP: &str = "  │ ";

/// The folders in a home under which programs keep theirs.
const SHARED_FOLDERS: [&str; 5] =
    [".config", ".local/share", "Library/Application Support", "AppData/Roaming", "AppData/Local"];

/// Wrapping does not part what this joins, and it is then made a space.
const GLUE: &str = "\u{a0}";

const SESSION_COLUMNS: [Column; 8] = [
    Column::word("session"),
    Column::word("last active").optional(5),
    Column::word("harness").optional(4),
    Column::text("project").optional(3),
    Column::text("model").optional(1),
    Column::word("status").optional(2),
    Column::number("cost").optional(6),
    Column::text("label"),
];

pub(super) struct Screen<'a> {
    pub(super) overview: &'a Overview,
    pub(super) report: &'a Report,
    pub(super) zone: TimeZone,
    pub(super) width: usize,
    pub(super) has_paths: bool,
}

impl Screen<'_> {
    /// Styled text. Whoever writes it is to drop the styles where they are not wanted.
    pub(super) fn lines(&self) -> Vec<String> {
        let sections = match (self.report.found_nothing(), self.has_paths) {
            (true, true) => Vec::new(),
            (true, false) => self.places(),
            (false, _) if self.report.sessions() == 0 => {
                vec![vec!["No session matches the filters.".to_owned()]]
            }
            (false, _) => vec![
                self.heading(),
                self.spend(),
                limits::lines(&self.overview.limits, self.overview.as_of, self.width),
                self.sessions(),
                self.suggestions(),
            ],
        };
        sections.into_iter().filter(|section| !section.is_empty()).collect::<Vec<_>>().join(&String::new())
    }

    fn heading(&self) -> Vec<String> {
        let Overview { as_of, timezone, harnesses, .. } = self.overview;
        let time = moment::civil(*as_of, &self.zone).strftime("%A %-d %B %Y, %H:%M");
        let mut found: Vec<_> = (harnesses.iter().take(NAMED_HARNESSES))
            .map(|it| format!("{}{GLUE}{}", printable(&it.harness), grouped(it.sessions)))
            .collect();
        if harnesses.len() > found.len() {
            found.push(format!(
                "and{GLUE}{}{GLUE}more{GLUE}(`sessum{GLUE}adapters`)",
                harnesses.len() - found.len()
            ));
        }
        let mut lines = self.wrapped(&format!("{BOLD}sessum{BOLD:#}  {time} {DIM}{timezone}{DIM:#}"), "");
        lines.extend(
            self.wrapped(
                &format!("{}: {}", counted(self.report.sessions(), "session"), found.join(", ")),
                "",
            ),
        );
        lines
    }

    /// The periods, with the chart beside them where there is room, and otherwise below.
    fn spend(&self) -> Vec<String> {
        let mut lines = self.periods();
        let (days, left) = (&self.overview.days, display_width(&lines[0]) + display_width(CHART_GAP));
        let columns_a_day = (self.width.saturating_sub(left) / days.len()).min(3);
        if let Some(chart) = chart::draw(days, columns_a_day.max(1)) {
            let bars = chart.rows.iter().map(|row| format!("{ACCENT}{row}{ACCENT:#}"));
            let drawn = [format!("{DIM}{}{DIM:#}", chart.title)].into_iter().chain(bars);
            if columns_a_day > 0 {
                for (line, part) in lines.iter_mut().zip(drawn) {
                    let gap = if display_width(&part) > 0 { CHART_GAP } else { CHART_GAP.trim_end() };
                    *line += &format!("{DIM}{gap}{DIM:#}{part}");
                }
            } else if self.width >= days.len() {
                lines.extend([String::new()].into_iter().chain(drawn));
            }
        }
        if let Some(since) = self.overview.since {
            let note = format!("Only the calls since {} count.", moment::to_minute(since, &self.zone));
            lines.extend(self.wrapped(&note, "").iter().map(|line| format!("{DIM}{line}{DIM:#}")));
        }
        if self.overview.total.spend().is_cost_partial() {
            let note = "Some calls have no price or no recorded tokens; `sessum usage` says which.";
            lines.extend(self.wrapped(note, "").iter().map(|line| format!("{DIM}{line}{DIM:#}")));
        }
        lines
    }

    /// Lines of one width.
    fn periods(&self) -> Vec<String> {
        let Overview { today, this_week, this_month, total, .. } = self.overview;
        let periods =
            [("today", today), ("this week", this_week), ("this month", this_month), ("total", total)];
        let mut rows = vec![("", ["cost", "tokens", "calls"].map(str::to_owned))];
        rows.extend(periods.map(|(name, figures)| (name, period_cells(figures))));
        let widths =
            [0, 1, 2].map(|at| rows.iter().map(|(_, cells)| display_width(&cells[at])).max().unwrap_or(0));
        let line = |(name, cells): &(&str, [String; 3])| {
            let cells: Vec<_> =
                cells.iter().zip(widths).map(|(cell, width)| format!("{cell:>width$}")).collect();
            let style = if name.is_empty() { BOLD } else { Style::new() };
            format!("{name:10}  {style}{}{style:#}", cells.join("  "))
        };
        rows.iter().map(line).collect()
    }

    fn sessions(&self) -> Vec<String> {
        if self.overview.recent_sessions.is_empty() {
            return Vec::new();
        }
        let known = |text: Option<String>| text.unwrap_or_else(|| UNKNOWN.to_owned());
        let rows = self.overview.recent_sessions.iter().map(|session @ ListedSession { summary, .. }| {
            vec![
                short_id(&session.id.to_string()).to_owned(),
                known(session.ended_at.or(session.started_at).map(|time| self.when(time))),
                session.harness.clone(),
                known(session.project.clone()),
                known(summary.model.clone()),
                summary.status.to_string(),
                known(summary.cost_usd.map(|_| cost_cell(&summary.spend()))),
                summary.label.clone(),
            ]
        });
        table::render_within(self.width, &SESSION_COLUMNS, rows).lines().map(str::to_owned).collect()
    }

    /// `09:30` today, `Mon 09:30` in the days before, and otherwise the date.
    fn when(&self, time: Timestamp) -> String {
        let (time, now) = (moment::civil(time, &self.zone), moment::civil(self.overview.as_of, &self.zone));
        let format = match now.date().duration_since(time.date()).as_hours() / 24 {
            0 => "today %H:%M",
            1..7 => "%a %H:%M",
            _ => "%Y-%m-%d",
        };
        time.strftime(format).to_string()
    }

    fn suggestions(&self) -> Vec<String> {
        let path = if self.has_paths { " PATH" } else { "" };
        let first = match self.overview.recent_sessions.first() {
            Some(last) => {
                (format!("show{path} -s {}", short_id(&last.id.to_string())), "read the last session")
            }
            None => (format!("list{path}"), "see every session"),
        };
        self.commands(&[
            first,
            (format!("search 'some words'{path}"), "find a prompt, a reply or an error"),
            (format!("usage{path} --by month,model"), "see what cost what; --help has more"),
        ])
    }

    /// What a newcomer sees who has no history.
    fn places(&self) -> Vec<Vec<String>> {
        let (there, absent): (Vec<_>, Vec<_>) =
            tally::chief_locations(self.report).into_iter().partition(|it| it.exists);
        let mut places = Vec::new();
        let mut list = |heading: String, names: Vec<String>| {
            let names: Vec<_> = names.iter().map(|name| printable(name).replace(' ', GLUE)).collect();
            if !names.is_empty() {
                places.extend(self.wrapped(&format!("{BOLD}{heading}{BOLD:#} {}", names.join(", ")), "  "));
            }
        };
        list("Looked in".to_owned(), there.iter().map(|it| with_tilde(&it.path)).collect());
        let mut by_folder = BTreeMap::<_, BTreeSet<_>>::new();
        for location in absent {
            let (folder, name) = shortened(Path::new(&with_tilde(&location.path)));
            by_folder.entry(folder).or_default().insert(name);
        }
        for (folder, names) in by_folder {
            let heading = folder
                .map_or_else(|| "Looked for".to_owned(), |it| format!("Looked in {} for", it.display()));
            list(heading, names.into_iter().collect());
        }
        let mut advice = self.commands(&[
            ("adapters --all".to_owned(), "every place of each harness"),
            ("overview PATH".to_owned(), "read a folder, a file or a backup"),
            ("--help".to_owned(), "all commands"),
        ]);
        if let Some(file) = config::path() {
            let file = printable(&with_tilde(&file)).replace(' ', GLUE);
            advice
                .extend(self.wrapped(&format!("To have further places searched, set `paths` in {file}"), ""));
        }
        vec![self.wrapped("sessum found no session of a coding agent.", ""), places, advice]
    }

    /// Each with what it is for, where there is room.
    fn commands(&self, commands: &[(String, &str)]) -> Vec<String> {
        let widest = commands.iter().map(|(command, _)| command.len()).max().unwrap_or(0);
        let has_room =
            commands.iter().all(|(_, purpose)| "sessum   ".len() + widest + purpose.len() <= self.width);
        let line = |(command, purpose): &(String, &str)| match has_room {
            true => format!("{ACCENT}sessum {command:widest$}{ACCENT:#}  {DIM}{purpose}{DIM:#}"),
            false => format!("{ACCENT}sessum {command}{ACCENT:#}"),
        };
        commands.iter().map(line).collect()
    }

    fn wrapped(&self, text: &str, margin: &str) -> Vec<String> {
        let options = Options::new(self.width)
            .word_separator(WordSeparator::AsciiSpace)
            .word_splitter(WordSplitter::NoHyphenation);
        let lines = textwrap::wrap(text, options.subsequent_indent(margin));
        lines.iter().map(|line| line.replace(GLUE, " ")).collect()
    }
}

/// The folder that a harness's place is in, and enough of the rest to tell whose it is.
fn shortened(path: &Path) -> (Option<PathBuf>, String) {
    let shared = SHARED_FOLDERS.iter().map(|folder| (Path::new("~").join(folder), 1));
    // Some harnesses write into the project.
    let here = PathBuf::from(std::env::current_dir().map(|folder| with_tilde(&folder)).unwrap_or_default());
    let projects = here.ancestors().filter(|it| it.iter().count() > 1).map(|it| (it.to_owned(), 2));
    for (folder, names) in shared.chain(projects).chain([("~".into(), 2)]) {
        if let Ok(rest) = path.strip_prefix(&folder) {
            return (Some(folder), PathBuf::from_iter(rest.iter().take(names)).display().to_string());
        }
    }
    (None, path.display().to_string())
}

fn period_cells(figures: &Figures) -> [String; 3] {
    let spend = figures.spend();
    let tokens = total_tokens(spend, compact);
    let cost = spend.cost_usd.map(|_| cost_cell(spend));
    let [cost, tokens] = match figures.sessions {
        0 => ["$0.00", "0"].map(str::to_owned),
        _ => [cost, tokens].map(|cell| cell.unwrap_or_else(|| UNKNOWN.to_owned())),
    };
    [cost, tokens, compact(figures.llm_calls)]
}
