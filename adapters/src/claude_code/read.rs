//! From a session's files to spans: the main file first, and then those of its sub-agents.

use std::path::Path;

use rustc_hash::FxHashMap;
use sessum_core::discovery::Candidate;
use sessum_core::json::Record;
use sessum_core::model::{Finding, FindingCode, Relation};
use sessum_core::{Key, SessionBuilder};

use super::HARNESS;
use super::background::Background;
use super::calls::Calls;
use super::delegations::Delegations;
use super::discovery::{Layout, Main};
use super::header::Header;
use super::line::Line;
use super::opening::Role;
use super::queue::Queue;
use super::rewinds::Rewinds;
use super::side_calls::SideCalls;
use super::subagents::Subagents;
use super::threads::{MAIN, Threads};
use super::tools::Tools;

/// Types of record that say again what others hold.
const REPEATS: &[&str] = &["queue-operation", "last-prompt", "call-started", "api-request-blob"];

/// Types of record that have no place in the model.
const STATE: &[&str] = &[
    "agent-color",
    "agent-name",
    "agent-setting",
    "api-request",
    "api-request-route",
    "api-request-shape",
    "atis-latch",
    "attribution-snapshot",
    "content-replacement",
    "cost-state",
    "file-history-snapshot",
    "mode",
    "permission-mode",
    "pr-link",
    "tag",
    "tools-used",
    "worktree-state",
];

/// Records that have a reading of their own in a conversation.
const MAPPED: &[&str] = &[
    "user",
    "assistant",
    "attachment",
    "system",
    "progress",
    "custom-title",
    "ai-title",
    "summary",
    "fork-context-ref",
];

pub(super) fn is_known_type(kind: &str) -> bool {
    [MAPPED, REPEATS, STATE].iter().any(|kinds| kinds.contains(&kind))
}

/// All that is remembered from one record to the next. No record is.
#[derive(Default)]
pub(super) struct Reading {
    pub(super) header: Header,
    pub(super) threads: Threads,
    pub(super) subagents: Subagents,
    pub(super) delegations: Delegations,
    pub(super) calls: Calls,
    pub(super) tools: Tools,
    pub(super) background: Background,
    pub(super) queue: Queue,
    pub(super) side_calls: SideCalls,
    pub(super) rewinds: Rewinds,
    /// The thread of each record so far.
    pub(super) records: FxHashMap<Key, usize>,
}

pub(super) fn read(candidate: &Candidate, session: &mut SessionBuilder<'_>) {
    let Some(layout) = candidate.data::<Layout>() else { return };
    let mut reading = Reading::default();
    let subagents = || layout.agents.iter().filter(|agent| agent.role == Role::Subagent);
    subagents().for_each(|agent| reading.subagents.expect_file(agent));
    session.set_source(candidate.path(), 0);
    for agent in &layout.agents {
        if let Role::Side { compacts } = agent.role {
            reading.collect_side_calls(&agent.path, compacts, session);
        }
    }

    match &layout.main {
        Main::Session { fork } => {
            if let Some((source, began)) = fork {
                session.set_parent(Relation::Fork, HARNESS, source);
                session.header().started_at = *began;
                reading.calls.may_be_copies = true;
            }
            reading.read_file(candidate.path(), None, session);
            reading.calls.doubt_lone_call(session);
        }
        Main::Subagent { session_id, .. } => {
            session.set_parent(Relation::Subagent, HARNESS, session_id);
            reading.threads.promote(candidate.harness_session_id());
            reading.read_file(candidate.path(), Some(MAIN), session);
        }
        Main::Absent => {
            session.note(FindingCode::NotRecorded, "only the harness's own calls are left of this session")
        }
    }
    session.enter(None);
    std::mem::take(&mut reading.queue).finish(reading.header.version.as_ref(), candidate.path(), session);
    reading.rewinds.abandon(session);
    reading.report_side_calls(None, session);

    subagents().for_each(|agent| reading.read_subagent(agent, session));
    reading.finish_subagents(session);
    reading.background.finish(session);
    layout.unlisted.iter().for_each(|finding| session.add_finding(finding.clone()));
    for path in &layout.unread {
        session.add_finding(
            Finding::new(FindingCode::SkippedFile, "of a session's folder, only the transcripts are read")
                .in_file(path),
        );
    }
    reading.header.finish(|record| reading.records.get(&record) == Some(&MAIN), session);
}

impl Reading {
    /// `owner` is the thread that the whole file belongs to, unless it is a session's main file.
    pub(super) fn read_file(&mut self, path: &Path, owner: Option<usize>, session: &mut SessionBuilder<'_>) {
        session.lines::<Line>(path, |session, mut line| {
            let key = line.key();
            // A resume may write a record again.
            if key.is_some_and(|key| self.records.contains_key(&key)) {
                return session.count_repeats(1);
            }
            let thread = owner.unwrap_or_else(|| self.thread_of(&line, session));
            let Some(key) = key else {
                self.read_record(&line, thread, path, session);
                return;
            };
            self.records.insert(key, thread);
            if thread != MAIN {
                self.header.observe_thread(&mut line);
                self.read_record(&line, thread, path, session);
                return;
            }
            self.header.observe(&mut line, session);
            // A call made before the first prompt waits for it, and so joins the first turn.
            if self.rewinds.has_turn()
                && line.timestamp.is_some()
                && self.report_side_calls(line.timestamp, session)
            {
                session.set_source(path, line.number);
            }
            self.queue.advance(&line, path, session);
            let mark = session.mark();
            let opens_turn = self.read_record(&line, MAIN, path, session);
            self.rewinds.push(&line, Some(key), opens_turn, mark);
        });
    }

    /// Returns whether the record opened a turn.
    pub(super) fn read_record(
        &mut self,
        line: &Record<Line>,
        thread: usize,
        path: &Path,
        session: &mut SessionBuilder<'_>,
    ) -> bool {
        if self.threads[thread].is_warmup {
            self.side_calls.add(line, path, false, session);
            return false;
        }
        session.enter(self.threads[thread].agent);
        line.report_branch(session);
        self.threads[thread].context_start.get_or_insert(session.mark());
        match (line.kind.as_str(), line.message()) {
            ("user", Some(message)) => return self.read_user(line, message, thread, path, session),
            ("assistant", Some(message)) => self.read_assistant(line, message, thread, session),
            ("user" | "assistant", None) => {
                session.note(FindingCode::MalformedRecord, "it has no usable `message`");
                session.keep_record(&line.raw);
            }
            ("attachment", _) => self.read_attachment(line, thread, session),
            ("queue-operation", _) if thread == MAIN => self.read_queue_operation(line, path, session),
            ("system", _) => self.read_system(line, thread, session),
            ("progress", _) => self.read_progress(line, path, session),
            ("custom-title" | "ai-title" | "summary", _) => self.header.read_title(line, session),
            ("fork-context-ref", _) => {
                self.threads[thread].awaits_copy = true;
                session.keep_record(&line.raw);
            }
            (kind, _) if REPEATS.contains(&kind) => session.count_repeats(1),
            (kind, _) if STATE.contains(&kind) => session.keep_record(&line.raw),
            (kind, _) => session.unknown_record(kind, &line.raw),
        }
        false
    }
}
