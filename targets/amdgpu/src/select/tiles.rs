//! CDNA's ways to move tiles of a matrix: loads into LDS, transposing loads from it, and scaled conversions.

use smallvec::SmallVec;
use warpwave_amdgpu_isa::{Format, Kind, Opcode, Space};
use warpwave_core::dag::{NodeId, Op};

use super::Selector;
use super::buffers::policy_bits;
use super::intrinsics::Selected;
use super::memory::access_of;
use super::values::{Value, any_per_lane};
use crate::machine::{Controls, File, LdsLoads, MemoryOrder, Operand};
use crate::memory_rules::Segment;

impl Selector<'_> {
    /// Reads `source, destination, bytes, [the offsets of a buffer access,] immediate, cache policy`. The immediate
    /// counts for both addresses, so no other constant may join it.
    pub(super) fn load_to_lds(&mut self, is_async: bool, operands: &[NodeId]) -> Selected {
        let &[
            source,
            destination,
            bytes,
            ref offsets @ ..,
            immediate,
            policy,
        ] = operands
        else {
            return None;
        };
        let (space, format) = if offsets.is_empty() {
            (Space::Global, Format::Global)
        } else {
            (Space::Buffer, Format::Mubuf)
        };
        let access = access_of(self.dag.constant(bytes)? as u32, false)?;
        let opcode = Opcode::load_to_lds(space, access).filter(|&opcode| self.has(opcode))?;
        let immediate = self
            .dag
            .signed_constant(immediate)
            .filter(|&offset| self.fits(format, offset))? as i32;
        let terms = self
            .fold(destination, Op::Add)
            .map(|terms| self.words(terms));
        let (destination, addend) =
            match terms.filter(|terms| !any_per_lane(terms) && terms[0].reg().is_some()) {
                Some([base, addend]) => (base, Some(addend)),
                None => (self.word(destination), None),
            };
        if space == Space::Buffer {
            let operands: SmallVec<[NodeId; 5]> = [&[source], offsets, &[policy]].concat().into();
            let address = self.buffer_address(&operands, false)?;
            let controls = Controls::memory(
                immediate,
                address.controls.modifiers.switches,
                MemoryOrder::Ordered,
            );
            self.for_each_distinct(
                [address.resource, address.scalar_offset],
                0,
                |selector, [resource, offset]| {
                    selector.builder.emit_offsetting_m0(
                        opcode,
                        &[],
                        &[address.vector, resource, offset, destination],
                        addend,
                        controls,
                    );
                    None
                },
            );
        } else if self.dwords_of(source) == 2 {
            let switches = policy_bits(self.subtarget.caches, self.dag.constant(policy)?);
            let address = self.global_address_of(source, 0, 0);
            let controls = Controls::memory(immediate, switches, MemoryOrder::Ordered);
            self.builder.emit_offsetting_m0(
                opcode,
                &[],
                &[address.vector, address.scalar, destination],
                addend,
                controls,
            );
        } else {
            return None;
        }
        if !is_async {
            self.builder.lds_loads(LdsLoads::Expose);
        }
        Some(Value::NONE)
    }

    pub(super) fn transposing_load(&mut self, opcode: Opcode, pointer: NodeId) -> Value {
        let address = self.address(pointer, Segment::Lds);
        self.builder
            .emit_with(
                opcode,
                &[address.vector],
                Controls::immediate(address.offset),
            )
            .into()
    }

    /// Reads `[old result,] values, scale, [part of the source,] [part of the result]`.
    pub(super) fn scaled_conversion(&mut self, opcode: Opcode, operands: &[NodeId]) -> Selected {
        let row = opcode.row();
        let Kind::Scaled(conversion) = row.kind else {
            return None;
        };
        let (values, mut parts) = operands.split_at_checked(row.sources().len())?;
        let mut values = SmallVec::<[NodeId; 4]>::from_slice(values);
        values.rotate_left(row.tied_source().is_some().into());
        let mut controls = Controls::default();
        for bits in conversion.selectors().into_iter().filter(|&bits| bits != 0) {
            let part = self.dag.constant(*parts.split_off_first()?)? as u8;
            controls.modifiers.op_sel |= part << bits.trailing_zeros() & bits;
        }
        if !parts.is_empty() || !self.suits(opcode, &values) {
            return None;
        }
        let read = |&id: &NodeId| match self.dwords_of(id) {
            1 => self.word(id),
            _ => self.register(id, File::Vector).into(),
        };
        let sources: SmallVec<[Operand; 4]> = values.iter().map(read).collect();
        Some(self.builder.emit_with(opcode, &sources, controls).into())
    }

    /// Reads `a, b, addend, format of a, format of b`, and for each factor a byte's number and the word that has it.
    pub(super) fn scaled_product(
        &mut self,
        opcode: Opcode,
        operands: &[NodeId],
    ) -> Option<Operand> {
        let (
            &[
                a,
                b,
                addend,
                a_format,
                b_format,
                a_byte,
                a_scales,
                b_byte,
                b_scales,
            ],
            Kind::Matrix(shape),
        ) = (operands, opcode.row().kind)
        else {
            return None;
        };
        let [cbsz, blgp, a_byte, b_byte] = [a_format, b_format, a_byte, b_byte]
            .map(|id| self.dag.constant(id).map(|bits| bits as u8));
        let (cbsz, blgp, a_byte, b_byte) = (cbsz?, blgp?, a_byte?, b_byte?);
        let widths = shape
            .choosing([cbsz, blgp])?
            .factors
            .map(|element| element.bits());
        let result = opcode.row().defs()[0].dwords(self.subtarget);
        if self.dwords_of(a) < widths[0]
            || self.dwords_of(b) < widths[1]
            || self.dwords_of(addend) != result
        {
            return None;
        }
        let mut controls = Controls::default();
        if cbsz | blgp != 0 {
            controls.extension = warpwave_amdgpu_isa::Extension::Broadcast {
                cbsz,
                abid: 0,
                blgp,
            };
        }
        let mut sources: SmallVec<[Operand; 5]> = [a, b]
            .into_iter()
            .zip(widths)
            .map(|(id, width)| self.register(id, File::Vector).part(0, width).into())
            .collect();
        sources.push(self.matrix_operand(addend, &opcode.row().sources()[2]));
        // As in LLVM, two constant zeros mean that nothing is scaled.
        if [a_scales, b_scales]
            .iter()
            .all(|&id| self.dag.constant(id) == Some(0))
        {
            let plain = if result == 4 {
                Opcode::VMfmaF3216x16x128F8f6f4
            } else {
                Opcode::VMfmaF3232x32x64F8f6f4
            };
            return Some(self.builder.emit_with(plain, &sources, controls).into());
        }
        sources
            .extend([a_scales, b_scales].map(|id| self.register(id, File::Vector).dword(0).into()));
        controls.modifiers.op_sel = a_byte & 1 | (b_byte & 1) << 1;
        controls.modifiers.op_sel_hi = a_byte >> 1 & 1 | b_byte & 2;
        Some(self.builder.emit_with(opcode, &sources, controls).into())
    }
}
