//! Secrets that are known by the syntax around them: in headers, URLs, SQL and the files of clients.

use std::sync::LazyLock;

use regex_automata::Input;
use regex_automata::meta::Regex;

use super::lines::{self, range_in};
use super::values::{is_code, is_generated, stands_in};
use super::{Secret, built_in, for_each_match};

/// A kind, a pattern whose first group may be a secret, and what tells whether it is. `\C` stands for a visible
/// character that is no quote or backslash. Each begins with one of a few literals, which are found fast.
type Context = (&'static str, &'static str, fn(&str) -> bool);

const CONTEXTS: &[Context] = &[
    (
        "authorization",
        r#"(?:[Aa]uthorization|AUTHORIZATION)["'\]]*[ \t]*(?:=>|[:=,])[ \t]*\[?["'`]?(?i-u:bearer|basic|token|bot|apikey|api-key|key|negotiate|ntlm|ssws|splunk)[ \t]+([A-Za-z0-9_.~+/=:|%!-]{6,})"#,
        is_credential,
    ),
    ("authorization", r"Bearer[ \t]+([A-Za-z0-9_.~+/=|%-]{20,})", is_credential),
    (
        "cookie",
        r#"(?:(?:[Cc]ookie|COOKIE)["']?:|--cookie | -b )[ \t]*\[?["']?([A-Za-z0-9_.-]+=\C*(?: [A-Za-z0-9_.-]+=\C*)*)"#,
        has_long_cookie,
    ),
    (
        "url-password",
        r#"://[A-Za-z0-9_.%+@~$-]*:([!#-&(-.0-;=?-\[\]-_a-z|~]+|[0-9]*[A-Za-z][A-Za-z0-9+=]*/[A-Za-z0-9+=/]*[A-Za-z0-9+=])@[A-Za-z0-9\[$/]"#,
        is_password,
    ),
    ("url-password", r"://([A-Za-z0-9]{32,})@[A-Za-z0-9]", is_password),
    ("url-password", r"(?:[?&;]sig|[?&;-]Signature)=([A-Za-z0-9%+/=_~-]{20,})", is_password),
    ("slack-token", r"hooks\.slack\.com/(?:services|workflows|triggers)/([A-Za-z0-9/]{20,})", is_password),
    ("api-key", r"discord(?:app)?\.com/api/webhooks/[0-9]+/([A-Za-z0-9_-]{30,})", is_password),
    ("api-key", r"api\.telegram\.org/bot([0-9]+:[A-Za-z0-9_-]{30,})", is_password),
    ("api-key", r"webhook\.office\.com/webhookb2/([A-Za-z0-9@/_-]{40,})", is_password),
    (
        "url-password",
        r#"(?:oracle:thin:|sqlplus (?:-[A-Za-z] )?)[A-Za-z0-9_]+/([!#-&(-?A-\[\]-~]+)"#,
        is_password,
    ),
    (
        "password",
        r"(?:(?:identified|IDENTIFIED)(?i-u: with [a-z0-9_]+)? (?:by|BY)|PASSWORD|password) '([!#-&(*\-/-\[\]-~][!#-&(-~]*)'",
        is_password,
    ),
    ("password", r#"(?:identified by|IDENTIFIED BY) "?([A-Za-z0-9_$#!@]+)"#, is_generated),
    // The second of a user and a password in a call.
    (
        "password",
        r#"(?:auth=|Auth|\.login|Credentials?)\(["'][A-Za-z0-9_.@+-]+["'], ?["'](\C+)["']\)"#,
        is_password,
    ),
    ("password", r"(?:密码|パスワード)(?::|：) ?(\C+)", is_generated),
    // `.netrc` and `.pgpass`.
    (
        "password",
        r"(?-u:\b)login[ \t]+[!-~]+(?:[ \t]+|\r?\n[^a-z\n]*)password[ \t]+(\C+)(?:[\r\n\x22']|$| machine )",
        is_password,
    ),
    (
        "password",
        r"(?:[56]432|:543[3-9]|:6543|:25060|:26257|:\*):[A-Za-z_*][A-Za-z0-9_-]*:[A-Za-z_*][A-Za-z0-9_.@-]*:(\C+)",
        is_password,
    ),
];

pub(super) fn find(text: &str, secrets: &mut Vec<Secret>) {
    static PATTERNS: LazyLock<Regex> = LazyLock::new(|| {
        let spell = |(_, pattern, _): &Context| pattern.replace(r"\C", r"[!#-&(-\[\]-_a-~]");
        built_in(&CONTEXTS.iter().map(spell).collect::<Vec<_>>())
    });
    for_each_match(&PATTERNS, Input::new(text), |pattern, range| {
        let (kind, _, is_secret) = CONTEXTS[pattern.as_usize()];
        if is_secret(&text[range.clone()]) {
            secrets.push(Secret { range, kind });
        }
    });
    find_in_driver_addresses(text, secrets);
}

/// `user:password@tcp(host)/database`, as Go's MySQL driver takes it.
fn find_in_driver_addresses(text: &str, secrets: &mut Vec<Secret>) {
    static PATTERN: LazyLock<Regex> = LazyLock::new(|| built_in(&[r"@(?:tcp|unix)\("]));
    for protocol in PATTERN.find_iter(text) {
        let account =
            lines::before(text, protocol.start()).rsplit([' ', '"', '\'', '`']).next().unwrap_or_default();
        if let Some((_, password)) = account.rsplit_once(':')
            && is_password(password)
        {
            secrets.push(Secret { range: range_in(text, password), kind: "url-password" });
        }
    }
}

/// Where nothing else can stand, even a short one is.
fn is_password(value: &str) -> bool {
    if value.len() < 4 { !value.starts_with(['$', '%', '*', '.']) } else { !stands_in(value) }
}

fn is_credential(value: &str) -> bool {
    let is_name = is_code(value) && !value.contains(|it: char| it.is_ascii_digit());
    !is_name && !stands_in(value)
}

fn has_long_cookie(cookies: &str) -> bool {
    let mut values = cookies.split(' ').filter_map(|cookie| cookie.trim_end_matches(';').split_once('='));
    values.any(|(_, value)| value.len() >= 6 && !stands_in(value))
}
