//! Showing text from a history to a person, whose terminal or viewer must not take it for commands.

/// `text` with each control character, newlines included, spelled as an escape.
pub fn printable(text: &str) -> String {
    let mut printable = String::with_capacity(text.len());
    for character in text.chars() {
        push(character, &mut printable);
    }
    printable
}

/// The lines of `text`, each made [`printable`], except that tabs stay and the colour codes of a command's
/// output are dropped.
pub fn printable_lines(text: &str) -> impl Iterator<Item = String> {
    text.lines().map(|line| {
        let mut printable = String::with_capacity(line.len());
        let mut rest = line.chars();
        while let Some(character) = rest.next() {
            match character {
                '\t' => printable.push('\t'),
                '\x1b' => match after_colour_code(rest.as_str()) {
                    Some(after) => rest = after.chars(),
                    None => push(character, &mut printable),
                },
                _ => push(character, &mut printable),
            }
        }
        printable
    })
}

fn after_colour_code(text: &str) -> Option<&str> {
    text.strip_prefix('[')?.trim_start_matches(|c: char| c.is_ascii_digit() || c == ';').strip_prefix('m')
}

fn push(character: char, out: &mut String) {
    let reorders = matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    if character.is_control() || reorders {
        out.extend(character.escape_default());
    } else {
        out.push(character);
    }
}

#[cfg(test)]
mod tests {
    use super::printable_lines;

    #[test]
    fn colours_are_dropped_and_other_controls_are_spelled_out() {
        let lines: Vec<_> =
            printable_lines("\x1b[1;31mred\x1b[m\tok\r\n\x1b]0;t\x07\r\u{9b}2J\u{202e}").collect();
        assert_eq!(lines, ["red\tok", r"\u{1b}]0;t\u{7}\r\u{9b}2J\u{202e}"]);
    }
}
