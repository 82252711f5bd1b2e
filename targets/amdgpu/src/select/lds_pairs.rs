//! The LDS instructions that make two accesses from one base, each of 4 or 8 bytes.

use warpwave_amdgpu_isa::Format;
use warpwave_amdgpu_isa::Opcode::{self, *};
use warpwave_core::dag::{Effect, Memory, NodeId, Op};
use warpwave_core::ir::address_space;

use super::Selector;
use super::values::{Value, constant};
use crate::machine::{Controls, File, Operand};

/// How many nodes ahead a partner is looked for, and among how many accesses.
const SEARCH_DISTANCE: usize = 1000;
const SEARCHED_ACCESSES: usize = 32;
/// Each offset counts elements, or runs of 64 elements, in 8 bits.
const LARGEST_OFFSET: i32 = 255;
const LONG_STRIDE: i32 = 64;

/// A plain LDS access: its base, with `None` for address 0, and its offset and size in bytes.
#[derive(Clone, Copy)]
struct Place {
    base: Option<NodeId>,
    offset: i32,
    bytes: i32,
}

/// What is added to the base, the immediate, and whether it counts long strides.
fn encode_offsets(offsets: [i32; 2], element: i32) -> Option<(i32, i32, bool)> {
    let lowest = offsets[0].min(offsets[1]);
    // A round step lets neighbouring pairs share the sum.
    let choices = [
        (0, 1),
        (0, LONG_STRIDE),
        (lowest - lowest % (128 * element) + lowest % element, 1),
    ];
    choices.into_iter().find_map(|(step, stride)| {
        let unit = element * stride;
        let field = |offset: i32| {
            Some((offset - step) / unit)
                .filter(|&count| count * unit == offset - step && count <= LARGEST_OFFSET)
        };
        Some((
            step,
            field(offsets[1])? << 8 | field(offsets[0])?,
            stride == LONG_STRIDE,
        ))
    })
}

