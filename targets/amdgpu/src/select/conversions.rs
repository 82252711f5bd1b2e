//! Changes of type, and making and taking apart vectors.

use warpwave_amdgpu_isa::Opcode::*;
use warpwave_core::ValueType;
use warpwave_core::dag::{Extension, NodeId, Op};

use super::values::{ONES, Value, ZERO, constant, dwords_in};
use super::{Operands, Selector};
use crate::machine::Operand;

impl Selector<'_> {
    /// Extends or truncates an integer.
    pub(super) fn resize(&mut self, id: NodeId) -> Value {
        let (op, ty, source) = (self.dag[id].op, self.dag[id].ty, self.operand(id, 0));
        let from_bits = if let Op::SignExtendInReg(bits) = op {
            bits
        } else {
            self.dag[source].ty.bits()
        };
        let is_signed = matches!(op, Op::SignExtend | Op::SignExtendInReg(_));
        let low = match op {
            _ if ty == ValueType::I1 => return self.condition(id).into(),
            _ if self.dag[source].ty == ValueType::I1 => self.choose_dwords(
                source,
                &[if is_signed { ONES } else { constant(1) }],
                &[ZERO],
            )[0],
            Op::Truncate | Op::AnyExtend => self.word(source),
            _ => self.extend_low_bits(is_signed, source, from_bits),
        };
        match ty.bits() {
            64 if !is_signed => self.pair(low, ZERO),
            64 => {
                let high = if from_bits == 1 {
                    low
                } else {
                    self.shift(Op::Sra, low, constant(31))
                };
                self.pair(low, high)
            }
            _ => low.into(),
        }
    }

    /// The low `bits` of a value, extended to a dword.
    pub(super) fn extend_low_bits(&mut self, is_signed: bool, id: NodeId, bits: u32) -> Operand {
        let inner = self.fold(id, Op::Truncate).map_or(id, |[wider]| wider);
        let shifted = self
            .fold_constant(inner, Op::Srl)
            .or_else(|| self.fold_constant(inner, Op::Sra));
        let (dword, offset) = match shifted {
            _ if bits == 8
                && let Some((dword, place @ 1..)) = self.lowest_byte(id) =>
            {
                (dword, 8 * place)
            }
            Some((value, by)) if by as u32 + bits <= self.dag[inner].ty.bits().min(32) => {
                (self.word(value), by as u32)
            }
            _ if bits <= 16 => {
                let half = self.half(id);
                (half.dword, if half.is_high { 16 } else { 0 })
            }
            _ => (self.word(id), 0),
        };
        // A narrow load, a mask and an extension have filled the rest of their register.
        let is_clean = match self.dag[id].op {
            _ if self.dag[id].ty.bits() != bits => false,
            Op::SignExtendInReg(_) => is_signed,
            _ if is_signed => false,
            Op::Load(memory) => memory.extension != Extension::Sign && !self.is_shared(id),
            Op::And => self
                .dag
                .signed_constant(self.operand(id, 1))
                .is_some_and(|mask| mask >= 0),
            _ => false,
        };
        if is_clean {
            dword
        } else {
            self.bit_field(is_signed, dword, offset, bits)
        }
    }

    /// Converts to, from or between floating-point types.
    pub(super) fn convert(&mut self, id: NodeId) -> Operand {
        let source = self.operand(id, 0);
        let opcode = match (
            self.dag[id].op,
            self.dag[source].ty.bits(),
            self.dag[id].ty.bits(),
        ) {
            (Op::FpExtend, 16, 32) => VCvtF32F16,
            (Op::FpExtend, 32, 64) => VCvtF64F32,
            (Op::FpExtend, 16, 64) => {
                let single = self.vector(VCvtF32F16, &[source]);
                return self.emit(VCvtF64F32, &[single]);
            }
            (Op::FpRound, 32, 16) if self.dag[id].ty == ValueType::BF16 => {
                return self.vector(VCvtPkBf16F32, &[source, source]);
            }
            (Op::FpRound, 32, 16) if let Some(rounded) = self.round_into_low_half(source) => {
                return rounded;
            }
            (Op::FpRound, 32, 16) => VCvtF16F32,
            (Op::FpRound, 64, 32) => VCvtF32F64,
            (Op::FpToSi | Op::FpToSiSat, 32, 32) => VCvtI32F32,
            (Op::FpToSi | Op::FpToSiSat, 64, 32) => VCvtI32F64,
            (Op::FpToUi | Op::FpToUiSat, 32, 32) => VCvtU32F32,
            (Op::FpToUi | Op::FpToUiSat, 64, 32) => VCvtU32F64,
            (Op::SiToFp | Op::UiToFp, 32, 32) if self.dag.unsigned_width(source) <= 8 => {
                return self.convert_byte(source);
            }
            (Op::SiToFp, 16, 16) => VCvtF16I16,
            (Op::UiToFp, 16, 16) => VCvtF16U16,
            (Op::SiToFp, 32, 32) => VCvtF32I32,
            (Op::SiToFp, 32, 64) => VCvtF64I32,
            (Op::UiToFp, 32, 32) => VCvtF32U32,
            (Op::UiToFp, 32, 64) => VCvtF64U32,
            _ => return self.refuse_node(id),
        };
        let takes_field = matches!(opcode, VCvtF16I16 | VCvtF16U16 | VCvtF32I32 | VCvtF32U32);
        if takes_field && let Some(converted) = self.on_fields(opcode, &[source]) {
            return converted;
        }
        self.vector(opcode, &[source])
    }

    /// An integer below 256 as an `f32`, read straight from the byte that it was taken from.
    fn convert_byte(&mut self, id: NodeId) -> Operand {
        let (word, place) = self.lowest_byte(id).unwrap_or((ZERO, 0));
        let opcodes = [VCvtF32Ubyte0, VCvtF32Ubyte1, VCvtF32Ubyte2, VCvtF32Ubyte3];
        self.emit(opcodes[place as usize], &[word])
    }

    /// A vector from its lanes, or an integer from its halves.
    pub(super) fn build(&mut self, id: NodeId) -> Value {
        if self.dag[id].ty.bits() == 32 {
            return self.join_halves(id).into();
        }
        let mut dwords = Operands::new();
        self.dag
            .operands(id)
            .for_each(|lane| dwords.extend(self.dwords(lane)));
        self.values.join(&dwords)
    }

    pub(super) fn extract_lane(&mut self, id: NodeId, lane: u32) -> Value {
        let source = self.operand(id, 0);
        let (vector, element) = (self.value(source), self.dag[source].ty.element());
        if element.bits() == 16 {
            let dword = self.values.dword(vector, lane / 2);
            return self.shift(Op::Srl, dword, constant(lane % 2 * 16)).into();
        }
        let count = dwords_in(element);
        match vector {
            Value::Whole(Operand::Reg(reg)) => reg.part(lane * count, count).into(),
            _ if count == 1 => self.values.dword(vector, lane).into(),
            Value::Parts { first, .. } => Value::Parts {
                first: first + lane * count,
                count,
            },
            Value::Whole(_) => vector,
        }
    }
}
