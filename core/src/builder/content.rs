//! Making a block fit to keep.

use std::sync::LazyLock;

use data_encoding::{BASE64, BASE64_NOPAD, Encoding};
use sha2::{Digest, Sha256};

use crate::detail::Detail;
use crate::model::{Block, Media};

/// The block as the model holds it, free of any streamed buffer; `None` if it says nothing.
pub(super) fn accept(mut block: Block, detail: Detail) -> Option<Block> {
    match &mut block {
        Block::Text(passage) | Block::Thinking(passage) | Block::Context(passage) => {
            if passage.text.is_empty() && passage.signature.is_none() {
                return None;
            }
            passage.text.detach();
            if let Some(signature) = &mut passage.signature {
                signature.detach();
            }
        }
        Block::Image(media) | Block::File(media) => {
            digest_media(media, detail == Detail::Media);
            for text in [&mut media.data, &mut media.text].into_iter().flatten() {
                text.detach();
            }
        }
        Block::Unknown(_) => {}
    }
    Some(block)
}

/// Base64 that may be wrapped into lines, unpadded or in the alphabet for URLs.
static ANY_BASE64: LazyLock<Option<Encoding>> = LazyLock::new(|| {
    let mut lenient = BASE64_NOPAD.specification();
    lenient.ignore.push_str(" \t\n\x0c\r=");
    lenient.translate.from.push_str("-_");
    lenient.translate.to.push_str("+/");
    lenient.encoding().ok()
});

/// Replaces the bytes by their size and hash, or with `keep` adds those. What is not base64 has neither.
pub(crate) fn digest_media(media: &mut Media, keep: bool) {
    let Some(data) = media.data.take() else { return };
    let bytes = ANY_BASE64.as_ref().and_then(|base64| base64.decode(data.as_str().as_bytes()).ok());
    if let Some(bytes) = &bytes {
        media.size = Some(bytes.len() as u64);
        media.sha256 = Some(hex::encode(Sha256::digest(bytes)));
    }
    if keep {
        media.data = Some(bytes.map_or(data, |bytes| BASE64.encode(&bytes).into()));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_base64_gives_the_same_bytes() {
        let digested = |data: &str| {
            let mut media = Media { data: Some(data.into()), ..Media::default() };
            digest_media(&mut media, true);
            (media.size, media.data.unwrap().to_string())
        };
        for data in ["+/+/YQ==", "-_-_YQ", "+/\r\n+/ YQ=\n"] {
            assert_eq!(digested(data), (Some(4), "+/+/YQ==".into()));
        }
        assert_eq!(digested("not base64!"), (None, "not base64!".into()));
    }
}
