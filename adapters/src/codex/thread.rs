//! Reading one thread line by line: its header, its turns and its compactions.

use sessum_core::builder::{Mark, SpanRef};
use sessum_core::json::{RawJson, Record};
use sessum_core::model::{Agent, Block, Event, Origin, Timestamp};
use sessum_core::{Key, SessionBuilder, Text};

use super::calls::Calls;
use super::line::{Compacted, Header, Item, Line, Payload, TurnContext};
use super::message;
use super::prompts::Prompts;
use super::rollout::{Rollout, is_unique};
use super::spawns::Spawns;
use super::tools::Tools;
use super::wording::Client;
use crate::shared::members::member;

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

/// How the ids begin of the turns that replay another harness's session.
const IMPORTED_TURN: &str = "external-import-turn-";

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
    pub(super) rollout: &'r Rollout,
    /// `None` for the main thread.
    pub(super) run: Option<SpanRef<Agent>>,
    /// The time of the current line.
    pub(super) now: Option<Timestamp>,
    pub(super) turn: Turn,
    /// Whether the lines are still a sub-agent's copy of its parent's history.
    pub(super) in_copy: bool,
    /// Whether a review has just ended.
    pub(super) awaits_verdict: bool,
    pub(super) client: Client,
    pub(super) prompts: Prompts,
    pub(super) calls: Calls,
    pub(super) tools: Tools,
    has_header: bool,
    instructions: Option<Key>,
    /// The point after the instructions, from which a compaction replaces everything.
    history_start: Option<Mark>,
    context: Option<Key>,
}

#[derive(Clone, Copy)]
pub(super) struct Turn {
    /// The same in every copy: made of its id, or in early files of its prompt.
    pub(super) key: Key,
    pub(super) has_id: bool,
    pub(super) is_import: bool,
    /// Whether it is older than the thread, which then began as a copy.
    pub(super) is_before_fork: bool,
    /// Whether its start was recorded, and its end not yet.
    pub(super) is_running: bool,
    pub(super) has_prompt: bool,
    pub(super) has_reply: bool,
}

impl<'r> ThreadReader<'r> {
    pub(super) fn new(first: &'r Rollout, run: Option<SpanRef<Agent>>) -> Self {
        let is_forked = first.subagent.is_some() && first.forked_from_id.is_some();
        Self {
            rollout: first,
            run,
            now: None,
            turn: Turn {
                key: Key::new("no turn"),
                has_id: false,
                is_import: false,
                is_before_fork: false,
                is_running: false,
                has_prompt: false,
                has_reply: false,
            },
            in_copy: is_forked && uuid_time(&first.thread_id).is_some(),
            awaits_verdict: false,
            client: Client::Terminal,
            prompts: Prompts::default(),
            calls: Calls::default(),
            tools: Tools::default(),
            has_header: false,
            instructions: None,
            history_start: None,
            context: None,
        }
    }

    pub(super) fn begin_rollout(&mut self, rollout: &'r Rollout, session: &mut SessionBuilder<'_>) {
        self.close_prompt_by_tags(session);
        self.set_import(false, session);
        self.calls.begin_rollout(rollout.base.is_some());
        (self.rollout, self.has_header) = (rollout, false);
    }

    pub(super) fn finish(mut self, session: &mut SessionBuilder<'_>) -> Spawns {
        self.close_prompt_by_tags(session);
        self.set_import(false, session);
        self.tools.finish(session)
    }

    pub(super) fn read_line(&mut self, line: Record<Line>, session: &mut SessionBuilder<'_>) {
        let (raw, Line { timestamp, ordinal, kind, payload, metadata }) = (line.raw, line.value);
        self.now = timestamp;
        let own_from = self.rollout.subagent.as_ref().and_then(|subagent| subagent.own_from_ordinal);
        self.in_copy &= own_from.is_none() || ordinal < own_from;
        if self.close_prompt(&payload, session) {
            return session.count_repeats(1);
        }
        match payload {
            Payload::Item(item) => self.read_item(item, metadata.as_ref(), &raw, session),
            Payload::Event(event) => self.read_event(event, &raw, session),
            Payload::Bill(record) => self.calls.usage_record(record, self.place(), session),
            Payload::TurnContext(context) => self.read_context(context, &raw, session),
            Payload::Compacted(compacted) => self.read_compaction(compacted, session),
            Payload::Header(header) => self.read_header(*header, session),
            Payload::Bare | Payload::Other if KEPT_LINES.iter().any(|kept| kind == *kept) => {
                session.keep_record(&raw);
            }
            Payload::Other => session.unknown_record(&Text::from(kind).head(64), &raw),
            Payload::Bare => match (kind.is_empty().then(|| raw.parse()).flatten(), raw.parse()) {
                (Some(header), _) if !self.has_header => self.read_header(header, session),
                (_, Some(item)) => self.read_item(item, None, &raw, session),
                _ => session.unknown_record(&Text::from(kind).head(64), &raw),
            },
        }
    }

