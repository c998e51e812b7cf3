//! Reading one thread line by line: its header, its turns and its compactions.

use std::mem;

use sessum_core::builder::Mark;
use sessum_core::json::{RawJson, Record};
use sessum_core::model::{Block, Event, Origin, Timestamp};
use sessum_core::write::Marker;
use sessum_core::{Key, SessionBuilder, Text};

use super::calls::Calls;
use super::ids::{is_unique, uuid_time, words_key};
use super::line::{Compacted, Document, Header, Line, Payload, TurnContext};
use super::prompts::Prompts;
use super::rollout::Rollout;
use super::spawns::Spawns;
use super::tools::Tools;
use super::usage::Totals;
use super::wording::Client;

/// The types of line that have no place in the model.
const KEPT_LINES: &[&str] = &[
    "world_state",
    "inter_agent_communication_metadata",
    "inter_agent_communication",
    "state",
    "security_risk_score",
    "dynamic_tools_updated",
    "retained_context",
    "realtime_item",
    "id_allocation",
];

/// The members of `compacted` that repeat earlier records, images and all.
const COMPACTION_REPEATS: &[&str] = &[
    "replacement_history",
    "replacement_history_metadata",
    "guardian_history",
    "retained_context",
    "latest_token_usage_record",
];

/// What the lines so far have said. It holds no part of any line.
pub(super) struct ThreadReader<'r> {
    pub(super) rollout: Rollout<'r>,
    /// The time of the current line.
    pub(super) now: Option<Timestamp>,
    /// The same in every copy: made of the turn's id, or in early files of its prompt.
    pub(super) turn_key: Key,
    pub(super) turn: Turn,
    pub(super) prompts: Prompts,
    pub(super) calls: Calls,
    pub(super) totals: Totals,
    pub(super) tools: Tools,
    pub(super) limits: Option<super::rate_limits::Report>,
    has_header: bool,
    instructions: Option<Key>,
    /// The point after the instructions, from which a compaction replaces everything.
    history_start: Option<Mark>,
    context: Option<Key>,
}

#[derive(Default)]
pub(super) struct Turn {
    pub(super) has_id: bool,
    /// Whether it replays another harness's session.
    pub(super) is_import: bool,
    /// Whether it is older than the thread, which then began as a copy.
    pub(super) is_before_fork: bool,
    /// Whether it is in a sub-agent's copy of its parent's history.
    pub(super) is_from_parent: bool,
    /// Whether its start was recorded, and its end not yet.
    pub(super) is_running: bool,
    pub(super) has_prompt: bool,
    pub(super) has_reply: bool,
    /// Whether a review has just ended.
    pub(super) awaits_verdict: bool,
}

impl Turn {
    /// Whether it is a copy that lacks records of the original, such as the bills that keys are made of.
    pub(super) fn is_thinned_copy(&self) -> bool {
        self.is_import || self.is_from_parent
    }
}

impl<'r> ThreadReader<'r> {
    pub(super) fn new(first: Rollout<'r>) -> Self {
        let is_forked = first.traits.is_subagent && first.origin().forked_from_id.is_some();
        Self {
            rollout: first,
            now: None,
            turn_key: Key::new("no turn"),
            turn: Turn {
                is_from_parent: is_forked && uuid_time(first.thread_id).is_some(),
                ..Turn::default()
            },
            prompts: Prompts::default(),
            calls: Calls::default(),
            totals: Totals::default(),
            tools: Tools::default(),
            limits: None,
            has_header: false,
            instructions: None,
            history_start: None,
            context: None,
        }
    }

    /// Its lines from the ordinal `live_until` on are abandoned.
    pub(super) fn read_rollout(
        &mut self,
        rollout: Rollout<'r>,
        live_until: Option<u64>,
        session: &mut SessionBuilder<'_>,
    ) {
        self.rollout = rollout;
        self.has_header = false;
        self.calls.end_with_review();
        self.totals.begin_rollout(rollout.origin().base.is_some());
        if !rollout.traits.is_document {
            session.lines::<Line>(rollout.path, |session, line| {
                // The leftovers that matter are those of the payload.
                session.drop_leftovers();
                session.set_abandoned(live_until.is_some_and(|end| line.ordinal.unwrap_or(0) >= end));
                self.read_line(line, session);
            });
        } else if let Some(document) = session.document::<Document>(rollout.path) {
            session.keep_members("file", &document.rest);
            if let Some(header) = document.session {
                self.read_header(header, session);
            }
            for item in document.items {
                session.set_source(rollout.path, item.number);
                self.settle_prompts(&Payload::Bare, session);
                self.read_item(&item, &item.raw, session);
            }
        }
        session.set_abandoned(false);
        self.settle_prompts(&Payload::Bare, session);
        self.set_import(false, session);
    }

    pub(super) fn finish(self, session: &mut SessionBuilder<'_>) -> Spawns {
        self.tools.finish(session)
    }

    fn read_line(&mut self, line: Record<Line>, session: &mut SessionBuilder<'_>) {
        let (raw, line) = (&line.raw, line.value);
        self.now = line.timestamp;
        if self.rollout.origin().own_from_ordinal.is_some()
            && line.ordinal >= self.rollout.origin().own_from_ordinal
        {
            self.turn.is_from_parent = false;
        }
        if self.settle_prompts(&line.payload, session) {
            return session.count_repeats(1);
        }
        match line.payload {
            Payload::Item(mut item) => {
                if let Some(metadata) = line.metadata {
                    item.rest.push("metadata", metadata);
                }
                self.read_item(&item, raw, session);
            }
            Payload::Event(event) => self.read_event(event, raw, session),
            Payload::Usage(mut record) => self.read_usage_record(&mut record, session),
            Payload::TurnContext(context) => self.read_context(&context, raw, session),
            Payload::Compacted(compacted) => self.read_compaction(*compacted, session),
            Payload::Header(header) => self.read_header(*header, session),
            _ if KEPT_LINES.contains(&line.kind.as_str()) => session.keep_record(raw),
            Payload::Bare => self.read_bare_line(&line.kind, raw, session),
            Payload::Other => session.unknown_record(&line.kind, raw),
        }
    }

