//! Giving reported spans their ids, their parents and their order.

use rustc_hash::FxHashMap;

use super::reduction::describe_and_reduce;
use super::tree::{Tree, span_id};
use super::{Claim, Draft, Entry, MAIN_THREAD, SessionBuilder, SessionName, Starter};
use crate::detail::Detail;
use crate::key::Key;
use crate::model::{Finding, FindingCode, Origin, SpanKind, Timestamp};

/// One trace of the main thread.
#[derive(Default)]
struct Turn {
    /// The entry of the prompt that opened it.
    opener: Option<usize>,
    entries: Vec<usize>,
    time: Option<Timestamp>,
    /// The entries of the sub-agents whose call cannot be told.
    orphans: Vec<usize>,
}

impl SessionBuilder<'_> {
    pub(crate) fn finish(mut self, name: SessionName<'_>) -> Draft {
        if let Some(session) = self.restored.take() {
            return self.finish_restored(*session, name.id);
        }
        self.finish_written();
        self.pair_early_results();
        self.add_remainders();
        if self.tells_activity() {
            self.time_calls();
        }
        let session_key = Key(name.id.0);
        let keys = self.assign_ids(session_key);
        self.name_replaced_spans();
        let starters = self.find_starters();
        let mut turns = self.split_turns();

        let mut members = vec![Vec::new(); self.threads.len()];
        for (index, entry) in self.entries.iter().enumerate() {
            if entry.thread != MAIN_THREAD && self.threads[entry.thread].agent != Some(index) {
                members[entry.thread].push(index);
            }
        }
        let mut started: FxHashMap<usize, Vec<usize>> = FxHashMap::default();
        for thread in self.threads_by_age() {
            let Some(agent) = self.threads[thread].agent else { continue };
            match starters[thread] {
                Some(tool) => started.entry(tool).or_default().push(agent),
                None => self.adopt(agent, members[thread].first().copied(), &mut turns),
            }
        }

        let mut ranks = vec![0; self.threads.len()];
        for (rank, thread) in self.threads_by_age().into_iter().enumerate() {
            ranks[thread] = rank;
        }
        let ids: Vec<_> = self.entries.iter().map(|entry| entry.span.id).collect();
        let mut claims = Vec::with_capacity(ids.len());
        let mut tree = Tree::new(std::mem::take(&mut self.entries), turns.len());
        for turn in turns {
            // The first turn has a fixed key, since a session can grow before it has a prompt.
            let root =
                tree.add_root(session_key.with("turn").with(turn.opener.map_or(0, |opener| ids[opener].0)));
            // Depth first, without recursion: what is to come next is on top.
            let mut stack: Vec<_> =
                turn.entries.iter().chain(&turn.orphans).rev().map(|&index| (index, root)).collect();
            while let Some((index, holder)) = stack.pop() {
                if tree.has(index) {
                    continue;
                }
                let Entry { ref mut span, thread, copy_of, asked_by, ref mut native, .. } =
                    *tree.entry(index);
                span.native = std::mem::take(native).finish();
                span.thread_id = self.threads[thread].agent.map(|agent| ids[agent]);
                let place = tree.add(index, asked_by.filter(|&call| tree.has(call)).unwrap_or(holder));
                let (key, copy_of) = (keys[index].map(Key::digest), copy_of.map(Key::digest));
                claims.push((ranks[thread], Claim { span: place, key, copy_of }));
                let children = if self.threads[thread].agent == Some(index) {
                    Some(&members[thread])
                } else {
                    started.get(&index)
                };
                stack.extend(children.into_iter().flatten().rev().map(|&child| (child, index)));
            }
        }
        let (mut spans, parents) = tree.into_spans();
        claims.sort_by_key(|&(rank, _)| rank);
        self.complete_branches(&mut spans);
        let (detail, root) = (self.detail, self.header.git_root.take());
        let mut draft = Draft {
            held_keys: std::mem::take(&mut self.held_keys),
            recounts: self.recounts.drain(..).map(|recount| recount.with_ids(&ids)).collect(),
            session: self.into_session(name, spans),
            parents,
            claims: claims.into_iter().map(|(_, claim)| claim).collect(),
        };
        draft.span_children();
        if detail > Detail::Totals {
            describe_and_reduce(&mut draft.session, root.as_deref(), detail);
        }
        draft
    }

    /// Sets each span's id, and returns the keys by which copies are told.
    fn assign_ids(&mut self, session_key: Key) -> Vec<Option<Key>> {
        // A damaged file can give one key to two spans of a thread, or to two threads.
        let mut uses = FxHashMap::<_, u64>::with_capacity_and_hasher(self.entries.len(), Default::default());
        let mut numbered = |within: Option<usize>, key: Key| {
            // Half of a key is as distinct as the id that comes of it, and keeps the map in the processor's cache.
            let digest = key.digest().0.wrapping_add(within.map_or(0, |thread| thread as u64 + 1));
            let earlier_uses = uses.entry(digest).and_modify(|uses| *uses += 1).or_default();
            if *earlier_uses == 0 { key } else { key.with(*earlier_uses) }
        };
        let thread_keys: Vec<_> = self
            .threads
            .iter()
            .map(|thread| thread.agent.and_then(|agent| self.entries[agent].key))
            .map(|key| numbered(None, key.map_or(session_key, |key| session_key.with(key))))
            .collect();
        let mut keys: Vec<(Key, bool)> = Vec::with_capacity(self.entries.len());
        let mut names: Vec<Option<Key>> = Vec::with_capacity(self.entries.len());
        let mut claimed_keys = Vec::with_capacity(self.entries.len());
        for entry in &mut self.entries {
            let (key, survives_copying) = match (entry.key, &entry.span.kind, entry.asked_by) {
                (Some(key), kind, _) => (key.with(kind.name()), true),
                (None, SpanKind::Tool(tool), Some(call)) => {
                    (keys[call].0.with(tool.call_id.as_deref().unwrap_or_default()), keys[call].1)
                }
                (None, SpanKind::Event(event), _) => (Key::new("event").with(&*event.name), false),
                (None, SpanKind::Prompt(prompt), _) => {
                    (Key::new("prompt").with(prompt.origin.as_str()), false)
                }
                (None, kind, _) => (Key::new(kind.name()), false),
            };
            let key = numbered(Some(entry.thread), key);
            let name = entry.known_as.map_or(key, |name| numbered(Some(entry.thread), name.with("known as")));
            entry.span.id = span_id(thread_keys[entry.thread].with(name));
            keys.push((key, survives_copying));

            let told_by = match (entry.told_by, &entry.span.kind, entry.asked_by) {
                (Some(name), kind, _) => Some(name.with(kind.name())),
                (None, SpanKind::Tool(tool), Some(call)) => {
                    names[call].map(|name| name.with(tool.call_id.as_deref().unwrap_or_default()))
                }
                _ => None,
            };
            let told_by = told_by.map(|name| numbered(Some(entry.thread), name));
            names.push(told_by);
            let claimed = if survives_copying { told_by.or(Some(key)) } else { told_by };
            if entry.is_original && claimed.is_some() {
                entry.copy_of = claimed;
            }
            claimed_keys.push(claimed);
        }
        claimed_keys
    }

    /// For each thread, the entry of the tool call that started it. Links that go round in a circle are cut.
    pub(super) fn find_starters(&self) -> Vec<Option<usize>> {
        let mut calls: FxHashMap<&str, Vec<usize>> = FxHashMap::default();
        if self.threads.iter().any(|thread| matches!(thread.starter, Some(Starter::CallId(_)))) {
            for (index, entry) in self.entries.iter().enumerate() {
                if let SpanKind::Tool(tool) = &entry.span.kind {
                    calls.entry(tool.call_id.as_deref().unwrap_or_default()).or_default().push(index);
                }
            }
        }
        let starter = |thread: usize| match self.threads[thread].starter.as_ref()? {
            Starter::Entry(tool) => Some(*tool),
            Starter::CallId(id) => {
                calls.get(id.as_str())?.iter().copied().find(|&tool| self.entries[tool].thread != thread)
            }
        };
        let mut starters: Vec<_> = (0..self.threads.len()).map(starter).collect();

        let mut first_reached_from = vec![None; self.threads.len()];
        for start in 0..self.threads.len() {
            let mut thread = start;
            while first_reached_from[thread].is_none() {
                first_reached_from[thread] = Some(start);
                let Some(parent) = starters[thread].map(|tool| self.entries[tool].thread) else { break };
                if first_reached_from[parent] == Some(start) {
                    starters[thread] = None;
                }
                thread = parent;
            }
        }
        starters
    }

    /// What the harness says before the first prompt is part of the first turn.
    fn split_turns(&self) -> Vec<Turn> {
        let mut turns: Vec<Turn> = Vec::new();
        let mut has_begun = false;
        for (index, entry) in self.entries.iter().enumerate().filter(|(_, entry)| entry.thread == MAIN_THREAD)
        {
            let opens = matches!(&entry.span.kind, SpanKind::Prompt(prompt) if prompt.origin != Origin::Harness)
                && !entry.mid_turn;
            if turns.is_empty() || (opens && has_begun) {
                turns.push(Turn { opener: has_begun.then_some(index), ..Turn::default() });
            }
            has_begun |= opens || matches!(entry.span.kind, SpanKind::Llm(_));
            if let Some(turn) = turns.last_mut() {
                turn.entries.push(index);
                turn.time = turn.time.or(entry.span.time());
            }
        }
        turns
    }

    /// Hangs a sub-agent without a call under the turn in which it began, or else the last.
    fn adopt(&mut self, agent: usize, first_span: Option<usize>, turns: &mut Vec<Turn>) {
        let entry = &self.entries[agent];
        let time = entry
            .span
            .time()
            .or(self.threads[entry.thread].age)
            .or(first_span.and_then(|first| self.entries[first].span.time()));
        let file = entry.span.source.as_ref().map(|source| source.file.to_string());
        let finding =
            Finding::new(FindingCode::UnlinkedThread, "the call that started a sub-agent cannot be told");
        self.findings.push(Finding { file, ..finding });
        if turns.is_empty() {
            turns.push(Turn::default());
        }
        let turn =
            turns.iter().rposition(|turn| time.is_none() || (turn.time.is_some() && turn.time <= time));
        turns[turn.unwrap_or(0)].orphans.push(agent);
    }

    fn threads_by_age(&self) -> Vec<usize> {
        let mut order: Vec<_> = (0..self.threads.len()).collect();
        order.sort_by_key(|&thread| {
            (thread != MAIN_THREAD, self.threads[thread].age.is_none(), self.threads[thread].age)
        });
        order
    }
}
