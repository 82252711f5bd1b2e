//! The forward walk that decides, for each edge, whether its lanes park and where the wave goes.

use super::parked::ParkedSet;
use super::{Destination, Loop, NONE, Node, NodeKind, Plan};

/// A decision about the wave that is written into the plan once it is known.
#[derive(Clone, Copy)]
pub(super) enum Decision {
    Edge { node: u32, side: u8 },
    BranchEmpties(u32),
    GateEmpty(u32),
}

/// A way out of the loop being planned, which is settled at the loop's end.
#[derive(Clone, Copy)]
pub(super) enum LoopExit {
    /// No lane remains in the loop, and the wave needs a destination.
    Wave(Decision),
    /// Lanes were parked at a node after the loop.
    Parked(u32),
}

impl Plan {
    pub(super) fn route(&mut self, node: u32) {
        if self.node(node).gated {
            let others = self.parked.rest(self.node(node).parked_at_gate);
            if !self.node(node).reconverges {
                self.go_to_next_parked(Decision::GateEmpty(node), others);
            }
            self.node_mut(node).parked_at_body =
                self.parked.union(self.node(node).parked_at_body, others);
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
        if parked == ParkedSet::EMPTY && self.leaves_loop(target) {
            self.exits.push(LoopExit::Wave(decision));
        } else if target < self.parked.first(parked) {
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
        if targets[near as usize] < self.parked.first(parked)
            && !self.leaves_loop(targets[near as usize])
        {
            self.go_to_body(node, near, parked);
        } else {
            parked = self.park(node, near, parked);
            if self.parked.first(parked) == targets[near as usize] {
                self.node_mut(node).routes[near as usize].wave_goes_to =
                    Destination::Gate(targets[near as usize]);
            }
        }
        self.go_to_next_parked(Decision::BranchEmpties(node), parked);
    }

    fn go_to_body(&mut self, node: u32, side: u8, parked: ParkedSet) {
        let target = self.node(node).targets[side as usize];
        self.node_mut(node).routes[side as usize].wave_goes_to = Destination::Body(target);
        self.node_mut(target).parked_at_body =
            self.parked.union(self.node(target).parked_at_body, parked);
    }

    fn go_to_next_parked(&mut self, decision: Decision, parked: ParkedSet) {
        if parked == ParkedSet::EMPTY {
            // Outside every loop some lane is always left, so this cannot happen at run time.
            if !self.open_loops.is_empty() {
                self.exits.push(LoopExit::Wave(decision));
            }
            return;
        }
        let next = self.parked.first(parked);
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
        let parked = self.parked.union(self.node(next).parked_at_gate, parked);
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
            _ => self.parked.with(parked, target),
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
}
