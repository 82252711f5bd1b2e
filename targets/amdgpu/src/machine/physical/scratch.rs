//! Scratch memory where a buffer resource leads to it.
//!
//! The earlier passes know only `scratch_*` instructions, whose scalar address is then always a stack register. They
//! become buffer instructions here. The resource interleaves the lanes dword by dword, so no access may be wider.

use warpwave_amdgpu_isa::{
    Access, Feature, HardwareRegister, Inst, Kind, Opcode, Operand, Space, Switches,
};

use super::emit::Emitter;
use super::listing::LineKind;
use crate::machine::ir::{Bank, Reg};
use crate::machine::{Error, abi};

pub(super) const RESOURCE: Operand = Operand::Sgpr(abi::SCRATCH_RESOURCE.id() as u8);

impl Emitter<'_> {
    fn needs_resource(&self) -> bool {
        self.subtarget.has(Feature::BUFFER_SCRATCH)
            && (!self.builder.settings.is_kernel
                || self.frame.bytes != 0
                || self.builder.frame.needs_stack_pointer())
    }

    /// Moves a kernel's resource, and the base of flat accesses, from the start of all scratch memory to the wave's.
    pub(super) fn find_scratch(&mut self) {
        let Some(inputs) = self
            .builder
            .settings
            .scratch_inputs
            .filter(|_| self.needs_resource())
        else {
            return;
        };
        let advance = |emitter: &mut Self, to: Operand, from: Operand| {
            emitter.push(
                Opcode::SAddU32,
                &[to],
                &[from, Operand::Sgpr(inputs.wave_offset)],
            );
            emitter.push(
                Opcode::SAddcU32,
                &[to.offset(1)],
                &[from.offset(1), Operand::Int(0)],
            );
        };
        advance(self, RESOURCE, RESOURCE);
        let Some(base) = inputs.flat_base.map(Operand::Sgpr) else {
            return;
        };
        if self.subtarget.has(Feature::FLAT_SCRATCH_SGPRS) {
            return advance(self, Operand::FLAT_SCRATCH, base);
        }
        advance(self, base, base);
        for (half, id) in (0..).zip(HardwareRegister::FLAT_SCRATCH) {
            let register = HardwareRegister {
                id,
                offset: 0,
                width: 32,
            };
            let set = Inst::new(Opcode::SSetregB32, &[], &[base.offset(half)]);
            self.push_line(set.with_immediate(register.immediate()), LineKind::Plain);
        }
    }

    pub(super) fn check_resource_is_kept(&self, assembly_operands: &[Reg]) -> Result<(), Error> {
        let is_resource = |reg: &Reg| {
            reg.bank() == Bank::Scalar && abi::SCRATCH_RESOURCE.units().contains(&reg.id())
        };
        if self.needs_resource() && assembly_operands.iter().any(is_resource) {
            return Err(Error::Unsupported("inline assembly names a register of s[0:3], which lead to the stack on this processor".into()));
        }
        Ok(())
    }

    pub(super) fn push_scratch_access(&mut self, inst: Inst) {
        if !self.subtarget.has(Feature::BUFFER_SCRATCH) {
            return self.push_line(inst, LineKind::Plain);
        }
        let narrowed = |access: Access| {
            if access.bytes() > 4 {
                Access::B32
            } else {
                access
            }
        };
        let (access, opcode) = match inst.opcode.row().kind {
            Kind::Load(access) => (access, Opcode::load(Space::Buffer, narrowed(access))),
            Kind::Store(access) => (access, Opcode::store(Space::Buffer, narrowed(access))),
            _ => unreachable!("scratch memory has only loads and stores"),
        };
        let opcode = opcode.expect("a buffer has every access that scratch memory has");
        let [vector, scalar, data, ..] = inst.sources;
        let scalar = if scalar == Operand::None {
            Operand::Int(0)
        } else {
            scalar
        };
        let mut switches = inst.modifiers.switches;
        switches.set(Switches::OFFEN, vector != Operand::None);
        // The load that overwrites the address comes last.
        let mut dwords = [0, 1, 2, 3];
        let dwords = &mut dwords[..access.bytes().div_ceil(4) as usize];
        dwords.sort_by_key(|&dword| inst.defs[0].offset(dword) == vector);
        for &mut dword in dwords {
            let part = Inst::new(
                opcode,
                &[inst.defs[0].offset(dword)],
                &[vector, RESOURCE, scalar, data.offset(dword)],
            );
            self.push_line(
                part.with_immediate(inst.immediate + 4 * i32::from(dword))
                    .with_switches(switches),
                LineKind::Plain,
            );
        }
    }
}
