//! What a function became, read back from its code.

use warpwave_amdgpu_isa::{Counters, Flags, Inst, Opcode, Subtarget, Unit, print_dual};
use warpwave_core::ir::FunctionId;
use warpwave_core::target::{FunctionReport, InstructionClass, InstructionReport};

use crate::machine::{self, Code};

pub(crate) fn report(function: FunctionId, code: &Code, subtarget: Subtarget) -> FunctionReport {
    let cycles = machine::cycles(code.instructions().map(|(decoded, _)| decoded), subtarget);
    let instructions = code
        .instructions()
        .zip(cycles)
        .map(|((decoded, source), cycles)| {
            let mut text = String::new();
            match &decoded.partner {
                Some(partner) => print_dual(&decoded.inst, partner, subtarget, &mut text),
                None => decoded.inst.print(subtarget, None, &mut text),
            }
            let mut report =
                InstructionReport::new(classify(&decoded.inst, subtarget), text, source);
            report.cycles = Some(cycles);
            report
        });
    let resources = code.resources;
    let registers = [
        ("vgpr", resources.vgprs),
        ("agpr", resources.agprs),
        ("sgpr", resources.sgprs),
    ];
    let registers = registers
        .into_iter()
        .filter(|&(_, count)| count != 0)
        .collect();
    let mut report = FunctionReport::new(function, instructions.collect(), registers);
    report.spills = Some(resources.spilled_sgprs + resources.spilled_vgprs);
    report.occupancy = Some(resources.occupancy);
    report
}

fn classify(inst: &Inst, subtarget: Subtarget) -> InstructionClass {
    let row = inst.opcode.row();
    let is_named = |starts: &[&str]| {
        starts
            .iter()
            .any(|start| inst.opcode.mnemonic(subtarget).starts_with(start))
    };
    match row.unit {
        _ if row.has(Flags::BRANCHES | Flags::JUMPS) => InstructionClass::Control,
        _ if matches!(inst.opcode, Opcode::SEndpgm | Opcode::STrap) => InstructionClass::Control,
        _ if matches!(inst.opcode, Opcode::SWaitcntVscnt | Opcode::VNop) => InstructionClass::Wait,
        _ if row.has(Flags::READS_MEMORY | Flags::WRITES_MEMORY) => InstructionClass::Memory,
        Unit::Control | Unit::VectorMemory => InstructionClass::Wait,
        Unit::Matrix => InstructionClass::Matrix,
        Unit::ScalarAlu => InstructionClass::Scalar,
        _ if row.has(Flags::CROSS_LANE) || inst.counters(subtarget) != Counters::empty() => {
            InstructionClass::Other
        }
        _ if is_named(&["v_cvt_"]) => InstructionClass::Convert,
        _ if is_named(&[
            "v_mov",
            "v_pk_mov",
            "v_cndmask",
            "v_accvgpr",
            "v_swap",
            "v_perm_",
        ]) =>
        {
            InstructionClass::Move
        }
        _ if row.sources().iter().any(|source| source.ty.is_float()) => InstructionClass::Float,
        _ => InstructionClass::Integer,
    }
}
