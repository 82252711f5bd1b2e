//! Floating-point instructions on SGPRs. Each computes what a vector instruction does in one lane.

use warpwave_amdgpu_isa::Kind;
use warpwave_amdgpu_isa::Opcode::{self, *};

use super::floats::{self, Floats};
use super::vector::{flushes, modify_result, modify_source};
use super::{float_format, low_bits, unimplemented};
use crate::Fault;
use crate::amdgcn::step::Operation;
use crate::amdgcn::wave::Wave;
use crate::float::Format;

fn vector_twin(opcode: Opcode) -> Option<Opcode> {
    Some(match opcode {
        SAddF32 | SAddF16 => VAddF32,
        SSubF32 | SSubF16 => VSubF32,
        SMulF32 | SMulF16 => VMulF32,
        SFmacF32 | SFmacF16 | SFmaakF32 | SFmamkF32 => VFmaF32,
        SMinF32 | SMinF16 => VMinF32,
        SMaxF32 | SMaxF16 => VMaxF32,
        SMinimumF32 | SMinimumF16 => VMinimumF32,
        SMaximumF32 | SMaximumF16 => VMaximumF32,
        SCeilF32 | SCeilF16 => VCeilF32,
        SFloorF32 | SFloorF16 => VFloorF32,
        STruncF32 | STruncF16 => VTruncF32,
        SRndneF32 | SRndneF16 => VRndneF32,
        SCvtF32I32 => VCvtF32I32,
        SCvtF32U32 => VCvtF32U32,
        SCvtI32F32 => VCvtI32F32,
        SCvtU32F32 => VCvtU32F32,
        SCvtF16F32 | SCvtF32F16 | SCvtHiF32F16 => VCvtF32F16,
        SCvtPkRtzF16F32 => VCvtPkRtzF16F32,
        VSExpF32 | VSExpF16 => VExpF32,
        VSLogF32 | VSLogF16 => VLogF32,
        VSRcpF32 | VSRcpF16 => VRcpF32,
        VSRsqF32 | VSRsqF16 => VRsqF32,
        VSSqrtF32 | VSSqrtF16 => VSqrtF32,
        _ => return None,
    })
}

/// Whether a scalar instruction, or a transcendental one, belongs here.
pub(super) fn handles(operation: &Operation) -> bool {
    let row = operation.row;
    !operation.writes[0].is_vector()
        && (row.sources().iter().chain(row.defs())).any(|spec| spec.ty.is_float())
}

pub(super) fn execute(operation: &Operation, wave: &mut Wave) -> Result<(), Fault> {
    let Operation { inst, row, .. } = operation;
    let mut sources = [0; 3];
    for (index, spec) in row.sources().iter().enumerate() {
        sources[index] = wave.scalar(inst.sources[index], spec.ty);
        modify_source(operation, index, &mut sources[index..=index], wave);
    }
    let mut format = float_format(row.sources()[0].ty).unwrap_or(Format::F32);
    if inst.opcode == SCvtHiF32F16 {
        format = Format::F16;
        sources[0] = format.flush_if(wave.mode.flushes_sources(format), sources[0] >> 16);
    }
    if let Kind::Compare(condition) = row.kind {
        wave.scc = condition.holds(format.compare(sources[0], sources[1]));
        return Ok(());
    }
    let function = vector_twin(inst.opcode)
        .and_then(floats::semantics)
        .ok_or_else(unimplemented)?;
    let ty = row.defs()[0].ty;
    let result_format = float_format(ty).unwrap_or(format);
    let mut value = function(Floats::new(sources, [format, result_format], wave));
    if ty.is_float() && !ty.is_packed() {
        let is_flushed = flushes(
            operation,
            result_format,
            wave.mode.flushes_results(result_format),
        );
        value = result_format.flush_if(is_flushed, modify_result(inst, result_format, value, wave));
    }
    wave.set_scalar(inst.defs[0], 1, low_bits(value, ty.bits()));
    Ok(())
}
