//! What the fuzz targets share.

mod bundle;
#[path = "../../tests/invariants.rs"]
mod invariants;
#[path = "../../tests/mutation.rs"]
mod mutation;

use sessum_adapters as _;
use sessum_core::model::Session;
use sessum_core::{Detail, SharedAdapter};

pub use self::bundle::unpack;

/// Reads files from memory, and panics unless all that comes out is sound.
pub fn read(files: Vec<(String, Vec<u8>)>, adapters: Vec<impl Into<SharedAdapter>>) -> Vec<Session> {
    invariants::read(invariants::reader(files).adapters(adapters)).0
}

/// The same with the built-in adapters, and then in one further way, which `choice` picks.
pub fn read_twice(files: Vec<(String, Vec<u8>)>, choice: usize) {
    let reader = invariants::reader(files);
    let (sessions, _) = invariants::read(reader.clone().detail(Detail::Media));
    match choice % 2 {
        0 => invariants::assert_outline_agrees(reader, &sessions),
        _ => invariants::assert_export_reads_back(&sessions),
    }
}

/// A mutator for libFuzzer, which two times in three changes a JSON value or a line and not bytes.
pub fn mutate(data: &mut [u8], size: usize, max_size: usize, seed: u32) -> usize {
    let mut rng = fastrand::Rng::with_seed(seed.into());
    if rng.u8(..3) == 0 {
        return libfuzzer_sys::fuzzer_mutate(data, size, max_size);
    }
    let mut text = data[..size].to_vec();
    mutation::mutate(&mut text, &mut rng);
    text.truncate(max_size);
    data[..text.len()].copy_from_slice(&text);
    text.len()
}
