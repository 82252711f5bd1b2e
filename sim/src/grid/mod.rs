//! Runs the blocks of a grid on all cores, with the results of running them one after another.
//!
//! Blocks run ahead in rounds, each against a [`Draft`] of its own over the memory as the round found it. The drafts
//! are then applied in order. One that read what an earlier one wrote, that faulted, or that ran much longer than any
//! block before it (it may be waiting for an earlier one) is thrown away with all later ones, and that block runs on
//! the real memory. Each such failure doubles the stretch that runs serially, so a kernel whose blocks all depend on
//! each other loses little.

mod draft;

use std::num::NonZero;
use std::ops::Range;

use rayon::prelude::*;

pub(crate) use draft::Global;
use draft::{Draft, WrittenLines};

use crate::memory::GlobalMemory;
use crate::{Fault, Launch, Monitor};

/// Less work than this, in steps, does not pay for starting threads.
const WORTH_SHARING: u64 = 2_000_000;
/// Short blocks share a draft until they have about this many steps.
const STEPS_PER_DRAFT: u64 = 200_000;
const DRAFTS_PER_THREAD: u64 = 8;
/// How many times longer than the longest so far a block may run ahead.
const PATIENCE: u64 = 8;

/// A grid cut into clusters. Both the clusters and the blocks of one are numbered with x fastest.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Tiling {
    pub grid: [u32; 3],
    pub cluster: [u32; 3],
}

fn volume(extents: [u32; 3]) -> u64 {
    extents
        .into_iter()
        .map(u64::from)
        .fold(1, u64::saturating_mul)
}

fn coordinates(number: u64, extents: [u32; 3]) -> [u32; 3] {
    let [width, height, _] = extents.map(u64::from);
    [
        number % width,
        number / width % height,
        number / (width * height),
    ]
    .map(|index| index as u32)
}

impl Tiling {
    fn clusters(self) -> [u32; 3] {
        [0, 1, 2].map(|axis| self.grid[axis] / self.cluster[axis])
    }

    pub(crate) fn cluster_count(self) -> u64 {
        volume(self.clusters())
    }

    pub(crate) fn blocks_per_cluster(self) -> u64 {
        volume(self.cluster)
    }

    /// The index in the grid of a cluster's block number `rank`.
    pub(crate) fn block(self, cluster: u64, rank: u32) -> [u32; 3] {
        let outer = coordinates(cluster, self.clusters());
        let inner = coordinates(rank.into(), self.cluster);
        [0, 1, 2].map(|axis| outer[axis] * self.cluster[axis] + inner[axis])
    }
}

/// What one cluster runs with. Unless the launch has clusters, that is one block.
pub(crate) struct Job<'a, 'm> {
    pub cluster: u64,
    pub global: &'a mut Global<'m>,
    pub monitor: &'a mut Monitor,
    /// The most steps that it may take.
    pub step_limit: u64,
}

/// `run` runs one cluster and gives the steps that it took.
pub(crate) fn run(
    launch: &Launch,
    tiling: Tiling,
    memory: &mut GlobalMemory,
    monitor: &mut Monitor,
    run: impl Fn(Job) -> Result<u64, Fault> + Sync,
) -> Result<(), Fault> {
    let mut grid = Grid {
        run,
        memory,
        next: 0,
        count: tiling.cluster_count(),
        steps_left: launch.step_limit,
        longest: 1,
    };
    let (mut pool, mut serial_stretch) = (None, 1u64);
    while grid.next < grid.count {
        for _ in 0..serial_stretch.min(grid.count - grid.next) {
            grid.run_next(monitor)?;
            monitor.report_progress(grid.next, grid.count);
        }
        serial_stretch = serial_stretch.saturating_mul(2);
        let left = grid.count - grid.next;
        if monitor.is_watching() || left < 2 || left.saturating_mul(grid.longest) < WORTH_SHARING {
            continue;
        }
        if let Some(pool) = pool.get_or_insert_with(|| thread_pool(launch.host_threads)) {
            while grid.next < grid.count && grid.run_round(pool) {
                monitor.report_progress(grid.next, grid.count);
            }
        }
    }
    Ok(())
}

/// The launch's own, because a pool that outlives it would hang a process that forks, as Python's do.
fn thread_pool(wanted: usize) -> Option<rayon::ThreadPool> {
    let cores = std::thread::available_parallelism().map_or(1, NonZero::get);
    let threads = if wanted == 0 {
        cores
    } else {
        wanted.min(4 * cores)
    };
    (threads > 1).then(|| {
        rayon::ThreadPoolBuilder::new()
            .num_threads(threads)
            .build()
            .ok()
    })?
}

struct Grid<'a, F> {
    run: F,
    memory: &'a mut GlobalMemory,
    next: u64,
    count: u64,
    steps_left: u64,
    /// The most steps that a cluster has taken.
    longest: u64,
}

impl<F: Fn(Job) -> Result<u64, Fault> + Sync> Grid<'_, F> {
    fn run_next(&mut self, monitor: &mut Monitor) -> Result<(), Fault> {
        let global = &mut Global::Real(self.memory);
        let steps = (self.run)(Job {
            cluster: self.next,
            global,
            monitor,
            step_limit: self.steps_left,
        })?;
        self.next += 1;
        self.steps_left -= steps;
        self.longest = self.longest.max(steps);
        Ok(())
    }

    /// Tells whether every draft could be applied.
    fn run_round(&mut self, pool: &rayon::ThreadPool) -> bool {
        let length = STEPS_PER_DRAFT.div_ceil(self.longest);
        let starts = (self.next..self.count).step_by(length as usize);
        let stretches: Vec<_> = starts
            .take(pool.current_num_threads() * DRAFTS_PER_THREAD as usize)
            .map(|start| start..self.count.min(start + length))
            .collect();
        let drafts: Vec<_> = pool.install(|| {
            stretches
                .par_iter()
                .map(|clusters| self.draft(clusters.clone()))
                .collect()
        });
        let mut written = WrittenLines::default();
        for (clusters, outcome) in stretches.into_iter().zip(drafts) {
            let is_valid = |(draft, steps): &(Draft, u64)| {
                *steps <= self.steps_left && !draft.read_any(&written)
            };
            let Some((draft, steps)) = outcome.filter(is_valid) else {
                return false;
            };
            draft.apply(self.memory, &mut written);
            self.next = clusters.end;
            self.steps_left -= steps;
        }
        true
    }

    fn draft(&self, clusters: Range<u64>) -> Option<(Draft, u64)> {
        let (mut draft, mut steps) = (Draft::default(), 0);
        let global = &mut Global::Drafted(self.memory, &mut draft);
        let monitor = &mut Monitor::default();
        let step_limit = self.longest.saturating_mul(PATIENCE).min(self.steps_left);
        for cluster in clusters {
            steps += (self.run)(Job {
                cluster,
                global,
                monitor,
                step_limit,
            })
            .ok()?;
        }
        Some((draft, steps))
    }
}
