//! Comparisons, the logic of `i1` values, and the selects and branches that read them.

use warpwave_amdgpu_isa::Opcode::{self, *};
use warpwave_amdgpu_isa::{self as isa, Condition as Outcomes};
use warpwave_core::ValueType;
use warpwave_core::dag::{Condition, NodeId, Op};
use warpwave_core::ir::IntPredicate;
use warpwave_lowering::divergence::Uniformity;

use super::sources::Source;
use super::values::{
    ONES, Value, ZERO, any_per_lane, bits_of, constant, is_lane_mask, is_per_lane,
};
use super::{Operands, Selector};
use crate::machine::Hardware;
use crate::machine::{self, Controls, File, Operand};

/// How many nodes after a comparison its mask is still read.
const MASK_LIFETIME: usize = 200;

/// A scalar comparison that is ready to set SCC.
type Test = (Opcode, [Operand; 2]);

fn outcomes(condition: Condition) -> Option<Outcomes> {
    use IntPredicate::*;
    Some(match condition {
        Condition::Int(Eq) => Outcomes::Equal,
        Condition::Int(Ne) => Outcomes::LessGreater,
        Condition::Int(Ugt | Sgt) => Outcomes::Greater,
        Condition::Int(Uge | Sge) => Outcomes::GreaterEqual,
        Condition::Int(Ult | Slt) => Outcomes::Less,
        Condition::Int(Ule | Sle) => Outcomes::LessEqual,
        // The IR orders its bits equal, greater, less; the hardware less, equal, greater.
        Condition::Float(predicate) => {
            let bits = predicate as u8;
            Outcomes::from_repr(bits & 8 | (bits & 3) << 1 | bits >> 2 & 1)?
        }
    })
}

fn compared_type(condition: Condition, bits: u32) -> isa::ValueType {
    use isa::ValueType::*;
    let types = match condition {
        Condition::Float(_) => [F16, F32, F64],
        _ if condition.is_signed() => [I16, I32, I64],
        _ => [B16, B32, B64],
    };
    types[bits as usize / 32]
}

