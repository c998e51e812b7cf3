//! Strings and JSON as JavaScript has them, for rules whose results must match Cline's byte for byte.
//!
//! A JavaScript string can hold half a surrogate pair, and a `str` cannot. So in the values that this module
//! gives and takes, each half has a *stand-in*: one of Unicode's last 2,048 characters. Such a character that
//! a text really has is held as the stand-ins of its own two halves, so nothing is lost. [`plain`] is the way out.

use std::borrow::Cow;
use std::ops::Range;

use serde::{Serialize, Serializer};
use serde_json::value::RawValue;
use serde_json::{Map, Value};
use sessum_core::Text;
use sessum_core::json::{Members, RawJson, Shape};

const FIRST_STAND_IN: char = '\u{10f800}';
const STAND_IN_OFFSET: u32 = FIRST_STAND_IN as u32 - 0xD800;

/// Bounds the recursion of everything that walks a value. The core passes on nothing deeper.
const MAX_DEPTH: usize = 1024;

/// A value from a file, as `JSON.parse` gives it.
pub(super) fn read(json: &RawJson) -> Value {
    let source = json.as_str();
    let value = if source.contains("\\ud") || source.contains("\\uD") || may_have_stand_ins(source) {
        Text::from(resolve_surrogates(&held(source))).parse().and_then(|json| convert(&json, MAX_DEPTH))
    } else {
        convert(json, MAX_DEPTH)
    };
    value.unwrap_or_default()
}

/// `JSON.parse` of a string in a value. Unlike the reading of files, it is strict.
pub(super) fn parse(json: &str) -> Option<Value> {
    serde_json::from_str::<&RawValue>(json).ok()?;
    convert(&Text::from(resolve_surrogates(json)).parse()?, MAX_DEPTH)
}

fn convert(json: &RawJson, depth_left: usize) -> Option<Value> {
    Some(match json.parse::<Shape<Vec<RawJson>, Members>>()? {
        Shape::Text(text) => text.as_str().into(),
        Shape::Scalar(scalar) => match scalar.as_str().parse::<f64>() {
            Ok(number) => number.into(),
            Err(_) => scalar.parse::<bool>().into(),
        },
        Shape::Array(elements) => {
            let (mut array, depth_left) = (Vec::new(), depth_left.checked_sub(1)?);
            for element in &elements {
                array.push(convert(element, depth_left)?);
            }
            array.into()
        }
        Shape::Object(members) => {
            let (mut object, depth_left) = (Map::new(), depth_left.checked_sub(1)?);
            let mut members: Vec<_> = members.into_iter().collect();
            // Names that are array indices come first, in ascending order.
            members.sort_by_key(|(name, _)| array_index(&name.as_str()).unwrap_or(u32::MAX));
            for (name, value) in &members {
                object.insert(name.as_str().into_owned(), convert(value, depth_left)?);
            }
            object.into()
        }
    })
}

fn array_index(name: &str) -> Option<u32> {
    if name == "0" || !name.starts_with(['0', '+']) { name.parse().ok() } else { None }
}

/// JSON text in which the escapes of surrogates have become characters or stand-ins.
fn resolve_surrogates(mut json: &str) -> String {
    let escaped_unit = |text: &str| u16::from_str_radix(text.strip_prefix("\\u")?.get(..4)?, 16).ok();
    let mut resolved = String::with_capacity(json.len());
    while let Some(at) = json.find('\\') {
        resolved += &json[..at];
        json = &json[at..];
        let mut halves = Vec::new();
        while let Some(half @ 0xD800..=0xDFFF) = escaped_unit(json) {
            halves.push(half);
            json = &json[6..];
        }
        if halves.is_empty() {
            let length = if json.starts_with(r"\\") { 2 } else { 1 };
            resolved += &json[..length];
            json = &json[length..];
        }
        resolved += &from_units(halves);
    }
    resolved + json
}

/// `JSON.stringify(value)`.
pub(super) fn stringify(value: &Value) -> String {
    escape_halves(serde_json::to_string(&WithJsNumbers(value)).unwrap_or_default())
}

