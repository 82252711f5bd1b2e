//! Two 16-bit values in one register. Where it can, the instruction that makes the high one writes it in place.

use warpwave_amdgpu_isa::Opcode::{self, *};
use warpwave_amdgpu_isa::{Access, Feature};
use warpwave_core::ValueType;
use warpwave_core::dag::{NodeId, Op};

use super::Selector;
use super::memory_model::Direction;
use super::sources::Half;
use super::values::{any_per_lane, bits_of, constant, is_per_lane};
use crate::machine::Operand;
use crate::memory_rules::Segment;

impl Selector<'_> {
    pub(super) fn join_halves(&mut self, id: NodeId) -> Operand {
        let [low_lane, high_lane] = self.operands(id);
        if let [Some([low]), Some([high])] =
            [low_lane, high_lane].map(|lane| self.absorb(self.under_moves(lane), Op::FpRound))
            && [low, high]
                .iter()
                .all(|&single| self.dag[single].ty == ValueType::F32)
            && self.has(VCvtPkF16F32)
        {
            match [low_lane, high_lane].map(|lane| self.dag[self.under_moves(lane)].ty) {
                [ValueType::F16, ValueType::F16] => return self.vector(VCvtPkF16F32, &[low, high]),
                [ValueType::BF16, ValueType::BF16] => {
                    return self.vector(VCvtPkBf16F32, &[low, high]);
                }
                _ => {}
            }
        }
        let low = self.half(low_lane);
        if is_per_lane(low.dword) && !low.is_high && self.context.options.opt_level > 0 {
            let high = self.under_moves(high_lane);
            if let Some(loaded) = self.load_high_half(low.dword, high) {
                return loaded;
            }
            if let Some([single]) = self.absorb(high, Op::FpRound)
                && (self.dag[single].ty, self.dag[high].ty) == (ValueType::F32, ValueType::F16)
            {
                return self.round_into_high_half(low.dword, single);
            }
        }
        // Lanes that were themselves put together from bytes, or are bytes, take no instruction of their own.
        let is_of_bytes = |lane: NodeId| {
            self.absorb::<2>(self.under_moves(lane), Op::Or).is_some()
                || self.dag[lane].ty == ValueType::I16 && self.dag.unsigned_width(lane) == 8
        };
        if (is_of_bytes(low_lane) || is_of_bytes(high_lane))
            && let Some(permuted) = self.permute_bytes(id)
        {
            return permuted;
        }
        let high = self.half(high_lane);
        self.pack(low, high)
    }

    /// The node that gives a half its bits, through changes of type that nothing else reads.
    fn under_moves(&self, mut id: NodeId) -> NodeId {
        while let Some([inner]) = self
            .absorb(id, Op::Bitcast)
            .or_else(|| self.absorb(id, Op::Truncate))
        {
            id = inner;
        }
        id
    }

    /// Makes a 16-bit load again, into the high half of `low`, if nothing has written memory since its turn.
    fn load_high_half(&mut self, low: Operand, load: NodeId) -> Option<Operand> {
        let op @ Op::Load(memory) = self.dag[load].op else {
            return None;
        };
        let keeps_low_half = !self.subtarget.has(Feature::SRAM_ECC);
        // Otherwise the second load would have to wait for the first.
        let may_follow = self.subtarget.has(Feature::ORDERED_LOAD_RESULTS);
        if !keeps_low_half
            || !may_follow
            || memory.ty.bits() != 16
            || !memory.access.is_simple()
            || load < self.last_write
        {
            return None;
        }
        let [pointer] = self.absorb(load, op)?;
        let segment = Segment::of(memory.address_space.into())?;
        let opcode = Opcode::load(segment.space(), Access::D16HiB16)?;
        let address = self.address(pointer, segment);
        let controls = self.begin_access(&memory, segment, Direction::Load, address.offset);
        let sources = Self::memory_sources(segment, address, &[low]);
        Some(self.builder.emit_with(opcode, &sources, controls).into())
    }

    fn pack(&mut self, low: Half, high: Half) -> Operand {
        let is_vector = any_per_lane(&[low.dword, high.dword]);
        let in_place = |half: Half, wanted_high: bool| {
            half.dword == Operand::Undefined || half.is_high == wanted_high
        };
        match (bits_of(low.dword), bits_of(high.dword)) {
            (Some(low), Some(high)) => constant(high << 16 | low & 0xffff),
            _ if high.dword == Operand::Undefined => {
                self.shift(Op::Srl, low.dword, constant(16 * u32::from(low.is_high)))
            }
            _ if low.dword == Operand::Undefined
                || low.dword == high.dword && in_place(low, false) && high.is_high =>
            {
                self.shift(Op::Shl, high.dword, constant(16 * u32::from(!high.is_high)))
            }
            (_, Some(0)) => self.bit_field(false, low.dword, 16 * u32::from(low.is_high), 16),
            (Some(0), _) if high.is_high => self.logic(Op::And, high.dword, constant(0xffff_0000)),
            (Some(0), _) => self.shift(Op::Shl, high.dword, constant(16)),
            _ if is_vector && low.is_high && !high.is_high => {
                self.emit(VAlignbitB32, &[high.dword, low.dword, constant(16)])
            }
            _ if is_vector => {
                let bytes = |half: Half, first: u32| {
                    0x0100 + 0x0101 * (first + 2 * u32::from(half.is_high))
                };
                self.emit(
                    VPermB32,
                    &[
                        high.dword,
                        low.dword,
                        constant(bytes(high, 4) << 16 | bytes(low, 0)),
                    ],
                )
            }
            _ => {
                let (opcode, first) = match (low.is_high, high.is_high) {
                    (false, false) => (SPackLlB32B16, low.dword),
                    (false, true) => (SPackLhB32B16, low.dword),
                    (true, true) => (SPackHhB32B16, low.dword),
                    (true, false) => (SPackLlB32B16, self.shift(Op::Srl, low.dword, constant(16))),
                };
                self.emit(opcode, &[first, high.dword])
            }
        }
    }
}
