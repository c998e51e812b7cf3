//! The `<tag>…</tag>` wrappers that harnesses put around and beside a person's words. They are not XML:
//! nothing is escaped, and a wrapper ends at the first closing tag of its name.

use crate::model::Block;
use crate::text::Text;

/// What stands between the first `<tag>` and the next `</tag>`.
pub fn inside<'t>(text: &'t str, tag: &str) -> Option<&'t str> {
    let (_, rest) = text.split_once(&format!("<{tag}>"))?;
    Some(rest.split_once(&format!("</{tag}>"))?.0)
}

/// `text` as blocks: each element named in `tags` is `context`, with its tags, and the words between them
/// are `text`. An opening tag may have attributes. One that is never closed is part of the words.
pub fn split_context(text: &Text, tags: &[&str]) -> Vec<Block> {
    let text = text.decoded();
    let whole = text.as_str();
    let (mut blocks, mut words_from, mut at) = (Vec::new(), 0, 0);
    // Dropping a tag that is never closed keeps the search linear.
    let mut closable = tags.to_vec();
    while let Some(start) = whole[at..].find('<').map(|found| at + found) {
        at = start + 1;
        let opens =
            |tag: &&str| whole[at..].strip_prefix(tag).is_some_and(|rest| rest.starts_with(['>', ' ', '\n']));
        let Some(known) = closable.iter().position(opens) else { continue };
        let closing = format!("</{}>", closable[known]);
        let Some(end) = whole[at..].find(&closing).map(|found| at + found + closing.len()) else {
            closable.remove(known);
            continue;
        };
        blocks.extend([
            Block::text(text.slice(words_from..start).trim()),
            Block::context(text.slice(start..end)),
        ]);
        (words_from, at) = (end, end);
    }
    let words = text.slice(words_from..);
    blocks.push(Block::text(if blocks.is_empty() { words } else { words.trim() }));
    blocks.retain(|block| block.as_text().is_none_or(|words| !words.is_empty()));
    blocks
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn known_elements_are_context_and_the_rest_is_words() {
        let text = Text::from("<note kind=\"a\">x</note>\nFix <b>this</b> <notes> <note>y</note> now <note>");
        let expected = [
            Block::context("<note kind=\"a\">x</note>"),
            Block::text("Fix <b>this</b> <notes>"),
            Block::context("<note>y</note>"),
            Block::text("now <note>"),
        ];
        assert_eq!(split_context(&text, &["note"]), expected);
        assert_eq!(inside("a<t>b</t></t>", "t"), Some("b"));
    }
}
