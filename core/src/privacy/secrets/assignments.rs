//! Secrets that are known only by the name that they are given to: in `.env` files, JSON, YAML, XML, code, URLs,
//! flags and prose. This is the syntax; [`values`] judges what it finds.

use std::ops::Range;
use std::sync::LazyLock;

use regex_automata::Input;
use regex_automata::meta::Regex;

use super::lines::{self, head, range_in, skip_blanks, tail, without_margin};
use super::names::{HINTS, Kind, Name};
use super::values::{self, Surroundings};
use super::words::{is_one_of, words};
use super::{Secret, built_in, stores, tables};

const MAX_NAME_BYTES: usize = 80;

/// A value is judged by so much of it.
const MAX_JUDGED_BYTES: usize = 160;

const QUOTES: [char; 3] = ['"', '\'', '`'];

/// What sets a name without a sign, as in `ENV API_TOKEN value`.
const SETTERS: &[&str] = &["ENV", "#define", "setenv", "setx", "set", "-x", "-gx", "-Ux"];

/// What joins a name to its value.
#[derive(Clone, Copy, PartialEq)]
enum Link {
    /// `=` without spaces.
    Tight,
    /// `:`, ` = ` and the like.
    Sign,
    /// A comma between a call's arguments, or `||` before a default.
    Default,
    /// The end of an opening tag.
    Tag,
    /// Spaces, a comparison or a call.
    Loose,
}

pub(super) fn find(text: &str, secrets: &mut Vec<Secret>) {
    static PATTERN: LazyLock<Regex> = LazyLock::new(|| built_in(&[HINTS]));
    let (mut at, mut table_end) = (0, 0);
    while let Some(hint) = PATTERN.find(Input::new(text).range(at..)) {
        let name_at = name_around(text, hint.start());
        at = name_at.end;
        let Some(name) = Name::of(&text[name_at.clone()]) else { continue };
        if at > table_end {
            table_end = tables::find(text, name, &name_at, secrets);
        }
        let found = assigned(text, name, &name_at).or_else(|| paired(text, name, &name_at));
        let Some(range) = found else { continue };
        let kind = if name.text.starts_with('-') && !text[at..].starts_with('=') {
            "password"
        } else {
            "assignment"
        };
        at = range.end;
        secrets.push(Secret { range, kind });
        while let Some(range) = following(text, name, at) {
            at = range.end;
            secrets.push(Secret { range, kind });
        }
    }
}

fn is_name_part(byte: &u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-')
}

/// The name that the byte `within` is part of. A lone `key` has the word before it, as in `API Key` and `api.key`.
fn name_around(text: &str, within: usize) -> Range<usize> {
    let start_of =
        |end: usize| end - text[..end].bytes().rev().take(MAX_NAME_BYTES).take_while(is_name_part).count();
    let end = within + text[within..].bytes().take_while(is_name_part).count();
    let start = start_of(end);
    if text[start..end].eq_ignore_ascii_case("key") && text[..start].ends_with([' ', '.']) {
        let longer = start_of(start - 1)..end;
        if longer.start < start - 1
            && Name::of(&text[longer.clone()]).is_none_or(|name| name.kind != Kind::Likely)
        {
            return longer;
        }
    }
    start..end
}

