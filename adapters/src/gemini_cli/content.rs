//! The content of messages, and who wrote it.

use sessum_core::builder::tagged;
use sessum_core::json::{Record, TextOr};
use sessum_core::model::{Block, Media};
use sessum_core::{Key, Text};

use super::file::{Content, Data, FunctionResponse, Message, Part, Thought};

const SESSION_CONTEXT: &str = "<session_context>";
const SHELL_COMMAND: &str = "I ran the following shell command:";

/// How the messages begin that Gemini CLI itself sends in the `user` role.
const HARNESS_OPENINGS: &[&str] = &[
    SESSION_CONTEXT,
    SHELL_COMMAND,
    "System: Potential loop detected",
    "System: Please continue.",
    "Here is the user's editor context",
    "Here is a summary of changes in the user's editor context",
    "[Function Response:",
    "Background execution update:\n<background_output>",
];

/// The files that a prompt names with `@` follow this line.
const REFERENCED_FILES: &str = "--- Content from referenced files ---";

/// What stands before words that were typed while the agent worked.
const HINT: &str = "User steering update:\n<user_input>\n";

/// The strings and the text parts.
pub(super) fn texts(content: Option<&Content>) -> impl Iterator<Item = &Text> {
    pieces(content).filter_map(|piece| match piece {
        Piece::Text(text) => Some(text),
        Piece::Part(part) => part.text.as_ref(),
    })
}

pub(super) fn responses(content: Option<&Content>) -> impl Iterator<Item = &FunctionResponse> {
    pieces(content).filter_map(|piece| match piece {
        Piece::Text(_) => None,
        Piece::Part(part) => part.function_response.as_ref(),
    })
}

/// The blocks of all but tool calls and their results, which are spans.
pub(super) fn blocks(content: Option<&Content>) -> impl Iterator<Item = Block> {
    pieces(content).filter_map(|piece| match piece {
        Piece::Text(text) => Some(Block::text(text.clone())),
        Piece::Part(part) => block(part),
    })
}

/// Gemini CLI splits a thought at its bold heading.
pub(super) fn thought(Thought { subject, description }: &Thought) -> Block {
    if subject.is_empty() {
        return Block::thinking(description.clone(), None);
    }
    Block::thinking(format!("**{subject}**\n\n{description}").trim_end(), None)
}

/// The blocks of a typed prompt: the words, and as context what hooks and `@` references added.
pub(super) fn prompt(message: &Message) -> Vec<Block> {
    let typed: Vec<_> = texts(message.display_content.as_ref()).collect();
    let mut all: Vec<_> = typed.iter().map(|&text| Block::text(text.clone())).collect();
    let mut rest_is_added = !typed.is_empty();
    for block in blocks(message.content.as_ref()) {
        match block.as_text() {
            None => all.push(block),
            Some(text) if typed.first() == Some(&text) => {}
            Some(text) if rest_is_added => all.push(Block::context(text.clone())),
            Some(text) if text.starts_with(HINT) => all.extend(split_hint(text)),
            Some(text) => {
                let Some(files) = text.as_str().find(REFERENCED_FILES) else {
                    all.extend(tagged::split_context(text, &["hook_context"]));
                    continue;
                };
                all.extend([Block::text(text.slice(..files).trim()), Block::context(text.slice(files..))]);
                rest_is_added = true;
            }
        }
    }
    all
}

/// The blocks of what was typed while the agent worked. It is sent with the next results, if there are any.
pub(super) fn hints(message: &Message) -> Vec<Block> {
    texts(message.content.as_ref()).filter(|text| text.starts_with(HINT)).flat_map(split_hint).collect()
}

fn split_hint(text: &Text) -> [Block; 3] {
    let whole = text.as_str();
    let end = whole.rfind("\n</user_input>").unwrap_or(whole.len()).max(HINT.len());
    [
        Block::context(text.slice(..HINT.len())),
        Block::text(text.slice(HINT.len()..end)),
        Block::context(text.slice(end..)),
    ]
}

