//! The DAG's pure operations.

use warpwave_core::ValueType;
use warpwave_core::dag::{Condition, Op};
use warpwave_core::ir::Flags;

use crate::float::Rounding;
use crate::interpreter::{Builder, Exact, FloatKind, Geometry, IntOp, Operand, Operation};

/// `None` if the operands do not fit the operation.
pub(super) fn compute(
    builder: &mut Builder,
    op: Op,
    flags: Flags,
    operands: &[Operand],
    ty: ValueType,
) -> Option<Operand> {
    let float = float(op).map(|(kind, rounding)| {
        let mut float = builder.float_op(kind).rounded(rounding);
        float.denormals.flush_f32 |= matches!(op, Op::FExp2Flush | Op::FLog2Flush | Op::FRcpFlush);
        Operation::Float(float)
    });
    if let Some(operation) = float.or(integer(op).map(Operation::Integer)) {
        builder.flags = flags;
        return fits(op, operands, ty).then(|| builder.compute(operation, operands, ty));
    }
    let operand = |index: usize| operands.get(index).copied();
    let lanes = |first: u32, count: u32| {
        operand(0)
            .filter(|vector| first + count <= vector.ty.lanes())
            .map(|vector| vector.lanes(first, count))
    };
    Some(match op {
        Op::Geometry(register) => builder.compute(
            Operation::Geometry(Geometry::ALL[register as usize]),
            &[],
            ty,
        ),
        Op::Freeze => operand(0)?,
        Op::Rotl => builder.integer(
            IntOp::FunnelLeft,
            &[operand(0)?, operand(0)?, operand(1)?],
            ty,
        ),
        Op::Rotr => builder.integer(
            IntOp::FunnelRight,
            &[operand(0)?, operand(0)?, operand(1)?],
            ty,
        ),
        Op::SignExtendInReg(bits) => {
            let narrow = builder.resize(IntOp::Resize, operand(0)?, ValueType::int(bits));
            builder.resize(IntOp::SignExtend, narrow, ty)
        }
        Op::BuildPair => {
            let half = operand(0)
                .filter(|low| {
                    operand(1).is_some_and(|high| high.ty == low.ty)
                        && 2 * low.ty.bits() == ty.bits()
                })?
                .ty;
            let halves = builder.concatenate(operands.iter().copied(), half.with_lanes(2));
            builder.bitcast(halves, ty)
        }
        Op::Bitcast => {
            builder.bitcast(operand(0).filter(|value| value.ty.bits() == ty.bits())?, ty)
        }
        Op::AddrSpaceCast { from, to } => builder.compute(
            Operation::AddressSpaceCast {
                from: from.into(),
                to: to.into(),
                high_bits: builder.address_high_bits,
            },
            operands,
            ty,
        ),
        Op::IsFpClass(classes) => {
            let classes = builder.number(ValueType::I32, classes.into());
            builder.float(FloatKind::Class, &[operand(0)?, classes], ty)
        }
        Op::Select
            if operand(0)?.ty.element() == ValueType::I1
                && operand(1)?.ty == ty
                && operand(2)?.ty == ty =>
        {
            builder.compute(Operation::Select, operands, ty)
        }
        Op::BuildVector if operands.len() == ty.lanes() as usize => {
            let lanes: Vec<_> = operands
                .iter()
                .map(|&lane| builder.with_low_bits(lane, ty.element()))
                .collect();
            builder.concatenate(lanes, ty)
        }
        Op::ExtractLane(lane) => builder.with_low_bits(lanes(lane, 1)?, ty),
        Op::InsertLane(lane) if lane < ty.lanes() && operand(0)?.ty == ty => {
            let element = builder.with_low_bits(operand(1)?, ty.element());
            builder.overwrite(operands[0], element, lane)
        }
        Op::ExtractDynamic => {
            let element = builder.compute(
                Operation::Extract,
                &[operand(0)?, *operands.last()?],
                operand(0)?.ty.element(),
            );
            builder.with_low_bits(element, ty)
        }
        Op::InsertDynamic => {
            let element = builder.with_low_bits(operand(1)?, ty.element());
            builder.compute(
                Operation::Insert,
                &[operands[0], element, *operands.last()?],
                ty,
            )
        }
        Op::ExtractSubvector(first) => lanes(first, ty.lanes()).filter(|part| part.ty == ty)?,
        Op::ConcatVectors
            if operands
                .iter()
                .all(|part| part.ty.element() == ty.element()) =>
        {
            let lanes = operands
                .iter()
                .flat_map(|&part| (0..part.ty.lanes()).map(move |lane| part.lane(lane)));
            let padding = std::iter::repeat(builder.junk(ty.element()));
            builder.concatenate(lanes.chain(padding).take(ty.lanes() as usize), ty)
        }
        Op::Shuffle if operands.len() == 2 + ty.lanes() as usize => {
            let (count, junk) = (
                u64::from(operands[0].ty.lanes()),
                builder.junk(ty.element()),
            );
            let lane = |&index| match builder.immediate(index) {
                Some(index) if index < 2 * count => {
                    operands[(index / count) as usize].lane((index % count) as u32)
                }
                _ => junk,
            };
            let lanes: Vec<_> = operands[2..].iter().map(lane).collect();
            builder.concatenate(lanes, ty)
        }
        _ => return None,
    })
}

