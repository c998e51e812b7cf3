//! Between characters and the inside of a JSON string.

use std::convert::Infallible;

use fearless_simd::Simd;
use memchr::memchr;

use super::block::{BLOCK, Block, padded, vectorised};
use super::scan;
use crate::buffer::to_utf8;

/// From the letter of a short escape to its character and back, or 0. Which escape comes next cannot be
/// predicted, so a table is faster than a `match`.
static MEANINGS: [u8; 256] = table(b"nrtbf\"\\/", b"\n\r\t\x08\x0c\"\\/");
static LETTERS: [u8; 256] = table(b"\n\r\t\x08\x0c\"\\", b"nrtbf\"\\");

const fn table<const N: usize>(from: &[u8; N], to: &[u8; N]) -> [u8; 256] {
    let (mut table, mut place) = ([0; 256], 0);
    while place < N {
        table[from[place] as usize] = to[place];
        place += 1;
    }
    table
}

/// The character that the escape at the start of `text` stands for, and the escape's length. A backslash
/// that starts no valid escape stands for itself.
#[inline(always)]
fn escape_at(text: &[u8]) -> (char, usize) {
    match text.get(1).map_or(0, |&letter| MEANINGS[usize::from(letter)]) {
        0 => unicode_escape_at(text).unwrap_or(('\\', 1)),
        simple => (char::from(simple), 2),
    }
}

#[cold]
fn unicode_escape_at(text: &[u8]) -> Option<(char, usize)> {
    let unit = |at: usize| {
        let digits = text.get(at..at + 6)?.strip_prefix(b"\\u")?;
        digits.iter().try_fold(0, |unit, &digit| Some(unit << 4 | char::from(digit).to_digit(16)? as u16))
    };
    let first = unit(0)?;
    let second = (0xD800..0xDC00).contains(&first).then(|| unit(6)).flatten();
    Some(match char::decode_utf16([first].into_iter().chain(second)).next()? {
        Ok(character) => (character, 6 * character.len_utf16()),
        Err(_) => (char::REPLACEMENT_CHARACTER, 6),
    })
}

#[derive(Clone, Copy)]
enum Direction {
    Decode,
    Encode,
}

impl Direction {
    /// The bytes at which something is spelled otherwise.
    #[inline(always)]
    fn stops(self, block: Block<impl Simd>) -> u64 {
        match self {
            Self::Decode => block.any_of(b"\\"),
            Self::Encode => block.any_of(b"\\\"") | block.controls(),
        }
    }

    /// Respells what `source` begins with, in at most six bytes. Returns how many it took and gave.
    #[inline(always)]
    fn respell(self, source: &[u8], out: &mut [u8]) -> (usize, usize) {
        let Self::Decode = self else { return (1, spell(source[0], out)) };
        let (character, length) = escape_at(source);
        if character.is_ascii() {
            out[0] = character as u8;
            return (length, 1);
        }
        (length, character.encode_utf8(out).len())
    }
}

/// Hands `emit` the bytes of `source` in pieces, decoded or encoded.
///
/// Real text has an escape every few dozen bytes, so a call to search and one to copy for each run would cost
/// more than the run. This finds the escapes of a block at once, and copies a block whatever the run's length.
#[inline(always)]
fn transcribe<E>(
    simd: impl Simd,
    source: &[u8],
    direction: Direction,
    mut emit: impl FnMut(&[u8]) -> Result<(), E>,
) -> Result<(), E> {
    const PIECE: usize = 4 * BLOCK;
    let (mut piece, mut filled, mut rest) = ([0; PIECE + 2 * BLOCK], 0, source);
    let mut last;
    while !rest.is_empty() {
        // A copy or an escape that begins in one block reaches into the next.
        let window: &[u8; 2 * BLOCK] = match rest.first_chunk() {
            Some(window) => window,
            None => {
                last = padded(rest);
                &last
            }
        };
        let (mut stops, mut at, end) =
            (direction.stops(Block::at(simd, window, 0)), 0, rest.len().min(BLOCK));
        while at < end {
            piece[filled..][..BLOCK].copy_from_slice(&window[at..][..BLOCK]);
            let stop = end.min(stops.trailing_zeros() as usize);
            (filled, at) = (filled + stop - at, stop);
            if stop < end {
                let (taken, given) = direction.respell(&window[stop..], &mut piece[filled..][..6]);
                (filled, at) = (filled + given, stop + taken);
                stops &= u64::MAX.unbounded_shl(at as u32);
            }
            if filled >= PIECE {
                emit(&piece[..std::mem::take(&mut filled)])?;
            }
        }
        rest = &rest[at..];
    }
    emit(&piece[..filled])
}

