//! The shape of a rollout's records, as far as reading needs it.

use std::fmt;

use serde::de::{self, DeserializeSeed, IgnoredAny, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use sessum_core::dialect::responses;
use sessum_core::json::{Leftovers, Lookups, Members, RawJson, Record, Records};
use sessum_core::model::Timestamp;
use sessum_core::{Name, Text};

use super::tokens::{TokenInfo, UsageRecord};

/// One line. Its `type` decides the shape of its `payload`.
#[derive(Default)]
pub(super) struct Line {
    /// When the line was written, so a copy has a new one.
    pub(super) timestamp: Option<Timestamp>,
    pub(super) ordinal: Option<u64>,
    pub(super) kind: Name,
    pub(super) payload: Payload,
    pub(super) metadata: Option<RawJson>,
}

/// The large ones are boxed, since a line is moved several times on its way from the parser.
#[derive(Default)]
pub(super) enum Payload {
    Header(Box<Header>),
    Item(Box<Item>),
    Event(Event),
    Usage(Box<Record<UsageRecord>>),
    TurnContext(Box<Record<TurnContext>>),
    Compacted(Box<Compacted>),
    /// Of a type that nothing is read from.
    Other,
    /// There is none: the line is of the generation without envelopes.
    #[default]
    Bare,
}

/// The oldest generation: one JSON document.
#[derive(Deserialize)]
pub(super) struct Document {
    pub(super) session: Option<Header>,
    #[serde(default)]
    pub(super) items: Records<Item>,
    #[serde(default, rename = "*")]
    pub(super) rest: Leftovers,
}

#[derive(Deserialize)]
pub(super) struct Header {
    pub(super) id: String,
    pub(super) timestamp: Option<Timestamp>,
    pub(super) cwd: Option<String>,
    pub(super) cli_version: Option<String>,
    pub(super) model_provider: Option<Name>,
    pub(super) instructions: Option<Text>,
    pub(super) base_instructions: Option<Instructions>,
    pub(super) git: Option<Git>,
    #[serde(default, rename = "*")]
    pub(super) rest: Members,
}

#[derive(Deserialize)]
pub(super) struct Instructions {
    pub(super) text: Option<Text>,
}

#[derive(Deserialize)]
pub(super) struct Git {
    pub(super) branch: Option<String>,
    pub(super) repository_url: Option<String>,
    #[serde(default, rename = "*")]
    pub(super) rest: Members,
}

/// A `response_item`.
pub(super) type Item = responses::Item<Leftovers<ItemLookups>>;

pub(super) struct ItemLookups;

impl Lookups for ItemLookups {
    const NAMES: &[&str] = &["id", "namespace", "status", "metadata", PROVENANCE];
}

/// The member of a message that says where each of its parts came from.
pub(super) const PROVENANCE: &str = "internal_chat_message_metadata_passthrough";

/// An `event_msg`, or the `item` in one. There are dozens of types, whose members share names but not shapes.
#[derive(Deserialize)]
pub(super) struct Event {
    #[serde(rename = "type")]
    pub(super) kind: Name,
    pub(super) info: Option<Box<Record<TokenInfo>>>,
    pub(super) item: Option<Box<Event>>,
    #[serde(default, rename = "*")]
    pub(super) rest: Members,
}

#[derive(Deserialize)]
pub(super) struct TurnContext {
    pub(super) turn_id: Option<Text>,
    pub(super) model: Option<Name>,
    pub(super) cwd: Option<Text>,
}

#[derive(Deserialize)]
pub(super) struct Compacted {
    #[serde(default)]
    pub(super) message: Text,
    #[serde(default, rename = "*")]
    pub(super) rest: Members,
}

impl Event {
    /// Its item, or else itself.
    pub(super) fn subject(&self) -> &Self {
        self.item.as_deref().unwrap_or(self)
    }

    /// Whether it stands for something that was typed.
    pub(super) fn is_typed(&self) -> bool {
        match &self.item {
            Some(item) => item.kind == "UserMessage",
            // Early versions have the event for their own messages too, and tell them by `kind`.
            None => {
                self.kind == "user_message" && self.rest.parse("kind").is_none_or(|it: Name| it == "plain")
            }
        }
    }

    pub(super) fn starts_review(&self) -> bool {
        matches!(self.kind.as_str(), "entered_review_mode" | "EnteredReviewMode")
    }
}

/// An enum that is chosen `by type` needs that member, and the oldest lines have `record_type` or neither. Codex
/// writes the type first, so a payload is read twice only where another tool has reordered the members.
impl<'de> Deserialize<'de> for Line {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        const FIELDS: &[&str] = &["timestamp", "ordinal", "type", "payload", "metadata", "record_type", "id"];
        deserializer.deserialize_struct("Line", FIELDS, LineVisitor)
    }
}

