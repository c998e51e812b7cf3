//! Two versions of one session as one, with all that either has and nothing twice.
//!
//! The versions are copies that went on apart, or what was stored and what the files hold now. Their spans are
//! paired by key. The version that went on last *leads*: it gives the conversation and the session's own fields.
//! What only the other has is put in where it stood, and is `abandoned` if the conversation took another way there.

mod order;
mod pairs;
mod renamed;
mod stand_ins;
mod totals;

use std::cmp::Ordering;

use rustc_hash::{FxHashMap, FxHashSet};

pub(crate) use self::order::holders;
use self::pairs::Pairs;
use crate::builder::{Claim, Draft};
use crate::key::Key;
use crate::model::{Edit, KeyDigest, Outcome, Session, Span, SpanId, SpanKind, TraceId};

/// What is known about two versions beyond what they hold.
#[derive(Default)]
pub struct Terms {
    /// The first was read from the files of the second, so a record that is new at an old place was edited.
    pub is_same_source: bool,
    /// They were read by different rules, which may have given one record two keys.
    pub has_other_keys: bool,
    /// The first may have been made without some content, so it replaces no span that is as far on.
    pub is_first_poorer: bool,
    /// The owners of the second stand, since it was there before.
    pub keeps_second_owners: bool,
    /// Spans of the second that the first corrects: it replaces them, or drops them if it lacks them.
    pub corrected: FxHashSet<SpanId>,
}

/// The result of [`merge`].
pub struct Merged {
    /// The session.
    pub draft: Draft,
    /// The spans of which the first version has less, or nothing.
    pub from_second: FxHashSet<SpanId>,
    /// How many prompts and calls only the second version has.
    pub added: usize,
}

/// One version, taken apart.
struct Version {
    /// Without its spans.
    session: Session,
    items: Vec<Item>,
}

struct Item {
    span: Span,
    /// The index of its parent in its own version.
    parent: Option<usize>,
    /// Its [`span`](Claim::span) is its rank among its version's claims.
    claim: Option<Claim>,
    /// Whether the first version has less of it, or nothing.
    is_from_second: bool,
    is_dropped: bool,
}

/// Where both versions have a span and are equally far with it, that of `first` is taken.
pub fn merge(mut first: Draft, mut second: Draft, terms: &Terms) -> Merged {
    let known: FxHashSet<_> = first.held_keys.iter().collect();
    let more = second.held_keys.iter().filter(|key| !known.contains(key));
    let held_keys = first.held_keys.iter().chain(more).copied().collect();

    // The versions may name the repository differently. Only a span in another checkout has a name of its own.
    for session in [&mut first.session, &mut second.session] {
        for span in &mut session.spans {
            span.repository.take_if(|name| Some(&*name) == session.repository.as_ref());
        }
    }
    let mut first = Version::of(first);
    let mut second = Version::of(second);
    if terms.corrected.is_empty() {
        renamed::align(&first, &mut second);
    }
    let mut pairs = Pairs::find(&first, &second, terms);
    match first.session.losses().cmp(&second.session.losses()) {
        Ordering::Greater => {
            stand_ins::resolve(&mut first, &second, &mut pairs.of_first, &mut pairs.of_second)
        }
        Ordering::Less => stand_ins::resolve(&mut second, &first, &mut pairs.of_second, &mut pairs.of_first),
        Ordering::Equal => {}
    }
    pairs.pair_turns(&first, &second);
    totals::reconcile(&mut first, &mut second, &pairs, terms);
    let mut added = 0;
    for (item, twin) in second.items.iter_mut().zip(&pairs.of_second) {
        if twin.is_none() {
            item.is_from_second = true;
            item.is_dropped |= terms.corrected.contains(&item.span.id);
            added += usize::from(!item.is_dropped && is_said(&item.span));
        }
    }

    let first_tail = first.tail(None, &pairs.of_first);
    let second_tail = second.tail(None, &pairs.of_second);
    let first_leads = match (first_tail.last(), second_tail.last()) {
        (_, None) => true,
        (None, Some(_)) => false,
        (Some(&ours), Some(&theirs)) => first.items[ours].span.time() >= second.items[theirs].span.time(),
    };
    let owner = choose_owner(&first.session.auth_subject, &second.session.auth_subject, terms);
    for (other, twin) in second.items.iter_mut().zip(&pairs.of_second) {
        if let Some(index) = *twin {
            unite(&mut first.items[index], other, first_leads, terms);
        }
    }

    let content_level = first.session.content_level.min(second.session.content_level);
    let org_id = first.session.org_id.clone().or(second.session.org_id.clone());
    let (mut session, items) = if first_leads {
        order::interleave(first, second, &pairs.of_first, &pairs.of_second)
    } else {
        order::interleave(second, first, &pairs.of_second, &pairs.of_first)
    };
    session.content_level = content_level;
    session.org_id = org_id;
    session.auth_subject = owner;
    let from_second = items.iter().filter(|item| item.is_from_second).map(|item| item.span.id).collect();
    Merged { draft: assemble(session, items, held_keys), from_second, added }
}

