//! Usage that is in the manifest's total and on no message, such as that of a reply that reached the
//! output limit and was asked for again.

use sessum_core::json::Record;
use sessum_core::model::{FindingCode, Usage, Usd};
use sessum_core::{Key, SessionBuilder};

use super::stored::{Manifest, Message, Metrics, total_counts};

pub(super) fn read(
    identity: Key,
    manifest: &Manifest,
    messages: &[Record<Message>],
    session: &mut SessionBuilder<'_>,
) {
    let Some(total) = manifest.metadata.parse::<Metrics>("usage") else { return };
    let (stated, placed) = (total.counts(), total_counts(messages));
    // The total is written when a turn ends, so a lower count shows that it lags.
    let [Some(input), Some(read), Some(written), Some(output)] =
        std::array::from_fn(|kind| stated[kind].checked_sub(placed[kind]))
    else {
        return;
    };
    if stated == placed || !is_total_of(manifest, messages) {
        return;
    }
    let placed_cost: f64 = messages.iter().filter_map(|message| message.metrics.as_ref()?.cost).sum();
    let cost = total.total_cost.and_then(|cost| Usd::from_dollars(cost - placed_cost));
    let replies = messages.iter().filter(|message| message.is_reply());
    let mut models = replies.filter_map(|reply| Some((reply.model()?, reply.provider())));
    let only_model = models.next().filter(|first| models.all(|other| other == *first));
    session
        .llm()
        .aggregate()
        .key(identity)
        .ended_at(messages.iter().rev().find_map(|message| message.ts))
        .model(only_model.map(|(model, _)| model))
        .provider(only_model.and_then(|(_, provider)| provider))
        .usage(Usage::with_cache_in_input(Some(input), Some(read), Some(written), Some(output)))
        .recorded_cost(cost.filter(|&cost| cost > Usd::ZERO));
    session.note(FindingCode::NotRecorded, "the manifest counts usage that is on no message");
}

/// A fork starts with its source's total, which may cover messages that it did not copy, and keeps that
/// until its own first turn ends.
fn is_total_of(manifest: &Manifest, messages: &[Record<Message>]) -> bool {
    let is_older = |message: &Message| Some(message.ts? < manifest.started_at?);
    let Some(first) = messages.first() else { return false };
    let starts_with_copy =
        is_older(first) == Some(true) || manifest.forked_from().is_some() || manifest.is_flagged_classic();
    !starts_with_copy || messages.iter().any(|message| is_older(message) == Some(false) && ends_turn(message))
}

fn ends_turn(message: &Message) -> bool {
    message.role == "assistant"
        && message.parts_of("tool_use").all(|call| call.name.as_deref() == Some("submit_and_exit"))
}
