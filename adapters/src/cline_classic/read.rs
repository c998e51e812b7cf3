//! From a task's files to spans, request by request.

use std::path::Path;

use sessum_core::builder::SpanRef;
use sessum_core::json::{RawJson, Record, Records};
use sessum_core::model::{
    Block, Event, Finding, FindingCode, Llm, Origin, Prompt, Purpose, StopReason, Timestamp, Tool,
};
use sessum_core::{Key, SessionBuilder};

use super::align::{self, Request};
use super::compaction::Compactions;
use super::file::{Message, Metadata, Model, Shown};
use super::history::OpenCalls;
use super::index::{self, Item};
use super::reply::Reply;
use super::task::Task;
use super::usage::Bill;
use super::variant::Variant;
use super::{handovers, tools, wrappers};
use crate::shared::input_count::Version;

/// A call by which Roo Code started a sub-task.
pub(super) struct Delegation {
    pub(super) at: Option<Timestamp>,
    pub(super) span: SpanRef<Tool>,
    pub(super) mode: Option<String>,
}

/// One task that is being read.
pub(super) struct Reading<'t, 'a> {
    pub(super) session: &'t mut SessionBuilder<'a>,
    pub(super) task: &'t Task,
    pub(super) variant: Variant,
    pub(super) history: &'t [Record<Message>],
    pub(super) metadata: &'t Metadata,
    /// How many of the history's messages have been read.
    pub(super) messages_read: usize,
    /// Whether the last of those has words that the view shows later.
    pub(super) has_read_ahead: bool,
    /// Who wrote the next prompt: a sub-task's first is its parent's.
    pub(super) origin: Origin,
    /// The last prompt since the last reply. The history's copy of its words is a repeat.
    pub(super) prompt: Option<SpanRef<Prompt>>,
    pub(super) calls: OpenCalls,
    pub(super) model: Model,
    pub(super) compactions: Compactions,
    versions: Vec<(Timestamp, Version)>,
    delegations: Vec<Delegation>,
    has_usage: bool,
}

