//! RDNA's `s_delay_alu` and `s_clause`. Code is correct without them, but slower.
//!
//! An instruction whose operand is not ready stalls the vector ALU for every wave, unless `s_delay_alu` holds it back
//! beforehand. `s_clause` keeps other waves' requests out of a run of loads, which helps the caches.

use warpwave_amdgpu_isa::{Opcode, Subtarget, Unit};

use super::listing::{Line, LineKind, Listing, Span, alu_wait};
use crate::machine::timing::Latencies;

/// The `instid` of a dependence on the last vector ALU instruction, and on the last transcendental one.
const FIRST_VECTOR_ID: u16 = 1;
const FIRST_TRANSCENDENTAL_ID: u16 = 5;
/// A hint takes an issue slot itself, so it is not worth a stall this short.
const UNHINTED_STALL: u32 = 1;
/// One hint can serve a second instruction, up to this many after its first.
const LONGEST_SKIP: u16 = 5;

pub(super) fn add(listing: &mut Listing, subtarget: Subtarget) {
    for block in &listing.blocks {
        let lines = &mut listing.lines[block.lines.clone()];
        if Opcode::SDelayAlu.exists_on(subtarget) {
            add_delays(lines, subtarget);
        }
        add_clauses(lines, subtarget.longest_clause.into());
    }
}

/// The results of the last few instructions of one kind and when they are ready, newest first.
#[derive(Default)]
struct RecentResults<const DEPTH: usize>(smallvec::SmallVec<[([Span; 2], u32); DEPTH]>);

impl<const DEPTH: usize> RecentResults<DEPTH> {
    fn record(&mut self, results: [Span; 2], ready_at: u32) {
        self.0.truncate(DEPTH - 1);
        self.0.insert(0, (results, ready_at));
    }

    /// How many instructions back the newest one lies that is read too early. The clock moves on until that is ready,
    /// and all before it are then too.
    fn await_sources(&mut self, halves: &[Line], clock: &mut u32) -> Option<u16> {
        let is_read = |(results, ready_at): &([Span; 2], u32)| {
            *ready_at > *clock + UNHINTED_STALL
                && halves
                    .iter()
                    .any(|half| results.iter().any(|&span| half.reads_any(span)))
        };
        let distance = self.0.iter().position(is_read)?;
        *clock = self.0[distance].1;
        self.0.truncate(distance);
        Some(distance as u16)
    }
}

fn add_delays(lines: &mut [Line], subtarget: Subtarget) {
    let (mut vector, mut transcendental) =
        (RecentResults::<4>::default(), RecentResults::<3>::default());
    let (latencies, mut clock) = (Latencies::of(subtarget), 0);
    // A hint with room for a second delay, and how many instructions have issued since.
    let mut open_hint: Option<(usize, u16)> = None;
    for index in 0..lines.len() {
        let line = &lines[index];
        if line.kind == LineKind::SecondOfPair {
            continue;
        }
        let (unit, mut results) = (line.unit, line.writes);
        clock += 1 + u32::from(line.is_delayed());
        if line.is_delayed() || !matches!(line.kind, LineKind::Plain | LineKind::FirstOfPair) {
            open_hint = None;
        }
        if line.alu_wait & alu_wait::VECTOR_RESULTS != 0
            || matches!(unit, Unit::VectorMemory | Unit::Lds)
        {
            (vector, transcendental, open_hint) = Default::default();
        }
        if unit.is_vector_alu() {
            let halves = &lines[index..index + 1 + usize::from(line.kind == LineKind::FirstOfPair)];
            results[1] = halves.get(1).map_or(results[1], |second| second.writes[0]);
            let latency = latencies.timing(line.inst.opcode, subtarget).latency;
            let id = match transcendental.await_sources(halves, &mut clock) {
                Some(distance) => Some(FIRST_TRANSCENDENTAL_ID + distance),
                None => vector
                    .await_sources(halves, &mut clock)
                    .map(|distance| FIRST_VECTOR_ID + distance),
            };
            if let Some(id) = id {
                match open_hint
                    .take()
                    .filter(|&(_, issued)| issued <= LONGEST_SKIP)
                {
                    Some((hint, issued)) => lines[hint].alu_delay |= issued << 4 | id << 7,
                    None => (lines[index].alu_delay, open_hint) = (id, Some((index, 0))),
                }
            }
            if unit == Unit::Transcendental {
                transcendental.record(results, clock + u32::from(latency))
            } else {
                vector.record(results, clock + u32::from(latency))
            }
        }
        open_hint = open_hint.map(|(hint, issued)| (hint, issued.saturating_add(1)));
    }
}

fn add_clauses(lines: &mut [Line], longest: usize) {
    let is_load = |line: &Line| {
        matches!(line.unit, Unit::VectorMemory | Unit::ScalarMemory) && !line.writes[0].is_empty()
    };
    let continues = |earlier: &Line, later: &Line| {
        is_load(earlier)
            && is_load(later)
            && !later.is_delayed()
            && earlier.unit == later.unit
            && earlier.inst.opcode.space() == later.inst.opcode.space()
            && [earlier, later].iter().all(|line| {
                !line
                    .inst
                    .opcode
                    .row()
                    .has(warpwave_amdgpu_isa::Flags::WRITES_MEMORY)
            })
    };
    for clause in lines
        .chunk_by_mut(continues)
        .flat_map(|run| run.chunks_mut(longest))
    {
        clause[0].clause_followers = clause.len() as u8 - 1;
    }
}