#[derive(Deserialize)]
#[serde(field_identifier, rename_all = "snake_case")]
enum Field {
    Timestamp,
    Ordinal,
    #[serde(alias = "record_type")]
    Type,
    Payload,
    Metadata,
    Id,
    #[serde(other)]
    Other,
}

struct LineVisitor;

impl<'de> Visitor<'de> for LineVisitor {
    type Value = Line;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a line of a rollout")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut members: A) -> Result<Line, A::Error> {
        let mut line = Line::default();
        let (mut has_type, mut has_id, mut early_payload) = (false, false, None);
        while let Some(field) = members.next_key()? {
            has_type |= matches!(field, Field::Type);
            has_id |= matches!(field, Field::Id);
            match field {
                Field::Timestamp => line.timestamp = members.next_value()?,
                Field::Ordinal => line.ordinal = members.next_value()?,
                Field::Metadata => line.metadata = members.next_value()?,
                Field::Type => line.kind = members.next_value()?,
                Field::Payload if has_type => {
                    line.payload = members.next_value_seed(PayloadOf(&line.kind))?
                }
                Field::Payload => early_payload = members.next_value()?,
                Field::Id | Field::Other => _ = members.next_value::<IgnoredAny>()?,
            }
        }
        // Only a bare header has no type.
        if !has_type && !has_id {
            return Err(de::Error::missing_field("type"));
        }
        if let Some(raw) = &early_payload {
            let payload = PayloadOf(&line.kind).parse(raw);
            line.payload = payload.ok_or_else(|| de::Error::custom("a payload of another shape"))?;
        }
        Ok(line)
    }
}

/// Reads the payload of a line of this type.
struct PayloadOf<'k>(&'k str);

impl<'de> DeserializeSeed<'de> for PayloadOf<'_> {
    type Value = Payload;

    fn deserialize<D: Deserializer<'de>>(self, payload: D) -> Result<Payload, D::Error> {
        match self.0 {
            "response_item" => Box::deserialize(payload).map(Payload::Item),
            "event_msg" => Event::deserialize(payload).map(Payload::Event),
            "token_usage_record" => Box::deserialize(payload).map(Payload::Usage),
            "turn_context" => Box::deserialize(payload).map(Payload::TurnContext),
            "compacted" => Box::deserialize(payload).map(Payload::Compacted),
            "session_meta" => Box::deserialize(payload).map(Payload::Header),
            _ => IgnoredAny::deserialize(payload).map(|_| Payload::Other),
        }
    }
}

impl PayloadOf<'_> {
    fn parse(self, payload: &RawJson) -> Option<Payload> {
        match self.0 {
            "response_item" => payload.parse().map(Payload::Item),
            "event_msg" => payload.parse().map(Payload::Event),
            "token_usage_record" => payload.parse().map(Payload::Usage),
            "turn_context" => payload.parse().map(Payload::TurnContext),
            "compacted" => payload.parse().map(Payload::Compacted),
            "session_meta" => payload.parse().map(Payload::Header),
            _ => Some(Payload::Other),
        }
    }
}
