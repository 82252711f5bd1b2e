//! Generated programs must leave the same memory as IR, as a legal DAG and as emitted code.

use std::cell::Cell;
use std::path::Path;

use libtest_mimic::{Failed, Trial};
use proptest::strategy::Strategy;
use proptest::test_runner::{Config, RngSeed, TestCaseError, TestError, TestRunner};
use warpwave::Compiler;
use warpwave::run::Launch;
use warpwave_core::ValueType;

use crate::case;
use crate::generator::{
    Block, FLOATS, OPERATIONS, Operation, RawProgram, Recipe, Statement, ThemedProgram, Type,
    aliased_programs, chosen_programs, guarded_programs, object_programs, raw_programs, recipes,
    solved_programs, warp_programs, wave_programs,
};

const SHARDS: u64 = 8;
const QUICK_PROGRAMS: u64 = 400;

/// How the names of a vendor's processors begin.
const NVIDIA: &str = "sm_";
const AMD: &str = "gfx";
const BOTH: &[&str] = &[NVIDIA, AMD];

/// What a generator makes.
trait Program: std::fmt::Debug {
    fn text_and_launch(&self) -> (String, Launch);
    /// Chooses the processors and the optimisation level.
    fn seed(&self) -> u64;
}

macro_rules! programs {
    ($($program:ty),*) => {$(
        impl Program for $program {
            fn text_and_launch(&self) -> (String, Launch) {
                self.write()
            }

            fn seed(&self) -> u64 {
                self.seed
            }
        }
    )*};
}
programs!(Recipe, RawProgram, ThemedProgram);

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |value| {
        value
            .parse()
            .unwrap_or_else(|_| panic!("{name} is not a number"))
    })
}

/// For the chosen processors whose names start with `prefix`.
fn compilers(prefix: &str) -> Vec<Compiler> {
    let chosen = std::env::var("WARPWAVE_CPUS").unwrap_or_else(|_| case::CPUS.join(","));
    case::compilers(chosen.split(',').filter(|cpu| cpu.starts_with(prefix)))
}

fn shards<S: Strategy<Value: Program> + 'static>(
    name: &str,
    programs: fn() -> S,
    vendors: &'static [&str],
) -> impl Iterator<Item = Trial> {
    (0..SHARDS).map(move |shard| {
        Trial::test(format!("{name}::{shard}"), move || {
            generated_programs(shard, programs(), vendors)
        })
    })
}

pub(crate) fn trials() -> Vec<Trial> {
    // An operation is listed more than once to make it more likely.
    let is_first = |&(index, operation): &(usize, &Operation)| {
        !OPERATIONS[..index]
            .iter()
            .any(|earlier| earlier.repeats(operation))
    };
    let sweeps = OPERATIONS
        .iter()
        .enumerate()
        .filter(is_first)
        .map(|(index, operation)| {
            Trial::test(
                format!("every_type::{index}_{}", operation.name.replace(' ', "_")),
                move || every_type(operation, index as u64),
            )
        });
    shards("generated_programs", recipes, BOTH)
        .chain(shards("raw_programs", raw_programs, BOTH))
        .chain(shards("aliased_programs", aliased_programs, BOTH))
        .chain(shards("guarded_programs", guarded_programs, BOTH))
        .chain(shards("chosen_programs", chosen_programs, BOTH))
        .chain(shards("solved_programs", solved_programs, BOTH))
        .chain(shards("object_programs", object_programs, BOTH))
        .chain(shards("warp_programs", warp_programs, &[NVIDIA]))
        .chain(shards("wave_programs", wave_programs, &[AMD]))
        .chain(sweeps)
        .collect()
}

/// Tells whether the program was well defined.
fn check(
    recipe: &impl Program,
    compilers: impl IntoIterator<Item = Compiler>,
) -> Result<bool, String> {
    let (text, launch) = recipe.text_and_launch();
    let module = case::read(&text)?;
    let findings = case::comparison(&module, &text)
        .on_launch(&case::at_level(compilers, opt_level(recipe)), &launch);
    case::require_agreement(&findings.map_err(|fault| fault.to_string())?, true)
}

