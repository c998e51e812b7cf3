//! From the bytes of a file, however it was saved, to UTF-8. Compression and encoding are told by content.

use std::io::{self, Cursor, Read};

use encoding_rs::{UTF_16BE, UTF_16LE};
use encoding_rs_io::DecodeReaderBytesBuilder;
use memchr::memchr;

use super::Stream;
use super::compression::{Compression, MAGIC_BYTES};
use super::limits::Capped;

/// A compressed file ends in an error after `most` bytes.
pub(super) fn decoded(file: Stream, most: u64) -> io::Result<Stream> {
    let (mut start, stream, _) = decompressed(file, most)?;
    // JSON begins with ASCII, so UTF-16 shows in the places of the zero bytes even without a mark.
    let encoding = match start[..] {
        [0xff, 0xfe, ..] | [1..0x80, 0, 1..0x80, 0, ..] => UTF_16LE,
        [0xfe, 0xff, ..] | [0, 1..0x80, 0, 1..0x80, ..] => UTF_16BE,
        [0xef, 0xbb, 0xbf, ..] => return Ok(rejoin(start.split_off(3), stream)),
        _ => return Ok(rejoin(start, stream)),
    };
    Ok(Box::new(
        DecodeReaderBytesBuilder::new().encoding(Some(encoding)).strip_bom(true).build(rejoin(start, stream)),
    ))
}

/// The bytes as they were before any compression, and whether there was one.
pub(super) fn uncompressed(file: Stream, most: u64) -> io::Result<(Stream, bool)> {
    let (start, stream, is_compressed) = decompressed(file, most)?;
    Ok((rejoin(start, stream), is_compressed))
}

/// The first bytes, the rest, and whether they were compressed.
fn decompressed(file: Stream, most: u64) -> io::Result<(Vec<u8>, Stream, bool)> {
    let (start, stream) = split_start(file)?;
    let Some(compression) = Compression::of(&start) else { return Ok((start, stream, false)) };
    let (start, stream) =
        split_start(Box::new(Capped::after(0, compression.undo(rejoin(start, stream))?, most)))?;
    Ok((start, stream, true))
}

/// The bytes that tell a compression or an encoding, and the rest.
pub(super) fn split_start(mut stream: Stream) -> io::Result<(Vec<u8>, Stream)> {
    let mut start = Vec::with_capacity(MAGIC_BYTES as usize);
    stream.by_ref().take(MAGIC_BYTES).read_to_end(&mut start)?;
    Ok((start, stream))
}

fn rejoin(start: Vec<u8>, rest: Stream) -> Stream {
    Box::new(Cursor::new(start).chain(rest))
}

/// Makes each hole of NUL bytes break the syntax, and returns the offset of the first NUL.
///
/// A crash can zero a stretch in the middle of a file. If that begins and ends inside strings, what is left
/// would parse, as one record spliced from two. A run that lies between records, or ends the text, stays.
pub(super) fn break_at_holes(bytes: &mut [u8]) -> Option<usize> {
    /// Not JSON, whether it is met inside a string or outside.
    const BREAK: &[u8] = b"?\"?";
    /// A shorter run is more likely a text's own.
    const LEAST_HOLE: usize = 8;

    let first = memchr(0, bytes)?;
    let mut at = first;
    while let Some(start) = memchr(0, &bytes[at..]).map(|found| at + found) {
        at = start + bytes[start..].iter().take_while(|&&byte| byte == 0).count();
        let follows_record = matches!(bytes[..start].last(), None | Some(b'\n' | b'}' | b']' | b','));
        let is_harmless =
            bytes.get(at).is_none_or(|next| follows_record && matches!(next, b'\n' | b'\r' | b'{'));
        if at - start >= LEAST_HOLE && !is_harmless {
            bytes[start..][..BREAK.len()].copy_from_slice(BREAK);
        }
    }
    Some(first)
}
