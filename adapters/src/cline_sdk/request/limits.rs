//! The sizes that a request keeps to, and how they changed between versions.

/// The limits of a [`RequestBuilder`](super::RequestBuilder). The defaults are those of `@cline/core` 0.2.2.
/// Lengths are in UTF-16 units.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct RequestLimits {
    /// The length of each string in a tool's result.
    pub result_length: usize,
    /// The same in the result of a read. Up to core 0.0.86 it was `result_length`.
    pub read_length: usize,
    /// The length of an attached file.
    pub file_length: usize,
    /// The length of a reply's text.
    pub reply_length: usize,
    /// The same for a reply that is full of tool-call markup.
    pub markup_length: usize,
    /// How many bytes of outdated reads must gather before they are replaced.
    pub outdated_batch_bytes: usize,
    /// The bytes of all text.
    pub text_bytes: usize,
    /// The bytes of one image, in base64.
    pub image_bytes: usize,
    /// The bytes of all images, in base64.
    pub media_bytes: usize,
    /// Whether the model takes images.
    pub takes_images: bool,
    pub(super) generation: Generation,
}

/// Which rules the writer of a history had.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Generation {
    /// Core 0.0.78 to 0.0.86.
    Earlier,
    /// Core 0.2.2: longer reads, previews of long results, and a text budget that is always met.
    Current,
}

impl Default for RequestLimits {
    fn default() -> Self {
        Self::of(Generation::Current)
    }
}

impl RequestLimits {
    pub(super) fn of(generation: Generation) -> Self {
        Self {
            result_length: 8_000,
            read_length: if generation == Generation::Current { 50_000 } else { 8_000 },
            file_length: 50_000,
            reply_length: 200_000,
            markup_length: 12_000,
            outdated_batch_bytes: 65_536,
            text_bytes: 6_000_000,
            image_bytes: 5 << 20,
            media_bytes: 8 << 20,
            takes_images: true,
            generation,
        }
    }
}

impl Generation {
    /// From a history's `origin`, which names the client and not the SDK. `None` for a client that is not
    /// known, or whose version lies between the two.
    pub(super) fn of_client(source: &str, version: &str) -> Option<Self> {
        let (last_earlier, first_current) = match source {
            "cli" => ([3, 0, 65], [3, 0, 76]),
            "vscode" => ([4, 1, 13], [4, 1, 23]),
            _ => return None,
        };
        let mut numbers = version.split(['.', '-', '+']).map(str::parse::<u32>);
        let version = [numbers.next()?.ok()?, numbers.next()?.ok()?, numbers.next()?.ok()?];
        if version <= last_earlier {
            Some(Self::Earlier)
        } else {
            (version >= first_current).then_some(Self::Current)
        }
    }
}
