//! Finding a task's files, and telling which task it is.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use sessum_core::discovery::{FileHead, Folder};
use sessum_core::files::{Entry, Files};
use sessum_core::json::Records;
use sessum_core::model::Timestamp;
use sessum_core::{Key, Text};

use super::file::{Message, Shown};
use super::handovers::{self, Handover};
use super::index::{self, Item};
use super::wrappers;

pub(super) const VIEW: &str = "ui_messages.json";
pub(super) const OLD_VIEW: &str = "claude_messages.json";
pub(super) const HISTORY: &str = "api_conversation_history.json";
const METADATA: &str = "task_metadata.json";
pub(super) const REPLACEMENTS: &str = "context_history.json";
const ITEM: &str = "history_item.json";
const FOCUS_CHAIN: &str = "focus_chain_taskid_";

const UUID_LENGTH: usize = 36;
const MILLISECOND_DIGITS: usize = 13;

/// A task that has been found. It has a view, a history or both.
#[derive(Clone)]
pub(super) struct Task {
    pub(super) id: String,
    /// Cline's id is a time in milliseconds, which two people can share, and only the folder's name states it.
    pub(super) identity: Key,
    pub(super) started_at: Option<Timestamp>,
    /// The id of the task that delegated this one, in Roo Code.
    pub(super) parent: Option<String>,
    /// Whether only its first words tell its parent.
    pub(super) is_parent_inferred: bool,
    pub(super) handovers: Vec<Handover>,
    pub(super) view: Option<PathBuf>,
    pub(super) history: Option<PathBuf>,
    pub(super) metadata: Option<PathBuf>,
    pub(super) replacements: Option<PathBuf>,
    pub(super) item: Option<PathBuf>,
    /// The other files of its folder.
    pub(super) skipped: Vec<PathBuf>,
    opening: Option<Opening>,
}

/// How a task began, which stays the same as it grows.
#[derive(Clone, Copy)]
struct Opening {
    is_from_view: bool,
    at: Option<Timestamp>,
    key: Key,
    /// The first prompt, as far as the view and the history spell it alike.
    first_words: Key,
    /// All of it, as [`handovers::words`] gives it.
    words: Key,
}

impl Task {
    pub(super) fn in_folder(folder: &mut Folder<'_>) -> Option<Self> {
        let file = |name| folder.file(name).map(Path::to_owned);
        let (view, history) = (file(VIEW).or_else(|| file(OLD_VIEW)), file(HISTORY));
        if view.is_none() && history.is_none() {
            return None;
        }
        let item = file(ITEM);
        let own_item = item.as_ref().and_then(|path| folder.files().document::<Item>(path).value);
        let focus_chain = folder.entries().iter().find_map(|entry| entry.name().strip_prefix(FOCUS_CHAIN));
        let named = own_item.as_ref().map(|item| item.id.as_str()).or_else(|| id_in(folder.name()));
        let mut task = Self {
            metadata: file(METADATA),
            replacements: file(REPLACEMENTS),
            item,
            ..Self::new(folder.files(), named.or_else(|| id_in(focus_chain?)), folder.name(), view, history)
        };
        let entry =
            own_item.or_else(|| task.has_uuid().then(|| index::listed(folder.files(), &task).item)?);
        task.handovers = handovers::of(&task, entry.is_some(), folder.files());
        task.parent = entry.and_then(|entry| entry.parent_task_id);

        // Files that were copied out of their task can lie among anything.
        let is_tasks_own =
            id_in(folder.name()).is_some() || folder.path().parent().is_some_and(|it| it.ends_with("tasks"));
        let is_claimed = |entry: &Entry| {
            is_tasks_own || entry.name() == OLD_VIEW || entry.name().starts_with("conversation_history_")
        };
        let others =
            folder.entries().iter().filter(|entry| !entry.is_folder() && is_claimed(entry)).map(Entry::path);
        task.skipped =
            others.filter(|&path| task.files().all(|own| own != path)).map(Path::to_owned).collect();
        folder.claim(is_claimed);
        Some(task)
    }

    /// One of the two files, under another name.
    pub(super) fn in_file(head: &FileHead<'_>) -> Option<Self> {
        let (files, path) = (head.files(), head.path());
        let (view, history) = if head.contains("\"say\"") && head.contains("\"ts\"") {
            let opens =
                |view: Records<Shown>| view.first().map(|first| first.may_open() && first.ts.is_some());
            files.peek(path, opens)?.then_some((Some(path.to_owned()), None))?
        } else if head.contains("\"role\"")
            && (head.contains("\"<task>\\n") || head.contains("\"<user_message>\\n"))
        {
            let opens = |history: Records<Message>| {
                history.first().map(|first| wrappers::environment(first).is_some())
            };
            files.peek(path, opens)?.then_some((None, Some(path.to_owned())))?
        } else {
            return None;
        };
        Some(Self::new(files, id_in(head.name()), head.name(), view, history))
    }

