//! Classic Cline, and its forks Roo Code and Kilo Code: one folder a task.
//!
//! A task is told twice. The *history* is what the model was sent and what it answered; the *view* is what
//! the chat panel showed, and alone has the typed words, the times and the usage. Reading lines the two up,
//! and takes from either what the other lacks.

mod align;
mod compaction;
mod file;
mod handovers;
mod history;
mod index;
mod locations;
mod read;
mod reply;
mod requests;
mod results;
mod subagents;
mod subtasks;
mod task;
mod tools;
mod usage;
mod variant;
mod view;
mod wrappers;
mod xml;

use std::path::PathBuf;

use sessum_core::discovery::{Candidate, Environment, FileHead, Folder};
use sessum_core::files::Files;
use sessum_core::request::{Rebuild, Thread};
use sessum_core::{Adapter, AdapterRegistration, Key, SessionBuilder};

use self::subtasks::Tree;
use self::task::Task;

const HARNESS: &str = "cline-classic";

struct ClineClassic;

inventory::submit!(AdapterRegistration::new(&ClineClassic));

impl Adapter for ClineClassic {
    fn harness(&self) -> &str {
        HARNESS
    }

    fn description(&self) -> &str {
        "The task folders of Cline before 4.0, Roo Code and Kilo Code"
    }

    fn default_locations(&self, environment: &Environment) -> Vec<PathBuf> {
        locations::task_folders(environment)
    }

    fn scan_folder(&self, folder: &mut Folder<'_>) {
        locations::protect_storage(folder);
        if let Some(task) = Task::in_folder(folder) {
            folder.found(Tree::of(task).into_candidate());
        }
    }

    fn scan_file(&self, head: &FileHead<'_>) -> Option<Candidate> {
        Some(Tree::of(Task::in_file(head)?).into_candidate())
    }

    fn assemble(&self, candidates: Vec<Candidate>) -> Vec<Candidate> {
        let trees = candidates.iter().filter_map(Candidate::data::<Tree>);
        let mut tasks: Vec<_> = trees.flat_map(Tree::tasks).cloned().collect();
        drop(candidates);
        task::identify_partial_copies(&mut tasks);
        subtasks::grow(tasks).into_iter().map(Tree::into_candidate).collect()
    }

    fn revision(&self, candidate: &Candidate, files: &Files) -> Key {
        let tasks = candidate.data::<Tree>().into_iter().flat_map(Tree::tasks);
        tasks.fold(files.revision(candidate.files()), |key, task| {
            key.with(files.revision(&task.skipped))
                .with(index::revision(files, task))
                .with(task.parent.as_deref().unwrap_or_default())
        })
    }

    fn read(&self, candidate: &Candidate, session: &mut SessionBuilder<'_>) {
        if let Some(tree) = candidate.data::<Tree>() {
            tree.read(session);
        }
    }

    fn requests<'a>(&self, thread: Thread<'a>) -> Option<Rebuild<'a>> {
        requests::rebuild(&thread)
    }
}
