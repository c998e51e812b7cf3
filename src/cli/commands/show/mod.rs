//! `sessum show`.

mod print;

use std::io::{self, BufWriter, Write};
use std::num::NonZeroUsize;

use anyhow::Context;
use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use schemars::JsonSchema;
use sessum_core::schema::NamedSchema;
use sessum_core::transcript::{Cursor, Pager, Query, Role, Transcript};
use sessum_core::{Detail, Report, json};
use sessum_formats::figures::zone_name;

use self::print::Printer;
use crate::cli::exit::Verdict;
use crate::cli::input::Input;
use crate::cli::terminal::{self, CANNOT_WRITE};

const EXAMPLES: &str = "\
Examples:
  sessum show -s 3f2a                      one conversation, by the beginning of its id
  sessum show -s 3f2a --subagents --full   with its sub-agents, and whole tool results
  sessum show -s 3f2a --span 9c1d          from a hit of `sessum search` on
  sessum show --grep migration --role user every prompt that has the word, in any session
  sessum show --json --limit 100           a page, with the cursor of the next";

/// How many rows are shown from a span on, so that it does not scroll away.
const ROWS_FROM_SPAN: usize = 10;

const ROLES: [Role; 5] = [Role::User, Role::Task, Role::Assistant, Role::Tool, Role::Event];

/// Read conversations
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Show {
    /// Only rows of these roles. A task is what an agent tells a sub-agent
    #[arg(short, long, value_name = "ROLE", value_delimiter = ',', value_parser = role_parser())]
    role: Vec<Option<Role>>,

    /// Only rows that contain TEXT in any case: in their words, or in the input or output of a tool
    #[arg(short, long, value_name = "TEXT")]
    grep: Option<String>,

    /// Begin at the span whose id begins so, as `sessum search` gives it, and show that one in full
    #[arg(long, value_name = "ID", value_parser = span_prefix)]
    span: Option<String>,

    /// Show each sub-agent's conversation under the call that started it
    #[arg(long)]
    subagents: bool,

    /// Show the arguments of tool calls, and all of their results
    #[arg(long)]
    full: bool,

    /// Stop after this many rows, and give a cursor if more follow [default: all; 10 for --span without --json]
    #[arg(short = 'n', long, value_name = "N")]
    limit: Option<NonZeroUsize>,

    /// Go on where an earlier page ended. Keep its --role, --grep, --span and --subagents
    #[arg(long)]
    cursor: Option<Cursor>,

    /// Print one JSON object, which `sessum schema show` describes
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    input: Input,
}

/// `all` is `None`.
fn role_parser() -> impl TypedValueParser<Value = Option<Role>> {
    PossibleValuesParser::new(ROLES.map(Role::as_str).into_iter().chain(["all"]))
        .map(|name| ROLES.into_iter().find(|role| role.as_str() == name))
}

fn span_prefix(typed: &str) -> Result<String, &'static str> {
    let typed = typed.trim();
    let is_prefix = (1..=16).contains(&typed.len()) && typed.bytes().all(|byte| byte.is_ascii_hexdigit());
    is_prefix.then(|| typed.to_lowercase()).ok_or("expected up to 16 hex digits")
}

/// What `sessum show --json` prints.
#[derive(JsonSchema)]
#[expect(dead_code, reason = "a page can be larger than memory, so `print_json` streams it")]
struct Page {
    /// The sessions that have rows on this page.
    transcripts: Vec<Transcript>,
    /// The zone in which `--since` and `--until` were read. The times here are in UTC.
    #[serde(skip_serializing_if = "String::is_empty")]
    timezone: String,
    /// What to give `--cursor` for the next page. Only its absence marks the end.
    #[serde(skip_serializing_if = "Option::is_none")]
    next_cursor: Option<String>,
}

inventory::submit!(NamedSchema::of::<Page>("show"));

/// How a page ended.
struct Ending {
    rows: usize,
    next: Option<Cursor>,
    /// `None` if the page was full before all had been read.
    report: Option<Report>,
}

enum Stop {
    PageIsComplete,
    Failed(anyhow::Error),
}

