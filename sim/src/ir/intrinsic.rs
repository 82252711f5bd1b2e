//! The intrinsics that mean the same on every target.

use warpwave_core::ValueType;
use warpwave_core::ir::{Access, Align, Flags, InstId, IntPredicate, Intrinsic};

use super::function::{Leaves, Translator};
use crate::float::Rounding;
use crate::interpreter::{Exact, FloatKind, Geometry, IntOp, Operand, Operation};
use crate::{Fault, FaultKind};

impl Translator<'_, '_> {
    pub(super) fn intrinsic(
        &mut self,
        inst: InstId,
        intrinsic: Intrinsic,
        operands: &[Operand],
        types: &[ValueType],
    ) -> Leaves {
        use Intrinsic::*;
        let ty = types.first().copied().unwrap_or(ValueType::OTHER);
        if let Some((op, exact)) = with_overflow(intrinsic) {
            let value = self.builder.integer(op, operands, ty);
            return [
                value,
                self.builder
                    .integer(IntOp::Overflows(exact), operands, types[1]),
            ]
            .into();
        }
        if let Some(step) = reduction_step(intrinsic) {
            return [self.reduce(step, operands)].into();
        }
        let (operation, operands) = match intrinsic {
            Frexp => {
                let fraction = self.builder.float(FloatKind::FrexpFraction, operands, ty);
                return [
                    fraction,
                    self.builder
                        .float(FloatKind::FrexpExponent, operands, types[1]),
                ]
                .into();
            }
            VectorExtract | VectorInsert => return [self.subvector(operands, ty)].into(),
            PtrMask if operands[0].ty == operands[1].ty => {
                (Operation::Integer(IntOp::And), operands)
            }
            MemCpy | MemMove | MemSet => {
                let alignments = self.builder.immediate(operands[4]).unwrap_or(0);
                let place = |index: usize| {
                    self.place(
                        inst,
                        index,
                        Access::plain(Align::of(1 << (alignments >> (8 * index) & 63))),
                    )
                };
                let operation = match intrinsic {
                    MemSet => Operation::MemorySet(place(0)),
                    _ => Operation::MemoryCopy {
                        destination: place(0),
                        source: place(1),
                        may_overlap: intrinsic == MemMove,
                    },
                };
                (operation, &operands[..3])
            }
            Trap | DebugTrap => (
                Operation::Fail(Fault::new(FaultKind::Trap, "the kernel called `llvm.trap`")),
                operands,
            ),
            Assume => (Operation::Assume, operands),
            LifetimeStart | LifetimeEnd | ScopeDeclaration => return Leaves::default(),
            Range => return [self.within_range(operands, ty)].into(),
            StackSave => (Operation::StackSave, operands),
            StackRestore => (Operation::StackRestore, operands),
            Barrier => (Operation::Barrier { waits: true }, operands),
            _ => (self.lane_wise(intrinsic), operands),
        };
        let results: Leaves = types.iter().map(|&ty| self.builder.variable(ty)).collect();
        self.builder.emit(operation, operands, &results);
        results
    }

    /// `[value, first, end]`
    pub(super) fn within_range(&mut self, operands: &[Operand], ty: ValueType) -> Operand {
        let distances = [operands[0], operands[2]]
            .map(|point| self.builder.integer(IntOp::Sub, &[point, operands[1]], ty));
        let is_inside =
            self.builder
                .integer(IntOp::Compare(IntPredicate::Ult), &distances, ValueType::I1);
        let poison = self.builder.poison(ty);
        self.builder
            .compute(Operation::Select, &[is_inside, operands[0], poison], ty)
    }

    fn lane_wise(&self, intrinsic: Intrinsic) -> Operation {
        let float = float(intrinsic).map(|(kind, rounding)| {
            Operation::Float(self.builder.float_op(kind).rounded(rounding))
        });
        let known = float
            .or(integer(intrinsic).map(Operation::Integer))
            .or(geometry(intrinsic).map(Operation::Geometry));
        known.unwrap_or_else(|| {
            Operation::Fail(Fault::unsupported(format!(
                "@llvm.{}",
                <&str>::from(intrinsic)
            )))
        })
    }