/// Whether the operands of a lane-wise operation have the types that it asks for.
fn fits(op: Op, operands: &[Operand], ty: ValueType) -> bool {
    let Some(source) = operands.first().map(|first| first.ty) else {
        return false;
    };
    let alike = if op.is_shift() || matches!(op, Op::FLdexp | Op::FCopySign) {
        &operands[..operands.len() - 1]
    } else {
        operands
    };
    let widens = source.element_bits() < ty.element_bits();
    let converts_rightly = match op {
        Op::SignExtend | Op::ZeroExtend | Op::AnyExtend => widens && source.is_int() && ty.is_int(),
        Op::Truncate => !widens && source.is_int() && ty.is_int(),
        Op::FpExtend | Op::FpRound => source.is_float() && ty.is_float(),
        Op::FpToSi | Op::FpToUi | Op::FpToSiSat | Op::FpToUiSat | Op::FrexpExponent => {
            source.is_float() && ty.is_int()
        }
        Op::SiToFp | Op::UiToFp => source.is_int() && ty.is_float(),
        Op::SetCc(condition) => {
            ty.element() == ValueType::I1
                && source.is_int() == matches!(condition, Condition::Int(_))
        }
        _ => source == ty && ty.is_int() == integer(op).is_some(),
    };
    converts_rightly
        && source.lanes() == ty.lanes()
        && alike.iter().all(|operand| operand.ty == source)
}

fn integer(op: Op) -> Option<IntOp> {
    Some(match op {
        Op::Add => IntOp::Add,
        Op::Sub => IntOp::Sub,
        Op::Mul => IntOp::Mul,
        Op::SDiv => IntOp::SDiv,
        Op::UDiv => IntOp::UDiv,
        Op::SRem => IntOp::SRem,
        Op::URem => IntOp::URem,
        Op::MulHs => IntOp::SMulHigh,
        Op::MulHu => IntOp::UMulHigh,
        Op::And => IntOp::And,
        Op::Or => IntOp::Or,
        Op::Xor => IntOp::Xor,
        Op::Shl => IntOp::Shl,
        Op::Sra => IntOp::AShr,
        Op::Srl => IntOp::LShr,
        Op::Fshl => IntOp::FunnelLeft,
        Op::Fshr => IntOp::FunnelRight,
        Op::SMin => IntOp::SMin,
        Op::SMax => IntOp::SMax,
        Op::UMin => IntOp::UMin,
        Op::UMax => IntOp::UMax,
        Op::Abs => IntOp::Abs,
        Op::SAddSat => IntOp::Saturating(Exact::Add(true)),
        Op::UAddSat => IntOp::Saturating(Exact::Add(false)),
        Op::SSubSat => IntOp::Saturating(Exact::Sub(true)),
        Op::USubSat => IntOp::Saturating(Exact::Sub(false)),
        Op::Ctlz => IntOp::LeadingZeros,
        Op::Cttz => IntOp::TrailingZeros,
        Op::Ctpop => IntOp::CountOnes,
        Op::BSwap => IntOp::ByteSwap,
        Op::BitReverse => IntOp::BitReverse,
        Op::SignExtend => IntOp::SignExtend,
        Op::ZeroExtend | Op::Truncate => IntOp::Resize,
        Op::AnyExtend => IntOp::AnyExtend,
        Op::SetCc(Condition::Int(predicate)) => IntOp::Compare(predicate),
        _ => return None,
    })
}

