//! The places where the plain instruction gives a wrong result on a GPU. `docs/hardware.md` lists them with their causes.

use warpwave_core::ValueType;
use warpwave_core::dag::{Condition, Effect, NodeId, Op, float_bits};
use warpwave_core::ir::{Flags, IntPredicate};

use super::Selector;
use crate::text::{Class, Operand, Reg, typed};

#[rustfmt::skip]
fn is_float_arithmetic(op: Op) -> bool {
    use Op::*;
    matches!(op,
        FAdd | FSub | FMul | FDiv | Fma | FSqrt | FMinNum | FMaxNum | FMinimum | FMaximum | FMinimumNum | FMaximumNum
        | FFloor | FCeil | FTrunc | FRint | FNearbyInt | FSin | FCos | FTanh | FExp2 | FLog2 | FExp2Flush | FLog2Flush
        | FRcpFlush | FpExtend | FpRound | FpToSi | FpToUi | FpToSiSat | FpToUiSat | SetCc(Condition::Float(_)))
}

/// Whether ptxas may do two of these at once, on the halves of a register.
#[rustfmt::skip]
fn has_packed_integer_form(op: Op) -> bool {
    use Op::*;
    matches!(op, Add | Sub | Mul | And | Or | Xor | Shl | Sra | Srl | SMin | SMax | UMin | UMax | Abs | Select)
}

