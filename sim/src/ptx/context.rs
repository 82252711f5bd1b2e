//! What the threads of a cluster share, and their way to memory.

use super::instructions::{ClusterBarrier, Transfer};
use super::program::Program;
use super::snippet::HostMemory;
use super::spaces::{KERNEL_PARAMETERS, Layout, RANK_SHIFT, SharedMemory, Use, nearest};
use super::thread::Thread;
use super::types::Space;
use crate::grid::{Global, Job, Tiling};
use crate::memory::SHARED_WINDOW;
use crate::sanitizer::{Access, Scope, Touch};
use crate::{Fault, FaultKind, Launch, Monitor};

pub(crate) struct Context<'a, 'm> {
    pub program: &'a Program,
    pub launch: &'a Launch,
    pub tiling: Tiling,
    pub layout: &'a Layout,
    pub cluster: u64,
    pub global: &'a mut Global<'m>,
    /// For each block of the cluster.
    pub shared: Vec<SharedMemory>,
    pub cluster_barrier: ClusterBarrier,
    /// The copies that a barrier in memory has yet to hear of.
    pub transfers: Vec<Transfer>,
    pub monitor: &'a mut Monitor,
    /// For a snippet: the memory that takes every access but those to parameters, and the block that it runs in.
    pub host: Option<(&'a mut dyn HostMemory, [u32; 3])>,
    /// The instruction that is being executed.
    pub position: usize,
    /// Whether the running lanes have looked at memory in a way that could be part of a spin loop.
    pub has_polled: bool,
    pub steps: u64,
    step_limit: u64,
}

/// How an access takes part in races and in asynchronous copies.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Manner {
    Plain,
    /// Atomic or volatile.
    Strong(Scope),
    /// The load of an atomic update, which counts together with its store.
    BeforeUpdate,
    /// The store of an atomic update of this kind.
    Update(Scope, Touch),
    /// The store of an asynchronous copy, which may repeat another that is still in flight.
    Asynchronous,
}

impl Manner {
    fn scope(self) -> Option<Scope> {
        match self {
            Self::Strong(scope) | Self::Update(scope, _) => Some(scope),
            _ => None,
        }
    }
}

/// An address in the shared memory of one block of the cluster.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct SharedAddress {
    pub rank: u32,
    pub offset: u64,
}

impl SharedAddress {
    /// The address that the sanitizer knows it by.
    pub(super) fn generic(self) -> u64 {
        SHARED_WINDOW + (u64::from(self.rank) << RANK_SHIFT) + self.offset
    }
}

#[cold]
fn too_early(access: &str, what: &str) -> Fault {
    Fault::undefined(format!(
        "missing wait: {access} shared memory that an asynchronous copy may still be {what}"
    ))
}

impl<'a, 'm> Context<'a, 'm> {
    pub(super) fn new(
        program: &'a Program,
        launch: &'a Launch,
        tiling: Tiling,
        layout: &'a Layout,
        job: Job<'a, 'm>,
    ) -> Self {
        let blocks = tiling.blocks_per_cluster() as usize;
        Self {
            program,
            launch,
            tiling,
            layout,
            cluster: job.cluster,
            global: job.global,
            shared: (0..blocks).map(|_| SharedMemory::new(layout)).collect(),
            cluster_barrier: ClusterBarrier::new(blocks * launch.threads_per_block() as usize),
            transfers: Vec::new(),
            monitor: job.monitor,
            host: None,
            position: 0,
            has_polled: false,
            steps: 0,
            step_limit: job.step_limit,
        }
    }

    /// The index in the grid of this cluster's block number `rank`.
    pub(super) fn block(&self, rank: u32) -> [u32; 3] {
        self.host
            .as_ref()
            .map_or_else(|| self.tiling.block(self.cluster, rank), |host| host.1)
    }