/// Whether it is in the `user` role and not a tool's result.
pub(super) fn opens_exchange(message: &Message) -> bool {
    message.kind == "user" && responses(message.content.as_ref()).next().is_none()
}

/// What a copy of a prompt has in common with it.
pub(super) fn words(message: &Message) -> Key {
    Key::new(&*texts(message.content.as_ref()).next().map(|text| text.head(64)).unwrap_or_default())
}

/// Whether a `user` message is Gemini CLI's own.
pub(super) fn is_from_harness(message: &Message) -> bool {
    message.display_content.is_none()
        && (HARNESS_OPENINGS.iter().any(|opening| begins_with(message, opening))
            || is_exactly(message, "Please continue."))
}

pub(super) fn is_session_context(message: &Message) -> bool {
    begins_with(message, SESSION_CONTEXT)
}

/// Whether it is a compaction's summary by its tag, which the model may have left out.
pub(super) fn is_snapshot(message: &Message) -> bool {
    message.kind == "user" && message.display_content.is_none() && begins_with(message, "<state_snapshot>")
}

/// Whether it is what Gemini CLI answers to a compaction's summary in the model's place.
pub(super) fn is_acknowledgement(message: &Message) -> bool {
    message.kind == "gemini"
        && !message.is_call()
        && is_exactly(message, "Got it. Thanks for the additional context!")
}

pub(super) fn is_cancellation(message: &Message) -> bool {
    begins_with(message, "Request cancelled")
}

pub(super) fn is_api_error(message: &Message) -> bool {
    begins_with(message, "[API Error")
}

/// The command that the person ran with `!`.
pub(super) fn shell_command(message: &Message) -> Option<String> {
    let report = texts(message.content.as_ref()).next()?.strip_prefix(SHELL_COMMAND)?;
    Some(report.as_str().split_once("```sh\n")?.1.split_once("\n```")?.0.to_owned())
}

/// The file that a fork says it was made from.
pub(super) fn import_source(message: &Message) -> Option<String> {
    let notice = texts(message.content.as_ref()).next().filter(|_| message.id.starts_with("import-"))?;
    Some(notice.strip_prefix("Imported session from ")?.to_string())
}

fn begins_with(message: &Message, opening: &str) -> bool {
    texts(message.content.as_ref()).next().is_some_and(|text| text.head(96).trim_start().starts_with(opening))
}

fn is_exactly(message: &Message, words: &str) -> bool {
    texts(message.content.as_ref()).next().is_some_and(|text| *text == words)
}

enum Piece<'c> {
    Text(&'c Text),
    Part(&'c Record<Part>),
}

fn pieces(content: Option<&Content>) -> impl Iterator<Item = Piece<'_>> {
    let (whole, list) = match content {
        Some(TextOr::Text(text)) => (Some(Piece::Text(text)), &[][..]),
        Some(TextOr::Other(list)) => (None, list.0.as_slice()),
        None => (None, &[][..]),
    };
    whole.into_iter().chain(list.iter().map(|piece| match piece {
        TextOr::Text(text) => Piece::Text(text),
        TextOr::Other(part) => Piece::Part(part),
    }))
}

fn block(part: &Record<Part>) -> Option<Block> {
    if part.function_call.is_some() || part.function_response.is_some() {
        return None;
    }
    Some(match (&part.text, part.inline_data.as_ref().or(part.file_data.as_ref())) {
        (Some(text), _) if part.thought => Block::thinking(text.clone(), part.thought_signature.clone()),
        (Some(text), _) => Block::text(text.clone()),
        (None, Some(data)) => media(data),
        (None, None) => Block::unknown(&part.raw),
    })
}

fn media(Data { mime_type, data, file_uri }: &Data) -> Block {
    let mut media = Media::from_text(file_uri.clone(), None);
    (media.media_type, media.data) = (mime_type.clone(), data.clone());
    if mime_type.as_ref().is_some_and(|it| it.starts_with("image/")) {
        Block::image(media)
    } else {
        Block::file(media)
    }
}
