//! Vector instructions whose sources are nodes, with negation, absolute value and the choice of a half folded in.

use smallvec::SmallVec;
use warpwave_amdgpu_isa::{
    self as isa, Extension, Feature, Opcode, OperandSpec, Sdwa, SdwaSelect, Switches,
};
use warpwave_core::dag::{NodeId, Op};

use super::Selector;
use super::values::{Value, bits_of, constant, is_per_lane};
use crate::machine::{Controls, File, Operand, Reg};

/// A node, maybe negated after its absolute value is taken.
#[derive(Clone, Copy)]
pub(super) struct Source {
    pub node: NodeId,
    pub negated: bool,
    pub absolute: bool,
}

impl From<NodeId> for Source {
    fn from(node: NodeId) -> Source {
        Source {
            node,
            negated: false,
            absolute: false,
        }
    }
}

impl std::ops::Neg for Source {
    type Output = Source;

    fn neg(self) -> Source {
        Source {
            negated: !self.negated,
            ..self
        }
    }
}

/// One half of a dword.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Half {
    pub dword: Operand,
    pub is_high: bool,
}

/// An instruction that is ready to emit.
pub(super) struct Prepared {
    opcode: Opcode,
    pub sources: SmallVec<[Operand; 4]>,
    pub controls: Controls,
}

impl Prepared {
    pub(super) fn clamped(mut self, clamp: bool) -> Prepared {
        self.controls.modifiers.switches.set(Switches::CLAMP, clamp);
        self
    }
}

