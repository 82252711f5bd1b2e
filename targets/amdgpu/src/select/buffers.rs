//! Accesses through buffer resources.

use smallvec::SmallVec;
use warpwave_amdgpu_isa::{
    self as isa, Caches, Extension, Feature, Format, Opcode, Space, Switches,
};
use warpwave_core::ValueType;
use warpwave_core::alias::FootprintId;
use warpwave_core::dag::{NodeId, Op, TargetOp};
use warpwave_core::ir::RmwOp;
use warpwave_lowering::divergence::Uniformity;

use super::Selector;
use super::intrinsics::Selected;
use super::memory::access_of;
use super::values::{Value, ZERO, constant, dwords_in};
use crate::intrinsics::{self, Form};
use crate::machine::{Controls, File, MemoryOrder, Operand, Reg};
use crate::memory_rules;

/// The bit of the last operand that marks a volatile access.
const VOLATILE: u64 = 1 << 31;
/// How many data formats a typed access can name.
const DATA_FORMATS: u64 = 128;

/// The operands that every buffer instruction has.
pub(super) struct BufferAddress {
    pub vector: Operand,
    pub resource: Operand,
    pub scalar_offset: Operand,
    pub controls: Controls,
}

pub(super) struct BufferAccess {
    opcode: Opcode,
    /// What a store or an atomic writes.
    data: Option<Reg>,
    pub address: BufferAddress,
}

/// The cache bits that the last operand asks for.
pub(super) fn policy_bits(caches: Caches, policy: u64) -> Switches {
    use Switches as S;
    let (bits, when_volatile): (&[(u32, Switches)], _) = match caches {
        Caches::Cdna2 => (&[(0, S::GLC), (1, S::SLC)], S::GLC),
        Caches::Rdna | Caches::Rdna2 => (&[(0, S::GLC), (1, S::SLC), (2, S::DLC)], S::GLC | S::DLC),
        Caches::Scoped => (&[(0, S::SC0), (1, S::NT), (4, S::SC1)], S::SC0 | S::SC1),
        Caches::Hinted => (
            &[
                (0, S::GLC),
                (1, S::SLC),
                (2, S::DLC),
                (3, S::ENGINE_SCOPE),
                (4, S::DEVICE_SCOPE),
            ],
            S::SYSTEM_SCOPE,
        ),
    };
    let asked = bits
        .iter()
        .filter(|(bit, _)| policy >> bit & 1 != 0)
        .map(|&(_, switch)| switch);
    asked
        .chain((policy & VOLATILE != 0).then_some(when_volatile))
        .collect()
}

/// The instruction that moves one to four components of 16 or 32 bits.
fn formatted_opcode(moved: ValueType, stores: bool, is_typed: bool) -> Option<Opcode> {
    let is_half = match moved.element().bits() {
        16 => true,
        32 => false,
        _ => return None,
    };
    Opcode::formatted_buffer(
        moved.bits() / moved.element().bits(),
        is_half,
        stores,
        is_typed,
    )
}

