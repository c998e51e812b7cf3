//! What the parts of a message hold besides their neutral form, for `native`.
//!
//! It is taken from a part's source text when a message is made neutral, so that reading a part costs no more.

use super::neutral::split;
use crate::json::{Members, RawJson, Record, TextOr, leftovers};

/// The members that a part's neutral form holds, with a dot before those of an inner object.
pub(super) type Used = &'static [&'static str];

/// The members of `object` that are not `used` and not empty, each named by `prefix` and its path.
/// There are none if the command writes no content.
pub(super) fn members(prefix: &str, object: &RawJson, used: &[&str]) -> Members {
    let mut unused = Members::default();
    if !leftovers::are_wanted() {
        return unused;
    }
    for (name, value) in object.parse::<Members>().unwrap_or_default() {
        let name = name.as_str();
        let inner: Vec<_> = used.iter().filter_map(|it| it.strip_prefix(&*name)?.strip_prefix('.')).collect();
        if !inner.is_empty() {
            unused.extend(members(&format!("{prefix}{name}."), &value, &inner));
        } else if !used.contains(&&*name) && !matches!(value.as_str(), "null" | "[]" | "{}") {
            unused.push(format!("{prefix}{name}"), value);
        }
    }
    unused
}

/// The unused [`members`] of an element of the list `list`. `used` is `None` for a part that is kept whole.
pub(super) fn of_part(list: &str, index: usize, part: &RawJson, used: Option<Used>) -> Members {
    match used {
        Some(used) if leftovers::are_wanted() => members(&format!("{list}[{index}]."), part, used),
        _ => Members::default(),
    }
}

/// Those of all parts of `content`.
pub(super) fn of_parts<P>(
    list: &str,
    content: Option<&TextOr<Vec<Record<P>>>>,
    used: fn(&P) -> Option<Used>,
) -> Members {
    let parts = split(content).1.iter().enumerate();
    parts.flat_map(|(index, part)| of_part(list, index, &part.raw, used(part))).collect()
}

/// `members`, each named by `prefix` and its name.
pub(super) fn prefixed(prefix: &str, members: &Members) -> Members {
    if !leftovers::are_wanted() {
        return Members::default();
    }
    members.iter().map(|(name, value)| (format!("{prefix}{name}"), value.clone())).collect()
}
