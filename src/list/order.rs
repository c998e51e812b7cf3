//! The order of a list.

use std::cmp::Reverse;

use sessum_core::model::{SessionId, Timestamp, Usd};

use super::ListedSession;

/// What sessions are sorted by. Times and figures sort from the newest and largest, and words from A.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum SortKey {
    /// When it began.
    #[default]
    Start,
    /// When it ended.
    End,
    /// What it cost.
    Cost,
    /// All its tokens.
    Tokens,
    /// Its prompts.
    Prompts,
    /// Its model calls.
    Calls,
    /// Its tool calls that failed.
    Errors,
    /// The time from its start to its end.
    Duration,
    /// Its active time.
    Active,
    /// Its label.
    Label,
    /// Its project.
    Project,
    /// Its harness.
    Harness,
    /// Its main model.
    Model,
    /// Its status.
    Status,
}

/// All that a session is sorted by, so that no more of it has to be kept. The lowest comes first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Rank {
    value: Value,
    start: Reverse<Option<Timestamp>>,
    id: SessionId,
}

/// What is unknown comes last.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Value {
    Time(Reverse<Option<Timestamp>>),
    /// Boxed, since an amount would make every rank larger.
    Cost(Reverse<Option<Box<Usd>>>),
    Figure(Reverse<Option<u64>>),
    Word(Box<str>),
    NoWord,
}

impl SortKey {
    /// Every key.
    pub const ALL: &'static [Self] = &[
        Self::Start,
        Self::End,
        Self::Cost,
        Self::Tokens,
        Self::Prompts,
        Self::Calls,
        Self::Errors,
        Self::Duration,
        Self::Active,
        Self::Label,
        Self::Project,
        Self::Harness,
        Self::Model,
        Self::Status,
    ];

    /// Its name, as `--sort` takes it.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Start => "start",
            Self::End => "end",
            Self::Cost => "cost",
            Self::Tokens => "tokens",
            Self::Prompts => "prompts",
            Self::Calls => "calls",
            Self::Errors => "errors",
            Self::Duration => "duration",
            Self::Active => "active",
            Self::Label => "label",
            Self::Project => "project",
            Self::Harness => "harness",
            Self::Model => "model",
            Self::Status => "status",
        }
    }

    pub(super) fn rank(self, session: &ListedSession) -> Rank {
        let ListedSession { summary, started_at, ended_at, .. } = session;
        let figure = |figure: Option<u64>| Value::Figure(Reverse(figure));
        let word =
            |word: Option<&str>| word.map_or(Value::NoWord, |it| Value::Word(it.to_lowercase().into()));
        let value = match self {
            // The start decides among equals anyway.
            Self::Start => figure(None),
            Self::End => Value::Time(Reverse(ended_at.or(*started_at))),
            Self::Cost => Value::Cost(Reverse(summary.cost_usd.map(Box::new))),
            Self::Tokens => figure(summary.usage.map(|usage| usage.total())),
            Self::Prompts => figure(Some(summary.prompts)),
            Self::Calls => figure(Some(summary.llm_calls)),
            Self::Errors => figure(Some(summary.tool_errors)),
            Self::Duration => figure(summary.duration_ms),
            Self::Active => figure(summary.active_ms),
            Self::Label => word(Some(&summary.label)),
            Self::Project => word(session.project.as_deref()),
            Self::Harness => word(Some(&session.harness)),
            Self::Model => word(summary.model.as_deref()),
            Self::Status => word(Some(summary.status.as_str())),
        };
        Rank { value, start: Reverse(started_at.or(*ended_at)), id: session.id }
    }
}