/// The secret that follows the name at `name_at`.
fn assigned(text: &str, name: Name<'_>, name_at: &Range<usize>) -> Option<Range<usize>> {
    let before = &text[..name_at.start];
    let (link, rest) = link(before, &text[name_at.end..])?;
    let rest = skip_blanks(rest);
    if let Some(default) = default_of_variable(before, rest, link) {
        return bare(text, name, default, Surroundings::Setting, |it| it == '}');
    }
    // In a shell, that runs a command.
    if link == Link::Tight && name.is_variable() && rest.starts_with('`') {
        return None;
    }
    if let Some((literal, is_wrapped)) = literal(rest) {
        let is_sure = match link {
            Link::Tight | Link::Sign | Link::Tag => !is_wrapped,
            Link::Default => name.is_variable() || name.kind == Kind::Password,
            Link::Loose => name.text.starts_with("--") || follows_setter(before, name),
        };
        let is_setting = link == Link::Tight && name.is_variable();
        let surroundings = match is_sure {
            true if is_setting => Surroundings::Setting,
            true => Surroundings::Literal,
            false => Surroundings::Near,
        };
        return quoted(text, name, literal, surroundings);
    }
    match link {
        Link::Default => None,
        Link::Tag => bare(text, name, rest, Surroundings::Literal, |it| it == '<')
            .filter(|it| text[it.end..].starts_with("</")),
        Link::Tight => after_tight_sign(text, name, before, rest),
        Link::Sign => after_sign(text, name, name_at, rest),
        Link::Loose => after_spaces(text, name, before, rest),
    }
}

/// The link that `after`, which follows a name, begins with, and the rest.
fn link<'a>(before: &str, after: &'a str) -> Option<(Link, &'a str)> {
    let closed = after.trim_start_matches(['"', '\'', '`', ']', '*', ')']);
    let rest = skip_blanks(closed);
    let is_spaced = rest.len() < closed.len();
    for sign in ["===", "!==", "==", "!="] {
        if let Some(rest) = rest.strip_prefix(sign) {
            return literal(skip_blanks(rest)).map(|_| (Link::Loose, rest));
        }
    }
    for sign in ["||", "??", "or "] {
        if let Some(rest) = rest.strip_prefix(sign) {
            return Some((Link::Default, rest));
        }
    }
    if let Some(rest) = after_type(rest) {
        return Some((Link::Sign, rest));
    }
    for sign in [":=", "=>", "?="] {
        if let Some(rest) = rest.strip_prefix(sign) {
            return Some((Link::Sign, rest));
        }
    }
    let mut characters = rest.chars();
    let (first, next) = (characters.next()?, characters.as_str());
    match first {
        '=' if !is_spaced && !next.starts_with([' ', '\t']) => Some((Link::Tight, next)),
        '=' | '：' => Some((Link::Sign, next)),
        ':' if !next.starts_with(':') => Some((Link::Sign, next.strip_prefix("**").unwrap_or(next))),
        '>' if after.starts_with('>') && opens_tag(before) => Some((Link::Tag, next)),
        ',' if after.starts_with(QUOTES) && opens_call(before) => Some((Link::Default, next)),
        '(' if after.starts_with('(') && next.starts_with(QUOTES) => Some((Link::Loose, next)),
        '|' | '│' => Some((Link::Loose, next)),
        _ if is_spaced => Some((Link::Loose, after_filler(rest))),
        _ => None,
    }
}

/// What follows the words between a name and its value in a sentence: `is `, `to ` or `for user app: `.
fn after_filler(rest: &str) -> &str {
    let line = head(rest, 48).split('\n').next().unwrap_or_default();
    let is_remark = ["for ", "FOR ", "is:", "is gen"].iter().any(|it| line.starts_with(it))
        || line.get(1..2) == Some(":");
    if is_remark && let Some((remark, _)) = line.split_once(": ").or_else(|| line.split_once("= ")) {
        return &rest[remark.len() + 1..];
    }
    rest.strip_prefix("is ").or(rest.strip_prefix("to ")).unwrap_or(rest)
}

/// What follows the sign of a declaration such as `: &'static str =`, `string =` or `[] =`.
fn after_type(rest: &str) -> Option<&str> {
    let (declared, _) = head(rest, 32).split_once('=')?;
    let is_plain = declared.bytes().all(|byte| byte.is_ascii_alphabetic() || b" :&'[]<>|?".contains(&byte));
    let is_string = words(declared).any(|word| is_one_of(word, &["str", "string", "bytes", "final"]));
    let is_type =
        is_plain && (declared.starts_with('[') || (is_string && declared.ends_with([' ', 'r', 'g'])));
    is_type.then(|| &rest[declared.len() + 1..])
}

