//! The layout of Go's `json.MarshalIndent`, so that a file which is loaded and saved differs only where it changed.

/// `compact` is JSON without white space.
pub(super) fn as_go_indents(compact: &str) -> String {
    let mut out = String::with_capacity(compact.len() + compact.len() / 4);
    let new_line =
        |out: &mut String, depth| out.extend(["\n"].into_iter().chain(std::iter::repeat_n("  ", depth)));
    let (mut depth, mut in_string) = (0, false);
    let mut characters = compact.chars().peekable();
    while let Some(character) = characters.next() {
        match (in_string, character) {
            (true, '\\') => out.extend(['\\'].into_iter().chain(characters.next())),
            (true, '<' | '>' | '&' | '\u{2028}' | '\u{2029}') => {
                out += &format!("\\u{:04x}", u32::from(character))
            }
            (false, '{' | '[') => {
                out.push(character);
                if let Some(closer) = characters.next_if(|next| matches!(next, '}' | ']')) {
                    out.push(closer);
                } else {
                    depth += 1;
                    new_line(&mut out, depth);
                }
            }
            (false, '}' | ']') => {
                depth -= 1;
                new_line(&mut out, depth);
                out.push(character);
            }
            (false, ',') => {
                out.push(',');
                new_line(&mut out, depth);
            }
            (false, ':') => out += ": ",
            _ => {
                in_string ^= character == '"';
                out.push(character);
            }
        }
    }
    out
}
