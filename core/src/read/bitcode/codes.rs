//! The numbers that LLVM gives to blocks, records and operations. They never change meaning.

use super::stream::malformed;
use crate::Result;
use crate::ir::{
    Align, BinaryOp, CastOp, Flags, FloatPredicate, IntPredicate, Op, Ordering, RmwOp,
};
use strum::IntoEnumIterator;

macro_rules! codes {
    ($($group:ident { $($name:ident = $code:literal),* $(,)? })*) => {$(
        pub(super) mod $group { $(pub(crate) const $name: u64 = $code;)* }
    )*};
}

codes! {
    block {
        INFO = 0, MODULE = 8, ATTRIBUTE_LISTS = 9, ATTRIBUTE_GROUPS = 10, CONSTANTS = 11, FUNCTION = 12, NAMES = 14,
        METADATA = 15, ATTACHMENTS = 16, TYPES = 17, BUNDLE_TAGS = 21, METADATA_KINDS = 22, STRING_TABLE = 23,
        SCOPE_NAMES = 26,
    }
    module {
        VERSION = 1, TRIPLE = 2, DATA_LAYOUT = 3, ASSEMBLY = 4, SECTION_NAME = 5, VARIABLE = 7, FUNCTION = 8,
        OLD_ALIAS = 9, ALIAS = 14, SOURCE_FILENAME = 16, IFUNC = 18,
    }
    name { VALUE = 1, FUNCTION = 3 }
    ty {
        COUNT = 1, VOID = 2, FLOAT = 3, DOUBLE = 4, LABEL = 5, OPAQUE = 6, INTEGER = 7, TYPED_POINTER = 8, HALF = 10,
        ARRAY = 11, VECTOR = 12, X86_FP80 = 13, FP128 = 14, PPC_FP128 = 15, METADATA = 16, STRUCT = 18, NAME = 19,
        NAMED_STRUCT = 20, FUNCTION = 21, TOKEN = 22, BFLOAT = 23, POINTER = 25, TARGET = 26,
    }
    constant {
        SET_TYPE = 1, NULL = 2, UNDEF = 3, INTEGER = 4, WIDE_INTEGER = 5, FLOAT = 6, AGGREGATE = 7, STRING = 8,
        C_STRING = 9, BINARY = 10, CAST = 11, OLD_GEP = 12, SELECT = 13, EXTRACT_ELEMENT = 14, INSERT_ELEMENT = 15,
        COMPARE = 17, ASSEMBLY_1 = 18, IN_BOUNDS_GEP = 20, BLOCK_ADDRESS = 21, DATA = 22, ASSEMBLY_2 = 23,
        OLD_RANGED_GEP = 24, POISON = 26, ASSEMBLY_3 = 28, ASSEMBLY = 30, RANGED_GEP = 31, GEP = 32,
    }
    inst {
        BLOCK_COUNT = 1, BINARY = 2, CAST = 3, EXTRACT_ELEMENT = 6, INSERT_ELEMENT = 7, SHUFFLE = 8, RETURN = 10,
        BRANCH = 11, SWITCH = 12, INVOKE = 13, UNREACHABLE = 15, PHI = 16, ALLOCA = 19, LOAD = 20, VA_ARG = 23,
        EXTRACT_VALUE = 26, INSERT_VALUE = 27, COMPARE = 28, SELECT = 29, INDIRECT_BRANCH = 31, SAME_LOCATION = 33,
        CALL = 34, LOCATION = 35, FENCE = 36, OLD_ATOMIC_RMW = 38, ATOMIC_LOAD = 41, GEP = 43, STORE = 44,
        ATOMIC_STORE = 45, COMPARE_EXCHANGE = 46, BUNDLE = 55, NEGATE = 56, CALL_BRANCH = 57, FREEZE = 58,
        ATOMIC_RMW = 59, BLOCK_ADDRESS_USERS = 60, FIRST_DEBUG_RECORD = 61, LAST_DEBUG_RECORD = 66,
    }
    metadata {
        STRING = 1, VALUE = 2, TUPLE = 3, NAME = 4, DISTINCT_TUPLE = 5, KIND = 6, LOCATION = 7, LIST = 10, FILE = 16, SUBPROGRAM = 21,
        LEXICAL_BLOCK = 22, LEXICAL_BLOCK_FILE = 23, STRINGS = 35, GLOBAL_ATTACHMENT = 36, INDEX_OFFSET = 38, INDEX = 39,
    }
    attribute { ALIGN = 1, STACK_ALIGN = 25, DEREFERENCEABLE = 41, MEMORY = 86, DENORMAL_ENVIRONMENT = 106 }
}

