//! Turning what an adapter reports into a session.
//!
//! An adapter says what happened, in reading order. The builder assigns ids, opens traces, pairs results
//! with calls, hangs sub-agents under the calls that started them, and drops what the run does not need.

mod branches;
pub(crate) mod carried;
mod compaction;
mod content;
mod conventions;
pub(crate) mod draft;
mod early_results;
mod growth;
mod handle;
mod input;
mod latency;
mod layout;
mod leftovers;
mod lookup;
mod native;
mod pending;
mod record_tree;
mod recount;
mod reduction;
pub mod remark;
mod restore;
mod secrets;
mod session;
mod stated_activity;
mod subagent;
pub mod tagged;
#[cfg(test)]
mod tests;
mod tools;
mod totals;
mod tree;
mod unknown_usage;

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use rustc_hash::FxHashMap;

pub(crate) use self::content::digest_media;
pub use self::conventions::Conventions;
pub(crate) use self::draft::{Claim, Draft, SessionName};
use self::growth::Progress;
pub use self::handle::{SpanMut, SpanRef};
pub use self::latency::Sent;
use self::leftovers::Keeper;
use self::lookup::Lookup;
pub use self::lookup::ReportedTool;
use self::native::{Native, NativeNames};
use self::pending::Pending;
pub use self::record_tree::{Follows, RecordTree};
pub(crate) use self::reduction::{describe_and_reduce, reduce};
pub use self::session::Header;
pub use self::tools::ToolInput;
pub use self::totals::StatedTotal;
use crate::detail::Detail;
use crate::files::Files;
use crate::key::Key;
use crate::model::{
    Agent, Category, Event, Findings, KeyDigest, Llm, Origin, Outcome, Prompt, Relation, Session, Source,
    Span, SpanKind, Timestamp, Tool,
};

const MAIN_THREAD: usize = 0;

/// Receives the records of one session.
///
/// **Position.** A new span takes the builder's current source, thread, branch and marks, which stay as they are
/// until they are set again.
///
/// **Keys.** Give every span a [`key`](SpanMut::key) that survives copying. Its id comes from that key,
/// and among linked sessions the oldest thread that holds a key owns it, while the others' spans become
/// `inherited`. Keys of different kinds of span never meet, and a key that recurs in one thread names
/// different records. A span without a key goes by its position and is never taken for a copy.
///
/// **Turns.** A prompt on the main thread that is not the harness's opens a new trace.
///
/// **Leftovers.** Of a record from [`lines`](Self::lines), [`rows`](Self::rows) or [`records`](Self::records),
/// the members that its struct has no field for are kept: under the `native` of the first span that it
/// reports or returns to, or else under the session's, as `leftovers`. They are not if the record is kept
/// whole, is a repeat, or has them [dropped](Self::drop_leftovers). A struct with a field `*` takes this upon
/// itself, and gives that field to [`native`](SpanMut::native), as one for a nested object must.
pub struct SessionBuilder<'a> {
    files: &'a Files,
    detail: Detail,
    conventions: &'static Conventions,
    header: Header,
    entries: Vec<Entry>,
    threads: Vec<Thread>,
    thread_numbers: FxHashMap<Key, usize>,
    pending: Pending,
    lookup: Lookup,
    totals: Vec<StatedTotal>,
    recounts: Vec<recount::Recount<usize>>,
    keeper: Keeper,
    /// The entries of the results that no call waited for.
    early_results: Vec<usize>,
    /// Whether the adapter has told branches span by span.
    tells_branches: bool,
    position: Position,
    sources: Vec<Arc<str>>,
    source_numbers: FxHashMap<Arc<str>, usize>,
    held_keys: Vec<KeyDigest>,
    /// The entry of each compaction, with the entries that it replaced.
    replacements: Vec<(usize, Range<usize>)>,
    findings: Findings,
    native: Native,
    native_names: NativeNames,
    /// The kept records, as the inside of a JSON array.
    kept: String,
    kept_records: u64,
    repeated_records: u64,
    /// The lines and rows that may still be read.
    records_left: u64,
    /// The further threads that may parse a large file.
    threads_ahead: usize,
    progress: Progress,
    restored: Option<Box<Session>>,
}

#[derive(Default)]
struct Position {
    thread: usize,
    source: Option<Source>,
    git_branch: Option<Arc<str>>,
    /// Where it is not the session's.
    repository: Option<Arc<str>>,
    moves: crate::activity::Moves,
    inherited: bool,
    abandoned: bool,
    copy_of: Option<Key>,
    is_original: bool,
    is_written: bool,
}

/// A span before it has its ids and its place.
struct Entry {
    span: Span,
    thread: usize,
    key: Option<Key>,
    /// What its id is made from, if not its key.
    known_as: Option<Key>,
    /// What tells its copies, if not its key.
    told_by: Option<Key>,
    copy_of: Option<Key>,
    is_original: bool,
    is_written: bool,
    /// For a tool call, the entry of the model call that asked for it.
    asked_by: Option<usize>,
    mid_turn: bool,
    /// For a model call, when its request went out.
    sent: Option<Sent>,
    native: Native,
}

