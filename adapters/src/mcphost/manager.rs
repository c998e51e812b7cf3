//! A session that threads share, and that is saved after each change.

use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, PoisonError};

use sessum_core::request;

use super::{Error, Metadata, Session};

/// Holds a [`Session`] for any number of threads, and saves it after each change if it has a path.
///
/// A change and its save are one step, so the file never goes back to an older state. If the save fails,
/// the change stays in memory and is in the next save that succeeds. Other processes are not kept out.
///
/// ```
/// use sessum_adapters::mcphost::{Manager, Session};
/// use sessum_core::model::Block;
/// use sessum_core::request::Message;
///
/// let folder = tempfile::tempdir()?;
/// let path = folder.path().join("chat.json");
///
/// let manager = &Manager::new(Some(path.clone()));
/// std::thread::scope(|threads| {
///     for words in ["Port.", "Starboard."] {
///         threads.spawn(move || manager.add_message(&Message::user(vec![Block::text(words)])));
///     }
/// });
/// assert_eq!(Session::load(&path)?.messages.len(), 2);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
pub struct Manager {
    session: Mutex<Session>,
    path: Option<PathBuf>,
}

impl Manager {
    /// Holds a new session. Nothing is written until it changes.
    pub fn new(path: Option<PathBuf>) -> Self {
        Self::with_session(Session::new(), path)
    }

    /// Holds `session`, such as one that was loaded.
    pub fn with_session(session: Session, path: Option<PathBuf>) -> Self {
        Self { session: Mutex::new(session), path }
    }

    /// Appends a message, with a new id and the present time.
    ///
    /// # Errors
    /// If the session cannot be saved.
    pub fn add_message(&self, message: &request::Message) -> Result<(), Error> {
        self.add_messages(std::slice::from_ref(message))
    }

    /// Appends messages, with none of another thread's between them, and saves once.
    ///
    /// # Errors
    /// If the session cannot be saved.
    pub fn add_messages(&self, messages: &[request::Message]) -> Result<(), Error> {
        self.change(|session| append(session, messages))
    }

    /// Drops every message, and appends these.
    ///
    /// # Errors
    /// If the session cannot be saved.
    pub fn replace_all_messages(&self, messages: &[request::Message]) -> Result<(), Error> {
        self.change(|session| {
            session.messages.clear();
            append(session, messages);
        })
    }

    /// Replaces all the metadata.
    ///
    /// # Errors
    /// If the session cannot be saved.
    pub fn set_metadata(&self, metadata: Metadata) -> Result<(), Error> {
        self.change(|session| session.set_metadata(metadata))
    }

    /// Saves now.
    ///
    /// # Errors
    /// If there is no path, or the session cannot be saved.
    pub fn save(&self) -> Result<(), Error> {
        self.lock().save(self.path.as_ref().ok_or(Error::NoPath)?)
    }

    /// The messages, in their neutral form.
    pub fn messages(&self) -> Vec<request::Message> {
        self.lock().messages.iter().map(Into::into).collect()
    }

    /// A copy of the session, which later changes do not reach.
    pub fn session(&self) -> Session {
        self.lock().clone()
    }

    fn change(&self, change: impl FnOnce(&mut Session)) -> Result<(), Error> {
        let mut session = self.lock();
        change(&mut session);
        self.path.as_ref().map_or(Ok(()), |path| session.save(path))
    }

    /// No caller's code runs under the lock, and a session is valid after every step of a change.
    fn lock(&self) -> MutexGuard<'_, Session> {
        self.session.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn append(session: &mut Session, messages: &[request::Message]) {
    for message in messages {
        session.add_message(message.into());
    }
}
