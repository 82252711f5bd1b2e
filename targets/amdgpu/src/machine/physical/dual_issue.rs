//! Pairs independent vector instructions into RDNA3's dual-issue (VOPD) encoding.

use warpwave_amdgpu_isa::{Inst, Opcode, Subtarget, Unit, can_pair};

use super::listing::{Line, LineKind, Listing, REGISTER_COUNT, Span};

/// How far ahead to look for a partner.
const WINDOW: usize = 12;
/// How far a partner may move up if the wait for a load would move with it.
const WINDOW_AFTER_LOAD: usize = 4;

/// The loads of a block that nothing has waited for yet.
struct PendingLoads {
    /// By register: whether the last load into it came from LDS, and its number.
    loads: [(bool, u32); REGISTER_COUNT],
    issued: u32,
    /// From elsewhere and from LDS: the last load that has arrived.
    arrived: [u32; 2],
}

impl PendingLoads {
    fn read_by(&self, line: &Line) -> impl Iterator<Item = (bool, u32)> {
        let loads = line
            .reads
            .iter()
            .flat_map(|span| &self.loads[span.registers()]);
        loads
            .copied()
            .filter(|&(is_lds, number)| number > self.arrived[usize::from(is_lds)])
    }

    fn advance(&mut self, line: &Line) {
        let mut arrived = self.arrived;
        for (is_lds, number) in self.read_by(line) {
            arrived[usize::from(is_lds)] = arrived[usize::from(is_lds)].max(number);
        }
        self.arrived = arrived;
        if is_memory(line) {
            self.issued += 1;
            self.loads[line.writes[0].registers()].fill((line.unit == Unit::Lds, self.issued));
        }
    }
}

fn is_memory(line: &Line) -> bool {
    matches!(line.unit, Unit::Lds | Unit::VectorMemory)
}

fn may_pair(line: &Line) -> bool {
    use Opcode::*;
    line.kind == LineKind::Plain
        && matches!(
            line.inst.opcode,
            VFmacF32
                | VFmaakF32
                | VFmamkF32
                | VMulF32
                | VAddF32
                | VSubF32
                | VSubrevF32
                | VMovB32
                | VCndmaskB32
                | VMaxF32
                | VMinF32
                | VAddNcU32
                | VLshlrevB32
                | VAndB32
        )
}

/// Whether a vector instruction may move up across the line, as far as anything but registers goes.
fn may_cross(line: &Line) -> bool {
    use warpwave_amdgpu_isa::Flags;
    line.kind == LineKind::Plain
        && line.unit != Unit::Control
        && !line.writes_any(Span::EXEC)
        && !line
            .inst
            .opcode
            .row()
            .has(Flags::WRITES_EXEC | Flags::SIDE_EFFECTS)
}

/// The two in an order, and with sources exchanged, so that their opcodes and register banks fit.
fn arrange(first: &Inst, second: &Inst, subtarget: Subtarget) -> Option<(Inst, Inst)> {
    let in_either_order = |one: &Inst, other: &Inst| {
        let mut orders = [(one, other), (other, one)].into_iter();
        orders
            .find(|(x, y)| can_pair(x, y, subtarget))
            .map(|(&x, &y)| (x, y))
    };
    let with_second = |first: &Inst| {
        in_either_order(first, second)
            .or_else(|| in_either_order(first, &second.commuted(subtarget)?))
    };
    with_second(first).or_else(|| with_second(&first.commuted(subtarget)?))
}

pub(super) fn pair(listing: &mut Listing, subtarget: Subtarget) {
    let mut pending = PendingLoads {
        loads: [(false, 0); REGISTER_COUNT],
        issued: 0,
        arrived: [0; 2],
    };
    for block in &listing.blocks {
        let lines = &mut listing.lines[block.lines.clone()];
        for first in 0..lines.len() {
            pending.advance(&lines[first]);
            if may_pair(&lines[first]) && lines[first].inst.fits_short(subtarget) {
                let end = lines.len().min(first + WINDOW);
                pair_first(&mut lines[first..end], &pending, subtarget);
            }
        }
    }
}

fn pair_first(lines: &mut [Line], pending: &PendingLoads, subtarget: Subtarget) {
    let parity = |line: &Line| line.writes[0].registers().start % 2;
    for second in 1..lines.len() {
        let candidate = &lines[second];
        if !may_cross(candidate) {
            return;
        }
        if !may_pair(candidate) || parity(candidate) == parity(&lines[0]) {
            continue;
        }
        let may_wait_early = second < WINDOW_AFTER_LOAD && !lines[..second].iter().any(is_memory);
        if !may_wait_early && pending.read_by(candidate).next().is_some() {
            continue;
        }
        let result = candidate.writes[0];
        let is_independent = |earlier: &Line| {
            !earlier.writes_any(result)
                && !earlier
                    .writes
                    .iter()
                    .any(|&written| candidate.reads_any(written))
        };
        // Both halves read before either writes, so only the lines in between must not read the moved result.
        if lines[..second].iter().all(is_independent)
            && !lines[1..second]
                .iter()
                .any(|between| between.reads_any(result))
            && let Some((x, y)) = arrange(&lines[0].inst, &candidate.inst, subtarget)
        {
            lines[1..=second].rotate_right(1);
            lines[0] = Line {
                origin: lines[0].origin,
                ..Line::new(x, LineKind::FirstOfPair, subtarget)
            };
            lines[1] = Line::new(y, LineKind::SecondOfPair, subtarget);
            return;
        }
    }
}
