//! Undoing the copies that MCPHost makes of its own history. Equal text alone proves nothing: people repeat prompts.

use std::ops::Range;

use sessum_core::Key;

use super::file::{Message, Salvaged};

/// Which of a file's messages are copies.
pub(super) struct Repeats {
    /// Each message's [`key_of`].
    pub(super) keys: Vec<Key>,
    /// How many prompts at the start are copies of later ones.
    strays: usize,
    /// In order, the stretches that repeat all that is before them.
    copies: Vec<Range<usize>>,
}

impl Repeats {
    pub(super) fn of(file: &Salvaged) -> Self {
        let messages: Vec<_> = file.messages.iter().map(|message| &message.value).collect();
        let keys: Vec<_> = messages.iter().map(|message| key_of(message)).collect();
        if file.sessum_exact {
            return Self { keys, strays: 0, copies: Vec::new() };
        }
        let strays = stray_prompts(&messages, &keys);
        let copies = doublings(&messages[strays..], &keys[strays..])
            .map(|length| strays + length..strays + 2 * length);
        Self { copies: copies.collect(), keys, strays }
    }

    /// The places of the messages that were really exchanged.
    pub(super) fn originals(&self) -> impl Iterator<Item = usize> {
        (self.strays..self.keys.len()).filter(|place| !self.copies.iter().any(|copy| copy.contains(place)))
    }

    /// The first of the messages that the reply at `place` was sent. A history is doubled when its turn is
    /// saved, so that turn was sent it once, and the later ones twice.
    pub(super) fn context_start(&self, file: &Salvaged, place: usize) -> usize {
        let prompt = file.messages[..place].iter().rposition(|message| message.role == "user");
        self.copies.iter().find(|copy| Some(copy.end) == prompt).map_or(self.strays, |copy| copy.start)
    }
}

/// What is the same in every save of a message. A result's text is not: from v0.34.0 each save wraps it again.
pub(super) fn key_of(message: &Message) -> Key {
    let key = Key::new(&message.role);
    if message.role == "tool" {
        return key.with(message.tool_call_id.as_deref().unwrap_or_default());
    }
    message
        .tool_calls
        .iter()
        .fold(key.with(&message.content), |key, call| key.with(&call.id).with(&call.name))
}

/// An interactive turn N of v0.20.1 to v0.34.0 saves a history H as H + H + N. Returns the length of each
/// such H, the shortest first.
fn doublings(messages: &[&Message], keys: &[Key]) -> impl Iterator<Item = usize> + use<> {
    let repeats = prefix_repeats(keys);
    let first_reply =
        messages.iter().position(|message| message.role == "assistant").unwrap_or(messages.len());
    let is_doubled = |&length: &usize| repeats[length] >= length && messages[2 * length].role == "user";
    let longest_within = |end: usize| (first_reply + 1..end.div_ceil(2)).rev().find(is_doubled);
    let lengths: Vec<_> =
        std::iter::successors(longest_within(keys.len()), |&length| longest_within(length)).collect();
    lengths.into_iter().rev()
}

/// Each `-p` run of v0.17.0 to v0.20.0 puts a copy of its prompt at the very start, so the file begins with
/// its latest prompts, the newest first.
fn stray_prompts(messages: &[&Message], keys: &[Key]) -> usize {
    let newest_first = (0..messages.len()).rev().filter(|&place| messages[place].role == "user");
    let is_stray = |&(place, original): &(usize, usize)| {
        original > place
            && keys[place] == keys[original]
            && matches!(messages[place + 1].role.as_str(), "system" | "user")
    };
    newest_first.enumerate().take_while(is_stray).count()
}

/// For each place, how many keys from there on equal those at the start (the Z algorithm).
fn prefix_repeats(keys: &[Key]) -> Vec<usize> {
    let mut repeats = vec![0; keys.len()];
    let mut furthest = 0..0;
    for place in 1..keys.len() {
        let known = if furthest.contains(&place) {
            repeats[place - furthest.start].min(furthest.end - place)
        } else {
            0
        };
        repeats[place] =
            known + keys[place + known..].iter().zip(&keys[known..]).take_while(|(a, b)| a == b).count();
        if place + repeats[place] > furthest.end {
            furthest = place..place + repeats[place];
        }
    }
    repeats
}

#[cfg(test)]
mod tests {
    use sessum_core::Text;

    use super::*;

    /// A capital is a prompt, a small letter a reply, and `!` the system prompt.
    fn file(history: &str) -> Salvaged {
        let role = |letter| match letter {
            '!' => "system",
            'A'..='Z' => "user",
            _ => "assistant",
        };
        let messages: Vec<_> = history
            .chars()
            .map(|letter| serde_json::json!({"role": role(letter), "content": letter}))
            .collect();
        Text::from(serde_json::json!({"messages": messages}).to_string()).parse().unwrap()
    }

    fn undone(history: &str) -> String {
        Repeats::of(&file(history)).originals().map(|place| &history[place..=place]).collect()
    }

    #[test]
    fn a_turn_is_sent_the_copies_that_earlier_turns_saved() {
        let history = "AaAaBbAaAaBbCcDd";
        let (file, repeats) = (file(history), Repeats::of(&file(history)));
        let sent = |reply| {
            history.rfind(reply).map(|place| &history[repeats.context_start(&file, place)..place]).unwrap()
        };
        assert_eq!([sent('c'), sent('d')], ["AaAaBbC", "AaAaBbAaAaBbCcD"]);
        assert_eq!(repeats.context_start(&file, 5), 2);
    }

    #[test]
    fn copies_go_and_repeated_prompts_stay() {
        let cases = [
            ("AaAaBb", "AaBb"),
            ("AaAaBbAaAaBbCc", "AaBbCc"),
            ("AaBbAaBbCcDd", "AaBbCcDd"),
            ("AaAaAa", "AaAa"),
            ("AaAa", "AaAa"),
            ("AaAbAc", "AaAbAc"),
            ("A!Aa", "!Aa"),
            ("BAaBb", "AaBb"),
            ("BA!AaBb", "!AaBb"),
            ("ABb", "ABb"),
            ("", ""),
        ];
        for (stored, exchanged) in cases {
            assert_eq!(undone(stored), exchanged, "{stored}");
        }
    }
}
