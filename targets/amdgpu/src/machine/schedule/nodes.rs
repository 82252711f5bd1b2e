//! Groups instructions into the nodes that the scheduler moves, and drops those whose results nobody reads.

use std::ops::Range;

use bitflags::bitflags;
use warpwave_amdgpu_isa::{self as isa, Kind, Space, Subtarget};

use crate::machine::builder::{Builder, Condition, SourceBlock};
use crate::machine::hardware::Hardware;
use crate::machine::ir::{Flags, Instruction, MemoryOrder, Operand, Operation, Program};

pub(super) const NONE: u32 = u32::MAX;

bitflags! {
    /// The memories that an access may touch.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub(super) struct Memories: u8 {
        const GLOBAL = 1;
        const LDS = 1 << 1;
        const SCRATCH = 1 << 2;
    }
}

/// The queues whose loads return in order, slowest last.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Queue {
    Scalar,
    Lds,
    Vector,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Role {
    Pure,
    Load,
    /// A store, an atomic or a volatile load. These keep their order.
    Store,
    Barrier,
}

/// An instruction and those glued to it.
#[derive(Clone, Debug)]
pub(super) struct Node {
    pub instructions: Range<u32>,
    pub role: Role,
    pub memories: Memories,
    /// Where its result comes from, if it has to be waited for.
    pub queue: Option<Queue>,
    /// It only feeds loads, and goes wherever they do.
    pub follows_loads: bool,
    /// How many instructions should lie between it and its readers.
    pub result_delay: u8,
}

impl Node {
    fn new(instructions: Range<u32>) -> Self {
        Self {
            instructions,
            role: Role::Pure,
            memories: Memories::empty(),
            queue: None,
            follows_loads: false,
            result_delay: 0,
        }
    }
}

#[derive(Clone, Copy)]
pub(super) struct UnitUses {
    pub remaining: u32,
    /// The node that writes it.
    pub producer: u32,
    /// The block of the readers seen so far, if they are all loads or feed only loads.
    feeds_loads_of: u32,
    has_other_readers_in: u32,
}

#[derive(Default)]
pub(super) struct Nodes {
    /// The blocks lie in reverse, and each block's nodes in order.
    pub nodes: Vec<Node>,
    /// By position in the layout.
    pub of_block: Vec<Range<u32>>,
    pub units: Vec<UnitUses>,
}

/// Calls `read` with each operand of the block's branch.
pub(super) fn for_each_exit_operand(
    block: &SourceBlock,
    arguments: &[Operand],
    mut read: impl FnMut(&[Operand]),
) {
    for edge in block.edges.iter().flatten() {
        read(&arguments[edge.arguments.start as usize..edge.arguments.end as usize]);
    }
    match &block.condition {
        Some(Condition::Scalar(_, sources)) => read(sources),
        Some(Condition::UniformMask(mask) | Condition::Divergent(mask)) => read(&[(*mask).into()]),
        None => {}
    }
}

impl Nodes {
    /// One backward pass sees every reader before its producer, since only block parameters go round loops.
    pub fn build(&mut self, builder: &mut Builder) {
        let subtarget = builder.subtarget();
        let program = &mut builder.program;
        self.nodes.clear();
        self.nodes.reserve(program.instructions.len());
        self.units.clear();
        let unread = UnitUses {
            remaining: 0,
            producer: NONE,
            feeds_loads_of: NONE,
            has_other_readers_in: NONE,
        };
        self.units.resize(program.units.len(), unread);
        self.of_block.clear();
        self.of_block.resize(builder.layout.len(), 0..0);
        for (position, block) in builder.layout.iter().enumerate().rev() {
            let block = &builder.blocks[block.0 as usize];
            for_each_exit_operand(block, &builder.arguments, |operands| {
                for operand in operands {
                    self.units[operand.virtual_units()]
                        .iter_mut()
                        .for_each(|unit| unit.remaining += 1);
                }
            });
            let first_node = self.nodes.len();
            let mut end = block.instructions.end;
            for start in block.instructions.clone().rev() {
                if !program.instructions[start as usize]
                    .flags
                    .contains(Flags::GLUED)
                {
                    self.add(
                        program,
                        start..std::mem::replace(&mut end, start),
                        position as u32,
                        subtarget,
                    );
                }
            }
            self.nodes[first_node..].reverse();
            self.of_block[position] = first_node as u32..self.nodes.len() as u32;
            for (node, index) in self.nodes[first_node..].iter().zip(first_node as u32..) {
                for instruction in program.instructions_in(&node.instructions) {
                    for result in program.operands_of(instruction).0 {
                        self.units[result.virtual_units()]
                            .iter_mut()
                            .for_each(|unit| unit.producer = index);
                    }
                }
            }
        }
    }

    fn is_dead(&self, program: &Program, instruction: &Instruction, subtarget: Subtarget) -> bool {
        for result in program.operands_of(instruction).0 {
            if self.units[result.virtual_units()]
                .iter()
                .any(|unit| unit.remaining > 0)
            {
                return false;
            }
        }
        let mut alone = Node::new(0..0);
        classify(instruction, &mut alone, subtarget);
        alone.role <= Role::Load
    }

