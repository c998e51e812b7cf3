//! What secret stores print. There every value is a secret, whatever its name.

use std::ops::Range;
use std::sync::LazyLock;

use regex_automata::meta::Regex;
use regex_automata::{Anchored, Input};

use super::lines::{self, head, range_in, skip_blanks, tail, without_margin};
use super::values::stands_in;
use super::{Secret, built_in};

/// How far a `value` may be from the member that says what it is.
const MAX_OBJECT_BYTES: usize = 400;

const KUBERNETES: usize = 0;
const SECRETS_MANAGER: usize = 1;
const KEY_VAULT: usize = 2;
/// In the order of the constants above. The others are members that go with a `value`: Parameter Store's, and
/// Terraform's outputs.
const MARKERS: &[&str] = &[
    r#"kind"?: ?"?Secret(?-u:\b)"#,
    r#"SecretString": ?"\{"#,
    r"vault\.azure\.net/secrets/",
    r#"SecureString"?,?"#,
    r#""sensitive": ?true"#,
];

pub(super) fn find(text: &str, secrets: &mut Vec<Secret>) {
    static PATTERN: LazyLock<Regex> = LazyLock::new(|| built_in(MARKERS));
    let mut values = Vec::new();
    let mut has_manifest = false;
    let mut at = 0;
    while let Some(marker) = PATTERN.find(Input::new(text).range(at..)) {
        match marker.pattern().as_usize() {
            KUBERNETES => has_manifest = true,
            SECRETS_MANAGER => {
                string_members(text, marker.end(), &mut values);
            }
            KEY_VAULT => values.extend(key_vault_value(text, marker.end())),
            _ => values.extend(value_member(text, marker.end()).map(|start| scalar(text, start))),
        }
        at = values.last().map_or(0, |value| value.end).max(marker.end());
    }
    if has_manifest {
        in_indented_manifests(text, &mut values);
        in_compact_manifests(text, &mut values);
    }
    values.retain(|range| !stands_in(&text[range.clone()]));
    secrets.extend(values.into_iter().map(|range| Secret { range, kind: "stored-secret" }));
}

/// Where the member `value` or `default` begins, if the object that `from` is in has one before it ends.
pub(super) fn value_member(text: &str, from: usize) -> Option<usize> {
    const VALUE: &str =
        r#"(?:(?-u:\b)(?:[Vv]alue|ParameterValue|default)["']?[ \t]*[:=][ \t]*|<value>|</key>[^<]*<string>)"#;
    const END: &str = r#"[}>]|(?-u:\b)(?:[Nn]ame|[Kk]ey)["']?[ \t]*[:=]|[ \n]- |---|\n\n"#;
    static PATTERN: LazyLock<Regex> = LazyLock::new(|| built_in(&[VALUE, END]));
    let found = PATTERN.find(head(&text[from..], MAX_OBJECT_BYTES))?;
    (found.pattern().as_usize() == 0).then_some(from + found.end())
}

/// Objects such as `tags` lie between a secret's `id` and its `value`.
fn key_vault_value(text: &str, from: usize) -> Option<Range<usize>> {
    const MEMBER: &str = "\"value\":";
    let start = from + head(&text[from..], MAX_OBJECT_BYTES).find(MEMBER)? + MEMBER.len();
    let rest = skip_blanks(&text[start..]);
    rest.starts_with('"').then(|| scalar(text, range_in(text, rest).start))
}

/// The string or the word at `start`, without its quotes.
fn scalar(text: &str, start: usize) -> Range<usize> {
    let rest = &text[start..];
    let value = match rest.strip_prefix(['"', '\'']) {
        Some(quoted) => quoted.split(['"', '\n', '\r', char::from(rest.as_bytes()[0])]).next(),
        None => rest.split(['"', ' ', '\n', '\r']).next(),
    };
    range_in(text, value.unwrap_or(rest))
}