    fn reduce(&mut self, step: Step, operands: &[Operand]) -> Operand {
        let (&vector, start) = operands.split_last().expect("a reduction has a vector");
        let float = self.builder.float_op(FloatKind::Add);
        let operation = || match step {
            Step::Integer(op) => Operation::Integer(op),
            Step::Float(kind) => Operation::Float(crate::interpreter::FloatOp { kind, ..float }),
        };
        let total = self
            .builder
            .reduce(operation, start.first().copied(), vector);
        if start.is_empty() || !self.builder.flags.contains(Flags::REASSOCIATE) {
            return total;
        }
        // Any order is allowed, and no useful bound covers them all.
        self.builder.compute(Operation::Forget, &[total], total.ty)
    }

    /// `[vector, index]` or `[vector, part, index]`
    fn subvector(&mut self, operands: &[Operand], ty: ValueType) -> Operand {
        let (vector, part) = (operands[0], (operands.len() == 3).then(|| operands[1]));
        let count = part.map_or(ty.lanes(), |part| part.ty.lanes());
        let first = self.builder.immediate(operands[operands.len() - 1]);
        match (
            first.filter(|first| first.saturating_add(count.into()) <= vector.ty.lanes().into()),
            part,
        ) {
            (None, _) => self.builder.poison(ty),
            (Some(first), None) => vector.lanes(first as u32, count),
            (Some(first), Some(part)) => self.builder.overwrite(vector, part, first as u32),
        }
    }
}

#[derive(Clone, Copy)]
enum Step {
    Integer(IntOp),
    Float(FloatKind),
}

fn reduction_step(intrinsic: Intrinsic) -> Option<Step> {
    Some(match intrinsic {
        Intrinsic::ReduceAdd => Step::Integer(IntOp::Add),
        Intrinsic::ReduceMul => Step::Integer(IntOp::Mul),
        Intrinsic::ReduceAnd => Step::Integer(IntOp::And),
        Intrinsic::ReduceOr => Step::Integer(IntOp::Or),
        Intrinsic::ReduceXor => Step::Integer(IntOp::Xor),
        Intrinsic::ReduceSMin => Step::Integer(IntOp::SMin),
        Intrinsic::ReduceSMax => Step::Integer(IntOp::SMax),
        Intrinsic::ReduceUMin => Step::Integer(IntOp::UMin),
        Intrinsic::ReduceUMax => Step::Integer(IntOp::UMax),
        Intrinsic::ReduceFAdd => Step::Float(FloatKind::Add),
        Intrinsic::ReduceFMul => Step::Float(FloatKind::Mul),
        Intrinsic::ReduceFMin => Step::Float(FloatKind::MinNum),
        Intrinsic::ReduceFMax => Step::Float(FloatKind::MaxNum),
        Intrinsic::ReduceFMinimum => Step::Float(FloatKind::Minimum),
        Intrinsic::ReduceFMaximum => Step::Float(FloatKind::Maximum),
        _ => return None,
    })
}

fn with_overflow(intrinsic: Intrinsic) -> Option<(IntOp, Exact)> {
    Some(match intrinsic {
        Intrinsic::SAddOverflow => (IntOp::Add, Exact::Add(true)),
        Intrinsic::UAddOverflow => (IntOp::Add, Exact::Add(false)),
        Intrinsic::SSubOverflow => (IntOp::Sub, Exact::Sub(true)),
        Intrinsic::USubOverflow => (IntOp::Sub, Exact::Sub(false)),
        Intrinsic::SMulOverflow => (IntOp::Mul, Exact::Mul(true)),
        Intrinsic::UMulOverflow => (IntOp::Mul, Exact::Mul(false)),
        _ => return None,
    })
}

