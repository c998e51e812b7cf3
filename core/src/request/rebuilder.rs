//! From a finished session to its requests, one at a time.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::{Fidelity, GapCode, Message, Rebuild, Request, Sent, Thread, ToolCall, approximate};
use crate::builder::digest_media;
use crate::detail::Detail;
use crate::files::Files;
use crate::guard::guarded;
use crate::model::{
    Block, Llm, Purpose, SCHEMA_VERSION, Session, SessionId, Severity, Span, SpanId, SpanKind,
};
use crate::privacy::Privacy;

/// A harness's rules for requests, as [`Adapter::requests`](crate::Adapter::requests) gives them.
pub(crate) type Rules = Arc<dyn for<'a> Fn(Thread<'a>) -> Option<Rebuild<'a>> + Send + Sync>;

/// Rebuilds the requests of the sessions of one run; see [`Histories::rebuilder`](crate::Histories::rebuilder).
///
/// An adapter may read a session's files again for this, so changes made to the [`Session`] after it was
/// read need not show in its requests. The run's [`Privacy`] applies to them.
#[derive(Clone)]
pub struct Rebuilder {
    /// The rules for each session that was found in its harness's own files. One that is only in an export
    /// has none: the files that it names may be gone, or be something else on this machine.
    pub(crate) rules: FxHashMap<SessionId, Rules>,
    pub(crate) files: Files,
    pub(crate) detail: Detail,
    pub(crate) privacy: Privacy,
}

impl Rebuilder {
    /// The request of each model call that is neither inherited nor an aggregate, in reading order.
    ///
    /// Together they are quadratic in the session's size, so each is made only when it is asked for.
    pub fn requests<'a>(&'a self, session: &'a Session) -> impl Iterator<Item = Request> + 'a {
        self.rebuild(session, |span, call| !span.inherited && !call.aggregate)
    }

    /// The request of any one `llm` span. No other is rebuilt.
    pub fn request(&self, session: &Session, call: SpanId) -> Option<Request> {
        self.rebuild(session, |span, _| span.id == call).next()
    }

    /// For comparing with what was sent: a function from the `llm` spans of one thread, asked about in
    /// reading order, to their requests by the harness's own rules. A call that is not asked about costs
    /// nothing, and none is approximated. `agent` is the span of the sub-agent's run, and `spans` are the
    /// thread's own, among which `agent` spans are ignored.
    ///
    /// `None` if the rules are not known, or the run's [`Privacy`] may change a request.
    pub fn verbatim<'a>(
        &'a self,
        session: &'a Session,
        agent: Option<&'a Span>,
        mut spans: Vec<&'a Span>,
    ) -> Option<impl FnMut(&'a Span) -> Option<Request> + 'a> {
        if self.privacy.redactor.is_some() || self.privacy.max_text.is_some() {
            return None;
        }
        spans.retain(|span| !matches!(span.kind, SpanKind::Agent(_)));
        let mut rebuild = self.open(session, Waiting { agent, spans, ..Waiting::default() }).rules?;
        Some(move |span: &'a Span| match &span.kind {
            SpanKind::Llm(call) if !call.aggregate => {
                Some(self.finish(session, span, call, survive(session, || rebuild(span))?, Fidelity::Rebuilt))
            }
            _ => None,
        })
    }

    fn rebuild<'a>(
        &'a self,
        session: &'a Session,
        is_wanted: impl Fn(&Span, &Llm) -> bool,
    ) -> impl Iterator<Item = Request> {
        let mut threads = FxHashMap::<_, Waiting<'a>>::default();
        let mut calls = Vec::new();
        for span in &session.spans {
            let thread = threads.entry(span.thread_id).or_default();
            match &span.kind {
                SpanKind::Agent(_) => thread.agent = span.thread_id.and(Some(span)),
                _ => thread.spans.push(span),
            }
            if let SpanKind::Llm(call) = &span.kind
                && is_wanted(span, call)
            {
                thread.last_wanted = span.id;
                calls.push((span, call));
            }
        }
        let mut open = FxHashMap::default();
        calls.into_iter().map(move |(span, call)| {
            let thread = open
                .entry(span.thread_id)
                .or_insert_with(|| self.open(session, threads.remove(&span.thread_id).unwrap_or_default()));
            let (sent, fidelity) = thread.sent(span, call);
            if thread.last_wanted == span.id {
                open.remove(&span.thread_id);
            }
            let mut request = self.finish(session, span, call, sent, fidelity);
            protect(&mut request, &self.privacy);
            request
        })
    }

    fn open<'a>(&'a self, session: &'a Session, waiting: Waiting<'a>) -> Open<'a> {
        let thread =
            Thread { session, files: &self.files, agent: waiting.agent, spans: waiting.spans.into() };
        let rules = match self.rules.get(&session.id) {
            // An adapter would read withheld content from the files again.
            Some(rules) if session.content_level.is_none() => survive(session, || rules(thread.clone())),
            _ => None,
        };
        Open { thread, rules, last_wanted: waiting.last_wanted }
    }

    fn finish(
        &self,
        session: &Session,
        span: &Span,
        call: &Llm,
        mut sent: Sent,
        fidelity: Fidelity,
    ) -> Request {
        if sent.system.is_none() && !sent.gaps.iter().any(|gap| gap.code == GapCode::SystemPrompt) {
            sent.gap(GapCode::SystemPrompt, "the system prompt is not known");
        }
        sent.gap(GapCode::ToolDefinitions, "tool definitions are not rebuilt");
        if follows_damage(session, span) {
            sent.gap(GapCode::History, "a part of the history before this call could not be read");
        }
        for block in sent.messages.iter_mut().flat_map(|message| &mut message.content) {
            if let Block::Image(media) | Block::File(media) = block
                && media.sha256.is_none()
            {
                digest_media(media, self.detail == Detail::Media);
            }
        }
        let is_partial =
            fidelity == Fidelity::Rebuilt && sent.gaps.iter().any(|gap| gap.code.concerns_messages());
        Request {
            schema_version: SCHEMA_VERSION,
            session_id: session.id,
            harness: session.harness.clone(),
            harness_session_id: session.harness_session_id.clone(),
            span_id: span.id,
            thread_id: span.thread_id,
            time: span.time(),
            purpose: call.purpose,
            model: call.model.clone(),
            provider: call.provider.clone(),
            inherited: span.inherited,
            abandoned: span.abandoned,
            fidelity: if is_partial { Fidelity::Partial } else { fidelity },
            gaps: sent.gaps,
            system: sent.system,
            messages: sent.messages,
        }
    }
}

