//! A history's file.

use std::path::Path;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use sessum_core::Text;
use sessum_core::files::Files;
use sessum_core::json::{Members, RawJson, Records, Shape};
use sessum_core::model::{Finding, FindingCode, Timestamp};

use super::objects::{Message, objects};
use crate::shared::members::member;

/// A `*.messages.json`: the messages of one agent, in an envelope or, in the oldest files, as a bare array.
/// It is written in the form that it was read in.
///
/// ```
/// use sessum_adapters::cline_sdk::History;
/// use sessum_core::Text;
///
/// let stored = r#"{"agent":"lead","messages":[{"role":"user","content":"Cut \ud83c","ts":null},7],"new":1e3}"#;
/// let history: History = Text::from(stored).parse().unwrap();
///
/// assert_eq!((history.elements().len(), history.messages().len()), (2, 1));
/// assert_eq!(history.messages()[0].role().unwrap(), "user");
/// assert_eq!(serde_json::to_string(&history)?, stored);
/// # Ok::<(), serde_json::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct History(Form);

#[derive(Clone, Debug, PartialEq)]
enum Form {
    Envelope(Members),
    Bare(RawJson),
}

impl History {
    /// The members of the envelope, `messages` among them; `None` for a bare array.
    pub fn envelope(&self) -> Option<&Members> {
        if let Form::Envelope(members) = &self.0 { Some(members) } else { None }
    }

    /// Its own id: the session's, or a [`SubSessionId`](crate::cline_sdk::SubSessionId).
    pub fn session_id(&self) -> Option<String> {
        member(self.envelope()?, "sessionId")
    }

    /// Whose it is: `lead`, `subagent` or `teammate`.
    pub fn agent(&self) -> Option<String> {
        member(self.envelope()?, "agent")
    }

    /// The id of the sub-agent or teammate.
    pub fn agent_id(&self) -> Option<String> {
        member(&member(self.envelope()?, "origin")?, "subagent")
    }

    /// When it was written.
    pub fn updated_at(&self) -> Option<Timestamp> {
        member(self.envelope()?, "updated_at")
    }

    /// The latest system prompt.
    pub fn system_prompt(&self) -> Option<Text> {
        member(self.envelope()?, "system_prompt")
    }

    /// The messages. An element that is not an object is passed over.
    pub fn messages(&self) -> Vec<Message> {
        self.array().map(objects).unwrap_or_default()
    }

    /// Every element of the list of messages, as written.
    pub fn elements(&self) -> Vec<RawJson> {
        self.array().and_then(RawJson::parse).unwrap_or_default()
    }

    /// Puts another list in the place of that one.
    pub fn set_messages(&mut self, messages: &[Message]) {
        match &mut self.0 {
            Form::Envelope(members) => members.set("messages", RawJson::of(messages)),
            Form::Bare(array) => *array = RawJson::of(messages),
        }
    }

    fn array(&self) -> Option<&RawJson> {
        match &self.0 {
            Form::Envelope(members) => members.get("messages"),
            Form::Bare(array) => Some(array),
        }
    }

    pub(super) fn read(files: &Files, path: &Path, findings: &mut Vec<Finding>) -> Option<Self> {
        let loaded = files.document::<Self>(path);
        if loaded
            .findings()
            .iter()
            .any(|it| matches!(it.code, FindingCode::CutFile | FindingCode::DamagedRecord))
        {
            return Self::salvage(files, path, findings);
        }
        findings.extend_from_slice(loaded.findings());
        let history = loaded.value?;
        for (number, element) in (1..).zip(history.elements()) {
            if !element.as_str().starts_with('{') {
                let finding = Finding::new(FindingCode::MalformedRecord, "a message is not an object");
                findings.push(finding.in_file(path).at_record(number));
            }
        }
        Some(history)
    }

    fn salvage(files: &Files, path: &Path, findings: &mut Vec<Finding>) -> Option<Self> {
        /// After broken syntax, the role tells a message from the objects inside one.
        #[derive(Deserialize)]
        struct Whole {
            #[serde(rename = "role")]
            _role: Text,
        }

        #[derive(Deserialize)]
        struct Envelope {
            messages: Option<Records<Whole>>,
            #[serde(default, rename = "*")]
            rest: Members,
        }

        let loaded = files.document::<Shape<Records<Whole>, Envelope>>(path);
        findings.extend_from_slice(loaded.findings());
        let array =
            |messages: Records<Whole>| RawJson::of(&messages.iter().map(|it| &it.raw).collect::<Vec<_>>());
        match loaded.value? {
            Shape::Array(messages) => Some(Self(Form::Bare(array(messages)))),
            Shape::Object(Envelope { messages, mut rest }) => {
                rest.extend(messages.map(|messages| ("messages", array(messages))));
                Some(Self(Form::Envelope(rest)))
            }
            Shape::Text(_) | Shape::Scalar(_) => None,
        }
    }
}

impl From<Members> for History {
    fn from(envelope: Members) -> Self {
        Self(Form::Envelope(envelope))
    }
}

impl Serialize for History {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match &self.0 {
            Form::Envelope(members) => members.serialize(serializer),
            Form::Bare(array) => array.serialize(serializer),
        }
    }
}

impl<'de> Deserialize<'de> for History {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match Shape::deserialize(deserializer)? {
            Shape::Object(members) => Ok(Self(Form::Envelope(members))),
            Shape::Array(array) => Ok(Self(Form::Bare(array))),
            Shape::Text(_) | Shape::Scalar(_) => Err(de::Error::custom("expected an object or an array")),
        }
    }
}
