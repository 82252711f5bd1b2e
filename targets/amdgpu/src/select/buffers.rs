//! Accesses through buffer resources.

use smallvec::SmallVec;
use warpwave_amdgpu_isa::{
    self as isa, Caches, Extension, Feature, Format, Opcode, Space, Switches,
};
use warpwave_core::ValueType;
use warpwave_core::dag::{NodeId, Op, TargetOp};
use warpwave_lowering::divergence::Uniformity;

use super::Selector;
use super::intrinsics::Selected;
use super::memory::access_of;
use super::values::{ZERO, constant, dwords_in};
use crate::intrinsics::Form;
use crate::machine::{Controls, File, MemoryOrder, Operand};
use crate::memory_rules;

/// The bit of the last operand that marks a volatile access.
const VOLATILE: u64 = 1 << 31;

/// The operands that every buffer instruction has.
pub(super) struct BufferAddress {
    pub vector: Operand,
    pub resource: Operand,
    pub scalar_offset: Operand,
    pub controls: Controls,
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
        let module = self.context.module;
        let declaration = &module.functions[op.declaration.expand()?];
        let signature = module.signature(declaration.signature);
        // An operand's carrier may be wider than what is to be moved.
        let stores = matches!(
            form,
            Form::BufferStore | Form::FormattedBuffer { stores: true, .. }
        );
        let mut extension = Extension::None;
        let mut untyped;
        let moved = module.types.value_type(if stores {
            *signature.params.first()?
        } else {
            signature.result
        });
        let (opcode, data, address) = match (form, operands) {
            (Form::MakeResource, &[base, stride, records, flags])
                if self.dwords_of(base) == 2 && self.dwords_of(id) == 4 =>
            {
                let ([low, high], [stride, records, flags]) =
                    (self.halves(base), self.words([stride, records, flags]));
                let (high, stride) = (
                    self.logic(Op::And, high, constant(0xffff)),
                    self.shift(Op::Shl, stride, constant(16)),
                );
                let dwords = [low, self.logic(Op::Or, high, stride), records, flags];
                return Some(self.tuple(&dwords).into());
            }
            (Form::ScalarBufferLoad, &[resource, offset, _])
                if moved.bits() >= 32 && self.dwords_of(resource) == 4 =>
            {
                return self.scalar_buffer_load(id, resource, offset);
            }
            (Form::BufferLoad, _) => (
                Opcode::load(Space::Buffer, access_of(moved.store_bytes(), false)?)?,
                None,
                operands,
            ),
            (Form::BufferStore, [value, address @ ..]) => {
                let (access, data) = self.stored_data(*value, moved.store_bytes())?;
                (Opcode::store(Space::Buffer, access)?, Some(data), address)
            }
            (Form::FormattedBuffer { is_typed, .. }, _) => {
                let (values, address) = operands.split_at_checked(stores.into())?;
                untyped = SmallVec::<[NodeId; 6]>::from_slice(address);
                if is_typed {
                    let data_format = untyped.remove(address.len().checked_sub(2)?);
                    extension = Extension::BufferFormat(
                        self.dag.constant(data_format).filter(|&code| code < 128)? as u8,
                    );
                }
                let opcode = formatted_opcode(moved, stores, is_typed)?;
                let data = values
                    .first()
                    .map(|&value| self.register(value, File::Vector).part(0, dwords_in(moved)));
                (opcode, data, &untyped[..])
            }
            (Form::BufferAtomic(operation), _) => {
                let (values, address) =
                    operands.split_at_checked(if operation.is_some() { 1 } else { 2 })?;
                if values.iter().any(|&value| self.dag[value].ty != moved) {
                    return None;
                }
                let (atomic, ty) = memory_rules::atomic_operation(operation, moved)?;
                (
                    Opcode::atomic(Space::Buffer, atomic, ty, true)?,
                    Some(self.concatenate(values)),
                    address,
                )
            }
            _ => return None,
        };
        let mut address = self
            .buffer_address(address, true)
            .filter(|_| self.has(opcode))?;
        address.controls.extension = extension;
        if declaration.name().contains(".atomic.") {
            address.controls.memory = MemoryOrder::Ordered;
        }
        let returns = if matches!(form, Form::BufferAtomic(_)) {
            self.is_read(id)
        } else {
            !stores
        };
        if matches!(form, Form::BufferAtomic(_)) {
            let switches = &mut address.controls.modifiers.switches;
            switches.remove(Switches::GLC);
            if matches!(self.subtarget.caches, Caches::Rdna2) {
                switches.remove(Switches::DLC);
            }
        }
        if stores {
            self.wait_before_system_store(address.controls.modifiers.switches);
        }
        let dwords = if returns { dwords_in(moved) } else { 0 };
        Some(self.for_each_distinct(
            [address.resource, address.scalar_offset],
            dwords,
            |selector, [resource, offset]| {
                let sources = [
                    address.vector,
                    resource,
                    offset,
                    data.map_or(Operand::NONE, Operand::from),
                ];
                let sources = &sources[..opcode.row().sources().len()];
                if !returns {
                    selector
                        .builder
                        .emit_effect(opcode, sources, address.controls);
                    return None;
                }
                // A compare-and-swap returns the old value in the first half of its data.
                let result = selector
                    .builder
                    .new_reg(File::Vector, data.map_or(dwords, |data| data.dwords()));
                selector
                    .builder
                    .emit_to(opcode, &[result.into()], sources, address.controls);
                Some(result.part(0, dwords))
            },
        ))
    }

    /// In SGPRs, unless it differs between lanes.
    fn uniform_if_possible(&mut self, id: NodeId) -> Operand {
        let is_divergent =
            self.divergence.of(id) == Uniformity::Divergent || self.divergence.escapes(id);
        match is_divergent && self.is_in_vgprs(id) {
            true => self.register(id, File::Vector).into(),
            false if self.dwords_of(id) == 1 => Some(self.word(id))
                .filter(|word| word.reg().is_none())
                .unwrap_or_else(|| self.register(id, File::Scalar).into()),
            false => self.register(id, File::Scalar).into(),
        }
    }

    /// Reads `resource, [index,] offset, scalar offset, cache policy`.
    pub(super) fn buffer_address(
        &mut self,
        operands: &[NodeId],
        may_use_immediate: bool,
    ) -> Option<BufferAddress> {
        let (&[resource, ref index @ .., offset, scalar_offset, policy], true) =
            (operands, operands.len() <= 5)
        else {
            return None;
        };
        let policy = self
            .dag
            .constant(policy)
            .filter(|_| self.dwords_of(resource) == 4)?;
        let mut switches = policy_bits(self.subtarget.caches, policy);
        let allows = |sum, rest, total| {
            (may_use_immediate || total == 0)
                && self.fits(Format::Mubuf, total)
                && self.cannot_wrap(sum, rest)
        };
        let (offset, immediate) = self.split_offset(offset, allows);
        switches.set(Switches::IDXEN, !index.is_empty());
        switches.set(Switches::OFFEN, offset.is_some());
        let parts: super::Operands = index
            .iter()
            .copied()
            .chain(offset)
            .map(|id| self.word(id))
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
