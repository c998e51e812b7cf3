//! Tokens and cost, grouped by day, model, tool and the like.
//!
//! ```no_run
//! use sessum_core::grouping::{Dimension, Grouping, Groups};
//!
//! let grouping = Grouping::new([Dimension::Day, Dimension::Model]);
//! let mut groups = Groups::default();
//! let histories = sessum_core::Reader::new().detail(sessum_core::Detail::Outline).discover(["backups/"])?;
//! histories.for_each(|session| groups += grouping.of(&session));
//! for (key, totals) in groups.rows() {
//!     println!("{key:?}: {:?}", totals.spend.cost_usd);
//! }
//! # Ok::<(), sessum_core::Error>(())
//! ```

mod blocks;
mod calls;
mod cells;
mod repositories;
mod totals;
mod waiting;
mod work;

use jiff::civil::{Date, DateTime};
use jiff::tz::TimeZone;

use self::blocks::{Hours, hour_of};
pub use self::calls::Calls;
use self::cells::{Asked, Cell, Cells};
pub use self::repositories::{Place, Repositories};
pub use self::totals::{GroupKey, Groups, Totals};
use self::waiting::Part;
pub use self::work::Work;
use crate::detail::Detail;
use crate::model::{Session, Span, SpanKind, Spend, Timestamp, vocabulary};
use crate::pricing::canonical_model;
use crate::summary::Metering;

vocabulary! {
    /// What calls can be grouped by.
    Dimension {
        /// The hour of the call: `2026-12-01 09:00`.
        Hour = "hour",
        /// The start of its five-hour window, as Claude's plans have them: one opens at the whole hour before a call
        /// that falls in no other of that person's.
        Block = "block",
        /// The day of the call: `2026-12-01`.
        Day = "day",
        /// Its ISO week, which begins on Monday: `2026-W49`.
        Week = "week",
        /// Its month: `2026-12`.
        Month = "month",
        /// Its model, without provider or date.
        Model = "model",
        /// The session's harness.
        Harness = "harness",
        /// The session's project.
        Project = "project",
        /// The repository that it was made in, under the one name that all sessions [fold](Repositories) into.
        Repo = "repo",
        /// The git branch that it was made on.
        Branch = "branch",
        /// The session's id.
        Session = "session",
        /// Its `auth_subject`, which as a rule is the session's.
        Subject = "subject",
        /// The same under a plainer name.
        Person = "person",
        /// The tool that the call asked for. A call that asked for several shares its tokens and cost
        /// equally among them, and counts as a call of the first.
        Tool = "tool",
        /// The MCP server of that tool, with the same shares.
        McpServer = "mcp-server",
        /// The skill that the tool loaded, with the same shares.
        Skill = "skill",
    }
}

impl Dimension {
    /// Every dimension.
    pub const ALL: &'static [Self] = &[
        Self::Hour,
        Self::Block,
        Self::Day,
        Self::Week,
        Self::Month,
        Self::Model,
        Self::Harness,
        Self::Project,
        Self::Repo,
        Self::Branch,
        Self::Session,
        Self::Subject,
        Self::Person,
        Self::Tool,
        Self::McpServer,
        Self::Skill,
    ];

    /// Whether it is a period of time.
    pub fn is_time(self) -> bool {
        matches!(self, Self::Hour | Self::Block | Self::Day | Self::Week | Self::Month)
    }

    /// Whether it is told by the tools that a call asked for.
    pub fn is_of_tool(self) -> bool {
        matches!(self, Self::Tool | Self::McpServer | Self::Skill)
    }
}

/// How to select and group calls. Whatever the dimensions, the groups add up to exactly the same total.
///
/// A model call is dated by its own time, or without one by its session's. A tool call goes with the model
/// call that asked for it.
#[derive(Clone, Debug)]
pub struct Grouping {
    by: Vec<Dimension>,
    zone: TimeZone,
    since: Option<Timestamp>,
    until: Option<Timestamp>,
    calls: Calls,
}

impl Grouping {
    /// Groups all calls by these dimensions, in UTC.
    pub fn new(by: impl IntoIterator<Item = Dimension>) -> Self {
        Self {
            by: by.into_iter().collect(),
            zone: TimeZone::UTC,
            since: None,
            until: None,
            calls: Calls::default(),
        }
    }

    /// Begins days, weeks and months at midnight in this zone.
    #[must_use]
    pub fn time_zone(self, zone: TimeZone) -> Self {
        Self { zone, ..self }
    }

    /// Takes only the calls at or after `since` and before `until`.
    #[must_use]
    pub fn between(self, since: Option<Timestamp>, until: Option<Timestamp>) -> Self {
        Self { since, until, ..self }
    }

    /// Takes only these calls.
    #[must_use]
    pub fn only(self, calls: Calls) -> Self {
        Self { calls, ..self }
    }

    /// The least that it needs to know of a session, and of its label if that is a dimension.
    pub fn detail(&self) -> Detail {
        let needs_activity = [Dimension::Repo, Dimension::Session, Dimension::McpServer, Dimension::Skill];
        if self.by.iter().any(|it| needs_activity.contains(it)) { Detail::Outline } else { Detail::Totals }
    }

    /// The same calls in the same zone, by other dimensions.
    #[must_use]
    pub fn by(&self, by: impl IntoIterator<Item = Dimension>) -> Self {
        Self { by: by.into_iter().collect(), ..self.clone() }
    }

    /// The times that it takes calls [between](Self::between).
    pub fn period(&self) -> (Option<Timestamp>, Option<Timestamp>) {
        (self.since, self.until)
    }

