//! The git branch of each span.

use std::sync::Arc;

use super::SessionBuilder;
use crate::model::{Span, SpanKind};

impl SessionBuilder<'_> {
    /// The spans that follow happened on this git branch; a blank one is unknown. If this is never called,
    /// every span has the [session's](super::Header::git_branch).
    pub fn set_git_branch(&mut self, branch: Option<&str>) {
        self.tells_branches = true;
        if self.position.git_branch.as_deref() != branch {
            self.position.git_branch = shared(branch);
        }
    }

    /// `spans` are in reading order.
    pub(super) fn complete_branches(&self, spans: &mut [Span]) {
        if !self.tells_branches {
            let branch = shared(self.header.git_branch.as_deref());
            for span in spans {
                span.git_branch.clone_from(&branch);
            }
            return;
        }
        // A turn or a run has no record of its own, so it is on the branch that it begins on.
        for place in (1..spans.len()).rev() {
            let (above, first) = (&spans[place - 1], &spans[place]);
            if matches!(above.kind, SpanKind::Agent(_)) && first.parent_id == Some(above.id) {
                spans[place - 1].git_branch = first.git_branch.clone();
            }
        }
    }
}

fn shared(branch: Option<&str>) -> Option<Arc<str>> {
    branch.filter(|branch| !branch.trim().is_empty()).map(Arc::from)
}
