//! MCPHost's own session files, so that a conversation from any harness can be carried on there. MCPHost
//! sends a loaded file to a provider as it is.

mod verify;

use serde_json::json;
use sessum_adapters::mcphost::{self, Message, Metadata, ToolCall};
use sessum_core::Histories;
use sessum_core::model::{Origin, Outcome, Session, Span, SpanKind};

use crate::dialogue::{self, Reasoning, Said, ToolUse};
use crate::losses::Losses;
use crate::{Encoded, Error, Exported, Format, FormatRegistration, Options, OutputFolder, Target, Verifier};

struct McpHost;

inventory::submit!(FormatRegistration::new(&McpHost));

impl Format for McpHost {
    fn name(&self) -> &str {
        "mcphost"
    }

    fn description(&self) -> &str {
        "a folder of files for MCPHost's --load-session"
    }

    fn encode(&self, session: &Session, _: &Options) -> Result<Encoded, Error> {
        let mut losses = Losses::default();
        let bytes = file(session, &mut losses).unwrap_or_default();
        Ok(losses.with_bytes(bytes))
    }

    fn export(&self, histories: Histories, target: &Target) -> Result<Exported, Error> {
        OutputFolder::create(target, self.name())?.export(histories, "json", file)
    }

    fn verifier(&self) -> Option<Verifier> {
        Some(Box::new(verify::unpaired_calls))
    }
}

fn file(session: &Session, losses: &mut Losses) -> Option<Vec<u8>> {
    Some(translate(session, losses)?.to_json().into_bytes())
}

fn translate(session: &Session, losses: &mut Losses) -> Option<mcphost::Session> {
    for span in &session.spans {
        match &span.kind {
            SpanKind::Agent(_) if span.thread_id.is_some() => losses.add("sub-agent runs"),
            SpanKind::Llm(call) if call.usage.is_some() => losses.add("token counts"),
            _ => {}
        }
    }
    let message = |span: &Span, role: &str, content: String| {
        let time = span.ended_at.or(span.started_at).or(session.started_at);
        Message::new(role, content).stamped(&format!("msg_{}", span.id), time)
    };
    let mut file = mcphost::Session::new();
    for said in
        dialogue::of(session.spans.iter().filter(|span| span.thread_id.is_none()), Reasoning::Dropped, losses)
    {
        match said {
            // Another harness's instructions are about tools that MCPHost does not have.
            Said::Prompt { origin: Origin::Harness, .. } if session.harness != "mcphost" => {
                losses.add("harness prompts")
            }
            Said::Prompt { span, origin: Origin::Harness, words } => {
                file.messages.push(message(span, "system", words))
            }
            Said::Prompt { span, words, .. } => file.messages.push(message(span, "user", words)),
            Said::Reply { span, call, words, tools, .. } => {
                let mut reply = message(span, "assistant", words);
                reply.tool_calls = tools
                    .iter()
                    .map(|used| ToolCall::new(&used.id, &used.tool.name, &dialogue::arguments(used.tool)))
                    .collect();
                file.messages.push(reply);
                for used in tools {
                    let mut answer = message(used.span, "tool", result(&used));
                    answer.tool_call_id = Some(used.id);
                    file.messages.push(answer);
                }
                file.set_metadata(Metadata::new(
                    call.provider.clone().unwrap_or_default(),
                    call.model.clone().unwrap_or_default(),
                ));
            }
        }
    }
    file.set_times(session.started_at, session.ended_at);
    file.sessum_exact = true;
    file.sessum_original = Some(session.id);
    if file.messages.is_empty() {
        losses.add("sessions with nothing on the main thread");
        return None;
    }
    Some(file)
}

/// As MCPHost would have stored it.
fn result(ToolUse { tool, words, .. }: &ToolUse<'_>) -> String {
    let content = || json!([{"type": "text", "text": words}]);
    match tool.outcome {
        Outcome::Refused => format!("The user did not allow tool call {}. Reason: {words}", tool.name),
        Outcome::Unanswered => "Tool execution error: no result was recorded".to_owned(),
        Outcome::Error => json!({"content": content(), "isError": true}).to_string(),
        _ => json!({"content": content()}).to_string(),
    }
}
