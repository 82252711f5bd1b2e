//! Small kernels, assembled here, that pin down results and show each rule faulting.

use warpwave_amdgpu_isa::{Feature, Subtarget};
use warpwave_amdgpu_isa::{Opcode, parse};

use super::CodeObject;
use super::load::{Image, Kernel, KernelArgument};
use super::matrix::{Controls, multiply_add};
use crate::float::{Format, Rounding};
use crate::memory::junk;
use crate::{Argument, Fault, FaultKind, Launch};

const GFX942: Subtarget = Subtarget::GFX942;
const GFX1100: Subtarget = Subtarget::GFX1100;

const LDS_BYTES: u32 = 256;
const SCRATCH_BYTES: u32 = 16;
const CODE_OFFSET: u64 = 256;

/// Puts the buffer's address into `s[2:3]`, and the lane's byte offset in it into `v1`.
const PROLOGUE: &str =
    "s_load_b64 s[2:3], s[0:1], 0; v_lshlrev_b32 v1, 2, v0; s_waitcnt lgkmcnt(0)";

/// A kernel with one pointer argument, 16 VGPRs, 16 AGPRs on CDNA, and denormals kept.
fn code_object(subtarget: Subtarget, program: &str) -> CodeObject {
    code_object_with(subtarget, program, 0)
}

/// The same with more granules of eight vector registers.
fn code_object_with(subtarget: Subtarget, program: &str, extra_granules: u32) -> CodeObject {
    let mut descriptor = [0_u32; 16];
    descriptor[..5].copy_from_slice(&[LDS_BYTES, SCRATCH_BYTES, 8, 0, CODE_OFFSET as u32]);
    let (granules, wave32) = if subtarget.wave_size() == 32 {
        (1, 1 << 10)
    } else {
        (3 | 3 << 6, 0)
    };
    descriptor[11..15].copy_from_slice(&[
        3,
        (granules + extra_granules) | 0xaf << 16,
        1 | 15 << 1 | 1 << 7,
        1 << 3 | wave32,
    ]);
    let lines = [PROLOGUE, program, "s_endpgm"]
        .into_iter()
        .flat_map(|part| part.split(';'));
    let words = lines
        .filter(|line| !line.trim().is_empty())
        .flat_map(|line| {
            let inst = parse(line, subtarget)
                .unwrap_or_else(|error| panic!("{line}: {error}"))
                .inst;
            inst.encode(subtarget).unwrap().words().to_vec()
        });
    let code: Vec<_> = words.flat_map(u32::to_le_bytes).collect();
    let mut image = Image::default();
    image
        .map(
            0,
            64,
            descriptor.map(u32::to_le_bytes).as_flattened(),
            false,
            false,
        )
        .unwrap();
    image
        .map(CODE_OFFSET, code.len() as u64, &code, true, false)
        .unwrap();
    let kernel = Kernel {
        name: "test".into(),
        symbol: "test.kd".into(),
        arguments: vec![KernelArgument {
            kind: "global_buffer".into(),
            offset: 0,
            bytes: 8,
        }],
        argument_bytes: 8,
        max_threads: 1024,
        required_block: None,
    };
    CodeObject {
        subtarget,
        allows_replay: subtarget.has(Feature::XNACK),
        image,
        kernels: vec![(kernel, 0)],
        functions: Vec::new(),
        printf_formats: Vec::new(),
        debug_sections: Default::default(),
        lines: Default::default(),
    }
}

/// A wave of such a kernel, with junk in every register.
pub(super) fn fresh_wave(subtarget: Subtarget) -> super::wave::Wave {
    let (object, mut memory, mut bytes) = (
        code_object(subtarget, ""),
        crate::memory::GlobalMemory::default(),
        [0; 64],
    );
    let base = object.image.load(&mut memory).unwrap();
    memory.load(base, &mut bytes).unwrap();
    super::wave::Wave::new(
        &object,
        &super::load::Descriptor::parse(&bytes, subtarget).unwrap(),
        0,
        0,
    )
}