/// Whether the quoted name that follows `before` is a call's first argument, and not one of a list of names.
fn opens_call(before: &str) -> bool {
    let unquoted =
        tail(before, MAX_NAME_BYTES).trim_end_matches(|it: char| it.is_ascii_alphanumeric() || it == '.');
    unquoted.strip_suffix(QUOTES).is_some_and(|call| call.trim_end().ends_with('('))
}

/// Whether the name that follows `before` is that of an opening tag, as in `<password>` or `<db.password>`.
fn opens_tag(before: &str) -> bool {
    let is_prefix = |it: char| it.is_ascii_alphanumeric() || matches!(it, '.' | ':');
    tail(before, MAX_NAME_BYTES).trim_end_matches(is_prefix).ends_with('<')
}

fn follows_setter(before: &str, name: Name<'_>) -> bool {
    let previous = tail(before, 16).trim_end_matches(' ').rsplit([' ', '\n', '\t', '"', '→']).next();
    (name.is_variable() && previous.is_some_and(|word| SETTERS.contains(&word)))
        || is_one_of(name.text, &["requirepass", "masterauth", "rootpw"])
}

/// The default in `${NAME:-default}`, whether the name is that one or the one that it is assigned to.
fn default_of_variable<'a>(before: &str, rest: &'a str, link: Link) -> Option<&'a str> {
    if before.ends_with("${") && link == Link::Sign && !rest.starts_with(['?', '+']) {
        return Some(rest.strip_prefix('-').unwrap_or(rest));
    }
    let inner = rest.strip_prefix('"').unwrap_or(rest).strip_prefix("${")?;
    let name_bytes = inner.bytes().take(MAX_NAME_BYTES).take_while(is_name_part).count();
    let default = inner[name_bytes..].strip_prefix(':')?;
    if link == Link::Loose || default.starts_with(['?', '+']) {
        return None;
    }
    Some(default.strip_prefix(['-', '=']).unwrap_or(default))
}

/// The text from the opening quote, if `rest` begins with a string, and whether that is in a call such as
/// `Secret("…")`.
fn literal(rest: &str) -> Option<(&str, bool)> {
    let unprefixed = rest.strip_prefix(['b', 'r', 'u', 'L', '@', '[']).unwrap_or(rest);
    if unprefixed.starts_with(QUOTES) {
        return Some((unprefixed, false));
    }
    let call = rest.strip_prefix("new ").unwrap_or(rest);
    let is_part = |byte: &u8| byte.is_ascii_alphanumeric() || b"_.:[]".contains(byte);
    let arguments =
        call[call.bytes().take(MAX_NAME_BYTES).take_while(is_part).count()..].strip_prefix('(')?;
    arguments.starts_with(QUOTES).then_some((arguments, true))
}

/// A double quote ends every value, since it may be the end of a JSON string that the whole line stands in.
fn quoted(text: &str, name: Name<'_>, literal: &str, surroundings: Surroundings) -> Option<Range<usize>> {
    let quote = literal.chars().next()?;
    judge(text, name, &literal[1..], surroundings, |it| it == quote || matches!(it, '"' | '\n' | '\r'))
}

/// A value without quotes, which white space, a quote or `is_end` ends.
fn bare(
    text: &str,
    name: Name<'_>,
    rest: &str,
    surroundings: Surroundings,
    is_end: fn(char) -> bool,
) -> Option<Range<usize>> {
    judge(text, name, rest, surroundings, |it| ends_word(it) || is_end(it))
}

fn ends_word(character: char) -> bool {
    character.is_whitespace() || QUOTES.contains(&character)
}

fn ends_expression(character: char) -> bool {
    matches!(character, ',' | ';' | ')' | '}' | '<' | '，' | '。')
}

