//! Passwords on command lines, where only the program says what a flag such as `-p` is. A flag that says so itself,
//! such as `--password`, is a name like any other.

use std::ops::Range;
use std::sync::LazyLock;

use regex_automata::meta::Regex;

use super::lines::{self, MAX_MARGIN_BYTES, head, range_in, without_margin};
use super::values::stands_in;
use super::{Secret, built_in};

/// How a flag takes its secret.
#[derive(Clone, Copy, PartialEq)]
enum Takes {
    /// `-p SECRET` or `-pSECRET`.
    Either,
    /// Only `-pSECRET`.
    Attached,
    /// `-u USER:SECRET`, with this between them.
    AfterUser(char),
}

/// Words that name a program or its subcommand, with its flags.
#[rustfmt::skip]
const COMMANDS: &[(&[&str], &[&str], Takes)] = &[
    (&["mysql", "mysqldump", "mysqladmin", "mysqlsh", "mariadb", "mariadb-dump"], &["-p"], Takes::Attached),
    // `login` is that of docker, podman, helm, az, oc and others.
    (&["login", "sshpass", "mongo", "mongosh", "mongodump", "mongorestore", "cqlsh", "cypher-shell"], &["-p"], Takes::Either),
    (&["redis-cli", "valkey-cli"], &["-a", "--pass", "AUTH"], Takes::Either),
    (&["sqlcmd", "bcp", "mosquitto_pub", "mosquitto_sub", "unzip"], &["-P"], Takes::Either),
    (&["ldapsearch", "ldapadd", "ldapmodify", "ldapwhoami"], &["-w"], Takes::Either),
    (&["ssh-keygen"], &["-N"], Takes::Either),
    (&["openssl"], &["pass:"], Takes::Attached),
    (&["put-parameter", "secret set"], &["--value", "--body", "-b"], Takes::Either),
    (&["curl"], &["-u", "-su", "--user", "--proxy-user"], Takes::AfterUser(':')),
    (&["smbclient"], &["-U"], Takes::AfterUser('%')),
];

/// What reads a secret from a pipe.
const READERS: &[&str] =
    &["--password-stdin", "chpasswd", "sudo -S", "--with-token", "secret put", "--data-file=-"];

const BLANKS: [char; 2] = [' ', '\t'];

pub(super) fn find(text: &str, secrets: &mut Vec<Secret>) {
    static PATTERNS: LazyLock<Regex> = LazyLock::new(|| {
        let programs = COMMANDS.iter().map(|(names, ..)| format!("(?:{})[ \t\"]", names.join("|")));
        built_in(&programs.chain([READERS.join("|")]).collect::<Vec<_>>())
    });
    let mut values = Vec::new();
    let mut programs = PATTERNS.find_iter(text).peekable();
    while let Some(program) = programs.next() {
        if text[..program.start()].ends_with(|it: char| it.is_ascii_alphanumeric() || it == '_') {
            continue;
        }
        match COMMANDS.get(program.pattern().as_usize()) {
            Some(&(_, flags, takes)) => {
                let end = programs.peek().map_or(text.len(), |next| next.end());
                arguments(text, program.end()..end, flags, takes, &mut values);
            }
            None => values.extend(echoed(text, program.start())),
        }
    }
    for value in values {
        if !stands_in(value) {
            secrets.push(Secret { range: range_in(text, value), kind: "password" });
        }
    }
}

/// Adds the values of those `flags` that begin `within` this range, and before the command ends.
fn arguments<'a>(
    text: &'a str,
    within: Range<usize>,
    flags: &[&str],
    takes: Takes,
    values: &mut Vec<&'a str>,
) {
    let bytes = text.as_bytes();
    let (mut at, mut open_quote) = (within.start, None);
    while at < within.end {
        let (previous, byte) = (bytes[at - 1], bytes[at]);
        match byte {
            b'"' | b'\'' if open_quote.is_none() => open_quote = Some(byte),
            b'"' | b'\'' if open_quote == Some(byte) => open_quote = None,
            b'\n' if !is_continued(text, at) => return,
            b'\n' => {
                at = range_in(text, without_margin(head(&text[at + 1..], MAX_MARGIN_BYTES))).start;
                continue;
            }
            b';' | b'|' | b'&' if open_quote.is_none() && bytes.get(at + 1) == Some(&b' ') => return,
            _ if matches!(previous, b' ' | b'\t' | b'\n' | b'"') && byte.is_ascii() => {
                if let Some(value) =
                    flags.iter().find_map(|flag| value_of(text[at..].strip_prefix(flag)?, flag, takes))
                {
                    values.push(value);
                    // A later `-p` may belong to a command that this one runs.
                    if takes == Takes::Either {
                        return;
                    }
                }
            }
            _ => {}
        }
        at += 1;
    }
}

/// Whether a command goes on after the line break at `at`. In JSON, the backslash that says so is lost among those
/// of the escape, so an indented flag counts too.
fn is_continued(text: &str, at: usize) -> bool {
    let below = without_margin(head(&text[at + 1..], MAX_MARGIN_BYTES));
    let flag = below.trim_start_matches(BLANKS);
    text[..at].trim_end_matches('\r').ends_with(['\\', '`', '^'])
        || (flag.len() < below.len() && flag.starts_with('-') && !flag.starts_with("- "))
}

/// The secret in `rest`, which follows `flag`. In a list of arguments, `","` stands for the space.
fn value_of<'a>(rest: &'a str, flag: &str, takes: Takes) -> Option<&'a str> {
    let listed = rest.strip_prefix("\",").map(|next| next.trim_start_matches(BLANKS));
    let apart = listed.or(rest.strip_prefix([' ', '\t', '=']));
    let value = match apart {
        Some(_) if takes == Takes::Attached => return None,
        Some(next) => word(next.trim_start_matches(BLANKS)),
        None if flag.len() > 2 && takes != Takes::Attached => return None,
        None => word(rest),
    };
    match takes {
        Takes::AfterUser(separator) => {
            // Many APIs take their key as the user, with no password.
            let (user, password) = value.split_once(separator).unwrap_or((value, &value[value.len()..]));
            Some(if password.is_empty() && user.len() >= 20 { user } else { password })
        }
        _ if value.starts_with('-') || is_ports(value) => None,
        _ => Some(value),
    }
}

/// What `ssh` and `docker run` take after `-p`.
fn is_ports(value: &str) -> bool {
    (value.len() <= 5 || value.contains(':'))
        && value.bytes().all(|byte| byte.is_ascii_digit() || b":.".contains(&byte))
}

/// The first word of `rest`, without its quotes.
fn word(rest: &str) -> &str {
    let value = match rest.strip_prefix(['"', '\'']) {
        Some(quoted) => quoted.split(['"', '\n', char::from(rest.as_bytes()[0])]).next(),
        None => rest.split(|it: char| it.is_whitespace() || matches!(it, '"' | '\'' | '`')).next(),
    };
    value.unwrap_or(rest)
}

/// What `echo` pipes into the command that `reader` is a part of.
fn echoed(text: &str, reader: usize) -> Option<&str> {
    let (source, _) = lines::before(text, reader).rsplit_once('|')?;
    let (_, arguments) = source.rsplit_once("echo ").or_else(|| source.rsplit_once("printf "))?;
    let arguments =
        ["-n ", "'%s' ", "\"%s\" "].iter().find_map(|it| arguments.strip_prefix(it)).unwrap_or(arguments);
    Some(word(arguments))
}
