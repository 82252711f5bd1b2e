//! The hazards of CDNA, each of which is a number of wait states that no-ops make up.

use warpwave_amdgpu_isa::{
    Extension, Feature, Flags, Inst, Kind, MatrixElement, MatrixShape, Modifiers, Opcode,
    SdwaSelect, Space, Subtarget, Unit,
};

use super::events::{Cause, Event, Events, wait_states_of};
use super::matrix::{MatrixUnit, Reader};
use super::{follow_assembly, leaves_our_code};
use crate::machine::physical::listing::{Assembly, Line, LineKind, Span};

pub(super) fn cure_block(
    lines: &mut [Line],
    assembly: &[Assembly],
    subtarget: Subtarget,
    events: &mut Events,
) {
    for line in lines {
        let waits = u8::from(line.wait.counts_something());
        for event in &events.0 {
            let needed = if leaves_our_code(line) {
                event.cause.lifetime()
            } else {
                distance(event, line, subtarget)
            };
            line.no_ops = line.no_ops.max(needed.saturating_sub(event.age + waits));
        }
        events.age(waits + line.no_ops + wait_states_of(line));
        if line.kind == LineKind::Assembly {
            let follow = |line, events: &mut Events| {
                events.age(wait_states_of(&line));
                add_events(&line, subtarget, events);
            };
            follow_assembly(
                &assembly[line.inst.immediate as usize],
                subtarget,
                events,
                follow,
            );
        } else {
            add_events(line, subtarget, events);
        }
    }
}

fn add_events(line: &Line, subtarget: Subtarget, events: &mut Events) {
    let opcode = line.inst.opcode;
    if matches!(line.unit, Unit::VectorMemory | Unit::Lds) && line.writes[0].is_vector() {
        events.add(Cause::Load, line.writes[0]);
    }
    match (line.unit, opcode.row().kind) {
        (_, Kind::Matrix(shape)) => {
            let shape = line.inst.matrix_shape().unwrap_or(shape).on(subtarget);
            add_matrix_events(line, shape, subtarget, events);
        }
        (Unit::VectorAlu | Unit::Transcendental, _) => add_alu_events(line, subtarget, events),
        (Unit::VectorMemory, _) if opcode.row().has(Flags::WRITES_MEMORY) => {
            let is_buffer = opcode.space() == Some(Space::Buffer);
            let data = line.reads[if is_buffer { 3 } else { 2 }];
            if data.registers().len() > 2 {
                events.add(Cause::WideStoreRead, data);
            }
        }
        _ if line.writes[0] == Span::M0 => events.add(Cause::M0Write, Span::M0),
        _ if matches!(opcode, Opcode::SSetregB32 | Opcode::SSetregImm32B32) => {
            events.add(Cause::HardwareRegisterWrite, Span::default());
        }
        _ => {}
    }
}

fn add_matrix_events(line: &Line, shape: MatrixShape, subtarget: Subtarget, events: &mut Events) {
    if shape.factors[0] == MatrixElement::F64 && subtarget.has(Feature::DOUBLE_PRODUCT_BUG) {
        let writes = events
            .0
            .iter_mut()
            .filter(|event| event.cause == Cause::VectorWrite);
        writes.for_each(|event| event.cause = Cause::WriteBeforeDoubles);
    }
    let result = line.writes[0];
    events.add(Cause::MatrixWrite(shape, MatrixUnit::of(subtarget)), result);
    let accumulator = line.reads[2];
    if accumulator != result && !accumulator.is_empty() {
        events.add(Cause::MatrixRead(shape), accumulator);
    }
}

fn add_alu_events(line: &Line, subtarget: Subtarget, events: &mut Events) {
    for span in line.writes.into_iter().filter(|span| !span.is_empty()) {
        let cause = if span.is_vector() {
            Cause::VectorWrite
        } else {
            Cause::ScalarWrite
        };
        events.add(cause, span);
    }
    let opcode = line.inst.opcode;
    let result = line.writes[0];
    let overlaps = subtarget.has(Feature::OVERLAPPED_VECTOR_ALU);
    if overlaps && line.unit == Unit::Transcendental {
        events.add(Cause::TranscendentalWrite, result);
    }
    if overlaps && writes_upper_part(&line.inst) {
        events.add(Cause::PartialWrite, result);
    }
    if opcode.row().has(Flags::DOT) {
        events.add(Cause::DotWrite(opcode), result);
    }
    if opcode.row().has(Flags::WRITES_EXEC) {
        events.add(Cause::ScalarWrite, Span::EXEC);
    }
}

