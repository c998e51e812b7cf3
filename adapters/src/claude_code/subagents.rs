//! Sub-agents' records, which may be in the main file, in files of their own, or wrapped in progress records.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use rustc_hash::FxHashSet;
use serde::Deserialize;
use sessum_core::files::Files;
use sessum_core::json::{Members, Record};
use sessum_core::{Key, SessionBuilder};

use super::discovery::{AgentFile, agent_id_of};
use super::line::{Line, first_text};
use super::opening::WARMUP;
use super::read::Reading;
use super::threads::MAIN;

#[derive(Default)]
pub(super) struct Subagents {
    /// The ids of those that have a file.
    with_file: FxHashSet<Key>,
    /// The wrapped records that such a file should hold too, by the file that wraps them.
    expected: BTreeMap<PathBuf, Vec<Key>>,
    /// The thread of the main file's latest record from a sub-agent.
    latest: Option<usize>,
    /// Each thread whose own file names the call that started it, with that call's id.
    starters: Vec<(usize, String)>,
}

/// The `.meta.json` beside a sub-agent's file.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Meta {
    agent_type: Option<String>,
    tool_use_id: Option<String>,
    #[serde(default, rename = "*")]
    rest: Members,
}

/// The file that describes the sub-agent whose records are in `path`.
pub(super) fn meta_of(files: &Files, path: &Path) -> Option<PathBuf> {
    path.file_name().filter(|name| name.as_encoded_bytes().starts_with(b"agent-"))?;
    files.find(&path.with_file_name(format!("agent-{}.meta.json", agent_id_of(path))))
}

impl Subagents {
    pub(super) fn expect_file(&mut self, file: &AgentFile) {
        self.with_file.insert(Key::new(&file.id));
    }
}

/// The `uuid` itself, of which a [`Line`] has only the key.
#[derive(Deserialize)]
struct Spelled {
    uuid: String,
}

impl Reading {
    /// The thread of a record in a main file. In 1.0 a sub-agent is a chain of records without an id, and
    /// goes by the id of the call that set its task.
    pub(super) fn thread_of(&mut self, line: &Record<Line>, session: &mut SessionBuilder<'_>) -> usize {
        if !line.is_sidechain || line.uuid.is_none() {
            return MAIN;
        }
        let uuid = || line.raw.parse::<Spelled>().map(|line| line.uuid).unwrap_or_default();
        let agent_id = line.agent_id.as_ref().map(ToString::to_string);
        let known = match (&agent_id, line.parent()) {
            (Some(id), _) => self.threads.find(id),
            (None, Some(parent)) => match self.records.get(&parent) {
                Some(&thread) => Some(thread).filter(|&thread| thread != MAIN),
                None => self.subagents.latest,
            },
            (None, None) => None,
        };
        let thread = known.unwrap_or_else(|| {
            let task = line.message().and_then(|message| first_text(message.content.as_ref()));
            if task.is_some_and(|task| *task == WARMUP) {
                return self.threads.open_warmup(&agent_id.unwrap_or_else(uuid));
            }
            if let Some(id) = agent_id {
                return self.threads.open(&id, session);
            }
            let id = task.and_then(|task| self.delegations.running(Key::new(task))).unwrap_or_else(uuid);
            let thread = self.threads.open(&id, session);
            self.delegations.assign(&id, thread);
            thread
        });
        *self.subagents.latest.insert(thread)
    }

    pub(super) fn read_subagent(&mut self, file: &AgentFile, session: &mut SessionBuilder<'_>) {
        let path = &file.path;
        session.set_source(path, 0);
        let thread = self.threads.open(&file.id, session);
        self.read_file(path, Some(thread), session);
        let meta = meta_of(session.files(), path).and_then(|meta| session.document::<Meta>(&meta));
        if let Some((meta, agent)) = meta.zip(self.threads[thread].agent) {
            session.edit(agent).name(meta.agent_type.as_deref()).native(&meta.rest);
            self.threads[thread].name = meta.agent_type;
            self.subagents.starters.extend(meta.tool_use_id.map(|call| (thread, call)));
        }
    }

    pub(super) fn read_progress(
        &mut self,
        line: &Record<Line>,
        path: &Path,
        session: &mut SessionBuilder<'_>,
    ) {
        let Some(progress) = line.progress() else { return session.keep_record(&line.raw) };
        let Some((id, wrapped)) = progress.wrapped() else {
            // A command's output so far, which its result has in full.
            let is_output = progress.kind == "bash_progress" || progress.kind == "powershell_progress";
            return if is_output { session.count_repeats(1) } else { session.keep_record(&line.raw) };
        };
        let thread = self.threads.open(&id.as_str(), session);
        if let Some(call) = line.rest.read::<String>("parentToolUseID") {
            self.delegations.assign(&call, thread);
        }
        // The thread's own file is fuller, since progress leaves out text.
        match wrapped.key().filter(|_| self.subagents.with_file.contains(&Key::new(id))) {
            Some(key) => self.subagents.expected.entry(path.to_owned()).or_default().push(key),
            None => self.read_wrapped(wrapped, thread, path, session),
        }
    }

    fn read_wrapped(
        &mut self,
        line: &Record<Line>,
        thread: usize,
        path: &Path,
        session: &mut SessionBuilder<'_>,
    ) {
        let is_known = line.key().is_some_and(|key| self.records.insert(key, thread).is_some());
        // The same block may have another uuid in the thread's own file.
        let says_nothing_new = line.message().is_some_and(|message| {
            let has_begun = if line.kind == "assistant" {
                line.call_key().is_some_and(|call| self.calls.ids.contains(call)) && message.has_tool_use()
            } else {
                let task = first_text(message.content.as_ref()).map(Key::new);
                message.has_results() || (task.is_some() && task == self.threads[thread].task)
            };
            has_begun && self.tools.has_all(message, thread)
        });
        if is_known || says_nothing_new {
            session.count_repeats(1);
        } else {
            self.read_record(line, thread, path, session);
        }
    }

    /// Adds what only other records tell of the threads, and hangs each under its call.
    pub(super) fn finish_subagents(&mut self, session: &mut SessionBuilder<'_>) {
        for (path, expected) in std::mem::take(&mut self.subagents.expected) {
            let lacking: FxHashSet<_> =
                expected.iter().filter(|key| !self.records.contains_key(key)).collect();
            session.count_repeats(expected.iter().filter(|key| !lacking.contains(key)).count());
            if lacking.is_empty() {
                continue;
            }
            // Rare, so the file is read again rather than its records held. Its damage has been reported.
            for line in session.files().lines::<Line>(&path).into_iter().flatten() {
                let wrapped = line.progress().and_then(|progress| progress.wrapped());
                if let Some((id, wrapped)) =
                    wrapped.filter(|(_, it)| it.key().is_some_and(|key| lacking.contains(&key)))
                {
                    session.set_source(&path, line.number);
                    line.report_branch(session);
                    let thread = self.threads.open(&id.as_str(), session);
                    self.read_wrapped(wrapped, thread, &path, session);
                }
            }
        }
        for (thread, call) in std::mem::take(&mut self.subagents.starters) {
            if let Some(agent) =
                self.threads[thread].agent.filter(|_| !self.delegations.assign(&call, thread))
            {
                session.edit(agent).started_by_call(call);
            }
        }
        self.settle_delegations(session);
    }
}
