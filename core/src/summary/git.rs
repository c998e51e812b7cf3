//! Telling which shell commands committed or pushed.

use super::output::has_any;
use super::programs::{each_command, skip_options};
use crate::model::{Outcome, Tool};

/// The options before git's subcommand that take a value.
const GIT_OPTIONS: &[&str] = &["-C", "-c", "--git-dir", "--work-tree", "--namespace", "--config-env"];

/// The options of `commit` and `push` whose value may look like an option.
const VALUED_OPTIONS: &[&str] = &["-m", "-am", "--message", "-F", "--file", "-o", "--push-option"];

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct GitActivity {
    pub(super) commits: u64,
    /// Those of the commits that replace another.
    pub(super) amendments: u64,
    pub(super) pushes: u64,
}

impl GitActivity {
    /// Only a call that succeeded did anything.
    pub(crate) fn of(tool: &Tool) -> Self {
        let mut activity = Self::default();
        if tool.outcome == Outcome::Ok
            && let Some(command) = &tool.command
        {
            activity.scan(&command.as_str());
        }
        activity
    }

    pub(super) fn scan(&mut self, script: &str) {
        if has_any(script, &["commit", "push", "COMMIT", "PUSH"]) {
            each_command(script, &mut |program, arguments| {
                if program == "git" {
                    self.count(arguments);
                }
            });
        }
    }

    fn count(&mut self, arguments: &[String]) {
        let rest = skip_options(arguments, GIT_OPTIONS);
        let Some((subcommand, options)) = rest.split_first() else { return };
        let global = &arguments[..arguments.len() - rest.len()];
        if has_option(global, &["-h", "--help", "--version"])
            || has_option(options, &["-h", "--help", "--dry-run"])
        {
            return;
        }
        match subcommand.to_ascii_lowercase().as_str() {
            "commit" if !has_option(options, &["--short", "--porcelain", "--long"]) => {
                self.commits += 1;
                self.amendments += u64::from(has_option(options, &["--amend"]));
            }
            "push" => self.pushes += u64::from(!has_option(options, &["-n"])),
            _ => {}
        }
    }
}

/// The subcommand among the arguments of git.
pub(crate) fn subcommand(arguments: &[String]) -> Option<&str> {
    skip_options(arguments, GIT_OPTIONS).first().map(String::as_str)
}

fn has_option(arguments: &[String], wanted: &[&str]) -> bool {
    let mut words = arguments.iter().map(String::as_str).take_while(|word| *word != "--");
    while let Some(word) = words.next() {
        if wanted.contains(&word) {
            return true;
        }
        if VALUED_OPTIONS.contains(&word) {
            words.next();
        }
    }
    false
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::GitActivity;

    fn counts(script: &str) -> (u64, u64) {
        let mut activity = GitActivity::default();
        activity.scan(script);
        (activity.commits, activity.pushes)
    }

    #[test]
    fn commands_that_run_are_counted() {
        let cases = [
            ("git add . && git commit -nm 'a; git push' && git push", (1, 1)),
            ("git commit -m --dry-run", (1, 0)),
            ("git commit -m \"$(cat <<'END'\nit's done)\ngit push\nEND\n)\"; git push", (1, 1)),
            ("cat <<-END >notes\n\tgit commit\n\tEND\ngit push", (0, 1)),
            ("echo $((1 << 2))\ngit push", (0, 1)),
            ("2>/dev/null git >log commit &>all", (1, 0)),
            ("sudo -u dev timeout 60 /usr/bin/git --git-dir .git push", (0, 1)),
            ("for r in a b; do git -C $r push; done", (0, 1)),
            ("echo \"`git push`\" <(git commit) a#b; git push", (1, 2)),
            ("zsh -lc 'eval \"git push\"'", (0, 1)),
            ("& \"C:\\Program Files\\Git\\git.exe\" commit\r\npwsh -NoProfile -Command git push", (1, 1)),
            ("git commit -m $'it\\'s' && git \\\r\n push", (1, 1)),
        ];
        for (script, expected) in cases {
            assert_eq!(counts(script), expected, "{script}");
        }
    }

    #[test]
    fn mentions_and_rehearsals_are_not() {
        let cases = [
            "echo '$(git push)' \\; git commit",
            "ls # ; git push",
            "cat <<< 'git push'",
            "git push -n; git --help commit; git commit --short",
            "git stash push; git config alias.c commit",
            "command -v git push",
            "bash script.sh 'git push'",
        ];
        for script in cases {
            assert_eq!(counts(script), (0, 0), "{script}");
        }
    }

    #[test]
    fn deep_nesting_is_given_up() {
        assert_eq!(counts(&format!("git push; {}", "x $(".repeat(100_000))), (0, 1));
        assert_eq!(counts(&("eval ".repeat(5_000) + "git push")), (0, 0));
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn whatever_follows_a_command_leaves_it_counted(tail in "[ \n\"'`$()<>&|;#\\\\é0x-]{0,40}") {
            prop_assert_eq!(counts(&format!("git push\n{tail}")), (0, 1));
        }
    }
}
