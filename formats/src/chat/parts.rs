//! Which of a thread's prompts and replies make up each line.

use sessum_core::Adapter;
use sessum_core::model::{Origin, Span, SpanKind};
use sessum_core::request::Compacted;

use crate::dialogue::Said;

/// What one line holds.
pub(super) struct Part<'a, 's> {
    /// The harness's opening words. They are in every part, as a system prompt outlasts a compaction.
    pub(super) system: Vec<&'a str>,
    pub(super) entries: Vec<Entry<'a, 's>>,
    /// The replies before this `seq` are only context: an earlier part has them too.
    pub(super) first_new: u64,
}

pub(super) enum Entry<'a, 's> {
    Said(&'a Said<'s>),
    /// The summary of a compaction.
    Summary(String),
}

/// The thread as one part.
pub(super) fn whole<'a, 's>(dialogue: &'a [Said<'s>]) -> Part<'a, 's> {
    let (system, rest) = split_opening(dialogue, u64::MAX);
    Part { system, entries: rest.into_iter().map(Entry::Said).collect(), first_new: 0 }
}

/// The part before the first compaction, and one after each. `dialogue` was made of `spans`.
pub(super) fn between_compactions<'a, 's>(
    dialogue: &'a [Said<'s>],
    spans: &[&'s Span],
    harness: &str,
) -> Vec<Part<'a, 's>> {
    let mut spans = spans.to_vec();
    spans.retain(|span| !span.abandoned && !matches!(span.kind, SpanKind::Agent(_)));
    let places = Compacted::indexes(&spans);
    let Some(&first) = places.first() else { return vec![whole(dialogue)] };

    let adapter = sessum_core::adapters().into_iter().find(|adapter| adapter.harness() == harness);
    let prompt_bytes = adapter.map_or(0, Adapter::prompt_bytes_after_compaction);
    let (system, rest) = split_opening(dialogue, spans[first].seq);
    let entries = among(&rest, &spans[..first]).iter().copied().map(Entry::Said).collect();
    let mut parts = vec![Part { system: system.clone(), entries, first_new: 0 }];
    for (number, &place) in places.iter().enumerate() {
        let end = places.get(number + 1).copied().unwrap_or(spans.len());
        let Some(context) = Compacted::at(&spans[..end], place) else { continue };
        let first_new = spans[place].seq;
        let mut after = among(&rest, context.after).to_vec();

        let mut entries: Vec<_> = among(&rest, context.before).iter().copied().map(Entry::Said).collect();
        if prompt_bytes > 0 {
            let replaced = among(&rest, &spans[context.before.len()..end - context.after.len()]);
            entries.extend(latest_prompts(replaced, prompt_bytes));
        }
        match context.summary.map(Span::text) {
            Some(summary) if !summary.trim().is_empty() => entries.push(Entry::Summary(summary)),
            // A summary that is a prompt is stored after the messages that were kept, but is sent before them.
            _ => {
                if let Some(next) = after.iter().position(|said| said.span().seq > first_new)
                    && matches!(after[next], Said::Prompt { origin: Origin::Harness, .. })
                {
                    entries.push(Entry::Said(after.remove(next)));
                }
            }
        }
        entries.extend(after.into_iter().map(Entry::Said));
        parts.push(Part { system: system.clone(), entries, first_new });
    }
    parts
}

/// What the harness said before the first reply and before the `seq` of `end`, and all the rest. Where nobody
/// else has spoken by then, the harness's words are what the model answers, and stay among the rest.
fn split_opening<'a, 's>(dialogue: &'a [Said<'s>], end: u64) -> (Vec<&'a str>, Vec<&'a Said<'s>>) {
    let (mut system, mut rest) = (Vec::new(), Vec::new());
    for said in dialogue.iter().take_while(|said| said.span().seq < end) {
        match said {
            Said::Prompt { origin: Origin::Harness, words, .. } => system.push(words.as_str()),
            Said::Prompt { .. } => rest.push(said),
            Said::Reply { .. } => break,
        }
    }
    if rest.is_empty() {
        system.clear();
    }
    rest.extend(&dialogue[system.len() + rest.len()..]);
    (system, rest)
}

/// As many of the last prompts that are not the harness's as fit `room` bytes whole.
fn latest_prompts<'a, 's>(dialogue: &[&'a Said<'s>], mut room: usize) -> Vec<Entry<'a, 's>> {
    let mut prompts = Vec::new();
    for &said in dialogue.iter().rev() {
        if let Said::Prompt { origin, words, .. } = said
            && *origin != Origin::Harness
        {
            let Some(left) = room.checked_sub(words.len()) else { break };
            room = left;
            prompts.push(Entry::Said(said));
        }
    }
    prompts.reverse();
    prompts
}

/// What was said in a run of spans.
fn among<'d, 'a, 's>(dialogue: &'d [&'a Said<'s>], run: &[&Span]) -> &'d [&'a Said<'s>] {
    let (Some(first), Some(last)) = (run.first(), run.last()) else { return &[] };
    let from_first = &dialogue[dialogue.partition_point(|said| said.span().seq < first.seq)..];
    &from_first[..from_first.partition_point(|said| said.span().seq <= last.seq)]
}
