//! Finding secrets in a text, in time that is linear in its length.

mod assignments;
mod shapes;
#[cfg(test)]
mod tests;
mod unescaped;

use std::ops::Range;

use regex_automata::meta::Regex;

use self::unescaped::Unescaped;

const PLACEHOLDER_START: &str = "[REDACTED:";

/// Replaces secrets with `[REDACTED:KIND]`.
///
/// It knows the keys of common providers, private keys, JSON Web Tokens, authorization headers, passwords in
/// URLs and commands, and values assigned to names such as `DB_PASSWORD`, also in JSON that is nested in
/// strings to any depth. A secret that has none of those shapes is not found.
///
/// ```
/// let redactor = sessum_core::privacy::Redactor::new([r"badge (\d+)"])?;
/// assert_eq!(redactor.redact("DB_PASSWORD=hunter22 badge 4711"), "DB_PASSWORD=[REDACTED:assignment] badge [REDACTED:custom]");
/// # Ok::<(), sessum_core::privacy::PatternError>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Redactor {
    /// One each, so that a match of one cannot hide an overlapping match of another.
    custom: Vec<Regex>,
    patterns: Vec<String>,
}

/// A pattern that is not a regular expression.
#[derive(Debug, thiserror::Error)]
#[error("`{pattern}` is not a regular expression: {cause}")]
pub struct PatternError {
    pattern: String,
    cause: String,
}

struct Secret {
    range: Range<usize>,
    kind: &'static str,
}

impl Redactor {
    /// The built-in rules and these patterns, in the syntax of the `regex` crate. Of a pattern with a
    /// group, only what the first group matches is replaced.
    ///
    /// # Errors
    /// If a pattern is not valid.
    pub fn new<P: AsRef<str>>(patterns: impl IntoIterator<Item = P>) -> Result<Self, PatternError> {
        let patterns: Vec<_> = patterns.into_iter().map(|pattern| pattern.as_ref().to_owned()).collect();
        let compile = |pattern: &String| {
            Regex::new(pattern).map_err(|error| {
                let cause = error.syntax_error().map_or_else(|| error.to_string(), ToString::to_string);
                let cause = cause.lines().last().unwrap_or_default().trim_start_matches("error: ").to_owned();
                PatternError { pattern: pattern.clone(), cause }
            })
        };
        Ok(Self { custom: patterns.iter().map(compile).collect::<Result<_, _>>()?, patterns })
    }

    pub(crate) fn patterns(&self) -> &[String] {
        &self.patterns
    }

    /// `text` with its secrets replaced.
    pub fn redact(&self, text: &str) -> String {
        self.replace(text, |_| ()).unwrap_or_else(|| text.to_owned())
    }

    /// `None` if there is no secret. `count` is told the kind of each.
    pub(super) fn replace(&self, text: &str, mut count: impl FnMut(&'static str)) -> Option<String> {
        let mut secrets = self.find(text);
        if secrets.is_empty() {
            return None;
        }
        // Secrets that overlap become one, of the kind that begins first or else was found first.
        secrets.sort_by_key(|secret| secret.range.start);
        let (mut redacted, mut done) = (String::with_capacity(text.len()), 0);
        for Secret { range, kind } in secrets {
            if range.start >= done {
                redacted.extend([&text[done..range.start], PLACEHOLDER_START, kind, "]"]);
                count(kind);
            }
            done = done.max(range.end);
        }
        Some(redacted + &text[done..])
    }

    fn find(&self, text: &str) -> Vec<Secret> {
        let unescaped = Unescaped::of(text);
        let mut secrets = Vec::new();
        shapes::find(unescaped.as_str(), &mut secrets);
        assignments::find(unescaped.as_str(), &mut secrets);
        self.find_custom(unescaped.as_str(), &mut secrets);
        secrets.iter_mut().for_each(|secret| secret.range = unescaped.source_of(&secret.range));
        // What looks like an escape may be a plain backslash, which a user's pattern can spell.
        if unescaped.as_str().len() != text.len() {
            self.find_custom(text, &mut secrets);
        }
        secrets.retain(|secret| {
            !secret.range.is_empty() && !text[secret.range.clone()].starts_with(PLACEHOLDER_START)
        });
        secrets
    }

    fn find_custom(&self, text: &str, secrets: &mut Vec<Secret>) {
        self.custom.iter().for_each(|pattern| find_matches(pattern, text, |_| "custom", secrets));
    }
}

/// Adds each match's first group, or else all of it. `kind` is given the number of the pattern.
fn find_matches(
    patterns: &Regex,
    text: &str,
    kind: impl Fn(usize) -> &'static str,
    secrets: &mut Vec<Secret>,
) {
    if !patterns.is_match(text) {
        return;
    }
    secrets.extend(patterns.captures_iter(text).filter_map(|found| {
        let range = found.get_group(1).or(found.get_group(0))?.range();
        Some(Secret { range, kind: kind(found.pattern()?.as_usize()) })
    }));
}

/// Built-in patterns are constants that the tests compile.
fn built_in(patterns: &[&str]) -> Regex {
    Regex::new_many(patterns).expect("the built-in patterns are valid")
}
