#![no_main]

// Restoring the magic number keeps every mutation in the bitcode reader.
libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    warpwave_fuzz::compile_or_refuse(&[b"BC\xc0\xde", input.get(4..).unwrap_or_default()].concat());
});