/// A thread whose first wanted call has not come yet.
#[derive(Default)]
struct Waiting<'a> {
    agent: Option<&'a Span>,
    spans: Vec<&'a Span>,
    last_wanted: SpanId,
}

struct Open<'a> {
    thread: Thread<'a>,
    rules: Option<Rebuild<'a>>,
    last_wanted: SpanId,
}

impl<'a> Open<'a> {
    fn sent(&mut self, span: &'a Span, call: &Llm) -> (Sent, Fidelity) {
        if !call.aggregate
            && let Some(rebuild) = &mut self.rules
            && let Some(sent) = survive(self.thread.session, || rebuild(span))
        {
            return (sent, Fidelity::Rebuilt);
        }
        if call.purpose != Purpose::Other {
            return (approximate::since_compaction(&self.thread, span), Fidelity::Approximate);
        }
        let mut sent = Sent::default();
        sent.gap(GapCode::History, "the history does not hold what calls outside the conversation were sent");
        (sent, Fidelity::Unknown)
    }
}

/// After a panic in an adapter, the call is left to the core and so marked as approximate.
fn survive<T>(session: &Session, work: impl FnOnce() -> Option<T>) -> Option<T> {
    guarded(&session.harness, "".as_ref(), work).ok().flatten()
}

/// A request may be rebuilt from the files, and so hold what its session no longer does. That of a session whose
/// content is withheld never is. Its other fields are copies from a session that has been redacted.
fn protect(request: &mut Request, privacy: &Privacy) {
    privacy.redact(|redaction| {
        if let Some(system) = &mut request.system {
            redaction.text(system);
        }
        for Message { content, tool_calls, call_id, name, role: _, origin: _, is_error: _ } in
            &mut request.messages
        {
            redaction.blocks(content);
            redaction.strings([call_id, name]);
            for ToolCall { call_id, name, input } in tool_calls {
                redaction.call(name, call_id, input);
            }
        }
    });
    for message in &mut request.messages {
        privacy.cap(&mut message.content);
    }
}

fn follows_damage(session: &Session, call: &Span) -> bool {
    let Some(source) = &call.source else { return false };
    session.findings.iter().any(|finding| {
        finding.severity == Severity::Error
            && finding.file.as_deref() == Some(&*source.file)
            && finding.record.zip(source.record).is_none_or(|(damaged, own)| damaged <= own)
    })
}