/// Grows as a span's records arrive. Input does not, and can be misread where a file is missing, so it only counts
/// which parts of it are known.
fn progress(span: &Span) -> (Option<u64>, usize, usize) {
    let blocks = span.content().len();
    match &span.kind {
        SpanKind::Llm(call) => {
            let billed = call.usage.map(|usage| usage.output.unwrap_or(0));
            let usage = call.usage.unwrap_or_default();
            let known = [usage.fresh_input, usage.cache_read, usage.cache_write].iter().flatten().count();
            (billed, blocks + usize::from(call.response_id.is_some()), known)
        }
        SpanKind::Tool(tool) => ((tool.outcome != Outcome::Unanswered).then_some(0), blocks, 0),
        _ => (None, blocks, 0),
    }
}

/// A harness may replace what it showed of a running call by a record with another key, and with fewer blocks.
fn is_rewritten(first: &Item, second: &Item) -> bool {
    let key = |item: &Item| match &item.span.kind {
        SpanKind::Llm(call) if call.usage.is_none() => item.claim?.key,
        _ => None,
    };
    first.span.id == second.span.id && key(first).zip(key(second)).is_some_and(|(one, other)| one != other)
}

/// The ids of a span that cannot keep its own. Zero is no id to OpenTelemetry.
fn new_ids(key: Key) -> (SpanId, TraceId) {
    (SpanId((key.0 as u64).max(1)), TraceId(key.0))
}

fn tokens(span: &Span) -> u64 {
    match &span.kind {
        SpanKind::Llm(call) => call.usage.map_or(0, |usage| usage.total()),
        _ => 0,
    }
}

fn is_total(span: &Span) -> bool {
    matches!(&span.kind, SpanKind::Llm(call) if call.aggregate)
}

/// Whether a span is a step of the conversation.
fn is_said(span: &Span) -> bool {
    span.is_exchange() && !is_total(span)
}

fn choose_owner(first: &Option<String>, second: &Option<String>, terms: &Terms) -> Option<String> {
    if terms.keeps_second_owners {
        second.as_ref().or(first.as_ref())
    } else {
        first.as_ref().or(second.as_ref())
    }
    .cloned()
}

