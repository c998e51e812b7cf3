//! Bringing an archive up to date: only what changed is read, and what the harnesses deleted stays.
//!
//! Beside the rows of each session, an archive keeps an entry and the session's stubs. The entries tell which
//! families have changed. Within such a family the stubs stand in for the unchanged sessions while copies are
//! settled, so a session is read again only if its files, the options or the owners of its records differ.

mod contents;
mod decision;
mod entry;
mod file_state;
mod lost;
mod overlay;
mod revision;
mod stage;
mod stubs;
mod survey;

use std::sync::Arc;

use sessum_core::Key;
use sessum_core::model::KeyDigest;
use sessum_core::stages::{Forgotten, Staged};

pub(crate) use self::contents::Contents;
pub(crate) use self::entry::LedgerEntry;
use self::lost::LostFiles;
pub(crate) use self::overlay::Overlay;
use self::revision::Reviser;
use self::stage::Update;
use crate::memory::Memory;
use crate::settings::unrecorded::Evidence;
use crate::store::{Change, Store, Updated};
use crate::tables::Table;
use crate::{Erasure, Fallible, Request, Settings, forget};

/// Raise this with any change in what is made of the same files, such as a mended adapter, a new rule for secrets, or
/// another form of the sketches or the index.
/// Every archive then reads its sessions again, once.
const RULES: u32 = 7;

/// What a run is to do to an archive.
pub(crate) enum Task<'a> {
    /// Add what these histories have. Filters choose the sessions that are added; one that is there already is
    /// always kept current.
    Add(Box<Staged>),
    Forget(&'a [Erasure]),
}

impl Task<'_> {
    /// Whether it found no history at all, and asks nothing of what is stored. The likely cause is a wrong path or a
    /// missing mount, so nothing changes.
    pub(crate) fn is_empty(&self, has_archive: bool, request: Request) -> bool {
        let Self::Add(run) = self else { return false };
        let is_revision = || has_archive && (request.remake || Settings::of(run).change_rows());
        run.units().is_empty() && run.forgotten().0.is_empty() && !is_revision()
    }

    /// How many threads it may use.
    pub(crate) fn jobs(&self) -> usize {
        match self {
            Self::Add(run) => run.0.jobs().get(),
            Self::Forget(_) => 1,
        }
    }

    /// The outcome of one that [is empty](Self::is_empty).
    pub(crate) fn skip(self) -> Updated {
        match self {
            Self::Add(run) => Updated { report: run.0.for_each(drop), ..Updated::default() },
            Self::Forget(_) => Updated::default(),
        }
    }
}

/// Hands `apply` what `store` needs to be current; nothing, if the run is refused.
pub(crate) fn update(
    task: Task<'_>,
    request: Request,
    store: Arc<dyn Store + '_>,
    mut apply: impl FnMut(Change) -> Fallible<()>,
) -> Fallible<Updated> {
    if matches!(task, Task::Forget([])) {
        return Ok(Updated::default());
    }
    let contents = Arc::new(Contents::of(store.clone())?);
    let earlier = store.memory()?;
    let mut memory = earlier.clone();
    let mut lost_files = LostFiles::new(store.lost_files()?);
    let (mut run, erasures) = match task {
        Task::Add(run) => (*run, None),
        Task::Forget(erasures) => (Staged(sessum_core::Reader::new().discover([""; 0])?), Some(erasures)),
    };
    let asked = Settings::of(&run);
    let mut settings = settle(&mut memory, &contents, &run, request, erasures.is_some())?;
    if let Some(erasures) = erasures {
        forget::remember(erasures, &contents, &mut memory.forgotten, &mut settings)?;
    }
    if let Some(recorded) = &mut memory.settings {
        recorded.clone_from(&settings);
    }
    settings.apply(&mut run)?;
    survey::plan(&mut run, &contents.entries, &mut memory);

    let relabels = request.remake && asked.names_people();
    let options = options_of(&run, &settings);
    let mut comparisons = survey::compare(&run, &contents.entries, options, &earlier.forgotten);
    if relabels {
        for comparison in &mut comparisons {
            comparison.state = survey::State::Changed;
        }
    }
    lost_files.prepare(&run, &memory.forgotten);
    let reviser = Reviser::new(contents.clone(), &settings, &run, relabels, request.remake);
    let keeps_folders = store.is_personal() && settings.content.is_none();
    let update = Update { contents: &contents, reviser, comparisons, options, keeps_folders };
    let report = run.drive(&update, |output| {
        let (change, sources) = output?;
        lost_files.note_read(&sources);
        apply(change)
    })?;
    if report.is_cancelled {
        return Err(sessum_core::Error::Cancelled.into());
    }

    if let Some(lost_files) = lost_files.after(&report, &memory.forgotten) {
        apply(Change::LostFiles(lost_files))?;
    }
    if !contents.entries.is_empty() && must_erase(&earlier, &settings, &memory.forgotten) {
        apply(Change::Erase)?;
    }
    if memory != earlier {
        apply(Change::Remember(memory))?;
    }
    Ok(Updated { report, remembered: settings.beyond(&asked), collisions: 0 })
}

/// The settings of this run. `memory` has settings afterwards, unless they cannot be told and the run only forgets.
fn settle(
    memory: &mut Memory,
    contents: &Contents<'_>,
    run: &Staged,
    request: Request,
    only_forgets: bool,
) -> Fallible<Settings> {
    let asked = Settings::of(run);
    let stored = match &memory.settings {
        Some(stored) => stored.clone(),
        None if contents.entries.is_empty() => asked.clone(),
        None => {
            let mut evidence = Evidence::default();
            for &id in contents.entries.keys().collect::<std::collections::BTreeSet<_>>() {
                evidence.add(&contents.session(id)?);
            }
            memory.first_options = memory.first_options.or(contents.first_options());
            match evidence.settings(memory.first_options, run) {
                Ok(stored) => stored,
                Err(_) if only_forgets => return Ok(evidence.with_accounts(Settings::default())),
                Err(_) if request.remake => evidence.with_accounts(Settings::default()),
                Err(refusal) => return Err(refusal.into()),
            }
        }
    };
    let settings = stored.after(&asked, request)?;
    memory.settings = Some(settings.clone());
    memory.first_options = None;
    Ok(settings)
}

/// Names all that decides what is made of a session, but for its files and owners.
fn options_of(run: &Staged, settings: &Settings) -> KeyDigest {
    let Settings { content, redact, max_text, media, .. } = settings;
    let columns: usize = Table::ALL.iter().map(|table| table.columns().len()).sum();
    let (release, prices) = (env!("CARGO_PKG_VERSION"), run.options().prices);
    let privacy = format!("{content:?} {redact:?} {max_text:?} {media}");
    Key::new(format!("{release} {RULES} {columns} {} {privacy}", prices.version())).digest()
}

/// Version 1 could leave bytes behind when it redacted.
fn must_erase(earlier: &Memory, settings: &Settings, forgotten: &Forgotten) -> bool {
    let is_new_erasure =
        forgotten.0.iter().any(|(id, it)| it.is_erasure() && earlier.forgotten.0.get(id) != Some(it));
    is_new_erasure || settings.hide_more_than(&earlier.settings.clone().unwrap_or_default())
}