impl Entry {
    #[inline]
    fn new(span: Span) -> Self {
        Self {
            span,
            thread: MAIN_THREAD,
            key: None,
            known_as: None,
            told_by: None,
            copy_of: None,
            is_original: false,
            is_written: false,
            asked_by: None,
            mid_turn: false,
            sent: None,
            native: Native::default(),
        }
    }
}

#[derive(Default)]
struct Thread {
    /// The entry of its `agent` span; the main thread has none.
    agent: Option<usize>,
    age: Option<Timestamp>,
    starter: Option<Starter>,
    /// The entry of its latest model call.
    latest_call: Option<usize>,
}

enum Starter {
    Entry(usize),
    CallId(String),
}

/// A point in the order of reporting, for [`SessionBuilder::abandon_since`] and [`SpanMut::replaces`].
#[derive(Clone, Copy, Debug)]
pub struct Mark(usize);

impl<'a> SessionBuilder<'a> {
    pub(crate) fn new(files: &'a Files, detail: Detail) -> Self {
        Self {
            files,
            detail,
            conventions: &const { Conventions::new() },
            header: Header::default(),
            entries: Vec::new(),
            threads: vec![Thread::default()],
            thread_numbers: FxHashMap::default(),
            pending: Pending::default(),
            lookup: Lookup::default(),
            totals: Vec::new(),
            recounts: Vec::new(),
            keeper: Keeper::default(),
            early_results: Vec::new(),
            tells_branches: false,
            position: Position::default(),
            sources: Vec::new(),
            source_numbers: FxHashMap::default(),
            held_keys: Vec::new(),
            replacements: Vec::new(),
            findings: Findings::default(),
            native: Native::default(),
            native_names: NativeNames::default(),
            kept: String::new(),
            kept_records: 0,
            repeated_records: 0,
            records_left: files.limits().session_records,
            threads_ahead: 0,
            progress: Progress::default(),
            restored: None,
        }
    }