fn writes_upper_part(inst: &Inst) -> bool {
    // The conversions to 8 bits name their result's byte with one bit more.
    const RESULT_PART: u8 = Modifiers::RESULT_HIGH | 4;
    match inst.extension {
        Extension::Sdwa(sdwa) => sdwa.result != SdwaSelect::Dword,
        _ => {
            inst.modifiers.op_sel & RESULT_PART != 0
                || inst.opcode == Opcode::VFmaMixhiF16
                || matches!(inst.opcode.row().kind, Kind::Scaled(_))
        }
    }
}

/// The wait states that must lie between the event and the line.
fn distance(event: &Event, line: &Line, subtarget: Subtarget) -> u8 {
    let overlaps = subtarget.has(Feature::OVERLAPPED_VECTOR_ALU);
    let opcode = line.inst.opcode;
    let is_alu = line.unit.is_vector_alu();
    let reads = line.reads_any(event.span);
    let writes = line.writes_any(event.span);
    let is_dpp = matches!(line.inst.extension, Extension::Dpp(_));
    let reads_a_lane = matches!(opcode, Opcode::VReadlaneB32 | Opcode::VReadfirstlaneB32);
    let names_a_lane = matches!(opcode, Opcode::VReadlaneB32 | Opcode::VWritelaneB32);
    let swaps_lanes = matches!(
        opcode,
        Opcode::VPermlane16SwapB32 | Opcode::VPermlane32SwapB32
    );
    match event.cause {
        Cause::Unknown(longest) => longest,
        // DPP keeps the old result in the lanes that it does not write.
        Cause::VectorWrite | Cause::Load if is_dpp && (reads || writes) => 2,
        Cause::VectorWrite if reads && (line.unit == Unit::Matrix || swaps_lanes) => 2,
        Cause::VectorWrite if reads && reads_a_lane && overlaps => 1,
        Cause::WriteBeforeDoubles
            if reads && (!is_alu || line.unit == Unit::Matrix) || is_dpp && (reads || writes) =>
        {
            2
        }
        Cause::ScalarWrite if event.span.overlaps(Span::EXEC) && is_dpp => 5,
        Cause::ScalarWrite
            if event.span.overlaps(Span::EXEC)
                && (overlaps && (reads_a_lane || names_a_lane)
                    || swaps_lanes
                    || line.unit == Unit::Matrix) =>
        {
            4
        }
        Cause::ScalarWrite if reads && line.unit == Unit::VectorMemory => 5,
        Cause::ScalarWrite if names_a_lane && line.reads[1].overlaps(event.span) => 4,
        Cause::ScalarWrite
            if event.span.overlaps(Span::VCC) && opcode.row().has(Flags::READS_VCC) =>
        {
            4
        }
        Cause::ScalarWrite if reads && is_alu && overlaps => 2,
        Cause::TranscendentalWrite if reads && is_alu && line.unit != Unit::Transcendental => 1,
        Cause::PartialWrite if is_alu && (reads || writes) => 1,
        Cause::DotWrite(dot)
            if dot == opcode && line.reads[..2].iter().any(|read| read.overlaps(event.span)) =>
        {
            3
        }
        Cause::DotWrite(dot) if dot != opcode && (reads || writes) => 3,
        Cause::MatrixWrite(shape, unit) if line.unit == Unit::Matrix => {
            unit.distance(shape, event.span, line)
        }
        Cause::MatrixWrite(shape, unit) if reads || writes => {
            let reader = if reads && !is_alu {
                Reader::Memory
            } else {
                Reader::Alu
            };
            unit.result_latency(shape, reader)
        }
        Cause::MatrixWrite(shape, _)
            if shape.factors[0] == MatrixElement::F64
                && matches!(opcode, Opcode::VFmaF64 | Opcode::VFmacF64) =>
        {
            2
        }
        Cause::MatrixRead(shape) if writes && line.unit != Unit::Matrix => shape.passes - 1,
        Cause::WideStoreRead if writes && is_alu => 1 + u8::from(overlaps),
        Cause::M0Write if opcode.row().has(Flags::READS_M0) => 1,
        Cause::HardwareRegisterWrite
            if matches!(
                opcode,
                Opcode::SGetregB32 | Opcode::SSetregB32 | Opcode::SSetregImm32B32
            ) =>
        {
            2
        }
        _ => 0,
    }
}
