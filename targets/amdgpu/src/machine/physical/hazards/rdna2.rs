//! The one hazard of RDNA2 that our code can meet: a change of the denormal mode behind a floating-point atomic.

use warpwave_amdgpu_isa::{Feature, Kind, Opcode, Subtarget, Unit};

use super::events::{Cause, Events, wait_states_of};
use super::{follow_assembly, leaves_our_code};
use crate::machine::physical::listing::{Assembly, Line, LineKind, Span};

pub(super) fn cure_block(
    lines: &mut [Line],
    assembly: &[Assembly],
    subtarget: Subtarget,
    events: &mut Events,
) {
    for line in lines {
        if line.inst.opcode == Opcode::SDenormMode || leaves_our_code(line) {
            let left = events
                .0
                .iter()
                .map(|event| event.cause.lifetime() - event.age);
            line.no_ops = left.fold(line.no_ops, u8::max);
        }
        events.age(line.no_ops + wait_states_of(line));
        if line.kind == LineKind::Assembly {
            let follow = |line, events: &mut Events| add_events(&line, subtarget, events);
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
    if line.unit == Unit::VectorMemory
        && subtarget.has(Feature::ATOMIC_MODE_BUG)
        && matches!(line.inst.opcode.row().kind, Kind::Atomic(_, ty) if ty.is_float())
    {
        events.add(Cause::FloatAtomic, Span::default());
    }
}