    /// Lets a copy leave undefined the dwords that nobody reads.
    fn prune_copy(&self, program: &mut Program, copy: Instruction) {
        let operands = &mut program.operands[copy.first_operand as usize..];
        let (results, sources) = operands.split_at_mut(copy.definitions as usize);
        for (result, source) in results.iter().zip(sources) {
            if self.units[result.virtual_units()]
                .iter()
                .any(|unit| unit.remaining == 0)
            {
                *source = Operand::Undefined;
            }
        }
    }

    fn add(
        &mut self,
        program: &mut Program,
        mut instructions: Range<u32>,
        block: u32,
        subtarget: Subtarget,
    ) {
        while program
            .instructions_in(&instructions)
            .last()
            .is_some_and(|last| self.is_dead(program, last, subtarget))
        {
            instructions.end -= 1;
        }
        match *program.instructions_in(&instructions) {
            [] => return,
            [.., last] if last.operation == Operation::Copy && last.definitions > 1 => {
                self.prune_copy(program, last)
            }
            _ => {}
        }
        let members = program.instructions_in(&instructions);
        let mut node = Node::new(instructions);
        let (mut feeds_loads, mut feeds_others) = (false, false);
        for instruction in members {
            classify(instruction, &mut node, subtarget);
            for result in program.operands_of(instruction).0 {
                for unit in &self.units[result.virtual_units()] {
                    feeds_loads |= unit.feeds_loads_of == block;
                    feeds_others |= unit.has_other_readers_in == block;
                }
            }
        }
        node.follows_loads = node.role == Role::Pure && feeds_loads && !feeds_others;
        let is_for_a_load = node.follows_loads || node.role == Role::Load;
        for instruction in members {
            for source in program.operands_of(instruction).1 {
                for unit in &mut self.units[source.virtual_units()] {
                    unit.remaining += 1;
                    *(if is_for_a_load {
                        &mut unit.feeds_loads_of
                    } else {
                        &mut unit.has_other_readers_in
                    }) = block;
                }
            }
        }
        self.nodes.push(node);
    }
}

fn classify(instruction: &Instruction, node: &mut Node, subtarget: Subtarget) {
    if instruction.flags.contains(Flags::BARRIER) {
        node.role = Role::Barrier;
    }
    let Operation::Machine(opcode) = instruction.operation else {
        return;
    };
    let row = opcode.row();
    node.result_delay = match (row.unit, row.kind) {
        (isa::Unit::Transcendental, _) => subtarget.delays().transcendental,
        (isa::Unit::VectorAlu, Kind::Compare(_) | Kind::Class) => subtarget.delays().comparison,
        _ => 0,
    };
    let queue = match row.unit {
        isa::Unit::ScalarMemory => Queue::Scalar,
        isa::Unit::Lds => Queue::Lds,
        isa::Unit::VectorMemory => Queue::Vector,
        _ => return,
    };
    if instruction.definitions > 0 {
        node.queue = Some(queue);
    }
    let order = instruction.controls.memory;
    let writes = row.has(isa::Flags::WRITES_MEMORY);
    node.role = node.role.max(if writes || order == MemoryOrder::Ordered {
        Role::Store
    } else {
        Role::Load
    });
    node.memories |= match (order, opcode.space()) {
        (MemoryOrder::Ordered, _)
        | (MemoryOrder::Plain | MemoryOrder::Object(_), Some(Space::Flat)) => Memories::all(),
        (MemoryOrder::Invariant, _) if !writes => Memories::empty(),
        // A lane exchange goes through the LDS unit, but touches no memory.
        _ if row.has(isa::Flags::CROSS_LANE) => Memories::empty(),
        _ if queue == Queue::Lds => Memories::LDS,
        (_, Some(Space::Scratch)) => Memories::SCRATCH,
        _ => Memories::GLOBAL,
    };
}

/// Whether two accesses of the same memory may touch the same byte in one lane.
pub(super) fn may_alias(program: &Program, left: &Node, right: &Node) -> bool {
    if !left.memories.intersects(right.memories) {
        return false;
    }
    let ([left], [right]) = (
        program.instructions_in(&left.instructions),
        program.instructions_in(&right.instructions),
    ) else {
        return true;
    };
    match (left.controls.memory, right.controls.memory) {
        (MemoryOrder::Ordered, _) | (_, MemoryOrder::Ordered) => true,
        (MemoryOrder::Object(left), MemoryOrder::Object(right)) if left != right => false,
        _ => match (extent(program, left), extent(program, right)) {
            (Some((left_base, left)), Some((right_base, right))) if left_base == right_base => {
                left.start < right.end && right.start < left.end
            }
            _ => true,
        },
    }
}

type Address<'a> = (Space, &'a [Operand]);

/// The address registers of a plain load or store, and the bytes from there that it covers.
fn extent<'a>(
    program: &'a Program,
    instruction: &Instruction,
) -> Option<(Address<'a>, Range<i32>)> {
    let Operation::Machine(opcode) = instruction.operation else {
        return None;
    };
    let (Kind::Load(access) | Kind::Store(access)) = opcode.row().kind else {
        return None;
    };
    let space = opcode.space()?;
    // Lanes of one wave may talk through LDS without a barrier, so there an offset proves nothing.
    if !matches!(space, Space::Global | Space::Scratch) {
        return None;
    }
    let offset = instruction.controls.immediate;
    Some((
        (space, &program.operands_of(instruction).1[..2]),
        offset..offset + access.bytes() as i32,
    ))
}
