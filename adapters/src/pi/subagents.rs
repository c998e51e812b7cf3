//! Sub-agents, which two extensions run with a tool that is named `subagent`.
//!
//! The children of the one that pi ships lie in its results' `details`. Those of `pi-subagents` have files, and
//! its results only repeat their totals, or in early versions their messages too.

use std::cell::Cell;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use sessum_core::builder::SpanRef;
use sessum_core::files::Files;
use sessum_core::json::{Members, Record};
use sessum_core::model::{Agent, Block, FindingCode, Origin, Timestamp, Tool, Usage, Usd};
use sessum_core::{Key, SessionBuilder, Text};

use super::children::{ChildFile, thread_id};
use super::entry::{Counts, Entry, Message};
use super::messages::Thread;
use crate::shared::members::member;

/// Each level is parsed on its own, so the parser's limit on depth does not bound them.
const MAX_DEPTH: usize = 16;

/// What `pi-subagents` stores in place of a task.
const WITHHELD_TASK: &str = "[prompt redacted]";

/// A sub-agent whose messages lie in a result.
#[derive(Clone, Copy)]
pub(super) struct Subagent {
    pub(super) key: Key,
    depth: usize,
}

/// A sub-agent that has a file.
pub(super) struct Run {
    id: String,
    pub(super) span: SpanRef<Agent>,
    /// The file and its copies.
    pub(super) paths: Vec<PathBuf>,
    pub(super) age: Option<Timestamp>,
    /// The [`total_key`] of the file's own calls, if they have usage.
    total: Option<Key>,
    /// Whether the call that started it has been found. Later calls wait for it or resume it.
    is_linked: Cell<bool>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Details {
    results: Vec<Record<Child>>,
    /// The runs in the background that the call waited for.
    #[serde(default)]
    completions: Vec<Record<Completion>>,
    #[serde(default, rename = "*")]
    rest: Members,
}

#[derive(Deserialize)]
struct Completion {
    #[serde(default)]
    results: Vec<Record<Child>>,
}

#[derive(Deserialize)]
struct Child {
    agent: Option<String>,
    task: Option<Text>,
    model: Option<String>,
    #[serde(default)]
    messages: Vec<Record<Message>>,
    /// The sum of the messages' usage.
    usage: Option<Counts<Usd>>,
    #[serde(default, rename = "*")]
    rest: Members,
}

impl Run {
    pub(super) fn open_all(files: &[ChildFile], session: &mut SessionBuilder<'_>) -> Vec<Self> {
        let mut runs: Vec<Self> = Vec::new();
        for file in files {
            let total = hold_if_billed(&file.id, &file.path, file.age, session);
            if let Some(run) = runs.iter_mut().find(|run| run.id == file.id) {
                run.paths.push(file.path.clone());
                run.total = run.total.or(total);
                continue;
            }
            runs.push(Self {
                id: file.id.clone(),
                span: session.subagent(&file.id).age(file.age).handle(),
                paths: vec![file.path.clone()],
                age: file.age,
                total,
                is_linked: Cell::new(false),
            });
        }
        runs
    }

    fn link(&self, tool: SpanRef<Tool>, session: &mut SessionBuilder<'_>) {
        if !self.is_linked.replace(true) {
            session.edit(self.span).started_by(tool);
        }
    }
}

/// A fork has its source's results but not the files that they name, so its totals are copies of this.
fn run_key(id: &str) -> Key {
    Key::new("pi run").with(id)
}

/// What tells a run whose result names no file.
fn total_key(total: Usage) -> Key {
    let counts = [total.fresh_input, total.cache_read, total.cache_write, total.output];
    counts.into_iter().fold(Key::new("pi run total"), |key, count| key.with(count.unwrap_or(0)))
}

/// Tells forks that the file of the run `id` is counted, if it has calls of its own with usage. Returns their [`total_key`].
pub(super) fn hold_if_billed(
    id: &str,
    path: &Path,
    began: Option<Timestamp>,
    session: &mut SessionBuilder<'_>,
) -> Option<Key> {
    let total = total_key(own_usage(session.files(), path, began)?);
    session.hold(run_key(id));
    session.hold(total);
    Some(total)
}

/// Added up as the extension does it, from the replies as they are written.
fn own_usage(files: &Files, path: &Path, began: Option<Timestamp>) -> Option<Usage> {
    let own = files.lines::<Entry>(path).into_iter().flatten().filter(|entry| entry.timestamp >= began);
    let replies = own.filter_map(|entry| entry.value.message).filter(|message| message.role == "assistant");
    replies.map(|reply| reply.usage.as_ref().and_then(Counts::usage)).fold(None, Usage::sum_known)
}

fn is_billed(message: &Message) -> bool {
    message.usage.as_ref().and_then(Counts::usage).is_some()
}

impl Details {
    fn children(&self) -> impl Iterator<Item = &Record<Child>> {
        self.results.iter().chain(self.completions.iter().flat_map(|completion| &completion.results))
    }