/// Reads a task into the current thread. Only the root of a session fills its header.
pub(super) fn read(task: &Task, is_root: bool, session: &mut SessionBuilder<'_>) -> Vec<Delegation> {
    let view: Records<Shown> = task.view.as_ref().and_then(|path| session.document(path)).unwrap_or_default();
    let history: Records<Message> =
        task.history.as_ref().and_then(|path| session.document(path)).unwrap_or_default();
    let metadata: Metadata =
        task.metadata.as_ref().and_then(|path| session.document(path)).unwrap_or_default();
    let item = index::read_item(task, session);
    keep_other_files(task, &metadata, item.as_ref(), session);

    let (opening, mut requests) = align::split(&view);
    align::pair(&mut requests, &history);
    let bills = requests.iter().filter_map(|request| request.bill.as_ref());
    let variant = Variant::detect(task.path(), task.has_uuid(), &view, &history, bills);
    if is_root {
        let header = session.header();
        let listed_cwd =
            item.as_ref().and_then(|item| item.cwd_on_task_initialization.clone().or(item.workspace.clone()));
        header.cwd = listed_cwd.filter(|cwd| !cwd.is_empty()).or_else(|| match history.first() {
            Some(first) => first.texts().rev().find_map(wrappers::cwd),
            None => wrappers::cwd(&requests.first()?.started.member("request")?),
        });
        (header.harness_variant, header.harness_version) =
            (Some(variant.name().to_owned()), metadata.version());
        header.harness_status = item.as_ref().and_then(|item| item.status.clone());
        (header.started_at, header.ended_at) = (task.started_at, view.last().and_then(|last| last.ts));
    }

    let reports_back = |shown: &Record<Shown>| shown.text.starts_with(r#"{"tool":"finishTask""#);
    let is_subtask = task.parent.is_some() || (variant != Variant::Cline && view.iter().any(reports_back));
    let is_carried_on =
        variant == Variant::Cline && view.first().is_some_and(|first| handovers::is_summary(&first.text));
    let mut reading = Reading {
        session,
        task,
        variant,
        history: &history,
        metadata: &metadata,
        messages_read: 0,
        has_read_ahead: false,
        origin: if is_subtask || is_carried_on { Origin::Agent } else { Origin::Person },
        prompt: None,
        calls: OpenCalls::default(),
        model: Model::default(),
        compactions: Compactions::new(&view),
        versions: metadata.versions(),
        delegations: Vec::new(),
        has_usage: false,
    };
    reading.read_opening(opening);
    requests.iter().for_each(|request| reading.read_request(request));
    reading.read_messages(history.len(), None);
    reading.finish_compactions(view.last());
    item.iter().for_each(|item| reading.read_listed_totals(item));
    reading.delegations
}

fn keep_other_files(task: &Task, metadata: &Metadata, item: Option<&Item>, session: &mut SessionBuilder<'_>) {
    session.keep_members("task_metadata", &metadata.rest);
    item.iter().for_each(|item| session.keep_members("history_item", &item.rest));
    if let Some(replacements) = task.replacements.as_ref().and_then(|path| session.document::<RawJson>(path))
    {
        session.keep_member("context_history", &replacements);
    }
    if let Some(path) = task.missing_file() {
        let message = "one of the task's two files is absent, so it was read from the other";
        session.add_finding(Finding::new(FindingCode::MissingFile, message).in_file(&path));
    }
    for path in &task.skipped {
        session.add_finding(
            Finding::new(FindingCode::SkippedFile, "it is no part of the history").in_file(path),
        );
    }
}

impl Reading<'_, '_> {
    fn read_request(&mut self, request: &Request<'_>) {
        let (started, unread) = (request.started, self.messages_read);
        // A merged message waits for the prompt that resumed the task, unless a reply comes between.
        self.has_read_ahead |= request.is_merged && request.was_answered();
        if !request.is_merged || self.has_read_ahead {
            self.read_messages(request.sent, started.ts);
        }
        let answer = request.answer.and_then(|place| self.history.get(place));
        let reply = match answer {
            Some(answer) => Reply::of_message(answer, self.variant, self.session.keeps_content()),
            None => Reply::of_view(request.following),
        };
        if self.messages_read == unread && !self.has_read_ahead && request.was_answered() {
            self.read_rendering(started);
        }
        self.has_read_ahead &= request.is_merged;
        self.messages_read = self.messages_read.max(request.answer.map_or(0, |place| place + 1));
        self.choose_model(
            started.model.as_ref().or(answer.and_then(|answer| answer.model_info.as_ref())),
            started.ts,
        );
        self.read_compactions(request, reply.summary.is_some());

        let unknown = Bill::default();
        let bill = request.bill.as_ref().unwrap_or(&unknown);
        let gave_up = request.following.iter().any(|shown| shown.kind() == "api_req_failed");
        let is_call = bill.is_billed() || !reply.is_empty() || !(gave_up || bill.cancel_reason.is_some());
        self.read_preamble(request);
        self.enter_view(started);
        if request.bill.is_none() {
            self.session.note(FindingCode::MalformedRecord, "the usage of a request is not valid JSON");
            self.session.keep_record(&started.raw);
        }
        let key = self.key_of(started);
        let is_aborted = bill.cancel_reason.as_deref() == Some("user_cancelled")
            || reply.broken_off == Some(StopReason::Aborted);
        if is_call {
            let cancelled = bill
                .cancel_reason
                .as_ref()
                .map(|_| if is_aborted { StopReason::Aborted } else { StopReason::Error });
            let call = self.report_call(key, reply, answer, started.ts);
            self.charge(call, bill, started.ts);
            self.session.edit(call).stop_reason(cancelled).native(&started.rest);
            // After a resume, the next request says nothing about when the tools ended.

            self.calls.ended_at = request.next.and_then(|next| next.ts).filter(|_| !request.was_left());
        }
        if is_aborted || (bill.cancel_reason.is_some() && (is_call || !gave_up)) {
            self.enter_view(started);
            self.session
                .event(if is_aborted { Event::INTERRUPT } else { Event::API_ERROR })
                .key(key)
                .at(answer.and_then(|answer| answer.ts).or(started.ts))
                .content(bill.streaming_failed_message.clone().map(Block::text))
                .member("cancelReason", &RawJson::of(&bill.cancel_reason));
        }
        self.read_following(request);
    }

    /// Reports a model call and its tool calls.
    pub(super) fn report_call(
        &mut self,
        key: Key,
        reply: Reply,
        answer: Option<&Record<Message>>,
        at: Option<Timestamp>,
    ) -> SpanRef<Llm> {
        answer.iter().for_each(|answer| self.enter_history(answer));
        self.finish_summary();
        let before = self.session.mark();
        let mut call = self
            .session
            .llm()
            .key(key)
            .started_at(at)
            .purpose(if reply.summary.is_some() { Purpose::Compaction } else { Purpose::Conversation })
            .stop_reason(reply.stop_reason())
            .content(reply.content)
            .native(&reply.native);
        if let Some(answer) = answer {
            call = call.ended_at(answer.ts).response_id(answer.id.as_deref()).native(&answer.rest);
        }
        let call = call.handle();

        (self.calls, self.prompt) = (OpenCalls::default(), None);
        for asked in reply.calls {
            let category = tools::category(&asked.tool, self.variant);
            let span = asked.acts().then(|| {
                let tool = self.session.tool_call(call, &asked.tool, category, asked.id.clone());
                tool.input(asked.input.as_ref()).command(asked.command).native(&asked.native).handle()
            });
            if let Some(span) = span.filter(|_| asked.tool == "new_task") {
                self.delegations.push(Delegation {
                    at: at.or(answer.and_then(|answer| answer.ts)),
                    span,
                    mode: asked.mode,
                });
            }
            self.calls.push(asked.tool, asked.id, category, span);
        }
        if let Some(answer) = answer {
            self.compactions.place(answer, before..self.session.mark());
        }
        if let Some(summary) = reply.summary {
            self.compactions.propose(
                key,
                summary,
                answer.and_then(|answer| answer.ts).or(at),
                self.calls.has("summarize_task"),
            );
        }
        call
    }

    /// Gives a call the current model, and what `bill` says.
    pub(super) fn charge(&mut self, call: SpanRef<Llm>, bill: &Bill, at: Option<Timestamp>) {
        self.has_usage |= bill.is_billed();
        let earlier = &self.versions[..self.versions.partition_point(|&(since, _)| Some(since) <= at)];
        let usage = bill.usage(self.variant, &self.model, earlier.last().map(|&(_, version)| version), at);
        self.session.note_unknown_usage(Some(usage), &bill.rest);
        let call = self
            .session
            .edit(call)
            .model(self.model.model_id.as_deref())
            .provider(self.model.provider_id.as_deref())
            .usage(usage)
            .recorded_cost(bill.cost.filter(|cost| bill.is_billed() || cost.as_dollars() > 0.0))
            .native(&bill.rest);
        let protocol = bill.api_protocol.as_ref().map(RawJson::of);
        let members = [("mode", self.model.mode.as_ref()), ("apiProtocol", protocol.as_ref())];
        members
            .into_iter()
            .filter_map(|(name, value)| Some((name, value?)))
            .fold(call, |call, (name, value)| call.member(name, value));
    }

    pub(super) fn choose_model(&mut self, stated: Option<&Model>, at: Option<Timestamp>) {
        if let Some(model) = stated.cloned().or_else(|| self.metadata.model_at(at)) {
            self.model = model;
        }
    }

    /// The list's totals repeat the view's, so they count only when that is lost.
    fn read_listed_totals(&mut self, item: &Item) {
        if self.has_usage {
            return;
        }
        let totals = RawJson::of(&item.rest).parse::<Bill>().filter(Bill::is_billed);
        let Some(mut totals) = totals else { return };
        totals.rest = Default::default();
        self.session.set_source(self.task.path(), 0);
        self.session.note(
            FindingCode::Inferred,
            "no request has usage, so the totals are those of the list of tasks",
        );
        let at = item.rest.get("ts").and_then(RawJson::parse);
        self.choose_model(None, at);
        let call = self.session.llm().key(self.task.identity.with("totals")).at(at).aggregate().handle();
        self.charge(call, &totals, at);
    }

    /// A record of the view goes by its time. Two tasks can share one, and be linked by an equal id.
    pub(super) fn key_of(&self, shown: &Record<Shown>) -> Key {
        shown.ts.map_or_else(
            || self.task.identity.with("untimed").with(shown.number),
            |at| self.task.identity.with(at),
        )
    }

    pub(super) fn enter_view(&mut self, shown: &Record<Shown>) {
        self.session.set_source(self.task.view.as_deref().unwrap_or(Path::new("")), shown.number);
    }

    pub(super) fn enter_history(&mut self, message: &Record<Message>) {
        self.session.set_source(self.task.history.as_deref().unwrap_or(Path::new("")), message.number);
    }
}
