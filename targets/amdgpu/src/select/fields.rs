//! A byte or a half that an instruction reads through SDWA from the word that it was taken from.

use warpwave_amdgpu_isa::Opcode::{self, *};
use warpwave_amdgpu_isa::{self as isa, Extension, Feature, Sdwa, SdwaSelect};
use warpwave_core::dag::{NodeId, Op};

use super::Selector;
use super::integers::REDUCING;
use super::values::is_per_lane;
use crate::machine::Operand;

struct Field {
    word: Operand,
    select: SdwaSelect,
    is_signed: bool,
}

impl Selector<'_> {
    /// Scalar arithmetic on words, or on their low halves, if an operand is a field.
    pub(super) fn arithmetic_on_fields(&mut self, id: NodeId) -> Option<Operand> {
        if !self.subtarget.has(Feature::SDWA) || self.dag[id].ty.is_vector() {
            return None;
        }
        let operands @ [left, right] = self.operands(id);
        let opcode = match self.dag[id].op {
            // A mask makes a field itself.
            Op::And if self.dag.constant(right).is_some() => return None,
            Op::Sub => VSubNcU32,
            Op::Mul if self.fit_unsigned(operands, 24) => VMulU32U24,
            Op::Mul if self.fit_signed(operands, 24) => VMulI32I24,
            op => REDUCING.iter().find(|row| row.0 == op)?.1,
        };
        self.on_fields(opcode, &[left, right])
    }

    /// An instruction on one or two integers of at most 32 bits, if it can read a field and one of them is such.
    pub(super) fn on_fields(&mut self, opcode: Opcode, nodes: &[NodeId]) -> Option<Operand> {
        let is_short = |form: isa::Form| form.format.has_two_encodings();
        if !self.subtarget.has(Feature::SDWA) || !opcode.form(self.subtarget).is_some_and(is_short)
        {
            return None;
        }
        let fields = [0, 1].map(|index| self.field(*nodes.get(index)?));
        if fields.iter().all(Option::is_none) {
            return None;
        }
        let mut prepared = self.prepare(opcode, nodes.iter().map(|&node| node.into()));
        let mut sdwa = match prepared.controls.extension {
            Extension::Sdwa(sdwa) => sdwa,
            _ => Sdwa::default(),
        };
        for (index, field) in fields.into_iter().enumerate() {
            if let Some(field) = field {
                prepared.sources[index] = field.word;
                (sdwa.sources[index], sdwa.sign_extend[index]) = (field.select, field.is_signed);
            }
        }
        prepared.controls.extension = Extension::Sdwa(sdwa);
        Some(self.finish(prepared))
    }

    /// Only if it would take an instruction to make, and differs between lanes.
    fn field(&mut self, id: NodeId) -> Option<Field> {
        if self.dag[id].ty.is_vector() || self.dag[id].ty.bits() > 32 {
            return None;
        }
        let (unsigned, signed) = (self.dag.unsigned_width(id), self.dag.signed_width(id));
        let (bytes, first, is_signed) = match unsigned.min(signed) {
            ..=8 => (1, SdwaSelect::Byte0, unsigned > 8),
            9..=16 => (2, SdwaSelect::Word0, unsigned > 16),
            _ => return None,
        };
        let (source, place) = self.moved_bytes(id, bytes)?;
        let word = self.word(source);
        let select = SdwaSelect::from_repr(first as u8 + (place / bytes) as u8)?;
        (is_per_lane(word) && place.is_multiple_of(bytes)).then_some(Field {
            word,
            select,
            is_signed,
        })
    }
}
