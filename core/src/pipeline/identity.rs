//! Saying whose sessions they are.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};

use crate::Key;
use crate::files::{Files, backup_stem};
use crate::model::Session;

/// Whose sessions a run reads. What is not given stays as the session has it.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Identity {
    /// The `org_id` of every session.
    pub org_id: Option<String>,
    /// The `auth_subject` of every session that is not in one of the `homes`.
    pub auth_subject: Option<String>,
    /// A folder with a folder or a backup for each person, whose name is the `auth_subject` of the sessions in it.
    pub homes: Option<PathBuf>,
}

/// An [`Identity`] whose homes have been listed.
pub(super) struct Owners {
    identity: Identity,
    /// Each home without links, as the paths of sessions are, and its name.
    homes: BTreeMap<PathBuf, String>,
}

impl Owners {
    pub(super) fn new(identity: Identity, files: &Files) -> io::Result<Self> {
        let mut homes = BTreeMap::new();
        if let Some(folder) = &identity.homes {
            let folder = files.resolve(folder)?;
            for entry in files.list(&folder)? {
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
        Ok(Self { identity, homes })
    }

    /// Names what decides the labels of a session at a given path.
    pub(super) fn key(&self) -> Key {
        let Identity { org_id, auth_subject, homes } = &self.identity;
        Key::new(format!("{org_id:?} {auth_subject:?} {homes:?}"))
    }

    /// `paths` gives the paths by which the session was reached.
    pub(super) fn label<'a>(&self, session: &mut Session, paths: impl FnOnce() -> Vec<&'a Path>) {
        let paths = if self.homes.is_empty() { Vec::new() } else { paths() };
        let home = paths.into_iter().flat_map(Path::ancestors).find_map(|folder| self.homes.get(folder));
        let subject = home.or(self.identity.auth_subject.as_ref());
        session.auth_subject = subject.cloned().or(session.auth_subject.take());
        session.org_id = self.identity.org_id.clone().or(session.org_id.take());
    }
}
