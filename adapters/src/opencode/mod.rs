//! OpenCode: all sessions in one SQLite database, or before 1.2 in one tree of JSON files. Both stores hold
//! the same messages and parts, and an upgrade leaves the older one in place.

mod database;
mod family;
mod read;
mod record;
mod remarks;
mod reply;
mod storage;
mod tools;

use std::path::PathBuf;

use sessum_core::discovery::{Candidate, Collection, Environment, FileHead, Folder};
use sessum_core::files::Files;
use sessum_core::{Adapter, AdapterRegistration, Harness, Key, SessionBuilder};

use self::family::Family;

const HARNESS: &str = "opencode";

static OPENCODE: Harness =
    Harness::new(HARNESS, "OpenCode's database, and the JSON tree of releases before 1.2")
        .roots(&["<xdg-data>/opencode"])
        .session_folders(&["$OPENCODE_DB"])
        .sessions(&["*.db", "storage/**"])
        .names(&[
            "*opencode*.db",
            "*opencode*.db.*",
            "*opencode*.sqlite*",
            "auth.json",
            "storage",
            "message",
            "session_diff",
            "ses_*.json",
        ])
        .signs(&["SQLite format 3"]);

struct OpenCode;

inventory::submit!(AdapterRegistration::new(&OpenCode));

impl Adapter for OpenCode {
    fn declaration(&self) -> Option<&Harness> {
        Some(&OPENCODE)
    }

    /// A relative `OPENCODE_DB` is in the data folder.
    fn default_locations(&self, environment: &Environment) -> Vec<PathBuf> {
        let mut locations = OPENCODE.locations(environment);
        locations.retain(|location| location.has_root());
        locations
    }

    fn scan_folder(&self, folder: &mut Folder<'_>) {
        let named = named_database(folder.environment());
        let mut has_store =
            folder.folder("storage").is_some_and(|path| storage::is_storage(folder.files(), path));
        let mut found = storage::scan(folder);
        for entry in folder.entries().iter().filter(|entry| !entry.is_folder()) {
            let is_own = entry.name().contains("opencode") || folder.name() == "opencode";
            if (is_own && database::has_extension(entry.name())) || named.as_deref() == Some(entry.path()) {
                let (stored, findings) = database::scan(folder.files(), entry.path());
                has_store |= !stored.is_empty();
                found.extend(stored);
                findings.into_iter().for_each(|finding| folder.add_finding(finding));
                folder.claim(|other| other.path() == entry.path());
            }
        }
        family::gather(found).into_iter().for_each(|candidate| folder.found(candidate));

        // Tokens, logs, work trees and git stores lie beside the histories. A store that was copied out can
        // lie beside anything.
        let is_data_folder = folder.name() == "opencode"
            || folder.file("auth.json").is_some() && folder.folder("log").is_some();
        if has_store || (folder.name() == "opencode" && folder.file("auth.json").is_some()) {
            folder.claim(|entry| match entry.name() {
                "mcp-auth.json" | "snapshot" | "tool-output" => true,
                name => is_data_folder && !name.starts_with("storage"),
            });
        }
    }

    /// A database under a name of its own. The walk offers one only if the user named it.
    fn scan_collection(&self, head: &FileHead<'_>) -> Option<Collection> {
        if !database::has_extension(head.name()) || !head.contains("SQLite format 3") {
            return None;
        }
        let (stored, findings) = database::scan(head.files(), head.path());
        let mut collection = (!stored.is_empty()).then(Collection::default)?;
        family::gather(stored).into_iter().for_each(|candidate| collection.found(candidate));
        findings.into_iter().for_each(|finding| collection.add_finding(finding));
        Some(collection)
    }

    fn assemble(&self, candidates: Vec<Candidate>) -> Vec<Candidate> {
        let families = candidates.iter().filter_map(Candidate::data::<Family>);
        family::gather(families.flat_map(Family::members).cloned().collect())
    }

    fn revision(&self, candidate: &Candidate, files: &Files) -> Key {
        let members = candidate.data::<Family>().into_iter().flat_map(Family::members);
        members.fold(Key::new(HARNESS), |key, stored| key.with(stored.revision(files)))
    }

    fn read(&self, candidate: &Candidate, session: &mut SessionBuilder<'_>) {
        if let Some(family) = candidate.data::<Family>() {
            family.read(session);
        }
    }
}

/// OpenCode follows the XDG convention on macOS and Windows too.
fn data_folder(environment: &Environment) -> Option<PathBuf> {
    Some(environment.xdg_data_dir()?.join("opencode"))
}

fn named_database(environment: &Environment) -> Option<PathBuf> {
    let named = environment.path("OPENCODE_DB")?;
    if named.has_root() { Some(named) } else { Some(data_folder(environment)?.join(named)) }
}

#[cfg(test)]
mod tests {
    use sessum_core::discovery::System;

    use super::*;

    #[test]
    fn the_data_folder_is_the_same_on_every_system() {
        let locations = |system, variables: &[(&str, &str)]| {
            OpenCode.default_locations(&Environment::new(system, variables.iter().copied()))
        };
        for (system, home) in
            [(System::Linux, "HOME"), (System::MacOs, "HOME"), (System::Windows, "UserProfile")]
        {
            let variables = [(home, "/h"), ("APPDATA", "/roaming"), ("OPENCODE_DB", "work.db")];
            assert_eq!(locations(system, &variables), [PathBuf::from("/h/.local/share/opencode")]);
        }
        let variables = [("XDG_DATA_HOME", "/xdg"), ("OPENCODE_DB", "/disk/work.db")];
        assert_eq!(
            locations(System::Linux, &variables),
            ["/disk/work.db", "/xdg/opencode"].map(PathBuf::from)
        );
    }
}
