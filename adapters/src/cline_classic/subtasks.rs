//! Roo Code stores a sub-task as a task of its own. One that names its parent becomes a thread of that, if it is there.

use std::collections::HashMap;

use sessum_core::discovery::Candidate;
use sessum_core::model::{FindingCode, Relation};
use sessum_core::{Key, SessionBuilder};

use super::handovers;
use super::read::{self, Delegation};
use super::task::Task;
use crate::shared::cline_storage::classic_task_key;
use sessum_core::discovery;

/// A task and its sub-tasks at any depth, each after its parent and with that one's place.
pub(super) struct Tree(discovery::Tree<Task>);

impl Tree {
    pub(super) fn of(task: Task) -> Self {
        Self(vec![(task, None)])
    }

    pub(super) fn tasks(&self) -> impl Iterator<Item = &Task> {
        self.0.iter().map(|(task, _)| task)
    }

    pub(super) fn into_candidate(self) -> Candidate {
        let root = &self.0[0].0;
        Candidate::new(&root.id, root.identity, root.path())
            .with_files(self.tasks().flat_map(Task::files).skip(1))
            .with_age(root.started_at)
            .with_links(self.tasks().flat_map(|task| [classic_task_key(&task.id), task.identity]))
            .with_data(self)
    }

    pub(super) fn read(&self, session: &mut SessionBuilder<'_>) {
        let mut delegations: Vec<Vec<Delegation>> = Vec::new();
        for (task, parent) in &self.0 {
            session.hold(classic_task_key(&task.id));
            if let Some(calls) = parent.and_then(|parent| delegations.get(parent)) {
                session.set_source(task.path(), 0);
                let agent = session
                    .subagent(&task.id)
                    .key(Key::new("subtask").with(task.identity))
                    .age(task.started_at);
                // A parent waits for each sub-task, so the last call before one began is its own.
                let earlier = calls.partition_point(|call| call.at <= task.started_at);
                let agent = match calls[..earlier].last() {
                    Some(call) => agent.started_by(call.span).name(call.mode.as_deref()).handle(),
                    None => agent.handle(),
                };
                session.enter(Some(agent));
            } else if let Some(parent) = &task.parent {
                session.set_parent(Relation::Subagent, super::HARNESS, parent);
                if task.is_parent_inferred {
                    session.set_source(task.path(), 0);
                    session.note(
                        FindingCode::Inferred,
                        "its parent is the task that handed over its first words",
                    );
                }
            }
            delegations.push(read::read(task, parent.is_none(), session));
        }
    }
}

/// Hangs each task under the parent that it names in the same store. One whose parent is inferred stays a session,
/// so that its ids do not rest on a guess.
pub(super) fn grow(mut tasks: Vec<Task>) -> Vec<Tree> {
    let places: HashMap<_, _> =
        tasks.iter().zip(0_usize..).map(|(task, place)| ((task.store(), &task.id), place)).collect();
    let parents: Vec<_> =
        tasks.iter().map(|task| places.get(&(task.store(), task.parent.as_ref()?)).copied()).collect();
    handovers::name_parents(&mut tasks);
    discovery::trees(tasks, &parents).into_iter().map(Tree).collect()
}
