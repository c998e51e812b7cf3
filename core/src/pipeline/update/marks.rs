//! A session without its content: what settling and comparing go by.

use std::io;

use rustc_hash::FxHashMap;

use crate::Key;
use crate::builder::{Claim, Draft};
use crate::model::{KeyDigest, Outcome, Session, Span, SpanId, SpanKind};
use crate::pipeline::read::is_exchange;

/// A mark is stored as its span, key and original (8 bytes each), its weight (4) and its flags, little-endian.
const STORED_BYTES: usize = 29;

/// The span could be a copy. These come first, in the order of their claims.
const CLAIMS: u8 = 1;
/// Its adapter knows it for a copy.
const INHERITED: u8 = 2;
/// It is a prompt or a call, and not a total that makes up for calls.
const EXCHANGE: u8 = 4;
/// It is no span, but a key that the session holds.
const HELD: u8 = 8;

#[derive(Clone, Copy)]
pub(super) struct Mark {
    pub(super) span: SpanId,
    key: Option<KeyDigest>,
    copy_of: Option<KeyDigest>,
    /// Grows as the span's records arrive.
    weight: u32,
    flags: u8,
}

pub(super) struct Marks(pub(super) Vec<Mark>);

impl Mark {
    fn of(span: &Span, claim: Option<&Claim>) -> Self {
        let (tokens, is_total) = match &span.kind {
            SpanKind::Llm(call) => (call.usage.map_or(0, |usage| usage.total()), call.aggregate),
            _ => (0, false),
        };
        let is_answered = matches!(&span.kind, SpanKind::Tool(tool) if tool.outcome != Outcome::Unanswered);
        let flags = [
            (CLAIMS, claim.is_some()),
            (INHERITED, span.inherited),
            (EXCHANGE, is_exchange(span) && !is_total),
        ];
        Self {
            span: span.id,
            key: claim.and_then(|claim| claim.key).map(Key::digest),
            copy_of: claim.and_then(|claim| claim.copy_of).map(Key::digest),
            weight: u32::try_from(tokens).unwrap_or(u32::MAX).max(is_answered.into()),
            flags: flags.iter().filter(|(_, is_set)| *is_set).map(|(flag, _)| flag).sum(),
        }
    }

    fn is(&self, flags: u8) -> bool {
        self.flags & flags == flags
    }
}

impl Marks {
    /// `draft` has not been settled.
    pub(super) fn of(draft: &Draft) -> Self {
        let spans = &draft.session.spans;
        let mut is_unclaimed = vec![true; spans.len()];
        draft.claims.iter().for_each(|claim| is_unclaimed[claim.span] = false);
        let claimed = draft.claims.iter().map(|claim| Mark::of(&spans[claim.span], Some(claim)));
        let others =
            spans.iter().zip(is_unclaimed).filter(|(_, is)| *is).map(|(span, _)| Mark::of(span, None));
        let held = |key: &Key| Mark {
            span: SpanId(0),
            key: Some(key.digest()),
            copy_of: None,
            weight: 0,
            flags: HELD,
        };
        Self(claimed.chain(others).chain(draft.held_keys.iter().map(held)).collect())
    }

    /// `session` as it was before it was settled.
    pub(super) fn draft(&self, mut session: Session) -> Draft {
        let places: FxHashMap<_, _> = session.spans.iter().zip(0..).map(|(span, at)| (span.id, at)).collect();
        let parent =
            |(span, place): (&Span, usize)| places.get(&span.parent_id?).copied().filter(|&at| at < place);
        let parents = session.spans.iter().zip(0..).map(parent).collect();
        let mut claims = Vec::new();
        for (mark, &span) in self.0.iter().filter_map(|mark| Some((mark, places.get(&mark.span)?))) {
            session.spans[span].inherited = mark.is(INHERITED);
            let (key, copy_of) = (mark.key.map(Key::from_digest), mark.copy_of.map(Key::from_digest));
            claims.extend(mark.is(CLAIMS).then_some(Claim { span, key, copy_of }));
        }
        let held = self.0.iter().filter(|mark| mark.is(HELD)).filter_map(|mark| mark.key);
        Draft { session, parents, claims, held_keys: held.map(Key::from_digest).collect() }
    }

    /// The keys whose owners decide what is inherited.
    pub(super) fn wanted(&self) -> impl Iterator<Item = KeyDigest> {
        self.0.iter().filter(|mark| mark.is(CLAIMS)).flat_map(|mark| [mark.key, mark.copy_of]).flatten()
    }

    pub(super) fn held(&self) -> impl Iterator<Item = KeyDigest> {
        self.0.iter().filter_map(|mark| mark.key)
    }

    /// Whether there is a span here that `others` lack, or have less of.
    pub(super) fn exceed(&self, others: &Self) -> bool {
        self.beyond(others).next().is_some()
    }

    /// The same for the prompts and calls alone.
    pub(super) fn say_more_than(&self, others: &Self) -> bool {
        self.beyond(others).any(|mark| mark.is(EXCHANGE))
    }

    fn beyond(&self, others: &Self) -> impl Iterator<Item = &Mark> {
        let weights: FxHashMap<_, _> = others.0.iter().map(|mark| (mark.span, mark.weight)).collect();
        self.0.iter().filter(move |mark| weights.get(&mark.span) < Some(&mark.weight))
    }

    pub(super) fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = Vec::with_capacity(self.0.len() * STORED_BYTES);
        for &Mark { span, key, copy_of, weight, flags } in &self.0 {
            let words = [span.0, key.unwrap_or_default().0, copy_of.unwrap_or_default().0];
            bytes.extend(words.map(u64::to_le_bytes).as_flattened());
            bytes.extend(weight.to_le_bytes());
            bytes.push(flags);
        }
        bytes
    }

    pub(super) fn from_bytes(bytes: &[u8]) -> io::Result<Self> {
        let (marks, []) = bytes.as_chunks::<STORED_BYTES>() else {
            return Err(io::Error::new(io::ErrorKind::InvalidData, "its ledger is damaged"));
        };
        let mark = |&[ref words @ .., a, b, c, d, flags]: &[u8; STORED_BYTES]| {
            let word = |place: usize| u64::from_le_bytes(words.as_chunks().0[place]);
            let key = |place| Some(KeyDigest(word(place))).filter(|key| key.0 != 0);
            let weight = u32::from_le_bytes([a, b, c, d]);
            Mark { span: SpanId(word(0)), key: key(1), copy_of: key(2), weight, flags }
        };
        Ok(Self(marks.iter().map(mark).collect()))
    }
}
