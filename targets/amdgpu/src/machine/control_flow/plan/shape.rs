//! The plan's graph: its nodes, its loops, and where all lanes meet again.

use super::parked::ParkedSet;
use super::{Destination, Loop, NONE, Node, NodeKind, Plan, Route, Successors};
use crate::machine::Error;

impl Plan {
    pub(super) fn add_nodes(&mut self, blocks: &[Successors]) {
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
            parked_at_gate: ParkedSet::EMPTY,
            parked_at_body: ParkedSet::EMPTY,
        });
        node
    }

    /// Redirects edges to preheaders and latches, and seeds each `region_start` with the earliest source.
    pub(super) fn connect_nodes(&mut self, blocks: &[Successors]) -> Result<(), Error> {
        for (block, successors) in blocks.iter().enumerate() {
            let source = self.node_of_block[block];
            self.node_mut(source).divergent = successors.divergent;
            for (side, &target) in successors.targets.iter().enumerate() {
                if target == NONE {
                    continue;
                }
                let target = self.entrance(source, self.node_of_block[target as usize]);
                let origin = self.origin(source, target).ok_or_else(|| {
                    Error::Internal(format!("block {block} jumps into the middle of a loop"))
                })?;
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

    /// Where an edge really leads: for a loop's header, to its preheader or its latch.
    fn entrance(&self, source: u32, target: u32) -> u32 {
        let around = self.loops.get(self.node(target).enclosing_loop as usize);
        match around.filter(|around| around.preheader + 1 == target) {
            Some(headed) if source < target => headed.preheader,
            Some(headed) => headed.latch,
            None => target,
        }
    }

    /// Where an edge starts as seen from its target: lanes that leave a loop come from its preheader. `None` if it
    /// enters a loop from the side.
    fn origin(&self, source: u32, target: u32) -> Option<u32> {
        let target_loop = self.node(target).enclosing_loop;
        let around = self.loops.get(target_loop as usize);
        if around.is_some_and(|around| source <= around.preheader) {
            return None;
        }
        let mut origin = source;
        while self.node(origin).enclosing_loop != target_loop {
            origin = self.loops[self.node(origin).enclosing_loop as usize].preheader;
        }
        Some(origin)
    }

    /// Widens each region until no edge enters it from the side, then sees whether any edge leaves it.
    pub(super) fn find_reconvergence(&mut self) {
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
}