/// `JSON.stringify(value, null, 2)`.
pub(super) fn stringify_indented(value: &Value) -> String {
    escape_halves(serde_json::to_string_pretty(&WithJsNumbers(value)).unwrap_or_default())
}

struct WithJsNumbers<'a>(&'a Value);

impl Serialize for WithJsNumbers<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0 {
            Value::Number(number) => {
                let spelled = ryu_js::Buffer::new().format(number.as_f64().unwrap_or_default()).to_owned();
                RawValue::from_string(spelled).ok().serialize(serializer)
            }
            Value::Array(elements) => serializer.collect_seq(elements.iter().map(Self)),
            Value::Object(object) => serializer.collect_map(object.iter().map(|(name, it)| (name, Self(it)))),
            other => other.serialize(serializer),
        }
    }
}

fn escape_halves(json: String) -> String {
    if !may_have_stand_ins(&json) {
        return json;
    }
    let mut escaped = String::with_capacity(json.len());
    for decoded in char::decode_utf16(units(&json)) {
        match decoded {
            Ok(character) => escaped.push(character),
            Err(half) => escaped += &format!("\\u{:04x}", half.unpaired_surrogate()),
        }
    }
    held(&escaped).into_owned()
}

/// The text of a string; none for any other value.
pub(super) fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// The elements of an array; none for any other value.
pub(super) fn elements(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// The elements of an array, or the values of an object.
pub(super) fn children(value: &mut Value) -> Vec<&mut Value> {
    match value {
        Value::Array(elements) => elements.iter_mut().collect(),
        Value::Object(members) => members.values_mut().collect(),
        _ => Vec::new(),
    }
}

/// The number, if it is whole and not negative.
pub(super) fn count(value: &Value) -> Option<u64> {
    value.as_f64().filter(|number| *number >= 0.0 && number.fract() == 0.0).map(|number| number as u64)
}

/// The text without stand-ins: halves that meet are joined, and each other one is U+FFFD.
pub(super) fn plain(text: &str) -> Cow<'_, str> {
    if !may_have_stand_ins(text) {
        return text.into();
    }
    String::from_utf16_lossy(&units(text).collect::<Vec<_>>()).into()
}

/// The reverse of [`plain`].
fn held(plain: &str) -> Cow<'_, str> {
    if may_have_stand_ins(plain) { from_units(plain.encode_utf16()).into() } else { plain.into() }
}

/// `toWellFormed`, of each string in the value.
pub(super) fn make_well_formed(value: &mut Value) {
    match value {
        Value::String(text) if may_have_stand_ins(text) => *text = held(&plain(text)).into_owned(),
        _ => {
            for child in children(value) {
                make_well_formed(child);
            }
        }
    }
}

/// `Buffer.byteLength(text)`.
pub(super) fn byte_length(text: &str) -> usize {
    plain(text).len()
}

/// `text.length`, which counts UTF-16 units.
pub(super) fn length(text: &str) -> usize {
    if text.is_ascii() { text.len() } else { units(text).count() }
}

/// `text.slice(start, end)`, which can split a pair.
pub(super) fn slice(text: &str, range: Range<usize>) -> String {
    match text.get(range.clone()) {
        Some(part) if text.is_ascii() => part.to_owned(),
        _ => from_units(units(text).take(range.end).skip(range.start)),
    }
}

fn may_have_stand_ins(text: &str) -> bool {
    memchr::memchr(0xF4, text.as_bytes()).is_some()
}

fn units(text: &str) -> impl Iterator<Item = u16> {
    text.chars().flat_map(|character| {
        let mut units = [u32::from(character).wrapping_sub(STAND_IN_OFFSET) as u16, 0];
        let count = if character < FIRST_STAND_IN { character.encode_utf16(&mut units).len() } else { 1 };
        units.into_iter().take(count)
    })
}

