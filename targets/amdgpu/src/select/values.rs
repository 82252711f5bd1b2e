//! Where the value of each node lies.

use rustc_hash::FxHashMap;
use warpwave_amdgpu_isa::{self as isa, Opcode};
use warpwave_core::ValueType;
use warpwave_core::dag::{NodeId, Op, sign_extend};
use warpwave_core::ir::BlockId;

use super::{Operands, Selector};
use crate::machine::{File, Operand, Reg};

pub(super) const ZERO: Operand = Operand::Fixed(isa::Operand::Int(0));
pub(super) const ONES: Operand = Operand::Fixed(isa::Operand::Int(-1));

#[derive(Clone, Copy, Debug)]
pub(super) enum Value {
    /// One register. A constant or undefined operand stands for each dword.
    Whole(Operand),
    /// Separate dwords, in [`Values::parts`] from `first` on. They become a tuple only where one is read.
    Parts { first: u32, count: u32 },
}

impl Value {
    pub(super) const NONE: Value = Value::Whole(Operand::Undefined);
}

impl<T: Into<Operand>> From<T> for Value {
    fn from(operand: T) -> Value {
        Value::Whole(operand.into())
    }
}

/// A register that is made from a node when a reader first needs it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Derived {
    /// All of it, in this file.
    Whole(File),
    /// An address this many bytes further on.
    Advanced(i32),
    /// The number, with any NaN made quiet.
    Quiet,
}

#[derive(Default)]
pub(super) struct Values {
    nodes: Vec<Value>,
    parts: Vec<Operand>,
    /// What stands for a node after the divergent loop that defines it.
    after_loop: FxHashMap<NodeId, Value>,
    /// Tuples and addresses that were made for a reader, with that reader's block.
    made: FxHashMap<(NodeId, Derived), (BlockId, Reg)>,
    /// Comparisons that were made again, with the reader that they were made for.
    pub remade_masks: FxHashMap<NodeId, (NodeId, Operand)>,
}

impl Values {
    pub(super) fn reset(&mut self, node_count: usize) {
        self.nodes.clear();
        self.nodes.resize(node_count, Value::NONE);
        self.parts.clear();
        // Clearing a table costs its capacity, which one large function must not charge to every later one.
        (self.after_loop, self.made, self.remade_masks) = Default::default();
    }

    pub(super) fn get(&self, id: NodeId) -> Value {
        self.nodes[id.index()]
    }

    /// Whether a node was given its registers before its turn.
    pub(super) fn is_set(&self, id: NodeId) -> bool {
        matches!(self.get(id), Value::Whole(Operand::Reg(_)))
    }

    pub(super) fn set(&mut self, id: NodeId, value: Value) {
        self.nodes[id.index()] = value;
    }

    pub(super) fn join(&mut self, dwords: &[Operand]) -> Value {
        if let [only] = *dwords {
            return Value::Whole(only);
        }
        let (first, count) = (self.parts.len() as u32, dwords.len() as u32);
        self.parts.extend_from_slice(dwords);
        Value::Parts { first, count }
    }

    pub(super) fn dword(&self, value: Value, index: u32) -> Operand {
        match value {
            Value::Whole(Operand::Reg(reg)) if index < reg.dwords() => reg.dword(index).into(),
            Value::Whole(Operand::Reg(_)) => Operand::Undefined,
            Value::Whole(other) => other,
            Value::Parts { first, .. } => self.parts[(first + index) as usize],
        }
    }
}

pub(super) fn dwords_in(ty: ValueType) -> u32 {
    ty.bits().div_ceil(32)
}

pub(super) fn constant(bits: u32) -> Operand {
    Operand::constant32(bits)
}

/// The bits of a constant dword.
pub(super) fn bits_of(operand: Operand) -> Option<u32> {
    let Operand::Fixed(fixed) = operand else {
        return None;
    };
    fixed
        .constant_bits(isa::ValueType::B32)
        .map(|bits| bits as u32)
}

pub(super) fn is_per_lane(operand: Operand) -> bool {
    operand.reg().is_some_and(|reg| reg.file().is_per_lane())
}

pub(super) fn is_lane_mask(operand: Operand) -> bool {
    operand
        .reg()
        .is_some_and(|reg| reg.file() == File::LaneMask)
}

