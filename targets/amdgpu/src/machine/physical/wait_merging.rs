//! Lets one wait do the work of the next few, where their loads were issued together and so arrive together.
//!
//! ```text
//! load a; load b; load c; vmcnt(2); use a; vmcnt(1); use b; vmcnt(0); use c
//! load a; load b; load c; vmcnt(0); use a; use b; use c
//! ```

use warpwave_amdgpu_isa::{Counters, Subtarget, Wait};

use super::listing::{Line, LineKind, Listing};
use crate::machine::timing::Latencies;

/// How many more dwords a wait may be made to cover.
const MOST_EXTRA_DWORDS: usize = 8;
/// How many lines after the load that a wait is for the others may have been issued.
const LONGEST_SPREAD: usize = 12;

/// The operations of one counter in one block.
struct Counter {
    bit: Counters,
    count_in: fn(&mut Wait) -> &mut u8,
    /// An operation issued this many lines ago has arrived.
    latency: usize,
    /// The line of each, and the dwords that it moves.
    issued: Vec<(usize, usize)>,
    last_wait: Option<LastWait>,
}

#[derive(Clone, Copy)]
struct LastWait {
    line: usize,
    /// How many operations had been issued, and how many of those it had to cover.
    issued: usize,
    needed: usize,
}

pub(super) fn merge(listing: &mut Listing, subtarget: Subtarget) {
    let latencies = Latencies::of(subtarget);
    let counter = |bit, count_in, latency: u16| Counter {
        bit,
        count_in,
        latency: latency.into(),
        issued: Vec::new(),
        last_wait: None,
    };
    let mut counters = [
        counter(
            Counters::VM,
            |wait| &mut wait.vm,
            latencies.vector_memory.busy,
        ),
        counter(Counters::LGKM, |wait| &mut wait.lgkm, latencies.lds.busy),
    ];
    for block in &listing.blocks {
        counters.iter_mut().for_each(Counter::forget);
        for index in block.lines.clone() {
            if listing.lines[index].wait != Wait::NONE {
                counters
                    .iter_mut()
                    .for_each(|counter| counter.wait(&mut listing.lines, index));
            }
            let line = &listing.lines[index];
            match line.kind {
                LineKind::Call | LineKind::Assembly => {
                    counters.iter_mut().for_each(Counter::forget)
                }
                LineKind::Plain if !line.unit.is_vector_alu() => {
                    let raised = line.inst.counters(subtarget);
                    for counter in counters
                        .iter_mut()
                        .filter(|counter| raised.contains(counter.bit))
                    {
                        counter
                            .issued
                            .push((index, line.writes[0].registers().len().max(1)));
                    }
                }
                _ => {}
            }
        }
    }
}

impl Counter {
    fn forget(&mut self) {
        self.issued.clear();
        self.last_wait = None;
    }

    fn wait(&mut self, lines: &mut [Line], line: usize) {
        let count = *(self.count_in)(&mut lines[line].wait);
        if count == u8::MAX {
            return;
        }
        let Some(needed) = self
            .issued
            .len()
            .checked_sub(count.into())
            .filter(|&needed| needed > 0)
        else {
            return;
        };
        match self.last_wait.filter(|last| self.can_cover(last, needed)) {
            Some(last) => {
                let earlier = (self.count_in)(&mut lines[last.line].wait);
                *earlier = (*earlier).min((last.issued - needed) as u8);
                *(self.count_in)(&mut lines[line].wait) = u8::MAX;
            }
            None => {
                self.last_wait = Some(LastWait {
                    line,
                    issued: self.issued.len(),
                    needed,
                })
            }
        }
    }

    fn can_cover(&self, last: &LastWait, needed: usize) -> bool {
        let Some(extra) = self.issued[..last.issued].get(last.needed..needed) else {
            return false;
        };
        let (first_line, _) = self.issued[last.needed - 1];
        let in_flight = extra
            .iter()
            .filter(|(line, _)| line + self.latency > last.line);
        in_flight
            .clone()
            .all(|(line, _)| line - first_line <= LONGEST_SPREAD)
            && in_flight.map(|(_, dwords)| dwords).sum::<usize>() <= MOST_EXTRA_DWORDS
    }
}
