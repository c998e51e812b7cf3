//! Keeping an aggregate from counting again the calls that the other version has one by one.
//!
//! A harness that deletes calls may leave their sum in their place, and an adapter reports what a stated total has
//! beyond the calls that it found.

use super::pairs::Pairs;
use super::{Item, Terms, Version, is_total, tokens};
use crate::model::{Llm, Purpose, Span, SpanKind, Usage, Usd};

/// What one span has beyond its twin, or all of it if it has none.
struct Surplus {
    place: usize,
    usage: Usage,
    cost: Usd,
}

pub(super) fn reconcile(first: &mut Version, second: &mut Version, pairs: &Pairs, terms: &Terms) {
    let mut of_first = surpluses(first, second, &pairs.of_first);
    let mut of_second = surpluses(second, first, &pairs.of_second);
    of_second.retain(|surplus| !terms.corrected.contains(&second.items[surplus.place].span.id));
    deduct(first, &mut of_first, second, &mut of_second);
    deduct(second, &mut of_second, first, &mut of_first);
}

fn surpluses(version: &Version, other: &Version, twins: &[Option<usize>]) -> Vec<Surplus> {
    let mut surpluses = Vec::new();
    for (place, item) in version.items.iter().enumerate() {
        let twin = twins[place].map(|twin| &other.items[twin].span);
        if item.is_dropped || tokens(&item.span) <= twin.map_or(0, tokens) {
            continue;
        }
        let (usage, cost) = bill(&item.span);
        let (twin_usage, twin_cost) = twin.map(bill).unwrap_or_default();
        surpluses.push(Surplus { place, usage: usage.less(twin_usage), cost: cost.less(twin_cost) });
    }
    surpluses
}

/// Takes out of the aggregates of `version` the calls of `other` that they can stand for. Those leave `calls`.
fn deduct(version: &mut Version, totals: &mut Vec<Surplus>, other: &Version, calls: &mut Vec<Surplus>) {
    totals.retain_mut(|room| {
        let total = &mut version.items[room.place];
        if !is_total(&total.span) {
            return true;
        }
        calls.retain(|call| {
            let fits = call.usage.input() <= room.usage.input()
                && call.usage.output.unwrap_or(0) <= room.usage.output.unwrap_or(0);
            if !fits || !may_stand_for(&total.span, &other.items[call.place].span) {
                return true;
            }
            room.usage = room.usage.less(call.usage);
            reduce(total, call);
            false
        });
        room.usage.total() > 0
    });
}

/// A sum of calls that were undone, or of a sub-agent's, stands for calls that had records. One that a tool made
/// beside the conversation does not.
fn may_stand_for(total: &Span, call: &Span) -> bool {
    let is_about_conversation = match &total.kind {
        SpanKind::Llm(Llm { purpose: Purpose::Conversation, .. }) => true,
        SpanKind::Llm(Llm { purpose: Purpose::Other, .. }) => total.abandoned || total.thread_id.is_some(),
        _ => false,
    };
    let is_earlier = match (call.time(), total.ended_at.or(total.started_at)) {
        (Some(made), Some(summed)) => made <= summed,
        _ => true,
    };
    is_about_conversation && is_earlier && (total.thread_id.is_none() || total.thread_id == call.thread_id)
}

fn reduce(total: &mut Item, by: &Surplus) {
    let SpanKind::Llm(sum) = &mut total.span.kind else { return };
    sum.usage = sum.usage.map(|usage| usage.less(by.usage));
    sum.recorded_cost_usd = sum.recorded_cost_usd.map(|cost| cost.less(by.cost));
    sum.computed_cost_usd = None;
    total.is_dropped = tokens(&total.span) == 0;
}

fn bill(span: &Span) -> (Usage, Usd) {
    match &span.kind {
        SpanKind::Llm(call) => (call.usage.unwrap_or_default(), call.recorded_cost_usd.unwrap_or_default()),
        _ => Default::default(),
    }
}
