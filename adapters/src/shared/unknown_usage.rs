//! Telling token counts that were not understood from a call that has none.

use sessum_core::SessionBuilder;
use sessum_core::json::Members;
use sessum_core::model::{FindingCode, Usage};

/// What the name of a count of tokens has in it.
const WORDS: &[&str] = &["token", "input", "output", "prompt", "completion", "total"];

/// Reports a finding, and returns true, if `usage` lacks a main count while `rest`, the members that it was not
/// made from, has one.
pub(crate) fn note(usage: Option<Usage>, rest: &Members, session: &mut SessionBuilder<'_>) -> bool {
    let usage = usage.unwrap_or_default();
    if usage.total() > 0 && usage.fresh_input.is_some() && usage.output.is_some() {
        return false;
    }
    let is_unknown = has_count(rest, usage.total());
    if is_unknown {
        session.note(FindingCode::UnknownUsage, "a call's token counts have names that are not known");
    }
    is_unknown
}

/// A total of what was understood says nothing new.
fn has_count(members: &Members, understood: u64) -> bool {
    members.iter().any(|(name, value)| {
        let name = name.as_str().to_lowercase();
        if !WORDS.iter().any(|word| name.contains(word)) {
            return false;
        }
        let floor = if name.contains("total") { understood as f64 } else { 0.0 };
        let is_count = |number: Option<f64>| number.is_some_and(|number| number > floor);
        let parts = value.parse::<Members>().unwrap_or_default();
        is_count(value.parse()) || parts.iter().any(|(_, part)| is_count(part.parse()))
    })
}
