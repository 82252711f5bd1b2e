//! Seeded random functions go through every pass, and must then do on a small model of a wave what they do lane by lane.

mod allocation;
mod examples;
mod programs;
mod scheduling;
mod wave;

use warpwave_amdgpu_isa::Subtarget;

use self::programs::{Shape, TestFunction};
use self::wave::Wave;
use super::{Builder, Pipeline, Settings};

/// SplitMix64.
pub(super) struct Random(u64);

impl Random {
    pub(super) fn new(seed: u64) -> Self {
        Self(seed)
    }

    pub(super) fn below(&mut self, bound: u32) -> u32 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        ((mixed ^ mixed >> 31) % u64::from(bound)) as u32
    }
}

/// What the allocator did to the kernels.
#[derive(Default)]
struct Totals {
    spilled_sgprs: u32,
    spilled_vgprs: u32,
    cuts: usize,
}
fn agree_with_their_lanes(shape: Shape, seeds: u64) -> Totals {
    let (mut builder, mut pipeline) = (Builder::default(), Pipeline::default());
    let mut totals = Totals::default();
    for (seed, subtarget) in
        (0..seeds).flat_map(|seed| [(seed, Subtarget::GFX1100), (seed, Subtarget::GFX942)])
    {
        let mut random = Random::new(seed);
        let mut functions = Vec::new();
        for callees in 0..=shape.callees {
            functions.push(TestFunction::random(
                &mut random,
                Shape { callees, ..shape },
            ));
        }
        let mut codes = Vec::new();
        for (index, function) in functions.iter().enumerate() {
            let is_kernel = index + 1 == functions.len();
            builder.reset(Settings {
                is_kernel,
                min_waves: shape.min_waves,
                wanted_sgprs: shape.registers,
                wanted_vectors: shape.registers,
                verify: true,
                optimize: seed % 5 != 0,
                ..Settings::kernel(subtarget)
            });
            // Large and over-aligned objects push the spill slots beyond the reach of an offset.
            builder.reserve_stack(
                [0, 40, 5000][(seed as usize + index) % 3],
                [4, 64][seed as usize % 2],
            );
            function.build(&mut builder);
            let code = pipeline.run(&mut builder);
            codes.push(code.unwrap_or_else(|error| {
                panic!("seed {seed}, {subtarget:?}: {error}\n{}", builder.program)
            }));
        }
        let kernel = &codes[shape.callees as usize];
        totals.spilled_sgprs += kernel.resources.spilled_sgprs;
        totals.spilled_vgprs += kernel.resources.spilled_vgprs;
        totals.cuts += pipeline.allocator.cuts();
        let uniform_input = random.below(u32::MAX);
        let lanes = if shape.operations > 100 {
            3
        } else {
            subtarget.wave_size() - random.below(4)
        };
        let inputs: Vec<u32> = (0..lanes).map(|_| random.below(u32::MAX)).collect();
        let traces = Wave::run(subtarget, &codes, uniform_input, &inputs);
        for (lane, &input) in inputs.iter().enumerate() {
            let mut expected = Vec::new();
            programs::evaluate(&functions, [input, uniform_input], &mut expected);
            assert!(
                traces[lane] == expected,
                "seed {seed}, {subtarget:?}, lane {lane}:\n{}",
                text(kernel)
            );
        }
    }
    totals
}

fn text(code: &super::Code) -> String {
    let mut text = String::new();
    code.print(0, &|_| "symbol", std::iter::empty(), &mut text);
    text
}

const SMALL: Shape = Shape {
    blocks: 12,
    operations: 4,
    divergent_percent: 60,
    keeps_values_alive: false,
    callees: 0,
    min_waves: 1,
    registers: u32::MAX,
};

#[test]
fn divergent_graphs() {
    agree_with_their_lanes(SMALL, 150);
}

#[test]
fn mostly_uniform_graphs() {
    agree_with_their_lanes(
        Shape {
            divergent_percent: 15,
            ..SMALL
        },
        100,
    );
}

#[test]
fn uniform_graphs_with_scalar_parameters() {
    agree_with_their_lanes(
        Shape {
            divergent_percent: 0,
            ..SMALL
        },
        40,
    );
}

#[test]
fn calls_preserve_what_they_must() {
    agree_with_their_lanes(
        Shape {
            blocks: 5,
            operations: 8,
            callees: 2,
            keeps_values_alive: true,
            ..SMALL
        },
        20,
    );
}

#[test]
fn both_files_spill() {
    let crowded = Shape {
        blocks: 6,
        operations: 200,
        keeps_values_alive: true,
        min_waves: 16,
        ..SMALL
    };
    let totals = agree_with_their_lanes(crowded, 3);
    assert!(totals.spilled_sgprs > 0 && totals.spilled_vgprs > 0);
}

#[test]
fn scalar_spills_outgrow_their_lanes() {
    let huge = Shape {
        blocks: 2,
        operations: 1500,
        keeps_values_alive: true,
        min_waves: 16,
        ..SMALL
    };
    let sgprs = agree_with_their_lanes(huge, 1).spilled_sgprs;
    // At this occupancy, the lanes hold 384 SGPRs on gfx1100 and 512 on gfx942.
    assert!(sgprs > 384 + 512, "{sgprs}");
}

#[test]
fn many_larger_graphs() {
    for divergent_percent in [10, 40, 90] {
        agree_with_their_lanes(
            Shape {
                blocks: 30,
                operations: 2,
                divergent_percent,
                ..SMALL
            },
            250,
        );
    }
    agree_with_their_lanes(
        Shape {
            blocks: 14,
            operations: 50,
            keeps_values_alive: true,
            min_waves: 16,
            ..SMALL
        },
        25,
    );
}

#[test]
fn few_registers_spill_and_split() {
    let tight = Shape {
        blocks: 14,
        operations: 20,
        keeps_values_alive: true,
        registers: 16,
        ..SMALL
    };
    let totals = agree_with_their_lanes(tight, 150);
    assert!(totals.spilled_sgprs > 0 && totals.spilled_vgprs > 0 && totals.cuts > 0);
}
