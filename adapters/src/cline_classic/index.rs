//! The list of tasks. It can be stale, so it only adds to a task that was found by its files.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde::de::IgnoredAny;
use sessum_core::SessionBuilder;
use sessum_core::files::{Files, Loaded};
use sessum_core::json::{Members, Records};
use sessum_core::model::{Finding, FindingCode};

use super::task::Task;

/// An entry of the list, or Roo Code's `history_item.json`.
#[derive(Clone, Debug, Deserialize)]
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

#[derive(Default)]
pub(super) struct Listing {
    pub(super) item: Option<Item>,
    path: Option<PathBuf>,
    is_damaged: bool,
}

/// What the task's own entry or the list says about it.
pub(super) fn read_item(task: &Task, session: &mut SessionBuilder<'_>) -> Option<Item> {
    if let Some(item) = task.item.as_ref().and_then(|path| session.document(path)) {
        return Some(item);
    }
    let Listing { item, path, is_damaged } = listed(session.files(), task);
    let path = path?;
    if item.is_some() {
        session.set_source(&path, 0);
    } else if is_damaged {
        let message = "the list of tasks is damaged, and this task's entry may be lost";
        session.add_finding(Finding::new(FindingCode::UnreadableIndex, message).in_file(&path));
    }
    item
}

/// What the list says about the task.
pub(super) fn revision(files: &Files, task: &Task) -> String {
    match listed(files, task) {
        Listing { item: Some(item), .. } => format!("{item:?}"),
        Listing { is_damaged, .. } => is_damaged.to_string(),
    }
}

pub(super) fn listed(files: &Files, task: &Task) -> Listing {
    let Some(store) = task.store() else { return Listing::default() };
    let index = files.shared(store, || Index::load(files, store));
    Listing {
        item: index.items.get(&task.id).cloned(),
        path: index.path.clone(),
        is_damaged: index.is_damaged,
    }
}

impl Index {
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
