//! Comparing what was found with what an archive has, before anything is read.

use std::path::Path;

use rustc_hash::{FxHashMap, FxHashSet};
use sessum_core::Key;
use sessum_core::discovery::Candidate;
use sessum_core::files::Files;
use sessum_core::model::{KeyDigest, SessionId};
use sessum_core::stages::{Forgotten, Staged, Tombstone, Unit, lasting_names};

use super::entry::LedgerEntry;
use super::file_state::digest;
use crate::memory::{Memory, Shards};

type Entries = FxHashMap<SessionId, LedgerEntry>;

/// What is known of one session of the plan.
pub(super) struct Comparison {
    pub(super) state: State,
    /// Whether its age, its links and its parent are those of its entry.
    pub(super) has_same_relations: bool,
    /// That of its files, if it has any.
    pub(super) files: Option<Key>,
    /// The same with their owners, and the limits that they are read under.
    pub(super) revision: Option<KeyDigest>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum State {
    /// Neither it nor a relative has changed.
    Current,
    /// It has not, but a relative has.
    Unchanged,
    Changed,
}

/// Adds the sessions that only the archive has to the plan, and to `memory` what the plan decides.
pub(super) fn plan(run: &mut Staged, entries: &Entries, memory: &mut Memory) {
    let found: FxHashSet<_> = run.units().iter().map(Unit::id).collect();
    let (mut absorbed, edited) = absorbed(run, entries, &found);
    // Only this archive's own tombstones: the plan has done it for those that came with the run.
    memory.forgotten.follow_edits(run.units());
    for (&id, tombstone) in &run.forgotten().0 {
        if tombstone.is_erasure() {
            memory.forgotten.add(id, tombstone.clone());
        } else if entries.contains_key(&id) && !found.contains(&id) {
            absorbed.insert(id);
        }
    }
    memory.forgotten.0.retain(|id, tombstone| tombstone.is_erasure() || !found.contains(id));
    for &id in &absorbed {
        memory.forgotten.add(id, Tombstone::default());
    }

    let shard = run.shard();
    if let Some(shard) = shard.filter(|shard| shard.count() != memory.shards.count) {
        memory.shards = Shards { count: shard.count(), ..Shards::default() };
    }
    let known_shards = &memory.shards.by_link;
    run.replan(memory.forgotten.clone(), |units, files| {
        add_stored(units, entries, &edited, files);
        for unit in units {
            // As a relative that is dropped, the former session is removed only after the edited one has read its rows.
            if let Some(former) = edited.get(&unit.id()) {
                unit.set_former_id(former.id, &former.files.links);
            }
            unit.is_stored = entries.contains_key(&unit.id()) || unit.former_id().is_some();
            unit.is_dropped = absorbed.contains(&unit.id());
            unit.shard = match shard {
                Some(shard) if known_shards.is_empty() && unit.is_stored => Some(shard.number()),
                _ => unit.links.iter().filter_map(|link| known_shards.get(link)).min().copied(),
            };
        }
    });
    for unit in run.units() {
        let Some(number) = unit.shard else { continue };
        for &link in &unit.links {
            memory.shards.by_link.entry(link).or_insert(number);
        }
    }
}

/// One for each unit of the plan. `earlier` is what the archive had forgotten before this run.
pub(super) fn compare(
    run: &Staged,
    entries: &Entries,
    options: KeyDigest,
    earlier: &Forgotten,
) -> Vec<Comparison> {
    let limits = Key::new(format!("{:?}", run.files().limits()));
    let forgotten = run.forgotten();
    let is_newly_forgotten = |id: &SessionId| forgotten.0.get(id) != earlier.0.get(id);
    let links_of_forgotten: FxHashSet<_> =
        forgotten.0.iter().filter(|(id, _)| is_newly_forgotten(id)).flat_map(|(_, it)| &it.links).collect();
    let mut checkouts = FxHashMap::default();
    for (cwd, _) in entries.values().filter_map(|entry| entry.checkout.as_ref()) {
        checkouts.entry(cwd).or_insert_with(|| run.checkout(cwd));
    }
    // What a checkout told stays when that is gone.
    let is_renamed = |entry: &LedgerEntry| {
        entry.checkout.as_ref().is_some_and(|(cwd, told)| checkouts[cwd].is_some() && checkouts[cwd] != *told)
    };
    let looks = run.survey(|slot| {
        let unit = slot.unit();
        let files = slot.revision();
        let revision = files.map(|files| files.with(slot.labels()).with(limits).digest());
        let entry = entries.get(&unit.id()).filter(|entry| {
            entry.options == options
                && (unit.is_gone()
                    || (revision.is_some() && entry.revision == revision && !is_renamed(entry)))
        });
        let has_same_relations =
            entry.is_some_and(|entry| entry.relations == slot.relations(entry.parent.as_ref()));
        let state = if entry.is_some() && !is_newly_forgotten(&unit.id()) {
            State::Unchanged
        } else {
            State::Changed
        };
        let needs_nothing =
            if unit.is_dropped { !unit.is_stored } else { unit.is_skipped || has_same_relations };
        (
            Comparison { state, has_same_relations, files, revision },
            needs_nothing && !(unit.is_stored && state == State::Changed),
        )
    });

    let mut looks = looks.into_iter();
    let mut comparisons = Vec::with_capacity(looks.len());
    for family in run.units().chunk_by(|a, b| a.family == b.family) {
        let members: Vec<_> = looks.by_ref().take(family.len()).collect();
        let needs_nothing = members.iter().all(|(_, needs_nothing)| *needs_nothing);
        // The copies that the relatives of a forgotten session hold may now count.
        let has_lost_member =
            family.iter().flat_map(|unit| &unit.links).any(|link| links_of_forgotten.contains(link));
        for (mut comparison, _) in members {
            if has_lost_member {
                comparison.state = State::Changed;
            } else if needs_nothing && comparison.state == State::Unchanged {
                comparison.state = State::Current;
            }
            comparisons.push(comparison);
        }
    }
    comparisons
}

/// The stored sessions that each file belongs to.
struct Holders<'a>(FxHashMap<KeyDigest, Vec<&'a LedgerEntry>>);

