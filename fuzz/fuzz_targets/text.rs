#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| warpwave_fuzz::compile_or_refuse(input));

libfuzzer_sys::fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    warpwave_fuzz::mutate_text(data, size, max_size, seed)
});
