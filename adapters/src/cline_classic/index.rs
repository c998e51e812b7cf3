//! The list of tasks. It can be stale, so it only adds to a task that was found by its files.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::Deserialize;
use serde::de::IgnoredAny;
use sessum_core::SessionBuilder;
use sessum_core::files::{Files, Loaded};
use sessum_core::json::{Members, Records};
use sessum_core::model::{Finding, FindingCode};

use super::task::Task;

/// An entry of the list, or Roo Code's `history_item.json`.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Item {
    pub(super) id: String,
    /// The first prompt again.
    #[serde(rename = "task")]
    _task: Option<IgnoredAny>,
    pub(super) cwd_on_task_initialization: Option<String>,
    pub(super) workspace: Option<String>,
    pub(super) status: Option<String>,
    pub(super) parent_task_id: Option<String>,
    #[serde(default, rename = "*")]
    pub(super) rest: Members,
}

/// Roo Code's `_index.json`.
#[derive(Deserialize)]
struct Entries {
    entries: Records<Item>,
}

#[derive(Default)]
struct Index {
    path: Option<PathBuf>,
    items: HashMap<String, Item>,
    is_damaged: bool,
}

/// What the task's own entry or the list says about it.
pub(super) fn read_item(task: &Task, session: &mut SessionBuilder<'_>) -> Option<Item> {
    if let Some(item) = task.item.as_ref().and_then(|path| session.document(path)) {
        return Some(item);
    }
    let index = Index::beside(task, session.files());
    let (path, item) = (index.path.as_ref()?, index.items.get(&task.id));
    if item.is_some() {
        session.set_source(path, 0);
    } else if index.is_damaged {
        let message = "the list of tasks is damaged, and this task's entry may be lost";
        session.add_finding(Finding::new(FindingCode::UnreadableIndex, message).in_file(path));
    }
    item.cloned()
}

/// What the list says about the task.
pub(super) fn listed(task: &Task, files: &Files) -> Option<Item> {
    Index::beside(task, files).items.get(&task.id).cloned()
}

pub(super) fn revision(task: &Task, files: &Files) -> String {
    let index = Index::beside(task, files);
    index.items.get(&task.id).map_or_else(|| index.is_damaged.to_string(), |item| format!("{item:?}"))
}

impl Index {
    fn beside(task: &Task, files: &Files) -> Arc<Self> {
        task.store().map(|store| files.shared(store, || Self::load(files, store))).unwrap_or_default()
    }

    fn load(files: &Files, store: &Path) -> Self {
        let lists = [store.with_file_name("state").join("taskHistory.json"), store.join("taskHistory.json")];
        if let Some(path) = lists.iter().find_map(|path| files.find(path)) {
            return Self::of(files.document(&path), path, |items| items);
        }
        let Some(path) = files.find(&store.join("_index.json")) else { return Self::default() };
        Self::of(files.document(&path), path, |index: Entries| index.entries)
    }

    fn of<T>(loaded: Loaded<T>, path: PathBuf, items: impl FnOnce(T) -> Records<Item>) -> Self {
        let is_damaged = !loaded.findings().is_empty();
        let items = loaded.value.map(items).into_iter().flatten().map(|item| (item.id.clone(), item.value));
        Self { path: Some(path), items: items.collect(), is_damaged }
    }
}
