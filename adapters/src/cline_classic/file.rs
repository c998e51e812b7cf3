//! The shapes of a task's files, as far as reading needs them.

use serde::Deserialize;
use serde::de::IgnoredAny;
use sessum_core::dialect::anthropic::{Content, Part};
use sessum_core::json::{Leftovers, Lookups, Members, RawJson, Record, TextOr};
use sessum_core::model::{Timestamp, Usd};
use sessum_core::{Name, Text};

use super::wrappers;
use crate::shared::input_count::Version;

/// An element of `ui_messages.json`: one row of the chat panel.
#[derive(Deserialize)]
pub(super) struct Row {
    #[serde(rename = "type")]
    _side: IgnoredAny,
    pub(super) ts: Option<Timestamp>,
    pub(super) say: Option<Name>,
    pub(super) ask: Option<Name>,
    /// Often JSON.
    #[serde(default)]
    pub(super) text: Text,
    /// Where older releases put the text of a `reasoning`.
    pub(super) reasoning: Option<Text>,
    #[serde(default)]
    pub(super) images: Vec<Text>,
    #[serde(default)]
    pub(super) files: Vec<String>,
    #[serde(default)]
    pub(super) partial: bool,
    #[serde(rename = "modelInfo")]
    pub(super) model: Option<Model>,
    /// The index of the history's last message when the row was made, from -1.
    #[serde(rename = "conversationHistoryIndex")]
    pub(super) history_index: Option<i64>,
    #[serde(rename = "conversationHistoryDeletedRange")]
    pub(super) deleted_range: Option<Vec<usize>>,
    #[serde(rename = "contextCondense")]
    pub(super) condensed: Option<Condensed>,
    #[serde(default, rename = "*")]
    pub(super) rest: Leftovers<Self>,
}

impl Lookups for Row {
    const NAMES: &[&str] = &["contextTruncation"];
}

#[derive(Clone, Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Model {
    pub(super) provider_id: Option<Name>,
    pub(super) model_id: Option<Name>,
    pub(super) mode: Option<RawJson>,
}

/// What came of Roo Code's call for a summary.
#[derive(Deserialize)]
pub(super) struct Condensed {
    pub(super) cost: Option<Usd>,
    #[serde(default)]
    pub(super) summary: Text,
    #[serde(default, rename = "*")]
    pub(super) rest: Members,
}

/// An element of `api_conversation_history.json`.
#[derive(Deserialize)]
#[serde(try_from = "Fields")]
pub(super) struct Message(Fields);

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Fields {
    pub(super) role: Option<Name>,
    pub(super) content: Option<Content>,
    pub(super) ts: Option<Timestamp>,
    pub(super) id: Option<String>,
    pub(super) model_info: Option<Model>,
    pub(super) metrics: Option<RawJson>,
    #[serde(default)]
    pub(super) is_summary: bool,
    #[serde(default)]
    pub(super) is_truncation_marker: bool,
    #[serde(default, rename = "*")]
    pub(super) rest: Members,
}

/// `task_metadata.json`.
#[derive(Default, Deserialize)]
pub(super) struct Metadata {
    #[serde(default)]
    pub(super) model_usage: Vec<ModelChange>,
    #[serde(default, rename = "*")]
    pub(super) rest: Members,
}

#[derive(Deserialize)]
pub(super) struct ModelChange {
    ts: Option<Timestamp>,
    model_id: Option<Name>,
    model_provider_id: Option<Name>,
    mode: Option<RawJson>,
}

#[derive(Deserialize)]
struct Host {
    ts: Option<Timestamp>,
    cline_version: Option<String>,
}

impl Row {
    pub(super) fn kind(&self) -> &str {
        self.say.as_deref().or(self.ask.as_deref()).unwrap_or_default()
    }

    pub(super) fn is_request(&self) -> bool {
        self.kind() == "api_req_started"
    }

