//! Orders instructions for latency, within the registers that a target occupancy leaves.
//!
//! A *region* is a run of instructions that nothing may leave. Each gets a dependence [`graph`] and a *frugal* order,
//! which needs few registers. The highest pressure of those orders decides how many waves can share a SIMD, and so how
//! many registers come free of charge. The [`list`] scheduler then spends those on moving instructions ahead of their
//! frugal place, so no schedule needs more than the limit or than the frugal order does.

mod frugal;
mod graph;
mod list;
mod memory;
mod requests;

use warpwave_amdgpu_isa::ADDRESSABLE_VECTORS;

use self::frugal::Frugal;
use self::graph::Graph;
use self::list::{Estimate, ListScheduler};
pub(crate) use self::requests::{Classes, Request};
use super::builder::Builder;
use super::ir::{Bank, Program};
use super::registers::{Liveness, Pressure};

/// Registers that are left to the gaps between tuples.
const VECTOR_MARGIN: i32 = 4;
/// More SGPRs than this would cost a wave on some processors, or leave too few for alignment.
const SCALAR_LIMIT: i32 = 80;
/// What a callable function may use before it has to save registers.
const UNSAVED: Pressure = Pressure([28, 38, 32]);
/// How many lower occupancies are tried for a function that waits for memory.
const OCCUPANCIES_TRIED: usize = 4;
/// When a schedule with fewer registers is tried too.
const MOST_NODES_SCHEDULED_TWICE: usize = 128;
const FEWEST_REGISTERS_HALVED: i32 = 8;

pub(super) struct Outcome {
    /// The most VGPRs and AGPRs together that keep the occupancy which the schedule was made for.
    pub vector_target: u32,
    /// Whether the wave spends much of its time stalled while loads wait for registers.
    pub is_starved: bool,
}

#[derive(Default)]
pub(super) struct Scheduler {
    graph: Graph,
    frugal: Frugal,
    list: ListScheduler,
    /// By node: where its instructions start, in the order that was applied last.
    slots: Vec<u32>,
    /// The nodes of each region, in its frugal order and in its schedule.
    frugal_order: Vec<u32>,
    schedule: Vec<u32>,
    frugal_peak: Pressure,
    limit: Pressure,
    peak: Pressure,
}

impl Scheduler {
    /// Finds the frugal orders, and returns their highest pressure.
    pub(super) fn prepare(&mut self, builder: &Builder, liveness: &Liveness) -> Pressure {
        let subtarget = builder.subtarget();
        self.graph.build(builder, liveness);
        self.slots.clear();
        let starts = self.graph.nodes.iter().map(|node| node.instructions.start);
        self.slots.extend(starts);
        let roomy = match builder.settings.is_kernel {
            true => Pressure([
                SCALAR_LIMIT,
                subtarget.vector_budget(u32::MAX) as i32 * 2 / 3,
                i32::MAX,
            ]),
            false => UNSAVED,
        };
        self.frugal_order.clear();
        self.frugal_order.reserve(self.graph.nodes.len());
        self.frugal_peak = self.graph.fixed_peak;
        for index in 0..self.graph.regions.len() {
            let region = self.graph.regions[index].clone();
            let start = self.frugal_order.len();
            let mut peak = self
                .frugal
                .order(&self.graph, &region, roomy, &mut self.frugal_order);
            let order = &mut self.frugal_order[start..];
            if region.has_groups {
                requests::form_groups(&mut self.graph, &region, order);
                peak = self.frugal.peak(&self.graph, &region, order);
            }
            self.frugal_peak = self.frugal_peak.max(peak);
        }
        self.frugal_peak
    }

    pub(super) fn apply_frugal_order(&mut self, program: &mut Program) {
        apply(&self.graph, &self.frugal_order, &mut self.slots, program);
    }

    pub(super) fn apply_schedule(&mut self, program: &mut Program) {
        apply(&self.graph, &self.schedule, &mut self.slots, program);
    }

