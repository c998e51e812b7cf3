//! Whether the request that a file gives for a call is the one that its harness's rules give.

use std::rc::Rc;

use serde_json::json;
use sessum_core::Text;
use sessum_core::model::{Session, Span, SpanKind};
use sessum_core::request::{Fidelity, Message, Rebuilder, Request, Role};

use super::context::{Context, Tree};
use super::items;
use super::log::{Members, members};
use super::plan::Plan;

type Rules<'s> = Box<dyn FnMut(&'s Span) -> Option<Request> + 's>;

/// Compares the calls of one thread, in reading order.
pub(super) struct Witness<'s> {
    rules: Rules<'s>,
    /// The request of the first call, which is needed ahead of its turn.
    first: Option<Request>,
    system: Option<Text>,
    /// The messages that were last compared, and their items. Most requests only add to these.
    messages: Vec<Message>,
    sent: Context,
    tree: Tree,
    /// A difference stays in every later request, so rebuilding those would be quadratic work for nothing.
    has_diverged: bool,
}

impl<'s> Witness<'s> {
    /// `None` if the harness's rules cannot be followed for this thread.
    pub(super) fn new(rebuilder: &'s Rebuilder, session: &'s Session, plan: &Plan<'s>) -> Option<Self> {
        let is_own_call = |span: &&Span| {
            !span.inherited && matches!(&span.kind, SpanKind::Llm(call) if super::thread::is_reply(call))
        };
        let first = plan.spans.iter().copied().find(is_own_call)?;
        let agent = plan.run.as_ref().map(|run| run.span);
        let mut rules = rebuilder.verbatim(session, agent, plan.spans.clone())?;
        let first = rules(first);
        Some(Self {
            rules: Box::new(rules),
            system: first.as_ref().and_then(|request| request.system.clone()),
            first,
            messages: Vec::new(),
            sent: Context::default(),
            tree: Tree::default(),
            has_diverged: false,
        })
    }

    /// Whether the harness sent `text` as the system prompt.
    pub(super) fn is_system_prompt(&self, text: &str) -> bool {
        self.system.as_ref().is_some_and(|system| system == text)
    }

    /// Says that the context is no longer an extension of the last one.
    pub(super) fn start_over(&mut self) {
        self.has_diverged = false;
    }

    /// The members of a `response` that vouch for its request; none unless `context` is what `call` was sent.
    pub(super) fn vouch(&mut self, call: &'s Span, tree: &mut Tree, context: &Context) -> Members {
        if self.has_diverged {
            return Members::new();
        }
        let first = self.first.take().filter(|request| request.span_id == call.id);
        let Some(request) = first.or_else(|| (self.rules)(call)) else { return Members::new() };
        let gaps: Vec<_> = request.gaps.iter().map(|gap| gap.code).collect();
        let hash = self.hash(request).filter(|sent| tree.request_hash(context).as_ref() == Some(sent));
        self.has_diverged = hash.is_none();
        hash.map(|hash| members([("request_hash", hash.into()), ("sessum:request_gaps", json!(gaps))]))
            .unwrap_or_default()
    }

    /// `None` if the messages are in doubt, or items cannot hold them whole.
    fn hash(&mut self, request: Request) -> Option<String> {
        let is_whole = |message: &Message| {
            message.content.iter().all(|block| items::holds(block, message.role == Role::Assistant))
        };
        if request.fidelity != Fidelity::Rebuilt || !request.messages.iter().all(is_whole) {
            return None;
        }
        if !request.messages.starts_with(&self.messages) {
            self.messages.clear();
            self.sent = Context::default();
            self.tree = Tree::default();
        }
        for item in request.messages[self.messages.len()..].iter().flat_map(items_of) {
            self.tree.extend(&mut self.sent, item);
        }
        self.messages = request.messages;
        self.sent.settings =
            Rc::new(members([("model", request.model.into()), ("instructions", json!(request.system))]));
        self.tree.request_hash(&self.sent)
    }
}

fn items_of(message: &Message) -> Vec<serde_json::Value> {
    match message.role {
        Role::Assistant => {
            let calls = message.tool_calls.iter().map(|call| {
                let id = call.call_id.as_deref().unwrap_or_default();
                items::function_call(id, &call.name, call.input.as_ref())
            });
            items::reply(&message.content).into_iter().chain(calls).collect()
        }
        Role::Tool => {
            vec![items::function_output(message.call_id.as_deref().unwrap_or_default(), &message.content)]
        }
        _ => vec![items::prompt(&message.content)],
    }
}
