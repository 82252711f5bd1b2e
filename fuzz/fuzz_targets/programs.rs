//! Generated kernels must leave the same memory as IR and as each processor's code.

#![no_main]

// The tests use more of the generator than this target does.
#[allow(dead_code, unused_imports)]
#[path = "../../tests/generator/mod.rs"]
mod generator;

use generator::{Block, Recipe, Statement};
use warpwave::Source;
use warpwave::diff::{Comparison, Obstacle, Verdict};

/// The seeds of a block and of its statements.
type BlockSeeds = (u64, Vec<u64>);

fn block((seed, statements): BlockSeeds) -> Block {
    Block {
        seed,
        statements: statements
            .into_iter()
            .take(12)
            .map(|seed| Statement {
                seed,
                fixed: None,
                partner: None,
            })
            .collect(),
    }
}

libfuzzer_sys::fuzz_target!(|input: (u64, Vec<Vec<BlockSeeds>>)| {
    let functions = input
        .1
        .into_iter()
        .filter(|blocks| !blocks.is_empty())
        .take(3);
    let functions: Vec<Vec<Block>> = functions
        .map(|blocks| blocks.into_iter().take(8).map(block).collect())
        .collect();
    if functions.is_empty() {
        return;
    }
    let (text, launch) = Recipe {
        seed: input.0,
        functions,
    }
    .write();
    let module = Source::new("generated.ll", &text)
        .read()
        .expect("the generator writes valid IR");
    for finding in Comparison::new(&module)
        .on_launch(&*warpwave_fuzz::COMPILERS, &launch)
        .expect("the launch fits")
    {
        let is_sound = matches!(
            finding.verdict,
            Verdict::Agree | Verdict::Skipped(Obstacle::Ir)
        );
        assert!(is_sound, "{}: {}\n{text}", finding.cpu, finding.reason);
    }
});
