//! Decides where the wave goes after each block, without changing the graph's shape.
//!
//! The wave visits blocks in layout order. Lanes that want a block which is not next are *parked* in that block's
//! pending mask, and the wave may never jump over a block that could hold parked lanes. Such a block gets a *gate* in
//! front of it, which turns its lanes back on or skips it. This is partial linearization (Moll and Hack, "Partial
//! Control-Flow Linearization", PLDI 2018): a uniform branch stays a scalar branch wherever nothing is parked.
//!
//! ```text
//! if (lane < n) a; else b; c;       entry   parks the lanes for b, and goes to b's gate if none is left
//!                                   a       goes on to b's gate, since lanes may wait there
//!                                   gate b  turns those lanes on, or goes to c's gate if there are none
//!                                   gate c  restores the mask that the entry saved
//! ```
//!
//! One forward walk carries the set of nodes with parked lanes along each edge that the wave takes. A loop is planned
//! as if nothing were parked outside it, and is then one node with many edges.

use crate::machine::Error;

pub(super) const NONE: u32 = u32::MAX;

/// The successors of one block, by position in the layout.
#[derive(Clone, Copy)]
pub(super) struct Successors {
    pub targets: [u32; 2],
    pub divergent: bool,
}

/// Every loop gets one preheader and one latch, so that the rest of the graph is acyclic.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(super) enum NodeKind {
    Block(u32),
    Preheader,
    Latch,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(super) enum Destination {
    Nowhere,
    Gate(u32),
    Body(u32),
}

/// What happens to the lanes that take one edge.
#[derive(Clone, Copy, Debug)]
pub(super) struct Route {
    pub parks: bool,
    pub wave_goes_to: Destination,
}

#[derive(Clone, Debug)]
pub(super) struct Node {
    pub kind: NodeKind,
    pub targets: [u32; 2],
    pub divergent: bool,
    /// The innermost loop, or `NONE`.
    pub enclosing_loop: u32,
    pub incoming_edges: u32,
    /// The latest node that every lane and the wave pass before this one, outside any loop that ends in between.
    pub region_start: u32,
    /// Every lane of `region_start` arrives here, so the gate restores a saved mask and nobody needs to park.
    pub reconverges: bool,
    pub gated: bool,
    /// The wave can reach the gate with active lanes that belong elsewhere.
    pub gate_sees_other_lanes: bool,
    pub routes: [Route; 2],
    /// Where the wave goes when a divergent branch leaves no lane active.
    pub when_branch_empties: Destination,
    /// Where the wave goes when the gate finds no lane.
    pub when_gate_empty: Destination,
    parked_at_gate: ParkedSet,
    parked_at_body: ParkedSet,
}

#[derive(Clone, Debug)]
pub(super) struct Loop {
    pub preheader: u32,
    pub latch: u32,
    pub parent: u32,
    pub depth: u32,
    /// Some lanes may have left while others go round.
    pub divergent: bool,
}

/// The nodes that may hold parked lanes: a sorted list whose tails are shared, so that nesting costs nothing.
type ParkedSet = u32;

#[derive(Clone, Copy)]
struct ParkedCell {
    node: u32,
    rest: ParkedSet,
}

/// A decision about the wave that is written into the plan once it is known.
#[derive(Clone, Copy)]
enum Decision {
    Edge { node: u32, side: u8 },
    BranchEmpties(u32),
    GateEmpty(u32),
}

/// A way out of the loop being planned, which is settled at the loop's end.
#[derive(Clone, Copy)]
enum LoopExit {
    /// No lane remains in the loop, and the wave needs a destination.
    Wave(Decision),
    /// Lanes were parked at a node after the loop.
    Parked(u32),
}

#[derive(Default)]
pub(super) struct Plan {
    pub nodes: Vec<Node>,
    pub loops: Vec<Loop>,
    pub node_of_block: Vec<u32>,
    cells: Vec<ParkedCell>,
    exits: Vec<LoopExit>,
    /// For each open loop, where its part of `exits` begins.
    open_loops: Vec<(u32, usize)>,
    scratch: Vec<u32>,
}