    fn read_bare_line(&mut self, kind: &str, raw: &RawJson, session: &mut SessionBuilder<'_>) {
        let may_be_header = kind.is_empty() && !self.has_header;
        if may_be_header && let Some(header) = raw.parse() {
            self.read_header(header, session);
        } else if let Some(item) = raw.parse() {
            self.read_item(&item, raw, session);
        } else {
            session.unknown_record(kind, raw);
        }
    }

    fn read_header(&mut self, header: Header, session: &mut SessionBuilder<'_>) {
        let Header { timestamp, cwd, cli_version, git, mut rest, .. } = header;
        let branch = git.as_ref().and_then(|git| git.branch.clone());
        // Later headers are the copied ancestors', or the thread's own with a changed member.
        if mem::replace(&mut self.has_header, true) {
            if header.id == self.rollout.thread_id && branch.is_some() {
                change_branch(branch, session);
            }
            return session.count_repeats(1);
        }
        change_branch(branch, session);
        self.prompts.client = Client::of(&rest);
        self.calls.provider = header.model_provider;
        self.calls.model = self.calls.model.take().or_else(|| rest.parse("model"));
        rest.extend(git.iter().flat_map(|git| git.rest.clone()));
        if let Some(run) = session.thread() {
            rest.extend([("cwd", RawJson::of(&cwd)), ("cli_version", RawJson::of(&cli_version))]);
            session.edit(run).native(&rest);
        } else {
            if let Some(marker) = rest.parse(Marker::MEMBER) {
                session.written_from(&marker, self.rollout.thread_id);
            }
            session.keep_members("session_meta", &rest);
            let known = session.header();
            known.started_at = known.started_at.or(timestamp);
            known.cwd = known.cwd.take().or(cwd);
            known.harness_version = known.harness_version.take().or(cli_version);
            if let Some(git) = git {
                known.git_remote = git.repository_url;
            }
        }
        let instructions = header.base_instructions.and_then(|base| base.text).or(header.instructions);
        if let Some(text) = instructions.filter(|text| !text.is_empty()) {
            let words = words_key([&text]);
            if self.instructions.replace(words) != Some(words) {
                let key = Key::new(self.rollout.thread_id).with("instructions");
                session.prompt(Origin::Harness).key(key).at(timestamp).block(Block::text(text));
            }
        }
        self.history_start.get_or_insert(session.mark());
    }

    /// The other harness was billed for an import.
    pub(super) fn set_import(&mut self, is_import: bool, session: &mut SessionBuilder<'_>) {
        self.turn.is_import = is_import;
        session.set_inherited(is_import);
        session.set_written(false);
    }

    /// A turn's id is in its `task_started`, and in its `turn_context` should that be lost.
    pub(super) fn name_turn(&mut self, id: Option<&Text>, session: &mut SessionBuilder<'_>) {
        let Some(id) = id.map(Text::as_str) else { return };
        self.set_import(id.starts_with("external-import-turn-"), session);
        session.set_written(Marker::is_record_id(&id));
        let is_older = uuid_time(&id).is_some_and(|turn| Some(turn) < uuid_time(self.rollout.thread_id));
        self.turn.is_before_fork = is_older && self.rollout.origin().forked_from_id.is_some();
        self.turn.is_from_parent &= is_older;
        self.turn.has_id = is_unique(&id);
        if self.turn.has_id {
            self.turn_key = Key::new(&*id);
        }
    }

    fn read_context(
        &mut self,
        context: &Record<TurnContext>,
        raw: &RawJson,
        session: &mut SessionBuilder<'_>,
    ) {
        self.name_turn(context.turn_id.as_ref(), session);
        self.calls.change_context(context.model.clone());
        if session.thread().is_none() && session.header().cwd.is_none() {
            session.header().cwd = context.cwd.as_ref().map(Text::to_string);
        }
        // Some versions write it again before every call.
        let key = Some(Key::new(context.raw.as_str()));
        if mem::replace(&mut self.context, key) == key {
            session.count_repeats(1)
        } else {
            session.keep_record(raw)
        }
    }

    fn read_compaction(&mut self, compacted: Compacted, session: &mut SessionBuilder<'_>) {
        let Compacted { message, mut rest } = compacted;
        self.calls.end_with_compaction(session);
        for name in COMPACTION_REPEATS {
            rest.remove(name);
        }
        let key =
            rest.parse::<String>("window_id").filter(|id| is_unique(id)).map_or(self.turn_key, Key::new);
        let replaced = self.history_start.unwrap_or(session.mark())..session.mark();
        let event = session.event(Event::COMPACTION).key(key).at(self.now).replaces(replaced);
        event.block(Block::text(message)).native(&rest);
    }
}

/// A header that names no branch is on the session's.
fn change_branch(branch: Option<String>, session: &mut SessionBuilder<'_>) {
    let branch = branch.or_else(|| session.header().git_branch.clone());
    session.set_git_branch(branch.as_deref());
    if session.thread().is_none() {
        session.header().git_branch = branch;
    }
}
