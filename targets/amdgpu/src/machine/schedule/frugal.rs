//! An order of a region that needs few registers.
//!
//! The source's order serves if it is roomy. Otherwise the region is listed from its end, always taking the node that
//! makes the fewest dwords live, and the latest among equals. That sinks each load to its first reader, and draws the
//! readers of a live value together: a tile of matrix products comes out one step of the sum at a time, whichever way
//! its loops were nested. Being greedy it can go astray, so a timid variant runs too, which departs from the source
//! only where that is free. Where neither fits the register file, each node is also tried as late as its
//! dependences allow, which keeps sums of equal length in step. The order with the lowest peak wins.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use warpwave_amdgpu_isa::ADDRESSABLE_VECTORS;

use super::graph::{Graph, Region};
use crate::machine::ir::Bank;
use crate::machine::registers::Pressure;

enum Variant {
    Timid,
    Greedy,
    InStep,
}

#[derive(Clone, Copy, Default)]
struct NodeState {
    unlisted_successors: u32,
    /// By how much the pressure above it would exceed that below.
    cost: i32,
    is_listed: bool,
}

#[derive(Default)]
pub(super) struct Frugal {
    nodes: Vec<NodeState>,
    /// By value: how many readers are still to come, or whether one has been listed.
    counts: Vec<u32>,
    ready: BinaryHeap<(Reverse<i32>, u32)>,
    candidate: Vec<u32>,
}

impl Frugal {
    /// Appends the region's nodes to `order`, and returns their peak.
    pub(super) fn order(
        &mut self,
        graph: &Graph,
        region: &Region,
        roomy: Pressure,
        order: &mut Vec<u32>,
    ) -> Pressure {
        let start = order.len();
        order.extend(region.nodes.clone());
        let mut best = self.peak(graph, region, &order[start..]);
        let floor = roomy.max(region.at_start);
        let excess = |peak: Pressure| {
            let over = peak.max(floor) - floor;
            over.vectors() + over[Bank::Scalar]
        };
        let counts_scalars = best[Bank::Scalar] > roomy[Bank::Scalar];
        for variant in [Variant::Timid, Variant::Greedy, Variant::InStep] {
            if excess(best) == 0 {
                break;
            }
            let mut candidate = std::mem::take(&mut self.candidate);
            let mut list = |ceiling| {
                self.list_backwards(graph, region, ceiling, counts_scalars, &mut candidate)
            };
            match variant {
                Variant::Timid => list(1),
                Variant::Greedy => list(i32::MAX),
                Variant::InStep if best[Bank::Vector] <= ADDRESSABLE_VECTORS as i32 => break,
                Variant::InStep => self.list_in_step(graph, region, &mut candidate),
            }
            let peak = self.peak(graph, region, &candidate);
            if excess(peak) < excess(best) {
                order[start..].copy_from_slice(&candidate);
                best = peak;
            }
            self.candidate = candidate;
        }
        best
    }

    pub(super) fn peak(&mut self, graph: &Graph, region: &Region, order: &[u32]) -> Pressure {
        let values = &graph.values[region.values.start as usize..region.values.end as usize];
        self.counts.clear();
        self.counts.extend(values.iter().map(|value| value.readers));
        let (mut pressure, mut peak) = (region.at_start, region.at_start);
        for &node in order {
            for read in graph.reads(node) {
                let value = (read.value - region.values.start) as usize;
                self.counts[value] -= 1;
                pressure.release(values[value].bank, self.counts[value] == 0);
            }
            pressure += graph.node(node).defines;
            peak = peak.max(pressure);
        }
        peak
    }

    /// Sorts the nodes by the longest path from each to the region's end.
    fn list_in_step(&mut self, graph: &Graph, region: &Region, order: &mut Vec<u32>) {
        let local = |node: u32| (node - region.nodes.start) as usize;
        let heights = &mut self.counts;
        heights.clear();
        heights.resize(region.nodes.len(), 0);
        for node in region.nodes.clone().rev() {
            let later = graph
                .successors(node)
                .filter(|edge| region.nodes.contains(&edge.to));
            heights[local(node)] = later
                .map(|edge| heights[local(edge.to)] + 1)
                .max()
                .unwrap_or(0);
        }
        order.clear();
        order.extend(region.nodes.clone());
        order.sort_by_key(|&node| Reverse(heights[local(node)]));
    }

    /// From `ceiling` on, all costs count as equal.
    fn list_backwards(
        &mut self,
        graph: &Graph,
        region: &Region,
        ceiling: i32,
        counts_scalars: bool,
        order: &mut Vec<u32>,
    ) {
        let weight = |value: u32| {
            i32::from(counts_scalars || graph.values[value as usize].bank != Bank::Scalar)
        };
        let local = |node: u32| (node - region.nodes.start) as usize;
        let entry = |state: &NodeState, node| (Reverse(state.cost.min(ceiling)), node);
        self.counts.clear();
        self.counts.resize(region.values.len(), 0);
        self.nodes.clear();
        for node in region.nodes.clone() {
            let defines = graph.node(node).defines;
            let freed = defines.vectors()
                + if counts_scalars {
                    defines[Bank::Scalar]
                } else {
                    0
                };
            let read: i32 = graph
                .reads(node)
                .iter()
                .map(|read| weight(read.value))
                .sum();
            let successors = graph
                .successors(node)
                .filter(|edge| region.nodes.contains(&edge.to));
            let state = NodeState {
                unlisted_successors: successors.count() as u32,
                cost: read - freed,
                is_listed: false,
            };
            if state.unlisted_successors == 0 {
                self.ready.push(entry(&state, node));
            }
            self.nodes.push(state);
        }
        order.clear();
        // A node is queued again whenever its cost falls, and its cheapest entry comes out first.
        while let Some((_, node)) = self.ready.pop() {
            if std::mem::replace(&mut self.nodes[local(node)].is_listed, true) {
                continue;
            }
            order.push(node);
            for read in graph
                .reads(node)
                .iter()
                .filter(|read| weight(read.value) > 0)
            {
                if std::mem::replace(
                    &mut self.counts[(read.value - region.values.start) as usize],
                    1,
                ) > 0
                {
                    continue;
                }
                for reader in graph.readers(read.value).filter(|&reader| reader != node) {
                    let state = &mut self.nodes[local(reader)];
                    state.cost -= 1;
                    if state.unlisted_successors == 0 && state.cost < ceiling {
                        self.ready.push(entry(state, reader));
                    }
                }
            }
            for edge in graph
                .predecessors(node)
                .iter()
                .filter(|edge| region.nodes.contains(&edge.from))
            {
                let state = &mut self.nodes[local(edge.from)];
                state.unlisted_successors -= 1;
                if state.unlisted_successors == 0 {
                    self.ready.push(entry(state, edge.from));
                }
            }
        }
        order.reverse();
    }
}
