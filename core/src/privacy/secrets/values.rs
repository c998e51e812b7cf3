//! Whether the value of a secret's name is a secret.
//!
//! Source code is full of `token = next()` and `password: string`. So the less sure the name is, and the less
//! its place looks like configuration, the more the value itself must look like a secret.

use super::lines::range_in;
use super::names::{Kind, Name};
use super::words::{has_both_cases, has_letters_and_digits, is_one_of, is_random, words};

/// Where a value stands, from where it is surely data to where it may have nothing to do with the name.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Surroundings {
    /// `NAME=value` in an environment, a URL or a connection string.
    Setting,
    /// In quotes, or between tags.
    Literal,
    /// `name: value` alone on a line, as in YAML and INI files.
    Line,
    /// Without quotes, among other things.
    Code,
    /// Only next to the name: in a sentence, a table or a call.
    Near,
}

#[rustfmt::skip]
const KEYWORDS: &[&str] = &[
    "true", "false", "null", "none", "undefined", "string", "required", "optional", "include", "same-origin", "omit",
    "enabled", "disabled", "empty", "unset", "missing", "hidden", "masked", "unknown", "todo", "basic", "bearer",
    "oauth", "oauth2", "read", "write", "inherit", "auto", "always", "never",
];

/// What references, templates and placeholders have, in lower case.
#[rustfmt::skip]
const STAND_IN_MARKS: &[&str] = &[
    "${", "$(", "{{", "#{", "<%", "...", "…", "***", "xxxx", "•••", "your_", "your-", "_here", "-here", "redacted",
    "placeholder", "process.env", "import.meta", "os.environ", "getenv(",
];
const STAND_IN_BEGINNINGS: &[&str] =
    &["arn:", "op://", "env:", "env(", "secretref:", "projects/", "%s", "%(", "required|"];

/// What the names of types and variables are made of.
#[rustfmt::skip]
const CODE_WORDS: &[&str] = &[
    "password", "passwd", "passphrase", "pass", "pwd", "pw", "secret", "secrets", "token", "tokens", "key", "keys",
    "credential", "credentials", "creds", "auth", "hash", "hashed", "digest", "salt", "encrypted", "encoded", "plain",
    "plaintext", "raw", "string", "str", "text", "char", "byte", "bytes", "array", "buffer", "buf", "slice", "vec", "list",
    "map", "dict", "object", "any", "bool", "boolean", "number", "int", "uint", "bigint", "varchar", "blob", "hex", "type",
    "field", "schema", "option", "options", "config", "settings", "env", "value", "val", "data", "input", "param",
    "params", "arg", "args", "argument", "flag", "result", "response", "request", "self", "this", "new", "await", "async",
    "lambda", "function", "typeof", "jwt", "pem", "provider", "id", "name", "mock", "public", "private", "scalar", "signer", "client",
];
/// These begin a password that a person made up from such words.
const BOASTS: &[&str] = &["my", "super", "very", "top", "strong", "secure", "change"];
/// The numbers in names such as `Uint8Array`, `bytes32` and `Ed25519Key`.
const TECHNICAL_NUMBERS: &[&str] =
    &["8", "16", "32", "58", "64", "128", "256", "384", "509", "512", "1024", "2048", "4096", "25519"];
/// These tell a message from a passphrase.
#[rustfmt::skip]
const PROSE_WORDS: &[&str] = &[
    "a", "an", "the", "is", "are", "be", "to", "of", "or", "for", "in", "not", "no", "must", "your", "enter", "invalid",
    "password", "token", "key", "secret", "de", "here",
];

