//! The register types and the action tables.

use warpwave_core::ValueType;
use warpwave_core::dag::Extension;
use warpwave_core::dag::Opcode::*;
use warpwave_core::target::Action::{Custom, Expand, Legal, Promote};
use warpwave_core::target::Tables;
use warpwave_core::value_type::names::*;

use crate::processor::{Features, Since};

const REGISTERS: &[ValueType] = &[
    I1, I16, I32, I64, F16, BF16, F32, F64, V2I16, V2F16, V2BF16, V4I8,
];
const INTEGERS: &[ValueType] = &[I16, I32, I64];

pub(crate) fn build(features: &Features) -> Tables {
    let mut tables = Tables::new(REGISTERS);
    tables.set(Legal, &[Select], REGISTERS);
    integers(&mut tables, features);
    floats(&mut tables, features);
    conversions(&mut tables, features);

    tables.set(
        Legal,
        &[BuildVector, ExtractLane],
        &[V2I16, V2F16, V2BF16, V4I8],
    );
    tables.set(Legal, &[InsertLane, Shuffle], &[V4I8]);

    let extensions = [Extension::Any, Extension::Sign, Extension::Zero];
    tables.set_extending_loads(Legal, &extensions, INTEGERS, &[I8, I16, I32]);
    tables.set_extending_loads(Promote, &extensions, &[I8, I16, I32, I64], &[I1]);
    tables.set_truncating_stores(Legal, INTEGERS, &[I8, I16, I32]);
    tables
}

fn integers(tables: &mut Tables, features: &Features) {
    let arithmetic = [
        Add, Sub, Mul, SDiv, UDiv, SRem, URem, MulHs, MulHu, Shl, Sra, Srl,
    ];
    let comparisons = [SMin, SMax, UMin, UMax, Abs, SetCc];
    for operations in [&arithmetic[..], &comparisons] {
        tables.set(Legal, operations, INTEGERS);
    }
    // ptxas calls a routine for each, so a remainder is better made from the quotient, which may be needed too.
    tables.set(Expand, &[SRem, URem], &[I64]);
    tables.set(Legal, &[And, Or, Xor], &[I1, I16, I32, I64, V2I16, V4I8]);
    tables.set(Legal, &[Ctlz, Ctpop, BitReverse, BuildPair], &[I32, I64]);

    // `add.sat` is left out: ptxas adds its constant to that of an addition before it, and lets the sum wrap.
    tables.set(Legal, &[Rotl, Rotr, Fshl, Fshr], &[I32]);
    tables.set(Custom, &[Rotl, Rotr, Fshl, Fshr], &[I64]);
    if features.has(Since::PACKED_INTEGERS) {
        tables.set(Legal, &[Add, SMin, SMax, UMin, UMax], &[V2I16]);
    }
}

fn floats(tables: &mut Tables, features: &Features) {
    let arithmetic = [FAdd, FSub, FMul, Fma, SetCc];
    let extremes = [FMinNum, FMaxNum, FMinimumNum, FMaximumNum];
    let roundings = [FFloor, FCeil, FTrunc, FRint, FNearbyInt];
    let quotients = [FDiv, FSqrt];
    for operations in [&arithmetic[..], &extremes, &roundings, &quotients] {
        tables.set(Legal, operations, &[F32, F64]);
    }
    tables.set(Legal, &[FNeg, FAbs], &[F32, F64]);
    tables.set(Legal, &roundings, &[F16]);
    tables.set(Legal, &[FExp2, FExp2Flush, FLog2Flush, FRcpFlush], &[F32]);
    // Their instructions are too coarse without `afn`.
    tables.set(Custom, &[FSin, FCos, FTanh, FLog2], &[F32]);
    if features.has(Since::SINGLE_PAIRS) {
        // No register type, so only the packing of two scalar operations makes these.
        tables.set(Legal, &[FAdd, FSub, FMul, Fma], &[V2F32]);
    }
    if features.has(Since::HALF_ARITHMETIC) {
        tables.set(Legal, &arithmetic, &[F16, V2F16]);
    }
    if features.has(Since::HALF_EXP2) {
        tables.set(Custom, &[FExp2], &[F16, V2F16]);
    }
    if features.has(Since::AMPERE_FLOATS) {
        tables.set(Legal, &extremes, &[F16, V2F16, BF16, V2BF16]);
        tables.set(
            Legal,
            &[FMinimum, FMaximum],
            &[F16, V2F16, BF16, V2BF16, F32],
        );
        tables.set(Legal, &[Fma], &[BF16, V2BF16]);
        tables.set(Custom, &[FAdd, FSub, FMul], &[BF16, V2BF16]);
    }
    if features.has(Since::BFLOAT_ARITHMETIC) {
        tables.set(Legal, &arithmetic, &[BF16, V2BF16]);
        tables.set(Legal, &roundings, &[BF16]);
    }
}

fn conversions(tables: &mut Tables, features: &Features) {
    tables.set(
        Legal,
        &[SignExtend, ZeroExtend, AnyExtend, Truncate],
        &[I1, I16, I32, I64],
    );
    tables.set(Legal, &[SignExtendInReg], &[I8, I16, I32]);

    let between_kinds = [FpToSi, FpToUi, SiToFp, UiToFp];
    let saturating = [FpToSiSat, FpToUiSat];
    tables.set(Legal, &[FpExtend, FpRound], &[F16, F32, F64]);
    tables.set(Legal, &between_kinds, &[I16, I32, I64, F16, F32, F64]);
    tables.set(Promote, &between_kinds, &[I1, BF16]);
    // `cvt` always saturates, but turns a NaN into 0 only if neither side has 64 bits.
    tables.set(Legal, &saturating, &[I16, I32, F16, F32]);
    tables.set(Custom, &saturating, &[I64, F64]);
    tables.set(Promote, &saturating, &[BF16]);

    tables.set(
        if features.has(Since::AMPERE_FLOATS) {
            Custom
        } else {
            Expand
        },
        &[FpRound],
        &[BF16],
    );
    if features.has(Since::BFLOAT_ARITHMETIC) {
        tables.set(Legal, &[FpExtend, FpRound], &[BF16]);
        tables.set(Legal, &between_kinds, &[BF16]);
    }
}
