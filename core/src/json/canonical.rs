//! The one spelling of a value that hashes are taken over.

use serde_json::Value;

/// The UTF-8 text of `value` in the form of RFC 8785: no white space, names in the order of their UTF-16
/// units, and numbers as JavaScript prints the nearest 64-bit float.
pub fn to_canonical(value: &Value) -> Vec<u8> {
    serde_json_canonicalizer::to_vec(value).expect("a `Value` has only string names and finite numbers")
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_canonical_form_is_javascripts() {
        let value = serde_json::json!({"\u{fb01}": [2.0, 1e30, u64::MAX], "\u{1f41f}": "\u{1}"});
        assert_eq!(
            super::to_canonical(&value),
            "{\"\u{1f41f}\":\"\\u0001\",\"\u{fb01}\":[2,1e+30,18446744073709552000]}".as_bytes()
        );
    }
}