/// The spelling of the attributes without a number that matter.
pub(super) fn attribute_keyword(code: u64) -> &'static [u8] {
    match code {
        2 => b"alwaysinline",
        3 => b"byval",
        5 => b"inreg",
        9 => b"noalias",
        14 => b"noinline",
        17 => b"noreturn",
        20 => b"readnone",
        21 => b"readonly",
        24 => b"signext",
        29 => b"sret",
        34 => b"zeroext",
        37 => b"optnone",
        38 => b"inalloca",
        39 => b"nonnull",
        43 => b"convergent",
        47 => b"swifterror",
        52 => b"writeonly",
        61 => b"willreturn",
        65 => b"preallocated",
        69 => b"byref",
        _ => b"",
    }
}

pub(super) fn entry<'a, T>(table: &'a [T], index: u64, what: &str) -> Result<&'a T> {
    usize::try_from(index)
        .ok()
        .and_then(|index| table.get(index))
        .ok_or_else(|| unknown(what))
}

#[cold]
fn unknown(what: &str) -> crate::Error {
    malformed(&format!("there is no such {what}"))
}

pub(super) fn binary_op(code: u64, is_float: bool) -> Result<BinaryOp> {
    use BinaryOp::*;
    let op = *entry(
        &[
            Add, Sub, Mul, UDiv, SDiv, URem, SRem, Shl, LShr, AShr, And, Or, Xor,
        ],
        code,
        "operation",
    )?;
    Ok(match op {
        Add if is_float => FAdd,
        Sub if is_float => FSub,
        Mul if is_float => FMul,
        SDiv if is_float => FDiv,
        SRem if is_float => FRem,
        _ => op,
    })
}

pub(super) fn cast_op(code: u64) -> Result<CastOp> {
    use CastOp::*;
    const CASTS: [CastOp; 14] = [
        Trunc,
        ZExt,
        SExt,
        FpToUi,
        FpToSi,
        UiToFp,
        SiToFp,
        FpTrunc,
        FpExt,
        PtrToInt,
        IntToPtr,
        BitCast,
        AddrSpaceCast,
        PtrToInt,
    ];
    entry(&CASTS, code, "cast").copied()
}

pub(super) fn comparison(code: u64) -> Result<Op> {
    let float = FloatPredicate::iter()
        .nth(code.min(64) as usize)
        .map(Op::FCmp);
    let int = || {
        IntPredicate::iter()
            .nth(code.checked_sub(32)?.min(64) as usize)
            .map(Op::ICmp)
    };
    float.or_else(int).ok_or_else(|| unknown("predicate"))
}

pub(super) fn rmw_op(code: u64) -> Result<RmwOp> {
    use RmwOp::*;
    const OPS: [RmwOp; 21] = [
        Xchg, Add, Sub, And, Nand, Or, Xor, Max, Min, UMax, UMin, FAdd, FSub, FMax, FMin, UIncWrap,
        UDecWrap, USubCond, USubSat, FMaximum, FMinimum,
    ];
    entry(&OPS, code, "atomic operation").copied()
}

pub(super) fn ordering(code: u64) -> Result<Ordering> {
    Ordering::iter()
        .nth(code.min(64) as usize)
        .ok_or_else(|| unknown("ordering"))
}

/// One more than the logarithm, or zero for none.
pub(super) fn align(code: u64) -> Result<Option<Align>> {
    match code {
        0 => Ok(None),
        1..=33 => Ok(Some(Align::of(1 << (code - 1)))),
        _ => Err(unknown("alignment")),
    }
}

/// The flags of an instruction, whose bits mean something else for each operation.
pub(super) fn flags(op: Op, bits: Option<u64>) -> Flags {
    use {BinaryOp::*, Flags as F};
    let Some(bits) = bits else { return F::empty() };
    let meanings: &[Flags] = match op {
        Op::Binary(Add | Sub | Mul | Shl) | Op::Cast(CastOp::Trunc) => {
            &[F::NO_UNSIGNED_WRAP, F::NO_SIGNED_WRAP]
        }
        Op::Binary(UDiv | SDiv | LShr | AShr) => &[F::EXACT],
        Op::Binary(Or) => &[F::DISJOINT],
        Op::Binary(URem | SRem | And | Xor) => &[],
        Op::Cast(CastOp::ZExt | CastOp::UiToFp) | Op::ICmp(_) => &[F::NON_NEGATIVE],
        Op::GetElementPtr(_) => &[
            F::IN_BOUNDS | F::NO_SIGNED_WRAP,
            F::NO_SIGNED_WRAP,
            F::NO_UNSIGNED_WRAP,
        ],
        _ => &[
            F::FAST,
            F::NO_NANS,
            F::NO_INFINITIES,
            F::NO_SIGNED_ZEROS,
            F::ALLOW_RECIPROCAL,
            F::ALLOW_CONTRACT,
            F::APPROXIMATE,
            F::REASSOCIATE,
        ],
    };
    meanings
        .iter()
        .enumerate()
        .filter(|(bit, _)| bits >> bit & 1 == 1)
        .map(|(_, &flag)| flag)
        .collect()
}
