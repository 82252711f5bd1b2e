//! What has to precede what, and by how long.

use std::ops::Range;

use warpwave_amdgpu_isa::{self as isa, Extension, Opcode};

use super::memory::MemoryOrdering;
use super::requests::{Classes, Request};
use crate::machine::builder::Builder;
use crate::machine::ir::{Bank, File, Flags, Instruction, Operand, Operation, Program, Reg};
use crate::machine::registers::{Liveness, Pressure};
use crate::machine::timing::{Latencies, Timing};

pub(super) const NONE: u32 = u32::MAX;
/// Longer runs are cut, which bounds the work for each instruction.
const MOST_NODES_IN_REGION: u32 = 32768;

/// An instruction and those glued to it.
#[derive(Clone)]
pub(super) struct Node {
    pub instructions: Range<u32>,
    pub class: Classes,
    pub timing: Timing,
    /// How many issue slots it takes. A copy that the allocator should remove takes none.
    pub slots: u16,
    /// The dwords that it makes live.
    pub defines: Pressure,
    /// Whether a result is read after the region.
    pub is_live_out: bool,
    pub request: Option<Request>,
    /// In [`Graph::reads`].
    reads: Range<u32>,
    /// In [`Graph::edges`].
    predecessors: Range<u32>,
    first_successor: u32,
}

#[derive(Clone, Copy)]
pub(super) struct Edge {
    /// A load of an earlier region may be the source too.
    pub from: u32,
    pub to: u32,
    pub latency: u16,
    next_successor: u32,
}

/// A dword that a region names.
#[derive(Clone, Copy)]
pub(super) struct Value {
    pub bank: Bank,
    /// How many nodes read it, if it dies in the region.
    pub readers: u32,
    producer: u32,
    last_read: u32,
    is_live_out: bool,
}

/// One node's read of a value that dies in the region.
#[derive(Clone, Copy)]
pub(super) struct Read {
    pub value: u32,
    node: u32,
    previous: u32,
}

#[derive(Clone)]
pub(super) struct Region {
    pub nodes: Range<u32>,
    pub values: Range<u32>,
    pub at_start: Pressure,
    /// How often it is taken to run.
    pub frequency: u64,
    pub has_groups: bool,
}

impl Region {
    pub(super) fn node_indices(&self) -> Range<usize> {
        self.nodes.start as usize..self.nodes.end as usize
    }
}

#[derive(Clone, Copy)]
struct UnitState {
    /// Its latest entry in [`Graph::values`].
    value: u32,
    /// For a variable: the parameter that it fills.
    parameter: u32,
    /// The parameter whose register it should take over.
    replaces: u32,
}

#[derive(Default)]
pub(super) struct Graph {
    pub nodes: Vec<Node>,
    pub values: Vec<Value>,
    pub regions: Vec<Region>,
    /// The highest pressure outside the regions.
    pub fixed_peak: Pressure,
    /// [`Latencies::store_delay`].
    pub store_delay: u32,
    edges: Vec<Edge>,
    reads: Vec<Read>,
    units: Vec<UnitState>,
    pressure: Vec<Pressure>,
    memory: MemoryOrdering,
    /// For each class, the last barrier that holds it back.
    barriers: [u32; Classes::COUNT],
}

/// What the nodes of one region are built from.
struct Source<'a> {
    builder: &'a Builder,
    liveness: &'a Liveness,
    latencies: &'static Latencies,
    first_node: u32,
    first_value: u32,
    /// The first node since the last loop began or ended. Loads from before it have long arrived.
    first_recent_node: u32,
    last_slot: u32,
}

impl Graph {
    pub(super) fn node(&self, node: u32) -> &Node {
        &self.nodes[node as usize]
    }

    pub(super) fn predecessors(&self, node: u32) -> &[Edge] {
        let Range { start, end } = self.node(node).predecessors;
        &self.edges[start as usize..end as usize]
    }

    pub(super) fn successors(&self, node: u32) -> impl Iterator<Item = &Edge> {
        let first = self.edges.get(self.node(node).first_successor as usize);
        std::iter::successors(first, |edge| self.edges.get(edge.next_successor as usize))
    }

    pub(super) fn reads(&self, node: u32) -> &[Read] {
        let Range { start, end } = self.node(node).reads;
        &self.reads[start as usize..end as usize]
    }

    pub(super) fn readers(&self, value: u32) -> impl Iterator<Item = u32> {
        let last = self
            .reads
            .get(self.values[value as usize].last_read as usize);
        std::iter::successors(last, |read| self.reads.get(read.previous as usize))
            .map(|read| read.node)
    }

