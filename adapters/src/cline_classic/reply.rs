//! What a model answered, from the history or, where that lacks it, from the view.

use sessum_core::Text;
use sessum_core::dialect::anthropic;
use sessum_core::json::{Members, RawJson, Record};
use sessum_core::model::{Block, StopReason};

use super::file::{Message, Shown};
use super::tools;
use super::variant::Variant;
use super::xml::{self, Piece};

const INTERRUPTION: &str = "[Response interrupted by ";
const NO_RESPONSE: &str = "Failure: I did not provide a response.";

#[derive(Default)]
pub(super) struct Reply {
    /// With what was said through a tool.
    pub(super) content: Vec<Block>,
    /// With the calls that speak or summarise, since those are answered like any other.
    pub(super) calls: Vec<Call>,
    pub(super) summary: Option<Text>,
    /// Why it broke off, if it did.
    pub(super) broken_off: Option<StopReason>,
    pub(super) native: Members,
}

#[derive(Default)]
pub(super) struct Call {
    pub(super) tool: String,
    pub(super) id: Option<String>,
    pub(super) input: Option<RawJson>,
    pub(super) command: Option<Text>,
    /// The mode that Roo Code starts a sub-task in.
    pub(super) mode: Option<String>,
    pub(super) native: Members,
}

impl Call {
    /// Whether it is a tool call in the model's sense.
    pub(super) fn acts(&self) -> bool {
        tools::spoken_parameter(&self.tool).is_none() && !tools::summarises(&self.tool)
    }
}

impl Reply {
    pub(super) fn of_message(message: &Message, variant: Variant, keeps_content: bool) -> Self {
        let mut reply = Self::default();
        // Beside native calls, a tool's tag is prose.
        let syntax = message.parts().iter().all(|part| part.kind != "tool_use").then_some(variant);
        message.plain().into_iter().for_each(|text| reply.add_text(text, syntax, keeps_content));
        for part in message.parts() {
            let is_repeat = |name: &Text, value: &RawJson| *name == "call_id" || value.as_str() == "[]";
            let native = part.rest.iter().filter(|(name, value)| !is_repeat(name, value));
            let native = native.map(|(name, value)| (name.clone(), value.clone()));
            match (part.kind.as_str(), &part.text) {
                ("tool_use", _) => {
                    let (tool, id) =
                        (part.name.clone().unwrap_or_default(), part.id.clone().filter(|id| !id.is_empty()));
                    reply.add_call(Call {
                        tool,
                        id,
                        input: part.input.clone(),
                        native: native.collect(),
                        ..Call::default()
                    });
                    continue;
                }
                ("text", Some(text)) => reply.add_text(text, syntax, keeps_content),
                ("reasoning", Some(text)) => reply.content.push(Block::thinking(text.clone(), None)),
                _ => reply.content.push(anthropic::block(part)),
            }
            reply.native.extend(native);
        }
        reply
    }

    /// `records` follow one request.
    pub(super) fn of_view(records: &[Record<Shown>]) -> Self {
        let mut reply = Self::default();
        for (place, shown) in records.iter().enumerate() {
            let is_finished = |next: &Record<Shown>| next.kind() == shown.kind() && !next.partial;
            if shown.partial && records.get(place + 1).is_some_and(is_finished) {
                continue;
            }
            let with =
                |name: &str, value: &Text| Some(RawJson::from(Members::from_iter([(name, value.to_json())])));
            let spoken = |name: &str| with(name, &shown.member(name).unwrap_or_else(|| shown.text.clone()));
            let (tool, input) = match shown.kind() {
                "text" => {
                    reply.add_prose(&shown.text);
                    continue;
                }
                "reasoning" => {
                    let text =
                        shown.reasoning.as_ref().filter(|_| shown.text.is_empty()).unwrap_or(&shown.text);
                    reply.content.push(Block::thinking(text.clone(), None));
                    continue;
                }
                "completion_result" if shown.say.is_some() => {
                    let text = shown.text.as_str();
                    (
                        "attempt_completion".into(),
                        with("result", &text.strip_suffix("HAS_CHANGES").unwrap_or(&text).into()),
                    )
                }
                "followup" => ("ask_followup_question".into(), spoken("question")),
                kind @ ("plan_mode_respond" | "plan_mode_response" | "act_mode_respond") => {
                    (kind.into(), spoken("response"))
                }
                "condense" => ("condense".into(), with("context", &shown.text)),
                "command" => {
                    let text = shown.text.as_str();
                    (
                        "execute_command".into(),
                        with("command", &text.strip_suffix("REQ_APP").unwrap_or(&text).into()),
                    )
                }
                "browser_action_launch" => ("browser_action".into(), with("url", &shown.text)),
                kind @ ("browser_action" | "use_subagents") => (kind.into(), shown.text.parse()),
                "use_mcp_server" => {
                    (shown.member("type").unwrap_or_else(|| "use_mcp_tool".into()), shown.text.parse())
                }
                "tool" => match shown.member::<String>("tool") {
                    Some(label) if label != "finishTask" => {
                        (tools::named_by(&label).into(), shown.text.parse())
                    }
                    _ => continue,
                },
                _ => continue,
            };
            reply.add_call(Call { tool, input, ..Call::default() });
        }
        reply
    }

