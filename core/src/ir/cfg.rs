//! The control-flow graph of a body: predecessors, reverse post-order and dominators.

use super::{BlockId, Body};

const NONE: u32 = u32::MAX;

/// A snapshot of a body's control flow. [`Cfg::compute`] reuses the buffers of the last one.
#[derive(Default)]
pub struct Cfg {
    nodes: Vec<Node>,
    /// Block `b`'s predecessors are `predecessors[starts[b]..starts[b + 1]]`.
    starts: Vec<u32>,
    predecessors: Vec<BlockId>,
    order: Vec<BlockId>,
    /// The reachable blocks in the order in which the search first met them.
    visits: Vec<Visit>,
    stack: Vec<(u32, u32)>,
}

#[derive(Clone, Copy)]
struct Node {
    visit: u32,
    order: u32,
    /// The dominator subtree is numbered `tree_start..tree_start + tree_size`.
    tree_start: u32,
    tree_size: u32,
}

/// The state of the Lengauer-Tarjan algorithm. Each number is an index into [`Cfg::visits`].
#[derive(Clone, Copy)]
struct Visit {
    block: BlockId,
    dominator: u32,
    ancestor: u32,
    semi: u32,
    label: u32,
    bucket: u32,
    next_in_bucket: u32,
}

impl Cfg {
    pub fn new(body: &Body) -> Cfg {
        let mut cfg = Cfg::default();
        cfg.compute(body);
        cfg
    }

    /// Every block must end with a terminator.
    pub fn compute(&mut self, body: &Body) {
        self.find_predecessors(body);
        self.search(body);
        self.find_dominators();
        self.number_tree();
    }

    /// One entry for each edge, unreachable ones too, in block order.
    pub fn predecessors(&self, block: BlockId) -> &[BlockId] {
        let index = block.as_u32() as usize;
        &self.predecessors[self.starts[index] as usize..self.starts[index + 1] as usize]
    }

    /// The reachable blocks. Where the graph leaves a choice, a first successor comes before a second.
    pub fn reverse_post_order(&self) -> &[BlockId] {
        &self.order
    }

    /// A block's index in [`Cfg::reverse_post_order`], or `u32::MAX` if it is unreachable.
    pub fn order_of(&self, block: BlockId) -> u32 {
        self.node(block).order
    }

    pub fn is_reachable(&self, block: BlockId) -> bool {
        self.node(block).visit != NONE
    }

    /// `None` for the entry and for unreachable blocks.
    pub fn immediate_dominator(&self, block: BlockId) -> Option<BlockId> {
        let visit = self
            .visits
            .get(self.node(block).visit as usize)
            .filter(|_| block != BlockId::ENTRY)?;
        Some(self.visits[visit.dominator as usize].block)
    }

    /// A block dominates itself, and every block dominates an unreachable one.
    pub fn dominates(&self, above: BlockId, below: BlockId) -> bool {
        let (above, below) = (self.node(above), self.node(below));
        below.visit == NONE || below.tree_start.wrapping_sub(above.tree_start) < above.tree_size
    }

    /// A reachable block's index in a pre-order walk of the dominator tree.
    pub fn tree_order_of(&self, block: BlockId) -> u32 {
        self.node(block).tree_start
    }

    fn node(&self, block: BlockId) -> Node {
        self.nodes[block.as_u32() as usize]
    }

    fn node_mut(&mut self, block: BlockId) -> &mut Node {
        &mut self.nodes[block.as_u32() as usize]
    }

    fn find_predecessors(&mut self, body: &Body) {
        self.starts.clear();
        self.starts.resize(body.blocks.len() + 1, 0);
        for successor in body.blocks.keys().flat_map(|block| body.successors(block)) {
            self.starts[successor.as_u32() as usize] += 1;
        }
        let mut total = 0;
        for start in &mut self.starts {
            total += *start;
            *start = total;
        }
        self.predecessors.resize(total as usize, BlockId::ENTRY);
        for block in body.blocks.keys().rev() {
            for successor in body.successors(block) {
                let start = &mut self.starts[successor.as_u32() as usize];
                *start -= 1;
                self.predecessors[*start as usize] = block;
            }
        }
    }