    /// The harness's names and wordings.
    pub fn conventions(&self) -> &'static Conventions {
        self.conventions
    }

    /// Gives them, for an adapter that declares no harness. Until then they are [`Conventions::new`].
    pub fn set_conventions(&mut self, conventions: &'static Conventions) {
        self.conventions = conventions;
    }

    /// Reports input to a model that is not a tool's result.
    pub fn prompt(&mut self, origin: Origin) -> SpanMut<'_, 'a, Prompt> {
        self.add(SpanKind::Prompt(Prompt { origin, content: Vec::new() }))
    }

    /// Reports a message in the user's role, whose origin is [`user`](Self::user).
    pub fn user_prompt(&mut self) -> SpanMut<'_, 'a, Prompt> {
        self.prompt(self.user())
    }

    /// Who speaks in the user's role: an agent in a sub-agent's thread, or in a session that has been
    /// [given](Self::set_parent) a parent as its sub-agent, and otherwise the person.
    pub fn user(&self) -> Origin {
        let is_child = self.header.parent.as_ref().is_some_and(|it| it.relation == Relation::Subagent);
        if is_child || self.position.thread != MAIN_THREAD { Origin::Agent } else { Origin::Person }
    }

    /// Reports a model call. If further records belong to it, keep its [`handle`](SpanMut::handle).
    pub fn llm(&mut self) -> SpanMut<'_, 'a, Llm> {
        self.threads[self.position.thread].latest_call = Some(self.entries.len());
        self.add(SpanKind::Llm(Llm::default()))
    }

    /// Reports a tool call that `call` asked for. It is `unanswered` until it is given a result, through
    /// [`tool_result`](Self::tool_result) if it has a `call_id`, or else through its handle. Unless it is
    /// given a key, it has one made of the model call's and `call_id`.
    pub fn tool_call(
        &mut self,
        call: SpanRef<Llm>,
        name: impl Into<String>,
        category: Category,
        call_id: Option<String>,
    ) -> SpanMut<'_, 'a, Tool> {
        let (index, thread) = (self.entries.len(), self.entries[call.index].thread);
        if let Some(call_id) = &call_id {
            self.pending.push((thread, Key::new(call_id)), call.index, index);
        }
        self.add_tool(name.into(), category, call_id);
        let entry = &mut self.entries[index];
        entry.thread = thread;
        entry.asked_by = Some(call.index);
        SpanMut::new(self, index)
    }

    /// Reports the result of the current thread's tool call `call_id`, and returns that call for the
    /// result's content and time. A result that no call waits for answers the next call with that id, unless
    /// that gets another. Failing this, it becomes an `orphan_result` event.
    pub fn tool_result(&mut self, call_id: &str, outcome: Outcome) -> SpanMut<'_, 'a, Tool> {
        let waiting = self.pending.pop((self.position.thread, Key::new(call_id)));
        let index = waiting.unwrap_or_else(|| {
            let index = self.add_tool(String::new(), Category::Other, Some(call_id.to_owned()));
            self.early_results.push(index);
            index
        });
        SpanMut::new(self, index).outcome(outcome)
    }

    /// Reports anything else. Use one of the names on [`Event`] where it fits.
    pub fn event(&mut self, name: impl Into<Cow<'static, str>>) -> SpanMut<'_, 'a, Event> {
        self.add(SpanKind::Event(Event {
            name: name.into(),
            content: Vec::new(),
            replaced: None,
            proof: None,
        }))
    }

    /// The sub-agent's run that `id` names, which is reported by its first mention. `id` is also the run's
    /// key, so it must be distinct among linked sessions. [`enter`](Self::enter) it to report its spans.
    pub fn subagent(&mut self, id: &str) -> SpanMut<'_, 'a, Agent> {
        let (key, index, next) = (Key::new(id), self.entries.len(), self.threads.len());
        let thread = *self.thread_numbers.entry(key).or_insert(next);
        if thread == next {
            self.threads.push(Thread { agent: Some(index), ..Thread::default() });
            self.add::<Agent>(SpanKind::Agent(Agent {
                name: "subagent".into(),
                harness_thread_id: Some(id.to_owned()),
            }))
            .key(key);
            self.entries[index].thread = thread;
        }
        SpanMut::new(self, self.threads[thread].agent.unwrap_or(index))
    }

    /// The spans that follow are those of a sub-agent's run, or with `None` those of the main thread.
    pub fn enter(&mut self, thread: Option<SpanRef<Agent>>) {
        self.position.thread = thread.map_or(MAIN_THREAD, |agent| self.entries[agent.index].thread);
    }

    /// Returns to a span that was reported earlier.
    pub fn edit<K>(&mut self, span: SpanRef<K>) -> SpanMut<'_, 'a, K> {
        SpanMut::new(self, span.index)
    }

    /// The spans that follow are copies, whatever their keys: for copies that have lost them, as in an import.
    pub fn set_inherited(&mut self, inherited: bool) {
        self.position.inherited = inherited;
    }

    /// The spans that follow are copies if an older linked session [holds](Self::hold) `original`. When
    /// that one is gone they count here: for a lossy copy of a whole session, as in a migration.
    pub fn set_copy_of(&mut self, original: Option<Key>) {
        self.position.copy_of = original;
    }

    /// The spans that follow are no copies, whatever their keys, which still tell the copies of them: for keys that
    /// unrelated records can share, such as a time.
    pub fn set_original(&mut self, is_original: bool) {
        self.position.is_original = is_original;
    }

    /// Declares this session the original that others name in [`set_copy_of`](Self::set_copy_of).
    pub fn hold(&mut self, original: Key) {
        self.held_keys.push(original.digest());
    }

    /// The spans that follow were rewound or branched away.
    pub fn set_abandoned(&mut self, abandoned: bool) {
        self.position.abandoned = abandoned;
    }

    /// The point before the next span.
    pub fn mark(&self) -> Mark {
        Mark(self.entries.len())
    }

    /// Marks the current thread's spans since `mark` as abandoned, with the sub-agents that they started.
    pub fn abandon_since(&mut self, mark: Mark) {
        self.abandon_between(mark, self.mark());
    }

    /// The same for the spans between two marks: for a tree of records, whose dead ends show only at its end.
    pub fn abandon_between(&mut self, start: Mark, end: Mark) {
        let thread = self.position.thread;
        let between = self.entries.get_mut(start.0..end.0).unwrap_or_default();
        for entry in between.iter_mut().filter(|entry| entry.thread == thread) {
            entry.span.abandoned = true;
        }
    }

    /// Whether content is wanted. If not, the builder drops it, and an adapter need not work to get it.
    /// The words of prompts are always wanted, and the commands of shell tools [as a rule](Self::tells_activity).
    pub fn keeps_content(&self) -> bool {
        self.detail > Detail::Outline
    }

    /// Whether commands, edits, paths and commits are wanted. Then so are the input of tools and the results of shell tools,
    /// even if [other content](Self::keeps_content) is not.
    pub fn tells_activity(&self) -> bool {
        self.detail > Detail::Totals
    }

    /// Returns its entry.
    fn add_tool(&mut self, name: String, category: Category, call_id: Option<String>) -> usize {
        let tool = Tool { call_id, ..Tool::blank(name, category, Outcome::Unanswered) };
        self.add::<Tool>(SpanKind::Tool(tool)).handle().index
    }

    fn add<K>(&mut self, kind: SpanKind) -> SpanMut<'_, 'a, K> {
        let Position { thread, inherited, abandoned, copy_of, .. } = self.position;
        let source = self.position.source.clone();
        let (git_branch, repository) = (self.position.git_branch.clone(), self.position.repository.clone());
        let span = Span { inherited, abandoned, source, repository, git_branch, ..Span::blank(kind) };
        let Position { is_original, is_written, .. } = self.position;
        if self.entries.len() == self.entries.capacity() {
            self.make_room();
        }
        self.entries.push(Entry { thread, copy_of, is_original, is_written, ..Entry::new(span) });
        SpanMut::new(self, self.entries.len() - 1)
    }
}
