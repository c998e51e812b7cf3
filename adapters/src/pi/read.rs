//! From a session file's entries to spans.

use std::path::Path;
use std::rc::Rc;

use rustc_hash::FxHashSet;
use sessum_core::builder::{Follows, Mark, RecordTree};
use sessum_core::json::{RawJson, Record};
use sessum_core::model::{Block, Event, FindingCode, Origin, Purpose, Relation, Timestamp};
use sessum_core::{Key, SessionBuilder, Text};

use super::HARNESS;
use super::children::{Layout, thread_id};
use super::entry::{Counts, Entry, Header, blocks};
use super::messages::Thread;
use super::subagents::{Run, hold_if_billed};

const LATEST_FORMAT: u64 = 3;

/// What pi puts between the two summaries of a compaction that cut inside a turn.
const SPLIT_TURN: &str = "**Turn Context (split turn):**";

/// What it puts in place of the first if there was nothing before that turn, and so makes no call for.
const NO_HISTORY: &str = "No prior history.";

/// The reading of one file.
struct Reading<'r> {
    thread: Thread<'r>,
    tree: RecordTree,
    /// For each entry, what holds after it.
    states: Vec<State>,
    is_fork: bool,
    /// For a session that has a [twin](super::twins), when it was made. Only older messages can be copies.
    own_since: Option<Timestamp>,
    /// For a sub-agent's file, when it was made.
    began: Option<Timestamp>,
    /// The keys of what the session's sub-agents have said so far, without what they copied.
    said: &'r mut FxHashSet<Key>,
}

/// What an entry takes over from those on the path to it.
#[derive(Clone, Default)]
struct State {
    model: Rc<Model>,
    /// Where the spans begin that no compaction has replaced yet.
    context_start: Option<Mark>,
}

#[derive(Default, PartialEq)]
struct Model {
    provider: Option<String>,
    id: Option<String>,
}

pub(super) fn read(path: &Path, layout: &Layout, session: &mut SessionBuilder<'_>) {
    session.set_source(path, 0);
    let runs = Run::open_all(&layout.children, session);
    let parent = layout.parent();
    let user = if parent.is_some() { Origin::Agent } else { Origin::Person };
    let mut said = FxHashSet::default();
    let main = Thread { agent: None, user, embedded: None, runs: &runs };
    let own_since = layout.age.filter(|_| layout.has_twin);
    Reading { own_since, ..Reading::new(main, None, &mut said) }.read_file(path, session);
    if let Some(parent) = parent {
        session.set_parent(Relation::Subagent, HARNESS, parent);
        hold_if_billed(&thread_id(&path.to_string_lossy()), path, layout.age, session);
    }
    for run in &runs {
        let thread = Thread { agent: Some(run.span), user: Origin::Agent, ..main };
        // Copies of a file are one thread, and hold the same entries.
        let mut reading = Reading::new(thread, run.age, &mut said);
        for path in &run.paths {
            reading.read_file(path, session);
        }
    }
}

impl<'r> Reading<'r> {
    fn new(thread: Thread<'r>, began: Option<Timestamp>, said: &'r mut FxHashSet<Key>) -> Self {
        Self {
            thread,
            tree: RecordTree::default(),
            states: Vec::new(),
            is_fork: false,
            own_since: None,
            began,
            said,
        }
    }

    fn read_file(&mut self, path: &Path, session: &mut SessionBuilder<'_>) {
        session.enter(self.thread.agent);
        session.lines::<Entry>(path, |session, entry| self.read_entry(&entry, session));
        session.set_original(false);
        let on_path = self.tree.path_to(self.states.len().saturating_sub(1));
        self.tree.abandon(session, |place| !on_path[place]);
    }

