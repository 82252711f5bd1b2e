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

mod parked;
mod routes;
mod shape;

use self::parked::{ParkedSet, ParkedSets};
use self::routes::LoopExit;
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

#[derive(Default)]
pub(super) struct Plan {
    pub nodes: Vec<Node>,
    pub loops: Vec<Loop>,
    pub node_of_block: Vec<u32>,
    parked: ParkedSets,
    exits: Vec<LoopExit>,
    /// For each open loop, where its part of `exits` begins.
    open_loops: Vec<(u32, usize)>,
    scratch: Vec<u32>,
}

impl Plan {
    pub(super) fn compute(&mut self, blocks: &[Successors]) -> Result<(), Error> {
        self.parked.clear();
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
            if (self.parked.first(self.node(node).parked_at_body) as usize) < self.nodes.len() - 1 {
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
}
