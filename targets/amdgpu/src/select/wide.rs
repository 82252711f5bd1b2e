//! 64-bit integer arithmetic.

use warpwave_amdgpu_isa::Opcode::*;
use warpwave_amdgpu_isa::Switches;
use warpwave_amdgpu_isa::ValueType::B64;
use warpwave_core::ValueType;
use warpwave_core::dag::{NodeId, Op};

use super::Selector;
use super::integers::REVERSE_BYTES;
use super::values::{Value, ZERO, any_per_lane, bits_of, constant, is_lane_mask};
use crate::machine::{Controls, Operand};

/// The largest shift that `v_lshl_add_u64` makes.
const MAX_FUSED_SHIFT: u64 = 4;

impl Selector<'_> {
    pub(super) fn wide_integer(&mut self, id: NodeId) -> Value {
        let op = self.dag[id].op;
        if self.dag.operands(id).len() == 1 {
            return self.wide_unary(id);
        }
        let [left, right] = self.operands(id);
        let is_short_shift =
            op == Op::Shl && self.dag.constant(right).is_some_and(|amount| amount < 32);
        if (matches!(op, Op::Add | Op::Mul) || is_short_shift) && self.dag.unsigned_width(id) <= 32
        {
            let low = self.integer(id);
            return self.pair(low, ZERO);
        }
        if let Some(result) = self.whole_scalar_arithmetic(op, left, right) {
            return result.into();
        }
        match op {
            Op::Add | Op::Sub if let Some(value) = self.with_carry_in(op, left, right) => value,
            Op::Add => self.wide_add(left, right),
            Op::Sub => {
                let (a, b) = (self.halves(left), self.halves(right));
                self.carry_chain(false, a, b)
            }
            Op::Mul => self.wide_multiply(left, right, None),
            Op::And | Op::Or | Op::Xor => self.wide_logic(op, left, right),
            Op::Shl | Op::Srl | Op::Sra => self.wide_shift(op, left, right),
            _ => self.refuse_node(id).into(),
        }
    }

    /// RDNA4's sum, difference or product of two pairs of SGPRs, if it takes no move to have the operands in pairs.
    fn whole_scalar_arithmetic(&mut self, op: Op, left: NodeId, right: NodeId) -> Option<Operand> {
        let opcode = match op {
            _ if !self.has(SAddNcU64) || self.is_in_vgprs(left) || self.is_in_vgprs(right) => {
                return None;
            }
            Op::Add => SAddNcU64,
            Op::Sub => SSubNcU64,
            Op::Mul
                if !self.fit_unsigned([left, right], 32) && !self.fit_signed([left, right], 32) =>
            {
                SMulU64
            }
            _ => return None,
        };
        let is_ready = [left, right].map(|id| {
            matches!(self.value(id), Value::Whole(Operand::Reg(_)))
                || self.dag.constant(id).is_some_and(|bits| bits < 1 << 31)
        });
        (op == Op::Mul || is_ready == [true; 2]).then(|| {
            let sources = [left, right].map(|id| self.wide_operand(id, B64));
            self.emit(opcode, &sources)
        })
    }

    /// `(x + y) + zext(condition)` or the like for a difference, as the upper word of an `i128` is. `y` may be missing.
    fn with_carry_in(&mut self, op: Op, rest: NodeId, carry: NodeId) -> Option<Value> {
        let [condition] = self
            .absorb(carry, Op::ZeroExtend)
            .filter(|&[flag]| self.dag[flag].ty == ValueType::I1)?;
        let mask = Some(self.mask(condition)).filter(|&mask| is_lane_mask(mask))?;
        let [a, b] = match self.absorb(rest, op) {
            Some(operands) => operands.map(|operand| self.halves(operand)),
            None => [self.halves(rest), [ZERO; 2]],
        };
        let opcode = if op == Op::Add {
            VAddCoCiU32
        } else {
            VSubCoCiU32
        };
        let [low, carry] = self
            .builder
            .emit_pair(opcode, &[a[0], b[0], mask], Controls::default());
        let high = self.emit(opcode, &[a[1], b[1], carry.into()]);
        Some(self.pair(low.into(), high))
    }

    fn wide_add(&mut self, left: NodeId, right: NodeId) -> Value {
        if let Some(([x, y], addend)) = self.absorb_either(Op::Mul, left, right) {
            return self.wide_multiply(x, y, Some(addend));
        }
        let (a, b) = (self.halves(left), self.halves(right));
        if !any_per_lane(&[a[0], a[1], b[0], b[1]]) {
            return self.carry_chain(true, a, b);
        }
        for (scaled, base) in [(right, left), (left, right)] {
            if let Some(sum) = self.add_scaled(scaled, base) {
                return sum.into();
            }
        }
        if self.has(VLshlAddU64) && a[0] != ZERO && b[0] != ZERO {
            let [a, b] = [left, right].map(|id| self.wide_operand(id, B64));
            return self.emit(VLshlAddU64, &[a, ZERO, b]).into();
        }
        self.carry_chain(true, a, b)
    }

    /// `(index << k) + base` in one instruction.
    fn add_scaled(&mut self, scaled: NodeId, base: NodeId) -> Option<Operand> {
        let (index, amount) = self.fold_constant(scaled, Op::Shl)?;
        let (is_unsigned, is_signed) = (
            self.dag.unsigned_width(index) <= 32,
            self.dag.signed_width(index) <= 32,
        );
        if self.has(VLshlAddU64)
            && amount <= MAX_FUSED_SHIFT
            && (!self.is_shared(scaled) || self.uses[scaled.index()] == 1)
        {
            let [index, base] = [index, base].map(|id| self.wide_operand(id, B64));
            return Some(self.emit(VLshlAddU64, &[index, constant(amount as u32), base]));
        }
        (amount < 31 && !self.is_shared(scaled) && (is_unsigned || is_signed)).then(|| {
            let (index, base) = (self.word(index), self.wide_operand(base, B64));
            self.emit(
                if is_unsigned { VMadU64U32 } else { VMadI64I32 },
                &[index, constant(1 << amount), base],
            )
        })
    }

    /// The sum or the difference of two pairs of dwords.
    pub(super) fn carry_chain(&mut self, is_sum: bool, a: [Operand; 2], b: [Operand; 2]) -> Value {
        if b[0] == ZERO || is_sum && a[0] == ZERO {
            let high = if is_sum {
                self.add(a[1], b[1])
            } else {
                self.either(SSubI32, VSubNcU32, &[a[1], b[1]])
            };
            return self.pair(if b[0] == ZERO { a[0] } else { b[0] }, high);
        }
        if !any_per_lane(&[a[0], a[1], b[0], b[1]]) {
            let [first, second] = if is_sum {
                [SAddU32, SAddcU32]
            } else {
                [SSubU32, SSubbU32]
            };
            let (low, high) = (
                self.emit(first, &[a[0], b[0]]),
                self.emit(second, &[a[1], b[1]]),
            );
            return self.pair(low, high);
        }
        let [first, second] = if is_sum {
            [VAddCoU32, VAddCoCiU32]
        } else {
            [VSubCoU32, VSubCoCiU32]
        };
        let [low, carry] = self
            .builder
            .emit_pair(first, &[a[0], b[0]], Controls::default());
        let high = self.emit(second, &[a[1], b[1], carry.into()]);
        self.pair(low.into(), high)
    }

    /// `left * right + addend`. Only a vector product has an addend.
    fn wide_multiply(&mut self, left: NodeId, right: NodeId, addend: Option<NodeId>) -> Value {
        let (a, b) = (self.halves(left), self.halves(right));
        let is_signed = self.fit_signed([left, right], 32) && !self.fit_unsigned([left, right], 32);
        let (low, mut high, whole);
        if addend.is_some() || any_per_lane(&[a[0], a[1], b[0], b[1]]) {
            let addend = addend.map_or(ZERO, |addend| self.wide_operand(addend, B64));
            let product = self.builder.emit(
                if is_signed { VMadI64I32 } else { VMadU64U32 },
                &[a[0], b[0], addend],
            );
            (low, high, whole) = (
                product.dword(0).into(),
                product.dword(1).into(),
                Some(product),
            );
        } else {
            low = self.emit(SMulI32, &[a[0], b[0]]);
            (high, whole) = (
                self.emit(if is_signed { SMulHiI32 } else { SMulHiU32 }, &[a[0], b[0]]),
                None,
            );
        }
        let crossed = [[a[0], b[1]], [a[1], b[0]]]
            .into_iter()
            .filter(|factors| !is_signed && !factors.contains(&ZERO));
        let crossed: smallvec::SmallVec<[Operand; 2]> = crossed
            .map(|factors| self.either(SMulI32, VMulLoU32, &factors))
            .collect();
        match (&crossed[..], whole) {
            ([], Some(product)) => return product.into(),
            (&[first, second], Some(_)) => high = self.emit(VAdd3U32, &[high, first, second]),
            _ => crossed.iter().for_each(|&term| high = self.add(high, term)),
        }
        self.pair(low, high)
    }

    fn wide_logic(&mut self, op: Op, left: NodeId, right: NodeId) -> Value {
        if let (Value::Whole(a @ Operand::Reg(_)), Value::Whole(b @ Operand::Reg(_))) =
            (self.value(left), self.value(right))
            && !any_per_lane(&[a, b])
        {
            let opcode = match op {
                Op::And => SAndB64,
                Op::Or => SOrB64,
                _ => SXorB64,
            };
            return self.emit(opcode, &[a, b]).into();
        }
        if let Some(selection) = self.bit_selection(op, left, right) {
            let selection = selection.map(|operand| self.halves(operand));
            let [low, high] =
                [0, 1].map(|half| self.emit(VBfiB32, &selection.map(|halves| halves[half])));
            return self.pair(low, high);
        }
        let inverted =
            |kept, other| Some((kept, self.complemented(other).filter(|_| op != Op::Xor)?));
        let inverted = inverted(left, right).or_else(|| inverted(right, left));
        let (left, right) = inverted.unwrap_or((left, right));
        let (a, b) = (self.halves(left), self.halves(right));
        let combine = if inverted.is_some() {
            Self::logic_with_complement
        } else {
            Self::logic
        };
        let [low, high] = [0, 1].map(|half| combine(self, op, a[half], b[half]));
        self.pair(low, high)
    }

    fn wide_shift(&mut self, op: Op, value: NodeId, amount: NodeId) -> Value {
        let ([low, high], by) = (self.halves(value), self.shift_amount(amount, 64));
        let is_vector = any_per_lane(&[low, high, by]);
        let is_whole = matches!(self.value(value), Value::Whole(_));
        let (low, high) = match (op, bits_of(by).map(|by| by % 64)) {
            (Op::Shl, Some(by @ 32..)) => (ZERO, self.shift(op, low, constant(by - 32))),
            (Op::Srl, Some(by @ 32..)) => (self.shift(op, high, constant(by - 32)), ZERO),
            (Op::Sra, Some(63)) => {
                let sign = self.shift(op, high, constant(31));
                (sign, sign)
            }
            (Op::Sra, Some(by @ 32..)) => (
                self.shift(op, high, constant(by - 32)),
                self.shift(op, high, constant(31)),
            ),
            (Op::Srl, Some(_)) if high == ZERO => (self.shift(op, low, by), ZERO),
            (Op::Sra, Some(_)) if self.dag.signed_width(value) <= 32 => {
                (self.shift(op, low, by), high)
            }
            // Two 32-bit shifts need no tuple, and either may turn out to be unused.
            (Op::Shl, Some(by @ 1..)) if is_vector && high == ZERO => (
                self.shift(op, low, constant(by)),
                self.shift(Op::Srl, low, constant(32 - by)),
            ),
            (Op::Shl, Some(1..)) if is_vector && !is_whole => (
                self.shift(op, low, by),
                self.funnel_shift(true, high, low, by),
            ),
            (_, Some(_)) if is_vector && !is_whole && op != Op::Shl => (
                self.funnel_shift(false, high, low, by),
                self.shift(op, high, by),
            ),
            _ => {
                let (scalar, vector) = match op {
                    Op::Shl => (SLshlB64, VLshlrevB64),
                    Op::Srl => (SLshrB64, VLshrrevB64),
                    _ => (SAshrI64, VAshrrevI64),
                };
                let value = self.wide_operand(value, B64);
                return if is_vector {
                    self.emit(vector, &[by, value])
                } else {
                    self.emit(scalar, &[value, by])
                }
                .into();
            }
        };
        self.pair(low, high)
    }

    fn wide_unary(&mut self, id: NodeId) -> Value {
        let (op, operand) = (self.dag[id].op, self.operand(id, 0));
        let [low, high] = self.halves(operand);
        let (low, high) = match op {
            Op::BSwap => [high, low]
                .map(|half| self.emit(VPermB32, &[ZERO, half, constant(REVERSE_BYTES)]))
                .into(),
            Op::BitReverse => [high, low]
                .map(|half| self.either(SBrevB32, VBfrevB32, &[half]))
                .into(),
            Op::Ctpop if high == ZERO => (self.count_bits(low, ZERO), ZERO),
            Op::Ctpop | Op::Ctlz | Op::Cttz if !any_per_lane(&[low, high]) => {
                (self.scalar_bit_count(op, operand), ZERO)
            }
            Op::Ctpop => {
                let first = self.count_bits(low, ZERO);
                (self.count_bits(high, first), ZERO)
            }
            Op::Ctlz | Op::Cttz => {
                let [near, far] = if op == Op::Ctlz {
                    [high, low]
                } else {
                    [low, high]
                }
                .map(|half| self.find_bit(op, half));
                let mut saturating = Controls::default();
                saturating.modifiers.switches = Switches::CLAMP;
                let far = self
                    .builder
                    .emit_with(VAddNcU32, &[far, constant(32)], saturating);
                (self.emit(VMin3U32, &[near, far.into(), constant(64)]), ZERO)
            }
            _ => return self.refuse_node(id).into(),
        };
        self.pair(low, high)
    }

    fn scalar_bit_count(&mut self, op: Op, value: NodeId) -> Operand {
        let value = self.wide_operand(value, B64);
        if op == Op::Ctpop {
            return self.emit(SBcnt1I32B64, &[value]);
        }
        let position = self.emit(
            if op == Op::Ctlz {
                SClzI32U64
            } else {
                SCtzI32B64
            },
            &[value],
        );
        self.emit(SMinU32, &[position, constant(64)])
    }
}
