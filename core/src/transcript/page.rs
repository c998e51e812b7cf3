//! Cutting transcripts into pages.

use std::fmt;
use std::num::NonZeroUsize;
use std::str::FromStr;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;

use super::{Query, Transcript};
use crate::key::Key;
use crate::model::{SessionId, SpanId};

/// The first byte of a cursor. It also keeps the text from beginning with a hyphen, like a flag.
const CURSOR_VERSION: u8 = 1;

/// The place just after one row, for one [`Query`]. It is made of ids, so it outlasts a move of the files
/// and the growth of the session. Its text is opaque.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cursor {
    session: SessionId,
    after: SpanId,
    query: u32,
}

/// Why a page cannot resume from a cursor.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum CursorError {
    /// The text is not that of a [`Cursor`].
    #[error("it is not a cursor that sessum gave out")]
    Malformed,
    /// It was made for another [`Query`].
    #[error("the cursor was made with another choice of roles, text, span or sub-agents")]
    OtherQuery,
    /// Its session was not among those offered.
    #[error("the cursor belongs to session {0}, which is not among those chosen")]
    OtherSession(SessionId),
    /// The session has been rewound or rewritten since.
    #[error("the row that the cursor follows is no longer in session {0}")]
    RowGone(SessionId),
}

/// Cuts one page out of a run of transcripts, which are offered in the same order for every page.
#[derive(Debug)]
pub struct Pager {
    query: u32,
    /// Where the page begins, until that place has been passed.
    start: Option<Cursor>,
    room: usize,
    last: Option<Cursor>,
    has_more: bool,
}

impl Pager {
    /// A page of at most `limit` rows of `query`, which begins at `start` or else at the first row.
    ///
    /// # Errors
    /// If `start` was made for another query.
    pub fn new(
        query: &Query,
        start: Option<Cursor>,
        limit: Option<NonZeroUsize>,
    ) -> Result<Self, CursorError> {
        let query = fingerprint(query);
        if start.is_some_and(|start| start.query != query) {
            return Err(CursorError::OtherQuery);
        }
        let room = limit.map_or(usize::MAX, NonZeroUsize::get);
        Ok(Self { query, start, room, last: None, has_more: false })
    }

    /// The part of `transcript` that is on the page, if there is any.
    ///
    /// # Errors
    /// If the page is to begin in this transcript, after a row that it lacks.
    pub fn cut(&mut self, mut transcript: Transcript) -> Result<Option<Transcript>, CursorError> {
        let (session, rows) = (transcript.session_id, &mut transcript.rows);
        if let Some(start) = self.start {
            if start.session != session {
                return Ok(None);
            }
            let passed = rows.iter().position(|row| row.span_id == start.after);
            rows.drain(..=passed.ok_or(CursorError::RowGone(session))?);
            self.start = None;
        }
        self.has_more |= rows.len() > self.room;
        rows.truncate(self.room);
        self.room -= rows.len();
        let Some(last) = rows.last() else { return Ok(None) };
        self.last = Some(Cursor { session, after: last.span_id, query: self.query });
        Ok(Some(transcript))
    }

    /// Whether a row beyond the page has been seen, so that no further transcript need be offered.
    pub fn is_complete(&self) -> bool {
        self.has_more
    }

    /// Where the next page begins; `None` if no row follows this one.
    ///
    /// # Errors
    /// If the session in which the page was to begin was never offered.
    pub fn finish(self) -> Result<Option<Cursor>, CursorError> {
        match self.start {
            Some(start) => Err(CursorError::OtherSession(start.session)),
            None if self.has_more => Ok(self.last),
            None => Ok(None),
        }
    }
}

/// Of all that chooses the rows. The pattern names each field, so that a new one cannot be passed over.
fn fingerprint(Query { roles, text, text_in_tools, subagents, span }: &Query) -> u32 {
    let mut roles: Vec<_> = roles.iter().map(|role| role.as_str()).collect();
    roles.sort_unstable();
    roles.dedup();
    let mut key = Key::new(roles.join(",")).with(text.to_lowercase()).with(u64::from(*subagents));
    if *text_in_tools && !text.is_empty() {
        key = key.with("in tools");
    }
    if let Some(prefix) = span {
        key = key.with("span").with(prefix.trim().to_lowercase());
    }
    key.0 as u32
}

impl fmt::Display for Cursor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let parts: [&[u8]; 4] =
            [&[CURSOR_VERSION], &self.session.to_bytes(), &self.after.to_bytes(), &self.query.to_be_bytes()];
        f.write_str(&URL_SAFE_NO_PAD.encode(parts.concat()))
    }
}

impl FromStr for Cursor {
    type Err = CursorError;

    fn from_str(text: &str) -> Result<Self, CursorError> {
        let parse = || {
            let bytes = URL_SAFE_NO_PAD.decode(text.trim()).ok()?;
            let (session, rest) = bytes.strip_prefix(&[CURSOR_VERSION])?.split_first_chunk()?;
            let (after, query) = rest.split_first_chunk()?;
            Some(Self {
                session: SessionId::from_bytes(*session),
                after: SpanId::from_bytes(*after),
                query: u32::from_be_bytes(query.try_into().ok()?),
            })
        };
        parse().ok_or(CursorError::Malformed)
    }
}
