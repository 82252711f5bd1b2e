//! Doing an integer operation in a wider type, and changing an integer's width.

use smallvec::SmallVec;
use warpwave_core::ValueType;
use warpwave_core::dag::{Builder, Condition, NodeId, Op, Opcode};
use warpwave_core::ir::IntPredicate;
use warpwave_core::target::Request;

use crate::builder::DagBuilder;

impl DagBuilder<'_> {
    /// Each operand gets the high bits that the operation needs, and the result's are dropped.
    pub(super) fn promote_integer(
        &mut self,
        request: Request<'_>,
        wide: ValueType,
    ) -> Option<NodeId> {
        use Op::*;
        let Request {
            op,
            ty,
            operands,
            flags,
        } = request;
        let narrow = if matches!(op, SetCc(_) | SiToFp | UiToFp) {
            self.type_of(operands[0])
        } else {
            ty
        };
        let (bits, extra_bits) = (
            i64::from(narrow.bits()),
            i64::from(wide.bits() - narrow.bits()),
        );
        let extend = match op {
            Add | Sub | Mul | And | Or | Xor | Shl | Select | Freeze | SignExtendInReg(_)
            | Cttz | BSwap | BitReverse => AnyExtend,
            SDiv | SRem | MulHs | Sra | SMin | SMax | Abs | SAddSat | SSubSat | SiToFp => {
                SignExtend
            }
            UDiv | URem | MulHu | Srl | UMin | UMax | UAddSat | USubSat | Ctlz | Ctpop | UiToFp => {
                ZeroExtend
            }
            SetCc(condition) if condition.is_signed() => SignExtend,
            SetCc(_) | FpToSi | FpToUi | FpToSiSat | FpToUiSat => ZeroExtend,
            _ => return None,
        };
        let widen = |(index, &operand): (usize, &NodeId)| {
            let stays = op == Select && index == 0
                || op.is_shift() && index == 1
                || self.type_of(operand) != narrow;
            if stays {
                operand
            } else {
                self.node(extend, wide, &[operand])
            }
        };
        let operands: SmallVec<[NodeId; 3]> = operands.iter().enumerate().map(widen).collect();
        let (x, y) = (operands[0], operands[operands.len() - 1]);
        let result = match op {
            SetCc(_) | SiToFp | UiToFp => return Some(self.node_with(op, ty, &operands, flags)),
            MulHs | MulHu if extra_bits >= bits => {
                let product = self.binary(Mul, x, y);
                self.binary_constant(Srl, product, bits)
            }
            MulHs | MulHu => {
                let raised = self.binary_constant(Shl, x, extra_bits);
                self.binary(op, raised, y)
            }
            UAddSat | SAddSat | SSubSat => {
                let exact = self.binary(if op == SSubSat { Sub } else { Add }, x, y);
                self.clamp_to(exact, narrow, op != UAddSat)
            }
            FpToSiSat | FpToUiSat => {
                let converted = self.node(op, wide, &operands);
                self.clamp_to(converted, narrow, op == FpToSiSat)
            }
            Ctlz => {
                let count = self.unary(op, x);
                self.binary_constant(Sub, count, extra_bits)
            }
            Cttz => {
                let one = self.constant(wide, 1);
                let stop = self.binary_constant(Shl, one, bits);
                let stopped = self.binary(Or, x, stop);
                self.unary(op, stopped)
            }
            BSwap | BitReverse => {
                let reversed = self.unary(op, x);
                self.binary_constant(Srl, reversed, extra_bits)
            }
            // Not `UDiv`: users rely on its high bits being zero, even in a lane where `exact` does not hold.
            SDiv => self.node_with(op, wide, &operands, flags),
            _ => self.node(op, wide, &operands),
        };
        Some(self.node(Truncate, ty, &[result]))
    }

    /// Limits a wider integer to the range of a `narrow`.
    fn clamp_to(&mut self, value: NodeId, narrow: ValueType, is_signed: bool) -> NodeId {
        let wide = self.type_of(value);
        let one = self.constant(wide, 1);
        let bound =
            self.binary_constant(Op::Shl, one, (narrow.bits() - u32::from(is_signed)).into());
        let largest = self.binary_constant(Op::Sub, bound, 1);
        if !is_signed {
            return self.binary(Op::UMin, value, largest);
        }
        let (smallest, capped) = (self.not(largest), self.binary(Op::SMin, value, largest));
        self.binary(Op::SMax, capped, smallest)
    }

    /// An extension from or to a type without a register.
    pub(super) fn legalize_extension(&mut self, op: Op, value: NodeId, ty: ValueType) -> NodeId {
        let from = self.type_of(value);
        if !self.tables.is_register(ty) && !self.is_expanded(ty) {
            let wide = self.node(op, self.tables.promoted(ty), &[value]);
            return self.bundle(Op::Truncate, ty, &[wide]);
        }
        if self.is_expanded(ty) && 2 * from.bits() <= ty.bits() {
            let low = self.resize(op, value, ValueType::int(ty.bits() / 2));
            return self.extend_to_pair(op, low);
        }
        let held = match self.dag[value].op {
            Op::Truncate => self.dag.operand(value, 0),
            Op::Constant(bits) => self.constant(ty, bits),
            _ => self.constant(ty, 0),
        };
        // A word is extended in place first, and then to the rest.
        let first_step = if ty.bits() > 32 && self.type_of(held).bits() <= 32 {
            ValueType::I32
        } else {
            ty
        };
        let wide = self.resize(Op::AnyExtend, held, first_step);
        let exact = match op {
            Op::SignExtend => self.unary(Op::SignExtendInReg(from.bits()), wide),
            Op::ZeroExtend => {
                let ones = self.signed_constant(first_step, -1);
                let mask =
                    self.binary_constant(Op::Srl, ones, (first_step.bits() - from.bits()).into());
                self.binary(Op::And, wide, mask)
            }
            _ => wide,
        };
        self.resize(op, exact, ty)
    }

    fn extend_to_pair(&mut self, op: Op, low: NodeId) -> NodeId {
        let high = match op {
            Op::SignExtend => self.sign_fill(low),
            Op::ZeroExtend => self.constant(self.type_of(low), 0),
            _ => self.undef(self.type_of(low)),
        };
        self.pair(low, high)
    }

    /// A truncation from or to a type without a register.
    pub(super) fn legalize_truncation(&mut self, value: NodeId, ty: ValueType) -> NodeId {
        let from = self.type_of(value);
        match self.dag[value].op {
            Op::Constant(bits) => self.constant(ty, bits),
            Op::Undef => self.undef(ty),
            _ if self.is_expanded(from) && 2 * ty.bits() <= from.bits() => {
                let (low, _) = self.split_halves(value);
                self.resize(Op::AnyExtend, low, ty)
            }
            _ => self.bundle(Op::Truncate, ty, &[value]),
        }
    }

    /// An extension or truncation between register types whose row is not Legal.
    pub(super) fn expand_resize(&mut self, request: Request<'_>) -> NodeId {
        let Request {
            op,
            ty,
            operands: &[value],
            ..
        } = request
        else {
            unreachable!("a resize has one operand")
        };
        let from = self.type_of(value);
        if ty == ValueType::I1 {
            let bit = self.binary_constant(Op::And, value, 1);
            let zero = self.constant(from, 0);
            self.node(
                Op::SetCc(Condition::Int(IntPredicate::Ne)),
                ty,
                &[bit, zero],
            )
        } else if from == ValueType::I1 {
            let (set, clear) = (
                self.signed_constant(ty, if op == Op::SignExtend { -1 } else { 1 }),
                self.constant(ty, 0),
            );
            self.select(value, set, clear)
        } else if op != Op::Truncate
            && ty.bits() > 32
            && self.tables.is_legal(Opcode::BuildPair, ty)
        {
            let low = self.resize(op, value, ValueType::int(ty.bits() / 2));
            self.extend_to_pair(op, low)
        } else {
            self.accept(request)
        }
    }
}
