//! The shape of a session file.
//!
//! Each type has other members in `rest`. It is written by putting its fields among those where they differ,
//! so the order of members and the difference between absent, null and empty survive.

use serde::{Deserialize, Serialize, Serializer};
use sessum_core::Text;
use sessum_core::json::{Members, RawJson, Records};
use sessum_core::model::{SessionId, Timestamp};

/// Go's zero time, which stands for an unknown one.
const UNKNOWN_TIME: &str = "0001-01-01T00:00:00Z";

/// One conversation, as MCPHost stores it. [Loaded](Self::load) and written again, it is the same JSON value,
/// members that have no field here included.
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
/// assert!(loaded.messages[0].id().starts_with("msg_"));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, Default, Deserialize)]
pub struct Session<Messages: Default = Vec<Message>> {
    /// The format's version: `1.0`, or empty in a file that `--session` made.
    #[serde(default)]
    pub version: String,
    /// When the session was first made, in RFC 3339. The year 1 stands for an unknown time.
    #[serde(default)]
    pub created_at: String,
    /// When it was last changed or saved.
    #[serde(default)]
    pub updated_at: String,
    /// The program and the model.
    pub metadata: Option<Metadata>,
    /// The conversation, in order.
    #[serde(default)]
    pub messages: Messages,
    /// Tells sessum that the file has none of the copies that MCPHost makes, so that a conversation which does
    /// repeat itself is read whole. MCPHost drops it when it saves.
    #[serde(default)]
    pub sessum_exact: bool,
    /// The session that the file is a translation of, so that the two count once. MCPHost drops this too.
    pub sessum_original: Option<SessionId>,
    #[serde(default, rename = "*")]
    pub(super) rest: Members,
}

/// A session as the adapter reads it, in which damage costs only the messages that it is in.
pub(super) type Salvaged = Session<Records<Message>>;

/// Which program and model a session was started with.
#[derive(Clone, Debug, Default, Deserialize)]
pub struct Metadata {
    /// The program's version. MCPHost itself always writes `dev`.
    pub mcphost_version: Option<String>,
    /// The provider, such as `anthropic`.
    pub provider: Option<String>,
    /// The model.
    pub model: Option<String>,
    #[serde(default, rename = "*")]
    pub(super) rest: Members,
}

/// One stored message. It converts to and from the neutral [`Message`](sessum_core::request::Message): the
/// role, the text, the tool calls and the call's id survive both ways.
#[derive(Clone, Debug, Deserialize)]
pub struct Message {
    /// `user`, `assistant`, `tool` or `system`.
    pub role: String,
    /// The text; for a `tool` message the result, which is usually JSON.
    #[serde(default)]
    pub content: Text,
    /// The tools that an `assistant` message calls.
    #[serde(default)]
    pub tool_calls: Vec<ToolCall>,
    /// The call that a `tool` message answers.
    pub tool_call_id: Option<String>,
    /// MCPHost makes `id` and `timestamp` anew at every save, so they mean nothing and stay here.
    #[serde(default, rename = "*")]
    pub(super) rest: Members,
}

/// A call of a tool, in an `assistant` message.
#[derive(Clone, Debug, Deserialize)]
pub struct ToolCall {
    /// What the result's `tool_call_id` names.
    #[serde(default)]
    pub id: String,
    /// `<server>__<tool>`.
    #[serde(default)]
    pub name: String,
    /// Any JSON value. MCPHost stores a string: what the model wrote, which need not be JSON.
    pub arguments: Option<RawJson>,
    #[serde(default, rename = "*")]
    pub(super) rest: Members,
}

impl Session {
    /// A session of version 1.0 that was made now, with no messages and empty metadata.
    pub fn new() -> Self {
        let mut rest = blank(&["version", "created_at", "updated_at", "metadata"]);
        rest.push("messages", RawJson::of(&[(); 0]));
        let (version, metadata, time) = ("1.0".to_owned(), Some(Metadata::new("", "")), now());
        Self { version, created_at: time.clone(), updated_at: time, metadata, rest, ..Self::default() }
    }

