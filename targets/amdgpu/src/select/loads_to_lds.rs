//! Loads that put each lane's value in LDS and not in a register.
//!
//! The immediate offset moves both addresses, so no constant of the source's address is folded into it.

use smallvec::SmallVec;
use warpwave_amdgpu_isa::{Format, Opcode, Space};
use warpwave_core::dag::NodeId;

use super::Selector;
use super::buffers::policy_bits;
use super::intrinsics::Selected;
use super::memory::access_of;
use crate::machine::{Controls, File, MemoryOrder, Operand};
use crate::memory_rules::Segment;

impl Selector<'_> {
    pub(super) fn global_to_lds(&mut self, operands: &[NodeId]) -> Selected {
        let &[pointer, lds, bytes, offset, policy] = operands else {
            return None;
        };
        let opcode = self
            .load_to_lds(Space::Global, bytes)
            .filter(|_| self.dwords_of(pointer) == 2)?;
        let offset = self.offset_of_both(Format::Global, offset)?;
        let switches = policy_bits(self.subtarget.caches, self.dag.constant(policy)?);
        let [vector, scalar] = match self.address(pointer, Segment::Global) {
            address if address.offset == 0 => [address.vector, address.scalar],
            _ => [self.register(pointer, File::Vector).into(), Operand::NONE],
        };
        let sources = [vector, scalar, self.register(lds, File::Scalar).into()];
        let controls = Controls::memory(offset, switches, MemoryOrder::Ordered);
        Some(self.without_result(opcode, &sources, controls))
    }

    pub(super) fn buffer_to_lds(&mut self, operands: &[NodeId]) -> Selected {
        let &[resource, lds, bytes, ref place @ .., offset, policy] = operands else {
            return None;
        };
        let opcode = self.load_to_lds(Space::Buffer, bytes)?;
        let offset = self.offset_of_both(Format::Mubuf, offset)?;
        let mut usual = SmallVec::<[NodeId; 5]>::from_slice(place);
        usual.insert(0, resource);
        usual.push(policy);
        let address = self.buffer_address(&usual, false)?;
        let switches = address.controls.modifiers.switches;
        let controls = Controls::memory(offset, switches, MemoryOrder::Ordered);
        let lds = self.register(lds, File::Scalar).into();
        let uniform = [address.resource, address.scalar_offset];
        Some(
            self.for_each_distinct(uniform, 0, |selector, [resource, offset]| {
                let sources = [address.vector, resource, offset, lds];
                selector.builder.emit_effect(opcode, &sources, controls);
                None
            }),
        )
    }

    fn load_to_lds(&self, space: Space, bytes: NodeId) -> Option<Opcode> {
        let access = access_of(self.dag.constant(bytes)? as u32, false)?;
        Opcode::load_to_lds(space, access).filter(|&opcode| self.has(opcode))
    }

    fn offset_of_both(&self, format: Format, offset: NodeId) -> Option<i32> {
        let offset = self.dag.constant(offset)? as i32;
        self.subtarget
            .offset_range(format)
            .contains(&offset)
            .then_some(offset)
    }
}
