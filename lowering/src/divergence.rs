//! Finds the values that are the same in every thread of a wave.
//!
//! A value diverges if an operand does, if it is a parameter of a block where the arms of a divergent branch meet, or
//! if it is read after a loop that threads leave at different times. Blocks are in topological order, so the arms of a
//! branch lie in an interval: up to the first block that no edge from inside the interval jumps over.

use cranelift_entity::{EntityRef, SecondaryMap};
use warpwave_core::dag::{Dag, NodeId, Op};
use warpwave_core::ir::BlockId;

/// A chain of loop-carried values can need a sweep for each link. After this many, all of them count as divergent.
const MAX_SWEEPS: u32 = 12;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Uniformity {
    /// The wave holds it once.
    #[default]
    Shared,
    /// Every thread holds its own copy of the same value, because the shared unit cannot compute it.
    Replicated,
    Divergent,
}

/// What a target says of a node.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rule {
    /// As its least uniform operand, and at best this.
    AtBest(Uniformity),
    /// This, whatever its operands are.
    Always(Uniformity),
    /// Shared, unless an operand diverges.
    SharedIfUniform,
}

#[derive(Clone, Copy, Default)]
struct BlockFacts {
    /// The first block at which all threads that pass this one's branch have met again.
    reconvergence: u32,
    /// The same; for a header, for all threads that enter its loop.
    region_end: u32,
    /// For a header: the header of the loop around its own.
    outer_loop: Option<BlockId>,
    /// For a header: whether threads may leave its loop, or go round it, by different edges or at different times.
    is_divergent_loop: bool,
}

/// A divergent branch or loop whose threads may not have met again.
#[derive(Clone, Copy)]
struct Split {
    last_branch: BlockId,
    reconvergence: u32,
}

/// The results for one function. It keeps its memory for the next.
#[derive(Default)]
pub struct Divergence {
    nodes: Vec<Uniformity>,
    escapes: Vec<bool>,
    blocks: SecondaryMap<BlockId, BlockFacts>,
    headers: Vec<BlockId>,
    splits: Vec<Split>,
}

impl Divergence {
    /// `rule` is asked about every live node but block parameters, branches and floating nodes.
    pub fn analyze(&mut self, dag: &Dag, uses: &[u32], rule: impl Fn(NodeId) -> Rule) {
        self.nodes.clear();
        self.nodes.resize(dag.node_count(), Uniformity::Shared);
        self.escapes.clear();
        self.escapes.resize(dag.node_count(), false);
        self.find_regions(dag);
        for sweep in 1.. {
            self.sweep(dag, uses, &rule);
            let floor = if sweep < MAX_SWEEPS {
                Uniformity::Shared
            } else {
                Uniformity::Divergent
            };
            let mut changed = false;
            for index in 0..self.headers.len() {
                let header = self.headers[index];
                let latches = dag
                    .predecessors(header)
                    .iter()
                    .filter(|&&from| from >= header)
                    .count();
                let is_join = latches > 1 && self.blocks[header].is_divergent_loop;
                changed |= self.update_params(
                    dag,
                    uses,
                    header,
                    if is_join {
                        Uniformity::Divergent
                    } else {
                        floor
                    },
                );
            }
            if !changed {
                break;
            }
        }
    }

    /// Of a value where it is defined, or of a branch's condition where it is tested.
    #[inline]
    pub fn of(&self, id: NodeId) -> Uniformity {
        self.nodes[id.index()]
    }

    /// Whether the value is read after a divergent loop that defines it, so that each thread must keep its last.
    #[inline]
    pub fn escapes(&self, id: NodeId) -> bool {
        self.escapes[id.index()]
    }

    /// Whether a divergent loop holds `definition` but not `reader`.
    #[inline]
    pub fn leaves_loop(&self, dag: &Dag, definition: BlockId, reader: BlockId) -> bool {
        let mut enclosing = dag.blocks[definition].loop_header;
        while let Some(header) =
            enclosing.filter(|&header| reader < header || reader > dag.blocks[header].loop_end)
        {
            if self.blocks[header].is_divergent_loop {
                return true;
            }
            enclosing = self.blocks[header].outer_loop;
        }
        false
    }