/// Runs one wave on a buffer of dwords.
fn run_on(
    subtarget: Subtarget,
    program: &str,
    input: impl Iterator<Item = u32>,
) -> Result<Vec<u32>, Fault> {
    let buffer = Argument::Buffer(input.flat_map(u32::to_le_bytes).collect());
    let launch = Launch::new("test", [1; 3], [subtarget.wave_size(), 1, 1], vec![buffer]);
    let bytes = code_object(subtarget, program)
        .run(&launch)?
        .buffers
        .remove(0)
        .unwrap();
    Ok(bytes
        .as_chunks()
        .0
        .iter()
        .map(|&word| u32::from_le_bytes(word))
        .collect())
}

fn run(subtarget: Subtarget, program: &str) -> Result<Vec<u32>, Fault> {
    run_on(subtarget, program, 0..256)
}

/// The program must run with `cure` in the place of `{}`, and fault with `too_little` there.
#[track_caller]
fn assert_needs(subtarget: Subtarget, program: &str, cure: &str, too_little: &str, message: &str) {
    if let Err(fault) = run(subtarget, &program.replace("{}", cure)) {
        panic!("`{program}` with `{cure}`: {fault}");
    }
    let fault = run(subtarget, &program.replace("{}", too_little)).expect_err(program);
    assert!(fault.message().starts_with(message), "`{program}`: {fault}");
}

#[test]
fn a_load_must_be_waited_for() {
    let vector_loads = "global_load_b32 v2, v1, s[2:3]; global_load_b32 v3, v1, s[2:3]";
    let scalar_loads = "s_load_b32 s4, s[2:3], 0; s_load_b32 s5, s[2:3], 4";
    let cases = [
        (
            vector_loads,
            "v_mov_b32 v4, v2",
            "s_waitcnt vmcnt(1)",
            "s_waitcnt vmcnt(2)",
        ),
        (
            vector_loads,
            "v_mov_b32 v3, 0",
            "s_waitcnt vmcnt(0)",
            "s_waitcnt vmcnt(1)",
        ),
        (
            scalar_loads,
            "s_mov_b32 s6, s4",
            "s_waitcnt lgkmcnt(0)",
            "s_waitcnt lgkmcnt(1)",
        ),
        (
            "ds_load_b32 v2, v1; ds_store_b32 v1, v0",
            "v_mov_b32 v4, v2",
            "s_waitcnt lgkmcnt(1)",
            "",
        ),
        (
            "ds_load_b32 v2, v1; s_load_b32 s4, s[2:3], 0",
            "v_mov_b32 v4, v2",
            "s_waitcnt lgkmcnt(0)",
            "s_waitcnt lgkmcnt(1)",
        ),
        (
            "ds_load_b32 v2, v1",
            "global_load_b32 v2, v1, s[2:3]",
            "s_waitcnt lgkmcnt(0)",
            "",
        ),
        (
            "v_mov_b32 v4, s2; v_mov_b32 v5, s3; flat_load_b32 v2, v[4:5]",
            "v_mov_b32 v4, v2",
            "s_waitcnt vmcnt(0) lgkmcnt(0)",
            "s_waitcnt vmcnt(0)",
        ),
    ];
    for subtarget in [GFX1100, GFX942] {
        for (loads, user, cure, too_little) in cases {
            assert_needs(
                subtarget,
                &format!("{loads}; {{}}; {user}"),
                cure,
                too_little,
                "missing wait",
            );
        }
    }
}

#[test]
fn a_full_counter_completes_the_oldest_load() {
    let program = |later: usize| {
        let stores = "global_store_b32 v1, v0, s[2:3]; ".repeat(later);
        format!("global_load_b32 v2, v1, s[2:3]; {stores}v_mov_b32 v3, v2")
    };
    assert!(run(GFX942, &program(62)).is_err());
    assert!(run(GFX942, &program(63)).is_ok());
}

#[test]
fn only_cdna_counts_stores_with_loads() {
    let program = "global_load_b32 v2, v1, s[2:3]; global_store_b32 v1, v0, s[2:3]; s_waitcnt vmcnt(1); v_mov_b32 v3, v2";
    assert!(run(GFX942, program).is_ok());
    assert!(run(GFX1100, program).is_err());
}

