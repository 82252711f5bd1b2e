//! A list scheduler that follows the clock of one wave and can never run out of registers.
//!
//! Each node has a *deadline*: the time at which it must issue for nothing in the frugal order to be held up. A load's
//! deadline is thus a memory latency before its reader's, and the links of two chains get alternating ones. At each
//! tick, the node with the earliest deadline goes, among those whose operands have arrived and that *fit*.
//!
//! A node fits if its results can stay live until its frugal place. The *profile* holds the pressure after each node if
//! the rest were issued in the frugal order; moving a node up raises it in between, and a value that dies early lowers
//! it. The first node that is left in the frugal order always fits.
//!
//! ```text
//! frugal order   a  b  c  load  use
//! profile        5  8  6  10    6     with a limit of 10, the load of 4 dwords can pass c, but not b
//! ```

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;

use strum::{EnumCount, FromRepr};

use super::graph::{Graph, Region};
use super::requests::Classes;
use crate::machine::ir::Bank;
use crate::machine::registers::Pressure;

/// How many places a node that raises the pressure may move up.
const FARTHEST_MOVE: usize = 1024;
/// The same for arithmetic while a load is waiting for registers.
const FARTHEST_MOVE_WHILE_STARVED: usize = 12;
/// How much earlier a load's deadline counts if it continues a clause.
const CLAUSE_BONUS: i32 = 64;
/// How much earlier than its load an address is wanted, so that it does not come in the middle of a clause.
const ADDRESS_LEAD: i32 = 2 * CLAUSE_BONUS;
/// Scalar loads can only be waited for all together, so they go as soon as they fit.
const SCALAR_LOAD_BONUS: i32 = 1 << 20;
/// Loads that have run out of registers start again when this many are free, so that they come in clauses.
const CLAUSE_DWORDS: i32 = 8;
/// A store that waits for others goes at once if the wave would else be idle for longer than this.
const LONGEST_STALL_OF_A_STORE: u32 = 10;

/// The ready nodes are kept apart by what may hold them back, so that only the first few of a kind need a look.
/// They are tried in this order.
#[derive(Clone, Copy, PartialEq, Eq, EnumCount, FromRepr)]
enum Queue {
    VectorLoads,
    LdsLoads,
    ScalarLoads,
    Matrix,
    TakesNothing,
    TakesVectors,
    TakesScalars,
    /// Only where stores wait for each other.
    Stores,
}

impl Queue {
    /// How many of its nodes are tried.
    fn tries(self) -> usize {
        match self {
            Self::TakesVectors => 4,
            Self::Matrix | Self::TakesScalars => 2,
            _ => 1,
        }
    }

    fn bit(self) -> u8 {
        1 << self as u8
    }

    fn all_in(mut bits: u8) -> impl Iterator<Item = Self> {
        std::iter::from_fn(move || {
            let queue = Self::from_repr(bits.trailing_zeros() as usize)?;
            bits ^= queue.bit();
            Some(queue)
        })
    }

    fn is_for_loads(self) -> bool {
        matches!(self, Self::VectorLoads | Self::LdsLoads | Self::ScalarLoads)
    }
}

#[derive(Clone, Copy, Default)]
struct NodeState {
    /// In its region's frugal order.
    place: u32,
    deadline: i32,
    unissued_predecessors: u32,
    /// When its operands arrive; once it is issued, when that was.
    time: u32,
    queue: Option<Queue>,
    is_issued: bool,
}

#[derive(Clone, Copy, Default)]
struct ValueState {
    unissued_readers: u32,
    /// The place of its last reader.
    last_place: u32,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Candidate {
    deadline: i32,
    place: u32,
}

/// The cycles are weighted by how often each region runs.
#[derive(Clone, Copy, Default)]
pub(super) struct Estimate {
    pub cycles: u64,
    /// Those in which the wave stalled while a load was waiting for registers.
    pub starved: u64,
    pub peak: Pressure,
}

#[derive(Default)]
pub(super) struct ListScheduler {
    nodes: Vec<NodeState>,
    values: Vec<ValueState>,
    /// By bank and place.
    profile: [Vec<i32>; 3],
    /// Sorted, with the most urgent last.
    queues: [Vec<Candidate>; Queue::COUNT],
    /// The [`Queue::bit`] of each that has nodes.
    occupied: u8,
    /// The nodes that wait only for time to pass.
    arriving: BinaryHeap<Reverse<(u32, u32)>>,
    clock: u32,
    matrix_free_at: u32,
}

/// The scheduling of one region.
struct Pass<'a> {
    state: &'a mut ListScheduler,
    graph: &'a Graph,
    region: &'a Region,
    order: &'a [u32],
    limit: Pressure,
    pressure: Pressure,
    /// The first place whose node is not issued.
    frontier: usize,
    last_queue: Option<Queue>,
    /// By queue: whether its first load did not fit when it was last tried.
    is_starved: [bool; Queue::COUNT],
    /// The banks in which some order could pass the limit.
    is_tight: [bool; 3],
}

