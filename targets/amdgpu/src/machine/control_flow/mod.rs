//! Turns the graph that a lane sees into the one that the wave runs, and block parameters into copies.
//!
//! Each parameter gets a variable of its own, written before the branch in every predecessor and read at the top of
//! the block (Sreedhar's first method). No edge needs splitting, and the allocator removes nearly all of the copies.

mod edges;
mod escaping_masks;
mod order;
mod plan;

use warpwave_amdgpu_isa::{self as isa, Opcode};

pub(super) use self::edges::split_costly_edges;
use self::escaping_masks::EscapingMask;
pub(super) use self::order::BlockOrder;
use self::plan::{Destination, NONE, Node, NodeKind, Plan, Successors};
use super::Error;
use super::builder::{Builder, Condition, Edge, SourceBlock};
use super::hardware::MaskOpcodes;
use super::ir::{Exit, File, Flags, Instruction, LinearBlock, LoopExtent, Operand, Operation, Reg};
use super::timing::Latencies;
use crate::machine::Hardware;

/// A block this short runs faster with no lanes than a branch around it does.
const LONGEST_UNSKIPPED_BLOCK: u32 = 12;

#[derive(Clone, Copy)]
struct NodeState {
    /// The linear block of the node's body. Its gate, if any, is the block before.
    body: u32,
    pending: Option<Reg>,
    /// The gate's lanes are `saved op condition`, computed there instead of at the branch.
    derived_mask: Option<(Opcode, Reg, Reg)>,
    /// A list of the gated nodes whose region starts at this node.
    first_opened: u32,
    next_opened: u32,
}

#[derive(Default)]
pub(super) struct ControlFlow {
    plan: Plan,
    successors: Vec<Successors>,
    states: Vec<NodeState>,
    /// Beside [`Builder::parameters`].
    variables: Vec<Reg>,
    moves: Vec<(Reg, Operand)>,
    /// The masks of the current block whose inactive lanes are known to be zero.
    clean_masks: Vec<Reg>,
}

struct Lowering<'a> {
    builder: &'a mut Builder,
    plan: &'a Plan,
    states: &'a mut [NodeState],
    source: &'a [Instruction],
    variables: &'a [Reg],
    moves: &'a mut Vec<(Reg, Operand)>,
    clean_masks: &'a mut Vec<Reg>,
    mask: &'static MaskOpcodes,
    /// Those of the open block.
    source_instructions: std::ops::Range<usize>,
}

impl ControlFlow {
    pub(super) fn lower(&mut self, builder: &mut Builder) -> Result<(), Error> {
        self.successors.clear();
        self.successors.extend(builder.layout.iter().map(|block| {
            let block = &builder.blocks[block.0 as usize];
            let position = |edge: &Edge| builder.blocks[edge.target.0 as usize].position;
            Successors {
                targets: block
                    .edges
                    .each_ref()
                    .map(|edge| edge.as_ref().and_then(position).unwrap_or(NONE)),
                divergent: matches!(block.condition, Some(Condition::Divergent(_))),
            }
        }));
        self.plan.compute(&self.successors)?;
        let mut escaping = escaping_masks::redirect(builder, &self.plan);
        self.number_blocks(builder);
        self.variables.clear();
        let variable = |parameter: &Reg| {
            builder
                .program
                .new_variable(parameter.file(), parameter.dwords())
        };
        self.variables
            .extend(builder.parameters.iter().map(variable));
        let source = std::mem::take(&mut builder.program.instructions);
        builder
            .program
            .instructions
            .reserve(source.len() + 4 * self.plan.nodes.len());

        let mut starts: Vec<_> = escaping
            .iter()
            .map(|escaping| (escaping.preheader, escaping.accumulated))
            .collect();
        starts.sort_by_key(|&(preheader, _)| preheader);
        escaping.sort_by_key(|escaping| escaping.defining_node);
        let (mut starts, mut escaping) = (
            starts.into_iter().peekable(),
            escaping.into_iter().peekable(),
        );
        let Self {
            plan,
            states,
            variables,
            moves,
            clean_masks,
            ..
        } = self;
        let mask = builder.subtarget().mask();
        let mut lowering = Lowering {
            builder,
            plan,
            states,
            source: &source,
            variables,
            moves,
            clean_masks,
            mask,
            source_instructions: 0..0,
        };
        for node in 0..plan.nodes.len() as u32 {
            lowering.gate(node);
            lowering.body(node);
            while let Some((_, accumulated)) = starts.next_if(|&(preheader, _)| preheader == node) {
                lowering
                    .builder
                    .program
                    .push_move(accumulated, Operand::Undefined);
            }
            while let Some(EscapingMask {
                mask, accumulated, ..
            }) = escaping.next_if(|e| e.defining_node == node)
            {
                lowering.merge_active_lanes(accumulated, mask.into());
            }
            lowering.leave(node);
        }
        self.record_graphs(builder);
        Ok(())
    }