#[test]
fn cdna3_needs_exactly_its_wait_states() {
    let mfma = "v_mfma_f32_16x16x16_f16 a[0:3], v[2:3], v[4:5], a[4:7]";
    let cases = [
        (
            "v_readfirstlane_b32 s4, v0; s_mov_b32 s5, 0; v_cmp_eq_u32 s[6:7], v0, v0",
            "v_cndmask_b32 v2, 0, 1, s[6:7]",
            2,
        ),
        (
            "v_readfirstlane_b32 s4, v0",
            "scratch_load_dword v2, off, s4",
            5,
        ),
        ("v_readfirstlane_b32 s4, v0", "v_readlane_b32 s5, v0, s4", 4),
        (
            "v_cmp_eq_u32 vcc, v0, v0",
            "v_div_fmas_f32 v2, v3, v4, v5",
            4,
        ),
        (
            "v_cmpx_eq_u32 vcc, v0, v0",
            "v_mov_b32_dpp v2, v0 row_shr:1",
            5,
        ),
        ("v_cmpx_eq_u32 vcc, v0, v0", "v_readfirstlane_b32 s4, v0", 4),
        ("v_mov_b32 v2, 0", "v_mov_b32_dpp v3, v2 row_shr:1", 2),
        ("v_mov_b32 v2, 0", "v_readfirstlane_b32 s4, v2", 1),
        ("v_rcp_f32 v2, v0", "v_mov_b32 v3, v2", 1),
        (
            "v_mov_b32_sdwa v2, v0 dst_sel:WORD_1",
            "v_mov_b32 v3, v2",
            1,
        ),
        ("v_dot4_i32_i8 v2, v0, v0, 0", "v_mov_b32 v3, v2", 3),
        (
            "global_store_dwordx4 v1, v[4:7], s[2:3]",
            "v_mov_b32 v5, 0",
            2,
        ),
        ("s_mov_b32 m0, 0", "s_movrels_b32 s4, s2", 1),
        (
            "s_setreg_imm32_b32 hwreg(HW_REG_MODE, 0, 2), 0",
            "s_getreg_b32 s4, hwreg(HW_REG_MODE)",
            2,
        ),
        (
            "global_load_dword v2, v1, s[2:3]",
            "global_load_dword v1, v1, s[2:3]",
            1,
        ),
        ("v_mov_b32 v2, 0", mfma, 2),
        (mfma, "v_accvgpr_read_b32 v2, a0", 7),
        (mfma, "v_accvgpr_write_b32 a0, 0", 7),
        (mfma, "v_accvgpr_write_b32 a4, 0", 3),
        (
            mfma,
            "v_mfma_f32_16x16x16_f16 a[8:11], a[0:1], v[4:5], 0",
            7,
        ),
        (
            mfma,
            "v_mfma_f32_16x16x16_f16 a[8:11], v[2:3], v[4:5], a[2:5]",
            5,
        ),
    ];
    let nops = |count: u32| {
        count
            .checked_sub(1)
            .map_or(String::new(), |operand| format!("s_nop {operand}"))
    };
    for (earlier, later, states) in cases {
        assert_needs(
            GFX942,
            &format!("{earlier}; {{}}; {later}"),
            &nops(states),
            &nops(states - 1),
            "hazard",
        );
    }
}

#[test]
fn rdna3_needs_its_cures() {
    let transcendental = "v_rcp_f32 v2, v0; {}; v_mov_b32 v3, v2";
    let other = "v_rcp_f32 v4, v0;";
    assert_needs(
        GFX1100,
        transcendental,
        "s_waitcnt_depctr depctr_va_vdst(0)",
        "s_nop 7",
        "hazard",
    );
    assert_needs(
        GFX1100,
        transcendental,
        &"v_mov_b32 v4, 0;".repeat(6),
        &"v_mov_b32 v4, 0;".repeat(5),
        "hazard",
    );
    assert_needs(GFX1100, transcendental, &other.repeat(2), other, "hazard");
    assert_needs(
        GFX1100,
        "v_cmpx_eq_u32 v0, v0; {}; v_permlanex16_b32 v2, v0, 0, 0",
        "v_mov_b32 v2, v2",
        "v_nop",
        "hazard",
    );
    let wmma = "v_wmma_i32_16x16x16_iu4 v[8:15], v[2:3], v[4:5], 0; {}; v_wmma_i32_16x16x16_iu4 v[0:7], v[8:9], v[8:9], 0";
    assert_needs(GFX1100, wmma, "v_nop", "s_nop 7", "hazard");
    assert_needs(
        GFX1100,
        "v_mad_u64_u32 v[2:3], null, {}, v0, 0",
        "v4",
        "v3",
        "hazard",
    );
    assert_needs(
        GFX1100,
        "v_mov_b32 v2, 3; s_mov_b32 s4, {}; scratch_load_u8 v3, v2, s4",
        "4",
        "1",
        "hazard",
    );
}

