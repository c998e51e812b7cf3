//! Session ids, and the ids that Cline makes from them for sub-agents and team tasks.

use std::fmt;

use sessum_core::model::Timestamp;

const TEAM_MARKER: &str = "__teamtask__";
const MAX_SUBAGENT_ID: usize = 180;

/// The id of a sub-agent's run or of a teammate's task. It prints as Cline spells it.
///
/// ```
/// use sessum_adapters::cline_sdk::SubSessionId;
///
/// let id = SubSessionId::team_task("1772344800000_tide1", "chart reader", "Xk3-9a").to_string();
/// assert_eq!(id, "1772344800000_tide1__teamtask__chart_reader__Xk3-9a");
///
/// let parts = SubSessionId::parse(&id).unwrap();
/// assert_eq!((parts.root(), parts.agent()), ("1772344800000_tide1", "chart_reader"));
/// assert_eq!(parts.file_name(), "chart_reader__Xk3-9a.messages.json");
/// assert_eq!(SubSessionId::parse(parts.root()), None);
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct SubSessionId {
    root: String,
    agent: String,
    task: Option<String>,
}

impl SubSessionId {
    /// That of the sub-agent `agent`, at any depth below the session `root`. In both, each run of characters
    /// outside `A-Za-z0-9._-` becomes one `_`. It prints as at most 180 characters.
    pub fn subagent(root: &str, agent: &str) -> Self {
        Self { root: token(root), agent: token(agent), task: None }
    }

    /// That of one task of the teammate `agent`. For `task` Cline draws six characters at random.
    pub fn team_task(root: &str, agent: &str, task: &str) -> Self {
        Self { task: Some(task.to_owned()), ..Self::subagent(root, agent) }
    }

    /// Takes an id apart as Cline does; `None` for a root's. A task that starts with `_` or holds `__` is
    /// split in the wrong place, so prefer the `origin.subagent` of its history for the agent.
    pub fn parse(id: &str) -> Option<Self> {
        let whole = |&(before, after): &(&str, &str)| !before.is_empty() && !after.is_empty();
        let team_task = || {
            let (root, rest) = id.split_once(TEAM_MARKER).filter(whole)?;
            let (agent, task) = rest.rsplit_once("__").filter(whole)?;
            Some(Self { root: root.to_owned(), agent: agent.to_owned(), task: Some(task.to_owned()) })
        };
        team_task().or_else(|| {
            let (root, agent) = id.split_once("__").filter(whole)?;
            Some(Self { root: root.to_owned(), agent: agent.to_owned(), task: None })
        })
    }

    /// The root session, in whose folder the history lies.
    pub fn root(&self) -> &str {
        &self.root
    }

    /// The sub-agent or teammate.
    pub fn agent(&self) -> &str {
        &self.agent
    }

    /// What tells a teammate's tasks apart; `None` for a sub-agent.
    pub fn task(&self) -> Option<&str> {
        self.task.as_deref()
    }

    /// The name of its history's file.
    pub fn file_name(&self) -> String {
        match &self.task {
            Some(task) => format!("{}__{task}.messages.json", self.agent),
            None => format!("{}.messages.json", self.agent),
        }
    }

    /// The reverse of [`file_name`](Self::file_name), for a history that does not say whose it is.
    pub(super) fn from_file_stem(root: &str, stem: &str) -> Self {
        match stem.rsplit_once("__") {
            Some((agent, task)) => Self::team_task(root, agent, task),
            None => Self::subagent(root, stem),
        }
    }
}

impl fmt::Display for SubSessionId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { root, agent, task } = self;
        match task {
            Some(task) => write!(f, "{root}{TEAM_MARKER}{agent}__{task}"),
            None => write!(f, "{:.MAX_SUBAGENT_ID$}", format!("{root}__{agent}")),
        }
    }
}

pub(super) fn token(name: &str) -> String {
    let is_safe = |byte: &u8| byte.is_ascii_alphanumeric() || b"._-".contains(byte);
    let runs = name.as_bytes().chunk_by(|a, b| !is_safe(a) && !is_safe(b));
    runs.map(|run| run.first().copied().filter(is_safe).map_or('_', char::from)).collect()
}

/// The time in an id that Cline made itself, `<milliseconds>_<five random characters>`. Such an id is
/// unique, which one that a host chose need not be.
pub(super) fn generated_at(id: &str) -> Option<Timestamp> {
    id.split_once('_').filter(|(_, random)| random.len() == 5).and_then(|(time, _)| classic_task_time(time))
}

/// The time that is a classic task's id.
pub(super) fn classic_task_time(id: &str) -> Option<Timestamp> {
    let is_millis = id.len() == 13 && id.bytes().all(|byte| byte.is_ascii_digit());
    if is_millis { Timestamp::from_millis(id.parse().ok()?) } else { None }
}