/// Adds the strings among the members of a flat JSON object that begin at `at`, and returns where they end.
fn string_members(text: &str, mut at: usize, values: &mut Vec<Range<usize>>) -> usize {
    const MEMBER: &str = r#"(?-u:\s)*"[^"]*": ?(?:"([^"]*)"|[0-9a-z.]+),?"#;
    static PATTERN: LazyLock<Regex> = LazyLock::new(|| built_in(&[MEMBER]));
    let mut member = PATTERN.create_captures();
    loop {
        PATTERN.search_captures(&Input::new(text).range(at..).anchored(Anchored::Yes), &mut member);
        let Some(whole) = member.get_match() else { return at };
        values.extend(member.get_group(1).map(|value| value.range()));
        at = whole.end();
    }
}

/// A manifest on one line, as in the annotation that `kubectl apply` leaves. Its `kind` comes just after its
/// `data`, or is the last before it.
fn in_compact_manifests(text: &str, values: &mut Vec<Range<usize>>) {
    static PATTERN: LazyLock<Regex> = LazyLock::new(|| built_in(&[r#""(?:data|stringData)": ?\{"#]));
    for data in PATTERN.find_iter(text) {
        let mut members = Vec::new();
        let end = string_members(text, data.end(), &mut members);
        let kind = match head(&text[end..], 48).split_once("\"kind\":") {
            Some((between, after)) if !between.contains(['{', '\n']) => after,
            _ => tail(lines::before(text, data.start()), MAX_OBJECT_BYTES)
                .rsplit("\"kind\":")
                .next()
                .unwrap_or_default(),
        };
        if skip_blanks(kind).starts_with("\"Secret\"") {
            values.append(&mut members);
        }
    }
}

/// A mapping of YAML or of indented JSON that has not ended yet.
#[derive(Default)]
struct Mapping {
    column: usize,
    is_secret: bool,
    /// Whether its latest member is `data` or `stringData`.
    is_in_data: bool,
    data: Vec<Range<usize>>,
}

/// The `data` of a mapping counts if the same mapping has `kind: Secret`, before or after it.
fn in_indented_manifests(text: &str, values: &mut Vec<Range<usize>>) {
    let mut open: Vec<Mapping> = Vec::new();
    let mut close = |mapping: Mapping| {
        if mapping.is_secret {
            values.extend(mapping.data);
        }
    };
    // The column of the members of the `data` that is being read. What is deeper is a block of text.
    let mut data_column = None;
    for line in lines::ranges(text, 0) {
        let line = without_margin(&text[line]);
        // In a JSON string, the manifest begins in the middle of a line.
        let line = match line.rsplit_once(":\"") {
            Some((_, first)) if first.starts_with("kind: ") || first == "data:" => first,
            _ => line,
        };
        let member = line.trim_start_matches([' ', '-']);
        if member.starts_with('#') || (member.is_empty() && !line.contains("---")) {
            continue;
        }
        let column =
            if member.is_empty() { line.len() - line.trim_start().len() } else { line.len() - member.len() };
        let begins_mapping = line[..line.len() - member.len()].contains('-');
        while let Some(ended) =
            open.pop_if(|it| it.column > column || (it.column == column && begins_mapping))
        {
            close(ended);
        }
        let (key, value) = member.split_once(':').unwrap_or((member, &member[member.len()..]));
        let value = skip_blanks(value);
        match open.last_mut() {
            Some(mapping) if mapping.is_in_data && mapping.column < column => {
                let is_member = column <= *data_column.get_or_insert(column);
                let value = if is_member { value } else { member };
                if value.starts_with(['"', '\'']) {
                    mapping.data.push(scalar(text, range_in(text, value).start));
                } else {
                    mapping.data.extend(value.split('"').next().map(|value| range_in(text, value)));
                }
                continue;
            }
            Some(mapping) if mapping.column == column => {}
            _ => open.push(Mapping { column, ..Mapping::default() }),
        }
        let Some(mapping) = open.last_mut() else { continue };
        let key = key.trim_matches('"');
        mapping.is_in_data = matches!(key, "data" | "stringData");
        mapping.is_secret |= key == "kind" && &text[scalar(text, range_in(text, value).start)] == "Secret";
        data_column = None;
    }
    for mapping in open {
        close(mapping);
    }
}
