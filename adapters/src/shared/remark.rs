//! What a person typed into one of a harness's dialogues. It is stored inside a tool's result, which stays whole,
//! and is a prompt as well.

use sessum_core::builder::SpanRef;
use sessum_core::model::{Block, Origin, Prompt, Timestamp};
use sessum_core::{Key, SessionBuilder};

/// Reports one prompt in the running turn, unless there are no words.
pub(crate) fn report(
    words: &[String],
    key: Key,
    at: Option<Timestamp>,
    session: &mut SessionBuilder<'_>,
) -> Option<SpanRef<Prompt>> {
    let mut words = words.iter().map(|words| words.trim()).filter(|words| !words.is_empty()).peekable();
    words.peek()?;
    let prompt = session.prompt(Origin::Person).key(key).at(at).mid_turn(true);
    Some(prompt.content(words.map(Block::text)).handle())
}