    /// An edge that is added after `to` was built is only among the successors of `from`.
    pub(super) fn add_edge(&mut self, from: u32, to: u32, latency: u16) {
        let first = &mut self.nodes[from as usize].first_successor;
        match self.edges.get_mut(*first as usize) {
            Some(known) if known.to == to => known.latency = known.latency.max(latency),
            _ => {
                let next_successor = std::mem::replace(first, self.edges.len() as u32);
                self.edges.push(Edge {
                    from,
                    to,
                    latency,
                    next_successor,
                });
            }
        }
    }

    pub(super) fn build(&mut self, builder: &Builder, liveness: &Liveness) {
        let program = &builder.program;
        self.nodes.clear();
        self.values.clear();
        self.regions.clear();
        self.edges.clear();
        self.reads.clear();
        self.units.clear();
        let instructions = program.instructions.len();
        self.nodes.reserve(instructions);
        self.values.reserve(program.units.len());
        self.edges.reserve(2 * instructions);
        self.reads.reserve(2 * instructions);
        let unnamed = UnitState {
            value: NONE,
            parameter: NONE,
            replaces: NONE,
        };
        self.units.resize(program.units.len(), unnamed);
        self.pair_loop_parameters(program);
        liveness.pressure(program, &mut self.pressure);
        self.fixed_peak = Pressure::default();
        // A spill is made to free its register at once.
        self.store_delay = if program.uses_bank(Bank::VectorSpill) {
            0
        } else {
            Latencies::of(builder.subtarget()).store_delay
        };
        let (mut enclosing_loop, mut first_recent_node) = (NONE, 0);
        for block in &program.blocks {
            if block.enclosing_loop != enclosing_loop {
                (enclosing_loop, first_recent_node) =
                    (block.enclosing_loop, self.nodes.len() as u32);
            }
            let mut start = block.start + 1;
            while start < block.end {
                let end = region_end(program, start..block.end);
                if end == start {
                    self.fixed_peak = self.fixed_peak.max(self.pressure[start as usize]);
                    start += 1;
                    continue;
                }
                let source = Source {
                    builder,
                    liveness,
                    latencies: Latencies::of(builder.subtarget()),
                    first_node: self.nodes.len() as u32,
                    first_value: self.values.len() as u32,
                    first_recent_node,
                    last_slot: end - 1,
                };
                self.add_region(&source, start..end, block.frequency());
                start = end;
            }
        }
    }

    /// Finds the value that each loop's parameter has in the next iteration.
    fn pair_loop_parameters(&mut self, program: &Program) {
        let in_loops = program.blocks.iter().filter(|block| block.loop_depth > 0);
        let instructions =
            in_loops.flat_map(|block| program.instructions_in(&(block.start..block.end)));
        for copy in instructions.filter(|each| each.operation == Operation::Copy && is_fixed(each))
        {
            let (results, sources) = program.operands_of(copy);
            for (to, from) in results
                .iter()
                .zip(sources)
                .filter_map(|(to, from)| to.reg().zip(from.reg()))
            {
                if program.unit(from.id()).is_variable {
                    self.units[from.id() as usize].parameter = to.id();
                } else {
                    self.units[from.id() as usize].replaces =
                        self.units[to.id() as usize].parameter;
                }
            }
        }
    }

    fn add_region(&mut self, source: &Source<'_>, slots: Range<u32>, frequency: u64) {
        let program = &source.builder.program;
        self.barriers = [NONE; Classes::COUNT];
        let mut memory = std::mem::take(&mut self.memory);
        memory.clear();
        let mut has_groups = false;
        let mut start = slots.start;
        while start < slots.end {
            let instructions = start..group_end(program, start);
            start = instructions.end;
            let node = self.add_node(source, instructions);
            memory.order(self, source.builder, node);
            self.keep_to_barriers(node, source.first_node);
            has_groups |= self.node(node).request.is_some_and(Request::forms_groups);
            self.nodes[node as usize].predecessors.end = self.edges.len() as u32;
        }
        self.memory = memory;
        for value in &self.values[source.first_value as usize..] {
            if let Some(producer) = self.nodes.get_mut(value.producer as usize) {
                producer.is_live_out |= value.is_live_out;
                if value.bank.is_register() && (value.is_live_out || value.readers > 0) {
                    producer.defines[value.bank] += 1;
                }
            }
        }
        self.regions.push(Region {
            nodes: source.first_node..self.nodes.len() as u32,
            values: source.first_value..self.values.len() as u32,
            at_start: self.live_before(source, slots.start),
            frequency,
            has_groups,
        });
    }