    fn number_blocks(&mut self, builder: &mut Builder) {
        self.states.clear();
        let mut next_block = 0;
        for (index, node) in self.plan.nodes.iter().enumerate() {
            let body = next_block + u32::from(node.gated);
            next_block = body
                + 1
                + (0..2)
                    .filter(|&side| needs_edge_block(&self.plan, index as u32, side))
                    .count() as u32;
            let mut state = NodeState {
                body,
                pending: None,
                derived_mask: None,
                first_opened: NONE,
                next_opened: NONE,
            };
            // A kernel ends whatever EXEC holds.
            let ends_kernel = builder.settings.is_kernel && index + 1 == self.plan.nodes.len();
            if node.gated && !ends_kernel {
                let dwords = builder.subtarget().lane_mask_dwords();
                state.pending = Some(builder.program.new_variable(File::LaneMask, dwords));
                let opener = &mut self.states[node.region_start as usize];
                state.next_opened = std::mem::replace(&mut opener.first_opened, index as u32);
            }
            self.states.push(state);
        }
    }

    fn record_graphs(&self, builder: &mut Builder) {
        let program = &mut builder.program;
        let body = |node: u32| self.states[node as usize].body;
        let mut next_start = program.instructions.len() as u32;
        for node in (0..self.plan.nodes.len() as u32).rev() {
            let block = &mut program.blocks[body(node) as usize];
            block.logical_end = std::mem::replace(&mut next_start, block.start);
        }
        let extent = |planned: &plan::Loop| LoopExtent {
            header: body(planned.preheader + 1),
            latch: body(planned.latch),
            parent: planned.parent,
        };
        program.loops.extend(self.plan.loops.iter().map(extent));
        let linear_edges = (program.blocks.iter().zip(0..)).flat_map(|(block, index)| {
            block
                .exit
                .successors()
                .map(move |successor| (index, successor))
        });
        program
            .linear_graph
            .rebuild(program.blocks.len(), linear_edges);
        let logical_edges = self.plan.nodes.iter().zip(0..).flat_map(|(planned, node)| {
            let targets = match planned.kind {
                NodeKind::Latch => [
                    self.plan.loops[planned.enclosing_loop as usize].preheader + 1,
                    NONE,
                ],
                _ => planned.targets,
            };
            let targets = targets.into_iter().filter(|&target| target != NONE);
            targets.map(move |target| (body(node), body(target)))
        });
        program
            .logical_graph
            .rebuild(program.blocks.len(), logical_edges);
    }
}

/// One side of a uniform branch parks its lanes in a block of its own.
fn needs_edge_block(plan: &Plan, node: u32, side: usize) -> bool {
    let Node {
        divergent, targets, ..
    } = plan.node(node);
    !divergent && targets[1] != NONE && plan.must_park(node, side)
}

