//! From the bytes of a file, however it was saved, to UTF-8. Its first bytes tell how.

use std::io::{self, Cursor, Read};

use encoding_rs_io::DecodeReaderBytesBuilder;
use memchr::memchr;

use super::Stream;
use super::compression::{Compression, MAGIC_BYTES};
use super::limits::Capped;

/// The text of `bytes` as UTF-8. A byte-order mark says how it is encoded, and is dropped. UTF-8 passes through
/// unchecked and is not copied.
pub fn decode_text<R: Read>(bytes: R) -> impl Read + use<R> {
    DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes)
}

/// The bytes as they were before any compression, and whether there was one. A compressed file ends in an error
/// after `most` bytes.
pub(super) fn uncompressed(file: Stream, most: u64) -> io::Result<(Stream, bool)> {
    let (start, rest) = split_start(file)?;
    let Some(compression) = Compression::of(&start) else { return Ok((rejoin(start, rest), false)) };
    // What cannot even begin to be decompressed fails here, and not at the first read.
    let (start, rest) =
        split_start(Box::new(Capped::after(0, compression.undo(rejoin(start, rest))?, most)))?;
    Ok((rejoin(start, rest), true))
}

/// The bytes that tell a compression, and the rest.
pub(super) fn split_start(mut stream: Stream) -> io::Result<(Vec<u8>, Stream)> {
    let mut start = Vec::with_capacity(MAGIC_BYTES as usize);
    stream.by_ref().take(MAGIC_BYTES).read_to_end(&mut start)?;
    Ok((start, stream))
}

/// Reads into `bytes` from `filled` on, until that is `wanted` or the stream ends.
pub(super) fn fill(
    stream: &mut Stream,
    bytes: &mut Vec<u8>,
    filled: &mut usize,
    wanted: usize,
) -> io::Result<()> {
    bytes.try_reserve(wanted.saturating_sub(bytes.len()))?;
    bytes.resize(wanted, 0);
    while *filled < wanted {
        match stream.read(&mut bytes[*filled..]) {
            Ok(0) => break,
            Ok(read) => *filled += read,
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
    }
    Ok(())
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