    /// Schedules for the highest occupancy that the frugal orders allow, or for a lower one if that shortens each wave
    /// by more than it thins the waves out. `capacity` is what the allocator can hand out.
    pub(super) fn schedule(&mut self, builder: &mut Builder, capacity: Pressure) -> Outcome {
        let subtarget = builder.subtarget();
        let budget = builder.settings.wanted_vector_budget();
        let target_for = |registers| {
            subtarget
                .vector_budget(subtarget.occupancy(registers))
                .min(budget)
        };
        let needed = self.frugal_peak.vectors() + VECTOR_MARGIN;
        let mut target = target_for(needed as u32);
        let mut best = self.run(self.limit_for(target, builder, capacity));
        let mut tried = target;
        for _ in 0..OCCUPANCIES_TRIED {
            tried = target_for(tried + 1);
            let [waves, fewer_waves] =
                [target, tried].map(|registers| u64::from(subtarget.occupancy(registers)));
            let pays = |cycles: u64| cycles * waves < best.cycles * fewer_waves;
            if fewer_waves == waves
                || !builder.settings.is_kernel
                || !pays(best.cycles - best.starved)
            {
                break;
            }
            let estimate = self.run(self.limit_for(tried, builder, capacity));
            if pays(estimate.cycles) {
                (target, best) = (tried, estimate);
            }
        }
        let limit = self.limit_for(target, builder, capacity);
        if self.limit != limit {
            self.run(limit);
        }
        self.give_back_idle_registers(best);
        self.apply_schedule(&mut builder.program);
        Outcome {
            vector_target: target,
            is_starved: 4 * best.starved > best.cycles,
        }
    }

    /// In a short function, tries half the VGPRs that the schedule spends, and keeps that if it takes no longer.
    /// Other kernels' waves can use the rest.
    fn give_back_idle_registers(&mut self, estimate: Estimate) {
        let spent = estimate.peak[Bank::Vector] - self.frugal_peak[Bank::Vector];
        if self.graph.nodes.len() > MOST_NODES_SCHEDULED_TWICE || spent < FEWEST_REGISTERS_HALVED {
            return;
        }
        let mut limit = self.limit;
        limit[Bank::Vector] = self.frugal_peak[Bank::Vector] + spent / 2;
        let mut schedule = Vec::new();
        let thrifty = self
            .list
            .run(&self.graph, &self.frugal_order, limit, &mut schedule);
        if thrifty.cycles <= estimate.cycles + estimate.cycles / 128 {
            (self.limit, self.peak, self.schedule) = (limit, thrifty.peak, schedule);
        }
    }

    /// Schedules again with fewer registers of a bank. Returns false if the frugal orders need no fewer.
    pub(super) fn tighten(&mut self, program: &mut Program, bank: Bank, by: u32) -> bool {
        if self.peak[bank] <= self.frugal_peak[bank] && self.limit[bank] < self.frugal_peak[bank] {
            return false;
        }
        let mut limit = self.limit;
        limit[bank] = limit[bank].min(self.peak[bank]) - by as i32;
        self.run(limit);
        self.apply_schedule(program);
        true
    }

    fn limit_for(&self, vector_target: u32, builder: &Builder, capacity: Pressure) -> Pressure {
        let accumulators = self.frugal_peak[Bank::Accumulator];
        let vectors = (vector_target as i32 - accumulators).min(ADDRESSABLE_VECTORS as i32);
        let spare = vector_target as i32 - vectors;
        let limit = Pressure([
            SCALAR_LIMIT.min(capacity[Bank::Scalar]),
            vectors.min(capacity[Bank::Vector]) - VECTOR_MARGIN,
            spare.min(capacity[Bank::Accumulator]) - VECTOR_MARGIN,
        ]);
        if builder.settings.is_kernel {
            limit
        } else {
            limit.min(UNSAVED.max(self.frugal_peak))
        }
    }

    fn run(&mut self, limit: Pressure) -> Estimate {
        let estimate = self
            .list
            .run(&self.graph, &self.frugal_order, limit, &mut self.schedule);
        (self.limit, self.peak) = (limit, estimate.peak);
        estimate
    }
}

/// Moves each node's instructions from where `slots` has them to their place in `order`.
fn apply(graph: &Graph, order: &[u32], slots: &mut [u32], program: &mut Program) {
    let longest = graph.regions.iter().map(|region| region.nodes.len()).max();
    let mut moved = Vec::with_capacity(longest.unwrap_or(0) * 5 / 4);
    for region in &graph.regions {
        let start = graph.node(region.nodes.start).instructions.start;
        for &node in &order[region.node_indices()] {
            let from = std::mem::replace(&mut slots[node as usize], start + moved.len() as u32);
            let members = from..from + graph.node(node).instructions.len() as u32;
            // Most nodes are too short for a call of `memcpy` to pay.
            program
                .instructions_in(&members)
                .iter()
                .for_each(|&member| moved.push(member));
        }
        program.instructions[start as usize..][..moved.len()].copy_from_slice(&moved);
        moved.clear();
    }
}
