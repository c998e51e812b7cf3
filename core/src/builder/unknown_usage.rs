//! Telling token counts that were not understood from a call that has none.

use super::SessionBuilder;
use crate::json::Members;
use crate::model::{FindingCode, Usage};

/// What the name of a count of tokens has in it.
const WORDS: &[&str] = &["token", "input", "output", "prompt", "completion", "total"];

impl SessionBuilder<'_> {
    /// Reports a finding, and returns true, if `usage` lacks a main count while `rest`, the members that it was not
    /// made from, has one.
    pub fn note_unknown_usage(&mut self, usage: Option<Usage>, rest: &Members) -> bool {
        let usage = usage.unwrap_or_default();
        if usage.total() > 0 && usage.fresh_input.is_some() && usage.output.is_some() {
            return false;
        }
        let is_unknown = has_count(rest, usage.total());
        if is_unknown {
            self.note(FindingCode::UnknownUsage, "a call's token counts have names that are not known");
        }
        is_unknown
    }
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
