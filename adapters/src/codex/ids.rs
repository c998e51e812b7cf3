//! What Codex's ids tell, and what stands in for one that is missing.

use sessum_core::{Key, Text};

/// With its turn and its number, this much of each text tells a message from others.
const KEY_BYTES: usize = 256;

/// Whether an id is long enough to make a key by itself, as a UUID is and a counter is not.
pub(super) fn is_unique(id: &str) -> bool {
    id.len() >= 16
}

/// Whether an id names one thing in every file. A long one may be words and a counter, as in `functions.shell:0`.
pub(super) fn is_random(id: &str) -> bool {
    is_unique(id) && id.as_bytes().split(|byte| !byte.is_ascii_alphanumeric()).any(|run| run.len() >= 12)
}

/// The millisecond in which a UUID of version 7 was made.
pub(super) fn uuid_time(id: &str) -> Option<u64> {
    let id = id.get(..uuid::fmt::Hyphenated::LENGTH)?.parse::<uuid::Uuid>().ok()?;
    if id.get_version_num() != 7 {
        return None;
    }
    let (seconds, nanoseconds) = id.get_timestamp()?.to_unix();
    Some(seconds * 1000 + u64::from(nanoseconds / 1_000_000))
}

pub(super) fn words_key<'t>(texts: impl IntoIterator<Item = &'t Text>) -> Key {
    texts.into_iter().fold(Key::new("words"), |key, text| key.with(&*text.head(KEY_BYTES)))
}
