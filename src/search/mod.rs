//! The spans that have some words, ranked and grouped by session: the answer of `sessum search`.
//!
//! ```
//! use sessum::search::{Hits, Query};
//!
//! let mut query = Query::new("the");
//! query.limit = Some(3);
//! let (found, _report) = Hits::of(sessum::Reader::new().discover(["fixtures"])?, &query);
//! assert!(found.hits.len() == 3 && found.has_more);
//! # Ok::<(), sessum::Error>(())
//! ```

mod best;
mod hit;
mod indexed;

use std::collections::HashMap;
use std::convert::Infallible;

use schemars::JsonSchema;
use serde::Serialize;
use sessum_core::model::{Session, Timestamp};
use sessum_core::schema::NamedSchema;
use sessum_core::search::Match;
pub use sessum_core::search::{Place, Query as Terms, Rank, Term};
use sessum_core::stages::Staged;
use sessum_core::{Detail, Histories, Report};

use self::best::Best;
pub use self::hit::Hit;

/// What to search for, and where. A [`Filter`](crate::Filter) chooses among the sessions.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Query {
    /// What must all occur in one span.
    pub terms: Terms,
    /// Where they count.
    pub places: Vec<Place>,
    /// Only spans from this time on. One without a time has its session's.
    pub since: Option<Timestamp>,
    /// Only spans before this time.
    pub until: Option<Timestamp>,
    /// Whether the conversation that a fork copied is searched too: for a search of that session alone.
    pub copies: bool,
    /// Only hits that rank after this: for the next page.
    pub after: Option<Rank>,
    /// Only the best so many.
    pub limit: Option<usize>,
}

/// What `sessum search --json` prints.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Hits {
    /// The hits of each session together, the best first. Sessions come in the order of their best hits.
    pub hits: Vec<Hit>,
    /// Whether the limit left out any.
    pub has_more: bool,
}

inventory::submit!(NamedSchema::of::<Hits>("search"));

impl Query {
    /// All the hits of these [terms](Terms::parse), in every place.
    pub fn new(typed: &str) -> Self {
        Self {
            terms: Terms::parse(typed),
            places: Place::ALL.to_vec(),
            since: None,
            until: None,
            copies: false,
            after: None,
            limit: None,
        }
    }

    /// The hits in `session`, the best first. With a limit there is at most one beyond it, which tells [`Best`] that
    /// there are more.
    fn hits_in(&self, session: &Session) -> Vec<Hit> {
        // A match holds its text, so it is made again for the few that are kept.
        let mut ranked = Vec::new();
        for span in &session.spans {
            let time = span.time().or(session.time());
            // What a sub-agent inherits is, as a rule, its own session's main thread.
            let is_wanted = !span.inherited || (self.copies && span.thread_id.is_none());
            if is_wanted
                && Timestamp::is_in_period(time, self.since, self.until)
                && let Some(found) = self.terms.find(span, &self.places)
            {
                let rank = Rank::new(found.is_whole, found.place, time, session.id, span.id);
                if self.after.is_none_or(|after| rank > after) {
                    ranked.push((rank, span));
                }
            }
        }
        ranked.sort_by_key(|&(rank, _)| rank);
        ranked.truncate(self.limit.map_or(usize::MAX, |limit| limit.saturating_add(1)));
        let mut hits = Vec::new();
        for (_, span) in ranked {
            if let Some(found) = self.terms.find(span, &self.places) {
                hits.push(Hit::new(session, span, &found, self.terms.snippet(&found.text)));
            }
        }
        hits
    }
}

impl Hits {
    /// Searches `histories` as their [privacy](crate::Reader::privacy) leaves them, so what that takes out cannot be found.
    pub fn of(histories: Histories, query: &Query) -> (Self, Report) {
        let run = Staged(histories.with_detail(Detail::Content));
        let is_redacted = run.options().privacy.redactor.is_some();
        let Staged(histories) = run;
        // An index has no copies.
        let (histories, index) =
            if query.copies { (histories, None) } else { histories.indexed(&query.terms) };
        let (mut best, mut left_to_index) = (Best::new(query.limit), HashMap::new());
        let search = |mut session: Session| {
            if index.as_ref().is_some_and(|index| index.has(session.id)) {
                (session.spans, session.findings) = (Vec::new(), Vec::new());
                return (Vec::new(), Some(session));
            }
            (query.hits_in(&session), None)
        };
        let Ok(mut report) = histories.process(search, |(hits, left)| {
            best.extend(hits);
            left_to_index.extend(left.map(|session| (session.id, session)));
            Ok::<_, Infallible>(())
        });
        if let Some(index) = &index
            && let Err(failure) = indexed::search(index, &left_to_index, query, is_redacted, &mut best)
        {
            index.report(&failure, &mut report);
        }
        (best.finish(), report)
    }
}
