//! A user's pattern that spells out what it hides, such as a password or a customer's name. A destination that
//! remembered it as it is would hold the very secret, so it remembers a digest by which the words are still found.

use std::ops::Range;

use sha2::{Digest, Sha256};

const PREFIX: &str = "words:";

/// One alternative of such a pattern.
#[derive(Clone, Debug)]
pub(super) struct Spelled {
    ignores_case: bool,
    /// For each byte, whether it is spelled out, and not a dot that stands for any.
    is_given: Vec<bool>,
    /// Seven bits of its first and last byte, so that few places need the digest.
    hint: u8,
    digest: u128,
}

impl Spelled {
    /// The alternatives of `pattern`, if it has nothing but characters, dots and `|`, after any `(?i)`.
    pub(super) fn all_in(pattern: &str) -> Option<Vec<Self>> {
        let rest = pattern.strip_prefix("(?i)");
        let ignores_case = rest.is_some();
        let mut words = vec![Vec::new()];
        let mut bytes = rest.unwrap_or(pattern).bytes();
        while let Some(byte) = bytes.next() {
            match byte {
                b'|' => words.push(Vec::new()),
                b'.' => words.last_mut()?.push(None),
                b'\\' => words
                    .last_mut()?
                    .push(Some(bytes.next().filter(|it| it.is_ascii_punctuation() && !b"<>".contains(it))?)),
                b'(' | b')' | b'[' | b'{' | b'*' | b'+' | b'?' | b'^' | b'$' => return None,
                _ if ignores_case && !byte.is_ascii() => return None,
                _ => words.last_mut()?.push(Some(byte)),
            }
        }
        words.iter().map(|word| Self::of(word, ignores_case)).collect()
    }

    fn of(word: &[Option<u8>], ignores_case: bool) -> Option<Self> {
        word.first()?.and(*word.last()?)?;
        let is_given = word.iter().map(Option::is_some).collect();
        let blank = Self { ignores_case, is_given, hint: 0, digest: 0 };
        let bytes: Vec<_> = word.iter().map(|byte| byte.unwrap_or_default()).collect();
        Some(Self { hint: blank.hint_of(&bytes), digest: blank.digest_of(&bytes), ..blank })
    }

    pub(super) fn to_stored(&self) -> String {
        let shape: String = self.is_given.iter().map(|&is_given| if is_given { '_' } else { '.' }).collect();
        format!("{PREFIX}{}:{shape}:{}:{:032x}", self.ignores_case, self.hint, self.digest)
    }

    pub(super) fn from_stored(stored: &str) -> Option<Self> {
        let parts: Vec<_> = stored.strip_prefix(PREFIX)?.split(':').collect();
        let [ignores_case, shape, hint, digest] = parts[..] else { return None };
        if shape.is_empty() {
            return None;
        }
        Some(Self {
            ignores_case: ignores_case.parse().ok()?,
            is_given: shape.bytes().map(|byte| byte == b'_').collect(),
            hint: hint.parse().ok()?,
            digest: u128::from_str_radix(digest, 16).ok()?,
        })
    }

    /// Hands `each` every place of the words in `text`.
    pub(super) fn find(&self, text: &str, mut each: impl FnMut(Range<usize>)) {
        for (start, window) in text.as_bytes().windows(self.is_given.len()).enumerate() {
            let range = start..start + window.len();
            if self.hint_of(window) == self.hint
                && self.digest_of(window) == self.digest
                && text.get(range.clone()).is_some()
            {
                each(range);
            }
        }
    }

    fn folded(&self, byte: u8) -> u8 {
        if self.ignores_case { byte.to_ascii_lowercase() } else { byte }
    }

    fn hint_of(&self, window: &[u8]) -> u8 {
        self.folded(window[0]).wrapping_mul(37).wrapping_add(self.folded(window[window.len() - 1])) & 0x7f
    }

    fn digest_of(&self, window: &[u8]) -> u128 {
        let mut digest = Sha256::new_with_prefix(b"sessum pattern");
        for (&byte, &is_given) in window.iter().zip(&self.is_given) {
            if is_given {
                digest.update([self.folded(byte)]);
            }
        }
        digest.finalize().iter().take(16).fold(0, |number, &byte| number << 8 | u128::from(byte))
    }
}

#[cfg(test)]
mod tests {
    use crate::privacy::Redactor;

    #[test]
    fn a_stored_pattern_finds_the_same_and_does_not_give_its_words_away() {
        let text = "Osprey, OSPREY, tern@mill.example, tern@mill-example, pa$$wörd, ACME-42 and ACME-x";
        for (pattern, word) in [
            ("Osprey", "sprey"),
            ("(?i)osprey|acme", "sprey"),
            ("tern@mill.example", "mill"),
            (r"pa\$\$wörd", "wörd"),
            ("ACME-[0-9]+", "42"),
        ] {
            let typed = Redactor::new([pattern]).unwrap();
            let stored = typed.stored_patterns();
            assert!(!stored.concat().contains(word), "{stored:?}");
            let remembered = Redactor::from_stored(&stored).unwrap();
            assert_ne!(typed.redact(text), text);
            assert_eq!((remembered.redact(text), remembered.stored_patterns()), (typed.redact(text), stored));
        }
    }
}