    /// Appends `message`, with a new id if its own is empty and the present time if its own is unknown.
    pub fn add_message(&mut self, mut message: Message) {
        self.updated_at = now();
        if message.id().is_empty() {
            message.rest.set("id", RawJson::of(&format!("msg_{:016x}", fastrand::u64(..))));
        }
        if message.rest.parse::<String>("timestamp").is_none_or(|time| time == UNKNOWN_TIME) {
            message.rest.set("timestamp", RawJson::of(&self.updated_at));
        }
        self.messages.push(message);
    }

    /// Replaces all the metadata.
    pub fn set_metadata(&mut self, metadata: Metadata) {
        self.metadata = Some(metadata);
        self.updated_at = now();
    }

    /// Sets when the session was made and last changed; `None` is an unknown time.
    pub fn set_times(&mut self, created_at: Option<Timestamp>, updated_at: Option<Timestamp>) {
        self.created_at = spell(created_at);
        self.updated_at = spell(updated_at);
    }
}

impl Metadata {
    /// Metadata with an empty `mcphost_version`.
    pub fn new(provider: impl Into<String>, model: impl Into<String>) -> Self {
        let (provider, model) = (Some(provider.into()), Some(model.into()));
        Self { mcphost_version: Some(String::new()), provider, model, rest: Members::default() }
    }
}

impl Message {
    /// A message without an id or a time, which [`Session::add_message`] fills in.
    pub fn new(role: impl Into<String>, content: impl Into<Text>) -> Self {
        let rest = blank(&["id", "role", "content"]);
        let (role, content) = (role.into(), content.into());
        Self { role, content, tool_calls: Vec::new(), tool_call_id: None, rest }.stamped("", None)
    }

    /// The message with this id and time.
    #[must_use]
    pub fn stamped(mut self, id: &str, time: Option<Timestamp>) -> Self {
        self.rest.set("id", RawJson::of(id));
        self.rest.set("timestamp", RawJson::of(&spell(time)));
        self
    }

    /// Its id, which MCPHost makes anew at every save.
    pub fn id(&self) -> String {
        self.rest.parse("id").unwrap_or_default()
    }
}

impl ToolCall {
    /// A call whose arguments are stored as the string `arguments`.
    pub fn new(id: impl Into<String>, name: impl Into<String>, arguments: &str) -> Self {
        let rest = blank(&["id", "name"]);
        Self { id: id.into(), name: name.into(), arguments: Some(RawJson::of(arguments)), rest }
    }
}

pub(super) fn now() -> String {
    jiff::Timestamp::now().to_string()
}

fn spell(time: Option<Timestamp>) -> String {
    time.map_or_else(|| UNKNOWN_TIME.to_owned(), |time| time.to_string())
}

/// Members that MCPHost always writes, in its order.
fn blank(names: &[&str]) -> Members {
    names.iter().map(|&name| (name, RawJson::of(""))).collect()
}

/// Sets a member unless it has that value. An absent or null one has the default value, as in Go.
fn put<T: Serialize + Default + PartialEq>(members: &mut Members, name: &str, value: &T) {
    let json = RawJson::of(value);
    let is_unchanged = match members.get(name) {
        Some(old) if old.as_str() != "null" => *old == json,
        _ => *value == T::default(),
    };
    if !is_unchanged {
        members.set(name, json);
    }
}

/// Says how a type is written, and that two values are equal if they are written alike.
macro_rules! written {
    ($name:ident: $($field:ident),+) => {
        impl Serialize for $name {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                let mut members = self.rest.clone();
                $(put(&mut members, stringify!($field), &self.$field);)+
                members.serialize(serializer)
            }
        }

        impl PartialEq for $name {
            fn eq(&self, other: &Self) -> bool {
                RawJson::of(self) == RawJson::of(other)
            }
        }
    };
}

written!(Session: version, created_at, updated_at, metadata, messages, sessum_exact, sessum_original);
written!(Metadata: mcphost_version, provider, model);
written!(Message: role, content, tool_calls, tool_call_id);
written!(ToolCall: id, name, arguments);
