//! Lines as agents see them: numbered by a file reader, or with the marks of `grep` or a diff before them.

use std::ops::Range;

/// How far a rule looks for the beginning or the end of a line.
pub(super) const MAX_LINE_BYTES: usize = 400;

/// How long a [margin](without_margin) may be.
pub(super) const MAX_MARGIN_BYTES: usize = 160;

/// The lines of `text[from..]`, without their ends.
pub(super) fn ranges(text: &str, from: usize) -> impl Iterator<Item = Range<usize>> {
    let mut start = from;
    text[from..].split('\n').map(move |line| {
        let range = start..start + line.trim_end_matches('\r').len();
        start += line.len() + 1;
        range
    })
}

/// At most `limit` bytes from the beginning of `text`.
pub(super) fn head(text: &str, limit: usize) -> &str {
    let end = (0..=limit.min(text.len())).rev().find(|&end| text.is_char_boundary(end));
    &text[..end.unwrap_or_default()]
}

/// At most `limit` bytes from the end of `text`.
pub(super) fn tail(text: &str, limit: usize) -> &str {
    let start = (text.len().saturating_sub(limit)..=text.len()).find(|&start| text.is_char_boundary(start));
    &text[start.unwrap_or_default()..]
}

/// What stands on the line before the offset `at`, as far as a rule looks.
pub(super) fn before(text: &str, at: usize) -> &str {
    let near = tail(&text[..at], MAX_LINE_BYTES);
    near.rsplit_once('\n').map_or(near, |(_, line)| line)
}

/// A line without what a tool has put before it: `  12→`, `12\t`, `12 | `, `a.yml:12:`, `a.yml-12-` or a diff's `+`.
pub(super) fn without_margin(line: &str) -> &str {
    if let Some(rest) = after_number(line.trim_start_matches(' ')) {
        return rest;
    }
    let first_word = line.split([' ', '"']).next().unwrap_or_default();
    if let Some((file, _)) = first_word.split_once(':')
        && file.contains(['.', '/'])
        && (first_word.len() > file.len() + 1 || line[first_word.len()..].starts_with("  "))
    {
        let rest = &line[file.len() + 1..];
        return after_number(rest).unwrap_or(rest);
    }
    for (dash, _) in first_word.match_indices('-') {
        if let Some(rest) = after_number(&line[dash + 1..]) {
            return rest;
        }
    }
    line.strip_prefix('+').unwrap_or(line)
}

fn after_number(text: &str) -> Option<&str> {
    let rest = text.trim_start_matches(|character: char| character.is_ascii_digit());
    if rest.len() == text.len() {
        return None;
    }
    rest.strip_prefix(['→', '\t', '|', '│', ':', '-']).or_else(|| rest.strip_prefix(" |"))
}

pub(super) fn skip_blanks(text: &str) -> &str {
    text.trim_start_matches([' ', '\t'])
}

/// Where `part`, which is a slice of `text`, lies in it.
pub(super) fn range_in(text: &str, part: &str) -> Range<usize> {
    let start = part.as_ptr().addr() - text.as_ptr().addr();
    start..start + part.len()
}
