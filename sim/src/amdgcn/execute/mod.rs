//! What each instruction does to a wave and to memory.

mod atomics;
mod control;
mod cross_lane;
mod division;
mod floats;
mod integers;
mod memory;
mod plain;
mod scalar;
mod scalar_floats;
mod scaled;
mod tiles;
mod vector;
mod watch;

pub(super) use memory::Memories;
pub(super) use plain::Plain;
use warpwave_amdgpu_isa::{Flags, Inst, Kind, Opcode, Operand, Unit, ValueType};

use super::rules::Hazards;
use super::step::{Span, Step};
use super::wave::Wave;
use crate::float::Format;
use crate::{Fault, FaultKind};

/// Checks the timing rules, then runs the step.
pub(super) fn issue<'a>(
    step: &'a Step,
    wave: &mut Wave,
    hazards: &mut Hazards<'a>,
    memories: &mut Memories,
) -> Result<(), Fault> {
    wave.pc += step.bytes;
    wave.clock += 1;
    hazards.issue(step)?;
    let indexed = indexed_step(step, wave)?;
    let step = indexed.as_ref().unwrap_or(step);
    for operation in step.operations() {
        wave.waits.issue(operation)?;
    }
    let operation = &step.operation;
    if memories.monitor.is_watching() {
        watch::issue(operation, wave, memories.monitor);
    }
    match operation.row.unit {
        Unit::Control | Unit::ScalarAlu
            if operation
                .row
                .has(Flags::BRANCHES | Flags::JUMPS | Flags::SIDE_EFFECTS) =>
        {
            control::execute(operation, wave)
        }
        Unit::ScalarAlu | Unit::Transcendental if scalar_floats::handles(operation) => {
            scalar_floats::execute(operation, wave)
        }
        Unit::Control | Unit::ScalarAlu => scalar::execute(operation, wave),
        Unit::ScalarMemory => memories.scalar_access(operation, wave),
        _ if operation.row.has(Flags::CROSS_LANE) && operation.inst.opcode.space().is_none() => {
            cross_lane::execute(operation, wave)
        }
        Unit::Lds
            if operation.row.has(Flags::CROSS_LANE) && !operation.row.has(Flags::READS_M0) =>
        {
            cross_lane::execute(operation, wave)
        }
        Unit::Lds | Unit::VectorMemory => memories.vector_access(operation, wave),
        _ if let Kind::Scaled(conversion) = operation.row.kind => {
            scaled::execute(operation, conversion, wave);
            Ok(())
        }
        _ if plain::execute(step, wave, &mut memories.columns) => Ok(()),
        _ => vector::execute(step, wave),
    }
}

fn unimplemented() -> Fault {
    Fault::unsupported("the simulator does not run this instruction")
}

/// The format of a float type, or of a packed one's halves.
fn float_format(ty: ValueType) -> Option<Format> {
    match ty {
        ValueType::F16 | ValueType::V2F16 => Some(Format::F16),
        ValueType::Bf16 | ValueType::V2Bf16 => Some(Format::Bf16),
        ValueType::F32 | ValueType::V2F32 => Some(Format::F32),
        ValueType::F64 => Some(Format::F64),
        _ => None,
    }
}

const fn low_bits(value: u64, bits: u32) -> u64 {
    if bits >= 64 {
        value
    } else {
        value & ((1 << bits) - 1)
    }
}

/// The number in the low `bits` bits, from 1 to 64.
const fn extend(value: u64, bits: u32, signed: bool) -> i128 {
    if signed {
        ((value << (64 - bits)) as i64 >> (64 - bits)) as i128
    } else {
        low_bits(value, bits) as i128
    }
}

/// The step with the registers that M0 selects, if it addresses any relative to M0.
fn indexed_step(step: &Step, wave: &Wave) -> Result<Option<Step>, Fault> {
    if !wave.indexes_registers && !step.operation.reads_any(Span::M0) {
        return Ok(None);
    }
    let mut inst: Inst = step.operation.inst;
    let m0 = wave.scalar(Operand::M0, ValueType::B32);
    // One bit for each source, and bit 3 for the result.
    let (opcode, moved, index) = match inst.opcode {
        Opcode::VMovrelsB32 => (Opcode::VMovB32, 1, m0),
        Opcode::VMovreldB32 => (Opcode::VMovB32, 8, m0),
        Opcode::SMovrelsB32 => (Opcode::SMovB32, 1, m0),
        Opcode::SMovreldB32 => (Opcode::SMovB32, 8, m0),
        Opcode::SMovrelsB64 => (Opcode::SMovB64, 1, m0),
        Opcode::SMovreldB64 => (Opcode::SMovB64, 8, m0),
        opcode if wave.indexes_registers && step.operation.row.unit.is_vector_alu() => {
            (opcode, m0 >> 12, m0 & 0xff)
        }
        _ => return Ok(None),
    };
    inst.opcode = opcode;
    let is_scalar = opcode.row().unit == Unit::ScalarAlu;
    let spans = [
        step.operation.reads[0],
        step.operation.reads[1],
        step.operation.reads[2],
        step.operation.writes[0],
    ];
    let [first, second, third, ..] = &mut inst.sources;
    for (bit, (operand, span)) in [first, second, third, &mut inst.defs[0]]
        .into_iter()
        .zip(spans)
        .enumerate()
    {
        let (base, limit) = match *operand {
            _ if moved >> bit & 1 == 0 => continue,
            Operand::Vgpr(base) => (base, 256),
            Operand::Sgpr(base) if is_scalar => (base, wave.subtarget.sgpr_count()),
            _ => continue,
        };
        let dwords = span.registers().len() as u32;
        let selected = operand.offset(index as u8);
        if u64::from(base) + index + u64::from(dwords) <= limit.into()
            && Span::of(selected, dwords).is_allocated(wave.allocation)
        {
            *operand = selected;
        } else if bit == 3 {
            // A source that is out of range is harmless: it reads an arbitrary register.
            return Err(Fault::new(
                FaultKind::OutOfBounds,
                format!("index {index} selects a register that the kernel does not have"),
            ));
        }
    }
    Ok(Some(step.replacing(inst)))
}
