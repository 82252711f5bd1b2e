//! Where spill code goes, and what the checker refuses.

use warpwave_amdgpu_isa::{Opcode, Subtarget};

use super::examples::{at, compile_with, store};
use crate::machine::{Builder, Condition, File, Operand, Pipeline, Reg, Settings, registers};

fn tight() -> Settings {
    Settings {
        wanted_sgprs: 24,
        wanted_vectors: 24,
        ..Settings::kernel(Subtarget::GFX1100)
    }
}

/// Emits a loop with a scalar counter around `body`.
fn repeat(builder: &mut Builder, body: impl FnOnce(&mut Builder)) {
    let counter = builder.new_reg(File::Scalar, 1);
    let (header, exit) = (builder.create_block(&[counter]), builder.create_block(&[]));
    builder.jump(header, &[Operand::constant32(0)]);
    builder.begin_block(header);
    body(builder);
    let next = builder
        .emit(Opcode::SAddI32, &[counter.into(), Operand::constant32(1)])
        .into();
    let again = Condition::Scalar(Opcode::SCmpLtU32, [next, Operand::constant32(9)]);
    builder.branch(again, (header, &[next]), (exit, &[]));
    builder.begin_block(exit);
}

fn loop_of(lines: &[String]) -> String {
    let from_header = lines.iter().skip_while(|line| !line.ends_with(':'));
    from_header
        .take_while(|line| !line.starts_with("s_cbranch"))
        .cloned()
        .collect()
}

#[test]
fn what_a_loop_does_not_read_is_spilled_around_it() {
    let lines = compile_with(tight(), |builder, lane, base| {
        let vector = |index| builder.emit_with(Opcode::GlobalLoadB32, &[lane, base], at(4 * index));
        let vectors: Vec<Reg> = (0..40).map(vector).collect();
        let scalar = |index| builder.emit_with(Opcode::SLoadB32, &[base], at(4 * index));
        let scalars: Vec<Reg> = (0..40).map(scalar).collect();
        let read_all = |builder: &mut Builder, count| {
            let values = vectors.iter().zip(&scalars).take(count);
            for (&vector, &scalar) in values {
                let sum = builder.emit(Opcode::VXorB32, &[scalar.into(), vector.into()]);
                store(builder, lane, base, sum);
            }
        };
        read_all(builder, 40);
        repeat(builder, |builder| read_all(builder, 8));
        read_all(builder, 40);
    });
    for spill_code in ["scratch_", "lane_b32"] {
        assert!(
            lines.concat().contains(spill_code) && !loop_of(&lines).contains(spill_code),
            "{lines:#?}"
        );
    }
}

#[test]
fn a_family_of_addresses_is_computed_again_and_not_spilled() {
    let lines = compile_with(tight(), |builder, lane, _| {
        let address =
            |index: u32| builder.emit(Opcode::VXorB32, &[Operand::constant32(16 * index), lane]);
        let addresses: Vec<Reg> = (1..40).map(address).collect();
        repeat(builder, |builder| {
            for &address in &addresses {
                builder.emit_effect(Opcode::DsStoreB32, &[address.into(), lane], at(0));
            }
        });
    });
    assert!(
        !lines.concat().contains("scratch_") && loop_of(&lines).contains("v_xor"),
        "{lines:#?}"
    );
}

#[test]
fn the_checker_sees_a_write_that_reaches_a_read_only_round_a_loop() {
    let (mut builder, mut pipeline) = (Builder::default(), Pipeline::default());
    builder.reset(Settings {
        optimize: false,
        ..tight()
    });
    let lane = builder.input(Reg::vgpr(0, 1));
    let mut later = lane;
    repeat(&mut builder, |builder| {
        later = builder.emit(Opcode::VNotB32, &[lane.into()]);
        builder.emit_effect(Opcode::DsStoreB32, &[later.into(), later.into()], at(0));
    });
    builder.ret(&[]);
    builder.finish().unwrap();
    pipeline.control_flow.lower(&mut builder).unwrap();
    let locations = pipeline
        .allocator
        .allocate(&mut builder)
        .unwrap()
        .locations
        .clone();
    let mut allocation = registers::Allocation {
        locations,
        ..Default::default()
    };
    assert_eq!(registers::check(&builder.program, &allocation), Ok(()));
    allocation.locations[later.id() as usize] = allocation.locations[lane.id() as usize];
    let refusal = registers::check(&builder.program, &allocation).unwrap_err();
    assert!(refusal.to_string().contains("destroys"));
}