    /// Those of the children that have files.
    pub(super) fn thread_ids(&self) -> impl Iterator<Item = String> {
        self.children().filter_map(|child| child.thread_id())
    }
}

impl Child {
    fn thread_id(&self) -> Option<String> {
        member::<String>(&self.rest, "sessionFile").map(|path| thread_id(&path))
    }

    /// Its [`total_key`], if it may have a file that it does not name. Only pi's own extension writes `stderr`.
    fn unnamed_total(&self) -> Option<Key> {
        let may_have_file = self.thread_id().is_none() && self.rest.get("stderr").is_none();
        self.usage.as_ref().filter(|_| may_have_file)?.usage().map(total_key)
    }

    fn find_run<'r>(&self, runs: &'r [Run]) -> Option<&'r Run> {
        if let Some(id) = self.thread_id() {
            return runs.iter().find(|run| run.id == id);
        }
        let total = self.unnamed_total()?;
        runs.iter().filter(|run| run.total == Some(total)).min_by_key(|run| run.is_linked.get())
    }
}

impl Thread<'_> {
    /// Reads the sub-agents in a result's `details`, or else keeps those. Returns whether any had usage.
    pub(super) fn read_details(
        self,
        result: &Message,
        tool: SpanRef<Tool>,
        session: &mut SessionBuilder<'_>,
    ) -> bool {
        let Some(raw) = &result.details else { return false };
        let depth = self.embedded.map_or(0, |subagent| subagent.depth) + 1;
        let name = result.tool_name.clone().unwrap_or_default();
        let mut is_wanted = name.starts_with("subagent") || name == "bg_wait";
        if is_wanted && depth > MAX_DEPTH {
            session.note(
                FindingCode::LimitExceeded,
                format!("sub-agents are nested more than {MAX_DEPTH} deep"),
            );
            is_wanted = false;
        }
        let Some(details) = is_wanted.then(|| raw.parse::<Details>()).flatten() else {
            session.edit(tool).member("details", raw);
            return false;
        };
        session.edit(tool).native(&details.rest);
        for completion in &details.completions {
            session.edit(tool).member("completion", &completion.raw);
        }
        // A run in the background is named when it starts, and its files are in a folder of that name.
        if let Some(id) = member::<String>(&details.rest, "asyncId") {
            let is_its = |path: &PathBuf| path.iter().any(|folder| folder == id.as_str());
            for run in self.runs.iter().filter(|run| run.paths.iter().any(is_its)) {
                run.link(tool, session);
            }
        }

        let mut is_billed = false;
        let call_id = result.tool_call_id.as_deref().unwrap_or_default();
        let time = result.timestamp.map_or(0, |time| time.as_millis());
        for (place, child) in details.children().enumerate() {
            if let Some(counts) = &child.usage {
                counts.note_unknown(session);
            }
            let file_id = child.thread_id();
            if let Some(run) = child.find_run(self.runs) {
                run.link(tool, session);
                session.edit(run.span).name(child.agent.as_deref()).native(&child.rest);
                if run.total.is_some() {
                    is_billed = true;
                    continue;
                }
            }
            // Some providers give every call the same id.
            let id = format!("{call_id}/{time}/{place}");
            let subagent = Subagent { key: Key::new(&id), depth };
            if child.messages.is_empty() && child.usage.as_ref().and_then(Counts::usage).is_none() {
                // It never ran, as when no agent has that name.
                session.edit(tool).member("result", &child.raw);
                continue;
            }
            let agent = session.subagent(file_id.as_ref().unwrap_or(&id));
            let span = agent.name(child.agent.as_deref()).started_by(tool).native(&child.rest).handle();
            let thread = Self { agent: Some(span), user: Origin::Agent, embedded: Some(subagent), ..self };
            session.enter(thread.agent);
            let original = file_id.as_deref().map(run_key).or_else(|| child.unnamed_total());
            if original.is_some() {
                session.set_original(false);
            }
            session.set_copy_of(original);
            is_billed |= thread.read_child(child, subagent.key, result.timestamp, session);
            session.set_copy_of(None);
            session.enter(self.agent);
        }
        is_billed
    }

    /// Returns whether it had usage.
    fn read_child(
        self,
        child: &Child,
        key: Key,
        time: Option<Timestamp>,
        session: &mut SessionBuilder<'_>,
    ) -> bool {
        if let Some(task) = &child.task
            && *task != WITHHELD_TASK
            && child.messages.iter().all(|message| message.role != "user")
        {
            session.prompt(Origin::Agent).key(key).block(Block::text(task.clone()));
        }
        for message in &child.messages {
            self.read_message(message, None, &Members::default(), session);
        }
        if child.messages.iter().any(|message| is_billed(message)) {
            return true;
        }
        let Some(total) = child.usage.as_ref().filter(|counts| counts.usage().is_some()) else {
            return false;
        };
        let call = session.llm().key(key).aggregate().at(time).model(child.model.as_deref());
        call.usage(total.usage()).recorded_cost(total.cost);
        true
    }
}
