//! Orders each block so that loads are issued early and together, without using many more registers.
//!
//! Instructions stay in their order, except for loads and the arithmetic that only feeds them. Those are issued ahead
//! of need for as long as the registers that they tie up stay within a limit, and otherwise when their first reader
//! asks for them. Independent arithmetic fills the gaps that hazards
//! leave. Every search is bounded, so the time is linear in the block's length.

mod nodes;

use std::ops::Range;

use warpwave_amdgpu_isa::ADDRESSABLE_VECTORS;

use self::nodes::{Memories, NONE, Node, Nodes, Queue, Role, for_each_exit_operand, may_alias};
use super::builder::Builder;
use super::ir::{Flags, Instruction, Operand, Program};

/// The most dwords, by queue, that may have been loaded without having been read.
const MOST_DWORDS_AHEAD: [u32; 3] = [56, 16, 32];
/// VGPRs left free of loads, for the allocator's gaps and for what is computed while they are in flight.
const REGISTER_MARGIN: u32 = 12;
/// How many nodes a load may move up.
const FARTHEST_HOIST: u32 = 400;
/// How many loads that cannot be issued yet are looked past.
const MOST_BLOCKED_LOADS: usize = 24;
/// How many earlier stores a load is compared with.
const MOST_STORES_CROSSED: usize = 32;
/// How many nodes are looked at for each slot that a hazard leaves empty.
const FILLERS_EXAMINED: u32 = 6;
/// How many nodes may move up with one load.
const LARGEST_CONE: usize = 48;

#[derive(Clone, Copy)]
struct NodeState {
    is_scheduled: bool,
    /// For an issued load: its number among the block's loads.
    serial: u32,
    /// The dwords that it holds in `ahead`, until its first reader is scheduled.
    unread_dwords: u32,
    /// For a load: the last store or barrier that it has to follow.
    follows: u32,
    /// For a load: a node that kept it from being issued, so that it need not be examined until that is settled.
    blocker: u32,
    visited_by: u32,
    /// The length of the output from which its result can be read without a hazard.
    ready_at: u32,
}

#[derive(Default)]
pub(super) struct Scheduler {
    nodes: Nodes,
    states: Vec<NodeState>,
    output: Vec<Instruction>,
    /// The current block's loads and stores, in order.
    loads: Vec<u32>,
    stores: Vec<u32>,
    stack: Vec<u32>,
    cone: Vec<u32>,
    /// Reads, inside a loop, of values from before it. They keep their register until the loop ends.
    reads_across_loop: Vec<u32>,
    loop_ends: Vec<u32>,
}

/// The state of one function's scheduling.
struct Pass<'a> {
    scheduler: &'a mut Scheduler,
    program: &'a Program,
    /// The current block's nodes.
    block: Range<u32>,
    /// The first of `loads` that may not be issued yet.
    next_load: usize,
    /// For global memory, LDS and scratch: the first of `loads` that a store has not yet pushed out.
    unflushed: [usize; 3],
    /// An estimate of the live VGPRs.
    pressure: u32,
    pressure_limit: u32,
    /// Up to here, more VGPRs cost no occupancy.
    free_pressure: u32,
    ahead: [u32; 3],
    issued: u32,
    /// By queue: loads up to this serial have been waited for.
    arrived: [u32; 3],
    /// Inside a loop, values whose producer is this node or a higher one come from before the loop.
    first_node_before_loop: u32,
    searches: u32,
}

