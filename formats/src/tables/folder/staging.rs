//! Gathering a run's changes into parts, with bounded memory.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::thread::{Scope, ScopedJoinHandle};

use sessum_core::Change;
use sessum_core::model::SessionId;

use super::Folder;
use super::part::Part;
use crate::disk::private_folder;
use crate::tables::Fallible;
use crate::tables::rows::SessionRows;

/// A new part is full at this size in memory. A part is rewritten whenever one of its sessions changes.
const PART_BYTES: usize = 24 << 20;

/// An earlier run's last part is filled up if it is smaller than this, so that frequent runs leave few files.
const SMALL_PART_BYTES: usize = PART_BYTES / 4;

/// Each holds a part in memory.
const MOST_WRITERS: usize = 4;

/// The new rows of sessions; none for one that is removed.
type Edits = BTreeMap<SessionId, Option<SessionRows>>;

pub(super) struct Staging<'scope, 'a> {
    folder: &'a Folder<'a>,
    scope: &'scope Scope<'scope, 'a>,
    /// The threads that write parts, the oldest first, each with its part's number.
    writers: VecDeque<(u32, ScopedJoinHandle<'scope, Fallible<()>>)>,
    most_writers: usize,
    edits: BTreeMap<u32, Edits>,
    edited_bytes: usize,
    /// The part that takes new sessions, and its size.
    open: (u32, usize),
    staged: BTreeSet<u32>,
}

impl<'scope, 'a> Staging<'scope, 'a> {
    pub(super) fn new(folder: &'a Folder<'a>, scope: &'scope Scope<'scope, 'a>, jobs: usize) -> Self {
        let last = folder.places.values().map(|place| place.part).max().unwrap_or(1);
        let bytes = folder.places.values().filter(|place| place.part == last).map(|place| place.bytes).sum();
        Self {
            folder,
            scope,
            writers: VecDeque::new(),
            most_writers: if jobs == 1 { 0 } else { jobs.min(MOST_WRITERS) },
            edits: BTreeMap::new(),
            edited_bytes: 0,
            open: if bytes < SMALL_PART_BYTES { (last, bytes) } else { (last + 1, 0) },
            staged: BTreeSet::new(),
        }
    }

    pub(super) fn apply(&mut self, change: Change<SessionRows>) -> Fallible<()> {
        let (Change::Put(sessum_core::Record { id, .. }, _) | Change::Remove(id)) = change;
        let known = self.folder.places.get(&id).map(|place| place.part);
        let part = known.unwrap_or(self.open.0);
        let rows = match change {
            Change::Put(record, rows) => {
                self.folder.ledger.put(&record, Some(part), rows.bytes()).map(|()| Some(rows))?
            }
            Change::Remove(_) => self.folder.ledger.remove(id).map(|()| None)?,
        };
        let bytes = rows.as_ref().map_or(0, SessionRows::bytes);
        self.edits.entry(part).or_default().insert(id, rows);
        self.edited_bytes += bytes;
        self.open.1 += if known.is_none() { bytes } else { 0 };
        if self.open.1 >= PART_BYTES {
            self.open = (self.open.0 + 1, 0);
            return self.flush();
        }
        if self.edited_bytes >= PART_BYTES { self.flush() } else { Ok(()) }
    }

    /// Returns whether anything was staged.
    pub(super) fn finish(mut self) -> Fallible<bool> {
        self.flush()?;
        self.wait_while(|writers| !writers.is_empty())?;
        Ok(!self.staged.is_empty())
    }

    fn flush(&mut self) -> Fallible<()> {
        self.edited_bytes = 0;
        let (parts, most_writers) = (&self.folder.parts, self.most_writers);
        for (number, edits) in std::mem::take(&mut self.edits) {
            private_folder(&parts.layout.own("staged"))?;
            let is_staged = !self.staged.insert(number);
            let write = move || {
                let mut part: Part = parts.read(number, is_staged)?;
                part.retain(|id, _| !edits.contains_key(id));
                part.extend(edits.into_iter().filter_map(|(id, rows)| Some((id, rows?))));
                parts.stage(number, &part)
            };
            if most_writers == 0 {
                write()?;
                continue;
            }
            self.wait_while(|writers| {
                writers.len() == most_writers || writers.iter().any(|(it, _)| *it == number)
            })?;
            self.writers.push_back((number, std::thread::Builder::new().spawn_scoped(self.scope, write)?));
        }
        Ok(())
    }

    fn wait_while(
        &mut self,
        must_wait: impl Fn(&VecDeque<(u32, ScopedJoinHandle<'scope, Fallible<()>>)>) -> bool,
    ) -> Fallible<()> {
        while let Some((_, writer)) = must_wait(&self.writers).then(|| self.writers.pop_front()).flatten() {
            writer.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
        }
        Ok(())
    }
}