    #[inline(always)]
    pub(super) fn count_steps(&mut self, steps: u32) -> Result<(), Fault> {
        self.steps += u64::from(steps);
        if self.steps > self.step_limit {
            Err(Fault::step_limit(self.launch.step_limit))
        } else {
            Ok(())
        }
    }

    pub(super) fn is_traced(&self) -> bool {
        self.cluster == 0 && self.monitor.trace.is_some()
    }

    /// Adds the running instruction to the trace.
    pub(super) fn trace(&mut self) -> Result<(), Fault> {
        let (program, position) = (self.program, self.position);
        match &mut self.monitor.trace {
            Some(trace) if !program.is_closing_brace(position) => trace
                .record(position as u64, || {
                    format!("{} {}", program.line(position), program.statement(position))
                }),
            _ => Ok(()),
        }
    }

    /// The instruction at `position`, which its threads have waited at, is about to be executed.
    pub(super) fn resume_at(&mut self, position: usize) {
        self.position = position;
        if let Some(counter) = &mut self.monitor.counter {
            counter.resume(position as u32);
        }
    }

    /// Whether loads need no more than a look at the bytes.
    #[inline]
    pub(super) fn is_unobserved(&self) -> bool {
        self.host.is_none() && !self.monitor.is_watching()
    }

    /// What an address in the shared space means to `thread`.
    #[inline]
    pub(super) fn shared_address(&self, thread: &Thread, address: u64) -> SharedAddress {
        match address >> RANK_SHIFT {
            tag if (1..=self.shared.len() as u64).contains(&tag) => SharedAddress {
                rank: tag as u32 - 1,
                offset: address % (1 << RANK_SHIFT),
            },
            _ => SharedAddress {
                rank: thread.rank,
                offset: address,
            },
        }
    }

    /// The address in the shared space by which `thread` reaches `target`.
    pub(super) fn address_for(&self, thread: &Thread, target: SharedAddress) -> Result<u64, Fault> {
        match target.rank {
            rank if rank == thread.rank => Ok(target.offset),
            rank if (rank as usize) < self.shared.len() => {
                Ok((u64::from(rank) + 1) << RANK_SHIFT | target.offset)
            }
            rank => Err(Fault::new(
                FaultKind::OutOfBounds,
                format!(
                    "there is no block {rank} in a cluster of {}",
                    self.shared.len()
                ),
            )),
        }
    }

    fn access(
        &self,
        thread: &Thread,
        address: u64,
        size: usize,
        touch: Touch,
        manner: Manner,
    ) -> Access {
        let touch = if let Manner::Update(_, update) = manner {
            update
        } else {
            touch
        };
        Access {
            thread: thread.number,
            place: self.position as u32,
            address,
            size: size as u64,
            touch,
            scope: manner.scope(),
        }
    }

    #[inline]
    pub(super) fn load(
        &mut self,
        thread: &Thread,
        space: Space,
        address: u64,
        out: &mut [u8],
    ) -> Result<(), Fault> {
        self.load_as(Manner::Plain, thread, space, address, out)
    }

    pub(super) fn load_as(
        &mut self,
        manner: Manner,
        thread: &Thread,
        space: Space,
        address: u64,
        out: &mut [u8],
    ) -> Result<(), Fault> {
        self.has_polled |= manner != Manner::Plain;
        if let Some((host, _)) = self.host.as_mut().filter(|_| space != Space::Param) {
            return host.load(thread.linear, space, address, out);
        }
        let is_watched = self.monitor.is_watching() && manner != Manner::BeforeUpdate;
        match space.resolve(address) {
            (Space::Param, address) => self
                .layout
                .parameter_region(thread, address)
                .load(address, out)?,
            (Space::Local, address) => thread.stack.load(address, out)?,
            (Space::Const, address) => {
                let regions = &self.layout.constant;
                regions[nearest(regions, Space::Const, address)?].load(address, out)?;
            }
            (Space::Shared, address) => {
                let at @ SharedAddress { rank, offset } = self.shared_address(thread, address);
                let memory = &self.shared[rank as usize];
                let region = &memory.regions[nearest(&memory.regions, Space::Shared, offset)?];
                region.load(offset, out)?;
                if memory.is_held(offset, out.len(), Use::Fills) {
                    return Err(too_early("a load from", "writing"));
                }
                if is_watched {
                    let access = self.access(thread, at.generic(), out.len(), Touch::Read, manner);
                    self.monitor.access(access, thread.lane(), region, offset);
                }
            }
            (_, address) => {
                self.global.load(address, out)?;
                if is_watched {
                    let access = self.access(thread, address, out.len(), Touch::Read, manner);
                    self.monitor.access(
                        access,
                        thread.lane(),
                        self.global.base().region(address)?,
                        address,
                    );
                }
            }
        }
        Ok(())
    }

