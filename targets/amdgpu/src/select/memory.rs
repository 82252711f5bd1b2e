//! Loads and stores.

use warpwave_amdgpu_isa::{Access, Opcode, Space, Subtarget, Switches};
use warpwave_core::dag::{Dag, Extension, FunctionContext, Memory, NodeId};
use warpwave_core::ir::AccessFlags;

use super::addresses::Address;
use super::calls::Locations;
use super::entry::{aligned_parameter, input_of};
use super::memory_model::Direction;
use super::values::{Value, dwords_in, is_per_lane};
use super::{Operands, Selector};
use crate::machine::{Controls, File, MemoryOrder, Operand, Reg};
use crate::memory_rules::Segment;

/// The access that moves this many bytes.
pub(super) fn access_of(bytes: u32, is_signed: bool) -> Option<Access> {
    Some(match (bytes, is_signed) {
        (1, false) => Access::U8,
        (1, true) => Access::I8,
        (2, false) => Access::U16,
        (2, true) => Access::I16,
        (4, _) => Access::B32,
        (8, _) => Access::B64,
        (12, _) => Access::B96,
        (16, _) => Access::B128,
        (32, _) => Access::B256,
        (64, _) => Access::B512,
        _ => return None,
    })
}

/// How the scalar unit reaches a value.
#[derive(Clone, Copy)]
pub(super) enum Position {
    /// It loads whole dwords, and the value starts this many bytes into the first.
    InDword(u32),
    /// It loads just a byte or a half.
    Exact,
}

/// `None` unless the scalar unit may make the load. That unit reads through a cache that stores do not update.
pub(super) fn scalar_position(
    subtarget: Subtarget,
    context: &FunctionContext<'_>,
    locations: &Locations,
    dag: &Dag,
    id: NodeId,
    memory: &Memory,
) -> Option<Position> {
    let is_unchanging = match Segment::of(memory.address_space.into())? {
        Segment::Constant | Segment::Constant32 => true,
        Segment::Global => memory
            .access
            .flags
            .intersects(AccessFlags::INVARIANT | AccessFlags::NO_CLOBBER),
        _ => false,
    };
    if !is_unchanging || !memory.access.is_simple() {
        return None;
    }
    if memory.access.align.bytes() >= 4 {
        return Some(Position::InDword(0));
    }
    let (base, offset) = dag.base_and_offset(dag.operand(id, 0));
    let is_input =
        input_of(dag, base).is_some() || aligned_parameter(context, locations, dag, base).is_some();
    let position = offset as u32 % 4;
    let bytes = memory.ty.store_bytes();
    if is_input && (0..4096).contains(&offset) && position + bytes <= 4 {
        return Some(Position::InDword(position));
    }
    let is_aligned = u64::from(bytes) <= memory.access.align.bytes();
    (is_aligned && Opcode::SLoadU8.exists_on(subtarget)).then_some(Position::Exact)
}

