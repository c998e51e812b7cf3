//! The cursors of `show`: a text is refused, or is the one spelling of its cursor.

#![no_main]

use sessum_core::transcript::{Cursor, Pager, Query};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let Ok(cursor) = text.parse::<Cursor>() else { return };
    assert_eq!(cursor.to_string(), text.trim());
    // A page cannot begin in a session that was never offered.
    assert!(Pager::new(&Query::default(), Some(cursor), None).and_then(Pager::finish).is_err());
});
