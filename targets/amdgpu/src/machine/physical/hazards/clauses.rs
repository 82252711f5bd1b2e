//! Keeps runs of memory instructions safe to repeat.
//!
//! With XNACK, a run may be replayed from its start. So none of it may overwrite what another reads, and no store may
//! follow a load. A no-op ends the run.

use std::ops::Range;

use warpwave_amdgpu_isa::{Flags, Unit};

use crate::machine::physical::listing::{Line, LineKind, REGISTER_COUNT, Span};

/// The run so far.
struct Clause {
    /// Its first line; the next one, while it is empty.
    start: usize,
    has_loads: bool,
    is_self_overwriting: bool,
    is_read: [bool; REGISTER_COUNT],
    is_written: [bool; REGISTER_COUNT],
}

pub(super) fn break_up(lines: &mut [Line]) {
    let mut clause = Clause {
        start: 0,
        has_loads: false,
        is_self_overwriting: false,
        is_read: [false; _],
        is_written: [false; _],
    };
    for index in 0..lines.len() {
        let line = &lines[index];
        let is_memory = matches!(line.unit, Unit::ScalarMemory | Unit::VectorMemory);
        let is_open = clause.start < index;
        if !is_memory && !is_open {
            clause.start += 1;
            continue;
        }
        let waits = line.wait.counts_something();
        if matches!(line.kind, LineKind::Wait(_) | LineKind::LdsLoads(_)) && !waits {
            continue;
        }
        // Inline assembly may continue a run, or start one.
        let is_assembly = |line: &Line| line.kind == LineKind::Assembly;
        let borders_assembly = is_open && is_assembly(line)
            || is_memory && lines[..index].last().is_some_and(is_assembly);
        let continues = is_open && line.unit == lines[clause.start].unit && !waits;
        let conflicts = continues && clause.conflicts_with(line);
        if !continues || conflicts {
            clause.forget(&lines[clause.start..index]);
            clause.start = index + usize::from(!is_memory);
        }
        if is_memory {
            clause.add(line);
        }
        lines[index].no_ops = (conflicts || borders_assembly).into();
    }
}

fn registers(spans: &[Span]) -> impl Iterator<Item = Range<usize>> {
    let named = spans.iter().filter(|span| !span.is_empty());
    named.map(|span| span.registers())
}

fn overwrites_itself(line: &Line) -> bool {
    line.reads_any(line.writes[0])
}

impl Clause {
    fn conflicts_with(&self, line: &Line) -> bool {
        // After stores alone nothing has been written yet, but their sources still count.
        registers(&line.writes).any(|written| self.is_read[written].contains(&true))
            || self.has_loads
                && (self.is_self_overwriting
                    || overwrites_itself(line)
                    || line.inst.opcode.row().has(Flags::WRITES_MEMORY)
                    || registers(&line.reads).any(|read| self.is_written[read].contains(&true)))
    }

    fn add(&mut self, line: &Line) {
        registers(&line.reads).for_each(|read| self.is_read[read].fill(true));
        self.is_written[line.writes[0].registers()].fill(true);
        self.has_loads |= !line.writes[0].is_empty();
        self.is_self_overwriting |= overwrites_itself(line);
    }

    fn forget(&mut self, members: &[Line]) {
        for line in members {
            registers(&line.reads).for_each(|read| self.is_read[read].fill(false));
            self.is_written[line.writes[0].registers()].fill(false);
        }
        self.has_loads = false;
        self.is_self_overwriting = false;
    }
}