fn opt_level(recipe: &impl Program) -> u8 {
    if recipe.seed() % 16 == 15 { 0 } else { 2 }
}

/// Writes a failing program as a file test.
fn save(recipe: &impl Program, name: &str, reason: impl std::fmt::Display) -> Failed {
    let ((text, launch), path) = (
        recipe.text_and_launch(),
        Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("{name}.ll")),
    );
    let contents = format!(
        "; optimize: {}\n{}\n{text}",
        opt_level(recipe),
        case::directive(&launch)
    );
    match std::fs::write(&path, contents) {
        Ok(()) => format!(
            "{reason}\nto replay it, copy {} into tests/files",
            path.display()
        )
        .into(),
        Err(error) => format!("{reason}\n{}: {error}\n{text}", path.display()).into(),
    }
}

/// Each program runs on one processor of each vendor, which its seed chooses.
fn generated_programs(
    shard: u64,
    programs: impl Strategy<Value: Program>,
    vendors: &[&str],
) -> Result<(), Failed> {
    let (count, seed) = (
        setting("WARPWAVE_PROGRAMS", QUICK_PROGRAMS).div_ceil(SHARDS),
        setting("WARPWAVE_SEED", 0) * SHARDS + shard,
    );
    let config = Config {
        cases: count as u32,
        rng_seed: RngSeed::Fixed(seed),
        failure_persistence: None,
        max_shrink_iters: setting("WARPWAVE_SHRINKS", 400) as u32,
        ..Config::default()
    };
    let vendors: Vec<_> = vendors.iter().map(|prefix| compilers(prefix)).collect();
    let undefined = Cell::new(0);
    let outcome = TestRunner::new(config).run(&programs, |recipe| {
        let chosen = vendors
            .iter()
            .filter_map(|all| all.get((recipe.seed() >> 32) as usize % all.len().max(1)))
            .cloned();
        undefined.set(
            undefined.get() + u64::from(!check(&recipe, chosen).map_err(TestCaseError::fail)?),
        );
        Ok(())
    });
    match outcome {
        Err(TestError::Fail(reason, recipe)) => {
            Err(save(&recipe, &format!("generated_{seed}"), reason))
        }
        Err(error) => Err(error.into()),
        Ok(()) if undefined.get() > 1 + count / 50 => {
            Err(format!("{} of {count} programs were undefined", undefined.get()).into())
        }
        Ok(()) => Ok(()),
    }
}

/// One operation on each kind of element, as a scalar and in vectors that are packed, widened and split, on every
/// processor. The compiler's own verifier sees to it that nothing illegal survives.
fn every_type(operation: &'static Operation, index: u64) -> Result<(), Failed> {
    let (compilers, seed) = (compilers(""), setting("WARPWAVE_SEED", 0));
    let elements = || {
        [1, 8, 16, 24, 32, 64, 128]
            .map(ValueType::int)
            .into_iter()
            .chain(FLOATS)
    };
    for element in elements() {
        let types = [None, Some(2), Some(3), Some(4)].map(|lanes| Type { element, lanes });
        if !operation.accepts(types[0]) {
            continue;
        }
        let mut dice =
            warpwave::diff::Dice::new(seed << 32 ^ index << 16 ^ u64::from(element.bits()));
        let pairs = elements()
            .filter(|_| operation.converts())
            .map(|partner| (types[0], Some(partner)));
        let statements = pairs.chain(types.map(|ty| (ty, None)));
        let statements = statements.map(|(ty, partner)| Statement {
            seed: dice.bits(),
            fixed: Some((operation, ty)),
            partner,
        });
        let functions = vec![vec![Block {
            statements: statements.collect(),
            seed: 0,
        }]];
        let recipe = Recipe {
            seed: dice.bits(),
            functions,
        };
        match check(&recipe, compilers.clone()) {
            Ok(true) => {}
            failure => {
                return Err(save(
                    &recipe,
                    &format!("every_type_{index}"),
                    failure.err().unwrap_or("undefined".into()),
                ));
            }
        }
    }
    Ok(())
}