pub(crate) fn decode(body: &str) -> String {
    let mut text = Vec::with_capacity(body.len());
    let emit = |piece: &[u8]| {
        text.extend_from_slice(piece);
        Ok::<_, Infallible>(())
    };
    let Ok(()) = vectorised!(simd => transcribe(simd, body.as_bytes(), Direction::Decode, emit));
    to_utf8(text).0
}

/// Hands `emit` plain `text` as the inside of a JSON string, spelled as `serde_json` would.
pub(super) fn encode<E>(text: &[u8], emit: impl FnMut(&[u8]) -> Result<(), E>) -> Result<(), E> {
    vectorised!(simd => transcribe(simd, text, Direction::Encode, emit))
}

/// Writes the escape of a quote, a backslash or a control character, and returns its length.
#[inline(always)]
fn spell(byte: u8, out: &mut [u8]) -> usize {
    let letter = LETTERS[usize::from(byte)];
    if letter != 0 {
        out[..2].copy_from_slice(&[b'\\', letter]);
        return 2;
    }
    let [high, low] = [byte >> 4, byte & 15].map(|half| b"0123456789abcdef"[usize::from(half)]);
    out[..6].copy_from_slice(&[b'\\', b'u', b'0', b'0', high, low]);
    6
}

/// The first offset in `body` by which at least `wanted` decoded bytes have passed, or its length.
pub(crate) fn locate(body: &str, mut wanted: usize) -> usize {
    let mut at = 0;
    // Decoding never lengthens a text.
    while wanted < body.len() - at {
        let Some(plain) = memchr(b'\\', &body.as_bytes()[at..at + wanted]) else {
            return round_up(body, at + wanted);
        };
        let (character, length) = escape_at(&body.as_bytes()[at + plain..]);
        at += plain + length;
        wanted = wanted.saturating_sub(plain + character.len_utf8());
    }
    body.len()
}

/// Whether the characters of `body` begin with `prefix`.
pub(crate) fn starts_with(body: &str, prefix: &str) -> bool {
    let (mut body, mut prefix) = (body.as_bytes(), prefix.as_bytes());
    while let Some(due) = prefix.first() {
        let (taken, given) = match body.first() {
            Some(b'\\') => {
                let (character, length) = escape_at(body);
                if !prefix.starts_with(character.encode_utf8(&mut [0; 4]).as_bytes()) {
                    return false;
                }
                (length, character.len_utf8())
            }
            Some(byte) if byte == due => (1, 1),
            _ => return false,
        };
        (body, prefix) = (&body[taken..], &prefix[given..]);
    }
    true
}

/// The first character boundary from `at`, or the text's length.
pub(crate) fn round_up(text: &str, at: usize) -> usize {
    (at..text.len()).find(|&at| text.is_char_boundary(at)).unwrap_or(text.len())
}

/// Hands `emit` the pieces of `body` as `serde_json` would spell its characters. The output is strict
/// JSON, and does not depend on which characters the source chose to escape.
pub(super) fn canonical<E>(body: &[u8], mut emit: impl FnMut(Piece<'_>) -> Result<(), E>) -> Result<(), E> {
    let (mut at, mut spelled) = (0, String::new());
    while let Some(irregular) = scan::next_irregular(body, at..body.len()) {
        let (character, length) = match body[irregular] {
            b'\\' => escape_at(&body[irregular..]),
            control => (char::from(control), 1),
        };
        spelled.clear();
        push_character(character, &mut spelled);
        emit(Piece::Copied(at, irregular))?;
        emit(Piece::Respelled(&spelled))?;
        at = irregular + length;
    }
    emit(Piece::Copied(at, body.len()))
}

pub(super) enum Piece<'a> {
    /// The bytes of the source between two offsets.
    Copied(usize, usize),
    Respelled(&'a str),
}

pub(crate) fn push_canonical(body: &str, out: &mut String) {
    let Ok(()) = canonical::<Infallible>(body.as_bytes(), |piece| {
        out.push_str(match piece {
            Piece::Copied(start, end) => &body[start..end],
            Piece::Respelled(text) => text,
        });
        Ok(())
    });
}

/// Appends plain `text` as the inside of a JSON string.
pub(crate) fn push_encoded(text: &str, out: &mut String) {
    let mut rest = text;
    while let Some(at) = rest.bytes().position(|byte| matches!(byte, 0..0x20 | b'"' | b'\\')) {
        out.push_str(&rest[..at]);
        push_character(char::from(rest.as_bytes()[at]), out);
        rest = &rest[at + 1..];
    }
    out.push_str(rest);
}

fn push_character(character: char, out: &mut String) {
    if let '\0'..' ' | '"' | '\\' = character {
        let mut escape = [0; 6];
        let length = spell(character as u8, &mut escape);
        out.extend(escape[..length].iter().copied().map(char::from));
    } else {
        out.push(character);
    }
}