    /// Whether it is of a kind that the first prompt can be.
    pub(super) fn may_open(&self) -> bool {
        matches!(self.say.as_deref(), Some("task" | "text"))
    }

    /// The last message that requests leave out. They always keep the first two.
    pub(super) fn last_deleted(&self) -> Option<usize> {
        match self.deleted_range.as_deref()? {
            &[first, last] if first <= last => Some(last),
            _ => None,
        }
    }

    /// The id of the compaction of Roo Code's that it shows.
    pub(super) fn compaction_id(&self) -> Option<String> {
        match &self.condensed {
            Some(condensed) => condensed.rest.parse("condenseId"),
            None => self.rest.get("contextTruncation")?.member("truncationId"),
        }
    }

    /// The member `name` of the JSON object in its text.
    pub(super) fn member<T: serde::de::DeserializeOwned>(&self, name: &str) -> Option<T> {
        self.text.parse::<Members>()?.parse(name)
    }
}

impl TryFrom<Fields> for Message {
    type Error = &'static str;

    /// Roo Code stores OpenAI's encrypted reasoning as elements without a role.
    fn try_from(fields: Fields) -> Result<Self, Self::Error> {
        let is_message = fields.role.is_some() || fields.rest.get("encrypted_content").is_some();
        if is_message { Ok(Self(fields)) } else { Err("missing field `role`") }
    }
}

impl std::ops::Deref for Message {
    type Target = Fields;

    fn deref(&self) -> &Fields {
        &self.0
    }
}

impl Message {
    /// Whether a request of the conversation was answered by it.
    pub(super) fn is_answer(&self) -> bool {
        self.role.as_deref() == Some("assistant") && !self.is_marker()
    }

    /// Whether Roo Code put it in the place of messages that it no longer sends.
    pub(super) fn is_marker(&self) -> bool {
        self.is_summary || self.is_truncation_marker
    }

    /// The id of the compaction that it marks.
    pub(super) fn compaction_id(&self) -> Option<String> {
        self.rest.get("condenseId").or(self.rest.get("truncationId"))?.parse()
    }

    pub(super) fn parts(&self) -> &[Record<Part>] {
        if let Some(TextOr::Other(parts)) = &self.content { parts } else { &[] }
    }

    /// The content, if it is a string and not a list.
    pub(super) fn plain(&self) -> Option<&Text> {
        if let Some(TextOr::Text(text)) = &self.content { Some(text) } else { None }
    }

    pub(super) fn texts(&self) -> impl DoubleEndedIterator<Item = &Text> {
        self.plain().into_iter().chain(self.parts().iter().filter_map(|part| part.text.as_ref()))
    }

    /// Its latest `<environment_details>`.
    pub(super) fn environment(&self) -> Option<&Text> {
        self.texts().rfind(|text| wrappers::is_environment(text))
    }
}

impl Metadata {
    /// The model in use when a request began. An entry is written just before the first request that it is for.
    pub(super) fn model_at(&self, time: Option<Timestamp>) -> Option<Model> {
        let earlier = self.model_usage.partition_point(|change| time.is_none() || change.ts <= time);
        let change = self.model_usage.get(earlier.checked_sub(1)?)?;
        Some(Model {
            provider_id: change.model_provider_id.clone(),
            model_id: change.model_id.clone(),
            mode: change.mode.clone(),
        })
    }

    /// The last release that worked on the task.
    pub(super) fn version(&self) -> Option<String> {
        self.hosts().into_iter().rev().find_map(|host| host.cline_version)
    }

    /// Each release that worked on the task, after the time from which it did.
    pub(super) fn versions(&self) -> Vec<(Timestamp, Version)> {
        let dated = |host: Host| Some((host.ts?, Version::parse(&host.cline_version?)?));
        self.hosts().into_iter().filter_map(dated).collect()
    }

    fn hosts(&self) -> Vec<Host> {
        self.rest.parse("environment_history").unwrap_or_default()
    }
}