impl ListScheduler {
    pub(super) fn run(
        &mut self,
        graph: &Graph,
        frugal_order: &[u32],
        limit: Pressure,
        schedule: &mut Vec<u32>,
    ) -> Estimate {
        self.nodes.clear();
        self.nodes.resize(graph.nodes.len(), NodeState::default());
        self.values.clear();
        self.values
            .resize(graph.values.len(), ValueState::default());
        (self.clock, self.matrix_free_at) = (0, 0);
        schedule.clear();
        schedule.reserve(graph.nodes.len());
        let mut estimate = Estimate::default();
        for region in &graph.regions {
            let mut pass = Pass {
                state: self,
                graph,
                region,
                order: &frugal_order[region.node_indices()],
                limit,
                pressure: region.at_start,
                frontier: 0,
                last_queue: None,
                is_starved: [false; Queue::COUNT],
                is_tight: [false; 3],
            };
            pass.measure();
            pass.set_deadlines();
            pass.issue_all(schedule, &mut estimate);
        }
        estimate
    }
}

impl Pass<'_> {
    fn node(&mut self, node: u32) -> &mut NodeState {
        &mut self.state.nodes[node as usize]
    }

    /// Works out the profile, and gives each node the time of its place as its deadline.
    fn measure(&mut self) {
        let graph = self.graph;
        let (mut time, mut matrix_free_at) = (0, 0);
        let mut most = self.pressure;
        for (&index, place) in self.order.iter().zip(0..) {
            let node = graph.node(index);
            if node.timing.matrix_slots > 0 {
                time = time.max(matrix_free_at);
                matrix_free_at = time + i32::from(node.timing.matrix_slots);
            }
            (self.node(index).place, self.node(index).deadline) = (place, time);
            time += i32::from(node.slots);
            most += node.defines;
            for read in graph.reads(index) {
                let value = &mut self.state.values[read.value as usize];
                value.unissued_readers += 1;
                value.last_place = place;
            }
        }
        self.is_tight = Bank::REGISTERS
            .map(|bank| most[bank] > self.limit[bank] && most[bank] > self.pressure[bank]);
        if !self.is_tight.contains(&true) {
            return;
        }
        self.state.profile.iter_mut().for_each(Vec::clear);
        let mut pressure = self.pressure;
        for (&node, place) in self.order.iter().zip(0..) {
            pressure += graph.node(node).defines;
            for read in graph.reads(node) {
                let dies = self.state.values[read.value as usize].last_place == place;
                pressure.release(graph.values[read.value as usize].bank, dies);
            }
            for (profile, live) in self.state.profile.iter_mut().zip(pressure.0) {
                profile.push(live);
            }
        }
    }

    fn set_deadlines(&mut self) {
        let (graph, nodes) = (self.graph, &self.region.nodes);
        let end = self
            .order
            .last()
            .map_or(0, |&last| self.state.nodes[last as usize].deadline)
            + 1;
        for &index in self.order.iter().rev() {
            let node = graph.node(index);
            let slack = i32::from(node.timing.slack);
            let mut deadline = self.node(index).deadline;
            if node.is_live_out {
                deadline = deadline.min(end - i32::from(node.timing.latency) - slack);
            }
            for edge in graph.successors(index).filter(|edge| edge.to < nodes.end) {
                let lead = if edge.latency > 0 {
                    i32::from(edge.latency) + slack
                } else {
                    node.slots.into()
                };
                let is_address = graph.node(edge.to).class == Classes::VECTOR_LOAD
                    && (Classes::VECTOR_ALU | Classes::SCALAR_ALU).contains(node.class);
                let lead = lead + if is_address { ADDRESS_LEAD } else { 0 };
                let successor = self.node(edge.to);
                successor.unissued_predecessors += 1;
                deadline = deadline.min(successor.deadline - lead);
            }
            let in_flight = graph
                .predecessors(index)
                .iter()
                .filter(|edge| edge.from < nodes.start);
            let arrival = in_flight
                .map(|edge| self.state.nodes[edge.from as usize].time + u32::from(edge.latency))
                .max();
            (self.node(index).deadline, self.node(index).time) = (deadline, arrival.unwrap_or(0));
        }
    }

    fn issue_all(&mut self, schedule: &mut Vec<u32>, estimate: &mut Estimate) {
        let (started, mut starved) = (self.state.clock, 0);
        for &node in self.order.iter().rev() {
            if self.node(node).unissued_predecessors == 0 {
                self.release(node);
            }
        }
        while self.frontier < self.order.len() {
            while let Some(&Reverse((time, node))) = self.state.arriving.peek()
                && time <= self.state.clock
            {
                self.state.arriving.pop();
                self.enqueue(node);
            }
            if let Some(node) = self
                .choose(CLAUSE_DWORDS)
                .or_else(|| self.choose_rather_than_stall())
            {
                self.issue(node);
                schedule.push(node);
                estimate.peak = estimate.peak.max(self.pressure);
                continue;
            }
            let next_arrival = self.state.arriving.peek().map(|&Reverse((time, _))| time);
            let matrix_free_at =
                Some(self.state.matrix_free_at).filter(|&time| time > self.state.clock);
            let next_event = next_arrival.into_iter().chain(matrix_free_at).min();
            let stall = next_event.expect("the first node of the frugal order waits only for time")
                - self.state.clock;
            self.state.clock += stall;
            if self.is_starved[Queue::VectorLoads as usize] {
                starved += stall;
            }
        }
        estimate.cycles += u64::from(self.state.clock - started) * self.region.frequency;
        estimate.starved += u64::from(starved) * self.region.frequency;
    }

    fn release(&mut self, node: u32) {
        let time = self.node(node).time;
        if time <= self.state.clock {
            self.enqueue(node);
        } else {
            self.state.arriving.push(Reverse((time, node)));
        }
    }

    fn candidate(&self, node: u32) -> Candidate {
        let NodeState {
            deadline, place, ..
        } = self.state.nodes[node as usize];
        Candidate { deadline, place }
    }

    fn enqueue(&mut self, node: u32) {
        let queue = match self.graph.node(node).class {
            Classes::VECTOR_LOAD => Queue::VectorLoads,
            Classes::LDS_LOAD => Queue::LdsLoads,
            Classes::SCALAR_LOAD => Queue::ScalarLoads,
            Classes::MATRIX => Queue::Matrix,
            Classes::VECTOR_STORE if self.graph.store_delay > 0 => Queue::Stores,
            _ if !self.is_tight.contains(&true) => Queue::TakesNothing,
            _ => match self.growth(node) {
                growth if growth[Bank::Vector] > 0 || growth[Bank::Accumulator] > 0 => {
                    Queue::TakesVectors
                }
                growth if growth[Bank::Scalar] > 0 => Queue::TakesScalars,
                _ => Queue::TakesNothing,
            },
        };
        self.node(node).queue = Some(queue);
        self.state.occupied |= queue.bit();
        let candidate = self.candidate(node);
        let queue = &mut self.state.queues[queue as usize];
        queue.insert(queue.partition_point(|other| *other > candidate), candidate);
    }

    /// By how much issuing the node now would change the pressure.
    fn growth(&self, node: u32) -> Pressure {
        let mut growth = self.graph.node(node).defines;
        for read in self.graph.reads(node) {
            let dies = self.state.values[read.value as usize].unissued_readers == 1;
            growth.release(self.graph.values[read.value as usize].bank, dies);
        }
        growth
    }

    /// Whether the node can move up to here, by at most `farthest` places, with room for at least `least` dwords.
    fn fits(&self, place: usize, farthest: usize, least: i32) -> bool {
        if place == self.frontier || !self.is_tight.contains(&true) {
            return true;
        }
        let growth = self.growth(self.order[place]);
        Bank::REGISTERS.into_iter().all(|bank| {
            if growth[bank] <= 0 || !self.is_tight[bank as usize] {
                return true;
            }
            let most = self.limit[bank] - growth[bank].max(least);
            let passed = &self.state.profile[bank as usize][self.frontier..place];
            // Without a branch inside a chunk, its comparisons become vector instructions.
            let is_low = |chunk: &[i32]| {
                chunk
                    .iter()
                    .fold(true, |is_low, &live| is_low & (live <= most))
            };
            passed.len() <= farthest && self.pressure[bank] <= most && passed.chunks(32).all(is_low)
        })
    }

    fn choose(&mut self, clause_dwords: i32) -> Option<u32> {
        let first = self.order[self.frontier];
        let mut can_start = self.state.occupied & !Queue::Stores.bit();
        if self.state.matrix_free_at > self.state.clock {
            can_start &= !Queue::Matrix.bit();
        }
        let mut best = self
            .node(first)
            .queue
            .filter(|queue| can_start & queue.bit() != 0)
            .map(|_| self.candidate(first));
        let mut farthest = FARTHEST_MOVE;
        let were_starved = std::mem::take(&mut self.is_starved);
        for queue in Queue::all_in(can_start) {
            let is_load = queue.is_for_loads();
            let bonus = match queue {
                Queue::ScalarLoads => SCALAR_LOAD_BONUS,
                _ if is_load && self.last_queue == Some(queue) => CLAUSE_BONUS,
                _ => 0,
            };
            let reach = if is_load { FARTHEST_MOVE } else { farthest };
            for &Candidate { deadline, place } in self.state.queues[queue as usize]
                .iter()
                .rev()
                .take(queue.tries())
            {
                let candidate = Candidate {
                    deadline: deadline - bonus,
                    place,
                };
                if best.is_some_and(|best| best <= candidate) {
                    break;
                }
                let least = clause_dwords * i32::from(were_starved[queue as usize]);
                if queue == Queue::TakesNothing || self.fits(place as usize, reach, least) {
                    best = Some(candidate);
                    break;
                }
                if is_load && queue != Queue::ScalarLoads {
                    self.is_starved[queue as usize] = true;
                    farthest = FARTHEST_MOVE_WHILE_STARVED;
                }
            }
        }
        self.due_store(best)
            .or(best)
            .map(|best| self.order[best.place as usize])
    }

    /// The next store, if it continues a clause or has waited long enough for others to join it.
    fn due_store(&self, rival: Option<Candidate>) -> Option<Candidate> {
        let store = *self.state.queues[Queue::Stores as usize].last()?;
        let is_overdue = match rival {
            // Its registers may be what a load is waiting for.
            _ if self.is_starved[Queue::VectorLoads as usize] => true,
            Some(rival) => rival.place > store.place + self.graph.store_delay,
            None => self
                .state
                .arriving
                .peek()
                .is_none_or(|&Reverse((time, _))| {
                    time > self.state.clock + LONGEST_STALL_OF_A_STORE
                }),
        };
        (is_overdue || self.last_queue == Some(Queue::Stores)).then_some(store)
    }

    fn choose_rather_than_stall(&mut self) -> Option<u32> {
        self.is_starved.contains(&true).then(|| self.choose(0))?
    }

    fn issue(&mut self, index: u32) {
        let (graph, candidate, now) = (self.graph, self.candidate(index), self.state.clock);
        let node = graph.node(index);
        let state = self.node(index);
        (state.is_issued, state.time) = (true, now);
        if let Some(kind) = state.queue.take() {
            let queue = &mut self.state.queues[kind as usize];
            queue.remove(queue.partition_point(|other| *other > candidate));
            if queue.is_empty() {
                self.state.occupied &= !kind.bit();
            }
            if node.slots > 0 {
                self.last_queue = Some(kind);
            }
        }
        self.account_for(index, candidate.place as usize);
        self.state.clock += u32::from(node.slots);
        if node.timing.matrix_slots > 0 {
            self.state.matrix_free_at = now + u32::from(node.timing.matrix_slots);
        }
        let end = self.region.nodes.end;
        for edge in graph.successors(index).filter(|edge| edge.to < end) {
            let successor = self.node(edge.to);
            successor.time = successor.time.max(now + u32::from(edge.latency));
            successor.unissued_predecessors -= 1;
            if successor.unissued_predecessors == 0 {
                self.release(edge.to);
            }
        }
        let is_issued = |node: &&u32| self.state.nodes[**node as usize].is_issued;
        self.frontier += self.order[self.frontier..]
            .iter()
            .take_while(is_issued)
            .count();
    }

    /// Updates the pressure and the profile for a node that issues now.
    fn account_for(&mut self, node: u32, place: usize) {
        let graph = self.graph;
        let mut growth = graph.node(node).defines;
        for read in graph.reads(node) {
            let value = &mut self.state.values[read.value as usize];
            value.unissued_readers -= 1;
            if value.unissued_readers == 0 {
                let (bank, last_place) = (
                    graph.values[read.value as usize].bank,
                    value.last_place as usize,
                );
                growth.release(bank, true);
                self.shift_profile(bank, place..last_place, -1);
            }
        }
        self.pressure += growth;
        for bank in Bank::REGISTERS {
            self.shift_profile(bank, self.frontier..place, growth[bank]);
        }
    }

    fn shift_profile(&mut self, bank: Bank, places: Range<usize>, by: i32) {
        if by != 0 && self.is_tight[bank as usize] {
            self.state.profile[bank as usize][places]
                .iter_mut()
                .for_each(|live| *live += by);
        }
    }
}
