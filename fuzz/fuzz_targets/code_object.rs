#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| drop(warpwave_sim::amdgcn::CodeObject::parse(bytes)));
