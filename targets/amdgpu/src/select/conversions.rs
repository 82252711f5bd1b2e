//! Changes of type, and making and taking apart vectors.

use warpwave_amdgpu_isa::Opcode::*;
use warpwave_amdgpu_isa::{self as isa, Feature, Sdwa, SdwaSelect};
use warpwave_core::ValueType;
use warpwave_core::dag::{Extension, NodeId, Op};

use super::values::{ONES, Value, ZERO, constant, dwords_in, is_per_lane};
use super::{Operands, Selector};
use crate::machine::{Controls, Operand};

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
            (Op::SiToFp, 32, 32) if let Some(converted) = self.convert_signed_field(source) => {
                return converted;
            }
            (Op::SiToFp, 16, 16) => VCvtF16I16,
            (Op::UiToFp, 16, 16) => VCvtF16U16,
            (Op::SiToFp, 32, 32) => VCvtF32I32,
            (Op::SiToFp, 32, 64) => VCvtF64I32,
            (Op::UiToFp, 32, 32) => VCvtF32U32,
            (Op::UiToFp, 32, 64) => VCvtF64U32,
            _ => return self.refuse_node(id),
        };
        self.vector(opcode, &[source])
    }

    /// An integer below 256 as an `f32`, read straight from the byte that it was taken from.
    fn convert_byte(&mut self, id: NodeId) -> Operand {
        let unmasked = self
            .fold_constant(id, Op::And)
            .filter(|&(_, mask)| mask == 0xff)
            .map_or(id, |(inner, _)| inner);
        let shifted = self
            .fold_constant(unmasked, Op::Srl)
            .filter(|(_, by)| by.is_multiple_of(8));
        let (source, by) = shifted.unwrap_or((unmasked, 0));
        self.vector(
            [VCvtF32Ubyte0, VCvtF32Ubyte1, VCvtF32Ubyte2, VCvtF32Ubyte3][by as usize / 8],
            &[source],
        )
    }

    /// A signed byte or half as an `f32`, read through SDWA from the word that it was taken from.
    fn convert_signed_field(&mut self, id: NodeId) -> Option<Operand> {
        if !self.subtarget.has(Feature::SDWA) || self.is_shared(id) {
            return None;
        }
        let widened = self
            .fold(id, Op::SignExtend)
            .filter(|&[narrow]| matches!(self.dag[narrow].op, Op::SignExtendInReg(8)));
        let id = widened.map_or(id, |[narrow]| narrow);
        let (field, bits) = match self.foldable(id)? {
            Op::SignExtendInReg(bits @ (8 | 16)) => (self.operand(id, 0), bits),
            Op::Sra if self.dag.constant(self.operand(id, 1)) == Some(24) => (id, 8),
            _ => return None,
        };
        let field = self
            .fold(field, Op::Truncate)
            .map_or(field, |[wider]| wider);
        let shifted = self
            .fold_constant(field, Op::Srl)
            .or_else(|| self.fold_constant(field, Op::Sra));
        let (word, by) = shifted
            .filter(|&(word, by)| {
                (by as u32).is_multiple_of(bits)
                    && by as u32 + bits <= self.dag[word].ty.bits().min(32)
            })
            .unwrap_or((field, 0));
        let lowest = if bits == 8 {
            SdwaSelect::Byte0
        } else {
            SdwaSelect::Word0
        };
        let select = SdwaSelect::from_repr(lowest as u8 + by as u8 / bits as u8)?;
        let sdwa = Sdwa {
            sources: [select, SdwaSelect::Dword],
            sign_extend: [true, false],
            ..Sdwa::default()
        };
        let controls = Controls {
            extension: isa::Extension::Sdwa(sdwa),
            ..Controls::default()
        };
        let word = self.word(word);
        is_per_lane(word).then(|| self.builder.emit_with(VCvtF32I32, &[word], controls).into())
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
            Value::Parts(first) => Value::Parts(first + lane * count),
            Value::Whole(_) => vector,
        }
    }
}
