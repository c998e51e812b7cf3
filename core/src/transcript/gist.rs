//! A tool call in one line.

use crate::json::Members;
use crate::model::Tool;
use crate::text::Text;

const MAX_BYTES: usize = 160;

/// Parts of the names of arguments that say what a call is about, the most telling first.
const TELLING: [&str; 8] = ["description", "pattern", "regex", "quer", "url", "path", "file", "task"];

/// One short line that tells a call from others: its command, else its most telling argument, else the
/// beginning of them all.
pub fn gist(tool: &Tool) -> String {
    let input = tool.input.as_ref();
    let telling = || {
        let members: Members = input?.parse()?;
        TELLING.iter().find_map(|part| {
            let mut named = members.iter().filter(|(name, _)| name.as_str().to_lowercase().contains(part));
            named.find_map(|(_, value)| value.parse::<Text>().filter(|text| !text.is_empty()))
        })
    };
    let all = || input.map(|input| input.as_text().clone()).filter(|text| *text != "{}");
    let text = tool.command.clone().or_else(telling).or_else(all).unwrap_or_default();
    let head = text.head(MAX_BYTES);
    let line = head.split_whitespace().collect::<Vec<_>>().join(" ");
    if text == *head { line } else { line + "…" }
}
