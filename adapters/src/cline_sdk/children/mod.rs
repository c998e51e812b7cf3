//! Sub-agents and team tasks. Their histories lie flat in the root's folder, whatever their depth.

mod calls;
mod matching;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use sessum_core::builder::SpanRef;
use sessum_core::json::{Members, Record};
use sessum_core::model::{Agent, Block, FindingCode, Origin, Timestamp};
use sessum_core::{SessionBuilder, Text};

use self::calls::Call;
use self::matching::Link;
use super::copies::Provenance;
use super::ids::SubSessionId;
use super::index::IndexRow;
use super::layout::{SessionFiles, history_stem};
use super::read::read_history;
use super::stored::{Envelope, Manifest, Message};
use super::thread::{Thread, keep_object};

/// What a child's row says that is not its root's, its task, or in its file, in the spelling of both indexes.
const KEPT_COLUMNS: [&str; 9] = [
    "status",
    "exit_code",
    "exitCode",
    "agent_id",
    "agentId",
    "parent_agent_id",
    "parentAgentId",
    "conversation_id",
    "conversationId",
];

/// In the order in which they were last written.
pub(super) struct Children(Vec<Child>);

struct Child {
    id: String,
    /// Its history, or the index if that is all there is.
    path: PathBuf,
    has_file: bool,
    history: Envelope,
    row: Option<Record<IndexRow>>,
    agent_id: Option<String>,
    is_teammate: bool,
}

impl Children {
    pub(super) fn read(
        files: &SessionFiles,
        mut rows: BTreeMap<String, (Record<IndexRow>, PathBuf)>,
        session: &mut SessionBuilder<'_>,
    ) -> Self {
        let mut children = Vec::new();
        for path in &files.children {
            let history = read_history(path, session);
            let from_name = || SubSessionId::from_file_stem(&files.id, &history_stem(path)).to_string();
            let id = history.session_id.clone().unwrap_or_else(from_name);
            let row = rows.remove(&id).map(|(row, _)| row);
            children.push(Child::new(id, path.clone(), Some(history), row));
        }
        // A host may give a session of its own an id that reads like a child's.
        rows.retain(|_, (row, _)| row.parent_session_id.is_some());
        children.extend(rows.into_iter().map(|(id, (row, index))| Child::new(id, index, None, Some(row))));
        children.sort_by_key(|child| child.history.updated_at.or(child.began()));
        Self(children)
    }

    /// Reports each child as a thread under the call that started it. `lead_thread` has read `lead`.
    pub(super) fn report(
        &self,
        lead_path: &Path,
        lead: &[Record<Message>],
        lead_thread: Thread<'_>,
        manifest: &Manifest,
        session: &mut SessionBuilder<'_>,
    ) {
        if self.0.is_empty() {
            return;
        }
        let calls = calls::collect(lead, &self.0);
        let links = matching::link(&self.0, &calls);
        let (mut agents, mut threads) = (Vec::new(), Vec::new());
        for (child, link) in self.0.iter().zip(&links) {
            let call = link.call.map(|call| &calls[call]);
            let agent = child.open(link, call, session);
            session.enter(Some(agent));
            if let (Some(call), None) = (call, &child.history.system_prompt) {
                session
                    .set_source(call.caller.map_or(lead_path, |caller| &self.0[caller].path), call.place.0);
                system_prompt(call.system_prompt.clone(), session);
            }
            threads.push(child.read_messages(call, manifest, session));
            agents.push(agent);
        }
        session.enter(None);
        // Only now has every caller been read.
        for (agent, link) in agents.into_iter().zip(links) {
            let Some(call) = link.call.map(|call| &calls[call]) else { continue };
            let caller = call.caller.map_or(&lead_thread, |caller| &threads[caller]);
            if let Some(&tool) = caller.delegations.get(&call.place) {
                session.edit(agent).started_by(tool);
            }
        }
    }
}

impl Child {
    fn new(id: String, path: PathBuf, history: Option<Envelope>, row: Option<Record<IndexRow>>) -> Self {
        let (has_file, history, parts) =
            (history.is_some(), history.unwrap_or_default(), SubSessionId::parse(&id));
        let is_teammate = match history.agent.as_deref() {
            Some(agent) => agent == "teammate",
            None => parts.as_ref().is_some_and(|parts| parts.task().is_some()),
        };
        let agent_id = history
            .origin
            .parse("subagent")
            .or_else(|| row.as_ref()?.agent_id.clone())
            .or_else(|| Some(parts?.agent().to_owned()));
        Self { id, path, has_file, history, row, agent_id, is_teammate }
    }

    /// A history is written when its run starts, and not again until that ends.
    fn began(&self) -> Option<Timestamp> {
        let messages = self.history.messages();
        let first = || messages.iter().find_map(|message| message.ts);
        let created = if messages.is_empty() { self.history.updated_at } else { None };
        first().or_else(|| self.row.as_ref()?.started_at).or(created)
    }

    /// The task according to the index, which has a placeholder where there was none.
    fn listed_task(&self) -> Option<Text> {
        let task = self.row.as_ref()?.prompt.clone()?;
        let is_placeholder =
            ["Subagent run by ", "Team task for "].iter().any(|opening| task.starts_with(opening));
        (!is_placeholder).then_some(task)
    }

    fn open(&self, link: &Link, call: Option<&Call>, session: &mut SessionBuilder<'_>) -> SpanRef<Agent> {
        session.set_source(&self.path, 0);
        if !self.has_file {
            session.note(
                FindingCode::MissingFile,
                "the index lists a sub-agent or team task that has no history",
            );
        } else if self.history.messages.as_ref().is_some_and(|messages| messages.is_empty()) {
            session.note(
                FindingCode::NotRecorded,
                "a run that has not ended, or that threw, leaves an empty history",
            );
        }
        if link.is_guess {
            session
                .note(FindingCode::Inferred, "a sub-agent was given the first free call of those that fit");
        }
        let name = if self.is_teammate {
            self.agent_id.as_deref()
        } else {
            call.and_then(|call| call.agent.as_deref())
        };
        let columns: Members = self.row.as_ref().and_then(|row| row.raw.parse()).unwrap_or_default();
        let row = (columns.into_iter())
            .filter(|(name, value)| value.as_str() != "null" && KEPT_COLUMNS.iter().any(|kept| name == kept))
            .collect();
        let agent = session.subagent(&self.id).name(name).age(link.began).started_at(link.began);
        let agent = keep_object(agent.native(&self.history.rest), "origin", &self.history.origin);
        keep_object(agent, "index", &row).handle()
    }

    fn read_messages<'a>(
        &'a self,
        call: Option<&Call>,
        manifest: &'a Manifest,
        session: &mut SessionBuilder<'_>,
    ) -> Thread<'a> {
        session.set_source(&self.path, 0);
        system_prompt(self.history.system_prompt.clone(), session);
        let messages = self.history.messages();
        if messages.is_empty()
            && let Some(task) = self.listed_task().or_else(|| Some(call?.task.clone()))
        {
            session.prompt(Origin::Agent).at(self.began()).block(Block::text(task));
        }
        let mut thread = Thread::new(&self.path, &self.id, Origin::Agent, manifest);
        for message in messages {
            thread.read(message, Provenance::Sdk, session);
        }
        thread
    }
}

fn system_prompt(text: Option<Text>, session: &mut SessionBuilder<'_>) {
    if let Some(text) = text.filter(|text| !text.is_empty()) {
        session.prompt(Origin::Harness).block(Block::text(text));
    }
}
