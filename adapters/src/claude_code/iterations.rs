//! What the provider did on the way to a response and billed beside its counts: it asked an advisor, compacted the
//! context, or had a model make an attempt that was then declined.

use sessum_core::builder::SpanMut;
use sessum_core::json::{Members, RawJson};
use sessum_core::model::{FindingCode, Llm, Purpose, StopReason, Usage};
use sessum_core::{Key, SessionBuilder};

use super::line::Counts;
use crate::shared::members::member;

/// A further call inside a response.
pub(super) struct Iteration {
    /// What sort it is, and how many of that sort are before it.
    name: (&'static str, usize),
    model: Option<String>,
    usage: Option<Usage>,
    /// It holds for the whole request, while the speed and the searches are those of the model that answered.
    region: Option<String>,
}

const ADVISOR: &str = "advisor";
const COMPACTION: &str = "compaction";
const ATTEMPT: &str = "attempt";

impl Iteration {
    /// Its key, from that of the response's own call.
    pub(super) fn key(&self, call: Key) -> Key {
        call.with(self.name.0).with(self.name.1)
    }

    pub(super) fn report<'b, 'a>(&self, span: SpanMut<'b, 'a, Llm>) -> SpanMut<'b, 'a, Llm> {
        let span = span.model(self.model.as_deref()).usage(self.usage).region(self.region.as_deref());
        match self.name.0 {
            COMPACTION => span.purpose(Purpose::Compaction),
            ATTEMPT => span.purpose(Purpose::Other).stop_reason(StopReason::Refusal),
            _ => span.purpose(Purpose::Other),
        }
    }
}

/// The model that took over from one that declined, which the response's counts are those of.
pub(super) fn fallback_model(counts: &Counts) -> Option<&str> {
    counts.iterations.iter().rfind(|step| is_kind(step, "fallback_message"))?.model.as_deref()
}

/// Those that are not in `counts`. `model` is the one that the response names.
pub(super) fn further(
    counts: &Counts,
    model: Option<&str>,
    session: &mut SessionBuilder<'_>,
) -> Vec<Iteration> {
    let mut found: Vec<Iteration> = Vec::new();
    let last = counts.iterations.iter().rfind(|it| is_kind(it, "message") || is_kind(it, "fallback_message"));
    for step in &counts.iterations {
        let sort = match &*step.kind.as_ref().map(|kind| kind.as_str()).unwrap_or_default() {
            "advisor_message" => ADVISOR,
            "compaction" => COMPACTION,
            "message" if last.is_some_and(|last| is_billed_attempt(step, last, counts)) => ATTEMPT,
            "message" | "fallback_message" | "" => continue,
            other => {
                note_unknown(step, other, session);
                continue;
            }
        };
        found.push(Iteration {
            name: (sort, found.iter().rfind(|it| it.name.0 == sort).map_or(0, |it| it.name.1 + 1)),
            model: if sort == COMPACTION { model.map(str::to_owned) } else { step.model.clone() },
            usage: step.usage(),
            region: member(&counts.rest, "inference_geo"),
        });
    }
    found
}

/// The answering model's own earlier steps are in the counts, and an attempt without output is free.
fn is_billed_attempt(step: &Counts, last: &Counts, counts: &Counts) -> bool {
    let output = |counts: &Counts| counts.usage().and_then(|usage| usage.output).unwrap_or(0);
    let is_other_model = match (&step.model, &last.model) {
        (Some(tried), Some(answered)) => tried != answered,
        _ => is_kind(last, "fallback_message") && output(counts) == output(last),
    };
    is_other_model && output(step) > 0
}

fn note_unknown(step: &Counts, kind: &str, session: &mut SessionBuilder<'_>) {
    let Some(usage) = step.usage() else { return };
    session.note(FindingCode::UnknownUsage, "a response has an iteration of an unknown type");
    let record =
        [("type", RawJson::of(kind)), ("model", RawJson::of(&step.model)), ("usage", RawJson::of(&usage))];
    session.keep_record(&Members::from_iter(record).into());
}

fn is_kind(step: &Counts, kind: &str) -> bool {
    step.kind.as_ref().is_some_and(|its| *its == kind)
}
