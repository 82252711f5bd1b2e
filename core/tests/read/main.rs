//! The readers, the verifier, the printer, the linker and the builder.

mod builder;
mod cfg;
mod damage;
mod dialects;
mod errors;
mod formats;
mod link;

use proptest::test_runner::{Config, RngSeed};
use warpwave_core::ir::Module;
use warpwave_core::read::read;

const MODERN_TEXT: &[u8] = include_bytes!("data/modern.ll");
const MODERN_BITCODE: &[u8] = include_bytes!("data/modern.bc");
const TYPED_TEXT: &[u8] = include_bytes!("data/typed.ll");
const TYPED_BITCODE: &[u8] = include_bytes!("data/typed.bc");

fn module(input: impl AsRef<[u8]>) -> Module {
    read(input.as_ref())
        .unwrap_or_else(|error| panic!("{}", error.in_source("in.ll", input.as_ref()).report()))
}

#[track_caller]
fn assert_prints(module: &Module, pieces: &[&str]) {
    let text = module.to_string();
    for piece in pieces {
        assert!(text.contains(piece), "no `{piece}` in:\n{text}");
    }
}

/// The same cases in every run.
fn seeded(cases: u32) -> Config {
    Config {
        cases,
        rng_seed: RngSeed::Fixed(0),
        failure_persistence: None,
        ..Config::default()
    }
}