    fn search(&mut self, body: &Body) {
        self.nodes.clear();
        self.nodes.resize(
            body.blocks.len(),
            Node {
                visit: NONE,
                order: NONE,
                tree_start: 0,
                tree_size: 0,
            },
        );
        self.order.clear();
        self.visits.clear();
        self.enter(BlockId::ENTRY, 0);
        while let Some((visit, taken)) = self.stack.last_mut() {
            let (visit, block) = (*visit, self.visits[*visit as usize].block);
            let next = body.successors(block).iter().nth_back(*taken as usize);
            *taken += 1;
            match next {
                Some(&successor) if self.is_reachable(successor) => {}
                Some(&successor) => self.enter(successor, visit),
                None => {
                    self.order.push(block);
                    self.stack.pop();
                }
            }
        }
        self.order.reverse();
        for (index, block) in self.order.iter().enumerate() {
            self.nodes[block.as_u32() as usize].order = index as u32;
        }
    }

    fn enter(&mut self, block: BlockId, parent: u32) {
        let index = self.visits.len() as u32;
        *self.node_mut(block) = Node {
            visit: index,
            order: NONE,
            tree_start: 0,
            tree_size: 1,
        };
        let (bucket, next_in_bucket) = (NONE, NONE);
        let visit = Visit {
            block,
            dominator: 0,
            ancestor: parent,
            semi: index,
            label: index,
            bucket,
            next_in_bucket,
        };
        self.visits.push(visit);
        self.stack.push((index, 0));
    }

    /// Lengauer and Tarjan, "A Fast Algorithm for Finding Dominators in a Flowgraph", with simple linking.
    fn find_dominators(&mut self) {
        for index in (1..self.visits.len()).rev() {
            let Visit {
                block,
                ancestor: parent,
                ..
            } = self.visits[index];
            let mut semi = parent;
            for edge in 0..self.predecessors(block).len() {
                let from = self.node(self.predecessors(block)[edge]).visit;
                if from != NONE {
                    let least = self.evaluate(from, index as u32 + 1);
                    semi = semi.min(self.visits[least as usize].semi);
                }
            }
            self.visits[index].semi = semi;
            self.visits[index].next_in_bucket =
                std::mem::replace(&mut self.visits[semi as usize].bucket, index as u32);
            let mut waiting = std::mem::replace(&mut self.visits[parent as usize].bucket, NONE);
            while waiting != NONE {
                let least = self.evaluate(waiting, index as u32);
                let is_lower =
                    self.visits[least as usize].semi < self.visits[waiting as usize].semi;
                self.visits[waiting as usize].dominator = if is_lower { least } else { parent };
                waiting = self.visits[waiting as usize].next_in_bucket;
            }
        }
        for index in 1..self.visits.len() {
            let Visit {
                dominator, semi, ..
            } = self.visits[index];
            if dominator != semi {
                self.visits[index].dominator = self.visits[dominator as usize].dominator;
            }
        }
    }

    /// The visit of least semidominator on the path above `start`, through the visits from `first_linked` on.
    fn evaluate(&mut self, start: u32, first_linked: u32) -> u32 {
        let mut top = start;
        while self.visits[top as usize].ancestor >= first_linked {
            self.stack.push((top, 0));
            top = self.visits[top as usize].ancestor;
        }
        while let Some((below, _)) = self.stack.pop() {
            let Visit {
                label, ancestor, ..
            } = self.visits[top as usize];
            if self.visits[label as usize].semi
                < self.visits[self.visits[below as usize].label as usize].semi
            {
                self.visits[below as usize].label = label;
            }
            self.visits[below as usize].ancestor = ancestor;
            top = below;
        }
        self.visits[start as usize].label
    }

    fn number_tree(&mut self) {
        for index in (1..self.visits.len()).rev() {
            let Visit {
                block, dominator, ..
            } = self.visits[index];
            let size = self.node(block).tree_size;
            let parent = self.node_mut(self.visits[dominator as usize].block);
            // For now the start is relative to the parent's.
            let start = parent.tree_size;
            parent.tree_size += size;
            self.node_mut(block).tree_start = start;
        }
        for index in 1..self.visits.len() {
            let Visit {
                block, dominator, ..
            } = self.visits[index];
            self.node_mut(block).tree_start +=
                self.node(self.visits[dominator as usize].block).tree_start;
        }
    }
}