pub(super) fn any_per_lane(operands: &[Operand]) -> bool {
    operands.iter().any(|&operand| is_per_lane(operand))
}

impl Selector<'_> {
    /// Records a node's value, in the file that its readers were promised.
    pub(super) fn define(&mut self, id: NodeId, mut value: Value) {
        if self.is_shared(id) {
            value = match value {
                Value::Whole(mask) if is_lane_mask(mask) => self.share_mask(mask).into(),
                Value::Whole(whole) if !is_per_lane(whole) => value,
                _ => self.move_dwords(value, self.dwords_of(id), File::Scalar),
            };
        }
        self.values.set(id, value);
        if self.divergence.escapes(id) {
            let kept = match value {
                Value::Whole(Operand::Reg(flag))
                    if self.dag[id].ty == ValueType::I1 && flag.file() == File::Scalar =>
                {
                    self.builder.copy(File::LaneMask, flag).into()
                }
                _ if self.dag[id].ty == ValueType::I1 => value,
                _ => self.move_dwords(value, self.dwords_of(id), File::Vector),
            };
            self.values.after_loop.insert(id, kept);
        }
    }

    /// Copies the registers among a value's dwords that lie on the other side of the scalar and vector divide.
    fn move_dwords(&mut self, value: Value, count: u32, file: File) -> Value {
        let is_misplaced = |reg: &Reg| reg.file().is_per_lane() != file.is_per_lane();
        if let Value::Whole(whole) = value {
            return whole
                .reg()
                .filter(is_misplaced)
                .map_or(value, |reg| self.builder.copy(file, reg).into());
        }
        let mut dwords: Operands = (0..count)
            .map(|index| self.values.dword(value, index))
            .collect();
        for dword in &mut dwords {
            *dword = dword
                .reg()
                .filter(is_misplaced)
                .map_or(*dword, |reg| self.builder.copy(file, reg).into());
        }
        self.values.join(&dwords)
    }

    pub(super) fn dwords_of(&self, id: NodeId) -> u32 {
        let ty = self.dag[id].ty;
        if ty == ValueType::I1 {
            self.subtarget.lane_mask_dwords()
        } else {
            dwords_in(ty)
        }
    }

    /// May emit instructions that write SCC, as every way of reading a node may.
    #[inline]
    pub(super) fn value(&mut self, id: NodeId) -> Value {
        let node = &self.dag[id];
        if node.op.is_floating() {
            return self.floating_value(id);
        }
        if self.divergence.escapes(id)
            && self
                .divergence
                .leaves_loop(self.dag, node.block, self.reader)
        {
            return self.values.after_loop[&id];
        }
        self.values.get(id)
    }

    fn floating_value(&mut self, id: NodeId) -> Value {
        let ty = self.dag[id].ty;
        match self.dag[id].op {
            Op::Constant(bits) if ty.bits() == 64 => {
                self.pair(constant(bits as u32), constant((bits >> 32) as u32))
            }
            // Small negative numbers are then inline constants, and true is a full mask.
            Op::Constant(bits) if ty.is_int() => {
                constant(sign_extend(bits, ty.bits()) as u32).into()
            }
            Op::Constant(bits) => constant(bits as u32).into(),
            Op::Undef => Value::NONE,
            _ => match self.constant_address(id) {
                Some(address) if ty.bits() == 64 => self.pair(constant(address), ZERO),
                Some(address) => constant(address).into(),
                None => self
                    .made_once(id, Derived::Whole(File::Scalar), |selector| {
                        selector.materialize_address(id)
                    })
                    .into(),
            },
        }
    }

    /// What `make` gives, or what it gave for an earlier reader whose register is still good here.
    pub(super) fn made_once(
        &mut self,
        id: NodeId,
        what: Derived,
        make: impl FnOnce(&mut Self) -> Reg,
    ) -> Reg {
        let is_good = |block| {
            self.dag.dominates(block, self.block) && self.block <= self.dag.blocks[block].loop_end
        };
        if let Some(&(_, reg)) = self
            .values
            .made
            .get(&(id, what))
            .filter(|&&(block, _)| is_good(block))
        {
            return reg;
        }
        let reg = make(self);
        self.values.made.insert((id, what), (self.block, reg));
        reg
    }

    pub(super) fn pair(&mut self, low: Operand, high: Operand) -> Value {
        self.values.join(&[low, high])
    }

    /// The lowest dword.
    #[inline]
    pub(super) fn word(&mut self, id: NodeId) -> Operand {
        let value = self.value(id);
        self.values.dword(value, 0)
    }

    pub(super) fn words<const N: usize>(&mut self, ids: [NodeId; N]) -> [Operand; N] {
        ids.map(|id| self.word(id))
    }

    /// The low and the high dword of a 64-bit value.
    pub(super) fn halves(&mut self, id: NodeId) -> [Operand; 2] {
        let (value, known_zeros) = (self.value(id), self.dag.known_zeros(id));
        [0, 1].map(|half| {
            if (known_zeros >> (32 * half)) as u32 == u32::MAX {
                ZERO
            } else {
                self.values.dword(value, half)
            }
        })
    }

    pub(super) fn dwords(&mut self, id: NodeId) -> Operands {
        let value = self.value(id);
        (0..self.dwords_of(id))
            .map(|index| self.values.dword(value, index))
            .collect()
    }

    /// An `i1` as a lane mask, 0 or -1.
    pub(super) fn mask(&mut self, id: NodeId) -> Operand {
        match self.value(id) {
            Value::Whole(Operand::Undefined) | Value::Parts { .. } => ZERO,
            Value::Whole(mask) => mask,
        }
    }

    pub(super) fn is_in_vgprs(&mut self, id: NodeId) -> bool {
        let value = self.value(id);
        (0..self.dwords_of(id)).any(|index| is_per_lane(self.values.dword(value, index)))
    }

    /// The whole value as one register of this file.
    pub(super) fn register(&mut self, id: NodeId, file: File) -> Reg {
        let count = self.dwords_of(id);
        match self.value(id) {
            Value::Whole(Operand::Reg(reg)) if reg.file() == file => reg,
            Value::Whole(single) if count == 1 || single.reg().is_some() => {
                self.builder
                    .move_to(file, single, isa::ValueType::B32, count)
            }
            _ => {
                let dwords = self.dwords(id);
                // A second tuple of the same registers costs less than keeping the first alive for long.
                if count > 2 && file.is_per_lane() {
                    return self.builder.tuple(file, &dwords);
                }
                self.made_once(id, Derived::Whole(file), |selector| {
                    selector.builder.tuple(file, &dwords)
                })
            }
        }
    }

    /// A value of several dwords as one operand that is read as `ty`, in whichever file costs least.
    pub(super) fn wide_operand(&mut self, id: NodeId, ty: isa::ValueType) -> Operand {
        let value = self.value(id);
        if let Value::Whole(whole @ (Operand::Reg(_) | Operand::Undefined)) = value {
            return whole;
        }
        if self.dwords_of(id) == 2
            && let [Some(low), Some(high)] =
                [0, 1].map(|half| bits_of(self.values.dword(value, half)))
            && let Some(fixed) = isa::Operand::constant(u64::from(high) << 32 | u64::from(low), ty)
            && ty.bits() == 64
            && !ty.is_packed()
        {
            return fixed.into();
        }
        if self.dwords_of(id) == 2
            && let Some(bits) = self.dag.constant_bits(id)
            && let Some(hoisted) = self.builder.hoisted_constant(bits, 2)
        {
            return hoisted.into();
        }
        let file = if self.is_in_vgprs(id) {
            File::Vector
        } else {
            File::Scalar
        };
        self.register(id, file).into()
    }

    /// The dwords as one register, scalar if they all are.
    pub(super) fn tuple(&mut self, dwords: &[Operand]) -> Operand {
        self.builder
            .tuple(
                if any_per_lane(dwords) {
                    File::Vector
                } else {
                    File::Scalar
                },
                dwords,
            )
            .into()
    }

    pub(super) fn emit(&mut self, opcode: Opcode, sources: &[Operand]) -> Operand {
        self.builder.emit(opcode, sources).into()
    }

    /// The scalar instruction if it can read the sources, and else the vector one.
    pub(super) fn either(
        &mut self,
        scalar: Opcode,
        vector: Opcode,
        sources: &[Operand],
    ) -> Operand {
        self.emit(
            if any_per_lane(sources) {
                vector
            } else {
                scalar
            },
            sources,
        )
    }
}