impl Lowering<'_> {
    fn source_block(&self, position: u32) -> &SourceBlock {
        &self.builder.blocks[self.builder.layout[position as usize].0 as usize]
    }

    fn begin_block(&mut self, node: u32) {
        let program = &mut self.builder.program;
        let start = program.instructions.len() as u32;
        program.push(Operation::Label, &[], &[]);
        let (enclosing_loop, loop_depth) = (
            self.plan.node(node).enclosing_loop,
            self.plan.loop_depth(node),
        );
        program.blocks.push(LinearBlock {
            start,
            end: 0,
            logical_end: 0,
            exit: Exit::End,
            enclosing_loop,
            loop_depth,
        });
    }

    fn end_block(&mut self, exit: Exit) {
        let program = &mut self.builder.program;
        if let Some(block) = program.blocks.last_mut() {
            // What this pass added manages variables and EXEC, and so must stay in its place.
            let body = std::mem::take(&mut self.source_instructions);
            let added = (block.start as usize + 1..program.instructions.len())
                .filter(|slot| !body.contains(slot));
            added.for_each(|slot| program.instructions[slot].flags |= Flags::BARRIER);
            block.end = program.instructions.len() as u32;
            (block.logical_end, block.exit) = (block.end, exit);
        }
    }

    fn block_at(&self, destination: Destination) -> Option<u32> {
        match destination {
            Destination::Nowhere => None,
            Destination::Gate(node) => Some(self.states[node as usize].body - 1),
            Destination::Body(node) => Some(self.states[node as usize].body),
        }
    }

    fn jump_to(&self, destination: Destination) -> Exit {
        self.block_at(destination).map_or(Exit::End, Exit::Jump)
    }

    fn emit(&mut self, opcode: Opcode, result: impl Into<Operand>, sources: &[Operand]) {
        self.builder
            .program
            .push(Operation::Machine(opcode), &[result.into()], sources);
    }

    fn compute(&mut self, opcode: Opcode, sources: [Operand; 2]) -> Operand {
        let result = self.builder.new_lane_mask();
        self.emit(opcode, result, &sources);
        result.into()
    }

    fn gate(&mut self, node: u32) {
        let planned = self.plan.node(node);
        if !planned.gated {
            return;
        }
        self.begin_block(node);
        let state = self.states[node as usize];
        match (state.derived_mask, state.pending) {
            (Some((opcode, saved, condition)), _) => {
                self.emit(opcode, Operand::EXEC, &[saved.into(), condition.into()])
            }
            (_, Some(pending)) if planned.reconverges || planned.gate_sees_other_lanes => {
                self.emit(self.mask.mov, Operand::EXEC, &[pending.into()]);
            }
            (_, Some(pending)) => self.emit(
                self.mask.or,
                Operand::EXEC,
                &[Operand::EXEC, pending.into()],
            ),
            (_, None) => {}
        }
        self.end_block(self.enter_unless_empty(node, planned.when_gate_empty));
    }

    fn enter_unless_empty(&self, node: u32, when_empty: Destination) -> Exit {
        let body = self.states[node as usize].body;
        match self.block_at(when_empty) {
            Some(taken) if !self.may_run_empty(node, when_empty) => Exit::Branch {
                opcode: Opcode::SCbranchExecz,
                taken,
                otherwise: body,
            },
            _ => Exit::Jump(body),
        }
    }

    /// Whether the node is short, changes nothing when no lane is active, and leads where skipping it would.
    fn may_run_empty(&self, node: u32, when_empty: Destination) -> bool {
        let planned = self.plan.node(node);
        let NodeKind::Block(position) = planned.kind else {
            return false;
        };
        let block = self.source_block(position);
        let ([Some(edge), None], true) =
            (&block.edges, planned.routes[0].wave_goes_to == when_empty)
        else {
            return false;
        };
        let skips_accesses = Latencies::of(self.builder.subtarget()).skips_empty_accesses;
        let is_harmless = |instruction: &Instruction| match instruction.operation {
            Operation::Machine(opcode) => {
                let row = opcode.row();
                let is_skipped = row.unit == isa::Unit::VectorMemory && skips_accesses;
                row.unit != isa::Unit::ScalarMemory
                    && !is_skipped
                    && !row.has(isa::Flags::CROSS_LANE | isa::Flags::IGNORES_EXEC)
                    && !instruction.flags.contains(Flags::BARRIER)
            }
            operation => operation == Operation::Copy,
        };
        let parameters =
            self.builder.blocks[edge.target.0 as usize].parameters(&self.builder.parameters);
        block.instructions.end - block.instructions.start <= LONGEST_UNSKIPPED_BLOCK
            && edge.arguments.end - edge.arguments.start <= 4 * LONGEST_UNSKIPPED_BLOCK
            && parameters
                .iter()
                .all(|parameter| parameter.file() != File::Scalar)
            && self.source[block.instructions.start as usize..block.instructions.end as usize]
                .iter()
                .all(is_harmless)
    }

    fn body(&mut self, node: u32) {
        self.begin_block(node);
        self.clean_masks.clear();
        let NodeKind::Block(position) = self.plan.node(node).kind else {
            return;
        };
        let SourceBlock {
            parameters,
            instructions,
            ..
        } = self.source_block(position).clone();
        let Builder {
            program,
            inputs,
            parameters: all_parameters,
            settings,
            frame,
            ..
        } = &mut *self.builder;
        if position == 0 {
            program.push_copy(inputs.iter().map(|&(reg, physical)| (reg, physical.into())));
        }
        if !parameters.is_empty() {
            let pair = |index: u32| {
                (
                    all_parameters[index as usize],
                    self.variables[index as usize].into(),
                )
            };
            program.push_copy(parameters.map(pair));
        }
        let instructions = &self.source[instructions.start as usize..instructions.end as usize];
        let first = program.instructions.len();
        program.instructions.extend_from_slice(instructions);
        self.source_instructions = first..program.instructions.len();
        for instruction in &mut program.instructions[first..] {
            if let Operation::Machine(opcode) = instruction.operation
                && opcode.row().has(isa::Flags::IGNORES_EXEC)
                && opcode != Opcode::VReadlaneB32
                && (!settings.is_kernel || self.plan.leaves_lanes_waiting(node))
            {
                instruction.flags |= Flags::MEETS_INACTIVE_LANES;
                let dwords = opcode.row().defs()[0].dwords(settings.subtarget);
                frame.inactive_lane_bytes = frame.inactive_lane_bytes.max(4 * dwords);
            }
        }
        for instruction in instructions.iter().rev().take(32) {
            if let Operation::Machine(opcode) = instruction.operation
                && opcode.row().unit == isa::Unit::VectorAlu
                && matches!(opcode.row().kind, isa::Kind::Compare(_) | isa::Kind::Class)
            {
                self.clean_masks
                    .extend(program.operands_of(instruction).0[0].reg());
            }
        }
    }

    fn opened_by(&self, node: u32) -> smallvec::SmallVec<[u32; 4]> {
        let listed = |next: u32| (next != NONE).then_some(next);
        let first = listed(self.states[node as usize].first_opened);
        std::iter::successors(first, |&opened| {
            listed(self.states[opened as usize].next_opened)
        })
        .collect()
    }

    fn leave(&mut self, node: u32) {
        let planned = self.plan.node(node);
        let opened = self.opened_by(node);
        for &gated in opened
            .iter()
            .filter(|gated| !planned.targets.contains(gated) || planned.kind == NodeKind::Preheader)
        {
            // Bounds the live ranges, which would otherwise follow the paths that skip every predecessor.
            for index in self
                .source_block(self.plan.block_entered_by(gated))
                .parameters
                .clone()
            {
                let variable = self.variables[index as usize];
                if !variable.file().is_per_lane() {
                    self.builder.program.push_move(variable, Operand::Undefined);
                }
            }
        }
        let mut condition = None;
        if let NodeKind::Block(position) = planned.kind {
            let block = self.source_block(position).clone();
            self.pass_arguments(node, &block);
            condition = block.condition;
        }
        let mut saved = None;
        for &gated in &opened {
            let Some(pending) = self.states[gated as usize].pending else {
                continue;
            };
            let side = planned.targets.iter().position(|&target| target == gated);
            if self.plan.node(gated).reconverges {
                saved = Some(pending);
            } else if !side.is_some_and(|side| self.starts_pending_mask(node, side)) {
                self.emit(self.mask.mov, pending, &[Operand::constant32(0)]);
            }
        }
        if let Some(Condition::Divergent(mask)) = condition {
            return self.divergent_branch(node, mask, saved);
        }
        if let Some(saved) = saved {
            self.emit(self.mask.mov, saved, &[Operand::EXEC]);
        }
        match condition {
            Some(condition) => self.uniform_branch(node, condition),
            None => self.take_edge(node, 0),
        }
    }

    /// Whether the edge is sure to park the first lanes at its target, so that the mask needs no clearing.
    fn starts_pending_mask(&self, node: u32, side: usize) -> bool {
        let planned = self.plan.node(node);
        self.plan.node(planned.targets[side]).region_start == node
            && self.plan.must_park(node, side)
            && !needs_edge_block(self.plan, node, side)
    }

    fn pass_arguments(&mut self, node: u32, block: &SourceBlock) {
        self.moves.clear();
        for (edge, &target) in block
            .edges
            .iter()
            .flatten()
            .zip(&self.plan.node(node).targets)
        {
            let target = self.plan.node(target);
            let joins_other_lanes = target.gated && target.region_start != node;
            let mut next_argument = edge.arguments.start as usize;
            for index in self.builder.blocks[edge.target.0 as usize]
                .parameters
                .clone()
            {
                let variable = self.variables[index as usize];
                if variable.file() != File::LaneMask {
                    let arguments =
                        &self.builder.arguments[next_argument..][..variable.dwords() as usize];
                    self.moves.extend(
                        (0..)
                            .zip(arguments)
                            .map(|(dword, &argument)| (variable.dword(dword), argument)),
                    );
                    next_argument += arguments.len();
                    continue;
                }
                let argument = self.builder.arguments[next_argument];
                next_argument += 1;
                if joins_other_lanes {
                    self.merge_active_lanes(variable, argument);
                } else {
                    self.moves.push((variable, argument));
                }
            }
        }
        if !self.moves.is_empty() {
            self.builder.program.push_copy(self.moves.iter().copied());
        }
    }

    /// The mask's bits for the active lanes, and zero for the others.
    fn active_lanes_of(&mut self, mask: Operand) -> Operand {
        let is_clean = mask
            .reg()
            .is_some_and(|mask| self.clean_masks.contains(&mask));
        if is_clean {
            mask
        } else {
            self.compute(self.mask.and, [mask, Operand::EXEC])
        }
    }

    fn merge_active_lanes(&mut self, variable: Reg, mask: Operand) {
        match mask {
            Operand::Undefined => {}
            Operand::Fixed(isa::Operand::Int(0)) => {
                self.emit(
                    self.mask.and_not,
                    variable,
                    &[variable.into(), Operand::EXEC],
                );
            }
            Operand::Fixed(_) => {
                self.emit(self.mask.or, variable, &[variable.into(), Operand::EXEC])
            }
            Operand::Reg(_) => {
                let active = self.active_lanes_of(mask);
                let inactive = self.compute(self.mask.and_not, [variable.into(), Operand::EXEC]);
                self.emit(self.mask.or, variable, &[inactive, active]);
            }
        }
    }

    /// Ends a block all of whose lanes take this edge.
    fn take_edge(&mut self, node: u32, side: usize) {
        let planned = self.plan.node(node);
        if self.plan.must_park(node, side)
            && let Some(pending) = self.states[planned.targets[side] as usize].pending
        {
            if self.starts_pending_mask(node, side) {
                self.emit(self.mask.mov, pending, &[Operand::EXEC]);
            } else {
                self.emit(self.mask.or, pending, &[pending.into(), Operand::EXEC]);
            }
        }
        self.end_block(self.jump_to(planned.routes[side].wave_goes_to));
    }

    fn uniform_branch(&mut self, node: u32, condition: Condition) {
        let mut opcode = Opcode::SCbranchScc1;
        match condition {
            Condition::Scalar(compare, sources) => {
                self.builder
                    .program
                    .push(Operation::Machine(compare), &[], &sources);
            }
            Condition::UniformMask(mask) if self.clean_masks.contains(&mask) => {
                self.builder
                    .program
                    .push_move(Reg::vcc(self.builder.subtarget()), mask.into());
                opcode = Opcode::SCbranchVccnz;
            }
            Condition::UniformMask(mask) | Condition::Divergent(mask) => {
                // The `and` sets SCC if any lane is left.
                self.compute(self.mask.and, [mask.into(), Operand::EXEC]);
            }
        }
        let has_block = [0, 1].map(|side| needs_edge_block(self.plan, node, side));
        let body = self.states[node as usize].body;
        let [taken, otherwise] = [0, 1].map(|side| match has_block[side] {
            true => body + 1 + u32::from(side == 1 && has_block[0]),
            false => self
                .block_at(self.plan.node(node).routes[side].wave_goes_to)
                .unwrap_or(body + 1),
        });
        self.end_block(Exit::Branch {
            opcode,
            taken,
            otherwise,
        });
        for side in (0..2).filter(|&side| has_block[side]) {
            self.begin_block(node);
            self.take_edge(node, side);
        }
    }

    fn divergent_branch(&mut self, node: u32, condition: Reg, saved: Option<Reg>) {
        let planned = self.plan.node(node);
        let select_lanes = [self.mask.and, self.mask.and_not];
        for side in (0..2).filter(|&side| self.plan.must_park(node, side)) {
            let target = planned.targets[side];
            let Some(pending) = self.states[target as usize].pending else {
                continue;
            };
            let sources = [Operand::EXEC, condition.into()];
            if !self.starts_pending_mask(node, side) {
                let lanes = if side == 0 {
                    self.active_lanes_of(condition.into())
                } else {
                    self.compute(select_lanes[1], sources)
                };
                self.emit(self.mask.or, pending, &[pending.into(), lanes]);
            } else if let (Some(saved), 1) = (saved, self.plan.node(target).incoming_edges) {
                self.states[target as usize].derived_mask =
                    Some((select_lanes[side], saved, condition));
            } else {
                self.emit(select_lanes[side], pending, &sources);
            }
        }
        let continuing = (0..2).find(|&side| self.plan.carries_lanes(node, side));
        match (continuing, saved) {
            (Some(side), Some(saved)) => {
                self.emit(
                    [self.mask.and_save_exec, self.mask.and_not_save_exec][side],
                    saved,
                    &[condition.into()],
                );
            }
            (Some(side), None) => self.emit(
                select_lanes[side],
                Operand::EXEC,
                &[Operand::EXEC, condition.into()],
            ),
            (None, Some(saved)) => self.emit(self.mask.mov, saved, &[Operand::EXEC]),
            (None, None) => {}
        }
        let exit = match continuing.map(|side| planned.routes[side].wave_goes_to) {
            Some(Destination::Body(near)) => {
                self.enter_unless_empty(near, planned.when_branch_empties)
            }
            _ => self.jump_to(planned.when_branch_empties),
        };
        self.end_block(exit);
    }
}