    fn read_entry(&mut self, entry: &Record<Entry>, session: &mut SessionBuilder<'_>) {
        let id = entry.id.as_ref().map(Key::new);
        // Files that were joined or merged hold entries twice.
        let is_known = id.is_some_and(|id| self.tree.index_of(id).is_some()) && entry.kind != "session";
        let is_second_header =
            self.thread.agent.is_some() && entry.kind == "session" && !self.states.is_empty();
        if is_known || is_second_header {
            return session.count_repeats(1);
        }
        let link = match &entry.parent_id {
            Some(parent) => Follows::Record(Key::new(parent)),
            None if id.is_some() && entry.kind != "session" => Follows::Nothing,
            None => Follows::Previous,
        };
        let place = self.tree.push(id.filter(|_| entry.kind != "session"), link, session.mark());
        // A root follows the header, which in format 1 selects the model.
        let parent = self.tree.parent(place);
        let mut state = self.states.get(parent.unwrap_or(0)).cloned().unwrap_or_default();
        if parent.is_none() {
            state.context_start = Some(session.mark());
        }
        session.set_original(self.is_own(entry) || self.is_coincidence(entry));
        if let Some(counts) = &entry.usage {
            counts.note_unknown(session);
        }
        if place == 1 && !self.is_fork && self.thread.agent.is_none() {
            let header = session.header();
            header.started_at = Timestamp::earliest(header.started_at, entry.timestamp);
        }

        match (&*entry.kind.as_str(), &entry.message) {
            ("session", _) if place == 0 => {
                state.select(&entry.provider, &entry.model_id);
                self.read_header(&entry.raw, session);
            }
            ("message", Some(message)) => {
                if message.role == "assistant" {
                    state.select(&message.provider, &message.model);
                }
                self.thread.read_message(message, entry.timestamp, &entry.rest, session);
            }
            ("message", None) => {
                session.note(FindingCode::MalformedRecord, "it has no usable `message`");
                session.keep_record(&entry.raw);
            }
            ("model_change", _) => {
                state.select(&entry.provider, &entry.model_id);
                session.keep_record(&entry.raw);
            }
            ("session_info", _) if self.thread.agent.is_none() => {
                session.header().title = entry.rest.get("name").and_then(RawJson::parse);
                session.keep_record(&entry.raw);
            }
            ("compaction", _) => self.read_compaction(entry, &mut state, session),
            ("branch_summary", _) => {
                read_call(entry, Purpose::Other, &state.model, session);
                let prompt = session.prompt(Origin::Harness).key(entry.key()).at(entry.timestamp);
                prompt.content(entry.summary.clone().map(Block::text)).native(&entry.rest);
            }
            ("custom_message", _) => {
                let prompt = session.prompt(Origin::Harness).key(entry.key()).at(entry.timestamp);
                prompt.content(blocks(entry.content.as_ref())).native(&entry.rest);
            }
            ("usage", _) => {
                let call = session.llm().key(entry.key()).purpose(Purpose::Other).at(entry.timestamp);
                call.provider(entry.provider.as_deref())
                    .model(entry.model.as_deref())
                    .usage(entry.usage.as_ref().and_then(Counts::usage))
                    .recorded_cost(entry.usage.as_ref().and_then(Counts::cost))
                    .native(&entry.rest);
            }
            (
                "session" | "session_info" | "thinking_level_change" | "label" | "context_edit" | "custom",
                _,
            ) => session.keep_record(&entry.raw),
            (other, _) => session.unknown_record(other, &entry.raw),
        }
        self.states.push(state);
    }

    fn is_own(&self, entry: &Entry) -> bool {
        let time = entry.message.as_ref().and_then(|message| message.timestamp.or(entry.timestamp));
        self.own_since.is_some() && time >= self.own_since
    }

    /// Sub-agents that run side by side can say the same in one millisecond, and neither is then a copy.
    fn is_coincidence(&mut self, entry: &Entry) -> bool {
        if self.began.is_none() || entry.timestamp < self.began {
            return false;
        }
        let key = entry.message.as_ref().map_or_else(|| entry.key(), |message| message.key(entry.timestamp));
        key.is_some_and(|key| !self.said.insert(key))
    }

    fn read_header(&mut self, line: &RawJson, session: &mut SessionBuilder<'_>) {
        let Some(header) = line.parse::<Header>() else { return session.keep_record(line) };
        if header.version.is_some_and(|version| version > LATEST_FORMAT) {
            session.note(
                FindingCode::UnknownVersion,
                format!("the file's format is newer than {LATEST_FORMAT}"),
            );
        }
        if let Some(agent) = self.thread.agent {
            session.edit(agent).member("header", line);
            return;
        }
        if let Some(parent) = header.parent_id() {
            session.set_parent(Relation::Fork, HARNESS, parent);
            self.is_fork = true;
        }
        session.keep_member("version", &RawJson::of(&header.version.unwrap_or(1)));
        session.keep_members("header", &header.rest);
        let fields = session.header();
        (fields.cwd, fields.started_at) = (Some(header.cwd), header.timestamp);
    }

    fn read_compaction(&self, entry: &Entry, state: &mut State, session: &mut SessionBuilder<'_>) {
        let member = |name| entry.rest.get(name);
        let first_kept = match member("firstKeptEntryId").and_then(RawJson::parse::<Text>) {
            Some(id) => self.tree.index_of(Key::new(id)),
            None => member("firstKeptEntryIndex").and_then(RawJson::parse),
        };
        let end = first_kept.and_then(|place| self.tree.mark(place));
        let start = state.context_start.replace(end.unwrap_or(session.mark()));
        read_call(entry, Purpose::Compaction, &state.model, session);
        let event = session.event(Event::COMPACTION).key(entry.key()).at(entry.timestamp);
        let event = event.content(entry.summary.clone().map(Block::text)).native(&entry.rest);
        if let Some((start, end)) = start.zip(end) {
            event.replaces(start..end);
        }
    }
}

impl State {
    fn select(&mut self, provider: &Option<String>, id: &Option<String>) {
        if id.is_some() && (provider, id) != (&self.model.provider, &self.model.id) {
            self.model = Rc::new(Model { provider: provider.clone(), id: id.clone() });
        }
    }
}

/// The call that wrote an entry's summary. It names no model, and before 0.81.0 it left no trace.
fn read_call(entry: &Entry, purpose: Purpose, model: &Model, session: &mut SessionBuilder<'_>) {
    let Some(counts) = &entry.usage else { return };
    let call =
        session.llm().key(entry.key()).at(entry.timestamp).usage(counts.usage()).recorded_cost(counts.cost());
    let call = call.provider(model.provider.as_deref()).model(model.id.as_deref());
    let is_sum = entry
        .summary
        .as_ref()
        .is_some_and(|it| !it.starts_with(NO_HISTORY) && it.as_str().contains(SPLIT_TURN));
    if is_sum { call.aggregate() } else { call }.purpose(purpose);
}
