//! Which `assistant` records are one model call.
//!
//! As a rule they are those with one `message.id`. But some relays give every response the same id, or one of a few.

use rustc_hash::FxHashMap;
use sessum_core::Key;
use sessum_core::dialect::Tokens;
use sessum_core::json::RawJson;

use super::line::{Line, Message};

/// An id of this length has room to be random.
const RANDOM_ID_BYTES: usize = 16;

/// So many digits or letters in their order are no chance.
const PLACEHOLDER_RUN: usize = 7;

#[derive(Default)]
pub(super) struct CallIds {
    ids: FxHashMap<Key, Uses>,
    /// The latest call with each id in each thread.
    latest: FxHashMap<(usize, Key), Latest>,
    /// The calls whose ids are in doubt, by the [`stamp`](Reply::stamp) of each of their records.
    by_stamp: FxHashMap<Key, Key>,
}

/// What the records with one id have shown.
struct Uses {
    /// The input of the first call.
    input: Option<Key>,
    recurs: bool,
}

struct Latest {
    name: Key,
    reply: Reply,
    tally: Tally,
}

/// How many prompts that open a turn, and how many records with results, a thread has had so far.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Tally {
    pub(super) turns: u64,
    pub(super) results: u64,
}

/// What an `assistant` record says of its call.
#[derive(Clone, Copy)]
pub(super) struct Reply {
    pub(super) id: Key,
    form: IdForm,
    /// Of the id and the record's `uuid`, which forks keep.
    own: Key,
    request: Option<Key>,
    input: Option<Key>,
    /// What a copy under another `uuid` has too.
    stamp: Key,
    has_ended: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum IdForm {
    /// As providers make them.
    Random,
    /// Such as `msg_7`.
    Counted,
    /// Such as `relay` or `chatcmpl-7`, which other sessions have too.
    Common,
}

impl Reply {
    pub(super) fn of(line: &Line, message: &Message) -> Option<Self> {
        let id = line.call_key()?;
        let usage = message.usage.usage();
        let input = usage.map(|usage| usage.input()).filter(|&input| input > 0).map(Key::new);
        let time = line.timestamp.map_or(id, Key::new);
        let stamp = id.with(time).with(input.unwrap_or(id));
        Some(Self {
            id,
            form: message.id.as_deref().map_or(IdForm::Random, form),
            own: id.with(line.uuid.unwrap_or(stamp)),
            request: line.rest.get("requestId").map(RawJson::as_str).filter(|it| *it != "null").map(Key::new),
            input,
            stamp,
            has_ended: message.stop_reason.is_some(),
        })
    }

    /// For the first record of the call `name`, what tells that call's copies if its id cannot.
    pub(super) fn told_by(&self, name: Key) -> Option<Key> {
        (self.form == IdForm::Common || name != self.id).then_some(self.own)
    }
}

fn form(id: &str) -> IdForm {
    let has_number = id.bytes().any(|byte| matches!(byte, b'1'..=b'9'));
    // For an empty one the request or the record names the call.
    if id.is_empty() || (has_number && id.len() >= RANDOM_ID_BYTES) {
        IdForm::Random
    } else if has_number && id.starts_with("msg_") {
        IdForm::Counted
    } else {
        IdForm::Common
    }
}

/// Whether someone wrote `id` by hand, as `1234567890`, so that it may be constant however long it is.
pub(super) fn is_placeholder(id: &str) -> bool {
    id.as_bytes().chunk_by(|a, b| a.checked_add(1) == Some(*b)).any(|run| run.len() >= PLACEHOLDER_RUN)
}

impl CallIds {
    /// The name of the call that `reply` is a part or a copy of. The first with an id has that for its name.
    pub(super) fn name(&mut self, mut reply: Reply, thread: usize, tally: Tally) -> Key {
        let known = match self.latest.get(&(thread, reply.id)) {
            Some(latest) if self.goes_on(latest, &reply, tally) => {
                reply.input = reply.input.or(latest.reply.input);
                Some(latest.name)
            }
            Some(_) => self.by_stamp.get(&reply.stamp).copied(),
            None => self.original(&reply),
        };
        let name = match (known, self.ids.get_mut(&reply.id)) {
            (Some(name), _) => name,
            (None, Some(uses)) => {
                uses.recurs = true;
                reply.own
            }
            (None, None) => {
                self.ids.insert(reply.id, Uses { input: reply.input, recurs: false });
                reply.id
            }
        };
        if self.is_in_doubt(&reply) {
            self.by_stamp.insert(reply.stamp, name);
        }
        self.latest.insert((thread, reply.id), Latest { name, reply, tally });
        name
    }

    /// The call that `reply`, which is from another thread or file, is a copy of.
    pub(super) fn original(&self, reply: &Reply) -> Option<Key> {
        let first = self.ids.get(&reply.id)?;
        if self.is_in_doubt(reply) {
            let is_first =
                reply.form != IdForm::Common && first.input.is_some() && first.input == reply.input;
            return self.by_stamp.get(&reply.stamp).copied().or(if is_first { Some(reply.id) } else { None });
        }
        (reply.form == IdForm::Random || !differ(first.input, reply.input)).then_some(reply.id)
    }

    pub(super) fn contains(&self, id: Key) -> bool {
        self.ids.contains_key(&id)
    }

    fn is_in_doubt(&self, reply: &Reply) -> bool {
        reply.form == IdForm::Common || self.ids.get(&reply.id).is_some_and(|uses| uses.recurs)
    }

    /// Tools run while a reply streams, so results come between its records too. Its counts can change as it ends.
    fn goes_on(&self, latest: &Latest, reply: &Reply, tally: Tally) -> bool {
        let earlier = &latest.reply;
        if tally == latest.tally {
            return true;
        }
        let is_prompted = tally.turns != latest.tally.turns;
        if self.is_in_doubt(reply) {
            let is_unmetered = earlier.input.is_none() && reply.input.is_none();
            let is_other = differ(earlier.input, reply.input) || differ(earlier.request, reply.request);
            return !(is_prompted || is_unmetered || is_other);
        }
        let may_be_streaming = ((reply.form == IdForm::Random && reply.has_ended) || reply.request.is_some())
            && !differ(earlier.request, reply.request)
            && !earlier.has_ended
            && !is_prompted;
        may_be_streaming || !differ(earlier.input, reply.input)
    }
}

/// Whether both are known, and not the same.
fn differ(a: Option<Key>, b: Option<Key>) -> bool {
    a.is_some() && b.is_some() && a != b
}