#[test]
fn the_descriptor_bounds_registers_lds_and_scratch() {
    let cases = [
        (GFX1100, "v_mov_b32 v{}, 0", "15", "16"),
        (GFX942, "v_mov_b32 v{}, 0", "15", "16"),
        (GFX942, "v_accvgpr_write_b32 a{}, 0", "15", "16"),
        (GFX942, "s_mov_b32 s{}, 0", "25", "26"),
        (GFX942, "ds_write_b32 v1, v0 offset:{}", "0", "4"),
        (
            GFX1100,
            "scratch_store_b32 off, v0, off offset:{}",
            "12",
            "16",
        ),
    ];
    for (subtarget, program, inside, outside) in cases {
        run(subtarget, &program.replace("{}", inside)).unwrap();
        assert_eq!(
            run(subtarget, &program.replace("{}", outside))
                .unwrap_err()
                .kind(),
            FaultKind::OutOfBounds
        );
    }
}

#[test]
fn scalar_loads_miss_the_kernels_own_stores() {
    let program =
        "v_mov_b32 v2, 77; global_store_b32 v1, v2, s[2:3]; s_waitcnt_vscnt null, 0; s_load_b32 s4, s[2:3], 20;
        s_waitcnt lgkmcnt(0); v_mov_b32 v2, s4; global_store_b32 v1, v2, s[2:3]";
    assert_eq!(run(GFX1100, program).unwrap()[0], 5);
}

/// `v2` in the first lanes after the program.
fn first_lanes<const N: usize>(subtarget: Subtarget, program: &str) -> [u32; N] {
    let output = run(
        subtarget,
        &format!("{program}; s_nop 4; global_store_b32 v1, v2, s[2:3]"),
    )
    .unwrap();
    std::array::from_fn(|lane| output[lane])
}

#[test]
fn a_high_half_accumulates_onto_itself() {
    // 3 * 3 + 2, beside a 1.
    let program = "v_mov_b32 v2, 0x40003c00; v_mov_b32 v3, 0x4200; v_fmac_f16 v2.h, v3.l, v3.l";
    assert_eq!(first_lanes(GFX1100, program), [0x4980_3c00]);
}

#[test]
fn a_half_result_keeps_the_other_half_only_on_rdna() {
    let program = "v_mov_b32 v2, -1; v_add_nc_u16 v2, 2, v0";
    assert_eq!(first_lanes(GFX1100, program), [0xffff_0002, 0xffff_0003]);
    assert_eq!(first_lanes(GFX942, program), [2, 3]);
}

#[test]
fn floats_round_to_eight_bits_and_back() {
    let narrow = |low: f32, high: f32| {
        let program = format!(
            "v_mov_b32 v2, -1; v_mov_b32 v3, {low:?}; v_mov_b32 v4, {high:?}; v_cvt_pk_fp8_f32 v2, v3, v4"
        );
        first_lanes::<1>(GFX942, &program)[0]
    };
    assert_eq!(narrow(1.0625, -1.1875), 0xffff_c240);
    assert_eq!(narrow(247.0, 248.0), 0xffff_807f);
    assert_eq!(
        first_lanes(GFX942, "v_mov_b32 v3, 0xc2; v_cvt_f32_fp8_sdwa v2, v3"),
        [(-1.25_f32).to_bits()]
    );
    // The short encoding is sound for a pair.
    assert_eq!(
        first_lanes(
            GFX942,
            "v_mov_b32 v4, 0xc2; v_cvt_pk_f32_fp8_e32 v[2:3], v4"
        ),
        [(-1.25_f32).to_bits()]
    );
}