impl Show {
    pub(crate) fn run(self) -> anyhow::Result<Verdict> {
        let Ending { rows, next, report } = if self.json { self.print_json()? } else { self.print_text()? };
        if !self.input.is_quiet()
            && let Some(report) = &report
            && rows == 0
            && !report.found_nothing()
        {
            terminal::say(&self.why_no_rows());
        }
        if !self.json
            && let Some(next) = next
        {
            terminal::say(&format!("more rows follow: add --cursor {next}"));
        }
        Ok(report.map_or(Verdict::Done, |report| self.input.judge(&report)))
    }

    fn why_no_rows(&self) -> String {
        match (&self.grep, &self.span) {
            (Some(_), _) => "no row has that text. `sessum search` finds words in any order, also in \
                             sub-agents and rewound turns"
                .to_owned(),
            (None, Some(span)) => format!("no row matches at a span whose id begins with `{span}`"),
            (None, None) => "no row matches".to_owned(),
        }
    }

    fn print_text(&self) -> anyhow::Result<Ending> {
        let mut printer = Printer {
            out: Vec::new(),
            width: terminal::width(),
            zone: self.input.time_zone(),
            sought: self.grep.as_deref().unwrap_or_default().to_lowercase(),
            full: self.full,
            focus: self.span.clone(),
        };
        let mut out = anstream::stdout();
        self.page(|transcript| {
            printer.out.clear();
            printer.transcript(transcript)?;
            out.write_all(&printer.out)
        })
    }

    fn print_json(&self) -> anyhow::Result<Ending> {
        const OPENING: &str = "{\n\"transcripts\": [";
        let (mut out, mut line) = (BufWriter::new(io::stdout()), Vec::new());
        let mut before = OPENING;
        let ending = self.page(|transcript| {
            line.clear();
            writeln!(line, "{}", std::mem::replace(&mut before, ","))?;
            json::write_compact(&mut line, transcript)?;
            out.write_all(&line)
        })?;
        let opening = if ending.rows == 0 { OPENING } else { "" };
        let next = ending.next.map_or(String::new(), |next| format!(",\n\"next_cursor\": \"{next}\""));
        let zone = serde_json::Value::from(zone_name(&self.input.time_zone()));
        writeln!(out, "{opening}\n],\n\"timezone\": {zone}{next}\n}}")
            .and_then(|()| out.flush())
            .context(CANNOT_WRITE)?;
        Ok(ending)
    }

    /// Hands `print` each session's part of the page.
    fn page(&self, mut print: impl FnMut(&Transcript) -> io::Result<()>) -> anyhow::Result<Ending> {
        let mut query = Query::default();
        query.roles = self.role.iter().copied().collect::<Option<_>>().unwrap_or_default();
        query.text = self.grep.clone().unwrap_or_default();
        query.text_in_tools = true;
        query.subagents = self.subagents;
        query.span.clone_from(&self.span);
        let usual_limit = NonZeroUsize::new(ROWS_FROM_SPAN).filter(|_| self.span.is_some() && !self.json);
        let mut pager = Pager::new(&query, self.cursor, self.limit.or(usual_limit))?;
        let mut rows = 0;
        // A progress bar would be drawn through the conversation, or through a pager that shows it.
        let histories =
            self.input.discover_filtered(Detail::Content, self.input.local_filter()?)?.on_progress(drop);
        let outcome = histories.process(
            |session| query.transcript(&session),
            |transcript| {
                if pager.is_complete() && !self.input.is_strict() {
                    return Err(Stop::PageIsComplete);
                }
                let Some(part) = pager.cut(transcript).map_err(|error| Stop::Failed(error.into()))? else {
                    return Ok(());
                };
                rows += part.rows.len();
                print(&part).context(CANNOT_WRITE).map_err(Stop::Failed)
            },
        );
        let report = match outcome {
            Ok(report) => Some(report),
            Err(Stop::PageIsComplete) => None,
            Err(Stop::Failed(error)) => return Err(error),
        };
        Ok(Ending { rows, next: pager.finish()?, report })
    }
}
