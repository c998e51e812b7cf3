//! What the provider did on the way to a response and billed beside its counts: it asked an advisor, compacted the
//! context, or had a model make an attempt that was then declined.

use sessum_core::builder::SpanMut;
use sessum_core::dialect::Tokens;
use sessum_core::dialect::anthropic::Usage as Counts;
use sessum_core::json::{Members, RawJson};
use sessum_core::model::{FindingCode, Llm, Purpose, StopReason, Usage};
use sessum_core::{Key, Name, SessionBuilder};

const ADVISOR: &str = "advisor";
const COMPACTION: &str = "compaction";
const ATTEMPT: &str = "attempt";

/// A further call inside a response.
pub(super) struct Iteration {
    sort: &'static str,
    /// How many of that sort are before it.
    index: usize,
    model: Option<String>,
    usage: Option<Usage>,
    /// It holds for the whole request, while the speed and the searches are those of the model that answered.
    region: Option<Name>,
}

impl Iteration {
    /// Its key, from that of the response's own call.
    pub(super) fn key(&self, call: Key) -> Key {
        call.with(self.sort).with(self.index)
    }

    pub(super) fn report(&self, call: SpanMut<'_, '_, Llm>) {
        let call = call.model(self.model.as_deref()).usage(self.usage).region(self.region.as_deref());
        match self.sort {
            COMPACTION => call.purpose(Purpose::Compaction),
            ATTEMPT => call.purpose(Purpose::Other).stop_reason(StopReason::Refusal),
            _ => call.purpose(Purpose::Other),
        };
    }
}

/// The model that took over from one that declined, which the response's counts are those of.
pub(super) fn fallback_model(counts: &Counts) -> Option<&str> {
    counts.iterations.iter().rfind(|step| kind(step) == "fallback_message")?.model.as_deref()
}

/// Those that are not in `counts`. `model` is the one that the response names.
pub(super) fn further(
    counts: &Counts,
    model: Option<&str>,
    session: &mut SessionBuilder<'_>,
) -> Vec<Iteration> {
    let mut found: Vec<Iteration> = Vec::new();
    let last = counts.iterations.iter().rfind(|step| matches!(kind(step), "message" | "fallback_message"));
    for step in &counts.iterations {
        let sort = match kind(step) {
            "advisor_message" => ADVISOR,
            "compaction" => COMPACTION,
            "message" if last.is_some_and(|last| is_billed_attempt(step, last, counts)) => ATTEMPT,
            "message" | "fallback_message" | "" => continue,
            _ => {
                keep_unknown(step, session);
                continue;
            }
        };
        found.push(Iteration {
            sort,
            index: found.iter().rfind(|it| it.sort == sort).map_or(0, |it| it.index + 1),
            model: if sort == COMPACTION { model.map(str::to_owned) } else { step.model.clone() },
            usage: step.usage(),
            region: counts.rest.parse("inference_geo"),
        });
    }
    found
}

/// The answering model's own earlier steps are in the counts, and an attempt without output is free.
fn is_billed_attempt(step: &Counts, last: &Counts, counts: &Counts) -> bool {
    let output = |counts: &Counts| counts.usage().and_then(|usage| usage.output).unwrap_or(0);
    let is_other_model = match (&step.model, &last.model) {
        (Some(tried), Some(answered)) => tried != answered,
        _ => kind(last) == "fallback_message" && output(counts) == output(last),
    };
    is_other_model && output(step) > 0
}

fn keep_unknown(step: &Counts, session: &mut SessionBuilder<'_>) {
    let Some(usage) = step.usage() else { return };
    session.note(FindingCode::UnknownUsage, "a response has an iteration of an unknown type");
    let values = [RawJson::of(&step.kind), RawJson::of(&step.model), RawJson::of(&usage)];
    session.keep_record(&Members::from_iter(["type", "model", "usage"].into_iter().zip(values)).into());
}

fn kind(step: &Counts) -> &str {
    step.kind.as_deref().unwrap_or_default()
}