fn from_units(units: impl IntoIterator<Item = u16>) -> String {
    let stand_in = |half: &u16| char::from_u32(u32::from(*half) + STAND_IN_OFFSET);
    let mut text = String::new();
    for decoded in char::decode_utf16(units) {
        match decoded {
            Ok(character) if character < FIRST_STAND_IN => text.push(character),
            Ok(character) => text.extend(character.encode_utf16(&mut [0; 2]).iter().filter_map(stand_in)),
            Err(half) => text.extend(stand_in(&half.unpaired_surrogate())),
        }
    }
    text
}

/// JavaScript's white space, which unlike Rust's has U+FEFF and lacks U+0085.
pub(super) fn is_space(character: char) -> bool {
    character == '\u{feff}' || (character.is_whitespace() && character != '\u{85}')
}

pub(super) fn trim(text: &str) -> &str {
    text.trim_matches(is_space)
}

/// Whether a pattern's `\w` matches.
pub(super) fn is_word(character: char) -> bool {
    character.is_ascii_alphanumeric() || character == '_'
}

/// What follows the ASCII `prefix`, if `text` begins with it in any case.
pub(super) fn strip_prefix_in_any_case<'a>(text: &'a str, prefix: &str) -> Option<&'a str> {
    let (head, rest) = text.split_at_checked(prefix.len())?;
    head.eq_ignore_ascii_case(prefix).then_some(rest)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn respelled(json: &str) -> Option<String> {
        parse(&held(json)).map(|value| plain(&stringify(&value)).into_owned())
    }

    #[test]
    fn values_are_written_as_javascript_writes_them() {
        for (source, expected) in [
            ("[2.50, -0, 1E3, 1e21, 0.00000025, 1e999]", "[2.5,0,1000,1e+21,2.5e-7,null]"),
            (r#"{"b": 1, "10": 2, "02": 3, "9": 4, "b": 5}"#, r#"{"9":4,"10":2,"b":5,"02":3}"#),
            (r#"{"z": 0, "4294967295": 1, "4294967294": 2}"#, r#"{"4294967294":2,"z":0,"4294967295":1}"#),
            (r#""\u00e9\/\u0001\u000a\uD83C\uDF0A\uD83C 힣""#, r#""é/\u0001\n🌊\ud83c 힣""#),
            (r#"{"\udf0a": "\\ud83c"}"#, r#"{"\udf0a":"\\ud83c"}"#),
            ("\"\u{10f83c}\\udbff\\udfff\\ud83c\"", "\"\u{10f83c}\u{10ffff}\\ud83c\""),
            (" [ { } , [ ] , true , null ] ", "[{},[],true,null]"),
        ] {
            assert_eq!(respelled(source).as_deref(), Some(expected));
            assert_eq!(plain(&stringify(&read(&Text::from(source).parse().unwrap()))), expected);
        }
        let indented = stringify_indented(&parse(r#"{"a":[1,{}],"b":[]}"#).unwrap());
        assert_eq!(indented, "{\n  \"a\": [\n    1,\n    {}\n  ],\n  \"b\": []\n}");
    }

    #[test]
    fn only_strict_json_parses() {
        for source in
            ["", "[1,]", "{\"a\":1,}", "01", "1.", "+1", "\"\n\"", r#""\x""#, r#""\u12""#, "1 2", "[1"]
        {
            assert_eq!(respelled(source), None, "{source}");
        }
    }

    #[test]
    fn nesting_is_bounded() {
        let nested = |depth| "[".repeat(depth) + &"]".repeat(depth);
        assert_eq!(respelled(&nested(1024)), Some(nested(1024)));
        assert_eq!(respelled(&nested(1025)), None);
    }

    #[test]
    fn a_slice_can_split_a_pair_and_the_halves_join_again() {
        let whole = "a🌊é€\u{10ffff}🌊z";
        let (text, units) = (held(whole), whole.encode_utf16().collect::<Vec<_>>());
        assert_eq!((length(&text), byte_length(&text)), (units.len(), whole.len()));
        for cut in 0..=units.len() {
            let (head, tail) = (slice(&text, 0..cut), slice(&text, cut..units.len()));
            assert_eq!(plain(&head), String::from_utf16_lossy(&units[..cut]));
            assert_eq!(plain(&(head + &tail)), whole);
        }
    }
}