impl Plan {
    pub(super) fn compute(&mut self, blocks: &[Successors]) -> Result<(), Error> {
        self.cells.clear();
        self.exits.clear();
        self.open_loops.clear();
        self.add_nodes(blocks);
        self.connect_nodes(blocks)?;
        self.find_reconvergence();
        for node in 0..self.nodes.len() as u32 {
            self.route(node);
        }
        Ok(())
    }

    pub(super) fn node(&self, node: u32) -> &Node {
        &self.nodes[node as usize]
    }

    fn node_mut(&mut self, node: u32) -> &mut Node {
        &mut self.nodes[node as usize]
    }

    pub(super) fn loop_depth(&self, node: u32) -> u32 {
        self.loops
            .get(self.node(node).enclosing_loop as usize)
            .map_or(0, |enclosing| enclosing.depth)
    }

    /// Whether lanes may be waiting elsewhere than at the last node while this one runs.
    pub(super) fn leaves_lanes_waiting(&self, mut node: u32) -> bool {
        loop {
            if (self.first(self.node(node).parked_at_body) as usize) < self.nodes.len() - 1 {
                return true;
            }
            match self.loops.get(self.node(node).enclosing_loop as usize) {
                Some(enclosing) if enclosing.divergent => return true,
                Some(enclosing) => node = enclosing.preheader,
                None => return false,
            }
        }
    }

    /// The block whose parameters an edge to this node fills.
    pub(super) fn block_entered_by(&self, node: u32) -> u32 {
        let entered = match self.node(node).kind {
            NodeKind::Block(block) => return block,
            NodeKind::Preheader => node + 1,
            NodeKind::Latch => self.loops[self.node(node).enclosing_loop as usize].preheader + 1,
        };
        self.block_entered_by(entered)
    }

    /// Whether the lanes of an edge are still active when the wave gets to its target, so that none needs parking.
    pub(super) fn carries_lanes(&self, node: u32, side: usize) -> bool {
        let target = self.node(node).targets[side];
        match self.node(node).routes[side].wave_goes_to {
            Destination::Body(_) => true,
            Destination::Gate(gate) => {
                gate == target
                    && !self.node(gate).gate_sees_other_lanes
                    && !self.node(gate).reconverges
            }
            Destination::Nowhere => false,
        }
    }

    /// Whether the lanes of an edge have to be added to its target's pending mask.
    pub(super) fn must_park(&self, node: u32, side: usize) -> bool {
        let Node {
            routes, targets, ..
        } = self.node(node);
        routes[side].parks
            && !self.node(targets[side]).reconverges
            && !self.carries_lanes(node, side)
    }

    fn add_nodes(&mut self, blocks: &[Successors]) {
        self.nodes.clear();
        self.loops.clear();
        self.node_of_block.clear();
        let mut last_back_edge = std::mem::take(&mut self.scratch);
        last_back_edge.clear();
        last_back_edge.resize(blocks.len(), NONE);
        for (block, successors) in blocks.iter().enumerate() {
            for target in successors
                .targets
                .into_iter()
                .filter(|&target| target as usize <= block)
            {
                last_back_edge[target as usize] = block as u32;
            }
        }
        let mut current = NONE;
        for (block, &loop_end) in last_back_edge.iter().enumerate() {
            if loop_end != NONE {
                let preheader = self.add_node(NodeKind::Preheader, current);
                self.node_mut(preheader).targets[0] = preheader + 1;
                let depth = self.loop_depth(preheader) + 1;
                // Until the loop closes, `latch` holds the last block that must be inside it.
                self.loops.push(Loop {
                    preheader,
                    latch: loop_end,
                    parent: current,
                    depth,
                    divergent: false,
                });
                current = self.loops.len() as u32 - 1;
            }
            let node = self.add_node(NodeKind::Block(block as u32), current);
            self.node_of_block.push(node);
            while current != NONE && self.loops[current as usize].latch as usize <= block {
                self.loops[current as usize].latch = self.add_node(NodeKind::Latch, current);
                current = self.loops[current as usize].parent;
            }
        }
        self.scratch = last_back_edge;
    }

