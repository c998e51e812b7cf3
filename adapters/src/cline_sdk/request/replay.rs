//! The requests of one history, replayed from its first message as one Cline process would make them.

use std::path::Path;

use rustc_hash::FxHashMap;
use serde::Deserialize;
use sessum_core::Text;
use sessum_core::json::{RawJson, Record};
use sessum_core::model::{Block, Origin, Span, SpanKind};
use sessum_core::request::{GapCode, Rebuild, Role, Sent, Thread};

use super::compacted::Compacted;
use super::context::Context;
use super::limits::Generation;
use super::{BuiltRequest, RequestBuilder, RequestLimits};
use crate::cline_sdk::copies::Copied;
use crate::cline_sdk::stored::{Envelope, HistoryFile, Manifest, Message};
use crate::cline_sdk::user_runs::runs_of;
use crate::cline_sdk::{find_sessions, js};

pub(in crate::cline_sdk) fn rebuild<'a>(thread: &Thread<'a>) -> Option<Rebuild<'a>> {
    let mut replay = Replay::open(thread)?;
    Some(Box::new(move |call| replay.request(call)))
}

struct Replay {
    messages: Vec<Record<Message>>,
    /// Who wrote each prompt, by its number in the file.
    origins: FxHashMap<u64, Origin>,
    /// How many of the first messages another harness wrote.
    foreign: usize,
    system: Option<Text>,
    is_generation_known: bool,
    builder: RequestBuilder,
    /// How many messages have been replayed.
    passed: usize,
    history: Context,
    compacted: Compacted,
    /// Whether a run began after reads had been replaced. A new process would have batched them anew.
    may_have_restarted: bool,
}

impl Replay {
    fn open(thread: &Thread<'_>) -> Option<Self> {
        let files = thread.files();
        let is_reply = |span: &&&Span| matches!(&span.kind, SpanKind::Llm(call) if !call.aggregate);
        let file = &thread.spans().iter().find(is_reply)?.source.as_ref()?.file;
        let path = Path::new(&**file);
        let envelope = Envelope::of(files.document::<HistoryFile<Message>>(path).value?)?;
        let record = |span: &Span| span.source.as_ref().filter(|source| source.file == *file)?.record;
        let prompts = thread.spans().iter().filter_map(|span| match &span.kind {
            SpanKind::Prompt(prompt) => Some((record(span), prompt)),
            _ => None,
        });
        // The system prompt is the harness's one prompt that is not a message.
        let system =
            prompts.clone().find(|(record, prompt)| record.is_none() && prompt.origin == Origin::Harness);
        let system = system.and_then(|(_, prompt)| prompt.content.first()?.as_text().cloned());

        let sessions = if thread.agent().is_none() { find_sessions(files, path).ok()? } else { Vec::new() };
        let lead = sessions.into_iter().find(|session| session.history.as_deref() == Some(path));
        let manifest: Option<Manifest> =
            lead.as_ref().and_then(|lead| files.document(lead.manifest.as_ref()?).value);
        let sidecar =
            lead.as_ref().and_then(|lead| Some(files.document::<RawJson>(lead.sidecar.as_ref()?).value));
        let foreign =
            lead.map_or(0, |lead| Copied::find(&lead.id, &manifest.unwrap_or_default(), &envelope).length);

        let client =
            envelope.origin.parse::<String>("source").zip(envelope.origin.parse::<String>("version"));
        let generation = client.and_then(|(source, version)| Generation::of_client(&source, &version));
        let guess = if envelope.origin.is_empty() { Generation::Earlier } else { Generation::Current };
        Some(Self {
            origins: prompts.filter_map(|(record, prompt)| Some((record?, prompt.origin))).collect(),
            foreign,
            system: system.or_else(|| role_prompt(thread, &envelope)),
            is_generation_known: generation.is_some(),
            builder: RequestBuilder::new(RequestLimits::of(generation.unwrap_or(guess))),
            passed: 0,
            history: Context::default(),
            compacted: sidecar.map_or_else(Compacted::default, |sidecar| {
                Compacted::new(sidecar.as_ref(), envelope.messages())
            }),
            may_have_restarted: false,
            messages: envelope.messages?.into_iter().collect(),
        })
    }

