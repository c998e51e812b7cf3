//! Giving sessions the agents' files that were found apart from them.
//!
//! Such a file was named as a path, or stayed in one project's folder when its session moved to another, as a session
//! does that enters a worktree.

use std::path::{Path, PathBuf};

use rustc_hash::{FxHashMap, FxHashSet};
use sessum_core::discovery::Candidate;

use super::discovery::{AgentFile, Layout, Main, project_link, project_of, put_copies_last};

/// The folder of all projects, and a session's id.
type Address = (PathBuf, String);

pub(super) fn adopt(candidates: Vec<Candidate>) -> Vec<Candidate> {
    if candidates.iter().all(is_session) {
        return candidates;
    }
    let mut addresses = FxHashSet::default();
    let mut taken = FxHashSet::default();
    for session in candidates.iter().filter(|it| is_session(it)) {
        addresses.extend(address(session.path(), session.harness_session_id()));
        taken.extend(session.files().iter().skip(1).cloned());
    }

    let mut left_behind = FxHashMap::<Address, Vec<AgentFile>>::default();
    let mut remaining = Vec::with_capacity(candidates.len());
    for candidate in candidates {
        if taken.contains(candidate.path()) {
            continue;
        }
        match as_orphan(&candidate) {
            Some((address, agents)) if addresses.contains(&address) => {
                left_behind.entry(address).or_default().extend_from_slice(agents);
            }
            _ => remaining.push(candidate),
        }
    }
    remaining.into_iter().map(|candidate| with_agents(candidate, &left_behind)).collect()
}

fn is_session(candidate: &Candidate) -> bool {
    candidate.data::<Layout>().is_some_and(|layout| matches!(layout.main, Main::Session { .. }))
}

/// Where its session would be, and its files.
fn as_orphan(candidate: &Candidate) -> Option<(Address, &[AgentFile])> {
    let layout = candidate.data::<Layout>()?;
    match &layout.main {
        Main::Session { .. } => None,
        Main::Subagent { session_id, file } => {
            Some((address(&file.path, session_id)?, std::slice::from_ref(file)))
        }
        Main::Absent => Some((address(candidate.path(), candidate.harness_session_id())?, &layout.agents)),
    }
}

fn with_agents(session: Candidate, left_behind: &FxHashMap<Address, Vec<AgentFile>>) -> Candidate {
    let agents = address(session.path(), session.harness_session_id()).and_then(|it| left_behind.get(&it));
    let (Some(agents), Some(layout), true) = (agents, session.data::<Layout>(), is_session(&session)) else {
        return session;
    };
    let mut layout = layout.clone();
    layout.agents.extend_from_slice(agents);
    put_copies_last(&mut layout.agents);
    session
        .with_files(agents.iter().map(|agent| &agent.path))
        .with_links(agents.iter().filter_map(|agent| project_link(&agent.path)))
        .with_data(layout)
}

fn address(file: &Path, session_id: &str) -> Option<Address> {
    Some((project_of(file)?.parent()?.to_owned(), session_id.to_owned()))
}