impl Scheduler {
    pub fn schedule(&mut self, builder: &mut Builder) {
        self.nodes.build(builder);
        let waiting = NodeState {
            is_scheduled: false,
            serial: 0,
            unread_dwords: 0,
            follows: NONE,
            blocker: NONE,
            visited_by: 0,
            ready_at: 0,
        };
        self.states.clear();
        self.states.resize(self.nodes.nodes.len(), waiting);
        self.output = std::mem::take(&mut builder.program.spare_instructions);
        self.output.clear();
        self.output.reserve(builder.program.instructions.len());
        self.find_loops(builder);
        let Builder {
            program,
            blocks,
            layout,
            inputs,
            parameters,
            arguments,
            settings,
            ..
        } = builder;
        inputs.retain(|(reg, _)| {
            reg.units()
                .any(|unit| self.nodes.units[unit as usize].remaining > 0)
        });
        let mut pass = Pass {
            scheduler: self,
            program,
            block: 0..0,
            next_load: 0,
            unflushed: [0; 3],
            pressure: 0,
            pressure_limit: settings
                .vector_budget()
                .min(ADDRESSABLE_VECTORS)
                .saturating_sub(REGISTER_MARGIN),
            free_pressure: settings
                .subtarget
                .vector_budget(u32::MAX)
                .saturating_sub(2 * REGISTER_MARGIN),
            ahead: [0; 3],
            issued: 0,
            arrived: [0; 3],
            first_node_before_loop: NONE,
            searches: 0,
        };
        inputs
            .iter()
            .for_each(|&(reg, _)| pass.define(&[reg.into()]));
        let mut loop_end = None;
        for (position, block) in layout.iter().enumerate() {
            let block = &mut blocks[block.0 as usize];
            pass.block = pass.scheduler.nodes.of_block[position].clone();
            if pass.scheduler.loop_ends[position] != NONE {
                loop_end = loop_end.max(Some(pass.scheduler.loop_ends[position]));
                pass.first_node_before_loop = pass.block.end;
            }
            block
                .parameters(parameters)
                .iter()
                .for_each(|&parameter| pass.define(&[parameter.into()]));
            let start = pass.scheduler.output.len() as u32;
            if settings.optimize {
                pass.schedule_block();
            } else {
                pass.block.clone().for_each(|node| pass.append(node));
            }
            block.instructions = start..pass.scheduler.output.len() as u32;
            for_each_exit_operand(block, arguments, |operands| pass.read(operands));
            if loop_end.take_if(|end| *end == position as u32).is_some() {
                pass.leave_loop();
            }
        }
        program.spare_instructions =
            std::mem::replace(&mut program.instructions, std::mem::take(&mut self.output));
    }

    fn find_loops(&mut self, builder: &Builder) {
        self.loop_ends.clear();
        self.loop_ends.resize(builder.layout.len(), NONE);
        for (block, position) in builder.layout.iter().zip(0..) {
            for edge in builder.blocks[block.0 as usize].edges.iter().flatten() {
                if let Some(header) = builder.blocks[edge.target.0 as usize]
                    .position
                    .filter(|&header| header <= position)
                {
                    self.loop_ends[header as usize] = position;
                }
            }
        }
    }
}

impl<'a> Pass<'a> {
    fn node(&self, node: u32) -> &Node {
        &self.scheduler.nodes.nodes[node as usize]
    }

    fn state(&mut self, node: u32) -> &mut NodeState {
        &mut self.scheduler.states[node as usize]
    }

    fn is_scheduled(&self, node: u32) -> bool {
        self.scheduler.states[node as usize].is_scheduled
    }

