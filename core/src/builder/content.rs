//! Making a block fit to keep.

use std::fmt::Write;

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, STANDARD_NO_PAD};
use sha2::{Digest, Sha256};

use crate::detail::Detail;
use crate::model::{Block, Media};
use crate::text::Text;

/// The block as the model holds it, free of any streamed buffer; `None` if it says nothing.
pub(super) fn accept(mut block: Block, detail: Detail) -> Option<Block> {
    match &mut block {
        Block::Text(passage) | Block::Thinking(passage) | Block::Context(passage) => {
            if passage.text.is_empty() && passage.signature.is_none() {
                return None;
            }
            passage.signature.iter_mut().chain([&mut passage.text]).for_each(Text::detach);
        }
        Block::Image(media) | Block::File(media) => {
            digest_media(media, detail == Detail::Media);
            media.data.iter_mut().chain(&mut media.text).for_each(Text::detach);
        }
        Block::Unknown(_) => {}
    }
    Some(block)
}

/// Replaces the bytes by their size and hash, or with `keep` adds those. What is not base64 has neither.
pub(crate) fn digest_media(media: &mut Media, keep: bool) {
    let Some(data) = media.data.take() else { return };
    let text = data.as_str();
    let (bytes, data) = match STANDARD.decode(&*text) {
        Ok(bytes) => (Some(bytes), keep.then(|| data.clone())),
        Err(_) => {
            let bytes = decode_loosely(&text);
            let data = keep
                .then(|| bytes.as_ref().map_or_else(|| data.clone(), |bytes| STANDARD.encode(bytes).into()));
            (bytes, data)
        }
    };
    media.data = data;
    if let Some(bytes) = bytes {
        media.size = Some(bytes.len() as u64);
        media.sha256 = Some(Sha256::digest(&bytes).iter().fold(String::new(), |mut hex, byte| {
            let _ = write!(hex, "{byte:02x}");
            hex
        }));
    }
}

/// Base64 that is wrapped into lines, unpadded or in the alphabet for URLs.
fn decode_loosely(text: &str) -> Option<Vec<u8>> {
    let digits = text.bytes().filter(|byte| !byte.is_ascii_whitespace() && *byte != b'=');
    let standard = digits.map(|digit| match digit {
        b'-' => b'+',
        b'_' => b'/',
        other => other,
    });
    STANDARD_NO_PAD.decode(standard.collect::<Vec<_>>()).ok()
}
