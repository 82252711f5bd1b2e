//! The order that memory accesses must keep.
//!
//! The stores to one memory form a chain. So a load needs only an edge from the last store before it that it may
//! overlap, and one to the first after it. A fence, an atomic or a volatile access is a store to everything.

use warpwave_amdgpu_isa::{self as isa, Counters, Kind, Opcode, Space, Switches};
use warpwave_core::alias::{Extent, Footprint, FootprintId, Objects};
use warpwave_core::ir::address_space::{GENERIC, GLOBAL, PRIVATE, SHARED};

use super::graph::Graph;
use super::requests::Classes;
use crate::machine::builder::Builder;
use crate::machine::ir::{Instruction, MemoryOrder, Operand, Operation};

/// How many stores a load is compared with, in each direction.
const MOST_STORES_CROSSED: usize = 48;
const MEMORIES: [u32; 3] = [GLOBAL, SHARED, PRIVATE];

/// What an offset counts from.
#[derive(Clone, Copy, PartialEq)]
enum Base {
    Registers(Space, [Operand; 2]),
    /// Equal to no other access's.
    Unknown {
        node: u32,
    },
}

#[derive(Clone, Copy)]
struct Access {
    node: u32,
    extent: Extent<Base>,
    /// For a load: how many stores of its memory came before it.
    earlier_stores: usize,
}

#[derive(Default)]
struct Memory {
    stores: Vec<Access>,
    /// The loads that no store follows yet.
    loads: Vec<Access>,
    stored: Objects,
    loaded: Objects,
}

#[derive(Default)]
pub(super) struct MemoryOrdering {
    memories: [Memory; MEMORIES.len()],
    /// The last load from each memory, and the last store, since the last wait for them.
    unawaited: [[Option<u32>; 2]; MEMORIES.len()],
}

/// Whether the instruction orders memory accesses and nothing else.
pub(super) fn is_fence(instruction: &Instruction) -> bool {
    match instruction.operation {
        Operation::Wait(_)
        | Operation::LdsLoads(_)
        | Operation::Machine(Opcode::SBarrier | Opcode::SBarrierSignal | Opcode::SBarrierWait) => {
            true
        }
        Operation::Machine(opcode) => opcode.row().unit == isa::Unit::VectorMemory,
        _ => false,
    }
}

impl MemoryOrdering {
    pub(super) fn clear(&mut self) {
        for memory in &mut self.memories {
            memory.stores.clear();
            memory.loads.clear();
            (memory.stored, memory.loaded) = (Objects::NONE, Objects::NONE);
        }
        self.unawaited = Default::default();
    }

    /// Adds the edges from earlier accesses to the newest node.
    pub(super) fn order(&mut self, graph: &mut Graph, builder: &Builder, node: u32) {
        for instruction in builder
            .program
            .instructions_in(&graph.node(node).instructions)
        {
            if let Operation::Wait(counters) = instruction.operation {
                self.await_accesses(graph, node, counters);
            }
            let Some((extent, writes)) = extent_of(builder, instruction, node) else {
                continue;
            };
            for (index, space) in MEMORIES.into_iter().enumerate() {
                let mut extent = extent;
                extent.footprint.objects = extent.footprint.objects & Objects::in_space(space);
                if extent.footprint.objects == Objects::NONE {
                    continue;
                }
                let memory = &mut self.memories[index];
                let access = Access {
                    node,
                    extent,
                    earlier_stores: memory.stores.len(),
                };
                if writes {
                    memory.store(graph, access);
                } else {
                    memory.load(graph, access);
                }
                let class = graph.node(node).class;
                let own = if space == SHARED {
                    Classes::LDS
                } else {
                    Classes::VECTOR_MEMORY
                };
                if own.intersects(class) {
                    self.unawaited[index][usize::from(Classes::STORES.intersects(class))] =
                        Some(node);
                }
            }
        }
    }

    /// Tells the scheduler that a wait lasts until the accesses before it are done.
    fn await_accesses(&mut self, graph: &mut Graph, wait: u32, counters: Counters) {
        for (unawaited, space) in self.unawaited.iter_mut().zip(MEMORIES) {
            let own = if space == SHARED {
                [Counters::LGKM; 2]
            } else {
                [Counters::VM, Counters::VS]
            };
            for (access, _) in unawaited
                .iter_mut()
                .zip(own)
                .filter(|(_, own)| counters.contains(*own))
            {
                if let Some(access) = access.take().filter(|&access| access != wait) {
                    graph.add_edge(access, wait, graph.node(access).timing.latency);
                }
            }
        }
    }
}