    pub(super) fn read_bare_item(&mut self, item: Record<Item>, session: &mut SessionBuilder<'_>) {
        self.close_prompt_by_tags(session);
        self.read_item(item.value, None, &item.raw, session);
    }

    pub(super) fn read_header(&mut self, header: Header, session: &mut SessionBuilder<'_>) {
        let branch = header.git.as_ref().and_then(|git| git.branch.clone());
        // Later headers are the copied ancestors', or the thread's own with a changed member.
        if std::mem::replace(&mut self.has_header, true) {
            if header.id == self.rollout.thread_id && branch.is_some() {
                self.change_branch(branch, session);
            }
            return session.count_repeats(1);
        }
        self.change_branch(branch, session);
        self.client = Client::of(&header.rest);
        let Header { timestamp, cwd, cli_version, model_provider, git, mut rest, .. } = header;
        self.calls.provider = model_provider;
        self.calls.model = self.calls.model.take().or_else(|| member(&rest, "model"));
        rest.extend(git.iter().flat_map(|git| git.rest.clone()));
        if let Some(run) = self.run {
            rest.extend([("cwd", RawJson::of(&cwd)), ("cli_version", RawJson::of(&cli_version))]);
            session.edit(run).native(&rest);
        } else {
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
            let words = message::words_key([&text]);
            if self.instructions.replace(words) != Some(words) {
                let key = Key::new(&self.rollout.thread_id).with("instructions");
                session.prompt(Origin::Harness).key(key).at(timestamp).block(Block::text(text));
            }
        }
        self.history_start.get_or_insert(session.mark());
    }

    /// A header that names no branch is on the session's.
    fn change_branch(&self, branch: Option<String>, session: &mut SessionBuilder<'_>) {
        let branch = branch.or_else(|| session.header().git_branch.clone());
        session.set_git_branch(branch.as_deref());
        if self.run.is_none() {
            session.header().git_branch = branch;
        }
    }

    /// The other harness was billed for an import.
    pub(super) fn set_import(&mut self, is_import: bool, session: &mut SessionBuilder<'_>) {
        self.turn.is_import = is_import;
        session.set_inherited(is_import);
    }

    /// A turn's id is in its `task_started`, and in its `turn_context` should that be lost.
    pub(super) fn name_turn(&mut self, id: Option<&str>, session: &mut SessionBuilder<'_>) {
        let Some(id) = id else { return };
        self.set_import(id.starts_with(IMPORTED_TURN), session);
        let is_older = uuid_time(id).is_some_and(|turn| Some(turn) < uuid_time(&self.rollout.thread_id));
        self.turn.is_before_fork = is_older && self.rollout.forked_from_id.is_some();
        self.in_copy &= is_older;
        self.turn.has_id = is_unique(id);
        if self.turn.has_id {
            self.turn.key = Key::new(id);
        }
    }

    fn read_context(
        &mut self,
        context: Record<TurnContext>,
        raw: &RawJson,
        session: &mut SessionBuilder<'_>,
    ) {
        let TurnContext { turn_id, model, cwd } = context.value;
        self.name_turn(turn_id.as_deref(), session);
        self.calls.change_context(model);
        if self.run.is_none() && session.header().cwd.is_none() {
            session.header().cwd = cwd;
        }
        // Some versions write it again before every call.
        let key = Key::new(context.raw.as_str());
        if self.context.replace(key) == Some(key) {
            session.count_repeats(1)
        } else {
            session.keep_record(raw)
        }
    }

    fn read_compaction(&mut self, compacted: Compacted, session: &mut SessionBuilder<'_>) {
        let Compacted { message, mut rest } = compacted;
        self.calls.end_with_compaction(session);
        COMPACTION_REPEATS.iter().for_each(|name| drop(rest.remove(name)));
        let key =
            member::<String>(&rest, "window_id").filter(|id| is_unique(id)).map_or(self.turn.key, Key::new);
        let replaced = self.history_start.unwrap_or(session.mark())..session.mark();
        session
            .event(Event::COMPACTION)
            .key(key)
            .at(self.now)
            .replaces(replaced)
            .block(Block::text(message))
            .native(&rest);
    }
}

/// The millisecond in which a UUID of version 7 was made.
fn uuid_time(id: &str) -> Option<u64> {
    let id = id.get(..uuid::fmt::Hyphenated::LENGTH)?.parse::<uuid::Uuid>().ok()?;
    if id.get_version_num() != 7 {
        return None;
    }
    let (seconds, nanoseconds) = id.get_timestamp()?.to_unix();
    Some(seconds * 1000 + u64::from(nanoseconds / 1_000_000))
}