    pub(super) fn store_as(
        &mut self,
        manner: Manner,
        thread: &mut Thread,
        space: Space,
        address: u64,
        bytes: &[u8],
    ) -> Result<(), Fault> {
        if let Some((host, _)) = self.host.as_mut().filter(|_| space != Space::Param) {
            return host.store(thread.linear, space, address, bytes);
        }
        let size = bytes.len();
        match space.resolve(address) {
            (Space::Param, address @ KERNEL_PARAMETERS..) => {
                self.layout.parameters.check_store(address, size)
            }
            (Space::Param | Space::Local, address) => thread.stack.store(address, bytes),
            (Space::Const, address) => {
                let regions = &self.layout.constant;
                regions[nearest(regions, Space::Const, address)?].check_store(address, size)
            }
            (Space::Shared, address) => {
                let at @ SharedAddress { rank, offset } = self.shared_address(thread, address);
                let memory = &self.shared[rank as usize];
                let index = nearest(&memory.regions, Space::Shared, offset)?;
                if manner != Manner::Asynchronous && memory.is_held(offset, size, Use::Fills) {
                    return Err(too_early("a store to", "writing"));
                }
                if memory.is_held(offset, size, Use::Drains) {
                    return Err(too_early("a store to", "reading"));
                }
                if self.monitor.is_watching() {
                    let region = &memory.regions[index];
                    let bytes = region.stored_part(offset, bytes)?;
                    let size = bytes.len();
                    let access = self.access(
                        thread,
                        at.generic(),
                        size,
                        Touch::store(region.get(offset, size), bytes),
                        manner,
                    );
                    self.monitor.access(access, thread.lane(), region, offset);
                }
                self.shared[rank as usize].regions[index].store(offset, bytes)
            }
            (_, address) => {
                if self.monitor.is_watching() {
                    let region = self.global.base().region(address)?;
                    let bytes = region.stored_part(address, bytes)?;
                    let size = bytes.len();
                    let access = self.access(
                        thread,
                        address,
                        size,
                        Touch::store(region.get(address, size), bytes),
                        manner,
                    );
                    self.monitor.access(access, thread.lane(), region, address);
                }
                self.global.store(address, bytes)
            }
        }
    }

    /// Tells the sanitizer that the access which `thread` began at `place` has lasted until now.
    pub(super) fn prolong(
        &mut self,
        thread: u32,
        place: usize,
        at: SharedAddress,
        size: u64,
        purpose: Use,
    ) {
        let regions = &self.shared[at.rank as usize].regions;
        self.monitor.sanitize(|sanitizer| {
            let touch = if purpose == Use::Fills {
                Touch::Rewrite
            } else {
                Touch::Read
            };
            let access = Access {
                thread,
                place: place as u32,
                address: at.generic(),
                size,
                touch,
                scope: None,
            };
            let region = nearest(regions, Space::Shared, at.offset).map(|index| &regions[index]);
            sanitizer.access(access, |skip| {
                region
                    .as_ref()
                    .map_or_else(|_| String::new(), |it| it.describe(at.offset + skip))
            });
        });
    }
}