impl Selector<'_> {
    pub(super) fn buffer_intrinsic(
        &mut self,
        id: NodeId,
        op: TargetOp,
        form: Form,
        operands: &[NodeId],
    ) -> Selected {
        if let Some(value) = self.in_buffer_run(id) {
            return Some(value);
        }
        let stores = matches!(
            form,
            Form::BufferStore | Form::FormattedBuffer { stores: true, .. }
        );
        let moved = self.moved_type(op, stores)?;
        let access = match (form, operands) {
            (Form::MakeResource, _) => return self.make_resource(id, operands),
            (Form::ScalarBufferLoad, &[resource, offset, _])
                if moved.bits() >= 32 && self.dwords_of(resource) == 4 =>
            {
                return self.scalar_buffer_load(id, resource, offset);
            }
            (Form::BufferLoad, _) => {
                let opcode = Opcode::load(Space::Buffer, access_of(moved.store_bytes(), false)?)?;
                self.buffer_access(opcode, None, operands)?
            }
            (Form::BufferStore, [value, address @ ..]) => {
                let (access, data) = self.stored_data(*value, moved.store_bytes())?;
                self.buffer_access(Opcode::store(Space::Buffer, access)?, Some(data), address)?
            }
            (Form::FormattedBuffer { is_typed, .. }, _) => {
                self.formatted_access(moved, stores, is_typed, operands)?
            }
            (Form::BufferAtomic(operation), _) => self.buffer_atomic(operation, moved, operands)?,
            _ => return None,
        };
        let mut controls = access.address.controls;
        if intrinsics::row(op.code).is_atomic() {
            controls.memory = MemoryOrder::Ordered;
        } else if controls.memory == MemoryOrder::Plain {
            controls.memory = MemoryOrder::Within(self.named_by(id));
        }
        if stores {
            self.wait_before_system_store(controls.modifiers.switches);
        }
        let returns = match form {
            Form::BufferAtomic(_) => self.is_read(id),
            _ => !stores,
        };
        let dwords = if returns { dwords_in(moved) } else { 0 };
        Some(self.emit_buffer_access(&access, controls, dwords))
    }

    /// As it is declared: an operand's carrier may be wider.
    pub(super) fn moved_type(&self, op: TargetOp, stores: bool) -> Option<ValueType> {
        let module = self.context.module;
        let signature = module.signature(module.functions[op.declaration.expand()?].signature);
        let declared = if stores {
            *signature.params.first()?
        } else {
            signature.result
        };
        Some(module.types.value_type(declared))
    }

    /// What the resource of an intrinsic may point into.
    pub(super) fn named_by(&self, id: NodeId) -> FootprintId {
        self.context.body[self.dag[id].source].footprint
    }

    /// A variable part, and a constant that is added to it without a wrap.
    pub(super) fn split_buffer_offset(&self, offset: NodeId) -> (Option<NodeId>, i32) {
        self.split_offset(offset, |sum, rest, total| {
            (0..1 << 30).contains(&total) && self.cannot_wrap(sum, rest)
        })
    }

    /// Puts a base of 48 bits and a stride of 16 into the first two dwords.
    fn make_resource(&mut self, id: NodeId, operands: &[NodeId]) -> Selected {
        let &[base, stride, records, flags] = operands else {
            return None;
        };
        if self.dwords_of(base) != 2 || self.dwords_of(id) != 4 {
            return None;
        }
        let [low, high] = self.halves(base);
        let [stride, records, flags] = self.words([stride, records, flags]);
        let high = self.logic(Op::And, high, constant(0xffff));
        let stride = self.shift(Op::Shl, stride, constant(16));
        let high = self.logic(Op::Or, high, stride);
        Some(self.tuple(&[low, high, records, flags]).into())
    }

    pub(super) fn buffer_access(
        &mut self,
        opcode: Opcode,
        data: Option<Reg>,
        address: &[NodeId],
    ) -> Option<BufferAccess> {
        let address = self.buffer_address(address, true)?;
        self.has(opcode).then_some(BufferAccess {
            opcode,
            data,
            address,
        })
    }

    /// A typed access names its data format before the cache policy.
    fn formatted_access(
        &mut self,
        moved: ValueType,
        stores: bool,
        is_typed: bool,
        operands: &[NodeId],
    ) -> Option<BufferAccess> {
        let (values, address) = operands.split_at_checked(stores.into())?;
        let mut address = SmallVec::<[NodeId; 6]>::from_slice(address);
        let mut extension = Extension::None;
        if is_typed {
            let data_format = address.remove(address.len().checked_sub(2)?);
            let code = self
                .dag
                .constant(data_format)
                .filter(|&code| code < DATA_FORMATS)?;
            extension = Extension::BufferFormat(code as u8);
        }
        let opcode = formatted_opcode(moved, stores, is_typed)?;
        let data = values
            .first()
            .map(|&value| self.register(value, File::Vector).part(0, dwords_in(moved)));
        let mut access = self.buffer_access(opcode, data, &address)?;
        access.address.controls.extension = extension;
        Some(access)
    }

    /// Without an operation it is a compare-and-swap, which has two values.
    fn buffer_atomic(
        &mut self,
        operation: Option<RmwOp>,
        moved: ValueType,
        operands: &[NodeId],
    ) -> Option<BufferAccess> {
        let (values, address) =
            operands.split_at_checked(if operation.is_some() { 1 } else { 2 })?;
        if values.iter().any(|&value| self.dag[value].ty != moved) {
            return None;
        }
        let (atomic, ty) = memory_rules::atomic_operation(operation, moved)?;
        let opcode = Opcode::atomic(Space::Buffer, atomic, ty, true)?;
        let data = self.concatenate(values);
        let mut access = self.buffer_access(opcode, Some(data), address)?;
        // The encoder sets the bit that asks for the old value.
        let switches = &mut access.address.controls.modifiers.switches;
        switches.remove(Switches::GLC);
        if matches!(self.subtarget.caches, Caches::Rdna2) {
            switches.remove(Switches::DLC);
        }
        Some(access)
    }

    /// Once for each resource and scalar offset that the lanes have. `dwords` is the width of the result, or 0.
    pub(super) fn emit_buffer_access(
        &mut self,
        access: &BufferAccess,
        controls: Controls,
        dwords: u32,
    ) -> Value {
        let BufferAccess {
            opcode,
            data,
            ref address,
        } = *access;
        let scalars = [address.resource, address.scalar_offset];
        self.for_each_distinct(scalars, dwords, |selector, [resource, offset]| {
            let builder = &mut *selector.builder;
            let sources = [
                address.vector,
                resource,
                offset,
                data.map_or(Operand::NONE, Operand::from),
            ];
            let sources = &sources[..opcode.row().sources().len()];
            if dwords == 0 {
                builder.emit_effect(opcode, sources, controls);
                return None;
            }
            // A compare-and-swap returns the old value in the first half of its data.
            let result = builder.new_reg(File::Vector, data.map_or(dwords, Reg::dwords));
            builder.emit_to(opcode, &[result.into()], sources, controls);
            Some(result.part(0, dwords))
        })
    }

    /// In SGPRs, unless it differs between lanes.
    fn uniform_if_possible(&mut self, id: NodeId) -> Operand {
        let is_divergent =
            self.divergence.of(id) == Uniformity::Divergent || self.divergence.escapes(id);
        if is_divergent && self.is_in_vgprs(id) {
            return self.register(id, File::Vector).into();
        }
        let word = (self.dwords_of(id) == 1).then(|| self.word(id));
        let constant = word.filter(|word| word.reg().is_none());
        constant.unwrap_or_else(|| self.register(id, File::Scalar).into())
    }

    /// Reads `resource, [index,] offset, scalar offset, cache policy`.
    pub(super) fn buffer_address(
        &mut self,
        operands: &[NodeId],
        may_use_immediate: bool,
    ) -> Option<BufferAddress> {
        let &[resource, ref index @ .., offset, scalar_offset, policy] = operands else {
            return None;
        };
        if index.len() > 1 || self.dwords_of(resource) != 4 {
            return None;
        }
        let policy = self.dag.constant(policy)?;
        let mut switches = policy_bits(self.subtarget.caches, policy);
        let (variable, total) = match self.split_buffer_offset(offset) {
            (_, 1..) if !may_use_immediate => (Some(offset), 0),
            parts => parts,
        };
        // What the instruction cannot hold is round, so that neighbours share their sum.
        let immediate = total & self.subtarget.offset_range(Format::Mubuf).end();
        let offset = match (variable, total - immediate) {
            (None, 0) => None,
            (None, step) => Some(constant(step as u32)),
            (Some(variable), 0) => Some(self.word(variable)),
            (Some(variable), step) => Some(self.advanced(variable, step).into()),
        };
        switches.set(Switches::IDXEN, !index.is_empty());
        switches.set(Switches::OFFEN, offset.is_some());
        let parts: super::Operands = index
            .iter()
            .map(|&id| self.word(id))
            .chain(offset)
            .collect();
        let vector = match parts[..] {
            [] => Operand::NONE,
            [only] => only,
            _ => self.builder.tuple(File::Vector, &parts).into(),
        };
        let order = if policy & VOLATILE != 0 {
            MemoryOrder::Ordered
        } else {
            MemoryOrder::Plain
        };
        let [resource, mut scalar_offset] =
            [resource, scalar_offset].map(|id| self.uniform_if_possible(id));
        if self.subtarget.has(Feature::LONG_MEMORY) && scalar_offset.reg().is_none() {
            scalar_offset = match scalar_offset {
                ZERO | Operand::Undefined => isa::Operand::NULL.into(),
                _ => self
                    .builder
                    .move_to(File::Scalar, scalar_offset, isa::ValueType::B32, 1)
                    .into(),
            };
        }
        Some(BufferAddress {
            vector,
            resource,
            scalar_offset,
            controls: Controls::memory(immediate, switches, order),
        })
    }

    fn scalar_buffer_load(&mut self, id: NodeId, resource: NodeId, offset: NodeId) -> Selected {
        let count = self.dwords_of(id);
        let sources = [resource, offset].map(|operand| self.uniform_if_possible(operand));
        Some(self.for_each_distinct(sources, count, |selector, sources| {
            let loaded = selector.load_scalars(
                Space::ScalarBuffer,
                sources,
                0,
                count,
                MemoryOrder::Invariant,
            );
            let dwords: super::Operands = (0..count)
                .map(|index| selector.values.dword(loaded, index))
                .collect();
            Some(selector.builder.tuple(File::Scalar, &dwords))
        }))
    }
}
