//! A part of a thread as messages in the order that chat templates take.

use sessum_core::model::{Origin, Outcome};

use super::ChatOptions;
use super::conversation::{Arguments, Function, Message, Role, ToolCall};
use super::parts::{Entry, Part};
use crate::dialogue::{self, Said, ToolUse};
use crate::losses::Losses;

/// The messages up to the part's last reply of its own, and the model that wrote it. `None` if it has none.
pub(super) fn of(
    part: &Part<'_, '_>,
    options: ChatOptions,
    losses: &mut Losses,
) -> Option<(Vec<Message>, Option<String>)> {
    let mut messages = Vec::new();
    if !part.system.is_empty() {
        messages.push(Message::new(Role::System, part.system.join("\n\n")));
    }
    let (mut input, mut model, mut last_own) = (Input::default(), None, None);
    for entry in &part.entries {
        match entry {
            Entry::Summary(words) | Entry::Said(Said::Prompt { origin: Origin::Harness, words, .. }) => {
                input.texts.push(marked(words));
            }
            Entry::Said(Said::Prompt { words, .. }) => {
                input.texts.push(words.clone());
                input.has_prompt = true;
            }
            Entry::Said(Said::Reply { span, call, words, reasoning, tools }) => {
                std::mem::take(&mut input).add_to(&mut messages);
                let mut reply = Message::new(Role::Assistant, words.clone());
                reply.tool_calls = tools.iter().map(|used| tool_call(used, options)).collect();
                if !reasoning.is_empty() {
                    reply.reasoning_content = Some(reasoning.clone());
                }
                if span.inherited || span.seq < part.first_new {
                    reply.weight = Some(0);
                } else {
                    last_own = Some(messages.len());
                    model = call.model.clone().or(model);
                }
                messages.push(reply);
                messages.extend(tools.iter().map(result));
            }
        }
    }
    let end = last_own? + 1;
    for _ in end..messages.len() + input.texts.len() {
        losses.add("messages after the last reply");
    }
    messages.truncate(end);
    Some((messages, model))
}

/// All that was said to the model since its last reply, but for the results of tools.
#[derive(Default)]
struct Input {
    texts: Vec<String>,
    /// Whether any of it is the person's, or a sub-agent's task.
    has_prompt: bool,
}

impl Input {
    fn add_to(self, messages: &mut Vec<Message>) {
        let text = self.texts.join("\n\n");
        match messages.last_mut() {
            Some(last) if text.is_empty() && last.role != Role::System => {}
            // Templates take a `user` message for a new turn, and drop the reasoning before it.
            Some(last) if last.role == Role::Tool && !self.has_prompt => {
                last.content.push_str("\n\n");
                last.content.push_str(&text);
            }
            _ if text.is_empty() => {
                messages.push(Message::new(Role::User, "[no prompt was recorded]".to_owned()))
            }
            _ => messages.push(Message::new(Role::User, text)),
        }
    }
}

/// The harness's words, in a mark that nothing in them can end.
fn marked(words: &str) -> String {
    format!("<harness>\n{}\n</harness>", words.replace("</harness>", r"<\/harness>"))
}

fn tool_call(used: &ToolUse<'_>, options: ChatOptions) -> ToolCall {
    let arguments = if options.object_arguments {
        Arguments::Object(dialogue::arguments_object(used.tool))
    } else {
        Arguments::Text(dialogue::arguments(used.tool))
    };
    let function = Function { name: used.tool.name.clone(), arguments };
    ToolCall { id: used.id.clone(), kind: "function".to_owned(), function }
}

fn result(ToolUse { tool, id, words, .. }: &ToolUse<'_>) -> Message {
    let is_missing = tool.outcome == Outcome::Unanswered && words.is_empty();
    let content = if is_missing { "[no result was recorded]" } else { words };
    Message { tool_call_id: Some(id.clone()), ..Message::new(Role::Tool, content.to_owned()) }
}
