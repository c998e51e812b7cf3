//! `sessum list`.

mod print;

use std::collections::BTreeSet;

use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use sessum_core::Detail;
use sessum_formats::figures::zone_name;

use self::print::Layout;
use crate::cli::exit::Verdict;
use crate::cli::input::Input;
use crate::cli::{spend, terminal};
use crate::list::{ListTotals, ListedSession, Query, SessionList, SortKey};

const EXAMPLES: &str = "\
Examples:
  sessum list --since 7d                       the last week, newest first
  sessum list --sort cost --limit 10           the ten dearest
  sessum list --status failed,abandoned --project .
  sessum list --model opus --json | jq '.sessions[].summary.models'";

/// List sessions, with how each ended and what it cost
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct List {
    /// Times and figures sort from the newest and largest, and words from A
    #[arg(long, value_name = "KEY", default_value = "start", ignore_case = true, value_parser = sort_parser())]
    sort: SortKey,

    /// Sort the other way round
    #[arg(short, long)]
    reverse: bool,

    /// Only the first N after sorting; the totals are theirs
    #[arg(short = 'n', long, value_name = "N")]
    limit: Option<usize>,

    /// Print one JSON object, which `sessum schema list` describes
    #[arg(long)]
    json: bool,

    /// Print CSV, without a row of totals
    #[arg(long, conflicts_with = "json")]
    csv: bool,

    #[command(flatten)]
    input: Input,
}

fn sort_parser() -> impl TypedValueParser<Value = SortKey> {
    PossibleValuesParser::new(SortKey::ALL.iter().map(|key| key.as_str())).map(|typed| {
        SortKey::ALL.iter().copied().find(|key| key.as_str().eq_ignore_ascii_case(&typed)).unwrap_or_default()
    })
}

impl List {
    pub(crate) fn run(self) -> anyhow::Result<Verdict> {
        let histories = self.input.discover_filtered(Detail::Outline, self.input.local_filter()?)?;
        let zone = self.input.time_zone();
        let query =
            Query { sort: self.sort, reverse: self.reverse, limit: self.limit, zone: Some(zone.clone()) };
        let price_table = histories.prices().version().to_owned();
        let mut tally = Tally::default();

        let report = if self.json {
            let (list, report) = SessionList::of(histories, &query);
            list.sessions.iter().for_each(|session| tally.add(session));
            terminal::print_json(&list)?;
            report
        } else {
            let layout = if self.csv { Layout::Csv } else { Layout::table(zone.clone()) };
            let (rows, report) = query.rows(histories, |session| {
                tally.add(&session);
                layout.row(&session)
            });
            if self.csv {
                print::csv(&rows)?;
            } else if !report.found_nothing() {
                print::table(&rows, &tally.totals)?;
                if !self.input.is_quiet() {
                    terminal::say(&format!("time zone: {}", zone_name(&zone)));
                }
            }
            report
        };
        if !self.input.is_quiet() {
            spend::explain_costs(&tally.totals.spend, &price_table, &tally.unpriced_models);
            spend::explain_tokens(&tally.totals.spend, tally.harnesses_without_tokens.iter());
        }
        Ok(self.input.conclude_after_totals(&report))
    }
}

/// What is said below the sessions.
#[derive(Default)]
struct Tally {
    totals: ListTotals,
    unpriced_models: BTreeSet<String>,
    harnesses_without_tokens: BTreeSet<String>,
}

impl Tally {
    fn add(&mut self, session: &ListedSession) {
        self.totals.add(&session.summary);
        self.unpriced_models.extend(session.unpriced_models());
        if session.summary.spend().calls_without_tokens > 0 {
            self.harnesses_without_tokens.insert(session.harness.clone());
        }
    }
}
