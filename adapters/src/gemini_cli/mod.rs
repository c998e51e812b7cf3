//! Gemini CLI: a log of what the model should see next, which repeats, rewrites and removes messages.

mod chat;
mod content;
mod context;
mod file;
mod project;
mod read;
mod remarks;
mod seams;
mod thread;
mod tools;

use sessum_core::discovery::{Candidate, FileHead, Folder, Seams, threads_of_sessions};
use sessum_core::files::Files;
use sessum_core::{Adapter, AdapterRegistration, Harness, Key, SessionBuilder};

use self::chat::Chat;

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
    .names(&["chats", "session-*.json", "session-*.jsonl"])
    .signs(&["\"projectHash\""]);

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
        for entry in
            folder.entries().iter().filter(|it| !it.is_folder() && chat::is_in_place(it.path(), it.name()))
        {
            if let Some(chat) = Chat::scan(folder.files(), entry.path(), entry.name()) {
                folder.found(chat.into_candidate());
            }
        }
    }

    fn scan_file(&self, head: &FileHead<'_>) -> Option<Candidate> {
        if !(head.contains("\"projectHash\"") && head.contains("\"sessionId\""))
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
        let chats = candidate.data::<Vec<Thread>>().and_then(|threads| threads.first());
        files
            .revision(candidate.files())
            .with(files.revision(project::files_of(chats.map_or(&[], Vec::as_slice), files)))
    }

    fn read(&self, candidate: &Candidate, session: &mut SessionBuilder<'_>) {
        if let Some(threads) = candidate.data::<Vec<Thread>>() {
            read::read(threads, session);
        }
    }
}

/// Messages have lasting ids, so all the files of a session are read together, copies included.
fn candidate(mut threads: Vec<Thread>) -> Option<Candidate> {
    for chats in &mut threads {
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
