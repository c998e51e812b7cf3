//! Codex CLI: an append-only file of JSON Lines, called a rollout, for each thread.

mod calls;
mod copies;
mod events;
mod items;
mod line;
mod message;
mod outcome;
mod prompts;
mod read;
mod reviews;
mod rollout;
mod seams;
mod spawns;
mod thread;
mod titles;
mod tokens;
mod toolbox;
mod tools;
mod wording;

use std::path::PathBuf;

use sessum_core::discovery::{Candidate, Environment, FileHead, Folder, Seams};
use sessum_core::files::Files;
use sessum_core::{Adapter, AdapterRegistration, Key, SessionBuilder};

use self::rollout::Rollout;
use crate::shared::threads::{self, Thread};

/// The folders of Codex's home that hold rollouts.
const HISTORY_FOLDERS: [&str; 2] = ["sessions", "archived_sessions"];

/// Those that may hold keys, exported variables or other people's code.
const PRIVATE_FOLDERS: &[&str] = &[
    "shell_snapshots",
    "secrets",
    ".sandbox",
    ".sandbox-secrets",
    "log",
    "cache",
    "plugins",
    "skills",
    ".tmp",
];

struct Codex;

inventory::submit!(AdapterRegistration::new(&Codex));

impl Adapter for Codex {
    fn harness(&self) -> &str {
        "codex"
    }

    fn description(&self) -> &str {
        "Codex CLI's rollouts, of every version"
    }

    fn default_locations(&self, environment: &Environment) -> Vec<PathBuf> {
        let home = environment.path("CODEX_HOME").or_else(|| Some(environment.home()?.join(".codex")));
        home.iter().flat_map(|home| HISTORY_FOLDERS.map(|folder| home.join(folder))).collect()
    }

    fn scan_folder(&self, folder: &mut Folder<'_>) {
        if is_home(folder) {
            folder.claim(|entry| !entry.is_folder() || PRIVATE_FOLDERS.contains(&entry.name()));
        }
        for entry in folder.entries().iter().filter(|it| !it.is_folder() && rollout::is_named(it.name())) {
            if let Some(rollout) = Rollout::scan(folder.files(), entry.path(), entry.name()) {
                folder.found(rollout.into_candidate());
            }
        }
    }

    fn scan_file(&self, head: &FileHead<'_>) -> Option<Candidate> {
        let signs = ["\"session_meta\"", "\"base_instructions\"", "\"instructions\""];
        if rollout::is_named(head.name()) || !signs.iter().any(|sign| head.contains(sign)) {
            return None;
        }
        Rollout::scan_renamed(head).map(Rollout::into_candidate)
    }

    fn seams(&self) -> Option<Box<dyn Seams>> {
        Some(Box::new(seams::Headers::default()))
    }

    fn assemble(&self, candidates: Vec<Candidate>) -> Vec<Candidate> {
        let mut sessions = threads::sessions(&candidates);
        drop(candidates);
        reviews::share(&mut sessions);
        sessions.into_iter().flat_map(copies::candidates).collect()
    }

    fn revision(&self, candidate: &Candidate, files: &Files) -> Key {
        let main = candidate.data::<Vec<Thread<Rollout>>>().and_then(|threads| threads.first()?.first());
        let revision = files
            .revision(candidate.files())
            .with(main.map(|main| titles::revision(main, files)).unwrap_or_default());
        let reviews = main.and_then(|main| main.reviews.as_ref()?.revision(main));
        reviews.map_or(revision, |reviews| revision.with(reviews))
    }

    fn read(&self, candidate: &Candidate, session: &mut SessionBuilder<'_>) {
        if let Some(threads) = candidate.data::<Vec<Thread<Rollout>>>() {
            read::read(threads, session);
        }
    }
}

fn is_home(folder: &Folder<'_>) -> bool {
    let has = |name| folder.file(name).is_some();
    HISTORY_FOLDERS.iter().any(|name| folder.folder(name).is_some())
        && (folder.name() == ".codex"
            || has("session_index.jsonl")
            || (has("config.toml") && folder.folder("shell_snapshots").is_some())
            || folder.environment().path("CODEX_HOME").is_some_and(|home| home == folder.path()))
}

#[cfg(test)]
mod tests {
    use sessum_core::discovery::System;

    use super::*;

    #[test]
    fn the_home_is_alike_on_every_system_unless_the_variable_moves_it() {
        let below = |home: &str| HISTORY_FOLDERS.map(|folder| PathBuf::from(home).join(folder));
        for (system, name) in
            [(System::Linux, "HOME"), (System::MacOs, "HOME"), (System::Windows, "UserProfile")]
        {
            let usual = Environment::new(system, [(name, "/u/ann"), ("CODEX_HOME", " ")]);
            assert_eq!(Codex.default_locations(&usual), below("/u/ann/.codex"));
            let moved = Environment::new(system, [(name, "/u/ann"), ("CODEX_HOME", "/srv/codex")]);
            assert_eq!(Codex.default_locations(&moved), below("/srv/codex"));
        }
    }
}