impl Selector<'_> {
    pub(super) fn vector(&mut self, opcode: Opcode, nodes: &[NodeId]) -> Operand {
        let prepared = self.prepare(opcode, nodes.iter().map(|&node| node.into()));
        self.finish(prepared)
    }

    pub(super) fn vector_from(&mut self, opcode: Opcode, sources: &[Source]) -> Operand {
        let prepared = self.prepare(opcode, sources.iter().copied());
        self.finish(prepared)
    }

    pub(super) fn finish(&mut self, prepared: Prepared) -> Operand {
        self.finish_pair(prepared)[0].into()
    }

    pub(super) fn finish_pair(&mut self, prepared: Prepared) -> [Reg; 2] {
        self.builder
            .emit_pair(prepared.opcode, &prepared.sources, prepared.controls)
    }

    /// Reads the opcode's first sources. The caller may add the others.
    pub(super) fn prepare(
        &mut self,
        opcode: Opcode,
        sources: impl IntoIterator<Item = Source>,
    ) -> Prepared {
        let mut prepared = Prepared {
            opcode,
            sources: SmallVec::new(),
            controls: Controls::plain(opcode),
        };
        for source in sources.into_iter().take(opcode.row().sources().len()) {
            self.add_source(&mut prepared, source);
        }
        prepared
    }

    pub(super) fn add_source(&mut self, prepared: &mut Prepared, source: Source) {
        let spec = &prepared.opcode.row().sources()[prepared.sources.len()];
        let operand = self.read_source(source, spec, prepared);
        prepared.sources.push(operand);
    }

    fn read_source(
        &mut self,
        mut source: Source,
        spec: &OperandSpec,
        prepared: &mut Prepared,
    ) -> Operand {
        let bit = 1 << prepared.sources.len();
        let row = prepared.opcode.row();
        let is_pairwise = spec.ty.is_packed()
            && prepared.opcode.usual_op_sel_hi() != 0
            && !row.has(isa::Flags::DOT);
        if spec.ty.is_float()
            && !spec.tied
            && !row.has(isa::Flags::DOT)
            && spec.ty.is_packed() == is_pairwise
        {
            source = self.strip_signs(source, !is_pairwise && row.defs().len() == 1);
        }
        let modifiers = &mut prepared.controls.modifiers;
        modifiers.neg |= if source.negated { bit } else { 0 };
        modifiers.abs |= if source.absolute { bit } else { 0 };
        if is_pairwise {
            modifiers.neg_hi |= if source.negated { bit } else { 0 };
            let (operand, [low_reads_high, high_reads_high]) =
                self.packed_source(source.node, spec.ty);
            modifiers.op_sel |= if low_reads_high { bit } else { 0 };
            modifiers.op_sel_hi &= if high_reads_high { !0 } else { !bit };
            return operand;
        }
        match spec.ty {
            isa::ValueType::LaneMask => self.mask(source.node),
            ty if spec.dwords(self.subtarget) > 1 => self.wide_operand(source.node, ty),
            ty => {
                if ty.bits() == 16 {
                    let half = self.half(source.node);
                    if half.is_high && is_per_lane(half.dword) && self.read_high_half(prepared) {
                        return half.dword;
                    }
                }
                let word = self.word(source.node);
                if ty.bits() == 16 || ty.is_packed() {
                    self.typed_constant(word, ty)
                } else {
                    word
                }
            }
        }
    }

    /// Looks through negations and, if allowed, absolute values.
    pub(super) fn strip_signs(&self, mut source: Source, allows_absolute: bool) -> Source {
        loop {
            match self.foldable(source.node) {
                Some(Op::FNeg) => source.negated ^= !source.absolute,
                Some(Op::FAbs) if allows_absolute => source.absolute = true,
                _ => return source,
            }
            source.node = self.operand(source.node, 0);
        }
    }

    /// Makes the next source read its high half, if the opcode has a way to say so.
    fn read_high_half(&self, prepared: &mut Prepared) -> bool {
        let (index, controls) = (prepared.sources.len(), &mut prepared.controls);
        let row = prepared.opcode.row();
        let is_short = prepared
            .opcode
            .form(self.subtarget)
            .is_some_and(|form| form.format.has_two_encodings());
        if prepared.opcode.can_spell_high_halves(self.subtarget) {
            controls.modifiers.op_sel |= 1 << index;
            return true;
        }
        if !self.subtarget.has(Feature::SDWA) || !is_short || row.sources().len() > 2 {
            return false;
        }
        let mut selection = if let Extension::Sdwa(selection) = controls.extension {
            selection
        } else {
            Sdwa::default()
        };
        selection.sources[index] = SdwaSelect::Word1;
        controls.extension = Extension::Sdwa(selection);
        true
    }

    /// Encodes a constant dword again, for a source that reads 16-bit numbers.
    pub(super) fn typed_constant(&self, word: Operand, ty: isa::ValueType) -> Operand {
        let Some(bits) = bits_of(word) else {
            return word;
        };
        match isa::Operand::constant(bits.into(), ty) {
            // What a floating-point inline constant puts into these differs between instructions.
            Some(isa::Operand::Float(_)) if ty != isa::ValueType::F16 => {
                isa::Operand::Literal(if ty.is_packed() { bits } else { bits & 0xffff }).into()
            }
            typed => typed.map_or(word, Operand::from),
        }
    }

    /// Where a 16-bit value, or the low 16 bits of a wider one, can be read without a shift.
    pub(super) fn half(&mut self, id: NodeId) -> Half {
        let mut inner = id;
        while let Some(Op::Bitcast | Op::Truncate | Op::AnyExtend) = self.foldable(inner)
            && self.dag[self.operand(inner, 0)].ty.bits() >= 16
        {
            inner = self.operand(inner, 0);
        }
        let ty = self.dag[inner].ty;
        let high_of = match self.foldable(inner) {
            Some(Op::ExtractLane(1)) if ty.bits() == 16 => Some(0),
            Some(Op::Srl | Op::Sra) if !ty.is_vector() => {
                match self.dag.constant(self.operand(inner, 1)) {
                    Some(amount @ (16 | 48)) => Some(amount as u32 / 32),
                    _ => None,
                }
            }
            _ => None,
        };
        let Some(dword) = high_of else {
            return Half {
                dword: self.word(id),
                is_high: false,
            };
        };
        let whole = self.value(self.operand(inner, 0));
        let dword = self.values.dword(whole, dword);
        match bits_of(dword) {
            Some(bits) => Half {
                dword: constant(bits >> 16),
                is_high: false,
            },
            None => Half {
                dword,
                is_high: true,
            },
        }
    }

    /// The aligned pair of registers that holds a lane of a tuple, and whether the lane is its second.
    fn enclosing_pair(&mut self, lane: NodeId) -> Option<(Reg, bool)> {
        let lane = self.fold(lane, Op::Bitcast).map_or(lane, |[inner]| inner);
        let Op::ExtractLane(index) = self.foldable(lane)? else {
            return None;
        };
        let Value::Whole(Operand::Reg(tuple)) = self.value(self.operand(lane, 0)) else {
            return None;
        };
        (index | 1 < tuple.dwords()).then(|| (tuple.part(index & !1, 2), index % 2 == 1))
    }

    /// The operand of a packed instruction, and for each of its two operations whether it reads the high half.
    fn packed_source(&mut self, id: NodeId, ty: isa::ValueType) -> (Operand, [bool; 2]) {
        const IN_PLACE: [bool; 2] = [false, true];
        if ty.bits() == 64 {
            if let Some(lanes) = self.fold::<2>(id, Op::BuildVector)
                && let [Some(low), Some(high)] = lanes.map(|lane| self.enclosing_pair(lane))
                && low.0 == high.0
            {
                return (low.0.into(), [low.1, high.1]);
            }
            return match self.dwords(id)[..] {
                [low, high] if low == high => {
                    match bits_of(low).and_then(|bits| isa::Operand::inline(bits.into(), ty)) {
                        Some(inline) => (inline.into(), [false; 2]),
                        None => {
                            // In a register first, so that neighbouring instructions share the pair.
                            let low = bits_of(low).map_or(low, |_| {
                                self.builder
                                    .move_to(File::Scalar, low, isa::ValueType::B32, 1)
                                    .into()
                            });
                            (self.tuple(&[low, Operand::Undefined]), [false; 2])
                        }
                    }
                }
                _ => (self.wide_operand(id, ty), IN_PLACE),
            };
        }
        let word = self.word(id);
        if let Some(bits) = bits_of(word) {
            let element = if ty == isa::ValueType::V2F16 {
                isa::ValueType::F16
            } else {
                isa::ValueType::B16
            };
            return match self.typed_constant(word, element) {
                Operand::Fixed(isa::Operand::Literal(_)) => {
                    (self.typed_constant(word, ty), IN_PLACE)
                }
                inline if bits >> 16 == bits & 0xffff => (inline, [false; 2]),
                _ => (self.typed_constant(word, ty), IN_PLACE),
            };
        }
        if let Some(lanes) = self.fold::<2>(id, Op::BuildVector) {
            let [low, high] = lanes.map(|lane| self.half(lane));
            if low.dword == high.dword {
                return (low.dword, [low.is_high, high.is_high]);
            }
        }
        (word, IN_PLACE)
    }
}