    fn instructions(&self, node: u32) -> &'a [Instruction] {
        self.program.instructions_in(&self.node(node).instructions)
    }

    /// Visits the other nodes of this block whose results the node reads.
    #[inline]
    fn for_each_producer(&self, node: u32, mut visit: impl FnMut(u32)) {
        for instruction in self.instructions(node) {
            for source in self.program.operands_of(instruction).1 {
                if let Operand::Reg(reg) = source {
                    let producer = self.scheduler.nodes.units[reg.id() as usize].producer;
                    if (self.block.start..node).contains(&producer) {
                        visit(producer);
                    }
                }
            }
        }
    }

    fn is_in_flight(&self, node: u32) -> bool {
        self.node(node).queue.is_some_and(|queue| {
            self.scheduler.states[node as usize].serial > self.arrived[queue as usize]
        })
    }

    fn schedule_block(&mut self) {
        self.find_memory_order();
        (self.next_load, self.unflushed, self.ahead, self.arrived) =
            (0, [0; 3], [0; 3], [self.issued; 3]);
        let mut unflushed = self.block.start;
        self.issue_loads_ahead(self.block.start);
        for node in self.block.clone() {
            let Node {
                role,
                memories,
                follows_loads,
                ..
            } = *self.node(node);
            match role {
                _ if self.is_scheduled(node) || follows_loads => {}
                Role::Pure => self.demand(node, node),
                Role::Load => self.issue_loads_ahead(node),
                Role::Store => {
                    self.flush_loads(memories, node);
                    self.demand(node, node);
                }
                Role::Barrier => {
                    (std::mem::replace(&mut unflushed, node)..=node)
                        .for_each(|earlier| self.demand(earlier, node));
                    self.issue_loads_ahead(node);
                }
            }
        }
        (unflushed..self.block.end).for_each(|node| self.demand(node, node));
    }

    /// Lists the loads, each with the last store or barrier that it cannot pass.
    fn find_memory_order(&mut self) {
        let Scheduler {
            nodes,
            states,
            loads,
            stores,
            ..
        } = self.scheduler;
        loads.clear();
        stores.clear();
        let mut barrier = NONE;
        for index in self.block.clone() {
            let node = &nodes.nodes[index as usize];
            match node.role {
                Role::Pure => {}
                Role::Store => stores.push(index),
                Role::Barrier => {
                    barrier = index;
                    stores.clear();
                }
                Role::Load => {
                    let stops = |&(crossed, &store): &(usize, &u32)| {
                        crossed == MOST_STORES_CROSSED
                            || may_alias(self.program, node, &nodes.nodes[store as usize])
                    };
                    let store = (!node.memories.is_empty())
                        .then(|| stores.iter().rev().enumerate().find(stops));
                    states[index as usize].follows =
                        store.flatten().map_or(barrier, |(_, &store)| store);
                    loads.push(index);
                }
            }
        }
    }

    /// Issues the loads before a store that read what it may write.
    fn flush_loads(&mut self, written: Memories, store: u32) {
        for (index, memory) in Memories::all()
            .iter()
            .enumerate()
            .filter(|&(_, memory)| written.contains(memory))
        {
            while let Some(&load) = self
                .scheduler
                .loads
                .get(self.unflushed[index])
                .filter(|&&load| load < store)
            {
                self.unflushed[index] += 1;
                if self.node(load).memories.contains(memory) {
                    self.demand(load, store);
                }
            }
        }
    }

    /// Schedules the node after whatever it needs. `position` is how far the block's own order has come.
    fn demand(&mut self, wanted: u32, position: u32) {
        let mut current = Some(wanted);
        while let Some(node) = current {
            if !self.is_scheduled(node) {
                let (mut missing, mut awaited, mut ready_at) = (NONE, None, 0);
                self.for_each_producer(node, |producer| {
                    ready_at = ready_at.max(self.scheduler.states[producer as usize].ready_at);
                    if !self.is_scheduled(producer) {
                        missing = missing.min(producer);
                    } else if self.is_in_flight(producer) {
                        awaited = Some(producer);
                    }
                });
                if missing != NONE {
                    self.scheduler.stack.push(node);
                    current = Some(missing);
                    continue;
                }
                if let Some(load) = awaited {
                    self.wait_for(load, position);
                    continue;
                }
                if ready_at > self.scheduler.output.len() as u32 {
                    self.fill_until(ready_at, position);
                }
                self.append(node);
            }
            current = self.scheduler.stack.pop();
        }
    }

    /// Moves up independent arithmetic, which takes the place of the no-ops or the wait that a hazard would need.
    fn fill_until(&mut self, ready_at: u32, position: u32) {
        let distance = ready_at - self.scheduler.output.len() as u32;
        for node in position + 1..self.block.end.min(position + FILLERS_EXAMINED * distance) {
            let now = self.scheduler.output.len() as u32;
            if now >= ready_at
                || self.pressure >= self.free_pressure
                || self.node(position).role == Role::Barrier
            {
                return;
            }
            match self.node(node).role {
                Role::Barrier => return,
                Role::Pure if !self.is_scheduled(node) && self.is_ready(node, now) => {
                    self.append(node)
                }
                _ => {}
            }
        }
    }

    fn is_ready(&self, node: u32, now: u32) -> bool {
        let mut is_ready = true;
        self.for_each_producer(node, |producer| {
            let state = &self.scheduler.states[producer as usize];
            is_ready &= state.is_scheduled && state.ready_at <= now && !self.is_in_flight(producer);
        });
        is_ready
    }

    /// The wave is about to stall, so first everything is issued that can overlap with the stall.
    fn wait_for(&mut self, load: u32, position: u32) {
        let Some(queue) = self.node(load).queue else {
            return;
        };
        self.issue_loads_ahead(position);
        // Faster queues finish meanwhile, and scalar loads can only be waited for all together.
        self.arrived[..queue as usize].fill(self.issued);
        self.arrived[queue as usize] = if queue == Queue::Scalar {
            self.issued
        } else {
            self.state(load).serial
        };
        self.issue_loads_ahead(position);
    }

    fn issue_loads_ahead(&mut self, position: u32) {
        // A load that has been left far behind waits for its reader.
        while self
            .scheduler
            .loads
            .get(self.next_load)
            .is_some_and(|&load| self.is_scheduled(load) || load + FARTHEST_HOIST < position)
        {
            self.next_load += 1;
        }
        let (mut blocked, mut is_full) = (0, [false; 3]);
        for index in self.next_load..self.scheduler.loads.len() {
            let load = self.scheduler.loads[index];
            if load > position + FARTHEST_HOIST || blocked == MOST_BLOCKED_LOADS {
                return;
            }
            if self.is_scheduled(load) {
                continue;
            }
            let Some(queue) = self.node(load).queue else {
                continue;
            };
            let dwords = self.result_dwords(load);
            is_full[queue as usize] |= !self.has_room(queue, dwords);
            if is_full[queue as usize] || !self.find_cone(load) {
                blocked += 1;
                continue;
            }
            self.scheduler.cone.sort_unstable();
            (0..self.scheduler.cone.len())
                .for_each(|member| self.append(self.scheduler.cone[member]));
        }
    }

    fn has_room(&self, queue: Queue, dwords: u32) -> bool {
        let is_near = self.ahead[queue as usize] + dwords <= MOST_DWORDS_AHEAD[queue as usize];
        match queue {
            Queue::Scalar => is_near,
            Queue::Vector if self.pressure + dwords <= self.free_pressure => true,
            _ => is_near && self.pressure + dwords <= self.pressure_limit,
        }
    }

    fn result_dwords(&self, load: u32) -> u32 {
        let last = self.instructions(load).last();
        last.and_then(|last| self.program.operands_of(last).0.first())
            .map_or(0, |result| result.dwords())
    }

    /// Whether moving above the node, or reading its result, has to wait.
    fn blocks(&self, node: u32) -> bool {
        if self.is_scheduled(node) {
            self.is_in_flight(node)
        } else {
            self.node(node).role != Role::Pure
        }
    }

    /// Collects the load and the unscheduled arithmetic that it needs, if all of that can be issued without a stall.
    fn find_cone(&mut self, load: u32) -> bool {
        let NodeState {
            follows, blocker, ..
        } = *self.state(load);
        if follows != NONE && !self.is_scheduled(follows)
            || blocker == load
            || blocker != NONE && self.blocks(blocker)
        {
            return false;
        }
        self.searches += 1;
        let mut cone = std::mem::take(&mut self.scheduler.cone);
        cone.clear();
        cone.push(load);
        let (mut examined, mut blocker) = (0, NONE);
        while let Some(&member) = cone.get(examined).filter(|_| blocker == NONE) {
            let known = cone.len();
            self.for_each_producer(member, |producer| {
                if self.blocks(producer) {
                    blocker = producer;
                } else if !self.is_scheduled(producer)
                    && self.scheduler.states[producer as usize].visited_by != self.searches
                    && !cone[known..].contains(&producer)
                {
                    cone.push(producer);
                }
            });
            cone[known..]
                .iter()
                .for_each(|&added| self.state(added).visited_by = self.searches);
            if cone.len() > LARGEST_CONE {
                blocker = load;
            }
            examined += 1;
        }
        self.scheduler.cone = cone;
        self.state(load).blocker = blocker;
        blocker == NONE
    }

    fn append(&mut self, node: u32) {
        for instruction in self.instructions(node) {
            let (definitions, uses) = self.program.operands_of(instruction);
            self.read(uses);
            // A tied result was counted at the copy that filled it.
            let result = definitions.first().and_then(Operand::reg);
            if !instruction.flags.contains(Flags::GLUED)
                || !uses.iter().any(|source| source.reg() == result)
            {
                self.define(definitions);
            }
            self.scheduler.output.push(*instruction);
        }
        self.state(node).is_scheduled = true;
        self.state(node).ready_at =
            self.scheduler.output.len() as u32 + u32::from(self.node(node).result_delay);
        if let Some(queue) = self.node(node).queue {
            let dwords = self.result_dwords(node);
            self.issued += 1;
            self.ahead[queue as usize] += dwords;
            (self.state(node).serial, self.state(node).unread_dwords) = (self.issued, dwords);
        }
    }

    fn define(&mut self, operands: &[Operand]) {
        for reg in operands
            .iter()
            .filter_map(Operand::reg)
            .filter(|reg| reg.file().is_per_lane())
        {
            let is_read = |&unit: &u32| self.scheduler.nodes.units[unit as usize].remaining > 0;
            self.pressure += reg.units().filter(is_read).count() as u32;
        }
    }

    fn read(&mut self, operands: &[Operand]) {
        for reg in operands
            .iter()
            .filter_map(Operand::reg)
            .filter(|reg| !reg.is_physical())
        {
            let producer = self.scheduler.nodes.units[reg.id() as usize].producer;
            if self.block.contains(&producer)
                && let Some(queue) = self.node(producer).queue
            {
                let dwords = std::mem::take(&mut self.state(producer).unread_dwords);
                self.ahead[queue as usize] = self.ahead[queue as usize].saturating_sub(dwords);
            }
            if !reg.file().is_per_lane() {
                continue;
            }
            if (self.first_node_before_loop..NONE).contains(&producer) {
                self.scheduler.reads_across_loop.extend(reg.units());
            } else {
                reg.units().for_each(|unit| self.release(unit));
            }
        }
    }

    fn release(&mut self, unit: u32) {
        let remaining = &mut self.scheduler.nodes.units[unit as usize].remaining;
        *remaining -= 1;
        self.pressure = self.pressure.saturating_sub(u32::from(*remaining == 0));
    }

    fn leave_loop(&mut self) {
        self.first_node_before_loop = NONE;
        while let Some(unit) = self.scheduler.reads_across_loop.pop() {
            self.release(unit);
        }
    }
}
