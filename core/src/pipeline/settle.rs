//! Settling copies: within a family, the oldest holder of a key owns it, and the others inherit it.

use std::collections::hash_map::Entry;

use rustc_hash::FxHashMap;

use super::plan::Plan;
use crate::builder::Draft;
use crate::model::{KeyDigest, Parent, Relation, Session, Span, SpanKind};

/// The keys of the family at hand. Sessions must pass through in the plan's order.
#[derive(Default)]
pub(super) struct Settler {
    family: Option<usize>,
    /// Each key, with the index in the plan of the session that owns it.
    owners: FxHashMap<KeyDigest, usize>,
}

/// Those keys of a session that older relatives own, each with the owner's place.
pub type Taken = Vec<(KeyDigest, usize)>;

impl Settler {
    /// Lets a session through by its keys alone: those that it asks about, and those that it takes if they are free.
    pub(super) fn pass(
        &mut self,
        plan: &Plan,
        index: usize,
        wanted: Vec<KeyDigest>,
        held: Vec<KeyDigest>,
    ) -> Taken {
        self.enter_family(plan, index);
        let taken = wanted.into_iter().filter_map(|key| Some((key, *self.owners.get(&key)?))).collect();
        for key in held.into_iter().chain([plan.units[index].own_key()]) {
            self.owners.entry(key).or_insert(index);
        }
        taken
    }

    /// What settles the one session that was [passed](Self::pass) with this result, on any thread.
    pub(super) fn after(plan: &Plan, index: usize, taken: Taken) -> Self {
        Self { family: Some(plan.units[index].family), owners: taken.into_iter().collect() }
    }

    fn enter_family(&mut self, plan: &Plan, index: usize) {
        let family = Some(plan.units[index].family);
        if self.family != family {
            *self = Self { family, owners: FxHashMap::default() };
        }
    }

    pub(super) fn settle(&mut self, plan: &Plan, index: usize, draft: &mut Draft) {
        self.enter_family(plan, index);
        let has_threads = draft.session.spans.iter().any(|span| span.thread_id.is_some());
        let source = if has_threads || !plan.is_alone(index) { self.claim(index, draft) } else { None };
        if !plan.is_alone(index) {
            self.owners.insert(plan.units[index].own_key(), index);
        }
        inherit_agents(draft);

        let session = &mut draft.session;
        for recount in &draft.recounts {
            recount.apply(session);
        }
        cover_own_spans(session);
        if let Some(parent) = &mut session.parent {
            // An export remembers a parent that is no longer among the histories.
            parent.id = parent.id.or_else(|| plan.find_parent(index, parent));
        } else if let Some(source) = source.map(|source| plan.units[source].first()) {
            let relation =
                if source.harness() == session.harness { Relation::Fork } else { Relation::Migration };
            let (harness, harness_session_id) =
                (source.harness().to_owned(), source.harness_session_id().to_owned());
            session.parent = Some(Parent { relation, id: Some(source.id()), harness, harness_session_id });
        }
    }

    /// Marks the spans whose keys have an owner, and takes the others. Returns the youngest other session
    /// that owns a part of the conversation, which is the one that this was copied from.
    fn claim(&mut self, index: usize, draft: &mut Draft) -> Option<usize> {
        let mut source = None;
        for claim in &draft.claims {
            let original = claim.copy_of.and_then(|key| self.owners.get(&key).copied());
            let owner = original.or(claim.key.and_then(|key| match self.owners.entry(key) {
                Entry::Occupied(owner) => Some(*owner.get()),
                Entry::Vacant(free) => {
                    free.insert(index);
                    None
                }
            }));
            // A record that is its own original only shares its key by chance.
            if claim.copy_of == claim.key {
                continue;
            }
            let span = &mut draft.session.spans[claim.span];
            span.inherited |= owner.is_some();
            if span.thread_id.is_none() && is_distinctive(&span.kind) {
                source = source.max(owner.filter(|&owner| owner != index));
            }
        }
        for &key in &draft.held_keys {
            self.owners.entry(key).or_insert(index);
        }
        source
    }
}

/// A fork whose source is gone counts what happened before it was made. [`Draft::new`] takes this back.
fn cover_own_spans(session: &mut Session) {
    let counted = session.spans.iter().filter(|span| !span.inherited && span.is_exchange());
    let Some(first) = counted.filter_map(Span::time).min() else { return };
    if session.started_at.is_some_and(|start| start <= first) {
        return;
    }
    if let Some(lineage) = &mut session.lineage {
        lineage.own_start = session.started_at;
    }
    session.started_at = Some(first);
}

/// A harness may say the same thing, under the same key, in sessions that have nothing to do with each other.
fn is_distinctive(kind: &SpanKind) -> bool {
    match kind {
        SpanKind::Prompt(prompt) => prompt.origin != crate::model::Origin::Harness,
        SpanKind::Llm(_) => true,
        SpanKind::Agent(_) | SpanKind::Tool(_) | SpanKind::Event(_) => false,
    }
}

/// An `agent` span is inherited when all that its own thread did under it is.
fn inherit_agents(draft: &mut Draft) {
    let spans = &mut draft.session.spans;
    let mut all_inherited: Vec<Option<bool>> = vec![None; spans.len()];
    for index in (0..spans.len()).rev() {
        if let (SpanKind::Agent(_), Some(inherited)) = (&spans[index].kind, all_inherited[index]) {
            spans[index].inherited = inherited;
        }
        if let Some(parent) =
            draft.parents[index].filter(|&parent| spans[parent].thread_id == spans[index].thread_id)
        {
            let inherited = spans[index].inherited && all_inherited[index] != Some(false);
            all_inherited[parent] = Some(inherited && all_inherited[parent] != Some(false));
        }
    }
}
