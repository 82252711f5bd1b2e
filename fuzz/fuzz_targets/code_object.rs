#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| drop(warpwave_sim::amdgcn::run(
    bytes,
    &warpwave_fuzz::short_launch()
)));