impl Selector<'_> {
    fn lds_place(&self, id: NodeId) -> Option<Place> {
        let (memory, pointer) = match self.dag[id].op {
            Op::Load(memory) => (memory, self.operand(id, 0)),
            Op::Store(memory) => (memory, self.operand(id, 1)),
            _ => return None,
        };
        let bytes = memory.ty.store_bytes();
        let is_plain =
            u32::from(memory.address_space) == address_space::SHARED && memory.access.is_simple();
        (is_plain
            && matches!(bytes, 4 | 8 | 16)
            && 2 * memory.access.align.bytes() >= bytes.max(8).into())
        .then(|| {
            let (base, offset) =
                self.split_offset(pointer, |_, _, total| self.fits(Format::Ds, total));
            Place {
                base,
                offset,
                bytes: bytes as i32,
            }
        })
    }

    /// The instruction, address and controls for two elements, if their offsets can be encoded.
    fn pair_access(
        &mut self,
        is_load: bool,
        first: Place,
        second_offset: i32,
    ) -> Option<(Opcode, Operand, Controls)> {
        let (step, immediate, is_long) =
            encode_offsets([first.offset, second_offset], first.bytes)?;
        let opcodes = match is_load {
            true => [
                [DsLoad2addrB32, DsLoad2addrStride64B32],
                [DsLoad2addrB64, DsLoad2addrStride64B64],
            ],
            false => [
                [DsStore2addrB32, DsStore2addrStride64B32],
                [DsStore2addrB64, DsStore2addrStride64B64],
            ],
        };
        let address = match first.base {
            Some(base) if step == 0 => self.word(base),
            Some(base) => self.advanced(base, step).into(),
            None => constant(step as u32),
        };
        Some((
            opcodes[first.bytes as usize / 8][usize::from(is_long)],
            address,
            Controls::immediate(immediate),
        ))
    }

    /// The next few nodes of the block that touch memory.
    pub(super) fn accesses_after(&self, id: NodeId) -> impl Iterator<Item = NodeId> {
        let following = (id.index() + 1..self.dag.terminator(self.block).index()).map(NodeId::new);
        let is_access = |next: &NodeId| {
            self.uses[next.index()] != 0
                && matches!(self.dag[*next].effect, Effect::Reads | Effect::Writes)
        };
        following
            .take(SEARCH_DISTANCE)
            .filter(is_access)
            .take(SEARCHED_ACCESSES)
    }

    /// The next access of the same kind and base that `id` can be made together with. No store lies between them,
    /// and between two stores no load either.
    fn find_partner(&self, id: NodeId, place: Place) -> Option<(NodeId, Place)> {
        let is_load = matches!(self.dag[id].op, Op::Load(_));
        for next in self.accesses_after(id) {
            let effect = self.dag[next].op.effect();
            let other = self.lds_place(next).filter(|other| {
                matches!(self.dag[next].op, Op::Load(_)) == is_load
                    && (other.base, other.bytes) == (place.base, place.bytes)
                    && other.offset.abs_diff(place.offset) >= place.bytes as u32
                    && is_aligned(self.dag[next].op.memory())
                    && !self.values.is_set(next)
                    && encode_offsets([place.offset, other.offset], place.bytes).is_some()
            });
            if other.is_some() || effect == Effect::Writes || effect == Effect::Reads && !is_load {
                return other.map(|other| (next, other));
            }
        }
        None
    }

    /// An LDS load as one of a pair: with a later load, or of its own two halves if only those are aligned.
    pub(super) fn paired_load(&mut self, id: NodeId) -> Option<Value> {
        if self.values.is_set(id) {
            return Some(self.values.get(id));
        }
        let place = self.lds_place(id)?;
        if !is_aligned(self.dag[id].op.memory()) {
            let half = Place {
                bytes: place.bytes / 2,
                ..place
            };
            let (opcode, address, controls) =
                self.pair_access(true, half, half.offset + half.bytes)?;
            return Some(self.builder.emit_with(opcode, &[address], controls).into());
        }
        let (partner, other) = self.find_partner(id, place).filter(|_| place.bytes <= 8)?;
        let (opcode, address, controls) = self.pair_access(true, place, other.offset)?;
        let (both, dwords) = (
            self.builder.emit_with(opcode, &[address], controls),
            place.bytes as u32 / 4,
        );
        self.values.set(partner, both.part(dwords, dwords).into());
        Some(both.part(0, dwords).into())
    }

    /// An LDS store as one of a pair. The first of two stores waits for the second.
    pub(super) fn paired_store(&mut self, id: NodeId) -> Option<Value> {
        let (mut first, value) = (self.lds_place(id)?, self.operand(id, 0));
        let (second_offset, data) = if let Some(earlier) = self.waiting_store.take() {
            let second = std::mem::replace(&mut first, self.lds_place(earlier)?);
            (
                second.offset,
                [self.operand(earlier, 0), value].map(|value| self.register(value, File::Vector)),
            )
        } else if is_aligned(self.dag[id].op.memory()) {
            self.find_partner(id, first).filter(|_| first.bytes <= 8)?;
            self.waiting_store = Some(id);
            return Some(Value::NONE);
        } else {
            first.bytes /= 2;
            let dwords = self.dwords(value);
            let halves: [&[Operand]; 2] = dwords.split_at(dwords.len() / 2).into();
            (
                first.offset + first.bytes,
                halves.map(|half| self.builder.tuple(File::Vector, half)),
            )
        };
        let (opcode, address, controls) = self.pair_access(false, first, second_offset)?;
        Some(self.without_result(opcode, &[address, data[0].into(), data[1].into()], controls))
    }
}

fn is_aligned(memory: Option<Memory>) -> bool {
    memory.is_some_and(|memory| memory.access.align.bytes() >= memory.ty.store_bytes().into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn offsets_take_the_cheapest_form_that_holds_them() {
        assert_eq!(encode_offsets([8, 1020], 4), Some((0, 255 << 8 | 2, false)));
        assert_eq!(encode_offsets([0, 2048], 4), Some((0, 8 << 8, true)));
        assert_eq!(
            encode_offsets([4100, 4112], 4),
            Some((4096, 4 << 8 | 1, false))
        );
        assert_eq!(encode_offsets([4, 4000], 4), None);
    }
}
