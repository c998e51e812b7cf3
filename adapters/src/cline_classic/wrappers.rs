//! What Cline puts around and beside a person's words in a user message.

use sessum_core::Text;

const WORDS: [&str; 4] = ["task", "feedback", "answer", "user_message"];

/// How blocks begin that never hold typed words, though they may quote the tags of those.
const ADDITIONS: &[&str] = &[
    "<environment_details>",
    "<potentially_relevant_details>",
    "<hook_context",
    "<file_content",
    "Files attached by the user",
    "[ERROR]",
    // The reminders about the to-do list, whose headings vary.
    "#",
];

/// How blocks begin that may hold typed words.
const INTRODUCTIONS: &[&str] = &[
    "<task>",
    "<feedback>",
    "<answer>",
    "<user_message>",
    "<explicit_instructions",
    "[TASK RESUMPTION]",
    "[The user has switched",
    "New instructions for task continuation",
    "New message to respond to",
    "The user provided the following feedback",
    "The user approved this operation",
    "The user has provided feedback",
    "You seem to be having trouble",
];

/// Headings that Cline asks the model for, in the summary that a fresh task starts from.
const SUMMARY_HEADINGS: [&str; 3] = ["Current Work", "Key Technical Concepts", "Pending Tasks"];

/// A block with a person's words in it.
pub(super) struct Typed {
    pub(super) before: Text,
    pub(super) words: Text,
    /// Such as the files that the words mention.
    pub(super) after: Text,
}

pub(super) fn typed(block: &Text) -> Option<Typed> {
    if begins_with(block, ADDITIONS) {
        return None;
    }
    let block = block.decoded();
    let text = block.as_str();
    let has_instructions = text.starts_with("<explicit_instructions");
    let from = if has_instructions { text.find("</explicit_instructions>")? } else { 0 };
    let opens_line = |&at: &usize| at == 0 || text[..at].ends_with(['\n', '>']) || text[..at].ends_with(": ");
    let (start, tag) =
        text[from..].match_indices('<').map(|(at, _)| from + at).filter(opens_line).find_map(|at| {
            let is_here =
                |tag: &&str| text[at + 1..].strip_prefix(tag).is_some_and(|rest| rest.starts_with('>'));
            Some((at, WORDS.into_iter().find(is_here)?))
        })?;
    let (inside, closing) = (start + tag.len() + 2, format!("</{tag}>"));
    let on_own_line = text[inside..].find(&format!("\n{closing}")).map(|at| at + 1);
    let end = inside + on_own_line.or_else(|| text[inside..].find(&closing))?;
    Some(Typed {
        before: block.slice(..start).trim(),
        words: block.slice(inside..end).trim(),
        after: block.slice(end + closing.len()..).trim(),
    })
}

/// Whether a block is known not to be a tool's result.
pub(super) fn is_harness_text(block: &Text) -> bool {
    begins_with(block, ADDITIONS) || begins_with(block, INTRODUCTIONS)
}

pub(super) fn is_environment(block: &Text) -> bool {
    block.starts_with("<environment_details>")
}

/// Whether the first prompt of a Cline task is what the model wrote for `new_task` in another.
pub(super) fn is_task_summary(prompt: &Text) -> bool {
    let prompt = prompt.as_str();
    let mut headings = prompt.lines().map(|line| line.trim_start_matches(|c: char| !c.is_alphabetic()));
    SUMMARY_HEADINGS.iter().all(|heading| headings.any(|line| line.starts_with(heading)))
}

/// The working directory, which the first message's environment details name.
pub(super) fn cwd(block: &Text) -> Option<String> {
    let text = block.as_str();
    let headings = ["# Current Working Directory (", "# Current Workspace Directory ("];
    let (_, rest) = headings.iter().find_map(|heading| text.rsplit_once(heading))?;
    Some(rest.lines().next()?.rsplit_once(") File")?.0.to_owned())
}

fn begins_with(block: &Text, beginnings: &[&str]) -> bool {
    let head = block.head(64);
    let head = head.trim_start();
    beginnings.iter().any(|beginning| head.starts_with(beginning))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_are_found_past_instructions_that_quote_their_tags() {
        let block = "<explicit_instructions type=\"a\">\n<task>no</task></explicit_instructions>\n\
                     <task>\nFix </task> in 'a'\n</task>\n\n<file_content>\n</task></file_content>";
        let typed = typed(&block.into()).unwrap();
        assert_eq!(typed.words, "Fix </task> in 'a'");
        assert!(typed.before.starts_with("<explicit") && typed.after.starts_with("<file_content>"));
    }
}
