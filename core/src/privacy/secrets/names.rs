//! What a name such as `DB_PASSWORD`, `apiKey` or `SORT_KEY` says about its value.

use super::words::{is_one_of, words};

/// Every name of a secret has one of these. The cases are spelled out, since a few literals are searched for
/// several times faster than all that `(?i)` stands for.
pub(super) const HINTS: &str = concat!(
    r#"[Ss]ecret|[Tt]oken|[Pp]ass|[Pp]w[d=: "]|[Kk]ey|[Cc]red|[Aa]uth|dsn|psk|[Ss]alt|[Mm]nemonic|"#,
    r#"SECRET|TOKEN|PASS|PW[D=: "]|KEY|CRED|AUTH|DSN|PSK|COOKIE|SALT|MNEMONIC|_PAT[=:]"#,
);

/// A word that ends in one of these is one too, as `DBPASSWORD` is.
const PASSWORD_ENDINGS: &[&str] = &["password", "passwd", "passphrase", "passcode"];
const SECRET_ENDINGS: &[&str] =
    &["secret", "apikey", "secretkey", "accesskey", "privatekey", "privkey", "authkey", "mnemonic"];
const TOKEN_ENDINGS: &[&str] = &["token", "credential", "credentials", "authorization"];

const SHORT_FOR_PASSWORD: &[&str] = &["pass", "pwd", "pw"];
#[rustfmt::skip]
const GLUED_PASSWORDS: &[&str] = &[
    "dbpass", "dbpwd", "dbpw", "adminpass", "rootpass", "rootpw", "bindpw", "userpass", "smtppass", "ftppass", "sshpass",
    "storepass", "keypass", "requirepass", "masterauth", "psk",
];
/// Before `pass`, these make it a verb or a run over something.
#[rustfmt::skip]
const OTHER_PASSES: &[&str] = &[
    "first", "second", "last", "next", "current", "one", "two", "single", "multi", "render", "compute", "high", "low",
    "all", "must", "should", "did", "is", "on", "to", "by", "test", "tests", "fastcgi", "uwsgi", "grpc",
];

/// Before `key`, these make it a secret.
#[rustfmt::skip]
const SECRET_KEYS: &[&str] = &[
    "api", "secret", "private", "priv", "access", "auth", "signing", "encryption", "master", "account", "subscription",
    "admin", "license", "client", "shared", "preshared", "hmac", "jwt", "role", "deploy",
];
/// Before `key`, these make it a way to find something, or public.
#[rustfmt::skip]
const OTHER_KEYS: &[&str] = &[
    "public", "pub", "publishable", "site", "host", "sort", "partition", "foreign", "cache", "query", "object", "row",
    "range", "hash", "routing", "idempotency", "lookup", "index", "map", "group", "item", "project", "issue", "gpg",
];
/// Before `token`, these make it a place in a list, or a piece of text.
#[rustfmt::skip]
const OTHER_TOKENS: &[&str] = &[
    "page", "next", "continuation", "pagination", "sync", "cancellation", "cancel", "idempotency", "max", "min", "per",
    "bos", "eos", "pad", "unk", "sep", "cls", "mask", "start", "end", "stop", "first", "last", "prev", "unexpected",
];

/// What may follow the deciding word and change nothing.
#[rustfmt::skip]
const QUALIFIERS: &[&str] = &[
    "prod", "production", "dev", "test", "staging", "live", "local", "old", "new", "base", "b", "v", "value", "string",
    "str", "text", "data", "binary", "hex", "plain", "raw",
];
/// What makes a name one about a secret, wherever it follows the deciding word.
#[rustfmt::skip]
const ABOUT_SECRETS: &[&str] = &[
    "file", "filename", "path", "dir", "name", "names", "header", "env", "var", "id", "ids", "arn", "ref", "prefix",
    "url", "uri", "endpoint", "host", "domain", "address", "helper", "type", "kind", "format", "version", "length", "len",
    "size", "count", "limit", "min", "max", "ttl", "expiry", "expires", "expiration", "timeout", "at", "time", "date",
    "policy", "regex", "pattern", "algorithm", "alg", "encryption", "method", "mode", "provider", "field", "label",
    "error", "message", "prompt", "placeholder", "hint", "user", "username", "fingerprint", "usage", "program", "mint",
    "backend", "manager", "store", "storage", "hasher", "rotation", "strength", "required", "source",
];

