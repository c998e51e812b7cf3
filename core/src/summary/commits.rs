//! Counting the commits that a session made, by its commands and their results.

use rustc_hash::FxHashSet;

use super::git::GitActivity;
use super::output;
use crate::model::Tool;

const NOTHING_COMMITTED: &[&str] =
    &["nothing to commit", "no changes added to commit", "nothing added to commit"];

/// It is given a session's own tool calls in order.
#[derive(Default)]
pub(crate) struct Commits<'a> {
    hashes: FxHashSet<&'a str>,
    has_any: bool,
}

impl<'a> Commits<'a> {
    /// How many `tool` adds, whose command did `git`. An amendment replaces a commit, so it counts only as the first.
    pub(crate) fn count(&mut self, tool: &'a Tool, git: GitActivity) -> u64 {
        let named = tool.commits.iter().filter(|hash| self.hashes.insert(hash.as_str())).count() as u64;
        let made = if git.commits > 0 && failed_to_commit(tool) { 0 } else { git.commits.max(named) };
        if made == 0 {
            return 0;
        }
        let is_first = !std::mem::replace(&mut self.has_any, true);
        made.saturating_sub(amendments(tool)).max(u64::from(is_first))
    }
}

/// Also of a line that failed, whose result may name a commit all the same.
fn amendments(tool: &Tool) -> u64 {
    let mut git = GitActivity::default();
    if let Some(command) = tool.command.as_ref().map(|it| it.as_str()).filter(|it| it.contains("--amend")) {
        git.scan(&command);
    }
    git.amendments
}

/// Whether the result of a line that succeeded as a whole says that its `git commit` made none.
pub(crate) fn failed_to_commit(tool: &Tool) -> bool {
    if !tool.commits.is_empty() || tool.content.is_empty() || !output::command_has(tool, &["commit"]) {
        return false;
    }
    let (mut is_empty, mut is_refused, mut has_changed) = (false, false, false);
    output::each_line(tool, |line| {
        let has = |words: &[&str]| words.iter().any(|word| line.contains(word));
        is_empty |= NOTHING_COMMITTED.iter().any(|words| line.starts_with(words));
        is_refused |= line.starts_with("- hook id:")
            || (has(&["pre-commit", "commit-msg"]) && has(&["script failed", "hook failed", "hook exited"]));
        has_changed |= has(&["file changed, ", "files changed, "]) || line.starts_with("create mode ");
    });
    // `git status` says the same after a commit that printed nothing.
    let is_status = output::command_has(tool, &[" status"])
        && output::command_has(tool, &[" -q", " --quiet", ">/dev/null", "> /dev/null"]);
    (is_refused || (is_empty && !is_status && !has_changed)) && GitActivity::of(tool).commits > 0
}