    /// Whether the model got as far as saying anything.
    pub(super) fn is_empty(&self) -> bool {
        self.content.is_empty() && self.calls.is_empty()
    }

    /// Cline stores no reason, but goes on or waits for the person by which tools were called.
    pub(super) fn stop_reason(&self) -> Option<StopReason> {
        let waits =
            |call: &Call| tools::spoken_parameter(&call.tool).is_some() && call.tool != "act_mode_respond";
        let by_calls = || {
            let acts = self.calls.iter().any(Call::acts);
            acts.then_some(StopReason::ToolUse).or(self
                .calls
                .iter()
                .any(waits)
                .then_some(StopReason::EndTurn))
        };
        self.broken_off.or_else(by_calls)
    }

    fn add_text(&mut self, text: &Text, syntax: Option<Variant>, keeps_content: bool) {
        let text = self.without_notice(text.decoded());
        let Some(variant) = syntax else { return self.add_prose(&text) };
        for piece in xml::parse(&text.as_str(), variant) {
            match piece {
                Piece::Prose(range) => self.add_prose(&text.slice(range)),
                Piece::Call { tool, mut parameters } => {
                    parameters.retain(|(name, _)| keeps_content || matches!(*name, "command" | "mode"));
                    let input: Members =
                        parameters.iter().map(|&(name, value)| (name, RawJson::of(value))).collect();
                    self.add_call(Call {
                        tool: tool.to_owned(),
                        input: Some(input.into()),
                        ..Call::default()
                    });
                }
            }
        }
    }

    /// Takes off what Cline itself wrote at the end of a reply, or in the place of one.
    fn without_notice(&mut self, text: Text) -> Text {
        let whole = text.as_str();
        let last_line = whole.trim_end().rsplit('\n').next().unwrap_or_default();
        self.broken_off = match last_line.strip_prefix(INTERRUPTION) {
            Some("user]") => Some(StopReason::Aborted),
            Some("API Error]") => Some(StopReason::Error),
            Some(_) => self.broken_off,
            None if whole == NO_RESPONSE => Some(StopReason::Error),
            None => return text.clone(),
        };
        self.native.push("notice", RawJson::of(last_line));
        text.slice(..whole.trim_end().len() - last_line.len())
    }

    fn add_prose(&mut self, text: &Text) {
        let text = text.trim();
        self.content.extend((!text.is_empty()).then(|| Block::text(text)));
    }

    fn add_call(&mut self, mut call: Call) {
        let is_wanted = !call.acts() || matches!(call.tool.as_str(), "execute_command" | "new_task");
        let input = call.input.as_ref().filter(|_| is_wanted).and_then(RawJson::parse::<Members>);
        let mut input = input.unwrap_or_default();
        let mut take = |name: &str| {
            input.remove(name).map(|value| value.parse::<Text>().unwrap_or_else(|| value.as_str().into()))
        };
        if let Some(parameter) = tools::spoken_parameter(&call.tool) {
            self.add_prose(&take(parameter).unwrap_or_default());
        } else if tools::summarises(&call.tool) {
            self.summary =
                Some(["context", "message", "content"].into_iter().find_map(take).unwrap_or_default());
        } else {
            (call.command, call.mode) = (take("command"), take("mode").map(|mode| mode.to_string()));
            return self.calls.push(call);
        }
        self.native.extend((!input.is_empty()).then(|| (call.tool.as_str(), input.into())));
        self.native.extend(std::mem::take(&mut call.native));
        self.calls.push(call);
    }
}