/// From the surest to the least sure.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(super) enum Kind {
    /// Its value may be any word that a person chose.
    Password,
    /// `client_secret` or `apiKey`.
    Secret,
    /// As a secret, but parsers and language models have tokens too.
    Token,
    /// `STRIPE_KEY` or `REDIS_AUTH`, but also `STORAGE_KEY`.
    Likely,
    /// A secret's name with something after it: `GITHUB_TOKEN_CI`, but also `TOKEN_BUCKET`.
    Possible,
    /// Any other key.
    Key,
}

#[derive(Clone, Copy)]
pub(super) struct Name<'a> {
    pub(super) text: &'a str,
    pub(super) kind: Kind,
}

impl<'a> Name<'a> {
    /// `None` if its value is no secret. The last word that names one decides.
    pub(super) fn of(text: &'a str) -> Option<Self> {
        let is_variable = is_upper_case(text);
        let (mut kind, mut previous) = (None, "");
        for word in words(text) {
            if let Some(named) = kind_of(word, previous, is_variable) {
                kind = Some(named);
            } else if is_one_of(word, ABOUT_SECRETS) || is_one_of(word, &["key", "token"]) {
                kind = None;
            } else if !is_one_of(word, QUALIFIERS) {
                kind = match kind {
                    Some(Kind::Password | Kind::Secret) if is_variable => Some(Kind::Likely),
                    Some(Kind::Password | Kind::Secret | Kind::Token | Kind::Possible) => {
                        Some(Kind::Possible)
                    }
                    Some(Kind::Likely | Kind::Key) if is_variable => Some(Kind::Possible),
                    _ => None,
                };
            }
            previous = word;
        }
        Some(Self { text, kind: kind? })
    }

    /// Whether it is in `UPPER_CASE`, as in an environment.
    pub(super) fn is_variable(self) -> bool {
        is_upper_case(self.text)
    }
}

fn is_upper_case(text: &str) -> bool {
    !text.bytes().any(|byte| byte.is_ascii_lowercase())
}

fn kind_of(word: &str, previous: &str, is_variable: bool) -> Option<Kind> {
    let ends_in = |endings: &[&str]| {
        endings
            .iter()
            .any(|ending| word[word.len().saturating_sub(ending.len())..].eq_ignore_ascii_case(ending))
    };
    let likely = if is_variable { Kind::Likely } else { Kind::Possible };
    if ends_in(PASSWORD_ENDINGS) || is_one_of(word, GLUED_PASSWORDS) {
        Some(Kind::Password)
    } else if ends_in(SECRET_ENDINGS) {
        Some(Kind::Secret)
    } else if ends_in(TOKEN_ENDINGS) && !is_one_of(previous, OTHER_TOKENS) {
        Some(Kind::Token)
    } else if is_one_of(word, SHORT_FOR_PASSWORD) && !is_one_of(previous, OTHER_PASSES) {
        Some(if previous.is_empty() { Kind::Likely } else { Kind::Password })
    } else if is_one_of(word, &["key", "keys"]) && !is_one_of(previous, OTHER_KEYS) {
        if is_one_of(previous, SECRET_KEYS) {
            Some(if word.len() == "key".len() { Kind::Secret } else { likely })
        } else {
            Some(if is_variable && !previous.is_empty() { Kind::Likely } else { Kind::Key })
        }
    } else if matches!(word, "PAT" | "COOKIE")
        || is_one_of(word, &["auth", "secrets", "passwords", "creds", "dsn", "salt"])
    {
        Some(likely)
    } else {
        None
    }
}
