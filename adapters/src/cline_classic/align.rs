//! Lining up the requests of the view with the messages of the history.

use sessum_core::json::Record;

use super::file::{Message, Row};
use super::reply::Reply;
use super::usage::RequestInfo;

const PREAMBLE: &[&str] = &[
    "error_retry",
    "api_req_retry_delayed",
    "api_req_failed",
    "api_req_retried",
    "api_req_rate_limit_wait",
    "checkpoint_created",
    "checkpoint_saved",
    "conditional_rules_applied",
    "condense_context",
    "condense_context_error",
    "sliding_window_truncation",
];

/// One `api_req_started`. Indices into the history are those among the messages that could be read.
pub(super) struct Request<'t> {
    pub(super) started: &'t Record<Row>,
    /// The rows from there to the next request.
    pub(super) following: &'t [Record<Row>],
    pub(super) next: Option<&'t Record<Row>>,
    /// Empty if its text is damaged.
    pub(super) info: RequestInfo,
    pub(super) is_damaged: bool,
    /// How many messages the history had when it was sent; 0 if its own are not there.
    pub(super) sent: usize,
    /// Whether it was left unanswered, and a resume added to its message and sent that again.
    pub(super) is_merged: bool,
    /// The index of its answer.
    pub(super) answer: Option<usize>,
}

/// The rows before the first request, and the requests with their messages.
pub(super) fn requests<'t>(
    view: &'t [Record<Row>],
    history: &[Record<Message>],
) -> (&'t [Record<Row>], Vec<Request<'t>>) {
    let (opening, rest) = view.split_at(view.iter().position(|row| row.is_request()).unwrap_or(view.len()));
    let mut groups = rest.chunk_by(|_, next| !next.is_request()).filter_map(<[_]>::split_first).peekable();
    let mut requests = Vec::new();
    while let Some((started, following)) = groups.next() {
        // Before 2.0 the counts are in a row of their own.
        let finished = following.iter().filter(|row| row.kind() == "api_req_finished");
        let counted = finished.filter_map(|row| RequestInfo::parse(&row.text)).find(RequestInfo::is_billed);
        let info = counted.or_else(|| RequestInfo::parse(&started.text));
        let is_damaged = info.is_none() && !started.text.is_empty();
        let (info, next) = (info.unwrap_or_default(), groups.peek().map(|&(next, _)| next));
        requests.push(Request {
            started,
            following,
            next,
            info,
            is_damaged,
            sent: 0,
            is_merged: false,
            answer: None,
        });
    }
    pair(&mut requests, history);
    (opening, requests)
}

