//! RDNA3's `s_delay_alu` and `s_clause`. Code is correct without them, but slower.
//!
//! An instruction whose operand is not ready stalls the vector ALU for every wave, unless `s_delay_alu` holds it back
//! beforehand. `s_clause` keeps other waves' requests out of a run of loads, which helps the caches.

use warpwave_amdgpu_isa::Unit;

use super::listing::{Line, LineKind, Listing, Span};

/// The `instid` of a dependence on the last vector ALU instruction, and on the last transcendental one.
const FIRST_VECTOR_ID: u16 = 1;
const FIRST_TRANSCENDENTAL_ID: u16 = 5;
const SCALAR_CYCLE_ID: u16 = 9;
/// One hint can serve a second instruction, up to this many after its first.
const LONGEST_SKIP: u16 = 5;
const LONGEST_CLAUSE: usize = 32;

pub(super) fn add(listing: &mut Listing) {
    for block in &listing.blocks {
        let lines = &mut listing.lines[block.lines.clone()];
        add_delays(lines);
        add_clauses(lines);
    }
}

/// The results of the last few instructions of one kind, newest first.
#[derive(Default)]
struct RecentResults<const DEPTH: usize>(smallvec::SmallVec<[[Span; 2]; DEPTH]>);

impl<const DEPTH: usize> RecentResults<DEPTH> {
    fn record(&mut self, results: [Span; 2]) {
        self.0.truncate(DEPTH - 1);
        self.0.insert(0, results);
    }

    /// How many instructions back the newest one that is read lies. It and all before it are then complete.
    fn await_sources(&mut self, halves: &[Line]) -> Option<u16> {
        let is_read = |results: &[Span; 2]| {
            halves
                .iter()
                .any(|half| results.iter().any(|&span| half.reads_any(span)))
        };
        let distance = self.0.iter().position(is_read)?;
        self.0.truncate(distance);
        Some(distance as u16)
    }
}

fn add_delays(lines: &mut [Line]) {
    let (mut vector, mut transcendental) =
        (RecentResults::<4>::default(), RecentResults::<3>::default());
    let mut last_scalar = Span::default();
    // A hint with room for a second delay, and how many instructions have issued since.
    let mut open_hint: Option<(usize, u16)> = None;
    for index in 0..lines.len() {
        let line = &lines[index];
        if line.kind == LineKind::SecondOfPair {
            continue;
        }
        let (unit, mut results) = (line.unit, line.writes);
        if line.is_delayed() || !matches!(line.kind, LineKind::Plain | LineKind::FirstOfPair) {
            open_hint = None;
        }
        if line.waits_for_vector_alu || matches!(unit, Unit::VectorMemory | Unit::Lds) {
            (vector, transcendental, open_hint) = Default::default();
        }
        if unit.is_vector_alu() {
            let halves = &lines[index..index + 1 + usize::from(line.kind == LineKind::FirstOfPair)];
            results[1] = halves.get(1).map_or(results[1], |second| second.writes[0]);
            let reads_scalar = halves.iter().any(|half| half.reads_any(last_scalar));
            let id = (transcendental
                .await_sources(halves)
                .map(|distance| FIRST_TRANSCENDENTAL_ID + distance))
            .or_else(|| {
                vector
                    .await_sources(halves)
                    .map(|distance| FIRST_VECTOR_ID + distance)
            })
            .or(reads_scalar.then_some(SCALAR_CYCLE_ID));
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
                transcendental.record(results)
            } else {
                vector.record(results)
            }
        }
        last_scalar = if unit == Unit::ScalarAlu {
            results[0]
        } else {
            Span::default()
        };
        open_hint = open_hint.map(|(hint, issued)| (hint, issued.saturating_add(1)));
    }
}

fn add_clauses(lines: &mut [Line]) {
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
        .flat_map(|run| run.chunks_mut(LONGEST_CLAUSE))
    {
        clause[0].clause_followers = clause.len() as u8 - 1;
    }
}
