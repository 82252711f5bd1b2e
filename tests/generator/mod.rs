//! Generates well-defined kernels from a recipe that proptest can shrink.
//!
//! A recipe is functions of blocks of statements. Each statement has a seed of its own, so removing one leaves the
//! others much as they were. Every value that is not used is stored, and the interpreter of the IR says what it may be.

mod aliased;
mod chosen;
mod control;
mod cooperating;
mod guarded;
mod memory;
mod objects;
mod operations;
mod raw;
mod script;
mod solved;
mod structured;
mod types;
mod writer;

use proptest::collection::vec;
use proptest::prelude::*;
use warpwave::diff::Dice;
use warpwave::run::{Argument, Launch};
use warpwave_core::ValueType;

pub(crate) use aliased::aliased_programs;
pub(crate) use chosen::chosen_programs;
pub(crate) use cooperating::{warp_programs, wave_programs};
pub(crate) use guarded::guarded_programs;
pub(crate) use objects::object_programs;
pub(crate) use operations::{OPERATIONS, Operation};
pub(crate) use raw::{RawProgram, raw_programs};
pub(crate) use script::ThemedProgram;
pub(crate) use solved::solved_programs;
pub(crate) use types::{FLOATS, Type};
use writer::Writer;

#[derive(Clone, Debug)]
pub(crate) struct Recipe {
    /// Chooses the dialect, the launch and the types that statements favour.
    pub seed: u64,
    /// The kernel comes last. A function calls only earlier ones.
    pub functions: Vec<Vec<Block>>,
}

#[derive(Clone, Debug)]
pub(crate) struct Block {
    pub statements: Vec<Statement>,
    /// Chooses the terminator.
    pub seed: u64,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Statement {
    pub seed: u64,
    /// What it does and to which type, unless the seed chooses.
    pub fixed: Option<(&'static Operation, Type)>,
    /// The other element of a conversion, where it is of the right kind.
    pub partner: Option<ValueType>,
}

pub(crate) fn recipes() -> impl Strategy<Value = Recipe> {
    let seed = || any::<u64>().no_shrink();
    let function = move |blocks: usize, statements: usize| {
        let block = (
            vec(
                seed().prop_map(|seed| Statement {
                    seed,
                    fixed: None,
                    partner: None,
                }),
                0..=statements,
            ),
            seed(),
        );
        vec(
            block.prop_map(|(statements, seed)| Block { statements, seed }),
            1..=blocks,
        )
    };
    let helpers = prop_oneof![3 => Just(Vec::new()), 1 => vec(function(3, 3), 1..3)];
    (
        seed(),
        helpers,
        prop_oneof![function(1, 16), function(9, 3)],
    )
        .prop_map(|(seed, mut functions, kernel)| {
            functions.push(kernel);
            Recipe { seed, functions }
        })
}

const AMDGPU_HEADER: &str =
    "target datalayout = \"e-p3:32:32-p5:32:32-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-A5-G1\"
target triple = \"amdgcn-amd-amdhsa\"";
const NVPTX_HEADER: &str = "target datalayout = \"e-i64:64-i128:128-v16:16-v32:32\"
target triple = \"nvptx64-nvidia-cuda\"";

impl Recipe {
    /// The module's text, and the launch of its kernel.
    pub(crate) fn write(&self) -> (String, Launch) {
        let mut writer = Writer::new(&mut Dice::new(self.seed));
        let functions: Vec<_> = (1..)
            .zip(&self.functions)
            .map(|(count, blocks)| writer.function(blocks, count == self.functions.len()))
            .collect();
        let header = if writer.is_amdgpu {
            AMDGPU_HEADER
        } else {
            NVPTX_HEADER
        };
        let stride = writer.output_bytes.next_multiple_of(memory::MAX_ALIGN);
        let text = format!("{header}\n\n{}\n{}", writer.globals, functions.join("\n"))
            .replace("STRIDE", &stride.to_string());
        let output = vec![0xee; stride * writer.threads as usize];
        let arguments = [Argument::Buffer(writer.input), Argument::Buffer(output)]
            .into_iter()
            .chain(writer.arguments);
        (
            text,
            Launch::new(
                "kernel",
                [1; 3],
                [writer.threads, 1, 1],
                arguments.collect(),
            ),
        )
    }
}