impl Selector<'_> {
    /// The `i1` that a comparison, a class test or a truncation gives.
    pub(super) fn condition(&mut self, id: NodeId) -> Operand {
        if let Some(test) = self.direct_test(id) {
            return self.shared_flag(test);
        }
        let first = self.operand(id, 0);
        match self.dag[id].op {
            Op::SetCc(condition) => self.compare(condition, first, self.operand(id, 1)),
            Op::IsFpClass(classes) => {
                let opcode = [VCmpClassF16, VCmpClassF32, VCmpClassF64]
                    [self.dag[first].ty.bits() as usize / 32];
                let mut test = self.prepare(opcode, [first.into()]);
                test.sources.push(constant(classes.into()));
                self.finish(test)
            }
            _ => {
                let word = self.word(first);
                let is_flag =
                    self.dag[first].ty.bits() >= 32 && self.dag.unsigned_width(first) <= 1;
                let bit = if is_flag {
                    word
                } else {
                    self.logic(Op::And, word, constant(1))
                };
                self.emit(VCmpNeU32, &[ZERO, bit])
            }
        }
    }

    /// A lane mask from a vector comparison.
    pub(super) fn compare(&mut self, condition: Condition, left: NodeId, right: NodeId) -> Operand {
        let (condition, bits) = self.narrowed(condition, left, right);
        match outcomes(condition)
            .and_then(|outcomes| Opcode::vector_compare(outcomes, compared_type(condition, bits)))
        {
            Some(opcode)
                if self.dag[left].ty.is_int()
                    && bits <= 32
                    && let Some(mask) = self.on_fields(opcode, &[left, right]) =>
            {
                mask
            }
            Some(opcode) => self.vector(opcode, &[left, right]),
            None => self.refuse_node(self.current),
        }
    }

    /// The same comparison on as few bits as its operands need.
    fn narrowed(&self, condition: Condition, left: NodeId, right: NodeId) -> (Condition, u32) {
        let (Condition::Int(predicate), 64) = (condition, self.dag[left].ty.bits()) else {
            return (condition, self.dag[left].ty.bits());
        };
        let unsigned = predicate.unsigned();
        match () {
            () if self.fit_unsigned([left, right], 32) => (Condition::Int(unsigned), 32),
            () if self.fit_signed([left, right], 32) => (condition, 32),
            () if self.fit_unsigned([left, right], 63) => (Condition::Int(unsigned), 64),
            () => (condition, 64),
        }
    }

    /// The scalar instruction that computes `id` into SCC, if there is one.
    fn direct_test(&mut self, id: NodeId) -> Option<Test> {
        let condition = match self.foldable(id)? {
            Op::SetCc(condition @ Condition::Int(_)) => condition,
            Op::SetCc(condition) if self.dag[self.operand(id, 0)].ty == ValueType::F32 => {
                let opcode = Opcode::scalar_compare(outcomes(condition)?, isa::ValueType::F32)?;
                let sources = self.has(opcode).then(|| self.words(self.operands(id)))?;
                return (!any_per_lane(&sources)).then_some((opcode, sources));
            }
            Op::Truncate => {
                let word = self.word(self.operand(id, 0));
                return (!is_per_lane(word)).then_some((SBitcmp1B32, [word, ZERO]));
            }
            _ => return None,
        };
        let [left, right] = self.operands(id);
        if self.is_in_vgprs(left) || self.is_in_vgprs(right) {
            return None;
        }
        let (condition, bits) = self.narrowed(condition, left, right);
        let opcode =
            Opcode::scalar_compare(outcomes(condition)?, compared_type(condition, bits.max(32)));
        let sources = match (bits, opcode) {
            (16, _) => [left, right].map(|id| self.extend_low_bits(condition.is_signed(), id, 16)),
            (32, _) => self.words([left, right]),
            (_, Some(_)) => [left, right].map(|id| self.wide_operand(id, isa::ValueType::B64)),
            (_, None) => return Some(self.wide_order_test(condition, left, right)),
        };
        Some((opcode?, sources))
    }

    /// The scalar unit compares 64 bits only for equality. The high halves decide unless they are equal.
    fn wide_order_test(&mut self, condition: Condition, left: NodeId, right: NodeId) -> Test {
        let (a, b) = (self.halves(left), self.halves(right));
        let order = outcomes(condition).unwrap_or(Outcomes::Less);
        let compare = |ty| Opcode::scalar_compare(order, ty).unwrap_or(SCmpLtU32);
        let high_test = compare(compared_type(condition, 32));
        // A low half of 0 or of all ones may leave nothing to decide.
        match (order, bits_of(b[0])) {
            (Outcomes::Less | Outcomes::GreaterEqual, Some(0)) => return (high_test, [a[1], b[1]]),
            (Outcomes::Greater | Outcomes::LessEqual, Some(u32::MAX)) => {
                return (high_test, [a[1], b[1]]);
            }
            _ => {}
        }
        // a < b is the borrow of a - b, once the sign bits are flipped.
        let (mut a, mut b) = if matches!(order, Outcomes::Less | Outcomes::GreaterEqual) {
            (a, b)
        } else {
            (b, a)
        };
        if condition.is_signed() {
            [a[1], b[1]] = [a[1], b[1]].map(|high| self.logic(Op::Xor, high, constant(1 << 31)));
        }
        self.set_scc((SCmpLtU32, [a[0], b[0]]));
        self.emit(SSubbU32, &[a[1], b[1]]);
        let borrow = self.emit(SCselectB32, &[ONES, ZERO]);
        (
            if matches!(order, Outcomes::Less | Outcomes::Greater) {
                SCmpLgU32
            } else {
                SCmpEqU32
            },
            [borrow, ZERO],
        )
    }

    /// How to put an `i1` into SCC, unless it is a lane mask.
    fn test(&mut self, id: NodeId) -> Option<Test> {
        if is_lane_mask(self.mask(id)) {
            return None;
        }
        if let Some((inner, _)) = self.fold_constant(id, Op::Xor)
            && let Some((opcode, sources)) = self.test(inner)
            && let Some(inverted) = opcode.inverted()
        {
            return Some((inverted, sources));
        }
        // Comparing again costs as much as testing the stored answer, unless the comparison takes several steps.
        let is_one_step = self
            .dag
            .operands(id)
            .all(|operand| self.dag[operand].ty == ValueType::I32);
        let repeated = if is_one_step || self.uses[id.index()] == 1 {
            self.direct_test(id)
        } else {
            None
        };
        repeated.or_else(|| Some((SCmpLgU32, [self.word(id), ZERO])))
    }

    pub(super) fn set_scc(&mut self, (opcode, sources): Test) {
        if !self.builder.has_compared(opcode, &sources) {
            self.builder
                .emit_effect(opcode, &sources, Controls::default());
        }
    }

    fn shared_flag(&mut self, test: Test) -> Operand {
        self.set_scc(test);
        self.emit(self.subtarget.mask().select, &[ONES, ZERO])
    }

    /// The shared `i1` for a lane mask in which all active lanes agree.
    pub(super) fn share_mask(&mut self, mask: Operand) -> Operand {
        let opcodes = self.subtarget.mask();
        self.emit(opcodes.and, &[mask, Operand::EXEC]);
        self.emit(opcodes.select, &[ONES, ZERO])
    }

    pub(super) fn branch_condition(&mut self, branch: NodeId) -> machine::Condition {
        let condition = self.operand(branch, 0);
        match (self.test(condition), self.mask(condition).reg()) {
            (Some((opcode, sources)), _) => machine::Condition::Scalar(opcode, sources),
            (None, Some(mask)) if self.divergence.of(branch) == Uniformity::Divergent => {
                machine::Condition::Divergent(mask)
            }
            (None, Some(mask)) => machine::Condition::UniformMask(mask),
            (None, None) => unreachable!("a constant has a test"),
        }
    }

    /// `And`, `Or` or `Xor` of two `i1` values.
    pub(super) fn combine_conditions(&mut self, id: NodeId) -> Operand {
        let (op, [left, right]) = (self.dag[id].op, self.operands(id));
        let opcodes = self.subtarget.mask();
        if op == Op::Xor
            && self.dag.constant(right).is_some()
            && let compare @ Op::SetCc(condition) = self.dag[left].op
            && let Some([a, b]) = self.absorb(left, compare)
        {
            return self.compare(condition.inverse(), a, b);
        }
        let (plain, inverting) = match op {
            Op::And => (opcodes.and, Some(opcodes.and_not)),
            Op::Or => (opcodes.or, Some(opcodes.or_not)),
            _ => (opcodes.xor, None),
        };
        let complemented = |kept, inverted| {
            let (inner, _) = self.fold_constant(inverted, Op::Xor)?;
            Some((inverting?, [kept, inner]))
        };
        let (opcode, nodes) = complemented(left, right)
            .or_else(|| complemented(right, left))
            .unwrap_or((plain, [left, right]));
        let masks = nodes.map(|id| self.mask(id));
        self.mask_operation(opcode, masks)
    }

    pub(super) fn mask_operation(&mut self, opcode: Opcode, masks: [Operand; 2]) -> Operand {
        if !masks.into_iter().any(is_lane_mask) {
            return self.emit(opcode, &masks);
        }
        let result = self.builder.new_lane_mask().into();
        self.builder
            .emit_to(opcode, &[result], &masks, Controls::default());
        result
    }

    pub(super) fn choose(&mut self, id: NodeId) -> Value {
        let [condition, if_true, if_false] = self.operands(id);
        match self.dag[id].ty {
            ValueType::I1 => {
                let [condition, if_true, if_false] =
                    [condition, if_true, if_false].map(|id| self.mask(id));
                let opcodes = self.subtarget.mask();
                return match (if_true, if_false) {
                    (ZERO, _) => self.mask_operation(opcodes.and_not, [if_false, condition]),
                    (_, ONES) => self.mask_operation(opcodes.or_not, [if_true, condition]),
                    _ => {
                        let taken = self.mask_operation(opcodes.and, [if_true, condition]);
                        let other = self.mask_operation(opcodes.and_not, [if_false, condition]);
                        self.mask_operation(opcodes.or, [taken, other])
                    }
                }
                .into();
            }
            ValueType::I32 if let Some(masked) = self.mask_by_sign(id) => return masked.into(),
            ValueType::I32 if let Some(sum) = self.add_if(id) => return sum.into(),
            ty if ty.bits() == 16
                && self.subtarget.has(isa::Feature::HALF_NAMES)
                && !self.is_shared(id) =>
            {
                let halves = [if_false, if_true].map(|id| self.half(id));
                if halves
                    .iter()
                    .any(|half| half.is_high && is_per_lane(half.dword))
                {
                    return self
                        .vector(VCndmaskB16, &[if_false, if_true, condition])
                        .into();
                }
            }
            ValueType::F32 if !self.is_shared(id) => {
                let sources =
                    [if_false, if_true].map(|id| self.strip_signs(Source::from(id), true));
                if sources
                    .iter()
                    .any(|source| source.negated || source.absolute)
                {
                    return self
                        .vector_from(VCndmaskB32, &[sources[0], sources[1], condition.into()])
                        .into();
                }
            }
            _ => {}
        }
        let [if_true, if_false] = [if_true, if_false].map(|id| match self.dwords_of(id) {
            2 => Operands::from_slice(&self.halves(id)),
            _ => self.dwords(id),
        });
        let chosen = self.choose_dwords(condition, &if_true, &if_false);
        self.values.join(&chosen)
    }

    /// `x < 0 ? y : 0` is `(x >> 31) & y`, which needs no lane mask.
    fn mask_by_sign(&mut self, select: NodeId) -> Option<Operand> {
        let [condition, if_true, if_false] = self.operands(select);
        let is_negative = Op::SetCc(Condition::Int(IntPredicate::Slt));
        if self.dag[condition].op != is_negative {
            return None;
        }
        let [value, zero] = self.absorb(condition, is_negative)?;
        let are_zero = [zero, if_false]
            .iter()
            .all(|&id| self.dag.constant(id) == Some(0));
        (are_zero && self.dag[value].ty == ValueType::I32).then(|| {
            let [value, chosen] = self.words([value, if_true]);
            let sign = self.shift(Op::Sra, value, constant(31));
            self.logic(Op::And, sign, chosen)
        })
    }

    /// `c ? x + y : x` is `x + (c ? y : 0)`, which takes `x` through one instruction and not two. A step of 1 is a carry.
    fn add_if(&mut self, select: NodeId) -> Option<Operand> {
        let [condition, if_true, if_false] = self.operands(select);
        let term_of = |sum, kept| match self.absorb(sum, Op::Add)? {
            [x, y] | [y, x] if x == kept => Some(y),
            _ => None,
        };
        let (kept, terms) = match term_of(if_true, if_false) {
            Some(term) => (if_false, [self.word(term), ZERO]),
            None => (if_true, [ZERO, self.word(term_of(if_false, if_true)?)]),
        };
        let (kept, mask) = (self.word(kept), self.mask(condition));
        let with_carry = match terms.map(bits_of) {
            [Some(1), Some(0)] => Some((VAddCoCiU32, ZERO)),
            [Some(0), Some(1)] => Some((VSubCoCiU32, ONES)),
            [Some(u32::MAX), Some(0)] => Some((VSubCoCiU32, ZERO)),
            [Some(0), Some(u32::MAX)] => Some((VAddCoCiU32, ONES)),
            _ => None,
        };
        if let Some((opcode, term)) = with_carry.filter(|_| is_lane_mask(mask)) {
            return Some(self.emit(opcode, &[kept, term, mask]));
        }
        let term = self.choose_dwords(condition, &terms[..1], &terms[1..])[0];
        Some(self.add(kept, term))
    }

    pub(super) fn choose_dwords(
        &mut self,
        condition: NodeId,
        if_true: &[Operand],
        if_false: &[Operand],
    ) -> Operands {
        let test = if any_per_lane(if_true) || any_per_lane(if_false) {
            None
        } else {
            self.test(condition)
        };
        let mask = if test.is_none() {
            self.nearby_mask(condition)
        } else {
            ZERO
        };
        self.choose_by(test, mask, if_true, if_false)
    }

    /// A condition as a lane mask. Comparing with a constant again costs less than holding SGPRs for a long way, and
    /// a vector comparison of scalars less than making a mask of SCC.
    fn nearby_mask(&mut self, id: NodeId) -> Operand {
        let remade = self.values.remade_masks.get(&id).filter(|(reader, _)| {
            self.dag[*reader].block == self.block
                && self.current.index() - reader.index() <= MASK_LIFETIME
        });
        if let Some(&(_, mask)) = remade {
            return mask;
        }
        let is_far = self.current.index() - id.index() > MASK_LIFETIME;
        match self.foldable(id) {
            Some(Op::SetCc(condition @ Condition::Int(_)))
                if self.dag[id].block == self.block
                    && self
                        .dag
                        .constant(self.operand(id, 1))
                        .is_some_and(|constant| constant <= 64)
                    && (is_far || self.is_shared(id) && self.uses[id.index()] == 1) =>
            {
                let mask = self.compare(condition, self.operand(id, 0), self.operand(id, 1));
                self.values.remade_masks.insert(id, (self.current, mask));
                mask
            }
            _ => self.mask(id),
        }
    }

    /// Chooses by a scalar test if there is one, and else by the lane mask.
    pub(super) fn choose_by(
        &mut self,
        test: Option<Test>,
        mask: Operand,
        if_true: &[Operand],
        if_false: &[Operand],
    ) -> Operands {
        if let Some(test) = test {
            self.set_scc(test);
        }
        let mask = match mask {
            Operand::Fixed(_) if test.is_none() => self
                .builder
                .move_to(
                    File::Scalar,
                    mask,
                    isa::ValueType::B32,
                    self.subtarget.lane_mask_dwords(),
                )
                .into(),
            _ => mask,
        };
        let choose = |(&taken, &other): (&Operand, &Operand)| match test {
            _ if taken == other || other == Operand::Undefined => taken,
            _ if taken == Operand::Undefined => other,
            Some(_) => self.emit(SCselectB32, &[taken, other]),
            None => self.emit(VCndmaskB32, &[other, taken, mask]),
        };
        if_true.iter().zip(if_false).map(choose).collect()
    }
}