    /// `None` for a reply that Cline did not ask for, or that the file no longer holds.
    fn request(&mut self, call: &Span) -> Option<Sent> {
        let number = call.source.as_ref()?.record?;
        let place = self.messages.binary_search_by_key(&number, |message| message.number).ok()?;
        if place < self.passed.max(self.foreign) || !self.messages[place].is_reply() {
            return None;
        }
        while self.passed < place {
            self.arrive();
            self.pass();
        }
        self.arrive();
        let context = self.compacted.context().unwrap_or(&self.history);
        let built = self.builder.prepare(context);
        let mut sent = Sent::default();
        sent.messages = built.messages();
        sent.system = self.compacted.system().or(self.system.as_ref()).cloned();
        drop_unsent_reasoning(&mut sent, self.messages[place].provider());
        self.declare_gaps(&built, context, &mut sent);
        self.compacted.declare_gaps(&self.messages[place], &mut sent);
        self.pass();
        Some(sent)
    }

    /// Does what Cline did just before the next message.
    fn arrive(&mut self) {
        self.compacted.arrive_at(self.passed, &self.messages, &self.origins);
        if self.passed >= self.foreign && self.messages[self.passed].is_reply() {
            // Cline prepares the whole history first, so reads that were compacted away count towards a batch.
            self.builder.observe(&self.history);
            if let Some(context) = self.compacted.context() {
                self.builder.observe(context);
            }
        }
    }

    fn pass(&mut self) {
        let stored = &self.messages[self.passed];
        let (message, origin) = (js::read(&stored.raw), self.origins.get(&stored.number).copied());
        let begins_run = runs_of(&message) > 0;
        self.may_have_restarted |= begins_run && !self.builder.rewrites.is_empty();
        self.history.push(&message, origin.or(stored.is_compaction().then_some(Origin::Harness)));
        self.compacted.push(stored, &message, origin, begins_run);
        self.passed += 1;
    }

    fn declare_gaps(&self, built: &BuiltRequest, context: &Context, sent: &mut Sent) {
        let is_current = self.builder.limits.generation == Generation::Current;
        let traits = built.traits;
        let depends_on_version = traits.long_read || traits.long_cached_result || traits.over_text_budget;
        let has_media = (sent.messages.iter().flat_map(|message| &message.content))
            .any(|block| matches!(block, Block::Image(_) | Block::File(_)));
        if sent.system.is_some() {
            sent.gap(
                GapCode::SystemPrompt,
                "only one system prompt is stored; this call's may have differed",
            );
        }
        if depends_on_version && !self.is_generation_known {
            let message = "how long results are cut depends on the version of the SDK, which is not known";
            sent.gap(GapCode::HarnessRules, message);
        }
        if traits.long_cached_result && is_current {
            let message =
                "a long result was followed by the random address of its cached whole, which is not stored";
            sent.gap(GapCode::ToolResult, message);
        }
        if self.may_have_restarted {
            let message = "if Cline was restarted between prompts, it replaced outdated reads at other times";
            sent.gap(GapCode::ToolResult, message);
        }
        if has_media {
            sent.gap(
                GapCode::Media,
                "a model that does not take these media was sent a notice in their place",
            );
        }
        if context.has_oddities {
            sent.gap(GapCode::History, "messages or blocks of an unknown kind are left out");
        }
    }
}

/// A teammate's system prompt is the role that it was last spawned with.
fn role_prompt(thread: &Thread<'_>, history: &Envelope) -> Option<Text> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Spawn {
        agent_id: String,
        role_prompt: Text,
    }

    let (run, teammate) = (thread.agent()?, history.origin.parse::<String>("subagent")?);
    let earlier = thread.session().spans.iter().take_while(|span| span.seq < run.seq);
    let spawns = earlier.filter_map(|span| match &span.kind {
        SpanKind::Tool(tool) if tool.name == "team_spawn_teammate" => tool.input.as_ref()?.parse::<Spawn>(),
        _ => None,
    });
    spawns.filter(|spawn| spawn.agent_id == teammate).last().map(|spawn| spawn.role_prompt.trim())
}

/// Anthropic's library sends only reasoning that is signed, and Cline sends Cerebras none.
fn drop_unsent_reasoning(sent: &mut Sent, provider: Option<&str>) {
    let is_dropped = |block: &Block| match (block, provider) {
        (Block::Thinking(thinking), Some("anthropic")) => thinking.signature.is_none(),
        (Block::Thinking(_), Some("cerebras")) => true,
        _ => false,
    };
    sent.messages.retain_mut(|message| {
        message.content.retain(|block| !is_dropped(block));
        message.role != Role::Assistant || !message.content.is_empty() || !message.tool_calls.is_empty()
    });
}