#[test]
fn dpp_leaves_lanes_without_a_source_unless_bounded() {
    assert_eq!(
        first_lanes(GFX1100, "v_mov_b32 v2, 9; v_mov_b32_dpp v2, v0 row_shr:2"),
        [9, 9, 0, 1]
    );
    assert_eq!(
        first_lanes(
            GFX1100,
            "v_mov_b32 v2, 9; v_mov_b32_dpp v2, v0 row_shr:1 bound_ctrl:1"
        ),
        [0, 0, 1, 2]
    );
    assert_eq!(
        first_lanes(GFX1100, "v_mov_b32_dpp v2, v0 quad_perm:[3,2,0,0]"),
        [3, 2, 0, 0, 7]
    );
}

#[test]
fn the_division_sequence_rounds_correctly() {
    let program = "global_load_b32 v2, v1, s[2:3]; global_load_b32 v3, v1, s[2:3] offset:256; s_waitcnt vmcnt(0);
        v_div_scale_f32 v4, s[4:5], v3, v3, v2; v_rcp_f32 v5, v4; v_div_scale_f32 v6, vcc, v2, v3, v2;
        v_fma_f32 v7, -v4, v5, 1.0; v_fmac_f32 v5, v7, v5; v_mul_f32 v7, v6, v5; v_fma_f32 v8, -v4, v7, v6;
        v_fmac_f32 v7, v8, v5; v_fma_f32 v4, -v4, v7, v6; v_div_fmas_f32 v4, v4, v5, v7;
        v_div_fixup_f32 v2, v4, v3, v2; global_store_b32 v1, v2, s[2:3]";
    // Short significands make exact quotients and ties common.
    let sample =
        |seed: u64| ((junk(seed) ^ junk(!seed) >> 7) >> 16) as u32 >> (seed % 24) << (seed % 24);
    for round in 0..300 {
        let input: Vec<_> = (0..128).map(|index| sample(round * 128 + index)).collect();
        let output = run_on(GFX942, program, input.iter().copied()).unwrap();
        for lane in 0..64 {
            let (numerator, denominator) = (input[lane], input[lane + 64]);
            let expected =
                Format::F32.div(numerator.into(), denominator.into(), Rounding::NearestEven);
            assert_eq!(
                u64::from(output[lane]),
                expected,
                "{numerator:#x} / {denominator:#x}"
            );
        }
    }
}

#[test]
fn each_block_of_an_mfma_is_an_outer_product() {
    let opcode = Opcode::VMfmaF3216x16x14bF32;
    let factor = |scale: f32| -> Vec<_> {
        (0..64_u8)
            .map(|lane| vec![(f32::from(lane) * scale).to_bits()])
            .collect()
    };
    let mut accumulator = vec![vec![0; 16]; 64];
    multiply_add(
        Subtarget::GFX942,
        opcode,
        Controls::default(),
        [&factor(1.0), &factor(0.5)],
        &mut accumulator,
    )
    .unwrap();
    // Lane 19 and register 9 hold row 5 and column 3 of block 2.
    assert_eq!(
        f32::from_bits(accumulator[19][9]),
        (32.0 + 5.0) * (32.0 + 3.0) * 0.5
    );
}

#[test]
fn what_is_no_code_object_is_refused() {
    assert_eq!(
        CodeObject::parse(b"\x7fELF\x02\x01").unwrap_err().kind(),
        FaultKind::BadInput
    );
}

#[test]
fn forms_that_the_hardware_mishandles_fault() {
    let load = "s_mov_b64 s[4:5], s[2:3]; s_load_dwordx2 {}; s_waitcnt lgkmcnt(0)";
    let cases = [
        (
            GFX942,
            "{} v2, v1",
            "v_cvt_f32_fp8_sdwa",
            "v_cvt_f32_fp8_e32",
            "hazard: gfx942 converts",
        ),
        (GFX1100, "s_clause {}", "31", "32", "hazard: a clause"),
        (
            GFX942,
            load,
            "s[6:7], s[4:5], 4",
            "s[4:5], s[4:5], 4",
            "hazard: a scalar load",
        ),
        (
            GFX942,
            load,
            "s[4:5], s[4:5], 8",
            "s[4:5], s[4:5], 12",
            "hazard: a scalar load",
        ),
    ];
    for (subtarget, program, right, wrong, message) in cases {
        assert_needs(subtarget, program, right, wrong, message);
    }
}

