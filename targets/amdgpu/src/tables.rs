//! The action tables.

use warpwave_amdgpu_isa as isa;
use warpwave_amdgpu_isa::Subtarget;
use warpwave_core::ValueType;
use warpwave_core::dag::{Extension, Opcode::*};
use warpwave_core::target::Action::{Custom, Expand, Legal, Promote};
use warpwave_core::target::Tables;
use warpwave_core::value_type::names::*;

pub(crate) fn for_subtarget(subtarget: Subtarget) -> Tables {
    let all = [
        I1, I16, I32, I64, F16, BF16, F32, F64, V2I16, V2F16, V2BF16, V2F32,
    ];
    let has_packed_f32 = isa::Opcode::VPkFmaF32.exists_on(subtarget);
    let registers = if has_packed_f32 {
        &all[..]
    } else {
        &all[..all.len() - 1]
    };
    let mut tables = Tables::new(registers);
    tables.passes_bytes_packed = false;
    tables.most_indexed_words = crate::machine::MAX_TUPLE_DWORDS;
    tables.set(Legal, &[Select], registers);
    integers(&mut tables);
    floats(&mut tables);
    conversions(&mut tables);
    vectors(&mut tables);
    if has_packed_f32 {
        tables.set(
            Legal,
            &[BuildVector, ExtractLane, FAdd, FSub, FMul, Fma, FNeg],
            &[V2F32],
        );
    }
    if isa::Opcode::VMinimumF32.exists_on(subtarget) {
        tables.set(Legal, &[FMinimum, FMaximum], &[F16, F32, F64, V2F16]);
    }
    if isa::Opcode::VCvtPkBf16F32.exists_on(subtarget) {
        tables.set(Custom, &[FpRound], &[BF16]);
    }
    if isa::Opcode::VMinimum3F32.exists_on(subtarget) {
        tables.set(Legal, &[FMinimum, FMaximum], &[F32, V2F16]);
    }
    let extensions = [Extension::Any, Extension::Sign, Extension::Zero];
    tables.set_extending_loads(Legal, &extensions, &[I16, I32], &[I8]);
    tables.set_extending_loads(Legal, &extensions, &[I32], &[I16]);
    tables.set_extending_loads(Promote, &extensions, &[I16, I32, I64], &[I1]);
    tables.set_truncating_stores(Legal, &[I16, I32], &[I8]);
    tables.set_truncating_stores(Legal, &[I32], &[I16]);
    tables
}

fn integers(tables: &mut Tables) {
    let shifts = [Shl, Sra, Srl];
    let extremes = [SMin, SMax, UMin, UMax];
    let saturating = [SAddSat, UAddSat, SSubSat, USubSat];

    tables.set(Promote, &[Abs, Cttz, BSwap], &[I16]);
    tables.set(Legal, &[And, Or, Xor], &[I1, I16, I32, I64, V2I16]);
    tables.set(Legal, &[Add, Sub, Mul], &[I16, I32, I64, V2I16]);
    tables.set(Legal, &shifts, &[I16, I32, I64, V2I16]);
    tables.set(Legal, &extremes, &[I16, I32, V2I16]);
    tables.set(Legal, &saturating, &[I16, I32, V2I16]);
    tables.set(Legal, &[SetCc], &[I16, I32, I64]);
    tables.set(Legal, &[Ctlz, Cttz, Ctpop, BSwap, BitReverse], &[I32, I64]);
    tables.set(Legal, &[MulHs, MulHu, Abs, Rotl, Rotr, Fshl, Fshr], &[I32]);
    tables.set(Custom, &[Abs], &[V2I16]);
    tables.set(Custom, &[UDiv], &[I32, I64]);
    tables.set(Custom, &[MulHu, Fshl, Fshr], &[I64]);
    tables.set(Legal, &[SignExtendInReg], &[I1, I8, I16, I32]);
    tables.set(Legal, &[BuildPair], &[I32, I64]);
}

fn floats(tables: &mut Tables) {
    let arithmetic = [
        FAdd,
        FSub,
        FMul,
        Fma,
        FCanonicalize,
        FMinNum,
        FMaxNum,
        FMinimumNum,
        FMaximumNum,
    ];
    let to_integral = [FFloor, FCeil, FTrunc, FRint];
    let parts = [FLdexp, FrexpMantissa, FrexpExponent];

    tables.set(Promote, &[FMinimum, FMaximum], &[BF16]);
    tables.set(Legal, &arithmetic, &[F16, F32, F64, V2F16]);
    tables.set(
        Legal,
        &[FNeg, FAbs, FCopySign],
        &[F16, BF16, F32, F64, V2F16, V2BF16],
    );
    tables.set(Legal, &to_integral, &[F16, F32, F64]);
    tables.set(Legal, &[SetCc, IsFpClass], &[F16, F32, F64]);
    tables.set(Legal, &parts, &[F32, F64]);

    tables.set(Legal, &[FExp2, FLog2, FSqrt], &[F16]);
    tables.set(Expand, &[FRound], &[F16]);
    tables.set(Custom, &[FDiv], &[F16, F32, F64]);
    tables.set(Custom, &[FSqrt], &[F32, F64]);
    tables.set(Custom, &[FSin, FCos, FExp2, FLog2], &[F32]);
    tables.set(Custom, &[FExp2Flush, FLog2Flush, FRcpFlush], &[F32]);
}

fn conversions(tables: &mut Tables) {
    let with_integers = [FpToSi, FpToUi, SiToFp, UiToFp];
    tables.set(
        Legal,
        &[SignExtend, ZeroExtend, AnyExtend, Truncate],
        &[I1, I16, I32, I64],
    );
    tables.set(Legal, &with_integers, &[I32, F32, F64]);
    tables.set(Promote, &with_integers, &[I1]);
    tables.set(Promote, &[FpToSi, FpToUi], &[I16, F16, BF16]);
    tables.set(Custom, &[SiToFp, UiToFp], &[I16, F16]);

    tables.set(Legal, &[FpToSiSat, FpToUiSat], &[I32, F32, F64]);
    tables.set(Promote, &[FpToSiSat, FpToUiSat], &[F16, BF16]);
    tables.set(Legal, &[FpExtend, FpRound], &[F32, F64]);
    tables.set(Legal, &[FpExtend], &[F16]);
    tables.set(Custom, &[FpRound], &[F16]);
}

fn vectors(tables: &mut Tables) {
    tables.set(Legal, &[BuildVector, ExtractLane], &[V2I16, V2F16, V2BF16]);
    let shapes: [(&[ValueType], &[u32]); 3] = [
        (&[I16, F16], &[2]),
        (&[I32, F32], &[2, 3, 4, 5, 6, 7, 8, 16, 32]),
        (&[I64, F64], &[2, 3, 4, 8, 16]),
    ];
    for (elements, lane_counts) in shapes {
        for element in elements {
            lane_counts.iter().for_each(|&lanes| {
                tables.set(Custom, &[ExtractSubvector], &[element.with_lanes(lanes)])
            });
        }
    }
}
