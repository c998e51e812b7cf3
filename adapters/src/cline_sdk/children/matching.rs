//! Which call started which child. No file says, so they are matched by task and time, within the parent's
//! history where the index names one.

use rustc_hash::FxHashMap;
use sessum_core::model::Timestamp;
use sessum_core::{Key, Text};

use super::Child;
use super::calls::Call;
use crate::cline_sdk::prompts;
use crate::cline_sdk::stored::total_counts;
use crate::cline_sdk::user_input;

/// A child can be stamped this much earlier than the reply that asked for it.
const EARLY_MILLIS: i64 = 2000;

#[derive(Default)]
pub(super) struct Link {
    pub(super) call: Option<usize>,
    /// When the run began. A continued team task starts with older messages.
    pub(super) began: Option<Timestamp>,
    /// Whether the files leave the call open.
    pub(super) is_guess: bool,
}

/// What a child's files say that it was asked.
struct Claim {
    child: usize,
    tasks: Vec<Key>,
    began: Option<Timestamp>,
}

struct Matcher<'a> {
    children: &'a [Child],
    calls: &'a [Call],
    by_task: FxHashMap<Key, Vec<usize>>,
    subagents: FxHashMap<&'a str, usize>,
    is_taken: Vec<bool>,
}

/// For each child, its link.
pub(super) fn link(children: &[Child], calls: &[Call]) -> Vec<Link> {
    let mut matcher = Matcher::new(children, calls);
    let mut claims: Vec<_> = (0..children.len()).map(|child| matcher.claim(child)).collect();
    // Those whose task is unknown get what the others leave.
    claims.sort_by_key(|claim| (claim.tasks.is_empty(), claim.began));
    let mut links: Vec<_> = children.iter().map(|_| Link::default()).collect();
    for claim in &claims {
        links[claim.child] = matcher.take(claim);
    }
    links
}

/// `teammate` is the agent of a team task.
fn task_key(teammate: Option<&str>, task: &Text) -> Key {
    let key = Key::new(&*user_input::normalize(&task.as_str()));
    teammate.map_or(key, |teammate| key.with(teammate))
}

impl Child {
    fn teammate(&self) -> Option<&str> {
        self.is_teammate.then(|| self.agent_id.as_deref().unwrap_or_default())
    }
}

impl Call {
    fn teammate(&self) -> Option<&str> {
        self.is_team_task.then(|| self.agent.as_deref().unwrap_or_default())
    }

    /// A time that is missing fits.
    fn was_running_at(&self, time: Option<Timestamp>) -> bool {
        time.is_none_or(|time| {
            self.asked_at.is_none_or(|asked| asked.as_millis() - EARLY_MILLIS <= time.as_millis())
                && self.over_at.is_none_or(|over| time <= over)
        })
    }
}

impl<'a> Matcher<'a> {
    fn new(children: &'a [Child], calls: &'a [Call]) -> Self {
        let mut by_task = FxHashMap::<_, Vec<_>>::default();
        for (index, call) in calls.iter().enumerate() {
            by_task.entry(task_key(call.teammate(), &call.task)).or_default().push(index);
        }
        let subagents = children.iter().enumerate().filter(|(_, child)| !child.is_teammate);
        let subagents =
            subagents.filter_map(|(index, child)| Some((child.agent_id.as_deref()?, index))).collect();
        Self {
            children,
            calls,
            by_task,
            subagents,
            is_taken: calls.iter().map(|call| call.is_joined).collect(),
        }
    }

    fn claim(&self, index: usize) -> Claim {
        let child = &self.children[index];
        let listed = child.listed_task().map(|task| task_key(child.teammate(), &task));
        let said = child.history.messages().iter().filter(|message| message.role == "user");
        let mut said = said.filter_map(|message| {
            Some((task_key(child.teammate(), &prompts::without_mail(message.texts().next()?)), message.ts))
        });
        let start = if child.is_teammate {
            let mut latest_first = said.rev();
            let is_task = |(task, _): &(Key, _)| Some(*task) == listed || self.by_task.contains_key(task);
            latest_first.clone().find(is_task).or_else(|| latest_first.next())
        } else {
            said.next()
        };
        let tasks = start.map(|(task, _)| task).into_iter().chain(listed).collect();
        Claim { child: index, tasks, began: start.and_then(|(_, time)| time).or(child.began()) }
    }

    fn take(&mut self, claim: &Claim) -> Link {
        let child = &self.children[claim.child];
        let row = if child.is_teammate { None } else { child.row.as_ref() };
        let parent = row.and_then(|row| row.parent_agent_id.as_ref());
        // The lead and the teammates run under ids that no row has.
        let parent = parent.map(|parent| self.subagents.get(parent.as_str()).copied());
        let fits = |&index: &usize| {
            let call = &self.calls[index];
            let calling_subagent = call.caller.filter(|&caller| !self.children[caller].is_teammate);
            !self.is_taken[index]
                && call.caller != Some(claim.child)
                && call.teammate() == child.teammate()
                && parent.is_none_or(|parent| parent == calling_subagent)
                && call.was_running_at(claim.began)
        };
        let with_task = |task| self.by_task.get(task).into_iter().flatten().copied().filter(fits).collect();
        let mut fitting: Vec<_> = if claim.tasks.is_empty() {
            (0..self.calls.len()).filter(fits).collect()
        } else {
            claim.tasks.iter().map(with_task).find(|calls: &Vec<_>| !calls.is_empty()).unwrap_or_default()
        };

        let messages = child.history.messages();
        let [input, .., output] = total_counts(messages);
        let last_words = messages.last().and_then(|message| message.texts().last());
        prefer(&mut fitting, |&call| self.calls[call].tokens == Some([input, output]));
        prefer(&mut fitting, |&call| {
            last_words.is_some() && self.calls[call].last_words.as_ref() == last_words
        });
        let call = fitting.iter().copied().min_by_key(|&call| self.calls[call].asked_at);
        if let Some(call) = call {
            self.is_taken[call] = true;
        }
        Link {
            call,
            began: claim.began,
            is_guess: call.is_some() && (fitting.len() > 1 || claim.tasks.is_empty()),
        }
    }
}

/// Keeps the calls that pass `test`, if any does.
fn prefer(calls: &mut Vec<usize>, test: impl Fn(&usize) -> bool) {
    if calls.iter().any(&test) {
        calls.retain(test);
    }
}