#[test]
fn a_workgroup_must_fit_the_registers() {
    let launch = Launch::new(
        "test",
        [1; 3],
        [1024, 1, 1],
        vec![Argument::Buffer(vec![0; 4])],
    );
    // 96 registers in CU mode, and 128.
    for (subtarget, most_granules) in [(GFX1100, 10), (GFX942, 12)] {
        code_object_with(subtarget, "", most_granules)
            .run(&launch)
            .unwrap();
        let fault = code_object_with(subtarget, "", most_granules + 1)
            .run(&launch)
            .unwrap_err();
        assert!(fault.message().contains("cannot be placed"), "{fault}");
    }
}

#[test]
fn scratch_memory_must_fit_the_processor() {
    let launch = Launch::new("test", [1; 3], [1; 3], vec![Argument::Buffer(vec![0; 4])]);
    let run_with = |bytes: u32| {
        let mut object = code_object(GFX942, "");
        let size = bytes.to_le_bytes();
        object.image.map(4, 4, &size, false, false).unwrap();
        object.run(&launch)
    };
    run_with(GFX942.lane_scratch_bytes()).unwrap();
    let fault = run_with(GFX942.lane_scratch_bytes() + 1).unwrap_err();
    assert!(fault.message().contains("of scratch memory"), "{fault}");
}

#[test]
fn only_data_may_be_left_out_of_the_file() {
    let map = |is_code| Image::default().map(0, 4096, &[0; 4], is_code, false);
    map(false).unwrap();
    let fault = map(true).unwrap_err();
    assert!(fault.message().contains("not in the file"), "{fault}");
}

#[test]
fn cdna2_has_distances_of_its_own() {
    let gfx90a = Subtarget::named("gfx90a").unwrap();
    for (program, cure, too_little) in [
        (
            "v_mfma_f32_16x16x16f16 a[0:3], v[2:3], v[4:5], 0; {}; v_accvgpr_read_b32 v6, a0",
            "s_nop 10",
            "s_nop 9",
        ),
        (
            "v_mfma_f32_4x4x1f32 v[4:7], v2, v3, 0; {}; v_mov_b32 v8, v4",
            "s_nop 4",
            "s_nop 3",
        ),
        (
            "v_mov_b32 v8, 0; v_mfma_f64_4x4x4f64 a[0:1], v[2:3], v[4:5], 0; {}; global_store_dword v1, v8, s[2:3]",
            "s_nop 0",
            "",
        ),
        (
            "global_store_dwordx4 v1, v[4:7], s[2:3]; {}; v_mov_b32 v4, 0",
            "s_nop 0",
            "",
        ),
    ] {
        assert_needs(gfx90a, program, cure, too_little, "hazard");
    }
    run(
        gfx90a,
        "v_cmp_eq_u32 vcc, 0, v0; v_cndmask_b32 v2, v0, v1, vcc; v_readfirstlane_b32 s4, v2",
    )
    .unwrap();
}

#[test]
fn rdna2_keeps_the_mode_under_a_float_atomic() {
    let gfx1030 = Subtarget::named("gfx1030").unwrap();
    assert_needs(
        gfx1030,
        "global_atomic_fmin v1, v0, s[2:3]; {}; s_denorm_mode 15",
        "s_nop 2",
        "s_nop 1",
        "hazard",
    );
}

#[test]
fn a_kernel_must_find_its_own_scratch_memory() {
    let gfx90a = Subtarget::named("gfx90a").unwrap();
    let own = super::scratch::BASE + u64::from(super::scratch::wave_offset(0));
    let [own, shared] = [own, super::scratch::BASE].map(|address| {
        format!(
            "s_mov_b32 s4, {}; s_mov_b32 s5, {}",
            address as u32,
            address >> 32
        )
    });
    let flat = "{}; s_mov_b64 flat_scratch, s[4:5]; s_mov_b64 s[6:7], src_private_base; v_mov_b32 v4, 0; v_mov_b32 v5, s7; flat_store_dword v[4:5], v0";
    assert_needs(gfx90a, flat, &own, &shared, "a flat access");
    let buffer = "{}; s_bitset1_b32 s5, 31; s_mov_b32 s6, -1; s_mov_b32 s7, 0x800000; buffer_store_dword v0, off, s[4:7], 0";
    assert_needs(gfx90a, buffer, &own, &shared, "the scratch resource");
}