impl Memory {
    fn load(&mut self, graph: &mut Graph, load: Access) {
        if self.stored.meets(load.extent.footprint.objects) {
            let stops = |&(crossed, store): &(usize, &Access)| {
                crossed == MOST_STORES_CROSSED || store.extent.may_overlap(&load.extent)
            };
            if let Some((_, store)) = self.stores.iter().rev().enumerate().find(stops) {
                precede(graph, store, &load);
            }
        }
        self.loaded |= load.extent.footprint.objects;
        self.loads.push(load);
    }

    fn store(&mut self, graph: &mut Graph, store: Access) {
        if let Some(previous) = self.stores.last() {
            precede(graph, previous, &store);
        }
        if self.loaded.meets(store.extent.footprint.objects) {
            self.loaded = Objects::NONE;
            self.loads.retain(|load| {
                let crossed = store.earlier_stores - load.earlier_stores;
                let stops =
                    crossed >= MOST_STORES_CROSSED || load.extent.may_overlap(&store.extent);
                if stops {
                    precede(graph, load, &store);
                } else {
                    self.loaded |= load.extent.footprint.objects;
                }
                !stops
            });
        }
        self.stored |= store.extent.footprint.objects;
        self.stores.push(store);
    }
}

fn precede(graph: &mut Graph, earlier: &Access, later: &Access) {
    if earlier.node != later.node {
        graph.add_edge(earlier.node, later.node, 0);
    }
}

/// What the instruction touches, and whether it counts as a store.
fn extent_of(
    builder: &Builder,
    instruction: &Instruction,
    node: u32,
) -> Option<(Extent<Base>, bool)> {
    let mut extent = Extent {
        footprint: Footprint::of(Objects::ALL),
        base: Base::Unknown { node },
        offset: 0,
        size: u32::MAX,
    };
    let opcode = match instruction.operation {
        Operation::Wait(_)
        | Operation::LdsLoads(_)
        | Operation::Machine(Opcode::SBarrier | Opcode::SBarrierSignal | Opcode::SBarrierWait) => {
            return Some((extent, true));
        }
        Operation::Machine(opcode) => opcode,
        _ => return None,
    };
    let row = opcode.row();
    let address_space = match (row.unit, opcode.space()) {
        (isa::Unit::VectorMemory, Some(Space::Flat)) => GENERIC,
        (isa::Unit::VectorMemory, Some(Space::Scratch)) => PRIVATE,
        (isa::Unit::VectorMemory | isa::Unit::ScalarMemory, _) => GLOBAL,
        (isa::Unit::Lds, _) => SHARED,
        _ => return None,
    };
    let writes = row.has(isa::Flags::WRITES_MEMORY);
    let footprint = match instruction.controls.memory {
        _ if row.has(isa::Flags::SIDE_EFFECTS) => return Some((extent, true)),
        MemoryOrder::Ordered => return Some((extent, true)),
        // A lane exchange goes through the LDS unit, but touches no memory.
        _ if row.has(isa::Flags::CROSS_LANE) && !writes => return None,
        MemoryOrder::Invariant if !writes => return None,
        MemoryOrder::Within(footprint) => footprint,
        MemoryOrder::Plain | MemoryOrder::Invariant => FootprintId::UNKNOWN,
    };
    extent.footprint = builder.footprints.get(footprint, address_space);
    // Lanes of one wave may talk through LDS without a barrier, so there an offset proves nothing.
    let sources = builder.program.operands_of(instruction).1;
    let has_two_registers = |space: &Space| match space {
        Space::Buffer => {
            let is_indexed = instruction
                .controls
                .modifiers
                .switches
                .contains(Switches::IDXEN);
            !is_indexed
                && (sources[2] == Operand::constant32(0) || sources[2] == isa::Operand::NULL.into())
        }
        space => matches!(space, Space::Global | Space::Scratch),
    };
    if let Kind::Load(access) | Kind::Store(access) = row.kind
        && let Some(space) = opcode.space().filter(has_two_registers)
    {
        let mut registers = [sources[0], sources[1]];
        (extent.offset, extent.size) = (instruction.controls.immediate, access.bytes());
        for register in &mut registers {
            if let Some(&(base, bytes)) = register.reg().and_then(|sum| builder.advanced.get(&sum))
            {
                *register = base.into();
                extent.offset += bytes;
            }
        }
        extent.base = Base::Registers(space, registers);
    }
    Some((extent, writes))
}
