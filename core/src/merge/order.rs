//! Putting the spans that only one version has among those of the version that leads.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Item, Version, is_total, new_ids};
use crate::key::Key;
use crate::model::{Session, Span, SpanKind, Timestamp};

/// The indexes of the spans that lie directly in each turn or run; the turns themselves lie in `None`.
type Members = FxHashMap<Option<usize>, Vec<usize>>;

/// The lead's session, and the spans of both in reading order.
pub(super) fn interleave(
    lead: Version,
    mut other: Version,
    of_lead: &[Option<usize>],
    of_other: &[Option<usize>],
) -> (Session, Vec<Item>) {
    abandon_other_ways(&lead, &mut other, of_lead, of_other);

    // The other's spans are numbered after the lead's, unless they have a twin there.
    let Version { mut session, mut items } = lead;
    let lead_length = items.len();
    let number = |index: usize| of_other[index].unwrap_or(lead_length + index);
    let lead_holders = holders_of(&items);
    let mut members = Members::default();
    for (index, &holder) in lead_holders.iter().enumerate() {
        members.entry(holder).or_default().push(index);
    }

    // Each goes after the last span of its turn or run that both have.
    let mut last_shared = FxHashMap::default();
    let mut inserted = FxHashMap::<_, Vec<_>>::default();
    for (index, holder) in holders_of(&other.items).into_iter().enumerate() {
        let holder = holder.map(number);
        match of_other[index] {
            Some(twin) if lead_holders[twin] == holder => drop(last_shared.insert(holder, twin)),
            Some(_) => {}
            None => {
                inserted.entry((holder, last_shared.get(&holder).copied())).or_default().push(number(index))
            }
        }
    }
    let members_of = |holder: Option<usize>| {
        let mut all = inserted.get(&(holder, None)).cloned().unwrap_or_default();
        for &member in members.get(&holder).into_iter().flatten() {
            all.push(member);
            all.extend(inserted.get(&(holder, Some(member))).into_iter().flatten());
        }
        all
    };
    for mut item in other.items {
        item.parent = item.parent.map(number);
        items.push(item);
    }

    let mut order = Vec::with_capacity(items.len());
    let mut stack: Vec<_> = members_of(None).into_iter().rev().map(|root| (root, None)).collect();
    while let Some((index, holder)) = stack.pop() {
        order.push((index, holder));
        if is_agent(&items[index]) {
            stack.extend(members_of(Some(index)).into_iter().rev().map(|member| (member, Some(index))));
        }
    }
    keep_holders_of_the_rest(&mut items, &order);
    order.retain(|&(index, _)| !items[index].is_dropped);
    let items = link(items, &order, lead_length);
    extend_session(&mut session, other.session, &items);
    (session, items)
}

/// Where both versions went on from their last common step, the other's way has left the conversation.
fn abandon_other_ways(
    lead: &Version,
    other: &mut Version,
    of_lead: &[Option<usize>],
    of_other: &[Option<usize>],
) {
    let (lead_tails, other_tails) = (lead.tails(of_lead), other.tails(of_other));
    for index in 0..other.items.len() {
        if of_other[index].is_some() {
            continue;
        }
        let Item { span, parent, .. } = &other.items[index];
        let thread = span.thread_id;
        let is_other_way = lead_tails.contains_key(&thread)
            && other_tails.get(&thread).is_some_and(|tail| index >= tail[0])
            && !is_total(span);
        let is_under_abandoned = parent.is_some_and(|parent| match of_other[parent] {
            Some(twin) => lead.items[twin].span.abandoned && !is_agent(&lead.items[twin]),
            None => other.items[parent].span.abandoned,
        });
        other.items[index].span.abandoned |= is_other_way || is_under_abandoned;
    }
}

fn is_agent(item: &Item) -> bool {
    matches!(item.span.kind, SpanKind::Agent(_))
}

/// For each span, the index of the turn or run that it lies directly in. A parent comes before its children.
pub(crate) fn holders(
    parents: impl IntoIterator<Item = Option<usize>>,
    is_agent: impl Fn(usize) -> bool,
) -> Vec<Option<usize>> {
    let mut holders: Vec<Option<usize>> = Vec::new();
    for parent in parents {
        holders.push(parent.and_then(|parent| if is_agent(parent) { Some(parent) } else { holders[parent] }));
    }
    holders
}

fn holders_of(items: &[Item]) -> Vec<Option<usize>> {
    holders(items.iter().map(|item| item.parent), |index| is_agent(&items[index]))
}

/// A turn or run stays for as long as something in it does, and a turn no longer.
fn keep_holders_of_the_rest(items: &mut [Item], order: &[(usize, Option<usize>)]) {
    let mut is_needed = vec![false; items.len()];
    for &(index, holder) in order.iter().rev() {
        let item = &mut items[index];
        if is_needed[index] || (is_agent(item) && holder.is_none()) {
            item.is_dropped = !is_needed[index];
        }
        if let (Some(holder), false) = (holder, item.is_dropped) {
            is_needed[holder] = true;
        }
    }
}

/// The spans in `order`, each with an id of its own and a parent that comes before it.
fn link(items: Vec<Item>, order: &[(usize, Option<usize>)], lead_length: usize) -> Vec<Item> {
    let mut ids: FxHashSet<_> = items[..lead_length].iter().map(|item| item.span.id).collect();
    let mut unplaced: Vec<_> = items.into_iter().map(Some).collect();
    let mut new_indexes = vec![None; unplaced.len()];
    let mut linked: Vec<Item> = Vec::with_capacity(order.len());
    for &(index, holder) in order {
        let Some(mut item) = unplaced[index].take() else { continue };
        let is_run = item.span.is_run();
        while index >= lead_length && !ids.insert(item.span.id) {
            let key = Key::new(item.span.id.0).with("other copy");
            (item.span.id, item.span.trace_id) = new_ids(key);
        }
        item.parent =
            item.parent.and_then(|parent| new_indexes[parent]).or(holder.and_then(|it| new_indexes[it]));
        item.span.seq = linked.len() as u64;
        item.span.parent_id = None;
        if let Some(parent) = item.parent {
            let above: &Span = &linked[parent].span;
            item.span.parent_id = Some(above.id);
            item.span.trace_id = above.trace_id;
            item.span.thread_id = if is_run { Some(item.span.id) } else { above.thread_id };
        }
        new_indexes[index] = Some(linked.len());
        linked.push(item);
    }
    linked
}

/// Makes the lead's session cover the spans that it was given.
fn extend_session(session: &mut Session, other: Session, items: &[Item]) {
    // A checkout that told its remote may have gone since.
    if session.repository.is_none() || (other.names_remote() && !session.names_remote()) {
        session.repository.clone_from(&other.repository);
    }
    let files: FxHashSet<_> =
        items.iter().filter_map(|item| Some(&item.span.source.as_ref()?.file)).collect();
    let known: FxHashSet<_> = session.sources.iter().cloned().collect();
    session
        .sources
        .extend(other.sources.into_iter().filter(|file| files.contains(file) && !known.contains(file)));
    session.started_at = Timestamp::earliest(session.started_at, other.started_at);
    session.ended_at = session.ended_at.max(items.iter().filter_map(|it| it.span.last_time()).max());
    session.title = session.title.take().or(other.title);
    session.git = session.git.take().or(other.git);
    session.parent = session.parent.take().or(other.parent);
    for limit in other.rate_limits {
        limit.add_to(&mut session.rate_limits);
    }
    if session.cwd.is_none() {
        session.cwd = other.cwd;
        session.project = other.project;
    }
}