impl Selector<'_> {
    pub(super) fn segment(&mut self, memory: &Memory) -> Option<Segment> {
        let segment = Segment::of(memory.address_space.into());
        if segment.is_none() {
            self.refuse(format_args!(
                "an access to address space {}",
                memory.address_space
            ));
        }
        segment
    }

    pub(super) fn load(&mut self, id: NodeId, memory: &Memory) -> Value {
        let Some(segment) = self.segment(memory) else {
            return Value::NONE;
        };
        if let Some(position) = scalar_position(
            self.subtarget,
            self.context,
            self.locations,
            self.dag,
            id,
            memory,
        )
        .filter(|_| self.is_shared(id))
        {
            return self.scalar_load(id, memory, segment, position);
        }
        if let Some(value) = self.paired_load(id) {
            return value;
        }
        let access = access_of(memory.ty.store_bytes(), memory.extension == Extension::Sign);
        let Some(opcode) = access.and_then(|access| Opcode::load(segment.space(), access)) else {
            return self.refuse_node(id).into();
        };

        let address = self.address(self.operand(id, 0), segment);
        let controls = self.begin_access(memory, segment, Direction::Load, address.offset);
        let result = self.builder.emit_with(
            opcode,
            &Self::memory_sources(segment, address, &[]),
            controls,
        );
        self.end_access(memory, segment, Direction::Load);
        result.into()
    }

    pub(super) fn memory_sources(segment: Segment, address: Address, data: &[Operand]) -> Operands {
        let mut sources = Operands::from_slice(&[address.vector, address.scalar]);
        sources.truncate(if segment == Segment::Lds { 1 } else { 2 });
        sources.extend_from_slice(data);
        sources
    }

    fn scalar_load(
        &mut self,
        id: NodeId,
        memory: &Memory,
        segment: Segment,
        position: Position,
    ) -> Value {
        let is_invariant =
            segment != Segment::Global || memory.access.flags.contains(AccessFlags::INVARIANT);
        let order = if is_invariant {
            MemoryOrder::Invariant
        } else {
            MemoryOrder::Plain
        };
        let Position::InDword(position) = position else {
            let bytes = memory.ty.store_bytes();
            let (sources, offset) = self.scalar_address(self.operand(id, 0), segment, 0, bytes);
            let opcode = access_of(bytes, memory.extension == Extension::Sign)
                .and_then(|access| Opcode::load(Space::Scalar, access));
            let controls = Controls::memory(offset, Switches::empty(), order);
            return self
                .builder
                .emit_with(
                    opcode.expect("a byte and a half have loads"),
                    &sources,
                    controls,
                )
                .into();
        };
        let (sources, offset) = self.scalar_address(self.operand(id, 0), segment, position, 4);
        let value = self.load_scalars(Space::Scalar, sources, offset, dwords_in(memory.ty), order);
        let (word, bits) = (self.values.dword(value, 0), memory.ty.bits());
        match memory.extension {
            _ if bits >= 32 => value,
            Extension::Any if position == 0 => value,
            extension => self
                .bit_field(extension == Extension::Sign, word, 8 * position, bits)
                .into(),
        }
    }

    /// Exactly `count` dwords, in as few scalar loads as there are sizes for.
    pub(super) fn load_scalars(
        &mut self,
        space: Space,
        sources: [Operand; 2],
        offset: i32,
        count: u32,
        order: MemoryOrder,
    ) -> Value {
        let mut dwords = Operands::new();
        while let Some(size) = (count - dwords.len() as u32)
            .min(16)
            .checked_ilog2()
            .map(|log2| 1 << log2)
        {
            let opcode = access_of(4 * size, false).and_then(|access| Opcode::load(space, access));
            let controls = Controls {
                immediate: offset + 4 * dwords.len() as i32,
                memory: order,
                ..Controls::default()
            };
            let loaded = self.builder.emit_with(
                opcode.expect("every power of two has a load"),
                &sources,
                controls,
            );
            if size == count {
                return loaded.into();
            }
            dwords.extend((0..size).map(|index| loaded.dword(index).into()));
        }
        self.values.join(&dwords)
    }

    /// The register that holds the first `bytes` of a value, and the access that stores them from there.
    pub(super) fn stored_data(&mut self, id: NodeId, bytes: u32) -> Option<(Access, Reg)> {
        if bytes <= 2 {
            let half = self.half(id);
            if let Some(dword) = half
                .dword
                .reg()
                .filter(|_| half.is_high && is_per_lane(half.dword))
            {
                return Some((
                    if bytes == 1 {
                        Access::D16HiU8
                    } else {
                        Access::D16HiB16
                    },
                    dword,
                ));
            }
        }
        let data = self.register(id, File::Vector);
        let access = access_of(bytes, false).filter(|_| bytes.div_ceil(4) <= data.dwords())?;
        Some((access, data.part(0, bytes.div_ceil(4))))
    }

    pub(super) fn store(&mut self, id: NodeId, memory: &Memory) -> Value {
        let Some(segment) = self.segment(memory) else {
            return Value::NONE;
        };
        if let Some(done) = self.paired_store(id) {
            return done;
        }
        let [value, pointer] = self.operands(id);
        let stored = self.stored_data(value, memory.ty.store_bytes());
        let Some((opcode, data)) =
            stored.and_then(|(access, data)| Some((Opcode::store(segment.space(), access)?, data)))
        else {
            return self.refuse_node(id).into();
        };
        let address = self.address(pointer, segment);
        let controls = self.begin_access(memory, segment, Direction::Store, address.offset);
        self.builder.emit_effect(
            opcode,
            &Self::memory_sources(segment, address, &[data.into()]),
            controls,
        );
        self.end_access(memory, segment, Direction::Store);
        Value::NONE
    }

    /// Whether anything reads the result of a node that stays for its effect.
    pub(super) fn is_read(&self, id: NodeId) -> bool {
        self.uses[id.index()] > 1
    }

    pub(super) fn without_result(
        &mut self,
        opcode: Opcode,
        sources: &[Operand],
        controls: Controls,
    ) -> Value {
        self.builder.emit_effect(opcode, sources, controls);
        Value::NONE
    }

    pub(super) fn concatenate(&mut self, values: &[NodeId]) -> Reg {
        let mut dwords = Operands::new();
        values.iter().for_each(|&id| dwords.extend(self.dwords(id)));
        self.builder.tuple(File::Vector, &dwords)
    }

    /// A plain load of 1, 2, 4 or 8 bytes of scratch.
    pub(super) fn load_private(&mut self, address: Address, bytes: u32) -> Reg {
        let opcode =
            access_of(bytes, false).and_then(|access| Opcode::load(Space::Scratch, access));
        let sources = [address.vector, address.scalar];
        self.builder.emit_with(
            opcode.expect("a register's size has a load"),
            &sources,
            Controls::immediate(address.offset),
        )
    }

    pub(super) fn store_private(&mut self, address: Address, dwords: &[Operand], bytes: u32) {
        let opcode =
            access_of(bytes, false).and_then(|access| Opcode::store(Space::Scratch, access));
        let sources = [
            address.vector,
            address.scalar,
            self.builder.tuple(File::Vector, dwords).into(),
        ];
        self.builder.emit_effect(
            opcode.expect("a register's size has a store"),
            &sources,
            Controls::immediate(address.offset),
        );
    }
}
