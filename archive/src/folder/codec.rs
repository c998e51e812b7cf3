//! What a format of tables gives the folder that is kept in it.

use std::fs;
use std::path::Path;

use super::layout::{LABEL, Label, OWN, part_number};
use crate::Fallible;
use crate::tables::{Cell, Rows, Table};

/// A format that can be read back. Each is registered with `inventory::submit!`.
pub struct Codec {
    /// Also the extension of its files.
    pub name: &'static str,
    /// Begins a file.
    pub encoder: fn(Table) -> Fallible<Box<dyn Encoder>>,
    /// Reads one.
    pub decode: Decode,
}

/// Hands over each row of a file that the format's encoder wrote. A column that the file lacks is null.
pub type Decode = fn(Table, Vec<u8>, &mut dyn FnMut(&[Cell<'_>]) -> Fallible<()>) -> Fallible<()>;

/// Writes one file. Both methods return its next bytes.
pub trait Encoder {
    /// Adds rows.
    fn push(&mut self, rows: &Rows) -> Fallible<Vec<u8>>;

    /// Ends the file.
    fn finish(&mut self) -> Fallible<Vec<u8>>;
}

/// An entry in the registry of codecs.
pub struct CodecRegistration(pub &'static Codec);

inventory::collect!(CodecRegistration);

/// The codec of a file with the name of a part.
pub(super) fn codec_for(name: &str) -> Option<&'static Codec> {
    let mut codecs = inventory::iter::<CodecRegistration>().map(|entry| entry.0);
    codecs.find(|codec| part_number(name, codec.name).is_some())
}

pub(super) fn codec_named(label: &Label) -> Option<&'static Codec> {
    inventory::iter::<CodecRegistration>().map(|entry| entry.0).find(|codec| codec.name == label.format)
}

/// The codec of the folder of tables at `path`.
pub(crate) fn codec_of(path: &Path) -> Fallible<&'static Codec> {
    let mut parts = fs::read_dir(path.join(Table::Sessions.name())).into_iter().flatten().flatten();
    let codec = parts.find_map(|entry| codec_for(&entry.file_name().to_string_lossy()));
    let label = fs::read(path.join(OWN).join(LABEL)).ok().and_then(|json| serde_json::from_slice(&json).ok());
    let codec = codec.or_else(|| codec_named(&label?));
    Ok(codec.ok_or("it is not a folder of tables that sessum made")?)
}