pub(super) fn is_secret(name: Name<'_>, value: &str, surroundings: Surroundings) -> bool {
    if stands_in(value) {
        return false;
    }
    let is_variable = name.is_variable();
    if surroundings == Surroundings::Setting && is_variable && name.kind <= Kind::Token {
        return true;
    }
    if is_version(value) || repeats(name, value) {
        return false;
    }
    if value.contains(char::is_whitespace) {
        let is_sure = name.kind == Kind::Password || (is_variable && name.kind <= Kind::Token);
        return surroundings == Surroundings::Literal && is_sure && is_passphrase(value, is_variable);
    }
    if value.contains("://") && !is_variable {
        return false;
    }
    if !matches!(surroundings, Surroundings::Setting | Surroundings::Literal) && is_code(value) {
        return false;
    }

    let is_mixed = |least: usize| value.len() >= least && has_letters_and_digits(value) || is_random(value);
    let is_chosen = |least: usize| value.len() >= least && value.is_ascii() && !is_label(value);
    match (name.kind, surroundings) {
        (Kind::Key, _) => is_drawn_key(value) || (name.text.len() > "key".len() && is_hexadecimal_key(value)),
        (Kind::Password, Surroundings::Near) => is_generated(value),
        (_, Surroundings::Near) => value.len() >= 12 && is_random(value),
        (Kind::Password, Surroundings::Setting | Surroundings::Literal) => true,
        (Kind::Password, Surroundings::Line) => value.len() >= 6 && value.is_ascii(),
        (Kind::Password, Surroundings::Code) => is_mixed(6),
        (Kind::Secret | Kind::Token, Surroundings::Literal) if is_variable => true,
        (Kind::Secret | Kind::Token, Surroundings::Line) if is_variable => value.len() >= 8,
        (Kind::Secret, Surroundings::Literal) => is_mixed(8) || is_chosen(10) || value.len() >= 20,
        (Kind::Secret, Surroundings::Setting | Surroundings::Line) => is_mixed(8) || is_chosen(10),
        (Kind::Token, Surroundings::Setting | Surroundings::Literal) => is_mixed(8) || is_chosen(20),
        (Kind::Secret | Kind::Token, _) => is_mixed(8),
        (Kind::Likely, Surroundings::Setting) => is_generated(value) || is_chosen(6),
        (Kind::Likely | Kind::Possible, _) => is_generated(value),
    }
}

/// Whether a value is too short for a secret, or is a keyword, a reference, a placeholder or a path.
pub(super) fn stands_in(value: &str) -> bool {
    if value.len() < 4
        || is_one_of(value, KEYWORDS)
        || !value.bytes().any(|byte| byte.is_ascii_alphanumeric())
    {
        return true;
    }
    let lower = value.to_ascii_lowercase();
    let is_enclosed = ["<>", "{}", "[]", "()", "%%"]
        .iter()
        .any(|pair| value.starts_with(&pair[..1]) && value.ends_with(&pair[1..]));
    let is_reference = value.strip_prefix('$').is_some_and(|name| {
        let is_plain = !has_both_cases(name) || !name.contains(|it: char| it.is_ascii_digit());
        is_plain && is_identifier(name) && !is_random(name)
    });
    let has_mark = STAND_IN_MARKS.iter().any(|mark| lower.contains(mark));
    // Django's keys are drawn from all the signs.
    let is_by_chance = has_mark && value.len() >= 32 && !value.starts_with(['$', '{']) && is_random(value);
    (is_enclosed && !is_drawn_key(&value[1..value.len() - 1]))
        || is_reference
        || is_path(value)
        || value.starts_with(['=', ',', '}', ']'])
        || (has_mark && !is_by_chance)
        || STAND_IN_BEGINNINGS.iter().any(|mark| lower.starts_with(mark))
}

/// Base64 can begin with a slash too.
fn is_path(value: &str) -> bool {
    let is_rooted = ["/", "~/", "./", "../"].iter().any(|root| value.starts_with(root));
    (is_rooted && (value.contains('.') || !has_both_cases(value) || !is_random(value)))
        || value.get(1..3) == Some(":\\")
}

/// As a manifest gives it for a package such as `next-auth`.
fn is_version(value: &str) -> bool {
    let numbers = value.trim_start_matches(['^', '~', '>', '<', '=', 'v', ' ']);
    let is_dotted = numbers.split_once('.').is_some_and(|(major, rest)| {
        (1..=4).contains(&major.len())
            && major.bytes().all(|byte| byte.is_ascii_digit())
            && rest.starts_with(|it: char| it.is_ascii_digit() || it == 'x')
    });
    (is_dotted && !is_drawn_key(value))
        || ["workspace:", "npm:", "catalog:"].iter().any(|it| value.starts_with(it))
}

/// Whether it only spells its name again, as in `ACCESS_TOKEN = "access_token"` or `password: "newPassword"`.
fn repeats(name: Name<'_>, value: &str) -> bool {
    const FILLERS: &[&str] = &["new", "old", "current", "confirm", "user", "your", "the", "x"];
    let has = |text: &str, word: &str| words(text).any(|other| other.eq_ignore_ascii_case(word));
    if !value.bytes().all(|byte| byte.is_ascii_alphabetic() || b"_-./: ".contains(&byte)) {
        return false;
    }
    words(value).all(|word| has(name.text, word) || is_one_of(word, FILLERS))
        || (words(name.text).count() > 1 && words(name.text).all(|word| has(value, word)))
}

fn is_passphrase(value: &str, is_variable: bool) -> bool {
    let is_plain = value.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b' ');
    let is_phrase = is_variable || (is_plain && words(value).count() >= 3);
    let is_prose = value.split(' ').any(|word| is_one_of(word, PROSE_WORDS));
    is_phrase && !is_prose && !value.starts_with(' ')
}

