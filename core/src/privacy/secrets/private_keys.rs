//! Private keys in PEM and PuTTY files, also when only a part of one was printed.

use std::ops::Range;
use std::sync::LazyLock;

use regex_automata::meta::Regex;
use regex_automata::{Anchored, Input};

use super::lines::{self, range_in};
use super::{Secret, built_in};

const KIND: &str = "private-key";

const BEGINNING: &str = r"-----BEGIN [A-Z0-9 ]*PRIVATE KEY[A-Z ]*-----|Private-Lines: [0-9]+";
const END: &str = r"-----END [A-Z0-9 ]*PRIVATE KEY[A-Z ]*-----";

/// What follows the beginning: anything with some base64 up to the end; or, of a key that was cut off, base64
/// with no word in between.
const BODIES: &[&str] = &[
    r"(?:[^-]|-[^-]|--[^-])*?[A-Za-z0-9+/]{16}(?:[^-]|-[^-]|--[^-])*-{5,6}END [A-Z0-9 ]*PRIVATE KEY[A-Z ]*-----",
    r#"(?:[^A-Za-z"]+[A-Za-z0-9+/=]{16,})+"#,
];

/// Keys are wrapped at 64 characters or more, so a line that ends in so much base64 is one of theirs.
const LEAST_LINE_BYTES: usize = 40;

pub(super) fn find(text: &str, secrets: &mut Vec<Secret>) {
    static MARKERS: LazyLock<Regex> = LazyLock::new(|| built_in(&[BEGINNING, END]));
    static BODY: LazyLock<Regex> = LazyLock::new(|| built_in(BODIES));
    let mut markers = MARKERS.find_iter(text).peekable();
    let mut previous_end = 0;
    while let Some(marker) = markers.next() {
        let range = if marker.pattern().as_usize() == 0 {
            let limit = markers.peek().map_or(text.len(), |next| next.end());
            let body = BODY.find(Input::new(text).range(marker.end()..limit).anchored(Anchored::Yes));
            let end = body.map(|body| body.end()).max(end_of_lines(&text[..limit], marker.end()));
            end.map(|end| marker.start()..end)
        } else {
            start_of_lines(text, previous_end..marker.start()).map(|start| start..marker.end())
        };
        secrets.extend(range.map(|range| Secret { range, kind: KIND }));
        previous_end = marker.end();
    }
}

/// Where the lines of base64 below the line of `from` end. Anything may stand before each, such as a file's name.
fn end_of_lines(text: &str, from: usize) -> Option<usize> {
    let lines = lines::ranges(text, from).skip(1);
    lines
        .take_while(|line| base64_ending(&text[line.clone()]).len() >= LEAST_LINE_BYTES)
        .last()
        .map(|line| line.end)
}

/// Where the lines of base64 begin that `range` ends with. The last line of a key may be short.
fn start_of_lines(text: &str, range: Range<usize>) -> Option<usize> {
    let mut start = None;
    for (index, line) in text[range].rsplit('\n').skip(1).enumerate() {
        let base64 = base64_ending(line.trim_end_matches('\r'));
        if base64.len() >= LEAST_LINE_BYTES || (index == 0 && base64.len() >= 16) {
            start = Some(range_in(text, base64).start);
        } else if index > 0 || base64.is_empty() {
            break;
        }
    }
    start
}

fn base64_ending(line: &str) -> &str {
    let rest = line.trim_end_matches(|it: char| it.is_ascii_alphanumeric() || matches!(it, '+' | '/' | '='));
    &line[rest.len()..]
}
