//! From a trajectory, its continuations and its sub-agents to threads.

use std::path::{Path, PathBuf};

use rustc_hash::{FxHashMap, FxHashSet};
use sessum_core::builder::{Mark, SpanRef};
use sessum_core::discovery::Candidate;
use sessum_core::json::{Members, RawJson, Record};
use sessum_core::model::{self, FindingCode, Purpose, Tool};
use sessum_core::{Key, SessionBuilder};

use super::discovery::{Layout, is_trajectory, locate, name_of};
use super::document::{Reference, Trajectory};
use super::totals::Account;

const LATEST_MINOR_VERSION: u64 = 8;

/// Files may refer to further files without end.
const MAX_DEPTH: usize = 32;

pub(super) struct Reading<'c> {
    layout: &'c Layout,
    /// What has been read: no trajectory is read twice, however often and in whichever way it is referred to.
    files: FxHashSet<PathBuf>,
    identities: FxHashSet<Key>,
    thread_ids: FxHashSet<String>,
}

/// One agent's run, which may span several documents.
pub(super) struct Run {
    pub(super) agent: Option<SpanRef<model::Agent>>,
    pub(super) purpose: Purpose,
    pub(super) account: Account,
    /// Where the spans begin that no compaction has replaced yet.
    pub(super) context_start: Mark,
    /// Whether the step before replaced the context without saying by what.
    pub(super) awaits_handoff: bool,
    /// Whether a step has been read that is no copy.
    pub(super) has_begun: bool,
    depth: usize,
}

/// The document whose steps are being read.
pub(super) struct Place<'t> {
    pub(super) file: &'t Path,
    pub(super) identity: Key,
    pub(super) model: Option<&'t str>,
    /// The agent's name.
    pub(super) agent: &'t str,
    /// The branch of a step that names none.
    pub(super) git_branch: Option<String>,
    embedded: FxHashMap<&'t str, &'t Trajectory>,
}

pub(super) fn read(candidate: &Candidate, session: &mut SessionBuilder<'_>) {
    let path = candidate.path();
    let Some(layout) = candidate.data::<Layout>() else { return };
    let trajectory: Option<Trajectory> = match layout.excerpt {
        Some(excerpt) => session.excerpt(path, excerpt),
        None => session.document(path),
    };
    let Some(trajectory) = trajectory else { return };
    read_header(&trajectory, session);
    let mut reading = Reading {
        layout,
        files: FxHashSet::from_iter([path.to_owned()]),
        identities: FxHashSet::from_iter([trajectory.identity()]),
        thread_ids: FxHashSet::default(),
    };
    reading.read_run(&trajectory, path, Run::new(None, Purpose::Conversation, 0, session), session);
}

fn read_header(trajectory: &Trajectory, session: &mut SessionBuilder<'_>) {
    let Some(agent) = &trajectory.agent else { return };
    let extra: Members = agent.rest.parse("extra").unwrap_or_default();
    let fact = |one, many| extra.parse(one).or_else(|| extra.parse::<Vec<String>>(many)?.into_iter().next());
    let header = session.header();
    header.harness_variant = Some(agent.name.clone());
    header.harness_version = agent.version.clone().filter(|version| version != "unknown");
    (header.cwd, header.git_branch) = (fact("cwd", "cwds"), fact("git_branch", "git_branches"));
}

/// A list of several does not tell which step was on which.
fn only_branch(trajectory: &Trajectory) -> Option<String> {
    let extra: Members = trajectory.agent.as_ref()?.rest.parse("extra")?;
    match extra.parse::<Vec<String>>("git_branches").as_deref() {
        Some([only]) => Some(only.clone()),
        Some([_, ..]) => None,
        _ => extra.parse("git_branch"),
    }
}

impl Run {
    fn new(
        agent: Option<SpanRef<model::Agent>>,
        purpose: Purpose,
        depth: usize,
        session: &SessionBuilder<'_>,
    ) -> Self {
        Self {
            agent,
            purpose,
            account: Account::default(),
            context_start: session.mark(),
            awaits_handoff: false,
            has_begun: false,
            depth,
        }
    }
}