fn float(op: Op) -> Option<(FloatKind, Rounding)> {
    let truncate =
        |signed, saturates| Some((FloatKind::ToInt { signed, saturates }, Rounding::TowardZero));
    let kind = match op {
        Op::FFloor => return Some((FloatKind::Integral, Rounding::Down)),
        Op::FCeil => return Some((FloatKind::Integral, Rounding::Up)),
        Op::FTrunc => return Some((FloatKind::Integral, Rounding::TowardZero)),
        Op::FRound => return Some((FloatKind::Integral, Rounding::NearestAway)),
        Op::FpToSi => return truncate(true, false),
        Op::FpToUi => return truncate(false, false),
        Op::FpToSiSat => return truncate(true, true),
        Op::FpToUiSat => return truncate(false, true),
        Op::FRint | Op::FNearbyInt => FloatKind::Integral,
        Op::FAdd => FloatKind::Add,
        Op::FSub => FloatKind::Sub,
        Op::FMul => FloatKind::Mul,
        Op::FDiv => FloatKind::Div,
        Op::FRem => FloatKind::Rem,
        Op::Fma => FloatKind::Fma,
        Op::FNeg => FloatKind::Neg,
        Op::FAbs => FloatKind::Abs,
        Op::FCopySign => FloatKind::CopySign,
        Op::FCanonicalize | Op::FpExtend | Op::FpRound => FloatKind::Convert,
        Op::FSqrt => FloatKind::Sqrt,
        Op::FMinNum => FloatKind::MinNum,
        Op::FMaxNum => FloatKind::MaxNum,
        Op::FMinimum => FloatKind::Minimum,
        Op::FMaximum => FloatKind::Maximum,
        Op::FMinimumNum => FloatKind::MinimumNum,
        Op::FMaximumNum => FloatKind::MaximumNum,
        Op::FSin => FloatKind::Sin,
        Op::FCos => FloatKind::Cos,
        Op::FTan => FloatKind::Tan,
        Op::FTanh => FloatKind::Tanh,
        Op::FExp => FloatKind::Exp,
        Op::FExp2 | Op::FExp2Flush => FloatKind::Exp2,
        Op::FExp10 => FloatKind::Exp10,
        Op::FLog => FloatKind::Log,
        Op::FRcpFlush => FloatKind::Reciprocal,
        Op::FLog2 | Op::FLog2Flush => FloatKind::Log2,
        Op::FLog10 => FloatKind::Log10,
        Op::FPow => FloatKind::Pow,
        Op::FLdexp => FloatKind::Ldexp,
        Op::FrexpMantissa => FloatKind::FrexpFraction,
        Op::FrexpExponent => FloatKind::FrexpExponent,
        Op::SiToFp => FloatKind::FromInt { signed: true },
        Op::UiToFp => FloatKind::FromInt { signed: false },
        Op::SetCc(Condition::Float(predicate)) => FloatKind::Compare(predicate),
        _ => return None,
    };
    Some((kind, Rounding::NearestEven))
}
