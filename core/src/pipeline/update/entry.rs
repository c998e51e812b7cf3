//! What an archive remembers of each session. It is stored as JSON, so members can only be added.

use std::cmp::Ordering;
use std::collections::BTreeMap;
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::Key;
use crate::discovery::Candidate;
use crate::files::Files;
use crate::model::{ContentLevel, Finding, KeyDigest, Lineage, Parent, SessionId, Severity, Timestamp};
use crate::pipeline::plan::Unit;

#[derive(Serialize, Deserialize)]
pub(super) struct Entry {
    pub(super) id: SessionId,
    pub(super) harness: String,
    pub(super) harness_session_id: String,
    pub(super) age: Option<Timestamp>,
    /// As its files name it, before settling.
    pub(super) parent: Option<Parent>,
    /// The rows are current for as long as these four stay the same: the release and the options, ...
    pub(super) recipe: KeyDigest,
    /// ... the state of the files, unless they must be read again in any case, ...
    pub(super) revision: Option<KeyDigest>,
    /// ... its age, links and parent, ...
    pub(super) place: KeyDigest,
    /// ... and the owners of the records that it inherits.
    pub(super) debts: KeyDigest,
    pub(super) footprint: Footprint,
}

/// The files that the rows were made from, to tell growth from loss.
#[derive(Serialize, Deserialize)]
pub(super) struct Footprint {
    /// Paths are hashed, since they may have been redacted in the rows.
    pub(super) sizes: BTreeMap<KeyDigest, u64>,
    /// Its share of them, where a file holds many sessions.
    bytes: u64,
    /// How many warnings and errors they gave.
    pub(super) damage: u64,
    pub(super) links: Vec<KeyDigest>,
    /// Whether the rows hold more than the files did when they were last read.
    has_lost: bool,
    /// How much content they were made without, if they are an export.
    #[serde(default)]
    pub(super) withheld: Option<ContentLevel>,
}

impl Entry {
    /// Stands for a session whose files are gone. It has no adapter, and so reads as nothing.
    pub(super) fn candidate(&self) -> Candidate {
        let lineage = Lineage { age: self.age, ..Lineage::default() };
        Candidate::exported(self.id, self.harness.clone(), self.harness_session_id.clone(), Some(lineage), "")
            .with_bytes(self.footprint.bytes)
    }
}

impl Footprint {
    pub(super) fn of(unit: &Unit, findings: &[Finding], files: &Files) -> Self {
        let paths = unit.copies.iter().flat_map(Candidate::files);
        Self {
            sizes: paths.filter_map(|path| Some((digest(path), files.size(path)?))).collect(),
            bytes: unit.bytes(),
            damage: findings.iter().filter(|it| it.severity != Severity::Info).map(|it| it.count).sum(),
            links: unit.links.clone(),
            has_lost: false,
            withheld: None,
        }
    }

    /// Unless they have plainly grown, or are as they were, the files may hold less than the rows.
    pub(super) fn may_lack(&self, earlier: &Self, has_changed: bool) -> bool {
        earlier.has_lost
            || self.withheld > earlier.withheld
            || (has_changed && self.bytes <= earlier.bytes)
            || self.damage > earlier.damage
            || earlier.sizes.iter().any(|(file, size)| self.sizes.get(file) < Some(size))
    }

    /// Whether some of the `earlier` files are gone or damaged, and nothing has been added.
    pub(super) fn is_rest_of(&self, earlier: &Self) -> bool {
        let all_are = |test: fn(Ordering) -> bool| {
            self.sizes
                .iter()
                .all(|(file, size)| earlier.sizes.get(file).is_some_and(|was| test(size.cmp(was))))
        };
        (self.sizes.len() < earlier.sizes.len() && all_are(Ordering::is_eq))
            || (self.damage > earlier.damage && all_are(Ordering::is_le))
    }

    /// Whether they hold no other session, as a database or an export does.
    pub(super) fn has_own_files(&self) -> bool {
        self.bytes == self.sizes.values().sum::<u64>()
    }

    /// Whether the files of `copy` are some of these, as they were.
    pub(super) fn has_left(&self, copy: &Candidate, files: &Files) -> bool {
        let same = self.growth(copy, files).into_iter().filter(|it| it.is_eq()).count();
        same == copy.files().len() && same < self.sizes.len()
    }

    /// Whether these are now all among the files of `copy`, of `unit`: beside
    /// others, or mended.
    pub(super) fn is_part_of(&self, copy: &Candidate, unit: &Unit, files: &Files) -> bool {
        let growth = self.growth(copy, files);
        growth.iter().filter(|it| it.is_ge()).count() == self.sizes.len()
            && (copy.files().len() > self.sizes.len() || (self.damage > 0 && self.is_tied_to(unit)))
    }

    /// For each file of `copy` that is one of these, how its size has changed.
    fn growth(&self, copy: &Candidate, files: &Files) -> Vec<Ordering> {
        copy.files()
            .iter()
            .filter_map(|path| Some(self.sizes.get(&digest(path))?.cmp(&files.size(path)?).reverse()))
            .collect()
    }

    /// A single file may have been overwritten with another conversation, but not several that link the two.
    fn is_tied_to(&self, unit: &Unit) -> bool {
        self.sizes.len() > 1 && unit.links.iter().any(|link| self.links.contains(link))
    }

    /// For rows that hold what the `earlier` files did too.
    pub(super) fn include(&mut self, earlier: &Self, has_lost: bool) {
        self.has_lost = has_lost || earlier.has_lost;
        self.withheld = self.withheld.min(earlier.withheld);
        for (&file, &size) in &earlier.sizes {
            self.sizes.entry(file).and_modify(|known| *known = size.max(*known)).or_insert(size);
        }
        let lost: Vec<_> = earlier.links.iter().filter(|link| !self.links.contains(link)).copied().collect();
        self.links.extend(lost);
        (self.bytes, self.damage) = (self.bytes.max(earlier.bytes), earlier.damage);
    }
}

pub(super) fn digest(path: &Path) -> KeyDigest {
    Key::new(&*path.to_string_lossy()).digest()
}