    /// The pressure in the slot before an instruction, less what that one clobbers early.
    fn live_before(&self, source: &Source<'_>, slot: u32) -> Pressure {
        let program = &source.builder.program;
        let mut pressure = self.pressure[slot as usize - 1];
        let first = &program.instructions[slot as usize];
        if first.flags.contains(Flags::EARLY_CLOBBER) && first.operation != Operation::Copy {
            for reg in virtual_regs(program.operands_of(first).0) {
                pressure[reg.bank()] -= reg.dwords() as i32;
            }
        }
        pressure
    }

    fn add_node(&mut self, source: &Source<'_>, instructions: Range<u32>) -> u32 {
        let program = &source.builder.program;
        let index = self.nodes.len() as u32;
        let (first_edge, first_read) = (self.edges.len() as u32, self.reads.len() as u32);
        let mut node = Node {
            instructions,
            class: Classes::empty(),
            timing: Timing::default(),
            slots: 0,
            defines: Pressure::default(),
            is_live_out: false,
            request: None,
            reads: first_read..first_read,
            predecessors: first_edge..first_edge,
            first_successor: NONE,
        };
        let members = program.instructions_in(&node.instructions);
        for instruction in members {
            let (results, sources) = program.operands_of(instruction);
            let reading = Reading::of(instruction, members, source);
            for reg in virtual_regs(sources) {
                for unit in reg.units() {
                    self.read(source, unit, reg.bank(), reading);
                }
            }
            for reg in virtual_regs(results) {
                for unit in reg.units() {
                    let value = self.value_of(source, unit, reg.bank());
                    self.values[value as usize].producer = index;
                    self.follow_readers(source, self.units[unit as usize].replaces);
                }
            }
            describe(&mut node, instruction, source);
        }
        node.reads.end = self.reads.len() as u32;
        self.nodes.push(node);
        index
    }

    fn value_of(&mut self, source: &Source<'_>, unit: u32, bank: Bank) -> u32 {
        let value = &mut self.units[unit as usize].value;
        if !(source.first_value..NONE).contains(value) {
            *value = self.values.len() as u32;
            self.values.push(Value {
                bank,
                readers: 0,
                producer: NONE,
                last_read: NONE,
                is_live_out: source.liveness.is_live(unit, source.last_slot),
            });
        }
        *value
    }

    fn read(&mut self, source: &Source<'_>, unit: u32, bank: Bank, reading: Reading) {
        let node = self.nodes.len() as u32;
        if let Some(earlier) =
            self.values[..source.first_value as usize].get(self.units[unit as usize].value as usize)
            && (source.first_recent_node..NONE).contains(&earlier.producer)
            && self.node(earlier.producer).timing.slack > 0
        {
            self.add_edge(
                earlier.producer,
                node,
                self.node(earlier.producer).timing.latency,
            );
        }
        let index = self.value_of(source, unit, bank);
        let value = &mut self.values[index as usize];
        let producer = value.producer;
        let is_repeated = self
            .reads
            .get(value.last_read as usize)
            .is_some_and(|read| read.node == node);
        if producer == node {
            return;
        }
        if !value.is_live_out && !is_repeated && bank.is_register() {
            let previous = std::mem::replace(&mut value.last_read, self.reads.len() as u32);
            value.readers += 1;
            self.reads.push(Read {
                value: index,
                node,
                previous,
            });
        }
        if let Some(from) = self.nodes.get(producer as usize) {
            let is_from_alu = from
                .class
                .intersects(Classes::VECTOR_ALU | Classes::TRANSCENDENTAL)
                || from.slots == 0;
            let latency = match reading {
                Reading::Early(by) if is_from_alu => from.timing.latency + by,
                Reading::KeptByLoad if from.class == Classes::VECTOR_LOAD => 0,
                _ => from.timing.latency,
            };
            self.add_edge(producer, node, latency);
        }
    }

    /// Puts the node that is being built after the readers of a unit, so that the two can share a register.
    fn follow_readers(&mut self, source: &Source<'_>, unit: u32) {
        let Some(state) = self.units.get_mut(unit as usize) else {
            return;
        };
        if !(source.first_value..NONE).contains(&state.value) {
            return;
        }
        let node = self.nodes.len() as u32;
        let mut next = self.values[state.value as usize].last_read;
        while let Some(&read) = self.reads.get(next as usize) {
            if read.node != node {
                self.add_edge(read.node, node, 0);
            }
            next = read.previous;
        }
    }

    /// Keeps each instruction on its side of the `sched.barrier`s that do not let its class pass.
    fn keep_to_barriers(&mut self, node: u32, first_node: u32) {
        let Node { class, request, .. } = *self.node(node);
        let held = match request {
            Some(Request::Barrier { passing }) => !passing,
            _ => {
                let barrier = self.barriers.get(class.index()).copied().unwrap_or(NONE);
                if barrier != NONE {
                    self.add_edge(barrier, node, 0);
                }
                return;
            }
        };
        for class in held.iter() {
            let previous = std::mem::replace(&mut self.barriers[class.index()], node);
            for earlier in if previous == NONE {
                first_node
            } else {
                previous
            }..node
            {
                if earlier == previous || self.node(earlier).class == class {
                    self.add_edge(earlier, node, 0);
                }
            }
        }
    }
}

