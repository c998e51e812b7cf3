//! Codex CLI: an append-only file of JSON Lines, called a rollout, for each thread.

mod calls;
mod copies;
mod edits;
mod events;
mod ids;
mod items;
mod line;
mod outcome;
mod prompts;
mod rate_limits;
mod read;
mod reviews;
mod rollout;
mod seams;
mod shell;
mod spawns;
mod thread;
mod titles;
mod tokens;
mod tools;
mod usage;
mod wording;
mod write;

use sessum_core::builder::Conventions;
use sessum_core::discovery::{Candidate, FileHead, Folder, Seams, threads_of_sessions};
use sessum_core::files::Files;
use sessum_core::model::Category;
use sessum_core::{Adapter, AdapterRegistration, Fork, Harness, Key, SessionBuilder};

use self::rollout::{Rollout, Scan};

static CODEX: Harness = Harness::new("codex", "Codex CLI's rollouts, of every version")
    .roots(&["$CODEX_HOME", "~/.codex"])
    .root_contents(&[
        &["session_index.jsonl", "sessions"],
        &["session_index.jsonl", "archived_sessions"],
        &["shell_snapshots", "config.toml", "sessions"],
    ])
    .sessions(&["sessions/**", "archived_sessions/**"])
    .open_folders()
    .private(&[
        "shell_snapshots",
        "secrets",
        ".sandbox",
        ".sandbox-secrets",
        "log",
        "cache",
        "plugins",
        "skills",
        ".tmp",
    ])
    .names(&["rollout-*.jsonl", "rollout-*.json"])
    .signs(&["\"session_meta\"", "\"base_instructions\"", "\"instructions\""])
    .conventions(&CONVENTIONS)
    .resumes(&["codex", "resume", "{id}"])
    .handovers(&wording::PLAN_OPENINGS)
    .writer(&write::Rollouts);

static CONVENTIONS: Conventions = Conventions::new().only_listed_tools().tools(&[
    ("shell|exec_command|shell_command|exec|write_stdin|wait", Category::Shell),
    ("local_shell|container.exec|unified_exec", Category::Shell),
    ("apply_patch", Category::Edit),
    ("view_image|read_file", Category::Read),
    ("list_dir|grep_files", Category::Search),
    ("web_search", Category::Web),
    ("update_plan", Category::Plan),
    ("spawn_agent|wait_agent|resume_agent|close_agent|list_agents", Category::Agent),
    ("send_input|send_message|followup_task", Category::Agent),
    ("*__*|list_mcp_resources|list_mcp_resource_templates|read_mcp_resource", Category::Mcp),
]);

static TRAE_CLI: Fork = Fork::of(
    "codex",
    Harness::new("trae-cli", "TRAE CLI's rollouts, in Codex's format").roots(&["~/.trae/cli"]),
);

/// The rollouts of one thread, the oldest first. Never empty.
type Thread<'c> = Vec<Rollout<'c>>;

struct Codex;

inventory::submit!(AdapterRegistration::new(&Codex));
inventory::submit!(AdapterRegistration::new(&TRAE_CLI));

impl Adapter for Codex {
    fn declaration(&self) -> Option<&Harness> {
        Some(&CODEX)
    }

    fn scan_folder(&self, folder: &mut Folder<'_>) {
        for entry in folder.entries().iter().filter(|it| !it.is_folder() && rollout::is_named(it.name())) {
            if let Some(candidate) = Scan::named(folder.files(), entry.path(), entry.name()) {
                folder.found(candidate);
            }
        }
    }

    fn scan_file(&self, head: &FileHead<'_>) -> Option<Candidate> {
        if rollout::is_named(head.name()) { None } else { Scan::renamed(head) }
    }

    fn seams(&self) -> Option<Box<dyn Seams>> {
        Some(Box::new(seams::Headers::default()))
    }

    fn assemble(&self, candidates: Vec<Candidate>) -> Vec<Candidate> {
        let sessions = threads_of_sessions(candidates);
        reviews::share(sessions.iter().flatten().flatten().filter_map(Rollout::of));
        sessions.into_iter().flat_map(copies::candidates).collect()
    }

    fn revision(&self, candidate: &Candidate, files: &Files) -> Key {
        let revision = files.revision(candidate.files());
        let Some(main) = copies::threads(candidate).first().map(|thread| thread[0]) else { return revision };
        let revision = revision.with(titles::revision(main, files));
        let reviews = main.reviews().and_then(|reviews| reviews.revision(main));
        reviews.map_or(revision, |reviews| revision.with(reviews))
    }

    fn read(&self, candidate: &Candidate, session: &mut SessionBuilder<'_>) {
        let threads = copies::threads(candidate);
        if !threads.is_empty() {
            read::read(&threads, session);
        }
    }

    /// Up to 20,000 tokens, which it reckons at four bytes each.
    fn prompt_bytes_after_compaction(&self) -> usize {
        80_000
    }
}

#[cfg(test)]
mod tests {
    use std::path::PathBuf;

    use sessum_core::discovery::{Environment, System};

    use super::*;

    #[test]
    fn the_home_is_alike_on_every_system_and_the_variable_adds_one() {
        let below =
            |home: &str| ["sessions", "archived_sessions"].map(|folder| PathBuf::from(home).join(folder));
        for (system, name) in
            [(System::Linux, "HOME"), (System::MacOs, "HOME"), (System::Windows, "UserProfile")]
        {
            let moved = Environment::new(system, [(name, "/u/ann"), ("CODEX_HOME", "/srv/codex")]);
            assert_eq!(
                Codex.default_locations(&moved),
                [below("/srv/codex"), below("/u/ann/.codex")].concat()
            );
        }
    }
}
