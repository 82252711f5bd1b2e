#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| drop(warpwave_sim::ptx::Program::parse(text)));