impl Reading<'_> {
    /// Reads `first` and the documents that continue it. Returns all that the run was billed.
    fn read_run(
        &mut self,
        first: &Trajectory,
        file: &Path,
        mut run: Run,
        session: &mut SessionBuilder<'_>,
    ) -> Account {
        self.read_document(first, file, &mut run, session);
        let mut next = first.continued_trajectory_ref.clone().map(|path| (file.to_owned(), path));
        while let Some((from, path)) = next.take() {
            let found = locate(session.files(), &from, &path);
            let Some((file, trajectory)) = self.load(found, "the continuation", session) else { break };
            if self.identities.insert(trajectory.identity()) {
                self.read_document(&trajectory, &file, &mut run, session);
            }
            next = trajectory.continued_trajectory_ref.map(|path| (file, path));
        }
        let model = first.agent.as_ref().and_then(|agent| agent.model_name.as_deref());
        session.enter(run.agent);
        run.account.report_excess(first.identity(), model, session);
        run.account
    }

    fn read_document(
        &mut self,
        trajectory: &Trajectory,
        file: &Path,
        run: &mut Run,
        session: &mut SessionBuilder<'_>,
    ) {
        session.set_source(file, 0);
        keep_members(trajectory, run, session);
        let embedded = trajectory.subagent_trajectories.iter();
        let place = Place {
            file,
            identity: trajectory.identity(),
            model: trajectory.agent.as_ref().and_then(|agent| agent.model_name.as_deref()),
            agent: trajectory.agent.as_ref().map_or("", |agent| &agent.name),
            git_branch: only_branch(trajectory),
            embedded: embedded.clone().filter_map(|child| Some((child.id()?, child))).collect(),
        };
        for step in trajectory.steps.iter() {
            self.read_step(step, &place, run, session);
        }
        session.set_inherited(false);
        session.set_abandoned(false);
        // Those that no step refers to were billed all the same.
        for child in embedded {
            self.read_subagent(child, file, None, run.purpose, run, session);
        }
        session.set_source(file, 0);
        run.account.add_totals(trajectory.final_metrics.as_deref());
    }

    /// Reads the sub-agent that a result refers to. An embedded one is preferred to a file.
    pub(super) fn follow(
        &mut self,
        reference: &Record<Reference>,
        starter: Option<SpanRef<Tool>>,
        purpose: Purpose,
        place: &Place<'_>,
        run: &mut Run,
        session: &mut SessionBuilder<'_>,
    ) {
        let id = reference.trajectory_id.as_deref().or(reference.session_id.as_deref());
        let by_path =
            reference.trajectory_path.as_ref().and_then(|path| locate(session.files(), place.file, path));
        if let Some(child) = id.and_then(|id| place.embedded.get(id)) {
            self.files.extend(by_path);
            return self.read_subagent(child, place.file, starter, purpose, run, session);
        }
        let by_name = || self.layout.neighbours.get(&name_of(reference)?).cloned();
        match by_path.or_else(by_name) {
            None if reference.trajectory_path.is_none() => {
                session
                    .note(FindingCode::NotRecorded, "a sub-agent is named, but its trajectory is not here");
                session.keep_record(&reference.raw);
            }
            found => {
                if let Some((file, child)) = self.load(found, "a sub-agent's trajectory", session) {
                    self.read_subagent(&child, &file, starter, purpose, run, session);
                }
            }
        }
    }

    fn read_subagent(
        &mut self,
        child: &Trajectory,
        file: &Path,
        starter: Option<SpanRef<Tool>>,
        purpose: Purpose,
        parent: &mut Run,
        session: &mut SessionBuilder<'_>,
    ) {
        if parent.depth == MAX_DEPTH {
            return session.note(
                FindingCode::LimitExceeded,
                format!("sub-agents are nested more than {MAX_DEPTH} deep"),
            );
        }
        if !self.identities.insert(child.identity()) {
            return;
        }
        // An id need only be unique among siblings.
        let mut id = child.id().unwrap_or("subagent").to_owned();
        if !self.thread_ids.insert(id.clone()) {
            id = format!("{id}#{}", self.identities.len());
        }
        session.set_inherited(false);
        session.set_abandoned(false);
        let agent = session.subagent(&id).name(child.agent.as_ref().map(|agent| agent.name.as_str()));
        let agent = starter.into_iter().fold(agent, |agent, tool| agent.started_by(tool)).handle();
        let account =
            self.read_run(child, file, Run::new(Some(agent), purpose, parent.depth + 1, session), session);
        parent.account.add_subagent(&account);
    }

    /// `None` if the file has been read already, or cannot be.
    fn load(
        &mut self,
        file: Option<PathBuf>,
        what: &str,
        session: &mut SessionBuilder<'_>,
    ) -> Option<(PathBuf, Trajectory)> {
        let Some(file) = file else {
            session.note(FindingCode::MissingFile, format!("{what} is not in this trajectory's folder"));
            return None;
        };
        if !self.files.insert(file.clone()) {
            return None;
        }
        if !is_trajectory(session.files(), &file) {
            session.note(
                FindingCode::UnreadableFile,
                format!("the file that is named as {what} is no trajectory"),
            );
            return None;
        }
        session.document(&file).map(|trajectory| (file, trajectory))
    }
}

/// Keeps what a document says of itself, with its thread.
fn keep_members(trajectory: &Trajectory, run: &Run, session: &mut SessionBuilder<'_>) {
    let mut members = trajectory.rest.clone();
    if let Some(version) = &trajectory.schema_version {
        let minor = version
            .trim_start_matches("ATIF-v")
            .strip_prefix("1.")
            .and_then(|minor| minor.parse::<u64>().ok());
        if minor.is_none_or(|minor| minor > LATEST_MINOR_VERSION) {
            let message = format!("the version is none from ATIF-v1.0 to ATIF-v1.{LATEST_MINOR_VERSION}");
            session.note(FindingCode::UnknownVersion, message);
        }
        members.push("schema_version", RawJson::of(version));
    }
    let run_id = trajectory.session_id.as_ref().filter(|id| Some(id.as_str()) != trajectory.id());
    members.extend(run_id.map(|id| ("session_id", RawJson::of(id))));
    let agent = trajectory.agent.as_ref().filter(|agent| !agent.rest.is_empty() && session.keeps_content());
    members.extend(agent.map(|agent| ("agent", RawJson::of(&agent.rest))));
    members.extend(trajectory.final_metrics.as_ref().map(|totals| ("final_metrics", totals.raw.clone())));
    match run.agent {
        Some(agent) => drop(session.edit(agent).native(&members)),
        None => members.iter().for_each(|(name, value)| session.keep_member(&name.as_str(), value)),
    }
}
