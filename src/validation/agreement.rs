//! Whether files that name one another agree.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use sessum_formats::Claim;

/// The distinct claims of the files so far, by topic and subject.
#[derive(Default)]
pub(super) struct Agreement(HashMap<(&'static str, String), Vec<(Claim, PathBuf)>>);

impl Agreement {
    /// Adds the claims of the file at `path`, and returns a fault for each that contradicts an earlier one.
    pub(super) fn add(&mut self, path: &Path, claims: Vec<Claim>) -> Vec<String> {
        let mut faults = Vec::new();
        for claim in claims {
            let earlier = self.0.entry((claim.topic, claim.subject.clone())).or_default();
            let contradicts = |other: &Claim| other.value != claim.value && !(other.is_own && claim.is_own);
            if let Some((_, file)) = earlier.iter().find(|(other, _)| contradicts(other)) {
                faults.push(format!("disagrees with {} about {}", file.display(), claim.topic));
            } else if !earlier
                .iter()
                .any(|(other, _)| other.value == claim.value && other.is_own == claim.is_own)
            {
                earlier.push((claim, path.to_owned()));
            }
        }
        faults
    }
}
