//! Saying whose sessions they are.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::files::{Files, backup_stem};
use crate::key::Key;
use crate::model::{KeyDigest, Session};

/// Whose sessions a run reads. What is not given stays as the session has it.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Identity {
    /// The `org_id` of every session.
    pub org_id: Option<String>,
    /// The `auth_subject` of every session that has none and is not in one of the `homes`.
    pub auth_subject: Option<String>,
    /// A folder with a folder or a backup for each person, whose name is the `auth_subject` of the sessions in it.
    pub homes: Option<PathBuf>,
}

/// The owners that earlier runs into a destination named. Paths are digests, since they may be redacted there.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct KnownOwners {
    /// Each [`Identity::homes`].
    pub homes: BTreeSet<KeyDigest>,
    /// The `auth_subject` that each path was read with; `None` for a person who has been forgotten.
    pub subjects: BTreeMap<KeyDigest, Option<String>>,
    /// The `org_id` that each path was read with.
    pub orgs: BTreeMap<KeyDigest, Option<String>>,
}

/// An [`Identity`] whose homes have been listed.
pub(super) struct Owners {
    /// Its folder of homes is without links.
    pub(super) identity: Identity,
    /// Each home without links, as the paths of sessions are, and its name.
    homes: BTreeMap<PathBuf, String>,
    pub(super) known: KnownOwners,
}

impl Owners {
    pub(super) fn new(mut identity: Identity, files: &Files) -> io::Result<Self> {
        let mut homes = BTreeMap::new();
        if let Some(folder) = &mut identity.homes {
            *folder = files.resolve(folder)?;
            for entry in files.list(folder)? {
                let Ok(home) = files.resolve(entry.path()) else { continue };
                if !entry.is_folder() {
                    if let Some(name) = backup_stem(entry.path()) {
                        homes.extend([(home, name.clone()), (entry.path().to_owned(), name)]);
                    }
                    continue;
                }
                // Of several names for one home, its own is preferred to a link's.
                if home == entry.path() || !homes.contains_key(&home) {
                    homes.insert(home, entry.name().to_owned());
                }
            }
        }
        Ok(Self { identity, homes, known: KnownOwners::default() })
    }

    fn goes_by_path(&self) -> bool {
        !self.homes.is_empty() || self.known != KnownOwners::default()
    }

    /// An adapter may put a session together from the files of several homes. Each span is then of the person whose
    /// file it was read in. `paths_to` gives the paths by which a file was reached.
    pub(super) fn label_spans<'a>(
        &self,
        session: &mut Session,
        files: &'a [PathBuf],
        paths_to: impl Fn(&'a PathBuf) -> Vec<&'a Path>,
    ) {
        if files.len() == 1 || !self.goes_by_path() {
            return;
        }
        let mut others = BTreeMap::new();
        for file in files {
            let mut alone = Session::default();
            self.label(&mut alone, || paths_to(file));
            if alone.auth_subject != session.auth_subject {
                others.insert(file.to_string_lossy(), alone.auth_subject);
            }
        }
        for span in &mut session.spans {
            if let Some(person) = span.source.as_ref().and_then(|source| others.get(&*source.file)) {
                span.auth_subject.clone_from(person);
            }
        }
    }

    /// Labels one copy of a session. `paths` gives the paths by which it was reached.
    pub(super) fn label<'a>(&self, session: &mut Session, paths: impl FnOnce() -> Vec<&'a Path>) {
        let paths = if self.goes_by_path() { paths() } else { Vec::new() };
        let folders = || paths.iter().flat_map(|path| path.ancestors());
        let Identity { org_id, auth_subject, .. } = &self.identity;
        let KnownOwners { homes, subjects, orgs } = &self.known;

        session.auth_subject = folders()
            .find_map(|folder| self.homes.get(folder).cloned())
            .or(session.auth_subject.take())
            .or_else(|| paths.iter().find_map(|path| person_in(homes, path)))
            .or(auth_subject.clone())
            .or_else(|| remembered(subjects, folders()));
        session.org_id = org_id.clone().or(session.org_id.take()).or_else(|| remembered(orgs, folders()));
    }
}

fn person_in(homes: &BTreeSet<KeyDigest>, file: &Path) -> Option<String> {
    let is_home =
        |folder: &&Path| folder.parent().is_some_and(|it| homes.contains(&Key::of_path(it).digest()));
    let home = file.ancestors().skip(1).find(is_home)?;
    backup_stem(home).or_else(|| Some(home.file_name()?.to_str()?.to_owned()))
}

/// The name that the nearest of `folders` was read with, or else the only one that was ever given.
fn remembered<'a>(
    names: &BTreeMap<KeyDigest, Option<String>>,
    mut folders: impl Iterator<Item = &'a Path>,
) -> Option<String> {
    let first = names.values().next()?;
    if names.values().all(|name| name == first) {
        return first.clone();
    }
    folders.find_map(|folder| names.get(&Key::of_path(folder).digest()))?.clone()
}