    /// The time before which no session matters to it. Earlier ones tell where a window begins, and which repository a
    /// folder is of.
    pub fn earliest(&self) -> Option<Timestamp> {
        if self.waits() { None } else { self.since }
    }

    /// The zone in which days begin.
    pub fn zone(&self) -> &TimeZone {
        &self.zone
    }

    /// The dimensions, in the order of each [`GroupKey`].
    pub fn dimensions(&self) -> &[Dimension] {
        &self.by
    }

    /// The groups of one session, to be added to those of others. Inherited spans are left out. By
    /// [`Dimension::Block`] or [`Dimension::Repo`], they have no rows until their sum is [finished](Self::finish).
    pub fn of(&self, session: &Session) -> Groups {
        let asked = Asked::of(session);
        let metering = Metering::of(session);
        let by_tool = self.by.iter().any(|dimension| dimension.is_of_tool());
        let mut cells = Cells::default();
        for span in &session.spans {
            let SpanKind::Llm(call) = &span.kind else { continue };
            let Some(cell) = self.cell(session, span) else { continue };
            let spend = if span.inherited { Spend::default() } else { metering.spend(span, call) };
            let tools = asked.by(span.id);
            if by_tool && !tools.is_empty() {
                for (place, tool) in tools.iter().enumerate() {
                    let share = Totals::new(totals::share(spend, place, tools.len()), &[tool]);
                    let (mcp_server, skill) = (tool.mcp_server.as_deref(), tool.skill.as_deref());
                    cells.add(Cell { tool: Some(&tool.name), mcp_server, skill, ..cell }, share);
                }
            } else if !span.inherited || !tools.is_empty() {
                cells.add(cell, Totals::new(spend, tools));
            }
        }
        if !self.waits() {
            return Groups::of_session(
                cells.into_sums().map(|(cell, totals)| (self.key(session, cell), totals)),
            );
        }
        let hours = if self.by.contains(&Dimension::Block) { Hours::of(session) } else { Hours::default() };
        let parts = cells.into_sums().map(|(cell, totals)| {
            let person = cell.subject.or(session.auth_subject.as_deref());
            let hour = cell.absolute_hour.map(|hour| (person.map(str::to_owned), hour));
            Part { hour, key: self.key(session, cell), totals }
        });
        Groups::waiting(hours, Place::of(session), parts.collect())
    }

    /// The sum of the groups of all sessions, with the rows that only the whole can tell: those by window and by
    /// repository.
    pub fn finish(&self, groups: Groups) -> Groups {
        if self.waits() { groups.waiting.into_groups(self) } else { groups }
    }

    fn waits(&self) -> bool {
        self.by.iter().any(|dimension| matches!(dimension, Dimension::Block | Dimension::Repo))
    }

    /// `None` for a call that is not wanted.
    fn cell<'a>(&self, session: &Session, span: &'a Span) -> Option<Cell<'a>> {
        let time = span.time().or(session.time());
        if !Timestamp::is_in_period(time, self.since, self.until) || !self.calls.admits(session, span) {
            return None;
        }
        let time = time.filter(|_| self.by.iter().any(|dimension| dimension.is_time()));
        let local = time.map(|time| self.zone.to_datetime(time.to_jiff()));
        let is_by = |dimension| self.by.contains(&dimension);
        Some(Cell {
            date: local.map(DateTime::date),
            hour: local.filter(|_| is_by(Dimension::Hour)).map(DateTime::hour),
            absolute_hour: time.filter(|_| is_by(Dimension::Block)).map(hour_of),
            model: match &span.kind {
                SpanKind::Llm(call) if is_by(Dimension::Model) => call.model.as_deref(),
                _ => None,
            },
            repository: span.repository.as_deref().filter(|_| is_by(Dimension::Repo)),
            branch: span.git_branch.as_deref().filter(|_| is_by(Dimension::Branch)),
            tool: None,
            mcp_server: None,
            skill: None,
            subject: span.auth_subject.as_deref(),
        })
    }

    fn key(&self, session: &Session, cell: Cell) -> GroupKey {
        let value = |dimension: &Dimension| match dimension {
            Dimension::Hour => cell.date.zip(cell.hour).map(|(date, hour)| to_minute(date.at(hour, 0, 0, 0))),
            Dimension::Block => None,
            Dimension::Day => cell.date.map(|date| date.to_string()),
            Dimension::Week => {
                cell.date.map(Date::iso_week_date).map(|week| format!("{}-W{:02}", week.year(), week.week()))
            }
            Dimension::Month => cell.date.map(|date| format!("{}-{:02}", date.year(), date.month())),
            Dimension::Model => cell.model.map(canonical_model),
            Dimension::Harness => Some(session.harness.clone()),
            Dimension::Project => session.project.clone(),
            Dimension::Repo => cell.repository.map(str::to_owned),
            Dimension::Branch => cell.branch.map(str::to_owned),
            Dimension::Session => Some(session.id.to_string()),
            Dimension::Subject | Dimension::Person => {
                cell.subject.or(session.auth_subject.as_deref()).map(str::to_owned)
            }
            Dimension::Tool => cell.tool.map(str::to_owned),
            Dimension::McpServer => cell.mcp_server.map(str::to_owned),
            Dimension::Skill => cell.skill.map(str::to_owned),
        };
        self.by.iter().map(value).collect()
    }
}

fn to_minute(time: DateTime) -> String {
    time.strftime("%Y-%m-%d %H:%M").to_string()
}
