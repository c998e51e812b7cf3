//! JSON Lines that a formatter has indented (`jq .`) or made an array (`jq -s .`), turned back into lines.
//!
//! Line breaks within a record become spaces, so its number is what it was and its offset is that in the file.

use std::io::{self, BufRead, BufReader, Cursor, Read};
use std::path::Path;

use memchr::memmem;

use super::{FileError, Files, Stream};

/// How much of a file decides whether it is folded.
const HEAD_BYTES: usize = 8 << 10;

/// The depth of text that is no record, which no bracket ends.
const LOST: usize = usize::MAX / 2;

impl Files {
    /// Whether a file is a series of JSON objects, in lines, indented or in an array, and not a single one. It is
    /// for a file whose name does not tell, and it goes through the first object.
    pub fn holds_lines(&self, path: &Path) -> bool {
        let Ok((stream, _)) = self.open_unfolded(path) else { return false };
        let mut stream = BufReader::new(stream);
        stream.skip_until(b'\n').is_ok()
            && stream.skip_until(b'{').is_ok()
            && stream.read(&mut [0]).ok() == Some(1)
    }

    /// As [`open`](Self::open), with one record a line, and whether the file was otherwise.
    pub(super) fn open_unfolded(&self, path: &Path) -> Result<(Stream, bool), FileError> {
        let mut stream = self.open(path)?.0;
        let mut head = Vec::with_capacity(HEAD_BYTES);
        match stream.by_ref().take(HEAD_BYTES as u64).read_to_end(&mut head) {
            Ok(HEAD_BYTES) => {}
            ended => stream = Box::new(Ended(ended.err())),
        }
        let is_folded = is_folded(&head);
        let whole = Cursor::new(head).chain(stream);
        Ok((if is_folded { Box::new(Unfolded::new(whole)) } else { Box::new(whole) }, is_folded))
    }
}

/// A formatter may leave short records on one line, so any record in the head counts.
fn is_folded(head: &[u8]) -> bool {
    let start = head.trim_ascii_start();
    if start.strip_prefix(b"[").is_some_and(|rest| rest.trim_ascii_start().starts_with(b"{")) {
        return true;
    }
    let opens_record = |text: &[u8]| {
        let next_line = text.strip_prefix(b"{\n").or_else(|| text.strip_prefix(b"{\r\n")).unwrap_or_default();
        matches!(next_line, [b' ' | b'\t', ..]) && next_line.trim_ascii_start().starts_with(b"\"")
    };
    opens_record(start) || memmem::find_iter(head, b"\n{").any(|at| opens_record(&head[at + 1..]))
}

/// The end of a stream, with the error that it came by.
struct Ended(Option<io::Error>);

impl Read for Ended {
    fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
        self.0.take().map_or(Ok(0), Err)
    }
}

struct Unfolded<R> {
    stream: BufReader<R>,
    state: State,
    ready: Cursor<Vec<u8>>,
}

#[derive(Default)]
struct State {
    /// The brackets that are open in the current record.
    depth: usize,
    is_in_string: bool,
    is_escaped: bool,
    /// Whether the input's line has had anything but white space, and how much of that came first.
    has_text: bool,
    indent: usize,
    /// That of the first record. A brace there begins a record, however damaged the last one was.
    record_indent: Option<usize>,
    /// Whether the output's line has anything on it.
    has_record: bool,
}

impl<R: Read> Unfolded<R> {
    fn new(stream: R) -> Self {
        Self {
            stream: BufReader::with_capacity(64 << 10, stream),
            state: State::default(),
            ready: Cursor::default(),
        }
    }
}

impl<R: Read> Read for Unfolded<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.ready.fill_buf()?.is_empty() {
            let input = self.stream.fill_buf()?;
            self.ready.set_position(0);
            let output = self.ready.get_mut();
            output.clear();
            for &byte in input {
                self.state.push(byte, output);
            }
            let length = input.len();
            self.stream.consume(length);
        }
        self.ready.read(buffer)
    }
}

impl State {
    fn push(&mut self, byte: u8, output: &mut Vec<u8>) {
        let is_between_records = self.depth == 0;
        match byte {
            b'\n' => {
                self.is_in_string = false;
                self.is_escaped = false;
                self.has_text = false;
                self.indent = 0;
                let ends_record = is_between_records && std::mem::take(&mut self.has_record);
                output.push(if ends_record { b'\n' } else { b' ' });
            }
            _ if self.is_in_string => {
                self.is_in_string = self.is_escaped || byte != b'"';
                self.is_escaped = !self.is_escaped && byte == b'\\';
                output.push(byte);
            }
            b' ' | b'\t' | b'\r' => {
                self.indent += usize::from(!self.has_text);
                output.push(byte);
            }
            // An array's punctuation, and the byte-order mark of a file that was appended.
            b'[' | b']' | b',' | 0xef | 0xbb | 0xbf if is_between_records => output.push(b' '),
            0 => output.push(byte),
            _ => self.push_token(byte, output),
        }
    }

    fn push_token(&mut self, byte: u8, output: &mut Vec<u8>) {
        let is_at_margin = !self.has_text && self.record_indent.is_some_and(|margin| self.indent <= margin);
        match byte {
            b'{' if self.depth == 0 || is_at_margin => {
                self.record_indent.get_or_insert(self.indent);
                self.depth = 1;
                if self.has_record {
                    match output.last_mut() {
                        Some(last @ b' ') => *last = b'\n',
                        _ => output.push(b'\n'),
                    }
                }
            }
            _ if self.depth == 0 => self.depth = LOST,
            b'{' | b'[' => self.depth += 1,
            b'}' | b']' => self.depth -= 1,
            _ => {}
        }
        self.is_in_string = byte == b'"';
        self.has_text = true;
        self.has_record = true;
        output.push(byte);
    }
}
