//! Reading what a plugin sends in a provider's shape. What does not fit is added to `faults`.

use serde::de::DeserializeOwned;
use sessum_core::dialect::{Message, Tokens, anthropic, gemini, openai, responses};
use sessum_core::json::{Members, RawJson};

use super::reply::Dialect;

impl Dialect {
    pub(super) fn message(self, json: &RawJson, faults: &mut Vec<String>) -> Option<Box<dyn Message>> {
        let is_item = || {
            let members: Members = json.parse().unwrap_or_default();
            members.get("type").is_some() || members.get("role").is_some()
        };
        Some(match self {
            Self::Anthropic => boxed::<anthropic::Message>(json, faults)?,
            Self::Openai => boxed::<openai::Message>(json, faults)?,
            Self::Responses if is_item() => boxed::<responses::Message>(json, faults)?,
            Self::Responses => boxed::<responses::Response>(json, faults)?,
            Self::Gemini => boxed::<gemini::Message>(json, faults)?,
        })
    }

    pub(super) fn usage(self, json: &RawJson, faults: &mut Vec<String>) -> Option<Box<dyn Tokens>> {
        Some(match self {
            Self::Anthropic => boxed::<anthropic::Usage>(json, faults)?,
            Self::Openai => boxed::<openai::Usage>(json, faults)?,
            Self::Responses => boxed::<responses::Usage>(json, faults)?,
            Self::Gemini => boxed::<gemini::Usage>(json, faults)?,
        })
    }
}

fn boxed<T: DeserializeOwned>(json: &RawJson, faults: &mut Vec<String>) -> Option<Box<T>> {
    json.parse_noting(faults).map(Box::new)
}
