//! Converters pass on as `user` steps all that their harness sends in that role, its own messages too.

use sessum_core::model::Block;

use super::document::{Step, blocks};
use crate::shared::claude_wording::{self, Speaker};

const CODEX_OPENINGS: &[&str] =
    &["<environment_context>", "<user_instructions>", "<turn_aborted>", "# AGENTS.md instructions for "];

/// The content of a `user` or `system` step of `agent`, and whether the harness wrote all of it.
pub(super) fn read(step: &Step, agent: &str) -> (Vec<Block>, bool) {
    let mut content: Vec<_> = blocks(step.message.as_ref()).collect();
    let is_by_harness = match agent {
        _ if step.source == "system" => true,
        "claude-code" => {
            content = content.into_iter().flat_map(claude_wording::split_context).collect();
            match content.iter().find_map(Block::as_text) {
                Some(words) => matches!(claude_wording::speaker(words), Speaker::Harness | Speaker::Event(_)),
                None => content.iter().any(|block| matches!(block, Block::Context(_))),
            }
        }
        "codex" => {
            let words = content.iter().find_map(Block::as_text);
            words.is_some_and(|words| CODEX_OPENINGS.iter().any(|opening| words.starts_with(opening)))
        }
        _ => false,
    };
    (content, is_by_harness)
}
