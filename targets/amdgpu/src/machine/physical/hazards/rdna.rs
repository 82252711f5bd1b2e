//! The hazards of RDNA3 and RDNA4, which vector instructions and waits end, and not wait states.

use warpwave_amdgpu_isa::{Feature, Flags, Kind, Subtarget, Unit};

use super::events::{Cause, Events};
use super::matrix::MatrixUnit;
use super::{follow_assembly, leaves_our_code};
use crate::machine::physical::listing::{Assembly, Facts, Line, LineKind, Span, alu_wait};

/// How many vector ALU instructions, or transcendental ones, put a transcendental result out of danger.
const SAFE_VECTOR_DISTANCE: u8 = 6;
const SAFE_TRANSCENDENTAL_DISTANCE: u8 = 2;

/// What goes before a line.
#[derive(Clone, Copy)]
struct Cures {
    waits_for_vector_alu: bool,
    vector_no_op: bool,
    vector_move: bool,
}

pub(super) fn cure_block(
    lines: &mut [Line],
    assembly: &[Assembly],
    subtarget: Subtarget,
    events: &mut Events,
) {
    for index in 0..lines.len() {
        let line = &lines[index];
        if line.kind == LineKind::SecondOfPair || events.0.is_empty() && !may_leave_event(line) {
            continue;
        }
        let halves = 1 + usize::from(line.kind == LineKind::FirstOfPair);
        let cures = find_cures(&lines[index..index + halves], events);
        pass(line, cures, events);
        add_events(line, assembly, subtarget, events);
        let line = &mut lines[index];
        line.needs_vector_move = cures.vector_move;
        line.needs_vector_no_op = cures.vector_no_op;
        line.alu_wait |= alu_wait::VECTOR_RESULTS * u16::from(cures.waits_for_vector_alu);
    }
}

fn may_leave_event(line: &Line) -> bool {
    matches!(line.unit, Unit::Transcendental | Unit::Matrix)
        || line.kind == LineKind::Assembly
        || line.writes_any(Span::EXEC)
}

/// Of the one or two lines of an issue slot, with those that an earlier sweep found.
fn find_cures(halves: &[Line], events: &Events) -> Cures {
    let line = &halves[0];
    let is_alu = line.unit.is_vector_alu();
    let leaves = leaves_our_code(line);
    let mut cures = Cures {
        waits_for_vector_alu: line.alu_wait & alu_wait::VECTOR_RESULTS != 0,
        vector_no_op: line.needs_vector_no_op,
        vector_move: line.needs_vector_move,
    };
    for event in &events.0 {
        match event.cause {
            Cause::TranscendentalWrite => {
                let is_read = is_alu && halves.iter().any(|half| half.reads_any(event.span));
                cures.waits_for_vector_alu |= is_read || leaves;
            }
            Cause::Unknown(_) => {
                cures.waits_for_vector_alu = true;
                cures.vector_move = true;
            }
            // Only inline assembly compares into EXEC, and `v_nop` does not part that from a `v_permlane`.
            Cause::ScalarWrite => cures.vector_move |= is_alu || leaves,
            _ => {
                let is_factor = line.unit == Unit::Matrix
                    && line.reads[..2].iter().any(|read| read.overlaps(event.span));
                cures.vector_no_op |= is_factor || leaves;
            }
        }
    }
    cures
}

/// Ages the events by a line and its cures.
fn pass(line: &Line, cures: Cures, events: &mut Events) {
    let is_alu = line.unit.is_vector_alu();
    // A memory instruction waits for the vector ALU by itself.
    let drains = cures.waits_for_vector_alu || matches!(line.unit, Unit::VectorMemory | Unit::Lds);
    events.0.retain(|event| {
        if event.cause != Cause::TranscendentalWrite {
            return !is_alu && !cures.vector_no_op && !cures.vector_move;
        }
        event.age += u8::from(is_alu);
        event.transcendentals += u8::from(line.unit == Unit::Transcendental);
        !drains
            && event.age < SAFE_VECTOR_DISTANCE
            && event.transcendentals < SAFE_TRANSCENDENTAL_DISTANCE
    });
}

fn add_events(line: &Line, assembly: &[Assembly], subtarget: Subtarget, events: &mut Events) {
    match (line.unit, line.inst.opcode.row().kind) {
        (Unit::Transcendental, _) if subtarget.has(Feature::TRANSCENDENTAL_USE_BUG) => {
            events.add(Cause::TranscendentalWrite, line.writes[0])
        }
        (_, Kind::Matrix(shape)) => events.add(
            Cause::MatrixWrite(shape, MatrixUnit::of(subtarget)),
            line.writes[0],
        ),
        (Unit::VectorAlu, _) if line.inst.opcode.row().has(Flags::WRITES_EXEC) => {
            events.add(Cause::ScalarWrite, Span::EXEC)
        }
        _ if line.kind == LineKind::Assembly => {
            let follow = |line, events: &mut Events| {
                let mut own = Events::default();
                cure_block(&mut [line], &[], subtarget, &mut own);
                events.absorb(&own);
            };
            follow_assembly(
                &assembly[line.inst.immediate as usize],
                subtarget,
                events,
                follow,
            );
        }
        _ => {}
    }
}
