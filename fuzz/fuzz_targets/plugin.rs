//! The plugin protocol, with a real process that gives the input as its answer to `scan` and to `read`.

#![no_main]

use std::sync::LazyLock;

use serde::Deserialize;
use sessum_adapters::plugin::{Limits, Plugins};
use sessum_core::Text;

const PLAYER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/player");
const ANSWER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/artifacts/plugin/answer");

static PLUGINS: LazyLock<Plugins> = LazyLock::new(|| Plugins::start([PLAYER], Limits::default()).unwrap());

#[derive(Deserialize)]
struct Tag {
    #[serde(rename = "type")]
    name: String,
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    // Any other line ends the process, with a finding that is right. The tests in `tests/plugins.rs` cover that.
    let is_reply = |line: &&str| Text::from(*line).parse::<Tag>().is_some_and(|tag| tag.name != "end");
    let input = String::from_utf8_lossy(input);
    std::fs::write(ANSWER, input.split('\n').filter(is_reply).collect::<Vec<_>>().join("\n")).unwrap();
    let files = ["/a.play", "/a.part"].map(|path| (path.to_owned(), b"{}".to_vec()));
    sessum_fuzz::read(files.into(), PLUGINS.adapters().split_off(sessum_core::adapters().len()));
});

libfuzzer_sys::fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    sessum_fuzz::mutate(data, size, max_size, seed)
});
