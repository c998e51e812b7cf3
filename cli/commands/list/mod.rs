//! `sessum list`.

mod print;

use std::cmp::Ordering;
use std::convert::Infallible;

use clap::{Args, ValueEnum};
use schemars::JsonSchema;
use serde::Serialize;
use sessum_core::Detail;
use sessum_core::model::{Parent, Session, SessionId, Spend, Status, Summary, Timestamp};
use sessum_core::schema::NamedSchema;
use sessum_formats::figures::zone_name;

use crate::choice::choose;
use crate::exit::Verdict;
use crate::input::Input;
use crate::{spend, terminal};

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
    /// Only sessions that are completed, failed, abandoned or unknown
    #[arg(long, value_name = "STATUS", value_delimiter = ',')]
    status: Vec<String>,

    /// Only sessions that called a model whose name has this in it
    #[arg(long, value_name = "MODEL", value_delimiter = ',')]
    model: Vec<String>,

    /// Times and figures sort from the newest and largest, and words from A
    #[arg(long, value_name = "KEY", default_value = "start", ignore_case = true)]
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

#[derive(Clone, Copy, ValueEnum)]
enum SortKey {
    Start,
    End,
    Cost,
    Tokens,
    Prompts,
    Calls,
    Errors,
    Duration,
    Active,
    Label,
    Project,
    Harness,
    Model,
    Status,
}

/// What `sessum list --json` prints.
#[derive(Serialize, JsonSchema)]
struct SessionList {
    /// The zone in which `--since` and `--until` were read. The times here are in UTC.
    #[serde(skip_serializing_if = "String::is_empty")]
    timezone: String,
    /// The table of prices and its version.
    price_table: String,
    /// The sessions, in the order of `--sort`.
    sessions: Vec<ListedSession>,
    /// The sum of the sessions listed.
    totals: ListTotals,
}

inventory::submit!(NamedSchema::of::<SessionList>("list"));

/// A session without its spans. The fields are those that `sessum convert` gives it.
#[derive(Serialize, JsonSchema)]
struct ListedSession {
    /// The session's id.
    id: SessionId,
    /// The program that wrote the history.
    harness: String,
    /// The harness's own id for the session.
    harness_session_id: String,
    /// The harness's own word for the session's state.
    #[serde(skip_serializing_if = "Option::is_none")]
    harness_status: Option<String>,
    /// The title that the harness or the person gave it.
    #[serde(skip_serializing_if = "Option::is_none")]
    title: Option<String>,
    /// The working directory.
    #[serde(skip_serializing_if = "Option::is_none")]
    cwd: Option<String>,
    /// The last component of `cwd`.
    #[serde(skip_serializing_if = "Option::is_none")]
    project: Option<String>,
    /// When the session began.
    #[serde(skip_serializing_if = "Option::is_none")]
    started_at: Option<Timestamp>,
    /// The last time that the history records.
    #[serde(skip_serializing_if = "Option::is_none")]
    ended_at: Option<Timestamp>,
    /// The session that this one came from.
    #[serde(skip_serializing_if = "Option::is_none")]
    parent: Option<Parent>,
    /// The organisation that it belongs to.
    #[serde(skip_serializing_if = "Option::is_none")]
    org_id: Option<String>,
    /// The person that it belongs to.
    #[serde(skip_serializing_if = "Option::is_none")]
    auth_subject: Option<String>,
    /// Its status, counts and totals.
    summary: Summary,
}

/// Some sessions together.
#[derive(Default, Serialize, JsonSchema)]
struct ListTotals {
    /// Sessions.
    sessions: u64,
    /// Prompts that a person wrote.
    prompts: u64,
    /// Tool calls.
    tool_calls: u64,
    /// The sum of the `active_ms` that are known.
    #[serde(skip_serializing_if = "Option::is_none")]
    active_ms: Option<u64>,
    #[serde(flatten)]
    spend: Spend,
}