impl Selector<'_> {
    /// Whether `id` computes with the numbers in its float operands, so that one NaN is as good as another.
    fn is_arithmetic(&self, id: NodeId) -> bool {
        let node = &self.dag[id];
        match node.op {
            Op::Target(_) => node.effect == Effect::Pure && node.ty.is_float(),
            op => is_float_arithmetic(op),
        }
    }

    /// Whether `user` can show the sign or the payload of a NaN among its operands. Its own readers must be known.
    pub(super) fn shows_bits(&mut self, user: NodeId) -> bool {
        match self.dag[user].op {
            Op::Select | Op::FNeg | Op::FAbs => self.value(user).bits_matter,
            _ => !self.is_arithmetic(user),
        }
    }

    /// `neg` and `abs` cost nothing in front of arithmetic, but they replace a NaN.
    pub(super) fn change_sign(&mut self, id: NodeId) {
        let (node, operand) = (&self.dag[id], self.dag.operand(id, 0));
        let sign = i64::MIN >> (64 - node.ty.bits());
        let (name, bitwise, mask) = match node.op {
            Op::FNeg => ("neg", "xor", sign),
            _ => ("abs", "and", !sign),
        };
        if self.value(id).bits_matter && !node.flags.contains(Flags::NO_NANS) {
            let sources = [self.bits(operand), Operand::Int(mask)];
            self.emit(id, &[bitwise, Class::of(node.ty).suffix()], &sources);
        } else {
            self.emit_from(id, &[name, typed(node.ty, true)], [operand]);
        }
    }

    /// Whether ptxas would make a minimum or a maximum of this select, and then go wrong with a NaN: it replaces one
    /// that should pass, and treats a bound of 1 as [`Self::turns_nan_into_one`] says.
    pub(super) fn is_misread_clamp(&mut self, select: NodeId) -> bool {
        let dag = self.dag;
        let [condition, first, second] =
            [0, 1, 2].map(|index| self.uncast(dag.operand(select, index)));
        let Op::SetCc(Condition::Float(_)) = dag[condition].op else {
            return false;
        };
        let [value, bound] = [0, 1].map(|index| dag.operand(condition, index));
        let is_arm = |node| [first, second].contains(&self.uncast(node));
        let is_clamp = dag[value].ty == ValueType::F32
            && is_arm(value)
            && dag.constant(bound).is_some_and(|bits| {
                [first, second]
                    .iter()
                    .any(|&arm| dag.constant(arm) == Some(bits))
            })
            && !(dag[select].flags | dag[condition].flags).contains(Flags::NO_NANS);
        is_clamp
            && (self.is_float(bound, 1.0)
                || !self.is_arithmetic(value) && self.value(select).bits_matter)
    }

    /// ptxas sees no minimum or maximum in `slct`, and makes the same instruction of it as of `selp`.
    pub(super) fn hidden_select(
        &mut self,
        id: NodeId,
        condition: Operand,
        [if_true, if_false]: [Operand; 2],
    ) {
        let sources = [Operand::Int(0), Operand::Int(-1), condition];
        let sign = self.temporary(Class::B32, &["selp.s32"], &sources);
        let mnemonic = ["slct", Class::of(self.dag[id].ty).suffix(), ".s32"];
        self.emit(id, &mnemonic, &[if_true, if_false, sign.into()]);
    }

    /// Whether this minimum is `min(x, 1)` for an `x` that may be a NaN. If a `max(_, 0)` follows, ptxas swaps the two,
    /// which gives 0 for a NaN in place of 1.
    pub(super) fn turns_nan_into_one(&self, minimum: NodeId) -> bool {
        let (dag, node) = (self.dag, &self.dag[minimum]);
        let [value, bound] = [0, 1].map(|index| dag.operand(minimum, index));
        let is_number = matches!(dag[value].op, Op::FMaxNum | Op::FMaximumNum)
            && dag.constant(dag.operand(value, 1)).is_some_and(|bits| {
                bits & !node.ty.sign_mask() <= float_bits(node.ty, f64::INFINITY)
            });
        matches!(node.ty, ValueType::F16 | ValueType::F32 | ValueType::F64)
            && self.is_float(bound, 1.0)
            && !node.flags.contains(Flags::NO_NANS)
            && !is_number
    }

    pub(super) fn at_most_one(&mut self, minimum: NodeId) {
        let (dag, ty) = (self.dag, self.dag[minimum].ty);
        let operands = [0, 1].map(|index| dag.operand(minimum, index));
        let numbers = operands.map(|operand| self.source(operand));
        let is_below = self.temporary(Class::Predicate, &["setp.lt", typed(ty, true)], &numbers);
        let mut arms = operands.map(|operand| self.bits(operand));
        if !self.ftz(ty).is_empty() {
            arms[0] = self
                .temporary(Class::B32, &["cvt.ftz.f32.f32"], &numbers[..1])
                .into();
        }
        self.hidden_select(minimum, is_below.into(), arms);
    }

    /// Whether this is the second of a minimum and a `max(_, 0)` of 16 bits. ptxas makes one instruction of those, and
    /// then mixes up the lanes if it pairs them with another clamp.
    pub(super) fn is_short_clamp_from_zero(&self, outer: NodeId) -> bool {
        let (dag, inner) = (self.dag, self.dag.operand(outer, 0));
        let is_from_zero = |id| matches!(dag.as_binary_constant(id, Op::SMax), Some((_, 0)));
        let is_minimum = |id: NodeId| dag[id].op == Op::SMin;
        dag[outer].ty == ValueType::I16
            && (is_from_zero(outer) && is_minimum(inner)
                || is_minimum(outer) && is_from_zero(inner))
    }

    pub(super) fn short_clamp_from_zero(&mut self, outer: NodeId) {
        let name = if self.dag[outer].op == Op::SMin {
            "min.s32"
        } else {
            "max.s32"
        };
        let words = [0, 1].map(|index| match self.source(self.dag.operand(outer, index)) {
            number @ Operand::Int(_) => number,
            short => self
                .temporary(Class::B32, &["cvt.s32.s16"], &[short])
                .into(),
        });
        let clamped = self.temporary(Class::B32, &[name], &words);
        self.define_from(outer, clamped);
    }

    /// Whether `pack` joins the results of two 16-bit integer operations. From a `mov` that does so, ptxas works
    /// backwards to make packed operations of them, and gets some wrong. It can also drop a mask on one
    /// half, such as that of `fabs`. It leaves a `prmt` alone.
    pub(super) fn may_be_paired(&self, pack: NodeId) -> bool {
        let mut halves = self
            .dag
            .operands(pack)
            .map(|half| self.dag[self.uncast(half)].op);
        self.dag[pack].ty.bits() == 32
            && (halves.clone().any(|op| op == Op::And) || halves.all(has_packed_integer_form))
    }

    /// Notes what changes how other nodes are taken apart. Where a test has shown a register to be a constant, ptxas
    /// up to CUDA 13.0 unpacks its low half for the high one, so that takes a shift.
    pub(super) fn note_hazards(&mut self, id: NodeId) {
        let dag = self.dag;
        match dag[id].op {
            Op::SetCc(Condition::Int(IntPredicate::Eq | IntPredicate::Ne))
                if dag.constant(dag.operand(id, 1)) != Some(0) =>
            {
                for operand in dag.operands(id) {
                    self.value(self.uncast(operand)).is_compared = true;
                }
            }
            Op::BuildVector | Op::BuildPair => self.has_paired_shorts |= self.may_be_paired(id),
            _ => {}
        }
    }

    /// Whether `operand` may be -32768, of which ptxas up to CUDA 13.0 makes +32768 in `neg.s16` and `abs.s16`.
    pub(super) fn may_be_least_short(&self, operand: NodeId) -> bool {
        self.dag[operand].ty == ValueType::I16 && self.dag[operand].sign_bits < 2
    }

    pub(super) fn wrapping_abs(&mut self, id: NodeId) {
        let value = self.source(self.dag.operand(id, 0));
        let negated = self.temporary(Class::B16, &["mul.lo.s16"], &[value, Operand::Int(-1)]);
        self.emit(id, &["max.s16"], &[value, negated.into()]);
    }

    /// `register` for a store of its low `bits`. Up to CUDA 13.0 at least, ptxas converts what a float instruction wrote
    /// to an integer there. It does not look through a copy, which costs nothing.
    pub(super) fn register_for_store(&mut self, register: Reg, bits: u32) -> Reg {
        if register.class.bits() <= bits {
            return register;
        }
        let copy = self.allocate(register.class, 1);
        self.copy(copy, register.into());
        copy
    }

    pub(super) fn for_store(&mut self, value: Operand, bits: u32) -> Operand {
        match value {
            Operand::Reg(register) => self.register_for_store(register, bits).into(),
            _ => value,
        }
    }
}
