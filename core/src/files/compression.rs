//! The compressions that are undone, and those that are only named. They are told by content.

use std::io::{self, BufReader};
use std::path::Path;

use bzip2::read::MultiBzDecoder;
use flate2::read::MultiGzDecoder;
use lzma_rust2::XzReader;

use super::Stream;

pub(super) const SUFFIXES: [&str; 4] = [".gz", ".zst", ".xz", ".bz2"];

/// Enough of a file to tell its compression.
pub(super) const MAGIC_BYTES: u64 = 6;

/// The window of `zstd --long=31`, the largest that its program writes. Only what a file fills of it takes memory.
const LARGEST_WINDOW_LOG: u32 = if usize::BITS > 32 { 31 } else { 30 };

#[derive(Clone, Copy)]
pub(super) enum Compression {
    Gzip,
    Zstd,
    Xz,
    Bzip2,
    Unread(&'static str),
}

impl Compression {
    pub(super) fn of(start: &[u8]) -> Option<Self> {
        Some(match start {
            [0x1f, 0x8b, ..] => Self::Gzip,
            [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => Self::Zstd,
            b"\xfd7zXZ\0" => Self::Xz,
            // A block follows, or the end of the stream.
            [b'B', b'Z', b'h', b'1'..=b'9', 0x31, 0x41] | [b'B', b'Z', b'h', _, 0x17, 0x72] => Self::Bzip2,
            b"7z\xbc\xaf\x27\x1c" => Self::Unread("7z"),
            b"Rar!\x1a\x07" => Self::Unread("RAR"),
            [0x04, 0x22, 0x4d, 0x18, ..] | [0x02, 0x21, 0x4c, 0x18, ..] => Self::Unread("lz4"),
            [b'L', b'Z', b'I', b'P', 0 | 1, ..] => Self::Unread("lzip"),
            [0x89, b'L', b'Z', b'O', ..] => Self::Unread("lzop"),
            [0x1f, 0x9d, ..] => Self::Unread("compress (.Z)"),
            b"\xff\x06\0\0sN" => Self::Unread("Snappy"),
            _ => return None,
        })
    }

    pub(super) fn undo(self, stream: Stream) -> io::Result<Stream> {
        Ok(match self {
            Self::Gzip => Box::new(MultiGzDecoder::new(stream)),
            Self::Zstd => {
                let mut decoder = zstd::Decoder::new(stream)?;
                decoder.window_log_max(LARGEST_WINDOW_LOG)?;
                Box::new(decoder)
            }
            Self::Xz => Box::new(XzReader::new(BufReader::new(stream), true)),
            Self::Bzip2 => Box::new(MultiBzDecoder::new(stream)),
            Self::Unread(name) => return Err(io::Error::new(io::ErrorKind::Unsupported, unread(name))),
        })
    }
}

fn unread(name: &str) -> String {
    format!("it is compressed with {name}, which sessum does not read: unpack it first")
}

/// Whether the name of `path` ends like that of a compressed file that can be read.
pub fn is_named_compressed(path: &Path) -> bool {
    SUFFIXES.iter().any(|suffix| path.as_os_str().as_encoded_bytes().ends_with(suffix.as_bytes()))
}

/// `name` without such an ending.
pub(crate) fn plain_name(name: &str) -> &str {
    SUFFIXES.iter().find_map(|suffix| name.strip_suffix(suffix)).unwrap_or(name)
}

/// Why a file is not read, if its name shows that, and the name without that ending. Some of these have no mark
/// in their content.
pub(crate) fn unread_by_name(name: &str) -> Option<(String, &str)> {
    let (stem, extension) = name.rsplit_once('.')?;
    let compression = match extension.to_ascii_lowercase().as_str() {
        "7z" => "7z",
        "rar" => "RAR",
        "lz4" => "lz4",
        "lz" => "lzip",
        "lzma" => "LZMA",
        "lzo" => "lzop",
        "z" => "compress (.Z)",
        "br" => "Brotli",
        "sz" => "Snappy",
        "gpg" => return Some(("it is encrypted: decrypt it first".to_owned(), stem)),
        _ => return None,
    };
    Some((unread(compression), stem))
}