    fn find_regions(&mut self, dag: &Dag) {
        self.blocks.clear();
        self.blocks.resize(dag.blocks.len());
        self.headers.clear();
        let mut innermost: Option<BlockId> = None;
        for (block, _) in dag
            .blocks
            .iter()
            .filter(|&(block, data)| data.loop_header == Some(block))
        {
            while let Some(ended) = innermost.filter(|&header| dag.blocks[header].loop_end < block)
            {
                innermost = self.blocks[ended].outer_loop;
            }
            self.blocks[block].outer_loop = innermost.replace(block);
            self.headers.push(block);
        }
        for (block, data) in dag.blocks.iter().rev() {
            // Threads that go round a loop meet the others only after it.
            let reach = |&to: &BlockId| {
                if to > block {
                    to.as_u32()
                } else {
                    dag.blocks[to].loop_end.as_u32() + 1
                }
            };
            let next = block.as_u32() + 1;
            let reconvergence = self.close(
                next,
                data.successors().iter().map(reach).fold(next, u32::max),
            );
            let loop_exit = if data.loop_header == Some(block) {
                data.loop_end.as_u32() + 1
            } else {
                0
            };
            self.blocks[block].region_end = self.close(reconvergence, reconvergence.max(loop_exit));
            self.blocks[block].reconvergence = reconvergence;
        }
    }

    /// Extends an interval until no edge from inside it passes its end. What it steps over is never visited again.
    fn close(&self, mut start: u32, end: u32) -> u32 {
        while start < end {
            start = self.blocks[BlockId::new(start as usize)].region_end;
        }
        start
    }

    fn sweep(&mut self, dag: &Dag, uses: &[u32], rule: &impl Fn(NodeId) -> Rule) {
        self.splits.clear();
        for (block, data) in dag.blocks.iter() {
            while self
                .splits
                .pop_if(|split| split.reconvergence < block.as_u32())
                .is_some()
            {}
            // Two arms can only meet here if they parted at or after the block's dominator.
            let is_join = dag
                .predecessors(block)
                .get(1)
                .is_some_and(|&second| second < block)
                && self
                    .splits
                    .last()
                    .is_some_and(|split| split.last_branch >= data.dominator);
            self.update_params(
                dag,
                uses,
                block,
                if is_join {
                    Uniformity::Divergent
                } else {
                    Uniformity::Shared
                },
            );
            for id in dag.nodes(block).filter(|id| uses[id.index()] != 0) {
                self.nodes[id.index()] = match dag[id].op {
                    op if op.is_floating() => continue,
                    Op::BlockParam | Op::Jump => continue,
                    Op::Branch(_) => self.read(dag, dag.operand(id, 0), block),
                    _ => {
                        let operands = dag
                            .operands(id)
                            .map(|operand| self.read(dag, operand, block))
                            .max();
                        match (rule(id), operands.unwrap_or_default()) {
                            (Rule::AtBest(best), operands) => best.max(operands),
                            (Rule::Always(uniformity), _) => uniformity,
                            (Rule::SharedIfUniform, Uniformity::Divergent) => Uniformity::Divergent,
                            (Rule::SharedIfUniform, _) => Uniformity::Shared,
                        }
                    }
                };
            }
            self.leave_block(dag, block);
        }
    }

    /// Records how the block's branch, and the loops that end with the block, split the wave.
    fn leave_block(&mut self, dag: &Dag, block: BlockId) {
        let mut enclosing = dag.blocks[block].loop_header;
        if dag.blocks[block].successors().len() == 2
            && self.of(dag.terminator(block)) == Uniformity::Divergent
        {
            self.split(dag, block, self.blocks[block].reconvergence, enclosing);
        }
        while let Some(header) = enclosing.filter(|&header| dag.blocks[header].loop_end == block) {
            let facts = self.blocks[header];
            enclosing = facts.outer_loop;
            if facts.is_divergent_loop {
                self.split(dag, block, facts.region_end, enclosing);
            }
        }
    }

    fn split(
        &mut self,
        dag: &Dag,
        last_branch: BlockId,
        reconvergence: u32,
        enclosing: Option<BlockId>,
    ) {
        self.splits.push(Split {
            last_branch,
            reconvergence,
        });
        if let Some(header) =
            enclosing.filter(|&header| reconvergence > dag.blocks[header].loop_end.as_u32())
        {
            self.blocks[header].is_divergent_loop = true;
        }
    }

    /// Returns whether any parameter became less uniform.
    fn update_params(
        &mut self,
        dag: &Dag,
        uses: &[u32],
        block: BlockId,
        floor: Uniformity,
    ) -> bool {
        let mut changed = false;
        for param in dag.params(block).filter(|param| uses[param.index()] != 0) {
            let known = self.of(param);
            let arguments = dag
                .predecessors(block)
                .iter()
                .map(|&from| dag.edge_argument(from, param));
            let found = arguments
                .map(|argument| self.read(dag, argument, block))
                .fold(known.max(floor), Ord::max);
            self.nodes[param.index()] = found;
            changed |= found != known;
        }
        changed
    }

    #[inline]
    fn read(&mut self, dag: &Dag, id: NodeId, reader: BlockId) -> Uniformity {
        let node = &dag[id];
        if node.block != reader
            && !node.op.is_floating()
            && self.leaves_loop(dag, node.block, reader)
        {
            self.escapes[id.index()] = true;
            return Uniformity::Divergent;
        }
        self.of(id)
    }
}