/// Words that are joined, as in `created_at` or `app-state-v2`, or a number.
fn is_label(value: &str) -> bool {
    let is_joined = value.contains(['_', '-', '.', ':']) && !is_random(value);
    is_joined || value.bytes().all(|byte| byte.is_ascii_digit())
}

/// Whether a person or a machine made it up: it is random, or a long enough part of it mixes letters and digits.
pub(super) fn is_generated(value: &str) -> bool {
    let is_made_up = |part: &str| part.len() >= 8 && has_letters_and_digits(part) && !is_code(part);
    is_random(value) || value.split(['_', '-', '.', ':', '/', '=', ',']).any(is_made_up)
}

/// Whether it is a secret whatever its name: too long and too random for an id, and no hash.
fn is_drawn_key(value: &str) -> bool {
    let is_part = |byte: u8| byte.is_ascii_alphanumeric() || b"+/=_-".contains(&byte);
    value.len() >= 32 && value.bytes().all(is_part) && has_both_cases(value) && is_random(value)
}

fn is_hexadecimal_key(value: &str) -> bool {
    value.len() >= 32 && value.bytes().all(|byte| byte.is_ascii_hexdigit()) && is_random(value)
}

/// Such as `0x8004` or `65536u32`.
fn is_number(value: &str) -> bool {
    let suffix = value.trim_start_matches(|it: char| it.is_ascii_digit());
    (value.starts_with("0x") && value.len() <= 18)
        || (suffix.len() < value.len() && ["u32", "i32", "u64", "i64"].contains(&suffix))
}

fn is_identifier(text: &str) -> bool {
    !text.starts_with(|first: char| first.is_ascii_digit())
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_$.?:".contains(&byte))
}

/// Whether a value without quotes is a type, a variable or an expression.
pub(super) fn is_code(value: &str) -> bool {
    let value = value.trim_start_matches(['&', '*', '!', '@', ':']).trim_end_matches('!');
    if is_number(value) {
        return true;
    }
    if value.len() >= 12 && is_random(value) && !value.ends_with(['(', ')', '[', ']']) {
        // Short words turn up by chance.
        let least = if has_free_number(value) || has_digit_for_letter(value) { 5 } else { 3 };
        if !words(value).any(|word| word.len() >= least && is_one_of(word, CODE_WORDS)) {
            return false;
        }
    }
    let path = value.split(['(', '[', '{', '<', '|']).next().unwrap_or_default();
    if !path.split("->").all(|part| is_identifier(part.trim_end_matches('!'))) {
        return false;
    }
    if path.len() < value.len() {
        return true;
    }
    if path.contains('.') || path.contains("::") || path.contains("->") {
        return words(path).any(|word| is_one_of(word, CODE_WORDS)) || !has_free_number(path);
    }
    is_type_or_variable(path)
}

/// Tells `Uint8Array` and `hashedPassword` from `CorrectHorse`, `Secret123` and `Sup3rSecret`.
fn is_type_or_variable(identifier: &str) -> bool {
    let (Some(first), Some(last)) = (words(identifier).next(), words(identifier).last()) else {
        return false;
    };
    if identifier.contains('_') && !has_both_cases(identifier) && identifier.starts_with(char::is_uppercase) {
        return true;
    }
    if (is_one_of(first, BOASTS) && !identifier.contains('_')) || has_digit_for_letter(identifier) {
        return false;
    }
    let is_compound =
        first.len() < identifier.len() && (identifier.contains('_') || last.starts_with(char::is_uppercase));
    let ends_in_word = is_compound && identifier.ends_with(last);
    if has_free_number(identifier) {
        return ends_in_word && is_one_of(last, CODE_WORDS);
    }
    words(identifier).any(|word| is_one_of(word, CODE_WORDS))
        || (ends_in_word && has_letters_and_digits(identifier))
}

/// The runs of digits, each with the text before and after it.
fn numbers(text: &str) -> impl Iterator<Item = (&str, &str, &str)> {
    let runs = text.split(|it: char| !it.is_ascii_digit()).filter(|run| !run.is_empty());
    runs.map(move |run| {
        let range = range_in(text, run);
        (&text[..range.start], run, &text[range.end..])
    })
}

/// Whether it has a number that is no size, no version and no part of a name such as `OAuth2Token`.
fn has_free_number(text: &str) -> bool {
    numbers(text).any(|(before, number, after)| {
        let is_generation = number.len() == 1 && (!after.is_empty() || before.ends_with('V'));
        !is_generation && !TECHNICAL_NUMBERS.contains(&number)
    })
}

fn has_digit_for_letter(text: &str) -> bool {
    numbers(text).any(|(_, number, after)| {
        after.starts_with(char::is_lowercase) && !TECHNICAL_NUMBERS.contains(&number)
    })
}
