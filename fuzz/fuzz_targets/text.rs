#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| warpwave_fuzz::compile_or_refuse(input));
