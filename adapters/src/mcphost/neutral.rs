//! Stored messages to and from those of a [`request`].

use sessum_core::Text;
use sessum_core::json::RawJson;
use sessum_core::model::{Block, JsonText, Origin, Outcome};
use sessum_core::request::{self, Role};

use super::{Message, ToolCall, results};

fn is_failure(result: &Text) -> bool {
    results::unpack(result).iter().any(|result| result.outcome != Outcome::Ok)
}

impl From<&Message> for request::Message {
    /// A `system` message becomes a `user` message whose origin is the harness.
    fn from(message: &Message) -> Self {
        let content =
            if message.content.is_empty() { Vec::new() } else { vec![Block::text(message.content.clone())] };
        match message.role.as_str() {
            "assistant" => Self::assistant(content, message.tool_calls.iter().map(Into::into).collect()),
            "tool" => Self::tool(
                message.tool_call_id.clone().filter(|id| !id.is_empty()),
                None,
                content,
                is_failure(&message.content),
            ),
            role => {
                let mut neutral = Self::user(content);
                neutral.origin = Some(if role == "user" { Origin::Person } else { Origin::Harness });
                neutral
            }
        }
    }
}

impl From<&request::Message> for Message {
    /// A failed result whose text does not say so gets MCPHost's own words for that in front.
    fn from(neutral: &request::Message) -> Self {
        let role = match (neutral.role, neutral.origin) {
            (Role::User, Some(Origin::Harness)) => "system",
            (role, _) => role.as_str(),
        };
        let texts: Vec<_> = neutral.content.iter().filter_map(Block::as_text).map(Text::as_str).collect();
        let mut message = Self::new(role, texts.join("\n"));
        if neutral.is_error == Some(true) && !is_failure(&message.content) {
            message.content = format!("{}{}", results::EXECUTION_ERROR, message.content).into();
        }
        message.tool_calls = neutral.tool_calls.iter().map(Into::into).collect();
        message.tool_call_id = neutral.call_id.clone();
        message
    }
}

impl From<&ToolCall> for request::ToolCall {
    fn from(call: &ToolCall) -> Self {
        let input = call.arguments.as_ref().and_then(|arguments| match arguments.parse() {
            Some(text) => JsonText::from_arguments(&text),
            None => Some(arguments.into()),
        });
        Self::new(Some(call.id.clone()), call.name.clone(), input)
    }
}

impl From<&request::ToolCall> for ToolCall {
    fn from(neutral: &request::ToolCall) -> Self {
        let input: Option<RawJson> = neutral.input.as_ref().and_then(JsonText::parse);
        let arguments = input.map(|input| input.parse().unwrap_or_else(|| input.to_compact()));
        Self::new(neutral.call_id.clone().unwrap_or_default(), &neutral.name, &arguments.unwrap_or_default())
    }
}
