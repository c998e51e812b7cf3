//! Roo Code stores a sub-task as a task of its own. One that names its parent becomes a thread of that, if it is
//! there. Older ones name none, and only their first words tell which task handed them over.

use std::collections::HashMap;
use std::path::Path;

use serde::Deserialize;
use sessum_core::discovery::{self, Candidate, Tree};
use sessum_core::files::Files;
use sessum_core::json::{Members, Records};
use sessum_core::model::{FindingCode, Relation, Timestamp};
use sessum_core::{Key, Name, SessionBuilder, Text};

use super::read::{self, Delegation};
use super::task::Task;
use crate::shared::cline_storage::classic_task_key;

/// A `newTask` in the view of a task.
#[derive(Clone, Copy)]
pub(super) struct Handover {
    words: Key,
    at: Timestamp,
    /// The task's next request. It waits for a sub-task, so that began before.
    until: Option<Timestamp>,
}

/// As much of a row as finding handovers needs, so that damage to the rest costs no link.
#[derive(Deserialize)]
struct BareRow {
    ts: Option<Timestamp>,
    say: Option<Name>,
    #[serde(default)]
    text: Text,
}

/// Hangs each task under the parent that it names in the same store. One whose parent is inferred stays a session,
/// so that its ids do not rest on a guess.
pub(super) fn sessions(mut tasks: Vec<Task>) -> Vec<Candidate> {
    let by_id: HashMap<_, _> =
        tasks.iter().enumerate().map(|(index, task)| ((task.store(), &task.id), index)).collect();
    let parents: Vec<_> =
        tasks.iter().map(|task| by_id.get(&(task.store(), task.parent.as_ref()?)).copied()).collect();
    for (child, parent) in infer_parents(&tasks) {
        tasks[child].parent = Some(tasks[parent].id.clone());
        tasks[child].is_parent_inferred = true;
    }
    let candidate = |tree: Tree<Task>| {
        let (root, _) = &tree[0];
        Candidate::new(&root.id, root.identity, root.path())
            .with_files(tree.iter().flat_map(|(task, _)| task.files()).skip(1))
            .with_age(root.started_at)
            .with_links(tree.iter().flat_map(|(task, _)| [classic_task_key(&task.id), task.identity]))
            .with_data(tree)
    };
    discovery::trees(tasks, &parents).into_iter().map(candidate).collect()
}

pub(super) fn read(tree: &Tree<Task>, session: &mut SessionBuilder<'_>) {
    let mut delegations: Vec<Vec<Delegation>> = Vec::new();
    for (task, parent) in tree {
        session.hold(classic_task_key(&task.id));
        let Some(calls) = parent.and_then(|parent| delegations.get(parent)) else {
            if let Some(parent) = &task.parent {
                session.set_parent(Relation::Subagent, super::HARNESS, parent);
            }
            if task.is_parent_inferred {
                session.set_source(task.path(), 0);
                session
                    .note(FindingCode::Inferred, "its parent is the task that handed over its first words");
            }
            delegations.push(read::read(task, session));
            continue;
        };
        session.set_source(task.path(), 0);
        let mut agent = session.subagent(&task.id).key(Key::new("subtask").with(task.identity));
        // A parent waits for each sub-task, so the last call before one began is its own.
        if let Some(call) = calls[..calls.partition_point(|call| call.at <= task.started_at)].last() {
            agent = agent.started_by(call.span).name(call.mode.as_deref());
        }
        let agent = agent.age(task.started_at).handle();
        session.within(agent, |session| delegations.push(read::read(task, session)));
    }
}

/// What a sub-task's first prompt has in common with its `newTask`. Roo Code unescapes mentions on the way.
pub(super) fn words(text: &Text) -> Key {
    Key::new(text.as_str().trim().replace('\\', ""))
}

pub(super) fn handovers(view: &Path, files: &Files) -> Vec<Handover> {
    let (mut handovers, mut until) = (Vec::new(), None);
    for row in files.document::<Records<BareRow>>(view).value.unwrap_or_default().iter().rev() {
        if row.say.as_deref() == Some("api_req_started") {
            until = row.ts;
        } else if row.text.starts_with(r#"{"tool":"newTask""#)
            && let Some(at) = row.ts
            && let Some(content) = row.text.parse::<Members>().and_then(|call| call.parse("content"))
        {
            handovers.push(Handover { words: words(&content), at, until });
        }
    }
    handovers
}

/// Pairs each task that names no parent with the one in its store that last handed over its very words, and was
/// still waiting.
fn infer_parents(tasks: &[Task]) -> Vec<(usize, usize)> {
    let mut open = HashMap::<_, Vec<_>>::new();
    for (index, task) in tasks.iter().enumerate() {
        for handover in &task.handovers {
            open.entry((task.store(), handover.words)).or_default().push((*handover, Some(index)));
        }
    }
    for handovers in open.values_mut() {
        handovers.sort_by_key(|(handover, _)| handover.at);
    }
    let mut by_age: Vec<_> = tasks.iter().enumerate().collect();
    by_age.sort_by_key(|(_, task)| task.started_at);

    let with_parent = |(child, task): (usize, &Task)| {
        let (handovers, began) = (open.get_mut(&(tasks[child].store(), task.words()?))?, task.started_at?);
        let last = handovers.partition_point(|(handover, _)| handover.at <= began).checked_sub(1)?;
        let (handover, parent) = &mut handovers[last];
        // One handover starts one task.
        let parent =
            parent.take_if(|parent| *parent != child && handover.until.is_none_or(|until| began <= until))?;
        task.parent.is_none().then_some((child, parent))
    };
    by_age.into_iter().filter_map(with_parent).collect()
}