    fn add_node(&mut self, kind: NodeKind, enclosing_loop: u32) -> u32 {
        let node = self.nodes.len() as u32;
        self.nodes.push(Node {
            kind,
            targets: [NONE; 2],
            divergent: false,
            enclosing_loop,
            incoming_edges: 0,
            region_start: node,
            reconverges: false,
            gated: false,
            gate_sees_other_lanes: false,
            routes: [Route {
                parks: false,
                wave_goes_to: Destination::Nowhere,
            }; 2],
            when_branch_empties: Destination::Nowhere,
            when_gate_empty: Destination::Nowhere,
            parked_at_gate: NONE,
            parked_at_body: NONE,
        });
        node
    }

    /// Redirects edges to preheaders and latches, and seeds each `region_start` with the earliest source.
    fn connect_nodes(&mut self, blocks: &[Successors]) -> Result<(), Error> {
        for (block, successors) in blocks.iter().enumerate() {
            let source = self.node_of_block[block];
            self.node_mut(source).divergent = successors.divergent;
            for (side, &target_block) in successors
                .targets
                .iter()
                .enumerate()
                .filter(|(_, target)| **target != NONE)
            {
                let mut target = self.node_of_block[target_block as usize];
                if let Some(entered) = self.loops.get(self.node(target).enclosing_loop as usize)
                    && entered.preheader + 1 == target
                {
                    target = if source < target {
                        entered.preheader
                    } else {
                        entered.latch
                    };
                }
                let target_loop = self.node(target).enclosing_loop;
                if self
                    .loops
                    .get(target_loop as usize)
                    .is_some_and(|entered| source <= entered.preheader)
                {
                    return Err(Error::Internal(format!(
                        "block {block} jumps into the middle of a loop"
                    )));
                }
                // Seen from outside, lanes that leave a loop come from its preheader.
                let (mut origin, mut left) = (source, self.node(source).enclosing_loop);
                while left != target_loop {
                    let Loop {
                        preheader, parent, ..
                    } = self.loops[left as usize];
                    (origin, left) = (preheader, parent);
                }
                self.node_mut(source).targets[side] = target;
                let target = self.node_mut(target);
                target.incoming_edges += 1;
                target.region_start = target.region_start.min(origin);
            }
        }
        for index in 0..self.loops.len() {
            let preheader = self.loops[index].preheader;
            self.node_mut(preheader + 1).region_start = preheader;
        }
        Ok(())
    }

    /// Widens each region until no edge enters it from the side, then sees whether any edge leaves it.
    fn find_reconvergence(&mut self) {
        let mut jumpers = std::mem::take(&mut self.scratch);
        jumpers.clear();
        for node in 0..self.nodes.len() as u32 {
            let mut start = self.node(node).region_start;
            let mut cursor = node.saturating_sub(1);
            while cursor > start {
                let inner_start = self.node(cursor).region_start;
                start = start.min(inner_start);
                cursor = inner_start.min(cursor - 1);
            }
            let jumps_past = |jumper: u32| {
                self.node(jumper)
                    .targets
                    .iter()
                    .any(|&to| to != NONE && to > node)
            };
            while jumpers.last().is_some_and(|&jumper| !jumps_past(jumper)) {
                jumpers.pop();
            }
            let reconverges = jumpers.last().is_none_or(|&jumper| jumper < start);
            jumpers.push(node);
            let node = self.node_mut(node);
            (node.region_start, node.reconverges) = (start, reconverges);
        }
        self.scratch = jumpers;
    }

