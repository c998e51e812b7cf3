//! Every built-in adapter, from discovery to requests, on a folder in memory.

#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| sessum_fuzz::read_twice(sessum_fuzz::unpack(input), input.len()));

libfuzzer_sys::fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    sessum_fuzz::mutate(data, size, max_size, seed)
});