fn integer(intrinsic: Intrinsic) -> Option<IntOp> {
    Some(match intrinsic {
        Intrinsic::Abs => IntOp::Abs,
        Intrinsic::SMin => IntOp::SMin,
        Intrinsic::SMax => IntOp::SMax,
        Intrinsic::UMin => IntOp::UMin,
        Intrinsic::UMax => IntOp::UMax,
        Intrinsic::SCmp => IntOp::SCmp,
        Intrinsic::UCmp => IntOp::UCmp,
        Intrinsic::BitReverse => IntOp::BitReverse,
        Intrinsic::BSwap => IntOp::ByteSwap,
        Intrinsic::Ctlz => IntOp::LeadingZeros,
        Intrinsic::Cttz => IntOp::TrailingZeros,
        Intrinsic::Ctpop => IntOp::CountOnes,
        Intrinsic::Fshl => IntOp::FunnelLeft,
        Intrinsic::Fshr => IntOp::FunnelRight,
        Intrinsic::SAddSat => IntOp::Saturating(Exact::Add(true)),
        Intrinsic::UAddSat => IntOp::Saturating(Exact::Add(false)),
        Intrinsic::SSubSat => IntOp::Saturating(Exact::Sub(true)),
        Intrinsic::USubSat => IntOp::Saturating(Exact::Sub(false)),
        Intrinsic::SShlSat => IntOp::Saturating(Exact::Shl(true)),
        Intrinsic::UShlSat => IntOp::Saturating(Exact::Shl(false)),
        _ => return None,
    })
}

fn float(intrinsic: Intrinsic) -> Option<(FloatKind, Rounding)> {
    let to_int = |signed, saturates| FloatKind::ToInt { signed, saturates };
    let kind = match intrinsic {
        Intrinsic::Floor => return Some((FloatKind::Integral, Rounding::Down)),
        Intrinsic::Ceil => return Some((FloatKind::Integral, Rounding::Up)),
        Intrinsic::Trunc => return Some((FloatKind::Integral, Rounding::TowardZero)),
        Intrinsic::Round => return Some((FloatKind::Integral, Rounding::NearestAway)),
        Intrinsic::LRound | Intrinsic::LLRound => {
            return Some((to_int(true, false), Rounding::NearestAway));
        }
        Intrinsic::FpToSiSat => return Some((to_int(true, true), Rounding::TowardZero)),
        Intrinsic::FpToUiSat => return Some((to_int(false, true), Rounding::TowardZero)),
        Intrinsic::LRint | Intrinsic::LLRint => to_int(true, false),
        Intrinsic::Rint | Intrinsic::NearbyInt | Intrinsic::RoundEven => FloatKind::Integral,
        Intrinsic::FAbs => FloatKind::Abs,
        Intrinsic::CopySign => FloatKind::CopySign,
        Intrinsic::Canonicalize => FloatKind::Convert,
        Intrinsic::Sqrt => FloatKind::Sqrt,
        Intrinsic::Fma => FloatKind::Fma,
        Intrinsic::FMulAdd => FloatKind::MulAdd,
        Intrinsic::MinNum => FloatKind::MinNum,
        Intrinsic::MaxNum => FloatKind::MaxNum,
        Intrinsic::Minimum => FloatKind::Minimum,
        Intrinsic::Maximum => FloatKind::Maximum,
        Intrinsic::MinimumNum => FloatKind::MinimumNum,
        Intrinsic::MaximumNum => FloatKind::MaximumNum,
        Intrinsic::Sin => FloatKind::Sin,
        Intrinsic::Cos => FloatKind::Cos,
        Intrinsic::Tan => FloatKind::Tan,
        Intrinsic::Tanh => FloatKind::Tanh,
        Intrinsic::Exp => FloatKind::Exp,
        Intrinsic::Exp2 => FloatKind::Exp2,
        Intrinsic::Exp10 => FloatKind::Exp10,
        Intrinsic::Log => FloatKind::Log,
        Intrinsic::Log2 => FloatKind::Log2,
        Intrinsic::Log10 => FloatKind::Log10,
        Intrinsic::Pow => FloatKind::Pow,
        Intrinsic::Powi => FloatKind::Powi,
        Intrinsic::Ldexp => FloatKind::Ldexp,
        Intrinsic::IsFpClass => FloatKind::Class,
        _ => return None,
    };
    Some((kind, Rounding::NearestEven))
}

fn geometry(intrinsic: Intrinsic) -> Option<Geometry> {
    let index = (intrinsic as usize).checked_sub(Intrinsic::ThreadIdX as usize)?;
    Geometry::ALL.get(index).copied()
}
