//! The line that a session is known by.

use crate::model::{Block, Origin, Session, Span, SpanKind};
use crate::text::Text;

const TITLE_CHARACTERS: usize = 120;
const PROMPT_CHARACTERS: usize = 48;
const ID_DIGITS: usize = 12;

/// How much of a text is decoded in search of a line.
const SEARCHED_BYTES: usize = 2048;

/// A fork goes by its own first prompt, since the one that it copied already names its parent.
pub(crate) fn of(session: &Session) -> String {
    let first_prompt = |is_wanted: fn(&Span) -> bool| {
        session.spans.iter().filter(|span| is_wanted(span)).find_map(of_prompt)
    };
    session
        .title
        .as_deref()
        .and_then(|title| first_line(title, TITLE_CHARACTERS))
        .or_else(|| first_prompt(|span| !span.inherited && !span.abandoned))
        .or_else(|| first_prompt(|_| true))
        .unwrap_or_else(|| format!("{:.ID_DIGITS$}", session.id))
}

fn of_prompt(span: &Span) -> Option<String> {
    let SpanKind::Prompt(prompt) = &span.kind else { return None };
    if prompt.origin == Origin::Harness || span.thread_id.is_some() {
        return None;
    }
    let line = |text: &Text| first_line(&text.head(SEARCHED_BYTES), PROMPT_CHARACTERS);
    prompt.content.iter().filter_map(Block::as_text).find_map(line)
}

/// The first line that is neither blank nor only markup, with its white space folded.
fn first_line(text: &str, limit: usize) -> Option<String> {
    let is_markup = |line: &str| line.starts_with('<') && line.ends_with('>');
    let line = text.lines().map(str::trim).find(|line| !line.is_empty() && !is_markup(line))?;
    let line = line.split_whitespace().take(limit).collect::<Vec<_>>().join(" ");
    if line.chars().count() <= limit {
        return Some(line);
    }
    Some(line.chars().take(limit - "...".len()).collect::<String>() + "...")
}

#[cfg(test)]
mod tests {
    use super::first_line;

    #[test]
    fn a_line_is_cut_between_characters() {
        assert_eq!(first_line("\n <ide>\n\tFix \t it\nnow", 10).as_deref(), Some("Fix it"));
        assert_eq!(first_line("日本語の説明書を書いて", 10).as_deref(), Some("日本語の説明書..."));
        assert_eq!(first_line(" \n", 10), None);
    }
}