impl<'a> Holders<'a> {
    fn of(entries: &'a Entries) -> Self {
        let mut holders = FxHashMap::<_, Vec<_>>::default();
        for entry in entries.values().filter(|entry| entry.files.has_own_files()) {
            for &file in entry.files.sizes.keys().chain(entry.files.former.keys()) {
                holders.entry(file).or_default().push(entry);
            }
        }
        Self(holders)
    }

    fn get(&self, path: &Path) -> &[&'a LedgerEntry] {
        self.0.get(&digest(path)).map_or(&[], Vec::as_slice)
    }
}

/// The stored sessions whose files are now all read as another or as parts of it: an orphaned sub-agent, say, whose
/// session has arrived, or a session whose first words were edited. The latter are also given by their new ids.
fn absorbed<'a>(
    run: &Staged,
    entries: &'a Entries,
    found: &FxHashSet<SessionId>,
) -> (FxHashSet<SessionId>, FxHashMap<SessionId, &'a LedgerEntry>) {
    let holders = Holders::of(entries);
    let (mut absorbed, mut edited) = (FxHashSet::default(), FxHashMap::default());
    for unit in run.units() {
        for copy in &unit.copies {
            for entry in copy.files().iter().flat_map(|file| holders.get(file)) {
                if found.contains(&entry.id) || absorbed.contains(&entry.id) {
                    continue;
                }
                let is_part = copy.files().len() > 1 && entry.files.is_part_of(copy, unit, run.files());
                let is_mended = is_part && entry.files.damage > 0;
                let is_new = !entries.contains_key(&unit.id()) && !edited.contains_key(&unit.id());
                let is_edited = is_new && !is_mended && run.is_edit_of(unit, &entry.names());
                if is_edited {
                    edited.insert(unit.id(), *entry);
                }
                if is_part || is_edited {
                    absorbed.insert(entry.id);
                }
            }
        }
    }
    // A database holds many sessions, so there only the names tell which one was edited.
    let gone_rows = entries.values().filter(|it| !it.files.has_own_files() && !found.contains(&it.id));
    let by_name: FxHashMap<_, _> =
        gone_rows.flat_map(|entry| entry.names().into_iter().map(move |name| (name, entry))).collect();
    for unit in run.units().iter().filter(|it| !entries.contains_key(&it.id()) && !it.has_exported_copy()) {
        let copy = &unit.copies[0];
        let names = lasting_names(copy.harness_session_id(), copy.age());
        if let Some(&entry) = names.iter().find_map(|name| by_name.get(name))
            && entry.files.sizes.contains_key(&digest(copy.path()))
            && !edited.contains_key(&unit.id())
            && run.is_edit_of(unit, &names)
            && absorbed.insert(entry.id)
        {
            edited.insert(unit.id(), entry);
        }
    }
    (absorbed, edited)
}

fn add_stored(
    units: &mut Vec<Unit>,
    entries: &Entries,
    edited: &FxHashMap<SessionId, &LedgerEntry>,
    files: &Files,
) {
    // What is left of a session that is being deleted, or a translation of one that has been, is not news.
    let holders = Holders::of(entries);
    let is_left_over =
        |copy: &Candidate| holders.get(copy.path()).iter().any(|it| it.files.has_left(copy, files));
    units.retain(|unit| {
        let is_translation = unit.original().is_some_and(|original| entries.contains_key(&original));
        entries.contains_key(&unit.id())
            || edited.contains_key(&unit.id())
            || !(is_translation || unit.copies.iter().all(is_left_over))
    });

    let mut gone: FxHashMap<_, _> = entries.iter().collect();
    for unit in units.iter_mut() {
        let Some(entry) = gone.remove(&unit.id()) else { continue };
        // A file that is cut may no longer say who its relatives are.
        unit.set_former_links(
            entry.files.links.iter().filter(|it| !unit.links.contains(it)).copied().collect(),
        );
        unit.remember_age(entry.age);
    }
    let mut gone: Vec<_> = gone.into_values().collect();
    gone.sort_by_key(|entry| entry.id);
    units.extend(gone.into_iter().map(LedgerEntry::unit));
}
