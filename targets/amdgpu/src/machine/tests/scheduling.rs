//! The orders that the scheduler must find, and those that it must keep.

use warpwave_amdgpu_isa::{Opcode, Subtarget};

use super::examples::{at, compile, compile_with, mnemonics, store};
use crate::machine::{Builder, Classes, Controls, Operand, Reg, Request, Settings};

/// One letter for each line that starts with one of the prefixes.
fn pattern(lines: &[String], letters: &[(&str, char)]) -> String {
    let letter = |line: &String| letters.iter().find(|(prefix, _)| line.starts_with(prefix));
    lines
        .iter()
        .filter_map(letter)
        .map(|&(_, letter)| letter)
        .collect()
}

fn chain(builder: &mut Builder, opcode: Opcode, start: Operand, links: usize) -> Reg {
    let first = builder.emit(opcode, &[start]);
    (1..links).fold(first, |value, _| builder.emit(opcode, &[value.into()]))
}

#[test]
fn independent_chains_interleave() {
    let lines = compile(Subtarget::GFX1100, |builder, lane, base| {
        let [left, right] =
            [Opcode::VNotB32, Opcode::VBfrevB32].map(|opcode| chain(builder, opcode, lane, 4));
        let both = builder.emit(Opcode::VXorB32, &[left.into(), right.into()]);
        store(builder, lane, base, both);
    });
    assert_eq!(
        pattern(&lines, &[("v_not", 'a'), ("v_bfrev", 'b')]),
        "abababab"
    );
}

#[test]
fn comparisons_go_ahead_of_their_selects_and_need_no_no_ops() {
    let lines = compile(Subtarget::GFX942, |builder, lane, base| {
        let mut value = builder.emit(Opcode::VNotB32, &[lane]);
        for bound in 0..6 {
            let mask = builder.emit(Opcode::VCmpLtU32, &[Operand::constant32(bound), lane]);
            value = builder.emit(
                Opcode::VCndmaskB32,
                &[Operand::constant32(bound), value.into(), mask.into()],
            );
        }
        store(builder, lane, base, value);
    });
    assert!(!mnemonics(&lines).contains("s_nop"), "{lines:?}");
}

#[test]
fn arithmetic_passes_a_barrier_and_an_lds_load_does_not() {
    let lines = compile(Subtarget::GFX1100, |builder, lane, base| {
        let loaded = builder.emit_with(Opcode::GlobalLoadB32, &[lane, base], at(0));
        builder.emit_effect(Opcode::DsStoreB32, &[lane, loaded.into()], at(0));
        builder.emit_effect(Opcode::SBarrier, &[], Controls::default());
        let address = builder.emit(Opcode::VNotB32, &[lane]);
        let shared = builder.emit_with(Opcode::DsLoadB32, &[address.into()], at(0));
        store(builder, lane, base, shared);
    });
    assert_eq!(
        mnemonics(&lines),
        "global_load_b32 v_not_b32_e32 s_waitcnt ds_store_b32 s_barrier ds_load_b32 s_waitcnt global_store_b32 s_endpgm"
    );
}

#[test]
fn loads_overlap_however_few_registers_there_are() {
    const LOADS: i32 = 96;
    let settings = Settings {
        wanted_vectors: 32,
        ..Settings::kernel(Subtarget::GFX1100)
    };
    let lines = compile_with(settings, |builder, lane, base| {
        let load = |index| builder.emit_with(Opcode::GlobalLoadB32, &[lane, base], at(4 * index));
        let loaded: Vec<Reg> = (0..LOADS).map(load).collect();
        let add = |sum: Reg, next: Reg| builder.emit(Opcode::VXorB32, &[sum.into(), next.into()]);
        let sum = loaded.into_iter().reduce(add).unwrap();
        store(builder, lane, base, sum);
    });
    assert_eq!(
        pattern(&lines, &[("scratch", 's'), ("s_waitcnt vmcnt(0)", 'w')]),
        "w"
    );
}

#[test]
fn a_scheduling_barrier_lets_only_its_classes_pass() {
    for (mask, expected) in [(0, "aaL"), (0x2, "aaL"), (0x20, "Laa")] {
        let lines = compile(Subtarget::GFX1100, |builder, lane, base| {
            let first = builder.emit_with(Opcode::DsLoadB32, &[lane], at(0));
            let computed = chain(builder, Opcode::VNotB32, first.into(), 2);
            builder.emit_effect(Opcode::DsStoreB32, &[lane, computed.into()], at(0));
            builder.request(Request::Barrier {
                passing: Classes::from_mask(mask),
            });
            let loaded = builder.emit_with(Opcode::GlobalLoadB32, &[lane, base], at(0));
            store(builder, lane, base, loaded);
        });
        assert_eq!(
            pattern(&lines, &[("v_not", 'a'), ("global_load", 'L')]),
            expected
        );
    }
}

/// The order of four LDS loads and two products that do not depend on them.
fn order_under(requests: &[Request]) -> String {
    let lines = compile(Subtarget::GFX942, |builder, lane, base| {
        let factor = builder
            .emit_with(Opcode::GlobalLoadB64, &[lane, base], at(0))
            .into();
        let loads =
            [0, 4, 8, 12].map(|offset| builder.emit_with(Opcode::DsLoadB32, &[lane], at(offset)));
        let product = |start| {
            builder.emit(
                Opcode::VMfmaF3232x32x8F16,
                &[factor, factor, Operand::constant32(start)],
            )
        };
        let products = [0, 1].map(product);
        requests
            .iter()
            .for_each(|&request| builder.request(request));
        loads
            .into_iter()
            .chain(products)
            .for_each(|value| store(builder, lane, base, value.dword(0)));
    });
    pattern(&lines, &[("ds_read", 'L'), ("v_mfma", 'M')])
}

#[test]
fn groups_and_strategies_order_their_classes() {
    let group = |classes, size| Request::Group {
        classes,
        size,
        pipeline: 0,
    };
    let [product, loads] = [group(Classes::MATRIX, 1), group(Classes::LDS_LOAD, 3)];
    assert_eq!(order_under(&[]), "LLLLMM");
    assert_eq!(order_under(&[product, loads, product, loads]), "MLLLML");
    assert_eq!(order_under(&[Request::of_strategy(0)]), "LLMLLM");
}