fn judge(
    text: &str,
    name: Name<'_>,
    rest: &str,
    surroundings: Surroundings,
    is_end: impl Fn(char) -> bool,
) -> Option<Range<usize>> {
    let beginning = head(rest, MAX_JUDGED_BYTES).split(&is_end).next()?;
    if !values::is_secret(name, beginning, surroundings) {
        return None;
    }
    Some(range_in(text, rest.split(is_end).next()?))
}

/// `NAME=value` is a setting, unless it is an argument in code.
fn after_tight_sign(text: &str, name: Name<'_>, before: &str, rest: &str) -> Option<Range<usize>> {
    let word = head(rest, MAX_JUDGED_BYTES).split(ends_word).next()?;
    if before.ends_with(['?', '&']) {
        // In a URL, a key is one that opens something.
        let name = if name.text == "key" { Name { kind: Kind::Possible, ..name } } else { name };
        return bare(text, name, rest, Surroundings::Setting, |it| {
            matches!(it, '&' | '#') || ends_expression(it)
        });
    }
    if before.ends_with(';') {
        return bare(text, name, rest, Surroundings::Setting, |it| it == ';');
    }
    let is_argument = word.ends_with([',', ')']) || before.ends_with('(') || before.ends_with(", ");
    if name.is_variable() && !(is_argument && values::is_code(word.trim_end_matches([',', ')']))) {
        return bare(text, name, rest, Surroundings::Setting, |_| false);
    }
    let is_code = is_argument || values::is_code(word.split([';', '&', ',']).next()?);
    let surroundings =
        if is_code && !name.text.starts_with('-') { Surroundings::Code } else { Surroundings::Setting };
    if !is_code && !word.trim_end_matches('=').contains('=') && !word.ends_with(';') {
        return bare(text, name, rest, surroundings, |it| it == '<');
    }
    bare(text, name, rest, surroundings, |it| it == '&' || ends_expression(it))
}

/// `name: value` is configuration if it has a line to itself that is not part of an expression.
fn after_sign(text: &str, name: Name<'_>, name_at: &Range<usize>, rest: &str) -> Option<Range<usize>> {
    let sign = &text[name_at.end..range_in(text, rest).start];
    let word = head(rest, MAX_JUDGED_BYTES).split(ends_word).next()?;
    // In an ARN, a secret's name follows.
    if sign == ":" && text[..name_at.start].ends_with(':') && name.text == "secret" {
        return None;
    }
    // As after the name of a file that `grep` has searched.
    if sign == ":" && (name.kind != Kind::Password || text[..name_at.start].ends_with('/')) {
        return bare(text, name, rest, Surroundings::Near, |it| it == ':' || ends_expression(it));
    }
    if ["|", "|-", ">", ">-"].contains(&word) {
        let (_, below) = head(rest, MAX_JUDGED_BYTES).split_once('\n')?;
        let line = &text[range_in(text, below).start..];
        let value = skip_blanks(without_margin(head(line, lines::MAX_MARGIN_BYTES)));
        return bare(text, name, &text[range_in(text, value).start..], Surroundings::Code, |_| false);
    }
    // Go prints that before the name of a test.
    if word.len() < 4 || text[..name_at.end].ends_with("--- PASS") {
        return None;
    }
    let after = skip_blanks(&rest[word.len()..]);
    let ends_line =
        after.is_empty() || after.starts_with(['\n', '\r', '#', '"']) || word.len() == MAX_JUDGED_BYTES;
    if !ends_line || word.ends_with([',', ';', ')', '}', '{', ':']) {
        return bare(text, name, rest, Surroundings::Code, ends_expression);
    }
    let surroundings = if begins_line(text, name_at.start, sign.contains('=')) {
        Surroundings::Line
    } else {
        Surroundings::Code
    };
    bare(text, name, rest, surroundings, |_| false)
}

