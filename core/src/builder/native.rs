//! The `native` objects, written as their members arrive so that they hold on to no input.

use rustc_hash::{FxHashMap, FxHashSet};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::json::{Members, RawJson};
use crate::model::JsonText;
use crate::text::Text;

/// Room for a name and the closing brace, so that a text does not grow in many small steps.
const SPARE_BYTES: usize = 96;

/// An object's JSON text without its closing brace, or nothing.
#[derive(Default)]
pub(super) struct Native(String);

/// What the objects of one session have been given, as digests of the object with a name, and of that with a value.
#[derive(Default)]
pub(super) struct NativeNames {
    uses: FxHashMap<u64, u64>,
    members: FxHashSet<u64>,
}

impl Native {
    /// One span may be made of several records with the same members. An equal value is kept once, and
    /// another under the name with `#2`, `#3` and so on. `owner` is the span's entry, or `None` for the session.
    pub(super) fn push(
        &mut self,
        owner: Option<usize>,
        name: &Text,
        value: &RawJson,
        names: &mut NativeNames,
    ) {
        let digest = xxh3_64_with_seed(&owner.unwrap_or(usize::MAX).to_le_bytes(), 0);
        let digest = xxh3_64_with_seed(name.as_str().as_bytes(), digest);
        if !names.members.insert(xxh3_64_with_seed(value.as_str().as_bytes(), digest)) {
            return;
        }
        let uses = names.uses.entry(digest).or_default();
        *uses += 1;
        self.0.reserve(value.as_str().len() + SPARE_BYTES);
        self.0.push(if self.0.is_empty() { '{' } else { ',' });
        if *uses == 1 {
            name.push_json(&mut self.0);
        } else {
            Text::from(format!("{name}#{uses}")).push_json(&mut self.0);
        }
        self.0.push(':');
        value.push_compact(&mut self.0);
    }

    pub(super) fn into_members(self) -> Members {
        Text::from(self.0 + "}").parse().unwrap_or_default()
    }

    pub(super) fn finish(self) -> Option<JsonText> {
        (!self.0.is_empty()).then(|| JsonText::from_compact(self.0 + "}"))
    }
}
