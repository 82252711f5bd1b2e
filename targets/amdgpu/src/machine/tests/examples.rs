//! Small functions whose exact code matters.

use warpwave_amdgpu_isa::{Counters, Opcode, Subtarget, Switches};

use crate::machine::{
    AssemblyInput, AssemblyOutput, Builder, Condition, Controls, File, InlineAssembly, MemoryOrder,
    Operand, Pipeline, Reg, Settings, registers,
};

/// The kernel's lines, without issue hints. Its body gets the lane's number and a scalar base address.
pub(super) fn compile(
    subtarget: Subtarget,
    body: impl FnOnce(&mut Builder, Operand, Operand),
) -> Vec<String> {
    compile_with(Settings::kernel(subtarget), body)
}

pub(super) fn compile_with(
    settings: Settings,
    body: impl FnOnce(&mut Builder, Operand, Operand),
) -> Vec<String> {
    let mut builder = Builder::default();
    builder.reset(Settings {
        verify: true,
        ..settings
    });
    let (lane, base) = (
        builder.input(Reg::vgpr(0, 1)),
        builder.input(Reg::sgpr(0, 2)),
    );
    body(&mut builder, lane.into(), base.into());
    builder.ret(&[]);
    let code = Pipeline::default().run(&mut builder).unwrap();
    super::text(&code)
        .lines()
        .filter(|line| !line.contains("s_delay_alu") && !line.contains("s_clause"))
        .map(|line| line.trim().to_owned())
        .collect()
}

pub(super) fn mnemonics(lines: &[String]) -> String {
    lines
        .iter()
        .filter_map(|line| line.split(' ').next())
        .filter(|word| !word.ends_with(':'))
        .collect::<Vec<_>>()
        .join(" ")
}

pub(super) fn at(offset: i32) -> Controls {
    Controls::memory(offset, Switches::empty(), MemoryOrder::Plain)
}

pub(super) fn store(builder: &mut Builder, lane: Operand, base: Operand, value: Reg) {
    builder.emit_effect(Opcode::GlobalStoreB32, &[lane, base, value.into()], at(0));
}

#[test]
fn a_diamond_takes_three_mask_instructions_and_no_copy() {
    let lines = compile(Subtarget::GFX1100, |builder, lane, base| {
        let merged = builder.new_reg(File::Vector, 1);
        let [then, otherwise] = [(); 2].map(|()| builder.create_block(&[]));
        let join = builder.create_block(&[merged]);
        let mask = builder.emit(Opcode::VCmpLtU32, &[Operand::constant32(5), lane]);
        builder.branch(Condition::Divergent(mask), (then, &[]), (otherwise, &[]));
        for (block, opcode) in [(then, Opcode::VNotB32), (otherwise, Opcode::VBfrevB32)] {
            builder.begin_block(block);
            let value = builder.emit(opcode, &[lane]);
            builder.jump(join, &[value.into()]);
        }
        builder.begin_block(join);
        store(builder, lane, base, merged);
    });
    assert_eq!(
        mnemonics(&lines),
        "v_cmp_lt_u32_e32 s_and_saveexec_b32 v_not_b32_e32 s_and_not1_b32 v_bfrev_b32_e32 s_mov_b32 global_store_b32 s_endpgm"
    );
}

#[test]
fn a_divergent_loop_narrows_exec_and_restores_it() {
    let lines = compile(Subtarget::GFX1100, |builder, lane, base| {
        let value = builder.new_reg(File::Vector, 1);
        let (header, exit) = (builder.create_block(&[value]), builder.create_block(&[]));
        builder.jump(header, &[Operand::constant32(0)]);
        builder.begin_block(header);
        let next = builder.emit(Opcode::VAddNcU32, &[value.into(), Operand::constant32(3)]);
        let mask = builder.emit(Opcode::VCmpLtU32, &[next.into(), lane]);
        builder.branch(
            Condition::Divergent(mask),
            (header, &[next.into()]),
            (exit, &[]),
        );
        builder.begin_block(exit);
        store(builder, lane, base, next);
    });
    assert_eq!(
        mnemonics(&lines),
        "v_mov_b32_e32 s_mov_b32 v_add_nc_u32_e32 v_cmp_lt_u32_e32 s_and_b32 s_cbranch_execnz s_mov_b32 global_store_b32 s_endpgm"
    );
}

