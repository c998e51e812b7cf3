//! Having an archive forget sessions, or a person's share of them.

use std::collections::BTreeSet;
use std::path::Path;

use sessum_core::Key;
use sessum_core::model::{KeyDigest, Session, SessionId, Span};
use sessum_core::stages::{Forgotten, Tombstone};

use crate::update::{Contents, Task};
use crate::{Fallible, Request, Settings, folder, sqlite};

/// One thing for an archive to forget.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Erasure {
    session: SessionId,
    person: Option<String>,
}

impl Erasure {
    /// A whole session.
    pub fn session(session: SessionId) -> Self {
        Self { session, person: None }
    }

    /// What `person` has of a session. What is only in other people's copies of it stays.
    pub fn share(session: SessionId, person: impl Into<String>) -> Self {
        Self { session, person: Some(person.into()) }
    }
}

/// Takes `erasures` out of the database or the folder of tables at `path`, down to the last byte, and leaves
/// tombstones that keep them from coming back. With none, it only ends what an interrupted run had begun.
///
/// # Errors
/// If it is no archive, or cannot be written.
pub fn forget(path: &Path, erasures: &[Erasure], request: Request) -> Fallible<()> {
    if path.is_dir() {
        folder::run(path, folder::codec_of(path)?, Task::Forget(erasures), request)?;
    } else {
        sqlite::run(path, Task::Forget(erasures), request)?;
    }
    Ok(())
}

/// Adds the tombstones of `erasures`, and takes the names of their people out of `settings`.
pub(crate) fn remember(
    erasures: &[Erasure],
    contents: &Contents<'_>,
    forgotten: &mut Forgotten,
    settings: &mut Settings,
) -> Fallible<()> {
    let copied = copied_keys(erasures, contents)?;
    for Erasure { session: id, person } in erasures {
        let Some(entry) = contents.entries.get(id) else { continue };
        let mut tombstone = Tombstone { is_whole: person.is_none(), ..Tombstone::default() };
        tombstone.people.extend(person.as_ref().map(|name| Key::new(name).digest()));
        tombstone.links.extend(&entry.files.links);
        if entry.files.has_own_files() {
            tombstone.files.extend(entry.files.sizes.keys());
            tombstone.names.extend(entry.names());
        }
        if !copied.is_empty() {
            let owned = owned_keys(&contents.session(*id)?, person.as_ref());
            tombstone.keys.extend(owned.into_iter().filter(|key| copied.contains(key)));
        }
        forgotten.add(*id, tombstone);
        for name in settings.owners.subjects.values_mut().filter(|name| *name == person) {
            *name = None;
        }
    }
    Ok(())
}

/// The keys that the other sessions of the archive have, or name as their originals.
fn copied_keys(erasures: &[Erasure], contents: &Contents<'_>) -> Fallible<BTreeSet<KeyDigest>> {
    let erased: BTreeSet<_> = erasures.iter().map(|erasure| erasure.session).collect();
    let mut keys = BTreeSet::new();
    for entry in contents.entries.values().filter(|it| !erased.contains(&it.id) && !it.files.links.is_empty())
    {
        let stubs = contents.stubs(entry)?;
        keys.extend(stubs.wanted());
        if stubs.has_settled_copies() {
            keys.extend(
                contents.session(entry.id)?.spans.iter().flat_map(|it| [it.key, it.copy_of]).flatten(),
            );
        }
    }
    Ok(keys)
}

fn owned_keys(session: &Session, person: Option<&String>) -> Vec<KeyDigest> {
    let is_erased = |span: &&Span| {
        person.is_none() || span.auth_subject.as_ref().or(session.auth_subject.as_ref()) == person
    };
    let own =
        session.spans.iter().filter(|span| !span.inherited).filter(is_erased).filter_map(|span| span.key);
    own.chain(session.lineage.iter().flat_map(|lineage| lineage.holds.iter().copied())).collect()
}
