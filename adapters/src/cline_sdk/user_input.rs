//! The wrappers that Cline puts around what a person types, and how it takes them off again.

use super::js::{is_word, strip_prefix_in_any_case, trim};

const INPUT: Element = Element { opener: "<user_input", closer: "</user_input>" };
const COMMAND: Element = Element { opener: "<user_command", closer: "</user_command>" };
const TEAM_PREAMBLE: &str = "spawn a team of agents for the following task:";

/// The text that a request sends: without its `user_input` and `user_command` tags, but with mode notices.
/// Only one layer of tags comes off, so apply it once.
pub fn normalize(text: &str) -> String {
    COMMAND.unwrap(&INPUT.unwrap(trim(text)))
}

/// The text without the notices that Cline adds after a switch of mode.
pub fn strip_mode_notices(text: &str) -> String {
    without(text, "<mode_notice>", "</mode_notice>")
}

/// The text as the chat shows it: no tags and no notices, and a slash command as `/name text`.
pub fn display(text: &str) -> String {
    let shown = strip_mode_notices(&normalize(text));
    let (name, words) = match slash_command(text) {
        None => return shown,
        Some(name) if name.eq_ignore_ascii_case("team") => {
            ("team", strip_prefix_in_any_case(&shown, TEAM_PREAMBLE).map_or(&*shown, trim))
        }
        Some(name) => (name, &*shown),
    };
    if words.is_empty() { format!("/{name}") } else { format!("/{name} {words}") }
}

/// The mode that the text was sent in: `act`, `plan` or `yolo`.
pub fn mode(mut text: &str) -> Option<&'static str> {
    while let Some((_, attributes)) = split_at_word(text, INPUT.opener) {
        let (tag, rest) = attributes.split_once('>').unwrap_or((attributes, ""));
        // Cline's pattern is greedy, so the last mode in a tag counts.
        for (at, opening) in tag.rmatch_indices("mode=\"").filter(|&(at, _)| !tag[..at].ends_with(is_word)) {
            match tag[at + opening.len()..].split_once('"') {
                Some(("act", _)) => return Some("act"),
                Some(("plan", _)) => return Some("plan"),
                Some(("yolo", _)) => return Some("yolo"),
                _ => {}
            }
        }
        text = rest;
    }
    None
}

/// The name of the slash command, if all of the text is the expansion of one.
pub fn slash_command(text: &str) -> Option<&str> {
    let rest =
        strip_prefix_in_any_case(trim(text), COMMAND.opener).filter(|rest| !rest.starts_with(is_word))?;
    let (attributes, body) = rest.split_once('>')?;
    strip_prefix_in_any_case(body.get(body.len().checked_sub(COMMAND.closer.len())?..)?, COMMAND.closer)?;
    let name = attributes.char_indices().find_map(|(at, _)| {
        let (name, _) = strip_prefix_in_any_case(&attributes[at..], "slash=\"")?.split_once('"')?;
        (!name.is_empty()).then_some(name)
    })?;
    Some(trim(name)).filter(|name| !name.is_empty())
}

struct Element {
    /// The opening tag, up to its attributes.
    opener: &'static str,
    closer: &'static str,
}

impl Element {
    /// Replaces each whole element by its inside or, if there is none, deletes the opening tags.
    fn unwrap(&self, text: &str) -> String {
        let (mut kept, mut rest) = (String::new(), text);
        while let Some((before, tag)) = split_at_word(rest, self.opener)
            && let Some((_, body)) = tag.split_once('>')
            && let Some((inside, after)) = body.split_once(self.closer)
        {
            kept.extend([before, inside]);
            rest = after;
        }
        if rest.len() == text.len() {
            without(text, self.opener, ">")
        } else {
            trim(&(kept + rest)).to_owned()
        }
    }
}

/// The text without each stretch from `opener` to `closer`, and trimmed.
fn without(mut text: &str, opener: &str, closer: &str) -> String {
    let mut kept = String::new();
    while let Some((before, opened)) = text.split_once(opener)
        && let Some((_, after)) = opened.split_once(closer)
    {
        kept += before;
        text = after;
    }
    trim(&(kept + text)).to_owned()
}

/// What stands before and after the first `needle` with which a word ends.
fn split_at_word<'a>(text: &'a str, needle: &str) -> Option<(&'a str, &'a str)> {
    text.match_indices(needle)
        .map(|(at, _)| (&text[..at], &text[at + needle.len()..]))
        .find(|(_, after)| !after.starts_with(is_word))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_layer_of_tags_comes_off() {
        for (stored, sent) in [
            ("\u{feff} ebb\u{85}", "ebb\u{85}"),
            ("a <user_input>b</user_input> <user_command x>c</user_command>", "a b c"),
            ("<user_input><user_input>ebb</user_input></user_input>", "<user_input>ebb</user_input>"),
            ("<user_input mode=\"act\">ebb", "ebb"),
            ("<user_input>ebb</user_input><user_input>flow", "ebb<user_input>flow"),
            ("<user_input2>ebb</user_input>", "ebb</user_input>"),
        ] {
            assert_eq!(normalize(stored), sent);
        }
    }

    #[test]
    fn commands_are_shown_by_name() {
        for (stored, shown) in [
            ("<user_command slash=\"\" slash=\" tide \"></user_command>", "/tide"),
            ("<user_command slash=\" \">ebb</user_command>", "ebb"),
            ("<user_command slash=\"tide\">ebb</user_command>!", "ebb!"),
            (&format!("<user_command slash=\"TEAM\">{TEAM_PREAMBLE} row</user_command>"), "/team row"),
        ] {
            assert_eq!(display(stored), shown);
        }
    }

    #[test]
    fn the_mode_is_the_last_in_the_first_tag_that_has_one() {
        assert_eq!(mode("<user_input xmode=\"act\"><user_input mode=\"act\" mode=\"yolo\">"), Some("yolo"));
        assert_eq!(mode("<user_input mode=\"acts\"> mode=\"plan\""), None);
    }
}
