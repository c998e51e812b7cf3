//! The shape of a rollout's records, as far as reading needs it.

use std::fmt;

use serde::de::{self, DeserializeSeed, IgnoredAny, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use sessum_core::json::{Leftovers, Lookups, Members, RawJson, Record, Records, TextOr};
use sessum_core::model::Timestamp;
use sessum_core::{Name, Text};

use super::tokens::{TokenInfo, Tokens};

/// One line. Its `type` decides the shape of its `payload`.
pub(super) struct Line {
    /// When the line was written, so a copy has a new one.
    pub(super) timestamp: Option<Timestamp>,
    pub(super) ordinal: Option<u64>,
    pub(super) kind: Name,
    pub(super) payload: Payload,
    pub(super) metadata: Option<RawJson>,
}

#[allow(clippy::large_enum_variant, reason = "the large variant is the usual one")]
pub(super) enum Payload {
    Header(Box<Header>),
    Item(Item),
    Event(Event),
    Bill(UsageRecord),
    TurnContext(Record<TurnContext>),
    Compacted(Compacted),
    /// Of a type that nothing is read from.
    Other,
    /// There is none: the line is of the generation without envelopes.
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
    pub(super) model_provider: Option<String>,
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

/// A `response_item` of any type.
#[derive(Deserialize)]
pub(super) struct Item {
    #[serde(rename = "type")]
    pub(super) kind: Name,
    pub(super) role: Option<Name>,
    pub(super) content: Option<Content>,
    pub(super) summary: Option<Content>,
    pub(super) encrypted_content: Option<Text>,
    pub(super) call_id: Option<String>,
    pub(super) name: Option<String>,
    pub(super) arguments: Option<TextOr<RawJson>>,
    pub(super) input: Option<TextOr<RawJson>>,
    pub(super) action: Option<RawJson>,
    pub(super) output: Option<Content>,
    #[serde(default, rename = "*")]
    pub(super) rest: Leftovers<Self>,
}

impl Lookups for Item {
    const NAMES: &[&str] =
        &["id", "metadata", "namespace", "status", "result", "internal_chat_message_metadata_passthrough"];
}

pub(super) type Content = TextOr<Vec<Record<Part>>>;

#[derive(Deserialize)]
pub(super) struct Part {
    pub(super) text: Option<Text>,
    pub(super) image_url: Option<Text>,
    pub(super) audio_url: Option<Text>,
    pub(super) encrypted_content: Option<Text>,
}

/// An `event_msg`, or the `item` in one. There are dozens of types, whose members share names but not shapes.
#[derive(Deserialize)]
pub(super) struct Event {
    #[serde(rename = "type")]
    pub(super) kind: Name,
    pub(super) info: Option<TokenInfo>,
    pub(super) item: Option<Box<Event>>,
    #[serde(default, rename = "*")]
    pub(super) rest: Members,
}

#[derive(Deserialize)]
pub(super) struct UsageRecord {
    pub(super) response_id: Option<String>,
    pub(super) model: Option<String>,
    pub(super) usage: Option<Record<Tokens>>,
    pub(super) thread_token_usage: Option<Tokens>,
    #[serde(default, rename = "*")]
    pub(super) rest: Members,
}

#[derive(Deserialize)]
pub(super) struct TurnContext {
    pub(super) turn_id: Option<String>,
    pub(super) model: Option<String>,
    pub(super) cwd: Option<String>,
}

#[derive(Deserialize)]
pub(super) struct Compacted {
    #[serde(default)]
    pub(super) message: Text,
    #[serde(default, rename = "*")]
    pub(super) rest: Members,
}

const LINE_FIELDS: &[&str] = &["timestamp", "ordinal", "type", "payload", "metadata", "record_type", "id"];

#[derive(Deserialize)]
#[serde(field_identifier, rename_all = "snake_case")]
enum LineField {
    Timestamp,
    Ordinal,
    Type,
    Payload,
    Metadata,
    RecordType,
    Id,
    #[serde(other)]
    Other,
}

/// A tagged enum would decode the whole payload to find the tag. Codex writes `type` first, so this goes
/// straight to the right shape, and reads twice only where another tool has reordered the members.
impl<'de> Deserialize<'de> for Line {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_struct("Line", LINE_FIELDS, LineVisitor)
    }
}

struct LineVisitor;

impl<'de> Visitor<'de> for LineVisitor {
    type Value = Line;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a line of a rollout")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut members: A) -> Result<Line, A::Error> {
        let (mut timestamp, mut ordinal, mut metadata) = (None, None, None);
        let (mut kind, mut payload, mut early_payload) = (None::<Name>, Payload::Bare, None::<RawJson>);
        let mut has_id = false;
        while let Some(field) = members.next_key()? {
            match (field, &kind) {
                (LineField::Timestamp, _) => timestamp = members.next_value()?,
                (LineField::Ordinal, _) => ordinal = members.next_value()?,
                (LineField::Metadata, _) => metadata = members.next_value()?,
                (LineField::Type | LineField::RecordType, _) => kind = members.next_value()?,
                (LineField::Payload, Some(kind)) => payload = members.next_value_seed(PayloadOf(kind))?,
                (LineField::Payload, None) => early_payload = members.next_value()?,
                (field, _) => {
                    has_id |= matches!(field, LineField::Id);
                    members.next_value::<IgnoredAny>()?;
                }
            }
        }
        // Only a bare header has no type.
        let kind =
            kind.or_else(|| has_id.then(Name::default)).ok_or_else(|| de::Error::missing_field("type"))?;
        if let Some(raw) = early_payload {
            payload = PayloadOf(&kind)
                .parse(&raw)
                .ok_or_else(|| de::Error::custom("a payload of another shape"))?;
        }
        Ok(Line { timestamp, ordinal, kind, payload, metadata })
    }
}

/// Reads the payload of a line of this type.
struct PayloadOf<'k>(&'k str);

impl<'de> DeserializeSeed<'de> for PayloadOf<'_> {
    type Value = Payload;

    fn deserialize<D: Deserializer<'de>>(self, payload: D) -> Result<Payload, D::Error> {
        match self.0 {
            "response_item" => Item::deserialize(payload).map(Payload::Item),
            "event_msg" => Event::deserialize(payload).map(Payload::Event),
            "token_usage_record" => UsageRecord::deserialize(payload).map(Payload::Bill),
            "turn_context" => Record::deserialize(payload).map(Payload::TurnContext),
            "compacted" => Compacted::deserialize(payload).map(Payload::Compacted),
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
            "token_usage_record" => payload.parse().map(Payload::Bill),
            "turn_context" => payload.parse().map(Payload::TurnContext),
            "compacted" => payload.parse().map(Payload::Compacted),
            "session_meta" => payload.parse().map(Payload::Header),
            _ => Some(Payload::Other),
        }
    }
}
