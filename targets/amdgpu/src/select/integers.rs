//! Integer arithmetic of 16 and 32 bits, scalar or packed.

use warpwave_amdgpu_isa::Opcode::{self, *};
use warpwave_core::ValueType;
use warpwave_core::dag::{NodeId, Op};

use super::Selector;
use super::values::{ONES, ZERO, any_per_lane, bits_of, constant, is_lane_mask, is_per_lane};
use crate::machine::{Controls, Operand};

/// The `v_perm_b32` selector that reverses the bytes of its second source.
pub(super) const REVERSE_BYTES: u32 = 0x0001_0203;

/// An operation's instructions for two 16-bit lanes and for one.
const NARROW: [(Op, Opcode, Opcode); 14] = [
    (Op::Add, VPkAddU16, VAddNcU16),
    (Op::Sub, VPkSubU16, VSubNcU16),
    (Op::Mul, VPkMulLoU16, VMulLoU16),
    (Op::Shl, VPkLshlrevB16, VLshlrevB16),
    (Op::Srl, VPkLshrrevB16, VLshrrevB16),
    (Op::Sra, VPkAshrrevI16, VAshrrevI16),
    (Op::SMin, VPkMinI16, VMinI16),
    (Op::SMax, VPkMaxI16, VMaxI16),
    (Op::UMin, VPkMinU16, VMinU16),
    (Op::UMax, VPkMaxU16, VMaxU16),
    (Op::SAddSat, VPkAddI16, VAddNcI16),
    (Op::UAddSat, VPkAddU16, VAddNcU16),
    (Op::SSubSat, VPkSubI16, VSubNcI16),
    (Op::USubSat, VPkSubU16, VSubNcU16),
];

/// The operations with which a wave reduces a value, and their instructions.
pub(super) const REDUCING: [(Op, Opcode); 8] = [
    (Op::Add, VAddNcU32),
    (Op::And, VAndB32),
    (Op::Or, VOrB32),
    (Op::Xor, VXorB32),
    (Op::SMin, VMinI32),
    (Op::SMax, VMaxI32),
    (Op::UMin, VMinU32),
    (Op::UMax, VMaxU32),
];

fn saturates(op: Op) -> bool {
    matches!(op, Op::SAddSat | Op::UAddSat | Op::SSubSat | Op::USubSat)
}

/// The `n` of a constant `2^n - 1`.
fn low_ones(mask: Operand) -> Option<u32> {
    let size = bits_of(mask)?.checked_add(1)?;
    size.is_power_of_two().then(|| size.ilog2())
}

