#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| drop(warpwave_sim::ptx::run(
    text,
    &warpwave_fuzz::short_launch()
)));

libfuzzer_sys::fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    warpwave_fuzz::mutate_text(data, size, max_size, seed)
});
