//! An assistant message: one model call for each of its steps, or none.

use sessum_core::Text;
use sessum_core::json::{Members, RawJson};
use sessum_core::model::{Block, Event, Purpose, StopReason, Usage};

use super::read::{self, Reading};
use super::record::{Entry, Failure, Message, Part, Tokens};
use super::{remarks, tools};
use crate::shared::input_count::{self, Call, Harness, Version};

/// The first release whose `output` leaves out every provider's reasoning.
const REASONING_APART_FROM: Version = Version([1, 3, 16]);

impl Reading<'_, '_> {
    /// `next` is the message after it.
    pub(super) fn read_reply(&mut self, entry: &Entry, next: Option<&Entry>) {
        let (message, key) = (&entry.message, self.key_of(entry));
        let at = message.time.completed.or(message.time.created);
        let is_billed = message.tokens.as_ref().is_some_and(|tokens| tokens.usage(true).total() > 0);
        let was_refused =
            entry.parts.is_empty() && next.is_some_and(|next| next.parts.iter().any(read::is_overflow));
        if !is_billed && !entry.parts.is_empty() && entry.parts.iter().all(|part| part.kind == "tool") {
            entry.parts.iter().for_each(|part| self.read_command(entry, part));
        } else if is_billed || !entry.parts.is_empty() || !(was_refused || message.error.is_some()) {
            self.read_steps(entry);
        }

        if let Some(error) = &message.error {
            let mut data = error.data.clone();
            let text = data.remove("message").and_then(|text| text.parse::<Text>());
            let name =
                if stop_reason(error) == StopReason::Aborted { Event::INTERRUPT } else { Event::API_ERROR };
            let event = self.session.event(name).key(key).at(at).content(text.map(Block::text));
            event.member("name", &RawJson::of(&error.name)).native(&data);
        } else if was_refused && !is_billed {
            self.session.event(Event::API_ERROR).key(key).at(at).member("overflow", &RawJson::of(&true));
        }
    }

    fn read_steps(&mut self, entry: &Entry) {
        let mut steps = steps(&entry.parts);
        // An attempt that failed before any output was made again.
        let last = steps.pop().unwrap_or_default();
        let before = steps.len();
        steps.retain(|step| step.iter().any(|part| part.kind != "step-start"));
        self.session.count_repeats(before - steps.len());
        let has_own_counts =
            entry.parts.iter().any(|part| part.kind == "step-finish" && part.tokens.is_some());
        for (place, step) in steps.iter().chain([&last]).enumerate() {
            self.read_step(entry, step, place, place == steps.len(), has_own_counts);
        }
    }

    /// The message repeats the counts of its last step, so they are used only if no step has any.
    fn read_step(&mut self, entry: &Entry, step: &[Part], place: usize, is_last: bool, has_own_counts: bool) {
        let message = &entry.message;
        let finish = step.iter().find(|part| part.kind == "step-finish");
        let (tokens, cost) = match finish.filter(|_| has_own_counts) {
            Some(finish) => (finish.tokens.as_ref(), finish.cost),
            None if is_last && !has_own_counts => (message.tokens.as_ref(), message.cost),
            None => (None, None),
        };
        let usage = tokens.map(|tokens| self.usage(tokens, message)).filter(|usage| usage.total() > 0);
        let stated = finish
            .and_then(|finish| finish.reason.as_deref())
            .or(message.finish.as_deref().filter(|_| is_last));
        let stop = message
            .error
            .as_ref()
            .filter(|_| is_last)
            .map(stop_reason)
            .or(stated.map(StopReason::from_native));

        // The message ends when its tools do, and a tool starts when the model has asked for it.
        let has_tools = step.iter().any(|part| part.state.is_some());
        let asked_at =
            |part: &Part| part.state.as_ref().map_or(part.time.completed, |state| state.time.created);
        let ended_at = message
            .time
            .completed
            .filter(|_| is_last && !has_tools)
            .or(step.iter().filter_map(asked_at).max());
        let first_output = || step.iter().filter_map(|part| part.time.created.or(asked_at(part))).min();
        let started_at =
            if place == 0 { message.time.created } else { first_output().or(message.time.created) };

        let (mut content, mut native) = self.content_of(step);
        if let Some(tokens) = tokens.filter(|tokens| self.session.note_unknown_usage(usage, &tokens.rest)) {
            native.push("tokens", tokens.rest.clone().into());
        }
        let has_finished = message.finish.is_some() || finish.is_some();
        let summary = (message.is_summary() && is_last && has_finished && message.error.is_none())
            .then(|| content.extract_if(.., |block| block.as_text().is_some()).collect());
        if step.first().is_some_and(|first| Some(first.id.as_str()) == self.undone_part) {
            self.session.set_abandoned(true);
        }
        let key = self.key_of(entry).with(place);
        let call = self
            .session
            .llm()
            .key(key)
            .started_at(started_at)
            .ended_at(ended_at)
            .purpose(if message.is_summary() { Purpose::Compaction } else { Purpose::Conversation })
            .model(message.model.as_deref())
            .provider(message.provider.as_deref())
            .usage(usage)
            .recorded_cost(cost.filter(|_| usage.is_some()))
            .stop_reason(stop)
            .content(content)
            .native(&message.rest)
            .native(&native)
            .handle();
        for part in step {
            if Some(part.id.as_str()) == self.undone_part {
                self.session.set_abandoned(true);
            }
            if part.kind == "tool" {
                let tool = tools::report(call, part, self.session);
                if let Some(child) = tools::child_session(part) {
                    self.starters.entry(child).or_insert(tool);
                }
            }
        }
        for (number, part) in step.iter().enumerate() {
            let Some(state) = &part.state else { continue };
            let words = remarks::typed(part, state);
            self.session.remark(&words, key.with("remark").with(number), state.time.completed);
        }
        summary.into_iter().for_each(|summary| self.report_compaction(entry, summary));
    }

