//! Tool calls that are written into a reply's text. They look like XML, but have no attributes and no
//! escapes, and only known names are tags.

use std::ops::Range;

use super::tools;
use super::variant::Variant;

#[derive(Debug, PartialEq)]
pub(super) enum Piece<'t> {
    Prose(Range<usize>),
    Call { tool: &'t str, parameters: Vec<(&'t str, &'t str)> },
}

/// The prose and the calls of `text`, in order. Whatever is not closed runs to the end.
pub(super) fn parse(text: &str, variant: Variant) -> Vec<Piece<'_>> {
    let (mut pieces, mut prose_from, mut at) = (Vec::new(), 0, 0);
    while let Some((tool, tag)) = next_tag(text, at) {
        at = tag.end;
        if tools::is_tool(tool, variant) {
            let (parameters, end) = parameters(text, at, tool, variant);
            pieces.extend([Piece::Prose(prose_from..tag.start), Piece::Call { tool, parameters }]);
            (prose_from, at) = (end, end);
        }
    }
    pieces.push(Piece::Prose(prose_from..text.len()));
    pieces
}

/// The parameters of the call whose inside begins at `at`, and where that call ends.
fn parameters<'t>(
    text: &'t str,
    mut at: usize,
    tool: &str,
    variant: Variant,
) -> (Vec<(&'t str, &'t str)>, usize) {
    let mut parameters: Vec<(&str, &str)> = Vec::new();
    while let Some((name, tag)) = next_tag(text, at) {
        at = tag.end;
        if name.strip_prefix('/') == Some(tool) {
            return (parameters, at);
        }
        if !tools::is_parameter(name, variant) {
            continue;
        }
        let (rest, closing) = (&text[at..], format!("</{name}>"));
        let mut length = find(rest, &closing);
        // A file may itself hold the closing tag, so its content runs to the last one in the call.
        if let (Some(first), "content", "write_to_file" | "new_rule") = (length, name, tool) {
            let call_end = find(&rest[first..], &format!("</{tool}>")).map_or(rest.len(), |end| first + end);
            length = rest[..call_end].rfind(&closing);
        }
        parameters.retain(|(earlier, _)| *earlier != name);
        parameters.push((name, rest[..length.unwrap_or(rest.len())].trim()));
        at = length.map_or(text.len(), |length| at + length + closing.len());
    }
    (parameters, text.len())
}

/// The next `<name>` or `</name>` from `at`: what is between the brackets, and the range of the whole.
fn next_tag(text: &str, at: usize) -> Option<(&str, Range<usize>)> {
    let bytes = text.as_bytes();
    memchr::memchr_iter(b'<', &bytes[at..]).map(|found| at + found).find_map(|start| {
        let is_name = |byte: &&u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'/');
        let end = start + 1 + bytes[start + 1..].iter().take_while(is_name).count();
        (bytes.get(end) == Some(&b'>')).then(|| (&text[start + 1..end], start..end + 1))
    })
}

fn find(text: &str, wanted: &str) -> Option<usize> {
    memchr::memmem::find(text.as_bytes(), wanted.as_bytes())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn calls(text: &str, variant: Variant) -> Vec<(&str, Vec<(&str, &str)>)> {
        let call = |piece| {
            if let Piece::Call { tool, parameters } = piece { Some((tool, parameters)) } else { None }
        };
        parse(text, variant).into_iter().filter_map(call).collect()
    }

    #[test]
    fn a_file_may_hold_the_tags_of_its_call() {
        let text = "<write_to_file><path> a.svg </path><content><content>é</content><path>d</path></content>\
                    </write_to_file><read_file><path>b</path></read_file>";
        let written = vec![("path", "a.svg"), ("content", "<content>é</content><path>d</path>")];
        assert_eq!(
            calls(text, Variant::Cline),
            [("write_to_file", written), ("read_file", vec![("path", "b")])]
        );
    }

    #[test]
    fn only_the_products_own_tools_open_a_call() {
        let text = "<b>1 < 2</b><apply_diff><diff>x";
        assert_eq!(parse(text, Variant::Cline), [Piece::Prose(0..text.len())]);
        assert_eq!(calls(text, Variant::Roo), [("apply_diff", vec![("diff", "x")])]);
    }
}
