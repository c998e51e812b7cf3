//! The words of a name or a value, and whether it is made of words at all.

/// The runs of letters, split as in `camelCase` and `APIKey`.
pub(super) fn words(text: &str) -> impl Iterator<Item = &str> + Clone {
    let bytes = text.as_bytes();
    let mut at = 0;
    std::iter::from_fn(move || {
        let start = at + bytes[at..].iter().position(u8::is_ascii_alphabetic)?;
        at = start + 1;
        while bytes.get(at).is_some_and(u8::is_ascii_alphabetic) && !begins_word(bytes, at) {
            at += 1;
        }
        Some(&text[start..at])
    })
}

/// Whether the letter at `at`, which follows another, does.
fn begins_word(bytes: &[u8], at: usize) -> bool {
    bytes[at].is_ascii_uppercase()
        && (bytes[at - 1].is_ascii_lowercase() || bytes.get(at + 1).is_some_and(u8::is_ascii_lowercase))
}

pub(super) fn is_one_of(word: &str, list: &[&str]) -> bool {
    list.iter().any(|known| word.eq_ignore_ascii_case(known))
}

/// Whether a machine drew it. In random text the case or the kind of character changes every two or three
/// characters, and in names such as `Ed25519PrivateKey` far less often.
pub(super) fn is_random(text: &str) -> bool {
    let bytes = text.as_bytes();
    let length = bytes.iter().filter(|byte| byte.is_ascii_alphanumeric()).count();
    let mut changes = 0;
    for at in 1..bytes.len() {
        let (previous, byte) = (bytes[at - 1], bytes[at]);
        if previous.is_ascii_alphanumeric() && byte.is_ascii_alphanumeric() {
            let is_change = previous.is_ascii_digit() != byte.is_ascii_digit()
                || (byte.is_ascii_alphabetic() && begins_word(bytes, at));
            changes += usize::from(is_change);
        }
    }
    if length < 8 || changes < 3 || changes * 6 < length {
        return false;
    }
    let is_mixed_case = has_both_cases(text);
    // In one case, even random letters come in runs as long as words.
    if length >= 16 && length == text.len() && !is_mixed_case {
        return true;
    }
    let is_word =
        |word: &&str| is_pronounceable(word) && (!is_mixed_case || word.ends_with(char::is_lowercase));
    let in_words: usize = words(text).filter(is_word).map(str::len).sum();
    in_words * 5 < length * 3
}

fn is_pronounceable(word: &str) -> bool {
    let is_vowel = |letter: char| "aeiouyAEIOUY".contains(letter);
    let is_hexadecimal = word.bytes().all(|byte| byte.is_ascii_hexdigit());
    let vowels = word.matches(is_vowel).count();
    word.len() >= 3
        && !is_hexadecimal
        && vowels * 5 >= word.len()
        && word.split(is_vowel).all(|run| run.len() <= 3)
}

pub(super) fn has_letters_and_digits(text: &str) -> bool {
    text.bytes().any(|byte| byte.is_ascii_digit()) && text.bytes().any(|byte| byte.is_ascii_alphabetic())
}

pub(super) fn has_both_cases(text: &str) -> bool {
    text.bytes().any(|byte| byte.is_ascii_lowercase()) && text.bytes().any(|byte| byte.is_ascii_uppercase())
}
