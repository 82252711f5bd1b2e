//! Which loads the program has proved complete by waiting on a counter.
//!
//! Values arrive at once in the simulator. A load counts as complete only when no order of completion that the
//! hardware allows could have satisfied a wait without it.

use std::ops::Range;

use warpwave_amdgpu_isa::{Counters, Feature, Flags, Inst, Space, Subtarget, Unit, Wait};

use crate::Fault;
use crate::amdgcn::step::{Operation, REGISTER_COUNT, Span};

/// Operations on one counter that complete either in their order of issue or in any order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::amdgcn) enum Queue {
    VmInOrder,
    VmUnordered,
    LgkmInOrder,
    LgkmUnordered,
    Km,
}

const QUEUES: usize = 5;

/// The wave stalls at a vector memory access for which its counter has no room.
const MOST_IN_FLIGHT: u64 = 63;

pub(in crate::amdgcn) struct Waits {
    subtarget: Subtarget,
    issued: [u64; QUEUES],
    completed: [u64; QUEUES],
    /// For each register and queue, the number of the last operation that writes it.
    tickets: Vec<[u64; QUEUES]>,
    /// The loads into LDS that may be in flight, each with its number among the vector memory operations.
    lds_loads: Vec<(u64, Range<u64>)>,
}

/// The queues that an instruction joins.
pub(in crate::amdgcn) type Queues = [Option<Queue>; 2];

pub(in crate::amdgcn) fn queues(inst: &Inst, subtarget: Subtarget) -> Queues {
    let counters = inst.counters(subtarget);
    let is_in_order = match inst.opcode.row().unit {
        Unit::Lds => true,
        Unit::VectorMemory => {
            subtarget.has(Feature::ORDERED_FLAT) || inst.opcode.space() != Some(Space::Flat)
        }
        _ => false,
    };
    let [vm, lgkm] = if is_in_order {
        [Queue::VmInOrder, Queue::LgkmInOrder]
    } else {
        [Queue::VmUnordered, Queue::LgkmUnordered]
    };
    [
        counters.contains(Counters::VM).then_some(vm),
        counters
            .contains(Counters::LGKM)
            .then_some(lgkm)
            .or(counters.contains(Counters::KM).then_some(Queue::Km)),
    ]
}

impl Waits {
    pub(in crate::amdgcn) fn new(subtarget: Subtarget) -> Self {
        Self {
            subtarget,
            issued: [0; QUEUES],
            completed: [0; QUEUES],
            tickets: vec![[0; QUEUES]; REGISTER_COUNT],
            lds_loads: Vec::new(),
        }
    }
    pub(in crate::amdgcn) fn wait(&mut self, counts: Wait) {
        if counts.km == 0 {
            self.completed[Queue::Km as usize] = self.issued[Queue::Km as usize];
        }
        for (in_order, any_order, count) in [
            (
                Queue::VmInOrder as usize,
                Queue::VmUnordered as usize,
                counts.vm,
            ),
            (
                Queue::LgkmInOrder as usize,
                Queue::LgkmUnordered as usize,
                counts.lgkm,
            ),
        ] {
            self.completed[in_order] = self.completed[in_order].max(
                self.issued[in_order].saturating_sub(if count == Wait::ANY {
                    u64::MAX
                } else {
                    count.into()
                }),
            );
            if count == 0 {
                self.completed[any_order] = self.issued[any_order];
            }
        }
        self.lds_loads
            .retain(|(ticket, _)| *ticket > self.completed[Queue::VmInOrder as usize]);
    }

    /// Records that the last vector memory operation writes these bytes of LDS.
    pub(in crate::amdgcn) fn expect_lds(&mut self, bytes: Range<u64>) {
        self.lds_loads
            .push((self.issued[Queue::VmInOrder as usize], bytes));
    }

    pub(in crate::amdgcn) fn is_loading_lds(&self) -> bool {
        !self.lds_loads.is_empty()
    }

    pub(in crate::amdgcn) fn require_lds(&self, address: u64) -> Result<(), Fault> {
        let Some((ticket, _)) = self
            .lds_loads
            .iter()
            .rfind(|(_, bytes)| bytes.contains(&address))
        else {
            return Ok(());
        };
        let count = self.issued[Queue::VmInOrder as usize] - ticket;
        Err(Fault::undefined(format!(
            "missing wait: LDS at {address} is read while a load into it may be in flight; it needs s_waitcnt vmcnt({count})"
        )))
    }

    /// Faults if the operation touches a register that a load may not have written yet. Then records its own loads.
    pub(in crate::amdgcn) fn issue(&mut self, operation: &Operation) -> Result<(), Fault> {
        let own = operation.queues;
        if self.issued != self.completed {
            // A load may follow another into the same register if it cannot overtake it.
            let follows = match own {
                [Some(queue @ Queue::VmInOrder), None]
                    if self.subtarget.has(Feature::ORDERED_LOAD_RESULTS) =>
                {
                    Some(queue)
                }
                [None, Some(queue @ Queue::LgkmInOrder)] => Some(queue),
                _ => None,
            };
            let merged_half = operation
                .row
                .tied_source()
                .filter(|_| !operation.row.has(Flags::WRITES_MEMORY));
            for (index, &span) in operation.reads.iter().enumerate() {
                self.require_complete(
                    span,
                    follows.filter(|_| merged_half == Some(index)),
                    "read",
                )?;
            }
            for &span in &operation.writes {
                self.require_complete(span, follows, "overwritten")?;
            }
        }
        for queue in own.into_iter().flatten().map(|queue| queue as usize) {
            self.issued[queue] += 1;
            for tickets in &mut self.tickets[operation.writes[0].registers()] {
                tickets[queue] = self.issued[queue];
            }
        }
        let queue = Queue::VmInOrder as usize;
        if self.issued[queue] - self.completed[queue] > MOST_IN_FLIGHT {
            self.wait(Wait {
                vm: MOST_IN_FLIGHT as u8,
                ..Wait::NONE
            });
        }
        Ok(())
    }

    #[inline]
    fn require_complete(
        &self,
        span: Span,
        exempt: Option<Queue>,
        action: &str,
    ) -> Result<(), Fault> {
        for tickets in &self.tickets[span.registers()] {
            if (0..QUEUES).all(|queue| tickets[queue] <= self.completed[queue]) {
                continue;
            }
            for queue in [
                Queue::VmInOrder,
                Queue::VmUnordered,
                Queue::LgkmInOrder,
                Queue::LgkmUnordered,
                Queue::Km,
            ] {
                let ticket = tickets[queue as usize];
                if ticket > self.completed[queue as usize] && exempt != Some(queue) {
                    let later = self.issued[queue as usize] - ticket;
                    let count = |count: u64| count.min(62) as u8;
                    let wait = match queue {
                        Queue::VmInOrder => Wait {
                            vm: count(later),
                            ..Wait::NONE
                        },
                        Queue::VmUnordered => Wait {
                            vm: 0,
                            ..Wait::NONE
                        },
                        Queue::LgkmInOrder => Wait {
                            lgkm: count(later),
                            ..Wait::NONE
                        },
                        Queue::LgkmUnordered => Wait {
                            lgkm: 0,
                            ..Wait::NONE
                        },
                        Queue::Km => Wait {
                            km: 0,
                            ..Wait::NONE
                        },
                    };
                    let cure = wait.instructions(self.subtarget)[0].to_text(self.subtarget);
                    return Err(Fault::undefined(format!(
                        "missing wait: {span} is {action} while a load into it may be in flight; it needs {cure}"
                    )));
                }
            }
        }
        Ok(())
    }
}