impl Selector<'_> {
    /// Also gives the low dword of a 64-bit sum, difference, product or left shift by less than 32.
    pub(super) fn integer(&mut self, id: NodeId) -> Operand {
        let (op, ty) = (self.dag[id].op, self.dag[id].ty);
        let ignores_high_bits =
            matches!(op, Op::Add | Op::Sub | Op::Mul | Op::Shl) && !ty.is_vector();
        if ty.element_bits() == 16
            && !ignores_high_bits
            && !matches!(op, Op::And | Op::Or | Op::Xor)
        {
            return self.narrow_integer(id);
        }
        if matches!(op, Op::Add | Op::Sub | Op::Abs)
            && ty == ValueType::I32
            && !self.is_shared(id)
            && let Some(sum) = self.sum_with_distance(id)
        {
            return sum;
        }
        if self.dag.operands(id).len() == 1 {
            return self.unary_integer(id);
        }
        let [left, right] = self.operands(id);
        if op == Op::Or
            && !ty.is_vector()
            && let Some(permuted) = self.permute_bytes(id)
        {
            return permuted;
        }
        if op == Op::Add
            && ty == ValueType::I32
            && let Some(sum) = self.byte_dot_product(id)
        {
            return sum;
        }
        if matches!(op, Op::Add | Op::Sub)
            && !ty.is_vector()
            && let Some(counted) = self.count_condition(op, left, right)
        {
            return counted;
        }
        if !self.is_shared(id)
            && let Some(fused) = self
                .fuse(op, left, right)
                .or_else(|| self.truth_table(op, left, right))
                .or_else(|| self.arithmetic_on_fields(id))
        {
            return fused;
        }
        let sources @ [a, b] = self.words([left, right]);
        match op {
            Op::Add => self.add(a, b),
            Op::Sub => self.either(SSubI32, VSubNcU32, &sources),
            Op::Mul => self.multiply(left, right),
            Op::MulHu if any_per_lane(&sources) && self.fit_unsigned([left, right], 24) => {
                self.emit(VMulHiU32U24, &sources)
            }
            Op::MulHu => self.either(SMulHiU32, VMulHiU32, &sources),
            Op::MulHs => self.either(SMulHiI32, VMulHiI32, &sources),
            Op::And | Op::Or | Op::Xor => self.logic_of_nodes(op, left, right),
            Op::Shl | Op::Srl | Op::Sra => self.shift_of_nodes(op, left, right),
            Op::SMin => self.either(SMinI32, VMinI32, &sources),
            Op::SMax => self.either(SMaxI32, VMaxI32, &sources),
            Op::UMin => self.either(SMinU32, VMinU32, &sources),
            Op::UMax => self.either(SMaxU32, VMaxU32, &sources),
            Op::SAddSat => self.clamped(VAddNcI32, [left, right]),
            Op::UAddSat => self.clamped(VAddNcU32, [left, right]),
            Op::SSubSat => self.clamped(VSubNcI32, [left, right]),
            Op::USubSat => self.clamped(VSubNcU32, [left, right]),
            Op::Rotl | Op::Rotr => self.funnel_shift(op == Op::Rotl, a, a, b),
            Op::Fshl | Op::Fshr => {
                let amount = self.word(self.operand(id, 2));
                self.funnel_shift(op == Op::Fshl, a, b, amount)
            }
            _ => self.refuse_node(id),
        }
    }

    fn narrow_integer(&mut self, id: NodeId) -> Operand {
        let (op, is_packed) = (self.dag[id].op, self.dag[id].ty.is_vector());
        let Some(&(_, packed, single)) = NARROW.iter().find(|row| row.0 == op) else {
            return self.refuse_node(id);
        };
        let [left, right] = self.operands(id);
        // (x & mask) >> k is a bit field, which also needs no clean high half.
        if op == Op::Srl
            && !is_packed
            && let Some(by) = self.dag.constant(right).filter(|&by| by < 16)
            && let Some((value, mask)) = self.fold_constant(left, Op::And)
            && mask >> by != 0
            && ((mask >> by) + 1).is_power_of_two()
        {
            let half = self.half(value);
            let offset = by as u32 + 16 * u32::from(half.is_high);
            return self.bit_field(false, half.dword, offset, (mask >> by).count_ones());
        }
        if op == Op::Add
            && let Some(([x, y], addend)) = self.absorb_either(Op::Mul, left, right)
        {
            return self.vector(VPkMadU16, &[x, y, addend]);
        }
        if let Some(extreme) = self.extreme_of_three(op, [left, right]) {
            return extreme;
        }
        let sources = if op.is_shift() {
            [right, left]
        } else {
            [left, right]
        };
        if !is_packed
            && !saturates(op)
            && let Some(result) = self.on_fields(single, &sources)
        {
            return result;
        }
        let prepared = self.prepare(
            if is_packed { packed } else { single },
            sources.map(Into::into),
        );
        self.finish(prepared.clamped(saturates(op)))
    }

    fn clamped(&mut self, opcode: Opcode, nodes: [NodeId; 2]) -> Operand {
        let prepared = self.prepare(opcode, nodes.map(Into::into));
        self.finish(prepared.clamped(true))
    }

    fn unary_integer(&mut self, id: NodeId) -> Operand {
        let value = self.word(self.operand(id, 0));
        match self.dag[id].op {
            Op::Abs if is_per_lane(value) => {
                let negated = self.emit(VSubNcU32, &[ZERO, value]);
                self.emit(VMaxI32, &[value, negated])
            }
            Op::Abs => self.emit(SAbsI32, &[value]),
            op @ (Op::Ctlz | Op::Cttz) => {
                let position = self.find_bit(op, value);
                self.either(SMinU32, VMinU32, &[position, constant(32)])
            }
            Op::Ctpop => self.count_bits(value, ZERO),
            Op::BSwap => self.emit(VPermB32, &[ZERO, value, constant(REVERSE_BYTES)]),
            Op::BitReverse => self.either(SBrevB32, VBfrevB32, &[value]),
            _ => self.refuse_node(id),
        }
    }

    /// The number of leading or trailing zeros, or -1 for zero.
    pub(super) fn find_bit(&mut self, op: Op, value: Operand) -> Operand {
        let (scalar, vector) = if op == Op::Ctlz {
            (SClzI32U32, VClzI32U32)
        } else {
            (SCtzI32B32, VCtzI32B32)
        };
        self.either(scalar, vector, &[value])
    }

    pub(super) fn count_bits(&mut self, value: Operand, addend: Operand) -> Operand {
        if any_per_lane(&[value, addend]) {
            return self.emit(VBcntU32B32, &[value, addend]);
        }
        let count = self.emit(SBcnt1I32B32, &[value]);
        self.add(count, addend)
    }

    /// The operands of whichever side is an `op` worth absorbing, and the other side.
    pub(super) fn absorb_either(
        &self,
        op: Op,
        left: NodeId,
        right: NodeId,
    ) -> Option<([NodeId; 2], NodeId)> {
        let first = self.absorb(left, op).map(|inner| (inner, right));
        first.or_else(|| self.absorb(right, op).map(|inner| (inner, left)))
    }

    /// A condition that is added or subtracted goes in as the carry.
    fn count_condition(&mut self, op: Op, left: NodeId, right: NodeId) -> Option<Operand> {
        let flag = |id| {
            self.absorb(id, Op::ZeroExtend)
                .filter(|&[flag]| self.dag[flag].ty == ValueType::I1)
        };
        let (value, [condition]) = match flag(right) {
            Some(condition) => (left, condition),
            None => (right, flag(left).filter(|_| op == Op::Add)?),
        };
        let mask = Some(self.mask(condition)).filter(|&mask| is_lane_mask(mask))?;
        let value = self.word(value);
        Some(self.emit(
            if op == Op::Add {
                VAddCoCiU32
            } else {
                VSubCoCiU32
            },
            &[value, ZERO, mask],
        ))
    }

    /// One vector instruction for `op` and the operation that gives one of its operands.
    fn fuse(&mut self, op: Op, left: NodeId, right: NodeId) -> Option<Operand> {
        let ty = self.dag[left].ty;
        if let Some(&(_, opcode)) = REDUCING
            .iter()
            .find(|row| row.0 == op && ty == ValueType::I32)
            && let Some(reduced) = self.fold_dpp(opcode, [left, right])
        {
            return Some(reduced);
        }
        let candidates: &[(Op, Opcode)] = match op {
            Op::Add => &[
                (Op::Mul, VMadU32U24),
                (Op::Shl, VLshlAddU32),
                (Op::Add, VAdd3U32),
                (Op::Xor, VXadU32),
            ],
            Op::Or => &[
                (Op::Shl, VLshlOrB32),
                (Op::And, VAndOrB32),
                (Op::Or, VOr3B32),
            ],
            Op::Xor => &[(Op::Xor, VXor3B32)],
            Op::Shl => &[(Op::Add, VAddLshlU32)],
            _ => return self.extreme_of_three(op, [left, right]),
        };
        for &(inner, mut opcode) in candidates {
            let found = match op {
                Op::Shl => self.absorb(left, inner).map(|operands| (operands, right)),
                _ => self.absorb_either(inner, left, right),
            };
            let Some(([x, y], other)) = found else {
                continue;
            };
            match opcode {
                VMadU32U24 if ty == ValueType::I16 || self.fit_unsigned([x, y], 24) => {}
                VMadU32U24 if self.fit_signed([x, y], 24) => opcode = VMadI32I24,
                VMadU32U24 if self.multiplies_by_shifting(y) => continue,
                // The widening multiply-add is as fast as a plain multiplication.
                VMadU32U24 => {
                    let [x, y, addend] = self.words([x, y, other]);
                    let addend = self.tuple(&[addend, Operand::Undefined]);
                    return Some(
                        self.builder
                            .emit(VMadU64U32, &[x, y, addend])
                            .dword(0)
                            .into(),
                    );
                }
                VLshlAddU32 | VLshlOrB32 if ty.is_vector() => continue,
                VLshlAddU32
                    if ty == ValueType::I64
                        && self.dag.constant(y).is_none_or(|amount| amount >= 32) =>
                {
                    continue;
                }
                _ if !self.has(opcode) => continue,
                _ => {}
            }
            let [x, y] = match opcode {
                VMadU32U24 | VMadI32I24 => self.factors_of_24_bits([x, y]),
                _ => [x, y],
            };
            let sources = self.words([x, y, other]);
            return Some(self.emit(opcode, &sources));
        }
        None
    }

    pub(super) fn fit_unsigned(&self, nodes: [NodeId; 2], bits: u32) -> bool {
        nodes.iter().all(|&id| self.dag.unsigned_width(id) <= bits)
    }

    pub(super) fn fit_signed(&self, nodes: [NodeId; 2], bits: u32) -> bool {
        nodes.iter().all(|&id| self.dag.signed_width(id) <= bits)
    }

    /// x * (2^k + 1) = (x << k) + x
    fn multiplies_by_shifting(&self, factor: NodeId) -> bool {
        self.dag
            .constant(factor)
            .is_some_and(|factor| (factor as u32).wrapping_sub(1).is_power_of_two())
    }

    /// The instructions read only the low 24 bits, so what merely extends those is not needed.
    fn factors_of_24_bits(&self, factors: [NodeId; 2]) -> [NodeId; 2] {
        let unmasked = |id| match self.fold_constant(id, Op::And) {
            Some((value, 0xff_ffff)) => Some(value),
            _ => self
                .fold_constant(id, Op::Sra)
                .and_then(|(raised, by)| {
                    self.fold_constant(raised, Op::Shl)
                        .filter(|&(_, up)| (by, up) == (8, 8))
                })
                .map(|(value, _)| value),
        };
        factors.map(|id| {
            unmasked(id)
                .filter(|_| self.dag[id].ty == ValueType::I32)
                .unwrap_or(id)
        })
    }

    fn multiply_24_bits(&mut self, opcode: Opcode, factors: [NodeId; 2]) -> Operand {
        let sources = self.words(self.factors_of_24_bits(factors));
        self.emit(opcode, &sources)
    }

    fn multiply(&mut self, left: NodeId, right: NodeId) -> Operand {
        let sources @ [a, b] = self.words([left, right]);
        match () {
            _ if !any_per_lane(&sources) => self.emit(SMulI32, &sources),

            _ if self.fit_unsigned([left, right], 24) => {
                self.multiply_24_bits(VMulU32U24, [left, right])
            }
            _ if self.fit_signed([left, right], 24) => {
                self.multiply_24_bits(VMulI32I24, [left, right])
            }
            _ if self.multiplies_by_shifting(right) => self.emit(
                VLshlAddU32,
                &[a, constant((bits_of(b).unwrap_or(2) - 1).ilog2()), a],
            ),
            _ => self.emit(VMulLoU32, &sources),
        }
    }

    pub(super) fn add(&mut self, a: Operand, b: Operand) -> Operand {
        match (bits_of(a), bits_of(b)) {
            (Some(a), Some(b)) => constant(a.wrapping_add(b)),
            (Some(0), _) => b,
            (_, Some(0)) => a,
            _ => self.either(SAddI32, VAddNcU32, &[a, b]),
        }
    }

    /// Any two bitwise operations as one `v_bitop3_b32`.
    fn truth_table(&mut self, op: Op, left: NodeId, right: NodeId) -> Option<Operand> {
        const LOGIC: [Op; 3] = [Op::And, Op::Or, Op::Xor];
        if !self.has(VBitop3B32)
            || !LOGIC.contains(&op)
            || self.bit_selection(op, left, right).is_some()
        {
            return None;
        }
        let (inner, ([x, y], other)) = LOGIC
            .into_iter()
            .find_map(|inner| Some((inner, self.absorb_either(inner, left, right)?)))?;
        let apply = |op, a: i32, b: i32| match op {
            Op::And => a & b,
            Op::Or => a | b,
            _ => a ^ b,
        };
        let sources = self.words([x, y, other]);
        // A literal takes a move here, which pays only if other instructions share it.
        let needs_move = |(node, source): (NodeId, Operand)| {
            matches!(
                source,
                Operand::Fixed(warpwave_amdgpu_isa::Operand::Literal(_))
            ) && self.uses[node.index()] < 3
        };
        if [x, y, other].into_iter().zip(sources).any(needs_move) {
            return None;
        }
        let table = Controls::immediate(apply(op, apply(inner, 0xf0, 0xcc), 0xaa));
        Some(self.builder.emit_with(VBitop3B32, &sources, table).into())
    }

    fn logic_of_nodes(&mut self, op: Op, left: NodeId, right: NodeId) -> Operand {
        let [a, b] = self.words([left, right]);
        // (x >> k) & (2^n - 1) is a bit field.
        if op == Op::And
            && let Some(width) = low_ones(b)
            && let left = self
                .fold(left, Op::Truncate)
                .filter(|&[wider]| self.dag[wider].ty == ValueType::I32)
                .map_or(left, |[wider]| wider)
            && let Some((value, offset)) = self
                .fold_constant(left, Op::Srl)
                .or_else(|| self.fold_constant(left, Op::Sra))
            && let is_word = self.dag[left].ty == ValueType::I32
            && (is_word && self.dag[left].op == Op::Srl
                || offset as u32 + width <= if is_word { 32 } else { 16 })
        {
            let value = self.word(value);
            return self.bit_field(false, value, offset as u32, width);
        }
        // The vector unit takes a field's offset from a register too.
        if op == Op::And
            && let Some(width) = low_ones(b)
            && self.dag[left].ty == ValueType::I32
            && let Some([value, offset]) = self.absorb(left, Op::Srl)
        {
            let sources = [
                self.word(value),
                self.shift_amount(offset, 32),
                constant(width),
            ];
            return self.emit(VBfeU32, &sources);
        }
        // (m & x) | (~m & y), which is also written ((x ^ y) & m) ^ y.
        if let Some(selection) = self.bit_selection(op, left, right) {
            let sources = self.words(selection);
            return self.emit(VBfiB32, &sources);
        }
        for (kept, inverted) in [(a, right), (b, left)] {
            let Some(inner) = self.complemented(inverted).filter(|_| op != Op::Xor) else {
                continue;
            };
            let inner = self.word(inner);
            return self.logic_with_complement(op, kept, inner);
        }
        self.logic(op, a, b)
    }

    /// `kept & ~inverted` or `kept | ~inverted`.
    pub(super) fn logic_with_complement(
        &mut self,
        op: Op,
        kept: Operand,
        inverted: Operand,
    ) -> Operand {
        match (op, any_per_lane(&[kept, inverted])) {
            (Op::And, false) => self.emit(SAndNot1B32, &[kept, inverted]),
            (_, false) => self.emit(SOrNot1B32, &[kept, inverted]),
            (Op::And, true) => self.emit(VBfiB32, &[inverted, ZERO, kept]),
            (_, true) => self.emit(VBfiB32, &[inverted, kept, ONES]),
        }
    }

    /// The `x` of `~x`, if nothing else needs the complement.
    pub(super) fn complemented(&self, id: NodeId) -> Option<NodeId> {
        let (inner, mask) = self.fold_constant(id, Op::Xor)?;
        let is_local = self.uses[id.index()] == 1 && self.dag[id].block == self.block;
        (is_local && mask == self.dag[id].ty.element_mask()).then_some(inner)
    }

    /// The mask, and the values that its set and clear bits pick.
    pub(super) fn bit_selection(&self, op: Op, left: NodeId, right: NodeId) -> Option<[NodeId; 3]> {
        let orders = |[x, y]: [NodeId; 2]| [(x, y), (y, x)];
        if op == Op::Xor {
            let (masked, other) = self.absorb_either(Op::And, left, right)?;
            return orders(masked).into_iter().find_map(|(difference, mask)| {
                let (_, chosen) = orders(self.absorb(difference, Op::Xor)?)
                    .into_iter()
                    .find(|pair| pair.0 == other)?;
                Some([mask, chosen, other])
            });
        }
        let sides = [
            self.absorb(left, Op::And).filter(|_| op == Op::Or)?,
            self.absorb(right, Op::And)?,
        ];
        let are_opposite = |mask: NodeId, inverse: NodeId| match (
            self.dag.constant(mask),
            self.dag.constant(inverse),
        ) {
            (Some(mask), Some(inverse)) => mask ^ inverse == self.dag[left].ty.element_mask(),
            _ => self.complemented(inverse) == Some(mask),
        };
        [(sides[0], sides[1]), (sides[1], sides[0])]
            .into_iter()
            .find_map(|(set, clear)| {
                orders(set).into_iter().find_map(|(mask, chosen)| {
                    let (_, other) = orders(clear)
                        .into_iter()
                        .find(|&(inverse, _)| are_opposite(mask, inverse))?;
                    Some([mask, chosen, other])
                })
            })
    }

    /// `And`, `Or` or `Xor` of two dwords.
    pub(super) fn logic(&mut self, op: Op, a: Operand, b: Operand) -> Operand {
        match (op, bits_of(a), bits_of(b)) {
            (Op::And, Some(a), Some(b)) => constant(a & b),
            (Op::Or, Some(a), Some(b)) => constant(a | b),
            (_, Some(a), Some(b)) => constant(a ^ b),
            (_, Some(_), None) => self.logic(op, b, a),
            (Op::And, _, Some(u32::MAX)) | (Op::Or | Op::Xor, _, Some(0)) => a,
            (Op::And, _, Some(0)) | (Op::Or, _, Some(u32::MAX)) => b,
            (Op::And, ..) => self.either(SAndB32, VAndB32, &[a, b]),
            (Op::Or, ..) => self.either(SOrB32, VOrB32, &[a, b]),
            _ => self.either(SXorB32, VXorB32, &[a, b]),
        }
    }

    /// The amount of a shift of this many bits, without a mask that the hardware applies anyway.
    pub(super) fn shift_amount(&mut self, amount: NodeId, bits: u64) -> Operand {
        let unmasked = self
            .fold_constant(amount, Op::And)
            .filter(|(_, mask)| !mask & (bits - 1) == 0);
        self.word(unmasked.map_or(amount, |(inner, _)| inner))
    }

    fn shift_of_nodes(&mut self, op: Op, value: NodeId, amount: NodeId) -> Operand {
        if let Some(by) = self
            .dag
            .constant(amount)
            .map(|by| by as u32)
            .filter(|_| op != Op::Shl)
        {
            // (x << j) >> k and (x & mask) >> k are bit fields.
            let shifted = self
                .fold_constant(value, Op::Shl)
                .filter(|&(_, up)| up as u32 <= by);
            let masked = self
                .fold_constant(value, Op::And)
                .filter(|&(_, mask)| ((mask >> by) + 1).is_power_of_two());
            let field = match (shifted, masked) {
                (Some((inner, up)), _) => Some((inner, by - up as u32, 32 - by)),
                (_, Some((inner, mask))) if op == Op::Srl => {
                    Some((inner, by, (mask >> by).count_ones()))
                }
                _ => None,
            };
            if let Some((inner, offset, width)) = field {
                let inner = self.word(inner);
                return self.bit_field(op == Op::Sra, inner, offset, width);
            }
        }
        // So the high lane of a pair of `bfloat`s is extended.
        if op == Op::Shl
            && self.dag.constant(amount) == Some(16)
            && let half = self.half(value)
            && half.is_high
        {
            return self.logic(Op::And, half.dword, constant(0xffff_0000));
        }
        let (value, amount) = (self.word(value), self.shift_amount(amount, 32));
        self.shift(op, value, amount)
    }

    pub(super) fn shift(&mut self, op: Op, value: Operand, amount: Operand) -> Operand {
        let (scalar, vector, fold): (_, _, fn(u32, u32) -> u32) = match op {
            Op::Shl => (SLshlB32, VLshlrevB32, u32::wrapping_shl),
            Op::Srl => (SLshrB32, VLshrrevB32, u32::wrapping_shr),
            _ => (SAshrI32, VAshrrevI32, |bits, by| {
                (bits as i32).wrapping_shr(by) as u32
            }),
        };
        match (bits_of(value), bits_of(amount)) {
            (Some(bits), Some(by)) => constant(fold(bits, by)),
            (_, Some(0)) => value,
            _ if any_per_lane(&[value, amount]) => self.emit(vector, &[amount, value]),
            _ => self.emit(scalar, &[value, amount]),
        }
    }

    /// `width` bits from bit `offset` on, extended.
    pub(super) fn bit_field(
        &mut self,
        signed: bool,
        value: Operand,
        offset: u32,
        width: u32,
    ) -> Operand {
        if offset + width >= 32 {
            return self.shift(
                if signed { Op::Sra } else { Op::Srl },
                value,
                constant(offset),
            );
        }
        match (signed, offset, width) {
            (false, 0, _) => self.logic(Op::And, value, constant((1 << width) - 1)),
            _ if is_per_lane(value) => self.emit(
                if signed { VBfeI32 } else { VBfeU32 },
                &[value, constant(offset), constant(width)],
            ),
            (true, 0, 8) => self.emit(SSextI32I8, &[value]),
            (true, 0, 16) => self.emit(SSextI32I16, &[value]),
            _ => self.emit(
                if signed { SBfeI32 } else { SBfeU32 },
                &[value, constant(width << 16 | offset)],
            ),
        }
    }

    /// The high dword of `high:low` shifted left, or its low dword shifted right, by `amount` modulo 32.
    pub(super) fn funnel_shift(
        &mut self,
        is_left: bool,
        high: Operand,
        low: Operand,
        amount: Operand,
    ) -> Operand {
        if !any_per_lane(&[high, low, amount]) {
            let (pair, amount) = (
                self.tuple(&[low, high]),
                self.logic(Op::And, amount, constant(31)),
            );
            let shifted = self
                .builder
                .emit(if is_left { SLshlB64 } else { SLshrB64 }, &[pair, amount]);
            return shifted.dword(is_left.into()).into();
        }
        match bits_of(amount).map(|by| by % 32) {
            Some(0) => {
                if is_left {
                    high
                } else {
                    low
                }
            }
            _ if !is_left => self.emit(VAlignbitB32, &[high, low, amount]),
            Some(by) => self.emit(VAlignbitB32, &[high, low, constant(32 - by)]),
            None if high == low => {
                let opposite = self.either(SSubI32, VSubNcU32, &[ZERO, amount]);
                self.emit(VAlignbitB32, &[high, low, opposite])
            }
            // Right by 1 and then by 31 - amount, since a shift by 32 would be one by 0.
            None => {
                let low = self.emit(VAlignbitB32, &[high, low, constant(1)]);
                let high = self.shift(Op::Srl, high, constant(1));
                let rest = self.logic(Op::Xor, amount, ONES);
                self.emit(VAlignbitB32, &[high, low, rest])
            }
        }
    }
}
