//! What a command printed, without what harnesses wrap it in.

use memchr::memchr_iter;

use crate::json::Members;
use crate::model::{Block, Tool};
use crate::text::Text;

/// What harnesses put in front of the first line.
const LABELS: &[&str] = &["Output:", "Stdout:", "Stderr:", "<output>", "<stdout>"];

/// A test that is far cheaper than parsing the command.
pub(crate) fn command_has(tool: &Tool, words: &[&str]) -> bool {
    tool.command.as_ref().map(Text::as_str).is_some_and(|line| has_any(&line, words))
}

/// Most commands are short, and for those `str::contains` calls a comparison at every byte.
pub(super) fn has_any(line: &str, words: &[&str]) -> bool {
    words.iter().any(|word| match word.as_bytes() {
        [] => true,
        word @ [first, ..] => {
            memchr_iter(*first, line.as_bytes()).any(|at| line.as_bytes()[at..].starts_with(word))
        }
    })
}

/// The texts of the result. Of one that is a JSON object, they are its strings.
fn printed(tool: &Tool) -> Vec<Text> {
    let mut texts = Vec::new();
    for text in tool.content.iter().filter_map(Block::as_text) {
        match if text.starts_with("{") { text.parse::<Members>() } else { None } {
            Some(members) => texts.extend(members.iter().filter_map(|(_, value)| value.parse::<Text>())),
            None => texts.push(text.clone()),
        }
    }
    texts
}

/// Calls `visit` with each line of the result, trimmed.
pub(crate) fn each_line(tool: &Tool, mut visit: impl FnMut(&str)) {
    for text in printed(tool) {
        for line in text.as_str().lines().map(str::trim) {
            visit(LABELS.iter().find_map(|label| line.strip_prefix(label)).unwrap_or(line).trim_start());
        }
    }
}