/// Whether the name at `start` is the first thing on its line, and the line above does not go on in this one. An
/// INI file is not indented, as most code is.
fn begins_line(text: &str, start: usize, is_ini: bool) -> bool {
    let line = lines::before(text, start);
    let own = without_margin(line.rsplit_once(":\"").map_or(line, |(_, in_string)| in_string));
    let lead = own.trim_end_matches(|it: char| it.is_ascii_alphanumeric() || matches!(it, '.' | '_' | '*'));
    if !lead.chars().all(|it| matches!(it, ' ' | '\t' | '-' | '#' | '*')) || (is_ini && lead.len() > 1) {
        return false;
    }
    let above = text[..start - line.len()].trim_end_matches(['\n', '\r']);
    !above.ends_with([',', '{', '(', ';'])
}

/// `--password value`, `ENV NAME value`, or just a word after a name.
fn after_spaces(text: &str, name: Name<'_>, before: &str, rest: &str) -> Option<Range<usize>> {
    let word = head(rest, MAX_JUDGED_BYTES).split(ends_word).next()?;
    if word.len() < 6 || word.starts_with('-') {
        return None;
    }
    let after = skip_blanks(&rest[word.len()..]);
    let is_last = after.is_empty() || after.starts_with(['\n', '\r', '"', '-', '\\']);
    let surroundings = if name.text.starts_with('-') {
        if is_last { Surroundings::Line } else { Surroundings::Code }
    } else if is_last && follows_setter(before, name) {
        Surroundings::Line
    } else {
        let mut range = bare(text, name, rest, Surroundings::Near, |it| it == '|' || ends_expression(it))?;
        range.end -= usize::from(text[range.clone()].ends_with('.'));
        return Some(range);
    };
    bare(text, name, rest, surroundings, |_| false)
}

/// The secret in the `value` that goes with a name which is itself a value or a heading: `name: DB_PASSWORD`,
/// `<add key="ApiKey"`, `"db_password": {` or `variable "db_password" {`.
fn paired(text: &str, name: Name<'_>, name_at: &Range<usize>) -> Option<Range<usize>> {
    let after = &text[name_at.end..];
    let opens_object = skip_blanks(after.trim_start_matches(['"', ':'])).starts_with('{');
    if !after.starts_with(['"', '\'', ',', '<', '\n', '\r'])
        || !(opens_object || follows_label(&text[..name_at.start]))
    {
        return None;
    }
    let rest = &text[stores::value_member(text, name_at.end)?..];
    match literal(rest) {
        Some((literal, false)) => quoted(text, name, literal, Surroundings::Literal),
        _ if opens_object => None,
        _ => bare(text, name, rest, Surroundings::Line, |it| matches!(it, '<' | ',')),
    }
}

/// Whether `before` ends in `name: `, `"Key": "/some/path/` or the like.
fn follows_label(before: &str) -> bool {
    let is_path_part = |it: char| it.is_ascii_alphanumeric() || matches!(it, '/' | '.' | '_' | '-');
    let signed = tail(before, 2 * MAX_NAME_BYTES).trim_end_matches(is_path_part);
    let label = signed.trim_end_matches(['"', '\'', ' ', ':', '=', '>']);
    signed[label.len()..].contains([':', '=', '>'])
        && ["name", "key"].iter().any(|it| tail(label, it.len()).eq_ignore_ascii_case(it))
}

/// A further secret after the one that ends at `end`: the next of a list, or the new value in `"old" -> "new"`.
fn following(text: &str, name: Name<'_>, end: usize) -> Option<Range<usize>> {
    let after = text[end..].strip_prefix(QUOTES)?;
    if let Some(changed) = after.strip_prefix(" -> ") {
        return quoted(text, name, literal(changed)?.0, Surroundings::Literal);
    }
    let (next, _) = literal(after.strip_prefix(',')?.trim_start())?;
    quoted(text, name, next, Surroundings::Near).filter(|range| !text[range.end..].starts_with("\":"))
}
