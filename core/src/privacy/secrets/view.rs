//! A text as the rules read it, with the way back to its source.
//!
//! Histories hold JSON in strings in JSON, so a key may follow `\n` or stand between `\\\"`, where no pattern
//! would see its edges. Each level of nesting only adds backslashes, so one pass undoes any depth. Colour codes,
//! which `grep` puts even into the middle of a name, are left out. A placeholder becomes one character, so that
//! nothing is found within it.

use std::borrow::Cow;
use std::ops::Range;

use memchr::{memchr, memchr3};

/// What stands in the place of a secret begins with this.
pub const PLACEHOLDER_START: &str = "[REDACTED:";

/// What stands for the placeholder of a built-in rule. Unicode keeps these two characters for a program's own use.
pub(super) const MASK: char = '\u{fdd0}';
/// What stands for the placeholder of a user's pattern, and for one that `--max-text` has cut.
pub(super) const CUSTOM_MASK: char = '\u{fdd1}';

const MAX_KIND_BYTES: usize = 24;

pub(super) struct View<'a> {
    text: Cow<'a, str>,
    anchors: Vec<Anchor>,
    is_decoded: bool,
}

/// The end of a stretch that differs from the source.
struct Anchor {
    here: usize,
    in_source: usize,
    is_left_out: bool,
}

impl<'a> View<'a> {
    pub(super) fn decoded(source: &'a str) -> Self {
        Self::of(source, |rest| memchr3(b'[', b'\\', b'\x1b', rest))
    }

    /// With nothing changed but the placeholders.
    pub(super) fn verbatim(source: &'a str) -> Self {
        Self::of(source, |rest| memchr(b'[', rest))
    }

    fn of(source: &'a str, find_next: impl Fn(&[u8]) -> Option<usize>) -> Self {
        let bytes = source.as_bytes();
        let (mut text, mut anchors, mut is_decoded) = (String::new(), Vec::new(), false);
        let (mut copied, mut at) = (0, 0);
        while let Some(distance) = find_next(&bytes[at..]) {
            let start = at + distance;
            at = start + 1;
            let read = match bytes[start] {
                b'[' => placeholder(&source[start..]).map(|(mask, length)| (mask, start + length)),
                b'\\' => {
                    at += bytes[at..].iter().take_while(|&&byte| byte == b'\\').count();
                    escaped(&source[at..]).map(|(character, length)| (character, at + length))
                }
                _ => Some(('\x1b', at)),
            };
            let Some((character, end)) = read else { continue };
            is_decoded |= bytes[start] != b'[';
            text.push_str(&source[copied..start]);
            let colour_bytes = if character == '\x1b' { colour_code(&bytes[end..]) } else { 0 };
            if colour_bytes == 0 {
                text.push(character);
            }
            at = end + colour_bytes;
            copied = at;
            anchors.push(Anchor { here: text.len(), in_source: at, is_left_out: colour_bytes > 0 });
        }
        let text = if anchors.is_empty() { source.into() } else { (text + &source[copied..]).into() };
        Self { text, anchors, is_decoded }
    }

    pub(super) fn as_str(&self) -> &str {
        &self.text
    }

    /// Whether it differs from the [verbatim](Self::verbatim) view.
    pub(super) fn is_decoded(&self) -> bool {
        self.is_decoded
    }

    /// Where `range` is in the source: with whole escapes, and without the colour codes around it.
    pub(super) fn source_of(&self, range: &Range<usize>) -> Range<usize> {
        let before_start = self.anchors.partition_point(|anchor| anchor.here <= range.start);
        let before_end = self.anchors.partition_point(|anchor| {
            anchor.here < range.end || (anchor.here == range.end && !anchor.is_left_out)
        });
        let source = |offset: usize, anchors: usize| match self.anchors[..anchors].last() {
            Some(anchor) => anchor.in_source + offset - anchor.here,
            None => offset,
        };
        source(range.start, before_start)..source(range.end, before_end)
    }
}

/// The mask and the length of the placeholder that `rest` begins with.
fn placeholder(rest: &str) -> Option<(char, usize)> {
    let Some(tail) = rest.strip_prefix(PLACEHOLDER_START) else {
        return PLACEHOLDER_START.starts_with(rest).then_some((CUSTOM_MASK, rest.len()));
    };
    let is_part = |byte: &u8| byte.is_ascii_lowercase() || *byte == b'-';
    let (kind, after) = tail.split_at(tail.bytes().take(MAX_KIND_BYTES).take_while(is_part).count());
    if after.is_empty() {
        Some((CUSTOM_MASK, rest.len()))
    } else if after.starts_with(']') {
        let mask = if kind == super::CUSTOM { CUSTOM_MASK } else { MASK };
        Some((mask, PLACEHOLDER_START.len() + kind.len() + 1))
    } else {
        None
    }
}

/// The character that `rest` stands for after a backslash, and how much of it does.
fn escaped(rest: &str) -> Option<(char, usize)> {
    Some(match rest.bytes().next()? {
        b'n' => ('\n', 1),
        b'r' => ('\r', 1),
        b't' => ('\t', 1),
        b'"' => ('"', 1),
        b'/' => ('/', 1),
        b'u' => (char::from_u32(u32::from_str_radix(rest.get(1..5)?, 16).ok()?)?, 5),
        b'x' if rest.starts_with("x1b[") => ('\x1b', 3),
        b'0' if rest.starts_with("033[") => ('\x1b', 3),
        _ => return None,
    })
}

/// The length of the code that follows an escape character, if it sets a colour or clears the line; else 0.
fn colour_code(rest: &[u8]) -> usize {
    let Some(code) = rest.strip_prefix(b"[") else { return 0 };
    let parameters = code.iter().take_while(|byte| byte.is_ascii_digit() || **byte == b';').count();
    if matches!(code.get(parameters), Some(b'm' | b'K')) { parameters + 2 } else { 0 }
}
