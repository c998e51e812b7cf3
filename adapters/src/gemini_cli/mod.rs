//! Gemini CLI: a log of what the model should see next, which repeats, rewrites and removes messages.

mod chat;
mod context;
mod delegations;
mod project;
mod record;
mod remarks;
mod seams;
mod thread;
mod tools;
mod wording;
mod write;

use sessum_core::builder::Conventions;
use sessum_core::discovery::{Candidate, FileHead, Folder, Seams, threads_of_sessions};
use sessum_core::files::Files;
use sessum_core::model::{Category, Relation};
use sessum_core::{Adapter, AdapterRegistration, Harness, Key, SessionBuilder};

use self::chat::Chat;
use self::thread::ThreadReader;

static GEMINI_CLI: Harness = Harness::new("gemini-cli", "Gemini CLI's chats, as documents and as JSON Lines")
    .roots(&[
        "$GEMINI_CLI_HOME/.gemini",
        "macos:$GEMINI_CLI_HOME/.cache/.gemini",
        "~/.gemini",
        "macos:~/.cache/.gemini",
    ])
    .sessions(&["tmp/**"])
    .open_folders()
    .private(&["extensions", "history", "antigravity-browser-profile"])
    .names(&["chats/", "session-*.json", "session-*.jsonl"])
    .signs(&["\"projectHash\""])
    .conventions(&CONVENTIONS)
    .resumes(&["gemini", "--resume", "{id}"])
    .writer(&write::Chats);

static CONVENTIONS: Conventions = Conventions::new()
    .tools(&[
        ("run_shell_command", Category::Shell),
        ("read_file|read_many_files", Category::Read),
        ("write_file|replace", Category::Edit),
        ("list_directory|glob|grep_search|search_file_content", Category::Search),
        ("web_fetch|google_web_search", Category::Web),
        ("write_todos|enter_plan_mode|exit_plan_mode|tracker_*", Category::Plan),
        ("invoke_agent|delegate_to_agent|generalist|codebase_investigator|cli_help", Category::Agent),
        ("mcp_*|*__*", Category::Mcp),
    ])
    .only_listed_tools()
    .refusals(&[
        "*User denied execution",
        "*User did not allow",
        "*denied by policy",
        "*Tool execution blocked",
    ]);

/// The files of one thread, the oldest first. Never empty.
type Thread = Vec<Chat>;

struct GeminiCli;

inventory::submit!(AdapterRegistration::new(&GeminiCli));

impl Adapter for GeminiCli {
    fn declaration(&self) -> Option<&Harness> {
        Some(&GEMINI_CLI)
    }

    fn scan_folder(&self, folder: &mut Folder<'_>) {
        if folder.folder("chats").is_some() && project::is_project_folder(folder) {
            // The rest is tool output, saved copies of chats and what was typed.
            folder.claim(|entry| !entry.name().starts_with("chats"));
        }
        for entry in folder.entries().iter().filter(|entry| !entry.is_folder()) {
            if chat::is_in_place(entry.path(), entry.name())
                && let Some(chat) = Chat::scan(folder.files(), entry.path(), entry.name())
            {
                folder.found(chat.into_candidate());
            }
        }
    }

    fn scan_file(&self, head: &FileHead<'_>) -> Option<Candidate> {
        if !head.contains("\"projectHash\"")
            || !head.contains("\"sessionId\"")
            || chat::is_leftover(head.name())
        {
            return None;
        }
        Chat::scan(head.files(), head.path(), head.name()).map(Chat::into_candidate)
    }

    fn seams(&self) -> Option<Box<dyn Seams>> {
        Some(Box::new(seams::Headers::default()))
    }

    fn assemble(&self, mut candidates: Vec<Candidate>) -> Vec<Candidate> {
        chat::restore_headers(&mut candidates);
        threads_of_sessions(candidates).into_iter().filter_map(candidate).collect()
    }

    fn revision(&self, candidate: &Candidate, files: &Files) -> Key {
        let chats = candidate.data::<Vec<Thread>>().map_or(&[][..], |threads| &threads[0]);
        files.revision(candidate.files()).with(files.revision(project::files_of(chats, files)))
    }

    fn read(&self, candidate: &Candidate, session: &mut SessionBuilder<'_>) {
        let Some([main, subagents @ ..]) = candidate.data::<Vec<Thread>>().map(Vec::as_slice) else { return };
        session.set_source(&main[0].path, 0);
        let mut calls = ThreadReader::read(main, session).tools.delegations;
        let mut runs = Vec::new();
        for chats in subagents {
            session.set_source(&chats[0].path, 0);
            let run = session.subagent(&chats[0].run_id()).age(chats[0].started).handle();
            session.enter(Some(run));
            let reader = ThreadReader::read(chats, session);
            calls.extend(reader.tools.delegations);
            runs.push((&chats[0], reader.first_prompt));
        }
        for (chat, prompt) in runs {
            delegations::link(chat, prompt.as_deref(), &mut calls, session);
        }
        session.header().started_at = main.iter().filter_map(|chat| chat.started).min();
        if let Some(parent) = main.iter().find_map(|chat| chat.parent_id.as_ref()) {
            session.set_parent(Relation::Subagent, self.harness(), parent);
        }
        project::read_directory(main, session);
    }
}

/// Messages have lasting ids, so all the files of a session are read together, copies included.
fn candidate(session: Vec<Vec<Candidate>>) -> Option<Candidate> {
    let chats_of = |files: &Vec<Candidate>| files.iter().filter_map(Candidate::data).cloned().collect();
    let mut threads: Vec<Thread> = session.iter().map(chats_of).collect();
    for chats in &mut threads {
        chats.shrink_to_fit();
        chats.sort_by_key(|chat| (!chat.is_document, chat.started.is_none(), chat.started, chat.size));
    }
    let main = threads.first()?.first()?;
    let chats = || threads.iter().flatten();
    let candidate = Candidate::new(&main.id, main.thread(), &main.path)
        .with_files(chats().skip(1).map(|chat| &chat.path))
        .with_links(chats().flat_map(|chat| chat.links.iter().copied()))
        .with_age(main.started);
    Some(candidate.with_data(threads))
}

#[cfg(test)]
mod tests {
    use std::path::PathBuf;

    use sessum_core::discovery::{Environment, System};

    use super::*;

    #[test]
    fn the_variable_adds_a_home_and_macos_has_a_sandbox() {
        let locations = |system, variables: &[(&str, &str)]| {
            GeminiCli.default_locations(&Environment::new(system, variables.iter().copied()))
        };
        let paths = |paths: &[&str]| paths.iter().map(PathBuf::from).collect::<Vec<_>>();
        assert_eq!(locations(System::Windows, &[("UserProfile", "/u/ann")]), paths(&["/u/ann/.gemini/tmp"]));
        assert_eq!(
            locations(System::MacOs, &[("HOME", "/u/ann")]),
            paths(&["/u/ann/.gemini/tmp", "/u/ann/.cache/.gemini/tmp"])
        );
        assert_eq!(
            locations(System::Linux, &[("HOME", "/u/ann"), ("GEMINI_CLI_HOME", "/srv")]),
            paths(&["/srv/.gemini/tmp", "/u/ann/.gemini/tmp"])
        );
    }
}