    fn route(&mut self, node: u32) {
        if self.node(node).gated {
            let others = self.cells[self.node(node).parked_at_gate as usize].rest;
            if !self.node(node).reconverges {
                self.go_to_next_parked(Decision::GateEmpty(node), others);
            }
            self.node_mut(node).parked_at_body = self.union(self.node(node).parked_at_body, others);
        }
        let Node {
            kind,
            targets,
            divergent,
            enclosing_loop,
            parked_at_body: parked,
            ..
        } = *self.node(node);
        match kind {
            NodeKind::Preheader => {
                self.node_mut(node).routes[0].wave_goes_to = Destination::Body(node + 1);
                self.open_loops
                    .push((self.node(node + 1).enclosing_loop, self.exits.len()));
            }
            NodeKind::Latch => {
                let header = self.loops[enclosing_loop as usize].preheader + 1;
                self.node_mut(node).routes[0].wave_goes_to = Destination::Body(header);
                self.close_loop();
            }
            NodeKind::Block(_) if divergent => self.route_divergent_branch(node, parked),
            NodeKind::Block(_) => {
                for side in (0..2).filter(|&side| targets[side as usize] != NONE) {
                    self.route_whole_wave(node, side, parked);
                }
            }
        }
    }

    /// An edge that all active lanes take together.
    fn route_whole_wave(&mut self, node: u32, side: u8, parked: ParkedSet) {
        let target = self.node(node).targets[side as usize];
        let decision = Decision::Edge { node, side };
        if parked == NONE && self.leaves_loop(target) {
            self.exits.push(LoopExit::Wave(decision));
        } else if target < self.first(parked) {
            self.go_to_body(node, side, parked);
        } else {
            let parked = self.park(node, side, parked);
            self.go_to_next_parked(decision, parked);
        }
    }

    fn route_divergent_branch(&mut self, node: u32, parked: ParkedSet) {
        let targets = self.node(node).targets;
        let near = u8::from(targets[1] < targets[0]);
        let mut parked = self.park(node, 1 - near, parked);
        if targets[near as usize] < self.first(parked) && !self.leaves_loop(targets[near as usize])
        {
            self.go_to_body(node, near, parked);
        } else {
            parked = self.park(node, near, parked);
            if self.first(parked) == targets[near as usize] {
                self.node_mut(node).routes[near as usize].wave_goes_to =
                    Destination::Gate(targets[near as usize]);
            }
        }
        self.go_to_next_parked(Decision::BranchEmpties(node), parked);
    }

    fn go_to_body(&mut self, node: u32, side: u8, parked: ParkedSet) {
        let target = self.node(node).targets[side as usize];
        self.node_mut(node).routes[side as usize].wave_goes_to = Destination::Body(target);
        self.node_mut(target).parked_at_body = self.union(self.node(target).parked_at_body, parked);
    }

    fn go_to_next_parked(&mut self, decision: Decision, parked: ParkedSet) {
        if parked == NONE {
            // Outside every loop some lane is always left, so this cannot happen at run time.
            if !self.open_loops.is_empty() {
                self.exits.push(LoopExit::Wave(decision));
            }
            return;
        }
        let next = self.first(parked);
        let gate = Destination::Gate(next);
        let other_lanes = match decision {
            Decision::Edge { node, side } => {
                let node = self.node_mut(node);
                node.routes[side as usize].wave_goes_to = gate;
                node.targets[side as usize] != next
            }
            Decision::BranchEmpties(node) => {
                let node = self.node_mut(node);
                node.when_branch_empties = gate;
                node.routes
                    .iter()
                    .all(|route| route.wave_goes_to == Destination::Nowhere)
            }
            Decision::GateEmpty(node) => {
                self.node_mut(node).when_gate_empty = gate;
                false
            }
        };
        let parked = self.union(self.node(next).parked_at_gate, parked);
        let next = self.node_mut(next);
        (next.gated, next.parked_at_gate) = (true, parked);
        next.gate_sees_other_lanes |= other_lanes;
    }

