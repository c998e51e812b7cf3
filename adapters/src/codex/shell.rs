//! The command line and the output of a tool that runs a command.

use sessum_core::Text;
use sessum_core::json::{Members, RawJson, TextOr};

use super::outcome::ENVELOPE_OPENING;

/// A command, which is a line or a list of words, as one would type it.
pub(super) fn command_line(command: &RawJson) -> Option<Text> {
    let words = match command.parse::<TextOr<Vec<Text>>>()? {
        TextOr::Text(line) => return Some(line),
        TextOr::Other(words) => words,
    };
    if let [shell, .., flag, script] = &words[..]
        && ["-c", "-lc", "-Command", "/c"].iter().any(|known| flag == known)
        && is_shell(&shell.as_str())
    {
        return Some(script.clone());
    }
    let quote = |word: &Text| {
        let word = word.as_str();
        let is_plain =
            !word.is_empty() && word.chars().all(|c| c.is_alphanumeric() || "-_./=:,@+%".contains(c));
        if is_plain { word.into_owned() } else { format!("'{}'", word.replace('\'', r"'\''")) }
    };
    Some(words.iter().map(quote).collect::<Vec<_>>().join(" ").into())
}

fn is_shell(program: &str) -> bool {
    let name = program.rsplit(['/', '\\']).next().unwrap_or_default().trim_end_matches(".exe");
    ["sh", "bash", "zsh", "dash", "fish", "pwsh", "powershell", "cmd"].contains(&name)
}

/// Takes from an end event all that repeats its call's result, and returns the command's output.
pub(super) fn take_output(members: &mut Members) -> Option<Text> {
    let output = members.remove("aggregated_output");
    let streams = members.remove("stdout");
    for name in ["stderr", "formatted_output", "result", "content_items", "invocation", "arguments", "prompt"]
    {
        members.remove(name);
    }
    output.or(streams)?.parse()
}

/// Whether the model was given all of `output`. A result that was cut says so in its first lines.
pub(super) fn is_within(output: &Text, result: &Text) -> bool {
    let head = result.head(384);
    let was_cut = ["Total output lines", "truncated output"].iter().any(|sign| head.contains(sign));
    !was_cut && result.tail(32).trim_end().ends_with(output.tail(16).trim_end())
        || output.is_empty()
        || head.starts_with(ENVELOPE_OPENING)
}