impl List {
    pub(crate) fn run(self) -> anyhow::Result<Verdict> {
        let status = |typed: &String| choose("status", typed, Status::ALL.to_vec(), |status| status.as_str());
        let mut filter = self.input.local_filter()?;
        filter.statuses = self.status.iter().map(status).collect::<anyhow::Result<_>>()?;
        filter.models = self.model.clone();
        let histories = self.input.discover_filtered(Detail::Outline, filter)?;
        let price_table = histories.prices().version().to_owned();
        let mut sessions = Vec::new();
        let Ok(report) = histories.process(ListedSession::from, |session| {
            sessions.push(session);
            Ok::<_, Infallible>(())
        });

        sessions.sort_by(|a, b| {
            let order = self.sort.compare(a, b).then(SortKey::Start.compare(a, b)).then(a.id.cmp(&b.id));
            if self.reverse { order.reverse() } else { order }
        });
        sessions.truncate(self.limit.unwrap_or(usize::MAX));
        let zone = self.input.time_zone();
        let list = SessionList {
            timezone: zone_name(&zone),
            price_table,
            totals: ListTotals::of(&sessions),
            sessions,
        };

        if self.json {
            terminal::print_json(&list)?;
        } else if self.csv {
            list.print_csv()?;
        } else if !report.found_nothing() {
            list.print_table(&zone)?;
            if !self.input.is_quiet() {
                terminal::say(&format!("time zone: {}", list.timezone));
            }
        }
        if !self.input.is_quiet() {
            let unpriced = list.sessions.iter().flat_map(|it| spend::unpriced_models(&it.summary)).collect();
            spend::explain_costs(&list.totals.spend, &list.price_table, &unpriced);
        }
        Ok(self.input.conclude_after_totals(&report))
    }
}

impl SortKey {
    /// What is unknown comes last.
    fn compare(self, a: &ListedSession, b: &ListedSession) -> Ordering {
        let falling = |figure: fn(&Summary) -> Option<u64>| figure(&b.summary).cmp(&figure(&a.summary));
        let rising = |word: fn(&ListedSession) -> Option<&str>| {
            let key = |session| (word(session).is_none(), word(session).map(str::to_lowercase));
            key(a).cmp(&key(b))
        };
        match self {
            Self::Start => b.started_at.or(b.ended_at).cmp(&a.started_at.or(a.ended_at)),
            Self::End => b.ended_at.or(b.started_at).cmp(&a.ended_at.or(a.started_at)),
            Self::Cost => b.summary.cost_usd.cmp(&a.summary.cost_usd),
            Self::Tokens => falling(|it| it.usage.map(|usage| usage.total())),
            Self::Prompts => falling(|it| Some(it.prompts)),
            Self::Calls => falling(|it| Some(it.llm_calls)),
            Self::Errors => falling(|it| Some(it.tool_errors)),
            Self::Duration => falling(|it| it.duration_ms),
            Self::Active => falling(|it| it.active_ms),
            Self::Label => rising(|it| Some(&it.summary.label)),
            Self::Project => rising(|it| it.project.as_deref()),
            Self::Harness => rising(|it| Some(&it.harness)),
            Self::Model => rising(|it| it.summary.model.as_deref()),
            Self::Status => rising(|it| Some(it.summary.status.as_str())),
        }
    }
}

impl From<Session> for ListedSession {
    fn from(session: Session) -> Self {
        Self {
            id: session.id,
            harness: session.harness,
            harness_session_id: session.harness_session_id,
            harness_status: session.harness_status,
            title: session.title,
            cwd: session.cwd,
            project: session.project,
            started_at: session.started_at,
            ended_at: session.ended_at,
            parent: session.parent,
            org_id: session.org_id,
            auth_subject: session.auth_subject,
            summary: session.summary,
        }
    }
}

impl ListTotals {
    fn of(sessions: &[ListedSession]) -> Self {
        let mut totals = Self::default();
        for ListedSession { summary, .. } in sessions {
            totals.sessions += 1;
            totals.prompts += summary.prompts;
            totals.tool_calls += summary.tool_calls;
            totals.active_ms =
                totals.active_ms.into_iter().chain(summary.active_ms).reduce(u64::saturating_add);
            totals.spend += summary.spend();
        }
        totals
    }
}