#[test]
fn loads_go_together_and_each_wait_covers_a_few_and_leaves_the_rest_in_flight() {
    let lines = compile(Subtarget::GFX1100, |builder, lane, base| {
        let mut sum = builder.emit(Opcode::VNotB32, &[lane]);
        for load in 0..7 {
            let loaded = builder.emit_with(Opcode::GlobalLoadB128, &[lane, base], at(64 * load));
            for dword in 0..4 {
                sum = builder.emit(Opcode::VXorB32, &[sum.into(), loaded.dword(dword).into()]);
            }
        }
        store(builder, lane, base, sum);
    });
    let waits: Vec<_> = lines
        .iter()
        .filter_map(|line| line.strip_prefix("s_waitcnt "))
        .collect();
    assert_eq!(waits, ["vmcnt(4)", "vmcnt(1)", "vmcnt(0)"]);
}

#[test]
fn a_load_stays_after_a_store_that_may_alias_it() {
    let lines = compile(Subtarget::GFX1100, |builder, lane, base| {
        let other = builder.emit(Opcode::VNotB32, &[lane]);
        store(builder, other.into(), base, other);
        let loaded = builder.emit_with(Opcode::GlobalLoadB32, &[lane, base], at(0));
        store(builder, lane, base, loaded);
    });
    assert_eq!(
        mnemonics(&lines),
        "v_not_b32_e32 global_store_b32 global_load_b32 s_waitcnt global_store_b32 s_endpgm"
    );
}

#[test]
fn a_fence_waits_only_for_what_is_in_flight() {
    let lines = compile(Subtarget::GFX1100, |builder, lane, base| {
        builder.wait_for(Counters::all());
        builder.emit_effect(Opcode::GlobalStoreB32, &[lane, base, lane], at(0));
        builder.wait_for(Counters::all());
    });
    assert_eq!(
        mnemonics(&lines),
        "global_store_b32 s_waitcnt_vscnt s_endpgm"
    );
}

#[test]
fn each_generation_cures_the_use_of_a_transcendental_result() {
    for (subtarget, cure) in [
        (Subtarget::GFX1100, "s_waitcnt_depctr"),
        (Subtarget::GFX942, "s_nop 0"),
    ] {
        let lines = compile(subtarget, |builder, lane, base| {
            let reciprocal = builder.emit(Opcode::VRcpF32, &[lane]);
            let product = builder.emit(Opcode::VMulF32, &[reciprocal.into(), lane]);
            store(builder, lane, base, product);
        });
        assert!(lines[1].starts_with(cure), "{lines:?}");
    }
}

#[test]
fn operands_that_the_encoding_cannot_hold_are_moved() {
    let lines = compile(Subtarget::GFX942, |builder, lane, base| {
        let Operand::Reg(pair) = base else {
            unreachable!()
        };
        let value = builder.emit(
            Opcode::VAdd3U32,
            &[
                pair.dword(0).into(),
                Operand::constant32(1000),
                pair.dword(1).into(),
            ],
        );
        store(builder, lane, base, value);
    });
    assert_eq!(
        mnemonics(&lines),
        "v_mov_b32_e32 v_mov_b32_e32 v_add3_u32 global_store_dword s_endpgm"
    );
}

#[test]
fn inline_assembly_gets_its_fixed_registers_and_spares_its_clobbers() {
    let lines = compile(Subtarget::GFX1100, |builder, lane, base| {
        let outputs = builder.inline_assembly(&InlineAssembly {
            template: "v_add_nc_u32 $0, ${2}, $1",
            outputs: &[AssemblyOutput::Any(File::Vector, 1)],
            inputs: &[
                AssemblyInput::Fixed {
                    physical: Reg::vgpr(9, 1),
                    value: lane,
                },
                AssemblyInput::Immediate(4),
            ],
            clobbers: &[Reg::vgpr(1, 2)],
            clobber_names: &[],
            early_clobber: false,
            has_side_effects: false,
        });
        store(builder, lane, base, outputs[0]);
    });
    assert!(
        lines.contains(&"v_add_nc_u32 v3, 4, v9".to_owned()),
        "{lines:?}"
    );
}

#[test]
fn the_checker_rejects_two_live_values_in_one_register() {
    let (mut builder, mut pipeline) = (Builder::default(), Pipeline::default());
    builder.reset(Settings::kernel(Subtarget::GFX1100));
    let lane = builder.input(Reg::vgpr(0, 1));
    let other = builder.emit(Opcode::VNotB32, &[lane.into()]);
    builder.emit_effect(
        Opcode::DsStoreB32,
        &[lane.into(), other.into()],
        Controls::default(),
    );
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
    allocation.locations[other.id() as usize] = allocation.locations[lane.id() as usize];
    assert!(
        registers::check(&builder.program, &allocation)
            .unwrap_err()
            .to_string()
            .contains("destroys")
    );
}

