//! A whole session file.

use std::fs;
use std::io::{self, Write};
use std::path::Path;

use sessum_core::files::Files;
use sessum_core::json::RawJson;
use sessum_core::model::{FindingCode, SessionId};

use super::object::{Object, native_serde};
use super::{Error, Message, Time, encode};

/// One conversation, as MCPHost stores it. Read and written again, it is the same JSON value, members
/// that have no field here included.
///
/// ```
/// use sessum_adapters::mcphost::{Message, Metadata, Session};
///
/// let folder = tempfile::tempdir()?;
/// let path = folder.path().join("chat.json");
///
/// let mut session = Session::new();
/// session.set_metadata(Metadata::new("ollama", "qwen2.5:7b"));
/// session.add_message(Message::new("user", "Which way is north?"));
/// session.save(&path)?;
///
/// let loaded = Session::load(&path)?;
/// assert_eq!(loaded, session);
/// assert!(loaded.messages[0].id.starts_with("msg_"));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Session {
    /// The format's version: `1.0`, or empty in a file that `--session` made.
    pub version: String,
    /// When the session was first made.
    pub created_at: Time,
    /// When it was last changed or saved.
    pub updated_at: Time,
    /// The program and the model.
    pub metadata: Metadata,
    /// The conversation, in order.
    pub messages: Vec<Message>,
    object: Object,
}

native_serde!(Session);

impl Default for Session {
    fn default() -> Self {
        Self::new()
    }
}

impl Session {
    /// A session of version 1.0 that was made now, with no messages and empty metadata.
    pub fn new() -> Self {
        let mut object = Object::blank(&["version", "created_at", "updated_at", "metadata"]);
        object.0.push("messages", RawJson::of(&[(); 0]));
        let (version, now) = ("1.0".to_owned(), Time::now());
        Self {
            version,
            created_at: now.clone(),
            updated_at: now,
            metadata: Metadata::default(),
            messages: Vec::new(),
            object,
        }
    }

    /// Reads a whole file. Nothing is salvaged here, since saving would make the loss permanent.
    ///
    /// # Errors
    /// If the file cannot be read, is not valid JSON, or has a member of the wrong type.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, Error> {
        let path = path.as_ref();
        let loaded = Files::on_disk().document::<RawJson>(path);
        let fault = loaded.findings().iter().find(|finding| finding.code != FindingCode::ZeroFill);
        let session = match (fault, &loaded.value) {
            (None, Some(value)) => Self::read(value),
            _ => Err(fault.map(|fault| fault.message.clone()).unwrap_or_default()),
        };
        session.map_err(|cause| Error::Load { path: path.to_owned(), cause })
    }

    /// Sets `updated_at`, and replaces the file in one step, so that no reader meets half of it. A new
    /// file is for its owner alone; one that is replaced keeps its permissions.
    ///
    /// # Errors
    /// If the file cannot be written. It is then as it was.
    pub fn save(&mut self, path: impl AsRef<Path>) -> Result<(), Error> {
        let path = path.as_ref();
        self.updated_at = Time::now();
        replace(path, self.to_json().as_bytes())
            .map_err(|source| Error::Save { path: path.to_owned(), source })
    }

    /// Appends `message`, with a new id if its own is empty and the present time if its own is unknown.
    pub fn add_message(&mut self, mut message: Message) {
        self.updated_at = Time::now();
        if message.id.is_empty() {
            message.id = format!("msg_{:016x}", fastrand::u64(..));
        }
        if message.timestamp == Time::default() {
            message.timestamp = self.updated_at.clone();
        }
        self.messages.push(message);
    }

    /// Replaces all the metadata.
    pub fn set_metadata(&mut self, metadata: Metadata) {
        (self.metadata, self.updated_at) = (metadata, Time::now());
    }

    /// The file's text, indented and escaped as MCPHost does it.
    pub fn to_json(&self) -> String {
        encode::as_go_indents(&RawJson::of(self).to_compact())
    }

    /// Tells sessum's reader that the messages are as a program put them, with none of the copies that
    /// MCPHost makes, so that a conversation which does repeat itself is read whole. MCPHost ignores the
    /// mark, and drops it when it saves.
    pub fn mark_exact(&mut self) {
        self.object.0.set("sessum_exact", RawJson::of(&true));
    }

    /// Tells sessum's reader that the file is a translation of the session `original`, so that the two are
    /// counted once. MCPHost drops this mark too, so a conversation that it carries on is a session of its own.
    pub fn mark_translation(&mut self, original: SessionId) {
        self.object.0.set("sessum_original", RawJson::of(&original));
    }

    fn read(value: &RawJson) -> Result<Self, String> {
        let object = Object::read(value)?;
        Ok(Self {
            version: object.get("version")?,
            created_at: object.get("created_at")?,
            updated_at: object.get("updated_at")?,
            metadata: object.get("metadata")?,
            messages: object.get_list("messages", Message::read)?,
            object,
        })
    }

    fn to_object(&self) -> Object {
        let mut object = self.object.clone();
        object.put("version", &self.version);
        object.put("created_at", &self.created_at);
        object.put("updated_at", &self.updated_at);
        object.put("metadata", &self.metadata);
        object.put_list("messages", &self.messages);
        object
    }
}

fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    // Through a link, it is the file that is replaced and not the link.
    let place = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
    let mut file = tempfile::Builder::new()
        .prefix(".mcphost-")
        .suffix(".tmp")
        .tempfile_in(place.parent().unwrap_or(&place))?;
    file.write_all(bytes)?;
    if let Ok(old) = fs::metadata(&place) {
        file.as_file().set_permissions(old.permissions())?;
    }
    file.as_file().sync_data()?;
    Ok(file.into_temp_path().persist(place)?)
}

/// Which program and model a session was started with.
#[derive(Clone, Debug, PartialEq)]
pub struct Metadata {
    /// The program's version. MCPHost itself always writes `dev`.
    pub mcphost_version: String,
    /// The provider, such as `anthropic`.
    pub provider: String,
    /// The model.
    pub model: String,
    object: Object,
}

native_serde!(Metadata);

impl Default for Metadata {
    fn default() -> Self {
        Self::new("", "")
    }
}

impl Metadata {
    /// Metadata with no `mcphost_version`.
    pub fn new(provider: impl Into<String>, model: impl Into<String>) -> Self {
        let object = Object::blank(&["mcphost_version", "provider", "model"]);
        Self { mcphost_version: String::new(), provider: provider.into(), model: model.into(), object }
    }

    fn read(value: &RawJson) -> Result<Self, String> {
        let object = Object::read(value)?;
        Ok(Self {
            mcphost_version: object.get("mcphost_version")?,
            provider: object.get("provider")?,
            model: object.get("model")?,
            object,
        })
    }

    fn to_object(&self) -> Object {
        let mut object = self.object.clone();
        object.put("mcphost_version", &self.mcphost_version);
        object.put("provider", &self.provider);
        object.put("model", &self.model);
        object
    }
}