    fn park(&mut self, node: u32, side: u8, parked: ParkedSet) -> ParkedSet {
        self.node_mut(node).routes[side as usize].parks = true;
        self.park_at(self.node(node).targets[side as usize], parked)
    }

    fn park_at(&mut self, target: u32, parked: ParkedSet) -> ParkedSet {
        match self.open_loops.last() {
            Some(&(current, _)) if self.leaves_loop(target) => {
                self.loops[current as usize].divergent = true;
                self.exits.push(LoopExit::Parked(target));
                parked
            }
            _ => {
                let single = self.cons(target, NONE);
                self.union(parked, single)
            }
        }
    }

    fn leaves_loop(&self, target: u32) -> bool {
        self.open_loops
            .last()
            .is_some_and(|&(current, _)| target > self.loops[current as usize].latch)
    }

    /// From outside, a loop is one block with many edges, which are divergent if any lane was ever parked beyond it.
    fn close_loop(&mut self) {
        let Some((closed, first_exit)) = self.open_loops.pop() else {
            return;
        };
        let Loop {
            preheader,
            divergent,
            ..
        } = self.loops[closed as usize];
        let mut parked = self.node(preheader).parked_at_body;
        let exits = self.exits.split_off(first_exit);
        if !divergent {
            for exit in exits {
                if let LoopExit::Wave(Decision::Edge { node, side }) = exit {
                    self.route_whole_wave(node, side, parked);
                }
            }
            return;
        }
        let mut targets: Vec<u32> = Vec::with_capacity(exits.len());
        for &exit in &exits {
            match exit {
                LoopExit::Parked(target) => targets.push(target),
                LoopExit::Wave(Decision::Edge { node, side }) => {
                    self.node_mut(node).routes[side as usize].parks = true;
                    targets.push(self.node(node).targets[side as usize]);
                }
                LoopExit::Wave(_) => {}
            }
        }
        targets.sort_unstable();
        targets.dedup();
        for &target in targets.iter().rev() {
            parked = self.park_at(target, parked);
        }
        for exit in exits {
            if let LoopExit::Wave(decision) = exit {
                self.go_to_next_parked(decision, parked);
            }
        }
    }

    fn first(&self, set: ParkedSet) -> u32 {
        self.cells.get(set as usize).map_or(NONE, |cell| cell.node)
    }

    fn cons(&mut self, node: u32, rest: ParkedSet) -> ParkedSet {
        self.cells.push(ParkedCell { node, rest });
        self.cells.len() as u32 - 1
    }

    /// Merges up to the shared tail, and returns an operand unchanged if it contains the other.
    fn union(&mut self, left: ParkedSet, right: ParkedSet) -> ParkedSet {
        self.scratch.clear();
        let (mut left_rest, mut right_rest) = (left, right);
        let (mut left_is_all, mut right_is_all) = (true, true);
        while left_rest != right_rest && left_rest != NONE && right_rest != NONE {
            let (from_left, from_right) = (
                self.cells[left_rest as usize],
                self.cells[right_rest as usize],
            );
            self.scratch.push(from_left.node.min(from_right.node));
            if from_left.node <= from_right.node {
                left_rest = from_left.rest;
            }
            if from_right.node <= from_left.node {
                right_rest = from_right.rest;
            }
            left_is_all &= from_left.node <= from_right.node;
            right_is_all &= from_right.node <= from_left.node;
        }
        if left_is_all && (right_rest == NONE || right_rest == left_rest) {
            return left;
        }
        if right_is_all && (left_rest == NONE || right_rest == left_rest) {
            return right;
        }
        let mut merged = left_rest.min(right_rest);
        while let Some(node) = self.scratch.pop() {
            merged = self.cons(node, merged);
        }
        merged
    }
}