#[test]
fn a_branch_out_of_reach_goes_through_the_program_counter() {
    let mut builder = Builder::default();
    builder.reset(Settings::kernel(Subtarget::GFX942));
    let [long, join] = [(); 2].map(|()| builder.create_block(&[]));
    let flag = builder.input(Reg::sgpr(0, 1));
    builder.branch(
        Condition::Scalar(Opcode::SCmpEqU32, [flag.into(), Operand::constant32(0)]),
        (long, &[]),
        (join, &[]),
    );
    builder.begin_block(long);
    let (outputs, inputs, clobbers) = (&[], &[], &[]);
    let padding = InlineAssembly {
        template: ".space 140000",
        outputs,
        inputs,
        clobbers,
        clobber_names: &[],
        early_clobber: false,
        has_side_effects: true,
    };
    builder.inline_assembly(&padding);
    builder.jump(join, &[]);
    builder.begin_block(join);
    builder.ret(&[]);
    let code = Pipeline::default().run(&mut builder).unwrap();
    let text = super::text(&code);
    assert!(
        text.contains("s_cbranch_scc1 8\n\ts_getpc_b64") && text.contains("s_setpc_b64 s[94:95]"),
        "{text}"
    );
    // The distance counts from after `s_getpc_b64`: two additions, two no-ops, the jump, the padding.
    assert_eq!(
        (code.words[5], code.words[7], code.resources.sgprs),
        (28 + 140_000, 0, 96)
    );
}

#[test]
fn a_matrix_loop_that_outgrows_the_vgprs_accumulates_in_agprs() {
    let mut builder = Builder::default();
    builder.reset(Settings {
        min_waves: 1,
        verify: true,
        ..Settings::kernel(Subtarget::GFX942)
    });
    let (lane, base) = (
        Operand::Reg(builder.input(Reg::vgpr(0, 1))),
        Operand::Reg(builder.input(Reg::sgpr(0, 2))),
    );
    let sums = [(); 16].map(|()| builder.new_reg(File::Vector, 16));
    let (header, exit) = (builder.create_block(&sums), builder.create_block(&[]));
    builder.jump(header, &[Operand::constant32(0); 256]);
    builder.begin_block(header);
    let factor = builder
        .emit_with(Opcode::GlobalLoadB64, &[lane, base], at(0))
        .into();
    let sums =
        sums.map(|sum| builder.emit(Opcode::VMfmaF3232x32x8F16, &[factor, factor, sum.into()]));
    let again = Condition::Scalar(Opcode::SCmpEqU64, [base, Operand::constant32(0)]);
    builder.branch(again, (header, &sums.map(Operand::Reg)), (exit, &[]));
    builder.begin_block(exit);
    sums.iter()
        .for_each(|sum| store(&mut builder, lane, base, sum.dword(3)));
    builder.ret(&[]);
    let code = Pipeline::default().run(&mut builder).unwrap();
    let text = super::text(&code);
    let in_loop = &text[text.find(":\n").unwrap()..text.find("s_cbranch").unwrap()];
    assert!(
        !in_loop.contains("accvgpr") && in_loop.contains("v_mfma_f32_32x32x8_f16 a["),
        "{text}"
    );
    assert_eq!(code.resources.frame_bytes, 0);
}

#[test]
fn a_divergent_switch_holds_few_masks_whatever_its_layout() {
    const CASES: usize = 128;
    let mut builder = Builder::default();
    builder.reset(Settings {
        verify: true,
        ..Settings::kernel(Subtarget::GFX942)
    });
    let (lane, base) = (
        builder.input(Reg::vgpr(0, 1)),
        builder.input(Reg::sgpr(0, 2)),
    );
    // A complete tree in breadth-first order, and so with all its leaves last.
    let tree: Vec<_> = (0..2 * CASES).map(|_| builder.create_block(&[])).collect();
    builder.jump(tree[1], &[]);
    for node in 1..2 * CASES {
        builder.begin_block(tree[node]);
        if node < CASES {
            let mask = builder.emit(
                Opcode::VCmpLtU32,
                &[lane.into(), Operand::constant32(node as u32 % 64)],
            );
            builder.branch(
                Condition::Divergent(mask),
                (tree[2 * node], &[]),
                (tree[2 * node + 1], &[]),
            );
        } else {
            store(&mut builder, lane.into(), base.into(), lane);
            builder.ret(&[]);
        }
    }
    let resources = Pipeline::default().run(&mut builder).unwrap().resources;
    assert!(
        resources.spilled_sgprs == 0 && resources.sgprs <= 32,
        "{resources:?}"
    );
}
