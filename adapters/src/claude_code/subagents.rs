//! Sub-agents' records, which may be in the main file, in files of their own, or wrapped in progress records.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use rustc_hash::{FxHashMap, FxHashSet};
use serde::Deserialize;
use sessum_core::files::Files;
use sessum_core::json::Leftovers;
use sessum_core::{Key, Name, SessionBuilder};

use super::discovery::{AgentFile, agent_id_of};
use super::line::{Fields, Line};
use super::opening::WARMUP;
use super::read::{Location, MAIN, Reading, Thread};

#[derive(Default)]
pub(super) struct Subagents {
    /// The index of each one's thread, by its id.
    threads: FxHashMap<Key, usize>,
    /// The ids of those that have a file.
    pub(super) with_file: FxHashSet<Key>,
    /// The wrapped records that such a file should hold too, by the file that wraps them.
    expected: BTreeMap<PathBuf, Vec<Key>>,
    /// The thread of the main file's latest record from a sub-agent.
    latest: Option<usize>,
    /// Each thread whose own file names the call that started it, with that call's id.
    starters: Vec<(usize, Name)>,
}

/// The `.meta.json` beside a sub-agent's file.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Meta {
    agent_type: Option<Name>,
    tool_use_id: Option<Name>,
    #[serde(default, rename = "*")]
    rest: Leftovers,
}

/// The file that describes the sub-agent whose records are in `path`.
pub(super) fn meta_of(files: &Files, path: &Path) -> Option<PathBuf> {
    path.file_name().filter(|name| name.as_encoded_bytes().starts_with(b"agent-"))?;
    files.find(&path.with_file_name(format!("agent-{}.meta.json", agent_id_of(path))))
}

impl Subagents {
    pub(super) fn find(&self, id: &str) -> Option<usize> {
        self.threads.get(&Key::new(id)).copied()
    }
}

impl Reading {
    /// The thread of the sub-agent `id`, which is reported by its first mention.
    pub(super) fn open_thread(&mut self, id: &str, session: &mut SessionBuilder<'_>) -> usize {
        *self.subagents.threads.entry(Key::new(id)).or_insert_with(|| {
            let agent = Some(session.subagent(id).handle());
            self.threads.push(Thread { agent, key: Some(Key::new(id)), ..Thread::default() });
            self.threads.len() - 1
        })
    }

    /// Makes the sub-agent `id` the main thread. Its records keep the keys that they would have in its session.
    pub(super) fn make_main(&mut self, id: &str) {
        self.threads[MAIN].key = Some(Key::new(id));
        self.subagents.threads.insert(Key::new(id), MAIN);
    }

    /// The thread of a record in a main file.
    pub(super) fn thread_of(&mut self, line: &Line, session: &mut SessionBuilder<'_>) -> usize {
        if !line.is_sidechain || line.uuid.is_none() {
            return MAIN;
        }
        let known = match (&line.agent_id, line.parent().map(|parent| self.records.get(&parent))) {
            (Some(id), _) => self.subagents.find(id),
            (None, None | Some(Some(&MAIN))) => None,
            (None, Some(Some(&thread))) => Some(thread),
            // Its parent is lost.
            (None, Some(None)) => self.subagents.latest,
        };
        let thread = known.unwrap_or_else(|| self.start_sidechain(line, session));
        *self.subagents.latest.insert(thread)
    }

    /// In 1.0 a sub-agent is a chain of records without an id, and goes by the id of the call that set its task.
    fn start_sidechain(&mut self, line: &Line, session: &mut SessionBuilder<'_>) -> usize {
        let uuid = || line.raw.member::<Name>("uuid").unwrap_or_default();
        if line.words().is_some_and(|task| *task == WARMUP) {
            let id = line.agent_id.clone().unwrap_or_else(uuid);
            self.subagents.threads.insert(Key::new(id), self.threads.len());
            self.threads.push(Thread { is_warmup: true, ..Thread::default() });
            return self.threads.len() - 1;
        }
        if let Some(id) = &line.agent_id {
            return self.open_thread(id, session);
        }
        let running =
            line.words().and_then(|task| self.delegations.take(Key::new(task), |it| it.outcome.is_none()));
        let id = running.map_or_else(uuid, |call| call.call_id.clone());
        let thread = self.open_thread(&id, session);
        self.delegations.assign(&id, thread);
        thread
    }

    pub(super) fn read_subagent(&mut self, file: &AgentFile, session: &mut SessionBuilder<'_>) {
        session.set_source(&file.path, 0);
        let thread = self.open_thread(&file.id, session);
        self.read_file(&file.path, Some(thread), session);
        let meta = meta_of(session.files(), &file.path).and_then(|meta| session.document::<Meta>(&meta));
        if let (Some(meta), Some(agent)) = (meta, self.threads[thread].agent) {
            self.threads[thread].is_named = meta.agent_type.is_some();
            session.edit(agent).name(meta.agent_type).native(&meta.rest);
            self.subagents.starters.extend(meta.tool_use_id.map(|call| (thread, call)));
        }
    }

    pub(super) fn read_progress(&mut self, line: &Line, session: &mut SessionBuilder<'_>) {
        let Some((id, wrapped)) = line.wrapped() else {
            return if line.is_shell_output() {
                session.count_repeats(1)
            } else {
                session.keep_record(&line.raw)
            };
        };
        let thread = self.open_thread(id, session);
        if let Some(call) = line.rest.read::<Name>("parentToolUseID") {
            self.delegations.assign(&call, thread);
        }
        match wrapped.uuid {
            // The thread's own file is fuller, since progress leaves out text.
            Some(key) if self.subagents.with_file.contains(&Key::new(id)) => {
                self.subagents.expected.entry(self.path.clone()).or_default().push(key);
            }
            _ => self.read_wrapped(wrapped, thread, session),
        }
    }

    fn read_wrapped(&mut self, line: &Line, thread: usize, session: &mut SessionBuilder<'_>) {
        let is_known = line.uuid.is_some_and(|key| self.records.insert(key, thread).is_some());
        let run = &self.threads[thread];
        // The same block may have another uuid in the thread's own file.
        let says_nothing_new = line.message().is_some_and(|message| {
            let has_begun = if line.kind == "assistant" {
                line.call_key().is_some_and(|call| self.calls.ids.contains(call)) && message.has("tool_use")
            } else {
                message.has("tool_result") || (run.task.is_some() && run.task == line.words().map(Key::new))
            };
            has_begun && run.has_tools_of(message)
        });
        if is_known || says_nothing_new {
            return session.count_repeats(1);
        }
        self.read_record(line, thread, session);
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
            self.path.clone_from(&path);
            for line in session.files().lines::<Fields>(&path).into_iter().flatten() {
                let Some((id, wrapped)) = line.wrapped() else { continue };
                if wrapped.uuid.is_some_and(|key| lacking.contains(&key)) {
                    Location::of(&line, &path).report(session);
                    let thread = self.open_thread(id, session);
                    self.read_wrapped(wrapped, thread, session);
                }
            }
        }
        for (thread, call) in &self.subagents.starters {
            if !self.delegations.assign(call, *thread)
                && let Some(agent) = self.threads[*thread].agent
            {
                session.edit(agent).started_by_call(call.as_str());
            }
        }
        self.settle_delegations(session);
    }
}