    fn new(
        files: &Files,
        id: Option<&str>,
        name: &str,
        view: Option<PathBuf>,
        history: Option<PathBuf>,
    ) -> Self {
        let opening = view.as_ref().and_then(|path| files.peek(path, Opening::of_view));
        let opening = opening.or_else(|| files.peek(history.as_ref()?, Opening::of_history));
        let opened_at = opening.and_then(|opening| opening.at);
        let named_at = id.and_then(|id| Timestamp::from_millis(id.parse().ok()?));
        let id = id
            .map(str::to_owned)
            .or(opened_at.map(|at| at.as_millis().to_string()))
            .unwrap_or_else(|| name.to_owned());
        Self {
            identity: opening.map_or_else(|| Key::new(&id), |opening| opening.key),
            id,
            started_at: Timestamp::earliest(named_at, opened_at),
            parent: None,
            is_parent_inferred: false,
            handovers: Vec::new(),
            view,
            history,
            metadata: None,
            replacements: None,
            item: None,
            skipped: Vec::new(),
            opening,
        }
    }

    /// The main file first.
    pub(super) fn files(&self) -> impl Iterator<Item = &Path> {
        let files = [&self.history, &self.view, &self.metadata, &self.replacements, &self.item];
        files.into_iter().filter_map(Option::as_deref)
    }

    pub(super) fn path(&self) -> &Path {
        self.files().next().unwrap_or(Path::new(""))
    }

    /// The folder that holds it and the other tasks of its editor.
    pub(super) fn store(&self) -> Option<&Path> {
        self.path().parent()?.parent()
    }

    /// What names its first prompt.
    pub(super) fn words(&self) -> Option<Key> {
        Some(self.opening?.words)
    }

    pub(super) fn has_uuid(&self) -> bool {
        is_uuid(&self.id)
    }

    /// Which of the two files is absent.
    pub(super) fn missing_file(&self) -> Option<PathBuf> {
        let name = if self.view.is_none() { VIEW } else { self.history.is_none().then_some(HISTORY)? };
        Some(self.path().with_file_name(name))
    }
}

impl Opening {
    fn of_view(view: Records<Shown>) -> Option<Self> {
        // If the first record is damaged, the history has to say how the task began.
        let first = view.first().filter(|first| first.number == 1)?;
        let key = first.ts.map_or(Key::new("untimed"), Key::new).with(&first.text);
        Some(Self {
            is_from_view: true,
            at: first.ts,
            key,
            first_words: first_words(&first.text),
            words: handovers::words(&first.text),
        })
    }

    /// The first message has no time before 3.67, but its environment details name one.
    fn of_history(history: Records<Message>) -> Option<Self> {
        let first = history.first()?;
        let prompt = first.texts().find_map(wrappers::typed).map(|typed| typed.words).unwrap_or_default();
        let details = first.texts().find(|text| wrappers::is_environment(text));
        let key = Key::new(first.texts().next().cloned().unwrap_or_default())
            .with(details.cloned().unwrap_or_default());
        let key = first.ts.map_or(key, |at| key.with(at));
        Some(Self {
            is_from_view: false,
            at: first.ts,
            key,
            first_words: first_words(&prompt),
            words: handovers::words(&prompt),
        })
    }
}

/// Gives a copy that has lost its view the identity of the whole task, if that was found too.
pub(super) fn identify_partial_copies(tasks: &mut [Task]) {
    let name = |task: &Task, is_from_view: bool| {
        let opening = task.opening.filter(|opening| opening.is_from_view == is_from_view)?;
        Some(opening.first_words.with(&task.id))
    };
    let whole: HashMap<_, _> =
        tasks.iter().filter_map(|task| Some((name(task, true)?, task.identity))).collect();
    for task in tasks {
        task.identity = name(task, false).and_then(|name| whole.get(&name).copied()).unwrap_or(task.identity);
    }
}

/// The history has `'a.py' (see below…)` where `@/a.py` was typed.
fn first_words(prompt: &Text) -> Key {
    Key::new(prompt.head(256).split(['@', '\'']).next().unwrap_or_default().trim())
}

/// The task id that a name begins with, as that of a copied folder does.
fn id_in(name: &str) -> Option<&str> {
    let digits = name.bytes().take_while(u8::is_ascii_digit).count();
    name.get(..UUID_LENGTH)
        .filter(|id| is_uuid(id))
        .or(name.get(..digits).filter(|_| digits == MILLISECOND_DIGITS))
}

fn is_uuid(id: &str) -> bool {
    id.parse::<uuid::fmt::Hyphenated>().is_ok()
}
