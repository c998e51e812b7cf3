//! OpenAI-style `messages`, one conversation a line, for fine-tuning and evaluation tools.

mod conversation;
mod messages;
mod parts;
mod verify;

use std::collections::BTreeMap;

use sessum_core::Histories;
use sessum_core::model::{Session, Span};
use sessum_core::schema::NamedSchema;

use self::conversation::{Conversation, Metadata};
use crate::dialogue::{self, Reasoning};
use crate::losses::Losses;
use crate::{Encoded, Error, Exported, Format, FormatRegistration, Options, Target, Verifier, jsonl};

/// What the format `chat` writes. The default is what OpenAI's fine-tuning takes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct ChatOptions {
    /// Whether the arguments of a tool call are an object, as Hugging Face's templates want, and not JSON text.
    pub object_arguments: bool,
    /// Whether a reply has its reasoning, as `reasoning_content`.
    pub reasoning: bool,
    /// Whether each compaction begins a new line, with the context that it left.
    pub split_at_compactions: bool,
}

struct Chat;

inventory::submit!(FormatRegistration::new(&Chat));
inventory::submit!(NamedSchema::of::<Conversation>("chat"));

impl Format for Chat {
    fn name(&self) -> &str {
        "chat"
    }

    fn description(&self) -> &str {
        "OpenAI-style messages, one conversation a line"
    }

    fn encode(&self, session: &Session, options: &Options) -> Result<Encoded, Error> {
        let mut losses = Losses::default();
        let lines = jsonl::lines(of_session(session, options.chat, &mut losses)).map_err(Error::Encode)?;
        Ok(losses.with_bytes(lines))
    }

    fn export(&self, histories: Histories, target: &Target) -> Result<Exported, Error> {
        let options = target.options.chat;
        jsonl::export_lines(histories, target, |session, losses| of_session(session, options, losses))
    }

    fn verifier(&self) -> Option<Verifier> {
        Some(Box::new(verify::faults))
    }
}

fn of_session(session: &Session, options: ChatOptions, losses: &mut Losses) -> Vec<Conversation> {
    let mut threads = BTreeMap::<_, Vec<_>>::new();
    for span in &session.spans {
        threads.entry(span.thread_id).or_default().push(span);
    }
    let mut threads: Vec<_> = threads.into_values().collect();
    threads.sort_by_key(|spans| spans[0].seq);
    threads.iter().flat_map(|spans| of_thread(session, spans, options, losses)).collect()
}

fn of_thread(
    session: &Session,
    spans: &[&Span],
    options: ChatOptions,
    losses: &mut Losses,
) -> Vec<Conversation> {
    let reasoning = if options.reasoning { Reasoning::Kept } else { Reasoning::Dropped };
    let dialogue = dialogue::of(spans.iter().copied(), reasoning, losses);
    let parts = if options.split_at_compactions {
        parts::between_compactions(&dialogue, spans, &session.harness)
    } else {
        vec![parts::whole(&dialogue)]
    };

    let mut conversations = Vec::new();
    for (compactions, part) in parts.iter().enumerate() {
        let Some((messages, model)) = messages::of(part, options, losses) else { continue };
        let metadata = Metadata {
            session_id: session.id,
            thread_id: spans[0].thread_id,
            harness: session.harness.clone(),
            model,
            compactions: options.split_at_compactions.then_some(compactions),
        };
        conversations.push(Conversation { messages, metadata });
    }
    if conversations.is_empty() {
        losses.add("threads without a reply of their own");
    }
    conversations
}
