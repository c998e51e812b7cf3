//! Sessions without their spans, sorted and with totals: the answer of `sessum list`.

mod order;

use std::collections::BTreeSet;
use std::convert::Infallible;

use jiff::tz::TimeZone;
use schemars::JsonSchema;
use serde::Serialize;
use sessum_core::model::{Parent, Session, SessionId, Spend, Summary, Timestamp};
use sessum_core::schema::NamedSchema;
use sessum_core::{Histories, Report};
use sessum_formats::figures::zone_name;

use self::order::Rank;
pub use self::order::SortKey;

/// How to list. The default is all sessions, the newest first; a [`Filter`](crate::Filter) chooses among them.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Query {
    /// What to sort by. Sessions that are equal in it come the newest first.
    pub sort: SortKey,
    /// Whether to sort the other way round.
    pub reverse: bool,
    /// Only the first so many after sorting; the totals are theirs.
    pub limit: Option<usize>,
    /// The zone that the filter's times were read in, for the list to name.
    pub zone: Option<TimeZone>,
}

/// What `sessum list --json` prints.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct SessionList {
    /// The zone in which `--since` and `--until` were read. The times here are in UTC.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub timezone: String,
    /// The table of prices and its version.
    pub price_table: String,
    /// The sessions, in the order of `--sort`.
    pub sessions: Vec<ListedSession>,
    /// The sum of the sessions listed.
    pub totals: ListTotals,
}

inventory::submit!(NamedSchema::of::<SessionList>("list"));

/// A session without its spans. The fields are those that `sessum convert` gives it.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct ListedSession {
    /// The session's id.
    pub id: SessionId,
    /// The program that wrote the history.
    pub harness: String,
    /// The harness's own id for the session.
    pub harness_session_id: String,
    /// The harness's own word for the session's state.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub harness_status: Option<String>,
    /// The title that the harness or the person gave it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub title: Option<String>,
    /// The working directory.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cwd: Option<String>,
    /// The last component of `cwd`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub project: Option<String>,
    /// The repository that was worked in.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub repository: Option<String>,
    /// When the session began.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub started_at: Option<Timestamp>,
    /// The last time that the history records.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ended_at: Option<Timestamp>,
    /// The session that this one came from.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parent: Option<Parent>,
    /// The organisation that it belongs to.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub org_id: Option<String>,
    /// The person that it belongs to.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub auth_subject: Option<String>,
    /// Its status, counts and totals.
    pub summary: Summary,
}

/// Some sessions together.
#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct ListTotals {
    /// Sessions.
    pub sessions: u64,
    /// Prompts that a person wrote.
    pub prompts: u64,
    /// Tool calls.
    pub tool_calls: u64,
    /// The sum of the `active_ms` that are known.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub active_ms: Option<u64>,
    /// What their model calls used and cost.
    #[serde(flatten)]
    pub spend: Spend,
}

/// With a limit, at least so many more are gathered before those beyond it are dropped.
const SPARE_SESSIONS: usize = 1024;

impl Query {
    /// Reads the outlines of `histories`, and gives what `row` makes of each session that is listed, in their order.
    /// `row` is called for no other, and in no order.
    pub(crate) fn rows<T>(
        &self,
        histories: Histories,
        mut row: impl FnMut(ListedSession) -> T,
    ) -> (Vec<T>, Report) {
        let (mut rows, mut contenders) = (Vec::new(), Vec::new());
        if self.limit.is_none() {
            rows.reserve_exact(histories.ids().count());
        }
        let ranked = |session| {
            let session = ListedSession::from(session);
            (self.sort.rank(&session), session)
        };
        let Ok(report) = histories.outlined().sketched().process(ranked, |(rank, session)| {
            match self.limit {
                None => rows.push((rank, row(session))),
                Some(limit) => {
                    contenders.push((rank, session));
                    if contenders.len() == limit.saturating_add(limit.max(SPARE_SESSIONS)) {
                        self.keep_first(&mut contenders);
                    }
                }
            }
            Ok::<_, Infallible>(())
        });
        self.keep_first(&mut contenders);
        rows.extend(contenders.into_iter().map(|(rank, session)| (rank, row(session))));
        self.keep_first(&mut rows);
        (rows.into_iter().map(|(_, row)| row).collect(), report)
    }

    fn keep_first<T>(&self, ranked: &mut Vec<(Rank, T)>) {
        ranked.sort_unstable_by(|(a, _), (b, _)| if self.reverse { b.cmp(a) } else { a.cmp(b) });
        ranked.truncate(self.limit.unwrap_or(usize::MAX));
    }
}

impl SessionList {
    /// Reads the outlines of `histories`, and lists them.
    pub fn of(histories: Histories, query: &Query) -> (Self, Report) {
        let price_table = histories.prices().version().to_owned();
        let mut totals = ListTotals::default();
        let (sessions, report) = query.rows(histories, |session| {
            totals.add(&session.summary);
            session
        });
        let timezone = query.zone.as_ref().map(zone_name).unwrap_or_default();
        (Self { timezone, price_table, sessions, totals }, report)
    }

    /// The models of the listed sessions that have calls without a price.
    pub fn unpriced_models(&self) -> BTreeSet<String> {
        self.sessions.iter().flat_map(ListedSession::unpriced_models).collect()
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
            repository: session.repository.as_deref().map(str::to_owned),
            started_at: session.started_at,
            ended_at: session.ended_at,
            parent: session.parent,
            org_id: session.org_id,
            auth_subject: session.auth_subject,
            summary: session.summary,
        }
    }
}

impl ListedSession {
    pub(crate) fn unpriced_models(&self) -> impl Iterator<Item = String> {
        self.summary
            .models
            .iter()
            .filter(|row| row.spend.unpriced_calls > 0)
            .filter_map(|row| row.model.clone())
    }
}

impl ListTotals {
    pub(crate) fn add(&mut self, summary: &Summary) {
        self.sessions += 1;
        self.prompts += summary.prompts;
        self.tool_calls += summary.tool_calls;
        if let Some(more) = summary.active_ms {
            self.active_ms = Some(self.active_ms.unwrap_or(0).saturating_add(more));
        }
        self.spend += summary.spend();
    }
}