fn virtual_regs(operands: &[Operand]) -> impl Iterator<Item = Reg> {
    operands
        .iter()
        .filter_map(Operand::reg)
        .filter(|reg| !reg.is_physical())
}

/// Whether nothing may pass the instruction. A fence holds back only memory accesses.
fn is_fixed(instruction: &Instruction) -> bool {
    instruction.flags.contains(Flags::BARRIER) && !super::memory::is_fence(instruction)
}

fn group_end(program: &Program, start: u32) -> u32 {
    let followers = program.instructions[start as usize + 1..].iter();
    start
        + 1
        + followers
            .take_while(|next| next.flags.contains(Flags::GLUED))
            .count() as u32
}

/// The end of the region that begins these slots, which is their start if the first instruction cannot move.
fn region_end(program: &Program, slots: Range<u32>) -> u32 {
    let mut end = slots.start;
    if program.instructions[end as usize]
        .flags
        .contains(Flags::GLUED)
    {
        return end;
    }
    for _ in 0..MOST_NODES_IN_REGION {
        if end == slots.end {
            break;
        }
        let group = end..group_end(program, end);
        if program.instructions_in(&group).iter().any(is_fixed) {
            break;
        }
        end = group.end;
    }
    end
}

/// When an instruction needs its sources.
#[derive(Clone, Copy)]
enum Reading {
    Usual,
    /// This many slots earlier, if they come from the vector ALU.
    Early(u16),
    /// A load into one half keeps the other, which an earlier load may still be bringing.
    KeptByLoad,
}

impl Reading {
    fn of(instruction: &Instruction, group: &[Instruction], source: &Source<'_>) -> Self {
        let is_tied_load = |last: &Instruction| matches!(last.operation, Operation::Machine(opcode) if Classes::of(opcode) == Classes::VECTOR_LOAD);
        match instruction.operation {
            Operation::Copy if group.last().is_some_and(is_tied_load) => Self::KeptByLoad,
            Operation::Machine(opcode) if opcode.row().unit == isa::Unit::Matrix => {
                Self::Early(source.latencies.early_matrix_read)
            }
            Operation::Machine(Opcode::VReadlaneB32 | Opcode::VReadfirstlaneB32) => {
                Self::Early(source.latencies.early_lane_read)
            }
            _ if matches!(instruction.controls.extension, Extension::Dpp(_)) => {
                Self::Early(source.latencies.early_lane_read)
            }
            _ => Self::Usual,
        }
    }
}

/// Adds one of its instructions to a node's class and timing. The slowest one decides them.
fn describe(node: &mut Node, instruction: &Instruction, source: &Source<'_>) {
    let (class, timing, slots) = match instruction.operation {
        Operation::Machine(opcode) => {
            let timing = source.latencies.timing(opcode, source.builder.subtarget());
            (Classes::of(opcode), timing, 1)
        }
        Operation::Copy => describe_copy(instruction, source),
        Operation::Request(request) => {
            node.request = Some(request);
            return;
        }
        _ => (Classes::OTHER, Timing::fixed(1), 1),
    };
    node.slots = node.slots.saturating_add(slots);
    if slots > 0 && timing.latency >= node.timing.latency {
        (node.class, node.timing) = (class, timing);
    }
}

fn describe_copy(copy: &Instruction, source: &Source<'_>) -> (Classes, Timing, u16) {
    let (results, sources) = source.builder.program.operands_of(copy);
    let latencies = source.latencies;
    let mut description = (Classes::empty(), Timing::default(), 0u16);
    for (to, from) in results.iter().filter_map(Operand::reg).zip(sources) {
        let (class, timing) = match (to.file(), from.reg().map(Reg::file)) {
            _ if *from == Operand::Undefined => continue,
            (to, Some(from)) if to.bank() == from.bank() => continue,
            (_, Some(File::VectorSpill)) => (Classes::VECTOR_LOAD, latencies.vector_memory.into()),
            (File::VectorSpill, _) => (Classes::VECTOR_STORE, latencies.vector_memory.into()),
            (File::Scalar | File::LaneMask, None) => {
                (Classes::SCALAR_ALU, Timing::fixed(latencies.of_move(false)))
            }
            _ => (Classes::VECTOR_ALU, Timing::fixed(latencies.of_move(true))),
        };
        if timing.latency >= description.1.latency {
            (description.0, description.1) = (class, timing);
        }
        description.2 = description.2.saturating_add(1);
    }
    description
}
