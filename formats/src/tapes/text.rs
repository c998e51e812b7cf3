//! How tapes takes a harness's additions out of a text.

/// The tags that harnesses put around what they add to a message, in the order that tapes removes them.
pub const HARNESS_TAGS: &[&str] = &[
    "system-reminder",
    "command-name",
    "command-message",
    "command-args",
    "local-command-stdout",
    "local-command-stderr",
    "local-command-caveat",
    "session",
    "conversation",
    "new-diagnostics",
    "task-notification",
    "status",
    "summary",
    "transcript",
    "event",
    "tool-use-id",
    "output-file",
    "task-id",
    "environment_context",
];

/// `text`, trimmed, without each section from `<tag>` through the next `</tag>`, or to the end if there is
/// none. The case is exact, and nesting is not tracked. A tag that a removal brings together counts too.
pub fn strip_sections(text: &str, tag: &str) -> String {
    let (open, close) = (format!("<{tag}>"), format!("</{tag}>"));
    let mut kept = String::with_capacity(text.len());
    let mut rest = text;
    while let Some(piece) = rest.split_inclusive('>').next() {
        kept.push_str(piece);
        rest = &rest[piece.len()..];
        if let Some(before) = kept.strip_suffix(&open) {
            kept.truncate(before.len());
            rest = rest.split_once(&close).map_or("", |(_, after)| after);
        }
    }
    kept.trim().to_owned()
}

/// `text`, trimmed, with `\n` between its lines and without blank lines or blanks at the end of a line.
pub fn fold_white_space(text: &str) -> String {
    let lines = text.lines().map(|line| line.trim_end_matches([' ', '\t']));
    lines.filter(|line| !line.is_empty()).collect::<Vec<_>>().join("\n").trim().to_owned()
}
