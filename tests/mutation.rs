//! Changes to a history that mostly leave it valid JSON, and so reach past the parser into the adapters. The
//! property tests and the fuzz targets share them.

use std::ops::Range;

use fastrand::Rng;

const ODD_VALUES: &[&str] = &[
    "null",
    "true",
    "false",
    "0",
    "1",
    "-1",
    "0.5",
    "1e308",
    "253402207200000",
    "9223372036854775807",
    "18446744073709551615",
    "[]",
    "{}",
    "[null]",
    "[[{}]]",
    r#""""#,
    r#""é😀""#,
    r#""\ud83d""#,
    r#""\u0000\u001b[2J""#,
    r#""{\"a\":1,\"a\":[""#,
    r#""1970-01-01T00:00:00Z""#,
    r#""9999-12-30T22:00:00Z""#,
];

/// Replaces one value with an odd one or with another of the text, or drops, repeats or moves one line.
pub(crate) fn mutate(text: &mut Vec<u8>, rng: &mut Rng) {
    let by_line = rng.u8(..4) == 0;
    let pieces = if by_line { lines(text) } else { values(text) };
    let Some((here, there)) = rng.choice(&pieces).cloned().zip(rng.choice(&pieces).cloned()) else { return };
    // A value that follows the same name is of the same sort, so ids come to collide and links to loop.
    let name = |value: &Range<usize>| &text[value.start.saturating_sub(4)..value.start];
    let alike: Vec<_> = pieces.iter().filter(|other| name(other) == name(&here)).cloned().collect();
    let (range, new) = match (by_line, rng.u8(..3)) {
        (true, 0) => (here, Vec::new()),
        (true, 1) => (here.start..here.start, text[there].to_vec()),
        (false, 0) => (here, ODD_VALUES[rng.usize(..ODD_VALUES.len())].into()),
        (false, 1) => (here, text[rng.choice(alike).unwrap_or(there)].to_vec()),
        _ => (here, text[there].to_vec()),
    };
    text.splice(range, new);
}

pub(crate) fn lines(text: &[u8]) -> Vec<Range<usize>> {
    let mut end = 0;
    let next = |line: &[u8]| {
        end += line.len();
        end - line.len()..end
    };
    text.split_inclusive(|&byte| byte == b'\n').map(next).collect()
}

/// The strings, numbers, objects and arrays, without the names of members. Numbers in strings count too, since
/// some harnesses keep their usage as JSON in a string.
fn values(text: &[u8]) -> Vec<Range<usize>> {
    let (mut values, mut open, mut string, mut at) = (Vec::new(), Vec::new(), None, 0);
    while let Some(&byte) = text.get(at) {
        let start = at;
        at += 1;
        match (byte, string) {
            (b'\\', Some(_)) => at += 1,
            (b'\n', _) => string = None,
            (b'"', None) => string = Some(start),
            (b'"', Some(opened)) => {
                values.extend((text.get(at) != Some(&b':')).then_some(opened..at));
                string = None;
            }
            (b'{' | b'[', None) => open.push(start),
            (b'}' | b']', None) => values.extend(open.pop().map(|opened| opened..at)),
            (b'0'..=b'9', _) => {
                at += text[at..].iter().take_while(|byte| matches!(byte, b'0'..=b'9' | b'.')).count();
                values.extend((string.is_none() || text[..start].ends_with(b"\":")).then_some(start..at));
            }
            _ => {}
        }
    }
    values
}