/// Leaves the better of two twins in the leading version, at its place and with its marks.
fn unite(first: &mut Item, second: &mut Item, first_leads: bool, terms: &Terms) {
    let is_corrected = terms.corrected.contains(&second.span.id);
    let file = |item: &Item| item.span.source.as_ref().map(|source| source.file.clone());
    let is_first_newer = first_leads || terms.is_same_source || file(first) == file(second);
    let lead_of_second = if is_rewritten(first, second) {
        Ordering::Equal
    } else {
        progress(&second.span).cmp(&progress(&first.span))
    };
    let is_second_further = !is_corrected && lead_of_second.is_gt();
    let is_tie = !is_corrected && lead_of_second.is_eq();
    let takes_second = is_second_further || (is_tie && (terms.is_first_poorer || !is_first_newer));
    // An export cannot take back that a span is a copy. Whether it still is one is for settling to say.
    let is_second_own = !is_corrected && first.span.inherited && !second.span.inherited;
    let counts_as_second = is_second_own || (takes_second && first.span.inherited == second.span.inherited);

    let (counted, spare) = if counts_as_second { (&*second, &*first) } else { (&*first, &*second) };
    let inherited = counted.span.inherited;
    let claim = match counted.claim {
        // An export has no keys for a session without relatives.
        Some(claim) if claim.key.is_none() => spare.claim.or(Some(claim)),
        claim => claim,
    };
    let owner = choose_owner(&first.span.auth_subject, &second.span.auth_subject, terms);
    let is_dropped = if takes_second { second.is_dropped } else { first.is_dropped };

    let (lead, other) = if first_leads { (first, second) } else { (second, first) };
    if takes_second == first_leads {
        std::mem::swap(&mut lead.span, &mut other.span);
        lead.span.id = other.span.id;
        lead.span.trace_id = other.span.trace_id;
        lead.span.thread_id = other.span.thread_id;
        lead.span.abandoned = other.span.abandoned;
    }
    if !is_corrected {
        take_better_edits(&mut lead.span, &mut other.span);
    }
    lead.span.inherited = inherited;
    lead.span.auth_subject = owner;
    lead.claim = claim;
    lead.is_dropped = is_dropped;
    lead.is_from_second = is_second_further || is_second_own || (takes_second && terms.is_first_poorer);
}

/// A harness may write its patch after the result, and a version without content has no paths.
fn take_better_edits(kept: &mut Span, other: &mut Span) {
    let (SpanKind::Tool(kept), SpanKind::Tool(other)) = (&mut kept.kind, &mut other.kind) else { return };
    let known = |edits: &[Edit]| {
        let having = |has: fn(&Edit) -> bool| edits.iter().filter(|edit| has(edit)).count();
        (having(|it| it.path.is_some()), having(|it| it.lines_removed.is_some()), edits.len())
    };
    if kept.outcome == Outcome::Ok && known(&other.edits) > known(&kept.edits) {
        kept.edits = std::mem::take(&mut other.edits);
    }
}

fn assemble(mut session: Session, items: Vec<Item>, held_keys: Vec<KeyDigest>) -> Draft {
    let mut ranked = Vec::new();
    for (index, Item { mut span, claim, .. }) in items.into_iter().enumerate() {
        if let Some(claim) = claim {
            ranked.push((span.thread_id.is_some(), claim.span, Claim { span: index, ..claim }));
        }
        if span.auth_subject == session.auth_subject {
            span.auth_subject = None;
        }
        span.repository = span.repository.take().or_else(|| session.repository.clone());
        session.spans.push(span);
    }
    ranked.sort_by_key(|&(is_subagent, rank, _)| (is_subagent, rank));
    let mut draft = Draft::new(session, ranked.into_iter().map(|(.., claim)| claim).collect(), held_keys);
    draft.span_children();
    draft
}

impl Version {
    fn of(draft: Draft) -> Self {
        let Draft { mut session, parents, claims, .. } = draft;
        let mut items = Vec::with_capacity(session.spans.len());
        for (mut span, parent) in std::mem::take(&mut session.spans).into_iter().zip(parents) {
            if span.auth_subject.is_none() {
                span.auth_subject.clone_from(&session.auth_subject);
            }
            items.push(Item { span, parent, claim: None, is_from_second: false, is_dropped: false });
        }
        for (rank, claim) in claims.into_iter().enumerate() {
            items[claim.span].claim = Some(Claim { span: rank, ..claim });
        }
        Self { session, items }
    }

    fn tail(&self, thread: Option<SpanId>, twins: &[Option<usize>]) -> Vec<usize> {
        self.tails(twins).remove(&thread).unwrap_or_default()
    }

    /// For each thread, the indexes of the steps that its conversation took after the last one that the other
    /// version has too.
    fn tails(&self, twins: &[Option<usize>]) -> FxHashMap<Option<SpanId>, Vec<usize>> {
        let mut tails = FxHashMap::<_, Vec<_>>::default();
        for (index, item) in self.items.iter().enumerate() {
            if !is_said(&item.span) || item.span.abandoned || item.is_dropped {
                continue;
            }
            match twins[index] {
                Some(_) => drop(tails.remove(&item.span.thread_id)),
                None => tails.entry(item.span.thread_id).or_default().push(index),
            }
        }
        tails
    }
}