    fn usage(&self, tokens: &Tokens, message: &Message) -> Usage {
        let provider = message.provider.as_deref().unwrap_or_default();
        let is_apart = self.version >= Some(REASONING_APART_FROM) || provider.starts_with("google");
        let call = Call {
            harness: Harness::OpenCode,
            provider,
            model: message.model.as_deref().unwrap_or_default(),
            version: self.version,
            at: message.time.created,
            total: tokens.total().map(i64::unsigned_abs),
        };
        input_count::disjoint(tokens.usage(is_apart), call)
    }

    fn content_of(&mut self, step: &[Part]) -> (Vec<Block>, Members) {
        let (mut content, mut native) = (Vec::new(), Members::default());
        let keeps_content = self.session.keeps_content();
        for part in step {
            let text = || part.text.clone().unwrap_or_default();
            match part.kind.as_str() {
                "text" if part.synthetic || part.ignored => content.push(Block::context(text())),
                "text" => content.push(Block::text(text())),
                "reasoning" if keeps_content => match signature(part) {
                    Some(signature) => {
                        content.push(Block::thinking(text(), Some(signature)));
                        continue;
                    }
                    None => content.push(Block::thinking(text(), None)),
                },
                "file" => content.push(read::attachment(part)),
                "reasoning" | "step-start" | "step-finish" | "snapshot" => {}
                "tool" => continue,
                kind @ ("patch" | "retry") => {
                    native.extend(keeps_content.then(|| (kind, part.rest.clone().into())));
                    continue;
                }
                other => {
                    self.session.note_unknown("part", other);
                    content.push(Block::unknown(&read::leftovers(part).into()));
                    continue;
                }
            }
            native.extend(part.rest.clone());
        }
        (content, native)
    }

    /// A `!` command, or a command that runs as a sub-agent, is stored as a call that no model made.
    fn read_command(&mut self, entry: &Entry, part: &Part) {
        let Some(state) = &part.state else { return self.session.keep_record(&read::leftovers(part).into()) };
        let key = self.key_of(entry);
        let event = self
            .session
            .event(Event::COMMAND)
            .key(key)
            .started_at(entry.message.time.created)
            .ended_at(state.time.completed);
        let event =
            event.content(tools::command(part).map(Block::text)).content(tools::result(state).map(|block| {
                match block {
                    Block::Text(passage) => Block::Context(passage),
                    other => other,
                }
            }));
        state.input.iter().fold(event.member("tool", &RawJson::of(&part.tool)), |event, input| {
            event.member("input", input)
        });
    }
}

/// The parts of each model call. A step runs from its `step-start` to the next.
fn steps(parts: &[Part]) -> Vec<&[Part]> {
    let starts =
        parts.iter().enumerate().filter(|(_, part)| part.kind == "step-start").map(|(place, _)| place);
    let (mut steps, mut from) = (Vec::new(), 0);
    for start in starts.skip(1).chain([parts.len()]) {
        // Where a `step-start` is lost, each `step-finish` is still a call.
        let mut finishes =
            (from..start).filter(|&place| parts[place].kind == "step-finish").collect::<Vec<_>>();
        finishes.pop();
        for end in finishes.into_iter().map(|finish| finish + 1).chain([start]) {
            steps.push(&parts[from..end]);
            from = end;
        }
    }
    steps
}

/// Anthropic's, which is all that its `metadata` holds. Other providers' stay under `native`.
fn signature(part: &Part) -> Option<Text> {
    let member = |value: &RawJson, name| value.parse::<Members>()?.remove(name);
    member(&member(part.rest.get("metadata")?, "anthropic")?, "signature")?.parse()
}

fn stop_reason(error: &Failure) -> StopReason {
    match error.name.as_str() {
        "MessageAbortedError" => StopReason::Aborted,
        "MessageOutputLengthError" => StopReason::MaxTokens,
        "ContentFilterError" => StopReason::Refusal,
        _ => StopReason::Error,
    }
}
