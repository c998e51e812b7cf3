//! The one spelling of a value that hashes are taken over.
//!
//! `serde_json_canonicalizer` gives the same bytes, but makes an ASF export take half as long again.

use serde_json::Value;

/// The UTF-8 text of `value` in the form of RFC 8785: no white space, names in the order of their UTF-16
/// units, and numbers as JavaScript prints the nearest 64-bit float.
pub fn to_canonical(value: &Value) -> Vec<u8> {
    let mut text = Vec::new();
    push(value, &mut text);
    text
}

fn push(value: &Value, text: &mut Vec<u8>) {
    match value {
        Value::Null | Value::Bool(_) => text.extend(value.to_string().as_bytes()),
        Value::String(string) => push_string(string, text),
        Value::Number(number) => {
            text.extend(ryu_js::Buffer::new().format(number.as_f64().unwrap_or_default()).as_bytes());
        }
        Value::Array(elements) => {
            text.push(b'[');
            for (place, element) in elements.iter().enumerate() {
                text.extend((place > 0).then_some(b','));
                push(element, text);
            }
            text.push(b']');
        }
        Value::Object(members) => {
            let mut members: Vec<_> = members.iter().collect();
            members.sort_by(|(a, _), (b, _)| a.encode_utf16().cmp(b.encode_utf16()));
            text.push(b'{');
            for (place, (name, value)) in members.into_iter().enumerate() {
                text.extend((place > 0).then_some(b','));
                push_string(name, text);
                text.push(b':');
                push(value, text);
            }
            text.push(b'}');
        }
    }
}

fn push_string(string: &str, text: &mut Vec<u8>) {
    serde_json::to_writer(text, string).expect("a string can be written to memory");
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_canonical_form_is_javascripts() {
        let value = serde_json::json!({"\u{fb01}": [2.0, 1e30], "\u{1f41f}": "\u{1}"});
        assert_eq!(
            super::to_canonical(&value),
            "{\"\u{1f41f}\":\"\\u0001\",\"\u{fb01}\":[2,1e+30]}".as_bytes()
        );
    }
}