fn pair(requests: &mut [Request<'_>], history: &[Record<Message>]) {
    // A task that an older release began has requests without an index, and then ones with it.
    let indexed = requests.iter().position(|request| request.started.history_index.is_some());
    let (older, indexed) = requests.split_at_mut(indexed.unwrap_or(requests.len()));
    let history = &history[..by_index(indexed, history)];
    if history.iter().all(|message| message.ts.is_some() || !message.is_answer()) {
        by_time(older, history);
    } else {
        by_count(older, history);
    }
    let mut sent_later = 0;
    for request in requests.iter_mut().rev() {
        if request.sent == 0 && request.answer.is_none() && sent_later > 0 && request.was_left() {
            request.sent = sent_later;
            request.is_merged = true;
        }
        sent_later = request.sent;
    }
}

/// A request with the index `i` sent message `i + 1` and got `i + 2`. A resume sends an unanswered message
/// again, so of two requests with one index the later owns it. Returns how many messages come before
/// the first that is owned.
fn by_index(requests: &mut [Request<'_>], history: &[Record<Message>]) -> usize {
    let mut owned_from = u64::MAX;
    for request in requests.iter_mut().rev() {
        // Records are numbered from 1.
        let number =
            request.started.history_index.and_then(|index| u64::try_from(index.checked_add(2)?).ok());
        let Some(number) = number.filter(|&number| number < owned_from) else { continue };
        owned_from = number;
        request.sent = history.partition_point(|message| message.number <= number);
        let is_answer = |answer: &Record<Message>| answer.number == number + 1 && answer.is_answer();
        request.answer = history.get(request.sent).is_some_and(is_answer).then_some(request.sent);
    }
    history.partition_point(|message| message.number < owned_from)
}

/// Roo Code has no index, but stamps every message.
fn by_time(requests: &mut [Request<'_>], history: &[Record<Message>]) {
    let mut index = 0;
    for request in requests {
        let (start, end) = (request.started.ts, request.next.and_then(|next| next.ts));
        while let Some(message) = history.get(index).filter(|message| end.is_none() || message.ts <= end) {
            index += 1;
            if message.is_answer() && message.ts >= start {
                request.set_answer(index - 1);
                break;
            }
            request.sent = index;
        }
    }
}

/// Before 3.1 there is neither, and truncation took the oldest messages but the first out of the file.
fn by_count(requests: &mut [Request<'_>], history: &[Record<Message>]) {
    let answers: Vec<_> = (0..history.len()).filter(|&index| history[index].is_answer()).collect();
    // A reply that is cancelled is stored, but not one that was streaming when the editor closed.
    let is_stored = |request: &Request<'_>| {
        let is_finished = request.info.cancel_reason.is_some() || request.info.is_billed();
        is_finished || (request.was_answered() && !request.was_left())
    };
    let mut answered: Vec<_> = (0..requests.len()).filter(|&at| is_stored(&requests[at])).collect();
    let first_agree = answered.first().zip(answers.first()).is_some_and(|(&request, &answer)| {
        let prose =
            requests[request].following.iter().find(|row| row.kind() == "text" && !row.text.is_empty());
        prose.is_some_and(|prose| {
            history[answer].texts().any(|text| text.trim().starts_with(prose.text.as_str().trim()))
        })
    });
    if answers.len() < answered.len() && !first_agree {
        // The view is written first, so the last answer may be in it alone.
        let is_waiting = history.len() > 1 && history.last().is_some_and(|last| !last.is_answer());
        if is_waiting && answered.last() == Some(&(requests.len() - 1)) {
            answered.pop();
        }
        answered.drain(..answered.len().saturating_sub(answers.len()));
    }
    if let Some(first) = requests.first_mut() {
        first.sent = history.len().min(1);
    }
    for (&request, &answer) in answered.iter().zip(&answers) {
        requests[request].set_answer(answer);
    }
    let unpaired = answered[..answered.len().min(answers.len())].last().map_or(0, |last| last + 1);
    if let Some(next) = requests.get_mut(unpaired)
        && answers.len() <= answered.len()
    {
        next.sent = history.len();
    }
}

impl<'t> Request<'t> {
    fn set_answer(&mut self, index: usize) {
        self.sent = index;
        self.answer = Some(index);
    }

    /// The rows of what happened between its start and its reply: failed attempts and Roo Code's compactions.
    pub(super) fn preamble(&self) -> &'t [Record<Row>] {
        &self.following[..self.following.iter().take_while(|row| PREAMBLE.contains(&row.kind())).count()]
    }

    /// The rows whose deleted ranges took effect for it, in order. Truncation comes after a request's own
    /// row, and so shows on later ones; but after a summary, those show what that did to the next request.
    pub(super) fn ranged(&self, is_summary: bool) -> impl Iterator<Item = &'t Record<Row>> + use<'t> {
        let rows = [self.started].into_iter().chain(self.following).chain(self.next);
        rows.take(if is_summary { 1 } else { usize::MAX })
    }

    /// Whether the task was closed or cancelled before the next request.
    pub(super) fn was_left(&self) -> bool {
        self.following.iter().any(|row| row.kind().starts_with("resume_"))
    }

    /// Whether the view shows that the model answered.
    pub(super) fn was_answered(&self) -> bool {
        self.info.is_billed() || !Reply::of_view(self.following).is_empty()
    }
}
