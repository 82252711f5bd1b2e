//! How parameters and results are cut into registers. Where each register then goes is the target's choice.

use smallvec::SmallVec;

use super::Tables;
use crate::ValueType;
use crate::ir::{TypeId, Types};

/// One register's worth of a parameter or a result.
///
/// A parameter that is itself an integer of fewer than 32 bits travels as an `i32`, extended as its `signext` or
/// `zeroext` attribute says, and in NVVM IR with zeros if it has neither. Otherwise, bits of `ty` above those of
/// `memory_type` are unspecified, except that a sender clears the rest of an `i1`'s byte.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Slot {
    /// The parameter's number; 0 in a result.
    pub param: u32,
    /// A register type, never `i1`.
    pub ty: ValueType,
    /// Where the slot lies in the parameter's memory image.
    pub offset: u32,
    /// What lies there: `ty`, or an integer of 8, 16 or 32 bits.
    pub memory_type: ValueType,
}

/// The registers that carry a signature's values, in order.
pub type Slots = SmallVec<[Slot; 16]>;

impl Tables {
    /// The slots of a parameter list, in order. For a result, pass its one type.
    pub fn slots(&self, types: &Types, params: &[TypeId]) -> Slots {
        let mut slots = Slots::new();
        for (&param_type, param) in params.iter().zip(0..) {
            types.for_each_leaf(param_type, 0, &mut |leaf, offset| {
                let (part, count) = self.passed_parts(types.value_type(leaf));
                let is_narrow = part.is_int() && !part.is_vector() && part.bits() < 32;
                let ty = match () {
                    () if is_narrow && count == 1 && leaf == param_type => ValueType::I32,
                    () if self.is_register(part) => part,
                    () => self.promoted(part),
                };
                let slot = |index| Slot {
                    param,
                    ty,
                    offset: offset as u32 + index * part.store_bytes(),
                    memory_type: part,
                };
                slots.extend((0..count).map(slot));
            });
        }
        slots
    }

    /// The equal parts, and their number, that cover the memory image of a scalar or vector. The last may be padded.
    pub fn passed_parts(&self, leaf: ValueType) -> (ValueType, u32) {
        let piece = self.piece(leaf);
        let is_packed = leaf.is_vector() && (self.passes_bytes_packed || leaf.element_bits() != 8);
        let part =
            if is_packed && piece.is_vector() && leaf.bits().next_power_of_two() >= piece.bits() {
                piece
            } else if leaf.element_bits() >= 8 && self.is_register(leaf.element()) {
                leaf.element()
            } else if !is_packed && leaf.element_bits() == 8 {
                ValueType::I8
            } else {
                ValueType::int(
                    leaf.bits()
                        .next_power_of_two()
                        .clamp(8, self.widest_integer().bits()),
                )
            };
        (part, leaf.bits().div_ceil(part.bits()))
    }
}
